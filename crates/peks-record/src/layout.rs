//! A record's bytes as someone without a key sees them.
//!
//! In order: the preamble; the body, a sealed stream; the text part, the header and the keyword
//! ciphertexts, each after its 4-byte length; and a CRC-32 of all that, which shows accidents
//! without a key. Version 1 has no text part, nor a length for it.

use std::io::{self, Read, Write};

use peks_file::stream::{Frames, read_exact};

use crate::{Error, Preamble, derive};

/// The most bytes that a record's sealed text part takes.
pub const MAX_TEXT_LEN: usize = 56 << 20;
/// The most bytes that a record's sealed header takes.
pub const MAX_HEADER_LEN: usize = 9 << 20;
/// The most bytes that a record's keyword ciphertexts take.
pub const MAX_KEYWORDS_LEN: usize = 64 << 20;

/// A record's preamble and sealed header: what the owner needs to confirm a hit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Envelope {
    /// What the record shows to everyone.
    pub preamble: Preamble,
    pub(crate) header: Vec<u8>,
}

impl Envelope {
    /// The preamble, then the sealed header.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.preamble.to_bytes()[..], &self.header].concat()
    }

    /// The length of that.
    pub fn encoded_len(&self) -> usize {
        self.preamble.to_bytes().len() + self.header.len()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        Ok(Self { preamble: Preamble::take(&mut bytes)?, header: bytes.to_vec() })
    }

    /// A hash that tells this record from any other with its id, as one that has replaced it.
    /// The header commits to every other part, so the envelope stands for the whole.
    pub fn digest(&self) -> [u8; 32] {
        derive::envelope_digest(&self.preamble, &self.header)
    }
}

/// A record without its body: all that a search needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Searchable {
    /// The preamble and sealed header.
    pub envelope: Envelope,
    /// The sealed text part. It is empty if the record has none.
    pub text: Vec<u8>,
    /// The keyword ciphertexts. A note has none.
    pub keywords: Vec<u8>,
}

/// Takes a record apart without a key, as it streams by.
///
/// Reading from it gives the sealed body. Nothing is known to be intact until
/// [`finish`](Self::finish) succeeds. It reads nothing past the record, so give it a buffered input.
pub struct RecordReader<R> {
    preamble: Preamble,
    body: Frames<Summed<R>>,
}

impl<R: Read> RecordReader<R> {
    /// Reads a preamble.
    pub fn new(input: R) -> Result<Self, Error> {
        Self::next(input)?.ok_or(Error::NotARecord)
    }

    /// Reads the preamble of the next of several records, or `None` at the end of the input.
    pub fn next(input: R) -> Result<Option<Self>, Error> {
        let mut input = Summed::new(input);
        let preamble = Preamble::read(&mut input)?;
        Ok(preamble.map(|preamble| Self { preamble, body: Frames::new(input) }))
    }

    /// What the record shows to everyone.
    pub fn preamble(&self) -> &Preamble {
        &self.preamble
    }

    /// Skips what is unread of the body, then reads and checks the rest of the record.
    pub fn finish(self) -> Result<Searchable, Error> {
        let mut input = self.body.finish()?;
        let text = match self.preamble.version {
            1 => Vec::new(),
            _ => read_part(&mut input, MAX_TEXT_LEN)?,
        };
        let header = read_part(&mut input, MAX_HEADER_LEN)?;
        let keywords = read_part(&mut input, MAX_KEYWORDS_LEN)?;
        let mut sum = [0; 4];
        read_exact(&mut input.inner, &mut sum)?;
        if sum != input.sum.finalize().to_le_bytes() {
            return Err(Error::Altered);
        }
        if !self.preamble.kind.is_note() {
            self.preamble.suite.scheme.check(&keywords)?;
        } else if !text.is_empty() || !keywords.is_empty() {
            return Err(Error::Altered);
        }
        Ok(Searchable { envelope: Envelope { preamble: self.preamble, header }, text, keywords })
    }
}

impl<R: Read> Read for RecordReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer)
    }
}

/// Puts together again a record that a [`RecordReader`] took apart.
pub fn write_record(
    record: &Searchable,
    mut body: impl Read,
    out: impl Write,
) -> Result<(), Error> {
    let mut out = Summed::new(out);
    out.write_all(&record.envelope.preamble.to_bytes())?;
    io::copy(&mut body, &mut out)?;
    out.end_record(record).map(drop)
}

/// A reader or writer with the CRC-32 of all that has passed through it.
pub(crate) struct Summed<T> {
    inner: T,
    sum: crc32fast::Hasher,
}

impl<T> Summed<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self { inner, sum: crc32fast::Hasher::new() }
    }
}

impl<W: Write> Summed<W> {
    /// Writes all that follows a record's body.
    pub(crate) fn end_record(mut self, record: &Searchable) -> Result<W, Error> {
        if record.envelope.preamble.version > 1 {
            self.write_part(&record.text, "bytes of text", MAX_TEXT_LEN)?;
        }
        self.write_part(&record.envelope.header, "bytes of header", MAX_HEADER_LEN)?;
        self.write_part(&record.keywords, "bytes of keyword ciphertexts", MAX_KEYWORDS_LEN)?;
        self.inner.write_all(&self.sum.finalize().to_le_bytes())?;
        Ok(self.inner)
    }

    fn write_part(&mut self, part: &[u8], what: &'static str, limit: usize) -> Result<(), Error> {
        if part.len() > limit {
            return Err(Error::TooLarge { what, limit });
        }
        self.write_all(&(part.len() as u32).to_le_bytes())?;
        Ok(self.write_all(part)?)
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.sum.update(&buffer[..len]);
        Ok(len)
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let len = self.inner.write(data)?;
        self.sum.update(&data[..len]);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Reads a length and that many bytes. Memory grows with what arrives, not with what is claimed.
fn read_part(input: &mut impl Read, limit: usize) -> Result<Vec<u8>, Error> {
    let mut len = [0; 4];
    read_exact(input, &mut len)?;
    let len = u32::from_le_bytes(len) as usize;
    if len > limit {
        return Err(Error::Altered);
    }
    let mut part = Vec::with_capacity(len.min(1 << 16));
    if input.take(len as u64).read_to_end(&mut part)? < len {
        return Err(Error::Truncated);
    }
    Ok(part)
}

/// Takes a field of fixed length off the front of `bytes`.
pub(crate) fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Error> {
    let (field, rest) = bytes.split_first_chunk().ok_or(Error::Truncated)?;
    *bytes = rest;
    Ok(*field)
}
