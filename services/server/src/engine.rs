//! What a server keeps its records in.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use peks_local::LocalStore;
use peks_record::InboxId;
use peks_store::Store;

use crate::Error;

/// A store, and the means to keep it up.
pub(crate) type Storage = (Arc<dyn Store>, Arc<dyn Engine>);

/// What a server needs of a store, beyond what it offers to clients.
pub(crate) trait Engine: Send + Sync {
    /// Whether an inbox has or had any record.
    fn has_inbox(&self, inbox: InboxId) -> Result<bool, Error>;

    /// Whether any record here arrived in a range of time.
    fn has_arrivals(&self, within: Range<Timestamp>) -> Result<bool, Error>;

    /// Removes for their age the records that arrived in a range of time, and counts them.
    fn expire(&self, within: Range<Timestamp>) -> Result<u64, Error>;

    /// Removes the bytes of deleted records from this machine's disk, where that is worth the work
    /// or overdue, and counts them.
    fn compact_due(&self) -> Result<u64, Error>;

    /// Does what is too costly to do more than daily. The true time is at least `now`.
    fn sweep(&self, _now: Timestamp) -> Result<(), Error> {
        Ok(())
    }
}

pub(crate) fn single(store: LocalStore) -> Storage {
    let store = Arc::new(store);
    (store.clone(), store)
}

impl Engine for LocalStore {
    fn has_inbox(&self, inbox: InboxId) -> Result<bool, Error> {
        Ok(self.inboxes()?.contains(&inbox))
    }

    fn has_arrivals(&self, within: Range<Timestamp>) -> Result<bool, Error> {
        self.has_arrivals(within)
    }

    fn expire(&self, within: Range<Timestamp>) -> Result<u64, Error> {
        self.expire(within)
    }

    fn compact_due(&self) -> Result<u64, Error> {
        self.compact_due().map(|done| done.freed_bytes)
    }
}
