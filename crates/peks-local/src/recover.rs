//! Recovery: finishing, or clearing away, the commit that a crash or a full disk interrupted.
//!
//! After a power cut, a commit that the catalogue never made looks the same as one that it made and
//! lost to damage. So whatever is whole of it is adopted, and only what is torn is cleared away.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering;

use crate::Shared;
use crate::catalogue::{Event, Fate, Inbox, Segment, Standing, Tx};
use crate::delete::{bury, discard};
use crate::entry::Entry;
use crate::fault::{At, Fault, Result};
use crate::files::Files;
use crate::folder::{BodyName, Folder, Name, Part, len_of};
use crate::ledger::{Frame, Label, Tombstone};
use crate::lock::Lock;
use crate::survey::Survey;
use crate::witness::Witness;

/// What to do with the whole records and deletions of an unfinished commit.
#[derive(PartialEq)]
pub(crate) enum Unfinished {
    Adopt,
    /// For the writer who saw it fail, and so knows that nobody was told otherwise.
    Discard,
}

impl Shared {
    /// Recovers a store that was just opened, if it needs that and can be written. It fails only if
    /// the catalogue has lost something: any other trouble is for the calls that meet it.
    pub(crate) fn recover_on_open(&self) -> Result<()> {
        let survey = self.verify_witness().and_then(|_| self.survey());
        if survey.is_ok_and(|survey| survey.is_empty()) {
            self.is_recovered.store(true, Ordering::Relaxed);
            return Ok(());
        }
        // What was seen may be the work of a writer who has yet to commit, or who is suspended.
        let outcome = match self.folder.lock_if_free(Lock::Writing) {
            Ok(Some(_writing)) => self.recover(Unfinished::Adopt),
            _ => self.verify_witness(),
        };
        match outcome {
            Err(Fault::Behind) => Err(Fault::Behind),
            _ => Ok(()),
        }
    }

    /// Leaves in the files just what the catalogue names, and gives the bytes freed. The caller
    /// holds the writing lock.
    pub(crate) fn recover(&self, unfinished: Unfinished) -> Result<u64> {
        self.is_recovered.store(false, Ordering::Relaxed);
        let mut commit = self.verify_witness()?;
        let survey = self.survey()?;
        if !survey.is_empty() {
            self.maps.release_on_windows();
            Witness::writing_after(commit).write(&self.folder)?;
            // If even this cannot be written the disk is full, and only clearing can make room.
            let _: Result<()> = self.catalogue.fence();
        }
        // A replica's log gives the commit again, and would skip the rest of one adopted in part.
        let adopts = unfinished == Unfinished::Adopt && !self.folder.is_replica();
        let mut freed;
        if adopts && !(survey.labels.is_empty() && survey.tombstones.is_empty()) {
            (freed, commit) = self.catalogue.commit(|tx| {
                match adopt(tx, &self.folder, survey) {
                    // A damaged journal can leave some pages of the commit that it lost.
                    Err(Fault::Corrupt) => return Err(Fault::Behind),
                    adopted => adopted?,
                }
                // After this commit, what is left of it would pass for something that was lost.
                self.clear(&Survey::new(tx, &self.folder)?)
            })?;
        } else {
            freed = self.clear(&survey)?;
        }
        freed += self.clear_uncommitted_bodies()?;
        Witness::after(commit).write(&self.folder)?;
        self.is_recovered.store(true, Ordering::Relaxed);
        Ok(freed)
    }

    /// Gives the catalogue's latest commit, unless the witness saw a later one.
    fn verify_witness(&self) -> Result<u64> {
        // The witness is read first, since a writer writes it last.
        let witness = Witness::read(&self.folder)?;
        let commit = self.catalogue.read(|tx| Ok(tx.totals()?.commit))?;
        if witness.is_some_and(|witness| witness.commit > commit) {
            return Err(Fault::Behind);
        }
        Ok(commit)
    }

    fn survey(&self) -> Result<Survey> {
        self.catalogue.read(|tx| Survey::new(tx, &self.folder))
    }

    /// Each removal is made durable, lest it be undone and taken for part of the next commit.
    fn clear(&self, survey: &Survey) -> Result<u64> {
        let folder = &self.folder;
        let mut freed = 0;
        for (path, len) in &survey.tails {
            freed += len_of(path)? - len;
            folder.disk.truncate(path, *len).at(path)?;
            folder.sync_file(path)?;
        }
        for &number in &survey.segments {
            freed += folder.remove_segment(number)?;
        }
        survey.unexplained.iter().try_for_each(|path| folder.move_aside(path))?;
        Ok(freed)
    }

