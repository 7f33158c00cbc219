//! A store of format version 2, which every later version must open and repair. Each inbox has a
//! text part, both kinds of note, a replacement and a withdrawn id.

use std::fs;
use std::path::Path;

use peks_store::{Change, Changes, Cursor, Store};

use super::{copy, exported, lose_catalogue};
use crate::LocalStore;

/// For each inbox: how many records it has, has deleted and has had expire, and a CRC-32 of its
/// records and their arrivals.
fn digest(folder: &Path) -> Vec<(usize, usize, usize, u32)> {
    let store = LocalStore::open(folder).unwrap();
    assert!(store.check().unwrap().is_clean());
    let of = |inbox| {
        let records = exported(&store, inbox);
        let mut sum = crc32fast::Hasher::new();
        for (bytes, arrived) in &records {
            // A record ends in its own CRC-32, which would cancel it out of this one.
            sum.update(&bytes[..bytes.len() - 4]);
            sum.update(&arrived.as_nanosecond().to_le_bytes());
        }
        let deleted = store.deleted(inbox).unwrap().len();
        (records.len(), deleted, store.expired(inbox).unwrap().len(), sum.finalize())
    };
    store.inboxes().unwrap().into_iter().map(of).collect()
}

#[test]
fn a_store_of_version_2_opens_and_is_repaired() {
    let right = [(5, 2, 1, 504_930_101), (5, 2, 1, 3_973_374_949)];
    let folder = copy(Path::new("tests/frozen/v2/store"));
    assert_eq!(digest(folder.path()), right);
    lose_catalogue(folder.path());
    LocalStore::repair(&folder).unwrap();
    assert_eq!(digest(folder.path()), right);
}

#[test]
fn the_feeds_of_a_store_of_version_2_go_on() {
    let folder = copy(Path::new("tests/frozen/v2/store"));
    let store = LocalStore::open(&folder).unwrap();
    let cursors = fs::read("tests/frozen/v2/feed-cursors").unwrap();
    let cursors: [Vec<u8>; 2] = borsh::from_slice::<Vec<_>>(&cursors).unwrap().try_into().unwrap();
    for (inbox, cursor) in store.inboxes().unwrap().into_iter().zip(cursors) {
        let mut pages = store.changes(Changes::new(inbox, Some(Cursor(cursor)))).unwrap();
        assert!(matches!(
            pages.next().unwrap().unwrap().changes[..],
            [
                Change::Removed { position: 1, has_expired: true, .. },
                Change::Stored { position: 3, .. }
            ]
        ));
    }
}
