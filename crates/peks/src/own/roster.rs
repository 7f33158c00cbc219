//! Which devices an inbox's owner has enrolled, and so whose signature a source's name stands for.
//!
//! A key that is no longer trusted can sign with any date. So where time matters, it is the order in
//! which the store took things that counts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use peks_seal::roster::Entry;
use peks_seal::testimony::{Alias, End, Hash, Merged, Signature};
use peks_seal::{SignedNote, Signer, Statement, Topic};
use peks_text::{Provenance, fold};

use super::Record;
use super::notes::StoredNote;
use super::omissions::Omissions;
use super::source::Source;
use crate::Error;

/// All that the owner's notes say of devices.
pub(super) struct Roster {
    owner: Signer,
    /// The owners of the inboxes that this is a copy of, each with when they were last adopted.
    adoptions: HashMap<Signer, Timestamp>,
    /// The digests of those of their notes that count.
    adopted_notes: HashSet<Hash>,
    pub(super) enrolments: HashMap<Signer, Enrolment>,
    /// For each enrolled name as `source:` compares it, since when a record must be signed to bear it.
    pub(super) names: HashMap<String, Timestamp>,
    /// In microseconds.
    pub(super) retention: Option<i64>,
    /// Those that count, in the order stored.
    pub(super) notes: Vec<Arc<StoredNote>>,
}

/// A key that an owner has certified for a device's name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Enrolment {
    /// The device's name.
    pub name: String,
    /// When it was made.
    pub since: Timestamp,
    pub(super) key: Signer,
    pub(super) ending: Option<Ending>,
}

/// All that a key had signed when its enrolment ended.
#[derive(Clone, Debug)]
pub(super) struct Ending {
    time: Timestamp,
    stored: Timestamp,
    pub(super) logs: HashMap<Alias, End>,
    files: HashSet<Hash>,
}

/// What stands for a record's device: its own signature, or for a merged chunk the owner's with the
/// last of the device's.
#[derive(Clone, Copy)]
pub(super) struct Signed<'a> {
    pub(super) of_record: &'a Signature,
    pub(super) of_device: &'a Signature,
    pub(super) is_merged: bool,
}

impl Enrolment {
    /// The name of its key, which tells it from another of the same device.
    pub fn id(&self) -> String {
        format!("{:.12}", self.key)
    }

    /// Whether it had not yet been ended when the store took something.
    pub(super) fn lasts_until(&self, stored: Timestamp) -> bool {
        self.ending.as_ref().is_none_or(|ending| stored <= ending.stored)
    }

    /// When it was ended, if it was.
    pub fn until(&self) -> Option<Timestamp> {
        self.ending.as_ref().map(|ending| ending.time)
    }
}

impl dyn Source {
    /// It is read once, and only the first caller learns of the notes that could not be.
    pub(super) fn roster(&self, omissions: &mut Omissions) -> Result<Arc<Roster>, Error> {
        if let Some(roster) = self.cache().roster.get() {
            return Ok(roster.clone());
        }
        let notes = self.read_notes(Topic::Roster, |_| true, omissions)?;
        let roster = Arc::new(Roster::new(self.owner().key.inbox().into(), notes));
        Ok(self.cache().roster.get_or_init(|| roster).clone())
    }
}

impl Record {
    pub(super) fn signed(&self) -> Option<Signed<'_>> {
        let draft = &self.metadata.draft;
        let of_record = draft.signature.as_deref()?;
        let of_device =
            draft.merged.as_ref().map_or(Some(of_record), |merged| merged.last.as_ref())?;
        Some(Signed { of_record, of_device, is_merged: draft.merged.is_some() })
    }
}

impl Roster {
    pub(super) fn new(owner: Signer, mut notes: Vec<Arc<StoredNote>>) -> Self {
        let mut roster = Self {
            owner,
            adoptions: HashMap::new(),
            adopted_notes: HashSet::new(),
            enrolments: HashMap::new(),
            names: HashMap::new(),
            retention: None,
            notes: Vec::new(),
        };
        notes.sort_by_key(|note| note.stored);
        for note in notes.iter().filter(|note| note.signed.writer() == owner) {
            if let Some(Entry::Adopted { notes, .. }) = entry_of(&note.signed) {
                roster.adopted_notes.extend(notes);
            }
        }
        notes.retain(|note| entry_of(&note.signed).is_some() && roster.is_owners(&note.signed));
        for note in &notes {
            if let Some(Entry::Adopted { owner, .. }) = entry_of(&note.signed) {
                roster.adoptions.insert(*owner, note.stored);
            }
        }
        roster.notes = notes;

        let mut notes = roster.notes.clone();
        notes.sort_by_key(|note| note.signed.note().counter);
        notes.iter().for_each(|note| roster.enrol(note));
        notes.iter().for_each(|note| roster.amend(note));
        roster
    }

