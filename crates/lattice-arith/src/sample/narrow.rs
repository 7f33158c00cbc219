//! The discrete Gaussian around many secret centres, for one small and public sigma.
//!
//! With d = c - round(c), b = 1 / (2 sigma^2) and t = exp(2 b d), the offset y from round(c) has
//! weight exp(-b y^2) t^y. Neither y > 0 nor y < 0 has more than half of the weight. So a fair bit
//! picks a side, and a uniform u in (0, 1/2) is compared with every tail on that side: the number
//! of tails that exceed it is the size of y. Nothing is rejected, and a sample takes one word.

use super::{BLOCK, Blocks};
use crate::backend::dispatch;
use crate::float::{self, Math};
use crate::lanes::{Int, Lanes, Vector};
use crate::{Coins, fixed};

/// Beyond this many sigma, a tail is below the least u.
const REACH: f64 = 8.6;
const MAX_SIZE: usize = 17;
/// How many vectors are worked on together, so that none waits for its last product.
const GROUP: usize = 4;

/// Samples integers from a discrete Gaussian with any centres below 2^51 in size.
///
/// Each sample is within a statistical distance of 2^-48 of the exact distribution. That bound is
/// absolute, not relative: probabilities are multiples of 2^-53, so a value of the far tail may be
/// twice as likely as it should be, or impossible.
///
/// Keys are made with it, so it must never change. Two samplers could give one identity two keys.
///
/// ```
/// use lattice_arith::{Coins, sample::NarrowGaussian};
///
/// static SAMPLER: NarrowGaussian = NarrowGaussian::new(1.5);
///
/// let mut z = [0; 2];
/// SAMPLER.fill(&mut Coins::new(&[7; 32]), &[1000.25, -50.0], &mut z);
/// assert!((980..1020).contains(&z[0]) && (-70..-30).contains(&z[1]));
/// ```
#[derive(Clone, Debug)]
pub struct NarrowGaussian {
    /// exp(-b y^2), for y from 1 to `sizes`.
    weights: [f64; MAX_SIZE],
    sizes: usize,
    /// 2 b.
    slope: f64,
}

impl NarrowGaussian {
    /// Prepares the sampler.
    ///
    /// # Panics
    ///
    /// Unless 1 <= sigma <= 2.
    pub const fn new(sigma: f64) -> Self {
        assert!(1.0 <= sigma && sigma <= 2.0, "sigma must lie between 1 and 2");
        let slope = 1.0 / (sigma * sigma);
        let decay = fixed::exp_neg(fixed::from_f64(slope / 2.0));
        let mut weights = [0.0; MAX_SIZE];
        let mut weight = fixed::ONE;
        let mut ratio = decay;
        let mut i = 0;
        let sizes = (REACH * sigma + 0.5) as usize;
        // From y to y + 1, the weight falls by exp(-b (2y + 1)).
        while i < sizes {
            weight = fixed::mul(weight, ratio);
            ratio = fixed::mul(ratio, fixed::mul(decay, decay));
            weights[i] = fixed::to_f64(weight);
            i += 1;
        }
        Self { weights, sizes, slope }
    }

    /// Draws one sample around each centre.
    ///
    /// # Panics
    ///
    /// If the slices differ in length.
    pub fn fill(&self, coins: &mut Coins, centres: &[f64], out: &mut [i64]) {
        assert_eq!(centres.len(), out.len(), "the slices differ in length");
        let mut words = Blocks::<u64, 2>::new();
        let mut offsets = Blocks::<f64, 1>::new();
        let mut sums = Blocks::<f64, MAX_SIZE>::new();
        let [offsets] = &mut offsets.0;
        for (centres, out) in centres.chunks(2 * BLOCK).zip(out.chunks_mut(2 * BLOCK)) {
            words.draw(coins);
            let blocks = centres.chunks(BLOCK).zip(out.chunks_mut(BLOCK)).zip(&words.0);
            dispatch!(|lanes| for ((centres, out), words) in blocks {
                for (d, &centre) in offsets.iter_mut().zip(centres) {
                    // A detour by 1.5 leaves no d so small that its square is subnormal, and slow.
                    *d = centre - float::round(centre) + 1.5 - 1.5;
                }
                self.invert(lanes, words, offsets, &mut sums.0);
                for ((z, &centre), &y) in out.iter_mut().zip(centres).zip(&*offsets) {
                    *z = float::round_to_i64(float::round(centre) + y);
                }
            });
        }
    }

