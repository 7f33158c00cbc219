//! Committing uploads: append, sync, then commit the catalogue, for many senders at once.

use std::collections::BTreeMap;
use std::thread;

use jiff::Timestamp;
use peks_record::InboxId;
use peks_store::{Error, IfDeleted, Presence};

use crate::append::{Appender, Keywords};
use crate::catalogue::{Inbox, Segment, Standing, Tx};
use crate::disk::Output;
use crate::entry::{Ciphertext, Entry, Span, nanoseconds};
use crate::fault::{At, Result};
use crate::files::Files;
use crate::folder::{BodyName, Part};
use crate::upload::Upload;
use crate::{LocalStore, Shared};

/// How many segments are synced side by side, which lets the file system merge their flushes.
const PARALLEL_SYNCS: usize = 16;

/// A batch of one call's records.
pub(crate) struct Put {
    pub(crate) uploads: Vec<Upload>,
    pub(crate) if_deleted: IfDeleted,
}

/// One transaction that adds records.
pub(crate) struct Commit<'a> {
    store: &'a Shared,
    pub(crate) tx: &'a Tx<'a>,
    number: u64,
    /// The bytes of its uploads, until it has made sure of room for them.
    unchecked_len: Option<u64>,
    unsynced: Vec<Appender>,
    new_segments: bool,
    new_bodies: bool,
}

impl LocalStore {
    /// Stores a batch together with those of other threads, and gives each record's presence.
    pub(crate) fn commit(&self, put: Put) -> Result<Vec<Presence>> {
        let outcome = self.0.commits.submit(put, |mut puts| match self.store_all(&mut puts) {
            Ok(presences) => presences.into_iter().map(Ok).collect(),
            Err(fault) => vec![Err(Error::from(fault)); puts.len()],
        });
        let interrupted =
            || Error::Unavailable("the store's commit was interrupted; try again".into());
        Ok(outcome.ok_or_else(interrupted)??)
    }

    fn store_all(&self, puts: &mut [Put]) -> Result<Vec<Vec<Presence>>> {
        let len = puts.iter().map(|put| len_of(&put.uploads)).sum();
        let mut presences =
            Vec::from_iter(puts.iter().map(|put| vec![Presence::Absent; put.uploads.len()]));
        let mut by_inbox = BTreeMap::<InboxId, Vec<_>>::new();
        for (put, presences) in puts.iter_mut().zip(&mut presences) {
            for (upload, presence) in put.uploads.iter_mut().zip(presences) {
                by_inbox.entry(upload.inbox).or_default().push((upload, put.if_deleted, presence));
            }
        }
        self.0.add_records(Some(len), |commit| {
            let arrived = nanoseconds(Timestamp::now());
            by_inbox
                .into_iter()
                .try_for_each(|(inbox, uploads)| commit.put(inbox, uploads, arrived))
        })?;
        Ok(presences)
    }
}

/// The bytes that uploads add to their segments.
pub(crate) fn len_of(uploads: &[Upload]) -> u64 {
    uploads.iter().map(|upload| upload.contents.len() as u64).sum()
}

impl Shared {
    /// Commits the records that `add` appends. Given their length, it refuses them if they would
    /// leave too little room on the disk.
    pub(crate) fn add_records<T>(
        &self,
        len: Option<u64>,
        add: impl FnOnce(&mut Commit<'_>) -> Result<T>,
    ) -> Result<T> {
        self.write(|tx| {
            let mut commit = Commit {
                store: self,
                tx,
                number: tx.next_commit()?,
                unchecked_len: len,
                unsynced: Vec::new(),
                new_segments: false,
                new_bodies: false,
            };
            let value = add(&mut commit)?;
            commit.sync()?;
            Ok(value)
        })
    }
}

impl Commit<'_> {
    /// Adds those of an inbox's uploads that it lacks, and fills in each one's presence before.
    fn put(
        &mut self,
        id: InboxId,
        uploads: Vec<(&mut Upload, IfDeleted, &mut Presence)>,
        arrived: i64,
    ) -> Result<()> {
        let mut inbox = self.tx.inbox_or_create(id)?;
        let mut accepted = Vec::new();
        for (upload, if_deleted, presence) in uploads {
            *presence = self.tx.presence(inbox.number, upload.entry.id)?;
            if presence.is_stored_by_put(if_deleted) {
                inbox.last_seq += 1;
                let seq = inbox.last_seq;
                upload.entry = Entry { seq, revision: seq, arrived, ..upload.entry };
                // This is set at once, since the same id may come again in this commit.
                self.tx.set_standing(inbox.number, upload.entry.id, Standing::Stored(seq))?;
                accepted.push(upload);
            }
        }
        self.append_all(&mut inbox, accepted)
    }

