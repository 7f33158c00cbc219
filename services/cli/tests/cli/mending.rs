//! Failures that an operator can mend: a delivery keeps its mail, and a follower outlasts them.

use std::fs;

use peks_server::{Allowance, Config, Data};

use crate::desk::{Desk, eventually, from_names, mail};

/// Issues a token into a file, and gives its id.
fn issue(desk: &Desk, file: &str) -> String {
    let tokens = Data::of(&Config::on_loopback(desk.path("server"))).unwrap().tokens().unwrap();
    let inbox = peks::read_public_key(&desk.path("owner.pub")).unwrap().inbox();
    let (id, token) = tokens.issue("desk", &[inbox], Allowance::default(), None).unwrap();
    desk.write(file, format!("{}\n", *token));
    id
}

fn revoke(desk: &Desk, id: &str) {
    let data = Data::of(&Config::on_loopback(desk.path("server"))).unwrap();
    data.tokens().unwrap().revoke(id).unwrap();
}

#[test]
fn a_mail_on_standard_input_is_never_bounced() {
    let desk = Desk::served();
    revoke(&desk, &issue(&desk, "lapsed"));
    desk.write("mail", mail("Birds", 3, "heron"));
    desk.write("enveloped", format!("From - Tue Mar  3 12:00:00 2026\n{}", desk.read("mail")));
    desk.write("text", "heron");
    for (flags, words) in [
        ("--token-file lapsed", "revoked"),
        ("--token-file missing", "missing"),
        ("", "need a token"),
        ("--to missing.pub", "missing.pub"),
        ("--pin sha256:12", "pin"),
        ("--store owner.pub", "owner.pub"),
        ("--tokenfile lapsed", "--tokenfile"),
    ] {
        for input in ["- < mail", "- < enveloped"] {
            desk.fails(&format!("peks put {flags} {input}"), 75, words);
        }
        for input in ["- < text", "mail"] {
            desk.fails(&format!("peks put {flags} {input}"), 2, words);
        }
    }
    desk.fails("peks put --format mail - < text", 75, "need a token");
}

#[test]
fn a_follower_outlasts_a_lapsed_token_and_reads_the_next() {
    let desk = Desk::served();
    let first = issue(&desk, "token");
    desk.write("app.log", "one\n");
    let follower =
        desk.spawn("peks put --follow --max-delay 40ms --token-file token app.log 2> said");
    eventually(|| desk.count("one") == 1);
    revoke(&desk, &first);
    desk.append("app.log", "two\n");
    eventually(|| desk.read("said").contains("revoked"));
    issue(&desk, "token");
    eventually(|| desk.count("two") == 1);
    assert_eq!(follower.terminate(), Some(0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_follower_outlasts_a_full_disk() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let desk = Desk::served();
    desk.write("app.log", "one\n");
    // With that signal ignored, a limit on file sizes fails writes as a full disk does.
    let line = "trap '' XFSZ; exec peks put --follow --max-delay 40ms app.log 2> said";
    let follower = crate::desk::Running(desk.command(line).spawn().unwrap());
    let leave_room = |current| {
        prlimit(Some(follower.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    };
    eventually(|| desk.count("one") == 1);
    leave_room(Some(2000));
    desk.append("app.log", "two\n");
    eventually(|| desk.read("said").contains("waiting until this is mended"));
    leave_room(None);
    eventually(|| desk.count("two") == 1);
    assert_eq!(follower.terminate(), Some(0));
    let printed = desk.ok("peks search 'one OR two'").out;
    assert_eq!(from_names(&printed), "app.log:1: one\napp.log:2: two\n");
}

#[test]
fn damage_to_a_large_body_fails_every_command_that_needs_it() {
    let desk = Desk::local();
    desk.write("large.txt", format!("{} grey heron", "hay ".repeat(100_000)));
    desk.write("small.txt", "grey heron");
    desk.ok("export PEKS_STORE=store; peks put large.txt small.txt; peks keygen new");
    let body = fs::read_dir(desk.path("store/bodies")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&body).unwrap();
    bytes[1000] ^= 1;
    fs::write(body, bytes).unwrap();
    for command in [
        "search heron",
        "search --count '\"grey heron\"'",
        "search '\"hay grey\"'",
        "ls '\"grey heron\"'",
        "export out",
        "copy --to new.pub",
    ] {
        let outcome = desk.run(&format!("PEKS_STORE=store peks {command}"));
        assert!(outcome.status == 2 && outcome.err.contains("record"), "{command}: {outcome:?}");
    }
}

#[test]
fn a_quiet_put_still_says_what_it_left_out() {
    let desk = Desk::local();
    desk.write("in/photo.png", b"\x89PNG\0\0");
    desk.write("in/note.txt", "heron");
    let said = desk.ok("cp owner.key in; peks put -q in").err;
    assert_eq!(
        said,
        "Skipped: in/owner.key: a secret key, which is stored only if it is named\n\
         Not all indexed: in/photo.png: content that is not text\n"
    );
}
