//! Replacing documents, beside searches, deletions and compactions.

use std::sync::Barrier;
use std::thread;

use jiff::Timestamp;
use peks_record::{Heading, KeyOptions, Month, os_rng};
use peks_store::Replacement::{Conflict, Done, Missing};
use peks_store::testing::{Owner, Sample, find, ids, put};
use peks_store::{Condition, Error, Presence, Search, Store};

use super::erasure::has_trace;
use super::sender::{Sender, heading, new_id, replace};
use super::{
    LARGE, bytes_of, copy, exported, fill, flip, hits, lose_catalogue, new_store, owners, scratch,
};
use crate::folder::Part;
use crate::{LocalStore, Replica};

#[test]
fn a_replacement_keeps_the_position_and_arrival_and_the_old_bytes_are_erased() {
    for owner in owners() {
        let (folder, store) = new_store();
        let sender = Sender::to(&owner);
        let inbox = owner.inbox();
        let old = [9, LARGE, 9].map(|len| owner.record(&["old"], len));
        let kept = owner.record(&["kept"], 9);
        put(&store, [&old[0], &kept, &old[1], &old[2]]).unwrap();
        let arrivals = |store: &LocalStore| {
            Vec::from_iter(exported(store, inbox).into_iter().map(|(_, at)| at))
        };
        let arrivals_before = arrivals(&store);
        let end = store.summary(inbox).unwrap().end;

        // They are replaced out of order, and one of them twice in one call.
        let passing = sender.again(&old[1], &["passing"], LARGE);
        let new = old.each_ref().map(|old| sender.again(old, &["new"], LARGE));
        let pairs =
            [(&old[2], &new[2]), (&old[1], &passing), (&passing, &new[1]), (&old[0], &new[0])];
        assert_eq!(replace(&store, pairs), Ok(vec![Done; 4]));
        assert_eq!(hits(&store, Search { after: Some(end), ..owner.everything() }), []);

        // A repair must choose the new records while the old ones are still on the disk.
        let repaired = copy(folder.path());
        lose_catalogue(repaired.path());
        assert!(LocalStore::repair(&repaired).unwrap().check.is_clean());
        let backup = scratch();
        store.backup(&backup).unwrap();
        for folder in [folder, repaired, backup] {
            let store = LocalStore::open(&folder).unwrap();
            assert_eq!(hits(&store, owner.word("new")), ids(&new));
            store.compact().unwrap();
            assert!(!old.iter().chain([&passing]).any(|old| has_trace(folder.path(), old)));
            assert!(
                bytes_of(&store, inbox) == [&new[0], &kept, &new[1], &new[2]].map(|r| &r.bytes[..])
            );
            assert_eq!(arrivals(&store), arrivals_before);
            assert_eq!(hits(&store, owner.word("new")), ids(&new));
            assert_eq!(hits(&store, owner.word("old")), []);
            assert!(store.check().unwrap().is_clean());
        }
    }
}

#[test]
fn only_the_expected_document_is_replaced() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let sender = Sender::to(&owner);
    let inbox = owner.inbox();
    let expired = fill(&store, &owner, &[9]).remove(0);
    store.expire(Timestamp::MIN..Timestamp::MAX).unwrap();
    let [old, deleted, absent] = [(); 3].map(|()| owner.record(&["w"], 9));
    let note = owner.state(9);
    put(&store, [&old, &deleted, &note]).unwrap();
    store.delete(inbox, &[deleted.id]).unwrap();
    let again = |old| sender.again(old, &["w"], 9);

    for gone in [&expired, &deleted, &absent] {
        assert_eq!(replace(&store, [(gone, &again(gone))]), Ok(vec![Missing]));
    }
    let new = again(&old);
    let rival = again(&old);
    let digest = old.digest();
    let foreign = Sender::to(&Owner::quick()).again(&old, &["w"], 9);
    let refusals = [
        replace(&store, [(&old, &new), (&note, &again(&note))]),
        replace(&store, [(&old, &note)]),
        replace(&store, [(&old, &foreign)]),
        store.replace(inbox, &[digest; 2], &mut &new.bytes[..]),
        store.replace(inbox, &[], &mut &new.bytes[..]),
        store.replace(inbox, &[digest], &mut &new.bytes[..new.bytes.len() - 1]),
    ];
    for refusal in refusals {
        assert!(matches!(refusal, Err(Error::Invalid(_))), "{refusal:?}");
    }
    assert!(bytes_of(&store, inbox) == [&old.bytes[..], &note.bytes]);

    assert_eq!(
        replace(&store, [(&old, &new), (&old, &rival), (&old, &new)]),
        Ok(vec![Done, Conflict, Done])
    );
    assert!(bytes_of(&store, inbox) == [&new.bytes[..], &note.bytes]);
    assert!(store.check().unwrap().is_clean());
}

#[test]
fn a_search_under_way_finds_each_record_once_although_its_month_changes() {
    for suite in owners().map(|owner| owner.key.suite()) {
        let (_folder, store) = new_store();
        let owner = Owner::new(KeyOptions::from(suite).monthly(true));
        let sender = Sender::to(&owner);
        let [then, now] = [24_300, 24_301].map(Month::from_number);
        let seal = |id, month| sender.seal(Heading { month, ..heading(id) }, &["w"], 100 << 10, 0);
        let old = [(); 14].map(|()| seal(new_id(), then));
        put(&store, &old).unwrap();
        let trapdoor = owner.key.trapdoor(b"w", then, &mut os_rng()).unwrap();
        let search = Search::new(owner.inbox(), Condition::Keyword(0), vec![vec![trapdoor]]);
        let search = Search { bodies: true, ..search };

        let unbegun = store.search(search.clone()).unwrap();
        let mut begun = store.search(search.clone()).unwrap();
        let first = begun.next().unwrap();
        assert!(first.as_ref().unwrap().hits.len() < old.len());
        let new = old.each_ref().map(|old| seal(old.id, now));
        replace(&store, old.iter().zip(&new)).unwrap();
        store.compact().unwrap();

        for pages in [Vec::from_iter(unbegun), Vec::from_iter([first].into_iter().chain(begun))] {
            let hits = pages.into_iter().flat_map(|page| page.unwrap().hits);
            assert_eq!(Vec::from_iter(hits.map(|hit| hit.envelope.preamble.id)), ids(&old));
        }
        assert_eq!(store.summary(owner.inbox()).unwrap().months, [now.unwrap()]);
        assert_eq!(hits(&store, search), []);
    }
}

