//! A sender's state, spools and a store, as each version of their formats left them.
//!
//! The first release put `in` three times, while `cron.log` grew, and deleted `gone.txt`. It followed
//! `worker-1` through a rotation, and then could not deliver that file's second line nor two lines
//! of a pipe. A watch for `egret` ran before the one record with that word came.
//!
//! In version 2, `note.txt` has gone back to its first draft, a mail and `gone.txt` are deleted, and the
//! other mail has a tag. The device `gate` has signed its log, whose first chunks are merged. Its
//! follower was killed with the fourth line in its spool, after a proof of the first three was made.

use std::fs;

use crate::desk::{Desk, eventually, from_names};

/// Ids and the names of spools depend on paths, so the files must be where they were.
const FOLDER: &str = "/tmp/lattice-peks-frozen";

#[test]
#[cfg(target_os = "linux")]
fn all_that_the_first_release_kept_goes_on_with_nothing_lost_or_doubled() {
    carry_on(|_| {});
}

#[test]
#[cfg(target_os = "linux")]
fn so_it_does_after_an_upgrade_of_its_records() {
    carry_on(|ok| {
        assert!(ok("peks upgrade").err.starts_with("Upgraded "));
        assert_eq!(ok("peks upgrade").err, "Every record is up to date.\n");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn so_does_all_that_was_kept_in_version_2() {
    let (_turn, desk) = thawed("v2");
    let ok = |line: &str| desk.ok(&there(line));
    let count = |query: &str| desk.run(&there(&format!("peks search --count {query}"))).out;
    ok("mkdir in/Tax/cur in/Tax/tmp; chmod 600 gate.key");

    let report = ok("peks put --source Desk --timezone Europe/Paris in").err;
    assert!(report.contains("Stored nothing new.") && report.contains("Deleted before: in/gone"));
    for route in ["--trapdoors", "--offline"] {
        for (query, hits) in [
            ("heron tag:paid folder:Tax is:unread", "1\n"),
            ("stork OR ibis", "0\n"),
            ("bittern source:desk", "1\n"),
            ("cron date:2026-03-03T12:00Z", "2\n"),
            ("opens is:verified source:gate", "3\n"),
        ] {
            assert_eq!(count(&format!("{route} {query}")), hits, "{query}");
        }
        ok("peks index");
    }
    assert_eq!(
        ok("peks export out draft; cat $(find out -name note.txt)").out,
        "The first draft.\n"
    );

    ok("peks verify --inbox $(peks inspect owner.pub | sed -n 's/^Inbox *//p') proof");
    let follow =
        "exec env -u PEKS_SOURCE peks put --to gate.key --follow --max-delay 40ms gate.log";
    let follower = crate::desk::Running(desk.command(&there(follow)).spawn().unwrap());
    ok("echo '2026-03-03T12:00:05Z gate opens 5' >> gate.log");
    eventually(|| count("opens is:verified") == "5\n");
    assert_eq!(follower.terminate(), Some(0));
    assert!(ok("peks verify").err.contains("No fault in 1 signed log."));
    fs::remove_dir_all(FOLDER).unwrap();
}

/// Copies a version's sample to its place, which is this test's until the lock is dropped.
#[cfg(target_os = "linux")]
fn thawed(version: &str) -> (fs::File, Desk) {
    let turn = fs::File::open("/tmp").unwrap();
    turn.lock().unwrap();
    let desk = Desk::local();
    let sample = fs::canonicalize(format!("tests/frozen/{version}")).unwrap();
    desk.ok(&format!("rm -rf {FOLDER} && cp -r '{}' {FOLDER}", sample.display()));
    // Git keeps neither empty folders, nor times, nor who may read a key.
    desk.ok(&there("mkdir store/bodies; chmod 600 owner.key"));
    (turn, desk)
}

fn there(line: &str) -> String {
    format!("cd {FOLDER}; export PEKS_STORE=store PEKS_STATE=state; {line}")
}

/// Runs `first`, and then each thing that the first release was doing.
#[cfg(target_os = "linux")]
fn carry_on(first: impl FnOnce(&dyn Fn(&str) -> crate::desk::Outcome)) {
    let (_turn, desk) = thawed("v1");
    desk.ok(&there("touch log/*"));
    let ok = |line: &str| desk.ok(&there(line));
    let lines = |query: &str| desk.run(&there(&format!("peks search {query}"))).out;
    let spawn = |line: &str| crate::desk::Running(desk.command(&there(line)).spawn().unwrap());

    first(&ok);
    let report = ok("peks put in").err;
    assert!(report.contains("Stored nothing new.") && report.contains("Deleted before: in/gone"));
    // Five records, of which two hold the same mail.
    assert_eq!(lines("--count heron"), "4\n");
    ok("echo ur >> in/cron.log; peks put in");
    assert_eq!(
        from_names(&lines("cron NOT old")),
        "in/cron.log:1: cron one\nin/cron.log:2: cron two\nin/cron.log:3: cron three\n\
         in/cron.log:4: cron four\n"
    );

    let follower = spawn("exec peks put --follow --max-delay 40ms log/worker-1 2> said");
    eventually(|| lines("app three").contains("three"));
    assert_eq!(follower.terminate(), Some(0), "{}", ok("cat said").out);
    assert_eq!(
        from_names(&lines("app OR neighbour")),
        "log/worker-1:1: app one\nlog/worker-1:2: app two\nlog/worker-1:3: app three\n"
    );

    ok("echo 'pipe three' | peks put --format log -");
    assert_eq!(from_names(&lines("pipe")), "-:1: pipe one\n-:2: pipe two\n-:1: pipe three\n");

    let watch = spawn("exec peks watch egret > seen 2> said");
    eventually(|| ok("touch seen; cat seen").out.contains("An egret came later."));
    drop(watch);
    fs::remove_dir_all(FOLDER).unwrap();
}
