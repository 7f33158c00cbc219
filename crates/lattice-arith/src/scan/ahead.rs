//! Asking for the next ciphertexts while this one is computed on.
//!
//! One core can have only a few lines on their way from memory, so a scan runs at memory's rate
//! only if it never stops asking. Every loop of a kernel therefore *ticks*, and the requests for a
//! ciphertext's length of lines are spread evenly over all ticks.

use crate::lanes::Lanes;

pub(super) const LINE: usize = 64;
/// More than the largest bundle, so that one is wholly in the cache before its first pass.
pub(super) const DISTANCE: usize = 32 << 10;

/// Told of a kernel's progress.
pub(super) trait ReadAhead: Copy {
    fn tick<S: Lanes>(&mut self, lanes: S);

    #[inline(always)]
    fn ticks<S: Lanes>(&mut self, lanes: S, count: usize) {
        for _ in 0..count {
            self.tick(lanes);
        }
    }
}

impl ReadAhead for () {
    #[inline(always)]
    fn tick<S: Lanes>(&mut self, _: S) {}
}

#[derive(Clone, Copy)]
pub(super) struct Prefetcher {
    next: *const u8,
    step: usize,
}

impl Prefetcher {
    /// Asks for as many bytes as `current` has, from `distance` after its start, in so many ticks.
    pub(super) fn new(current: &[u8], distance: usize, ticks: usize) -> Self {
        let step = current.len().div_ceil(ticks.max(1)).min(LINE);
        Self { next: current.as_ptr().wrapping_add(distance), step }
    }
}

impl ReadAhead for Prefetcher {
    /// Asking twice for one line costs less than the branch that would prevent it.
    #[inline(always)]
    fn tick<S: Lanes>(&mut self, lanes: S) {
        lanes.prefetch(self.next);
        self.next = self.next.wrapping_add(self.step);
    }
}
