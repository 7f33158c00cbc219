//! Every way in which logrotate moves a log, while its follower runs and while it is stopped.

use std::time::Duration;
use std::{fs, thread};

use crate::follower::{follow, follow_as, follow_to, options, wait_for};
use crate::world::{World, numbered};

/// How the generation with a number is named, and from which number on it is compressed.
#[derive(Clone, Copy)]
struct Scheme {
    name: fn(u32) -> String,
    compressed_from: u32,
    copies: bool,
}

const NEVER: u32 = u32::MAX;

fn schemes() -> Vec<Scheme> {
    let names: [fn(u32) -> String; 4] = [
        |n| format!("a.log.{n}"),
        |n| format!("a.{n}.log"),
        |n| format!("old/a.log.{n}"),
        |n| format!("../archive/a/a.log.{n}"),
    ];
    let mut schemes = Vec::new();
    for name in names {
        for (compressed_from, copies) in [(NEVER, false), (1, false), (2, false), (1, true)] {
            schemes.push(Scheme { name, compressed_from, copies });
        }
    }
    schemes
}

impl Scheme {
    fn file(&self, number: u32) -> String {
        let ending = if number >= self.compressed_from { ".gz" } else { "" };
        format!("{}{ending}", (self.name)(number))
    }

    fn rotate(&self, world: &World) {
        fs::create_dir_all(world.input(&self.file(1)).parent().unwrap()).unwrap();
        let shift = |from: &str, to: &str| match (from.ends_with(".gz"), to.ends_with(".gz")) {
            (false, true) => world.compress(from, to),
            _ => world.rename(from, to),
        };
        for number in (1..9).rev().filter(|&number| world.input(&self.file(number)).exists()) {
            shift(&self.file(number), &self.file(number + 1));
        }
        let first = (self.name)(1);
        if self.copies {
            fs::copy(world.input("a.log"), world.input(&first)).unwrap();
        } else {
            world.rename("a.log", &first);
        }
        world.write("a.log", "");
        shift(&first, &self.file(1));
    }
}

/// File times are as coarse as the kernel's tick.
fn await_later_file_time() {
    thread::sleep(Duration::from_millis(20));
}

#[test]
fn a_stopped_follower_finds_its_lines_wherever_rotation_has_put_them() {
    for scheme in schemes() {
        println!("{} copies={}", scheme.file(2), scheme.copies);
        let world = World::local();
        world.write("a.log", "before the follower\n");
        scheme.rotate(&world);
        world.append("a.log", "1\n");
        follow(&world, |_| wait_for(&world, "1\n"));
        for line in ["2\n", "3\n", "4\n"] {
            world.append("a.log", line);
            scheme.rotate(&world);
        }
        world.append("a.log", "5\n");
        assert!(follow_to(&world, "1\n2\n3\n4\n5\n").is_empty());
    }
}

#[test]
fn a_running_follower_ships_days_that_read_alike() {
    for scheme in schemes().into_iter().filter(|scheme| !scheme.copies).step_by(2) {
        println!("{}", scheme.file(2));
        let world = World::local();
        world.write("a.log", "");
        follow(&world, |_| {
            for day in 1..=3 {
                world.append("a.log", "backup done\n");
                wait_for(&world, &"backup done\n".repeat(day));
                scheme.rotate(&world);
            }
        });
        follow_to(&world, &"backup done\n".repeat(3));
    }
}

#[test]
fn dated_generations_come_in_order() {
    // Dates that begin with the year must give the order also where the files' times are equal.
    for (dates, is_ordered_by_time) in [
        (["20261229", "20261230", "20261231", "20270101"], false),
        (["29-12-2026", "30-12-2026", "31-12-2026", "01-01-2027"], true),
    ] {
        let world = World::local();
        world.write(&format!("a.log-{}", dates[0]), "before the follower\n");
        world.write("a.log", "1\n");
        follow_to(&world, "1\n");
        for (line, date) in (2..).zip(&dates[1..]) {
            if is_ordered_by_time {
                await_later_file_time();
            }
            world.append("a.log", &format!("{line}\n"));
            world.compress("a.log", &format!("a.log-{date}.gz"));
        }
        follow_to(&world, "1\n2\n3\n4\n");
    }
}

#[test]
fn a_file_that_was_empty_when_last_seen_is_found_too() {
    for scheme in &schemes()[..4] {
        let world = World::local();
        world.write("a.log", "1\n");
        follow(&world, |_| wait_for(&world, "1\n"));
        scheme.rotate(&world);
        follow_to(&world, "1\n");
        scheme.rotate(&world);
        assert!(follow_to(&world, "1\n").is_empty());
        world.append("a.log", "2\n");
        scheme.rotate(&world);
        assert!(follow_to(&world, "1\n2\n").is_empty());
    }
}

