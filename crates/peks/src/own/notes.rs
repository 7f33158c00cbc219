//! Reading an inbox's notes, and what they add to a list of files.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_seal::{Mark, SignedNote, Statement};
use peks_store::{Hit, Search};
use peks_text::Format;
use rayon::prelude::*;

use super::omissions::Omissions;
use super::{File, Owner};
use crate::Error;

/// A note whose signature is valid. Whether its writer has a say is for its reader to ask.
pub(super) struct StoredNote {
    pub(super) id: RecordId,
    /// When it first arrived in any inbox.
    pub(super) arrived: Timestamp,
    pub(super) signed: SignedNote,
}

impl Owner {
    /// Every note of the inbox, in the order stored.
    pub(super) fn notes(&self, omissions: &mut Omissions) -> Result<Vec<Arc<StoredNote>>, Error> {
        let mut notes = Vec::new();
        for page in self.store.search(Search::notes(self.key.inbox()))? {
            let page = page?;
            page.damaged.into_iter().for_each(|id| omissions.add_damaged(id));
            // Most inboxes have none, and should not pay for starting the pool's threads.
            if page.hits.is_empty() {
                continue;
            }
            let opened: Vec<_> = page.hits.par_iter().map(|hit| self.open_note(hit)).collect();
            for note in opened {
                match note {
                    Ok(note) => notes.push(Arc::new(note)),
                    Err(error) => omissions.add_unreadable(error),
                }
            }
        }
        Ok(notes)
    }

    fn open_note(&self, hit: &Hit) -> Result<StoredNote, Error> {
        let id = hit.envelope.preamble.id;
        let signed = SignedNote::open(&self.key, &hit.envelope);
        let signed = signed.map_err(|cause| Error::Record { id, cause })?;
        let arrived = signed.first_arrival().map_or(hit.arrived, |first| first.min(hit.arrived));
        Ok(StoredNote { id, arrived, signed })
    }

    /// Gives logs the losses that their senders have reported, and puts the versions of each file
    /// in the order in which they were last current.
    pub(super) fn annotate(
        &self,
        files: &mut [File],
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        let namesakes = namesakes(files);
        if namesakes.is_empty() && files.iter().all(|file| file.first().link().is_none()) {
            return Ok(());
        }
        let notes = self.notes(omissions)?;
        self.add_losses(files, &notes);
        self.order_versions(files, namesakes, &notes);
        Ok(())
    }

    fn add_losses(&self, files: &mut [File], notes: &[Arc<StoredNote>]) {
        let mut by_log = HashMap::<Mark, Vec<_>>::new();
        for note in notes {
            if let Statement::Gap(gap) = &note.signed.note().statement {
                by_log.entry(gap.log).or_default().push((gap, note));
            }
        }
        for file in files {
            let Some(&link) = file.first().link() else { continue };
            // A loss before the first chunk names what that chunk comes after.
            let names = [Some(link.root), (link.offset == 0).then_some(link.after)];
            for &(gap, note) in names.iter().flatten().filter_map(|log| by_log.get(log)).flatten() {
                // A log that began in format 1 names its sender only in its later chunks.
                if note.signed.speaks_for(&file.last().metadata.draft, self.key.inbox()) {
                    file.add_loss(gap);
                    file.notes.push(note.clone());
                }
            }
        }
    }

    fn order_versions(
        &self,
        files: &mut [File],
        namesakes: Vec<Vec<usize>>,
        notes: &[Arc<StoredNote>],
    ) {
        let current = current_versions(notes);
        for positions in namesakes {
            let mut versions: Vec<File> = positions.iter().map(|&at| files[at].clone()).collect();
            for version in &mut versions {
                let draft = &version.first().metadata.draft;
                let about_it = current.get(&draft.mark).into_iter().flatten();
                let valid = about_it.filter(|note| note.signed.speaks_for(draft, self.key.inbox()));
                version.notes = valid.map(|&note| note.clone()).collect();
            }
            if versions.iter().all(|version| version.notes.is_empty()) {
                continue;
            }
            // A note makes a version current as of its own arrival, so a later version wins again.
            versions.sort_by_key(|version| {
                let noted = version.notes.iter().map(|note| note.arrived).max();
                version.first().arrived().max(noted)
            });
            for (at, version) in positions.into_iter().zip(versions) {
                files[at] = version;
            }
        }
    }
}

/// The positions of the files that share a name, for each such name. Mail goes by its id, and the
/// versions of a log by their chunks.
fn namesakes(files: &[File]) -> Vec<Vec<usize>> {
    let mut by_name = HashMap::<&str, Vec<usize>>::new();
    for (position, file) in files.iter().enumerate() {
        let description = file.first().description();
        if description.format != Format::Mail && file.first().link().is_none() {
            by_name.entry(&description.name).or_default().push(position);
        }
    }
    by_name.into_values().filter(|positions| positions.len() > 1).collect()
}

/// For each version that is said to be current, the notes that say so and are not superseded.
fn current_versions(notes: &[Arc<StoredNote>]) -> HashMap<Mark, Vec<&Arc<StoredNote>>> {
    let mut latest = HashMap::new();
    for stored in notes {
        let note = stored.signed.note();
        if let Statement::Current { page, marks } = &note.statement {
            // A note for another inbox, whether copied or replayed, supersedes none for this one.
            let subject = (stored.signed.writer(), note.inbox, *page);
            let (kept, kept_marks) = latest.entry(subject).or_insert((stored, marks));
            if note.counter > kept.signed.note().counter {
                *kept = stored;
                *kept_marks = marks;
            }
        }
    }
    let mut current = HashMap::<Mark, Vec<_>>::new();
    for (note, marks) in latest.into_values() {
        marks.iter().for_each(|&mark| current.entry(mark).or_default().push(note));
    }
    current
}
