//! Where inboxes are kept.

#[cfg(feature = "local")]
use std::path::PathBuf;
use std::sync::Arc;

use peks_client::{Client, Options};
#[cfg(feature = "local")]
use peks_local::LocalStore;
use peks_record::{InboxId, PublicKey, RecordId, SecretKey, os_rng};
use peks_seal::{Mark, SignedNote};
use peks_store::{IfDeleted, Presence, Store};

use crate::Error;

/// How many ids go into one call to a store.
pub(crate) const IDS_A_CALL: usize = 1024;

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

    /// The same bytes for the ways of writing one place, as far as that can be told.
    pub(crate) fn name(&self) -> Result<Vec<u8>, Error> {
        Ok(match self {
            #[cfg(feature = "local")]
            Self::Folder(path) => {
                // An offline search may be for a store on a disk that is unplugged.
                let whole = path.canonicalize().or_else(|_| std::path::absolute(path));
                whole.map_err(Error::file(path))?.into_os_string().into_encoded_bytes()
            }
            Self::Server(url, options) => Client::full_url(url, options)?.into_bytes(),
        })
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

    /// Whether what the store sees stays with this user, on this machine.
    pub(crate) fn is_own(&self) -> bool {
        match self {
            #[cfg(feature = "local")]
            Self::Local(_) => true,
            Self::Remote(client) => client.is_own_server(),
            Self::Other(_) => false,
        }
    }

    /// The same store, by a connection that closes when this is dropped.
    #[cfg(feature = "index")]
    pub(crate) fn separate(&self) -> Result<Self, Error> {
        Ok(match self {
            Self::Remote(client) => Self::Remote(Arc::new(client.separate()?)),
            other => other.clone(),
        })
    }

    /// Asks the store about the records with these marks.
    pub(crate) fn presence_of(
        &self,
        inbox: InboxId,
        marks: impl Iterator<Item = Mark>,
    ) -> Result<Vec<Presence>, Error> {
        self.presence_of_ids(inbox, &Vec::from_iter(marks.map(|mark| mark.id(inbox))))
    }

    /// Asks the store about any number of records.
    pub(crate) fn presence_of_ids(
        &self,
        inbox: InboxId,
        ids: &[RecordId],
    ) -> Result<Vec<Presence>, Error> {
        let mut presences = Vec::with_capacity(ids.len());
        for ids in ids.chunks(IDS_A_CALL) {
            presences.extend(one_for_each(ids.len(), self.presence(inbox, ids)?)?);
        }
        Ok(presences)
    }

    /// Seals a note for a key's inbox, and stores it.
    pub(crate) fn put_note(&self, note: &SignedNote, key: &PublicKey) -> Result<(), Error> {
        let record = note.seal(key, &mut os_rng())?;
        self.put(&mut &record[..], IfDeleted::Skip)?;
        Ok(())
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

/// Refuses a store's answer that does not cover each record.
pub(crate) fn one_for_each<T>(records: usize, answer: Vec<T>) -> Result<Vec<T>, Error> {
    if answer.len() != records {
        let fault = format!("the store answered for {} of {records} records", answer.len());
        return Err(peks_store::Error::Broken(fault).into());
    }
    Ok(answer)
}
