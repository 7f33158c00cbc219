//! Merging the small chunks of logs into large ones.
//!
//! A merged chunk replaces the last of its small ones, in one atomic step, and only then are the
//! others deleted. In between, every reader passes over a chunk that a merged one
//! [covers](Record::merged_by). The store remembers the deleted ids, so their sender goes on as before.

use std::collections::HashSet;
use std::io::Read;
use std::sync::Arc;

use jiff::SignedDuration;
use peks_record::{Identity, InboxId, PublicKey, RecordId};
use peks_seal::testimony::{Cut, Merged};
use peks_seal::{Draft, Link, Role, Signer};
use peks_store::Replacement;
use peks_text::log::{MAX_CHUNK_LEN, line_ends, line_feed, times};
use peks_text::{Date, Description, Provenance};
use rayon::prelude::*;

use super::audit::Piece;
use super::chunks::{Chunks, as_chunk};
use super::direct::FETCHERS;
use super::roster::Roster;
use super::source::Source;
use super::{File, Owner, Record};
use crate::Error;
use crate::send::extract::Body;
use crate::send::seal::Sealing;

/// A merged chunk has the arrival of its last part, so this bounds how late its lines expire, and how
/// much more `since` finds.
const MAX_SPAN: SignedDuration = SignedDuration::from_hours(24);

/// What [`Owner::tidy`] has done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tidied {
    /// How many chunks it has merged.
    pub merged: u64,
    /// How many it has made of them.
    pub made: u64,
    /// Why some records did not open. They stay as they are.
    pub unreadable: Vec<Error>,
    /// Those that the store has lost to damage.
    pub damaged: Vec<RecordId>,
}

struct Tidier<'a> {
    owner: &'a Owner,
    key: PublicKey,
    identity: Identity,
    roster: Arc<Roster>,
    chunks: Chunks,
}

impl Record {
    /// What it has taken the place of, if the owner of this inbox has merged it.
    pub(super) fn merged_by(&self, owner: InboxId) -> Option<&Merged> {
        self.metadata.draft.merged.as_deref().filter(|_| self.signer() == Some(owner.into()))
    }

    /// The device that has signed it, whether or not that is enrolled.
    fn device(&self) -> Option<Signer> {
        self.signed().map(|signed| signed.of_device.claimed_signer())
    }
}

impl Owner {
    /// Merges the small chunks of each log into large ones, which take a fraction of the room. Lines,
    /// their times and their proof stay as they are, and ids change.
    ///
    /// It is safe to stop this at any moment, to run it again, and to search and put meanwhile.
    pub fn tidy(&self) -> Result<Tidied, Error> {
        // An index hides what an interrupted run has left.
        let mut chunks = Chunks::new(self.direct());
        let records = chunks.source.chunks(&mut chunks.omissions)?;
        let all = Vec::from_iter(records.iter().filter_map(as_chunk));
        chunks.complete(&all);
        self.delete_ids(&self.left_over(&records))?;
        let logs = chunks.assemble(all)?;
        let roster = chunks.source.roster(&mut chunks.omissions)?;
        let mut tidier = Tidier {
            owner: self,
            key: self.key.public_key()?,
            identity: self.key.identity(),
            roster,
            chunks,
        };

        let mut tidied = Tidied::default();
        // The versions of a log share their first chunks.
        let mut done = HashSet::new();
        for log in &logs {
            for run in tidier.runs(log).into_iter().filter(|run| done.insert(run[0].id())) {
                if tidier.merge(run)? {
                    tidied.merged += run.len() as u64;
                    tidied.made += 1;
                }
            }
        }
        self.store()?.compact_if_local()?;
        let omissions = tidier.chunks.omissions;
        Ok(Tidied { unreadable: omissions.unreadable, damaged: omissions.damaged, ..tidied })
    }

    /// The records that are still there although a merged one covers them.
    fn left_over(&self, records: &[Arc<Record>]) -> Vec<RecordId> {
        let merged = records.iter().filter_map(|record| record.merged_by(self.key.inbox()));
        let covered: HashSet<_> = merged.flat_map(Merged::covered).collect();
        let is_covered = |record: &&Arc<Record>| covered.contains(&record.metadata.draft.mark);
        records.iter().filter(is_covered).map(|record| record.id()).collect()
    }
}

