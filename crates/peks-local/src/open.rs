//! Opening a store.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use peks_store::Error;

use crate::catalogue::{Catalogue, new_identity};
use crate::disk::RealDisk;
use crate::fault::{At, Fault, Result};
use crate::folder::Folder;
use crate::group::Group;
use crate::lock::Lock;
use crate::maps::Maps;
use crate::{Limits, LocalStore, Shared};

impl LocalStore {
    /// Opens the store in a folder, making it first if the folder is new or empty.
    ///
    /// It migrates a store of an earlier format, and finishes what a crash interrupted. It fails if
    /// the catalogue has lost something that was acknowledged: see [`repair`](Self::repair).
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = Folder::new(folder.as_ref(), Arc::new(RealDisk))?;
        create(&folder)?;
        Ok(Self::open_to_write(folder)?)
    }

    /// Opens the store in a folder, and fails if there is none.
    ///
    /// It migrates a store of an earlier format, unless that is a backup.
    pub fn open_existing(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = existing(folder.as_ref())?;
        let is_backup = !folder.has_journal();
        let store = Self::open_in(folder, Limits::default())?;
        if !is_backup {
            store.0.try_to_migrate()?;
        }
        Ok(store)
    }

    /// Opens the store in a folder, to check it or back it up while an earlier release uses it.
    ///
    /// A store of an earlier format is read as it is, and migrated only by the first change.
    pub fn open_unmigrated(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::open_in(existing(folder.as_ref())?, Limits::default())?)
    }

    /// From now on, keeps the segments mapped between searches, which makes later ones faster.
    ///
    /// It suits the process that also compacts the store: the space of a segment that another
    /// process removes is freed only at this one's next [`compact_due`](Self::compact_due).
    pub fn keep_mapped(self) -> Self {
        self.0.maps.start_keeping();
        self
    }

    pub(crate) fn open_to_write(folder: Folder) -> Result<Self> {
        // A backup of version 1 lacks this file, and is about to become a store in use.
        let _: Result<File> = folder.lock_file(Lock::Open);
        let store = Self::open_in(folder, Limits::default())?;
        store.0.with_room(|| store.0.catalogue.allow_concurrency())?;
        store.0.try_to_migrate()?;
        Ok(store)
    }

    pub(crate) fn open_in(folder: Folder, limits: Limits) -> Result<Self> {
        // A backup is left as it is, and a folder that cannot be written cannot be repaired either.
        let may_lock = folder.has_journal() || folder.lock_path(Lock::Open).exists();
        let open_lock = may_lock.then(|| folder.lock_shared(Lock::Open).ok()).flatten();
        let shared = Shared { _open_lock: open_lock, ..Shared::open(folder, limits)? };
        shared.refuse_undone_migration()?;
        if !shared.catalogue.is_outdated()? {
            shared.recover_on_open()?;
        }
        Ok(Self(Arc::new(shared)))
    }
}

/// The folder at a path, if it has a store.
fn existing(path: &Path) -> Result<Folder> {
    let folder = Folder::new(path, Arc::new(RealDisk))?;
    if folder.has_catalogue()? {
        return Ok(folder);
    }
    folder.check_vacant()?;
    let root = folder.root.display();
    let problem =
        format!("there is no store in {root}; name the right folder, or make one with `peks put`");
    Err(Error::Invalid(problem).into())
}

/// Makes an empty store, unless the folder has one.
pub(crate) fn create(folder: &Folder) -> Result<()> {
    let fill = |draft: &Path| {
        File::create(folder.tombstones()).at(&folder.tombstones())?;
        Catalogue::create(folder, draft, |tx| tx.create_tables(new_identity()))
    };
    folder.create(fill).map(drop)
}

impl Shared {
    pub(crate) fn open(folder: Folder, limits: Limits) -> Result<Self> {
        let catalogue = match Catalogue::open(folder.clone()) {
            // SQLite needs a little space for the index of its journal.
            Err(fault) if fault.may_be_full() && folder.remove(&folder.reserve()).is_ok() => {
                Catalogue::open(folder.clone())
            }
            catalogue => catalogue,
        };
        Ok(Self {
            catalogue: catalogue?,
            folder,
            limits,
            maps: Maps::default(),
            commits: Group::new(),
            is_recovered: false.into(),
            is_swept: false.into(),
            _open_lock: None,
        })
    }

    /// A store on a full or read-only disk can still be read, and its first change tries again.
    fn try_to_migrate(&self) -> Result<()> {
        if !self.catalogue.is_outdated()? {
            return Ok(());
        }
        match self.folder.lock(Lock::Writing).and_then(|_writing| self.migrate()) {
            Err(Fault::Behind) => Err(Fault::Behind),
            _ => Ok(()),
        }
    }
}
