//! Searching: the server narrows, and the owner decides each candidate.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use peks_record::{Month, RecordId};
use peks_store::{Cursor, Page, Pages, Search, Summary};
use peks_text::log::MAX_CHUNK_LEN;
use peks_text::{Date, Format, Query};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::chunks::Chunks;
use super::decide::Opened;
use super::filter::Filter;
use super::{Owner, Record};
use crate::Error;

/// A batch holds the hits of this many full chunks of logs for each thread, and of no more in all.
const CHUNKS_A_THREAD: usize = 2;
const MAX_CHUNKS: usize = 16;

/// The threads that wait for a store. On the global pool they would keep the cores idle, and could
/// starve a server in this process, which scans there.
static FETCHERS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    pool.thread_name(|_| "peks-fetch".into()).build().expect("the system starts a few threads")
});

/// How to search.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchOptions {
    /// Fetch bodies so that every hit has its text. Without this, a body is fetched only if the
    /// query cannot be decided from the header.
    pub text: bool,
    /// Read the whole inbox if the server cannot narrow the query.
    pub scan: bool,
    /// Skip the records that arrived before this moment.
    pub since: Option<Timestamp>,
    /// Skip the records up to this position.
    pub after: Option<Cursor>,
    /// Go on for ever, with each new record as it arrives.
    pub follow: bool,
}

/// A file, a mail or a line of a log that satisfies a query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The record that it is, or is in.
    pub record: Arc<Record>,
    /// The date of the document or the line.
    pub date: Date,
    /// For a log, the number of the line, from 1.
    pub line: Option<u64>,
    /// The line, or a snippet of the document; empty if no body was fetched. It may hold control
    /// characters.
    pub text: String,
    /// The bytes of `text` that match.
    pub highlights: Vec<Range<usize>>,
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

/// A search in progress. It does each batch when asked, and stops when dropped.
pub struct Batches<'a> {
    owner: &'a Owner,
    query: Option<&'a Query>,
    filter: Option<Filter>,
    options: SearchOptions,
    /// The pages, and the month in which their trapdoors were made.
    pages: Option<(Pages, Month)>,
    /// The candidates of the latest page that no batch has had yet, and the position after that page.
    waiting: VecDeque<(RecordId, Result<Opened, Error>)>,
    page_end: Option<Cursor>,
    chunks: Chunks<'a>,
}

impl Owner {
    /// Finds every hit of a query, with its text.
    pub fn search(&self, query: &str) -> Result<Found, Error> {
        let options = SearchOptions { text: true, ..SearchOptions::default() };
        self.search_with(&Query::parse(query)?, &options)?.all()
    }

    /// Starts a search whose results stream.
    pub fn search_with<'a>(
        &'a self,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<Batches<'a>, Error> {
        let filter = match query.plan() {
            Ok(plan) => Some(plan.into()),
            Err(_) if options.scan => None,
            Err(reason) => {
                let summary = self.store.summary(self.key.inbox())?;
                let Summary { records, download_len, .. } = summary;
                return Err(Error::NeedsScan { reason, records, download_len });
            }
        };
        Ok(Batches::new(self, Some(query), filter, options.clone()))
    }

    /// The position after the inbox's last record, from which to follow only what is new.
    pub fn end(&self) -> Result<Cursor, Error> {
        Ok(self.store.summary(self.key.inbox())?.end)
    }

    /// Each record as one hit: all of them, or those that the server says pass a filter.
    pub(super) fn records(&self, filter: Option<Filter>, since: Option<Timestamp>) -> Batches<'_> {
        Batches::new(self, None, filter, SearchOptions { since, ..SearchOptions::default() })
    }
}

impl<'a> Batches<'a> {
    fn new(
        owner: &'a Owner,
        query: Option<&'a Query>,
        filter: Option<Filter>,
        options: SearchOptions,
    ) -> Self {
        let waiting = VecDeque::new();
        let chunks = Chunks::new(owner);
        Self { owner, query, filter, options, pages: None, waiting, page_end: None, chunks }
    }

