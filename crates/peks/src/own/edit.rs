//! The owner's own word on folders, flags and tags, which beats any sender's.

use std::collections::BTreeMap;

use peks_record::RecordId;
use peks_seal::filing::{Attribute, Edit};
use peks_seal::{ContentId, Statement, Topic};
use peks_text::Flag;

use super::notes::{MAX_LOOSE_NOTES, is_own};
use super::omissions::Omissions;
use super::{File, Owner};
use crate::Error;
use crate::send::seal::next_counter;

/// A note that names this many documents is merged again only once most edits have been overtaken.
const FULL_NOTE_IDS: usize = 4096;

impl Owner {
    /// Gives files some flags or tags, or with `false` takes those away, on every device. Returns
    /// how many of the files that changes.
    ///
    /// What a sender later says of such a flag no longer counts for those files.
    pub fn tag(&self, files: &[File], changes: &[(Flag, bool)]) -> Result<usize, Error> {
        let Some(first) = files.first() else { return Ok(0) };
        // Without a note that is lost, the worst is an edit that was not needed.
        let filing = first.source.filing(&mut Omissions::default())?;
        let time = next_counter(filing.last_edit);
        // Of two changes to one flag, the later counts.
        let changes: BTreeMap<&Flag, bool> = changes.iter().map(|(flag, is)| (flag, *is)).collect();
        let mut edits = BTreeMap::<&Flag, Vec<ContentId>>::new();
        let mut changed = 0;
        for file in files {
            let record = file.first();
            let state = filing.state_of(record);
            let has = |flag, is_set| {
                let mut sets = state.folders.values().chain([&state.flags]);
                sets.all(|flags| flags.contains(flag) == is_set)
            };
            changed += usize::from(changes.iter().any(|(flag, &is_set)| !has(flag, is_set)));
            // What is so only by a sender's word still needs the owner's, or it would not last.
            let is_said =
                |flag, is_set| filing.edited_flag(record.content_id(), flag) == Some(is_set);
            let due: Vec<_> =
                changes.iter().filter(|&(flag, &is_set)| !is_said(flag, is_set)).collect();
            // A tag that is meant for a forgery must not reach the mail that it claims to be.
            if !due.is_empty() && !file.source.has_checked_claims() {
                file.source.check_claim(record)?;
            }
            due.into_iter()
                .for_each(|(flag, _)| edits.entry(flag).or_default().push(record.content_id()));
        }
        let edit = |(flag, ids): (&Flag, _)| Edit {
            time,
            attribute: Attribute::Flag(flag.clone()),
            is_set: changes[flag],
            ids,
        };
        self.write_edits(edits.into_iter().map(edit).collect(), filing.own_notes)?;
        Ok(changed)
    }

    /// Stores edits. `earlier_notes` is about how many notes of edits the owner has already.
    pub(super) fn write_edits(&self, edits: Vec<Edit>, earlier_notes: usize) -> Result<(), Error> {
        if edits.is_empty() {
            return Ok(());
        }
        self.write_notes(Edit::into_parts(compacted(&edits)).into_iter().map(Statement::Edits))?;
        if earlier_notes >= MAX_LOOSE_NOTES { self.merge_edits() } else { Ok(()) }
    }

    /// Replaces notes by fewer, so that reading them takes no longer as the inbox ages.
    fn merge_edits(&self) -> Result<(), Error> {
        // A note that does not open stays as it is, so nothing is lost by passing over it.
        let notes =
            self.direct().read_notes(Topic::Edits, is_own(self), &mut Omissions::default())?;
        let mut notes: Vec<(RecordId, &[Edit])> = (notes.iter())
            .filter_map(|stored| match &stored.signed.note().statement {
                Statement::Edits(edits) => Some((stored.id, &edits[..])),
                _ => None,
            })
            .collect();
        let len = |edits: &[Edit]| edits.iter().map(|edit| edit.ids.len()).sum::<usize>();
        let merge =
            |notes: &[(RecordId, &[Edit])]| compacted(notes.iter().flat_map(|(_, edits)| *edits));

        let mut merged = merge(&notes);
        if 2 * len(&merged) > notes.iter().map(|(_, edits)| len(edits)).sum() {
            notes.retain(|(_, edits)| len(edits) < FULL_NOTE_IDS);
            if notes.len() < MAX_LOOSE_NOTES {
                return Ok(());
            }
            merged = merge(&notes);
        }
        self.write_notes(Edit::into_parts(merged).into_iter().map(Statement::Edits))?;
        // Only notes that were read go, so another device that edits meanwhile loses nothing.
        self.delete_ids(&Vec::from_iter(notes.iter().map(|&(id, _)| id)))
    }
}

/// The same edits, without what later ones have overtaken.
fn compacted<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Vec<Edit> {
    let mut latest = BTreeMap::<(&Attribute, ContentId), (u64, bool)>::new();
    for edit in edits {
        for &id in &edit.ids {
            let kept = latest.entry((&edit.attribute, id)).or_default();
            *kept = (edit.time, edit.is_set).max(*kept);
        }
    }
    let mut grouped = BTreeMap::<(u64, &Attribute, bool), Vec<ContentId>>::new();
    for ((attribute, id), (time, is_set)) in latest {
        grouped.entry((time, attribute, is_set)).or_default().push(id);
    }
    let edit = |((time, attribute, is_set), ids): ((_, &Attribute, _), _)| Edit {
        time,
        attribute: attribute.clone(),
        is_set,
        ids,
    };
    grouped.into_iter().map(edit).collect()
}
