//! All that a store holds, gathered in memory by a migration or a repair, and made into a catalogue.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use peks_record::{InboxId, RecordId};

use crate::catalogue::{Fate, Identity, Inbox, Segment, Standing, Tx};
use crate::entry::{Ciphertext, Class, Entry};
use crate::fault::{Result, if_intact};
use crate::folder::Part;
use crate::ledger::{Frame, REWRITTEN, Tombstone};

pub(crate) struct Inventory {
    pub(crate) identity: Identity,
    /// By number.
    pub(crate) inboxes: BTreeMap<u64, Holdings>,
    /// By segment: bytes that are known to hold no live record but those of `inboxes`.
    pub(crate) explained: BTreeMap<u64, Vec<(Part, Range<u64>)>>,
}

/// What one inbox has and had.
pub(crate) struct Holdings {
    pub(crate) id: InboxId,
    pub(crate) last_seq: u64,
    /// The live records, by `seq`.
    pub(crate) entries: BTreeMap<u64, Entry>,
    /// The ids that no live record has, each with the `seq` of its tombstone.
    pub(crate) gone: BTreeMap<RecordId, (u64, Fate)>,
}

impl Holdings {
    pub(crate) fn new(id: InboxId) -> Self {
        Self { id, last_seq: 0, entries: BTreeMap::new(), gone: BTreeMap::new() }
    }

    pub(crate) fn inbox(&self, number: u64) -> Inbox {
        let mut inbox = Inbox { last_seq: self.last_seq, ..Inbox::new(self.id, number) };
        self.entries.values().for_each(|entry| inbox.advance(entry));
        inbox
    }
}

impl Inventory {
    pub(crate) fn new(identity: Identity) -> Self {
        Self { identity, inboxes: BTreeMap::new(), explained: BTreeMap::new() }
    }

    /// The segments that hold a live record or explained bytes.
    pub(crate) fn segments(&self) -> BTreeSet<u64> {
        let entries = self.inboxes.values().flat_map(|holdings| holdings.entries.values());
        let holding = entries.filter(|entry| !entry.is_lost()).map(|entry| entry.segment);
        holding.chain(self.explained.keys().copied()).collect()
    }

    pub(crate) fn tombstones(&self) -> impl Iterator<Item = Tombstone> {
        self.inboxes.iter().flat_map(|(&number, holdings)| {
            let inbox = holdings.inbox(number);
            let gone = holdings.gone.iter();
            gone.map(move |(&id, &(seq, fate))| Tombstone::new(REWRITTEN, inbox, id, seq, fate))
        })
    }

    /// Makes and fills the tables of a catalogue. Given an inbox and an entry whose suite has an
    /// index, `ciphertexts` reads what to index it under.
    pub(crate) fn enter(
        &self,
        tx: &Tx<'_>,
        segments: &[Segment],
        mut ciphertexts: impl FnMut(u64, &Entry) -> Result<Vec<Ciphertext>>,
    ) -> Result<()> {
        tx.create_tables(self.identity)?;
        segments.iter().try_for_each(|segment| tx.save_segment(segment))?;
        for (&inbox, holdings) in &self.inboxes {
            let mut entries = Vec::from_iter(holdings.entries.values().copied());
            for entry in &mut entries {
                tx.set_standing(inbox, entry.id, Standing::Stored(entry.seq))?;
                if entry.class.index().is_some() {
                    match if_intact(ciphertexts(inbox, entry))? {
                        Some(ciphertexts) => tx.add_tags(inbox, entry, &ciphertexts)?,
                        // The index cannot find it, so every search must name it.
                        None => entry.class = Class::UNSEARCHABLE,
                    }
                }
            }
            tx.add_entries(inbox, &entries)?;
            for (&id, &(seq, fate)) in &holdings.gone {
                tx.set_standing(inbox, id, Standing::Gone(seq, fate))?;
            }
            tx.save_inbox(holdings.inbox(inbox))?;
        }
        let tombstones_len = (self.tombstones().count() * Tombstone::LEN) as u64;
        tx.edit_totals(|totals| totals.tombstones_len = tombstones_len).map(drop)
    }
}
