//! The ring form: one s serves all 192 bits, which ride on every sixteenth coefficient of u s.

use alloc::vec;
use alloc::vec::Vec;

use lattice_arith::sample::WideGaussian;
use lattice_arith::{Coins, WideRing, backend, ct::Secret};
use peks_core::{DecodeError, Info, Lwe, Problem};

use crate::gadget::{DIGITS, SIGMA_G};
use crate::matrix::Matrix;
use crate::parameters::{Form, KAPPA, Parameters, Q, SIGMA_ERROR, SIGMA_KEY, Shape, Word, errors};
use crate::scheme::lwe_samples;

const N: usize = 4096;
/// A root of x^N + 1.
pub(crate) const PSI: u64 = 116_777_451_583_545;
static RING: WideRing = WideRing::new(N, Q.q(), PSI);

/// The distance between the coefficients that c0 keeps.
const STRIDE: usize = 16;
/// The polynomials in x^16 form a ring of this degree.
const WINDOW: usize = N / STRIDE;
static SUBRING: WideRing = WideRing::new(WINDOW, Q.q(), Q.pow_vartime(PSI, STRIDE as u64));

/// A bound on the spectral norm of the trapdoor that the proof simulates with, typically 16,000.
/// Trapdoors and the error z are both wider by this factor, and the proof fails if it is lowered.
const SLACK: f64 = 32768.0;

/// Matrices of one row, whose entries are polynomials of degree 4096: about 229 bits.
#[derive(Clone, Copy, Debug)]
pub struct Ring;

impl Parameters for Ring {}

impl Form for Ring {
    const INFO: Info = Info {
        name: "lwe-ring",
        assumption: "Ring-LWE; unreviewed",
        security_bits: 229,
        claimed_bits: None,
        problems: || {
            let q = Q.q() as f64;
            // The first entry of c1 is s + y, so the others are samples whose secret is that y.
            let samples = Self::SHAPE.a0_len() - N;
            vec![
                Problem::Lwe("the secret key", Lwe::new(N, q, SIGMA_KEY, N)),
                Problem::Lwe("a ciphertext", Lwe::new(N, q, SIGMA_ERROR, samples)),
            ]
        },
        leakage: "which records match, repeated queries, keyword counts",
        insecure: None,
    };
    const SHAPE: Shape = Shape {
        degree: N,
        ring: Some(&RING),
        rows: 1,
        keyword_columns: DIGITS,
        sigma_t: SLACK * SIGMA_G,
    };
    const SECRETS: usize = 1;

    fn mask(f: &Matrix, u: &Matrix, coins: &mut Coins, c1: &mut Vec<u64>) -> Secret<u64> {
        // A wide independent z takes the place of the paper's R^T y.
        static WIDE: WideGaussian = WideGaussian::new(SLACK * SIGMA_ERROR);
        let mut error = Secret::zeroed(Self::SHAPE.f_len());
        let (y, z) = error.split_at_mut(Self::SHAPE.a0_len());
        y.copy_from_slice(&errors(coins, y.len()));
        WIDE.fill(coins, z);
        let mask = lwe_samples(&Self::SHAPE, [f, u], &error, coins, c1);
        (0..KAPPA).map(|i| mask[STRIDE * i]).collect()
    }

    /// Adding the NTT entries whose index is equal modulo 256 cancels every power of x that is not
    /// one of x^16, and leaves 16 times the rest. So one short inverse NTT is enough.
    fn unmask(t: &[u64], c1: &[Word]) -> Result<[u64; KAPPA], DecodeError> {
        const INVERSE_STRIDE: u64 = Q.pow_vartime(STRIDE as u64, Q.q() - 2);
        let mut window = fold(t, c1).ok_or(DecodeError::Range)?;
        SUBRING.inverse(&mut window);
        Q.scale(&mut window, INVERSE_STRIDE);
        Ok(core::array::from_fn(|i| window[i]))
    }
}

/// The sums of `t[i] * c1[i]` over the i that are equal modulo 256, if all of c1 is below q.
fn fold(t: &[u64], c1: &[Word]) -> Option<[u64; WINDOW]> {
    let ([lower @ .., mut sums], in_range) = backend::vectorised(
        #[inline(always)]
        || sum_products(t, c1),
    );
    // Horner's rule joins the limbs modulo q, from the highest down.
    for limb in lower.iter().rev() {
        Q.scale(&mut sums, 1 << LIMB_BITS);
        Q.add(&mut sums, limb);
    }
    in_range.then_some(sums)
}

/// Vectors multiply only 32-bit numbers, so a residue is cut into two limbs of this width.
const LIMB_BITS: u32 = 30;

/// The sums of [`fold`] over the integers, as four limbs that each stay below 2^40.
#[inline(always)]
fn sum_products(t: &[u64], c1: &[Word]) -> ([[u64; WINDOW]; 4], bool) {
    /// A word holds 16 products of limbs, and the middle sum takes two for each term.
    const RUN: usize = 8;
    const MASK: u64 = (1 << LIMB_BITS) - 1;
    let t = t.as_chunks::<WINDOW>().0;
    let c1 = c1.as_chunks::<WINDOW>().0;
    let mut limbs = [[0; WINDOW]; 4];
    let mut signs = 0;
    for (t, c1) in t.chunks(RUN).zip(c1.chunks(RUN)) {
        let [mut low, mut middle, mut high] = [[0; WINDOW]; 3];
        for (t, c1) in t.iter().zip(c1) {
            for j in 0..WINDOW {
                let t = t[j];
                let c = u64::from_le_bytes(c1[j]);
                // The top bit is set once any c is q or more.
                signs |= c | (Q.q() - 1).wrapping_sub(c);
                let t0 = t & MASK;
                let t1 = t >> LIMB_BITS & MASK;
                let c0 = c & MASK;
                let c1 = c >> LIMB_BITS & MASK;
                low[j] += t0 * c0;
                middle[j] += t0 * c1 + t1 * c0;
                high[j] += t1 * c1;
            }
        }
        // Carry before the sums can overflow.
        for (i, sums) in [&low, &middle, &high].into_iter().enumerate() {
            for (j, sum) in sums.iter().enumerate() {
                limbs[i][j] += sum & MASK;
                limbs[i + 1][j] += sum >> LIMB_BITS;
            }
        }
    }
    (limbs, signs >> 63 == 0)
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn unmask_gives_every_sixteenth_coefficient_of_the_full_product() {
        let len = Ring::SHAPE.f_len();
        let mut uniform = vec![0; 2 * len];
        Q.uniform_vartime(&mut Coins::new(&[1; 32]), &mut uniform);
        for values in [uniform, vec![Q.q() - 1; 2 * len], vec![(1 << 60) - (1 << 30) - 1; 2 * len]]
        {
            let (t, c1) = values.split_at(len);
            let mut product = Matrix::new(&Ring::SHAPE, t.into()).times(c1);
            RING.inverse(&mut product);
            let words: Vec<Word> = c1.iter().map(|c| c.to_le_bytes()).collect();
            assert_eq!(Ring::unmask(t, &words), Ok(core::array::from_fn(|i| product[STRIDE * i])));
        }
    }
}
