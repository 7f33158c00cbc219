//! An index's folder: its name, its lock, and what can be known without opening it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fmt, io};

use rand_core::CryptoRng;

use crate::directory::{SealedDirectory, remove_strays};
use crate::error::{Error, Result};
use crate::sealed::{Key, derive};
use crate::{Snapshot, Workload, Writer};

/// An empty file, which whoever updates the index keeps locked.
const LOCK: &str = "lock";
/// An empty file, whose time is when the index was last known to be up to date.
const CURRENT: &str = "current";

/// Where the index of one inbox in one store is, or would be. Many processes may read it while one
/// updates it.
#[derive(Clone)]
pub struct Index {
    folder: PathBuf,
    key: Key,
}

/// The sole right to change an index, until it is dropped or its process ends.
#[derive(Debug)]
pub struct Lock<'a> {
    index: &'a Index,
    _file: File,
}

impl Index {
    /// Names an index among those in `parent`, and touches no file. `key` is the owner's index
    /// key, and `store` tells the store from any other that holds the same inbox.
    pub fn new(parent: &Path, key: &[u8; 32], store: &[u8]) -> Self {
        let key = derive("lattice-peks 2 index of a store", &[key, store]);
        let name = derive("lattice-peks 2 index folder", &[&*key]);
        Self { folder: parent.join(hex::encode(&name[..16])), key }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The index as it is now, if there is one.
    pub fn snapshot(&self) -> Result<Option<Snapshot>> {
        SealedDirectory::open(&self.folder, &self.key)?.map(Snapshot::open).transpose()
    }

    /// Takes the lock, and makes the folder if need be. If another holds the lock, it calls
    /// `on_wait` and waits.
    pub fn lock(&self, on_wait: impl FnOnce()) -> Result<Lock<'_>> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        let file = self.empty_file(LOCK)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock()?;
            }
        }
        Ok(Lock { index: self, _file: file })
    }

    /// Notes that the index has all that its store had at this moment.
    pub fn note_current(&self, moment: SystemTime) -> Result<()> {
        Ok(self.empty_file(CURRENT)?.set_modified(moment)?)
    }

    /// The moment that was last [noted](Self::note_current).
    pub fn last_current(&self) -> Result<Option<SystemTime>> {
        let metadata = unless_missing(self.folder.join(CURRENT).metadata())?;
        Ok(metadata.map(|metadata| metadata.modified()).transpose()?)
    }

    /// The bytes of its files.
    pub fn size(&self) -> Result<u64> {
        let mut size = 0;
        for entry in fs::read_dir(&self.folder)? {
            // An update may have removed it since.
            size += unless_missing(entry?.metadata())?.map_or(0, |metadata| metadata.len());
        }
        Ok(size)
    }

    fn empty_file(&self, name: &str) -> io::Result<File> {
        File::options().create(true).write(true).truncate(false).open(self.folder.join(name))
    }
}

impl Lock<'_> {
    /// Puts an empty index with this state in the place of whatever is there.
    pub fn clear(&self, state: &[u8], rng: &mut dyn CryptoRng) -> Result<()> {
        let Index { folder, key } = self.index;
        let directory = SealedDirectory::empty(folder, key);
        directory.allow_writing(rng);
        crate::schema::create_index(&directory)?;
        directory.publish(state)
    }

    /// Starts to change the index, which must exist.
    pub fn writer(&self, workload: Workload, rng: &mut dyn CryptoRng) -> Result<Writer> {
        let Index { folder, key } = self.index;
        let directory = SealedDirectory::open(folder, key)?.ok_or(Error::Unusable)?;
        directory.allow_writing(rng);
        Writer::open(directory, workload)
    }

    /// Gives back the space that an update took before it failed or was killed.
    pub fn remove_strays(&self) -> Result<()> {
        remove_strays(&self.index.folder, &self.index.key)
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Index").field(&self.folder).finish()
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
