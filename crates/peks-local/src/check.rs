//! Verifying everything that is stored.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::Path;

use peks_record::{InboxId, RecordId};
use peks_store::Error;

use crate::LocalStore;
use crate::catalogue::{Inbox, Segment, Standing, Tally, Tx};
use crate::export::StoredRecord;
use crate::fault::{Fault, REPAIR, Result};
use crate::folder::Part;
use crate::ledger::{Frame, Tombstone};
use crate::lock::Lock;
use crate::read::Reader;

/// What a [check](LocalStore::check) found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// How many records it read, the damaged included.
    pub records: u64,
    /// The records that cannot be read whole.
    pub damaged: Vec<Damage>,
    /// What else is wrong, in words: damage to the catalogue, labels or tombstones, and bytes that
    /// were set aside.
    pub faults: Vec<String>,
}

/// A record that cannot be read whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// Its inbox.
    pub inbox: InboxId,
    /// Its name there.
    pub id: RecordId,
}

impl Check {
    /// Whether nothing is wrong.
    pub fn is_clean(&self) -> bool {
        self.damaged.is_empty() && self.faults.is_empty()
    }
}

impl LocalStore {
    /// Reads every record and verifies every checksum, while puts and searches go on.
    pub fn check(&self) -> Result<Check, Error> {
        let _maintenance = self.0.folder.lock(Lock::Maintenance)?;
        let catalogue = &self.0.catalogue;
        let mut check = Check::default();
        check.or_fault(catalogue.read_file(|tx| tx.verify_structure()))?;
        // A store of version 1 has neither checksums on its rows, nor labels and tombstones.
        if !catalogue.is_outdated()? {
            check.or_fault(self.0.recover_on_open())?;
            check.or_fault(catalogue.read(|tx| tx.verify_rows()))?;
            check.or_fault(self.check_tombstones())?;
            for segment in check.or_fault(catalogue.read(|tx| tx.segments()))?.unwrap_or_default() {
                check.or_fault(self.check_labels(&segment))?;
            }
        }
        for inbox in check.or_fault(catalogue.read(|tx| tx.inboxes()))?.unwrap_or_default() {
            check.or_fault(catalogue.read(|tx| verify_agreement(tx, inbox.number)))?;
            let outcome = self.check_records(inbox, &mut check);
            check.or_fault(outcome)?;
        }
        for path in self.0.folder.files_aside()? {
            check.faults.push(format!(
                "{} holds bytes that no record explains, perhaps of lost or deleted records; have \
                 the senders put again, then remove it",
                path.display()
            ));
        }
        Ok(check)
    }

    fn check_tombstones(&self) -> Result<()> {
        let len = self.0.catalogue.read(|tx| tx.totals())?.tombstones_len;
        let mut tombstones = self.0.folder.read_tombstones(0)?;
        tombstones.resize(len as usize / Tombstone::LEN, None);
        let path = self.0.folder.tombstones();
        let are_whole = path.exists() && tombstones.iter().all(Option::is_some);
        if are_whole { Ok(()) } else { Err(damaged(&path)) }
    }

    /// Verifies that a segment's labels are intact, and name each of its live records.
    fn check_labels(&self, segment: &Segment) -> Result<()> {
        let labels = self.0.folder.committed_labels(segment)?;
        let labelled: HashSet<_> =
            labels.iter().flatten().map(|label| (label.entry.revision, label.entry.id)).collect();
        let live = self.0.catalogue.read(|tx| tx.entries_of(segment))?;
        if labels.iter().all(Option::is_some)
            && live.iter().all(|entry| labelled.contains(&(entry.revision, entry.id)))
        {
            return Ok(());
        }
        Err(damaged(&self.0.folder.segment(segment.number, Part::Labels)))
    }

    fn check_records(&self, inbox: Inbox, check: &mut Check) -> Result<()> {
        let mut reader = Reader::new(self, inbox.number);
        for entry in self.entries(inbox) {
            let verified = reader.current(entry?, |reader, entry| {
                match StoredRecord::read(reader, entry)?.write_to(io::sink()) {
                    Err(Error::Broken(_)) => Err(Fault::Damaged(entry.id)),
                    written => Ok(written?),
                }
            });
            match verified {
                Ok(None) => continue,
                Ok(Some(())) => {}
                Err(Fault::Damaged(record)) => {
                    check.damaged.push(Damage { inbox: inbox.id, id: record })
                }
                Err(fault) => return Err(fault),
            }
            check.records += 1;
        }
        Ok(())
    }
}

impl Check {
    /// Lists a lasting failure among the faults, so that the check can go on. A passing one ends it.
    fn or_fault<T>(&mut self, result: Result<T>) -> Result<Option<T>, Error> {
        match result.map_err(Error::from) {
            Err(Error::Broken(fault)) => {
                if !self.faults.contains(&fault) {
                    self.faults.push(fault);
                }
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

fn damaged(path: &Path) -> Fault {
    Error::Broken(format!("the store's file {} is damaged; {REPAIR}", path.display())).into()
}

/// Verifies that each of an inbox's entries is found by its id, that its notes are listed, and
/// that its documents add up to its tallies.
fn verify_agreement(tx: &Tx<'_>, inbox: u64) -> Result<()> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    let mut notes = Vec::new();
    tx.walk(inbox, 0, u64::MAX, |entry| {
        if tx.standing(inbox, entry.id)? != Some(Standing::Stored(entry.seq)) {
            return Err(Fault::Corrupt);
        }
        if entry.may_be_note() {
            notes.push(entry.seq);
        }
        if !entry.kind.is_note() {
            tallies.entry((entry.class, entry.rules)).or_default().add(&entry);
        }
        Ok(true)
    })?;
    let listed = tx.notes(inbox, 0, u64::MAX, usize::MAX)?;
    let are_listed = listed.iter().map(|entry| entry.seq).eq(notes);
    let add_up = tallies.into_iter().eq(tx.tallies(inbox)?);
    if are_listed && add_up { Ok(()) } else { Err(Fault::Corrupt) }
}
