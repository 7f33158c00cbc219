//! What is known of a document before its body is read.

use std::sync::Arc;

use borsh::BorshDeserialize;
use jiff::Timestamp;
use peks_record::{InboxId, RecordId};
use peks_text::Description;

use crate::testimony::{Merged, Pulse, Signature, Trail};
use crate::{Mark, Role, SenderSecret, Signer};

/// All that is known of a record before its body is read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draft {
    /// What its id derives from.
    pub mark: Mark,
    /// Its name and labels, and how to read it.
    pub description: Description,
    /// Present if it is a chunk of a log.
    pub link: Option<Link>,
    /// The only sender whose notes count for it. A record that was first sealed in format 1, or by
    /// a sender with no secret, names none.
    pub sender: Option<Signer>,
    /// What it was before it was copied here.
    pub history: History,
    /// It is a mail that its sender wants stored even if the owner has deleted a copy.
    pub is_revived: bool,
    /// That of its device, or if it is `merged` of its owner. It fits the record, but it is unchecked.
    pub signature: Option<Arc<Signature>>,
    /// Present if it is a chunk that has taken the place of several.
    pub merged: Option<Arc<Merged>>,
    /// For a chunk that is yet to be signed, all of its log before it. Only a signature keeps this
    /// and the next two.
    pub trail: Trail,
    /// Its sender has read on beyond it.
    pub has_more: bool,
    /// That of its follower.
    pub pulse: Option<Pulse>,
}

impl Draft {
    /// A document of this sender's.
    pub fn new(sender: &SenderSecret, mark: Mark, description: Description) -> Self {
        Self { sender: Some(sender.signer()), ..Self::anonymous(mark, description) }
    }

    /// A document that names no sender.
    pub fn anonymous(mark: Mark, description: Description) -> Self {
        Self {
            mark,
            description,
            link: None,
            sender: None,
            history: History::default(),
            is_revived: false,
            signature: None,
            merged: None,
            trail: Trail::default(),
            has_more: false,
            pulse: None,
        }
    }

    /// Makes it a chunk of a log.
    pub fn with_link(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }
}

/// What a copy remembers of the inboxes that it has been in. It is the claim of whoever sealed it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct History {
    /// When the original arrived in the first of them.
    pub first_arrival: Option<Timestamp>,
    /// The inboxes, oldest first. Notes that were written for them still count.
    pub inboxes: Vec<InboxId>,
    /// It is a chunk of a log, and all the chunks before it had expired.
    pub after_expiry: bool,
}

/// A chunk's position in its log. The Borsh form is that of record format 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshDeserialize)]
pub struct Link {
    /// The mark of the log's first chunk: the log's secret id.
    pub root: Mark,
    /// The mark of the chunk before; for the first chunk, that of the log's origin.
    pub after: Mark,
    /// How many bytes of the log come before it.
    pub offset: u64,
    /// The number of its first line, from 1.
    pub line: u64,
    /// It is a last line without a line end. A longer chunk in the same position supersedes it.
    pub fragment: bool,
}

impl Link {
    /// How many keywords a chunk needs beside its words. A mail needs fewer.
    pub(crate) const KEYWORDS: usize = 2;

    /// A value that all chunks of the log share, and that does not reveal the root's mark.
    pub fn log(&self) -> RecordId {
        self.root.id(InboxId::from_bytes([0; InboxId::LEN]))
    }

    /// The keywords by which the owner finds a chunk's log, and the chunks that rival it.
    pub(crate) fn keywords(&self) -> [Vec<u8>; Self::KEYWORDS] {
        [self.root.keyword(Role::Root), self.after.keyword(Role::After)]
    }
}
