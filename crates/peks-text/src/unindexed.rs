//! Why some of a document cannot be found by its words.
//!
//! A reason is stored by its place in the list, so new ones go last.

use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

/// Why some of a document cannot be found by its words. It prints as a phrase for the user.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
#[non_exhaustive]
pub enum Unindexed {
    /// The document, or a part of the mail, is not text.
    NotText,
    /// Some bytes mean nothing in the text's encoding. The words around them are indexed.
    InvalidEncoding,
    /// A mail names a charset or transfer encoding that is not known, or breaks its rules.
    Undecodable,
    /// There are more distinct terms than the limit, by default [`MAX_TERMS`](crate::MAX_TERMS).
    TooManyWords,
    /// A mail is longer than [`MAX_LEN`](crate::mail::MAX_LEN), has a header over 1 MiB,
    /// or has more than 100,000 headers.
    MailTooLarge,
    /// A mail has more than [`MAX_PARTS`](crate::mail::MAX_PARTS) parts.
    TooManyParts,
    /// A mail's parts nest deeper than [`mail::MAX_DEPTH`](crate::mail::MAX_DEPTH), or archives
    /// deeper than [`extract::MAX_DEPTH`](crate::extract::MAX_DEPTH).
    TooDeep,
    /// A line of a log is longer than [`MAX_CHUNK_LEN`](crate::log::MAX_CHUNK_LEN).
    LongLine,
    /// A log has carriage returns but no line feed, so it is searched as one line.
    NoLineFeeds,
    /// It has a document that its sender had no means to read. Sealing it again may mend that.
    NotExtracted,
    /// Pages of a PDF are pictures, or are written in glyphs that stand for no known letters.
    Scan,
    /// A document or an archive is encrypted.
    Locked,
    /// A document or an archive breaks the rules of its format.
    Damaged,
    /// A parser was stopped at its limit of time or memory.
    TooCostly,
    /// A document is longer than [`MAX_LEN`](crate::extract::MAX_LEN), or all text longer than
    /// [`MAX_TEXT_LEN`](crate::MAX_TEXT_LEN).
    DocumentTooLarge,
    /// What it holds is larger than [`max_expanded_len`](crate::extract::max_expanded_len).
    Expands,
}

impl std::error::Error for Unindexed {}

impl From<Unindexed> for io::Error {
    fn from(reason: Unindexed) -> Self {
        Self::new(io::ErrorKind::InvalidData, reason)
    }
}

impl Unindexed {
    /// The number that stands for this reason in a record. It never changes.
    pub fn code(self) -> u8 {
        self as u8
    }

    /// The reason with this [code](Self::code), if this version knows one.
    pub fn from_code(code: u8) -> Option<Self> {
        borsh::from_slice(&[code]).ok()
    }

    /// Why a parser has failed: the reason that its error carries, or else damage.
    pub fn of(error: &io::Error) -> Self {
        error.get_ref().and_then(|cause| cause.downcast_ref().copied()).unwrap_or(Self::Damaged)
    }
}

impl fmt::Display for Unindexed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotText => "content that is not text",
            Self::InvalidEncoding => "bytes that are not valid in the text's encoding",
            Self::Undecodable => "an unknown charset or a damaged transfer encoding",
            Self::TooManyWords => "more distinct words than one record holds",
            Self::MailTooLarge => "a mail over 64 MiB, or headers too long or too many",
            Self::TooManyParts => "more than 10,000 MIME parts",
            Self::TooDeep => "MIME parts or archives nested too deeply",
            Self::LongLine => "a line over 128 KiB",
            Self::NoLineFeeds => "lines that end in a carriage return alone, searched as one line",
            Self::NotExtracted => "a document that its sender could not open",
            Self::Scan => "pages that are scanned, or whose letters cannot be read",
            Self::Locked => "content that is locked by a password or a key",
            Self::Damaged => "a damaged document or archive",
            Self::TooCostly => "a document that takes too much time or memory to read",
            Self::DocumentTooLarge => "a document over 128 MiB, or text over 48 MiB",
            Self::Expands => "an archive that expands more than 250 times",
        })
    }
}
