//! What a put stores, and what a second one does not.

use std::io::{self, Read};

use peks::*;

use crate::world::{World, mail, stored};

#[test]
fn a_second_put_stores_only_what_changed() {
    for world in World::both() {
        world.write("a.eml", mail("One", "heron"));
        world.write("b.txt", "heron");
        world.write("c.txt", "heron");
        world.write("empty.log", "");
        assert_eq!(stored(&world.put()), 4);
        world.write("c.txt", "egret");
        let report = world.put();
        assert_eq!((stored(&report), report.unchanged), (1, 3));
        assert_eq!(world.find("heron"), ["a.eml", "b.txt", "c.txt"]);
        assert_eq!(world.find("egret"), ["c.txt"]);
    }
}

#[test]
fn a_kept_secret_recognises_earlier_runs() {
    let world = World::local();
    world.write("a.txt", "heron");
    let run = |path: &str| {
        let secret = read_or_create_secret(&world.path("state/sender.key")).unwrap();
        let sender = Sender::new(&world.place, world.owner.key().public_key().unwrap()).unwrap();
        let paths = [world.path(path)];
        stored(
            &sender.with_secret(secret).put_paths(&paths, &PutOptions::default(), |_| {}).unwrap(),
        )
    };
    assert_eq!([run("in"), run("in/../in/a.txt")], [1, 0]);
}

#[test]
fn a_maildirs_renames_change_nothing() {
    let world = World::local();
    world.write(".Tax/new/17.host", mail("One", "heron"));
    world.write(".Tax/cur/16.host;2,S", mail("Two", "egret"));
    world.write(".Tax/tmp/18.host", "half a mail");
    world.write(".Tax/dovecot-uidlist", "3 V1 N2");
    assert_eq!(stored(&world.put()), 2);
    world.rename(".Tax/new/17.host", ".Tax/cur/17.host;2,RS");
    assert_eq!(stored(&world.put()), 0);
    assert_eq!(world.find("label:tax heron"), ["17.host"]);
}

#[test]
fn equal_events_are_all_kept_and_equal_mails_are_one() {
    let world = World::local();
    let entry = format!("From - Tue Mar  3 12:00:00 2026\n{}\n", mail("Same", "heron"));
    world.write("box", entry.repeat(2));
    assert_eq!(stored(&world.put()), 1);
    for _ in 0..2 {
        world.sender.put("-", mail("Same", "heron").as_bytes()).unwrap();
        world.sender.put("-", &b"heron"[..]).unwrap();
    }
    assert_eq!(world.texts(), [&mail("Same", "heron"), "heron", "heron"]);
}

#[test]
fn deleted_records_stay_deleted_until_asked_again() {
    for world in World::both() {
        world.write("a.txt", "heron");
        world.write("b.log", "heron\nheron");
        world.put();
        let ids: Vec<_> = world.files().iter().map(|file| format!("{:.12}", file.id())).collect();
        world.owner.delete(&ids).unwrap();
        let report = world.put();
        assert_eq!((stored(&report), report.deleted, world.find("heron").len()), (0, 3, 0));
        let mut options = PutOptions::default();
        options.again = true;
        world.put_with(&options);
        assert_eq!(world.find("heron"), ["a.txt", "b.log:1", "b.log:2"]);
    }
}

#[test]
fn one_unreadable_path_does_not_stop_the_rest() {
    let world = World::local();
    world.write("b.txt", "heron");
    let paths = [world.input("missing.txt"), world.input("b.txt")];
    let report = world.sender.put_paths(&paths, &PutOptions::default(), |_| {}).unwrap();
    assert_eq!((stored(&report), report.failures.len()), (1, 1));
    assert!(report.failures[0].to_string().contains("missing.txt"));
}

#[test]
fn the_store_is_not_put_into_itself() {
    let world = World::local();
    world.write("a.txt", "heron");
    world.put();
    let report = world.sender.put_paths(&[world.path("")], &PutOptions::default(), |_| {}).unwrap();
    assert_eq!((stored(&report), report.unchanged), (0, 1));
}

#[test]
fn large_inputs_stream_and_are_recognised() {
    let text = format!("{}needle\n", "hay hay hay hay hay hay hay hay\n".repeat(40_000));
    for world in World::both() {
        world.write("big.txt", &text);
        world.write("box", format!("From - Tue Mar  3 12:00:00 2026\n{}\n", mail("Big", &text)));
        assert_eq!([stored(&world.put()), stored(&world.put())], [2, 0]);
        assert_eq!(world.find("\"hay needle\""), ["big.txt", "box"]);
        assert!(world.texts() == [text.clone(), mail("Big", &text)]);
    }
}

#[test]
fn an_input_that_fails_midway_stores_nothing() {
    struct Fault;
    impl Read for Fault {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is on fire"))
        }
    }
    for world in World::both() {
        for len in [10, 2 << 20] {
            let error =
                world.sender.put("a.bin", io::repeat(0).take(len).chain(Fault)).unwrap_err();
            assert_eq!(error.to_string(), "a.bin: the disk is on fire");
        }
        assert!(world.files().is_empty());
    }
}

#[test]
fn what_is_not_text_is_found_by_name_and_keyword() {
    let world = World::local();
    world.write("scan.bin", b"\0\x01heron");
    let mut options = PutOptions::default();
    options.keywords = vec!["Receipt".into()];
    assert_eq!(world.put_with(&options).unindexed[&Unindexed::NotText], 1);
    for query in ["receipt", "name:scan", "is:unindexed"] {
        assert_eq!(world.find(query), ["scan.bin"]);
    }
    assert!(world.find("heron").is_empty());
}

#[test]
fn a_record_sealed_elsewhere_can_be_uploaded_once() {
    for world in World::both() {
        let mut record = Vec::new();
        let path = world.path("record");
        encrypt(world.sender.key(), "a.txt", &b"heron"[..], &PutOptions::default(), &mut record)
            .unwrap();
        std::fs::write(&path, &record[..record.len() - 1]).unwrap();
        assert!(matches!(put_sealed(&world.place, &path, false), Err(Error::Content { .. })));
        std::fs::write(&path, &record).unwrap();
        let before = [(); 2].map(|()| put_sealed(&world.place, &path, false).unwrap().1);
        assert_eq!(before, [Presence::Absent, Presence::Stored]);
        assert_eq!(world.find("heron"), ["a.txt"]);
    }
}

#[test]
fn a_maildir_may_have_the_name_of_bookkeeping() {
    let world = World::local();
    for folder in ["", "subscriptions/", "dovecot-users/", "maildirsize/deep/", "tmp/"] {
        world.write(&format!("{folder}cur/1;2,S"), mail(folder, "heron"));
        std::fs::create_dir(world.input(&format!("{folder}new"))).unwrap();
    }
    world.write(
        "dovecot-announce",
        format!("From - Tue Mar  3 12:00:00 2026\n{}", mail("A", "heron")),
    );
    for name in ["dovecot.index.log", "subscriptions/subscriptions", "courierimapkeywords/list"] {
        world.write(name, "heron");
    }
    assert_eq!(world.put().stored, [(Format::Mail, 6)].into());
}
