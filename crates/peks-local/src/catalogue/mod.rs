//! The SQLite database that says what is stored and where. Its commit is the store's commit.
//!
//! It holds no sealed header, body or ciphertext: SQLite may leave copies of a moved row behind, so
//! that only rewriting all of it would be sure to erase one.

mod chain;
mod history;
mod ids;
mod inboxes;
mod key;
mod preview;
mod records;
mod salvage;
mod schema;
mod segments;
mod table;
mod tags;
mod v1;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use peks_store::Error;
use rusqlite::{
    Connection, ErrorCode, FileControl, MAIN_DB, OpenFlags, OptionalExtension, Params, Row,
    TransactionBehavior,
};

use self::preview::Preview;
use super::fault::{Fault, REPAIR, Result};
use super::folder::Folder;

pub(super) use history::{Event, EventKind, Stamp};
pub(super) use ids::{Fate, Standing};
pub(super) use inboxes::{Inbox, Tally};
pub(super) use salvage::Salvage;
pub(super) use schema::{Identity, Totals, new_identity};
pub(super) use segments::Segment;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"PEKS");
/// The version of the tables and of every other file of the store.
pub(super) const VERSION: i32 = 2;
const MAX_IDLE_CONNECTIONS: usize = 8;

pub(super) struct Catalogue {
    folder: Folder,
    idle: Mutex<Vec<Connection>>,
    /// What is read in place of a catalogue of version 1, until that is migrated.
    preview: Preview,
}

/// One transaction, which sees one state of the catalogue.
pub(super) struct Tx<'a>(&'a Connection);

impl Catalogue {
    /// Writes a new catalogue, to which `fill` adds the tables.
    pub(super) fn create(
        folder: &Folder,
        path: &Path,
        fill: impl FnOnce(&Tx<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut connection = Connection::open(path)?;
        folder.disk.configure(&connection)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
        let transaction = connection.transaction()?;
        fill(&Tx(&transaction))?;
        transaction.commit()?;
        use_write_ahead_log(&connection)
    }

    pub(super) fn open(folder: Folder) -> Result<Self> {
        let root = folder.root.display().to_string();
        let mut catalogue = Self::unchecked(folder);
        let problem = match catalogue.version()? {
            Some(VERSION) => return Ok(catalogue),
            Some(1) => {
                catalogue.preview = Preview::of(catalogue.connect()?);
                return Ok(catalogue);
            }
            Some(version) => format!(
                "the store in {root} has format version {version}, which this release does not \
                 know; upgrade peks, or if no later release wrote it, {REPAIR}"
            ),
            None => format!(
                "the catalogue in {root} is not a store's, or is damaged; name another folder, or \
                 {REPAIR}"
            ),
        };
        Err(Error::Broken(problem).into())
    }

    /// Takes a catalogue for one of the present version, without looking.
    pub(super) fn unchecked(folder: Folder) -> Self {
        Self { folder, idle: Mutex::default(), preview: Preview::default() }
    }

    /// The version that the file claims, or `None` if it is not a store's catalogue.
    pub(super) fn version(&self) -> Result<Option<i32>> {
        let version = self.read_file(|tx| {
            let is_ours = tx.pragma("application_id")? == APPLICATION_ID;
            is_ours.then(|| tx.version()).transpose()
        });
        match version {
            Err(Fault::Catalogue(error))
                if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) =>
            {
                Ok(None)
            }
            version => version,
        }
    }

