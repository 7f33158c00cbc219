//! Hashing a stream whose pieces have awkward lengths.

use std::io;

use zeroize::Zeroizing;

/// BLAKE3 fills the widest vectors only on runs that are aligned to a power of two. A frame's data
/// is two bytes short of one, which would halve its speed.
const RUN_LEN: usize = 64 << 10;

/// A BLAKE3 hasher that is fed whole runs.
#[derive(Clone)]
pub struct StreamHasher {
    hasher: Zeroizing<blake3::Hasher>,
    /// The start of a run. It never grows past its first allocation, so it leaves no copy.
    pending: Zeroizing<Vec<u8>>,
}

impl StreamHasher {
    /// Goes on from what a hasher has had.
    pub fn new(hasher: blake3::Hasher) -> Self {
        Self { hasher: Zeroizing::new(hasher), pending: Zeroizing::default() }
    }

    /// Adds bytes.
    pub fn update(&mut self, mut data: &[u8]) {
        // Most streams end within their first run, and need no buffer.
        if self.hasher.count() < RUN_LEN as u64 {
            let (first, rest) = data.split_at(data.len().min(self.room()));
            self.hasher.update(first);
            data = rest;
        }
        while !data.is_empty() {
            let (piece, rest) = data.split_at(data.len().min(self.room()));
            let room = RUN_LEN - self.pending.len();
            self.pending.reserve_exact(room);
            self.pending.extend_from_slice(piece);
            if self.pending.len() == RUN_LEN {
                self.hasher.update(&self.pending);
                self.pending.clear();
            }
            data = rest;
        }
    }

    /// How many bytes it has been given.
    pub(crate) fn len(&self) -> u64 {
        self.hasher.count() + self.pending.len() as u64
    }

    /// The hash of all that it has been given.
    pub fn finalize(&self) -> blake3::Hash {
        if self.pending.is_empty() {
            return self.hasher.finalize();
        }
        self.hasher.clone().update(&self.pending).finalize()
    }

    /// How many bytes the current run lacks.
    fn room(&self) -> usize {
        RUN_LEN - (self.len() % RUN_LEN as u64) as usize
    }
}

impl io::Write for StreamHasher {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.update(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_pieces_give_the_hash_of_the_whole() {
        let data: Vec<u8> = (0..300_000u32).map(|i| (i % 251) as u8).collect();
        for piece_len in [1000, RUN_LEN - 2, RUN_LEN, 3 * RUN_LEN + 1] {
            let mut hasher = StreamHasher::new(blake3::Hasher::new());
            for piece in data.chunks(piece_len) {
                hasher.update(piece);
                assert_eq!(hasher.finalize(), blake3::hash(&data[..hasher.len() as usize]));
            }
            assert_eq!(hasher.len(), data.len() as u64);
        }
    }
}
