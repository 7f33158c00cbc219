//! Each format as a sender reads it and its owner then searches it.

mod archives;
mod mail;
mod office;
mod pdf;
mod texts;

use std::io::Cursor;

use peks_extract::InProcess;
use peks_text::extract::{Extracted, extract, is_needed};
use peks_text::mail::Mail;
use peks_text::{Date, Description, Hit, Index, MAX_TERMS, Query, Unindexed, Verdict};
use peks_text::{detect, index_extracted};

struct Record {
    description: Description,
    extracted: Extracted,
    index: Index,
}

impl Record {
    /// The name has no ending, since a format is known by its content.
    #[track_caller]
    fn of(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let mut description = Description::new(detect("", bytes, None).format, "sample", Date::MIN);
        assert!(is_needed(&description, bytes), "it is not recognised");
        let extracted = extract(&mut description, &mut Cursor::new(bytes), &InProcess, None);
        let extracted = extracted.unwrap().unwrap();
        let index = index_extracted(&description, &extracted, MAX_TERMS).unwrap();
        Self { description, extracted, index }
    }

    /// The hit in the text, having checked that the terms agree with it.
    #[track_caller]
    fn hit(&self, text: &str) -> Option<Hit> {
        let query = Query::parse(text).unwrap();
        let facts = &self.index.facts;
        let hits = query.hits_in_text(&self.description, facts, &self.extracted.text[..]);
        let hit = hits.unwrap().pop();
        let has = |term: &_| self.index.terms.contains(term);
        assert!(hit.is_none() || query.plan().iter().all(|plan| plan.admits(has)), "{text}");
        let wrong = if hit.is_some() { Verdict::No } else { Verdict::Yes };
        assert_ne!(query.decide(&self.description, facts, has), wrong, "{text}");
        hit
    }

    #[track_caller]
    fn check(&self, found: &[&str], missed: &[&str]) -> &Self {
        for query in found {
            assert!(self.hit(query).is_some(), "{query} must find {:?}", self.shown().text);
        }
        for query in missed {
            assert!(self.hit(query).is_none(), "{query} must not find {:?}", self.shown().text);
        }
        self
    }

    #[track_caller]
    fn is_marked(&self, reasons: &[Unindexed]) -> &Self {
        assert_eq!(self.index.facts.unindexed, reasons);
        self
    }

    fn shown(&self) -> Mail {
        Mail::from_text(&self.description, &self.extracted.text[..]).unwrap()
    }
}

/// A file that LibreOffice has saved, from the flat OpenDocument of the same name.
fn saved(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/saved/{name}")).unwrap()
}
