//! Which segments there are, how much of each is committed, and how much of that is garbage.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::InboxId;

use super::schema::SEGMENTS;
use super::{Inbox, Tx};
use crate::entry::Entry;
use crate::fault::Result;
use crate::folder::Part;
use crate::garbage::Garbage;
use crate::ledger::{Frame, Label};

/// The files that hold some of an inbox's records, all between one `seq` and another.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub(crate) struct Segment {
    pub(crate) number: u64,
    pub(crate) inbox_id: InboxId,
    pub(crate) inbox: u64,
    /// Both are 0 until it has a record.
    pub(crate) first_seq: u64,
    pub(crate) last_seq: u64,
    /// The committed length of each [`Part`].
    pub(crate) lens: [u64; 3],
    pub(crate) garbage: Garbage,
}

impl Segment {
    pub(crate) fn new(number: u64, inbox: Inbox) -> Self {
        Self {
            number,
            inbox_id: inbox.id,
            inbox: inbox.number,
            first_seq: 0,
            last_seq: 0,
            lens: [0; 3],
            garbage: Garbage::default(),
        }
    }

    pub(crate) fn len(&self, part: Part) -> u64 {
        self.lens[part as usize]
    }

    pub(crate) fn total_len(&self) -> u64 {
        self.lens.iter().sum()
    }

    /// Grows to take in the next record and its label.
    pub(crate) fn cover(&mut self, entry: &Entry) {
        // Replacements come in any order.
        if self.first_seq == 0 || entry.seq < self.first_seq {
            self.first_seq = entry.seq;
        }
        self.last_seq = self.last_seq.max(entry.seq);
        for (part, span) in entry.spans() {
            self.lens[part as usize] = self.len(part).max(span.end());
        }
        self.lens[Part::Labels as usize] += Label::LEN as u64;
    }
}

impl Tx<'_> {
    pub(crate) fn segments(&self) -> Result<Vec<Segment>> {
        Ok(SEGMENTS.all(self, 0..=u64::MAX)?.into_iter().map(|(_, segment)| segment).collect())
    }

    pub(crate) fn segment(&self, number: u64) -> Result<Option<Segment>> {
        SEGMENTS.get(self, number)
    }

    /// The live records of a segment, in order.
    pub(crate) fn entries_of(&self, segment: &Segment) -> Result<Vec<Entry>> {
        let after = segment.first_seq.saturating_sub(1);
        let mut entries = Vec::new();
        self.walk(segment.inbox, after, segment.last_seq, |entry| {
            // Records that were replaced lie in other segments than their neighbours.
            if entry.segment == segment.number {
                entries.push(entry);
            }
            Ok(true)
        })?;
        Ok(entries)
    }

    /// An empty segment, under a number that no committed one ever had.
    pub(crate) fn new_segment(&self, inbox: Inbox) -> Result<Segment> {
        let totals = self.edit_totals(|totals| totals.segments += 1)?;
        Ok(Segment::new(totals.segments, inbox))
    }

    pub(crate) fn save_segment(&self, segment: &Segment) -> Result<()> {
        self.edit_totals(|totals| {
            totals.segments = totals.segments.max(segment.number);
            totals.largest_segment = totals.largest_segment.max(segment.total_len());
        })?;
        SEGMENTS.set(self, segment.number, segment)
    }

    pub(crate) fn remove_segment(&self, number: u64) -> Result<()> {
        SEGMENTS.remove(self, number)
    }
}
