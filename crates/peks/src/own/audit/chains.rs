//! From what devices have signed to what is missing or at odds. An owner and an outsider both judge so.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use peks_seal::testimony::{Alias, End, Hash, Heartbeat};
use peks_seal::{Signer, Statement};

use super::findings::{Audit, AuditedLog, FindingKind};
use super::piece::Piece;
use crate::own::notes::StoredNote;
use crate::own::roster::{Enrolment, Roster};

/// How long a new device has for its first record, and a chunk for the next, in microseconds.
pub(super) const TIME_TO_ARRIVE: i64 = 3600 * 1_000_000;

/// All that has been signed, by devices and by the owner.
pub(super) struct Evidence<'a> {
    pub(super) roster: &'a Roster,
    /// In the order stored.
    pub(super) pieces: Vec<Piece>,
    pub(super) heartbeats: Vec<(Signer, &'a Heartbeat)>,
    /// The logs of which devices have lost lines, each with the number of the next line.
    losses: Vec<(Signer, Alias, u64)>,
    /// What the owner has deleted, and when that last was.
    pub(super) deleted: HashMap<Alias, i64>,
    /// The fragments whose lines have been finished. No log ends with one.
    pub(super) superseded: HashSet<Alias>,
    pub(super) now: i64,
}

/// One log of one device.
#[derive(Default)]
struct Log<'a> {
    name: &'a str,
    pieces: Vec<&'a Piece>,
    /// Where it has been said to end, and when the device said so.
    ends: Vec<(End, Option<i64>)>,
}

/// How far a log has been followed from its start.
struct Walk<'a> {
    /// Every running hash that its pieces have.
    hashes: HashSet<&'a Hash>,
    end: u64,
    is_whole: bool,
    whole_until: Option<i64>,
}

impl<'a> Walk<'a> {
    fn along(pieces: &[&'a Piece]) -> Self {
        let hashes = pieces.iter().flat_map(|piece| &piece.hashes).collect();
        Self { hashes, end: 0, is_whole: true, whole_until: None }
    }

    /// Takes in a time at which the device had read no further than the walk has come.
    fn reach(&mut self, time: Option<i64>) {
        self.whole_until = self.whole_until.max(time.filter(|_| self.is_whole));
    }
}

impl<'a> Evidence<'a> {
    pub(super) fn new(roster: &'a Roster, notes: &'a [Arc<StoredNote>], now: Timestamp) -> Self {
        let mut evidence = Self {
            roster,
            pieces: Vec::new(),
            heartbeats: Vec::new(),
            losses: Vec::new(),
            deleted: HashMap::new(),
            superseded: HashSet::new(),
            now: now.as_microsecond(),
        };
        notes.iter().for_each(|note| evidence.add_note(note));
        evidence
    }

    pub(super) fn add_note(&mut self, note: &'a StoredNote) {
        let writer = note.signed.writer();
        let counts = self.is_of_a_device(note);
        match &note.signed.note().statement {
            Statement::Heartbeat(heartbeat) if counts => self.heartbeats.push((writer, heartbeat)),
            Statement::Gap(gap) if counts => self.losses.push((writer, gap.log.alias(), gap.line)),
            Statement::Deleted(marks) if self.roster.is_owners(&note.signed) => {
                for mark in marks {
                    let latest = self.deleted.entry(mark.alias()).or_default();
                    *latest = note.written().as_microsecond().max(*latest);
                }
            }
            _ => {}
        }
    }

    /// Whether a note is a loss or a heartbeat whose writer was enrolled when the store took it.
    pub(super) fn is_of_a_device(&self, note: &StoredNote) -> bool {
        let enrolment = self.roster.enrolments.get(&note.signed.writer());
        let is_loss_or_heartbeat =
            matches!(note.signed.note().statement, Statement::Gap(_) | Statement::Heartbeat(_));
        is_loss_or_heartbeat
            && enrolment.is_some_and(|enrolment| enrolment.lasts_until(note.stored))
    }

    /// Whether the store may have removed what was written by this time.
    pub(super) fn may_have_expired(&self, written: i64) -> bool {
        // Clocks differ a little.
        self.roster.retention.is_some_and(|age| self.now.saturating_sub(written) >= age - age / 100)
    }

    /// Judges each log that has a piece, and with `is_whole_inbox` those that are only spoken of.
    pub(super) fn judge_logs(&self, is_whole_inbox: bool, audit: &mut Audit) {
        let mut logs = BTreeMap::<(Signer, Alias), Log<'_>>::new();
        for piece in &self.pieces {
            let log = logs.entry((piece.device, piece.chunk.log)).or_default();
            log.name = &piece.name;
            log.pieces.push(piece);
        }
        for &(device, Heartbeat { name, end, time, .. }) in &self.heartbeats {
            let log = logs.entry((device, end.log)).or_default();
            log.name = name;
            log.ends.push((*end, Some(*time)));
        }
        for enrolment in self.roster.enrolments.values() {
            for end in enrolment.ending.iter().flat_map(|ending| ending.logs.values()) {
                logs.entry((enrolment.key, end.log)).or_default().ends.push((*end, None));
            }
        }
        for ((device, alias), log) in logs {
            if is_whole_inbox || !log.pieces.is_empty() {
                self.judge(&self.roster.enrolments[&device], alias, log, audit);
            }
        }
    }

