//! The feed of changes, across compaction, retention, damage and copies of a store.

use std::fs;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_store::testing::{Mirror, Owner, Sample, check_feed, ids, listing, put, replace};
use peks_store::{Change, Changes, Error, IfDeleted, Store};

use super::{copy, fill, flip, lose_catalogue, new_store, scratch};
use crate::LocalStore;
use crate::catalogue::Standing;
use crate::entry::Entry;
use crate::folder::Part;

fn mirror_of(store: &LocalStore, owner: &Owner) -> Mirror {
    let mut mirror = Mirror::new(owner.inbox());
    mirror.catch_up(store).unwrap();
    mirror
}

fn replace_anew(store: &LocalStore, owner: &Owner, old: &Sample) {
    replace(store, owner.inbox(), &[(old, &owner.successor(old, &["w"], 9))]).unwrap();
}

#[test]
fn any_cursor_leads_to_the_present_state_across_compactions() {
    for seed in 2..5 {
        let (_folder, store) = new_store();
        check_feed(&store, &Owner::quick(), seed, &|| assert!(store.compact().is_ok()));
        assert!(store.check().unwrap().is_clean());
    }
}

#[test]
fn an_expiry_is_told_from_a_deletion_even_once_the_record_is_back() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[9; 40]);
    let note = owner.state(9);
    put(&store, [&note]).unwrap();
    let mut mirror = mirror_of(&store, &owner);
    store.delete(owner.inbox(), &[records[0].id]).unwrap();
    assert_eq!(store.expire(Timestamp::MIN..Timestamp::MAX), Ok(39));
    store.put(&mut &records[1].bytes[..], IfDeleted::Restore).unwrap();

    let expired = |change| match change {
        Change::Removed { id, has_expired: true, .. } => Some(id),
        _ => None,
    };
    let changes = mirror.catch_up(&store).unwrap();
    assert_eq!(Vec::from_iter(changes.into_iter().filter_map(expired)), ids(&records[1..]));
    assert!(mirror.has([&note, &records[1]]));
}

#[test]
fn a_restore_and_a_repair_keep_the_versions_and_refuse_the_cursors() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[1, 2, 3]);
    replace_anew(&store, &owner, &records[0]);
    store.delete(owner.inbox(), &[records[2].id]).unwrap();
    let old = mirror_of(&store, &owner);

    let [backup, restored] = [scratch(), scratch()];
    store.backup(&backup).unwrap();
    LocalStore::restore(&backup, &restored).unwrap();
    let [repaired, rebuilt] = [copy(folder.path()), copy(folder.path())];
    LocalStore::repair(&repaired).unwrap();
    lose_catalogue(rebuilt.path());
    LocalStore::repair(&rebuilt).unwrap();

    for folder in [restored, repaired, rebuilt] {
        let store = LocalStore::open(&folder).unwrap();
        assert_eq!(listing(&store, owner.inbox()), Ok(old.versions()));
        let mut new = mirror_of(&store, &owner);
        store.delete(owner.inbox(), &[records[0].id]).unwrap();
        let more = fill(&store, &owner, &[4]);
        assert_eq!(old.clone().catch_up(&store).err(), Some(Error::StaleCursor));
        new.catch_up(&store).unwrap();
        assert!(new.has([&records[1], &more[0]]));
    }
}

#[test]
fn a_folder_that_was_copied_back_refuses_the_cursors_of_the_past_that_it_lacks() {
    let owner = Owner::quick();
    let records = [(); 4].map(|()| owner.record(&["w"], 9));
    let last_changes: [&dyn Fn(&LocalStore); 3] = [
        &|store| assert!(put(store, [&records[3]]).is_ok()),
        &|store| replace_anew(store, &owner, &records[0]),
        &|store| assert!(store.delete(owner.inbox(), &[records[0].id]).is_ok()),
    ];
    for last_change in last_changes {
        let (folder, store) = new_store();
        put(&store, &records[..3]).unwrap();
        let mut before = mirror_of(&store, &owner);
        let copied = copy(folder.path());
        fill(&store, &owner, &[9]);
        last_change(&store);
        let after = mirror_of(&store, &owner);

        // The copy comes to the same number by the same last change, and then passes it.
        let copied = LocalStore::open(&copied).unwrap();
        let is_refused = || after.clone().catch_up(&copied).err() == Some(Error::StaleCursor);
        assert!(is_refused());
        fill(&copied, &owner, &[9]);
        last_change(&copied);
        assert!(is_refused());
        for store in [&store, &copied] {
            store.delete(owner.inbox(), &ids(&records[1..])).unwrap();
        }
        assert!(is_refused());

        assert!(after.clone().catch_up(&store).is_ok());
        before.catch_up(&copied).unwrap();
        assert_eq!(listing(&copied, owner.inbox()), Ok(before.versions()));
    }
}

#[test]
fn damage_is_named_and_a_listing_reads_no_record() {
    let folder = scratch();
    let store = LocalStore::open(&folder).unwrap();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[9, 9]);
    let versions = mirror_of(&store, &owner).versions();
    let payload = store.0.folder.segment(1, Part::Payload);
    flip(&payload, 50, 0);
    let page = store.changes(Changes::new(owner.inbox(), None)).unwrap().next().unwrap().unwrap();
    assert!(matches!(
        page.changes[..],
        [Change::Damaged { position: 1, id }, Change::Stored { position: 2, .. }] if id == records[0].id
    ));
    fs::remove_file(payload).unwrap();
    assert_eq!(listing(&store, owner.inbox()), Ok(versions));
}

#[test]
fn long_listings_and_histories_come_in_pages() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let inbox = owner.inbox();
    // Entries alone will do, and sealing this many records would be slow.
    let entry = |seq: u64| Entry::lost(seq, RecordId::from_bytes(u128::from(seq).to_be_bytes()));
    let entries = Vec::from_iter((1..=4200).map(entry));
    let enter = store.0.write(|tx| {
        let mut inbox = tx.inbox_or_create(inbox)?;
        for entry in &entries {
            tx.set_standing(inbox.number, entry.id, Standing::Stored(entry.seq))?;
            inbox.advance(entry);
        }
        tx.add_entries(inbox.number, &entries)?;
        tx.save_inbox(inbox)
    });
    assert!(enter.is_ok());
    let pages = |request| Vec::from_iter(store.changes(request).unwrap().map(Result::unwrap));
    let listed = pages(Changes::listing(inbox));
    assert!(listed.iter().map(|page| page.changes.len()).eq([4096, 104]));

    // A reader who goes on from the first page may hold the later records too.
    store.delete(inbox, &Vec::from_iter(entries.iter().map(|entry| entry.id))).unwrap();
    let removed = pages(Changes::new(inbox, Some(listed[0].cursor.clone())));
    assert!(removed.iter().map(|page| page.changes.len()).eq([4096, 104]));
}
