//! Following a file and a pipe.

use std::io::Write;
use std::thread;

use peks::*;

use crate::follower::{cut_off, follow, follow_as, follow_to, options, wait_for, wait_until};
use crate::world::{World, numbered, stored};

#[test]
fn lines_survive_rotations_half_lines_and_restarts() {
    let world = World::local();
    world.append("a.log", "1\n");
    world.put();
    world.append("a.log.9", "before all\n");
    follow(&world, |_| {
        world.append("a.log", "2\nthr");
        wait_for(&world, "1\n2\n");
        world.rename("a.log", "a.log.1");
        world.append("a.log.1", "ee\n");
        world.append("a.log", "4\n");
        wait_for(&world, "1\n2\nthree\n4\n");
    });
    for line in ["5\n", "6\n"] {
        world.append("a.log", line);
        world.rename("a.log.1", &format!("old-{}", line.trim()));
        world.rename("a.log", "a.log.1");
    }
    world.append("a.log", "7\n");
    follow_to(&world, "1\n2\nthree\n4\n5\n6\n7\n");
}

#[test]
fn a_full_spool_pauses_and_goes_out_in_order_later() {
    let world = World::local();
    let mut small = options(&world);
    small.max_spool_len = 5000;
    world.append("a.log", "one\n");
    let (ended, _) = follow_as(&cut_off(&world), &world.input("a.log"), small, |notices| {
        notices.wait_for("Away");
        notices.wait_for("SpoolFull");
        world.append("a.log", "two\n");
    });
    assert!(ended.unwrap_err().is_temporary());
    follow_to(&world, "one\ntwo\n");
}

#[test]
fn an_endless_pipe_is_shipped_as_it_comes() {
    let world = World::local();
    let (reader, mut writer) = std::io::pipe().unwrap();
    let put = PutOptions::default();
    let follow = options(&world);
    let report = thread::scope(|scope| {
        let shipper =
            scope.spawn(|| world.sender.put_endless("-", reader, &put, &follow, |_| {}, |_| {}));
        writer.write_all(b"ping\nping\npo").unwrap();
        wait_for(&world, "ping\nping\n");
        writer.write_all(b"ng").unwrap();
        drop(writer);
        shipper.join().unwrap().unwrap()
    });
    assert_eq!((report.lines, world.texts()), (3, vec!["ping\nping\npong".to_owned()]));
}

#[test]
fn it_waits_for_a_file_and_a_folder_that_do_not_exist_yet() {
    let world = World::local();
    let path = world.input("later/a.log");
    let (outcome, notices) = follow_as(&world.sender, &path, options(&world), |notices| {
        notices.wait_for("Waiting");
        world.write("later/a.log", "one\n");
        wait_for(&world, "one\n");
    });
    assert_eq!(outcome.unwrap().lines, 1);
    assert_eq!(notices.kinds(), ["Waiting", "Resumed"]);
}

#[test]
fn followers_of_logs_that_begin_alike_keep_them_apart() {
    let world = World::local();
    for name in ["worker-1", "worker-2"] {
        world.write(name, "started\n");
    }
    for (count, name) in [(1, "worker-1"), (2, "worker-2")] {
        let (outcome, _) = follow_as(&world.sender, &world.input(name), options(&world), |_| {
            wait_until(name, || world.find("started").len() == count);
        });
        outcome.unwrap();
    }
    assert_eq!(world.find("started"), ["worker-1:1", "worker-2:1"]);
}

#[test]
fn a_power_cut_costs_no_line_and_doubles_none() {
    let log = numbered(0..1000);
    let kept = numbered(0..997);
    let nuls = "\0".repeat(log.len() - kept.len());
    for rest in ["", &nuls] {
        let world = World::local();
        world.write("a.log", &log);
        follow_to(&world, &log);
        world.write("a.log", format!("{kept}{rest}{}", numbered(2000..2010)));
        let after_boot = format!("{log}{}", numbered(2000..2010));
        assert_eq!(follow_to(&world, &after_boot), ["Shortened"]);

        // The journal now has two accounts of the same bytes, and the later one counts.
        world.write("a.log", format!("{kept}{rest}{}again\n", numbered(2000..2009)));
        assert_eq!(follow_to(&world, &format!("{after_boot}again\n")), ["Shortened"]);
    }
}

#[test]
fn a_file_that_was_emptied_gives_its_banner_again() {
    let world = World::local();
    world.write("a.log", "started\none\n");
    follow_to(&world, "started\none\n");
    world.write("a.log", "started\ntwo\n");
    assert_eq!(follow_to(&world, "started\none\nstarted\ntwo\n"), ["Cut"]);
    assert_eq!(world.files()[0].losses(), [3]);
}

#[test]
fn a_hole_hides_no_line_and_is_not_shipped() {
    let world = World::local();
    world.write("a.log", "one\n");
    follow_to(&world, "one\n");
    world.append("a.log", &format!("{}two\n", "\0".repeat(1 << 20)));
    follow_to(&world, "one\ntwo\n");
    world.append("a.log", &format!("half{}six\n", "\0".repeat(1 << 20)));
    follow(&world, |_| wait_until("six", || !world.find("six").is_empty()));
    assert_eq!(world.find("half OR six"), ["a.log:3", "a.log:3"]);
}

#[test]
fn a_put_beside_a_follower_doubles_nothing() {
    let world = World::local();
    world.write("a.log", "one\n");
    follow(&world, |_| {
        wait_for(&world, "one\n");
        world.rename("a.log", "a.log.1");
        world.write("a.log", "two\n");
        wait_for(&world, "one\ntwo\n");
        assert_eq!(stored(&world.put()), 0);
    });
    world.append("a.log", "six\n");
    world.compress("a.log.1", "a.log.2.gz");
    world.rename("a.log", "a.log.1");
    world.write("a.log", "ten\n");
    assert_eq!([world.put().lines, world.put().lines], [2, 0]);
    world.append("a.log", "end\n");
    follow_to(&world, "one\ntwo\nsix\nten\nend\n");
}

#[test]
fn a_follower_completes_the_line_that_a_put_began() {
    for start in ["", "one\n"] {
        let world = World::local();
        world.write("a.log", format!("{start}tw"));
        world.put();
        world.append("a.log", "o\n");
        follow(&world, |_| wait_until("two", || !world.find("two").is_empty()));
        assert_eq!(world.texts(), [format!("{start}two\n")]);
    }
}
