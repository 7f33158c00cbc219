//! Records by id: where the stored ones are, and what became of the others.

use std::ops::RangeInclusive;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::RecordId;
use peks_store::Presence;

use super::Tx;
use super::schema::IDS;
use crate::entry::Entry;
use crate::fault::{Fault, Result};

const EVERY_ID: RangeInclusive<RecordId> =
    RecordId::from_bytes([0; RecordId::LEN])..=RecordId::from_bytes([u8::MAX; RecordId::LEN]);

/// What an inbox knows of an id.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) enum Standing {
    /// The record is at this `seq`.
    Stored(u64),
    /// Every record that had the id up to this `seq` is gone.
    Gone(u64, Fate),
}

/// Why a record is gone.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) enum Fate {
    Deleted,
    Expired,
}

impl Tx<'_> {
    pub(crate) fn standing(&self, inbox: u64, id: RecordId) -> Result<Option<Standing>> {
        IDS.get(self, (inbox, id))
    }

    pub(crate) fn set_standing(&self, inbox: u64, id: RecordId, standing: Standing) -> Result<()> {
        IDS.set(self, (inbox, id), &standing)
    }

    pub(crate) fn presence(&self, inbox: u64, id: RecordId) -> Result<Presence> {
        Ok(match self.standing(inbox, id)? {
            None => Presence::Absent,
            Some(Standing::Stored(_)) => Presence::Stored,
            Some(Standing::Gone(_, Fate::Deleted)) => Presence::Deleted,
            Some(Standing::Gone(_, Fate::Expired)) => Presence::Expired,
        })
    }

    /// The ids that met a fate, ascending.
    pub(crate) fn gone(&self, inbox: u64, wanted: Fate) -> Result<Vec<RecordId>> {
        let mut ids = Vec::new();
        IDS.scan(self, keys(inbox, EVERY_ID), |(_, id), standing| {
            if matches!(standing, Standing::Gone(_, fate) if fate == wanted) {
                ids.push(id);
            }
            Ok(true)
        })?;
        Ok(ids)
    }

    pub(crate) fn entry_of(&self, inbox: u64, id: RecordId) -> Result<Option<Entry>> {
        match self.standing(inbox, id)? {
            Some(Standing::Stored(seq)) => self.stored_entry(inbox, seq, id).map(Some),
            _ => Ok(None),
        }
    }

    /// The first few documents, by id, within a range of ids.
    pub(crate) fn documents_in(
        &self,
        inbox: u64,
        ids: RangeInclusive<RecordId>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        IDS.scan(self, keys(inbox, ids), |(_, id), standing| {
            if let Standing::Stored(seq) = standing {
                let entry = self.stored_entry(inbox, seq, id)?;
                if !entry.kind.is_note() {
                    entries.push(entry);
                }
            }
            Ok(entries.len() < limit)
        })?;
        Ok(entries)
    }

    /// The entry that an id's standing points to.
    fn stored_entry(&self, inbox: u64, seq: u64, id: RecordId) -> Result<Entry> {
        self.entry(inbox, seq)?.filter(|entry| entry.id == id).ok_or(Fault::Corrupt)
    }
}

fn keys(inbox: u64, ids: RangeInclusive<RecordId>) -> RangeInclusive<(u64, RecordId)> {
    (inbox, *ids.start())..=(inbox, *ids.end())
}
