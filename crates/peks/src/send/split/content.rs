//! Content that is read twice. A record's id depends on its content, and comes before it.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use peks_seal::{Mark, Marker, Tap};
use peks_text::extract::Seekable;

use crate::send::extract::set_aside;
use crate::send::upload::MAX_BATCHED_LEN;

/// Content that has been read to its end, and stands at its beginning again.
pub(super) enum Kept<'a> {
    Small(Vec<u8>),
    Large(Box<dyn Seekable + 'a>),
}

impl<'a> Kept<'a> {
    /// Reads all of `content`, and gives it to the marker. `file` is what it reads from, if that can
    /// be read twice. Otherwise large content goes to an encrypted temporary copy.
    pub(super) fn read(
        content: &mut dyn Read,
        file: Option<&'a File>,
        marker: &mut Marker,
    ) -> io::Result<Self> {
        let unread = marker.clone();
        let mut content = Tap::new(content, |bytes: &[u8]| {
            marker.update(bytes);
            Ok(())
        });
        let start = start_of(&mut content)?;
        if (start.len() as u64) < MAX_BATCHED_LEN {
            return Ok(Self::Small(start));
        }
        let mut content = Cursor::new(start).chain(content);
        let Some(file) = file else { return Ok(Self::Large(Box::new(set_aside(&mut content)?))) };

        let len = io::copy(&mut content, &mut io::sink())?;
        let expected = marker.mark();
        let mut unchanged = Unchanged { file, len, position: 0, unread, so_far: None, expected };
        unchanged.rewind()?;
        Ok(Self::Large(Box::new(unchanged)))
    }

    /// Lends it out as a file, and puts it back to its beginning.
    pub(super) fn lend<T>(&mut self, read: impl FnOnce(&mut dyn Seekable) -> T) -> io::Result<T> {
        match self {
            Self::Small(bytes) => Ok(read(&mut Cursor::new(bytes))),
            Self::Large(content) => {
                let outcome = read(content);
                content.rewind()?;
                Ok(outcome)
            }
        }
    }

    pub(super) fn into_file(self) -> Box<dyn Seekable + 'a> {
        match self {
            Self::Small(bytes) => Box::new(Cursor::new(bytes)),
            Self::Large(content) => content,
        }
    }
}

/// As much of some content as a batch would take.
pub(super) fn start_of(content: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    content.take(MAX_BATCHED_LEN).read_to_end(&mut start)?;
    Ok(start)
}

/// A file as it was first read. Read again from beginning to end, it fails there if it has changed.
struct Unchanged<'a> {
    file: &'a File,
    len: u64,
    position: u64,
    unread: Marker,
    /// Present while the file has been read from its beginning.
    so_far: Option<Marker>,
    expected: Mark,
}

impl Read for Unchanged<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.take(self.len.saturating_sub(self.position)).read(buffer)?;
        self.position += len as u64;
        if let Some(marker) = &mut self.so_far {
            marker.update(&buffer[..len]);
            if len == 0 && !buffer.is_empty() && marker.mark() != self.expected {
                return Err(io::Error::other("it changed while it was being read; put it again"));
            }
        }
        Ok(len)
    }
}

impl Seek for Unchanged<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        self.so_far = (self.position == 0).then(|| self.unread.clone());
        Ok(self.position)
    }
}
