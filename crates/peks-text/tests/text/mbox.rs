use std::io::{self, Read};

use peks_text::mbox::Mbox;

use crate::Trickle;

const ENVELOPE: &str = "From billing@example.org Tue Mar  3 12:00:00 2026\n";

fn mails(input: impl Read) -> Vec<String> {
    let mut mbox = Mbox::new(input);
    let mut mails = Vec::new();
    while let Some(message) = mbox.next_message().unwrap() {
        mails.push(io::read_to_string(message).unwrap());
    }
    mails
}

/// Checks the split with each kind of line end, and with reads of any size.
#[track_caller]
fn check(mbox: &str, expected: &[&str]) {
    assert_eq!(mails(Trickle(mbox.as_bytes())), expected);
    assert_eq!(mails(Trickle(mbox.replace('\n', "\r").as_bytes())), expected);
    let crlf = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(mails(crlf(mbox).as_bytes()), expected.iter().map(|m| crlf(m)).collect::<Vec<_>>());
}

#[test]
fn body_lines_neither_split_a_mail_nor_keep_their_escape() {
    check(
        &format!("{ENVELOPE}Subject: a\n\nhi\nFrom here on\n>From afar\n"),
        &["Subject: a\n\nhi\nFrom here on\nFrom afar\n"],
    );
    let body = "\nFrom Lisbon\nYear: 1963\n\nFrom Mon 10:00 to noon\nRoom: 3\n> From x\n";
    check(
        &format!("{ENVELOPE}A: 1\n{body}>>From y\n\n{ENVELOPE}B: 2\n\nend"),
        &[&format!("A: 1\n{body}>From y\n"), "B: 2\n\nend"],
    );
}

#[test]
fn envelopes_of_every_kind_split() {
    check(
        &format!(
            "\u{FEFF}\nFrom -\nA: 1\n\n\nFrom 17@xxx\nB: 2\n\nno blank line\n{ENVELOPE}C: 3\nFrom - \nE: 5\n\n\
             From 18@xxx Tue Mar 03 12:00:00 +0000 2026\nD: 4\n\n"
        ),
        &["A: 1\n\n", "B: 2\n\nno blank line\n", "C: 3\n", "E: 5\n", "D: 4\n"],
    );
    check("", &[]);
    check(&format!("stray\n\n{ENVELOPE}A: 1\n"), &["stray\n", "A: 1\n"]);
}

#[test]
fn content_length_counts_only_where_it_is_right() {
    let body = format!("quoted:\n\n{ENVELOPE}Subject: inner\n\ntext\n");
    let split = |len: usize| {
        mails(format!("{ENVELOPE}Content-Length: {len}\n\n{body}\n{ENVELOPE}B: 2\n").as_bytes())
    };
    let first = format!("Content-Length: {}\n\n{body}", body.len());
    assert_eq!(split(body.len()), [&first, "B: 2\n"]);
    for wrong in [3, body.len() - 3, body.len() + 9, 5000, usize::MAX] {
        assert_eq!(split(wrong).len(), 3, "{wrong}");
    }
}

#[test]
fn gmail_gives_labels_and_the_envelope_a_date() {
    let file = "From 18@xxx Tue Mar 03 12:00:00 +0000 2020\r\n\
        X-Gmail-Labels: Inbox,\"Tax, old\",\r\n =?UTF-8?Q?B=C3=BCro/Post?=\r\n\r\n";
    let mut mbox = Mbox::new(file.as_bytes());
    let message = mbox.next_message().unwrap().unwrap();
    assert_eq!(message.stored().folder_labels, ["Inbox", "Tax, old", "Büro/Post"]);
    assert_eq!(message.date().unwrap().to_string(), "2020-03-03T12:00:00");
}

#[test]
fn a_giant_mail_streams_and_can_be_skipped() {
    let first = format!("{ENVELOPE}A: 1\n\n");
    let second = format!("\n\n{ENVELOPE}B: 2\n");
    let giant = io::repeat(b'x').take(20 << 20);
    let mut mbox = Mbox::new(first.as_bytes().chain(giant).chain(second.as_bytes()));
    mbox.next_message().unwrap().unwrap().read_exact(&mut [0; 100]).unwrap();
    let message = mbox.next_message().unwrap().unwrap();
    assert_eq!(message.offset(), (first.len() + (20 << 20) + 2) as u64);
    assert_eq!(io::read_to_string(message).unwrap(), "B: 2\n");
}

#[test]
fn carriage_returns_end_lines_all_through_an_old_macs_mbox_and_in_no_other() {
    let mail = format!("Subject: a\n\n{}", "heron\n".repeat(100));
    let mbox = format!("{ENVELOPE}{mail}\n").repeat(1000);
    assert_eq!(mails(mbox.replace('\n', "\r").as_bytes()), vec![mail; 1000]);

    let mail = format!("Subject: a\n\n{}\n", "heron\r".repeat(100_000));
    assert_eq!(mails(format!("{ENVELOPE}{mail}").as_bytes()), [mail]);
}
