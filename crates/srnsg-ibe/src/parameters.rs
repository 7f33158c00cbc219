//! The three parameter sets of Table 3. Every width is a standard deviation.

use alloc::vec;
use alloc::vec::Vec;

use lattice_arith::{Modulus, perturbation::Widths};
use peks_core::{Info, Lwe, Problem};

/// The width of the integer sampler, the paper's r-bar.
pub(crate) const R_BAR: f64 = 1.0765;

/// A parameter set. Keys and ciphertexts of different sets are different types.
pub trait Parameters: Sealed + Copy + Eq + Send + Sync + 'static {
    /// The name by which users choose it.
    const NAME: &'static str = Self::SET.name;
    /// Its name and estimated security.
    const INFO: Info;
}

/// Keeps the numbers private, and other crates from adding sets.
pub trait Sealed {
    const SET: &'static Set;
}

/// The numbers of a parameter set. Work on coefficients is done by its methods, once for all sets.
pub struct Set {
    pub(crate) name: &'static str,
    /// The degree of the ring.
    pub(crate) n: usize,
    /// Q = p g^2, for the gadget (p, p g).
    pub(crate) q: Modulus,
    /// The logarithm of g, which the paper calls b.
    pub(crate) log_g: u32,
    /// The width of y0 and y1.
    pub(crate) sigma1: f64,
    /// The width of y2 and y3.
    pub(crate) sigma2: f64,
    /// The bits stored for each coefficient of y1, y2 and y3.
    pub(crate) key_bits: [u32; 3],
}

impl Set {
    /// R, s and the errors are 1 or -1 with probability 1/8 each, which gives this sigma and entropy.
    fn problems(&self) -> Vec<Problem> {
        let lwe = Lwe::new(self.n, self.q.q().into(), 0.5, 3 * self.n);
        vec![Problem::Lwe("the key, or a ciphertext", Lwe { entropy: Some(1.0613), ..lwe })]
    }

    pub(crate) const fn g(&self) -> u32 {
        1 << self.log_g
    }

    pub(crate) const fn p(&self) -> u32 {
        self.q.q() >> (2 * self.log_g)
    }

    pub(crate) const fn widths(&self) -> Widths {
        let gadget = self.g() as f64 * R_BAR;
        Widths { top: self.sigma1, bottom: self.sigma2, gadget, rounding: R_BAR }
    }

    /// The bound on the eigenvalues of R R* under which Theorem 2's smoothing condition holds.
    pub(crate) const fn trapdoor_bound(&self) -> f64 {
        let Widths { top, bottom, gadget, .. } = self.widths();
        let g = self.g() as f64;
        top * top * ((1.0 - 1.0 / (g * g)) / (gadget * gadget) - 1.0 / (bottom * bottom))
    }
}

const fn info<P: Sealed>(security_bits: u16, claimed_bits: u16) -> Info {
    Info {
        name: P::SET.name,
        assumption: "Ring-LWE, in the random-oracle model",
        security_bits,
        claimed_bits: Some(claimed_bits),
        problems: || P::SET.problems(),
        leakage: "nothing of the identity or the message",
        insecure: None,
    }
}

/// The set for NIST's level 1, of degree 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nist1;

impl Parameters for Nist1 {
    const INFO: Info = info::<Self>(130, 133);
}

impl Sealed for Nist1 {
    const SET: &'static Set = &Set {
        name: "nist-1",
        n: 1024,
        q: Modulus::new(393_216),
        log_g: 4,
        sigma1: 820.4,
        sigma2: 249.2,
        key_bits: [14, 12, 12],
    };
}

/// The set for NIST's level 5, of degree 2048.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nist5;

impl Parameters for Nist5 {
    const INFO: Info = info::<Self>(286, 294);
}

impl Sealed for Nist5 {
    const SET: &'static Set = &Set {
        name: "nist-5",
        n: 2048,
        q: Modulus::new(1 << 20),
        log_g: 4,
        sigma1: 1159.9,
        sigma2: 261.6,
        key_bits: [14, 12, 12],
    };
}

/// The paper's toy set, of degree 512.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toy;

impl Parameters for Toy {
    const INFO: Info = Info {
        insecure: Some("it gives about 59 bits of security, which a determined attacker can break"),
        ..info::<Self>(59, 59)
    };
}

impl Sealed for Toy {
    const SET: &'static Set = &Set {
        name: "toy",
        n: 512,
        q: Modulus::new(98_304),
        log_g: 3,
        sigma1: 291.9,
        sigma2: 65.8,
        key_bits: [12, 10, 10],
    };
}
