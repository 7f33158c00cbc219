//! The text part goes wherever its record does.

use std::fs;

use peks_store::testing::{Owner, find, put};
use peks_store::{Error, Search, Store};

use super::erasure::has_trace;
use super::sender::new_id;
use super::{LARGE, bytes_of, flip, lose_catalogue, new_store, owners, scratch};
use crate::LocalStore;
use crate::folder::Part;

#[test]
fn a_hit_carries_a_small_text_part_in_place_of_the_body() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let with_text = |body_len, text_len| owner.record_with_text(&["w"], body_len, text_len);
    let records =
        [owner.record(&["w"], 9), with_text(9, 9), with_text(LARGE, 9), with_text(9, LARGE)];
    put(&store, &records).unwrap();
    // None of this needs the large body.
    fs::remove_dir_all(store.0.folder.bodies()).unwrap();

    let texts = records.each_ref().map(|record| record.searchable().text);
    for (record, text) in records.iter().zip(&texts) {
        assert!(store.text(owner.inbox(), record.id).unwrap() == *text);
    }
    let unknown = new_id();
    assert_eq!(store.text(owner.inbox(), unknown), Err(Error::NotFound(unknown)));

    let hits = find(&store, Search { bodies: true, ..owner.word("w") }).unwrap().hits;
    let carried = Vec::from_iter(hits.iter().map(|hit| (hit.body.clone(), hit.text.clone())));
    let right = [
        (Some(records[0].sealed_body()), None),
        (None, Some(texts[1].clone())),
        (None, Some(texts[2].clone())),
        (None, None),
    ];
    assert_eq!(carried, right);
    assert!(find(&store, owner.word("w")).unwrap().hits.iter().all(|hit| hit.text.is_none()));

    let envelopes_len: usize = hits.iter().map(|hit| hit.envelope.to_bytes().len()).sum();
    let download_len = envelopes_len + records[0].sealed_body().len() + texts.concat().len();
    assert_eq!(store.summary(owner.inbox()).unwrap().download_len, download_len as u64);
}

#[test]
fn compaction_backup_and_repair_carry_text_parts_and_erase_deleted_ones() {
    for owner in owners() {
        let (folder, store) = new_store();
        let kept =
            [owner.record_with_text(&["w"], 9, 600), owner.record_with_text(&["w"], LARGE, LARGE)];
        let doomed = owner.record_with_text(&["x"], 9, 2000);
        put(&store, [&doomed, &kept[0], &kept[1]]).unwrap();
        store.delete(owner.inbox(), &[doomed.id]).unwrap();
        let backup = scratch();
        assert!(store.backup(&backup).unwrap().is_clean());
        store.compact().unwrap();
        drop(store);
        lose_catalogue(folder.path());
        assert!(LocalStore::repair(&folder).unwrap().check.is_clean());
        for folder in [folder, backup] {
            let store = LocalStore::open(&folder).unwrap();
            assert!(bytes_of(&store, owner.inbox()) == kept.each_ref().map(|r| &r.bytes[..]));
            assert!(!has_trace(folder.path(), &doomed));
        }
    }
}

#[test]
fn a_damaged_text_part_is_blamed_on_its_record() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let record = owner.record_with_text(&["w"], 9, 100);
    put(&store, [&record]).unwrap();
    let payload = store.0.folder.segment(1, Part::Payload);
    flip(&payload, payload.metadata().unwrap().len() as usize - 1, 0);
    assert!(matches!(store.text(owner.inbox(), record.id), Err(Error::Broken(_))));
    let found = find(&store, Search { bodies: true, ..owner.word("w") }).unwrap();
    assert_eq!(found.damaged, [record.id]);
    assert_eq!(store.check().unwrap().damaged[0].id, record.id);
}
