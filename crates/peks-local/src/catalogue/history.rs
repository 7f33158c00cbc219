//! Each inbox's replacements and removals, in order. Its new records need no such list, since
//! their positions are in order.

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_record::RecordId;

use super::schema::HISTORY;
use super::{Fate, Tx};
use crate::entry::{Entry, nanoseconds};
use crate::fault::Result;

/// With no more events than this, SQLite keeps a row within one page.
const ROW_LEN: usize = 16;

/// The low 32 bits of the time of a change, in nanoseconds. They tell apart two changes that took
/// the same number in two copies of a store, and do not say when a deleted record came or went.
pub(crate) type Stamp = u32;

/// A change to a record that was already stored.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Event {
    /// The number that the change took.
    pub(crate) revision: u64,
    /// The record's position.
    pub(crate) seq: u64,
    stamp: Stamp,
    pub(crate) kind: EventKind,
}

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) enum EventKind {
    Replaced,
    /// It keeps the stamp of the record's put, which would be lost with its entry.
    Removed {
        id: RecordId,
        fate: Fate,
        put: Stamp,
    },
}

impl Event {
    pub(crate) fn removal(revision: u64, entry: &Entry, fate: Fate) -> Self {
        let kind = EventKind::Removed { id: entry.id, fate, put: entry.arrived as Stamp };
        Self::now(revision, entry.seq, kind)
    }

    fn now(revision: u64, seq: u64, kind: EventKind) -> Self {
        Self { revision, seq, stamp: nanoseconds(Timestamp::now()) as Stamp, kind }
    }
}

impl Tx<'_> {
    /// Adds events, given in order, that are later than all the inbox's others.
    pub(crate) fn add_events(&self, inbox: u64, events: &[Event]) -> Result<()> {
        for row in events.chunks(ROW_LEN) {
            HISTORY.set(self, (inbox, row[row.len() - 1].revision), &row.to_vec())?;
        }
        Ok(())
    }

    /// Adds an event for each of these newly written entries that is a replacement.
    pub(crate) fn add_replacements(&self, inbox: u64, entries: &[Entry]) -> Result<()> {
        let replacements = entries.iter().filter(|entry| entry.is_replacement());
        let events =
            replacements.map(|entry| Event::now(entry.revision, entry.seq, EventKind::Replaced));
        self.add_events(inbox, &Vec::from_iter(events))
    }

    /// Visits the events after a revision, in order, for as long as `visit` says so.
    pub(crate) fn events_after(
        &self,
        inbox: u64,
        after: u64,
        mut visit: impl FnMut(Event) -> Result<bool>,
    ) -> Result<()> {
        HISTORY.scan(self, (inbox, after + 1)..=(inbox, u64::MAX), |_, row| {
            for event in row {
                if event.revision > after && !visit(event)? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    /// The stamp of the change that took a number, which no later change alters. There is none
    /// where a repair or a migration has left no trace of that change.
    pub(crate) fn stamp(&self, inbox: u64, revision: u64) -> Result<Option<Stamp>> {
        if revision == 0 {
            return Ok(None);
        }
        if let Some(entry) = self.entry(inbox, revision)? {
            return Ok(Some(entry.arrived as Stamp));
        }
        let mut stamp = None;
        self.events_after(inbox, revision - 1, |event| {
            stamp = match event.kind {
                _ if event.revision == revision => Some(event.stamp),
                EventKind::Removed { put, .. } if event.seq == revision => Some(put),
                _ => None,
            };
            Ok(stamp.is_none())
        })?;
        Ok(stamp)
    }
}
