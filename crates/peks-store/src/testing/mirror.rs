//! A reader of a feed, which keeps what an index would.

use peks_record::InboxId;

use super::Sample;
use crate::{Change, ChangePage, Changes, Cursor, Error, Store};

/// An inbox as the pages of its feed have shown it.
#[derive(Clone, Debug)]
pub struct Mirror {
    inbox: InboxId,
    /// The documents and notes, in the order in which they first came.
    records: Vec<Held>,
    /// The cursor of the last page.
    pub cursor: Option<Cursor>,
    /// The order and position of the latest new record.
    last_place: (u64, u64),
}

#[derive(Clone, Debug)]
struct Held {
    position: u64,
    version: u64,
    digest: [u8; 32],
}

impl Mirror {
    /// One that has been given no page.
    pub fn new(inbox: InboxId) -> Self {
        Self { inbox, records: Vec::new(), cursor: None, last_place: (0, 0) }
    }

    /// Asks for what it lacks.
    pub fn request(&self) -> Changes {
        Changes::new(self.inbox, self.cursor.clone())
    }

    /// Applies a page that neither lists nor names damage.
    pub fn apply(&mut self, page: &ChangePage) {
        for change in &page.changes {
            match *change {
                Change::Stored { position, order, version, ref record } => {
                    assert_ne!(version, 0);
                    let new = Held { position, version, digest: record.envelope.digest() };
                    match self.records.iter_mut().find(|held| held.position == position) {
                        Some(old) => {
                            assert_eq!(old.version == version, old.digest == new.digest);
                            *old = new;
                        }
                        None => {
                            assert!(self.last_place < (order, position));
                            self.last_place = (order, position);
                            assert!(self.records.iter().all(|held| held.digest != new.digest));
                            self.records.push(new);
                        }
                    }
                }
                Change::Removed { position, .. } => {
                    self.records.retain(|held| held.position != position);
                }
                _ => panic!("a mirror cannot apply {change:?}"),
            }
        }
        self.cursor = Some(page.cursor.clone());
    }

    /// Runs a feed to its end, and gives the changes that it applied.
    pub fn catch_up(&mut self, store: &dyn Store) -> Result<Vec<Change>, Error> {
        let mut changes = Vec::new();
        for page in store.changes(self.request())? {
            let page = page?;
            self.apply(&page);
            changes.extend(page.changes);
        }
        Ok(changes)
    }

    /// Whether it has just these records, in this order.
    pub fn has<'a>(&self, records: impl IntoIterator<Item = &'a Sample>) -> bool {
        self.records.iter().map(|held| held.digest).eq(records.into_iter().map(Sample::digest))
    }

    /// The position and version of each record, as [`listing`] gives them.
    pub fn versions(&self) -> Vec<(u64, u64)> {
        self.records.iter().map(|held| (held.position, held.version)).collect()
    }
}

/// The position and version of each of an inbox's records, in order.
pub fn listing(store: &dyn Store, inbox: InboxId) -> Result<Vec<(u64, u64)>, Error> {
    let mut versions = Vec::new();
    for page in store.changes(Changes::listing(inbox))? {
        for change in page?.changes {
            let Change::Listed { position, version } = change else {
                panic!("a listing gave {change:?}");
            };
            versions.push((position, version));
        }
    }
    Ok(versions)
}
