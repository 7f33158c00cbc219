//! Ridding one segment of its deleted records.

use std::collections::{BTreeMap, HashSet};

use crate::Shared;
use crate::append::Appender;
use crate::catalogue::{Inbox, Segment, Tx};
use crate::entry::Entry;
use crate::fault::{At, Fault, Result};
use crate::files::Files;
use crate::folder::{Folder, Part};
use crate::gaps::gaps;
use crate::garbage::Garbage;
use crate::ledger::REWRITTEN;
use crate::lock::Lock;
use crate::survey::is_superseded;

/// A segment's live records, on their way to new files.
struct Rewrite<'a> {
    folder: &'a Folder,
    inbox: Inbox,
    from: Files<'a>,
    /// The first record makes the files.
    to: Option<Appender>,
    /// The entries in the new files, by revision.
    copied: BTreeMap<u64, Entry>,
}

impl Shared {
    /// Replaces a segment by one without its deleted records, and gives the bytes saved.
    pub(crate) fn rewrite(&self, old: &Segment) -> Result<u64> {
        let (inbox, live) = self.catalogue.read(|tx| {
            let inbox = tx.inbox(old.inbox_id)?;
            Ok((inbox, verified_live(tx, &self.folder, old)?))
        })?;
        if !live.is_empty() && self.free_len()? < old.total_len().saturating_sub(old.garbage.len) {
            return Err(Fault::Full);
        }
        // The bulk is copied without the lock; only what arrives meanwhile is copied under it.
        let from = Files::new(&self.folder);
        let mut rewrite =
            Rewrite { folder: &self.folder, inbox, from, to: None, copied: BTreeMap::new() };
        rewrite.copy(&live)?;
        let _writing = self.folder.lock(Lock::Writing)?;
        let kept = self.write_locked(|tx| {
            let old = tx.segment(old.number)?.ok_or(Fault::Corrupt)?;
            let live = tx.entries_of(&old)?;
            rewrite.copy(&live)?;
            tx.remove_segment(old.number)?;
            rewrite.publish(tx, &old, &live)
        })?;
        self.maps.release_on_windows();
        Ok(self.folder.remove_segment(old.number)?.saturating_sub(kept))
    }

    /// Erases a segment's deleted records where they lie, which needs no room, and gives the bytes
    /// that the disk gained. The segment stays due for a rewrite.
    pub(crate) fn erase_in_place(&self, number: u64) -> Result<u64> {
        // A writer could otherwise come to share a ciphertext that is about to be erased.
        let _writing = self.folder.lock(Lock::Writing)?;
        let found = self.catalogue.read(|tx| {
            let Some(segment) = tx.segment(number)? else { return Ok(None) };
            Ok(Some((segment, verified_live(tx, &self.folder, &segment)?)))
        })?;
        let Some((segment, live)) = found else { return Ok(0) };
        let mut files = Files::new(&self.folder);
        let mut used = Vec::new();
        for entry in &live {
            used.extend(files.ranges(entry)?);
        }
        let free_before = self.free_len()?;
        for part in Part::DATA {
            let path = self.folder.segment(number, part);
            let gaps = gaps(&used, part, segment.len(part));
            if !gaps.is_empty() && path.exists() {
                gaps.into_iter()
                    .try_for_each(|gap| self.folder.disk.erase(&path, gap))
                    .at(&path)?;
                self.folder.sync_file(&path)?;
            }
        }
        Ok(self.free_len()?.saturating_sub(free_before))
    }
}

/// A segment's live records, once a second table has confirmed that each of its others is gone.
fn verified_live(tx: &Tx<'_>, folder: &Folder, segment: &Segment) -> Result<Vec<Entry>> {
    let live = tx.entries_of(segment)?;
    let revisions: HashSet<_> = live.iter().map(|entry| entry.revision).collect();
    let mut files = Files::new(folder);
    for label in folder.committed_labels(segment)?.iter().flatten() {
        if !revisions.contains(&label.entry.revision) && !is_superseded(tx, &mut files, label)? {
            return Err(Fault::Corrupt);
        }
    }
    Ok(live)
}

impl Rewrite<'_> {
    /// Copies and syncs those of the records that are not copied yet.
    fn copy(&mut self, live: &[Entry]) -> Result<()> {
        let copied_before = self.copied.len();
        for mut entry in live.iter().copied() {
            if self.copied.contains_key(&entry.revision) {
                continue;
            }
            let to = match &mut self.to {
                Some(to) => to,
                none => none.insert(Appender::stage(self.folder, self.inbox, REWRITTEN)?),
            };
            let mut contents = self.from.contents(&entry)?;
            to.append(&mut entry, &mut contents)?;
            self.copied.insert(entry.revision, entry);
        }
        match &mut self.to {
            Some(to) if self.copied.len() > copied_before => to.sync(),
            _ => Ok(()),
        }
    }

    /// Puts the new files in the place of `old`, and gives their size.
    fn publish(self, tx: &Tx<'_>, old: &Segment, live: &[Entry]) -> Result<u64> {
        let Some(mut to) = self.to else { return Ok(0) };
        let number = tx.new_segment(self.inbox)?.number;
        let moved =
            live.iter().map(|entry| Entry { segment: number, ..self.copied[&entry.revision] });
        tx.place_entries(old.inbox, &Vec::from_iter(moved))?;
        to.segment.number = number;
        // Some records were deleted or replaced after they were copied.
        if self.copied.len() > live.len() {
            to.segment.garbage = Garbage::overdue(0);
        }
        tx.save_segment(&to.segment)?;

        // If the old segment was still taking records, the new one takes them now.
        let mut inbox = tx.inbox(self.inbox.id)?;
        if let Some(open) = inbox.open_segments.iter_mut().find(|open| **open == old.number) {
            *open = number;
            tx.save_inbox(inbox)?;
            for (&(suite, tag), &offset) in &to.shared {
                tx.move_tag((inbox.number, suite, tag), number, offset)?;
            }
        }
        let len = to.segment.total_len();
        to.publish(self.folder)?;
        Ok(len)
    }
}
