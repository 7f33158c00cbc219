//! Logs that grow, rotate and are rewritten between puts.

use peks::*;

use crate::world::{World, numbered, stored};

#[test]
fn line_ends_and_repeats_survive() {
    for world in World::all() {
        world.write("a.log", "ping\r\nping\r\npong");
        assert_eq!(world.put().lines, 3);
        assert_eq!(world.find("ping"), ["a.log:1", "a.log:2"]);
        assert_eq!(world.find("pong"), ["a.log:3"]);
        assert_eq!(world.texts(), ["ping\r\nping\r\npong"]);
    }
}

#[test]
fn a_grown_log_adds_only_its_new_lines() {
    for world in World::all() {
        let mut before = 0;
        for end in [10, 11, 7000, 7000, 7005] {
            world.write("a.log", numbered(0..end));
            assert_eq!(world.put().lines, u64::from(end - before));
            before = end;
        }
        assert_eq!(world.find("10 OR 6999 OR 7004"), ["a.log:11", "a.log:7000", "a.log:7005"]);
        assert!(world.texts() == [numbered(0..7005)]);
    }
}

#[test]
fn a_completed_line_supersedes_its_fragments() {
    let with_start = |start| World::both_ways().map(|world| (world, start));
    for (world, start) in ["", "one\n"].into_iter().flat_map(with_start) {
        for end in ["disk", "disk fa", "disk failed\nsix\n"] {
            world.write("a.log", format!("{start}{end}"));
            world.put();
            assert_eq!(world.find("disk").len(), 1);
            assert_eq!(world.texts(), [format!("{start}{end}")]);
        }
        assert!(world.find("fa").is_empty());
        world.owner.delete(&[world.files()[0].id().to_string()]).unwrap();
        assert!(world.files().is_empty());
    }
}

#[test]
fn rotation_stores_each_line_once() {
    for world in World::both_ways() {
        world.write("a.log", "one\ntwo\n");
        world.put();
        world.write("a.log", "six\n");
        world.put();
        world.write("a.log", "six\nten\n");
        world.rename("a.log", "a.log.1");
        world.write("a.log", "new\n");
        assert_eq!(world.put().lines, 2);
        assert_eq!(world.texts(), ["one\ntwo\n", "six\nten\n", "new\n"]);
    }
}

#[test]
fn a_fragment_outlives_a_truncation() {
    for world in World::both_ways() {
        for content in ["two", "a longer line\n"] {
            world.write("a.log", content);
            world.put();
        }
        assert_eq!(world.texts(), ["two", "a longer line\n"]);
    }
}

#[test]
fn equal_logs_are_both_kept() {
    for world in World::both_ways() {
        for name in ["a.log", "a.log.1", "b.log"] {
            world.write(name, "ping\n");
        }
        assert_eq!([stored(&world.put()), stored(&world.put())], [3, 0]);
        assert_eq!(world.find("ping"), ["a.log:1", "a.log.1:1", "b.log:1"]);
    }
}

#[test]
fn a_rewritten_log_keeps_both_versions() {
    for world in World::both_ways() {
        for content in ["start\n", "start\nold\n", "start\nnew\n"] {
            world.write("a.log", content);
            world.put();
        }
        assert_eq!(world.texts(), ["start\nold\n", "start\nnew\n"]);
        world.owner.delete(&[world.files()[0].id().to_string()]).unwrap();
        assert_eq!(world.texts(), ["start\nnew\n"]);
    }
}

#[test]
fn a_missing_chunk_is_a_gap() {
    for world in World::both_ways() {
        for content in ["one\n", "one\ntwo\n", "one\ntwo\nsix\n"] {
            world.write("a.log", content);
            world.put();
        }
        let lost = world.owner.search("two").unwrap().hits[0].record.id();
        world.store().delete(world.owner.key().inbox(), &[lost]).unwrap();
        assert_eq!(world.files()[0].gaps().first(), Some(&(4..8)));
        assert_eq!(world.texts(), ["one\nsix\n"]);
    }
}

#[test]
fn a_line_longer_than_a_chunk_is_stored_whole() {
    for world in World::both_ways() {
        let log = format!("one\n{}\nsix\n", "x ".repeat(200_000));
        world.write("a.log", &log);
        let report = world.put();
        assert!(report.lines == 3 && report.unindexed.contains_key(&Unindexed::LongLine));
        assert_eq!(world.find("six"), ["a.log:3"]);
        assert!(world.texts() == [log] && stored(&world.put()) == 0);
    }
}

#[test]
fn a_hole_hides_no_line() {
    let stamped = "2026-03-03T12:00:00 heron\n";
    for len in [20, 4096, (128 << 10) - 10, 1 << 20] {
        for (name, start) in [("a.log", ""), ("a.log", "one\nhalf"), ("messages", "")] {
            let world = World::local();
            let log = format!("{start}{}{stamped}{stamped}", "\0".repeat(len));
            world.write(name, &log);
            assert_eq!([stored(&world.put()), stored(&world.put())], [1, 0]);
            assert_eq!(world.find("heron").len(), 2, "{name} {start:?} {len}");
            assert_eq!(world.find("half").len(), usize::from(!start.is_empty()));
            if start.is_empty() {
                assert_eq!(world.find("date:2026-03-03").len(), 2);
                assert_eq!(world.find("is:unindexed OR NOT heron"), [""; 0]);
            }
            assert!(world.texts() == [log]);
            if name == "a.log" && len > 4096 {
                assert_eq!(world.find("heron OR half"), world.indexed().find("heron OR half"));
            }
        }
    }
}
