//! Inboxes, and how many records of each kind they have.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::InboxId;

use super::Tx;
use super::schema::{INBOXES, KINDS};
use crate::entry::{Entry, Kind};
use crate::fault::{Fault, Result};

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Inbox {
    pub(crate) id: InboxId,
    /// From 1. An inbox that never had a record has 0, under which no row is kept.
    pub(crate) number: u64,
    pub(crate) last_seq: u64,
    /// The segment that takes its next record, if that still exists and has room.
    pub(crate) last_segment: u64,
}

/// How much an inbox has of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Tally {
    pub(crate) records: u64,
    pub(crate) download_len: u64,
}

impl Inbox {
    pub(crate) fn new(id: InboxId, number: u64) -> Self {
        Self { id, number, last_seq: 0, last_segment: 0 }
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
        let [first, last] = [0, u8::MAX].map(|byte| InboxId::from_bytes([byte; InboxId::LEN]));
        let rows = INBOXES.all(self, first..=last)?;
        let mut inboxes = Vec::from_iter(rows.into_iter().map(|(_, inbox)| inbox));
        inboxes.sort_by_key(|inbox| inbox.number);
        Ok(inboxes)
    }

    pub(crate) fn save_inbox(&self, inbox: Inbox) -> Result<()> {
        self.edit_totals(|totals| totals.inboxes = totals.inboxes.max(inbox.number))?;
        INBOXES.set(self, inbox.id, &inbox)
    }

    pub(crate) fn kinds(&self, inbox: u64) -> Result<Vec<(Kind, Tally)>> {
        let rows = KINDS.all(self, (inbox, 0, 0)..=(inbox, u8::MAX, u16::MAX))?;
        Ok(rows
            .into_iter()
            .map(|((_, suite, month), tally)| (Kind { suite, month }, tally))
            .collect())
    }

    pub(super) fn count_in(&self, inbox: u64, entries: &[Entry]) -> Result<()> {
        for alike in entries.chunk_by(|a, b| a.kind == b.kind) {
            let key = (inbox, alike[0].kind.suite, alike[0].kind.month);
            let mut tally = KINDS.get(self, key)?.unwrap_or_default();
            tally.records += alike.len() as u64;
            tally.download_len += alike.iter().map(Entry::download_len).sum::<u64>();
            KINDS.set(self, key, &tally)?;
        }
        Ok(())
    }

    pub(super) fn count_out(&self, inbox: u64, entry: &Entry) -> Result<()> {
        let key = (inbox, entry.kind.suite, entry.kind.month);
        let mut tally = KINDS.get(self, key)?.ok_or(Fault::Corrupt)?;
        tally.records -= 1;
        tally.download_len = tally.download_len.saturating_sub(entry.download_len());
        if tally.records == 0 { KINDS.remove(self, key) } else { KINDS.set(self, key, &tally) }
    }
}
