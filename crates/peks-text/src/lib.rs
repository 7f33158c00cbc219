//! Documents to keywords, and the query language that finds them again.
//!
//! A sender [describes](Description) a document and [indexes](index) it. The
//! owner answers a [`Query`] in three steps, each dearer than the last: a server
//! narrows by the [`Plan`], a record's header [decides](Query::decide) most
//! candidates, and the body gives the [hits](Query::hits) of the rest. For a mail,
//! the sender can [keep the text](index_with_text) that it indexed, which gives
//! [the same hits](Query::hits_in_text) without the body. An owner who keeps an
//! inverted index fills it through a [`WordSink`], and [evaluates](Query::evaluate)
//! queries on its sets. The text of PDFs, archives and their like is [`extract`]ed first. This crate
//! holds no cryptography and reads no file. Only a query with a date asks for the time and its zone.
//!
//! This crate is internal to lattice-peks. Apart from the types that `peks` re-exports, its API may
//! change in any release.
//!
//! ```
//! use peks_text::{Date, Description, Query, Verdict, detect, index};
//!
//! let mail = b"From: billing@example.org\nSubject: Invoice\n\nThe lantern is paid for.\n";
//! let format = detect("1.eml", mail, None).format;
//! let description = Description::new(format, "1.eml", Date::new(2026, 3, 3, 12, 0, 0).unwrap());
//! let index = index(&description, &mail[..])?;
//! let has = |term: &_| index.terms.contains(term);
//!
//! let words = Query::parse("subject:invoice LANTERN NOT overdue")?;
//! assert!(words.plan()?.admits(has));
//! assert_eq!(words.decide(&description, &index.facts, has), Verdict::Yes);
//!
//! let phrase = Query::parse("\"is paid\"")?;
//! assert_eq!(phrase.decide(&description, &index.facts, has), Verdict::NeedsBody);
//! let hit = &phrase.hits(&description, &index.facts, &mail[..])?[0];
//! assert_eq!(&hit.text[hit.highlights[0].clone()], "is paid");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod date;
mod detect;
mod document;
mod encoding;
mod escapes;
pub mod extract;
pub mod folder;
mod html;
mod index;
pub mod log;
pub mod mail;
pub mod mbox;
mod query;
mod read;
mod rules;
mod stamp;
mod state;
mod structure;
mod term;
mod text_part;
mod unindexed;
mod word_sink;
mod words;

pub use date::Date;
pub use detect::{Detected, HEAD_LEN, detect};
pub use document::{Description, Facts, Format, MailFacts};
pub use encoding::{Encoding, UnknownEncoding};
pub use index::{Index, MAX_TERMS, index, index_extracted, index_with_text, index_within};
pub use query::{
    Criterion, DateRange, Hit, Inexact, Node, ParseError, Plan, Provenance, Query, Sets, StateTest,
    Verdict, Words,
};
pub use read::head;
pub use rules::Rules;
pub use stamp::{Clock, TimeFormat, Zone};
pub use state::{Flag, Flags, Placement, State, Tag};
pub use structure::field_of;
pub use term::{Field, Term, Terms};
pub use text_part::MAX_TEXT_LEN;
pub use unindexed::Unindexed;
pub use word_sink::{WordSink, words_of_body, words_of_description, words_of_text};
pub use words::{fold, words};
