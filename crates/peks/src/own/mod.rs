//! The owner's side: [`search`] for hits, [`file`]s to [`list`], read and [`delete`], the
//! [`notes`] that speak of them, and ways to move them on ([`export`], [`copy`], [`upgrade`]).

mod chunks;
mod copy;
mod decide;
mod delete;
mod export;
mod file;
mod filter;
mod grant;
mod list;
mod log;
mod notes;
mod omissions;
mod record;
mod search;
mod upgrade;

use std::sync::Arc;

use peks_record::SecretKey;
use peks_store::Store;

pub use self::export::Exporter;
pub use self::file::File;
pub use self::filter::trapdoor;
pub use self::grant::Grant;
pub use self::list::Files;
pub use self::record::Record;
pub use self::search::{Batches, Found, Hit, SearchOptions};
pub use self::upgrade::Upgrade;
use crate::place::Connection;
use crate::{Error, Place};

/// Searches, reads and deletes in one inbox.
///
/// It believes nothing that a server or a sender says about a match: each hit is confirmed after
/// decryption.
pub struct Owner {
    store: Connection,
    key: SecretKey,
}

impl Owner {
    /// The owner of the key's inbox at a place. A local store must exist.
    pub fn new(place: &Place, key: SecretKey) -> Result<Self, Error> {
        Ok(Self { store: place.open_for_owner(&key)?, key })
    }

    /// The owner of the key's inbox in any store.
    pub fn over(store: Arc<dyn Store>, key: SecretKey) -> Self {
        Self { store: Connection::Other(store), key }
    }

    /// The key that it searches and decrypts with.
    pub fn key(&self) -> &SecretKey {
        &self.key
    }

    /// Whether the inbox holds no record at this place.
    pub fn is_empty(&self) -> Result<bool, Error> {
        Ok(self.store.summary(self.key.inbox())?.records == 0)
    }
}
