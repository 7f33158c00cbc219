//! The discrete Gaussian around a secret centre, with a secret width.
//!
//! This is the sampler of Lin, Tibouchi, Yu and Zhang, which splits the centre by rounding. With
//! d = c - round(c) and b = 1 / (2 sigma_max^2), a *try* draws a size i with weight
//! exp(-b (i^2 - i)), gives it a sign to make y, and is accepted with probability
//!
//! ```text
//! (sigma_min / sigma) exp(b (i^2 - i) - (y - d)^2 / (2 sigma^2)).
//! ```
//!
//! We compare logarithms instead. For u uniform in (0, 1), a try is accepted if
//!
//! ```text
//! (y - d)^2 / (2 sigma^2) + ln(sigma / sigma_min)  <  b (i^2 - i) - ln u.
//! ```
//!
//! The right side, the *budget*, depends on neither centre nor width, so whole blocks of tries are
//! prepared in vectors. A block takes 64 words for sizes and signs, then 64 for u.

use core::fmt;

use zeroize::DefaultIsZeroes;

use super::table::Sizes;
use super::{BLOCK, Blocks};
use crate::Coins;
use crate::backend::dispatch;
use crate::ct::declassify;
use crate::float::{self, Math};
use crate::lanes::{Lanes, Vector};

/// Samples integers from a discrete Gaussian with any centre below 2^51 in size.
///
/// Each sample is within 2^-48 of the exact distribution. The number of tries is public, and its
/// distribution depends on centre and width only by a factor of 1 +- 2 exp(-2 pi^2 sigma^2).
///
/// ```
/// use lattice_arith::{Coins, sample::SamplerZ};
///
/// static SAMPLER: SamplerZ = SamplerZ::new(1.3118, 1.8);
///
/// let mut draws = SAMPLER.draws(&mut Coins::new(&[7; 32]));
/// let z = draws.sample(1000.25, SAMPLER.width(1.5));
/// assert!((980.0..1020.0).contains(&z));
/// ```
#[derive(Clone, Debug)]
pub struct SamplerZ {
    sizes: Sizes,
    sigma_min: f64,
    sigma_max: f64,
    /// 1 / (2 sigma_max^2).
    pub(super) curvature: f64,
}

/// A sigma, prepared for one [`SamplerZ`].
#[derive(Clone, Copy, Default)]
pub struct Width {
    /// 1 / (2 sigma^2).
    curvature: f64,
    /// ln(sigma / sigma_min).
    handicap: f64,
}

/// A stream of samples, for centres that become known one at a time.
pub struct Draws<'a> {
    sampler: &'a SamplerZ,
    coins: Coins,
    tries: Tries,
    used: usize,
}

impl SamplerZ {
    /// A sampler for widths in that range. The narrower the range, the fewer tries it takes.
    ///
    /// # Panics
    ///
    /// Unless 0.75 <= sigma_min <= sigma_max <= 16.
    pub const fn new(sigma_min: f64, sigma_max: f64) -> Self {
        assert!(
            0.75 <= sigma_min && sigma_min <= sigma_max && sigma_max <= 16.0,
            "the widths must lie between 0.75 and 16, in order"
        );
        let curvature = 0.5 / (sigma_max * sigma_max);
        Self { sizes: Sizes::shifted_gaussian(curvature), sigma_min, sigma_max, curvature }
    }

    /// Prepares a sigma. It must lie in the sampler's range, which only debug builds check, as it
    /// may be secret.
    pub fn width(&self, sigma: f64) -> Width {
        debug_assert!(self.sigma_min <= sigma && sigma <= self.sigma_max, "sigma is out of range");
        Width {
            curvature: 0.5 * float::recip(sigma * sigma),
            handicap: float::ln(sigma * float::recip(self.sigma_min)),
        }
    }

    /// Starts a stream of samples, seeded with 32 bytes of `coins`.
    pub fn draws(&self, coins: &mut Coins) -> Draws<'_> {
        Draws { sampler: self, coins: coins.fork(), tries: Tries::new(), used: BLOCK }
    }
}

impl Draws<'_> {
    /// Draws an integer around `centre`: the first of the stream's next tries that is accepted.
    #[inline]
    pub fn sample(&mut self, centre: f64, width: Width) -> f64 {
        // Judging several tries at once saves a mispredicted branch. It changes no result.
        const AHEAD: usize = 4;
        let rounded = float::round(centre);
        let d = centre - rounded;
        loop {
            if self.used >= BLOCK {
                self.tries.draw(self.sampler, &mut self.coins);
                self.used = 0;
            }
            // Near the block's end the group starts earlier, and the used tries are shifted out.
            let start = self.used.min(BLOCK - AHEAD);
            let mut verdicts = 0;
            for i in 0..AHEAD {
                verdicts |= self.tries.verdict(start + i, d, width) << i;
            }
            let unused = verdicts >> (self.used - start) | 1 << AHEAD;
            // Public: the number of rejections is independent of centre, width and sample.
            let rejected = declassify(unused.trailing_zeros()) as usize;
            if rejected < AHEAD {
                self.used += rejected + 1;
                return self.tries.y(self.used - 1) + rounded;
            }
            self.used += AHEAD;
        }
    }
}

/// A block of tries.
pub(super) struct Tries {
    words: Blocks<u64, 2>,
    sizes: Blocks<u64, 1>,
    /// Each try's y, then each try's budget.
    pub(super) values: Blocks<f64, 2>,
}

impl Tries {
    pub(super) fn new() -> Self {
        Self { words: Blocks::new(), sizes: Blocks::new(), values: Blocks::new() }
    }

    pub(super) fn draw(&mut self, sampler: &SamplerZ, coins: &mut Coins) {
        self.words.draw(coins);
        dispatch!(|lanes| self.prepare(lanes, sampler));
    }

    #[inline(always)]
    fn prepare<S: Lanes>(&mut self, lanes: S, sampler: &SamplerZ) {
        let [signed, uniform] = &self.words.0;
        let [sizes] = &mut self.sizes.0;
        let [y, budget] = &mut self.values.0;
        sampler.sizes.look_up(lanes, signed, sizes);
        for i in (0..BLOCK).step_by(S::F64::LEN) {
            let size = lanes.int_to_float(S::U64::load(lanes, &sizes[i..]));
            let ln_u = lanes.ln(lanes.unit_interval(S::U64::load(lanes, &uniform[i..])));
            lanes.negate_if_odd(size, S::U64::load(lanes, &signed[i..])).store(&mut y[i..]);
            ((size * size - size) * lanes.f64(sampler.curvature) - ln_u).store(&mut budget[i..]);
        }
    }

    #[inline(always)]
    fn y(&self, i: usize) -> f64 {
        self.values.0[0][i]
    }

    /// 1 if try `i` is accepted, else 0.
    #[inline(always)]
    fn verdict(&self, i: usize, d: f64, width: Width) -> u32 {
        let distance = self.y(i) - d;
        let excess = distance * distance * width.curvature - (self.values.0[1][i] - width.handicap);
        // The sign bit compares without a branch.
        (excess.to_bits() >> 63) as u32
    }
}

impl DefaultIsZeroes for Width {}

impl fmt::Debug for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Width(..)")
    }
}

impl fmt::Debug for Draws<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Draws(..)")
    }
}
