//! Keeping out of the index the small chunks that a merged one covers, while a
//! [tidy](crate::Owner::tidy) has yet to delete them.

use std::collections::{HashMap, HashSet};

use peks_index::{Error as IndexError, Snapshot};
use peks_record::RecordId;

use super::prepare::Incoming;
use super::row::{self, Held};

/// What one update knows of the chunks in the index.
#[derive(Default)]
pub(super) struct Overlaps {
    /// The positions of those that it has added.
    added: HashMap<RecordId, u64>,
    /// Those that its merged chunks cover, each with the position of that.
    covered: HashMap<RecordId, u64>,
    /// The positions whose records it has removed.
    pub(super) removed: HashSet<u64>,
}

impl Overlaps {
    /// Takes the covered chunks out of a batch, and gives the positions of those that the index has.
    /// `before` is the index without what this update has added.
    pub(super) fn sift(
        &mut self,
        before: &Snapshot,
        batch: &mut Vec<Incoming>,
    ) -> Result<Vec<u64>, IndexError> {
        let mut outdated = Vec::new();
        for new in batch.iter() {
            for &id in &new.covered {
                self.covered.insert(id, new.slot.position);
                outdated.extend(self.added.remove(&id));
                outdated.extend(Held::with_id(before, id)?.map(|held| held.position));
            }
        }
        let has_merged = batch.iter().any(|new| new.record.link().is_some())
            && before.count_with(row::MERGED)? > 0;
        for new in std::mem::take(batch) {
            if new.record.link().is_some() {
                let id = new.record.id();
                let mut covering = Vec::from_iter(self.covered.get(&id).copied());
                if has_merged {
                    covering.extend(before.positions_since(&row::cover_key(id), 0)?);
                }
                if covering.iter().any(|position| !self.removed.contains(position)) {
                    continue;
                }
                self.added.insert(id, new.slot.position);
                self.removed.remove(&new.slot.position);
            }
            batch.push(new);
        }
        Ok(outdated)
    }
}
