//! The owner's side: [`search`] for hits in a [`source`], [`file`]s to [`list`], read and [`delete`],
//! the [`notes`] that speak of them, their [`filing`] to read and [`edit`], their [`threads`], and
//! ways to move them on ([`export`], [`copy`], [`upgrade`], [`tidy`]). The [`roster`] says which
//! devices are [`enroll`]ed, and an [`audit`] whether all is as they signed it.

mod asking;
mod audit;
mod chunks;
mod context;
mod copy;
mod delete;
mod direct;
mod edit;
mod enroll;
mod export;
mod fetch;
mod file;
mod filing;
mod filter;
mod grant;
#[cfg(feature = "index")]
mod indexed;
mod list;
mod log;
mod notes;
mod omissions;
mod options;
mod record;
mod roster;
mod search;
mod several;
mod source;
mod threads;
mod tidy;
mod upgrade;

use std::path::PathBuf;
use std::sync::Arc;

use peks_record::SecretKey;
use peks_store::Store;

pub use self::audit::proof::verify_proof;
pub use self::audit::{Audit, AuditedLog, Finding, FindingKind, VerifyOptions};
pub use self::export::Exporter;
pub use self::file::File;
pub use self::filter::trapdoor;
pub use self::grant::Grant;
#[cfg(feature = "index")]
pub use self::indexed::IndexStatus;
#[cfg(feature = "imap")]
pub use self::indexed::bridge::{Bridge, BridgeOptions};
pub use self::list::Files;
pub use self::options::{IndexEvent, OwnerOptions, Route};
pub use self::record::Record;
pub use self::roster::Enrolment;
pub use self::search::{Batches, Best, Counted, Found, Hit, SearchOptions};
pub use self::threads::{Thread, Threads};
pub use self::tidy::Tidied;
pub use self::upgrade::Upgrade;
use crate::place::Connection;
use crate::{Error, Place};

/// Searches, reads and deletes in one inbox. Clones share its key and its connection.
///
/// It believes nothing that a server or a sender says about a match: each hit is confirmed after
/// decryption. Its [`Route`] says what a server learns of a search.
#[derive(Clone)]
pub struct Owner {
    /// Absent while offline.
    store: Option<Connection>,
    key: Arc<SecretKey>,
    options: OwnerOptions,
    /// The folder of its state, and what tells its store from others there.
    state: Option<Arc<(PathBuf, Vec<u8>)>>,
    #[cfg(feature = "index")]
    index: indexed::Home,
}

impl Owner {
    /// The owner of the key's inbox at a place, with the default options. A local store must exist.
    pub fn new(place: &Place, key: SecretKey) -> Result<Self, Error> {
        Self::with_options(place, key, OwnerOptions::default())
    }

    /// Like [`new`](Self::new), with other options or just another [`Route`].
    pub fn with_options(
        place: &Place,
        key: SecretKey,
        options: impl Into<OwnerOptions>,
    ) -> Result<Self, Error> {
        let options = options.into();
        let is_online = options.route != Route::Offline;
        let store = is_online.then(|| place.open_for_owner(&key)).transpose()?;
        let state = options.state.clone().or_else(|| Some(dirs::data_local_dir()?.join("peks")));
        Ok(Self::at(store, state, place.name()?, key, options))
    }

    fn at(
        store: Option<Connection>,
        state: Option<PathBuf>,
        name: Vec<u8>,
        key: SecretKey,
        options: OwnerOptions,
    ) -> Self {
        Self {
            store,
            #[cfg(feature = "index")]
            index: indexed::Home::under(state.as_deref(), &key, &name),
            state: state.map(|folder| Arc::new((folder, name))),
            key: Arc::new(key),
            options,
        }
    }

    /// The owner of the key's inbox in any store, which counts as a stranger's server.
    ///
    /// Such a store has no name to keep an index under. So unless the options give a folder for
    /// this store alone, the index is a temporary one, which goes with the owner.
    pub fn over(store: Arc<dyn Store>, key: SecretKey, options: impl Into<OwnerOptions>) -> Self {
        let options = options.into();
        let store = (options.route != Route::Offline).then_some(Connection::Other(store));
        Self::at(store, options.state.clone(), Vec::new(), key, options)
    }

    /// The same owner, whose searches go another way. One that began offline has no store to call.
    #[must_use]
    pub fn with_route(&self, route: Route) -> Self {
        let store = self.store.clone().filter(|_| route != Route::Offline);
        Self { store, options: OwnerOptions { route, ..self.options.clone() }, ..self.clone() }
    }

    /// The key that it searches and decrypts with.
    pub fn key(&self) -> &SecretKey {
        &self.key
    }

    /// Whether the inbox holds no record at this place.
    ///
    /// This is asked when a search has found nothing, which a request would give away. So if
    /// searches go through an index, that answers as of its last update.
    pub fn is_empty(&self) -> Result<bool, Error> {
        match self.is_index_empty()? {
            Some(is_empty) => Ok(is_empty),
            None => Ok(self.store()?.summary(self.key.inbox())?.records == 0),
        }
    }

    fn store(&self) -> Result<&Connection, Error> {
        self.store.as_ref().ok_or(Error::Offline)
    }
}
