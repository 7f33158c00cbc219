//! A search through the store's Test, a batch at a time.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, LazyLock};

use peks_record::{Month, RecordId};
use peks_store::{Cursor, Page, Pages};
use peks_text::log::MAX_CHUNK_LEN;
use peks_text::{Format, Query};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::copies::Copies;
use super::decide::{Judge, Opened};
use super::overlaps::Overlaps;
use crate::own::asking::Asking;
use crate::own::chunks::Chunks;
use crate::own::filter::Filter;
use crate::own::source::{Search, Source};
use crate::{Error, Found, Hit, Owner, SearchOptions};

/// A batch holds the hits of this many full chunks of logs for each thread, and of no more in all.
const CHUNKS_A_THREAD: usize = 2;
const MAX_CHUNKS: usize = 16;

/// The threads that wait for a store. On the global pool they would keep the cores idle, and could
/// starve a server in this process, which scans there.
pub(in crate::own) static FETCHERS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    pool.thread_name(|_| "peks-fetch".into()).build().expect("the system starts a few threads")
});

/// With no query, each record that the store returns is one hit.
pub(super) struct Tested<'a> {
    owner: Owner,
    query: Option<&'a Query>,
    filter: Option<Filter>,
    options: SearchOptions,
    /// The pages, and the month in which their trapdoors were made.
    pages: Option<(Pages, Month)>,
    /// The candidates of the latest page that no batch has had yet, and the position after that page.
    waiting: VecDeque<(RecordId, Result<Opened, Error>)>,
    page_end: Option<Cursor>,
    chunks: Chunks,
    /// It is made for the first candidate, and when following for each page.
    asking: Option<Asking<'a>>,
    /// Absent if records are wanted just as their headers have them.
    copies: Option<Copies>,
    /// Absent while following, when it would only grow: a merged chunk does not arrive anew.
    overlaps: Option<Overlaps>,
}

impl<'a> Tested<'a> {
    pub(super) fn new(
        source: Arc<dyn Source>,
        query: Option<&'a Query>,
        filter: Option<Filter>,
        options: SearchOptions,
    ) -> Self {
        Self {
            owner: source.owner().clone(),
            copies: Some(Copies::new(!options.follow && options.after.is_none())),
            overlaps: (!options.follow).then(Overlaps::default),
            query,
            filter,
            options,
            pages: None,
            waiting: VecDeque::new(),
            page_end: None,
            chunks: Chunks::new(source),
            asking: None,
        }
    }

    /// A search that reads no body and no note, and gives every copy of a mail.
    pub(super) fn of_headers(owner: &Owner, filter: Option<Filter>) -> Self {
        Self { copies: None, ..Self::new(owner.direct(), None, filter, SearchOptions::default()) }
    }

    fn judge(&self) -> Judge<'_> {
        let Self { owner, options, .. } = self;
        Judge { owner, asking: self.asking.as_ref(), options, completes: self.copies.is_some() }
    }

    fn start(&self) -> Result<Pages, Error> {
        let mut search = match &self.filter {
            Some(filter) => self.owner.request(filter, self.options.since)?,
            None => peks_store::Search::everything(self.owner.key.inbox()),
        };
        search.after = self.options.after.clone();
        search.since = self.options.since;
        search.follow = self.options.follow;
        search.bodies = self.options.text;
        Ok(self.owner.store()?.search(search)?)
    }

    fn advance(&mut self) -> Result<Option<Found>, Error> {
        if self.waiting.is_empty() {
            let Some(page) = self.next_page()? else { return Ok(None) };
            self.open_page(page)?;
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

    fn open_page(&mut self, page: Page) -> Result<(), Error> {
        if self.options.follow {
            // Logs have grown since the last page, and notes have come.
            self.chunks = Chunks::new(self.owner.direct());
            self.asking = None;
            self.copies.iter_mut().for_each(Copies::forget_deletions);
        }
        if let Some(query) = self.query.filter(|_| self.asking.is_none() && !page.hits.is_empty()) {
            self.asking = Some(Asking::new(
                query,
                &self.options,
                &*self.chunks.source,
                &mut self.chunks.omissions,
            )?);
        }
        let judge = self.judge();
        let open = |found: peks_store::Hit| (found.envelope.preamble.id, judge.open(found));
        self.waiting = page.hits.into_par_iter().map(open).collect();
        self.page_end = Some(page.cursor);
        page.damaged.into_iter().for_each(|id| self.chunks.omissions.add_damaged(id));
        Ok(())
    }

    /// The hits of as many waiting candidates as there is room for.
    fn next_hits(&mut self) -> Result<Vec<Hit>, Error> {
        let batch: Vec<_> = self.waiting.drain(..self.batch_len()).collect();
        let judge = self.judge();
        let needs_fetch = batch.iter().any(|(_, opened)| match opened {
            Ok(Opened::Unread(candidate)) => candidate.needs_fetch(),
            _ => false,
        });
        let decide = |(id, opened): (RecordId, Result<Opened, Error>)| {
            let hits = opened.and_then(|opened| judge.hits(opened));
            (id, hits.map(|hits| judge.with_provenance(hits)))
        };
        // Rayon does the work of a single candidate on this thread.
        let is_parallel = batch.len() > 1;
        let decide_all = || batch.into_par_iter().map(decide).collect::<Vec<_>>();
        let decided =
            if needs_fetch && is_parallel { FETCHERS.install(decide_all) } else { decide_all() };

        let mut by_record = Vec::new();
        for (id, hits) in decided {
            let hits = self.chunks.omissions.tolerate(&self.owner, id, hits)?;
            by_record.extend(hits.filter(|hits| !hits.is_empty()));
        }
        if let Some(copies) = &mut self.copies {
            copies.sift(&self.owner, &mut by_record, &mut self.chunks.omissions)?;
        }
        if self.query.is_none() {
            return Ok(by_record.into_iter().flatten().collect());
        }
        // This searches again, so it must not run on the pool: a store in this process needs that.
        self.chunks.ask_siblings(by_record.iter().map(|hits| &*hits[0].record))?;
        let mut current = Vec::new();
        for hits in by_record {
            // A fragment's line is a hit of the chunk that finished it, if it is one at all.
            if self.chunks.successor(&hits[0].record)?.is_none() {
                current.push(hits);
            }
        }
        for hits in &mut current {
            self.overlaps.iter_mut().for_each(|given| given.sift(self.owner.key.inbox(), hits));
        }
        Ok(current.into_iter().flatten().collect())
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

impl Search for Tested<'_> {
    fn next_batch(&mut self) -> Result<Option<Found>, Error> {
        let batch = self.advance();
        if batch.is_err() {
            self.pages = None;
            self.waiting.clear();
            self.asking = None;
            self.chunks = Chunks::new(self.owner.direct());
        }
        batch
    }

    fn cursor(&self) -> Option<&Cursor> {
        self.options.after.as_ref()
    }
}