impl Tidier<'_> {
    /// The rows of two or more chunks that can each become one.
    fn runs<'l>(&self, log: &'l File) -> Vec<&'l [Arc<Record>]> {
        let mut runs = Vec::new();
        for mut alike in log.parts.chunk_by(|one, next| self.can_join(one, next)) {
            while let [first, ..] = alike {
                let fits = |chunk: &&Arc<Record>| {
                    let span = chunk
                        .arrived()
                        .zip(first.arrived())
                        .map(|(last, first)| last.duration_since(first));
                    chunk.span().end - first.span().start <= MAX_CHUNK_LEN as u64
                        && span <= Some(MAX_SPAN)
                };
                let (run, rest) = alike.split_at(alike.iter().take_while(fits).count().max(1));
                runs.extend((run.len() > 1).then_some(run));
                alike = rest;
            }
        }
        runs
    }

    fn can_join(&self, one: &Record, next: &Record) -> bool {
        let [before, after] = [one, next].map(|record| &record.metadata.draft);
        let Some((link, next_link)) = before.link.zip(after.link) else { return false };
        // Where a log forks, each version needs the chunk before to itself.
        let successors = self.chunks.get(Role::After, before.mark).iter();
        let is_only_successor = next_link.after == before.mark
            && next_link.offset == one.span().end
            && successors.filter(|(_, link)| !link.fragment).count() == 1;
        let are_whole_lines =
            !link.fragment && !next_link.fragment && !before.description.continues_line;
        // A silence between two runs of a follower must stay to be seen.
        let pulse =
            |record: &Record| record.signed().map(|signed| signed.of_device.testimony.pulse);
        is_only_successor
            && are_whole_lines
            && before.description.clock.is_some()
            && lasting(&before.description) == lasting(&after.description)
            && (before.sender, one.device(), pulse(one))
                == (after.sender, next.device(), pulse(next))
            && one.stored <= next.stored
    }

    /// Says whether it could.
    fn merge(&mut self, run: &[Arc<Record>]) -> Result<bool, Error> {
        let Some(bodies) = self.bodies(run)? else { return Ok(false) };
        let body = bodies.concat();
        let Some(draft) = self.draft(run, &bodies, &body)? else { return Ok(false) };
        let mut record = Vec::new();
        let sealing = Sealing::by_owner(&self.key, &self.identity);
        let facts = sealing.seal(&draft, Body::plain(&body[..]), &mut record)?;
        // In a suite with room for few words, a large chunk would lose some.
        let was_known = |reason| run.iter().any(|chunk| chunk.facts().unindexed.contains(reason));
        if !facts.unindexed.iter().all(was_known)
            || facts.unindexed.contains(&peks_text::Unindexed::TooManyWords)
        {
            return Ok(false);
        }

        let inbox = self.key.inbox();
        let last = &run[run.len() - 1];
        let located = self.owner.locate(&last.id().to_string());
        let Some(old) = self.chunks.omissions.tolerate(self.owner, last.id(), located)? else {
            return Ok(false);
        };
        // Another tidy may have merged it since it was listed.
        if self.owner.open(&old, None)?.0.size() != last.size() {
            return Ok(false);
        }
        if self.owner.store()?.replace(inbox, &[old.digest()], &mut &record[..])?
            != [Replacement::Done]
        {
            return Ok(false);
        }
        let covered = draft.merged.iter().flat_map(|merged| merged.covered());
        self.owner.delete_ids(&Vec::from_iter(covered.map(|mark| mark.id(inbox))))?;
        Ok(true)
    }

    /// The bodies, unless one cannot be read or is not vouched for as the others are.
    fn bodies(&mut self, run: &[Arc<Record>]) -> Result<Option<Vec<Vec<u8>>>, Error> {
        let source: &dyn Source = &*self.chunks.source;
        let expected =
            if run[0].device().is_some() { Provenance::Verified } else { Provenance::Anonymous };
        let read = |chunk: &Arc<Record>| {
            let mut body = Vec::new();
            source
                .body(chunk)?
                .take(chunk.size() + 1)
                .read_to_end(&mut body)
                .map_err(Error::body(chunk.id()))?;
            let is_whole = body.len() as u64 == chunk.size()
                && body.ends_with(line_feed(chunk.description().encoding));
            // What a merged chunk covers will be deleted, so only an owner may say what that is.
            let is_forged = chunk.metadata.draft.merged.is_some()
                && self.roster.merged_by_owner(chunk).is_none();
            let is_vouched_for = !is_forged && self.roster.provenance(chunk) == expected;
            Ok((is_whole && is_vouched_for).then_some(body))
        };
        let read: Vec<Result<_, Error>> = FETCHERS.install(|| run.par_iter().map(read).collect());
        let mut bodies = Vec::new();
        for (chunk, body) in run.iter().zip(read) {
            bodies.push(self.chunks.omissions.tolerate(self.owner, chunk.id(), body)?.flatten());
        }
        Ok(bodies.into_iter().collect())
    }

    /// That of the merged chunk, unless it would lose the proof or change the time of a line.
    fn draft(
        &mut self,
        run: &[Arc<Record>],
        bodies: &[Vec<u8>],
        joined: &[u8],
    ) -> Result<Option<Draft>, Error> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let mut merged = Merged {
            cuts: Vec::new(),
            fragments: Vec::new(),
            last: last.signed().map(|signed| signed.of_device.clone()),
        };
        let mut readings = Vec::new();
        let mut lines = 0;
        for (chunk, body) in run.iter().zip(bodies) {
            let Draft { mark, description, merged: earlier, .. } = &chunk.metadata.draft;
            let own = Cut {
                mark: *mark,
                len: body.len() as u32,
                lines: line_ends(body, description.encoding).count() as u32,
            };
            merged.cuts.extend(earlier.as_ref().map_or(&[own][..], |earlier| &earlier.cuts));
            merged.fragments.extend(earlier.iter().flat_map(|earlier| &earlier.fragments));
            merged.fragments.extend(self.superseded_by(chunk)?);
            readings.extend(readings_of(description).map(|(line, read)| (lines + line, read)));
            lines += own.lines;
        }

        let mut draft = last.metadata.draft.clone();
        let first_draft = &first.metadata.draft;
        draft.link = first_draft.link;
        draft.description.clock.clone_from(&first_draft.description.clock);
        draft.history.after_expiry = first_draft.history.after_expiry;
        let place = first_draft.signature.as_ref().and_then(|signature| signature.testimony.chunk);
        draft.trail = place.map(|chunk| chunk.before).unwrap_or_default();

        let lens = Vec::from_iter(merged.cuts.iter().map(|cut| cut.len));
        let offset = first.span().start;
        if merged.last.as_ref().is_some_and(|last| {
            Piece::hashes(draft.trail.hash, offset, &lens, joined, &last.testimony).is_none()
        }) {
            return Ok(None);
        }
        draft.merged = Some(Arc::new(merged));

        // Most lines have a stamp, and then it does not matter when each chunk was read.
        let wanted: Vec<Date> = run
            .iter()
            .zip(bodies)
            .flat_map(|(chunk, body)| times(chunk.description(), body))
            .collect();
        for readings in [Vec::new(), readings] {
            draft
                .description
                .clock
                .iter_mut()
                .for_each(|clock| clock.readings.clone_from(&readings));
            if times(&draft.description, joined) == wanted {
                return Ok(Some(draft));
            }
        }
        Ok(None)
    }

    /// The marks of the fragments that a chunk has superseded, which would show again without it.
    fn superseded_by(&mut self, chunk: &Record) -> Result<Vec<peks_seal::Mark>, Error> {
        let Some(&Link { after, .. }) = chunk.link() else { return Ok(Vec::new()) };
        let mut marks = Vec::new();
        for (sibling, _) in self.chunks.get(Role::After, after).to_owned() {
            if self.chunks.successor(&sibling)?.is_some() {
                marks.push(sibling.metadata.draft.mark);
            }
        }
        Ok(marks)
    }
}

/// A chunk's description, without what changes from one chunk to the next.
fn lasting(description: &Description) -> Description {
    let mut lasting = description.clone();
    lasting.date = Date::MIN;
    lasting.offset = None;
    if let Some(clock) = &mut lasting.clock {
        clock.carried = None;
        clock.readings.clear();
    }
    lasting
}

/// When each part of a chunk was read, by the number of its first line.
fn readings_of(description: &Description) -> impl Iterator<Item = (u32, Date)> {
    let listed = description.clock.as_ref().map_or(&[][..], |clock| &clock.readings);
    let whole = (0, description.date.shifted(-description.offset.unwrap_or(0)));
    listed.iter().copied().chain(listed.is_empty().then_some(whole))
}
