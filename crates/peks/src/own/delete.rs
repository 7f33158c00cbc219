//! Deleting files, so that they stay deleted.
//!
//! A store remembers the id of a deleted record, and a sender then skips it. But ids differ from
//! one inbox to the next. So the owner also keeps the marks in a note, from which a copy of the
//! inbox learns the ids that it must refuse.
//!
//! Another sender's copy of a mail has another mark. So a second note lists what the deleted mails
//! are, and the owner hides and erases such a copy on meeting it.

use std::collections::BTreeSet;
use std::sync::Arc;

use peks_record::RecordId;
use peks_seal::{ContentId, Mark, Note, Statement, Topic};
use peks_store::{Error as StoreError, Presence};
use peks_text::Query;

use super::chunks::Chunks;
use super::notes::{MAX_LOOSE_NOTES, is_own};
use super::omissions::Omissions;
use super::source::Source;
use super::{File, Owner, Record, SearchOptions};
use crate::Error;
use crate::place::IDS_A_CALL;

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
    /// may be a part of a deleted log, [`Error::Incomplete`] names it. A mail goes with all its copies.
    ///
    /// A local store and this device's index remove their bytes from the disk at once, and a server
    /// at a later compaction.
    pub fn delete(&self, ids: &[impl AsRef<str>]) -> Result<Vec<RecordId>, Error> {
        let mut chunks = Chunks::new(self.source_for_ids()?);
        let mut files = Vec::new();
        let mut record_ids = Vec::new();
        let mut marks = BTreeSet::new();
        let mut mails = BTreeSet::new();
        for id in ids {
            match self.target(&mut chunks, id.as_ref())? {
                Target::File(id, records) => {
                    files.push(id);
                    record_ids.extend(records.iter().map(|record| record.id()));
                    marks.extend(records.iter().map(|record| record.metadata.draft.mark));
                    let merged =
                        records.iter().filter_map(|record| record.merged_by(self.key.inbox()));
                    marks.extend(merged.flat_map(|merged| merged.covered()));
                    mails.extend(true_claim(&*chunks.source, &records)?);
                }
                Target::Unreadable(id) => {
                    files.push(id);
                    record_ids.push(id);
                }
            }
        }
        for copy in chunks.source.copies(&mails)? {
            if marks.insert(copy.metadata.draft.mark) {
                record_ids.push(copy.id());
            }
        }

        // The notes come first, since the marks go with the records. But a full store takes no
        // note, and deleting is how it gets room, so a failure is tried again afterwards.
        let is_noted = self.note_deletions(&marks, &mails).is_ok();
        self.delete_records(&record_ids)?;
        if !is_noted {
            self.note_deletions(&marks, &mails).map_err(|cause| Error::Unnoted(Box::new(cause)))?;
        }
        self.erase_from_index().map_err(|cause| Error::StillIndexed(Box::new(cause)))?;

        match chunks.omissions.ids.iter().find(|id| !record_ids.contains(id)) {
            Some(&id) => Err(Error::Incomplete(id)),
            None => Ok(files),
        }
    }

    /// Deletes just those of these records that are stored, and returns their ids.
    ///
    /// It is for records that were reported as unreadable. A store can say that of a sound one, so
    /// this takes no other chunk or copy along, and signs no note that would excuse the loss.
    pub fn delete_unreadable(&self, ids: &[RecordId]) -> Result<Vec<RecordId>, Error> {
        let presences = self.store()?.presence_of_ids(self.key.inbox(), ids)?;
        let stored = ids.iter().zip(presences).filter(|(_, is)| *is == Presence::Stored);
        let stored: Vec<_> = stored.map(|(&id, _)| id).collect();
        self.delete_records(&stored)?;
        self.erase_from_index().map_err(|cause| Error::StillIndexed(Box::new(cause)))?;
        Ok(stored)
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

    /// Removes copies that have arrived of mails which the owner had deleted.
    pub(super) fn erase_unwanted(&self, ids: &[RecordId]) -> Result<(), Error> {
        let presences = self.store()?.presence_of_ids(self.key.inbox(), ids)?;
        let mut marks = BTreeSet::new();
        for (id, _) in ids.iter().zip(presences).filter(|(_, is)| *is == Presence::Stored) {
            // Since it was read, it may have been deleted and then put `again` under the same id.
            let draft = self.open(&self.locate(&id.to_string())?, None)?.0.metadata.draft;
            marks.extend((!draft.is_revived).then_some(draft.mark));
        }
        // A full store takes no note, and the one of the deleted mails still hides every copy.
        let _ = self.note_deletions(&marks, &BTreeSet::new());
        self.delete_records(&Vec::from_iter(marks.iter().map(|mark| mark.id(self.key.inbox()))))
    }

    /// Takes out of a query's files, and gives, the mails of which some copy is no hit. Copies differ
    /// in their source, keywords and arrival, and [deleting](Self::delete) a mail takes them all.
    pub fn take_partial_hits(
        &self,
        files: &mut Vec<File>,
        query: &Query,
        options: &SearchOptions,
    ) -> Result<Vec<File>, Error> {
        let Some(source) = files.first().map(|file| file.source.clone()) else {
            return Ok(Vec::new());
        };
        let mails: BTreeSet<_> = files.iter().filter_map(|file| file.first().claim()).collect();
        let mut copies = source.copies(&mails)?;
        if copies.len() <= mails.len() {
            return Ok(Vec::new());
        }
        copies.retain(|copy| options.since.is_some() && copy.arrived() < options.since);
        let everywhere = &SearchOptions { scan: true, ..SearchOptions::default() };
        copies.extend(source.matching(&query.negated(), everywhere, &mut Omissions::default())?);
        let partial: BTreeSet<_> = copies.iter().filter_map(|copy| copy.claim()).collect();
        let is_partial =
            |file: &mut File| file.first().claim().is_some_and(|id| partial.contains(&id));
        Ok(files.extract_if(.., is_partial).collect())
    }

    /// Removes records from the store, and from the disk if the store is local.
    pub(super) fn delete_records(&self, ids: &[RecordId]) -> Result<(), Error> {
        self.delete_ids(ids)?;
        if ids.is_empty() { Ok(()) } else { self.store()?.compact_if_local() }
    }

    /// Removes records or notes, and leaves their bytes to a later compaction.
    pub(super) fn delete_ids(&self, ids: &[RecordId]) -> Result<(), Error> {
        for ids in ids.chunks(IDS_A_CALL) {
            self.store()?.delete(self.key.inbox(), ids)?;
        }
        Ok(())
    }

    fn note_deletions(
        &self,
        marks: &BTreeSet<Mark>,
        mails: &BTreeSet<ContentId>,
    ) -> Result<(), Error> {
        // A merged note has a new time, so it must leave out what has been put again by then.
        let are_gone = |marks: Vec<Mark>| {
            let presences = self.store()?.presence_of(self.key.inbox(), marks.iter().copied())?;
            let gone = marks.into_iter().zip(presences).filter(|(_, is)| *is != Presence::Stored);
            Ok(gone.map(|(mark, _)| mark).collect())
        };
        self.note_list(Topic::Records, marks, Statement::Deleted, are_gone, |statement| {
            if let Statement::Deleted(marks) = statement { Some(marks) } else { None }
        })?;
        self.note_list(Topic::DeletedMail, mails, Statement::DeletedMail, Ok, |statement| {
            if let Statement::DeletedMail(mails) = statement { Some(mails) } else { None }
        })
    }

    /// Adds to a list that lies in notes, and merges earlier notes so that their number stays small.
    fn note_list<T: Copy + Ord>(
        &self,
        topic: Topic,
        items: &BTreeSet<T>,
        to_statement: fn(Vec<T>) -> Statement,
        still_holding: impl Fn(Vec<T>) -> Result<Vec<T>, Error>,
        items_of: fn(&Statement) -> Option<&Vec<T>>,
    ) -> Result<(), Error> {
        if items.is_empty() {
            return Ok(());
        }
        // A note that does not open stays as it is, so nothing is lost by passing over it.
        let notes = self.direct().read_notes(topic, is_own(self), &mut Omissions::default())?;
        let lists =
            notes.iter().filter_map(|n| Some((n.id, items_of(&n.signed.note().statement)?)));
        let mut loose: Vec<_> = lists.filter(|(_, list)| list.len() < FULL_NOTE_MARKS).collect();
        if loose.len() < MAX_LOOSE_NOTES {
            loose.clear();
        }

        let mut all = items.clone();
        all.extend(still_holding(loose.iter().flat_map(|(_, list)| *list).copied().collect())?);
        let all = Vec::from_iter(all);
        self.write_notes(all.chunks(Note::MAX_MARKS).map(|part| to_statement(part.into())))?;
        // Only notes that were read go, so another device that deletes meanwhile loses nothing.
        self.delete_ids(&Vec::from_iter(loose.iter().map(|&(id, _)| id)))
    }
}

/// The mail that a file is, if its body bears that out. A forgery must take no mail with it.
fn true_claim(
    source: &(dyn Source + 'static),
    records: &[Arc<Record>],
) -> Result<Option<ContentId>, Error> {
    let [record] = records else { return Ok(None) };
    match source.check_claim(record) {
        Ok(()) => Ok(record.claim()),
        Err(Error::Record { .. } | Error::Store(StoreError::Broken(_))) => Ok(None),
        Err(error) => Err(error),
    }
}
