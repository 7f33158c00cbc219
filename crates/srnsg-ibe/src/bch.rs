//! The binary BCH code of length 511 that corrects 16 errors, in constant time.
//!
//! The field is GF(2)[α]/(α^9 + α^4 + 1), and a codeword is a polynomial with the roots α^1 to
//! α^32. Its bits, lowest first, are 144 of parity, 256 of message and 111 zeros.

use core::array;
use core::ops::Range;

use lattice_arith::ct;
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq, ConstantTimeGreater};
use zeroize::Zeroizing;

pub(crate) const LENGTH: usize = 511;
/// The most errors that are corrected.
const T: usize = 16;
const PARITY_BITS: usize = 144;
const MESSAGE_BYTES: Range<usize> = PARITY_BITS / 8..PARITY_BITS / 8 + 32;

/// 511 bits and a zero.
pub(crate) type Word = [u8; 64];

pub(crate) fn bit(bytes: &[u8], position: usize) -> u8 {
    bytes[position / 8] >> (position % 8) & 1
}

/// ECCEnc.
pub(crate) fn encode(message: &[u8; 32]) -> Zeroizing<Word> {
    let mut word = Zeroizing::new([0; _]);
    for (pair, parity) in word.as_chunks_mut().0.iter_mut().zip(*sum_rows(message, &PARITIES)) {
        *pair = parity.to_le_bytes();
    }
    word[MESSAGE_BYTES].copy_from_slice(message);
    word
}

/// ECCDec: the message whose codeword is within 16 bits of `word`, if there is one.
pub(crate) fn decode(word: &Word) -> Option<Zeroizing<[u8; 32]>> {
    let message = correct(word);
    is_near(word, &encode(&message)).then_some(message)
}

/// The same message if there is one, and otherwise some other, with no sign of which.
pub(crate) fn correct(word: &Word) -> Zeroizing<[u8; 32]> {
    // The locator, read with its highest power first, vanishes at α^i when bit i is wrong.
    let mut values = Zeroizing::new([0; 256]);
    for &coefficient in locator(&sum_rows(word, &SYNDROMES)).iter() {
        for (value, &point) in values.iter_mut().zip(&POWERS[PARITY_BITS..]) {
            *value = mul(*value, point) ^ coefficient;
        }
    }
    let mut message = Zeroizing::new([0; 32]);
    message.copy_from_slice(&word[MESSAGE_BYTES]);
    for (position, value) in values.iter().enumerate() {
        message[position / 8] ^= value.ct_eq(&0).unwrap_u8() << (position % 8);
    }
    message
}

/// Whether `word` decodes to `codeword`. Callers report the answer, so it is public.
pub(crate) fn is_near(word: &Word, codeword: &Word) -> bool {
    let distance: u32 = codeword.iter().zip(word).map(|(a, b)| (a ^ b).count_ones()).sum();
    ct::declassify(distance <= T as u32)
}

/// The error locator, by Berlekamp and Massey's algorithm without inversions.
///
/// In a binary code every second discrepancy is zero, so those steps are skipped.
fn locator(syndromes: &[u16; 2 * T]) -> Zeroizing<[u16; T + 1]> {
    let mut locator = Zeroizing::new(array::from_fn(|i| u16::from(i == 0)));
    let mut previous = Zeroizing::new(array::from_fn::<_, { T + 1 }, _>(|i| u16::from(i == 1)));
    let mut scale = 1;
    let mut degree = 0u16;
    for step in (0..2 * T as u16).step_by(2) {
        let terms = locator.iter().zip(syndromes[..=step.into()].iter().rev());
        let discrepancy = terms.fold(0, |sum, (&a, &b)| sum ^ mul(a, b));
        // A `Choice`, since the errors depend on the key: both cases do the same work.
        let grows = !discrepancy.ct_eq(&0) & !(2 * degree).ct_gt(&step);
        for (coefficient, previous) in locator.iter_mut().zip(previous.iter_mut()) {
            let next = mul(scale, *coefficient) ^ mul(discrepancy, *previous);
            previous.conditional_assign(coefficient, grows);
            *coefficient = next;
        }
        scale.conditional_assign(&discrepancy, grows);
        degree.conditional_assign(&(step + 1 - degree), grows);
        // Multiply by x^2, for this step and the one that is skipped.
        previous.copy_within(..T - 1, 2);
        previous[..2].fill(0);
    }
    locator
}

/// The sum of the rows whose bit is set.
fn sum_rows<const WIDTH: usize>(bits: &[u8], rows: &[[u16; WIDTH]]) -> Zeroizing<[u16; WIDTH]> {
    let mut sum = Zeroizing::new([0; WIDTH]);
    for (position, row) in rows.iter().enumerate() {
        let mask = u16::conditional_select(&0, &u16::MAX, Choice::from(bit(bits, position)));
        sum.iter_mut().zip(row).for_each(|(sum, x)| *sum ^= x & mask);
    }
    sum
}

