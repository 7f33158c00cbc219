//! What tantivy takes for a folder: a table of files in memory, each of them sealed.
//!
//! Tantivy's commits and deletions change only that table. Nothing that another process can see
//! changes until the table is [published](SealedDirectory::publish) as the manifest.

mod read;
mod write;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, io, mem};

use rand_core::CryptoRng;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    DirectoryLock, FileHandle, Lock, OwnedBytes, WatchCallback, WatchHandle, WritePtr,
};

use self::read::SealedFile;
use self::write::NewFile;
use crate::error::{Error, Result};
use crate::manifest::{EXTENSION, Location, Manifest};
use crate::sealed::{Cipher, Key, Salt, derive};

#[derive(Clone)]
pub(crate) struct SealedDirectory(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    key: Key,
    table: Mutex<Table>,
    open_files: Mutex<HashMap<Salt, Arc<Mutex<File>>>>,
    /// The first failure of a file. Tantivy hides the cause of some, and passes over others.
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct Table {
    manifest: Manifest,
    /// What salts derive from, and how many have. Only a directory that writes has a seed.
    seed: Option<Key>,
    salts_given: u64,
    /// The names on disk of the files that are still being written.
    unfinished: HashSet<String>,
    /// Whether a file has been finished since the folder was last synced.
    has_new_files: bool,
}

impl SealedDirectory {
    /// The directory of a folder's manifest, if it has one.
    pub(crate) fn open(folder: &Path, key: &Key) -> Result<Option<Self>> {
        Ok(Manifest::read(folder, key)?.map(|manifest| Self::new(folder, key, manifest)))
    }

    /// An empty directory, which takes the place of the folder's once it is published.
    pub(crate) fn empty(folder: &Path, key: &Key) -> Self {
        Self::new(folder, key, Manifest::default())
    }

    fn new(folder: &Path, key: &Key, manifest: Manifest) -> Self {
        Self(Arc::new(Shared {
            folder: folder.to_owned(),
            key: key.clone(),
            table: Mutex::new(Table { manifest, ..Table::default() }),
            open_files: Mutex::default(),
            failure: OnceLock::new(),
        }))
    }

    /// Lets it write. The caller holds the folder's lock. Tantivy writes on threads of its own, which
    /// cannot borrow the generator, so their salts derive from a seed.
    pub(crate) fn allow_writing(&self, rng: &mut dyn CryptoRng) {
        let mut seed = Key::default();
        rng.fill_bytes(&mut *seed);
        self.table().seed = Some(seed);
    }

    pub(crate) fn state(&self) -> Vec<u8> {
        self.table().manifest.state.clone()
    }

    /// The bytes of the files whose names begin so.
    pub(crate) fn len_of(&self, start: &str) -> u64 {
        let table = self.table();
        let from_there = table.manifest.files.range(start.to_owned()..);
        from_there.take_while(|(name, _)| name.starts_with(start)).map(|(_, file)| file.len()).sum()
    }

    /// Gives a result of tantivy's, unless a file has failed, which is then the true cause.
    pub(crate) fn check<T>(&self, result: Result<T>) -> Result<T> {
        self.0.failure.get().map_or(result, |failure| Err(failure.clone()))
    }

    /// Like [`check`](Self::check), for a change. If that has failed, nothing more is published.
    pub(crate) fn poison(&self, result: Result<()>) -> Result<()> {
        if let Err(failure) = result {
            self.0.failure.get_or_init(|| failure);
        }
        self.check(Ok(()))
    }

    /// Makes the table the folder's manifest, with this state, and removes the files that it lacks.
    pub(crate) fn publish(&self, state: &[u8]) -> Result<()> {
        self.check(Ok(()))?;
        let Shared { folder, key, .. } = &*self.0;
        // The table stays locked, so that no file is begun or finished meanwhile.
        let mut table = self.table();
        table.manifest.state = state.to_vec();
        let salt = table.next_salt()?;
        // A power cut must not leave a manifest without its files. So their names reach the disk
        // before it does, and it does before those of the old one go.
        if mem::take(&mut table.has_new_files) {
            sync_folder(folder)?;
        }
        table.manifest.write(folder, key, &salt)?;
        Ok(remove_all_but(folder, &table.manifest, &table.unfinished)?)
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        locked(&self.0.table)
    }

    fn cipher(&self, salt: &Salt) -> Cipher {
        Cipher::new("lattice-peks 2 index file", &self.0.key, salt)
    }

    /// Notes a failure for [`check`](Self::check), and gives it in the form that tantivy takes.
    fn fail(&self, failure: impl Into<Error>) -> io::Error {
        let failure = failure.into();
        self.0.failure.get_or_init(|| failure.clone());
        io::Error::other(failure)
    }

    fn location(&self, path: &Path) -> Result<Location, OpenReadError> {
        let location = self.table().manifest.files.get(&name_of(path)).cloned();
        location.ok_or_else(|| OpenReadError::FileDoesNotExist(path.to_owned()))
    }
}

/// Removes what an interrupted update has left in a folder, whose lock the caller holds.
pub(crate) fn remove_strays(folder: &Path, key: &Key) -> Result<()> {
    let Some(manifest) = Manifest::read(folder, key)? else { return Ok(()) };
    Ok(remove_all_but(folder, &manifest, &HashSet::new())?)
}

/// Removes the sealed files that are neither in the folder's manifest nor unfinished.
fn remove_all_but(
    folder: &Path,
    manifest: &Manifest,
    unfinished: &HashSet<String>,
) -> io::Result<()> {
    let named: HashSet<_> = manifest.files.values().flat_map(Location::file_name).collect();
    let mut unneeded = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(EXTENSION) && !named.contains(&name) && !unfinished.contains(&name) {
            unneeded.push(folder.join(name));
        }
    }
    if !unneeded.is_empty() {
        sync_folder(folder)?;
    }
    unneeded.iter().try_for_each(fs::remove_file)
}

impl Table {
    fn next_salt(&mut self) -> io::Result<Salt> {
        let seed = self.seed.as_ref().ok_or(io::ErrorKind::ReadOnlyFilesystem)?;
        self.salts_given += 1;
        Ok(*derive("lattice-peks 2 index salt", &[&**seed, &self.salts_given.to_le_bytes()]))
    }
}

impl tantivy::Directory for SealedDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(match self.location(path)? {
            Location::Inline(bytes) => Arc::new(OwnedBytes::new(bytes)),
            Location::Sealed { salt, len } => Arc::new(SealedFile::new(self, salt, len)),
        })
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        let mut table = self.table();
        let removed = table.manifest.files.remove(&name_of(path));
        let removed = removed.ok_or_else(|| DeleteError::FileDoesNotExist(path.to_owned()))?;
        if let Location::Sealed { salt, .. } = removed {
            // The disk gets its space back only once the file is closed.
            locked(&self.0.open_files).remove(&salt);
        }
        Ok(())
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.location(path).is_ok())
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Ok(WritePtr::new(Box::new(NewFile::new(self, name_of(path)))))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let bytes = self.open_read(path)?.read_bytes();
        Ok(bytes.map_err(|error| OpenReadError::wrap_io_error(error, path.to_owned()))?.to_vec())
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.table().manifest.files.insert(name_of(path), Location::Inline(data.into()));
        Ok(())
    }

    /// Only publishing needs anything to be durable.
    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    /// A table has one writer, who holds the folder's lock, and readers have tables of their own.
    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

impl fmt::Debug for SealedDirectory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SealedDirectory").field(&self.0.folder).finish()
    }
}

fn name_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// No change under these locks can panic half-way.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Only Unix can sync a folder.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
