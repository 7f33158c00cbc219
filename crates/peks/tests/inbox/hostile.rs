//! Records from a sender who wants to spoil a search.

use std::io::Read;

use peks::*;
use peks_record::{RecordReader, Searchable, write_record};

use crate::world::{World, key};

/// Uploads a record for "egret" after changing it, and returns its id.
pub(crate) fn upload_altered(
    world: &World,
    alter: impl FnOnce(&mut Searchable, &mut Vec<u8>),
) -> RecordId {
    let mut record = Vec::new();
    encrypt(world.sender.key(), "forged", &b"egret"[..], &PutOptions::default(), &mut record)
        .unwrap();
    let mut reader = RecordReader::new(&record[..]).unwrap();
    let mut body = Vec::new();
    reader.read_to_end(&mut body).unwrap();
    let mut parts = reader.finish().unwrap();
    alter(&mut parts, &mut body);
    write_record(&parts, &body[..], std::fs::File::create(world.path("forged")).unwrap()).unwrap();
    put_sealed(&world.place, &world.path("forged"), false).unwrap().0
}

#[test]
fn a_record_that_matches_every_trapdoor_is_no_hit() {
    for world in World::all() {
        world.sender.put("honest", &b"heron"[..]).unwrap();
        upload_altered(&world, |parts, _| {
            parts.keywords.fill(0);
            assert!(trapdoor(&key(), "heron", None).unwrap().test(parts).unwrap());
        });
        assert_eq!(world.find("heron"), ["honest"]);
    }
}

#[test]
fn a_record_that_does_not_open_is_reported_skipped_and_can_be_deleted() {
    for world in World::all() {
        let other_id = RecordId::from_bytes([1; 16]);
        let renamed = upload_altered(&world, |parts, _| parts.envelope.preamble.id = other_id);
        let garbled = upload_altered(&world, |_, body| *body.last_mut().unwrap() ^= 1);
        world.sender.put("honest", &b"egret"[..]).unwrap();
        let found = world.owner.search("egret").unwrap();
        assert_eq!((found.hits.len(), found.unreadable.len()), (1, 2));
        world.owner.delete(&[renamed, garbled].map(|id| id.to_string())).unwrap();
        assert!(world.owner.search("egret").unwrap().unreadable.is_empty());
    }
}
