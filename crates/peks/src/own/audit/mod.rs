//! Checking that an inbox has all that its devices have signed, and nothing else under their names.
//!
//! Each record is [`examine`]d by itself, and a chunk becomes a [`piece`]. The pieces and the notes are
//! then judged as [`chains`], for [`silence`], and against what this machine can [`recall`] from its [`memory`]. An outsider has
//! the same pieces from a [`proof`].

mod chains;
mod examine;
mod findings;
pub(super) mod memory;
mod piece;
pub(super) mod proof;
mod recall;
mod silence;

use jiff::Timestamp;
use peks_seal::{Mark, Topic};
use peks_store::Search;
use rayon::prelude::*;

use self::chains::Evidence;
use self::examine::{Examined, Examiner, Standing};
pub use self::findings::{Audit, AuditedLog, Finding, FindingKind};
use self::memory::Seen;
pub(super) use self::piece::Piece;
use self::recall::Found;
use super::Owner;
use super::direct::FETCHERS;
use super::omissions::Omissions;
use crate::Error;

/// How to verify an inbox.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Extract the text of every document again, and compare it with the text that is searched.
    pub text: bool,
    /// Report the records that the store has dropped for the last time.
    pub forget_dropped: bool,
    /// The time by which silence and retention are judged, if not the present.
    pub now: Option<Timestamp>,
}

impl Owner {
    /// Reads the whole inbox from the store, and checks it against what its devices have signed and
    /// what this machine has seen of it before. It remembers what it sees.
    pub fn verify(&self, options: &VerifyOptions) -> Result<Audit, Error> {
        let memory = self.memory();
        let (mut seen, files) =
            memory.as_ref().map(|memory| memory.read()).transpose()?.unwrap_or_default();
        seen.extend(self.indexed_records()?.iter().map(|record| Seen::of(record)));

        // What is written meanwhile must not look like a fault. So a heartbeat is read before the chunks
        // that it speaks of, and a deletion after them.
        let source = self.direct();
        let mut omissions = Omissions::default();
        let now = options.now.unwrap_or_else(Timestamp::now);
        let heartbeats = source.read_notes(Topic::Heartbeats, |_| true, &mut omissions)?;
        let roster = source.roster(&mut omissions)?;
        let examiner = Examiner { owner: self, roster: &roster, checks_text: options.text };
        let records = self.examine_all(&examiner, &mut omissions)?;
        let others = source.read_notes(Topic::Records, |_| true, &mut omissions)?;
        if let Some(error) = omissions.unreadable.into_iter().find(Error::needs_upgrade) {
            return Err(error);
        }

        let mut evidence = Evidence::new(&roster, &heartbeats, now);
        others.iter().for_each(|note| evidence.add_note(note));
        let mut fragments = examiner.superseded(&records)?;
        fragments.extend(records.iter().flat_map(|record| &record.fragments));
        evidence.superseded = fragments.iter().map(Mark::alias).collect();
        let mut found = Found { unreadable: omissions.ids, ..Found::default() };
        found.covered.extend(records.iter().flat_map(|record| &record.covered).chain(&fragments));

        let mut audit = Audit::default();
        Self::enter(records, &mut found, &mut evidence, &mut audit);
        evidence.judge_logs(true, &mut audit);
        roster.notes.iter().for_each(|note| found.add(Seen::of_note(note, None)));
        for loss in others.iter().filter(|note| evidence.is_of_a_device(note)) {
            found.add(Seen::of_note(loss, Some(loss.written().as_microsecond())));
        }
        let inbox = self.key.inbox();
        let kept = found.compare(seen, inbox, options.forget_dropped, &evidence, &mut audit);
        memory.map(|memory| memory.replace(&files, &kept)).transpose()?;
        Ok(audit.sorted())
    }

    fn examine_all(
        &self,
        examiner: &Examiner<'_>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Examined>, Error> {
        let mut all = Vec::new();
        for page in
            self.store()?.search(Search { bodies: true, ..Search::everything(self.key.inbox()) })?
        {
            let page = page?;
            page.damaged.into_iter().for_each(|id| omissions.add_damaged(id));
            let examine = |hit: peks_store::Hit| (hit.envelope.preamble.id, examiner.examine(hit));
            let examined: Vec<_> =
                FETCHERS.install(|| page.hits.into_par_iter().map(examine).collect());
            for (id, outcome) in examined {
                all.extend(omissions.tolerate(self, id, outcome)?);
            }
        }
        Ok(all)
    }

    /// Takes in what each record proves.
    fn enter(
        records: Vec<Examined>,
        found: &mut Found,
        evidence: &mut Evidence<'_>,
        audit: &mut Audit,
    ) {
        let mut files = Vec::new();
        for Examined { id, seen, standing, has_other_text, .. } in records {
            let mut report = |kind| audit.add(&seen.source, &seen.name, kind);
            let signed_at = match &standing {
                Standing::Chunk(piece) => Some(piece.time),
                Standing::File(time) => Some(*time),
                _ => None,
            };
            // What is put again is signed again.
            let is_back = signed_at
                .zip(evidence.deleted.get(&seen.mark.alias()))
                .is_some_and(|(signed, &deleted)| signed < deleted);
            let is_repeat = found.present.contains_key(&seen.mark);
            if is_back || is_repeat {
                report(FindingKind::Replayed(id));
            }
            if has_other_text {
                report(FindingKind::TextDiffers(id));
            }
            match standing {
                _ if is_repeat || found.covered.contains(&seen.mark) => {}
                Standing::Fault(kind) => {
                    found.faulty.insert(seen.mark);
                    report(kind);
                }
                Standing::Unsigned => audit.unsigned += 1,
                Standing::Chunk(piece) => {
                    found.contents.extend(&piece.hashes);
                    evidence.pieces.push(*piece);
                }
                Standing::File(time) => {
                    found.contents.extend(seen.content);
                    files.push((seen.source.clone(), time));
                }
            }
            found.add(seen);
        }
        audit.signed_files = files.len() as u64;
        evidence.judge_silences(
            &Vec::from_iter(files.iter().map(|(device, time)| (&**device, *time))),
            audit,
        );
    }
}
