use peks_text::log::{MAX_CHUNK_LEN, line_ends, next_chunk};
use peks_text::{Description, Encoding, Format, Unindexed, Verdict};

use crate::{Record, today, utf16};

/// A log as it is stored: each chunk, with the number of lines before it.
fn chunks(mut log: &[u8]) -> Vec<(u64, Record)> {
    let mut description = Description::new(Format::Log, "app.log", today());
    description.encoding = Encoding::from_bom(log).unwrap_or_default();
    let mut records = Vec::new();
    let mut line = 0;
    while let Some(chunk) = next_chunk(log, description.encoding, true) {
        assert!(chunk.len <= MAX_CHUNK_LEN);
        records.push((line, Record::described(description.clone(), &log[..chunk.len])));
        description.continues_line = chunk.cut;
        line += chunk.line_ends;
        log = &log[chunk.len..];
    }
    assert!(log.is_empty());
    records
}

fn lines(chunks: &[(u64, Record)], query: &str) -> Vec<u64> {
    let of = |(before, record): &(u64, Record)| {
        record.lines(query).iter().map(|line| before + line).collect::<Vec<_>>()
    };
    chunks.iter().flat_map(of).collect()
}

#[test]
fn repeated_and_unfinished_lines_are_kept_without_their_ends() {
    let log = Record::new(Format::Log, "ping\r\nping\r\npong");
    assert_eq!(log.lines("ping"), [1, 2]);
    assert_eq!(log.lines("pong"), [3]);
    assert_eq!(log.hits("ping")[0].text, "ping");
}

#[test]
fn blank_lines_are_counted_but_are_neither_hits_nor_dates() {
    let log = Record::new(Format::Log, "Mar  3 12:00:00 a\n\n \t\r\nMar  3 12:00:01 b\n\n");
    assert_eq!(log.lines("NOT a"), [4]);
    assert_eq!(log.index.facts.last.day(), (2026, 3, 3));
}

#[test]
fn carriage_returns_alone_end_no_line_and_are_reported() {
    let old_style = Record::new(Format::Log, "one\rtwo\r");
    assert_eq!(old_style.lines("two"), [1]);
    assert_eq!(old_style.index.facts.unindexed, [Unindexed::NoLineFeeds]);
    Record::new(Format::Log, "50%\r100%\ndone\r").check(&["50 100"], &["is:unindexed"]);
}

#[test]
fn operators_apply_to_each_line() {
    let log = Record::new(Format::Log, "disk ok\ndisk failed\n");
    assert_eq!(log.lines("disk NOT failed"), [1]);
    assert_eq!(log.lines("name:sample NOT ok"), [2]);
    log.check(&[], &["ok failed", "\"ok disk\""]);
    assert_eq!(log.verdict("disk"), Verdict::NeedsBody);
    assert_eq!(log.verdict("disk fan"), Verdict::No);
}

#[test]
fn a_growing_log_waits_for_the_end_of_its_line() {
    let utf8 = Encoding::default();
    assert_eq!(next_chunk(b"one", utf8, false), None);
    assert_eq!(next_chunk(b"", utf8, true), None);
    assert_eq!(next_chunk(b"one\ntw", utf8, false).unwrap().len, 4);
    assert_eq!(next_chunk(b"one\ntw", utf8, true).unwrap().len, 6);
}

#[test]
fn chunks_end_at_line_ends_in_every_encoding() {
    // In UTF-16 these letters hold the byte of a line feed, also next to a zero.
    let text: String = (1..=9000).map(|n| format!("上Āਊ\u{100} entry{n}\r\n")).collect();
    for bytes in
        [text.clone().into(), utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes)]
    {
        assert_eq!(line_ends(&bytes, Encoding::from_bom(&bytes).unwrap_or_default()).count(), 9000);
        let chunks = chunks(&bytes);
        assert!(chunks.len() > 1);
        assert_eq!(lines(&chunks, "entry1 OR entry9000 OR NOT 上 OR is:unindexed"), [1, 9000]);
    }
}

#[test]
fn a_line_longer_than_a_chunk_is_marked_and_keeps_the_count() {
    let text = format!("first\nhead {} tail\nlast\n", "wordy ".repeat(60_000));
    for bytes in [text.clone().into(), utf16(&text, u16::to_le_bytes)] {
        let chunks = chunks(&bytes);
        assert!(chunks[1..].iter().all(|(_, c)| c.index.facts.unindexed == [Unindexed::LongLine]));
        let unchunked = [(0, Record::new(Format::Log, &bytes))];
        for log in [&chunks[..], &unchunked] {
            assert_eq!(lines(log, "last"), [3]);
            assert_eq!(lines(log, "is:unindexed"), [2]);
            assert_eq!(lines(log, "head OR wordy"), [2]);
            assert_eq!(lines(log, "tail OR w OR wo OR wor OR word"), [0; 0]);
        }
    }
}

#[test]
fn only_the_damaged_line_is_unindexed() {
    let log = Record::new(Format::Log, b"fine\nbad \xFF byte\n");
    assert_eq!(log.lines("is:unindexed byte"), [2]);
    assert_eq!(log.lines("NOT is:unindexed"), [1]);
}

#[test]
fn each_line_has_its_own_date() {
    for (line, date) in [
        ("2026-03-03T12:30:05.123+09:00 a", "2026-03-03T12:30:05"),
        ("[INFO] 2025-12-31 23:59:60,5 a", "2025-12-31T23:59:59"),
        ("\x1b[2m2026/01/02 03:04:05\x1b[0m a", "2026-01-02T03:04:05"),
        ("<34>1 2026-03-03T01:02:03Z pi a", "2026-03-03T01:02:03"),
        (r#"{"msg":"a","time":"2026-03-03T01:02:03Z"}"#, "2026-03-03T01:02:03"),
        ("Mar  3 12:00:00 pi a", "2026-03-03T12:00:00"),
        ("Mar 11 01:00:00 pi a", "2026-03-11T01:00:00"),
        ("<13>Dec 31 23:00:00 pi a", "2025-12-31T23:00:00"),
        ("Feb 29 08:00:00 pi a", "2024-02-29T08:00:00"),
        ("[Sat Jul 04 04:47:44.25 2015] a", "2015-07-04T04:47:44"),
        ("192.0.2.1 - - [09/Oct/2020:13:55:36 -0700] a", "2020-10-09T13:55:36"),
        ("2026-02-30T00:00:00 a", "2026-03-10T09:00:00"),
        ("a", "2026-03-10T09:00:00"),
    ] {
        let log = Record::new(Format::Log, line);
        assert_eq!(log.hits(&format!("a date:{date}"))[0].date.to_string(), date, "{line}");
    }
}

#[test]
fn an_afternoon_of_one_device_can_be_asked_for() {
    let mut description = Description::new(Format::Log, "syslog", today());
    description.source = "Pump-7.example.org".into();
    let log = Record::described(
        description,
        "Mar  3 11:59:59 a\nMar  3 12:00:00 b\nMar  4 13:00:00 c\nMar  3 18:00:59 d\nFeb  1 13:00:00 e",
    );
    assert_eq!(log.lines("source:pump-7.example.org date:2026-03-03T12:00..18:00"), [2, 4]);
    assert_eq!(log.lines("source:pump* date:..2026-02"), [5]);
    log.check(&[], &["source:pump", "date:2026-02-15"]);
    let facts = &log.index.facts;
    assert_eq!((facts.first.day(), facts.last.day()), ((2026, 2, 1), (2026, 3, 4)));
}
