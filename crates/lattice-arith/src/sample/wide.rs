//! The discrete Gaussian around zero, for a sigma too large for a table.

use super::sampler_z::{SamplerZ, Tries};
use super::{BLOCK, Blocks};
use crate::Coins;
use crate::backend::dispatch;
use crate::ct::declassify_slice;
use crate::float::Math;
use crate::lanes::{Int, Lanes, Vector};

/// The discrete Gaussian around zero, for a large sigma. Its low bits are as random as its high.
///
/// With K the least power of two that brings sigma/K to 1.8 or less, a sample is
/// K SamplerZ(u/K, sigma/K) - u, for u uniform in [-K/2, K/2). A rejected try draws u again too,
/// which makes tries independent and the result Gaussian without a smoothing error.
#[derive(Clone, Debug)]
pub struct WideGaussian {
    narrow: SamplerZ,
    /// log2 K.
    shift: u32,
}

impl WideGaussian {
    /// Prepares the sampler.
    ///
    /// # Panics
    ///
    /// Unless 1.8 < sigma <= 1.8 * 2^58.
    pub const fn new(sigma: f64) -> Self {
        assert!(1.8 < sigma && sigma <= 1.8 * (1u64 << 58) as f64, "sigma is out of range");
        let mut narrow = sigma;
        let mut shift = 0;
        while narrow > 1.8 {
            narrow /= 2.0;
            shift += 1;
        }
        Self { narrow: SamplerZ::new(narrow, narrow), shift }
    }

    /// Draws independent samples.
    pub fn fill(&self, coins: &mut Coins, out: &mut [i64]) {
        let mut tries = Tries::new();
        let mut words = Blocks::<u64, 2>::new();
        let mut judged = Blocks::<u64, 2>::new();
        let mut filled = 0;
        while filled < out.len() {
            words.draw(coins);
            for offsets in &words.0 {
                if filled == out.len() {
                    break;
                }
                tries.draw(&self.narrow, coins);
                dispatch!(|lanes| self.judge(lanes, &tries, offsets, &mut judged.0));
                let [samples, verdicts] = &mut judged.0;
                // Public: tries are independent, so a verdict says nothing about those kept.
                declassify_slice(verdicts);
                for (&sample, &verdict) in samples.iter().zip(&*verdicts) {
                    let Some(slot) = out.get_mut(filled) else { break };
                    // A rejected sample is overwritten by the next, which saves a branch.
                    *slot = sample.cast_signed();
                    filled += verdict as usize;
                }
            }
        }
    }

    /// Writes each try's sample, and 1 if it is accepted. The top bits of `offsets` are u + K/2.
    #[inline(always)]
    fn judge<S: Lanes>(
        &self,
        lanes: S,
        tries: &Tries,
        offsets: &[u64; BLOCK],
        [samples, verdicts]: &mut [[u64; BLOCK]; 2],
    ) {
        let [y, budget] = &tries.values.0;
        let spare = 64 - self.shift;
        for i in (0..BLOCK).step_by(S::F64::LEN) {
            let y = S::F64::load(lanes, &y[i..]);
            let budget = S::F64::load(lanes, &budget[i..]);
            let offset = S::U64::load(lanes, &offsets[i..]).shr(spare);
            let u = offset - lanes.u64(1 << (self.shift - 1));
            // The term in brackets is u / K, made as a float in [1, 2) less 1.5.
            let distance = y - (lanes.one_to_two(offset.shl(spare)) - lanes.f64(1.5));
            let excess = distance * distance * lanes.f64(self.narrow.curvature) - budget;
            (lanes.round_to_int(y).shl(self.shift) - u).store(&mut samples[i..]);
            lanes.to_bits(excess).shr(63).store(&mut verdicts[i..]);
        }
    }
}
