//! What an outsider needs beside exported logs, to check them with no key.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_file::{Access, Output, versioned};
use peks_record::InboxId;
use peks_seal::testimony::Signature;
use peks_seal::{SignedNote, Statement, Topic};
use peks_text::fold;
use peks_text::log::MAX_CHUNK_LEN;
use rayon::prelude::*;

use super::chains::Evidence;
use super::findings::{Audit, FindingKind};
use super::piece::Piece;
use crate::own::export::{VERIFIED, is_exported_as};
use crate::own::notes::StoredNote;
use crate::own::omissions::Omissions;
use crate::own::roster::{Roster, Signed};
use crate::{Error, File};

const FILE_NAME: &str = "proof.peks";
const VERSION: u8 = 1;
/// How many chunks are checked side by side.
const BATCH: usize = 64;

#[derive(BorshSerialize, BorshDeserialize)]
struct Proof {
    inbox: [u8; InboxId::LEN],
    notes: Vec<Vec<u8>>,
    logs: Vec<ProvenLog>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct ProvenLog {
    /// The names that lead to its file.
    path: Vec<String>,
    parts: Vec<Part>,
}

/// One record of a log.
#[derive(BorshSerialize, BorshDeserialize)]
struct Part {
    signature: Signature,
    /// For a merged chunk, the lengths of its cuts, and the device's signature of the last.
    merged: Option<(Vec<u32>, Signature)>,
}

/// Writes the proof of verified logs, each of which lies at its path within `folder`.
pub(in crate::own) fn write(folder: &Path, logs: &[(File, PathBuf)]) -> Result<(), Error> {
    let Some((first, _)) = logs.first() else { return Err(Error::NothingToProve) };
    let source = &first.source;
    let mut omissions = Omissions::default();
    let roster = source.roster(&mut omissions)?;
    let records = || logs.iter().flat_map(|(log, _)| &log.parts);
    let devices: BTreeSet<String> =
        records().map(|part| fold(&part.description().source)).collect();
    let mut notes: Vec<Arc<StoredNote>> = roster.notes_on(&devices).cloned().collect();
    notes.extend(source.heartbeats_of(logs.iter().map(|(log, _)| log), &mut omissions)?);
    notes.extend(logs.iter().flat_map(|(log, _)| log.notes.clone()));

    // Only a deletion that explains a gap is shown, since its note names other records too.
    let present: HashSet<_> = records().map(|part| part.metadata.draft.mark).collect();
    let lacking: HashSet<_> = records()
        .filter_map(|part| Some(part.link()?.after))
        .filter(|after| !present.contains(after))
        .collect();
    let explains = |note: &SignedNote| match &note.note().statement {
        Statement::Deleted(marks) => marks.iter().any(|mark| lacking.contains(mark)),
        _ => false,
    };
    notes.extend(source.read_notes(Topic::Records, explains, &mut omissions)?);
    omissions.refuse_damage()?;

    let proof = Proof {
        inbox: *source.owner().key.inbox().as_bytes(),
        notes: notes.iter().map(|note| note.signed.to_bytes().to_vec()).collect(),
        logs: logs
            .iter()
            .map(|(log, path)| ProvenLog::of(log, path.strip_prefix(folder).unwrap_or(path)))
            .collect(),
    };
    let path = folder.join(FILE_NAME);
    let write = || {
        let mut file = Output::create(&path, Access::Private)?;
        file.write_all(&versioned::encode(VERSION, &proof))?;
        file.commit()
    };
    write().map_err(Error::file(&path))
}

/// Checks the logs that [`Exporter::write_proof`](crate::Exporter::write_proof) has left in a folder, and
/// gives the id of the inbox whose owner has enrolled their devices. The audit means nothing until
/// that id has been compared with one that is known.
pub fn verify_proof(folder: &Path) -> Result<(InboxId, Audit), Error> {
    let path = folder.join(FILE_NAME);
    let bytes = fs::read(&path).map_err(Error::file(&path))?;
    let proof: Proof =
        versioned::decode(VERSION, &bytes).map_err(|error| Error::content(&path)(error.into()))?;
    let inbox = InboxId::from_bytes(proof.inbox);
    // An outsider has no times of arrival.
    let open = |bytes: &Vec<u8>| {
        let signed = SignedNote::from_bytes(bytes)?;
        let id = signed.note().mark.id(inbox);
        Ok(Arc::new(StoredNote { id, arrived: Timestamp::MIN, stored: Timestamp::MIN, signed }))
    };
    let notes: Vec<_> =
        proof.notes.iter().map(open).collect::<Result<_, _>>().map_err(Error::content(&path))?;
    let roster = Roster::new(inbox.into(), notes.clone());

    let mut evidence = Evidence::new(&roster, &notes, Timestamp::now());
    let mut audit = Audit::default();
    let mut unproven = files_under(&folder.join(VERIFIED)).map_err(Error::file(folder))?;
    let mut logs = HashSet::new();
    for log in &proof.logs {
        // A path in the proof is only ever compared with those that are there.
        let path = log.path.iter().fold(folder.to_owned(), |path, name| path.join(name));
        let pieces = unproven.remove(&path).then(|| log.check(&path, &roster));
        let Some(pieces) = pieces.transpose().map_err(Error::file(&path))?.flatten() else {
            audit.add("", &log.path.join("/"), FindingKind::Unproven);
            continue;
        };
        // Each file stands by itself, so that no other can fill its gaps.
        let Piece { device, name, chunk, .. } = &pieces[0];
        if !logs.insert((*device, chunk.log)) {
            audit.add(&roster.enrolments[device].name, name, FindingKind::Fork(chunk.offset));
        }
        evidence.pieces = pieces;
        evidence.judge_logs(false, &mut audit);
    }
    for path in unproven {
        audit.add(
            "",
            &path.strip_prefix(folder).unwrap_or(&path).to_string_lossy(),
            FindingKind::Unproven,
        );
    }
    if proof.logs.is_empty() {
        audit.add("", FILE_NAME, FindingKind::Unproven);
    }
    Ok((inbox, audit.sorted()))
}

impl ProvenLog {
    fn of(log: &File, path: &Path) -> Self {
        let part = |record: &Arc<crate::Record>| {
            let signed = record.signed()?;
            let lens = |merged: &Arc<peks_seal::testimony::Merged>| {
                merged.cuts.iter().map(|cut| cut.len).collect()
            };
            let merged = record
                .metadata
                .draft
                .merged
                .as_ref()
                .map(|merged| (lens(merged), signed.of_device.clone()));
            Some(Part { signature: signed.of_record.clone(), merged })
        };
        Self {
            path: path.iter().map(|name| name.to_string_lossy().into()).collect(),
            parts: log.parts.iter().filter_map(part).collect(),
        }
    }

