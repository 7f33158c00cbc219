//! Where an owner's index is, what it remembers of its updates, and how its failures are told.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use borsh::{BorshDeserialize, BorshSerialize};
use peks_index::{Error as IndexError, Index, Lock, Snapshot};
use peks_record::rand_core::Rng;
use peks_record::{RecordId, SecretKey, os_rng};
use peks_store::Cursor;

use super::MAX_ATTEMPTS;
use crate::Error;

pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The index of one inbox at one place. It need not exist.
#[derive(Clone)]
pub(in crate::own) struct Home {
    index: Index,
    _temporary: Option<Arc<Temporary>>,
}

/// A folder that is made only if it is needed, and removed when it is dropped.
struct Temporary(PathBuf);

/// A snapshot, with its state.
pub(super) struct Opened {
    pub(super) snapshot: Snapshot,
    pub(super) state: State,
}

/// How far an index has come. It changes in one step with the index.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct State {
    /// A random number, which tells this index from one that was built anew in its place.
    pub(super) build: u64,
    /// The release that last updated it. A later one may read records that that one could not.
    pub(super) release: String,
    /// The owner has asked for it, or it has once been complete. Until then it counts as no index,
    /// and its downloads are limited.
    pub(super) is_kept: bool,
    /// It has once had all that its store had.
    pub(super) has_been_current: bool,
    /// The bytes that have been downloaded for it while it was not kept.
    pub(super) downloaded: u64,
    cursor: Option<Vec<u8>>,
    /// The highest position that it has had, for each last byte of a position. A cluster's shards
    /// each have such a byte, and count for themselves.
    last_positions: BTreeMap<u8, u64>,
    /// Its files may still hold the words of a record that was deleted.
    pub(super) holds_deleted: bool,
}

/// Keeps the index's own failures apart, since some of those can be mended.
pub(super) enum Failure {
    Index(IndexError),
    Other(Error),
}

impl Home {
    /// Without a folder for the owner's state, the index is temporary.
    pub(in crate::own) fn under(state: Option<&Path>, key: &SecretKey, store: &[u8]) -> Self {
        let index = |parent: &Path| Index::new(parent, &key.index_key(), store);
        let Some(state) = state else {
            let name = format!("peks-index-{}", RecordId::random(&mut os_rng()));
            let folder = std::env::temp_dir().join(name);
            return Self { index: index(&folder), _temporary: Some(Arc::new(Temporary(folder))) };
        };
        Self { index: index(&state.join("indexes")), _temporary: None }
    }

    pub(super) fn index(&self) -> &Index {
        &self.index
    }

    /// The index as it is now, if there is one.
    pub(super) fn open(&self) -> Result<Option<Opened>, Failure> {
        // A user who may not even look into the folder above has no index, and may need none.
        if !self.index.folder().exists() {
            return Ok(None);
        }
        let mut snapshot = self.index.snapshot();
        for _ in 1..MAX_ATTEMPTS {
            if matches!(snapshot, Err(IndexError::Superseded)) {
                snapshot = self.index.snapshot();
            }
        }
        let Some(snapshot) = snapshot? else { return Ok(None) };
        let state = borsh::from_slice(&snapshot.state()).map_err(|_| IndexError::Unusable)?;
        Ok(Some(Opened { snapshot, state }))
    }

    /// What can be told even of an index that does not open.
    pub(super) fn was_ever_current(&self) -> bool {
        self.index.last_current().is_ok_and(|moment| moment.is_some())
    }

    /// Puts an empty index in the place of whatever is there.
    pub(super) fn begin_anew(&self, lock: &Lock<'_>, is_kept: bool) -> Result<Opened, Failure> {
        let state = State {
            build: os_rng().next_u64(),
            release: RELEASE.into(),
            is_kept,
            has_been_current: false,
            downloaded: 0,
            cursor: None,
            last_positions: BTreeMap::new(),
            holds_deleted: false,
        };
        lock.clear(&state.to_bytes(), &mut os_rng())?;
        Ok(self.open()?.ok_or(IndexError::Unusable)?)
    }

    /// Empties an index that is not kept.
    pub(super) fn discard(&self) -> Result<(), Error> {
        let discard = || self.begin_anew(&self.index.lock(|| {})?, false);
        discard().map(drop).map_err(|failure| self.explain(failure))
    }

    pub(super) fn explain(&self, failure: Failure) -> Error {
        let cause = match failure {
            Failure::Other(error) => return error,
            Failure::Index(cause) => cause,
        };
        let (kind, advice) = match &cause {
            IndexError::Io(error) if error.kind() == io::ErrorKind::StorageFull => {
                let advice = "make room, and the next update goes on from where this one stopped, \
                              or remove that folder to do without an index";
                (error.kind(), advice)
            }
            IndexError::Io(error) => {
                (error.kind(), "mend that, or name another folder with --state")
            }
            IndexError::Superseded => (io::ErrorKind::Other, "try again"),
            _ => (io::ErrorKind::InvalidData, "`peks index --rebuild` builds it anew"),
        };
        let cause = io::Error::new(kind, format!("{cause}; {advice}"));
        Error::Index { folder: self.index.folder().to_owned(), cause }
    }
}

impl State {
    /// Whether only a change in the store would change it.
    pub(super) fn is_settled(&self) -> bool {
        self.has_been_current && self.release == RELEASE
    }

    /// False for nearly every new record, which saves a removal that looks into every segment.
    pub(super) fn may_have(&self, position: u64) -> bool {
        self.last_positions.get(&(position as u8)).is_some_and(|&last| position <= last)
    }

    pub(super) fn note_position(&mut self, position: u64) {
        let last = self.last_positions.entry(position as u8).or_default();
        *last = position.max(*last);
    }

    pub(super) fn cursor(&self) -> Option<Cursor> {
        self.cursor.clone().map(Cursor)
    }

    pub(super) fn set_cursor(&mut self, cursor: Option<Cursor>) {
        self.cursor = cursor.map(|cursor| cursor.0);
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        borsh::to_vec(self).expect("writing to memory does not fail")
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // It may never have been made, and what is left of it is sealed.
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl From<IndexError> for Failure {
    fn from(error: IndexError) -> Self {
        Self::Index(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<peks_store::Error> for Failure {
    fn from(error: peks_store::Error) -> Self {
        Self::Other(error.into())
    }
}
