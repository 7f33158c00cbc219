//! A server's folder, and what an operator does to it.

mod check;
mod files;

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use peks_local::{Check, Compaction, LocalStore};

use self::files::copy_if_found;
pub(crate) use self::files::{at, make_private, unwritable, write_private};
use crate::access::{Access, sqlite::Sqlite, table::Table, witness::Witnesses};
use crate::clock::{self, Clock};
use crate::engine::{self, Storage};
use crate::{Config, Error, Tls, Tokens, tls};

const STORE: &str = "store";
#[cfg(feature = "cluster")]
const CACHES: &str = "cache";
const ACCESS: &str = "access.sqlite";
const CERTIFICATE: &str = "tls.pem";
/// Every server that runs on the folder holds this, and a repair holds it alone.
const LOCK: &str = "server.lock";

/// A server's folder. Everything here but a repair is safe while the server runs.
#[derive(Clone, Debug)]
pub struct Data(Config);

impl Data {
    /// The folder that these settings name.
    pub fn of(config: &Config) -> Result<Self, Error> {
        if config.data.as_os_str().is_empty() {
            return Err(Error::Invalid("name the server's folder with --data DIR".into()));
        }
        Ok(Self(config.clone()))
    }

    /// The senders' tokens.
    pub fn tokens(&self) -> Result<Tokens, Error> {
        Ok(Tokens(self.access()?.into()))
    }

    /// The pin of the server's certificate. A self-signed one is made now, if there is none yet.
    pub fn pin(&self) -> Result<String, Error> {
        Ok(tls::pin(&self.certificate()?.0)?.to_string())
    }

    /// Vouches for this machine's clock, and gives the time that it shows.
    ///
    /// At its next upkeep, the server counts a long absence towards the age of its records.
    pub fn confirm_clock(&self) -> Result<Timestamp, Error> {
        if !self.path(LOCK).exists() {
            self.store_folder()?;
        }
        clock::confirm(&self.0.data)
    }

    /// Removes the bytes of deleted records now.
    pub fn compact(&self) -> Result<Compaction, Error> {
        self.existing()?.compact()
    }

