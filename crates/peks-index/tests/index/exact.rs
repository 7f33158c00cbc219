//! The cases in which tantivy's defaults would be inexact, and documents too large for one doc.

use peks_text::{Date, Description, Format, Query};

use crate::{Desk, Record, check, content};

#[test]
fn a_phrase_ends_in_any_of_hundreds_of_words_that_begin_so() {
    let log: String =
        (0..400).map(|n| format!("grey heron{n}\nheron{n} grey\ngrey x heron{n}\n")).collect();
    let records = [Record::new(1, Format::Log, log)];
    let desk = Desk::with(&records);
    let snapshot = desk.snapshot();
    assert_eq!(check(&snapshot, &records, "\"grey heron*\""), 400);
    assert_eq!(check(&snapshot, &records, "\"grey x heron1*\""), 111);
    assert_eq!(check(&snapshot, &records, "\"x grey heron*\""), 0);
    assert_eq!(check(&snapshot, &records, "NOT \"grey heron*\""), 800);
}

#[test]
fn no_word_is_too_long() {
    let lengths = [40, 129, Query::MAX_LEN - 1, Query::MAX_LEN, Query::MAX_LEN + 1, 70_000];
    let record =
        |(position, len)| Record::new(position, Format::Text, format!("a {} b", "x".repeat(len)));
    let records: Vec<_> = (1..).zip(lengths).map(record).collect();
    let desk = Desk::with(&records);
    let snapshot = desk.snapshot();
    for len in &lengths[..4] {
        assert_eq!(check(&snapshot, &records, &"x".repeat(*len)), 1);
    }
    assert_eq!(check(&snapshot, &records, &format!("{}*", "x".repeat(Query::MAX_LEN - 1))), 4);
    assert_eq!(check(&snapshot, &records, "\"a b\""), 0);
}

#[test]
fn no_phrase_reaches_from_one_passage_into_the_next() {
    let mail = "From: ann\nTo: bob\nCc: cy\nSubject: dates\n\nfigs\n";
    let records = [Record::new(1, Format::Mail, mail), Record::new(2, Format::Log, "ann\nbob\n")];
    let desk = Desk::with(&records);
    let snapshot = desk.snapshot();
    for phrase in ["\"ann bob\"", "to:\"bob cy\"", "\"dates figs\"", "\"dates f*\""] {
        assert_eq!(check(&snapshot, &records, phrase), 0);
    }
    assert_eq!(check(&snapshot, &records, "from:ann to:cy subject:dates figs"), 1);
}

#[test]
fn a_logs_description_counts_for_each_of_its_lines() {
    let log = |position, name: &str, source: &str| {
        let mut description = Description::new(Format::Log, name, Date::MIN);
        description.source = source.into();
        description.keywords = vec![format!("{source} rack")];
        Record::described(position, description, "disk full\n\ndisk fine\n")
    };
    let records = [log(1, "a.log", "pi"), log(2, "b.log", "Pi-2"), log(3, "b.log", "")];
    let desk = Desk::with(&records);
    let snapshot = desk.snapshot();
    for (query, hits) in [
        ("source:pi", 2),
        ("source:pi* full", 2),
        ("name:b NOT source:pi-2", 2),
        ("\"pi rack\" fine", 1),
        ("NOT rack", 0),
    ] {
        assert_eq!(check(&snapshot, &records, query), hits, "{query}");
    }
}

#[test]
fn a_long_text_is_one_hit_whichever_of_its_docs_have_the_words() {
    // Few long words make a long text quickly. Each has a number of its own.
    let word = |number: usize| format!("w{number}{}", "x".repeat(500));
    let words: Vec<_> = (0..9000).map(word).collect();
    let records =
        [Record::new(1, Format::Text, words.join(" ")), Record::new(2, Format::Text, word(0))];
    let desk = Desk::with(&records);
    let snapshot = desk.snapshot();
    assert_eq!(content(&snapshot, 1).unwrap(), records[0].body);

    let [first, last] = [word(0), word(8999)];
    assert_eq!(check(&snapshot, &records, &format!("{first} {last}")), 1);
    assert_eq!(check(&snapshot, &records, &format!("{first} NOT {last}")), 1);
    // The first doc ends among these.
    let mut len = 0;
    let seam = words.iter().position(|word| {
        len += word.len() + 1;
        len > 4 << 20
    });
    for start in [30, 15, 0].map(|before| seam.unwrap() - before) {
        assert_eq!(
            check(&snapshot, &records, &format!("\"{}\"", words[start..][..32].join(" "))),
            1
        );
    }
}

#[test]
fn content_of_every_length_comes_back() {
    let lengths = [0, 1, 16 << 10, (16 << 10) + 1, (256 << 10) - 1, 256 << 10, (512 << 10) + 1];
    let record = |(position, len)| Record::new(position, Format::Text, " ".repeat(len));
    let records: Vec<_> = (1..).zip(lengths).map(record).collect();
    let desk = Desk::with(&records);
    let snapshot = desk.snapshot();
    for record in &records {
        assert!(content(&snapshot, record.position).unwrap() == record.body);
    }
}
