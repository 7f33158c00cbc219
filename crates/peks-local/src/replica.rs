//! A store that replicates a log kept elsewhere, as each node of a cluster does.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::{InboxId, RecordId};
use peks_store::{Error, Search};

use crate::catalogue::{Event, Fate, Inbox, Standing, Tx};
use crate::delete::discard;
use crate::disk::RealDisk;
use crate::entry::{Entry, nanoseconds};
use crate::fault::{At, Fault};
use crate::feed::{PositionedChanges, Progress};
use crate::files::Files;
use crate::folder::Folder;
use crate::pages::{LocalPages, PositionedPage};
use crate::upload::{Upload, distinct_len};
use crate::{LocalStore, open};

/// A copy of a log of records, replacements and deletions. Each has a position in the log, from 1, and they must
/// be applied in that order. Every replica of a log then agrees on what a position means.
#[derive(Clone, Debug)]
pub struct Replica(LocalStore);

/// A record of the log, checked and ready for [`Replica::add`].
pub struct Prepared(Upload);

/// A deletion, a withdrawal or an expiry in the log.
#[derive(Clone, Copy, Debug)]
pub struct Removal {
    /// Its own position.
    pub position: u64,
    /// The inbox.
    pub inbox: InboxId,
    /// The id that it retires.
    pub id: RecordId,
    /// The position of the put of the record that had the id, if one did.
    pub original: Option<u64>,
    /// Whether retention made it.
    pub has_expired: bool,
}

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
        let upload = Upload::next(&self.0.0.folder, record)?;
        let mut upload = upload.ok_or_else(|| Error::Invalid("a record is empty".into()))?;
        let arrived = nanoseconds(arrived);
        upload.entry = Entry { seq: position, revision: position, arrived, ..upload.entry };
        Ok(Prepared(upload))
    }

    /// Adds records, given in order, in as few commits as it can. The log has the last word, so
    /// each takes the place of any earlier record with its id.
    pub fn add(&self, records: Vec<Prepared>) -> Result<(), Error> {
        let mut uploads = Vec::from_iter(records.into_iter().map(|record| record.0));
        let mut left = &mut uploads[..];
        while !left.is_empty() {
            let (uploads, rest) = left.split_at_mut(distinct_len(left));
            self.add_distinct(uploads)?;
            left = rest;
        }
        Ok(())
    }

    fn add_distinct(&self, uploads: &mut [Upload]) -> Result<(), Fault> {
        let mut by_inbox = BTreeMap::<InboxId, Vec<_>>::new();
        for upload in uploads {
            by_inbox.entry(upload.inbox).or_default().push(upload);
        }
        // A replica must take what its log holds, however little room that leaves, or it never
        // reaches the deletions that come later.
        self.0.0.add_records(None, |commit| {
            for (inbox, uploads) in by_inbox {
                let mut inbox = commit.tx.inbox_or_create(inbox)?;
                let mut accepted = Vec::new();
                for upload in uploads {
                    if self.claim_id(commit.tx, inbox.number, &upload.entry)? {
                        accepted.push(upload);
                    }
                }
                let (replacements, others) =
                    accepted.into_iter().partition(|upload| upload.entry.is_replacement());
                commit.append_all(&mut inbox, others)?;
                commit.append_all(&mut inbox, replacements)?;
            }
            Ok(())
        })
    }

    /// Gives an entry its id, and discards the record that had it. It does nothing, and says so,
    /// if this position or a later one was already applied to that record.
    fn claim_id(&self, tx: &Tx<'_>, inbox: u64, entry: &Entry) -> Result<bool, Fault> {
        if let Some(old) = tx.entry_of(inbox, entry.id)? {
            if old.revision >= entry.revision {
                return Ok(false);
            }
            discard(tx, &mut Files::new(&self.0.0.folder), inbox, &old, Fate::Deleted)?;
        }
        // Writing a replacement over another record's entry would lose that record.
        if entry.is_replacement() && tx.entry(inbox, entry.seq)?.is_some() {
            let problem = format!(
                "the log gives record {} the position of another; restore the log from a backup",
                entry.id
            );
            return Err(Error::Broken(problem).into());
        }
        tx.set_standing(inbox, entry.id, Standing::Stored(entry.seq))?;
        Ok(true)
    }

    /// Remembers a record that the log names but cannot give. Searches report it as damaged.
    pub fn add_damaged(
        &self,
        position: u64,
        arrived: Timestamp,
        inbox: InboxId,
        id: RecordId,
    ) -> Result<(), Error> {
        self.add_damaged_replacement(position, position, arrived, inbox, id)
    }

    /// The same for a replacement of the record that was first put at the position `original`.
    /// The old record is discarded.
    pub fn add_damaged_replacement(
        &self,
        position: u64,
        original: u64,
        arrived: Timestamp,
        inbox: InboxId,
        id: RecordId,
    ) -> Result<(), Error> {
        let arrived = nanoseconds(arrived);
        let entry = Entry { revision: position, arrived, ..Entry::lost(original, id) };
        Ok(self.0.0.write(|tx| {
            let inbox = Inbox { last_seq: position, ..tx.inbox_or_create(inbox)? };
            if self.claim_id(tx, inbox.number, &entry)? {
                tx.add_entries(inbox.number, &[entry])?;
                tx.add_replacements(inbox.number, &[entry])?;
            }
            tx.save_inbox(inbox)
        })?)
    }

    /// Applies removals, in order. An id is remembered even if the log no longer holds its record.
    pub fn remove(&self, mut left: &[Removal]) -> Result<(), Error> {
        while !left.is_empty() {
            left = self.0.0.delete_some(|deletion| {
                let (batch, rest) = left.split_at(left.len().min(deletion.limit));
                for &Removal { position, inbox, id, original, has_expired } in batch {
                    let fate = if has_expired { Fate::Expired } else { Fate::Deleted };
                    let inbox = Inbox { last_seq: position, ..deletion.tx.inbox_or_create(inbox)? };
                    deletion.bury(inbox, id, position, fate)?;
                    // The event comes from the log alone: another replica may have given a feed
                    // a record that this one never saw.
                    if let Some(original) = original {
                        let event = Event::removal(position, &Entry::lost(original, id), fate);
                        deletion.events.entry(inbox.number).or_default().push(event);
                    }
                    deletion.tx.save_inbox(inbox)?;
                }
                Ok(rest)
            })?;
        }
        Ok(())
    }

    /// Some of an inbox's records that can expire and arrived within a time. Each comes with the
    /// position of its latest change: its put, or its last replacement.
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
        Ok(entries.iter().map(|entry| (entry.revision, entry.id)).collect())
    }

    /// Searches the records at some positions, whatever the search says of `after` and `follow`.
    pub fn search(
        &self,
        search: &Search,
        positions: RangeInclusive<u64>,
    ) -> Result<impl Iterator<Item = Result<PositionedPage, Error>> + use<>, Error> {
        let bounds =
            |last: u64| Ok((positions.start().saturating_sub(1), last.min(*positions.end())));
        Ok(LocalPages::start(&self.0, search, bounds, false)?)
    }

    /// The next page of an inbox's feed, which ends at a position of the log or before.
    pub fn changes(
        &self,
        inbox: InboxId,
        after: Option<Progress>,
        until: u64,
        list_only: bool,
    ) -> Result<PositionedChanges, Error> {
        Ok(self.0.feed_page(inbox, after, until, list_only)?)
    }
}

impl Prepared {
    /// Makes it a replacement of the record that was first put at the position `original`, whose
    /// arrival it must have been given. Searches find it at that position, also in a replica that
    /// never saw the old record.
    pub fn in_place_of(mut self, original: u64) -> Self {
        self.0.entry.seq = original;
        self
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prepared").field(&self.0.entry.id).finish()
    }
}
