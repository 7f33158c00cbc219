//! What this library keeps in a record's sealed header.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::versioned;
use peks_record::{Error, InboxId, RecordId};
use peks_text::{Description, Facts, RULES_VERSION};

use crate::mark::{Mark, Role};

const VERSION: u8 = 1;

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Metadata {
    pub(crate) draft: Draft,
    pub(crate) facts: Facts,
}

/// All that is known of a record before its body is read.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Draft {
    pub(crate) mark: Mark,
    pub(crate) description: Description,
    /// Present if it is a chunk of a log.
    pub(crate) link: Option<Link>,
}

/// A chunk's place in its log.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Link {
    /// The mark of the log's first chunk: the log's secret id.
    pub(crate) root: Mark,
    /// The mark of the chunk before; for the first chunk, that of the log's origin.
    pub(crate) after: Mark,
    /// How many bytes of the log come before it.
    pub(crate) offset: u64,
    /// The number of its first line, from 1.
    pub(crate) line: u64,
    /// It is a last line without a line end. A longer chunk in the same place supersedes it.
    pub(crate) fragment: bool,
}

impl Metadata {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        versioned::encode(VERSION, (RULES_VERSION, self))
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match versioned::decode(VERSION, bytes)? {
            (RULES_VERSION, metadata) => Ok(metadata),
            (rules, _) => Err(Error::Version(rules.try_into().unwrap_or(u8::MAX))),
        }
    }
}

impl Link {
    /// How many keywords a chunk needs beside its words.
    pub(crate) const KEYWORDS: usize = 2;

    /// A value that all chunks of the log share, and that does not reveal the root's mark.
    pub(crate) fn log(&self) -> RecordId {
        self.root.id(InboxId::from_bytes([0; InboxId::LEN]))
    }

    /// The keywords by which the owner finds a chunk's log, and the chunks that rival it.
    pub(crate) fn keywords(&self) -> [Vec<u8>; Self::KEYWORDS] {
        [self.root.keyword(Role::Root), self.after.keyword(Role::After)]
    }
}
