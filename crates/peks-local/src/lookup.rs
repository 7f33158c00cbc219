//! Meeting a condition from the index, by leaping along the lists of records of its tags.

use peks_store::Condition;

use crate::catalogue::Tx;
use crate::fault::Result;

/// Stands for the end of a list.
pub(crate) const NEVER: u64 = u64::MAX;

/// The lists of one class's tags, each read up to some record.
pub(crate) struct Lookup {
    lists: Vec<List>,
}

struct List {
    tag: u64,
    /// The first record of the list that has not been passed.
    next: u64,
}

impl Lookup {
    pub(crate) fn new(tx: &Tx<'_>, inbox: u64, suite: u8, tags: &[[u8; 32]]) -> Result<Self> {
        let list = |tag| {
            let absent = List { tag: 0, next: NEVER };
            Ok(tx.tag(inbox, suite, tag)?.map_or(absent, |row| List { tag: row.number, next: 0 }))
        };
        Ok(Self { lists: tags.iter().copied().map(list).collect::<Result<_>>()? })
    }

    /// Gives `seq` itself if that record meets the condition. Otherwise it gives a later one, before
    /// which none does. From call to call, `seq` must not go back.
    pub(crate) fn leap(&mut self, tx: &Tx<'_>, condition: &Condition, seq: u64) -> Result<u64> {
        match condition {
            Condition::Keyword(position) => {
                let list = &mut self.lists[usize::from(*position)];
                if list.next < seq {
                    list.next = tx.next_posting(list.tag, seq)?.unwrap_or(NEVER);
                }
                Ok(list.next)
            }
            // No record before the furthest of them can meet all, nor before the nearest any.
            Condition::All(conditions) => conditions
                .iter()
                .try_fold(seq, |most, condition| Ok(most.max(self.leap(tx, condition, seq)?))),
            Condition::Any(conditions) => conditions
                .iter()
                .try_fold(NEVER, |least, condition| Ok(least.min(self.leap(tx, condition, seq)?))),
        }
    }
}
