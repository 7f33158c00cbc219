//! What goes wrong: each failure's status and message, and what it leaves behind.

use std::fs;

use crate::desk::{Desk, mail};

#[test]
fn a_bad_record_or_key_is_named_and_leaves_no_output() {
    let desk = Desk::local();
    desk.write("plain", format!("heron {}", " ".repeat(1 << 20)));
    desk.ok("peks encrypt -o record plain && peks trapdoor -o heron heron && peks trapdoor -o stork stork");
    desk.ok("peks keygen other && peks keygen small --suite ntru-512 --insecure");
    assert_eq!(desk.ok("peks test heron record").out, "record\n");
    desk.fails("peks test stork record", 1, "");
    desk.ok("peks decrypt record | cmp - plain");

    let mut record = fs::read(desk.path("record")).unwrap();
    desk.write("cut", &record[..record.len() - 1]);
    record[500_000] ^= 1;
    desk.write("altered", record);
    desk.write("half.pub", &desk.read("owner.pub")[..900]);
    for (line, words) in [
        ("peks decrypt -o out cut", "cut short"),
        ("peks decrypt -o out altered", "altered"),
        ("peks decrypt -o out plain", "not a peks record"),
        ("peks decrypt -o out --key other.key record", "use the key that it was made for"),
        ("peks decrypt -o out --key small.key record", "the suite bundle, not ntru-512"),
        ("peks decrypt -o out --key owner.pub record", "owner.pub"),
        ("peks decrypt -o owner.key record", "owner.key"),
        ("peks encrypt -o out --to half.pub plain", "half.pub"),
        ("peks encrypt -o out missing", "missing: No such file"),
        ("peks test heron cut", "cut short"),
        ("peks test heron altered", "altered"),
        ("peks test record record", "record"),
        ("peks trapdoor -o out two.words", "one word"),
        ("peks put --sealed altered", "altered"),
        ("PEKS_BACKEND=abacus peks suites", "portable"),
    ] {
        desk.fails(line, 2, words);
        assert!(!desk.path("out").exists(), "{line}");
    }
    desk.ok("peks put --sealed record");
    assert_eq!(desk.count("heron"), 1);
}

#[test]
fn one_unreadable_path_does_not_stop_the_rest() {
    let desk = Desk::local();
    desk.write("a.txt", "heron");
    desk.fails("peks put missing.txt a.txt", 2, "missing.txt: No such file");
    assert_eq!(desk.count("heron"), 1);
}

#[test]
fn a_query_that_cannot_run_says_why() {
    let desk = Desk::local();
    desk.fails("peks search heron", 2, "there is no store");
    desk.ok("echo budget | peks put -; peks keygen other");
    desk.fails("peks search 'a AND (b OR'", 2, "^");
    desk.fails("peks search 'budg*'", 2, "--scan to read all 1 record");
    assert_eq!(desk.ok("peks search --scan --count 'budg*'").out, "1\n");
    desk.fails(&format!("peks search '{}a'", "(".repeat(10_000)), 2, "32");
    desk.fails("peks search --key other.key budget", 1, "is this the right key");
    desk.fails("peks search form:desk", 1, "`form:` is not a field");
    for word in ["gas", "house"] {
        desk.fails(&format!("peks search budget -{word}"), 2, &format!("write NOT {word}"));
    }
    for command in ["search", "ls"] {
        desk.fails(&format!("peks {command} budget or plan"), 1, "OR");
    }
    desk.fails("peks get xyz", 2, "not an id");
}

#[test]
fn a_delivery_during_an_outage_is_worth_retrying() {
    let mut desk = Desk::served();
    desk.write("mail", mail("Birds", 3, "heron"));
    desk.server = None;
    for line in ["peks put - < mail", "peks put mail", "peks search heron", "peks ls"] {
        desk.fails(line, 75, "cannot reach");
    }
    desk.start_server();
    desk.ok("peks put - < mail");
    desk.start_server();
    assert_eq!(desk.count("heron"), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_worth_retrying_and_the_server_recovers() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let desk = Desk::served();
    let leave_room = |current| {
        let pid = desk.server.as_ref().map(|server| server.pid());
        prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    };
    desk.write("a", "heron");
    desk.write("b", format!("heron {}", " ".repeat(100_000)));
    desk.write("c", format!("heron {}", " ".repeat(3 << 20)));
    desk.ok("peks put a");
    leave_room(Some(50_000));
    desk.fails("peks put b", 75, "try again");
    desk.fails("peks put c", 75, "try again");
    assert_eq!(desk.count("heron"), 1);
    assert_eq!(desk.ok("peks search --trapdoors --count heron").out, "1\n");
    leave_room(None);
    desk.ok("peks put a b c");
    assert_eq!(desk.count("heron"), 3);
}

#[test]
fn a_closed_pipe_ends_the_output_silently() {
    let desk = Desk::local();
    desk.write("app.log", "a heron stood here\n".repeat(20_000));
    desk.ok("peks put app.log");
    for command in ["search heron".into(), format!("get {}", desk.id("heron"))] {
        let outcome = desk.ok(&format!("(peks {command}; echo $? >&2) | head -1"));
        assert_eq!((outcome.out.lines().count(), &*outcome.err), (1, "0\n"));
    }
}