    /// Its pieces, if the file is just one log that its device has signed, under that log's name.
    fn check(&self, path: &Path, roster: &Roster) -> io::Result<Option<Vec<Piece>>> {
        let mut file = BufReader::new(fs::File::open(path)?);
        let mut pieces = Vec::new();
        for parts in self.parts.chunks(BATCH) {
            let mut bodies = Vec::new();
            for part in parts {
                let mut body = Vec::new();
                file.by_ref()
                    .take(part.signature.testimony.len.min(MAX_CHUNK_LEN as u64))
                    .read_to_end(&mut body)?;
                bodies.push(body);
            }
            let checked: Option<Vec<Piece>> = parts
                .par_iter()
                .zip(bodies)
                .map(|(part, body)| part.check(&body, roster))
                .collect();
            let Some(checked) = checked else { return Ok(None) };
            pieces.extend(checked);
        }
        let follows = |[one, next]: &[Piece; 2]| {
            (one.device, one.chunk.log) == (next.device, next.chunk.log)
                && one.span.end <= next.span.start
        };
        let is_one_log = pieces.array_windows().all(follows) && file.read(&mut [0])? == 0;
        let first = self.parts.first().map(|part| &part.signature.testimony);
        let has_its_name =
            first.is_some_and(|first| is_exported_as(&first.source, &first.name, &self.path));
        Ok((is_one_log && has_its_name).then_some(pieces))
    }
}

impl Part {
    fn check(&self, body: &[u8], roster: &Roster) -> Option<Piece> {
        let (cuts, of_device) =
            self.merged.as_ref().map_or((&[][..], &self.signature), |(cuts, last)| (cuts, last));
        let signed =
            Signed { of_record: &self.signature, of_device, is_merged: self.merged.is_some() };
        roster.enrolment_for(signed, self.signature.signer()?, None)?;
        Piece::check(signed, cuts, body)
    }
}

fn files_under(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in walkdir::WalkDir::new(folder).into_iter().filter(|_| folder.exists()) {
        let entry = entry?;
        files.extend((!entry.file_type().is_dir()).then(|| entry.into_path()));
    }
    Ok(files)
}
