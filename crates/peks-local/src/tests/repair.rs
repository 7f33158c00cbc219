//! A catalogue that is lost, or has lost commits, is noticed and rebuilt.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use peks_store::testing::{Owner, find, ids, put};
use peks_store::{Error, IfDeleted, Presence, Search, Store};
use tempfile::TempDir;

use super::faulty_disk::{Failure, FaultyDisk};
use super::{
    LARGE, copy, data_files, exported, files, fill, flip, hits, lose_catalogue, names_repair,
    new_store, owners, scratch,
};
use crate::catalogue::{Fate, Standing};
use crate::folder::{Folder, Part};
use crate::ledger::{Frame, Label};
use crate::repair::repair;
use crate::{LocalStore, Replica};

/// A copy of `now` whose catalogue and witness are those of `before`, as a power cut and a damaged
/// journal can leave them.
fn with_old_catalogue(now: &Path, before: &TempDir) -> TempDir {
    let folder = copy(now);
    for name in ["catalogue.sqlite", "catalogue.sqlite-wal", "witness"] {
        fs::copy(before.path().join(name), folder.path().join(name)).unwrap();
    }
    folder
}

#[test]
fn a_lost_catalogue_is_rebuilt_without_the_deleted_and_the_expired() {
    for owner in owners() {
        let (folder, store) = new_store();
        let inbox = owner.inbox();
        let aged = fill(&store, &owner, &[0]);
        store.expire(Timestamp::MIN..Timestamp::MAX).unwrap();
        let records = fill(&store, &owner, &[1, LARGE, 2, LARGE, 3, 4, 5]);
        store.delete(inbox, &ids([&records[0], &records[2]])).unwrap();
        store.compact().unwrap();
        store.put(&mut &records[2].bytes[..], IfDeleted::Restore).unwrap();
        store.delete(inbox, &ids([&records[3], &records[6]])).unwrap();
        let before = exported(&store, inbox);
        let cursor = store.summary(inbox).unwrap().end;
        assert!(matches!(LocalStore::repair(&folder), Err(Error::Unavailable(_))));
        drop(store);

        lose_catalogue(folder.path());
        assert!(names_repair(&LocalStore::open(&folder).unwrap_err()));
        // The second repair has only what the first one wrote.
        for _ in 0..2 {
            lose_catalogue(folder.path());
            let repair = LocalStore::repair(&folder).unwrap();
            assert!(repair.check.is_clean() && repair.notes.len() == 1, "{repair:?}");
        }
        let store = LocalStore::open(&folder).unwrap();
        assert!(exported(&store, inbox) == before);
        assert_eq!(hits(&store, owner.word("w")), ids([1, 4, 5, 2].map(|n| &records[n])));
        assert_eq!(put(&store, &aged).unwrap(), [Presence::Expired]);
        assert_eq!(put(&store, [0, 3, 6].map(|n| &records[n])).unwrap(), [Presence::Deleted; 3]);
        let resumed = Search { after: Some(cursor), ..owner.everything() };
        assert_eq!(find(&store, resumed).err(), Some(Error::StaleCursor));
        assert!(store.compact_due().unwrap().freed_bytes > LARGE as u64);
    }
}

#[test]
fn a_lost_last_commit_is_recovered_unasked_and_more_are_refused_until_repaired() {
    for owner in owners() {
        let (folder, store) = new_store();
        let mut records = fill(&store, &owner, &[0, 1]);
        let first = copy(folder.path());
        records.extend(fill(&store, &owner, &[2, LARGE, 20 << 10, 3]));
        let second = copy(folder.path());
        let healed = with_old_catalogue(folder.path(), &first);
        let healed = LocalStore::open(&healed).map(|store| (healed, store)).unwrap();
        assert_eq!(hits(&healed.1, owner.word("w")), ids(&records));
        assert!(healed.1.check().unwrap().is_clean());

        store.delete(owner.inbox(), &[records.remove(0).id]).unwrap();
        let healed = with_old_catalogue(folder.path(), &second);
        assert_eq!(hits(&LocalStore::open(&healed).unwrap(), owner.word("w")), ids(&records));

        let third = copy(folder.path());
        store.compact().unwrap();
        for old in [&first, &third] {
            let behind = with_old_catalogue(folder.path(), old);
            assert!(names_repair(&LocalStore::open(&behind).unwrap_err()));
            assert!(LocalStore::repair(&behind).unwrap().check.is_clean());
            assert_eq!(hits(&LocalStore::open(&behind).unwrap(), owner.word("w")), ids(&records));
            assert!(!files(&behind.path().join("replaced")).is_empty());
        }
    }
}