#[test]
fn the_first_rotation_of_a_file_that_was_empty_is_found_in_any_folder() {
    for scheme in schemes() {
        println!("{} copies={}", scheme.file(2), scheme.copies);
        let world = World::local();
        world.write("a.log", "");
        follow(&world, |_| await_later_file_time());
        world.append("a.log", "1\n");
        scheme.rotate(&world);
        world.append("a.log", "2\n");
        assert!(follow_to(&world, "1\n2\n").is_empty());
    }
}

#[test]
fn a_truncated_file_may_begin_as_it_did_before() {
    for (before, after) in [("1\n", "2\n"), ("", "")] {
        let world = World::local();
        world.write("a.log", "started\n");
        follow_to(&world, "started\n");
        world.append("a.log", before);
        fs::copy(world.input("a.log"), world.input("a.log.1")).unwrap();
        await_later_file_time();
        world.write("a.log", format!("started\n{after}"));
        assert!(follow_to(&world, &format!("started\n{before}started\n{after}")).is_empty());
    }
}

#[test]
fn a_copy_without_a_truncation_doubles_nothing() {
    let world = World::local();
    world.write("a.log", "1\n");
    follow_to(&world, "1\n");
    world.append("a.log", "2\n");
    fs::copy(world.input("a.log"), world.input("a.log.1")).unwrap();
    world.append("a.log", "3\n");
    follow_to(&world, "1\n2\n3\n");
}

#[test]
fn lines_that_were_read_between_a_copy_and_a_truncation_are_no_loss() {
    let world = World::local();
    world.write("a.log", numbered(0..10));
    follow(&world, |_| {
        wait_for(&world, &numbered(0..10));
        fs::copy(world.input("a.log"), world.input("a.log.1")).unwrap();
        world.append("a.log", &numbered(10..11));
        wait_for(&world, &numbered(0..11));
    });
    world.write("a.log", numbered(11..12));
    assert!(follow_to(&world, &numbered(0..12)).is_empty());
    assert_eq!(world.put().lines, 0);
}

#[test]
fn another_programs_old_files_are_not_taken_for_lost_ones() {
    for theirs in ["../m/old/a.log.1.gz", "../archive/m/a.log.1.gz"] {
        let world = World::local();
        world.write("a.log", "started\n");
        follow_to(&world, "started\n");
        world.write("../m/a.log", "started\nprivate\n");
        fs::create_dir_all(world.input(theirs).parent().unwrap()).unwrap();
        world.compress("../m/a.log", theirs);
        world.write("../m/a.log", "");
        world.write("a.log", "mine\n");
        follow_to(&world, "started\nmine\n");
    }
}

#[test]
fn a_named_folder_is_searched_however_far_it_is() {
    let world = World::local();
    let far = tempfile::tempdir().unwrap();
    world.write("a.log", "1\n");
    follow_to(&world, "1\n");
    world.append("a.log", "2\n");
    world.compress("a.log", far.path().join("a.log.1.gz").to_str().unwrap());
    let mut options = options(&world);
    options.old_folders = vec![far.path().to_owned()];
    follow_as(&world.sender, &world.input("a.log"), options, |_| wait_for(&world, "1\n2\n"))
        .0
        .unwrap();
}

#[test]
fn a_neighbour_is_never_shipped() {
    for (live, neighbour) in [
        ("worker-1", "worker-10"),
        ("worker", "worker-2"),
        ("10.0.0.1", "10.0.0.12"),
        ("a.log", "a.1.log"),
        ("a.log", "../host/a.log.1"),
    ] {
        let world = World::local();
        let run = |meanwhile: &dyn Fn()| {
            follow_as(&world.sender, &world.input(live), options(&world), |_| meanwhile())
                .0
                .unwrap()
        };
        world.write("../host/a.log", "");
        world.write(live, "started\n");
        world.write(neighbour, "started\n");
        run(&|| wait_for(&world, "started\n"));
        world.append(neighbour, "private\n");
        world.rename(live, &format!("{live}.1"));
        world.write(live, "one\n");
        run(&|| wait_for(&world, "started\none\n"));
        world.append(neighbour, "private\n");
        fs::remove_file(world.input(&format!("{live}.1"))).unwrap();
        world.write(live, "two\n");
        run(&|| wait_for(&world, "started\none\ntwo\n"));
    }
}

#[test]
fn lines_that_are_really_gone_are_reported() {
    let world = World::local();
    world.write("a.log", "1\n");
    follow_to(&world, "1\n");
    world.append("a.log", "2\n");
    fs::remove_file(world.input("a.log")).unwrap();
    world.write("a.log", "3\n");
    assert_eq!(follow_to(&world, "1\n3\n"), ["Cut"]);
    assert_eq!(world.files()[0].losses(), [2]);
}

#[test]
fn a_file_that_is_replaced_by_a_longer_copy_goes_on() {
    let world = World::local();
    world.write("a.log", "1\n");
    follow(&world, |_| {
        wait_for(&world, "1\n");
        world.write(".incoming", "1\n2\n");
        world.rename(".incoming", "a.log");
        wait_for(&world, "1\n2\n");
    });
}
