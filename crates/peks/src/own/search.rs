//! Searching: its options and its results, whichever way it goes.

use std::ops::Range;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use peks_record::RecordId;
use peks_store::Cursor;
use peks_text::{Date, Format, Provenance, Query, State};

use super::context::Context;
use super::filing::Filing;
use super::omissions::Omissions;
use super::source::{Search, Source};
use super::{Owner, Record};
use crate::Error;

/// How to search.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchOptions {
    /// Give every hit its text. Without this, only lines of logs are sure to have theirs.
    pub text: bool,
    /// Give its text to each hit that may lie in an [attachment](Hit::attachment), and so say which.
    pub attachments: bool,
    /// Give every hit its [state](Hit::state), unless the search follows.
    pub state: bool,
    /// Give every hit its [provenance](Hit::provenance).
    pub provenance: bool,
    /// Give each line of a log up to this many lines before it as its [context](Hit::context), unless
    /// the search follows.
    pub lines_before: u64,
    /// Likewise after it.
    pub lines_after: u64,
    /// Read the whole inbox if a store's Test cannot narrow the query. An index has no need to.
    pub scan: bool,
    /// Only these hits are wanted, so the search may leave out the others. It still gives them in
    /// the order stored, for [`BestHits`](crate::BestHits) to choose from.
    pub best: Option<Best>,
    /// Skip the records that arrived before this moment.
    pub since: Option<Timestamp>,
    /// Skip the records up to this position.
    pub after: Option<Cursor>,
    /// Go on for ever, with each new record as it arrives.
    pub follow: bool,
}

/// Which few of a query's hits are wanted, and how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Best {
    /// Those with the latest dates.
    Newest(usize),
    /// Those with the highest [scores](Hit::score). It needs an index.
    Relevant(usize),
}

/// A file, a mail or a line of a log that satisfies a query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The record that it is, or is in.
    pub record: Arc<Record>,
    /// The date of the document or the line, in this machine's time zone.
    pub date: Date,
    /// The same as an instant, with the fraction of a second in a stamp. A date that was written without an offset counts as local.
    pub instant: Timestamp,
    /// For a log, the number of the line, from 1.
    pub line: Option<u64>,
    /// The line, or a snippet of the document; empty if it was not read. It may hold control
    /// characters.
    pub text: String,
    /// The bytes of `text` that match.
    pub highlights: Vec<Range<usize>>,
    /// The attachment or the member of an archive that `text` is from, such as
    /// `deeds.zip/lease.pdf`. It may hold control characters.
    pub attachment: Option<String>,
    /// How well it fits the query, if the search was for the [relevant](Best::Relevant) hits.
    pub score: Option<f32>,
    /// Its folders, flags and tags, if the search [asked](SearchOptions::state) for them.
    pub state: Option<Arc<State>>,
    /// What stands behind the name of its source, if the search [asked](SearchOptions::provenance).
    pub provenance: Option<Provenance>,
    /// The lines around it, in order, if the search [asked](SearchOptions::lines_before) for them.
    pub context: Vec<Hit>,
}

impl Hit {
    /// A hit that is all of a record, without its text.
    pub(super) fn whole(record: Arc<Record>) -> Self {
        let date = record.facts().first;
        Self::dated(record, date)
    }

    /// A hit that was found in a record's content.
    pub(super) fn within(record: &Arc<Record>, hit: peks_text::Hit) -> Self {
        let first_line = record.link().map_or(1, |link| link.line);
        let dated = Self::dated(record.clone(), hit.date);
        let fraction = SignedDuration::from_nanos(hit.nanoseconds.into());
        Self {
            instant: dated.instant.checked_add(fraction).unwrap_or(dated.instant),
            line: hit.line.map(|line| first_line + line),
            text: hit.text,
            highlights: hit.highlights,
            attachment: hit.attachment,
            ..dated
        }
    }

    fn dated(record: Arc<Record>, as_written: Date) -> Self {
        let offset = record.facts().offset;
        let zone = TimeZone::system();
        Self {
            record,
            date: as_written.in_zone(offset, &zone),
            instant: as_written.instant(offset, &zone),
            line: None,
            text: String::new(),
            highlights: Vec::new(),
            attachment: None,
            score: None,
            state: None,
            provenance: None,
            context: Vec::new(),
        }
    }
}

/// The results of a search, or of one batch of it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// The hits, in the order stored.
    pub hits: Vec<Hit>,
    /// Why some candidates did not open. A sender made them badly, they were changed since, or
    /// they [need a later release](Error::needs_upgrade). If there are any, hits may be missing.
    pub unreadable: Vec<Error>,
    /// Records that the store has lost to damage. If there are any, hits may be missing.
    pub damaged: Vec<RecordId>,
}

