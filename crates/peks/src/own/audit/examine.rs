//! What one stored record proves by itself.

use std::collections::HashMap;
use std::io::{self, Read};

use peks_record::{Header, RecordId, hash_of_body};
use peks_seal::Mark;
use peks_seal::testimony::{Merged, Trail};
use peks_store::Hit;
use peks_text::log::MAX_CHUNK_LEN;
use peks_text::{Provenance, Unindexed, fold};

use super::findings::FindingKind;
use super::memory::Seen;
use super::piece::Piece;
use crate::own::fetch::Blamed;
use crate::own::roster::Roster;
use crate::send::extract::Body;
use crate::{Error, Owner, Record};

pub(super) struct Examined {
    pub(super) id: RecordId,
    pub(super) seen: Seen,
    /// The marks of the small chunks whose place it has taken, and of the fragments.
    pub(super) covered: Vec<Mark>,
    pub(super) fragments: Vec<Mark>,
    pub(super) standing: Standing,
    pub(super) has_other_text: bool,
}

pub(super) enum Standing {
    Unsigned,
    Chunk(Box<Piece>),
    /// A signed file that is no log, with the time of its signature.
    File(i64),
    Fault(FindingKind),
}

pub(super) struct Examiner<'a> {
    pub(super) owner: &'a Owner,
    pub(super) roster: &'a Roster,
    pub(super) checks_text: bool,
}

impl Examiner<'_> {
    pub(super) fn examine(&self, hit: Hit) -> Result<Examined, Error> {
        let (record, header) = self.owner.open(&hit.envelope, Some(hit.arrived))?;
        let id = record.id();
        let standing = match self.standing(&record, &header, hit.body) {
            Err(Error::Record { .. }) => Standing::Fault(FindingKind::Altered(id)),
            standing => standing?,
        };
        let merged = self.roster.merged_by_owner(&record);
        Ok(Examined {
            id,
            seen: Seen::of(&record),
            covered: merged.into_iter().flat_map(Merged::covered).collect(),
            fragments: merged.map(|merged| merged.fragments.clone()).unwrap_or_default(),
            standing,
            has_other_text: self.checks_text && self.has_other_text(&record, &header)?,
        })
    }

    /// The marks of the signed fragments with whose very bytes a longer chunk begins.
    pub(super) fn superseded(&self, records: &[Examined]) -> Result<Vec<Mark>, Error> {
        let mut siblings = HashMap::<_, Vec<_>>::new();
        for record in records {
            if let Standing::Chunk(piece) = &record.standing {
                siblings
                    .entry((piece.device, piece.chunk.after))
                    .or_default()
                    .push((record, piece));
            }
        }
        let mut marks = Vec::new();
        for siblings in siblings.values() {
            for (record, fragment) in siblings.iter().filter(|(_, piece)| piece.chunk.is_fragment) {
                let longer =
                    siblings.iter().filter(|(_, piece)| piece.span.end > fragment.span.end);
                for (successor, piece) in longer {
                    let start =
                        self.start_of(successor.id, fragment.span.end - fragment.span.start)?;
                    let hash = Trail::hash_after(&piece.chunk.before.hash, &hash_of_body(&start));
                    if fragment.hashes == [hash] {
                        marks.push(record.seen.mark);
                        break;
                    }
                }
            }
        }
        Ok(marks)
    }

    fn start_of(&self, id: RecordId, len: u64) -> Result<Vec<u8>, Error> {
        let (_, header) = self.owner.open(&self.owner.locate(&id.to_string())?, None)?;
        let mut body = read_chunk(id, self.owner.body(id, &header, None)?)?;
        body.truncate(len as usize);
        Ok(body)
    }

    fn standing(
        &self,
        record: &Record,
        header: &Header,
        at_hand: Option<Vec<u8>>,
    ) -> Result<Standing, Error> {
        let id = record.id();
        let provenance = self.roster.provenance(record);
        let Some(signed) = record.signed().filter(|_| provenance == Provenance::Verified) else {
            // A device may have sent under its name before it was enrolled.
            let enrolled = self.roster.names.get(&fold(&record.description().source));
            let is_forged = record.signed().is_some()
                || enrolled.is_some_and(|&since| record.stored > Some(since));
            return Ok(if is_forged {
                Standing::Fault(FindingKind::Forged(id))
            } else {
                Standing::Unsigned
            });
        };
        // Reading a body to its end checks it against the header, and so against the signature.
        let mut body = self.owner.body(id, header, at_hand)?;
        if record.link().is_none() {
            io::copy(&mut body, &mut io::sink()).map_err(Error::body(id))?;
            return Ok(Standing::File(signed.of_record.testimony.time));
        }
        let bytes = read_chunk(id, body)?;
        let cuts = record.metadata.draft.merged.iter().flat_map(|merged| &merged.cuts);
        let piece = Piece::check(signed, &Vec::from_iter(cuts.map(|cut| cut.len)), &bytes);
        piece.map(|piece| Standing::Chunk(Box::new(piece))).ok_or_else(|| Error::altered(id))
    }

    /// Whether a record has a text part that extracting its body again does not give.
    fn has_other_text(&self, record: &Record, header: &Header) -> Result<bool, Error> {
        let Some(stated) = header.text_hash() else { return Ok(false) };
        // An upgrade will extract it again in any case.
        let is_unfinished =
            |facts: &peks_text::Facts| facts.unindexed.contains(&Unindexed::NotExtracted);
        if is_unfinished(record.facts()) {
            return Ok(false);
        }
        let mut description = record.description().clone();
        let failed = Error::file(&record.description().name);
        let content = Blamed::new(self.owner.body(record.id(), header, None)?, record.id());
        let text = match Body::of_stream(&mut description, content).map_err(&failed)? {
            Body { extracted: Some(extracted), .. } if is_unfinished(&extracted.facts) => {
                return Err(Error::NeedsParsers);
            }
            Body { extracted: Some(extracted), .. } => Some(extracted.text),
            Body { .. } if record.facts().is_extracted && !cfg!(feature = "extract") => {
                return Err(Error::NeedsParsers);
            }
            Body { bytes, .. } => {
                peks_text::index_with_text(&description, bytes, 0).map_err(&failed)?.1
            }
        };
        Ok(text.is_none_or(|text| peks_record::hash_of_text(&text) != stated))
    }
}

/// It asks for one byte more than a chunk may have, so that a sound body is read to its end.
fn read_chunk(id: RecordId, body: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    body.take(MAX_CHUNK_LEN as u64 + 1).read_to_end(&mut bytes).map_err(Error::body(id))?;
    Ok(bytes)
}
