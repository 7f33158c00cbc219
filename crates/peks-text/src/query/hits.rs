//! Answers a query from a record's body or text part, with text to show for each hit.

use std::io::{self, Read};
use std::ops::Range;

use super::decide::Known;
use super::matcher::Matcher;
use super::snippet::SnippetReader;
use super::{Query, Verdict};
use crate::escapes::Unescaping;
use crate::read::{self, Section, Sink};
use crate::term::Field;
use crate::words::Span;
use crate::{Date, Description, Facts, Rules, Unindexed, log, text_part};

/// A document, or a line of a log, that satisfies a query.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// For a log, how many lines end before this one in the body.
    pub line: Option<u64>,
    /// The date of the line or the document, with the offset of its [`Facts`].
    pub date: Date,
    /// The fraction of a second in a line's stamp.
    pub nanoseconds: u32,
    /// The whole line without its end. For a document, a snippet on one line: around
    /// the first match, preferably in the body, or else the start of the body. It may
    /// hold control characters.
    pub text: String,
    /// The bytes of `text` that match, in order and apart.
    pub highlights: Vec<Range<usize>>,
    /// The attachment or the member of an archive that `text` is from, such as
    /// `deeds.zip/lease.pdf`. It may hold control characters.
    pub attachment: Option<String>,
}

impl Query {
    /// The hits in a record: at most one, or for a log one for each line that matches.
    ///
    /// The body streams, and may be left partly unread.
    ///
    /// # Errors
    ///
    /// Only those of `body`.
    pub fn hits(
        &self,
        description: &Description,
        facts: &Facts,
        mut body: impl Read,
    ) -> io::Result<Vec<Hit>> {
        self.hits_in_body(description, facts, &mut body)
    }

    /// It is not generic, so that the parsers are compiled once, and not for each caller's reader.
    fn hits_in_body(
        &self,
        description: &Description,
        facts: &Facts,
        body: &mut dyn Read,
    ) -> io::Result<Vec<Hit>> {
        if description.has_lines() {
            return self.hits_on_lines(description, facts, body, &|_| true);
        }
        let mut reader = SnippetReader::new(self.matcher_for(description));
        if description.has_searched_body() {
            read::body(description, body, &mut Unescaping::new(description.rules, &mut reader))?;
        }
        Ok(self.document_hit(description, facts, reader).into_iter().collect())
    }

    /// What [`hits`](Self::hits) finds in a body, from the text part that
    /// [`index_with_text`](crate::index_with_text) made of it.
    ///
    /// The text streams, and is read to its end. It may be a stranger's: whatever it holds, time
    /// and memory are bounded.
    ///
    /// # Errors
    ///
    /// Those of `text`, [`InvalidData`](io::ErrorKind::InvalidData) if it is malformed, and
    /// [`Unsupported`](io::ErrorKind::Unsupported) if only a newer version can read it.
    pub fn hits_in_text(
        &self,
        description: &Description,
        facts: &Facts,
        text: impl Read,
    ) -> io::Result<Vec<Hit>> {
        let mut reader = SnippetReader::new(self.matcher_for(description));
        text_part::read(description, text, &mut Unescaping::new(description.rules, &mut reader))?;
        Ok(self.document_hit(description, facts, reader).into_iter().collect())
    }

    /// Where the words and phrases that the query asks for, in any field, stand in
    /// `text`, such as a subject. The ranges are in order and apart.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut phrases = self.phrases.clone();
        // With the fields taken off, every phrase matches in a body.
        for phrase in phrases.iter_mut().filter(|phrase| phrase.field != Field::Structure) {
            phrase.field = Field::Text;
        }
        let mut matcher = Matcher::new(&phrases, Rules::CURRENT);
        matcher.passage(Section::Body, text);
        merged(&mut matcher.seen.spans)
    }

    /// A matcher that has read the description.
    fn matcher_for(&self, description: &Description) -> Matcher<'_> {
        let mut matcher = Matcher::new(&self.phrases, description.rules);
        read::description(description, &mut matcher);
        // A match in a name or a label counts, but is no part of the text that a hit shows.
        matcher.seen.spans.clear();
        matcher
    }

    /// The hit, if the document that `reader` has read is one.
    fn document_hit(
        &self,
        description: &Description,
        facts: &Facts,
        reader: SnippetReader<'_>,
    ) -> Option<Hit> {
        let date = facts.first;
        if !self.holds(description, facts, date, !facts.unindexed.is_empty(), &reader.matcher) {
            return None;
        }
        let highlights = self.highlights(&reader.snippet);
        let attachment = Some(reader.place_of_snippet).filter(|place| !place.is_empty());
        Some(Hit { line: None, date, nanoseconds: 0, text: reader.snippet, highlights, attachment })
    }

    /// The [`hits`](Self::hits) of a log, among the lines whose numbers are chosen.
    pub fn hits_on_lines(
        &self,
        description: &Description,
        facts: &Facts,
        body: &mut dyn Read,
        is_chosen: &dyn Fn(u64) -> bool,
    ) -> io::Result<Vec<Hit>> {
        let mut matcher = self.matcher_for(description);
        let found_in_description = matcher.seen.found.clone();
        let overflowed = facts.unindexed.contains(&Unindexed::TooManyWords);
        let mut hits = Vec::new();
        log::for_chosen_lines(description, body, is_chosen, |line| {
            // Each line starts afresh, but for the file's name and labels, which hold for all.
            matcher.seen.found.copy_from_slice(&found_in_description);
            matcher.seen.spans.clear();
            matcher.passage(Section::Body, &line.meant.text);
            matcher.fields_of(line.text);
            let is_unindexed = overflowed || line.fault.is_some();
            if self.holds(description, facts, line.date, is_unindexed, &matcher) {
                let text = line.text.to_owned();
                // A line is shown as it was written, escapes and all.
                let origin = |at| line.meant.origin(at);
                let highlights = merged(&mut matcher.seen.spans).into_iter();
                let highlights = highlights.map(|r| origin(r.start)..origin(r.end)).collect();
                let date = line.date;
                hits.push(Hit {
                    line: Some(line.number),
                    date,
                    nanoseconds: line.nanoseconds,
                    text,
                    highlights,
                    attachment: None,
                });
            }
        })?;
        Ok(hits)
    }

    fn holds(
        &self,
        description: &Description,
        facts: &Facts,
        date: Date,
        unindexed: bool,
        matcher: &Matcher,
    ) -> bool {
        let unindexed = Verdict::of(unindexed);
        let known = Known { query: self, description, facts, dates: (date, date), unindexed };
        known.verdict(&self.root, &mut |index| Verdict::of(matcher.seen.found[index]))
            == Verdict::Yes
    }
}

fn merged(spans: &mut [Span]) -> Vec<Range<usize>> {
    spans.sort_unstable_by_key(|span| span.start);
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for span in spans.iter().map(|span| span.start as usize..span.end as usize) {
        match ranges.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => ranges.push(span),
        }
    }
    ranges
}
