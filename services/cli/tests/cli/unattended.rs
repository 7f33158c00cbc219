//! Watches, grants and followed logs, through restarts of either side.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{fs, thread};

use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::desk::{Desk, eventually, mail};

#[test]
fn a_watch_misses_nothing_and_its_program_gets_a_subject_as_data() {
    watch_through_restarts("peks watch");
}

#[test]
fn so_does_a_watch_by_trapdoors() {
    watch_through_restarts("peks watch --trapdoors");
}

fn watch_through_restarts(command: &str) {
    let mut desk = Desk::served();
    desk.write("note", "#!/bin/sh\nprintf '%s\\n' \"$PEKS_HIT_SUBJECT\" >> seen\n");
    desk.ok("chmod +x note; echo urgent before | peks put -");
    let line = format!("{command} urgent --exec ./note > /dev/null 2> said");
    let watch = |desk: &Desk| desk.spawn(&line);
    let deliver = |desk: &Desk, subject| {
        desk.write("mail", mail(subject, 3, "urgent"));
        desk.ok("peks put - < mail; echo routine | peks put -");
    };
    let watcher = watch(&desk);
    eventually(|| desk.read("said").contains("Watching"));
    deliver(&desk, "one; $(touch owned)");
    desk.start_server();
    deliver(&desk, "two");
    eventually(|| desk.read("seen").contains("two"));
    drop(watcher);
    deliver(&desk, "three");
    let _watcher = watch(&desk);
    eventually(|| desk.read("seen").contains("three"));
    let seen = desk.read("seen");
    assert_eq!(BTreeSet::from_iter(seen.lines()), ["one; $(touch owned)", "two", "three"].into());
    assert!(!desk.path("owned").exists());
}

#[test]
fn a_gateway_needs_no_key_and_stops_when_its_grant_is_revoked() {
    let desk = Desk::served();
    desk.fails("peks grant --until 30d -o grant urgent NOT spam", 2, "only the owner can answer");
    desk.fails("peks grant --until 2001-01-01 -o grant urgent", 2, "has passed");
    desk.ok("peks grant --until 30d -o grant urgent; echo routine | peks put -; echo urgent | peks put -");
    let mut gateway = desk.spawn("env -u PEKS_KEY peks watch --grant grant > seen 2> said");
    let id = desk.id("urgent");
    eventually(|| desk.read("seen").starts_with(&id));
    desk.fails("peks get --key grant 0", 2, "grant");

    let listed = desk.ok("peks grants").out;
    assert!(listed.ends_with("urgent\n"), "{listed}");
    desk.ok(&format!("peks revoke {}", &listed[..12]));
    assert_eq!(gateway.0.wait().unwrap().code(), Some(2));
    assert!(desk.read("said").contains("revoked"));
    assert_eq!(desk.read("seen").lines().count(), 1);
}

#[test]
fn a_hundred_thousand_lines_outlive_rotations_and_kills() {
    let mut desk = Desk::served();
    let mut rng = ChaCha8Rng::seed_from_u64(8);
    let text: String = (0..100_000).map(|number| format!("line {number}\n")).collect();
    let follow = |desk: &Desk| desk.spawn("peks put --follow --max-delay 40ms app.log 2>> said");
    let (first, mut rest) = text.split_at("line 0\n".len());
    desk.append("app.log", first);
    let mut sender = follow(&desk);
    eventually(|| desk.count("line") == 1);

    let mut events = [0; 3];
    let mut rotations = 0;
    while !rest.is_empty() {
        // Most pieces end within a line.
        let (piece, later) = rest.split_at(rest.len().min(rng.next_u32() as usize % 16_000));
        desk.append("app.log", piece);
        rest = later;
        let event = rng.next_u32() as usize % 8;
        match event {
            0 if !rest.is_empty() => {
                let (end_of_line, later) = rest.split_at(rest.find('\n').unwrap() + 1);
                desk.append("app.log", end_of_line);
                rest = later;
                let name = |number| desk.path(&format!("app.log.{number}"));
                (1..=rotations).rev().for_each(|n| fs::rename(name(n), name(n + 1)).unwrap());
                fs::rename(desk.path("app.log"), name(1)).unwrap();
                rotations += 1;
            }
            1 => {
                drop(sender);
                sender = follow(&desk);
            }
            2 if desk.server.is_some() => desk.server = None,
            2 => desk.start_server(),
            _ => {}
        }
        events.get_mut(event).into_iter().for_each(|count| *count += 1);
        thread::sleep(Duration::from_millis(rng.next_u64() % 80));
    }
    assert!(events.iter().all(|&count| count >= 10), "{events:?}");

    desk.start_server();
    eventually(|| desk.count("99999") == 1);
    assert_eq!(sender.terminate(), Some(0), "{}", desk.read("said"));
    let exported = desk.ok("peks export out; find out -type f -exec cat {} +").out;
    let wrong = exported.lines().zip(text.lines()).find(|(got, wanted)| got != wanted);
    assert!(exported == text, "{wrong:?}\n{}", desk.read("said"));
}
