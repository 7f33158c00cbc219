//! What is known of the time, given a clock that may jump. Nothing here reads a clock.
//!
//! The *odometer* counts the time that is known to have passed. It tracks the clock, and stands
//! still across a jump. An *era* is a stretch between jumps, in which the clock was the odometer
//! plus one offset. So a stamp's era tells its age, whether or not the clock was right then.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

/// A length of time, or a stamp: what a clock showed, counted from 1970.
pub(crate) type Millis = i64;

pub(super) const MINUTE: Millis = 60_000;
pub(super) const HOUR: Millis = 60 * MINUTE;
pub(super) const DAY: Millis = 24 * HOUR;

/// The start of 2020, before any release. A clock that shows less has not been set.
pub(super) const UNSET_BELOW: Millis = 1_577_836_800_000;
/// The longest absence that is believed: a long weekend.
pub(super) const LONGEST_ABSENCE: Millis = 5 * DAY;
/// An era reaches this far around each reading, to cover the stamps made between two of them.
const MARGIN: Millis = 10 * MINUTE;
/// A clock that has run this long since a jump is believed about the ends of tokens and grants.
const PROBATION: Millis = 30 * DAY;
const MAX_ERAS: usize = 256;

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct History {
    odometer: Millis,
    current: Era,
    past: Vec<Era>,
    /// Whether the eras have been compared with the stamps in the store. Until then, nothing
    /// could show that the clock is wrong.
    is_surveyed: bool,
    /// The stamps that the true time is known to have passed through.
    passed: Range<Millis>,
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
struct Era {
    stamps: Range<Millis>,
    /// The clock less the odometer.
    offset: Millis,
    /// Whether the clock was unset, or showed a time that had already passed.
    is_suspect: bool,
}

impl History {
    /// A history that begins with this reading of the clock.
    pub(super) fn new(now: Millis) -> Self {
        Self {
            odometer: 0,
            current: Era::new(now, now, now < UNSET_BELOW),
            past: Vec::new(),
            is_surveyed: false,
            // Empty, in such a way that the first times to be noted become its ends.
            passed: Range { start: Millis::MAX, end: Millis::MIN },
        }
    }

    /// The last reading of the clock.
    pub(crate) fn now(&self) -> Millis {
        self.odometer + self.current.offset
    }

    /// Takes a reading, `elapsed` after the last by a clock that cannot jump. A step of up to
    /// `tolerance` is believed. A larger one is a jump, whose size is returned.
    pub(super) fn advance(
        &mut self,
        now: Millis,
        elapsed: Millis,
        tolerance: Millis,
    ) -> Option<Millis> {
        let expected = self.odometer + elapsed;
        let step = now - self.current.offset - expected;
        // An unset clock starts over at each boot. Tracking it would undo the time that passed.
        let tolerance = if now < UNSET_BELOW { MARGIN } else { tolerance };
        let is_jump = step.abs() > tolerance;
        if is_jump {
            self.change_era(now, now - expected, tolerance);
        }
        self.odometer = now - self.current.offset;
        self.current.cover(now - MARGIN..now + MARGIN);
        self.note_passed();
        is_jump.then_some(step)
    }

    /// The stamps that are at least this old in every era that has them.
    pub(crate) fn due(&self, age: Millis) -> Vec<Range<Millis>> {
        let all = self.eras().map(|era| era.stamps.clone()).collect();
        without(all, self.eras().map(|era| self.younger(era, age)))
    }

    /// The stamps that the clock makes out to be this old, but that may be younger.
    pub(crate) fn held_back(&self, age: Millis) -> Vec<Range<Millis>> {
        let younger = self.past.iter().map(|era| self.younger(era, age)).collect();
        without(younger, Some(self.now() - age..Millis::MAX))
    }

    /// Drops the eras within these stamps, of which the store has no record left.
    pub(crate) fn forget(&mut self, expired: &[Range<Millis>]) {
        self.past.retain(|era| !without(vec![era.stamps.clone()], expired.to_vec()).is_empty());
    }

    /// Whether a token or grant with this end is refused. Setting the clock back does not undo it.
    pub(crate) fn has_ended(&self, end: Millis) -> bool {
        // An end before all that was seen is left to the clock: the first clock may have been ahead.
        let is_unset = self.now() < UNSET_BELOW;
        end <= self.now() || self.passed.contains(&end) || (is_unset && end < self.passed.end)
    }

    /// Whether a moment has passed also if the clock has jumped ahead. What ends then may be erased.
    pub(crate) fn has_surely_passed(&self, end: Millis) -> bool {
        let was_watched = self.passed.start <= end || self.odometer >= PROBATION;
        was_watched && self.earliest_now().is_some_and(|now| end <= now.min(self.now()))
    }

    /// The earliest that the true time can be, by the clocks of the last month.
    pub(crate) fn earliest_now(&self) -> Option<Millis> {
        let credible = || self.eras().filter(|era| self.is_surveyed && era.is_credible());
        let newest = credible().map(Era::ended).max()?;
        let recent = credible().filter(|era| newest - era.ended() < PROBATION);
        recent.map(|era| self.odometer + era.offset).min()
    }

    /// Takes the operator's word that the clock is right, and that its jumps ahead were absences.
    pub(super) fn confirm(&mut self) {
        self.current.is_suspect = false;
        for era in &mut self.past {
            era.is_suspect |= era.offset > self.current.offset;
            if !era.is_suspect {
                era.offset = self.current.offset;
            }
        }
        self.passed = Millis::MIN..self.now();
    }

    /// Those of these stamps that no era has.
    pub(super) fn unknown(&self, stamps: Range<Millis>) -> Vec<Range<Millis>> {
        without(vec![stamps], self.eras().map(|era| era.stamps.clone()))
    }

    /// Takes in stamps that a clock made unwatched, with no long gap among them. They are taken
    /// for this clock's if they end at most `tolerance` before its era, and else for new.
    pub(super) fn adopt(&mut self, stamps: Range<Millis>, tolerance: Millis) {
        let is_suspect = stamps.start < UNSET_BELOW;
        let gap = self.current.stamps.start - stamps.end;
        if !is_suspect && (0..=tolerance).contains(&gap) {
            return self.current.cover(stamps);
        }
        // An unset clock may have started over, so its lowest stamp can be its newest.
        let newest = if is_suspect { stamps.start } else { stamps.end };
        self.retire(Era { stamps, offset: newest - self.odometer, is_suspect });
    }

    pub(super) fn is_surveyed(&self) -> bool {
        self.is_surveyed
    }

    pub(super) fn finish_survey(&mut self) {
        self.is_surveyed = true;
        self.note_passed();
    }

    fn change_era(&mut self, now: Millis, offset: Millis, tolerance: Millis) {
        // A clock that was put right agrees with an earlier era, which then goes on.
        let distance = |at: &usize| (self.past[*at].offset - offset).abs();
        let nearest = (0..self.past.len()).min_by_key(distance);
        let next = match nearest.filter(|at| distance(at) <= tolerance) {
            // Only its own stamps gain what it knows of an absence: the others' may be from after it.
            Some(at) => Era { offset, ..self.past.remove(at) },
            None => Era::new(now, offset, now < self.passed.end.max(UNSET_BELOW)),
        };
        let left = std::mem::replace(&mut self.current, next);
        self.retire(left);
    }

    /// Adds a past era. If there are too many, the two most alike become one.
    fn retire(&mut self, era: Era) {
        self.past.push(era);
        if self.past.len() > MAX_ERAS {
            self.past.sort_by_key(|era| era.offset);
            let distance = |at: &usize| self.past[at + 1].offset - self.past[*at].offset;
            let at = (0..MAX_ERAS).min_by_key(distance).expect("there are eras");
            // The lower offset stays, since it makes every stamp younger.
            let higher = self.past.remove(at + 1);
            self.past[at].is_suspect |= higher.is_suspect;
            self.past[at].cover(higher.stamps);
        }
    }

    fn note_passed(&mut self) {
        if let Some(now) = self.earliest_now() {
            // A suspect era may have put right a clock that was ahead. The time between the two
            // has then not passed, however long that era lasts.
            let starts = self.eras().filter(|era| !era.is_suspect).map(|era| era.stamps.start);
            self.passed = starts.fold(self.passed.start, Millis::min)..self.passed.end.max(now);
        }
    }

    /// An era's stamps that have not reached an age.
    fn younger(&self, era: &Era, age: Millis) -> Range<Millis> {
        era.stamps.start.max(self.odometer + era.offset - age)..era.stamps.end
    }

    fn eras(&self) -> impl Iterator<Item = &Era> {
        self.past.iter().chain([&self.current])
    }
}

impl Era {
    fn new(now: Millis, offset: Millis, is_suspect: bool) -> Self {
        Self { stamps: now - MARGIN..now + MARGIN, offset, is_suspect }
    }

    fn cover(&mut self, stamps: Range<Millis>) {
        self.stamps = self.stamps.start.min(stamps.start)..self.stamps.end.max(stamps.end);
    }

    /// The odometer at its last stamp.
    fn ended(&self) -> Millis {
        self.stamps.end - self.offset
    }

    fn is_credible(&self) -> bool {
        let has_lasted = self.stamps.end - self.stamps.start.max(UNSET_BELOW) > PROBATION;
        !self.is_suspect || has_lasted
    }
}

/// What is left of some ranges when others are cut out of them.
fn without(
    mut ranges: Vec<Range<Millis>>,
    cuts: impl IntoIterator<Item = Range<Millis>>,
) -> Vec<Range<Millis>> {
    for cut in cuts.into_iter().filter(|cut| !cut.is_empty()) {
        let sides = |range: &Range<Millis>| {
            [range.start..range.end.min(cut.start), range.start.max(cut.end)..range.end]
        };
        ranges = ranges.iter().flat_map(sides).filter(|side| !side.is_empty()).collect();
    }
    ranges
}
