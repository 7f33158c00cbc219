//! The entries of records, by `seq` and by arrival. Neighbours share a row, which a scan reads whole.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Tx;
use super::schema::{ARRIVALS, NOTES, RUN_LEN, RUNS};
use crate::entry::Entry;
use crate::fault::Result;

impl Tx<'_> {
    pub(crate) fn entry(&self, inbox: u64, seq: u64) -> Result<Option<Entry>> {
        Ok(self.run(inbox, seq / RUN_LEN)?.into_iter().find(|entry| entry.seq == seq))
    }

    /// Visits the entries after one `seq` and up to another, in order, for as long as `visit`
    /// says so.
    pub(crate) fn walk(
        &self,
        inbox: u64,
        after: u64,
        last: u64,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        let runs = (inbox, (after + 1) / RUN_LEN)..=(inbox, last / RUN_LEN);
        RUNS.scan(self, runs, |_, run| {
            for entry in run {
                if after < entry.seq && entry.seq <= last && !visit(entry)? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    /// The next few entries in order: none only at the end of the inbox.
    pub(crate) fn entries_after(&self, inbox: u64, after: u64) -> Result<Vec<Entry>> {
        let runs = (inbox, (after + 1) / RUN_LEN)..=(inbox, u64::MAX);
        let entries = RUNS.find(self, runs, |_, mut entries| {
            entries.retain(|entry| entry.seq > after);
            (!entries.is_empty()).then_some(entries)
        })?;
        Ok(entries.unwrap_or_default())
    }

    /// The first notes after one `seq` and up to another, in order. It reads only the runs that
    /// have a note.
    pub(crate) fn notes(
        &self,
        inbox: u64,
        after: u64,
        last: u64,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let mut notes = Vec::new();
        let is_wanted =
            |entry: &Entry| entry.may_be_note() && after < entry.seq && entry.seq <= last;
        NOTES.scan(self, (inbox, after / RUN_LEN)..=(inbox, last / RUN_LEN), |(_, run), ()| {
            notes.extend(self.run(inbox, run)?.into_iter().filter(is_wanted));
            Ok(notes.len() < limit)
        })?;
        notes.truncate(limit);
        Ok(notes)
    }

    /// Some of the entries that can expire and arrived within a time, the earliest first.
    pub(crate) fn entries_within(
        &self,
        inbox: u64,
        time: Range<i64>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let keys = (inbox, time.start, 0)..=(inbox, time.end.saturating_sub(1), u64::MAX);
        ARRIVALS.scan(self, keys, |(_, arrived, run), ()| {
            let run = self.run(inbox, run)?.into_iter().filter(Entry::expires);
            entries.extend(run.filter(|entry| entry.arrived == arrived && time.contains(&arrived)));
            Ok(entries.len() < limit)
        })?;
        entries.truncate(limit);
        Ok(entries)
    }

    /// A `seq` before which no document arrived at or after a moment, or `None` if none did at all.
    pub(crate) fn first_since(&self, inbox: u64, moment: i64) -> Result<Option<u64>> {
        let mut first = None;
        // The clock may have been set back, so a later arrival can lie in an earlier run.
        ARRIVALS.scan(
            self,
            (inbox, moment, 0)..=(inbox, i64::MAX, u64::MAX),
            |(.., run), ()| {
                first = Some(run.min(first.unwrap_or(run)));
                Ok(true)
            },
        )?;
        Ok(first.map(|run| run * RUN_LEN))
    }

    /// Adds entries, best given in order. The transaction must also set each one's standing.
    pub(crate) fn add_entries(&self, inbox: u64, entries: &[Entry]) -> Result<()> {
        let key = |entry: &Entry| (inbox, entry.arrived, entry.seq / RUN_LEN);
        for alike in entries.chunk_by(|a, b| key(a) == key(b)) {
            if alike.iter().any(Entry::expires) {
                ARRIVALS.set(self, key(&alike[0]), &())?;
            }
            if alike.iter().any(Entry::may_be_note) {
                NOTES.set(self, (inbox, alike[0].seq / RUN_LEN), &())?;
            }
        }
        self.count_in(inbox, entries)?;
        self.place_entries(inbox, entries)
    }

    /// Writes entries into their runs. They replace those of records that moved.
    pub(crate) fn place_entries(&self, inbox: u64, entries: &[Entry]) -> Result<()> {
        for neighbours in entries.chunk_by(|a, b| a.seq / RUN_LEN == b.seq / RUN_LEN) {
            let number = neighbours[0].seq / RUN_LEN;
            let all = self.run(inbox, number)?.into_iter().chain(neighbours.iter().copied());
            let run = BTreeMap::from_iter(all.map(|entry| (entry.seq, entry)));
            RUNS.set(self, (inbox, number), &run.into_values().collect())?;
        }
        Ok(())
    }

    pub(crate) fn remove_entry(&self, inbox: u64, entry: &Entry) -> Result<()> {
        let number = entry.seq / RUN_LEN;
        let mut run = self.run(inbox, number)?;
        run.retain(|other| other.seq != entry.seq);
        if !run.iter().any(|other| other.expires() && other.arrived == entry.arrived) {
            ARRIVALS.remove(self, (inbox, entry.arrived, number))?;
        }
        if entry.may_be_note() && !run.iter().any(Entry::may_be_note) {
            NOTES.remove(self, (inbox, number))?;
        }
        if run.is_empty() {
            RUNS.remove(self, (inbox, number))?;
        } else {
            RUNS.set(self, (inbox, number), &run)?;
        }
        self.count_out(inbox, entry)
    }

    fn run(&self, inbox: u64, number: u64) -> Result<Vec<Entry>> {
        Ok(RUNS.get(self, (inbox, number))?.unwrap_or_default())
    }
}
