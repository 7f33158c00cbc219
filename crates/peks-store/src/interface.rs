//! What a local store, a server and a cluster all offer.

use std::io::Read;
use std::ops::RangeInclusive;

use peks_record::{Envelope, InboxId, Month, RecordId};

use crate::{ChangePages, Changes, Cursor, Error, Pages, Search};

/// Inboxes of sealed records. Every call blocks, and many threads may call at once.
///
/// An inbox that has never had a record is empty, not an error.
pub trait Store: Send + Sync {
    /// Says, for each id, whether the inbox has or had that record.
    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error>;

    /// Adds whole records, read back to back to the end of `records`, each to the inbox that it
    /// names. No record is ever overwritten.
    ///
    /// It returns each one's presence before the call, once all are on disk. After an error, each
    /// is stored whole or not at all, and those before a refused record are stored. Records keep
    /// their order, unless on a cluster a call fails or calls for one inbox overlap.
    fn put(
        &self,
        records: &mut (dyn Read + Send),
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>, Error>;

    /// Describes an inbox as it is now.
    fn summary(&self, inbox: InboxId) -> Result<Summary, Error>;

    /// Starts a search. It sees every record acknowledged before this call, in the order stored.
    fn search(&self, search: Search) -> Result<Pages, Error>;

    /// Starts a feed of an inbox's changes. It sees every change acknowledged before this call, and
    /// then ends. A change that a later one has overtaken may be left out, and a record that is
    /// replaced during a feed may come again in the next.
    ///
    /// Its cursors are not a search's. One from another store, or from before a restore or a
    /// repair, is an [`Error::StaleCursor`].
    fn changes(&self, changes: Changes) -> Result<ChangePages, Error>;

    /// The envelopes of the first few records, by id, whose ids lie in a range: at most 16.
    /// Notes are left out.
    fn locate(&self, inbox: InboxId, ids: RangeInclusive<RecordId>)
    -> Result<Vec<Envelope>, Error>;

    /// Streams the sealed body of a record. An [`Error`] that comes later travels in the `io::Error`.
    fn body(&self, inbox: InboxId, id: RecordId) -> Result<Box<dyn Read + Send>, Error>;

    /// The sealed text part of a record. It is empty if the record has none.
    fn text(&self, inbox: InboxId, id: RecordId) -> Result<Vec<u8>, Error>;

    /// Deletes records, remembering their ids. It returns each one's presence before the call.
    fn delete(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error>;

    /// Puts documents in the place of those that have their ids. It is for the inbox's owner.
    ///
    /// `records` holds one whole record for each of `expected`, back to back. Each takes its
    /// place in one atomic step, and only if the stored one has the expected
    /// [digest](Envelope::digest). It keeps the old one's arrival and its position in the inbox,
    /// so no search that follows the inbox sees it as new.
    ///
    /// It returns each one's outcome, once all are on disk. After an error, each id has the old
    /// record or the new one, whole. A note on either side is [`Error::Invalid`], and so are more
    /// than 10,000 records in one call to a server.
    fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        records: &mut (dyn Read + Send),
    ) -> Result<Vec<Replacement>, Error>;

    /// Retires ids, so that a put skips them. It is for senders, who alone can know the ids, and
    /// so it takes away nothing that was entrusted to the store: a note of the kind
    /// [`State`](peks_record::RecordKind::State) is removed, and any other record stays.
    ///
    /// An id that the inbox never had, or whose note is removed, then counts as
    /// [deleted](Presence::Deleted). It returns each one's presence before the call.
    fn withdraw(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error>;
}

/// What [`Store::replace`] did with a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// The inbox now has the new record, perhaps from an earlier call whose answer was lost.
    Done,
    /// The inbox has a record of that id which is neither the expected one nor the new one.
    Conflict,
    /// The inbox has no record of that id, and still has none.
    Missing,
}

/// Whether an inbox has a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It never had it.
    Absent,
    /// It has it.
    Stored,
    /// It had it, and its owner deleted it.
    Deleted,
    /// It had it, and the store removed it for its age.
    Expired,
}

impl Presence {
    /// Whether a put stores a record that has this presence.
    pub fn is_stored_by_put(self, if_deleted: IfDeleted) -> bool {
        match self {
            Self::Absent => true,
            Self::Stored => false,
            Self::Deleted | Self::Expired => if_deleted == IfDeleted::Restore,
        }
    }
}

/// What [`Store::put`] does with a record that was deleted, or has expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfDeleted {
    /// Leaves it deleted.
    Skip,
    /// Stores it again.
    Restore,
}

/// The size and extent of an inbox. Its figures leave out notes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many records it has.
    pub records: u64,
    /// The bytes of their envelopes and bodies: what reading them all would download.
    pub download_len: u64,
    /// The bytes that a [feed](Store::changes) from the start would carry for them. A server that
    /// has no feed gives 0.
    pub feed_len: u64,
    /// The months to which its records are bound, ascending.
    pub months: Vec<Month>,
    /// The position after its last record.
    pub end: Cursor,
}

impl Summary {
    /// For implementations of [`Store`].
    pub fn new(
        records: u64,
        download_len: u64,
        feed_len: u64,
        months: Vec<Month>,
        end: Cursor,
    ) -> Self {
        Self { records, download_len, feed_len, months, end }
    }
}
