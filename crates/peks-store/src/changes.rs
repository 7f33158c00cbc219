//! The feed of an inbox's changes, from which an owner keeps an index up to date.

use peks_record::{InboxId, RecordId};

use crate::{Cursor, Error, Hit};

/// Asks what has changed in an inbox. Nothing in it depends on what the owner searches for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Changes {
    /// The inbox.
    pub inbox: InboxId,
    /// The cursor of a [`ChangePage`]. Without one, the feed gives every record that the inbox has,
    /// and tells of no removal or replacement from before it began.
    pub after: Option<Cursor>,
    /// Whether a record comes as [`Change::Listed`], without its bytes.
    pub list_only: bool,
}

impl Changes {
    /// The changes after a cursor, with the records' bytes.
    pub fn new(inbox: InboxId, after: Option<Cursor>) -> Self {
        Self { inbox, after, list_only: false }
    }

    /// Every record of an inbox, without its bytes.
    pub fn listing(inbox: InboxId) -> Self {
        Self { inbox, after: None, list_only: true }
    }
}

/// The pages of a feed: at least one. As with a search, each is a bounded amount of work.
pub type ChangePages = Box<dyn Iterator<Item = Result<ChangePage, Error>> + Send>;

/// Some of an inbox's changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChangePage {
    /// The changes, to be applied in order. There may be none.
    pub changes: Vec<Change>,
    /// Where to go on, with or without [`list_only`](Changes::list_only). It stays the same for
    /// as long as the inbox does.
    pub cursor: Cursor,
}

impl ChangePage {
    /// For implementations of [`Store`](crate::Store).
    pub fn new(changes: Vec<Change>, cursor: Cursor) -> Self {
        Self { changes, cursor }
    }
}

/// What has become of one position in an inbox.
///
/// Documents and notes each have a position of their own, and a replacement keeps its record's.
/// New records come in the order stored.
#[derive(Clone, Debug)]
pub enum Change {
    /// It has a new record, or a replacement.
    Stored {
        /// Where the record stands.
        position: u64,
        /// Sorted by this and then by position, records are in the order stored. On a cluster it is
        /// the arrival, since positions ascend only within a shard. Elsewhere it is 0.
        order: u64,
        /// A digest of the record's id, arrival and checksums. It is never 0.
        version: u64,
        /// The record. A document carries what a search with [`bodies`](crate::Search::bodies)
        /// gives.
        record: Box<Hit>,
    },
    /// The same, in a feed that only lists.
    Listed {
        /// Where the record stands.
        position: u64,
        /// As for [`Stored`](Self::Stored).
        version: u64,
    },
    /// It has a record that cannot be read.
    Damaged {
        /// Where the record stands.
        position: u64,
        /// The record.
        id: RecordId,
    },
    /// Its record is gone. The feed may never have given that record.
    Removed {
        /// Where the record stood.
        position: u64,
        /// The record.
        id: RecordId,
        /// Whether the store removed it for its age. Otherwise it was deleted or withdrawn.
        has_expired: bool,
    },
}
