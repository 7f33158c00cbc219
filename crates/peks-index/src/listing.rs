//! Documents by their columns alone, which takes a hundredth of the time of reading their rows.

use std::collections::BTreeSet;

use tantivy::DocId;
use tantivy::index::SegmentId;

use crate::doc_set::DocSet;
use crate::error::Result;
use crate::schema::{CONTENT_ID, DATE, Key, ORDER, POSITION};
use crate::{Matched, Snapshot};

/// A document. These sort in the order stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Listed {
    /// Its [order](crate::Entry::order).
    pub order: u64,
    /// Where it stands.
    pub position: u64,
    /// A number that sorts as its date does, give or take its reader's offset.
    pub date: u64,
    /// Its [content id](crate::Document::content_id).
    pub content_id: u128,
    row: (SegmentId, DocId),
}

impl Listed {
    /// The same as a hit, whose [row](Snapshot::row_of) is found without a lookup.
    pub fn matched(&self) -> Matched {
        Matched { position: self.position, row: Some(self.row), ..Matched::default() }
    }
}

impl Snapshot {
    /// The documents whose rows have a flag, in no particular order.
    pub fn listed(&self, flag: &[u8]) -> Result<Vec<Listed>> {
        self.checked(|| self.list(&self.docs_with(Key::Own(flag))?))
    }

    /// Those of them that have one of some content ids.
    pub fn listed_with_ids(&self, flag: &[u8], ids: &BTreeSet<u128>) -> Result<Vec<Listed>> {
        let low_halves: BTreeSet<u64> = ids.iter().map(|&id| id as u64).collect();
        let mut listed = self.checked(|| {
            let rows = self.docs_with(Key::Own(flag))?;
            self.list(&self.filter(&rows, CONTENT_ID[0], |low| low_halves.contains(&low))?)
        })?;
        listed.retain(|listed| ids.contains(&listed.content_id));
        Ok(listed)
    }

    /// The positions of the mails that have one of some Message-IDs, or refer to one.
    pub fn positions_linked_to(&self, message_ids: &BTreeSet<String>) -> Result<BTreeSet<u64>> {
        let keys = message_ids.iter().flat_map(|id| [Key::MessageId(id), Key::Reference(id)]);
        self.checked(|| self.positions_of(&self.docs_with_any(keys.collect())?))
    }

    pub(crate) fn list(&self, rows: &DocSet) -> Result<Vec<Listed>> {
        let mut listed = Vec::with_capacity(rows.len() as usize);
        for (segment, rows) in self.segments().iter().zip(&rows.0) {
            // A column is decrypted whole, so one that is not needed is not opened.
            if rows.is_clear() {
                continue;
            }
            let column = |name| segment.fast_fields().column_first_or_default::<u64>(name);
            let orders = column(ORDER)?;
            let positions = column(POSITION)?;
            let dates = column(DATE)?;
            let lows = column(CONTENT_ID[0])?;
            let highs = column(CONTENT_ID[1])?;
            listed.extend(rows.ones().map(|doc| doc as DocId).map(|doc| Listed {
                order: orders.get_val(doc),
                position: positions.get_val(doc),
                date: dates.get_val(doc),
                content_id: u128::from(highs.get_val(doc)) << 64 | u128::from(lows.get_val(doc)),
                row: (segment.segment_id(), doc),
            }));
        }
        Ok(listed)
    }
}
