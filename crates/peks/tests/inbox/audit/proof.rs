//! What an outsider can tell of exported logs.

use std::fs;
use std::path::Path;

use peks::*;

use super::{anonymous, claiming, labels};
use crate::world::{World, copy_tree, tree};

const LOG: &str = "verified/pi-20/a.log";

/// The files of an export, with a log that has merged chunks and plain ones.
fn exported() -> (World, Vec<(String, Vec<u8>)>) {
    let world = World::local().enrolled();
    for lines in ["one\n", "two\n", "six\n", "ten\n"] {
        world.append("a.log", lines);
        let item = Item::new("a.log", fs::File::open(world.input("a.log")).unwrap());
        world.sender.put_items([item.with_origin("a")], &PutOptions::default(), |_| {}).unwrap();
        if lines == "six\n" {
            assert_eq!(world.owner.tidy().unwrap().merged, 3);
        }
    }
    anonymous(&world).put_with("a.log", &b"nil\n"[..], &claiming("pi-20"), |_| {}).unwrap();
    anonymous(&world).put_with("a.log", &b"own\n"[..], &claiming("desk"), |_| {}).unwrap();
    let mut exporter = world.owner.exporter(&world.path("out")).unwrap();
    world.files().iter().for_each(|file| drop(exporter.export(file).unwrap()));
    assert_eq!(exporter.write_proof().unwrap(), 1);
    let files = tree(&world.path("out"));
    (world, files)
}

#[test]
fn a_proof_covers_just_the_bytes_and_the_names_that_were_signed() {
    let (world, files) = exported();
    let names = Vec::from_iter(files.iter().map(|(name, _)| &**name));
    assert_eq!(names, ["claimed/pi-20/a.log", "logs/desk/a.log", "proof.peks", LOG]);
    let (inbox, audit) = verify_proof(&world.path("out")).unwrap();
    assert_eq!(
        (inbox, audit.findings.len(), audit.logs[0].len),
        (world.owner.key().inbox(), 0, 16)
    );
    assert!(audit.logs[0].whole_until.is_some_and(|time| time <= Timestamp::now()));

    type Change = fn(&Path);
    let changes: [Change; 8] = [
        |out| fs::write(out.join(LOG), "one\ntoo\nsix\nten\n").unwrap(),
        |out| fs::write(out.join(LOG), "two\none\nsix\nten\n").unwrap(),
        |out| fs::write(out.join(LOG), "one\ntwo\nsix\n").unwrap(),
        |out| fs::write(out.join(LOG), "one\ntwo\nsix\nten\nnil\n").unwrap(),
        |out| fs::remove_file(out.join(LOG)).unwrap(),
        |out| fs::write(out.join("verified/pi-20/b.log"), "nil\n").unwrap(),
        |out| fs::rename(out.join("verified/pi-20"), out.join("verified/pi-21")).unwrap(),
        |out| fs::rename(out.join("claimed/pi-20/a.log"), out.join(LOG)).unwrap(),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let out = world.path(&number.to_string());
        copy_tree(&files, &out);
        change(&out);
        assert_eq!(labels(&verify_proof(&out).unwrap().1), ["unproven"], "change {number}");
    }
}

#[test]
fn a_damaged_proof_never_passes_for_the_inboxs() {
    let (world, _) = exported();
    let path = world.path("out/proof.peks");
    let sound = fs::read(&path).unwrap();
    for at in (0..sound.len()).step_by(sound.len() / 60) {
        let mut damaged = sound.clone();
        damaged[at] ^= 1;
        fs::write(&path, damaged).unwrap();
        let passes = verify_proof(&world.path("out")).is_ok_and(|(inbox, audit)| {
            inbox == world.owner.key().inbox() && audit.faults().next().is_none()
        });
        assert!(!passes, "byte {at}");
    }
}
