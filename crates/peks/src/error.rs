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
         restore the store from a backup, or give the record up with `peks rm --unreadable {0}`"
    )]
    Incomplete(RecordId),
    /// A store has listed one record under an id, and then given another.
    #[error(
        "record {0} is no longer the one that was listed; run the command again, \
         and if no tidy or upgrade is at work, distrust the store"
    )]
    Replaced(RecordId),
    /// Files are deleted, but the note that says so could not be stored.
    #[error(
        "the files are deleted, but a copy of this inbox would not know it, \
         and a put could bring them back there: {0}"
    )]
    Unnoted(Box<Error>),
    /// Files are deleted, but this device's index could not be rid of them.
    #[error(
        "the files are deleted, but their words stay on this device until `peks index` runs: {0}"
    )]
    StillIndexed(Box<Error>),
    /// A key cannot do what was asked.
    #[error(transparent)]
    Key(#[from] peks_record::Error),
    /// The caller's writer failed.
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// An IMAP server cannot be reached, or has failed or refused.
    #[cfg(feature = "imap")]
    #[error(transparent)]
    Imap(#[from] peks_imap::source::Error),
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
    /// This device's index cannot be read or written.
    #[error("the index in {}: {cause}", folder.display())]
    Index {
        /// Its folder.
        folder: PathBuf,
        /// What is wrong.
        cause: io::Error,
    },
    /// What is named here needs an index, and the search does not go through one.
    #[error("{0} needs an index of this inbox on this device; `peks index` builds one")]
    NeedsIndex(&'static str),
    /// A first index would pass the [limit](crate::OwnerOptions::download_limit).
    #[error(
        "this device has no index of the inbox, and building one downloads {} MB or more. \
         Build it with `peks index`, or give --trapdoors, which shows the server what you search for",
        len.div_ceil(1_000_000)
    )]
    TooLargeToIndex {
        /// How many bytes it takes at least.
        len: u64,
    },
    /// Fetching every body would pass the [limit](crate::OwnerOptions::download_limit).
    #[error(
        "hiding from the server which files the query finds takes a download of {} MB. \
         Leave out the query, narrow with --since, or give --trapdoors, which shows it the query",
        len.div_ceil(1_000_000)
    )]
    TooLargeToHide {
        /// How many bytes the bodies have.
        len: u64,
    },
    /// A search needs an index, and this build has no such feature.
    #[error(
        "this build of peks cannot keep an index. Build it with the feature `index`, \
         or give --trapdoors, which shows the server what you search for"
    )]
    BuiltWithoutIndex,
    /// Something needs the store, and the owner is [offline](crate::Route::Offline).
    #[error("this needs the store, and not only the index; leave out --offline")]
    Offline,
    /// A record's body is wanted [offline](crate::Route::Offline), and the index lacks it.
    #[error("the index lacks the original of record {0}; leave out --offline to fetch it")]
    NotInIndex(RecordId),
    /// A query needs the plaintext, so one who holds no key cannot run it.
    #[error("only the owner can answer this query: {0}; use plain words with AND and OR")]
    NeedsPlaintext(Inexact),
    /// A grant's words could stand on different lines of one chunk of a log.
    #[error(
        "a server tests many lines of a log at once, so this would also match words on different lines. \
         Have the sender decide, with `put --keyword-if WORD=QUERY`, and grant WORD; \
         or give --any-line if the inbox has no logs"
    )]
    JoinsLines,
    /// A sender cannot tell whether a query holds.
    #[error("a sender knows no folders, flags, tags or threads; leave them out of the query")]
    NeedsOwner,
    /// A device cannot be enrolled under this name.
    #[error(
        "{0:?} is no name for a device: give up to {most} letters and digits, with any of . _ - @ between them",
        most = crate::device_key::MAX_NAME_LEN
    )]
    BadDeviceName(String),
    /// A proof was asked for, and no log is verified.
    #[error(
        "none of these files is a log that an enrolled device has signed, so there is no proof"
    )]
    NothingToProve,
    /// Text must be extracted, and this program cannot.
    #[error(
        "checking the text of documents takes their parsers; use a build with the feature `extract`"
    )]
    NeedsParsers,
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
    /// A file is no mail, or too large to be decoded as one.
    #[error(
        "only a mail of up to {} MiB is taken apart; `peks get -o FILE` saves it whole",
        peks_text::mail::MAX_LEN >> 20
    )]
    NoParts,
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
            Self::File { cause, .. } | Self::Index { cause, .. } | Self::Output(cause) => {
                matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
            }
            #[cfg(feature = "imap")]
            Self::Imap(error) => error.is_temporary(),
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

    /// For a record that the store has lost.
    pub(crate) fn damaged(id: RecordId) -> Self {
        let cause = format!("record {id} is damaged; restore the store from a backup");
        Self::Store(peks_store::Error::Broken(cause))
    }

    /// For a record that is not what its header says.
    pub(crate) fn altered(id: RecordId) -> Self {
        Self::Record { id, cause: peks_record::Error::Altered }
    }

    /// Blames a record for its text part, which is read from memory.
    pub(crate) fn text(id: RecordId) -> impl Fn(io::Error) -> Self {
        move |error| {
            let cause = match error.kind() {
                io::ErrorKind::Unsupported => {
                    peks_record::Error::Unsupported("a kind of text part".into())
                }
                _ => peks_record::Error::Altered,
            };
            Self::Record { id, cause }
        }
    }

    /// Tells a store's failure from a record's, when reading a body goes wrong.
    pub(crate) fn body(id: RecordId) -> impl Fn(io::Error) -> Self {
        move |error| {
            let carried = error.downcast::<Self>();
            match carried.or_else(|error| error.downcast().map(Self::Store)) {
                Ok(error) => error,
                Err(error) => match error.into() {
                    peks_record::Error::Io(error) => {
                        Self::Store(peks_store::Error::Broken(format!("record {id}: {error}")))
                    }
                    cause => Self::Record { id, cause },
                },
            }
        }
    }
}
