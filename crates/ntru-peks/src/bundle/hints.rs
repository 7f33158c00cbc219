//! What a bundle's other tags tell of its (r, e1), and the problems that are left. The argument is in
//! `docs/schemes/bundle-argument.md`.

use alloc::vec;
use alloc::vec::Vec;
use core::f64::consts::SQRT_2;

use lattice_arith::float::sqrt;
use lattice_arith::scan::WINDOW;
use peks_core::{Lwe, Preimage, Problem};

use super::{FLOOD_SIGMA, MAX_TAGS, NOISE_SIGMA};
use crate::params::BUNDLE;

/// A tag is hidden among at most this many others, each of which may be a hint.
const HINTS: usize = MAX_TAGS - 1;
/// In each slot, the hints' matrix has a column for each of the 32 parts of r, and of e1.
const COLUMNS: usize = 2 * BUNDLE.n / WINDOW;
/// A slot's matrix passes its bound with probability exp(-9.6^2), so one of 32 with about 2^-128.
const DEVIATIONS: f64 = 9.6;

pub(crate) fn problems() -> Vec<Problem> {
    let n = BUNDLE.n;
    let q = f64::from(BUNDLE.q);
    // The reduction keeps half of the variance for itself, to smooth the sum of two Gaussians.
    let sigma = hinted_sigma() / SQRT_2;
    // A longer one would leave noise of more than q, which hides every match.
    let length = q / NOISE_SIGMA;
    vec![
        Problem::Lwe("a hidden tag, after the hints", Lwe::new(n, q, sigma, 2 * n)),
        BUNDLE.key_problem(),
        Problem::Preimage("a forged trapdoor", Preimage { n, q, length }),
    ]
}

/// The least sigma that the hints leave to (r, e1), in any direction.
fn hinted_sigma() -> f64 {
    let hint = largest_singular_value(DEVIATIONS) / FLOOD_SIGMA;
    // Independent Gaussian evidence adds up as inverse variances.
    1.0 / sqrt(1.0 / (NOISE_SIGMA * NOISE_SIGMA) + hint * hint)
}

/// A bound on how far the hints' matrix stretches a vector, that many deviations above its mean.
fn largest_singular_value(deviations: f64) -> f64 {
    // An entry in a slot is the sum of 64 coefficients of a preimage, each turned by a root of unity.
    let entry_sigma = sqrt(WINDOW as f64) * BUNDLE.trapdoor_sigma();
    entry_sigma * (sqrt(HINTS as f64) + sqrt(COLUMNS as f64) + deviations)
}

#[cfg(test)]
mod tests {
    use lattice_arith::fft;

    use super::*;
    use crate::poly::to_fft;
    use crate::testing::{assert_near, keys, keyword};
    use crate::trapdoor;

    /// One row of the hints' matrix: the parts of (s, t) over the subring, in the Fourier domain.
    fn row(word: usize) -> Vec<Vec<f64>> {
        let (public, secret) = keys(&BUNDLE);
        let t = trapdoor::Preimage::sample(secret, &keyword(word)).unwrap().t;
        let mut s = public.target(&keyword(word)).expand(&BUNDLE);
        BUNDLE.modulus().sub(&mut s, &BUNDLE.product(&public.h, &BUNDLE.ntt(&t)));
        let stride = BUNDLE.n / WINDOW;
        let part = |whole: &[i32], first: usize| {
            to_fft(&whole[first..].iter().step_by(stride).copied().collect::<Vec<_>>()).to_vec()
        };
        let s = BUNDLE.centred(s);
        (0..stride).flat_map(|first| [part(&s, first), part(&t, first)]).collect()
    }

    /// The power method, on all slots at once.
    fn measured_singular_value(matrix: &[Vec<Vec<f64>>]) -> f64 {
        let norm = |parts: &[Vec<f64>]| sqrt(parts.iter().flatten().map(|x| x * x).sum());
        let mut x = vec![vec![1.0; WINDOW]; COLUMNS];
        let mut stretch = 0.0;
        for _ in 0..40 {
            // next = M* M x.
            let mut next = vec![vec![0.0; WINDOW]; COLUMNS];
            for row in matrix {
                let mut hint = vec![0.0; WINDOW];
                row.iter().zip(&x).for_each(|(entry, x)| fft::mul_add(&mut hint, entry, x));
                for (next, entry) in next.iter_mut().zip(row) {
                    fft::mul_adjoint_add(next, &hint, entry);
                }
            }
            stretch = sqrt(norm(&next) / norm(&x));
            next.iter_mut().for_each(|part| fft::scale(part, 1.0 / (stretch * stretch)));
            x = next;
        }
        stretch
    }

    #[test]
    fn real_trapdoors_give_hints_of_the_predicted_strength() {
        let matrix: Vec<_> = (0..HINTS).map(row).collect();
        assert_near(measured_singular_value(&matrix), largest_singular_value(0.0), 0.02);
    }

    #[test]
    fn the_bound_is_the_one_that_the_argument_uses() {
        assert!((2.79..2.80).contains(&hinted_sigma()));
        let slots = (WINDOW / 2) as f64;
        assert!((slots * (-DEVIATIONS * DEVIATIONS).exp()).log2() < -127.9);
    }
}