#[test]
fn a_scan_takes_no_more_batches_after_some_or_all_records_are_replaced() {
    let folder = scratch();
    let store = LocalStore::open(&folder).unwrap();
    let owner = Owner::quick();
    let sender = Sender::to(&owner);
    let old = fill(&store, &owner, &[0; 12]);
    let new = Vec::from_iter(old.iter().map(|old| sender.again(old, &["w"], 0)));
    for first in [0, 1] {
        replace(&store, old.iter().zip(&new).skip(first).step_by(2)).unwrap();
        assert_eq!(store.search(owner.word("w")).unwrap().count(), 1);
        assert_eq!(hits(&store, owner.word("w")), ids(&old));
    }
    // The old segment is then dropped, and nothing is copied.
    store.compact_due().unwrap();
    assert_eq!(store.0.folder.segment_numbers().unwrap(), [2].into());
}

#[test]
fn a_replacement_beside_deletions_and_compactions_loses_and_revives_nothing() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let sender = Sender::to(&owner);
    let old = fill(&store, &owner, &[9; 16]);
    let again = |old: &Sample| sender.again(old, &["w"], 9);
    let second = Vec::from_iter(old.iter().map(again));
    let third = Vec::from_iter(old.iter().map(again));
    let doomed = ids(old.iter().step_by(2));
    let search = owner.word("w");
    // Each has a store of its own, as another process would.
    let start = Barrier::new(4);
    let open = || {
        let store = LocalStore::open(&folder);
        start.wait();
        store.unwrap()
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let store = open();
            for n in 0..old.len() {
                replace(&store, [(&old[n], &second[n]), (&second[n], &third[n])]).unwrap();
            }
        });
        scope.spawn(|| {
            let store = open();
            for &id in &doomed {
                assert_eq!(store.delete(owner.inbox(), &[id]), Ok(vec![Presence::Stored]));
            }
        });
        scope.spawn(|| {
            let store = open();
            for _ in 0..12 {
                store.compact().unwrap();
            }
        });
        let store = open();
        for _ in 0..30 {
            let mut found = hits(&store, search.clone());
            found.retain(|id| !doomed.contains(id));
            assert_eq!(found, ids(old.iter().skip(1).step_by(2)));
        }
    });
    store.compact().unwrap();
    let right = third.iter().skip(1).step_by(2).map(|record| &record.bytes[..]);
    assert!(bytes_of(&store, owner.inbox()) == Vec::from_iter(right));
    assert!(store.check().unwrap().is_clean());
    assert!(!second.iter().any(|record| has_trace(folder.path(), record)));
}

#[test]
fn a_repair_names_a_damaged_replacement_and_does_not_bring_back_the_old_record() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let old = fill(&store, &owner, &[9]).remove(0);
    replace(&store, [(&old, &Sender::to(&owner).again(&old, &["w"], 9))]).unwrap();
    flip(&store.0.folder.segment(2, Part::Payload), 100, 0);
    drop(store);
    lose_catalogue(folder.path());
    assert_eq!(LocalStore::repair(&folder).unwrap().check.damaged[0].id, old.id);
}

#[test]
fn replicas_agree_on_a_replacement_whether_or_not_they_saw_the_old_record() {
    let owner = Owner::quick();
    let inbox = owner.inbox();
    let [old, other] = [(); 2].map(|()| owner.record(&["w"], LARGE));
    let new = Sender::to(&owner).again(&old, &["w"], LARGE);
    let arrived = Timestamp::UNIX_EPOCH;
    for has_seen_old in [true, false] {
        let folder = scratch();
        let replica = Replica::open(&folder).unwrap();
        let prepare = |position, record: &Sample| {
            replica.prepare(position, arrived, &record.bytes[..]).unwrap()
        };
        let mut log = Vec::from_iter(has_seen_old.then(|| prepare(3, &old)));
        log.extend([prepare(5, &other), prepare(9, &new).in_place_of(3)]);
        replica.add(log).unwrap();
        replica.store().compact().unwrap();

        assert_eq!(replica.position(), Ok(9));
        assert!(bytes_of(replica.store(), inbox) == [&new.bytes[..], &other.bytes]);
        assert!(!has_trace(folder.path(), &old));
        let pages = replica.search(&owner.word("w"), 1..=9).unwrap();
        let positions = pages.flat_map(|page| page.unwrap().hits).map(|(position, _)| position);
        assert_eq!(Vec::from_iter(positions), [3, 5]);
        let aged = replica.arrived_within(inbox, arrived..Timestamp::MAX, 9).unwrap();
        assert_eq!(aged, [(9, old.id), (5, other.id)]);

        replica.add_damaged_replacement(10, 5, arrived, inbox, other.id).unwrap();
        let found = find(replica.store(), owner.word("w")).unwrap();
        assert_eq!(found.ids(), [old.id]);
        assert_eq!(found.damaged, [other.id]);
    }
}