    fn enrol(&mut self, note: &StoredNote) {
        let Some(Entry::Enrolled { name, key }) = entry_of(&note.signed) else { return };
        let since = note.written();
        self.enrolments
            .insert(*key, Enrolment { name: name.clone(), since, key: *key, ending: None });
        // In a copy, all that came before the enrolment has arrived since.
        let is_copy = note.signed.first_arrival().is_some();
        self.names.entry(fold(name)).or_insert(if is_copy { note.stored } else { since });
    }

    fn amend(&mut self, note: &StoredNote) {
        match entry_of(&note.signed) {
            Some(Entry::Ended { key, logs, files }) => {
                let Some(enrolment) = self.enrolments.get_mut(key) else { return };
                // An inbox may be copied in several runs, each of which is then adopted.
                let is_copy = note.signed.first_arrival().is_some();
                let adopted = self.adoptions.get(&note.signed.writer()).filter(|_| is_copy);
                enrolment.ending.get_or_insert_with(|| Ending {
                    time: note.written(),
                    stored: adopted.map_or(note.stored, |&adopted| adopted.max(note.stored)),
                    logs: logs.iter().map(|end| (end.log, *end)).collect(),
                    files: files.iter().copied().collect(),
                });
            }
            Some(Entry::Retention(retention)) => self.retention = *retention,
            _ => {}
        }
    }

    /// Whether the owner has written a note, or has adopted it.
    pub(super) fn is_owners(&self, note: &SignedNote) -> bool {
        note.writer() == self.owner || self.adopted_notes.contains(&note.digest())
    }

    /// What a chunk has taken the place of, if an owner has merged it.
    pub(super) fn merged_by_owner<'r>(&self, chunk: &'r Record) -> Option<&'r Merged> {
        let merged = chunk.metadata.draft.merged.as_deref()?;
        self.may_merge(chunk.signer()?, chunk.stored).then_some(merged)
    }

    fn may_merge(&self, signer: Signer, stored: Option<Timestamp>) -> bool {
        let adopted = self.adoptions.get(&signer);
        signer == self.owner || adopted.is_some_and(|&adopted| stored <= Some(adopted))
    }

    pub(super) fn provenance(&self, record: &Record) -> Provenance {
        if self.enrolment_of(record).is_some() {
            Provenance::Verified
        } else if self.names.contains_key(&fold(&record.description().source)) {
            Provenance::Claimed
        } else {
            Provenance::Anonymous
        }
    }

    /// The enrolment under which a record is signed, if its signature is sound and counts.
    pub(super) fn enrolment_of(&self, record: &Record) -> Option<&Enrolment> {
        self.enrolment_for(record.signed()?, record.signer()?, record.stored)
    }

    /// The same, given who has made the record's own signature, and when the store took it.
    pub(super) fn enrolment_for(
        &self,
        signed: Signed<'_>,
        signer: Signer,
        stored: Option<Timestamp>,
    ) -> Option<&Enrolment> {
        let enrolment = self.enrolments.get(&signed.of_device.claimed_signer())?;
        let testimony = &signed.of_record.testimony;
        let is_in_time = enrolment.ending.as_ref().is_none_or(|ending| match testimony.chunk {
            Some(chunk) => {
                let end = chunk.offset.saturating_add(testimony.len);
                let is_within = ending.logs.get(&chunk.log).is_some_and(|last| end <= last.len);
                is_within && stored <= Some(ending.stored)
            }
            None => ending.files.contains(&testimony.digest()),
        });
        let is_vouched_for = !signed.is_merged || self.may_merge(signer, stored);
        (testimony.source == enrolment.name && is_in_time && is_vouched_for).then_some(enrolment)
    }

    /// The notes that bear on the records of some sources.
    pub(super) fn notes_on(
        &self,
        sources: &BTreeSet<String>,
    ) -> impl Iterator<Item = &Arc<StoredNote>> {
        let is_of =
            |key| self.enrolments.get(key).is_some_and(|of| sources.contains(&fold(&of.name)));
        let bears_on_any = self.names.keys().any(|name| sources.contains(name));
        self.notes.iter().filter(move |note| match entry_of(&note.signed) {
            Some(Entry::Enrolled { key, .. } | Entry::Ended { key, .. }) => is_of(key),
            _ => bears_on_any,
        })
    }
}

fn entry_of(note: &SignedNote) -> Option<&Entry> {
    if let Statement::Roster(entry) = &note.note().statement { Some(entry) } else { None }
}