    /// Replaces each d with its y. A word's low bit picks the side, and its top bits are 2 u.
    #[inline(always)]
    fn invert<S: Lanes>(
        &self,
        lanes: S,
        words: &[u64; BLOCK],
        offsets: &mut [f64; BLOCK],
        sums: &mut [[f64; BLOCK]; MAX_SIZE],
    ) {
        let weights = &self.weights[..self.sizes];
        let sums = &mut sums[..self.sizes];
        let zero = lanes.f64(0.0);
        let one = lanes.f64(1.0);
        for start in (0..BLOCK).step_by(GROUP * S::F64::LEN) {
            let at = |i| start + i * S::F64::LEN;
            let mut word = [lanes.u64(0); GROUP];
            let mut t = [one; GROUP];
            let mut t_inverse = [one; GROUP];
            for i in 0..GROUP {
                word[i] = S::U64::load(lanes, &words[at(i)..]);
                let d = lanes.negate_if_odd(S::F64::load(lanes, &offsets[at(i)..]), word[i]);
                (t[i], t_inverse[i]) = lanes.exp_pair(d * lanes.f64(self.slope));
            }

            // Horner's rule on both sides. The tail from y on is t^y times the sum kept for y.
            let mut near = [zero; GROUP];
            let mut far = [zero; GROUP];
            for (&weight, sums) in weights.iter().zip(&mut *sums).rev() {
                for i in 0..GROUP {
                    near[i] = near[i] * t[i] + lanes.f64(weight);
                    far[i] = far[i] * t_inverse[i] + lanes.f64(weight);
                    near[i].store(&mut sums[at(i)..]);
                }
            }
            let mut u = [zero; GROUP];
            let mut power = t;
            let mut size = [lanes.u64(0); GROUP];
            for i in 0..GROUP {
                // The weights are not normalised, so u is scaled by their sum, with 1 for y = 0.
                let total = near[i] * t[i] + far[i] * t_inverse[i] + one;
                u[i] = lanes.unit_interval(word[i]) * lanes.f64(0.5) * total;
            }
            for sums in &*sums {
                for i in 0..GROUP {
                    let tail = power[i] * S::F64::load(lanes, &sums[at(i)..]);
                    // The sign bit counts a tail that exceeds u, with no branch.
                    size[i] = size[i] + lanes.to_bits(u[i] - tail).shr(63);
                    power[i] = power[i] * t[i];
                }
            }
            for i in 0..GROUP {
                let y = lanes.negate_if_odd(lanes.int_to_float(size[i]), word[i]);
                y.store(&mut offsets[at(i)..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::portable::Portable;

    /// The exact probability that the sampler gives y >= `size`: the share of words that do.
    fn tail(sampler: &NarrowGaussian, d: f64, size: f64) -> f64 {
        let mut low = 0u64;
        let mut high = 1 << 52;
        while low < high {
            let middle = low.midpoint(high);
            let mut y = [d; BLOCK];
            sampler.invert(Portable, &[middle << 12; BLOCK], &mut y, &mut [[0.0; BLOCK]; MAX_SIZE]);
            if y[0] >= size { low = middle + 1 } else { high = middle }
        }
        low as f64 / (1u64 << 53) as f64
    }

    /// What [`tail`] should be.
    fn exact_tail(sigma: f64, d: f64, size: i32) -> f64 {
        let weight = |y| (-(f64::from(y) - d).powi(2) / (2.0 * sigma * sigma)).exp();
        let from = |size: i32| (size..40).rev().map(weight).sum::<f64>();
        from(size) / (from(1) + (-40..1).map(weight).sum::<f64>())
    }

    /// The errors of all tails, added up, bound the statistical distance.
    #[test]
    fn the_distribution_is_as_near_as_is_claimed() {
        for sigma in [1.0, 1.0765, 1.75, 1.87503, 2.0] {
            let sampler = NarrowGaussian::new(sigma);
            for d in (0..=50).map(|step| f64::from(step) / 100.0) {
                let mut distance = 0.0;
                for d in [d, -d] {
                    for size in 1..25 {
                        let error = tail(&sampler, d, size.into()) - exact_tail(sigma, d, size);
                        distance += error.abs();
                    }
                }
                assert!(distance < 2f64.powi(-48), "{distance:e} at {sigma}, {d}");
            }
        }
    }

    /// This is why no argument by relative error applies.
    #[test]
    fn the_far_tail_is_up_to_twice_too_heavy_and_then_ends() {
        let sigma = 1.0765;
        let sampler = NarrowGaussian::new(sigma);
        let mut heaviest: f64 = 0.0;
        for d in (-100..=100).map(|step| f64::from(step) / 200.0) {
            for size in 1..12 {
                heaviest =
                    heaviest.max(tail(&sampler, d, size.into()) / exact_tail(sigma, d, size));
            }
            assert_eq!(tail(&sampler, d, 10.0), 0.0);
        }
        assert!((1.9..=2.0).contains(&heaviest), "{heaviest}");
    }
}
