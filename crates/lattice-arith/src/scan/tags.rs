//! Comparing windows with tags.

use super::ahead::{DISTANCE, LINE, Prefetcher, ReadAhead};
use super::{FletcherSums, NTT_TICKS, RESIDUE_ROWS, WINDOW, Window};
use crate::backend::dispatch;
use crate::lanes::{Lanes, Vector};
use crate::zq::Zq;

/// The sum of `|wrap_i8(16 tag[i] + 8 - v[i])|`, for a window `v` quantized to 8 bits.
pub fn tag_distance(tag: &[u8; 32], v: &[u32; WINDOW]) -> u16 {
    Target::new(v).distance(tag)
}

/// Sets bit i if some tag of a bundle is within `bound` of the window of its head times multiplier
/// i, by [`tag_distance`]. Gives `None` if the head has a word of q or more.
///
/// A bundle is a head of n little-endian words, and then tags. It is added to `sums`, if any. Meanwhile
/// the memory that comes next is prefetched, where a store keeps further ciphertexts.
///
/// Its time depends on the distances, which whoever holds the multipliers can compute anyway.
///
/// # Panics
///
/// If there are more than 64 multipliers, or the bundle is shorter than a head of their ring.
pub fn match_tags_vartime<'a>(
    mut multipliers: impl ExactSizeIterator<Item = &'a Window>,
    bundle: &[u8],
    bound: u16,
    sums: Option<&mut FletcherSums>,
) -> Option<u64> {
    match_all(&mut multipliers, bundle, bound, sums)
}

fn match_all(
    multipliers: &mut dyn ExactSizeIterator<Item = &Window>,
    bundle: &[u8],
    bound: u16,
    sums: Option<&mut FletcherSums>,
) -> Option<u64> {
    let count = multipliers.len();
    assert!(count <= 64, "too many multipliers for one scan");
    // Each multiplier makes a pass over the bundle, as do the sums, and a pass ticks once a line.
    let passes = count + usize::from(sums.is_some());
    let ticks = passes * (bundle.len() / LINE) + count * 2 * NTT_TICKS;
    let mut ahead = Prefetcher::new(bundle, DISTANCE, ticks);
    if let Some(sums) = sums {
        sums.add_with(bundle, &mut ahead);
    }
    dispatch!(|lanes| {
        // A copy of its own stays in registers.
        let ahead = &mut { ahead };
        let mut matches = 0;
        for (i, multiplier) in multipliers.enumerate() {
            let (head, tags) = bundle.split_at(multiplier.head_len());
            // Every multiplier reads the same head, so its range is checked only once.
            let (mut window, in_range) = if i == 0 {
                multiplier.product::<_, RESIDUE_ROWS, true>(lanes, head, !0, ahead)
            } else {
                multiplier.product::<_, RESIDUE_ROWS, false>(lanes, head, !0, ahead)
            };
            if !in_range {
                return None;
            }
            quantize(lanes, multiplier, &mut window);
            let is_near = Target::new(&window).is_near(lanes, tags.as_chunks().0, bound, ahead);
            matches |= u64::from(is_near) << i;
        }
        Some(matches)
    })
}

#[inline(always)]
fn quantize<S: Lanes>(lanes: S, multiplier: &Window, window: &mut [u32; WINDOW]) {
    let zq = Zq::new(lanes.narrow(), &multiplier.ring.modulus().0);
    let levels = zq.factor(256, multiplier.byte_quotient);
    for i in zq.starts(WINDOW) {
        zq.mul_div(zq.load(&window[i..]), levels).store(&mut window[i..]);
    }
}

/// `8 - v[i]`, apart for the low and the high nibbles of a tag.
struct Target {
    low: [u8; 32],
    high: [u8; 32],
}

impl Target {
    #[inline(always)]
    fn new(v: &[u32; WINDOW]) -> Self {
        let mut target = Self { low: [0; 32], high: [0; 32] };
        for i in 0..32 {
            target.low[i] = 8u8.wrapping_sub(v[2 * i] as u8);
            target.high[i] = 8u8.wrapping_sub(v[2 * i + 1] as u8);
        }
        target
    }

    #[inline(always)]
    fn distance(&self, tag: &[u8; 32]) -> u16 {
        let size = |x: u8, offset| u32::from(x.wrapping_add(offset).cast_signed().unsigned_abs());
        let mut sum = 0u32;
        for (i, byte) in tag.iter().enumerate() {
            sum = sum.wrapping_add(size(byte << 4, self.low[i]) + size(byte & 0xf0, self.high[i]));
        }
        sum as u16
    }

    /// The high nibbles alone put nearly every wrong tag past the bound, at half the work.
    #[inline(always)]
    fn is_near<S: Lanes>(
        &self,
        lanes: S,
        tags: &[[u8; 32]],
        bound: u16,
        ahead: &mut Prefetcher,
    ) -> bool {
        let (groups, rest) = tags.as_chunks::<8>();
        let mut near = false;
        for group in groups {
            ahead.ticks(lanes, size_of_val(group) / LINE);
            let mut candidates = lanes.rows_within(group, &self.high, bound);
            while candidates != 0 {
                near |= self.distance(&group[candidates.trailing_zeros() as usize]) <= bound;
                // Clear the lowest bit that is set.
                candidates &= candidates - 1;
            }
        }
        near || rest.iter().any(|tag| self.distance(tag) <= bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Coins, stats::on_every_backend};

    #[test]
    fn backends_pick_the_same_candidates_at_every_bound() {
        let mut coins = Coins::new(&[1; 32]);
        let mut rows = [[0; 32]; 8];
        let mut offsets = [0; 32];
        coins.fill(rows.as_flattened_mut());
        coins.fill(&mut offsets);
        let candidates = |bound| {
            on_every_backend(|| dispatch!(|lanes| lanes.rows_within(&rows, &offsets, bound)))
        };
        assert!((0..=4097).map(candidates).is_sorted());
        assert_eq!([0, 4096, u16::MAX].map(candidates), [0, 0xff, 0xff]);
    }
}
