//! Migrating a store from format version 1.
//!
//! It only adds files, until one commit replaces the catalogue's tables. A crash before that leaves
//! a store of version 1, and the next attempt writes those files anew.

use crate::Shared;
use crate::append::{Appender, Keywords};
use crate::catalogue::{Segment, Tx, new_identity};
use crate::entry::Class;
use crate::fault::{Fault, Result, if_intact};
use crate::files::Files;
use crate::folder::Part;
use crate::inventory::Inventory;
use crate::layout::Layout;
use crate::ledger::REWRITTEN;
use crate::witness::Witness;

impl Shared {
    /// Does nothing to a store of the present version. The caller holds the writing lock.
    pub(crate) fn migrate(&self) -> Result<()> {
        if !self.catalogue.is_outdated()? {
            return Ok(());
        }
        self.refuse_undone_migration()?;
        let outcome = self.catalogue.commit(|tx| self.convert(tx));
        if outcome.as_ref().is_err_and(Fault::is_full) {
            // What it has written would keep the last of the room.
            self.catalogue.read_file(|tx| self.remove_attempt(&tx.v1_inventory(&self.folder)?))?;
        }
        let ((), commit) = outcome?;
        Witness::after(commit).write_durably(&self.folder)?;
        // The next compaction also does this, and thereby erases the old tables.
        let _: Result<()> = self.catalogue.shrink().and_then(|()| self.restore_reserve());
        Ok(())
    }

    /// Only version 2 has a witness, so a catalogue of version 1 beside one has lost the migration.
    pub(crate) fn refuse_undone_migration(&self) -> Result<()> {
        if self.folder.witness().exists() && self.catalogue.is_outdated()? {
            return Err(Fault::Behind);
        }
        Ok(())
    }

    /// Removes the segments that have labels, and that the catalogue of version 1 does not know.
    fn remove_attempt(&self, inventory: &Inventory) -> Result<()> {
        for &number in self.folder.segment_numbers()?.difference(&inventory.segments()) {
            if self.folder.segment(number, Part::Labels).exists() {
                self.folder.remove_segment(number)?;
            }
        }
        Ok(())
    }

    fn convert(&self, tx: &Tx<'_>) -> Result<()> {
        let folder = &self.folder;
        let mut inventory = tx.v1_inventory(folder)?;
        self.remove_attempt(&inventory)?;
        self.move_ciphertexts(tx, &mut inventory)?;

        let was_committed =
            |inbox, seq| inventory.inboxes.get(&inbox).is_some_and(|held| seq <= held.last_seq);
        let layout = Layout::new(&inventory, folder, was_committed)?;
        layout.set_aside(folder)?;
        // If those bytes were acknowledged records, a cursor may lie past positions that are reused.
        if !folder.files_aside()?.is_empty() {
            inventory.identity = new_identity();
        }
        layout.write_ledgers(&inventory, folder)?;
        tx.v1_drop_tables()?;
        let mut files = Files::new(folder);
        inventory.enter(tx, &layout.segments, |_, entry| files.ciphertexts(entry))
    }

    /// Copies the records whose ciphertexts are in the catalogue to new segments that hold those too.
    fn move_ciphertexts(&self, tx: &Tx<'_>, inventory: &mut Inventory) -> Result<()> {
        let folder = &self.folder;
        let numbers = folder.segment_numbers()?.into_iter().chain(inventory.segments());
        let mut last_number = numbers.max().unwrap_or(0);
        let mut files = Files::new(folder);
        for (&number, holdings) in &mut inventory.inboxes {
            let inbox = holdings.inbox(number);
            let mut open: Option<Appender> = None;
            for entry in holdings.entries.values_mut().filter(|entry| entry.class.index().is_some())
            {
                let Some(ciphertexts) = if_intact(tx.v1_ciphertexts(number, entry))? else {
                    entry.class = Class::UNSEARCHABLE;
                    continue;
                };
                let is_full =
                    |open: &mut Appender| open.segment.total_len() >= self.limits.segment_len;
                open.take_if(is_full).map_or(Ok(()), |mut full| full.sync())?;
                let appender = match &mut open {
                    Some(appender) => appender,
                    none => {
                        last_number += 1;
                        let segment = Segment::new(last_number, inbox);
                        none.insert(Appender::create(folder, segment, inbox, REWRITTEN)?)
                    }
                };
                inventory.explained.entry(entry.segment).or_default().extend(files.ranges(entry)?);
                let mut contents = files.contents(entry)?;
                contents.keywords = Keywords::Shared(ciphertexts);
                appender.append(entry, &mut contents)?;
            }
            open.map_or(Ok(()), |mut last| last.sync())?;
        }
        Ok(())
    }
}
