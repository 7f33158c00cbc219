//! Deleting files, so that they stay deleted.
//!
//! A store remembers the id of a deleted record, and a sender then skips it. But ids differ from
//! one inbox to the next. So the owner also keeps the marks in a note, from which a copy of the
//! inbox learns the ids that it must refuse.

use std::collections::BTreeSet;
use std::sync::Arc;

use peks_record::RecordId;
use peks_seal::{Mark, Note, SignedNote, Statement};
use peks_store::{Error as StoreError, Presence};

use super::chunks::Chunks;
use super::omissions::Omissions;
use super::{Owner, Record};
use crate::Error;
use crate::place::IDS_A_CALL;
use crate::secret::random_mark;
use crate::send::seal::next_counter;

/// Once there are this many notes of deletions that are not full, the next one takes them in.
const MAX_LOOSE_NOTES: usize = 16;
/// A note with this many marks is not merged again, so that an `rm` never rewrites many.
const FULL_NOTE_MARKS: usize = 10_000;

/// What deleting one file takes.
enum Target {
    /// Its id, and its records in the order in which to delete them.
    File(RecordId, Vec<Arc<Record>>),
    /// A record of which only the id is known.
    Unreadable(RecordId),
}

impl Owner {
    /// Deletes the files with these ids or beginnings of ids, or none if an id is wrong, and
    /// returns their full ids. A record that does not open can be deleted too. If one that is left
    /// may be a part of a deleted log, [`Error::Incomplete`] names it.
    ///
    /// A local store and this device's index remove their bytes from the disk at once, and a server
    /// at a later compaction.
    pub fn delete(&self, ids: &[impl AsRef<str>]) -> Result<Vec<RecordId>, Error> {
        let mut chunks = Chunks::new(self.source_for_ids()?);
        let mut files = Vec::new();
        let mut record_ids = Vec::new();
        let mut marks = BTreeSet::new();
        for id in ids {
            match self.target(&mut chunks, id.as_ref())? {
                Target::File(id, records) => {
                    files.push(id);
                    record_ids.extend(records.iter().map(|record| record.id()));
                    marks.extend(records.iter().map(|record| record.metadata.draft.mark));
                }
                Target::Unreadable(id) => {
                    files.push(id);
                    record_ids.push(id);
                }
            }
        }

        // The note comes first, since the marks go with the records. But a full store takes no
        // note, and deleting is how it gets room, so a failure is tried again afterwards.
        let is_noted = self.note_deletions(&marks).is_ok();
        for ids in record_ids.chunks(IDS_A_CALL) {
            self.store()?.delete(self.key.inbox(), ids)?;
        }
        self.store()?.compact_if_local()?;
        if !is_noted {
            self.note_deletions(&marks).map_err(|cause| Error::Unnoted(Box::new(cause)))?;
        }
        self.erase_from_index().map_err(|cause| Error::StillIndexed(Box::new(cause)))?;

        match chunks.omissions.ids.iter().find(|id| !record_ids.contains(id)) {
            Some(&id) => Err(Error::Incomplete(id)),
            None => Ok(files),
        }
    }

    fn target(&self, chunks: &mut Chunks, id: &str) -> Result<Target, Error> {
        let error = match chunks.file(id) {
            Ok(file) => {
                let mut records = chunks.superseded_roots(&file)?;
                // The first chunk goes last, so that the same id can finish an interrupted deletion.
                records.extend(file.own.into_iter().rev());
                return Ok(Target::File(file.id, records));
            }
            Err(Error::Record { id, .. } | Error::Incomplete(id)) => {
                return Ok(Target::Unreadable(id));
            }
            Err(error) => error,
        };
        // A damaged record or a note cannot be looked up, so only its full id names it.
        let Ok(id) = id.parse() else { return Err(error) };
        let is_there = match error {
            Error::Store(StoreError::Broken(_)) => true,
            Error::UnknownId(_) => {
                self.store()?.presence(self.key.inbox(), &[id])? == [Presence::Stored]
            }
            _ => false,
        };
        if is_there { Ok(Target::Unreadable(id)) } else { Err(error) }
    }

    /// Writes the marks in notes, and merges earlier notes so that their number stays small.
    fn note_deletions(&self, marks: &BTreeSet<Mark>) -> Result<(), Error> {
        if marks.is_empty() {
            return Ok(());
        }
        let inbox = self.key.inbox();
        // A note that does not open stays as it is, so nothing is lost by passing over it.
        let is_own = |note: &SignedNote| note.writer() == inbox.into();
        let notes = self.direct().read_notes(is_own, &mut Omissions::default())?;
        let mut last_counter = 0;
        let mut loose = Vec::new();
        for stored in &notes {
            let note = stored.signed.note();
            last_counter = last_counter.max(note.counter);
            if let Statement::Deleted(marks) = &note.statement
                && marks.len() < FULL_NOTE_MARKS
            {
                loose.push((stored.id, marks));
            }
        }
        if loose.len() < MAX_LOOSE_NOTES {
            loose.clear();
        }

        let mut all = marks.clone();
        all.extend(loose.iter().flat_map(|(_, marks)| *marks));
        let identity = self.key.identity();
        let key = self.key.public_key()?;
        for marks in Vec::from_iter(all).chunks(Note::MAX_MARKS) {
            last_counter = next_counter(last_counter);
            let statement = Statement::Deleted(marks.to_vec());
            let note = Note { mark: random_mark(), inbox, counter: last_counter, statement };
            self.store()?.put_note(&note.sign(&identity), &key)?;
        }
        // Only notes that were read go, so another device that deletes meanwhile loses nothing.
        let merged: Vec<RecordId> = loose.iter().map(|&(id, _)| id).collect();
        for ids in merged.chunks(IDS_A_CALL) {
            self.store()?.delete(inbox, ids)?;
        }
        Ok(())
    }
}
