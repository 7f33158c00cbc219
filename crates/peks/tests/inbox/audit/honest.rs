//! An audit finds no fault where there is none.

use std::time::Duration;

use peks::*;

use super::{DEVICE, anonymous, claiming, hours_from_now, labels};
use crate::follower::{follow_as, options, wait_until};
use crate::world::{World, generate, stored};

#[test]
fn rotation_restarts_retention_and_tidying_are_no_faults() {
    for world in [World::local(), World::served().indexed()].map(World::enrolled) {
        let assert_whole = |len: u64| {
            let audit = world.owner.verify(&VerifyOptions::default()).unwrap();
            assert_eq!(audit.faults().count(), 0, "{audit:?}");
            let [log] = &audit.logs[..] else { panic!("{audit:?}") };
            assert_eq!((&*log.device, log.len), (DEVICE, len));
            assert!(log.whole_until.is_some());
        };
        world.follow_chunks(&["one\n", "two\n"]);
        assert_whole(8);
        let first_run = Timestamp::UNIX_EPOCH..Timestamp::now();

        world.rename("a.log", "a.log.1");
        world.follow_chunks(&["six\n", "ten\n"]);
        world.compress("a.log.1", "a.log.2.gz");
        assert_whole(16);

        assert_eq!(world.owner.tidy().unwrap().made, 2);
        assert_whole(16);
        world.follow_chunks(&["end\n"]);
        assert_eq!(world.texts(), ["one\ntwo\nsix\nten\nend\n"]);
        assert_eq!(world.findings(), [""; 0]);

        world.owner.allow_retention(Some(Duration::from_micros(1))).unwrap();
        assert_eq!(world.store().expire(first_run).unwrap(), 1);
        assert_whole(12);

        world.owner.end_enrolment(&world.owner.enrolments().unwrap()[0]).unwrap();
        assert_eq!(labels(&world.owner.verify(&hours_from_now(100)).unwrap()), ["expired"]);
    }
}

#[test]
fn a_line_that_is_finished_later_and_a_deletion_are_no_faults() {
    let world = World::local().enrolled();
    world.put_chunks(&["one\ntw", "o\n"]);
    world.write("b.txt", "heron");
    world.put();
    let audit = world.owner.verify(&VerifyOptions::default()).unwrap();
    assert_eq!((audit.findings.len(), audit.signed_files, audit.logs[0].len), (0, 1, 8));

    world
        .owner
        .delete(&Vec::from_iter(world.files().iter().map(|file| file.id().to_string())))
        .unwrap();
    assert_eq!(world.findings(), [""; 0]);
    world.put_chunks(&["six\n"]);
    assert_eq!(world.findings(), ["deleted"]);
}

#[test]
fn a_silent_follower_keeps_one_heartbeat_and_moves_its_logs_time_on() {
    let world = World::local().enrolled();
    world.write("a.log", "one\n");
    let mut options = options(&world);
    options.heartbeat = Duration::from_millis(40);
    let whole_until = || {
        let audit = world.owner.verify(&VerifyOptions::default()).unwrap();
        audit.logs.first().and_then(|log| log.whole_until)
    };
    let (outcome, _) = follow_as(&world.sender, &world.input("a.log"), options, |_| {
        for _ in 0..3 {
            let now = Timestamp::now();
            wait_until("a heartbeat", || whole_until() > Some(now));
        }
    });
    outcome.unwrap();
    let pages = world.store().search(peks_store::Search::notes(world.owner.key().inbox())).unwrap();
    let notes: usize = pages.map(|page| page.unwrap().hits.len()).sum();
    assert_eq!(notes, 2, "the enrolment and the last heartbeat");
}

#[test]
fn what_came_before_an_enrolment_is_a_claim_and_no_fault() {
    let world = World::local();
    anonymous(&world).put_with("a.log", &b"one\n"[..], &claiming(DEVICE), |_| {}).unwrap();
    assert_eq!(world.find("source:pi-20"), ["a.log:1"]);
    let world = world.enrolled();
    assert_eq!((world.find("source:pi-20").len(), world.findings().len()), (0, 0));
}

#[test]
fn signatures_outlast_a_copy_once_its_owner_has_adopted_them() {
    let old = World::local().enrolled();
    old.put_chunks(&["one\n", "two\n"]);
    old.owner.tidy().unwrap();
    old.put_chunks(&["six\n"]);
    let mut new = World::new(generate(Suite::default()), false);
    old.owner.copy(&old.files(), &new.sender, |_| {}).unwrap();
    // Or else any sender could bring enrolments of its own making.
    assert_eq!(new.find("is:verified"), [""; 0]);

    new.owner.adopt(old.owner.key().inbox()).unwrap();
    for _ in ["by trapdoors", "by the index"] {
        assert_eq!(new.find("is:verified source:pi-20"), ["a.log:1", "a.log:2", "a.log:3"]);
        assert_eq!(new.findings(), [""; 0]);
        new = new.indexed();
    }

    // A thief of the old key gains nothing by it.
    old.enrol("pi-21").put("b.log", &b"egret\n"[..]).unwrap();
    old.owner.copy(&old.files(), &new.sender, |_| {}).unwrap();
    assert_eq!((new.find("egret").len(), new.find("egret is:verified").len()), (1, 0));
}

#[test]
fn devices_that_were_cloned_from_one_image_each_store_their_lines() {
    let world = World::local();
    world.write("a.log", "booted\n");
    world.put();
    for name in ["pi-1", "pi-2"] {
        let put = |sender: &Sender| {
            stored(
                &sender.put_paths(&[world.input("a.log")], &PutOptions::default(), |_| {}).unwrap(),
            )
        };
        let sender = world.enrol(name);
        assert_eq!([put(&sender), put(&sender)], [1, 0]);
        assert_eq!(world.find(&format!("source:{name} booted")), ["a.log:1"]);
    }
}

#[test]
fn a_file_that_is_put_again_is_no_replay_once_the_notes_of_deletions_are_merged() {
    let world = World::local().enrolled();
    world.write("a.txt", "heron");
    let delete_last =
        || world.owner.delete(&[world.files().pop().unwrap().id().to_string()]).unwrap();
    let mut again = PutOptions::default();
    again.again = true;
    world.put();
    delete_last();
    world.put_with(&again);
    for _ in 0..17 {
        world.sender.put("b.txt", &b"egret"[..]).unwrap();
        delete_last();
    }
    assert_eq!((world.texts(), world.findings()), (vec!["heron".into()], vec![]));
}
