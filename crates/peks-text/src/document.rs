//! What a record's header says about its document.
//!
//! These types are stored with borsh, so the order of fields and variants is part
//! of record format 1. New variants go last, and Borsh skips new fields.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::words::fold;
use crate::{Date, Encoding};

/// How a document's bytes are read.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
#[non_exhaustive]
pub enum Format {
    /// Plain text.
    Text,
    /// HTML, of which only the text counts.
    Html,
    /// One mail.
    Mail,
    /// Many mails, for [`Mbox`](crate::mbox::Mbox) to split. Left whole, it reads as one mail.
    Mbox,
    /// Lines that are each a hit of their own.
    Log,
    /// Not text.
    Binary,
}

impl Format {
    /// The number that stands for this format in a record. It never changes.
    pub fn code(self) -> u8 {
        self as u8
    }

    /// The format with this [code](Self::code), if this version knows one.
    pub fn from_code(code: u8) -> Option<Self> {
        borsh::from_slice(&[code]).ok()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Text => "text",
            Self::Html => "html",
            Self::Mail => "mail",
            Self::Mbox => "mbox",
            Self::Log => "log",
            Self::Binary => "binary",
        })
    }
}

/// All that is known of a document apart from its bytes. With the same
/// description, sender and owner read the bytes identically.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Description {
    /// How to read the bytes.
    pub format: Format,
    /// The encoding of the text; in a mail, of the text that declares none.
    pub encoding: Encoding,
    /// The file's path. `name:` searches what follows its last `/`.
    pub name: String,
    /// The sending device.
    pub source: String,
    /// Gmail's labels, or the maildir folder.
    pub labels: Vec<String>,
    /// Further words to find the document by.
    pub keywords: Vec<String>,
    /// The date of whatever gives none itself: the file's, or the moment of reading.
    pub date: Date,
    /// Search nothing but `keywords`: not the text, name, source or date.
    pub keywords_only: bool,
    /// This chunk of a log follows one that was [cut](crate::log::Chunk::cut).
    pub continues_line: bool,
}

impl Description {
    /// A document in UTF-8, with no source, labels or keywords.
    pub fn new(format: Format, name: impl Into<String>, date: Date) -> Self {
        Self {
            format,
            encoding: Encoding::default(),
            name: name.into(),
            source: String::new(),
            labels: Vec::new(),
            keywords: Vec::new(),
            date,
            keywords_only: false,
            continues_line: false,
        }
    }

    /// Whether the document is read as one mail.
    pub(crate) fn is_mail(&self) -> bool {
        matches!(self.format, Format::Mail | Format::Mbox)
    }

    /// Whether each line is a hit of its own.
    pub fn has_lines(&self) -> bool {
        self.format == Format::Log && !self.keywords_only
    }

    /// Whether any query depends on the document's bytes.
    pub fn has_searched_body(&self) -> bool {
        self.format != Format::Binary && !self.keywords_only
    }

    /// The source as `source:` compares it, unless that is not searched.
    pub fn searched_source(&self) -> Option<String> {
        (!self.keywords_only).then(|| fold(&self.source))
    }
}

/// What indexing learned about a document.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Facts {
    /// The document's date; for a log, that of its earliest line.
    pub first: Date,
    /// The same, but for a log that of its latest line.
    pub last: Date,
    /// The offset that a mail's Date header gives with its date, in seconds east of UTC.
    /// Queries ignore it, and record format 1 does not hold it.
    #[borsh(skip)]
    pub offset: Option<i32>,
    /// A mail's decoded From header, cut after about 1,000 bytes.
    pub from: Option<String>,
    /// A mail's decoded subject, cut likewise.
    pub subject: Option<String>,
    /// How many of a mail's parts have a file name.
    pub attachments: u32,
    /// Each reason why some of the document cannot be found by its words.
    pub unindexed: Vec<Unindexed>,
}

impl Facts {
    /// A header of this length or more may have been cut.
    pub(crate) const HEADER_LEN: usize = 1000;

    /// The facts of a document of which only the date is known.
    pub fn new(date: Date) -> Self {
        Self {
            first: date,
            last: date,
            offset: None,
            from: None,
            subject: None,
            attachments: 0,
            unindexed: Vec::new(),
        }
    }

    pub(crate) fn note(&mut self, reasons: impl IntoIterator<Item = Unindexed>) {
        for reason in reasons {
            if !self.unindexed.contains(&reason) {
                self.unindexed.push(reason);
            }
        }
    }
}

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
    /// A mail's parts nest deeper than [`MAX_DEPTH`](crate::mail::MAX_DEPTH).
    TooDeep,
    /// A line of a log is longer than [`MAX_CHUNK_LEN`](crate::log::MAX_CHUNK_LEN).
    LongLine,
    /// A log has carriage returns but no line feed, so it is searched as one line.
    NoLineFeeds,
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
            Self::TooDeep => "MIME parts nested too deeply",
            Self::LongLine => "a line over 128 KiB",
            Self::NoLineFeeds => "lines that end in a carriage return alone, searched as one line",
        })
    }
}
