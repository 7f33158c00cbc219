//! Reading an inbox's notes, and what they add to a list of files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_seal::{Authority, ContentId, Mark, Note, SignedNote, Statement, Topic};
use peks_store::Hit;
use peks_text::Format;
use rayon::prelude::*;

use super::omissions::Omissions;
use super::source::Source;
use super::{File, Owner};
use crate::Error;
use crate::secret::random_mark;
use crate::send::seal::next_counter;

/// Once an owner has this many small notes of one kind, they are merged.
pub(super) const MAX_LOOSE_NOTES: usize = 16;

/// A note whose signature is valid. Whether its writer has a say is for its reader to ask.
pub(super) struct StoredNote {
    pub(super) id: RecordId,
    /// When it first arrived in any inbox.
    pub(super) arrived: Timestamp,
    /// When it came to this store.
    pub(super) stored: Timestamp,
    pub(super) signed: SignedNote,
}

/// Tells the notes that this owner has written for this inbox. The recipient of a copy has others.
pub(super) fn is_own(owner: &Owner) -> impl Fn(&SignedNote) -> bool {
    let inbox = owner.key.inbox();
    move |note| note.writer() == inbox.into() && note.note().inbox == inbox
}

impl Owner {
    /// Signs and stores a note for each statement.
    pub(super) fn write_notes(
        &self,
        statements: impl Iterator<Item = Statement>,
    ) -> Result<(), Error> {
        let inbox = self.key.inbox();
        let identity = self.key.identity();
        let key = self.key.public_key()?;
        let mut counter = 0;
        for statement in statements {
            counter = next_counter(counter);
            let note = Note { mark: random_mark(), inbox, counter, statement };
            self.store()?.put_note(&note.sign(&identity), &key)?;
        }
        Ok(())
    }

    pub(super) fn open_note(&self, hit: &Hit) -> Result<StoredNote, Error> {
        let id = hit.envelope.preamble.id;
        let signed = SignedNote::open(&self.key, &hit.envelope);
        let signed = signed.map_err(|cause| Error::Record { id, cause })?;
        let arrived = signed.first_arrival().map_or(hit.arrived, |first| first.min(hit.arrived));
        Ok(StoredNote { id, arrived, stored: hit.arrived, signed })
    }
}

impl StoredNote {
    /// When its writer says that it was written.
    pub(super) fn written(&self) -> Timestamp {
        let counter = self.signed.note().counter.try_into().ok();
        counter.and_then(|time| Timestamp::from_microsecond(time).ok()).unwrap_or(Timestamp::MAX)
    }

    /// The mails that this owner has deleted by it.
    pub(super) fn deleted_mail(&self, owner: &Owner) -> &[ContentId] {
        match &self.signed.note().statement {
            Statement::DeletedMail(ids) if is_own(owner)(&self.signed) => ids,
            _ => &[],
        }
    }
}

impl dyn Source {
    /// The notes of a topic that are of interest, in the order stored. Any sender can store
    /// notes, so the others are not kept in memory.
    pub(super) fn read_notes(
        &self,
        topic: Topic,
        is_of_interest: impl Fn(&SignedNote) -> bool,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<StoredNote>>, Error> {
        let mut notes = Vec::new();
        self.notes(topic, omissions, &mut |sealed, omissions| {
            let open = |hit| self.owner().open_note(hit);
            // A few are opened sooner than the pool's threads start.
            let opened: Vec<_> = if sealed.len() <= 4 {
                sealed.iter().map(open).collect()
            } else {
                sealed.par_iter().map(open).collect()
            };
            for note in opened {
                match note {
                    Ok(note) if is_of_interest(&note.signed) => notes.push(Arc::new(note)),
                    Ok(_) => {}
                    Err(error) => omissions.add_unreadable(error),
                }
            }
        })?;
        Ok(notes)
    }

    /// The heartbeats that speak of some logs.
    pub(super) fn heartbeats_of<'a>(
        &self,
        logs: impl Iterator<Item = &'a File>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<StoredNote>>, Error> {
        let signed = logs.filter_map(|log| log.last().signed());
        let logs: HashSet<_> = signed
            .filter_map(|by| {
                Some((by.of_device.claimed_signer(), by.of_device.testimony.chunk?.log))
            })
            .collect();
        if logs.is_empty() {
            return Ok(Vec::new());
        }
        let is_of_one = |note: &SignedNote| match &note.note().statement {
            Statement::Heartbeat(beat) => logs.contains(&(note.writer(), beat.end.log)),
            _ => false,
        };
        self.read_notes(Topic::Heartbeats, is_of_one, omissions)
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
        let versions: HashSet<Mark> =
            namesakes.iter().flatten().map(|&at| files[at].first().metadata.draft.mark).collect();
        let logs: HashSet<Mark> = files.iter().flat_map(names_of_log).collect();
        let is_of_interest = |signed: &SignedNote| match &signed.note().statement {
            Statement::Current { marks, .. } => marks.iter().any(|mark| versions.contains(mark)),
            Statement::Gap(gap) => logs.contains(&gap.log),
            _ => false,
        };
        let notes = self.read_notes(Topic::Records, is_of_interest, omissions)?;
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
            let names = names_of_log(file);
            let about_it: Vec<_> =
                names.iter().filter_map(|log| by_log.get(log)).flatten().collect();
            if about_it.is_empty() {
                continue;
            }
            let authority = self.authority(file);
            for &(gap, note) in about_it {
                if authority.accepts(&note.signed) {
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
                let authority = self.authority(version);
                let mark = version.first().metadata.draft.mark;
                let about_it = current.get(&mark).into_iter().flatten();
                let valid = about_it.filter(|note| authority.accepts(&note.signed));
                version.notes = valid.map(|&note| note.clone()).collect();
            }
            // Without notes or copies the order stored is right, even if the store's clock was not.
            let is_plain = |version: &File| {
                let history = &version.first().metadata.draft.history;
                version.notes.is_empty() && history.first_arrival.is_none()
            };
            if versions.iter().all(is_plain) {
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

    fn authority(&self, file: &File) -> Authority {
        Authority::of(file.parts.iter().map(|part| &part.metadata.draft), self.owner().key.inbox())
    }
}

/// The marks by which a note of a gap may name a file. A loss before the first chunk names what
/// that chunk comes after.
fn names_of_log(file: &File) -> Vec<Mark> {
    match file.first().link() {
        Some(link) if link.offset == 0 => vec![link.root, link.after],
        Some(link) => vec![link.root],
        None => Vec::new(),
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
        // A note counts once for a version, however often it lists it.
        for &mark in marks.iter().collect::<HashSet<_>>() {
            current.entry(mark).or_default().push(note);
        }
    }
    current
}
