//! Enrolling, investigating and verifying.

use std::os::unix::fs::PermissionsExt;

use crate::desk::{Desk, eventually};

const AS_GATE: &str = "env -u PEKS_SOURCE peks put --to gate.key";

fn with_gate(desk: Desk) -> Desk {
    desk.ok("peks enroll -o gate.key gate");
    desk
}

#[test]
fn lines_of_several_devices_are_merged_by_time_and_name_their_device() {
    let desk = with_gate(Desk::local());
    desk.write(
        "a.log",
        "2026-03-03 13:00:00 one\n2026-03-03 13:00:02 six\n2026-03-03 14:10:00 ten\n",
    );
    desk.write("b.log", "2026-03-03T12:00:01Z two\n");
    desk.ok(&format!("{AS_GATE} --timezone Europe/Paris a.log"));
    desk.ok("peks put --source gate b.log");
    assert_eq!(
        desk.ok("TZ=Asia/Seoul peks search date:2026-03-03T21:00").out,
        "2026-03-03 21:00:00  gate  a.log:1: 2026-03-03 13:00:00 one\n\
         2026-03-03 21:00:01  (claims gate)  b.log:1: 2026-03-03T12:00:01Z two\n\
         2026-03-03 21:00:02  gate  a.log:2: 2026-03-03 13:00:02 six\n"
    );
    assert_eq!(
        desk.ok("peks search -B1 six").out,
        "2026-03-03 12:00:00  gate  a.log-1- 2026-03-03 13:00:00 one\n\
         2026-03-03 12:00:02  gate  a.log:2: 2026-03-03 13:00:02 six\n"
    );
    let counts = |by: &str| desk.ok(&format!("peks search --scan --count-by {by}")).out;
    assert_eq!(counts("source"), "3  gate\n1  (claims gate)\n");
    assert_eq!(counts("hour"), "3  2026-03-03 12:00\n1  2026-03-03 13:00\n");

    let audit = desk.run("peks verify");
    assert!(audit.status == 1 && audit.out.contains("FAULT gate: b.log: forged"), "{audit:?}");
}

#[test]
fn hits_are_counted_by_a_field() {
    let desk = Desk::local();
    desk.write(
        "app",
        "{\"s\":{\"code\":500}}\n{\"s\":{\"code\":200}}\n{\"s\":{\"code\":500}}\n{\"s\":1}\n",
    );
    assert!(desk.ok("peks put app").err.contains("--time-format"));
    assert_eq!(desk.ok("peks search --count-by s.code s").out, "2  500\n1  (none)\n1  200\n");
}

#[test]
fn a_devices_file_is_private_and_may_name_its_server() {
    let desk = Desk::served();
    desk.ok("peks enroll --with-server -o gate.key gate");
    assert_eq!(desk.path("gate.key").metadata().unwrap().permissions().mode() & 0o077, 0);
    desk.write("a.log", "heron\n");
    desk.ok(&format!("env -u PEKS_SERVER {AS_GATE} a.log"));
    assert_eq!(desk.count("heron is:verified source:gate"), 1);

    desk.fails("peks enroll -o gate.key gate", 2, "gate.key");
    desk.fails("peks enroll -o other.key 'two words'", 2, "no name for a device");
    desk.fails("peks put --to gate.key a.log", 2, "signs only as gate");
    desk.ok("peks unenroll gate");
    desk.fails("peks unenroll gate", 2, "no enrolment of gate is in force");
}

#[test]
fn an_outsider_needs_only_the_inboxs_id() {
    let desk = with_gate(Desk::local());
    desk.write("a.log", "heron\n");
    desk.ok(&format!("{AS_GATE} a.log && peks export --proof out"));
    let inbox = "$(peks inspect owner.pub | sed -n 's/^Inbox *//p')";
    let verify = |id: &str| format!("env -u PEKS_KEY peks verify --inbox {id} out");
    assert_eq!(desk.fields(&(verify(inbox) + " --json"), "source"), ["gate"]);
    desk.fails(&verify(&"0".repeat(64)), 2, "another inbox");
    desk.append("out/verified/gate/a.log", "egret\n");
    assert_eq!(desk.run(&verify(inbox)).status, 1);
}

/// Prints the entries of the file `entries` from the cursor on, and then those that are added.
const JOURNALCTL: &str = r#"#!/bin/sh
for flag; do case $flag in --cursor=*) first=${flag#--cursor=};; esac; done
exec tail -f -n "+${first:-1}" entries
"#;

#[test]
fn the_journal_is_followed_by_its_cursor() {
    let desk = with_gate(Desk::local());
    desk.write("bin/journalctl", JOURNALCTL);
    desk.ok("chmod +x bin/journalctl");
    for number in 1..=3 {
        let time = format!(r#""__REALTIME_TIMESTAMP":"177253920{number}000000""#);
        desk.append(
            "entries",
            &format!("{{\"__CURSOR\":\"{number}\",{time},\"MESSAGE\":\"up\"}}\n"),
        );
        let follower =
            desk.spawn(&format!("env PATH=bin:$PATH {AS_GATE} --journal --max-delay 50ms"));
        eventually(|| {
            desk.run(&format!("peks search date:2026-03-03T12:00:0{number}")).status == 0
        });
        assert_eq!(follower.terminate(), Some(0));
    }
    assert_eq!(desk.fields("peks search --json message=up is:verified", "line"), ["1", "2", "3"]);
    desk.ok("peks verify");
}
