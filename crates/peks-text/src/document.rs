//! What a record's header says about its document.
//!
//! These types are stored with borsh, so the order of fields and variants is part
//! of record format 1. New variants go last, and Borsh skips new fields.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::words::fold;
use crate::{Clock, Date, Encoding, Placement, Rules, Unindexed};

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
    /// A PDF, an office file, an archive or their like, whose text its sender has extracted.
    Document,
    /// A mail in some program's own format, such as Outlook's, which its sender has extracted.
    SavedMail,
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
            Self::Document => "document",
            Self::SavedMail => "saved-mail",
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
    /// The rules by which its words are found.
    #[borsh(skip)]
    pub rules: Rules,
    /// Its sender has chosen the format, so nothing is extracted from it, whatever it looks like.
    #[borsh(skip)]
    pub is_verbatim: bool,
    /// It is an archive whose mails are records of their own, and so no part of its text.
    #[borsh(skip)]
    pub has_mails_apart: bool,
    /// The offset that goes with `date`, in seconds east of UTC, if that is known.
    #[borsh(skip)]
    pub offset: Option<i32>,
    /// Where a mail lay when it was put. That counts until a note speaks of it.
    #[borsh(skip)]
    pub placements: Vec<Placement>,
    /// How many of the first `labels` only name those folders.
    #[borsh(skip)]
    pub folder_labels: usize,
    /// How the stamps of a log become instants. Without it they are read as the first release did.
    #[borsh(skip)]
    pub clock: Option<Clock>,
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
            rules: Rules::CURRENT,
            is_verbatim: false,
            has_mails_apart: false,
            offset: None,
            placements: Vec::new(),
            folder_labels: 0,
            clock: None,
        }
    }

    /// Whether the document is read as one mail.
    pub fn is_mail(&self) -> bool {
        matches!(self.format, Format::Mail | Format::Mbox | Format::SavedMail)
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
    /// The document's date as it was written; for a log, that of its earliest line, in UTC if it has a
    /// [`Clock`].
    pub first: Date,
    /// The same, but for a log that of its latest line.
    pub last: Date,
    /// The offset that goes with those dates, in seconds east of UTC. With it they are instants, and
    /// without it they are times in whatever zone their reader is.
    #[borsh(skip)]
    pub offset: Option<i32>,
    /// A mail's decoded From header, cut after about 1,000 bytes.
    pub from: Option<String>,
    /// A mail's decoded subject, cut likewise.
    pub subject: Option<String>,
    /// How many of a mail's parts have a file name, with the files in archives.
    pub attachments: u32,
    /// Each reason why some of the document cannot be found by its words.
    pub unindexed: Vec<Unindexed>,
    /// Some of its text was [extracted](crate::extract), and so is only in its text part.
    #[borsh(skip)]
    pub is_extracted: bool,
    /// What else a mail's headers and parts say.
    #[borsh(skip)]
    pub mail: Option<Box<MailFacts>>,
}

/// What finds a mail, and puts it in its thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MailFacts {
    /// Its decoded To headers, cut after [`MAX_RECIPIENTS_LEN`](Self::MAX_RECIPIENTS_LEN) bytes.
    pub to: String,
    /// The same for Cc.
    pub cc: String,
    /// The same for Bcc.
    pub bcc: String,
    /// Its Message-ID, without the angle brackets.
    pub message_id: Option<String>,
    /// Those of the mails that it answers, directly or not.
    pub references: Vec<String>,
    /// It has a part that is neither its text, a signature nor a logo.
    pub has_attachment: bool,
}

impl MailFacts {
    /// Room for some 1,500 addresses.
    pub const MAX_RECIPIENTS_LEN: usize = 64 << 10;
    /// Of a longer list of references, the first and the latest are kept.
    pub const MAX_REFERENCES: usize = 256;

    /// Its own Message-ID and its references. Mails that share one of these are of one thread.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        self.message_id.iter().chain(&self.references).map(String::as_str)
    }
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
            is_extracted: false,
            mail: None,
        }
    }

    /// Whether it is a mail with an attachment.
    pub fn has_attachment(&self) -> bool {
        self.mail.as_ref().is_some_and(|mail| mail.has_attachment)
    }

    /// A mail's Message-ID, without the angle brackets.
    pub fn message_id(&self) -> Option<&str> {
        self.mail.as_ref()?.message_id.as_deref()
    }

    pub(crate) fn note(&mut self, reasons: impl IntoIterator<Item = Unindexed>) {
        for reason in reasons {
            if !self.unindexed.contains(&reason) {
                self.unindexed.push(reason);
            }
        }
    }
}