    /// A position at or before the end of the last batch given. A search started there misses nothing.
    pub fn cursor(&self) -> Option<&Cursor> {
        self.options.after.as_ref()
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

    fn start(&self) -> Result<Pages, Error> {
        let mut search = match &self.filter {
            Some(filter) => self.owner.request(filter, self.options.since)?,
            None => Search::everything(self.owner.key.inbox()),
        };
        search.after = self.options.after.clone();
        search.since = self.options.since;
        search.follow = self.options.follow;
        search.bodies = self.options.text;
        Ok(self.owner.store.search(search)?)
    }

    fn advance(&mut self) -> Result<Option<Found>, Error> {
        if self.waiting.is_empty() {
            let Some(page) = self.next_page()? else { return Ok(None) };
            self.open_page(page);
        }
        let hits = self.next_hits()?;
        // The cursor moves only past whole pages, so that a search which resumes misses nothing.
        if self.waiting.is_empty() {
            self.options.after = self.page_end.take();
        }
        let unreadable = mem::take(&mut self.chunks.omissions.unreadable);
        let damaged = mem::take(&mut self.chunks.omissions.damaged);
        Ok(Some(Found { hits, unreadable, damaged }))
    }

    /// When following, the first call of a new month starts again, to renew monthly trapdoors.
    fn next_page(&mut self) -> Result<Option<Page>, Error> {
        let renews = self.options.follow && self.owner.key.is_monthly();
        let now = Month::now();
        let (mut pages, month) = match self.pages.take() {
            Some((pages, month)) if !renews || month == now => (pages, month),
            _ => (self.start()?, now),
        };
        let page = pages.next().transpose()?;
        self.pages = Some((pages, month));
        Ok(page)
    }

    fn open_page(&mut self, page: Page) {
        if self.options.follow {
            // Logs have grown since the last page.
            self.chunks = Chunks::new(self.owner);
        }
        let Self { owner, query, .. } = *self;
        let options = &self.options;
        let open = |found: peks_store::Hit| {
            (found.envelope.preamble.id, owner.open_candidate(found, query, options))
        };
        self.waiting = page.hits.into_par_iter().map(open).collect();
        self.page_end = Some(page.cursor);
        page.damaged.into_iter().for_each(|id| self.chunks.omissions.add_damaged(id));
    }

    /// The hits of as many waiting candidates as there is room for.
    fn next_hits(&mut self) -> Result<Vec<Hit>, Error> {
        let Self { owner, query, .. } = *self;
        let batch: Vec<_> = self.waiting.drain(..self.batch_len()).collect();
        let needs_fetch = batch.iter().any(|(_, opened)| match opened {
            Ok(Opened::Unread(candidate)) => candidate.needs_fetch(),
            _ => false,
        });
        let decide = |(id, opened): (RecordId, Result<Opened, Error>)| {
            let hits = opened.and_then(|opened| match opened {
                Opened::Hits(hits) => Ok(hits),
                Opened::Unread(candidate) => {
                    owner.hits_in(*candidate, query.expect("only a query reads content"))
                }
            });
            (id, hits)
        };
        // Rayon does the work of a single candidate on this thread.
        let is_parallel = batch.len() > 1;
        let decide_all = || batch.into_par_iter().map(decide).collect::<Vec<_>>();
        let decided =
            if needs_fetch && is_parallel { FETCHERS.install(decide_all) } else { decide_all() };

        let mut by_record = Vec::new();
        for (id, hits) in decided {
            let hits = self.chunks.omissions.tolerate(owner, id, hits)?;
            by_record.extend(hits.filter(|hits| !hits.is_empty()));
        }
        if query.is_none() {
            return Ok(by_record.into_iter().flatten().collect());
        }
        // This searches again, so it must not run on the pool: a store in this process needs that.
        self.chunks.ask_siblings(by_record.iter().map(|hits| &*hits[0].record))?;
        let mut current = Vec::new();
        for hits in by_record {
            // A fragment's line is a hit of the chunk that finished it, if it is one at all.
            if self.chunks.successor(&hits[0].record)?.is_none() {
                current.extend(hits);
            }
        }
        Ok(current)
    }

    /// How many of the waiting candidates make the next batch.
    fn batch_len(&self) -> usize {
        // A search that finds nothing should not start the pool's threads just to count them.
        if self.waiting.len() <= 1 {
            return self.waiting.len();
        }
        let chunks = MAX_CHUNKS.min(CHUNKS_A_THREAD * rayon::current_num_threads());
        let mut text_len = 0;
        let fills_batch = |(_, opened): &(RecordId, Result<Opened, Error>)| {
            let Ok(Opened::Unread(candidate)) = opened else { return false };
            if candidate.record.description().format == Format::Log {
                text_len += candidate.record.size();
            }
            text_len >= (chunks * MAX_CHUNK_LEN) as u64
        };
        self.waiting.iter().position(fills_batch).map_or(self.waiting.len(), |last| last + 1)
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Found, Error>;

    /// After an error, the next call starts again from the cursor.
    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.advance();
        if batch.is_err() {
            self.pages = None;
            self.waiting.clear();
            self.chunks = Chunks::new(self.owner);
        }
        batch.transpose()
    }
}
