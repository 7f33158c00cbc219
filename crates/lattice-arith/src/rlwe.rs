//! A ring with room for flooding: degree 4096 and q = 2^62 - 65535.
//!
//! ```
//! use lattice_arith::rlwe::{self, DEGREE, RING};
//!
//! let coins = &mut lattice_arith::Coins::new(&[7; 32]);
//! let mut b = rlwe::noise(coins, DEGREE);
//! RING.forward(&mut b);
//! RING.modulus().mul(&mut b, &rlwe::expand(&[1; 32], 0));
//! RING.inverse(&mut b);
//! RING.modulus().add(&mut b, &rlwe::noise(coins, DEGREE)); // b = a s + e
//! ```

use alloc::vec;
use alloc::vec::Vec;

use crate::ct::Secret;
use crate::sample::{TableGaussian, WideGaussian};
use crate::{Coins, WideRing, pack};

/// The number of coefficients.
pub const DEGREE: usize = 4096;
/// The modulus.
pub const Q: u64 = (1 << 62) - 65535;
/// The bits of a packed coefficient.
pub const BITS: u32 = 62;
/// The standard deviation of [`noise`].
pub const SIGMA: f64 = 3.2;

/// The ring.
pub static RING: WideRing = WideRing::new(DEGREE, Q, 3_391_169_269_051_246_823);

/// The uniform polynomial of a public seed and nonce, in the NTT domain.
pub fn expand(seed: &[u8; 32], nonce: u64) -> Vec<u64> {
    let mut a = vec![0; DEGREE];
    RING.modulus().uniform_vartime(&mut Coins::with_nonce(seed, nonce), &mut a);
    a
}

/// Draws `len` residues from the Gaussian with sigma 3.2.
pub fn noise(coins: &mut Coins, len: usize) -> Secret<u64> {
    static GAUSSIAN: TableGaussian = TableGaussian::new(SIGMA);
    let mut small = Secret::zeroed(len);
    GAUSSIAN.fill(coins, &mut small);
    lift(&small, len)
}

/// Draws `len` residues from a wide Gaussian.
pub fn flood(coins: &mut Coins, gaussian: &WideGaussian, len: usize) -> Secret<u64> {
    let mut signed = Secret::zeroed(len);
    let mut residues = Secret::zeroed(len);
    gaussian.fill(coins, &mut signed);
    RING.modulus().lift(&signed, &mut residues);
    residues
}

/// The residues of `small`, followed by zeros up to `len`.
pub fn lift(small: &[i32], len: usize) -> Secret<u64> {
    let mut residues = Secret::<u64>::zeroed(len);
    for (residue, &x) in residues[..small.len()].iter_mut().zip(small) {
        let x = i64::from(x);
        // Add q to a negative x, by a mask and not a branch.
        *residue = x.wrapping_add(x >> 63 & Q as i64) as u64;
    }
    residues
}

/// The centred representatives of residues.
pub fn centre(residues: &[u64]) -> Secret<i64> {
    let mut signed = Secret::zeroed(residues.len());
    RING.modulus().centre(residues, &mut signed);
    signed
}

/// Reads exactly `len` residues, packed at [`BITS`] bits.
pub fn unpack(bytes: &[u8], len: usize) -> Result<Vec<u64>, pack::Error> {
    let mut residues = vec![0; len];
    pack::unpack_u64(bytes, BITS, Q.into(), &mut residues)?;
    Ok(residues)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lifting_keeps_the_value_and_pads() {
        let residues = lift(&[i32::MIN, -1, 0, i32::MAX], 5);
        assert_eq!(residues[1], Q - 1);
        assert_eq!(centre(&residues)[..], [i32::MIN.into(), -1, 0, i32::MAX.into(), 0]);
    }
}
