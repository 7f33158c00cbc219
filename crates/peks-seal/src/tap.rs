//! Doing two things with content that can be read only once.

use std::io::{self, Read};

/// A reader that shows each piece to a function, and an empty piece at the end.
pub struct Tap<R, F> {
    inner: R,
    see: F,
}

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Tap<R, F> {
    /// An error of `see` is an error of the read.
    pub fn new(inner: R, see: F) -> Self {
        Self { inner, see }
    }
}

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Read for Tap<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Reading into no room gives an empty piece that is not the end.
        if buffer.is_empty() {
            return Ok(0);
        }
        let len = self.inner.read(buffer)?;
        (self.see)(&buffer[..len])?;
        Ok(len)
    }
}
