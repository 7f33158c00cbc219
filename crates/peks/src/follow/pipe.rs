//! Lines from a reader that may block for ever.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use peks_text::HEAD_LEN;

use super::FollowOptions;
use super::source::{Chunk, Flow, Source};
use crate::Error;

const PIECE_LEN: usize = 64 << 10;

/// A reader on a thread of its own, so that waiting for it can time out.
pub(super) struct Pipe {
    name: String,
    pieces: Receiver<io::Result<Vec<u8>>>,
    unread: Vec<u8>,
    ended: bool,
    /// Once stopping, how many more pieces to take: those that the thread has already read.
    last_pieces: Option<usize>,
}

impl Pipe {
    pub(super) fn new(name: &str, mut content: impl Read + Send + 'static) -> Self {
        let (sender, pieces) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            let mut buffer = vec![0; PIECE_LEN];
            loop {
                let piece = match content.read(&mut buffer) {
                    Ok(0) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    read => read.map(|len| buffer[..len].to_vec()),
                };
                let failed = piece.is_err();
                if sender.send(piece).is_err() || failed {
                    return;
                }
            }
        });
        Self { name: name.to_owned(), pieces, unread: Vec::new(), ended: false, last_pieces: None }
    }

    /// Waits for enough to tell the format by, and says whether it came in time. If the format is
    /// known, it waits only long enough to see whether the input is about to end.
    pub(super) fn await_head(
        &mut self,
        follow: &FollowOptions,
        known: bool,
    ) -> Result<bool, Error> {
        let patience = if known { follow.interval() } else { follow.max_delay / 2 };
        let mut first_byte = None;
        while self.unread.len() < HEAD_LEN && !self.ended {
            let late = !self.unread.is_empty()
                && first_byte.get_or_insert_with(Instant::now).elapsed() >= patience;
            if late || known && follow.is_stopping() {
                return Ok(false);
            }
            self.receive(follow.interval()).map_err(Error::file(&self.name))?;
        }
        Ok(true)
    }

    pub(super) fn head(&self) -> &[u8] {
        &self.unread
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// What has come, or comes within some time.
    pub(super) fn take_some(&mut self, patience: Duration) -> Result<Vec<u8>, Error> {
        self.receive(patience).map_err(Error::file(&self.name))?;
        Ok(std::mem::take(&mut self.unread))
    }

    fn receive(&mut self, patience: Duration) -> io::Result<()> {
        match self.pieces.recv_timeout(patience) {
            Ok(piece) => self.unread.extend(piece?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => self.ended = true,
        }
        if let Some(left) = &mut self.last_pieces {
            *left = left.saturating_sub(1);
            self.ended |= *left == 0;
        }
        Ok(())
    }
}

impl Source for Pipe {
    fn read(&mut self, chunk: &mut Chunk, patience: Duration) -> Result<Flow, Error> {
        let take = |unread: &mut Vec<u8>, chunk: &mut Chunk| {
            let (len, full) = chunk.take_from(unread);
            unread.drain(..len);
            full
        };
        if take(&mut self.unread, chunk) {
            return Ok(Flow::Full);
        }
        if !self.ended {
            self.receive(patience).map_err(Error::file(&self.name))?;
            return Ok(if take(&mut self.unread, chunk) { Flow::Full } else { Flow::Open });
        }
        // What is left is a last line without an end, which makes a chunk by itself.
        if !chunk.bytes.is_empty() {
            return Ok(Flow::Full);
        }
        chunk.bytes.append(&mut self.unread);
        chunk.is_fragment = true;
        Ok(Flow::Ended)
    }

    fn stop(&mut self) {
        // One piece in the channel, and one in the thread's hand.
        self.last_pieces.get_or_insert(2);
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.ended {
            self.receive(Duration::MAX)?;
        }
        let len = self.unread.as_slice().read(buffer)?;
        self.unread.drain(..len);
        Ok(len)
    }
}
