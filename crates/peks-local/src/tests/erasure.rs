//! Deleted and expired records leave the disk.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use peks_store::testing::{Owner, Sample, body, find, ids, put};
use peks_store::{Presence, Search, Store};

use super::faulty_disk::FaultyDisk;
use super::{LARGE, data_files, files, fill, hits, new_store, open_on, owners, scratch};
use crate::entry::nanoseconds;
use crate::garbage::{DELETED_WAIT, EXPIRED_WAIT};
use crate::{Compaction, LocalStore};

/// Whether any file under a folder holds a piece of the record's body, header or ciphertexts.
pub(super) fn has_trace(folder: &Path, record: &Sample) -> bool {
    // The pieces begin after the inbox and id, which are remembered.
    let pieces: HashSet<_> = record.bytes[64..].chunks(256).filter_map(|c| c.get(..16)).collect();
    let mut starts = vec![false; 1 << 16];
    let start = |bytes: &[u8]| usize::from(bytes[0]) << 8 | usize::from(bytes[1]);
    pieces.iter().for_each(|piece| starts[start(piece)] = true);
    files(folder).into_iter().any(|path| {
        let bytes = fs::read(path).unwrap();
        bytes.windows(16).any(|window| starts[start(window)] && pieces.contains(window))
    })
}

#[test]
fn compaction_leaves_no_byte_of_a_deleted_record_in_any_file() {
    for owner in owners() {
        let (folder, store) = new_store();
        let record = |n: usize| owner.record(&[&n.to_string()], if n == 4 { LARGE } else { 300 });
        let records: Vec<_> = (0..9).map(record).collect();
        records.iter().for_each(|record| drop(put(&store, [record]).unwrap()));
        let doomed = [1, 4, 8].map(|n| &records[n]);
        store.delete(owner.inbox(), &ids(doomed)).unwrap();
        assert!(doomed.iter().all(|record| has_trace(folder.path(), record)));

        let backup = tempfile::tempdir().unwrap();
        store.backup(&backup).unwrap();
        assert!(store.compact().unwrap().freed_bytes > LARGE as u64);
        for folder in [folder.path(), backup.path()] {
            assert!(
                !doomed.iter().any(|record| has_trace(folder, record)),
                "{}",
                owner.key.suite()
            );
        }
        assert_eq!(hits(&store, owner.word("5")), [records[5].id]);
        assert_eq!(store.check().map(|check| (check.is_clean(), check.records)), Ok((true, 6)));
        assert_eq!(store.compact().unwrap(), Default::default());
    }
}

#[test]
fn retention_deletes_just_what_is_older_in_every_inbox() {
    let (folder, store) = new_store();
    let owners = [Owner::quick(), Owner::quick()];
    let old = owners.each_ref().map(|owner| fill(&store, owner, &[1, 2]));
    let moment = Timestamp::now();
    let new = fill(&store, &owners[0], &[3]);
    assert_eq!(store.expire(Timestamp::MIN..moment), Ok(4));
    assert_eq!(store.expire(Timestamp::MIN..moment), Ok(0));
    assert_eq!(owners.each_ref().map(|owner| hits(&store, owner.word("w"))), [ids(&new), vec![]]);
    assert_eq!(put(&store, &old[1]).unwrap(), [Presence::Expired; 2]);
    store.compact().unwrap();
    assert!(!old.iter().flatten().any(|record| has_trace(folder.path(), record)));
}

#[test]
fn retention_spares_the_times_that_it_is_not_given() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    assert_eq!(store.has_arrivals(Timestamp::MIN..Timestamp::MAX), Ok(false));
    let records = [(); 3].map(|()| fill(&store, &owner, &[0]).remove(0));
    let found = find(&store, owner.everything()).unwrap();
    let arrivals = Vec::from_iter(found.hits.iter().map(|hit| hit.arrived));
    assert_eq!(store.has_arrivals(arrivals[2]..Timestamp::MAX), Ok(true));
    assert_eq!(store.has_arrivals(Timestamp::MIN..arrivals[0]), Ok(false));
    assert_eq!(store.expire(arrivals[1]..arrivals[1]), Ok(0));
    assert_eq!(store.expire(arrivals[1]..arrivals[2]), Ok(1));
    assert_eq!(store.expired(owner.inbox()).unwrap(), [records[1].id]);
    assert_eq!(store.deleted(owner.inbox()).unwrap(), []);
}

#[test]
fn a_segment_is_compacted_when_that_pays_or_its_time_has_come() {
    let folder = scratch();
    let owner = Owner::quick();
    let store = LocalStore::open(&folder).unwrap();
    let aged = [(); 2].map(|()| fill(&store, &owner, &[0]).remove(0));
    let bulk = fill(&store, &owner, &[150 << 10; 10]);
    let arrival = |n: usize| find(&store, owner.everything()).unwrap().hits[n].arrived;
    let now = || nanoseconds(Timestamp::now());
    // Each call opens the store anew, as a restart does.
    let compacted_at =
        |now| LocalStore::open(&folder).unwrap().0.compact_due(now).unwrap().segments;

    assert_eq!(store.expire(Timestamp::MIN..arrival(1)), Ok(1));
    assert_eq!(compacted_at(now() + DELETED_WAIT), 0);
    assert_eq!(compacted_at(now() + EXPIRED_WAIT), 1);
    assert!(!has_trace(folder.path(), &aged[0]));

    store.delete(owner.inbox(), &[aged[1].id]).unwrap();
    assert_eq!(compacted_at(now()), 0);
    assert_eq!(compacted_at(now() + DELETED_WAIT), 1);

    // The clock was far ahead at the deletion, and has been put right.
    store.delete(owner.inbox(), &[bulk[0].id]).unwrap();
    assert_eq!(compacted_at(now() - 1000 * EXPIRED_WAIT), 1);

    assert_eq!(store.expire(Timestamp::MIN..Timestamp::MAX), Ok(9));
    assert_eq!(compacted_at(now()), 1);
}

#[test]
fn a_compaction_with_nothing_due_writes_nothing() {
    let (folder, store) = new_store();
    fill(&store, &Owner::quick(), &[0, LARGE]);
    store.compact_due().unwrap();
    let disk = Arc::new(FaultyDisk::new(data_files(&folder), None));
    let store = open_on(folder.path(), disk.clone()).unwrap();
    store.compact_due().unwrap();
    let steps = disk.steps();
    assert_eq!(store.compact_due(), Ok(Compaction::default()));
    assert_eq!(disk.steps(), steps);
}

#[test]
fn a_search_and_a_cursor_outlive_the_files_that_they_began_on() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    // Each segment holds a small record and a larger one.
    let records = fill(&store, &owner, &[0, 20 << 10].repeat(4));
    let mut pages = store.search(owner.word("w")).unwrap();
    let first = pages.next().unwrap().unwrap();
    assert_eq!(first.hits.len(), 2);
    store.delete(owner.inbox(), &ids(records.iter().step_by(2))).unwrap();
    assert_eq!(store.compact().unwrap().segments, 4);

    let rest = ids([3, 5, 7].map(|n| &records[n]));
    let found = pages.flat_map(|page| page.unwrap().hits).map(|hit| hit.envelope.preamble.id);
    assert_eq!(Vec::from_iter(found), rest);
    let resumed = Search { after: Some(first.cursor), ..owner.word("w") };
    assert_eq!(find(&store, resumed).unwrap().ids(), rest);
    assert!(body(&store, owner.inbox(), rest[0]).unwrap() == records[3].sealed_body());
}
