//! The three parameter sets, and all that follows from them.
//!
//! The ring is Z_q\[x\]/(x^N + 1). Every sigma is a standard deviation.

use lattice_arith::{Modulus, Ring, float};
use peks_core::{Lwe, Problem};

/// KeyGen keeps a basis whose Gram-Schmidt norm is at most this many times sqrt(q).
pub(crate) const QUALITY: f64 = 1.17;
/// The smoothing parameter of the integers: the narrowest Gaussian that Trapdoor may draw.
pub(crate) const SIGMA_MIN: f64 = 1.3118;
/// The widest Gaussian that Trapdoor may draw, just above `QUALITY`^2 `SIGMA_MIN`.
pub(crate) const SIGMA_MAX: f64 = 1.8;
/// A preimage may be this many times as long as expected.
const NORM_SLACK: f64 = 1.1;
const LOG2_3: f64 = 1.584_962_5;

/// The length in bytes of a salt, a seed or a digest.
pub(crate) const SEED_LEN: usize = 32;

/// What KeyGen and Trapdoor need to know of a suite.
pub(crate) struct Params {
    /// Goes into every hash.
    pub(crate) name: &'static str,
    pub(crate) n: usize,
    pub(crate) q: u32,
    /// The width of a trapdoor's signed coefficients: room for 14 sigma.
    pub(crate) trapdoor_bits: u32,
    ring: fn() -> &'static Ring,
}

macro_rules! params {
    ($name:literal, n: $n:literal, q: $q:literal, psi: $psi:literal, trapdoor_bits: $bits:literal) => {
        Params {
            name: $name,
            n: $n,
            q: $q,
            trapdoor_bits: $bits,
            ring: || {
                static RING: Ring = Ring::new($n, $q, $psi);
                &RING
            },
        }
    };
}

pub(crate) const BUNDLE: Params =
    params!("bundle", n: 2048, q: 1_073_692_673, psi: 42_341, trapdoor_bits: 21);
pub(crate) const NTRU_1024: Params =
    params!("ntru-1024", n: 1024, q: 134_215_681, psi: 282_116, trapdoor_bits: 19);
pub(crate) const NTRU_512: Params =
    params!("ntru-512", n: 512, q: 8_383_489, psi: 42_205, trapdoor_bits: 17);

impl Params {
    pub(crate) fn ring(&self) -> &'static Ring {
        (self.ring)()
    }

    pub(crate) fn modulus(&self) -> &'static Modulus {
        self.ring().modulus()
    }

    /// The width of a residue.
    pub(crate) const fn q_bits(&self) -> u32 {
        self.q.ilog2() + 1
    }

    /// The length in bytes of N packed values of that width.
    pub(crate) const fn packed_len(&self, bits: u32) -> usize {
        self.n * bits as usize / 8
    }

    /// The spread of the coefficients of f and g.
    pub(crate) fn key_sigma(&self) -> f64 {
        QUALITY * float::sqrt(f64::from(self.q) / (2 * self.n) as f64)
    }

    /// Finding (f, g) from h.
    pub(crate) fn key_problem(&self) -> Problem {
        Problem::Lwe("the secret key", Lwe::new(self.n, self.q.into(), self.key_sigma(), self.n))
    }

    /// Finding the ternary r of the paper's PEKS from c0 and c1.
    pub(crate) fn ternary_problem(&self) -> Problem {
        let lwe = Lwe::new(self.n, self.q.into(), float::sqrt(2.0 / 3.0), 2 * self.n);
        Problem::Lwe("a ciphertext", Lwe { entropy: Some(LOG2_3), ..lwe })
    }

    /// The spread of the coefficients of a preimage (s, t).
    pub(crate) fn trapdoor_sigma(&self) -> f64 {
        QUALITY * SIGMA_MIN * float::sqrt(f64::from(self.q))
    }

    /// The most that |s|^2 + |t|^2 may be.
    pub(crate) fn norm_bound(&self) -> u64 {
        let sigma = NORM_SLACK * self.trapdoor_sigma();
        (sigma * sigma * (2 * self.n) as f64) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trapdoor_width_is_the_least_that_holds_14_sigma() {
        for params in [&BUNDLE, &NTRU_1024, &NTRU_512] {
            let room = f64::from(1 << (params.trapdoor_bits - 1)) / params.trapdoor_sigma();
            assert!((14.0..28.0).contains(&room), "{}: {room}", params.name);
        }
        assert_eq!(BUNDLE.trapdoor_sigma().round(), 50_291.0);
    }
}
