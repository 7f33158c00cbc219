//! The instant of each line of a log.

use peks_text::log::last_stamp;
use peks_text::{Clock, Description, Format};

use crate::{Record, parse, today};

fn described(format: Option<&str>) -> Description {
    let mut description = Description::new(Format::Log, "app.log", today());
    let zone = "America/New_York".parse().unwrap();
    description.clock = Some(Clock::new(zone, format.map(|format| format.parse().unwrap())));
    description
}

/// The time in UTC of each line, as it was written in New York.
fn times(log: &str, format: Option<&str>) -> Vec<String> {
    let hits = Record::described(described(format), log).hits("name:app");
    hits.iter().map(|hit| hit.date.to_string()).collect()
}

#[test]
fn every_spelling_of_one_instant_is_read_as_that() {
    for line in [
        "2026-03-03T17:04:05Z a",
        "2026-03-04T02:04:05.123456+09:00 a",
        "2026-03-03 12:04:05,123 INFO a",
        "2026-03-03 22:34:05 +0530 a",
        "2026-03-03 17:04:05 UTC a",
        "2026/03/03 12:04:05 [error] a",
        "2026-Mar-03 12:04:05.5 a",
        "20260303T170405Z a",
        "20260303-12:4:5:606|Step|a",
        "260303 120405 148 INFO a",
        "<34>1 2026-03-03T17:04:05Z pi a",
        "Mar  3 12:04:05 pi a",
        "Mar 03 12:04:05.123456 pi a",
        "Mar 03, 2026 12:04:05 PM org.example.Main a",
        "Tue Mar  3 17:04:05 UTC 2026 a",
        "[Tue Mar 03 12:04:05 2026] [notice] a",
        "Tue, 03 Mar 2026 17:04:05 GMT a",
        "03-Mar-2026 12:04:05.123 INFO a",
        "03.03.2026 12:04:05 a",
        "192.0.2.1 - - [03/Mar/2026:10:04:05 -0700] a",
        "03-03 12:04:05.811  1702  2395 D a",
        "[03.03 12:04:05] a",
        "I0303 12:04:05.123456 a",
        "1772557445 a",
        "1772557445.123 a",
        "[1772557445123] a",
        "type=SYSCALL msg=audit(1772557445.123:42): a",
        "2026-03-03\u{a0}12:04:05 a",
        "level=info due=2020-01-01T00:00:00Z ts=2026-03-03T17:04:05Z",
        r#"{"born":"1999-01-01T00:00:00Z","@timestamp":"2026-03-03T17:04:05Z"}"#,
        r#"{"time":1772557445123}"#,
        r#"{"MESSAGE":"at 2020-01-01 00:00:00","__REALTIME_TIMESTAMP":"1772557445123456"}"#,
    ] {
        assert_eq!(times(line, None), ["2026-03-03T17:04:05"], "{line}");
    }
}

#[test]
fn what_only_looks_like_a_stamp_leaves_the_time_of_the_file() {
    for line in [
        "order 1772557445 shipped",
        "4000000000 bytes free",
        "2026-02-30T00:00:00 a",
        "03/04/2026 12:04:05 could be either month",
        r#"{"born":"1999-01-01T00:00:00Z"}"#,
    ] {
        assert_eq!(times(line, None), ["2026-03-10T13:00:00"], "{line}");
    }
}

#[test]
fn a_format_reads_the_rest() {
    let line = "INFO 03/04/2026 12:04:05 a";
    assert_eq!(times(line, Some("%m/%d/%Y %H:%M:%S")), ["2026-03-04T17:04:05"]);
    assert_eq!(times(line, Some("%d/%m/%Y %H:%M:%S")), ["2026-04-03T16:04:05"]);
    assert!("%H:%M".parse::<peks_text::TimeFormat>().is_err());
}

#[test]
fn a_line_without_a_stamp_has_the_time_of_the_event_above_even_in_another_chunk() {
    let first = "2026-03-03T17:04:05Z failed\n\tat Main.run\n";
    assert_eq!(times(first, None), ["2026-03-03T17:04:05"; 2]);

    let mut next = described(None);
    next.clock.as_mut().unwrap().carried = last_stamp(&described(None), first.as_bytes());
    let chunk = Record::described(next, "\tat Main.main\n2026-03-04T00:00:00Z b\n");
    assert_eq!(chunk.lines("date:2026-03-03T17:04Z"), [1]);
}

#[test]
fn the_hour_that_is_repeated_is_passed_through_twice() {
    let log =
        ["01:30", "01:59", "01:10", "01:45", "02:00"].map(|at| format!("2025-11-02 {at}:00 a\n"));
    let expected =
        ["05:30", "05:59", "06:10", "06:45", "07:00"].map(|at| format!("2025-11-02T{at}:00"));
    assert_eq!(times(&log.concat(), None), expected);

    // An index asks for single lines.
    let record = Record::described(described(None), log.concat());
    let (description, facts) = (&record.description, &record.index.facts);
    let hits =
        parse("a").hits_on_lines(description, facts, &mut &record.bytes[..], &|line| line == 3);
    assert_eq!(hits.unwrap()[0].date.to_string(), expected[3]);
}

#[test]
fn a_query_is_in_its_readers_zone_unless_it_has_an_offset() {
    let log = Record::described(described(None), "2026-03-03 18:30:00 a\n");
    log.check(
        &[
            "date:2026-03-04",
            "date:2026-03-04T00:30",
            "date:2026-03-03Z",
            "date:2026-03-03T23:30Z",
            "date:2026-03-03T18:00..19:00-05:00",
            "date:2026-03-04T08:30+0900",
        ],
        &["date:2026-03-03", "date:2026-03-04Z", "date:2026-03-03T18:30"],
    );
}
