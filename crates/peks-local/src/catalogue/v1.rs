//! Reading the catalogue of format version 1.
//!
//! Only its entries and lists of tags had checksums. Each entry was kept twice: in `records`, and
//! among its neighbours in `runs`. Everything else is taken from the entries where it can be.

use std::collections::{BTreeMap, HashSet};

use borsh::BorshDeserialize;
use jiff::Timestamp;
use peks_record::{InboxId, RecordId};
use rusqlite::Row;

use super::schema::RUN_LEN;
use super::{Fate, Identity, Tx, new_identity};
use crate::entry::{BASE_LEN, Ciphertext, Entry, nanoseconds};
use crate::fault::{Fault, Result};
use crate::files::Files;
use crate::folder::{Folder, Part};
use crate::inventory::{Holdings, Inventory};

const TABLES: [&str; 10] = [
    "store",
    "inboxes",
    "kinds",
    "records",
    "runs",
    "deleted",
    "segments",
    "tags",
    "postings",
    "tag_lists",
];

/// By inbox and `seq`.
type Entries = BTreeMap<u64, BTreeMap<u64, Entry>>;

impl Tx<'_> {
    pub(crate) fn v1_inventory(&self, folder: &Folder) -> Result<Inventory> {
        let identity = self.row("SELECT identity FROM store", [], |row| row.get(0))?;
        let mut inventory = Inventory::new(identity.ok_or(Fault::Corrupt)?);
        let sql = "SELECT number, id, last_seq FROM inboxes NOT INDEXED";
        for (number, id, last_seq) in self.rows(sql, |row| row.try_into())? {
            let holdings = Holdings { last_seq, ..Holdings::new(InboxId::from_bytes(id)) };
            inventory.inboxes.insert(number, holdings);
        }

        let mut files = Files::new(folder);
        for (number, entries) in self.v1_entries()? {
            // An intact envelope is a better witness of its inbox than a row with no checksum.
            let envelope = entries.values().find_map(|entry| files.envelope(entry).ok());
            let listed = inventory.inboxes.get(&number).map(|holdings| holdings.id);
            let id = envelope.map(|envelope| envelope.preamble.inbox).or(listed);
            let id = id.ok_or(Fault::Corrupt)?;
            inventory.inboxes.retain(|&other, holdings| other == number || holdings.id != id);
            let holdings = inventory.inboxes.entry(number).or_insert(Holdings::new(id));
            holdings.id = id;
            holdings.last_seq = entries.keys().copied().fold(holdings.last_seq, u64::max);
            holdings.entries = entries;
        }

        self.v1_deleted(&mut inventory)?;
        self.v1_explained(&mut inventory)?;
        Ok(inventory)
    }

    /// A record's keyword ciphertexts, which this version kept in the catalogue.
    pub(crate) fn v1_ciphertexts(&self, inbox: u64, entry: &Entry) -> Result<Vec<Ciphertext>> {
        let damaged = || Fault::Damaged(entry.id);
        let index = entry.class.index().ok_or_else(damaged)?;
        let key = [inbox, entry.seq];
        let sql = "SELECT tags FROM tag_lists WHERE inbox = ? AND seq = ?";
        let numbers = self.row(sql, key, |row| Ok(unguard::<Vec<u64>>(key, row, 0)))?;
        let read = |number| {
            let sql = "SELECT tag, ciphertext FROM tags WHERE number = ?";
            let row = self.row(sql, [number], |row| Ok(row.try_into().ok()))?;
            let (tag, bytes) = row.flatten().ok_or_else(damaged)?;
            // A tag is a hash of its ciphertext, so it serves as the checksum.
            let ciphertext = Ciphertext::new(index, bytes).ok();
            ciphertext.filter(|ciphertext| ciphertext.tag == Some(tag)).ok_or_else(damaged)
        };
        numbers.flatten().ok_or_else(damaged)?.into_iter().map(read).collect()
    }

    /// Gives a copy an identity of its own.
    pub(crate) fn v1_draw_identity(&self) -> Result<()> {
        let identity: Identity = new_identity();
        self.change_one("UPDATE store SET identity = ?", [identity])
    }

    pub(crate) fn v1_drop_tables(&self) -> Result<()> {
        let drop = |table| Ok(self.0.execute_batch(&format!("DROP TABLE {table}"))?);
        TABLES.into_iter().try_for_each(drop)
    }

    /// Every entry of which one copy is intact, and a lost one where only its id is left.
    fn v1_entries(&self) -> Result<Entries> {
        let mut entries = Entries::new();
        let mut intact_runs = HashSet::new();
        let runs = self.rows("SELECT inbox, number, entries FROM runs", |row| {
            let Some(key) = key_of(row) else { return Ok(()) };
            if let Some(run) = unguard::<Vec<[u8; BASE_LEN]>>(key, row, 2) {
                let run = run.iter().map(Entry::from_base);
                intact_runs.insert(key);
                entries.entry(key[0]).or_default().extend(run.map(|entry| (entry.seq, entry)));
            }
            Ok(())
        });
        let mut unreadable = Vec::new();
        let records = self.rows("SELECT inbox, seq, entry, id FROM records", |row| {
            let Some(key @ [inbox, seq]) = key_of(row) else { return Ok(()) };
            if let Some(entry) = unguard(key, row, 2) {
                entries.entry(inbox).or_default().insert(seq, Entry::from_base(&entry));
            } else if !intact_runs.contains(&[inbox, seq / RUN_LEN]) {
                unreadable.extend(row.get(3).map(|id| (inbox, seq, RecordId::from_bytes(id))));
            }
            Ok(())
        });
        runs.or(records)?;

        // A row whose key is what was damaged stands for a record that its run has given.
        if !unreadable.is_empty() {
            let all = entries.values().flat_map(BTreeMap::values);
            let known: HashSet<_> = all.map(|entry| entry.id).collect();
            unreadable.retain(|(.., id)| !known.contains(id));
        }
        // Retention must not act on an arrival that cannot be verified.
        let arrived = nanoseconds(Timestamp::now());
        for (inbox, seq, id) in unreadable {
            let lost = Entry { arrived, ..Entry::lost(seq, id) };
            entries.entry(inbox).or_default().entry(seq).or_insert(lost);
        }
        Ok(entries)
    }

    fn v1_deleted(&self, inventory: &mut Inventory) -> Result<()> {
        for (inbox, id) in self.rows("SELECT inbox, id FROM deleted", |row| row.try_into())? {
            if let Some(holdings) = inventory.inboxes.get_mut(&inbox) {
                holdings.gone.insert(RecordId::from_bytes(id), (holdings.last_seq, Fate::Deleted));
            }
        }
        for holdings in inventory.inboxes.values_mut() {
            for entry in holdings.entries.values() {
                holdings.gone.remove(&entry.id);
            }
        }
        Ok(())
    }

    /// Counts as explained the committed bytes of the segments that hold deleted records.
    fn v1_explained(&self, inventory: &mut Inventory) -> Result<()> {
        let sql = "SELECT number, inbox, keywords_len, payload_len, dead FROM segments";
        for row in self.rows(sql, |row| Ok(row.try_into().ok()))? {
            let Some((number, inbox, keywords_len, payload_len, dead)) = row else { continue };
            let dead: u64 = dead;
            let explained = inventory.explained.entry(number).or_default();
            // The bytes of a record whose entry is lost would pass for a deleted one's.
            let holdings = inventory.inboxes.get(&inbox);
            if dead > 0 && holdings.is_some_and(|h| !h.entries.values().any(Entry::is_lost)) {
                explained.push((Part::Keywords, 0..keywords_len));
                explained.push((Part::Payload, 0..payload_len));
            }
        }
        Ok(())
    }
}

fn key_of(row: &Row<'_>) -> Option<[u64; 2]> {
    Some([row.get(0).ok()?, row.get(1).ok()?])
}

/// Decodes a value that ends in a CRC-32 of its row's key and of itself, unless it is damaged.
fn unguard<T: BorshDeserialize>(key: [u64; 2], row: &Row<'_>, column: usize) -> Option<T> {
    let (value, sum) = row.get_ref(column).ok()?.as_blob().ok()?.split_last_chunk()?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.map(u64::to_le_bytes).as_flattened());
    hasher.update(value);
    (hasher.finalize().to_le_bytes() == *sum).then(|| borsh::from_slice(value).ok())?
}
