//! What can go wrong, and whether trying again may help.

use std::io;
use std::path::{Path, PathBuf};

use peks_record::RecordId;
use peks_text::{Inexact, ParseError};

/// A failure of this library. Its message is whole, and may hold file names that others chose.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store or server failed or refused.
    #[error(transparent)]
    Store(#[from] peks_store::Error),
    /// A file cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is not the key, trapdoor or record that is needed.
    #[error("{}: {cause}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: peks_record::Error,
    },
    /// A stored record does not open: it is damaged, its sender made it badly, or it
    /// [needs a later release](Self::needs_upgrade).
    #[error("record {id}: {cause}")]
    Record {
        /// The record.
        id: RecordId,
        /// What is wrong with it.
        cause: peks_record::Error,
    },
    /// A record cannot be read, so nobody can say whether it is a part of the log in question.
    #[error(
        "record {0} cannot be read, and may be a part of this log that was left out; \
         restore the store from a backup, or give the record up with `peks rm {0}`"
    )]
    Incomplete(RecordId),
    /// Files are deleted, but the note that says so could not be stored.
    #[error(
        "the files are deleted, but a copy of this inbox would not know it, \
         and a put could bring them back there: {0}"
    )]
    Unnoted(Box<Error>),
    /// A key cannot do what was asked.
    #[error(transparent)]
    Key(#[from] peks_record::Error),
    /// The caller's writer failed.
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// A query has a mistake.
    #[error(transparent)]
    Query(#[from] ParseError),
    /// The server cannot narrow a query, and reading the whole inbox was not allowed.
    #[error("the server cannot narrow this query: {reason}")]
    NeedsScan {
        /// What in the query prevents it.
        reason: Inexact,
        /// How many records a scan would read.
        records: u64,
        /// How many bytes it would download, at most.
        download_len: u64,
    },
    /// A query needs the plaintext, so one who holds no key cannot run it.
    #[error("only the owner can answer this query: {0}; use plain words with AND and OR")]
    NeedsPlaintext(Inexact),
    /// A trapdoor was asked for something that is not one word.
    #[error("a trapdoor stands for one word, and this is {0} terms; make one for each")]
    NotOneWord(usize),
    /// A trapdoor was asked for a month that has not begun.
    #[error("{0} has not begun; only a grant can reach into future months")]
    FutureMonth(peks_record::Month),
    /// A grant would need the trapdoors of more months than one search holds.
    #[error("a grant of this query can last at most {0} months; choose an earlier end")]
    GrantTooLong(usize),
    /// Only a server can do this.
    #[error("a local store has no grants; name a server")]
    NeedsServer,
    /// Text that should be an id or its beginning is not.
    #[error("{0:?} is not an id: give up to 32 hexadecimal digits, as `peks ls` shows them")]
    BadId(String),
    /// No record's id begins so.
    #[error("no id begins with {0}; `peks ls` lists them")]
    UnknownId(String),
    /// Several records' ids begin so.
    #[error("several ids begin with {0}; give more digits")]
    AmbiguousId(String),
}

impl Error {
    /// Whether the failure is worth retrying: a server is down or busy, or a disk is full.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Store(error) => matches!(error, peks_store::Error::Unavailable(_)),
            Self::File { cause, .. } | Self::Output(cause) => {
                matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            _ => false,
        }
    }

    /// Whether a later release wrote a record that this one cannot read. The record may be sound.
    pub fn needs_upgrade(&self) -> bool {
        matches!(self, Self::Record { cause, .. } if cause.needs_upgrade())
    }

    /// Names the file that an I/O error is about, unless the error carries one of ours.
    pub(crate) fn file(path: impl AsRef<Path>) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.downcast::<Self>() {
            Ok(error) => error,
            Err(cause) => Self::File { path: path.as_ref().to_owned(), cause },
        }
    }

    /// Names the file that a decoding error is about.
    pub(crate) fn content(path: impl AsRef<Path>) -> impl Fn(peks_record::Error) -> Self {
        move |cause| match cause {
            peks_record::Error::Io(cause) => Self::file(&path)(cause),
            cause => Self::Content { path: path.as_ref().to_owned(), cause },
        }
    }

    /// Tells a store's failure from a record's, when reading a body goes wrong.
    pub(crate) fn body(id: RecordId) -> impl Fn(io::Error) -> Self {
        move |error| match error.downcast::<peks_store::Error>() {
            Ok(error) => Self::Store(error),
            Err(error) => match error.into() {
                peks_record::Error::Io(error) => {
                    Self::Store(peks_store::Error::Broken(format!("record {id}: {error}")))
                }
                cause => Self::Record { id, cause },
            },
        }
    }
}
