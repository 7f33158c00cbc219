//! Where inboxes are kept.

#[cfg(feature = "local")]
use std::path::PathBuf;
use std::sync::Arc;

use peks_client::{Client, Options};
#[cfg(feature = "local")]
use peks_local::LocalStore;
use peks_record::SecretKey;
use peks_store::Store;

use crate::Error;

/// A local store or a server. Senders and owners work alike on both.
#[derive(Clone)]
#[non_exhaustive]
pub enum Place {
    /// A store in this folder. The first sender creates it.
    #[cfg(feature = "local")]
    Folder(PathBuf),
    /// A `peks-server` at this URL.
    Server(String, Options),
}

impl Place {
    /// A store in a local folder.
    #[cfg(feature = "local")]
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self::Folder(path.into())
    }

    /// A server that needs no token, and has a certificate from a public authority or no TLS.
    pub fn server(url: impl Into<String>) -> Self {
        Self::Server(url.into(), Options::default())
    }

    pub(crate) fn open_for_sender(&self) -> Result<Connection, Error> {
        Ok(match self {
            #[cfg(feature = "local")]
            Self::Folder(path) => Connection::Local(Arc::new(LocalStore::open(path)?)),
            Self::Server(url, options) => Connection::remote(url, options.clone())?,
        })
    }

    pub(crate) fn open_for_owner(&self, key: &SecretKey) -> Result<Connection, Error> {
        Ok(match self {
            #[cfg(feature = "local")]
            Self::Folder(path) => Connection::Local(Arc::new(LocalStore::open_existing(path)?)),
            Self::Server(url, options) => {
                Connection::remote(url, options.clone().with_owner(Some(key)).with_token(None))?
            }
        })
    }
}

/// An opened [`Place`], or a store of the caller's. A few things work on one kind alone.
#[derive(Clone)]
pub(crate) enum Connection {
    #[cfg(feature = "local")]
    Local(Arc<LocalStore>),
    Remote(Arc<Client>),
    Other(Arc<dyn Store>),
}

impl Connection {
    fn remote(url: &str, options: Options) -> Result<Self, Error> {
        Ok(Self::Remote(Arc::new(Client::new(url, options)?)))
    }

    /// The client, if it is a server.
    pub(crate) fn client(&self) -> Option<&Client> {
        match self {
            Self::Remote(client) => Some(client),
            _ => None,
        }
    }

    /// Erases the bytes of deleted and replaced records. A server does that by its own schedule.
    pub(crate) fn compact_if_local(&self) -> Result<(), Error> {
        #[cfg(feature = "local")]
        if let Self::Local(store) = self {
            store.compact()?;
        }
        Ok(())
    }
}

impl std::ops::Deref for Connection {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        match self {
            #[cfg(feature = "local")]
            Self::Local(store) => &**store,
            Self::Remote(client) => &**client,
            Self::Other(store) => &**store,
        }
    }
}
