//! What an investigator asks gives the same lines by trapdoors and through the index.

use peks::*;

use super::{anonymous, claiming};
use crate::world::{World, numbered};

const EVENTS: &str = r#"{"ts":1772539200,"level":"error","user":"mallory","http":{"status":403},"src":"10.1.2.3"}
{"ts":1772539201.5,"level":"info","msg":"level error seen","http":{"status":500},"src":"192.0.2.1"}
{"time":"2026-03-03T21:00:02+09:00","born":"1999-01-01T00:00:00Z","level":"ERROR","src":"2001:db8::7"}
"#;
const PAIRS: &str = "time=2026-03-03T12:00:03Z level=error msg=\"disk full\" src=10.200.0.1\n\
                     time=2026-03-03T12:00:04Z level=warn msg=\"level=error\" src=110.0.0.1\n";

#[test]
fn both_ways_find_just_these() {
    let mut world = World::local().enrolled();
    world.write("app.jsonl", EVENTS);
    world.write("pairs", PAIRS);
    world.put();
    let mut seoul = claiming("desk");
    seoul.timezone = Some("Asia/Seoul".parse().unwrap());
    let plain = "2026-03-03 21:00:01 level=error from 10.0.0.9:22\n\tat Main.run\n";
    anonymous(&world).put_with("plain.log", plain.as_bytes(), &seoul, |_| {}).unwrap();

    let cases: [(&str, &[&str]); 16] = [
        ("mallory 500", &[]),
        ("level=error", &["app.jsonl:1", "app.jsonl:3", "pairs:1", "plain.log:1"]),
        ("level=err*", &["app.jsonl:1", "app.jsonl:3", "pairs:1", "plain.log:1"]),
        ("level NOT level=error", &["app.jsonl:2", "pairs:2"]),
        ("http.status=500", &["app.jsonl:2"]),
        ("msg=\"disk full\"", &["pairs:1"]),
        ("msg=disk", &[]),
        ("10.0.0.0/8", &["app.jsonl:1", "pairs:1", "plain.log:1"]),
        ("10.128.0.0/9", &["pairs:1"]),
        ("src=10.0.0.0/8", &["app.jsonl:1", "pairs:1"]),
        ("2001:db8::/32", &["app.jsonl:3"]),
        ("date:2026-03-03T12:00:01Z", &["app.jsonl:2", "plain.log:1", "plain.log:2"]),
        ("date:2026-03-03T07:00:02..07:00:03-05:00", &["app.jsonl:3", "pairs:1"]),
        ("date:1999", &[]),
        ("is:verified level=warn", &["pairs:2"]),
        ("level NOT is:verified", &["plain.log:1"]),
    ];
    for _ in ["by trapdoors", "by the index"] {
        for (query, expected) in cases {
            // Each can be narrowed, so none needs leave to scan.
            assert_eq!(world.owner.search(query).unwrap().hits.len(), expected.len(), "{query}");
            assert_eq!(world.find(query), expected, "{query}");
        }
        world = world.indexed();
    }
}

#[test]
fn context_reaches_into_other_chunks() {
    for world in World::both_ways() {
        world.put_chunks(&[&numbered(1..4), &numbered(4..5), &numbered(5..6), &numbered(6..9)]);
        let mut options = SearchOptions::default();
        (options.lines_before, options.lines_after) = (2, 3);
        let query = Query::parse("4 OR 1 OR 8").unwrap();
        let hits = world.owner.search_with(&query, &options).unwrap().all().unwrap().hits;
        let around = |hit: &Hit| Vec::from_iter(hit.context.iter().map(|near| near.line.unwrap()));
        assert_eq!(
            Vec::from_iter(hits.iter().map(around)),
            [&[2, 3, 4][..], &[2, 3, 5, 6, 7], &[6, 7]]
        );
    }
}

#[test]
fn a_sender_decides_by_the_line_what_a_grant_could_only_by_the_chunk() {
    let mut world = World::served();
    let until = Timestamp::now() + jiff::SignedDuration::from_hours(1);
    assert!(matches!(world.owner.grant("root accepted", until), Err(Error::JoinsLines)));
    for harmless in ["rootlogin", "root OR admin", "source:gate root", "from:ann urgent"] {
        world.owner.grant(harmless, until).unwrap();
    }

    let rule = Query::parse("root accepted").unwrap();
    world.sender = anonymous(&world).with_keyword_if("rootlogin", rule).unwrap();
    world.sender.put("apart.log", &b"root refused\nann accepted\n"[..]).unwrap();
    world.sender.put("joined.log", &b"accepted root\n"[..]).unwrap();
    assert_eq!(world.find("rootlogin"), ["joined.log:1"]);
}
