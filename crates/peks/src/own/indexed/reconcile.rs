//! Finding out what an index shares with a store that no longer knows its cursor, as after a
//! restore or a repair. It takes a listing of the store, and no record.

use peks_index::Snapshot;
use peks_store::{Change, Changes, Cursor};

use super::home::Failure;
use super::row;
use crate::Owner;

/// How an index differs from its store.
#[derive(Default)]
pub(super) struct Difference {
    /// The positions at which the index has something else than the store.
    pub(super) outdated: Vec<u64>,
    /// The position and version of each record that both have, ascending.
    shared: Vec<(u64, u64)>,
    /// Up to here, the index has all that the store has.
    pub(super) cursor: Option<Cursor>,
}

impl Difference {
    pub(super) fn find(owner: &Owner, snapshot: &Snapshot) -> Result<Self, Failure> {
        let held = snapshot.versions(row::RECORDS)?;
        let mut is_shared = vec![false; held.len()];
        let mut cursor = None;
        let mut has_all_so_far = true;
        for page in owner.store()?.changes(Changes::listing(owner.key.inbox()))? {
            let page = page?;
            for change in &page.changes {
                // Whatever else happens during the listing is left to the feed that follows it.
                let found = match *change {
                    Change::Listed { position, version } => {
                        held.binary_search(&(position, version)).ok()
                    }
                    _ => None,
                };
                match found {
                    Some(at) => is_shared[at] = true,
                    None => has_all_so_far = false,
                }
            }
            if has_all_so_far {
                cursor = Some(page.cursor);
            }
        }

        let mut difference = Self { cursor, ..Self::default() };
        for ((position, version), is_shared) in held.into_iter().zip(is_shared) {
            if is_shared {
                difference.shared.push((position, version));
            } else {
                difference.outdated.push(position);
            }
        }
        Ok(difference)
    }

    /// Whether a change brings what the index has already.
    pub(super) fn is_known(&self, change: &Change) -> bool {
        matches!(*change, Change::Stored { position, version, .. }
            if self.shared.binary_search(&(position, version)).is_ok())
    }
}