    /// Writes an inbox's uploads, which are all new records or all replacements. The caller has
    /// given each its `seq`, revision, arrival and standing.
    pub(crate) fn append_all(
        &mut self,
        inbox: &mut Inbox,
        uploads: Vec<&mut Upload>,
    ) -> Result<()> {
        let Some(first) = uploads.first() else { return Ok(()) };
        if let Some(len) = self.unchecked_len.take() {
            self.store.require_headroom(self.tx, len)?;
            self.store.restore_reserve()?;
        }
        let mut appender = self.resume_or_create(*inbox, inbox.open_segment(&first.entry))?;
        let mut entries = Vec::new();
        for upload in uploads {
            if self.is_full(&appender.segment) {
                self.close(appender)?;
                appender = self.create(*inbox)?;
            }
            let mut entry = upload.entry;
            self.append(&mut appender, &mut entry, upload)?;
            inbox.advance(&entry);
            entries.push(entry);
        }
        self.close(appender)?;
        self.tx.add_entries(inbox.number, &entries)?;
        self.tx.add_replacements(inbox.number, &entries)?;
        self.tx.save_inbox(*inbox)
    }

    fn append(&mut self, to: &mut Appender, entry: &mut Entry, upload: &mut Upload) -> Result<()> {
        let inbox = to.segment.inbox;
        if let Keywords::Shared(ciphertexts) = &upload.contents.keywords {
            self.find_shared(to, entry.class.suite, ciphertexts)?;
        }
        to.append(entry, &mut upload.contents)?;
        if let Keywords::Shared(ciphertexts) = &upload.contents.keywords {
            self.tx.add_tags(inbox, entry, ciphertexts)?;
        }
        if let Some(staged) = upload.staged_body() {
            // Recovery has run, so any file of this name is the torn rest of a crash.
            let path = self.store.folder.body(BodyName::of(inbox, entry));
            self.store.folder.disk.rename(staged, &path).at(&path)?;
            self.new_bodies = true;
        }
        Ok(())
    }

    /// Tells an appender which of these ciphertexts earlier commits left intact in its segment.
    fn find_shared(&self, to: &mut Appender, suite: u8, ciphertexts: &[Ciphertext]) -> Result<()> {
        let mut files = Files::new(&self.store.folder);
        for Ciphertext { tag, bytes, .. } in ciphertexts {
            if let Some(tag) = *tag
                && !to.shared.contains_key(&(suite, tag))
                && let Some(row) = self.tx.tag(to.segment.inbox, suite, tag)?
                && row.segment == to.segment.number
            {
                let span = Span { offset: row.offset, len: bytes.len() as u64, sum: 0 };
                if files.or_zeros(row.segment, Part::Keywords, span)? == *bytes {
                    to.shared.insert((suite, tag), row.offset);
                }
            }
        }
        Ok(())
    }

    /// Continues the segment of that number if it can take more, and otherwise begins a new one.
    fn resume_or_create(&mut self, inbox: Inbox, number: u64) -> Result<Appender> {
        if let Some(open) = self.tx.segment(number)?
            && !self.is_full(&open)
            && let Some(appender) = Appender::resume(&self.store.folder, open, inbox, self.number)?
        {
            return Ok(appender);
        }
        self.create(inbox)
    }

    fn create(&mut self, inbox: Inbox) -> Result<Appender> {
        self.new_segments = true;
        Appender::create(&self.store.folder, self.tx.new_segment(inbox)?, inbox, self.number)
    }

    fn is_full(&self, segment: &Segment) -> bool {
        segment.total_len() >= self.store.limits.segment_len
    }

    fn close(&mut self, appender: Appender) -> Result<()> {
        self.tx.save_segment(&appender.segment)?;
        self.unsynced.push(appender);
        if self.unsynced.len() < PARALLEL_SYNCS { Ok(()) } else { self.sync_segments() }
    }

    /// Makes durable all that the transaction names.
    fn sync(mut self) -> Result<()> {
        self.sync_segments()?;
        let folder = &self.store.folder;
        if self.new_segments {
            folder.sync(&folder.segments())?;
        }
        if self.new_bodies {
            folder.sync(&folder.bodies())?;
        }
        Ok(())
    }

    fn sync_segments(&mut self) -> Result<()> {
        let mut appenders = std::mem::take(&mut self.unsynced);
        let mut files = Vec::new();
        for appender in &mut appenders {
            files.extend(appender.flush()?);
        }
        let Some((first, others)) = files.split_first() else { return Ok(()) };
        let sync = |file: &Output| file.sync().at(&file.path);
        thread::scope(|scope| {
            let spawn = |other| thread::Builder::new().spawn_scoped(scope, move || sync(other));
            let threads: Vec<_> = others.iter().copied().map(spawn).collect();
            sync(first)?;
            threads.into_iter().try_for_each(|thread| {
                thread.at(&self.store.folder.root)?.join().expect("syncing does not panic")
            })
        })
    }
}
