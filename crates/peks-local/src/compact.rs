//! Taking the bytes of deleted records off the disk.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use peks_store::Error;

use crate::catalogue::Segment;
use crate::entry::nanoseconds;
use crate::fault::Result;
use crate::folder::{BodyName, Folder, Name, len_of};
use crate::lock::Lock;
use crate::recover::Unfinished;
use crate::{LocalStore, Shared};

/// What a [compaction](LocalStore::compact) did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// How many segments it rewrote, dropped or erased records from.
    pub segments: u64,
    /// By how much the segments and bodies shrank.
    pub freed_bytes: u64,
}

impl LocalStore {
    /// Removes from the disk the bytes of all deleted and replaced records, and whatever a crash left behind.
    ///
    /// It rewrites only the segments that hold deleted records, while puts and searches go on. It
    /// waits for any other compaction, backup or check.
    pub fn compact(&self) -> Result<Compaction, Error> {
        Ok(self.0.compact(|segment| !segment.garbage.is_empty())?)
    }

    /// Compacts the segments that are worth it, and those whose deleted records have waited long
    /// enough.
    ///
    /// If it is called every few minutes, a deleted record leaves the disk within an hour, and an
    /// expired one within a day. When nothing is due, it takes no lock and writes nothing.
    pub fn compact_due(&self) -> Result<Compaction, Error> {
        Ok(self.0.compact_due(nanoseconds(Timestamp::now()))?)
    }
}

impl Shared {
    pub(crate) fn compact_due(&self, now: i64) -> Result<Compaction> {
        let is_due = |segment: &Segment| segment.garbage.is_due(segment.total_len(), now);
        if self.is_swept.load(Ordering::Relaxed)
            && !self.catalogue.read(|tx| tx.segments())?.iter().any(is_due)
        {
            self.maps.release_removed(&self.folder);
            return Ok(Compaction::default());
        }
        self.compact(is_due)
    }

    fn compact(&self, is_chosen: impl Fn(&Segment) -> bool) -> Result<Compaction> {
        let _maintenance = self.folder.lock(Lock::Maintenance)?;
        self.is_swept.store(false, Ordering::Relaxed);
        let mut done = Compaction { segments: 0, freed_bytes: self.sweep()? };
        let mut segments = self.catalogue.read(|tx| tx.segments())?;
        segments.retain(is_chosen);
        // The emptiest go first: on a full disk they make room for the others.
        segments.sort_by_key(|segment| segment.total_len().saturating_sub(segment.garbage.len));
        let mut first_fault = None;
        for segment in segments {
            match self.compact_segment(&segment) {
                Ok(freed) => {
                    done.segments += 1;
                    done.freed_bytes += freed;
                }
                // One segment's failure must not keep deleted bytes in the others.
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        // A record that was deleted since the sweep may have left its body, and no garbage.
        if done.segments > 0 {
            done.freed_bytes += self.remove_dead_bodies()?;
        }
        self.finish_compaction()?;
        self.is_swept.store(first_fault.is_none(), Ordering::Relaxed);
        first_fault.map_or(Ok(done), Err)
    }

    /// Gives the bytes freed.
    fn compact_segment(&self, segment: &Segment) -> Result<u64> {
        let outcome = self.rewrite(segment);
        self.maps.release_removed(&self.folder);
        let Err(fault) = outcome else { return outcome };
        self.remove_abandoned(&self.folder.segments())?;
        if fault.is_full() { self.erase_in_place(segment.number) } else { Err(fault) }
    }

    fn finish_compaction(&self) -> Result<()> {
        // This also makes durable the removals that an interrupted compaction began.
        self.folder.sync(&self.folder.segments())?;
        self.folder.sync(&self.folder.bodies())?;
        let _writing = self.folder.lock(Lock::Writing)?;
        match self.catalogue.shrink().and_then(|()| self.restore_reserve()) {
            // The records' bytes are gone, and the rest can wait for room.
            Err(fault) if fault.is_full() => Ok(()),
            outcome => outcome,
        }
    }

    /// Removes the files that hold no live record, and gives their size.
    fn sweep(&self) -> Result<u64> {
        let mut freed = self.remove_abandoned(&self.folder.segments())?;
        freed += self.remove_abandoned(&self.folder.bodies())?;
        freed += self.with_room(|| {
            let _writing = self.folder.lock(Lock::Writing)?;
            self.migrate()?;
            self.recover(Unfinished::Adopt)
        })?;
        Ok(freed + self.remove_dead_bodies()?)
    }

    /// Removes the staged files of a folder that nobody has open.
    fn remove_abandoned(&self, folder: &Path) -> Result<u64> {
        let mut freed = 0;
        for (path, name) in Folder::files_in(folder)? {
            if let Name::Staged = name {
                let len = len_of(&path)?;
                freed += if self.folder.remove_if_abandoned(&path)? { len } else { 0 };
            }
        }
        Ok(freed)
    }

    /// Removes the bodies of revisions that were committed, and that no record has any longer. No
    /// writer can come to use those, since a number is never given out again.
    fn remove_dead_bodies(&self) -> Result<u64> {
        let bodies = Folder::files_in(&self.folder.bodies())?;
        let dead = self.catalogue.read(|tx| {
            let last_seqs: HashMap<_, _> =
                tx.inboxes()?.iter().map(|inbox| (inbox.number, inbox.last_seq)).collect();
            let mut dead = Vec::new();
            for (path, name) in bodies {
                if let Name::Body(BodyName { inbox, seq, revision }) = name
                    && last_seqs.get(&inbox).is_some_and(|&last_seq| revision <= last_seq)
                    && !tx.entry(inbox, seq)?.is_some_and(|entry| entry.may_own_body_file(revision))
                {
                    dead.push(path);
                }
            }
            Ok(dead)
        })?;
        let mut freed = 0;
        for path in dead {
            freed += len_of(&path)?;
            self.folder.remove(&path)?;
        }
        Ok(freed)
    }
}
