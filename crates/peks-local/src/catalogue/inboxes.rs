//! Inboxes, and how many documents of each class they have.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::InboxId;

use super::Tx;
use super::schema::{INBOXES, TALLIES};
use crate::entry::{Class, Entry};
use crate::fault::{Fault, Result};

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Inbox {
    pub(crate) id: InboxId,
    /// From 1. An inbox that never had a record has 0, under which no row is kept.
    pub(crate) number: u64,
    /// The last number that it gave out, as a `seq` or as the revision of a replacement or removal.
    pub(crate) last_seq: u64,
    /// The revision of its latest replacement, or 0.
    pub(crate) last_replacement: u64,
    /// The segments that take its next new record and its next replacement, if they still exist
    /// and have room. Keeping those apart keeps each segment in the order in which it is scanned.
    pub(crate) open_segments: [u64; 2],
}

/// How much an inbox has of one class and one version of the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Tally {
    pub(crate) records: u64,
    pub(crate) download_len: u64,
    pub(crate) feed_len: u64,
}

impl Tally {
    pub(crate) fn add(&mut self, entry: &Entry) {
        self.records += 1;
        self.download_len += entry.download_len();
        self.feed_len += entry.feed_len();
    }
}

impl Inbox {
    pub(crate) fn new(id: InboxId, number: u64) -> Self {
        Self { id, number, last_seq: 0, last_replacement: 0, open_segments: [0; 2] }
    }

    /// The segment to which a record should be appended.
    pub(crate) fn open_segment(&self, entry: &Entry) -> u64 {
        self.open_segments[usize::from(entry.is_replacement())]
    }

    /// Accounts for a record that was written.
    pub(crate) fn advance(&mut self, entry: &Entry) {
        self.last_seq = self.last_seq.max(entry.revision);
        if entry.is_replacement() {
            self.last_replacement = self.last_replacement.max(entry.revision);
        }
        self.open_segments[usize::from(entry.is_replacement())] = entry.segment;
    }

    /// Stands in where bytes belong to no known inbox.
    pub(crate) fn none() -> Self {
        Self::new(InboxId::from_bytes([0; InboxId::LEN]), 0)
    }
}

impl Tx<'_> {
    pub(crate) fn inbox(&self, id: InboxId) -> Result<Inbox> {
        Ok(INBOXES.get(self, id)?.unwrap_or(Inbox::new(id, 0)))
    }

    pub(crate) fn inbox_or_create(&self, id: InboxId) -> Result<Inbox> {
        let mut inbox = self.inbox(id)?;
        if inbox.number == 0 {
            inbox.number = self.totals()?.inboxes + 1;
            self.save_inbox(inbox)?;
        }
        Ok(inbox)
    }

    /// Every inbox, the oldest first.
    pub(crate) fn inboxes(&self) -> Result<Vec<Inbox>> {
        let first = InboxId::from_bytes([0; InboxId::LEN]);
        let last = InboxId::from_bytes([u8::MAX; InboxId::LEN]);
        let rows = INBOXES.all(self, first..=last)?;
        let mut inboxes = Vec::from_iter(rows.into_iter().map(|(_, inbox)| inbox));
        inboxes.sort_by_key(|inbox| inbox.number);
        Ok(inboxes)
    }

    pub(crate) fn save_inbox(&self, inbox: Inbox) -> Result<()> {
        self.edit_totals(|totals| totals.inboxes = totals.inboxes.max(inbox.number))?;
        INBOXES.set(self, inbox.id, &inbox)
    }

    /// An inbox's documents, by class and by the version of their keyword rules.
    pub(crate) fn tallies(&self, inbox: u64) -> Result<Vec<((Class, u8), Tally)>> {
        let keys = (inbox, (0, 0), 0)..=(inbox, (u8::MAX, u16::MAX), u8::MAX);
        let mut tallies = Vec::new();
        for ((_, (suite, month), rules), tally) in TALLIES.all(self, keys)? {
            tallies.push(((Class { suite, month }, rules), tally));
        }
        Ok(tallies)
    }

    pub(super) fn count_in(&self, inbox: u64, entries: &[Entry]) -> Result<()> {
        for alike in entries.chunk_by(|a, b| tally_key(inbox, a) == tally_key(inbox, b)) {
            let Some(key) = tally_key(inbox, &alike[0]) else { continue };
            let mut tally = TALLIES.get(self, key)?.unwrap_or_default();
            alike.iter().for_each(|entry| tally.add(entry));
            TALLIES.set(self, key, &tally)?;
        }
        Ok(())
    }

    pub(super) fn count_out(&self, inbox: u64, entry: &Entry) -> Result<()> {
        let Some(key) = tally_key(inbox, entry) else { return Ok(()) };
        let mut tally = TALLIES.get(self, key)?.ok_or(Fault::Corrupt)?;
        tally.records -= 1;
        tally.download_len = tally.download_len.saturating_sub(entry.download_len());
        tally.feed_len = tally.feed_len.saturating_sub(entry.feed_len());
        if tally.records == 0 { TALLIES.remove(self, key) } else { TALLIES.set(self, key, &tally) }
    }
}

/// Where a record is counted. A note is not.
fn tally_key(inbox: u64, entry: &Entry) -> Option<(u64, (u8, u16), u8)> {
    let Class { suite, month } = entry.class;
    (!entry.kind.is_note()).then_some((inbox, (suite, month), entry.rules))
}