/// The product in the field, without tables.
///
/// The compiler turns masks made from single bits into branches, so this multiplies integers
/// instead. Each factor keeps every third bit, which leaves the carries room to be thrown away.
const fn mul(a: u16, b: u16) -> u16 {
    const THIRDS: u32 = 0o111_111;
    let mut product = 0;
    let mut pair = 0;
    while pair < 9 {
        let i = pair / 3;
        let j = pair % 3;
        let term = (a as u32 & THIRDS << i).wrapping_mul(b as u32 & THIRDS << j);
        product ^= term & THIRDS << ((i + j) % 3);
        pair += 1;
    }
    // The product has degree 16 at most, so two folds bring it below 9.
    fold(fold(product)) as u16
}

/// Replaces α^9 with α^4 + 1, which lowers the degree by 5.
const fn fold(x: u32) -> u32 {
    x & 0x1ff ^ x >> 9 ^ x >> 9 << 4
}

/// Entry i is α^i.
static POWERS: [u16; LENGTH] = {
    let mut powers = [1; LENGTH];
    let mut i = 1;
    while i < LENGTH {
        powers[i] = mul(powers[i - 1], 2);
        i += 1;
    }
    powers
};

/// Row i holds the values of x^i at α^1 to α^32.
static SYNDROMES: [[u16; 2 * T]; LENGTH] = {
    let mut rows = [[0; 2 * T]; LENGTH];
    let mut cell = 0;
    while cell < 2 * T * LENGTH {
        let i = cell / (2 * T);
        let j = cell % (2 * T);
        rows[i][j] = POWERS[i * (j + 1) % LENGTH];
        cell += 1;
    }
    rows
};

/// Row i holds the bits of x^(144 + i) modulo the generator.
static PARITIES: [[u16; PARITY_BITS / 16]; 256] = {
    let generator = generator();
    let mut rows = [[0; PARITY_BITS / 16]; 256];
    let mut remainder = generator;
    let mut i = 0;
    while i < rows.len() {
        // Write this row while multiplying the remainder by x, for the next.
        let carry = remainder[PARITY_BITS - 1];
        let mut j = PARITY_BITS;
        while j > 0 {
            j -= 1;
            rows[i][j / 16] |= remainder[j] << (j % 16);
            remainder[j] = (carry & generator[j]) ^ if j > 0 { remainder[j - 1] } else { 0 };
        }
        i += 1;
    }
    rows
};

/// The product of x - α^i over the odd i below 32 and their nine conjugates each.
const fn generator() -> [u16; PARITY_BITS + 1] {
    let mut product = [0; PARITY_BITS + 1];
    let mut factor = 0;
    product[0] = 1;
    while factor < PARITY_BITS {
        let root = POWERS[((2 * (factor / 9) + 1) << (factor % 9)) % LENGTH];
        factor += 1;
        let mut j = factor;
        while j > 0 {
            product[j] = product[j - 1] ^ mul(product[j], root);
            j -= 1;
        }
        product[0] = mul(product[0], root);
    }
    product
}

#[cfg(test)]
mod tests {
    use lattice_arith::Coins;
    use rand_core::Rng;

    use super::*;

    #[test]
    fn every_product_is_that_of_the_logarithms() {
        let step = |x: &u16| Some(if x >> 8 == 1 { x << 1 ^ 0x211 } else { x << 1 });
        assert!(core::iter::successors(Some(1), step).take(LENGTH).eq(POWERS));
        for (i, &a) in POWERS.iter().enumerate() {
            assert_eq!([mul(a, 0), mul(0, a)], [0; 2]);
            assert!((0..LENGTH).all(|j| mul(a, POWERS[j]) == POWERS[(i + j) % LENGTH]), "{i}");
        }
    }

    #[test]
    fn a_codeword_has_the_32_roots() {
        assert!(generator().iter().all(|&coefficient| coefficient <= 1));
        for position in 0..256 {
            let message = array::from_fn(|i| u8::from(i == position / 8) << (position % 8));
            assert_eq!(*sum_rows(&*encode(&message), &SYNDROMES), [0; 32]);
        }
    }

    #[test]
    fn sixteen_errors_are_corrected_and_more_refused() {
        let mut coins = Coins::new(&[1; 32]);
        for errors in (0..=24).cycle().take(1000) {
            let mut message = [0; 32];
            coins.fill(&mut message);
            let sent = encode(&message);
            let mut word = *sent;
            for _ in 0..errors {
                let mut positions = core::iter::repeat_with(|| coins.next_u32() as usize % LENGTH);
                let position = positions.find(|&i| bit(&word, i) == bit(&*sent, i)).unwrap();
                word[position / 8] ^= 1 << (position % 8);
            }
            assert_eq!(decode(&word).as_deref(), (errors <= T).then_some(&message), "{errors}");
        }
    }

    #[test]
    fn a_burst_is_corrected_at_every_position() {
        for start in 0..=LENGTH - T {
            let mut word = *encode(&[0x5a; 32]);
            (start..start + T).for_each(|position| word[position / 8] ^= 1 << (position % 8));
            assert_eq!(decode(&word).as_deref(), Some(&[0x5a; 32]), "{start}");
        }
    }
}
