//! Records can be deleted, and their space freed, when no more can be put.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use peks_store::testing::{Owner, Sample, ids, put};
use peks_store::{Error, Store};
use rusqlite::{Connection, Transaction, ffi};
use tempfile::TempDir;

use super::erasure::has_trace;
use super::{files, hits, scratch};
use crate::Limits;
use crate::LocalStore;
use crate::disk::{Disk, RealDisk};
use crate::folder::Folder;

const CAPACITY: u64 = 4 << 20;
/// About what one small commit adds to the journal.
const COMMIT_LEN: u64 = 48 << 10;

/// A disk that holds one folder, and counts the blocks of every file in it.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn free(&self) -> u64 {
        let blocks: u64 = files(&self.0).iter().map(|path| path.metadata().unwrap().blocks()).sum();
        CAPACITY.saturating_sub(512 * blocks)
    }
}

impl Disk for SmallDisk {
    fn write(&self, path: &Path, file: &File, bytes: &[u8]) -> io::Result<()> {
        if self.free() < bytes.len() as u64 {
            return Err(ErrorKind::StorageFull.into());
        }
        RealDisk.write(path, file, bytes)
    }

    fn commit(&self, transaction: Transaction<'_>) -> rusqlite::Result<()> {
        if self.free() < COMMIT_LEN {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_FULL), None));
        }
        transaction.commit()
    }

    fn free_len(&self, _: &Path) -> io::Result<u64> {
        Ok(self.free())
    }

    fn create(&self, path: &Path) -> io::Result<File> {
        RealDisk.create(path)
    }

    fn truncate(&self, path: &Path, len: u64) -> io::Result<()> {
        RealDisk.truncate(path, len)
    }

    fn erase(&self, path: &Path, range: Range<u64>) -> io::Result<()> {
        RealDisk.erase(path, range)
    }

    fn sync(&self, path: &Path, file: &File) -> io::Result<()> {
        RealDisk.sync(path, file)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        RealDisk.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        RealDisk.remove(path)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        RealDisk.sync_folder(path)
    }

    fn configure(&self, connection: &Connection) -> rusqlite::Result<()> {
        RealDisk.configure(connection)
    }
}

fn open(folder: &TempDir) -> LocalStore {
    let disk = Arc::new(SmallDisk(folder.path().into()));
    LocalStore::open_in(Folder::new(folder.path(), disk).unwrap(), Limits::default()).unwrap()
}

/// A store that has refused a put, and the records that it took.
fn full_store(owner: &Owner) -> (TempDir, Vec<Sample>) {
    let folder = scratch();
    LocalStore::open(&folder).unwrap();
    let store = open(&folder);
    let mut records = Vec::from_iter((0..20).map(|_| owner.record(&["w"], 100 << 10)));
    let error = put(&store, &records).unwrap_err();
    assert!(matches!(&error, Error::Unavailable(why) if why.contains("disk is full")));
    records.truncate(store.summary(owner.inbox()).unwrap().records as usize);
    assert!(records.len() >= 10);
    assert!(put(&store, &records).is_ok(), "a stored record needs no room");
    (folder, records)
}

#[test]
fn puts_stop_while_there_is_room_to_compact() {
    let owner = Owner::quick();
    let (folder, records) = full_store(&owner);
    let store = open(&folder);
    store.delete(owner.inbox(), &ids(&records[..3])).unwrap();
    store.compact().unwrap();
    assert_eq!(store.0.folder.segment_numbers().unwrap(), [2].into());
    put(&store, [&owner.record(&["x"], 100 << 10)]).unwrap();
    assert_eq!(hits(&store, owner.word("w")), ids(&records[3..]));
}

#[test]
fn records_leave_a_disk_that_something_else_has_filled() {
    let owner = Owner::quick();
    let (folder, records) = full_store(&owner);
    let disk = SmallDisk(folder.path().into());
    for n in 0..2 {
        let store = open(&folder);
        fs::write(folder.path().join(format!("filler {n}")), vec![1; disk.free() as usize])
            .unwrap();
        let doomed = &records[3 * n..][..3];
        store.delete(owner.inbox(), &ids(doomed)).unwrap();
        assert!(store.compact().unwrap().freed_bytes > 250 << 10);
        assert!(!has_trace(&folder.path().join("segments"), &doomed[0]));
        assert_eq!(hits(&store, owner.word("w")), ids(&records[3 * n + 3..]));
        assert!(store.check().unwrap().is_clean());
    }
}
