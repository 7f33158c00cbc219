//! The crate as the library uses it: detect, index, plan, decide, read.

mod escapes;
mod formats;
mod limits;
mod logs;
mod mail;
mod mbox;
mod property;
mod queries;
mod spellings;
mod stamps;
mod structure;
mod text_part;
mod words;

use std::io::{self, Read};

use peks_text::mail::Mail;
use peks_text::{Date, Description, Format, Hit, Index, MAX_TERMS, Query, Rules, Term, Verdict};
use peks_text::{Unindexed, detect, index_with_text};

/// The date of a file that gives none.
fn today() -> Date {
    Date::new(2026, 3, 10, 9, 0, 0).unwrap()
}

/// The query of a reader in Berlin, at noon of [`today`].
#[track_caller]
fn parse(query: &str) -> Query {
    let zone = jiff::tz::TimeZone::fixed(jiff::tz::offset(1));
    let now = jiff::civil::datetime(2026, 3, 10, 12, 0, 0, 0).to_zoned_datetime(zone).unwrap();
    Query::parse_at(query, &now).unwrap()
}

/// A document with its index.
struct Record {
    description: Description,
    bytes: Vec<u8>,
    index: Index,
    text_part: Option<Vec<u8>>,
}

impl Record {
    fn described(description: Description, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref().to_vec();
        let (index, text_part) = index_with_text(&description, &bytes[..], MAX_TERMS).unwrap();
        // Beyond its limits, the text part has less of a mail than a reader is shown.
        if let Some(text) =
            text_part.as_ref().filter(|_| !index.facts.unindexed.contains(&Unindexed::MailTooLarge))
        {
            let mut extract = Mail::from_text(&description, &text[..]).unwrap();
            extract.is_extract = false;
            assert!(
                extract == Mail::read(&description, &bytes),
                "the text part shows another mail"
            );
        }
        Self { description, bytes, index, text_part: text_part.map(|text| text.to_vec()) }
    }

    fn new(format: Format, bytes: impl AsRef<[u8]>) -> Self {
        Self::described(Description::new(format, "sample", today()), bytes)
    }

    /// As the first release sealed it.
    fn by_first_rules(format: Format, bytes: impl AsRef<[u8]>) -> Self {
        let mut description = Description::new(format, "sample", today());
        description.rules = Rules::V1;
        Self::described(description, bytes)
    }

    fn detected(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let detected = detect(name, bytes.as_ref(), None);
        let mut description = Description::new(detected.format, name, today());
        description.encoding = detected.encoding;
        Self::described(description, bytes)
    }

    fn verdict(&self, query: &str) -> Verdict {
        let has = |term: &Term| self.index.terms.contains(term);
        parse(query).decide(&self.description, &self.index.facts, has)
    }

    /// The hits in the body, having checked that plan, header and text part agree with them.
    #[track_caller]
    fn hits(&self, text: &str) -> Vec<Hit> {
        let query = parse(text);
        let hits = query.hits(&self.description, &self.index.facts, &self.bytes[..]).unwrap();
        if let Some(part) = &self.text_part {
            let in_text = query.hits_in_text(&self.description, &self.index.facts, &part[..]);
            assert_eq!(in_text.unwrap(), hits, "the text part answers {text} differently");
        }
        if let Ok(plan) = query.plan() {
            let admitted = plan.admits(|term| self.index.terms.contains(term));
            assert!(admitted || hits.is_empty(), "the plan of {text} excludes a hit");
            if plan.inexact.is_none() && self.description.format != Format::Log {
                assert_eq!(admitted, !hits.is_empty(), "the plan of {text} is not exact");
            }
        }
        match self.verdict(text) {
            Verdict::Yes => assert_eq!(hits.len(), 1, "the header accepts {text}"),
            Verdict::No => assert_eq!(hits, [], "the header rejects {text}"),
            Verdict::NeedsBody => {}
        }
        hits
    }

    /// The numbers, from 1, of the lines that match.
    #[track_caller]
    fn lines(&self, query: &str) -> Vec<u64> {
        self.hits(query).iter().map(|hit| hit.line.unwrap() + 1).collect()
    }

    #[track_caller]
    fn check(&self, found: &[&str], missed: &[&str]) {
        for query in found {
            assert!(!self.hits(query).is_empty(), "{query} must find it");
        }
        for query in missed {
            assert!(self.hits(query).is_empty(), "{query} must not find it");
        }
    }
}

/// A reader that gives one byte at a time.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
}
