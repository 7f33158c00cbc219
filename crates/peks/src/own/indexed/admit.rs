//! Deciding whether a mail goes into the index, and whether as a copy of one that is there.
//!
//! The index checks a mail's claim whenever it reads the body. Of a large mail it reads only the text,
//! so that body is fetched once a second record claims the same. Which bodies those are depends on
//! no query.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use peks_index::{Error as IndexError, Form, Snapshot};
use peks_record::RecordId;
use peks_seal::{ContentId, Topic};

use super::prepare::Incoming;
use super::row::{self, Found, Held, Slot};
use crate::{Owner, Record};

/// What one update knows of the mails in the index.
#[derive(Default)]
pub(super) struct Admission {
    /// The low halves of the ids of the mails that it has added. A false match costs only time.
    added: HashSet<u64>,
    /// Those of them whose claims are unchecked.
    unchecked: HashMap<ContentId, Vec<Doubted>>,
    /// The records that it has had checked.
    checked: HashSet<RecordId>,
    /// The notes are read when the first mail comes.
    deleted: Option<HashSet<ContentId>>,
}

/// A record whose body must show whether it is the mail that it claims to be.
pub(super) struct Doubted {
    pub(super) slot: Slot,
    pub(super) id: RecordId,
    pub(super) size: u64,
    pub(super) claim: ContentId,
}

/// What must be done about a batch, beside adding those of it that are left.
#[derive(Default)]
pub(super) struct Verdict {
    /// Copies of deleted mails.
    pub(super) unwanted: Vec<RecordId>,
    pub(super) doubted: Vec<Doubted>,
}

impl Admission {
    /// Marks the copies in a batch, and takes out those of deleted mails. `before` is the index
    /// without what this update has added.
    pub(super) fn admit(
        &mut self,
        owner: &Owner,
        before: &Snapshot,
        batch: &mut Vec<Incoming>,
    ) -> Result<Verdict, IndexError> {
        let mut verdict = Verdict::default();
        let claims: BTreeSet<u128> =
            batch.iter().filter_map(|new| Some(new.record.claim()?.0)).collect();
        if claims.is_empty() {
            return Ok(verdict);
        }
        let deleted = self.deleted(owner, before)?;
        let unwanted = batch.extract_if(.., |new| new.record.is_among(deleted));
        verdict.unwanted.extend(unwanted.map(|new| new.record.id()));

        let mut earlier = HashMap::<u128, Vec<u64>>::new();
        for listed in before.listed_with_ids(row::MAILS, &claims)? {
            earlier.entry(listed.content_id).or_default().push(listed.position);
        }
        for new in batch {
            let Some(claim) = new.record.claim() else { continue };
            new.is_copy = !self.added.insert(claim.0 as u64);
            // A record that is upgraded takes its own place.
            let others = earlier.get(&claim.0).into_iter().flatten();
            for &position in others.filter(|&&position| position != new.slot.position) {
                new.is_copy = true;
                let held = Held::at(before, position)?;
                let slot = Slot { position, ..Slot::default() };
                if let Some(held) = held {
                    self.note_if_unchecked(slot, &held.record, held.form);
                }
            }
            self.note_if_unchecked(new.slot, &new.record, new.form());
            if new.is_copy {
                let mut doubted = self.unchecked.remove(&claim).unwrap_or_default();
                doubted.retain(|record| self.checked.insert(record.id));
                verdict.doubted.append(&mut doubted);
            }
        }
        Ok(verdict)
    }

    /// Takes in a note of deleted mails, and says whether this update may have added one of them.
    pub(super) fn add_deletions(
        &mut self,
        owner: &Owner,
        before: &Snapshot,
        ids: &[ContentId],
    ) -> Result<bool, IndexError> {
        self.deleted(owner, before)?.extend(ids);
        Ok(ids.iter().any(|id| self.added.contains(&(id.0 as u64))))
    }

    fn note_if_unchecked(&mut self, slot: Slot, record: &Record, form: Option<Form>) {
        if let Some(claim) = record.claim().filter(|_| form != Some(Form::Body)) {
            let doubted = Doubted { slot, id: record.id(), size: record.size(), claim };
            self.unchecked.entry(claim).or_default().push(doubted);
        }
    }

    fn deleted(
        &mut self,
        owner: &Owner,
        before: &Snapshot,
    ) -> Result<&mut HashSet<ContentId>, IndexError> {
        if self.deleted.is_none() {
            let rows = Found::with(before, &row::notes_key(Topic::DeletedMail as u8))?;
            // A note that does not open is a stranger's: the store would report damage to the owner's.
            let notes = rows.into_iter().filter_map(|row| owner.open_note(&row.into_note()?).ok());
            self.deleted = Some(notes.flat_map(|note| note.deleted_mail(owner).to_vec()).collect());
        }
        Ok(self.deleted.get_or_insert_default())
    }
}

/// The copies of some deleted mails that an index has, by their positions.
pub(super) fn unwanted_in(
    index: &Snapshot,
    ids: &[ContentId],
) -> Result<Vec<(u64, Arc<Record>)>, IndexError> {
    let mut unwanted = Vec::new();
    let deleted: HashSet<ContentId> = ids.iter().copied().collect();
    for listed in index.listed_with_ids(row::MAILS, &ids.iter().map(|id| id.0).collect())? {
        let held = Held::at(index, listed.position)?.filter(|held| held.record.is_among(&deleted));
        unwanted.extend(held.map(|held| (held.position, held.record)));
    }
    Ok(unwanted)
}
