//! The catalogue's tables. An inbox appears in keys by its number.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::{InboxId, RecordId, os_rng, rand_core::Rng};

use super::chain::Chain;
use super::table::Table;
use super::tags::TagRow;
use super::{APPLICATION_ID, Event, Inbox, Segment, Standing, Tally, Tx, VERSION};
use crate::entry::{Entry, Tag};
use crate::fault::{Fault, Result};

/// One row, under the key 0.
pub(super) const TOTALS: Table<u8, Totals> = Table::new("v2_totals");
pub(super) const INBOXES: Table<InboxId, Inbox> = Table::new("v2_inboxes");
/// Of documents, by inbox, by suite and month, and by the version of their keyword rules.
pub(super) const TALLIES: Table<(u64, (u8, u16), u8), Tally> = Table::new("v2_tallies");
/// By inbox and id: every record that the inbox has or had.
pub(super) const IDS: Table<(u64, RecordId), Standing> = Table::new("v2_ids");
/// By inbox and run: the entries whose `seq`, divided by [`RUN_LEN`], is that run.
pub(super) const RUNS: Table<(u64, u64), Vec<Entry>> = Table::with_long_values("v2_runs");
/// Each inbox, arrival and run that some record has which can expire.
pub(super) const ARRIVALS: Table<(u64, i64, u64), ()> = Table::new("v2_arrivals");
/// Each inbox and run that has a note.
pub(super) const NOTES: Table<(u64, u64), ()> = Table::new("v2_notes");
/// By inbox and the revision of the last of them: some replacements or removals of one commit.
pub(super) const HISTORY: Table<(u64, u64), Vec<Event>> = Table::new("v2_history");
/// By number.
pub(super) const SEGMENTS: Table<u64, Segment> = Table::new("v2_segments");
/// By inbox, suite and tag, for the suites that have an index.
pub(super) const TAGS: Table<(u64, u8, Tag), TagRow> = Table::new("v2_tags");
/// By a tag's number and a run: a bit for each record of the run that holds the tag.
pub(super) const POSTINGS: Table<(u64, u64), u64> = Table::new("v2_postings");

const CHAINS: [Chain; 11] = [
    TOTALS.chain,
    INBOXES.chain,
    TALLIES.chain,
    IDS.chain,
    RUNS.chain,
    ARRIVALS.chain,
    NOTES.chain,
    HISTORY.chain,
    SEGMENTS.chain,
    TAGS.chain,
    POSTINGS.chain,
];

pub(super) const RUN_LEN: u64 = 64;

/// Tells a store from every other, and from itself before a restore or a repair.
pub(crate) type Identity = [u8; 16];

/// What is known of the store as a whole.
#[derive(Clone, Copy, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Totals {
    pub(crate) identity: Identity,
    /// How many transactions have changed the catalogue.
    pub(crate) commit: u64,
    /// The highest numbers that were given out.
    pub(crate) inboxes: u64,
    pub(crate) segments: u64,
    pub(crate) tags: u64,
    /// The committed length of the file of tombstones.
    pub(crate) tombstones_len: u64,
    /// The most bytes that a segment has had, which compacting it may need again.
    pub(crate) largest_segment: u64,
}

pub(crate) fn new_identity() -> Identity {
    let mut identity = Identity::default();
    os_rng().fill_bytes(&mut identity);
    identity
}

impl Tx<'_> {
    /// Makes the tables of an empty store.
    pub(crate) fn create_tables(&self, identity: Identity) -> Result<()> {
        self.0.pragma_update(None, "application_id", APPLICATION_ID)?;
        self.0.pragma_update(None, "user_version", VERSION)?;
        CHAINS.iter().try_for_each(|chain| chain.create(self))?;
        TOTALS.set(self, 0, &Totals { identity, ..Totals::default() })
    }

    pub(crate) fn totals(&self) -> Result<Totals> {
        TOTALS.get(self, 0)?.ok_or(Fault::Corrupt)
    }

    /// The number that this transaction will have once it is committed.
    pub(crate) fn next_commit(&self) -> Result<u64> {
        Ok(self.totals()?.commit + 1)
    }

    pub(crate) fn edit_totals(&self, edit: impl FnOnce(&mut Totals)) -> Result<Totals> {
        let before = self.totals()?;
        let mut totals = before;
        edit(&mut totals);
        if totals != before {
            TOTALS.set(self, 0, &totals)?;
        }
        Ok(totals)
    }

    /// Has SQLite verify its own structures.
    pub(crate) fn verify_structure(&self) -> Result<()> {
        let verdict = self.row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))?;
        if verdict.as_deref() == Some("ok") { Ok(()) } else { Err(Fault::Corrupt) }
    }

    pub(crate) fn verify_rows(&self) -> Result<()> {
        let past_every_key = [u8::MAX; 64];
        CHAINS.iter().try_for_each(|chain| chain.scan(self, &[], &past_every_key, |_| Ok(true)))
    }
}
