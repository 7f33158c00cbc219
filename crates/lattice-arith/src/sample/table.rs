//! Sampling by comparison with every entry of a cumulative table.

use super::{BLOCK, Blocks};
use crate::Coins;
use crate::backend::dispatch;
use crate::fixed::{self, ONE};
use crate::lanes::{Int, Lanes, Vector};

const CAPACITY: usize = 192;

/// A distribution on the sizes 0, 1, 2, ..., to which a random sign will be given. Zero has half
/// its weight, since both signs lead to it.
#[derive(Clone, Debug)]
pub(super) struct Sizes {
    /// Entry i is floor(2^63 P(size > i)).
    tails: [u64; CAPACITY],
    len: usize,
}

impl Sizes {
    /// Weights exp(-c i^2), for 1/800 <= c <= 1.
    const fn gaussian(c: f64) -> Self {
        let decay = fixed::exp_neg(fixed::from_f64(c));
        Self::new(decay, decay)
    }

    /// Weights exp(-c (i^2 - i)), for 1/800 <= c <= 1.
    pub(super) const fn shifted_gaussian(c: f64) -> Self {
        Self::new(ONE, fixed::exp_neg(fixed::from_f64(c)))
    }

    /// Size 1 has weight `first`, and the ratio of neighbours falls by `decay` squared each step.
    const fn new(first: i128, decay: i128) -> Self {
        let mut weights = [0; 2 * CAPACITY];
        let mut weight = first;
        let mut ratio = first;
        let mut beyond = 0;
        let mut i = 0;
        while weight > 0 {
            weights[i] = weight;
            beyond += weight;
            ratio = fixed::mul(ratio, fixed::mul(decay, decay));
            weight = fixed::mul(weight, ratio);
            i += 1;
        }
        let total = ONE / 2 + beyond;
        let mut tails = [0; CAPACITY];
        let mut len = 0;
        loop {
            tails[len] = fixed::ratio(beyond, total);
            if tails[len] == 0 {
                return Self { tails, len };
            }
            beyond -= weights[len];
            len += 1;
        }
    }

    /// Turns the top 63 bits of each word into a size.
    #[inline(always)]
    pub(super) fn look_up<S: Lanes>(&self, lanes: S, words: &[u64; BLOCK], out: &mut [u64; BLOCK]) {
        const GROUP: usize = 4;
        for start in (0..BLOCK).step_by(GROUP * S::U64::LEN) {
            let at = |i| start + i * S::U64::LEN;
            let mut uniform = [lanes.u64(0); GROUP];
            let mut sizes = [lanes.u64(0); GROUP];
            for i in 0..GROUP {
                uniform[i] = S::U64::load(lanes, &words[at(i)..]).shr(1);
            }
            for &tail in &self.tails[..self.len] {
                for i in 0..GROUP {
                    // The borrow counts a tail that exceeds the word. No entry is skipped.
                    sizes[i] = sizes[i] + (uniform[i] - lanes.u64(tail)).shr(63);
                }
            }
            for i in 0..GROUP {
                sizes[i].store(&mut out[at(i)..]);
            }
        }
    }
}

/// The discrete Gaussian around zero, for a small sigma. Probabilities are good to 2^-63.
#[derive(Clone, Debug)]
pub struct TableGaussian(Sizes);

impl TableGaussian {
    /// Builds the table.
    ///
    /// # Panics
    ///
    /// Unless 0.75 <= sigma <= 20.
    pub const fn new(sigma: f64) -> Self {
        assert!(0.75 <= sigma && sigma <= 20.0, "sigma must lie between 0.75 and 20");
        Self(Sizes::gaussian(0.5 / (sigma * sigma)))
    }

    /// Draws independent samples.
    pub fn fill(&self, coins: &mut Coins, out: &mut [i32]) {
        let mut words = Blocks::<u64, 2>::new();
        let mut sizes = Blocks::<u64, 1>::new();
        let [sizes] = &mut sizes.0;
        for out in out.chunks_mut(2 * BLOCK) {
            words.draw(coins);
            dispatch!(|lanes| for (out, words) in out.chunks_mut(BLOCK).zip(&words.0) {
                self.0.look_up(lanes, words, sizes);
                for ((x, &size), &word) in out.iter_mut().zip(&*sizes).zip(words) {
                    // The low bit, which `look_up` left unused, negates by a mask.
                    let sign = (word as i32 & 1).wrapping_neg();
                    *x = (size as i32 ^ sign).wrapping_sub(sign);
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected entries were computed in decimal arithmetic of 60 digits.
    #[test]
    fn tables_are_exact_to_the_last_bit() {
        let sample = |sizes: Sizes| (sizes.len, [0, 9, sizes.len - 1].map(|i| sizes.tails[i]));
        let shifted = Sizes::shifted_gaussian(0.5 / (1.8 * 1.8));
        assert_eq!(sample(shifted), (17, [7602222893543938738, 3155217901351, 1]));
        let widest = TableGaussian::new(20.0).0;
        assert_eq!(sample(widest), (182, [9039392383186093244, 5854551072192899246, 1]));
    }
}
