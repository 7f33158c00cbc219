//! The ring Z_Q[x]/(x^n + 1). A vector is its polynomials back to back.
//!
//! No Q here has an NTT, so products are taken over the integers with a floating-point FFT, then
//! rounded and reduced. One factor is always short. The largest sums, from a crafted key and
//! ciphertext, stay below 2^44, where the FFT's error is still far under one half.

use alloc::vec::Vec;

use lattice_arith::{Coins, ct::Secret, fft, float, pack, sample};
use peks_core::DecodeError;

use crate::parameters::Set;

/// Polynomials in the FFT domain.
pub(crate) type Spectrum = Secret<f64>;

/// Draws from chi: 1 and -1 with probability 1/8 each, else 0.
pub(crate) fn chi(coins: &mut Coins, len: usize) -> Secret<i32> {
    let mut values = Secret::zeroed(len);
    sample::sparse_ternary(coins, &mut values);
    values
}

impl Set {
    /// Expands a seed to a uniform polynomial, with no rejection: the seed may be secret.
    pub(crate) fn uniform(&self, seed: &[u8; 32]) -> Secret<u32> {
        let mut words = Secret::<u64>::zeroed(self.n);
        Coins::new(seed).fill_u64(&mut words);
        words.iter().map(|&w| ((u128::from(w) * u128::from(self.q.q())) >> 64) as u32).collect()
    }

    pub(crate) fn lift(&self, integers: &[i32]) -> Secret<u32> {
        let mut residues = Secret::zeroed(integers.len());
        self.q.lift(integers, &mut residues);
        residues
    }

    pub(crate) fn centre(&self, residues: &[u32]) -> Secret<i32> {
        let mut integers = Secret::zeroed(residues.len());
        self.q.centre(residues, &mut integers);
        integers
    }

    pub(crate) fn transform(&self, integers: &[i32]) -> Spectrum {
        let mut spectrum: Spectrum = integers.iter().map(|&x| f64::from(x)).collect();
        spectrum.chunks_exact_mut(self.n).for_each(fft::forward);
        spectrum
    }

    /// The inner product of two vectors, as coefficients in [0, Q).
    pub(crate) fn dot(&self, a: &[f64], b: &[f64]) -> Secret<u32> {
        debug_assert_eq!(a.len(), b.len());
        let mut sum = Secret::zeroed(self.n);
        for (a, b) in a.chunks_exact(self.n).zip(b.chunks_exact(self.n)) {
            fft::mul_add(&mut sum, a, b);
        }
        fft::inverse(&mut sum);
        let q = f64::from(self.q.q());
        let inverse = 1.0 / q;
        // Taking off the nearest multiple of Q leaves a value that fits an `i32`.
        let near_zero = |&x: &f64| float::round_to_i64(x - q * float::round(x * inverse)) as i32;
        self.lift(&sum.iter().map(near_zero).collect::<Secret<_>>())
    }

    pub(crate) const fn packed_len(&self, residues: usize) -> usize {
        pack::packed_len(residues, self.q.bits())
    }

    pub(crate) fn pack(&self, residues: &[u32], out: &mut Vec<u8>) {
        pack::pack_u32(residues, self.q.bits(), out);
    }

    pub(crate) fn unpack(&self, bytes: &[u8], count: usize) -> Result<Vec<u32>, DecodeError> {
        if bytes.len() != self.packed_len(count) {
            return Err(DecodeError::Length);
        }
        let mut residues = alloc::vec![0; count];
        pack::unpack_u32(bytes, self.q.bits(), self.q.q().into(), &mut residues)
            .map_err(|_| DecodeError::Range)?;
        Ok(residues)
    }
}
