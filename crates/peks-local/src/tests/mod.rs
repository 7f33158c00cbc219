//! Tests of the local store, with segments so small that a few records fill one.

mod crash;
mod damage;
mod erasure;
mod faulty_disk;
mod feed;
mod flips;
mod frozen;
mod full_disk;
mod migration;
mod notes;
mod repair;
mod replace;
mod sender;
mod sharing;
mod text;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::{InboxId, RecordId, Suite};
use peks_store::testing::{Owner, Sample, check_behaviour, find, ids, put};
use peks_store::{Error, Presence, Search, Store};
use rusqlite::Connection;
use tempfile::TempDir;

use super::disk::{Disk, RealDisk};
use super::folder::{Folder, Part};
use super::{Limits, LocalStore, Removal, Replica};
use crate::StoredRecord;

/// A body of this length is a file of its own.
const LARGE: usize = 170 << 10;
const SMALL: Limits = Limits { segment_len: 12 << 10, reserve_len: 1 << 10 };

fn open_on(root: &Path, disk: Arc<dyn Disk>) -> Result<LocalStore, Error> {
    LocalStore::open(root)?;
    Ok(LocalStore::open_in(Folder::new(root, disk)?, SMALL)?)
}

/// A folder in memory if there is one, since the real disk has no part in these tests.
fn scratch() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// Copies a store's files. Of a store that is open, that is what killing its process would leave.
fn copy(from: &Path) -> TempDir {
    let to = scratch();
    for name in ["segments", "bodies"] {
        fs::create_dir(to.path().join(name)).unwrap();
    }
    for file in files(from) {
        let target = to.path().join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(&file, target).unwrap();
    }
    to
}

/// The files that a [`Disk`] writes: all but the catalogue, the locks and the witness.
fn data_files(folder: &TempDir) -> Vec<PathBuf> {
    let mut all = files(folder.path());
    all.retain(|path| {
        path.parent() != Some(folder.path())
            || path.ends_with("tombstones")
            || path.ends_with("reserve")
    });
    all
}

fn flip(path: &Path, at: usize, bit: u32) {
    let mut bytes = fs::read(path).unwrap();
    bytes[at] ^= 1 << bit;
    fs::write(path, bytes).unwrap();
}

fn lose_catalogue(folder: &Path) {
    let folder = Folder::new(folder, Arc::new(RealDisk)).unwrap();
    folder.catalogue_files().iter().for_each(|path| folder.remove(path).unwrap());
}

/// The bytes and arrival of each of an inbox's records, in order.
fn exported(store: &LocalStore, inbox: InboxId) -> Vec<(Vec<u8>, Timestamp)> {
    let read = |record: Result<StoredRecord, Error>| {
        let record = record.unwrap();
        let arrived = record.arrived();
        let mut bytes = Vec::new();
        record.write_to(&mut bytes).unwrap();
        (bytes, arrived)
    };
    store.export(inbox).unwrap().map(read).collect()
}

/// The bytes of each of an inbox's records, in order.
fn bytes_of(store: &LocalStore, inbox: InboxId) -> Vec<Vec<u8>> {
    exported(store, inbox).into_iter().map(|(bytes, _)| bytes).collect()
}

fn names_repair(error: &Error) -> bool {
    matches!(error, Error::Broken(message) if message.contains("peks-server repair"))
}

fn new_store() -> (TempDir, LocalStore) {
    let folder = scratch();
    let store = open_on(folder.path(), Arc::new(RealDisk)).unwrap();
    (folder, store)
}

/// Stores records that hold the keyword `w`, with bodies of these lengths.
fn fill(store: &LocalStore, owner: &Owner, lens: &[usize]) -> Vec<Sample> {
    let records: Vec<_> = lens.iter().map(|&len| owner.record(&["w"], len)).collect();
    put(store, &records).unwrap();
    records
}

/// The hits of a search that meets no damage.
fn hits(store: &LocalStore, search: Search) -> Vec<RecordId> {
    let found = find(store, search).unwrap();
    assert_eq!(found.damaged, []);
    found.ids()
}

/// Every file under a folder, in order.
fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> =
        paths.flat_map(|p| if p.is_dir() { files(&p) } else { vec![p] }).collect();
    all.sort();
    all
}

/// An owner for each suite that the store scans or indexes in a way of its own.
fn owners() -> impl Iterator<Item = Owner> {
    let indexed = Suite::all().iter().filter(|suite| suite.index().is_some());
    indexed.map(|&suite| Owner::new(suite)).chain([Owner::quick()])
}

#[test]
fn it_behaves_as_a_store() {
    let (_folder, store) = new_store();
    check_behaviour(&|_| Arc::new(store.clone()));
    store.compact().unwrap();
    assert!(store.check().unwrap().is_clean());
}

#[test]
fn a_folder_that_is_not_a_store_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let message = |result: Result<LocalStore, Error>| result.unwrap_err().to_string();
    assert!(message(LocalStore::open_existing(&folder)).contains("there is no store"));
    fs::write(folder.path().join("letter.txt"), "text").unwrap();
    assert!(message(LocalStore::open(&folder)).contains("holds other files"));
    assert_eq!(files(folder.path()).len(), 1);
    fs::write(folder.path().join("catalogue.sqlite"), [7; 4096]).unwrap();
    assert!(message(LocalStore::open(&folder)).contains("is not a store's"));
}

