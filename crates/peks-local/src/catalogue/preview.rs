//! Reading a store of version 1 without changing it, as a backup or a read-only disk requires.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;

use super::Tx;
use crate::fault::Result;
use crate::folder::Folder;

/// A passing copy of a catalogue of version 1, in the present version's tables.
#[derive(Default)]
pub(super) struct Preview {
    /// Spares the readers of a migrated store the lock.
    is_needed: AtomicBool,
    state: Mutex<Option<State>>,
}

struct State {
    source: Connection,
    /// The copy, and SQLite's count of changes to the source when it was made.
    copy: Option<(Connection, i32)>,
}

pub(super) struct Locked<'a>(MutexGuard<'a, Option<State>>);

impl Preview {
    pub(super) fn of(source: Connection) -> Self {
        Self { is_needed: true.into(), state: Mutex::new(Some(State { source, copy: None })) }
    }

    pub(super) fn is_needed(&self) -> Result<bool> {
        Ok(self.lock()?.is_some())
    }

    /// An up-to-date copy, unless the store has been migrated.
    pub(super) fn copy(&self, folder: &Folder) -> Result<Option<Locked<'_>>> {
        let Some(mut locked) = self.lock()? else { return Ok(None) };
        let State { source, copy } = locked.0.as_mut().expect("a locked preview has a source");
        let transaction = source.transaction()?;
        let source = Tx(&transaction);
        if source.version()? != 1 {
            return Ok(None);
        }
        let changes = source.pragma("data_version")?;
        if copy.as_ref().is_none_or(|(_, copied)| *copied != changes) {
            *copy = Some((convert(&source, folder)?, changes));
        }
        drop(transaction);
        Ok(Some(locked))
    }

    fn lock(&self) -> Result<Option<Locked<'_>>> {
        if !self.is_needed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let version = state.as_ref().map(|state| Tx(&state.source).version()).transpose()?;
        if version == Some(1) {
            return Ok(Some(Locked(state)));
        }
        *state = None;
        self.is_needed.store(false, Ordering::Relaxed);
        Ok(None)
    }
}

impl Locked<'_> {
    pub(super) fn tx(&self) -> Tx<'_> {
        let copy = self.0.as_ref().and_then(|state| state.copy.as_ref());
        Tx(&copy.expect("a preview is handed out with its copy").0)
    }
}

fn convert(source: &Tx<'_>, folder: &Folder) -> Result<Connection> {
    let mut copy = Connection::open_in_memory()?;
    copy.set_prepared_statement_cache_capacity(64);
    let transaction = copy.transaction()?;
    let inventory = source.v1_inventory(folder)?;
    inventory.enter(&Tx(&transaction), &[], |inbox, entry| source.v1_ciphertexts(inbox, entry))?;
    transaction.commit()?;
    Ok(copy)
}
