use std::io::{self, Read};

use peks_text::{Description, Format, Query, Unindexed, Verdict};
use peks_text::{MAX_TERMS, index, index_within, mail};

use crate::{Record, today};

#[test]
fn nesting_stops_at_the_limit() {
    let multiparts = |depth| {
        let level = |n| format!("Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n");
        format!("Subject: top\n{}\nbottom", (0..depth).map(level).collect::<String>())
    };
    let mails = |depth| {
        format!("Subject: top\n{}\nbottom", "Content-Type: message/rfc822\n\n".repeat(depth))
    };
    for nest in [multiparts, mails] {
        Record::new(Format::Mail, nest(mail::MAX_DEPTH)).check(&["bottom"], &["is:unindexed"]);
        for depth in [mail::MAX_DEPTH + 1, 20_000] {
            let record = Record::new(Format::Mail, nest(depth));
            record.check(&["top is:unindexed"], &["bottom"]);
            assert_eq!(record.index.facts.unindexed, [Unindexed::TooDeep]);
        }
    }
}

#[test]
fn parts_stop_at_the_limit() {
    let parts: String = (1..=mail::MAX_PARTS + 1).map(|n| format!("--b\n\npart{n}\n")).collect();
    let text = format!("Content-Type: multipart/mixed; boundary=b\n\n{parts}");
    let record = Record::new(Format::Mail, text);
    record.check(&["part10000"], &["part10001"]);
    assert_eq!(record.index.facts.unindexed, [Unindexed::TooManyParts]);
}

#[test]
fn a_mail_over_the_limit_is_read_to_its_end_and_marked() {
    let head = b"Subject: big\nContent-Type: image/png\n\n";
    let mut filler = io::repeat(b'A').take(mail::MAX_LEN as u64);
    let description = Description::new(Format::Mail, "a", today());
    let facts = index(&description, head.chain(&mut filler)).unwrap().facts;
    assert_eq!(facts.unindexed, [Unindexed::MailTooLarge, Unindexed::NotText]);
    assert_eq!((facts.subject.as_deref(), filler.limit()), (Some("big"), 0));
}

#[test]
fn headers_stop_at_their_limits() {
    let many = format!("{}To: last\nCc: beyond\n\nbody", "A: b\n".repeat(99_999));
    let long = format!("To: last{} beyond\n\nbody", " ".repeat(1 << 20));
    for text in [many, long] {
        let record = Record::new(Format::Mail, text);
        record.check(&["to:last body"], &["beyond"]);
        assert_eq!(record.index.facts.unindexed, [Unindexed::MailTooLarge]);
    }
}

#[test]
fn a_page_goes_on_after_an_endless_name() {
    let name = "a".repeat(200_000);
    let page = format!("<script></{name}</script>{name} <{name}>lantern");
    Record::new(Format::Html, page).check(&["aaa* lantern"], &["script"]);
}

#[test]
fn a_long_subject_is_cut_only_in_the_facts() {
    let record = Record::new(Format::Mail, format!("Subject: {}lantern\n\n", "ab ".repeat(332)));
    assert!(record.index.facts.subject.as_ref().unwrap().ends_with(" lant"));
    record.check(&["subject:\"ab lantern\""], &["subject:lant"]);
}

#[test]
fn words_stop_at_the_limit_without_making_not_wrong() {
    let text: String = (0..MAX_TERMS).map(|n| format!("{n} ")).collect();
    let mut record = Record::new(Format::Text, text);
    assert!((MAX_TERMS - 8..=MAX_TERMS).contains(&record.index.terms.len()));
    assert_eq!(record.index.facts.unindexed, [Unindexed::TooManyWords]);

    record.description.source = "pi".into();
    record.bytes.truncate(5000);
    record.index = index_within(&record.description, &record.bytes[..], 170).unwrap();
    assert!(record.index.terms.len() <= 170);
    record.check(&["5 name:sample source:pi date:2026 is:unindexed"], &["5 NOT 999"]);
    assert_eq!(record.verdict("5 NOT 999"), Verdict::NeedsBody);
}

#[test]
fn queries_stop_at_their_limits() {
    let nested = |depth| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    assert!(Query::parse(&nested(Query::MAX_DEPTH)).is_ok());
    for (query, message) in [
        (nested(Query::MAX_DEPTH + 1), "the query nests more than 32 deep"),
        ("NOT ".repeat(4000) + "a", "the query nests more than 32 deep"),
        ("to:(".repeat(4000), "the query nests more than 32 deep"),
        (nested(10_000), "the query is longer than 16384 bytes"),
    ] {
        let error = Query::parse(&query).unwrap_err();
        assert_eq!(error.message(), message);
        assert!(error.to_string().len() < 300);
    }
}
