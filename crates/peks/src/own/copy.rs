//! Sealing an inbox again, for another key, suite or server.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use peks_record::RecordId;
use peks_seal::filing::{Edit, Sightings};
use peks_seal::{Draft, Note, SenderSecret, SignedNote, Statement, Topic};
use peks_store::Presence;
use peks_text::extract::Extracted;
use peks_text::mail::Mail;
use zeroize::Zeroizing;

use super::fetch::Blamed;
use super::notes::StoredNote;
use super::omissions::Omissions;
use super::{File, Owner, Record};
use crate::place::IDS_A_CALL;
use crate::send::extract::Body;
use crate::send::seal::next_counter;
use crate::send::upload::{MAX_BATCHED_LEN, Uploader};
use crate::{Error, Event, Provenance, Report, Sender};

impl Owner {
    /// Copies files into a sender's inbox, with no plaintext on disk. To move a whole inbox, call
    /// [`copy_deletions`](Self::copy_deletions) as well.
    ///
    /// A copy has the id that the original's sender would give it there. So running this again
    /// copies only what is missing, and senders that change keys store nothing twice. It keeps the
    /// original's time of arrival, its folders, flags and tags, and the notes that speak of it.
    pub fn copy(
        &self,
        files: &[File],
        to: &Sender,
        mut progress: impl FnMut(Event<'_>),
    ) -> Result<Report, Error> {
        let other_copies = other_copies(files)?;
        let all = files.iter().chain(&other_copies);
        let total = all.clone().fold(0, |total: u64, file| total.saturating_add(file.size()));
        progress(Event::Total(total));
        let mut uploader = Uploader::new(to, false, Some(total), &mut progress);
        let parts: Vec<(&File, &Record)> =
            all.flat_map(|file| file.parts.iter().map(move |r| (file, &**r))).collect();
        for parts in parts.chunks(IDS_A_CALL) {
            let drafts = parts
                .iter()
                .map(|&(file, record)| Ok((self.draft_of(file, record)?, (file, record))));
            for (draft, (file, record)) in
                uploader.missing(drafts.collect::<Result<_, Error>>()?)?
            {
                match copy_record(file, record, draft, &mut uploader) {
                    Err(
                        error
                        @ (Error::Record { .. } | Error::Content { .. } | Error::UnknownId(_)),
                    ) => uploader.fail(error),
                    other => other?,
                }
                uploader.progress.tell(Event::Read(record.size()));
            }
        }
        let report = uploader.finish()?;

        // One note may speak of many files.
        let notes: BTreeMap<_, _> =
            files.iter().flat_map(|file| &file.notes).map(|note| (note.id, note)).collect();
        notes.into_values().try_for_each(|note| copy_note(note, to))?;
        if let Some(first) = files.first() {
            let ids: BTreeSet<_> = files.iter().map(|file| file.first().content_id()).collect();
            let (sightings, edits) = first.source.filing(&mut Omissions::default())?.excerpt(&ids);
            self.tell_filing(sightings, edits, to)?;
            self.copy_proofs(first, files, to)?;
        }
        Ok(report)
    }

    /// Makes another inbox refuse what was deleted from this one, so that senders who change to its
    /// key bring nothing back. What that inbox already has stays. It also gets the folders that
    /// are empty.
    ///
    /// It is for an inbox that takes this one's place, and not for one that gets a few files.
    pub fn copy_deletions(&self, to: &Sender) -> Result<(), Error> {
        let mut omissions = Omissions::default();
        for stored in
            self.direct().read_notes(Topic::Records, SignedNote::is_by_owner, &mut omissions)?
        {
            let Statement::Deleted(marks) = &stored.signed.note().statement else { continue };
            // The store must agree. A record may have been put again since, and the owner of an
            // earlier inbox is known here by no key, so anyone could have written as one.
            let presences = self.store()?.presence_of(self.key.inbox(), marks.iter().copied())?;
            let deleted = marks.iter().zip(presences).filter(|(_, is)| *is == Presence::Deleted);
            let deleted: Vec<_> = deleted.map(|(&mark, _)| mark).collect();
            to.withdraw(&deleted)?;
            // The next copy of that inbox will need the marks in its turn.
            if !deleted.is_empty() {
                copy_note(&stored, to)?;
            }
        }
        // The listing of the files tells of the notes that this cannot read.
        let filing = self.direct().read_filing(&mut Omissions::default())?;
        self.tell_filing(filing.accounts(), filing.edits_of_folders(), to)?;
        omissions.into_result()
    }

    /// Carries over what makes the copies of signed files verifiable, and keeps the senders of merged
    /// chunks from sending the small ones again.
    fn copy_proofs(&self, first: &File, files: &[File], to: &Sender) -> Result<(), Error> {
        let parts = || files.iter().flat_map(|file| &file.parts);
        let merged = parts().filter_map(|part| part.merged_by(self.key.inbox()));
        let covered = Vec::from_iter(
            merged.flat_map(|merged| merged.covered()).map(|mark| mark.id(to.key.inbox())),
        );
        covered
            .chunks(IDS_A_CALL)
            .try_for_each(|ids| to.store.withdraw(to.key.inbox(), ids).map(drop))?;

        let omissions = &mut Omissions::default();
        first
            .source
            .heartbeats_of(files.iter(), omissions)?
            .iter()
            .try_for_each(|note| copy_note(note, to))?;
        // These come last, since an enrolment that has ended counts only for what is there before.
        let sources = parts().map(|part| peks_text::fold(&part.description().source)).collect();
        first.source.roster(omissions)?.notes_on(&sources).try_for_each(|note| copy_note(note, to))
    }

    /// Writes notes in another inbox. Those here speak of other mails too, and so cannot be copied.
    fn tell_filing(
        &self,
        sightings: Sightings,
        edits: Vec<Edit>,
        to: &Sender,
    ) -> Result<(), Error> {
        let secret = blake3::derive_key("lattice-peks 2 marks of an owner", &*self.key.index_key());
        let secret = SenderSecret::from_bytes(Zeroizing::new(secret));
        // The same words have the same mark, so that copying again adds nothing.
        let sightings = sightings.into_parts().into_iter().map(|part| {
            (secret.marker("lattice-peks 2 copied sightings", &part), Statement::Sightings(part))
        });
        let edits = Edit::into_parts(edits).into_iter().map(|part| {
            (secret.marker("lattice-peks 2 copied edits", &part), Statement::Edits(part))
        });
        let mut counter = 0;
        for (marker, statement) in sightings.chain(edits) {
            counter = next_counter(counter);
            let note = Note { mark: marker.mark(), inbox: to.key.inbox(), counter, statement };
            to.store.put_note(&note.sign(&self.key.identity()), &to.key)?;
        }
        Ok(())
    }

    /// The draft of a record's copy.
    fn draft_of(&self, file: &File, record: &Record) -> Result<Draft, Error> {
        let mut draft = record.metadata.draft.clone();
        // What a key signed after its enrolment had ended would arrive before that end.
        if record.is_signed()
            && file.source.roster(&mut Omissions::default())?.provenance(record)
                == Provenance::Claimed
        {
            draft.signature = None;
        }
        let history = &mut draft.history;
        history.first_arrival = record.arrived();
        if !history.inboxes.contains(&self.key.inbox()) {
            history.inboxes.push(self.key.inbox());
        }
        // The new store knows nothing of what the old one let expire.
        history.after_expiry = file.expired_len > 0 && record.span().start == file.expired_len;
        Ok(draft)
    }
}

/// What other senders have stored of the mails among some files. Each copy has its own keywords.
fn other_copies(files: &[File]) -> Result<Vec<File>, Error> {
    let Some(File { source, .. }) = files.first() else { return Ok(Vec::new()) };
    let mails = files.iter().filter_map(|file| file.first().claim()).collect();
    let listed: BTreeSet<RecordId> = files.iter().map(File::id).collect();
    let others = source.copies(&mails)?.into_iter().filter(|copy| !listed.contains(&copy.id()));
    Ok(others.map(|copy| File::whole(source, copy)).collect())
}

fn copy_record(
    file: &File,
    record: &Record,
    draft: Draft,
    to: &mut Uploader<'_>,
) -> Result<(), Error> {
    // What was extracted is carried over, since this program may lack the means to do it again.
    let text = if record.facts().is_extracted { file.source.text(record)? } else { None };
    if let Some(text) = &text {
        // A malformed one is this record's fault, and must not end the copy.
        Mail::from_text(record.description(), &text[..]).map_err(Error::text(record.id()))?;
    }
    let extracted = text.map(|text| Extracted { text, facts: record.facts().clone() });
    let mut plaintext = Blamed::new(file.source.body(record)?, record.id());
    if record.size() >= MAX_BATCHED_LEN {
        return to.add_large(draft, |description| match extracted {
            Some(_) => Ok(Body { extracted, ..Body::plain(plaintext) }),
            None => Body::of_stream(description, plaintext),
        });
    }
    let mut body = Vec::new();
    plaintext.read_to_end(&mut body).map_err(Error::file(&draft.description.name))?;
    to.add_extracted(draft, body, extracted)
}

/// Seals a note for another inbox, with its writer's signature as it is.
fn copy_note(note: &StoredNote, to: &Sender) -> Result<(), Error> {
    let copy = note.signed.clone().with_first_arrival(note.arrived);
    to.store.put_note(&copy, &to.key)
}