/// How many hits a query has.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Counted {
    /// Their number.
    pub hits: u64,
    /// As for [`Found`]: if there are any, the number may be too low.
    pub unreadable: Vec<Error>,
    /// Likewise.
    pub damaged: Vec<RecordId>,
}

/// A search in progress. It does each batch when asked, and stops when dropped.
pub struct Batches<'a> {
    search: Box<dyn Search + 'a>,
    /// Present if hits are to have their states.
    filing: Option<Arc<Filing>>,
    context: Option<Context>,
    /// The notes that could not be read. They go with the first batch.
    omissions: Omissions,
}

impl Owner {
    /// Finds every hit of a query, with its text.
    pub fn search(&self, query: &str) -> Result<Found, Error> {
        let options = SearchOptions { text: true, provenance: true, ..SearchOptions::default() };
        self.search_with(&Query::parse(query)?, &options)?.all()
    }

    /// Starts a search whose results stream.
    pub fn search_with<'a>(
        &self,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<Batches<'a>, Error> {
        Batches::new(self.source()?, query, options)
    }

    /// Counts the hits of a query, which an index does without reading any. Of the options, it
    /// heeds `scan` and `since`.
    pub fn count(&self, query: &Query, options: &SearchOptions) -> Result<Counted, Error> {
        self.source()?.count(query, &options.for_whole_inbox())
    }

    /// The position after the inbox's last record, from which to follow only what is new.
    pub fn end(&self) -> Result<Cursor, Error> {
        Ok(self.store()?.summary(self.key.inbox())?.end)
    }
}

impl SearchOptions {
    pub(super) fn wants_text_of(&self, record: &Record) -> bool {
        let is_wanted = self.text || self.attachments && record.facts().attachments > 0;
        is_wanted && record.description().format != Format::Binary
    }

    /// The options that mean something to a count or a listing.
    pub(super) fn for_whole_inbox(&self) -> Self {
        Self { scan: self.scan, since: self.since, ..Self::default() }
    }
}

impl<'a> Batches<'a> {
    pub(super) fn new(
        source: Arc<dyn Source>,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<Self, Error> {
        let mut omissions = Omissions::default();
        let wants_states = options.state && !options.follow;
        let filing = wants_states.then(|| source.filing(&mut omissions)).transpose()?;
        let SearchOptions { lines_before, lines_after, .. } = *options;
        let wants_context = lines_before.max(lines_after) > 0 && !options.follow;
        let context =
            wants_context.then(|| Context::new(source.clone(), lines_before, lines_after));
        Ok(Self { search: source.search(query, options)?, filing, context, omissions })
    }

    /// A position at or before the end of the last batch given. A search started there misses
    /// nothing. A search through an index has one only if it follows, or was given one.
    pub fn cursor(&self) -> Option<&Cursor> {
        self.search.cursor()
    }

    /// Runs the search to its end. It fails if a candidate needs a later release, as the hits
    /// would then be incomplete although nothing is damaged.
    pub fn all(self) -> Result<Found, Error> {
        let mut all = Found::default();
        for found in self {
            let Found { hits, unreadable, damaged } = found?;
            all.hits.extend(hits);
            for error in unreadable {
                if error.needs_upgrade() {
                    return Err(error);
                }
                all.unreadable.push(error);
            }
            all.damaged.extend(damaged);
        }
        Ok(all)
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Found, Error>;

    /// After an error, the next call goes on from the cursor.
    fn next(&mut self) -> Option<Self::Item> {
        let Omissions { unreadable, damaged, .. } = std::mem::take(&mut self.omissions);
        if !unreadable.is_empty() || !damaged.is_empty() {
            return Some(Ok(Found { hits: Vec::new(), unreadable, damaged }));
        }
        let mut found = self.search.next_batch().transpose()?;
        if let (Ok(found), Some(filing)) = (&mut found, &self.filing) {
            found.hits.iter_mut().for_each(|hit| hit.state = Some(filing.state_of(&hit.record)));
        }
        if let (Ok(Found { hits, unreadable, damaged }), Some(context)) =
            (&mut found, &mut self.context)
        {
            if let Err(error) = context.add_to(hits) {
                return Some(Err(error));
            }
            unreadable.append(&mut context.chunks.omissions.unreadable);
            damaged.append(&mut context.chunks.omissions.damaged);
        }
        Some(found)
    }
}
