//! Integers modulo 2^L, for L up to 1024, as 64-bit limbs.
//!
//! A vector of `count` integers is stored in planes: first limb 0 of them all, then limb 1, and so
//! on. Bits from L up may hold anything until [`Sum::store`] clears them.

use lattice_arith::ct::wipe;
use lattice_arith::wrapping::dot_u64;

const MAX_LIMBS: usize = 16;

pub(super) const fn limbs(bits: u32) -> usize {
    bits.div_ceil(64) as usize
}

/// How many of L bits lie in the top limb.
pub(super) const fn top_bits(bits: u32) -> u32 {
    (bits - 1) % 64 + 1
}

/// One integer under construction. Each limb has 64 spare bits, so carries wait until the end.
pub(super) struct Sum {
    bits: u32,
    limbs: [u128; MAX_LIMBS + 1],
}

impl Sum {
    pub(super) fn new(bits: u32) -> Self {
        Self { bits, limbs: [0; MAX_LIMBS + 1] }
    }

    /// Adds `value` 2^(64 limb).
    #[inline]
    pub(super) fn add(&mut self, limb: usize, value: u128) {
        self.limbs[limb] = self.limbs[limb].wrapping_add(value);
    }

    /// Adds an integer, given from its lowest limb up.
    pub(super) fn add_limbs(&mut self, value: &[u64]) {
        value.iter().enumerate().for_each(|(limb, &word)| self.add(limb, word.into()));
    }

    /// Adds `value` 2^shift.
    pub(super) fn add_signed(&mut self, value: i64, shift: u32) {
        // The signed shift extends a negative value through every higher limb.
        let mut rest = i128::from(value) << (shift % 64);
        for limb in shift as usize / 64..limbs(self.bits) {
            self.add(limb, (rest as u64).into());
            rest >>= 64;
        }
    }

    /// Adds the inner product of two vectors of `count` integers.
    pub(super) fn add_dot(&mut self, a: &[u64], b: &[u64], count: usize) {
        let top = limbs(self.bits) - 1;
        for (i, a) in a.chunks_exact(count).enumerate() {
            for (limb, b) in (i..top).zip(b.chunks_exact(count)) {
                let (sum, overflows) = wide_dot(a, b);
                self.add(limb, (sum as u64).into());
                self.add(limb + 1, sum >> 64 | u128::from(overflows) << 64);
            }
            // What carries out of the top limb is a multiple of q, so 64 bits are enough.
            self.add(top, dot_u64(a, &b[(top - i) * count..][..count]).into());
        }
    }

    /// Writes the integer as entry `index` of a vector, and starts again from zero.
    pub(super) fn store(&mut self, vector: &mut [u64], index: usize) {
        let len = limbs(self.bits);
        let count = vector.len() / len;
        let mut carry = 0u128;
        for (limb, sum) in self.limbs[..len].iter_mut().enumerate() {
            carry = carry.wrapping_add(core::mem::take(sum));
            vector[limb * count + index] = carry as u64;
            carry >>= 64;
        }
        vector[(len - 1) * count + index] &= u64::MAX >> (64 - top_bits(self.bits));
    }

    /// The integer's bits from `shift` up, of which there are at most 63.
    pub(super) fn into_top(mut self, shift: u32) -> i64 {
        let mut value = [0; MAX_LIMBS + 1];
        self.store(&mut value[..limbs(self.bits)], 0);
        let limb = shift as usize / 64;
        let top = (u128::from(value[limb + 1]) << 64 | u128::from(value[limb])) >> (shift % 64);
        wipe(&mut value);
        top as i64
    }
}

impl Drop for Sum {
    fn drop(&mut self) {
        wipe(&mut self.limbs);
    }
}

/// The low 128 bits of an inner product, and the rest.
#[inline]
fn wide_dot(a: &[u64], b: &[u64]) -> (u128, u64) {
    a.iter().zip(b).fold((0, 0), |(sum, overflows): (u128, u64), (&x, &y)| {
        let (sum, overflow) = sum.overflowing_add(u128::from(x).wrapping_mul(y.into()));
        (sum, overflows.wrapping_add(overflow.into()))
    })
}

#[cfg(test)]
pub(super) mod tests {
    use std::prelude::rust_2024::*;

    use lattice_arith::Coins;
    use num_bigint::BigInt;

    use super::*;

    /// Entry `index` of a vector of `count` integers.
    pub(crate) fn big(vector: &[u64], count: usize, index: usize) -> BigInt {
        vector.chunks(count).rev().fold(BigInt::ZERO, |high, plane| (high << 64) + plane[index])
    }

    #[test]
    fn sums_agree_with_big_integers() {
        for (bits, extreme) in
            [39, 64, 116, 270, 570, 1000].into_iter().flat_map(|bits| [(bits, false), (bits, true)])
        {
            let count = 50;
            let mut words = std::vec![u64::MAX; 2 * count * limbs(bits)];
            if !extreme {
                Coins::new(&[1; 32]).fill_u64(&mut words);
            }
            let (a, b) = words.split_at(words.len() / 2);
            let products: BigInt = (0..count).map(|i| big(a, count, i) * big(b, count, i)).sum();
            let expected =
                (products - (BigInt::from(12_345) << (bits / 3))) & ((BigInt::from(1) << bits) - 1);
            let sum = || {
                let mut sum = Sum::new(bits);
                sum.add_dot(a, b, count);
                sum.add_signed(-12_345, bits / 3);
                sum
            };
            let mut found = std::vec![0; 3 * limbs(bits)];
            sum().store(&mut found, 2);
            assert_eq!(big(&found, 3, 2), expected);
            assert_eq!(BigInt::from(sum().into_top(bits - 16)), expected >> (bits - 16));
        }
    }
}
