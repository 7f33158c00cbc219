//! What a parameter set says of its own security.

use alloc::vec::Vec;

/// The facts about a scheme that decide whether it suits a use.
#[derive(Clone, Copy, Debug)]
pub struct Info {
    /// The name by which users choose it.
    pub name: &'static str,
    /// What its security rests on, in a few words.
    pub assumption: &'static str,
    /// The estimated cost of solving the easiest of its `problems`, as classical core-SVP bits.
    /// It is 0 if the scheme is broken.
    pub security_bits: u16,
    /// The security that its paper claims, if the parameters come from one.
    pub claimed_bits: Option<u16>,
    /// The lattice problems that protect it, made from the constants that it runs with. A broken
    /// scheme has none.
    pub problems: fn() -> Vec<Problem>,
    /// What a server learns from it, in a few words.
    pub leakage: &'static str,
    /// Why it needs an insecure opt-in, if it does.
    pub insecure: Option<&'static str>,
}

impl Info {
    /// The same cost with a quantum sieve, which takes 2^(0.265 b) steps for a block size b where a
    /// classical one takes 2^(0.292 b).
    pub const fn quantum_bits(&self) -> u16 {
        ((self.security_bits as u32 * 265 + 292 / 2) / 292) as u16
    }
}

/// A lattice problem, with what its solution would give an attacker.
#[derive(Clone, Copy, Debug)]
pub enum Problem {
    /// Find a short secret from noisy products. An NTRU key is such a secret too.
    Lwe(&'static str, Lwe),
    /// Find a short preimage of a given target.
    Preimage(&'static str, Preimage),
}

/// An instance of learning with errors. A polynomial counts as its coefficients.
#[derive(Clone, Copy, Debug)]
pub struct Lwe {
    /// The secret's dimension.
    pub n: usize,
    /// The modulus.
    pub q: f64,
    /// The standard deviation of the error and of the secret. A uniform secret can be traded for one
    /// that is as short as the error.
    pub sigma: f64,
    /// How many noisy products there are.
    pub samples: usize,
    /// The entropy of a secret's coefficient, if it is small enough for guessing to help.
    pub entropy: Option<f64>,
}

impl Lwe {
    /// An instance whose secret is too wide to guess.
    pub const fn new(n: usize, q: f64, sigma: f64, samples: usize) -> Self {
        Self { n, q, sigma, samples, entropy: None }
    }
}

/// The equation s + h t = target, in polynomials.
#[derive(Clone, Copy, Debug)]
pub struct Preimage {
    /// The polynomials' degree.
    pub n: usize,
    /// The modulus.
    pub q: f64,
    /// The longest (s, t) that is of use.
    pub length: f64,
}
