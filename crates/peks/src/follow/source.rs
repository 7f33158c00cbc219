//! Where a follower's lines come from, and the chunk that gathers them.

use std::time::Duration;

use peks_text::Encoding;
use peks_text::log::{MAX_CHUNK_LEN, line_ends, next_chunk};

use super::entry::Generations;
use super::journal::Extent;
use crate::Error;

/// A file or a pipe.
pub(super) trait Source {
    /// Moves whole lines into `chunk`, waiting up to `patience` if there are none.
    fn read(&mut self, chunk: &mut Chunk, patience: Duration) -> Result<Flow, Error>;

    /// How far each file has been read.
    fn generations(&self) -> Generations {
        Generations::default()
    }

    /// Where the lines that it has given end, if it can start there again.
    fn cursor(&self) -> Option<String> {
        None
    }

    /// Whether lines may have been lost unread since this was last asked.
    fn take_loss(&mut self) -> bool {
        false
    }

    /// Puts what was read of a generation on disk, so that a power cut does not take it back.
    fn sync(&self, _serial: u64) {}

    /// Asks it to end once it has given what could not be read again later.
    fn stop(&mut self);
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Open,
    /// The chunk must be sealed before it is given the next line.
    Full,
    Ended,
}

/// The lines of the next record.
pub(super) struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) encoding: Encoding,
    /// Where they came from, if from a file.
    pub(super) extent: Option<Extent>,
    /// It is the last line of a pipe, and has no end.
    pub(super) is_fragment: bool,
}

impl Chunk {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self { bytes: Vec::new(), encoding, extent: None, is_fragment: false }
    }

    /// Takes the whole lines that fit, or a piece of a line that fits no chunk. Returns how many
    /// bytes it took, and whether it is now full.
    pub(super) fn take_from(&mut self, unread: &[u8]) -> (usize, bool) {
        let room = MAX_CHUNK_LEN - self.bytes.len();
        let len = if self.bytes.is_empty() {
            next_chunk(unread, self.encoding, false).map(|chunk| chunk.len)
        } else {
            line_ends(&unread[..unread.len().min(room)], self.encoding).last()
        };
        let len = len.unwrap_or(0);
        self.bytes.extend_from_slice(&unread[..len]);
        (len, unread.len() >= room)
    }
}
