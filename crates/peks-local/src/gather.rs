//! Taking an inventory from the labels, the tombstones and what is left of the catalogue.

use std::collections::{BTreeMap, HashMap, HashSet};

use peks_record::InboxId;

use crate::catalogue::{Salvage, Standing, new_identity};
use crate::entry::Entry;
use crate::fault::Result;
use crate::files::Files;
use crate::folder::{Folder, Part};
use crate::inventory::{Holdings, Inventory};
use crate::ledger::{Frame, Label, Tombstone, read_frames};

pub(crate) struct Gathered {
    pub(crate) inventory: Inventory,
    /// The inbox and `seq` of each record that is known to be gone.
    pub(crate) dead: HashSet<(u64, u64)>,
    /// The highest commit that anything names.
    pub(crate) commit: u64,
    /// Whether the file of tombstones is there, and each of them could be read.
    pub(crate) has_all_tombstones: bool,
}

impl Gathered {
    pub(crate) fn new(folder: &Folder, salvage: &Salvage) -> Result<Self> {
        let mut this = Self {
            inventory: Inventory::new(new_identity()),
            dead: HashSet::new(),
            commit: salvage.totals.commit,
            has_all_tombstones: folder.tombstones().exists(),
        };
        let mut files = Files::new(folder);
        // Where a compaction left two copies of a record, the newer is offered first.
        for number in folder.segment_numbers()?.into_iter().rev() {
            this.add_labels(folder, &mut files, number)?;
        }
        for tombstone in read_frames(&folder.tombstones(), 0, Tombstone::mend)? {
            match tombstone {
                Some(tombstone) => this.add_tombstone(&tombstone),
                None => this.has_all_tombstones = false,
            }
        }
        this.add_salvage(&mut files, salvage)?;
        this.drop_the_dead(&mut files)?;
        Ok(this)
    }

    fn add_labels(&mut self, folder: &Folder, files: &mut Files<'_>, number: u64) -> Result<()> {
        let labels = read_frames(&folder.segment(number, Part::Labels), 0, Label::mend)?;
        let are_whole = labels.iter().all(Option::is_some);
        for label in labels.into_iter().flatten().map(|label| label.in_segment(number)) {
            self.commit = self.commit.max(label.commit);
            if !label.is_filler() {
                self.holdings(label.inbox, label.inbox_id);
                self.add_entry(files, label.inbox, label.entry)?;
            } else if are_whole {
                // Otherwise it would also cover the records whose labels are unreadable.
                self.explain(files, &label.entry)?;
            }
        }
        Ok(())
    }

    fn add_tombstone(&mut self, tombstone: &Tombstone) {
        self.commit = self.commit.max(tombstone.commit);
        self.dead.insert((tombstone.inbox, tombstone.seq));
        let holdings = self.holdings(tombstone.inbox, tombstone.inbox_id);
        holdings.last_seq = holdings.last_seq.max(tombstone.seq);
        let new = (tombstone.seq, tombstone.fate);
        let latest = holdings.gone.entry(tombstone.id).or_insert(new);
        if tombstone.seq > latest.0 {
            *latest = new;
        }
    }

    /// The catalogue stands in for labels and tombstones that are damaged.
    fn add_salvage(&mut self, files: &mut Files<'_>, salvage: &Salvage) -> Result<()> {
        let numbers: HashMap<_, _> =
            self.inventory.inboxes.iter().map(|(&number, held)| (held.id, number)).collect();
        let mut foreign = HashSet::new();
        for inbox in &salvage.inboxes {
            // The files have the last word on which inbox has which number.
            if numbers.get(&inbox.id).is_some_and(|&number| number != inbox.number)
                || self.holdings(inbox.number, inbox.id).id != inbox.id
            {
                foreign.insert(inbox.number);
            }
        }
        let known: HashMap<_, _> = (self.inventory.inboxes.iter())
            .filter(|(number, _)| !foreign.contains(number))
            .map(|(&number, holdings)| (number, holdings.id))
            .collect();
        for ((inbox, _), entries) in &salvage.runs {
            if known.contains_key(inbox) {
                entries.iter().try_for_each(|entry| self.add_entry(files, *inbox, *entry))?;
            }
        }
        for &((inbox, id), standing) in &salvage.ids {
            if let (Some(&inbox_id), Standing::Gone(seq, fate)) = (known.get(&inbox), standing) {
                self.add_tombstone(&Tombstone { commit: 0, inbox_id, inbox, id, seq, fate });
            }
        }
        Ok(())
    }

    /// Keeps the latest revision of a record. Of two copies of that it keeps the first, unless
    /// only the second is intact.
    fn add_entry(&mut self, files: &mut Files<'_>, inbox: u64, entry: Entry) -> Result<()> {
        let holdings = self.inventory.inboxes.get_mut(&inbox).expect("its inbox was added");
        holdings.last_seq = holdings.last_seq.max(entry.revision);
        let kept = holdings.entries.entry(entry.seq).or_insert(entry);
        let is_same_copy = kept.segment == entry.segment && kept.revision == entry.revision;
        if is_same_copy || kept.id != entry.id {
            return Ok(());
        }
        let is_better = if kept.revision == entry.revision {
            !files.is_intact(inbox, kept)? && files.is_intact(inbox, &entry)?
        } else {
            // Even a damaged replacement wins, or the old record would be back without a word.
            entry.revision > kept.revision
        };
        let mut spare = entry;
        if is_better {
            std::mem::swap(kept, &mut spare);
        }
        self.explain(files, &spare)
    }

    /// Leaves of each id only its latest record, and that only if no tombstone covers it.
    fn drop_the_dead(&mut self, files: &mut Files<'_>) -> Result<()> {
        let mut dead = Vec::new();
        for (&inbox, holdings) in &mut self.inventory.inboxes {
            let latest: BTreeMap<_, _> = holdings.entries.values().map(|e| (e.id, e.seq)).collect();
            let is_dead = |_: &u64, entry: &mut Entry| {
                entry.seq < latest[&entry.id]
                    || holdings.gone.get(&entry.id).is_some_and(|&(seq, _)| entry.seq <= seq)
            };
            dead.extend(holdings.entries.extract_if(.., is_dead).map(|(_, entry)| (inbox, entry)));
            for entry in holdings.entries.values() {
                holdings.gone.remove(&entry.id);
            }
        }
        for (inbox, entry) in dead {
            self.dead.insert((inbox, entry.seq));
            self.explain(files, &entry)?;
        }
        Ok(())
    }

    fn explain(&mut self, files: &mut Files<'_>, entry: &Entry) -> Result<()> {
        self.inventory.explained.entry(entry.segment).or_default().extend(files.ranges(entry)?);
        Ok(())
    }

    fn holdings(&mut self, number: u64, id: InboxId) -> &mut Holdings {
        self.inventory.inboxes.entry(number).or_insert(Holdings::new(id))
    }
}
