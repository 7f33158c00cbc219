use peks_text::extract::Kind;
use peks_text::{Date, Description, Encoding, Facts, Format, Unindexed, detect};

use crate::{Record, today, utf16};

#[test]
fn formats_are_told_apart() {
    let envelope = "From billing@example.org Tue Mar  3 12:00:00 2026\nSubject: a\n\nb\n";
    for (name, head, format) in [
        ("notes.txt", "Buy milk\n", Format::Text),
        ("empty", "", Format::Text),
        ("-", "Subject: hello\n\nbody\n", Format::Mail),
        ("cur/17.M1:2,S", "Return-Path: <a@example.org>\nX-Spam: no\n\n", Format::Mail),
        ("saved.txt", "\u{FEFF}\r\nFrom: a\r\nMessage-ID: <1@a>\r\n\r\n", Format::Mail),
        ("A.EML", "X-Odd: 1\n\nbody", Format::Mail),
        ("a.eml", envelope, Format::Mail),
        ("Inbox", envelope, Format::Mbox),
        ("letter", "From Lisbon with love\nYear: 1963\n", Format::Text),
        ("route.yaml", "from: a\nto: b\nsubject: c\n", Format::Text),
        ("memo.txt", "From: a\nSubject: b\nRoom: attic\n\n", Format::Text),
        ("page.HTM", "<p>a", Format::Html),
        ("page", "\n<!DOCTYPE html><p>a", Format::Html),
        ("app.log", "no stamp\n", Format::Log),
        ("/var/log/auth.log.1", "no stamp\n", Format::Log),
        ("access_log-20260303", "no stamp\n", Format::Log),
        ("catalog", "no stamp\n", Format::Text),
        ("messages", "Mar  3 12:00:00 pi cron: a\n  more\n", Format::Log),
        ("table.csv", "when,what\n2026-03-03T12:00:00,a\n", Format::Text),
        ("a.pdf", "%PDF-1.4\n1 0 obj", Format::Binary),
        ("a.txt", "a\0b", Format::Binary),
    ] {
        assert_eq!(detect(name, head.as_bytes(), None).format, format, "{name}");
    }
}

#[test]
fn text_that_only_resembles_a_document_is_text() {
    for text in [
        "A file begins with %PDF-1.7\nand goes on.",
        "42\nSubject\n",
        "BZh9",
        "0\x06 ustar",
        "{rtf}",
    ] {
        assert_eq!(Kind::of(text.as_bytes()), None, "{text}");
    }
    assert_eq!(
        Kind::of(b"HTTP/1.1 200 OK\n\n%PDF-1.7\n%\xE2\xE3\xCF\xD3\n1 0 obj"),
        Some(Kind::Pdf)
    );
}

#[test]
fn a_byte_order_mark_names_the_encoding() {
    for (name, text) in
        [("a.txt", "Möwe\r\n"), ("a.log", "Möwe\r\n"), ("a.eml", "Subject: Möwe\r\n\r\nb")]
    {
        let utf8 = format!("\u{FEFF}{text}").into_bytes();
        for bytes in [utf8, utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
            Record::detected(name, bytes).check(&["möwe"], &["is:unindexed"]);
        }
    }
}

#[test]
fn text_in_another_encoding_is_read_by_its_label_or_reported() {
    let bytes = b"caf\xE9 open";
    let unlabelled = Record::detected("a.txt", bytes);
    unlabelled.check(&["open", "is:unindexed"], &["café"]);
    assert_eq!(unlabelled.index.facts.unindexed, [Unindexed::InvalidEncoding]);

    let mut description = unlabelled.description;
    description.encoding = detect("a.txt", bytes, Some("Latin1".parse().unwrap())).encoding;
    Record::described(description, bytes).check(&["café"], &["is:unindexed"]);
    assert!("klingon".parse::<Encoding>().is_err());

    let without_mark = Record::new(Format::Text, &utf16("open", u16::to_le_bytes)[2..]);
    assert_eq!(without_mark.index.facts.unindexed, [Unindexed::NotText]);
}

#[test]
fn html_is_reduced_to_its_text() {
    let page = b"<html><head><meta charset='windows-1252'><title>Shop</title>\
        <script>if (a<b) w('</p>hidden')</script><STYLE>p{color:teal}</STYLE></head>\
        <!-- remark --><p class=klass>lan<b>te</b><o:p>rn</o:p> caf\xE9 cr&egrave;me</p>\
        <table><td>left<td>right</table>up<br>down <a href='http://target'>link</a>";
    Record::detected("a.html", page).check(
        &["shop", "\"lantern café crème left right up down link\""],
        &["hidden", "teal", "remark", "klass", "target", "lan", "egrave", "is:unindexed"],
    );
}

#[test]
fn a_binary_file_is_found_by_its_name_and_keywords() {
    let mut description = Description::new(Format::Binary, "scans/Tax return.pdf", today());
    description.keywords = vec!["case-17".into(), "urgent".into()];
    Record::described(description, "inside").check(
        &["name:return.pdf", "tax", "case-17", "urgent", "is:unindexed", "date:2026-03-10"],
        &["inside", "name:scans", "\"17 urgent\"", "name:urgent"],
    );
}

#[test]
fn keywords_alone_can_be_indexed() {
    for format in [Format::Mail, Format::Log, Format::Binary] {
        let mut description = Description::new(format, "a", today());
        description.keywords = vec!["Urgent".into()];
        description.keywords_only = true;
        description.source = "pi".into();
        let record = Record::described(description, "Subject: lantern\n\nbody\n");
        assert_eq!(record.index.terms.len(), 1);
        record.check(&["urgent NOT lantern"], &["lantern", "name:a", "date:2026", "source:pi"]);
    }
}

#[test]
fn headers_survive_storage_and_reject_nonsense() {
    let record = Record::detected("a.eml", utf16("Subject: a\n\n\0", u16::to_le_bytes));
    let mut stored = (record.description, record.index.facts);
    // Record format 1 knows no others.
    stored.0.rules = peks_text::Rules::V1;
    stored.1.mail = None;
    let bytes = borsh::to_vec(&stored).unwrap();
    assert_eq!(borsh::from_slice::<(Description, Facts)>(&bytes).unwrap(), stored);
    assert_eq!(borsh::to_vec(&today()).unwrap(), [0xEA, 7, 3, 10, 9, 0, 0]);
    assert!(borsh::from_slice::<Date>(&[0xEA, 7, 2, 30, 0, 0, 0]).is_err());
}

#[test]
fn a_power_cuts_nuls_leave_a_log_searchable() {
    let line = "the door of the cold room is open\n";
    let log = format!("{line}{}{line}", "\0".repeat(3000));
    assert_eq!(Record::detected("app.log", log).lines("door"), [1, 2]);
    // The hole that a truncation leaves may be longer than all that is looked at.
    assert_eq!(detect("app.log", &[0; 3000], None).format, Format::Log);
    assert_eq!(detect("disk.img", &[0; 3000], None).format, Format::Binary);
    let binary = [line.as_bytes(), b"\0\xff\xfe and so on"].concat();
    assert_eq!(detect("app.log", &binary, None).format, Format::Binary);
}

#[test]
fn a_mail_with_a_pdf_at_its_very_start_is_a_mail() {
    let mail =
        b"Subject: Scan\nContent-Type: application/pdf\n\n%PDF-1.7\n%\xE2\xE3\xCF\xD3\n1 0 obj";
    assert_eq!(Kind::of(mail), None);
}
