//! Which log a file is, when `put` meets it.

use std::fs;

use peks::*;

use crate::world::{World, numbered, stored};

/// Puts one input as a log, in a run of its own.
fn put(world: &World, name: &str) -> u64 {
    let mut options = PutOptions::default();
    options.format = Some(Format::Log);
    world.sender.put_paths(&[world.input(name)], &options, |_| {}).unwrap().lines
}

#[test]
fn logs_that_begin_alike_stay_apart() {
    for [one, other] in [["worker-1", "worker-2"], ["10.0.0.1", "10.0.0.2"], ["a.log", "a.log.1"]] {
        let world = World::local();
        for name in [one, other] {
            world.write(name, "started\n");
            assert_eq!(put(&world, name), 1, "{name}");
        }
        for name in [other, one] {
            world.append(name, &format!("I am {name}\n"));
            assert_eq!([put(&world, name), put(&world, name)], [1, 0], "{name}");
        }
        assert_eq!(world.find("started"), [one, other].map(|name| format!("{name}:1")));
        assert_eq!(world.texts(), [one, other].map(|name| format!("started\nI am {name}\n")));
    }
}

#[test]
fn each_days_file_is_stored_although_they_read_alike() {
    for is_kept in [true, false] {
        let world = World::local();
        for day in 1..=4 {
            let name = format!("backup.log-2026030{day}");
            world.write(&name, "backup done\n");
            assert_eq!(put(&world, &name), 1);
            world.compress(&name, &format!("{name}.gz"));
            assert_eq!(stored(&world.put()), 0);
            if !is_kept {
                fs::remove_file(world.input(&format!("{name}.gz"))).unwrap();
            }
        }
        assert_eq!(world.find("done").len(), 4);
    }
}

#[test]
fn a_log_that_reads_alike_after_each_rotation_is_stored_each_time() {
    for only_live in [true, false] {
        let world = World::local();
        for day in 1..=4 {
            world.write("backup.log", "backup done\n");
            let lines = if only_live { put(&world, "backup.log") } else { world.put().lines };
            assert_eq!(lines, 1, "day {day}");
            for n in (1..day).rev() {
                world.rename(&format!("backup.log.{n}.gz"), &format!("backup.log.{}.gz", n + 1));
            }
            world.compress("backup.log", "backup.log.1.gz");
        }
        assert_eq!(stored(&world.put()), 0);
    }
}

#[test]
fn a_log_that_reads_alike_is_new_while_the_last_one_lies_in_another_folder() {
    for rotated in ["old/a.log.1", "old/a.log.1.gz", "../archive/a.log.1.gz"] {
        let world = World::local();
        world.write("a.log", "backup done\n");
        assert_eq!(put(&world, "a.log"), 1);
        fs::create_dir(world.input(rotated).parent().unwrap()).unwrap();
        if rotated.ends_with(".gz") {
            world.compress("a.log", rotated);
        } else {
            world.rename("a.log", rotated);
        }
        world.write("a.log", "backup done\n");
        assert_eq!([put(&world, "a.log"), put(&world, rotated)], [1, 0], "{rotated}");
    }
}

#[test]
fn a_later_jobs_log_is_no_rotation_of_one_that_was_removed() {
    let world = World::local();
    world.write("job.100.log", "done\n");
    world.put();
    fs::remove_file(world.input("job.100.log")).unwrap();
    world.write("job.2345.log", "done\n");
    assert_eq!(world.put().lines, 1);
}

#[test]
fn a_log_is_known_under_any_new_name() {
    for (rotated, is_compressed) in [
        ("a.1.log", false),
        ("a.1.log.gz", true),
        ("old/a.log.1.gz", true),
        ("old/kept.log", false),
    ] {
        let world = World::local();
        world.write("a.log", "one\n");
        world.put();
        world.append("a.log", "two\n");
        fs::create_dir(world.input("old")).unwrap();
        if is_compressed {
            world.compress("a.log", rotated);
        } else {
            world.rename("a.log", rotated);
        }
        assert_eq!([world.put().lines, world.put().lines], [1, 0], "{rotated}");
        assert_eq!(world.texts(), ["one\ntwo\n"]);
    }
}

#[test]
fn a_copy_that_takes_a_logs_place_is_that_log() {
    let world = World::local();
    for (text, lines) in [("one\n", 1), ("one\n", 0), ("one\ntwo\n", 1)] {
        world.write("incoming", text);
        world.rename("incoming", "a.log");
        assert_eq!(world.put().lines, lines);
    }
    assert_eq!(world.texts(), ["one\ntwo\n"]);
}

#[test]
fn a_banner_that_follows_a_truncation_begins_a_new_log() {
    let world = World::local();
    world.write("a.log", "started\n");
    world.put();
    world.append("a.log", "one\n");
    world.put();
    fs::copy(world.input("a.log"), world.input("a.log.1")).unwrap();
    world.write("a.log", "started\ntwo\n");
    assert_eq!([world.put().lines, world.put().lines], [2, 0]);
    assert_eq!(world.find("started").len(), 2);
}

#[test]
fn the_store_has_the_last_word_if_the_ledger_is_lost_or_behind() {
    let world = World::local();
    for end in [10, 5000, 5001] {
        world.write("a.log", numbered(0..end));
        world.put();
    }
    fs::remove_dir_all(world.path("state/logs")).unwrap();
    assert_eq!(world.put().lines, 0);

    let secret = read_or_create_secret(&world.path("state/sender.key")).unwrap();
    let forgetful = Sender::new(&world.place, world.owner.key().public_key().unwrap())
        .unwrap()
        .with_secret(secret);
    world.write("a.log", numbered(0..5005));
    forgetful.put_paths(&[world.input("")], &PutOptions::default(), |_| {}).unwrap();
    world.write("a.log", numbered(0..5007));
    assert_eq!(world.put().lines, 2);
    assert!(world.texts() == [numbered(0..5007)]);
}
