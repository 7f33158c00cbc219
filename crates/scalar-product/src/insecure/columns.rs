//! The public matrix A. It is over 100 MB, so each party expands it a few columns at a time and keeps
//! none of it.
//!
//! Its columns are cut into *parts* that do not depend on each other, as the paper notes in section
//! VI-B, so that threads can share the work.

use alloc::vec::Vec;
use core::ops::Range;

use lattice_arith::ct::Secret;
use lattice_arith::{Coins, hash};
#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::limbs::limbs;

/// How many columns are expanded at once.
const BATCH: usize = 32;
/// How many columns a part has. They fill whole blocks of ChaCha20.
const PART: usize = 1024;

pub(super) struct Columns {
    seed: [u8; 32],
    /// The limbs in a column.
    len: usize,
}

impl Columns {
    /// A comes from a fixed label, since a party that chose it could plant a trapdoor.
    pub(super) fn new(n: usize, log_q: u32) -> Self {
        let size = [(n as u32).to_le_bytes(), log_q.to_le_bytes()];
        let seed = hash::digest("scalar-product 1 matrix", &[size.as_flattened()]);
        Self { seed, len: n * limbs(log_q) }
    }

    /// Visits each column of a part, with its number in A.
    pub(super) fn for_each(&self, part: Range<usize>, mut visit: impl FnMut(usize, &[u64])) {
        const LIMBS_IN_BLOCK: usize = 8;
        let block = part.start * self.len / LIMBS_IN_BLOCK;
        let mut stream = Coins::from_block(&self.seed, block as u64);
        let mut batch = Secret::zeroed(BATCH * self.len);
        for first in part.clone().step_by(BATCH) {
            stream.fill_u64(&mut batch);
            (first..part.end).zip(batch.chunks_exact(self.len)).for_each(|(j, a)| visit(j, a));
        }
    }
}

/// The work's result for each part of the first `count` columns, in order.
pub(super) fn map_parts<T: Send>(count: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let parts = 0..count.div_ceil(PART);
    #[cfg(feature = "rayon")]
    let parts = parts.into_par_iter();
    parts.map(|part| work(part * PART..count.min((part + 1) * PART))).collect()
}
