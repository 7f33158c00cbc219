//! What can go wrong with a key, a record or a trapdoor.

use std::io;

use peks_core::{DecodeError, TrapdoorError};
use peks_file::stream::Damage;
use peks_file::{armor, versioned};

use crate::{InboxId, Month, Suite};

/// A failure of this crate. A message says "it" for the file at fault, which the caller names.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller's reader or writer failed.
    #[error(transparent)]
    Io(io::Error),
    /// A key or trapdoor file is not intact text of the right kind.
    #[error(transparent)]
    Armor(#[from] armor::Error),
    /// The bytes do not begin as a record does.
    #[error("it is not a peks record; `peks encrypt` makes one")]
    NotARecord,
    /// The bytes end too soon.
    #[error("{}", Damage::Truncated)]
    Truncated,
    /// A checksum, an authentication tag or a structure is wrong.
    #[error("{}", Damage::Altered)]
    Altered,
    /// A scheme refused a key, a trapdoor or the ciphertexts of keywords.
    #[error("it is malformed ({0}); get an intact copy")]
    Malformed(#[from] DecodeError),
    /// The format is of a later version.
    #[error("it has format version {0}, which this release does not know; upgrade peks")]
    Version(u8),
    /// It has something that a later release brought, and that must not be skipped.
    #[error("it uses {0}, which this release does not know; upgrade peks")]
    Unsupported(String),
    /// The suite is not in this release's list.
    #[error("it uses suite number {0}, which this release does not know; upgrade peks")]
    UnknownSuite(u8),
    /// Two things of different suites met.
    #[error("it is for the suite {found}, not {expected}; use the key that it was made for")]
    WrongSuite {
        /// The suite of the key or trapdoor in use.
        expected: Suite,
        /// The suite of the record.
        found: Suite,
    },
    /// Two things of different inboxes met.
    #[error("it is for inbox {found:.12}, not {expected:.12}; use the key that it was made for")]
    WrongKey {
        /// The inbox of the key or trapdoor in use.
        expected: InboxId,
        /// The inbox of the record.
        found: InboxId,
    },
    /// A month was given for a key without months, or none for a monthly key.
    #[error("{}", match .0 {
        Some(_) => "this key does not bind keywords to months; leave the month out",
        None => "this key binds keywords to months; name a month",
    })]
    WrongMonth(Option<Month>),
    /// A suite that is insecure was chosen without the opt-in.
    #[error("the suite {suite} is insecure: {reason}")]
    Insecure {
        /// The suite.
        suite: Suite,
        /// Why it is insecure.
        reason: &'static str,
    },
    /// The secret key is locked, and no passphrase was given.
    #[error("it is locked with a passphrase, and none was given")]
    Locked,
    /// The passphrase does not unlock the secret key.
    #[error("the passphrase is wrong; try again")]
    WrongPassphrase,
    /// A part of a record, or a list of trapdoors, passes its limit.
    #[error("its {what} would pass the limit of {limit}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// The largest count allowed.
        limit: usize,
    },
    /// Text that should name an id, a month or a suite does not.
    #[error("expected {0}")]
    Syntax(&'static str),
    /// The environment names a back end that cannot be used.
    #[error("PEKS_BACKEND: {0}")]
    Backend(lattice_arith::backend::Error),
    /// A trapdoor failed its own check.
    #[error(transparent)]
    Trapdoor(#[from] TrapdoorError),
}

impl Error {
    /// Whether a later release may read what this one cannot.
    pub fn needs_upgrade(&self) -> bool {
        matches!(self, Self::Version(_) | Self::Unsupported(_) | Self::UnknownSuite(_))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match Damage::of(&error) {
            Some(Damage::Truncated) => Self::Truncated,
            Some(_) => Self::Altered,
            None => Self::Io(error),
        }
    }
}

impl From<versioned::Error> for Error {
    fn from(error: versioned::Error) -> Self {
        match error {
            versioned::Error::Version(version) => Self::Version(version),
            versioned::Error::Malformed => Self::Altered,
        }
    }
}

/// Refuses every format version but the current one.
pub(crate) fn check_version(found: u8, current: u8) -> Result<(), Error> {
    if found == current { Ok(()) } else { Err(Error::Version(found)) }
}