#[test]
fn a_catalogue_that_kept_part_of_a_lost_deletion_is_refused() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let id = fill(&store, &owner, &[0])[0].id;
    let before = copy(folder.path());
    store.delete(owner.inbox(), &[id]).unwrap();
    let half_deleted = LocalStore::open(&before).unwrap();
    let keep_part = half_deleted.0.catalogue.commit(|tx| {
        tx.edit_totals(|totals| totals.commit -= 1)?;
        tx.set_standing(1, id, Standing::Gone(1, Fate::Deleted))
    });
    keep_part.unwrap();

    let mixed = with_old_catalogue(folder.path(), &before);
    assert!(names_repair(&LocalStore::open(&mixed).unwrap_err()));
    assert_eq!(LocalStore::repair(&mixed).unwrap().check.records, 0);
}

#[test]
fn a_repair_survives_a_power_cut_at_every_step() {
    let (original, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[0, 20 << 10, 1, 2]);
    store.delete(owner.inbox(), &[records[3].id]).unwrap();
    let search = owner.word("w");
    for step in 0.. {
        let folder = copy(original.path());
        let disk = Arc::new(FaultyDisk::new(data_files(&folder), Some((step, Failure::PowerCut))));
        let outcome = repair(&Folder::new(folder.path(), disk.clone()).unwrap());
        disk.lose_power(None);
        match LocalStore::open(&folder) {
            Ok(store) => assert_eq!(hits(&store, search.clone()), ids(&records[..3])),
            Err(error) => assert!(names_repair(&error) && outcome.is_err(), "step {step}"),
        }
        let check = LocalStore::repair(&folder).unwrap().check;
        assert!(check.is_clean() && check.records == 3, "step {step}: {check:?}");
        if outcome.is_ok() {
            assert!(step > 15);
            break;
        }
    }
}

#[test]
fn bytes_that_nothing_explains_are_set_aside_and_reported() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[100, LARGE]);
    let labels = store.0.folder.segment(1, Part::Labels);
    drop(store);
    lose_catalogue(folder.path());
    // One flipped bit is mended, and two are not.
    for at in [60, Label::LEN + 60, Label::LEN + 61] {
        flip(&labels, at, 0);
    }

    let repair = LocalStore::repair(&folder).unwrap();
    assert!(repair.notes.iter().any(|note| note.contains("set aside")));
    let store = LocalStore::open(&folder).unwrap();
    store.compact().unwrap();
    assert_eq!(hits(&store, owner.word("w")), [records[0].id]);
    let aside = files(&folder.path().join("aside"));
    assert_eq!(store.check().unwrap().faults.len(), aside.len());
    let lost = records[1].searchable();
    for part in [lost.keywords, lost.envelope.to_bytes(), records[1].sealed_body()] {
        assert!(aside.iter().any(|path| fs::read(path).unwrap().ends_with(&part)));
    }
    fs::remove_dir_all(folder.path().join("aside")).unwrap();
    assert!(store.check().unwrap().is_clean());
}

#[test]
fn the_catalogue_stands_in_for_lost_labels_and_tombstones() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[0, 20 << 10, 1, 2]);
    store.delete(owner.inbox(), &[records[3].id]).unwrap();
    fs::remove_file(store.0.folder.segment(1, Part::Labels)).unwrap();
    fs::write(store.0.folder.tombstones(), []).unwrap();
    assert_eq!(store.check().unwrap().faults.len(), 2);
    drop(store);

    assert!(LocalStore::repair(&folder).unwrap().check.is_clean());
    assert_eq!(hits(&LocalStore::open(&folder).unwrap(), owner.word("w")), ids(&records[..3]));
}

#[test]
fn a_segment_from_nowhere_is_set_aside_and_not_overwritten() {
    let (folder, store) = new_store();
    let stray = store.0.folder.segment(1, Part::Payload);
    drop(store);
    fs::write(stray, "somebody's bytes").unwrap();
    let store = LocalStore::open(&folder).unwrap();
    fill(&store, &Owner::quick(), &[0]);
    assert_eq!(store.check().unwrap().faults.len(), 1);
    assert_eq!(fs::read(&files(&folder.path().join("aside"))[0]).unwrap(), b"somebody's bytes");
}

#[test]
fn a_replica_leaves_an_unfinished_commit_to_its_log() {
    let folder = scratch();
    let replica = Replica::open(&folder).unwrap();
    let owner = Owner::quick();
    let add = |replica: &Replica, position| {
        let record = owner.record(&["w"], 0);
        let prepared = replica.prepare(position, Timestamp::now(), &record.bytes[..]);
        replica.add(vec![prepared.unwrap()]).unwrap();
    };
    add(&replica, 1);
    let before = copy(folder.path());
    add(&replica, 2);

    let crashed = with_old_catalogue(folder.path(), &before);
    let replica = Replica::open(&crashed).unwrap();
    assert_eq!(replica.position(), Ok(1));
    add(&replica, 2);
    assert_eq!(
        replica.store().check().map(|check| (check.is_clean(), check.records)),
        Ok((true, 2))
    );
}
