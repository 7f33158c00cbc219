//! Committing uploads: append, sync, then commit the catalogue, for many senders at once.

use std::collections::BTreeMap;
use std::thread;

use jiff::Timestamp;
use peks_record::InboxId;
use peks_store::{Error, Presence};

use crate::append::{Appender, Keywords};
use crate::catalogue::{Inbox, Standing, Tx};
use crate::disk::Output;
use crate::entry::{Ciphertext, Entry, Span, nanoseconds};
use crate::fault::{At, Result};
use crate::files::Files;
use crate::folder::Part;
use crate::upload::Upload;
use crate::{LocalStore, Shared};

/// How many segments are synced side by side, which lets the file system merge their flushes.
const PARALLEL_SYNCS: usize = 16;

/// One transaction that adds records.
struct Commit<'a> {
    store: &'a Shared,
    tx: &'a Tx<'a>,
    number: u64,
    arrived: i64,
    /// The bytes of its uploads, until it has made sure of room for them.
    unchecked_len: Option<u64>,
    unsynced: Vec<Appender>,
    new_segments: bool,
    new_bodies: bool,
}

impl LocalStore {
    /// Stores a batch together with those of other threads, and gives each record's presence.
    pub(crate) fn commit(&self, batch: Vec<Upload>) -> Result<Vec<Presence>> {
        let outcome = self.0.commits.submit(batch, |batches| {
            let lens: Vec<usize> = batches.iter().map(Vec::len).collect();
            match self.store_all(batches.into_iter().flatten().collect()) {
                Ok(presences) => {
                    let mut presences = presences.into_iter();
                    lens.iter().map(|&len| Ok(presences.by_ref().take(len).collect())).collect()
                }
                Err(fault) => vec![Err(Error::from(fault)); lens.len()],
            }
        });
        let interrupted =
            || Error::Unavailable("the store's commit was interrupted; try again".into());
        Ok(outcome.ok_or_else(interrupted)??)
    }

    fn store_all(&self, mut uploads: Vec<Upload>) -> Result<Vec<Presence>> {
        let len = uploads.iter().map(|upload| upload.contents.len() as u64).sum();
        // A replica must take what its log holds, or it never reaches the deletions that follow.
        let unchecked_len = uploads.iter().any(|upload| upload.logged.is_none()).then_some(len);
        let mut presences = vec![Presence::Absent; uploads.len()];
        let mut by_inbox = BTreeMap::<InboxId, Vec<_>>::new();
        for (upload, presence) in uploads.iter_mut().zip(&mut presences) {
            by_inbox.entry(upload.inbox).or_default().push((upload, presence));
        }
        self.0.write(|tx| {
            let mut commit = Commit {
                store: &self.0,
                tx,
                number: tx.next_commit()?,
                arrived: nanoseconds(Timestamp::now()),
                unchecked_len,
                unsynced: Vec::new(),
                new_segments: false,
                new_bodies: false,
            };
            by_inbox.into_iter().try_for_each(|(inbox, uploads)| commit.add(inbox, uploads))?;
            commit.sync()
        })?;
        Ok(presences)
    }
}

impl Commit<'_> {
    fn add(&mut self, id: InboxId, uploads: Vec<(&mut Upload, &mut Presence)>) -> Result<()> {
        let mut inbox = self.tx.inbox_or_create(id)?;
        let mut open = None;
        let mut entries = Vec::new();
        for (upload, presence) in uploads {
            *presence = self.tx.presence(inbox.number, upload.entry.id)?;
            if !presence.is_stored_by_put(upload.if_deleted) {
                continue;
            }
            if let Some(len) = self.unchecked_len.take() {
                self.store.require_headroom(self.tx, len)?;
            }
            let (seq, arrived) = upload.logged.unwrap_or((inbox.last_seq + 1, self.arrived));
            let mut entry = Entry { seq, arrived, ..upload.entry };
            let appender = self.appender(open.take(), inbox)?;
            self.append(open.insert(appender), &mut entry, upload)?;
            inbox.last_seq = seq;
            inbox.last_segment = entry.segment;
            entries.push(entry);
        }
        let Some(appender) = open else { return Ok(()) };
        self.close(appender)?;
        self.tx.add_entries(inbox.number, &entries)?;
        self.tx.save_inbox(inbox)
    }

    fn append(&mut self, to: &mut Appender, entry: &mut Entry, upload: &mut Upload) -> Result<()> {
        let inbox = to.segment.inbox;
        if let Keywords::Shared(ciphertexts) = &upload.contents.keywords {
            self.find_shared(to, entry.kind.suite, ciphertexts)?;
        }
        to.append(entry, &mut upload.contents)?;
        if let Keywords::Shared(ciphertexts) = &upload.contents.keywords {
            self.tx.add_tags(inbox, entry, ciphertexts)?;
        }
        if let Some(staged) = upload.staged_body() {
            // The store is settled, so any file of this name is the torn rest of a crash.
            let path = self.store.folder.body(inbox, entry.seq);
            self.store.folder.disk.rename(staged, &path).at(&path)?;
            self.new_bodies = true;
        }
        self.tx.set_standing(inbox, entry.id, Standing::Stored(entry.seq))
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

    /// The segment that takes an inbox's next record: the open one, its last, or a new one.
    fn appender(&mut self, open: Option<Appender>, inbox: Inbox) -> Result<Appender> {
        let folder = &self.store.folder;
        let segment_len = self.store.limits.segment_len;
        match open {
            Some(open) if open.segment.total_len() < segment_len => return Ok(open),
            Some(full) => self.close(full)?,
            None => {
                if let Some(last) = self.tx.segment(inbox.last_segment)?
                    && last.total_len() < segment_len
                    && let Some(appender) = Appender::resume(folder, last, inbox, self.number)?
                {
                    return Ok(appender);
                }
            }
        }
        self.new_segments = true;
        Appender::create(folder, self.tx.new_segment(inbox)?, inbox, self.number)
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
