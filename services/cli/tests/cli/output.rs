//! What people and programs read.

use std::fs::{self, File};
use std::io::Read;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::desk::{Desk, mail};

/// All that a command prints when both its streams are a terminal.
fn at_a_terminal(desk: &Desk, line: &str) -> String {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let mut child =
        desk.command(line).stdout(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
    let mut shown = Vec::new();
    // Linux reports the closing of a terminal as an error.
    let _ = File::from(screen).read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

fn three_mails() -> Desk {
    let desk = Desk::local();
    for (name, subject, day) in [("a", "Second", 5), ("b", "The third", 9), ("c", "First", 1)] {
        desk.write(&format!("in/{name}"), mail(subject, day, "A heron stood here."));
    }
    desk.ok("peks put in");
    desk
}

#[test]
fn hits_stand_in_columns_newest_first() {
    let desk = three_mails();
    let shown = desk.ok("peks search heron").out;
    assert_eq!(
        Vec::from_iter(shown.lines().map(|row| &row[14..])),
        [
            "2026-03-09 12:00  desk@example.org  The third  A heron stood here.",
            "2026-03-05 12:00  desk@example.org  Second     A heron stood here.",
            "2026-03-01 12:00  desk@example.org  First      A heron stood here.",
        ]
    );
    assert_eq!(desk.fields("peks search --json --limit 1 heron", "name"), ["in/b"]);
    assert_eq!(
        desk.fields("peks search --json --sort stored --limit 2 heron", "name"),
        ["in/a", "in/b"]
    );
}

#[test]
fn only_a_terminal_gets_colour_and_a_bar_and_never_a_senders_codes() {
    let desk = Desk::local();
    desk.write("a.eml", mail("\x1b]0;owned\x07", 3, "A heron \x1b[2J\u{9b}2J stood."));
    assert!(at_a_terminal(&desk, "peks put a.eml").contains(" left"));
    assert!(at_a_terminal(&desk, "peks search heron").contains("\x1b[31m\x1b[1mheron"));
    let id = desk.id("heron");
    for command in
        ["search heron", "search --json heron", "ls", &format!("show {id}"), &format!("get {id}")]
    {
        let shown = at_a_terminal(&desk, &format!("peks {command}"));
        assert!(shown.contains("owned"), "{command}: {shown:?}");
        assert!(
            ["\x1b]", "\x07", "\x1b[2J", "\u{9b}"].iter().all(|code| !shown.contains(code)),
            "{shown:?}"
        );
    }
    let piped = desk.ok("echo heron > b; peks put b; peks search heron");
    assert!(!piped.out.contains('\x1b') && !piped.err.contains(" left"));
}

#[test]
fn a_mail_is_shown_with_its_parts_and_one_is_saved() {
    let desk = Desk::local();
    desk.write(
        "a.eml",
        "From: desk@example.org\nSubject: Map\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\
         Content-Type: text/html\n\n<p>See the <b>heron</b></p>\n--b\n\
         Content-Type: image/png; name=map.png\nContent-Transfer-Encoding: base64\n\nAAEC\n--b--\n",
    );
    desk.ok("peks put a.eml");
    let id = desk.id("heron");
    let shown = desk.ok(&format!("peks show {id}")).out;
    assert!(shown.contains("Subject: Map\n") && shown.contains("See the heron"), "{shown}");
    assert!(shown.contains("Part 2  image/png") && shown.contains("map.png"), "{shown}");
    desk.ok(&format!("peks get --part 2 -o map.png {id}"));
    assert_eq!(fs::read(desk.path("map.png")).unwrap(), [0, 1, 2]);
    desk.fails(&format!("peks get --part 3 {id}"), 2, "no part 3");
}

#[test]
fn export_writes_a_maildir_and_files_inside_its_folder() {
    let desk = three_mails();
    desk.ok(
        "echo stork | peks put --name ../../escape.txt -; peks export out; peks export some stork",
    );
    assert_eq!(desk.ok("ls out/mail").out, "cur\nnew\ntmp\n");
    assert_eq!(desk.ok("cat out/mail/*/* | sort").out, desk.ok("cat in/* | sort").out);
    assert_eq!(desk.ok("find some -type f -exec cat {} +").out, "stork\n");
}

#[test]
fn the_demo_finds_its_sample_or_a_folder_and_leaves_nothing() {
    let desk = three_mails();
    let before = desk.ok("find .").out;
    let shown = desk.ok("peks demo").out;
    let accounts = |way: &str| -> Vec<(&str, &str)> {
        let rows = shown.lines().filter_map(|row| row.strip_prefix(way));
        let split = rows.map(|row| row.split_once(" in ").unwrap());
        split.map(|(hits, rest)| (hits, rest.split_once("s. The server saw ").unwrap().1)).collect()
    };
    let by_trapdoors = accounts("  By trapdoors: ");
    let by_index = accounts("  By the index: ");
    assert_eq!([by_trapdoors.len(), by_index.len()], [4, 4], "{shown}");
    for ((hits, seen), by_index) in by_trapdoors.into_iter().zip(by_index) {
        assert!(hits != "0 hits" && seen.contains("trapdoor"), "{shown}");
        assert_eq!(by_index, (hits, "1 request for what is new."), "{shown}");
    }
    assert_eq!(desk.ok("peks demo in heron").out.matches(": 3 hits in ").count(), 2);
    assert_eq!(desk.ok("find .").out, before);
}

#[test]
fn it_describes_itself_and_its_files() {
    let desk = Desk::local();
    assert!(desk.ok("PEKS_BACKEND=portable peks --version").out.contains("portable"));
    assert!(desk.ok("peks completions bash").out.contains("--only-keywords"));
    assert!(desk.ok("peks man pages; cat pages/peks-search.1").out.contains("scan"));
    desk.ok("echo heron | peks encrypt -o r; peks trapdoor -o t heron");
    for (file, kind) in [
        ("r", "record"),
        ("t", "trapdoor"),
        ("owner.pub", "public key"),
        ("owner.key", "secret key"),
    ] {
        let shown = desk.ok(&format!("peks inspect {file}")).out;
        assert!(
            shown.lines().next().unwrap().ends_with(kind) && shown.contains("bundle"),
            "{shown}"
        );
    }
}

#[test]
fn export_gives_a_files_name_to_its_latest_version() {
    let desk = Desk::local();
    desk.ok("echo old > a.txt; peks put a.txt; echo new > a.txt; peks put a.txt; peks export out");
    assert_eq!([desk.read("out/files/a.txt"), desk.read("out/files/a~2.txt")], ["new\n", "old\n"]);
}