    /// Copies every file of the server to a new folder, and checks the copy. The copy is itself a
    /// server's folder, which refuses this one's cursors.
    pub fn backup(&self, to: &Path) -> Result<Check, Error> {
        let store = self.existing()?;
        if fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::Invalid(format!(
                "{} is not empty; name a new folder",
                to.display()
            )));
        }
        make_private(to).map_err(at(to))?;
        match Sqlite::open(&self.path(ACCESS)) {
            // The records are worth a backup all the same, and the check names the damage.
            Err(Error::Broken(_)) => copy_if_found(&self.path(ACCESS), &to.join(ACCESS))?,
            table => table?.copy(&to.join(ACCESS))?,
        }
        // A witness is written before its row, so this order leaves no row without one.
        self.witnesses().copy(&Witnesses::of(to))?;
        for name in [CERTIFICATE, clock::HISTORY] {
            copy_if_found(&self.path(name), &to.join(name))?;
        }
        // The store comes last, so a folder that has one is a whole backup.
        let mut check = store.backup(to.join(STORE))?;
        Self(Config::on_loopback(to)).check_other_files(&mut check)?;
        Ok(check)
    }

    /// Fills this folder, which must be new, from a backup.
    pub fn restore(&self, backup: &Path) -> Result<Check, Error> {
        Self(Config::on_loopback(backup)).backup(&self.0.data)
    }

    /// Copies a single server's records, tokens and grants into the cluster, and says how many
    /// records were new. It can be repeated. `damaged` hears of each record that is left out.
    #[cfg(feature = "cluster")]
    pub fn import(&self, from: &Path, damaged: impl FnMut(Error)) -> Result<usize, Error> {
        let missing = || Error::Invalid("name the cluster with --nats URL".into());
        let options = self.0.cluster.as_ref().ok_or_else(missing)?;
        let from = Self(Config::on_loopback(from));
        let store = from.existing()?;
        let cluster = peks_cluster::Cluster::connect(options)?;
        if from.has_had_table() {
            let old = from.access_with(Sqlite::open(&from.path(ACCESS))?);
            self.access_with(cluster.clone()).import(&old)?;
        }
        cluster.import(&store, damaged)
    }

    /// Opens the tokens and grants. A release's table stays as it is until it is changed or served.
    pub(crate) fn access(&self) -> Result<Access, Error> {
        self.make()?;
        #[cfg(feature = "cluster")]
        if let Some(options) = &self.0.cluster {
            return Ok(self.access_with(peks_cluster::Cluster::connect(options)?));
        }
        let path = self.path(ACCESS);
        if !self.has_had_table() {
            match Sqlite::draft(&path, &BTreeMap::new())?.persist_noclobber(&path) {
                // Another process was quicker.
                Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => {}
                outcome => outcome.map_err(at(&path))?,
            }
        }
        let access = self.access_with(Sqlite::open(&path)?);
        if_possible(access.witness_all())?;
        Ok(access)
    }

    /// Opens the tokens and grants for a server, which gives a release's table its checksums.
    pub(crate) fn upgraded_access(&self) -> Result<Access, Error> {
        let access = self.access()?;
        if_possible(access.table.upgrade())?;
        Ok(access)
    }

    /// Keeps repairs away until the file is dropped. A disk with no room for it stops no server.
    pub(crate) fn exclude_repairs(&self) -> Result<Option<File>, Error> {
        self.make()?;
        let busy = "is being repaired; start the server afterwards";
        match self.lock_file() {
            Err(Error::Unavailable(_)) => Ok(None),
            file => self.lock(file?, File::try_lock_shared, busy).map(Some),
        }
    }

    pub(crate) fn storage(&self) -> Result<Storage, Error> {
        self.make()?;
        #[cfg(feature = "cluster")]
        if let Some(options) = &self.0.cluster {
            return crate::cluster::join(options, &self.path(CACHES));
        }
        Ok(engine::single(LocalStore::open(self.path(STORE))?.keep_mapped()))
    }

    /// The files of the certificate and of its key.
    pub(crate) fn certificate(&self) -> Result<(PathBuf, PathBuf), Error> {
        if let Tls::Files { certificate, key } = &self.0.tls {
            return Ok((certificate.clone(), key.clone()));
        }
        let path = self.path(CERTIFICATE);
        if !path.exists() {
            self.make()?;
            tls::make_self_signed(&path)?;
        }
        Ok((path.clone(), path))
    }

    fn exclude_servers(&self) -> Result<File, Error> {
        self.lock(self.lock_file()?, File::try_lock, "is in use; stop its server first")
    }

    fn lock_file(&self) -> Result<File, Error> {
        let path = self.path(LOCK);
        File::options().read(true).append(true).create(true).open(&path).map_err(unwritable(&path))
    }

    fn lock(
        &self,
        file: File,
        lock: fn(&File) -> Result<(), TryLockError>,
        busy: &str,
    ) -> Result<File, Error> {
        match lock(&file) {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                Err(Error::Unavailable(format!("{} {busy}", self.0.data.display())))
            }
            Err(TryLockError::Error(error)) => Err(at(&self.path(LOCK))(error)),
        }
    }

    fn access_with(&self, table: impl Table + 'static) -> Access {
        let clock = Clock::open(&self.0.data, self.0.retention);
        Access { table: Box::new(table), witnesses: self.witnesses(), clock }
    }

    fn witnesses(&self) -> Witnesses {
        Witnesses::of(&self.0.data)
    }

    /// If so, a missing table is damage, and not that of a new server.
    fn has_had_table(&self) -> bool {
        self.witnesses().exist() || self.path(ACCESS).exists()
    }

    /// Whether the folder is itself a store, sound or not.
    fn is_local_store(&self) -> bool {
        let has = |name| self.path(name).exists();
        !has(STORE) && (has("catalogue.sqlite") || has("segments"))
    }

    fn existing(&self) -> Result<LocalStore, Error> {
        LocalStore::open_unmigrated(self.store_folder()?)
    }

    fn store_folder(&self) -> Result<PathBuf, Error> {
        #[cfg(feature = "cluster")]
        if self.0.cluster.is_some() {
            let why = "a node holds only caches; back up NATS, or remove `cache` to rebuild them";
            return Err(Error::Invalid(why.into()));
        }
        if !self.path(STORE).is_dir() {
            let folder = self.0.data.display();
            return Err(Error::Invalid(format!(
                "{folder} is not a server's folder; check the path"
            )));
        }
        Ok(self.path(STORE))
    }

    fn make(&self) -> Result<(), Error> {
        let folder = &self.0.data;
        // A local store's records would be out of sight, and seem lost.
        if self.is_local_store() {
            return Err(Error::Invalid(format!(
                "{} is a local store; to serve it, move it into a new folder under the name `{STORE}`",
                folder.display()
            )));
        }
        make_private(folder).map_err(unwritable(folder))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.data.join(name)
    }
}

/// Lets a write wait for a later run if the disk is full or busy.
fn if_possible(outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome {
        Err(Error::Unavailable(_)) => Ok(()),
        outcome => outcome,
    }
}
