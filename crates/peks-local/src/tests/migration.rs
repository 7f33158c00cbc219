//! A store of format version 1, as the first release wrote it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::{InboxId, RecordId};
use peks_store::testing::{Mirror, find, listing};
use peks_store::{Error, Search, Store};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use rusqlite::Connection;
use tempfile::TempDir;

use super::faulty_disk::{Failure, FaultyDisk};
use super::{SMALL, copy, data_files, exported, files, lose_catalogue, names_repair, scratch};
use crate::LocalStore;
use crate::folder::Folder;

/// Each inbox, with its records and its deleted ids.
type Holdings = Vec<(InboxId, Vec<(Vec<u8>, Timestamp)>, Vec<RecordId>)>;

/// The frozen store, after some SQL. Inbox 5 is of the suite that has an index.
fn frozen(sql: &str) -> TempDir {
    let folder = copy(Path::new("../peks/tests/frozen/v1/store"));
    catalogue(folder.path()).execute_batch(sql).unwrap();
    folder
}

fn catalogue(folder: &Path) -> Connection {
    Connection::open(folder.join("catalogue.sqlite")).unwrap()
}

fn version(folder: &Path) -> i32 {
    catalogue(folder).pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn holdings(store: &LocalStore) -> Holdings {
    let of = |inbox| (inbox, exported(store, inbox), store.deleted(inbox).unwrap());
    store.inboxes().unwrap().into_iter().map(of).collect()
}

/// What the frozen store holds, read without migrating it.
fn frozen_holdings() -> Holdings {
    let folder = frozen("");
    let holdings = holdings(&LocalStore::open_existing(&folder).unwrap());
    assert_eq!((version(folder.path()), holdings.len()), (1, 7));
    holdings
}

#[test]
fn a_migrated_store_keeps_its_records_and_cursors_and_can_be_repaired() {
    // This deletes the first record of an inbox as version 1 did, and does not compact.
    let folder = frozen(
        "INSERT INTO deleted SELECT inbox, id FROM records WHERE inbox = 1 AND seq = 1;
         DELETE FROM records WHERE inbox = 1 AND seq = 1; DELETE FROM runs WHERE inbox = 1;
         UPDATE segments SET dead = 1 WHERE inbox = 1",
    );
    let reader = LocalStore::open_existing(&folder).unwrap();
    let before = holdings(&reader);
    let inbox = before[6].0;
    let cursor = reader.summary(inbox).unwrap().end;
    assert_eq!((before[0].1.len(), before[0].2.len()), (0, 1));

    let store = LocalStore::open(&folder).unwrap();
    assert!(holdings(&store) == before && holdings(&reader) == before);
    assert!(store.check().unwrap().is_clean());
    assert!(find(&store, Search { after: Some(cursor), ..Search::everything(inbox) }).is_ok());
    drop((store, reader));
    assert_eq!(version(folder.path()), 2);

    lose_catalogue(folder.path());
    assert!(LocalStore::repair(&folder).unwrap().check.is_clean());
    let store = LocalStore::open(&folder).unwrap();
    assert_eq!(store.compact_due().unwrap().segments, 2);
    assert!(holdings(&store) == before);
}

#[test]
fn a_feed_of_version_1_goes_on_only_while_nothing_changes() {
    let folder = frozen("");
    let reader = LocalStore::open_existing(&folder).unwrap();
    let inboxes = reader.inboxes().unwrap();
    let [mut changed, mut migrated] = [0, 6].map(|n| Mirror::new(inboxes[n]));
    assert_eq!(changed.catch_up(&reader).unwrap().len(), 1);
    assert!(changed.catch_up(&reader).unwrap().is_empty());
    // Version 1 leaves no history of a deletion.
    let deletion = "INSERT INTO deleted SELECT inbox, id FROM records WHERE inbox = 1;
        DELETE FROM records WHERE inbox = 1; DELETE FROM runs WHERE inbox = 1;
        UPDATE segments SET dead = 1 WHERE inbox = 1";
    catalogue(folder.path()).execute_batch(deletion).unwrap();
    assert_eq!(changed.catch_up(&reader).err(), Some(Error::StaleCursor));
    assert!(!migrated.catch_up(&reader).unwrap().is_empty());

    let store = LocalStore::open(&folder).unwrap();
    for mirror in [&mut changed, &mut migrated] {
        assert_eq!(mirror.catch_up(&store).err(), Some(Error::StaleCursor));
    }
    assert_eq!(listing(&store, inboxes[6]), Ok(migrated.versions()));
}

#[test]
fn a_backup_is_checked_and_restored_without_being_changed() {
    let backup = frozen("PRAGMA journal_mode = DELETE");
    fs::write(backup.path().join("maintenance.lock"), []).unwrap();
    let snapshot = || Vec::from_iter(files(backup.path()).iter().map(|f| fs::read(f).unwrap()));
    let before = snapshot();
    assert!(LocalStore::open_existing(&backup).unwrap().check().unwrap().is_clean());
    let restored = scratch();
    assert!(LocalStore::restore(&backup, &restored).unwrap().is_clean());
    assert!(snapshot() == before);
    assert!(holdings(&LocalStore::open(&restored).unwrap()) == frozen_holdings());

    let store = LocalStore::open_existing(&backup).unwrap();
    assert_eq!(store.expire(Timestamp::MIN..Timestamp::MAX), Ok(store_len(&frozen_holdings())));
    assert_eq!(store.check().map(|check| (check.is_clean(), check.records)), Ok((true, 0)));
}

#[test]
fn a_store_in_use_by_the_first_release_is_backed_up_in_its_own_format() {
    let folder = frozen("");
    let first_release = catalogue(folder.path());
    first_release
        .execute_batch("UPDATE store SET identity = randomblob(length(identity))")
        .unwrap();
    let store = LocalStore::open_unmigrated(&folder).unwrap();
    let backup = scratch();
    assert!(store.check().unwrap().is_clean() && store.backup(&backup).unwrap().is_clean());
    assert_eq!([version(folder.path()), version(backup.path())], [1, 1]);
    assert!(holdings(&LocalStore::open(&backup).unwrap()) == frozen_holdings());
}

fn store_len(holdings: &Holdings) -> u64 {
    holdings.iter().map(|(_, records, _)| records.len() as u64).sum()
}

#[test]
fn a_migration_survives_a_power_cut_at_every_step() {
    let right = frozen_holdings();
    let original = frozen("");
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for step in 0.. {
        let folder = copy(original.path());
        let failure = [Failure::PowerCut, Failure::PowerCutAfter][step % 2];
        let disk = Arc::new(FaultyDisk::new(data_files(&folder), Some((step, failure))));
        let store = LocalStore::open_in(Folder::new(folder.path(), disk.clone()).unwrap(), SMALL);
        let outcome = store.unwrap().0.migrate();
        disk.lose_power(Some(&mut rng));

        let store = LocalStore::open(&folder).unwrap();
        assert!(holdings(&store) == right, "step {step}");
        assert_eq!(store.check().unwrap().faults, [""; 0], "step {step}");
        if outcome.is_ok() {
            assert!(step > 30);
            break;
        }
    }
}

#[test]
fn a_migration_that_fills_the_disk_gives_the_room_back() {
    let original = frozen("");
    for step in 0.. {
        let folder = copy(original.path());
        let disk = Arc::new(FaultyDisk::new(data_files(&folder), Some((step, Failure::Full))));
        let store = LocalStore::open_in(Folder::new(folder.path(), disk).unwrap(), SMALL).unwrap();
        let segments = store.0.folder.segment_numbers().unwrap();
        let _: Result<(), _> = store.0.migrate();
        if version(folder.path()) == 2 {
            assert!(step > 10);
            break;
        }
        assert_eq!(store.0.folder.segment_numbers().unwrap(), segments, "step {step}");
    }
}

#[test]
fn a_migration_trusts_no_value_that_had_no_checksum() {
    let right = frozen_holdings();
    for sql in [
        "UPDATE segments SET payload_len = payload_len / 4, keywords_len = 64",
        "UPDATE segments SET first_seq = 3, last_seq = 4, dead = 1",
        "DELETE FROM segments",
        "UPDATE records SET arrived = 0",
        "UPDATE inboxes SET last_seq = 0, id = randomblob(32)",
        "DELETE FROM records",
        "DELETE FROM runs; DELETE FROM kinds; DELETE FROM postings",
    ] {
        let folder = frozen(sql);
        let store = LocalStore::open(&folder).unwrap();
        assert_eq!(store.expire(Timestamp::MIN..Timestamp::from_second(1).unwrap()), Ok(0));
        store.compact().unwrap();
        assert!(holdings(&store) == right && store.check().unwrap().is_clean(), "{sql}");
    }
}

#[test]
fn a_migration_sets_aside_the_records_that_the_old_catalogue_lost() {
    let folder = frozen(
        "DELETE FROM records WHERE inbox = 2; DELETE FROM runs WHERE inbox = 2;
         DELETE FROM segments WHERE inbox = 2",
    );
    let payload = fs::read(folder.path().join("segments/00000002.payload")).unwrap();
    let store = LocalStore::open(&folder).unwrap();
    store.compact().unwrap();
    assert_eq!(store.check().unwrap().faults.len(), 2);
    assert!(files(&folder.path().join("aside")).iter().any(|f| fs::read(f).unwrap() == payload));
}

#[test]
fn a_repair_leaves_alone_a_store_of_version_1_that_has_no_catalogue() {
    let folder = frozen("");
    lose_catalogue(folder.path());
    let error = LocalStore::repair(&folder).unwrap_err();
    assert!(error.to_string().contains("restore a backup") && !names_repair(&error));
    assert_eq!(data_files(&folder).len(), 15);
}