    /// Removes the bodies of revisions that their inbox has not reached.
    fn clear_uncommitted_bodies(&self) -> Result<u64> {
        let inboxes = self.catalogue.read(|tx| tx.inboxes())?;
        let last_seqs: HashMap<_, _> =
            inboxes.iter().map(|inbox| (inbox.number, inbox.last_seq)).collect();
        let mut freed = 0;
        for (path, name) in Folder::files_in(&self.folder.bodies())? {
            if let Name::Body(BodyName { inbox, revision, .. }) = name
                && last_seqs.get(&inbox).is_none_or(|&last_seq| revision > last_seq)
            {
                freed += len_of(&path)?;
                self.folder.remove(&path)?;
            }
        }
        Ok(freed)
    }
}

/// Commits, of each inbox's records and of the deletions, those before the first that is torn.
/// It fails if the catalogue already has part of one.
fn adopt(tx: &Tx<'_>, folder: &Folder, mut survey: Survey) -> Result<()> {
    let mut files = Files::new(folder);
    survey.labels.sort_by_key(|label| (label.inbox, label.entry.revision));
    let mut segments = BTreeSet::new();
    for labels in survey.labels.chunk_by(|a, b| a.inbox == b.inbox) {
        for label in labels {
            if !adopt_record(tx, &mut files, label)? {
                break;
            }
            segments.insert(label.entry.segment);
        }
    }
    for tombstone in &survey.tombstones {
        // The `seq` 0 marks an id that was withdrawn before any record had it.
        let expected = (tombstone.seq > 0).then_some(Standing::Stored(tombstone.seq));
        if tx.standing(tombstone.inbox, tombstone.id)? != expected {
            return Err(Fault::Corrupt);
        }
        // Withdrawing an id can be the first that happens to an inbox.
        let mut inbox = Inbox { number: tombstone.inbox, ..tx.inbox(tombstone.inbox_id)? };
        if let Some(entry) = bury(tx, &mut files, tombstone)? {
            inbox.last_seq += 1;
            tx.add_events(inbox.number, &[Event::removal(inbox.last_seq, &entry, tombstone.fate)])?;
        }
        tx.save_inbox(inbox)?;
        tx.edit_totals(|totals| totals.tombstones_len += Tombstone::LEN as u64)?;
    }

    // A process that was killed may have written these and not synced them.
    let parts = segments.into_iter().flat_map(|n| Part::ALL.map(|part| folder.segment(n, part)));
    let tombstones = survey.tombstones.first().map(|_| folder.tombstones());
    parts.chain(tombstones).try_for_each(|path| folder.sync_file(&path))?;
    folder.sync(&folder.segments())?;
    folder.sync(&folder.bodies())
}

/// Says whether the record is whole, and the next of its inbox.
fn adopt_record(tx: &Tx<'_>, files: &mut Files<'_>, label: &Label) -> Result<bool> {
    let entry = label.entry;
    let mut inbox = Inbox { number: label.inbox, ..tx.inbox(label.inbox_id)? };
    if entry.revision != inbox.last_seq + 1 || !files.is_intact(inbox.number, &entry)? {
        return Ok(false);
    }
    if entry.is_replacement() {
        let is_replaced = |old: &Entry| old.seq == entry.seq && old.revision < entry.revision;
        let old = tx.entry_of(inbox.number, entry.id)?.filter(is_replaced).ok_or(Fault::Corrupt)?;
        discard(tx, files, inbox.number, &old, Fate::Deleted)?;
    } else if tx.entry(inbox.number, entry.seq)?.is_some()
        || matches!(tx.standing(inbox.number, entry.id)?, Some(Standing::Stored(_)))
    {
        return Err(Fault::Corrupt);
    }
    let new = Segment::new(entry.segment, inbox);
    let mut segment = tx.segment(entry.segment)?.unwrap_or(new);
    segment.cover(&entry);
    tx.save_segment(&segment)?;
    if entry.class.index().is_some() {
        tx.add_tags(inbox.number, &entry, &files.ciphertexts(&entry)?)?;
    }
    tx.set_standing(inbox.number, entry.id, Standing::Stored(entry.seq))?;
    tx.add_entries(inbox.number, &[entry])?;
    tx.add_replacements(inbox.number, &[entry])?;
    inbox.advance(&entry);
    tx.save_inbox(inbox)?;
    Ok(true)
}
