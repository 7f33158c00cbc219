//! A store that follows a log kept elsewhere, as each node of a cluster does.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::{InboxId, RecordId};
use peks_store::{Error, IfDeleted, Search};

use crate::catalogue::{Fate, Inbox, Standing};
use crate::disk::RealDisk;
use crate::entry::{Entry, nanoseconds};
use crate::fault::{At, Fault};
use crate::folder::Folder;
use crate::pages::{LocalPages, Stretch};
use crate::upload::Upload;
use crate::{LocalStore, open};

/// A copy of a log of records and deletions. Each has a position in the log, from 1, and they must
/// be applied in that order. Every replica of a log then agrees on what a position means.
#[derive(Clone, Debug)]
pub struct Replica(LocalStore);

/// A record of the log, checked and ready for [`Replica::add`].
pub struct Prepared(Upload);

impl Replica {
    /// Opens the replica in a folder, making it first if the folder is new or empty.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = Folder::new(folder.as_ref(), Arc::new(RealDisk))?;
        open::create(&folder)?;
        if !folder.is_replica() {
            File::create(folder.replica_mark()).at(&folder.replica_mark())?;
            folder.sync(&folder.root)?;
        }
        match LocalStore::open_to_write(folder.clone()) {
            Err(Fault::Behind) => Err(Error::Broken(format!(
                "the cache in {} is damaged; remove it, and its node fills it again",
                folder.root.display()
            ))),
            store => Ok(Self(store?.keep_mapped())),
        }
    }

    /// The store, for reading and compaction. Put and delete nothing through it.
    pub fn store(&self) -> &LocalStore {
        &self.0
    }

    /// The position of the last change that was applied.
    pub fn position(&self) -> Result<u64, Error> {
        let inboxes = self.0.0.catalogue.read(|tx| tx.inboxes())?;
        Ok(inboxes.iter().map(|inbox| inbox.last_seq).max().unwrap_or(0))
    }

    /// The position of the last change to one inbox.
    pub fn position_of(&self, inbox: InboxId) -> Result<u64, Error> {
        Ok(self.0.0.catalogue.read(|tx| tx.inbox(inbox))?.last_seq)
    }

    /// Reads the record at a position. A large body goes to the disk, not to memory.
    pub fn prepare(
        &self,
        position: u64,
        arrived: Timestamp,
        record: impl Read,
    ) -> Result<Prepared, Error> {
        let upload = Upload::next(&self.0.0.folder, record, IfDeleted::Restore)?;
        let mut upload = upload.ok_or_else(|| Error::Invalid("a record is empty".into()))?;
        upload.logged = Some((position, nanoseconds(arrived)));
        Ok(Prepared(upload))
    }

    /// Adds records in one commit.
    pub fn add(&self, records: Vec<Prepared>) -> Result<(), Error> {
        self.0.commit(records.into_iter().map(|record| record.0).collect())?;
        Ok(())
    }

    /// Notes a record that the log names but cannot give. Searches report it as damaged.
    pub fn add_damaged(
        &self,
        position: u64,
        arrived: Timestamp,
        inbox: InboxId,
        id: RecordId,
    ) -> Result<(), Error> {
        let entry = Entry { arrived: nanoseconds(arrived), ..Entry::lost(position, id) };
        Ok(self.0.0.write(|tx| {
            let inbox = Inbox { last_seq: position, ..tx.inbox_or_create(inbox)? };
            if tx.entry_of(inbox.number, id)?.is_none() {
                tx.set_standing(inbox.number, id, Standing::Stored(position))?;
                tx.add_entries(inbox.number, &[entry])?;
            }
            tx.save_inbox(inbox)
        })?)
    }

    /// Applies deletions, in order and each at its position. An id is remembered even if the
    /// log no longer holds its record.
    pub fn delete(&self, deletions: &[(u64, InboxId, RecordId)]) -> Result<(), Error> {
        self.remove(deletions, Fate::Deleted)
    }

    /// Applies expiries, as [`delete`](Self::delete) applies deletions.
    pub fn expire(&self, expiries: &[(u64, InboxId, RecordId)]) -> Result<(), Error> {
        self.remove(expiries, Fate::Expired)
    }

    fn remove(&self, mut left: &[(u64, InboxId, RecordId)], fate: Fate) -> Result<(), Error> {
        while !left.is_empty() {
            left = self.0.0.delete_some(|deletion| {
                let (batch, rest) = left.split_at(left.len().min(deletion.limit));
                for &(position, inbox, id) in batch {
                    let inbox = Inbox { last_seq: position, ..deletion.tx.inbox_or_create(inbox)? };
                    deletion.add(inbox, id, position, fate)?;
                    deletion.tx.save_inbox(inbox)?;
                }
                Ok(rest)
            })?;
        }
        Ok(())
    }

    /// Some of an inbox's records that arrived within a time, each with its position.
    pub fn arrived_within(
        &self,
        inbox: InboxId,
        arrived: Range<Timestamp>,
        limit: usize,
    ) -> Result<Vec<(u64, RecordId)>, Error> {
        let catalogue = &self.0.0.catalogue;
        let entries = catalogue.read(|tx| {
            tx.entries_within(
                tx.inbox(inbox)?.number,
                nanoseconds(arrived.start)..nanoseconds(arrived.end),
                limit,
            )
        })?;
        Ok(entries.iter().map(|entry| (entry.seq, entry.id)).collect())
    }

    /// Searches the records at some positions, whatever the search says of `after` and `follow`.
    pub fn search(
        &self,
        search: &Search,
        positions: RangeInclusive<u64>,
    ) -> Result<impl Iterator<Item = Result<Stretch, Error>> + use<>, Error> {
        let span =
            |last: u64| Ok((positions.start().saturating_sub(1), last.min(*positions.end())));
        Ok(LocalPages::start(&self.0, search, span, false)?)
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prepared").field(&self.0.entry.id).finish()
    }
}
