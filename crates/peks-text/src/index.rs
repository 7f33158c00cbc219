//! From a document to its terms.

use std::io::{self, Read};

use zeroize::Zeroizing;

use crate::date::Period;
use crate::read::{self, Section, Sink};
use crate::term::Field;
use crate::words::{Splitter, fold};
use crate::{Date, Description, Facts, Terms, Unindexed, log, text_part};

/// The most terms that [`index`] gives a document.
pub const MAX_TERMS: usize = 500_000;
/// Only long words reach this before [`MAX_TERMS`].
const MAX_TERM_BYTES: usize = 24 << 20;
/// Room left at the limit: for a word in two fields, the date, the source and `is:unindexed`.
const RESERVED_TERMS: usize = 2 + Period::ALL.len() + 2;

/// The value of the term `is:unindexed`.
pub(crate) const UNINDEXED: &str = "unindexed";

/// What a document is found by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Index {
    /// Its distinct terms, to be encrypted as keywords.
    pub terms: Terms,
    /// What to keep in its header, beside its description.
    pub facts: Facts,
}

/// Indexes a document of any size in bounded memory.
///
/// It always reads `body` to the end, so the reader can store what passes through it.
///
/// # Errors
///
/// Only those of `body`. What is malformed or over a limit is indexed as far as
/// it can be, and noted in [`Facts::unindexed`].
pub fn index(description: &Description, body: impl Read) -> io::Result<Index> {
    index_within(description, body, MAX_TERMS)
}

/// Like [`index`] with a lower limit of terms (at least 8), for a scheme in which they cost more.
pub fn index_within(
    description: &Description,
    mut body: impl Read,
    max_terms: usize,
) -> io::Result<Index> {
    collect(description, &mut body, max_terms, None)
}

/// Like [`index_within`], and in the same pass encodes the passages that it indexes. From this
/// *text part*, [`Query::hits_in_text`](crate::Query::hits_in_text) finds hits without the body.
///
/// Only a mail has a text part, and only if its text is searched and takes at most
/// [`MAX_TEXT_LEN`](crate::MAX_TEXT_LEN) bytes.
pub fn index_with_text(
    description: &Description,
    mut body: impl Read,
    max_terms: usize,
) -> io::Result<(Index, Option<Zeroizing<Vec<u8>>>)> {
    let has_text_part = description.is_mail() && !description.keywords_only;
    let mut writer = has_text_part.then(text_part::Writer::new);
    let index = collect(description, &mut body, max_terms, writer.as_mut())?;
    Ok((index, writer.and_then(text_part::Writer::finish)))
}

/// The text part that [`index_with_text`] gives, without the terms.
pub fn text_part_of(
    description: &Description,
    body: impl Read,
) -> io::Result<Option<Zeroizing<Vec<u8>>>> {
    Ok(index_with_text(description, body, 0)?.1)
}

/// It is not generic, so that the parsers are compiled once, here, and not for each caller's reader.
fn collect(
    description: &Description,
    mut body: &mut dyn Read,
    max_terms: usize,
    writer: Option<&mut text_part::Writer>,
) -> io::Result<Index> {
    let mut collector = Collector {
        splitter: Splitter::default(),
        kept: Kept {
            terms: Terms::new(),
            limit: max_terms.min(MAX_TERMS).saturating_sub(RESERVED_TERMS),
            overflowed: false,
        },
    };
    read::description(description, &mut collector);
    let mut facts = if description.has_lines() {
        collector.log(description, &mut body)?
    } else if let Some(writer) = writer {
        read::body(description, &mut body, &mut (&mut collector, writer))?
    } else {
        read::body(description, &mut body, &mut collector)?
    };
    // Indexing may have stopped early, but the reader may be storing what passes through it.
    io::copy(&mut body, &mut io::sink())?;

    let Kept { mut terms, overflowed, .. } = collector.kept;
    facts.note(overflowed.then_some(Unindexed::TooManyWords));
    // These bypass the limit, which left room for them, so even a full record has them.
    if !description.keywords_only {
        for period in Period::ALL {
            terms.insert(Field::Date, &period.name(facts.first));
        }
        if !description.source.is_empty() {
            terms.insert(Field::Source, &fold(&description.source));
        }
        if !facts.unindexed.is_empty() {
            terms.insert(Field::Is, UNINDEXED);
        }
    }
    Ok(Index { terms, facts })
}

struct Collector {
    splitter: Splitter,
    kept: Kept,
}

impl Collector {
    fn log(&mut self, description: &Description, body: impl Read) -> io::Result<Facts> {
        let mut facts = Facts::new(description.date);
        facts.note(description.continues_line.then_some(Unindexed::LongLine));
        let mut previous: Option<Date> = None;
        log::for_each_line(description, body, |line| {
            if previous.is_none() {
                facts.first = line.date;
                facts.last = line.date;
            }
            // A log is found by the day of each line. Lines in a row mostly share theirs.
            let is_new_day = previous.is_none_or(|date| date.day() != line.date.day());
            previous = Some(line.date);
            if is_new_day {
                for period in Period::ALL {
                    self.kept.add(&[Field::Date], &period.name(line.date));
                }
            }
            facts.first = facts.first.min(line.date);
            facts.last = facts.last.max(line.date);
            facts.note(line.fault);
            self.passage(Section::Body, line.text);
        })?;
        Ok(facts)
    }
}

impl Sink for Collector {
    fn piece(&mut self, section: Section, text: &str) {
        if !self.kept.overflowed {
            self.splitter.push(text, &mut |word, _| self.kept.add(section.fields(), word));
        }
    }

    fn end(&mut self, section: Section) {
        self.splitter.finish(&mut |word, _| self.kept.add(section.fields(), word));
    }
}

/// The terms up to the limit.
struct Kept {
    terms: Terms,
    limit: usize,
    overflowed: bool,
}

impl Kept {
    fn add(&mut self, fields: &[Field], value: &str) {
        self.overflowed |= self.terms.len() > self.limit || self.terms.byte_len() > MAX_TERM_BYTES;
        if !self.overflowed {
            for &field in fields {
                self.terms.insert(field, value);
            }
        }
    }
}
