//! From a document to its terms.

use std::io::{self, Read};

use zeroize::Zeroizing;

use crate::date::Period;
use crate::escapes::Unescaping;
use crate::extract::Extracted;
use crate::read::{self, Section, Sink};
use crate::stamp::Timekeeper;
use crate::term::Field;
use crate::words::{Splitter, fold};
use crate::{Date, Description, Facts, Rules, Terms, Unindexed, log, text_part};

/// The most terms that [`index`] gives a document.
pub const MAX_TERMS: usize = 500_000;
/// Only long words reach this before [`MAX_TERMS`].
const MAX_TERM_BYTES: usize = 24 << 20;
/// Room left at the limit: for a word in three fields, the date, the source, `is:unindexed` and the
/// three terms of a mail.
const RESERVED_TERMS: usize = 3 + Period::ALL.len() + 2 + 3;

/// The values of the terms `is:unindexed`, `is:mail` and `has:attachment`.
pub(crate) const UNINDEXED: &str = "unindexed";
pub(crate) const MAIL: &str = "mail";
pub(crate) const ATTACHMENT: &str = "attachment";
/// That of `is:verified`, which every signed record has.
pub(crate) const VERIFIED: &str = "verified";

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

/// Like [`index`] with a lower limit of terms (at least 12), for a scheme in which they cost more.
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
    Ok((index, writer.filter(|writer| !writer.is_full()).map(text_part::Writer::finish)))
}

/// Like [`index_within`], for a document whose text has been extracted.
///
/// # Errors
///
/// If the text is malformed, as that of a stranger's record may be.
pub fn index_extracted(
    description: &Description,
    extracted: &Extracted,
    max_terms: usize,
) -> io::Result<Index> {
    let mut collector = Collector::new(description, max_terms);
    let mut sink = Unescaping::new(description.rules, &mut collector);
    text_part::read(description, &extracted.text[..], &mut sink)?;
    Ok(collector.finish(description, extracted.facts.clone()))
}

/// It is not generic, so that the parsers are compiled once, here, and not for each caller's reader.
fn collect(
    description: &Description,
    body: &mut dyn Read,
    max_terms: usize,
    writer: Option<&mut text_part::Writer>,
) -> io::Result<Index> {
    let mut collector = Collector::new(description, max_terms);
    let facts = if description.has_lines() {
        collector.log(description, &mut *body)?
    } else {
        let mut sink = Unescaping::new(description.rules, &mut collector);
        match writer {
            Some(writer) => read::body(description, body, &mut (&mut sink, writer))?,
            None => read::body(description, body, &mut sink)?,
        }
    };
    // Indexing may have stopped early, but the reader may be storing what passes through it.
    io::copy(body, &mut io::sink())?;
    Ok(collector.finish(description, facts))
}

struct Collector {
    splitter: Splitter,
    kept: Kept,
}

impl Collector {
    /// One that has read the description.
    fn new(description: &Description, max_terms: usize) -> Self {
        let limit = max_terms.min(MAX_TERMS).saturating_sub(RESERVED_TERMS);
        let kept = Kept { terms: Terms::new(), limit, overflowed: false };
        let mut collector = Self { splitter: Splitter::with_variants(description.rules), kept };
        read::description(description, &mut collector);
        if !description.keywords_only {
            // A grant can know a mail only by the folders that it came in.
            for label in description.labels.iter().take(description.folder_labels) {
                collector.passage(Section::Label, label);
            }
        }
        collector
    }

    fn finish(self, description: &Description, mut facts: Facts) -> Index {
        let Kept { mut terms, overflowed, .. } = self.kept;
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
        if description.is_mail() && !description.keywords_only && description.rules > Rules::V1 {
            terms.insert(Field::Is, MAIL);
            if facts.has_attachment() {
                terms.insert(Field::Has, ATTACHMENT);
            }
            if let Some(id) = facts.message_id() {
                terms.insert(Field::MessageId, id);
            }
        }
        Index { terms, facts }
    }

    fn log(&mut self, description: &Description, body: impl Read) -> io::Result<Facts> {
        let mut facts = Facts::new(description.date);
        if description.clock.is_some() {
            facts =
                Facts { offset: Some(0), ..Facts::new(Timekeeper::new(description).fallback(0)) };
        }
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
            self.passage(Section::Body, &line.meant.text);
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