    /// Whether the file is still of version 1.
    pub(super) fn is_outdated(&self) -> Result<bool> {
        self.preview.is_needed()
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<T> {
        match self.preview.copy(&self.folder)? {
            Some(copy) => read(&copy.tx()),
            None => self.read_file(read),
        }
    }

    /// Reads the file as it is, of whatever version.
    pub(super) fn read_file<T>(&self, read: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<T> {
        self.connected(|connection| read(&Tx(&*connection.transaction()?)))
    }

    /// Commits what `change` does, if it succeeds, and also gives the number of the latest commit.
    /// The caller holds the writing lock, as for everything below.
    pub(super) fn commit<T>(&self, change: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<(T, u64)> {
        self.connected(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let tx = Tx(&transaction);
            let changes_before = transaction.total_changes();
            let value = change(&tx)?;
            // A transaction that changes nothing should cost no flush.
            let has_changed = transaction.total_changes() > changes_before;
            let totals = tx.edit_totals(|totals| totals.commit += u64::from(has_changed))?;
            self.folder.disk.commit(transaction)?;
            Ok((value, totals.commit))
        })
    }

    /// Makes sure that no commit which failed can still take effect.
    ///
    /// A commit whose flush failed may lie whole in the journal, where recovery would find it. The
    /// next write takes its place there.
    pub(super) fn fence(&self) -> Result<()> {
        self.connected(|connection| Ok(connection.pragma_update(None, "user_version", VERSION)?))
    }

    /// Gives free pages back and empties the journal, which holds old versions of pages.
    pub(super) fn shrink(&self) -> Result<()> {
        self.commit(|tx| tx.rows("PRAGMA incremental_vacuum", |_| Ok(())))?;
        self.empty_journal()
    }

    pub(super) fn empty_journal(&self) -> Result<()> {
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        let was_busy =
            self.connected(|connection| Tx(connection).row(checkpoint, [], |r| r.get(0)));
        if was_busy? == Some(true) {
            let problem = "a long read keeps the store from emptying its journal; try again";
            return Err(Error::Unavailable(problem.into()).into());
        }
        Ok(())
    }
}

impl Catalogue {
    /// Lets readers and a writer work at once. It writes nothing unless this is a backup.
    pub(super) fn allow_concurrency(&self) -> Result<()> {
        self.connected(|connection| use_write_ahead_log(connection))
    }

    /// Writes the present state to a new file, and lets `finish` read and change that copy.
    pub(super) fn copy(&self, to: &Path, finish: impl FnOnce(&Tx<'_>) -> Result<()>) -> Result<()> {
        // The name is passed as bytes, since a path need not be UTF-8.
        let name = to.as_os_str().as_encoded_bytes();
        self.connected(
            |connection| Ok(connection.execute("VACUUM INTO CAST(? AS TEXT)", [name])?),
        )?;
        finish(&Tx(&Connection::open(to)?))
    }

    fn connected<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let mut connection = reused.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection);
        let mut idle = idle();
        if connection.is_autocommit() && idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        result
    }

    fn connect(&self) -> Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(self.folder.catalogue(), flags)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.set_prepared_statement_cache_capacity(64);
        // The journal's files stay, emptied, so that reading a store on a full disk makes none.
        connection.file_control(Some(MAIN_DB), FileControl::PersistWal(&mut 1))?;
        // Damage to a page then gives an error, before SQLite writes anything on its strength.
        connection.execute_batch("PRAGMA cell_size_check = ON")?;
        connection.execute_batch(
            "PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF; PRAGMA cache_size = -512;
             PRAGMA wal_autocheckpoint = 500; PRAGMA journal_size_limit = 2200000",
        )?;
        self.folder.disk.configure(&connection)?;
        Ok(connection)
    }
}

impl Tx<'_> {
    pub(crate) fn version(&self) -> Result<i32> {
        self.pragma("user_version")
    }

    fn pragma(&self, name: &str) -> Result<i32> {
        Ok(self.0.pragma_query_value(None, name, |row| row.get(0))?)
    }

    /// Runs a statement that changes exactly one row, unless the table is damaged.
    fn change_one(&self, sql: &str, params: impl Params) -> Result<()> {
        match self.0.prepare_cached(sql)?.execute(params)? {
            1 => Ok(()),
            _ => Err(Fault::Corrupt),
        }
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        decode: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, decode).optional()?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        decode: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.0.prepare(sql)?.query_map([], decode)?.collect::<rusqlite::Result<_>>()?)
    }
}

fn use_write_ahead_log(connection: &Connection) -> Result<()> {
    Ok(connection.pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?)
}
