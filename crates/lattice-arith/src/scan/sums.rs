//! A checksum that keeps up with a scan.

use super::ahead::{LINE, Prefetcher, ReadAhead};
use crate::backend::dispatch;
use crate::lanes::{Int, Lanes, Vector};

const COLUMNS: usize = 16;
const ROW_BYTES: usize = COLUMNS * size_of::<u64>();

/// The sums of all columns would fill the registers of AVX2, so a pass takes one cache line of them.
const PASS: usize = LINE / size_of::<u64>();
/// By themselves, the sums are taken of one such block while the next is prefetched.
const BLOCK_BYTES: usize = 8 << 10;

type Row = [u8; ROW_BYTES];

/// Fletcher's two sums of each column of little-endian 64-bit words, in rows of 16 that are padded
/// with zeros, and then the same of the words' high halves. All are taken modulo 2^64.
///
/// Together they give the sums of each 32-bit half without overflow. So in up to 8 MiB, any change to
/// one or two such halves changes the result. It shows accidents, not forgeries.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(align(64))]
pub struct FletcherSums([[u64; COLUMNS]; 4]);

impl FletcherSums {
    /// The sums of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        let mut sums = Self::default();
        sums.add(bytes);
        sums
    }

    /// Adds rows of 128 bytes, and pads the last.
    pub fn add(&mut self, bytes: &[u8]) {
        for block in bytes.chunks(BLOCK_BYTES) {
            self.add_with(block, &mut Prefetcher::new(block, BLOCK_BYTES, block.len() / LINE));
        }
    }

    /// The four sums of each column.
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(&self.0)
    }

    pub(super) fn add_with(&mut self, bytes: &[u8], ahead: &mut impl ReadAhead) {
        let (rows, rest) = bytes.as_chunks();
        let mut padded = [0; ROW_BYTES];
        for pass in 0..COLUMNS / PASS {
            self.add_columns(pass, rows, ahead);
            if !rest.is_empty() {
                padded[..rest.len()].copy_from_slice(rest);
                self.add_columns(pass, &[padded], &mut ());
            }
        }
    }

    /// Each pass is a kernel of its own. Compiled together, they spill their sums to the stack.
    fn add_columns(&mut self, pass: usize, rows: &[Row], ahead: &mut impl ReadAhead) {
        *ahead = dispatch!(|lanes| self.add_columns_on(lanes, pass, rows, *ahead));
    }

    #[inline(always)]
    fn add_columns_on<S: Lanes, A: ReadAhead>(
        &mut self,
        lanes: S,
        pass: usize,
        rows: &[Row],
        mut ahead: A,
    ) -> A {
        let stored = self.0.each_mut().map(|sums| &mut sums.as_chunks_mut::<PASS>().0[pass]);
        let mut vectors = [[lanes.u64(0); 4]; PASS];
        let vectors = &mut vectors[..PASS / S::U64::LEN];
        for (i, sums) in vectors.iter_mut().enumerate() {
            for (sum, stored) in sums.iter_mut().zip(&stored) {
                *sum = S::U64::load(lanes, &stored[i * S::U64::LEN..]);
            }
        }
        for row in rows {
            ahead.tick(lanes);
            let line = &row.as_chunks::<LINE>().0[pass];
            for (i, [a, b, c, d]) in vectors.iter_mut().enumerate() {
                let word = S::U64::load_bytes(lanes, &line[i * size_of::<S::U64>()..]);
                *a = *a + word;
                *b = *b + *a;
                *c = *c + word.shr(32);
                *d = *d + *c;
            }
        }
        for (k, stored) in stored.into_iter().enumerate() {
            for (i, sums) in vectors.iter().enumerate() {
                sums[k].store(&mut stored[i * S::U64::LEN..]);
            }
        }
        ahead
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;
    use crate::{Coins, stats::on_every_backend};

    #[test]
    fn the_sums_are_those_of_the_definition() {
        let mut bytes = [0; 3 * BLOCK_BYTES];
        Coins::new(&[1; 32]).fill(&mut bytes);
        for len in [0, 1, 127, 128, 129, 1000, 2 * BLOCK_BYTES + 1] {
            let mut expected = [[0u64; COLUMNS]; 4];
            for (at, &byte) in bytes[..len].iter().enumerate() {
                let weight = (len.div_ceil(ROW_BYTES) - at / ROW_BYTES) as u64;
                let value = u64::from(byte) << (at % 8 * 8);
                let terms =
                    [value, value.wrapping_mul(weight), value >> 32, (value >> 32) * weight];
                for (sums, term) in expected.iter_mut().zip(terms) {
                    sums[at / 8 % COLUMNS] = sums[at / 8 % COLUMNS].wrapping_add(term);
                }
            }
            assert_eq!(on_every_backend(|| FletcherSums::of(&bytes[..len])).0, expected);
        }
    }

    /// So no two flips in one column cancel, which those of the top bits would in 64-bit sums alone.
    #[test]
    fn every_flipped_bit_gives_other_sums() {
        let mut bytes = [0; 5 * ROW_BYTES];
        Coins::new(&[2; 32]).fill(&mut bytes);
        let mut seen = BTreeSet::from([FletcherSums::of(&bytes)]);
        for (row, bit) in (0..5).flat_map(|row| (0..64).map(move |bit| (row, bit))) {
            let mut changed = bytes;
            changed[row * ROW_BYTES + bit / 8] ^= 1 << (bit % 8);
            assert!(seen.insert(FletcherSums::of(&changed)));
        }
    }
}
