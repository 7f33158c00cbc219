//! A sender's state, spools, a watch's bookmark and a store, as the first release left them.
//!
//! That release put `in` three times, while `cron.log` grew, and deleted `gone.txt`. It followed
//! `worker-1` through a rotation, and then could not deliver that file's second line nor two lines
//! of a pipe. A watch for `egret` ran before the one record with that word came.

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

/// Runs `first`, and then each thing that the first release was doing.
#[cfg(target_os = "linux")]
fn carry_on(first: impl FnOnce(&dyn Fn(&str) -> crate::desk::Outcome)) {
    let turn = fs::File::open("/tmp").unwrap();
    turn.lock().unwrap();
    let desk = Desk::local();
    let sample = fs::canonicalize("tests/frozen/v1").unwrap();
    desk.ok(&format!("rm -rf {FOLDER} && cp -r '{}' {FOLDER}", sample.display()));
    // Git keeps neither empty folders, nor times, nor who may read a key.
    let there =
        |line: &str| format!("cd {FOLDER}; export PEKS_STORE=store PEKS_STATE=state; {line}");
    desk.ok(&there("mkdir store/bodies; chmod 600 owner.key; touch log/*"));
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
