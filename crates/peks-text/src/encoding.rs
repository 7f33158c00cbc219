//! Bytes to text, through `encoding_rs`.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::{fmt, str::FromStr};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Unindexed;

/// A character encoding; by default UTF-8. It parses from any label of the WHATWG
/// Encoding Standard, such as `latin1`, `shift_jis` or `utf-16le`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

/// A label that names no [`Encoding`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown encoding {0:?}; use a label such as utf-8, utf-16le, windows-1252 or shift_jis")]
pub struct UnknownEncoding(String);

impl Encoding {
    /// The encoding that a byte order mark at the start of `bytes` names.
    pub fn from_bom(bytes: &[u8]) -> Option<Self> {
        encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| Self(encoding))
    }

    /// Some bytes as text, and whether any of them were not valid. A byte order mark overrides it.
    pub fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        let (text, _, invalid) = self.0.decode(bytes);
        (text, invalid)
    }

    pub(crate) fn from_label(label: &[u8]) -> Option<Self> {
        encoding_rs::Encoding::for_label_no_replacement(label).map(Self)
    }

    pub(crate) fn is_utf16(self) -> bool {
        self.0 == encoding_rs::UTF_16LE || self.0 == encoding_rs::UTF_16BE
    }
}

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = UnknownEncoding;

    fn from_str(label: &str) -> Result<Self, UnknownEncoding> {
        Self::from_label(label.as_bytes()).ok_or_else(|| UnknownEncoding(label.to_owned()))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}

impl BorshSerialize for Encoding {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.0.name().serialize(writer)
    }
}

impl BorshDeserialize for Encoding {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let label = String::deserialize_reader(reader)?;
        label.parse().map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

/// A stream of bytes as UTF-8. A byte order mark overrides the encoding given, and
/// what is invalid becomes U+FFFD.
pub(crate) struct Decoded<R> {
    input: R,
    decoder: encoding_rs::Decoder,
    piece: String,
    /// How much of `piece` has been given out through `Read`.
    taken: usize,
    ended: bool,
    fault: Option<Unindexed>,
}

impl<R: BufRead> Decoded<R> {
    pub(crate) fn new(input: R, encoding: Encoding) -> Self {
        let decoder = encoding.0.new_decoder();
        let piece = String::with_capacity(16 << 10);
        Self { input, decoder, piece, taken: 0, ended: false, fault: None }
    }

    /// The next piece of text, which is empty only at the end.
    pub(crate) fn next_piece(&mut self) -> io::Result<&str> {
        self.piece.clear();
        self.taken = 0;
        // A read may bring only part of a character, which decodes to nothing yet.
        while self.piece.is_empty() && !self.ended {
            let bytes = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            self.ended = bytes.is_empty();
            let (_, used, invalid) =
                self.decoder.decode_to_string(bytes, &mut self.piece, self.ended);
            self.input.consume(used);
            self.fault = self.fault.or(fault_in(&self.piece, invalid));
        }
        Ok(&self.piece)
    }

    /// The first thing that was wrong with the text so far.
    pub(crate) fn fault(&self) -> Option<Unindexed> {
        self.fault
    }
}

impl<R: BufRead> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.piece.len() {
            self.next_piece()?;
        }
        let len = (&self.piece.as_bytes()[self.taken..]).read(buffer)?;
        self.taken += len;
        Ok(len)
    }
}

/// What is wrong with decoded text. A NUL gives away binary data, or UTF-16 read as
/// bytes, both of which may well be valid UTF-8.
pub(crate) fn fault_in(text: &str, invalid: bool) -> Option<Unindexed> {
    match memchr::memchr(0, text.as_bytes()) {
        Some(_) => Some(Unindexed::NotText),
        None => invalid.then_some(Unindexed::InvalidEncoding),
    }
}