#[test]
fn a_later_format_and_a_missing_catalogue_are_refused() {
    let (folder, store) = new_store();
    fill(&store, &Owner::quick(), &[0]);
    let catalogue = store.0.folder.catalogue();
    drop(store);
    Connection::open(&catalogue).unwrap().pragma_update(None, "user_version", 3).unwrap();
    assert!(LocalStore::open(&folder).unwrap_err().to_string().contains("format version 3"));
    fs::remove_file(catalogue).unwrap();
    assert!(LocalStore::open(&folder).unwrap_err().to_string().contains("lacks its catalogue"));
}

#[test]
fn a_restore_has_the_backups_records_and_refuses_old_cursors() {
    for owner in owners() {
        let (_folder, store) = new_store();
        let records = fill(&store, &owner, &[1, LARGE, 2, 3]);
        store.delete(owner.inbox(), &[records[2].id]).unwrap();
        let cursor = store.summary(owner.inbox()).unwrap().end;
        let elsewhere = tempfile::tempdir().unwrap();
        let [backup, restored] = ["backup", "restored"].map(|name| elsewhere.path().join(name));
        let check = store.backup(&backup).unwrap();
        assert!(check.is_clean() && check.records == 3);
        assert!(matches!(store.backup(&backup), Err(Error::Invalid(_))));
        fill(&store, &owner, &[4]);

        assert_eq!(LocalStore::restore(&backup, &restored).unwrap(), check);
        let restored = LocalStore::open(restored).unwrap();
        let kept = [0, 1, 3].map(|n| &records[n]);
        assert_eq!(hits(&restored, owner.word("w")), ids(kept));
        assert_eq!(restored.deleted(owner.inbox()).unwrap(), [records[2].id]);
        for (record, exported) in kept.iter().zip(restored.export(owner.inbox()).unwrap()) {
            let mut bytes = Vec::new();
            exported.unwrap().write_to(&mut bytes).unwrap();
            assert!(bytes == record.bytes);
        }
        fill(&restored, &owner, &[5, 6]);
        let resumed = Search { after: Some(cursor), ..owner.everything() };
        assert_eq!(find(&restored, resumed).err(), Some(Error::StaleCursor));
    }
}

#[test]
fn an_index_keeps_each_ciphertext_once_a_segment_and_scans_nothing() {
    for owner in owners().filter(|owner| owner.key.suite().index().is_some()) {
        let folder = scratch();
        let store = LocalStore::open(&folder).unwrap();
        let words = |n| if n % 50 == 7 { &["w", "rare"][..] } else { &["w"] };
        let records: Vec<_> = (0..150).map(|n| owner.record(words(n), 0)).collect();
        put(&store, &records[..50]).unwrap();
        put(&store, &records[50..100]).unwrap();
        store.delete(owner.inbox(), &[records[0].id]).unwrap();
        store.compact().unwrap();
        put(&store, &records[100..]).unwrap();

        let keywords = store.0.folder.segment(2, Part::Keywords);
        let ciphertext_len = owner.key.suite().index().unwrap().entry_len as u64;
        assert!(keywords.metadata().unwrap().len() <= 2 * ciphertext_len + 149 * 64);
        fs::remove_file(keywords).unwrap();
        assert_eq!(hits(&store, owner.word("rare")), ids([7, 57, 107].map(|n| &records[n])));
        assert_eq!(hits(&store, owner.word("w")), ids(&records[1..]));
    }
}

#[test]
fn a_replica_keeps_the_positions_and_arrivals_of_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let replica = Replica::open(&folder).unwrap();
    let owner = Owner::quick();
    let [a, b, c, unseen, lost] = [(); 5].map(|()| owner.record(&["w"], 0));
    let moment = |second| jiff::Timestamp::from_second(second).unwrap();
    let prepare = |(position, record): (u64, &Sample)| {
        replica.prepare(position, moment(position as i64), &record.bytes[..]).unwrap()
    };
    replica.add([(3, &a), (70, &b), (1000, &c)].map(prepare).into()).unwrap();
    replica.add_damaged(1001, moment(1001), owner.inbox(), lost.id).unwrap();
    let inbox = owner.inbox();
    let deletion =
        Removal { position: 1002, inbox, id: a.id, original: Some(3), has_expired: false };
    let expiry =
        Removal { position: 1005, inbox, id: unseen.id, original: Some(9), has_expired: true };
    replica.remove(&[deletion, expiry]).unwrap();

    let replica = Replica::open(&folder).unwrap();
    assert_eq!((replica.position(), replica.position_of(owner.inbox())), (Ok(1005), Ok(1005)));
    assert_eq!(replica.store().deleted(owner.inbox()).unwrap(), [a.id]);
    assert_eq!(replica.store().expired(owner.inbox()).unwrap(), [unseen.id]);
    assert_eq!(replica.store().presence(owner.inbox(), &[unseen.id]).unwrap(), [Presence::Expired]);
    assert_eq!(
        replica.arrived_within(owner.inbox(), moment(0)..moment(100), 9).unwrap(),
        [(70, b.id)]
    );
    let found = |positions| {
        let mut hits = Vec::new();
        let mut damaged = Vec::new();
        for page in replica.search(&owner.word("w"), positions).unwrap().map(Result::unwrap) {
            hits.extend(page.hits.iter().map(|(position, hit)| (*position, hit.arrived)));
            damaged.extend(page.damaged);
        }
        (hits, damaged)
    };
    assert_eq!(found(1..=999), (vec![(70, moment(70))], vec![]));
    assert_eq!(found(71..=2000), (vec![(1000, moment(1000))], vec![lost.id]));
}
