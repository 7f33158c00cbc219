//! A store in a folder. `docs/store.md` specifies its files and its order of commit.
//!
//! | Task | Its modules, in the order in which it passes through them |
//! |---|---|
//! | a put | `upload`, `group`, `commit`, `append` |
//! | a replacement | `upload`, `replace`, `commit`, `append` |
//! | a search, which takes no lock | `query`, `batch`, `scan` or `lookup`, `pages` |
//! | a feed of changes, which takes none either | `feed` |
//! | a deletion, and erasing its bytes | `delete`, `garbage`, `compact`, `rewrite` |
//! | every change | `write`; after a crash, `survey` and `recover` |
//! | making a new catalogue | `migrate` or `repair` and `gather`, `inventory`, `layout` |
//!
//! This crate is internal to lattice-peks, and its API may change in any release.
//!
//! ```
//! use peks_local::LocalStore;
//! use peks_record::{RecordId, SecretKey, Suite, os_rng};
//! use peks_store::{Condition, IfDeleted, Search, Store};
//!
//! let rng = &mut os_rng();
//! let key = SecretKey::generate(Suite::default(), rng)?;
//! let id = RecordId::random(rng);
//! let record = key.public_key()?.seal(id, rng, Vec::new())?.finish(b"", ["invoice"], rng)?;
//!
//! let folder = tempfile::tempdir()?;
//! let store = LocalStore::open(&folder)?;
//! store.put(&mut &record[..], IfDeleted::Skip)?;
//!
//! let trapdoor = key.trapdoor(b"invoice", None, rng)?;
//! let search = Search::new(key.inbox(), Condition::Keyword(0), vec![vec![trapdoor]]);
//! let page = store.search(search)?.next().expect("a search has a page")?;
//! assert_eq!(page.hits[0].envelope.preamble.id, id);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod append;
mod aside;
mod backup;
mod batch;
mod catalogue;
mod check;
mod commit;
mod compact;
mod create;
mod delete;
mod disk;
mod entry;
mod export;
mod fault;
mod feed;
mod files;
mod folder;
mod gaps;
mod garbage;
mod gather;
mod group;
mod inventory;
mod layout;
mod ledger;
mod lock;
mod lookup;
mod maps;
mod migrate;
mod open;
mod pages;
mod query;
mod read;
mod recover;
mod repair;
mod replace;
mod replica;
mod rewrite;
mod room;
mod scan;
mod survey;
#[cfg(test)]
mod tests;
mod upload;
mod witness;
mod write;

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use peks_record::{Envelope, InboxId, Month, RecordId};
use peks_store::{
    ChangePages, Changes, Error, IfDeleted, Pages, Presence, Replacement, Search, Store, Summary,
};

use self::catalogue::Catalogue;
use self::commit::Put;
use self::folder::Folder;
use self::group::Group;
use self::maps::Maps;
use self::pages::cursor;
use self::read::Reader;

pub use self::check::{Check, Damage};
pub use self::compact::Compaction;
pub use self::export::StoredRecord;
pub use self::feed::{PositionedChange, PositionedChanges, Progress};
pub use self::pages::PositionedPage;
pub use self::repair::Repair;
pub use self::replica::{Prepared, Removal, Replica};

/// The most envelopes that [`Store::locate`] gives.
const MAX_LOCATED: usize = 16;

/// Inboxes in a folder, which many threads and processes may use at once.
///
/// Clones are cheap, and their puts share flushes. The folder must be on a local file system.
#[derive(Clone)]
pub struct LocalStore(Arc<Shared>);

struct Shared {
    folder: Folder,
    catalogue: Catalogue,
    limits: Limits,
    maps: Maps,
    commits: Group<Put, Result<Vec<Presence>, Error>>,
    /// Whether the files were seen to hold just what the catalogue names.
    is_recovered: AtomicBool,
    /// Whether a compaction has run to its end since the store was opened, and none has failed since.
    is_swept: AtomicBool,
    /// It is the last field, so that the catalogue is closed before a repair can begin.
    _open_lock: Option<File>,
}

/// Sizes that tests make smaller.
#[derive(Clone, Copy)]
struct Limits {
    /// A segment takes no more records once its files hold this many bytes. It is about what
    /// deleting one record has to copy.
    segment_len: u64,
    /// The length of the file that is given up to delete on a full disk.
    reserve_len: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { segment_len: 64 << 20, reserve_len: 256 << 10 }
    }
}

impl Store for LocalStore {
    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        Ok(self.0.catalogue.read(|tx| {
            let inbox = tx.inbox(inbox)?.number;
            ids.iter().map(|&id| tx.presence(inbox, id)).collect()
        })?)
    }

    fn put(
        &self,
        records: &mut (dyn Read + Send),
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>, Error> {
        Ok(self.upload(records, if_deleted)?)
    }

    fn summary(&self, id: InboxId) -> Result<Summary, Error> {
        Ok(self.0.catalogue.read(|tx| {
            let inbox = tx.inbox(id)?;
            let tallies = tx.tallies(inbox.number)?;
            let months =
                tallies.iter().filter_map(|((class, _), _)| Month::from_number(class.month));
            let months = BTreeSet::from_iter(months).into_iter().collect();
            let records = tallies.iter().map(|(_, tally)| tally.records).sum();
            let download_len = tallies.iter().map(|(_, tally)| tally.download_len).sum();
            let feed_len = tallies.iter().map(|(_, tally)| tally.feed_len).sum();
            let end = cursor(tx.totals()?.identity, id, inbox.last_seq);
            Ok(Summary::new(records, download_len, feed_len, months, end))
        })?)
    }

    fn search(&self, search: Search) -> Result<Pages, Error> {
        Ok(self.pages(&search)?)
    }

    fn changes(&self, changes: Changes) -> Result<ChangePages, Error> {
        Ok(self.feed(changes)?)
    }

    fn locate(
        &self,
        inbox: InboxId,
        ids: RangeInclusive<RecordId>,
    ) -> Result<Vec<Envelope>, Error> {
        let (inbox, entries) = self.0.catalogue.read(|tx| {
            let inbox = tx.inbox(inbox)?.number;
            Ok((inbox, tx.documents_in(inbox, ids, MAX_LOCATED)?))
        })?;
        let mut reader = Reader::new(self, inbox);
        let read = |entry| reader.current(entry, Reader::envelope).map_err(Error::from).transpose();
        entries.into_iter().filter_map(read).collect()
    }

    fn body(&self, inbox: InboxId, id: RecordId) -> Result<Box<dyn Read + Send>, Error> {
        Ok(self.read_by_id(inbox, id, |reader, entry| reader.body(entry))?)
    }

    fn text(&self, inbox: InboxId, id: RecordId) -> Result<Vec<u8>, Error> {
        Ok(self.read_by_id(inbox, id, |reader, entry| reader.text(entry))?)
    }

    fn delete(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        Ok(self.delete_ids(inbox, ids)?)
    }

    fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        records: &mut (dyn Read + Send),
    ) -> Result<Vec<Replacement>, Error> {
        Ok(self.replace_records(inbox, expected, records)?)
    }

    fn withdraw(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        Ok(self.withdraw_ids(inbox, ids)?)
    }
}

impl fmt::Debug for LocalStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalStore").field(&self.0.folder.root).finish()
    }
}
