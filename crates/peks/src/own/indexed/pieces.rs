//! Content as a stream, from the pieces in which the index keeps it.

use std::io::{self, BufRead, Read};

/// Reads content from its pieces, which a function gives by their numbers, each with whether it is
/// the last.
pub(super) struct Pieces<F> {
    piece: io::Cursor<Vec<u8>>,
    /// The number of the next piece, unless this is the last.
    next: Option<u64>,
    read_piece: F,
}

impl<F: FnMut(u64) -> io::Result<(Vec<u8>, bool)>> Pieces<F> {
    pub(super) fn new((first, is_last): (Vec<u8>, bool), read_piece: F) -> Self {
        Self { piece: io::Cursor::new(first), next: (!is_last).then_some(1), read_piece }
    }

    pub(super) fn unread(read_piece: F) -> Self {
        Self { piece: io::Cursor::default(), next: Some(0), read_piece }
    }
}

impl<F: FnMut(u64) -> io::Result<(Vec<u8>, bool)>> BufRead for Pieces<F> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.piece.fill_buf()?.is_empty()
            && let Some(number) = self.next
        {
            let (piece, is_last) = (self.read_piece)(number)?;
            self.piece = io::Cursor::new(piece);
            self.next = (!is_last).then_some(number + 1);
        }
        self.piece.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.piece.consume(len);
    }
}

impl<F: FnMut(u64) -> io::Result<(Vec<u8>, bool)>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}
