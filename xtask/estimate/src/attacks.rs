//! The cost of lattice attacks in the core-SVP model of Alkim, Ducas, Pöppelmann and Schwabe,
//! "Post-quantum key exchange: a new hope".
//!
//! Reduction with block size b is charged one sieve in dimension b, and leaves a basis whose
//! Gram-Schmidt lengths fall geometrically, by delta^2 a step. Logarithms are natural, and costs are in
//! bits.

use std::f64::consts::{E, LN_2, PI};
use std::ops::Range;

use peks_core::{Lwe, Preimage};

/// A sieve in dimension b takes 2^(this b) steps.
pub(crate) const CLASSICAL: f64 = 0.292;
pub(crate) const QUANTUM: f64 = 0.265;
/// It gives 2^(this b) short vectors.
const YIELD: f64 = 0.2075;
/// Below 50 the formula for delta does not hold, and the attack takes moments.
const BLOCK_SIZES: Range<usize> = 50..4000;

/// The block size at which the error shows in the reduced basis of an embedding lattice.
pub(crate) fn primal(lwe: &Lwe) -> usize {
    let largest = lwe.n + lwe.samples + 1;
    least_block_size(|b| {
        let log_delta = log_delta(b);
        // The error's share in the last b dimensions must be shorter than the basis vector there.
        let log_error = (lwe.sigma * (b as f64).sqrt()).ln();
        (b.clamp(lwe.n + 2, largest)..=largest).any(|d| {
            let samples = (d - lwe.n - 1) as f64;
            // The embedding's own coordinate is best as wide as the error.
            let log_volume = (samples * lwe.q.ln() + lwe.sigma.ln()) / d as f64;
            log_error <= (2.0 * b as f64 - d as f64) * log_delta + log_volume
        })
    })
}

/// The classical cost of telling the samples from uniform with short vectors of the dual lattice.
pub(crate) fn dual(lwe: &Lwe) -> f64 {
    let cost = |b: usize| {
        let log_length = log_shortest(b, lwe.n, lwe.q, lwe.n + lwe.samples) - log_delta(b);
        // One vector has the advantage exp(-2 pi^2 tau^2), so the square of its inverse are needed.
        let tau = (log_length + lwe.sigma.ln() - lwe.q.ln()).exp();
        let vectors = 4.0 * (PI * tau).powi(2) / LN_2;
        CLASSICAL * b as f64 + (vectors - YIELD * b as f64).max(0.0)
    };
    BLOCK_SIZES.map(cost).fold(f64::INFINITY, f64::min)
}

/// The classical cost of guessing some coefficients of the secret, and finding the rest from each
/// guess by Babai's algorithm in one reduced basis.
///
/// This is rough, and favours the attacker: Babai's algorithm is free, and a meet in the middle halves
/// the guesses' bits at no loss.
pub(crate) fn hybrid(lwe: &Lwe, entropy: f64) -> f64 {
    let plain = primal(lwe);
    let mut best = f64::INFINITY;
    for b in (plain * 4 / 5..=plain).step_by(2) {
        let reduction = CLASSICAL * b as f64;
        // It pays to spend about as much on the guesses as on the reduction.
        let affordable = (reduction / (entropy / 2.0)) as usize;
        for guessed in [affordable, affordable - 2] {
            let work = (reduction.exp2() + (guessed as f64 * entropy / 2.0).exp2()).log2();
            for samples in (lwe.n / 2..=lwe.samples.min(3 * lwe.n / 2)).step_by(lwe.n / 64) {
                best = best.min(work - log2_babai_success(lwe, b, lwe.n - guessed, samples));
            }
        }
    }
    best
}

/// The block size that finds a preimage of the length that is of use.
pub(crate) fn preimage(&Preimage { n, q, length }: &Preimage) -> usize {
    least_block_size(|b| log_shortest(b, n, q, 2 * n) <= length.ln())
}

/// Babai's algorithm succeeds if the error is within half of each Gram-Schmidt vector.
fn log2_babai_success(lwe: &Lwe, b: usize, unknowns: usize, samples: usize) -> f64 {
    let d = (unknowns + samples) as f64;
    let log_volume = samples as f64 * lwe.q.ln() / d;
    let log_delta = log_delta(b);
    // The shortest come first, since the longer ones never fail.
    (0..unknowns + samples)
        .map(|i| (log_volume + (2.0 * i as f64 + 1.0 - d) * log_delta).exp())
        .map(|length| libm::erf(length / (8f64.sqrt() * lwe.sigma)))
        .take_while(|&chance| chance < 1.0)
        .map(f64::log2)
        .sum()
}

/// The length of the vector that block size b finds in a lattice of volume q^n, whose dimension the
/// attacker chooses up to `largest`.
fn log_shortest(b: usize, n: usize, q: f64, largest: usize) -> f64 {
    let log_volume = n as f64 * q.ln();
    let d = (log_volume / log_delta(b)).sqrt().clamp(n as f64 + 1.0, largest as f64);
    d * log_delta(b) + log_volume / d
}

/// The root Hermite factor of a block size, by Chen's formula.
fn log_delta(b: usize) -> f64 {
    let b = b as f64;
    ((PI * b).powf(1.0 / b) * b / (2.0 * PI * E)).ln() / (2.0 * (b - 1.0))
}

fn least_block_size(succeeds: impl Fn(usize) -> bool) -> usize {
    BLOCK_SIZES.start + Vec::from_iter(BLOCK_SIZES).partition_point(|&b| !succeeds(b))
}