    fn judge(&self, device: &Enrolment, alias: Alias, mut log: Log<'_>, audit: &mut Audit) {
        // A chunk that is sent again is signed again, so its time tells it from one that was moved.
        let is_moved =
            |[one, next]: &[&Piece; 2]| next.span.start < one.span.start && next.time < one.time;
        let moved = log.pieces.array_windows().filter(|pair| is_moved(pair));
        let mut kinds =
            Vec::from_iter(moved.map(|[_, next]| FindingKind::Reordered(next.span.start)));

        log.pieces.sort_by_key(|piece| piece.span.start);
        log.ends.retain(|(said, _)| !self.superseded.contains(&said.last));
        log.ends.sort_by_key(|(said, _)| said.len);
        let mut walk = Walk::along(&log.pieces);
        self.judge_links(&log, &mut walk, &mut kinds);
        self.judge_ends(&log, &mut walk, &mut kinds);

        // A loss before the first chunk names what that comes after.
        let origin = log.pieces.first().map(|first| first.chunk.after);
        let is_its_own =
            |&&(by, of, _): &&_| by == device.key && (of == alias || Some(of) == origin);
        kinds.extend(
            self.losses.iter().filter(is_its_own).map(|&(.., line)| FindingKind::Loss(line)),
        );

        kinds.into_iter().for_each(|kind| audit.add(&device.name, log.name, kind));
        if !log.pieces.is_empty() {
            audit.logs.push(AuditedLog {
                device: device.name.clone(),
                name: log.name.into(),
                len: log.pieces.iter().map(|piece| piece.span.end - piece.span.start).sum(),
                whole_until: walk.whole_until.map(moment),
            });
        }
    }

    /// Whether each piece comes right after another, and is the only one there.
    fn judge_links(&self, log: &Log<'_>, walk: &mut Walk<'_>, kinds: &mut Vec<FindingKind>) {
        // The hashes that some piece, or a cut within one, comes after.
        let mut continued: HashSet<&Hash> =
            log.pieces.iter().flat_map(|piece| piece.hashes.iter().rev().skip(1)).collect();
        for Piece { chunk, span, time, has_more, .. } in &log.pieces {
            let is_linked = span.start == 0 || walk.hashes.contains(&chunk.before.hash);
            let is_only = continued.insert(&chunk.before.hash);
            let found = if span.start > walk.end {
                let bytes = walk.end..span.start;
                Some(self.missing(bytes, chunk.after, chunk.before.written, FindingKind::Gap))
            } else {
                (!is_linked || !is_only).then_some(FindingKind::Fork(span.start))
            };
            walk.is_whole &= found.as_ref().is_none_or(FindingKind::is_excused);
            walk.reach((!has_more).then_some(*time));
            walk.end = span.end.max(walk.end);
            kinds.extend(found);
        }
    }

    /// Whether the log has come through each point at which it has been said to end.
    fn judge_ends(&self, log: &Log<'_>, walk: &mut Walk<'_>, kinds: &mut Vec<FindingKind>) {
        let end = walk.end;
        for (said, time) in &log.ends {
            let holds_it =
                |piece: &&Piece| piece.span.start < said.len && said.len <= piece.span.end;
            if log.pieces.iter().any(holds_it) && !walk.hashes.contains(&said.trail.hash) {
                kinds.push(FindingKind::Fork(said.len));
                walk.is_whole = false;
            }
            walk.reach(time.filter(|_| said.len <= end));
        }
        let is_cut_short =
            |last: &&Piece| last.has_more && self.now.saturating_sub(last.time) > TIME_TO_ARRIVE;
        match log.ends.last().map(|(said, _)| said) {
            Some(End { len, last, trail, .. }) if *len > end => {
                kinds.push(self.missing(end..*len, *last, trail.written, FindingKind::MissingEnd));
            }
            Some(said) if said.len == end => {}
            _ if log.pieces.last().is_some_and(is_cut_short) => {
                kinds.push(FindingKind::MissingEnd(end..end));
            }
            _ => {}
        }
    }

    /// What it means that some bytes are missing, given the last of their chunks and when that had been
    /// written. Retention takes the oldest first, so it excuses only a missing start.
    fn missing(
        &self,
        bytes: Range<u64>,
        last: Alias,
        written: i64,
        fault: fn(Range<u64>) -> FindingKind,
    ) -> FindingKind {
        if self.deleted.contains_key(&last) {
            FindingKind::Deleted(bytes)
        } else if bytes.start == 0 && self.may_have_expired(written) {
            FindingKind::Expired(bytes)
        } else {
            fault(bytes)
        }
    }
}

/// A device's time, which may be anything.
pub(super) fn moment(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or(Timestamp::MAX)
}
