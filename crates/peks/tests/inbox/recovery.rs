//! A follower whose store, spool or key is not what it was.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::thread;

use peks::*;
use peks_local::LocalStore;

use crate::follower::{
    Notices, cut_off, follow, follow_as, follow_to, options, spool_only, wait_for, wait_until,
};
use crate::world::{World, copy_tree, generate, owner_without_index, stored, tree};

/// The store as a backup had it, at the same server.
struct Backup(PathBuf);

impl Backup {
    fn of(world: &World) -> Self {
        let backup = world.path("backup");
        LocalStore::open(world.path("store/store")).unwrap().backup(&backup).unwrap();
        Self(backup)
    }

    fn restore(&self, world: &World) {
        world.restart(|| {
            fs::remove_dir_all(world.path("store/store")).unwrap();
            LocalStore::restore(&self.0, world.path("store/store")).unwrap();
        });
    }
}

#[test]
fn a_running_follower_fills_the_gap_that_a_restore_leaves() {
    for later in ["", "4\n"] {
        let world = World::served();
        world.write("a.log", "1\n");
        let notices = follow(&world, |_| {
            wait_for(&world, "1\n");
            let backup = Backup::of(&world);
            world.append("a.log", "2\n");
            wait_for(&world, "1\n2\n");
            world.compress("a.log", "a.log.1.gz");
            world.write("a.log", "3\n");
            wait_for(&world, "1\n2\n3\n");
            backup.restore(&world);
            world.append("a.log", later);
            wait_for(&world, &format!("1\n2\n3\n{later}"));
        });
        assert!(notices.contains(&"Missing".into()) && !notices.contains(&"Lost".into()));
        assert_eq!(stored(&world.put()), 0);
    }
}

#[test]
fn the_owner_sees_a_lost_end_that_no_later_line_would_show() {
    let world = World::served();
    world.write("a.log", "1\n");
    follow_to(&world, "1\n");
    let backup = Backup::of(&world);
    world.append("a.log", "2\n");
    follow_to(&world, "1\n2\n");
    backup.restore(&world);
    fs::remove_file(world.input("a.log")).unwrap();
    world.write("a.log", "");
    follow(&world, |notices| notices.wait_for("Lost"));
    assert_eq!(world.files()[0].gaps().pop(), Some(2..4));
}

#[test]
fn a_second_restore_is_noticed_like_the_first() {
    let world = World::served();
    world.write("a.log", "1\n");
    follow(&world, |_| {
        wait_for(&world, "1\n");
        let backup = Backup::of(&world);
        world.append("a.log", "2\n");
        for _ in 0..2 {
            wait_for(&world, "1\n2\n");
            backup.restore(&world);
        }
        wait_for(&world, "1\n2\n");
    });
}

#[test]
fn a_put_stores_the_unfinished_line_that_a_follower_waits_for() {
    for first in ["1\n", ""] {
        let world = World::local();
        world.write("a.log", format!("{first}her"));
        follow(&world, |_| wait_until("1", || world.find("1").len() == first.len() / 2));
        assert_eq!([world.put().lines, world.put().lines], [1, 0]);
        assert_eq!(world.texts(), [format!("{first}her")]);
        world.append("a.log", "on\n");
        follow_to(&world, &format!("{first}heron\n"));
    }
}

#[test]
fn a_put_after_a_restore_fills_the_gap_and_doubles_nothing() {
    let world = World::served();
    let backup = Backup::of(&world);
    for (line, all) in [("1\n", "1\n"), ("2\n", "1\n2\n")] {
        world.append("a.log", line);
        world.append("b.log", line);
        follow(&world, |_| wait_until(all, || world.find("name:a").len() == all.len() / 2));
        world.put();
    }
    backup.restore(&world);
    assert_eq!(world.put().lines, 4);
    follow(&world, |_| {});
    assert_eq!(world.texts(), ["1\n2\n"; 2]);
}

#[test]
fn what_no_file_holds_any_more_is_a_gap_and_is_reported() {
    let world = World::local();
    let other = World::local();
    world.write("a.log", "1\n");
    follow_to(&world, "1\n");
    world.rename("a.log", "a.log.1");
    world.write("a.log", "2\n");
    follow_to(&world, "1\n2\n");
    fs::remove_file(world.input("a.log.1")).unwrap();
    let moved = other.sender_on(&world);
    let (_, notices) = follow_as(&moved, &world.input("a.log"), options(&world), |_| {
        wait_for(&other, "2\n");
    });
    assert_eq!(notices.kinds()[0], "Missing");
    assert_eq!(other.files()[0].gaps().first(), Some(&(0..2)));
}

