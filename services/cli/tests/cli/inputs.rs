//! Mail, files and logs on which other tools have tripped.

use std::io::Write;

use crate::desk::{Desk, from_names, mail};

const MIXED: &str = "Content-Type: multipart/mixed; boundary=b\n\n--b\n";

/// A file's name and bytes, queries that find it, and queries that do not.
type Case = (&'static str, Vec<u8>, &'static [&'static str], &'static [&'static str]);

fn cases() -> Vec<Case> {
    let eml = |rest: &[u8]| [b"From: desk@example.org\n", rest].concat();
    let utf16 = "\u{feff}Gie\u{df}kanne\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let html = format!(
        "{MIXED}Content-Type: text/html\n\n<style>p{{color:teal}}</style><p>walnut</p>\n--b\n\
         Content-Type: application/pdf\n\n%PDF-1.4\n--b--\n"
    );
    let named = format!(
        "{MIXED}Content-Type: application/pdf\n\
         Content-Disposition: attachment; filename=\"Mo\u{308}we.pdf\"\n\n%PDF-1.4\n--b--\n"
    );
    vec![
        (
            "split.eml",
            eml(b"Subject: =?utf-8?Q?fj=C3?= =?utf-8?Q?=A4llstuga?=\n\n"),
            &["fjällstuga"],
            &["llstuga"],
        ),
        (
            "base64.eml",
            eml(b"Content-Transfer-Encoding: base64\n\nbGFudGVybg==\n"),
            &["lantern"],
            &["tern"],
        ),
        (
            "quoted.eml",
            eml(b"Content-Transfer-Encoding: quoted-printable\n\nlan=\r\ntern"),
            &["lantern"],
            &["tern"],
        ),
        (
            "korean.eml",
            eml(b"Content-Type: text/plain; charset=ks_c_5601-1987\n\n\xbb\xe7\xb0\xfa"),
            &["사과"],
            &[],
        ),
        ("page.eml", eml(html.as_bytes()), &["walnut", "is:unindexed"], &["teal"]),
        ("named.eml", eml(named.as_bytes()), &["m\u{f6}we", "mo\u{308}we"], &[]),
        ("windows.txt", utf16, &["GIESSKANNE"], &["is:unindexed"]),
        ("japanese.txt", "明日は図書館で会う".into(), &["図書館"], &["美術館"]),
        ("photo.png", b"\x89PNG\0\0walnut".into(), &["photo", "is:unindexed"], &["walnut"]),
    ]
}

#[test]
fn each_awkward_file_is_found_by_its_words_and_comes_back_unchanged() {
    for desk in [Desk::local(), Desk::served()] {
        cases().iter().for_each(|(name, bytes, ..)| desk.write(&format!("in/{name}"), bytes));
        let report = desk.ok("peks put in").err;
        assert!(report.contains("Stored 2 text files, 6 mails, 1 binary file."), "{report}");
        assert!(report.contains("Not all indexed: in/photo.png"), "{report}");
        for (name, bytes, finding, missing) in cases() {
            let count = |query: &&str| desk.count(&format!("name:{name} {query}"));
            assert!(finding.iter().all(|query| count(query) == 1), "{name}");
            assert!(missing.iter().all(|query| count(query) == 0), "{name}");
            let id = desk.id(&format!("name:{name}"));
            assert_eq!(desk.ok(&format!("peks get {}", &id[..8])).bytes, bytes, "{name}");
        }
        assert!(desk.ok("peks put in").err.starts_with("Stored nothing new."));
    }
}

#[test]
fn body_lines_neither_split_an_mbox_nor_keep_their_escape() {
    let desk = Desk::local();
    let body = "hi\nFrom here on\n>From afar";
    desk.write(
        "box",
        format!("From desk@example.org Tue Mar  3 12:00:00 2026\n{}", mail("Far", 3, body)),
    );
    assert!(desk.ok("peks put box").err.starts_with("Stored 1 mail."));
    assert!(
        desk.ok(&format!("peks get {}", desk.id("afar"))).out.ends_with("here on\nFrom afar\n")
    );
}

#[test]
fn a_named_encoding_and_standard_input_are_read() {
    let desk = Desk::local();
    desk.write("old.txt", b"caf\xe9");
    desk.ok("peks put --encoding latin1 old.txt; for n in 1 2; do echo café | peks put -; done");
    assert_eq!(desk.count("café"), 3);
}

#[test]
fn a_logs_hits_are_its_lines() {
    let desk = Desk::local();
    let log =
        "ping\r\nping\r\nto kit@example.org.\n192.0.2.1:22\n192.0.2.15\ndisk ok\ndisk failed\npong";
    desk.write("app.log", log);
    desk.ok("peks put app.log");
    for (query, lines) in [
        ("ping", "app.log:1: ping\napp.log:2: ping\n"),
        ("pong", "app.log:8: pong\n"),
        ("kit@example.org", "app.log:3: to kit@example.org.\n"),
        ("192.0.2.1", "app.log:4: 192.0.2.1:22\n"),
        ("disk NOT failed", "app.log:6: disk ok\n"),
    ] {
        assert_eq!(from_names(&desk.ok(&format!("peks search {query}")).out), lines);
    }
    assert_eq!(desk.ok(&format!("peks get {}", desk.id("pong"))).out, log);
}

#[test]
fn truncation_and_rotation_store_each_line_once() {
    let desk = Desk::local();
    desk.ok(
        "printf 'one\\ntwo\\n' > app.log; peks put app.log; echo six > app.log; peks put app.log",
    );
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(b"six\nten\n").unwrap();
    desk.write("app.log.1.gz", zipped.finish().unwrap());
    desk.ok("echo new > app.log; peks put app.log*");
    assert_eq!(["one", "two", "six", "ten", "new"].map(|word| desk.count(word)), [1; 5]);
}

#[test]
fn an_auditor_asks_for_one_devices_afternoon() {
    let desk = Desk::local();
    desk.write("door.log", "2026-03-03T09:00:00Z opened\n2026-03-03T14:00:00Z locked\n");
    desk.ok("peks put --source gate --format log - < door.log; peks put --source shed door.log");
    let found = desk.fields("peks search --json source:gate date:2026-03-03T12:00..18:00", "text");
    assert_eq!(found, ["2026-03-03T14:00:00Z locked"]);
    assert_eq!(desk.fields("peks sources --json", "source"), ["gate", "shed"]);
    desk.fails("peks search --since 2999-01-01 locked", 1, "");
}

#[test]
fn what_was_deleted_stays_so_until_asked_again() {
    let desk = Desk::served();
    desk.write("a.txt", "heron");
    desk.ok("peks put a.txt");
    desk.ok(&format!("peks rm {}", desk.id("heron")));
    assert!(desk.ok("peks put a.txt").err.contains("Deleted before: a.txt"));
    assert_eq!(desk.count("heron"), 0);
    desk.ok("peks put --again a.txt");
    assert_eq!(desk.count("heron"), 1);
}

#[test]
fn a_mail_and_results_of_six_mebibytes_need_no_settings() {
    let desk = Desk::served();
    let text = format!("heron {}\n", ".".repeat(1017)).repeat(6 << 10);
    desk.write("large.eml", mail("Large", 3, &text));
    desk.write("large.log", &text);
    desk.ok("peks put large.eml large.log");
    assert!(
        desk.ok(&format!("peks get {}", desk.id("subject:large"))).out == mail("Large", 3, &text)
    );
    for line in ["peks search heron", "peks search --trapdoors heron"] {
        assert_eq!(desk.ok(line).out.lines().count(), (6 << 10) + 1, "{line}");
    }
}
