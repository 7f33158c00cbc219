//! Choosing, from the catalogue alone, what the next page of a feed holds.

use peks_store::Change;

use super::Progress;
use crate::catalogue::{Event, EventKind, Fate, Tx};
use crate::entry::Entry;
use crate::fault::Result;
use crate::pages::PAGE_LEN;

/// The most events and records that one page considers, which bounds its transaction.
const MAX_CONSIDERED: usize = 4096;

pub(super) struct Plan {
    pub(super) inbox: u64,
    pub(super) steps: Vec<Step>,
    pub(super) reached: Progress,
    pub(super) is_last: bool,
    list_only: bool,
    /// The number at which the feed ends.
    end: u64,
    considered: usize,
    /// The bytes to read.
    len: u64,
}

/// What becomes a [`PositionedChange`](super::PositionedChange).
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) progress: Progress,
    pub(super) arrived: Option<i64>,
}

pub(super) enum Action {
    /// The catalogue says all that there is to say.
    Tell(Change),
    Read(Entry),
}

impl Plan {
    pub(super) fn new(
        tx: &Tx<'_>,
        inbox: u64,
        after: Option<Progress>,
        end: u64,
        list_only: bool,
    ) -> Result<Self> {
        // A reader who has no record needs no history.
        let after = after.unwrap_or(Progress { position: 0, revision: end });
        let mut plan = Self {
            inbox,
            steps: Vec::new(),
            reached: after,
            is_last: false,
            list_only,
            end: end.max(after.revision),
            considered: 0,
            len: 0,
        };
        plan.is_last = plan.add_history(tx)? && plan.add_records(tx)?;
        Ok(plan)
    }

    /// Adds the replacements and removals that the reader lacks, and says whether all had room.
    fn add_history(&mut self, tx: &Tx<'_>) -> Result<bool> {
        if self.reached.revision == self.end {
            return Ok(true);
        }
        tx.events_after(self.inbox, self.reached.revision, |event| {
            if event.revision > self.end {
                return Ok(false);
            }
            self.considered += 1;
            self.reached.revision = event.revision;
            self.add_event(tx, event)?;
            Ok(!self.is_full())
        })?;
        if self.is_full() {
            return Ok(false);
        }
        self.reached.revision = self.end;
        Ok(true)
    }

    fn add_event(&mut self, tx: &Tx<'_>, event: Event) -> Result<()> {
        match event.kind {
            // Even past the reader's position: one who goes on from a listing may hold the record.
            EventKind::Removed { id, fate, .. } => {
                let has_expired = fate == Fate::Expired;
                let change = Change::Removed { position: event.seq, id, has_expired };
                self.add_step(Action::Tell(change), None);
            }
            EventKind::Replaced if event.seq <= self.reached.position => {
                // If this feed has a later replacement of the record, that one gives it.
                let is_due =
                    |entry: &Entry| entry.revision == event.revision || entry.revision > self.end;
                if let Some(entry) = tx.entry(self.inbox, event.seq)?.filter(is_due) {
                    self.add_entry(entry, None);
                }
            }
            EventKind::Replaced => {}
        }
        Ok(())
    }

    /// Adds the records that the reader has not met, and says whether all had room.
    fn add_records(&mut self, tx: &Tx<'_>) -> Result<bool> {
        if self.reached.position == self.end {
            return Ok(true);
        }
        let mut has_all = true;
        tx.walk(self.inbox, self.reached.position, self.end, |entry| {
            has_all = !self.is_full();
            if has_all {
                self.considered += 1;
                self.reached.position = entry.seq;
                self.add_entry(entry, Some(entry.arrived));
            }
            Ok(has_all)
        })?;
        if has_all {
            self.reached.position = self.end;
        }
        Ok(has_all)
    }

    fn add_entry(&mut self, entry: Entry, arrived: Option<i64>) {
        let position = entry.seq;
        let action = if entry.is_lost() {
            Action::Tell(Change::Damaged { position, id: entry.id })
        } else if self.list_only {
            Action::Tell(Change::Listed { position, version: entry.version() })
        } else {
            self.len += entry.feed_len();
            Action::Read(entry)
        };
        self.add_step(action, arrived);
    }

    fn add_step(&mut self, action: Action, arrived: Option<i64>) {
        self.steps.push(Step { action, progress: self.reached, arrived });
    }

    fn is_full(&self) -> bool {
        self.considered >= MAX_CONSIDERED || self.len >= PAGE_LEN
    }
}