#[test]
fn a_new_key_goes_on_where_the_old_one_stopped() {
    for is_copied in [true, false] {
        let world = World::local();
        world.write("a.log", "1\n");
        follow_to(&world, "1\n");
        let key = generate(Suite::default());
        let new = Sender::new(&world.place, key.public_key().unwrap()).unwrap();
        let new = new.with_state(&world.path("state")).unwrap();
        if is_copied {
            world.owner.copy(&world.files(), &new, |_| {}).unwrap();
        }
        world.append("a.log", "2\n");
        spool_only(&world);
        world.append("a.log", "3\n");
        world.compress("a.log", "a.log.1.gz");
        world.write("a.log", "4\n");

        let owner = owner_without_index(&world.place, key);
        let expected = if is_copied { "1\n2\n3\n4\n" } else { "3\n4\n" };
        let files = || owner.files().unwrap().files;
        let (outcome, _) = follow_as(&new, &world.input("a.log"), options(&world), |_| {
            wait_until(expected, || files().first().map(File::size) == Some(expected.len() as u64));
            // What waited in the old spool reaches the inbox that it was sealed for.
            wait_for(&world, "1\n2\n");
        });
        outcome.unwrap();
        let mut text = Vec::new();
        owner.read(&files()[0], &mut text).unwrap();
        assert_eq!((files().len(), &text[..]), (1, expected.as_bytes()));
    }
}

#[test]
fn a_spool_that_is_meant_for_another_store_is_named() {
    let world = World::local();
    let other = World::new(generate(Suite::default()), false);
    world.write("a.log", "1\n");
    spool_only(&world);
    let new = other.sender_on(&world);
    let (outcome, _) = follow_as(&new, &world.input("a.log"), options(&world), |notices| {
        notices.wait_for("Stranded");
        wait_for(&other, "1\n");
    });
    outcome.unwrap();
    follow_to(&world, "1\n");
}

/// Ships lines through a pipe that stays open until each has been spooled.
fn pipe(world: &World, sender: &Sender, lines: &[&str]) -> (Result<Report, Error>, Vec<String>) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut put = PutOptions::default();
    put.format = Some(Format::Log);
    let follow = options(world);
    let notices = Notices::default();
    let latest =
        || tree(&world.path("state")).into_iter().find(|(name, _)| name.ends_with("checkpoint"));
    let outcome = thread::scope(|scope| {
        let note = |notice: Notice<'_>| notices.note(notice);
        let shipper =
            scope.spawn(move || sender.put_endless("-", reader, &put, &follow, |_| {}, note));
        for line in lines {
            let before = latest();
            writer.write_all(line.as_bytes()).unwrap();
            wait_until(line, || latest() != before);
        }
        drop(writer);
        shipper.join().unwrap()
    });
    (outcome, notices.kinds())
}

#[test]
fn a_damaged_entry_of_a_pipe_costs_only_its_lines() {
    let world = World::local();
    assert!(pipe(&world, &cut_off(&world), &["1\n", "2\n", "3\n"]).0.is_err());
    let (name, mut bytes) =
        tree(&world.path("state")).into_iter().find(|(name, _)| name.ends_with("01")).unwrap();
    bytes[5000] ^= 1;
    fs::write(world.path("state").join(&name), &bytes).unwrap();

    let (outcome, notices) = pipe(&world, &world.sender, &["later\n"]);
    assert_eq!((outcome.unwrap().lines, notices), (1, vec!["Damaged".to_owned()]));
    assert_eq!(world.texts(), ["1\n3\n", "later\n"]);
    assert_eq!(world.files()[0].gaps().first(), Some(&(2..4)));
    assert_eq!(fs::read(world.path("state").join(name + ".damaged")).unwrap(), bytes);
}

#[test]
fn no_flipped_bit_in_a_senders_state_loses_or_doubles_a_line() {
    let world = World::local();
    world.write("a.log", "1\n");
    world.write("b.log", "one\n");
    world.put();
    world.append("a.log", "2\n");
    follow(&world, |_| wait_until("2", || world.find("2").len() == 1));
    for line in ["3\n", "4\n"] {
        world.rename("a.log", &format!("a.log-2026030{}", line.trim()));
        world.write("a.log", line);
        spool_only(&world);
    }
    world.append("a.log", "5\n");
    world.append("b.log", "two\n");

    let state = tree(&world.path("state"));
    let store = tree(&world.path("store"));
    let mut seed = 13_u64;
    let mut kinds = 0;
    for (name, bytes) in
        state.iter().filter(|(name, bytes)| !bytes.is_empty() && name != "sender.key")
    {
        kinds += 1;
        // One bit near the start, where an entry has its checkpoint, one anywhere, and all of it.
        for reach in [Some(200), Some(usize::MAX), None] {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let bit = (seed >> 33) as usize % (8 * bytes.len().min(reach.unwrap_or(1)));
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            damaged.truncate(reach.map_or(0, |_| bytes.len()));
            println!("{name}: bit {bit}, {} bytes", damaged.len());

            let trial = World::local_with(|folder| {
                copy_tree(&store, &folder.join("store"));
                fs::create_dir_all(folder.join("store/bodies")).unwrap();
            });
            fs::remove_dir_all(world.path("state")).unwrap();
            copy_tree(&state, &world.path("state"));
            fs::write(world.path("state").join(name), damaged).unwrap();
            let sender = trial.sender_on(&world);
            let (outcome, _) = follow_as(&sender, &world.input("a.log"), options(&world), |_| {});
            outcome.unwrap();
            sender.put_paths(&[world.input("")], &PutOptions::default(), |_| {}).unwrap();
            assert_eq!(trial.texts(), ["1\n2\n3\n4\n5\n", "one\ntwo\n"]);
        }
    }
    assert!(kinds >= 9, "only {kinds} files were damaged");
}
