//! NTRU's sparse polynomials modulo x^n - 1 and 2^16, drawn without indexing by a secret.
//!
//! T(d) is the set of polynomials with d coefficients 1, d coefficients -1, and zeros. Every
//! function panics unless 2d <= n < 2^15.

use crate::Coins;
use crate::backend::dispatch;
use crate::ct::Secret;

/// How many coefficients are compared with a position at once.
const RUN: usize = 128;
/// Equal to no position.
const NOWHERE: u16 = 0x7fff;

/// Draws from T(d), uniformly to within 2^-40.
pub fn ternary(coins: &mut Coins, d: usize, out: &mut [u16]) {
    let positions = distinct_positions(coins, 2 * d, out.len());
    let (plus, minus) = positions[..2 * d].split_at(d);
    count(plus, minus, out);
}

/// Draws from T(d1) T(d2) + T(d3).
pub fn product_form(coins: &mut Coins, [d1, d2, d3]: [usize; 3], out: &mut [u16]) {
    let n = out.len();
    let [a, b, c] = [d1, d2, d3].map(|d| distinct_positions(coins, 2 * d, n));
    let a = a[..2 * d1].split_at(d1);
    let b = b[..2 * d2].split_at(d2);
    let terms = |pairs: [(&[u16], &[u16]); 2], added: &[u16]| {
        let mut terms = Secret::zeroed(2 * d1 * d2 + d3);
        for ((a, b), terms) in pairs.into_iter().zip(terms.chunks_exact_mut(d1 * d2)) {
            for (&i, terms) in a.iter().zip(terms.chunks_exact_mut(d2)) {
                for (&j, term) in b.iter().zip(terms) {
                    // i + j modulo n: subtract n, and add it back if that went below zero.
                    let sum = i.wrapping_add(j).wrapping_sub(n as u16);
                    *term = sum.wrapping_add(opaque_sign(sum) & n as u16);
                }
            }
        }
        terms[2 * d1 * d2..].copy_from_slice(added);
        terms
    };
    // Terms of like sign multiply to +1, and those of unlike sign to -1.
    let plus = terms([(a.0, b.0), (a.1, b.1)], &c[..d3]);
    let minus = terms([(a.0, b.1), (a.1, b.0)], &c[d3..2 * d3]);
    count(&plus, &minus, out);
}

/// The first `len` items of a Fisher-Yates shuffle of 0..n, then padding. The swaps are replayed
/// from last to first on those items alone, so no array is indexed.
fn distinct_positions(coins: &mut Coins, len: usize, n: usize) -> Secret<u16> {
    const STEP: usize = 32;
    assert!(len <= n && n <= NOWHERE.into(), "the weight or the degree is too large");
    let mut words = Secret::zeroed(len);
    coins.fill_u64(&mut words);
    let mut positions = Secret::zeroed(len.next_multiple_of(STEP));
    positions.fill(NOWHERE);
    dispatch!(|_lanes| for (i, &word) in words.iter().enumerate().rev() {
        // Scaling a word to [0, n - i) needs neither a division nor a rejection.
        let offset = u128::from(word).wrapping_mul((n - i) as u128) >> 64;
        let chosen = (i as u16).wrapping_add(offset as u16);
        for run in &mut positions.as_chunks_mut::<STEP>().0[i / STEP..] {
            for position in run {
                // A later item that was to come from `chosen` comes from i, which this swap put
                // there.
                *position ^= equal(*position, chosen) & (chosen ^ i as u16);
            }
        }
        positions[i] = chosen;
    });
    positions
}

/// Sets each coefficient to how often `plus` names it, less how often `minus` does.
fn count(plus: &[u16], minus: &[u16], out: &mut [u16]) {
    dispatch!(|_lanes| for (run, out) in out.chunks_mut(RUN).enumerate() {
        let mut indices = [0u16; RUN];
        let mut sums = [0u16; RUN];
        for (i, index) in indices.iter_mut().enumerate() {
            *index = (run * RUN + i) as u16;
        }
        for (&up, &down) in plus.iter().zip(minus) {
            for (sum, &index) in sums.iter_mut().zip(&indices) {
                // `equal` gives -1 for a match, so subtracting it counts up.
                *sum = sum.wrapping_sub(equal(index, up)).wrapping_add(equal(index, down));
            }
        }
        // Slicing a copy lets the compiler keep `sums` itself in registers.
        let finished = sums;
        out.copy_from_slice(&finished[..out.len()]);
    });
}

/// All ones if two numbers below 2^15 are equal, else zero.
#[inline(always)]
fn equal(a: u16, b: u16) -> u16 {
    ((a ^ b).wrapping_sub(1) as i16 >> 15) as u16
}

#[inline(always)]
fn opaque_sign(x: u16) -> u16 {
    crate::ct::opaque(u32::from(x >> 15)).wrapping_neg() as u16
}

#[cfg(test)]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;

    use super::*;
    use crate::wrapping::convolve_u16;

    #[test]
    fn positions_are_those_of_a_plain_shuffle() {
        for (len, n) in [(2, 2), (7, 9), (292, 439), (998, 1499)] {
            let mut words = vec![0; len];
            Coins::new(&[1; 32]).fill_u64(&mut words);
            let mut items: Vec<u16> = (0..n as u16).collect();
            for (i, word) in words.into_iter().enumerate() {
                items.swap(i, i + ((u128::from(word) * (n - i) as u128) >> 64) as usize);
            }
            assert_eq!(distinct_positions(&mut Coins::new(&[1; 32]), len, n)[..len], items[..len]);
        }
    }

    #[test]
    fn the_product_form_is_the_product_of_its_factors() {
        let n = 439;
        let weights = [9, 8, 5];
        let coins = &mut Coins::new(&[2; 32]);
        let [a, b, c] = weights.map(|d| {
            let mut factor = vec![0; n];
            ternary(coins, d, &mut factor);
            let counts = [1, u16::MAX, 0].map(|x| factor.iter().filter(|&&y| y == x).count());
            assert_eq!(counts, [d, d, n - 2 * d]);
            factor
        });
        let mut expected = vec![0; n];
        let mut found = vec![0; n];
        convolve_u16(&a, &b, &mut expected);
        expected.iter_mut().zip(c).for_each(|(x, y)| *x = x.wrapping_add(y));
        product_form(&mut Coins::new(&[2; 32]), weights, &mut found);
        assert_eq!(found, expected);
    }
}
