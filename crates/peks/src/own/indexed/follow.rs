//! A search from a cursor, or one that follows the inbox, through the index.
//!
//! A thread of its own hears of new records and indexes them. It never waits for the caller, who
//! may take long over a hit, so the server cannot tell from its pace which records were hits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{mem, thread};

use backon::BackoffBuilder;
use peks_record::RecordId;
use peks_store::{Cursor, Error as StoreError};
use peks_text::Query;

use super::Indexed;
use super::row::{self, Found};
use super::search::hits_in;
use super::update::Goal;
use crate::own::asking::Asking;
use crate::own::chunks::Chunks;
use crate::own::omissions::Omissions;
use crate::own::source::Search;
use crate::{Error, Owner, SearchOptions, retry};

/// How many records are read for one batch. Each may be a chunk whose every line is a hit.
const RECORDS_A_BATCH: usize = 16;

/// Records that the index has by now, and the position after them.
struct Arrivals {
    ids: VecDeque<RecordId>,
    end: Cursor,
}

pub(super) struct Following<'a> {
    owner: Owner,
    query: &'a Query,
    options: SearchOptions,
    /// From the thread, while that runs.
    news: Option<Receiver<Result<Arrivals, Error>>>,
    in_use: Arc<()>,
    waiting: Option<Arrivals>,
}

impl<'a> Following<'a> {
    pub(super) fn new(owner: &Owner, query: &'a Query, options: &SearchOptions) -> Self {
        Self {
            owner: owner.clone(),
            query,
            options: options.clone(),
            news: None,
            in_use: Arc::default(),
            waiting: None,
        }
    }

    fn next_arrivals(&mut self) -> Result<Option<Arrivals>, Error> {
        let news = self.news.get_or_insert_with(|| {
            let (sender, news) = mpsc::channel();
            let owner = self.owner.clone();
            let options = self.options.clone();
            let in_use = self.in_use.clone();
            thread::spawn(move || {
                Listener { owner, options, sender, in_use, is_down: false }.run()
            });
            news
        });
        let arrivals = news.recv().ok().transpose();
        if arrivals.as_ref().is_err_and(|error| !outwaits(&self.options, error)) {
            self.news = None;
        }
        arrivals
    }

    fn decide(&self, ids: &[RecordId]) -> Result<crate::Found, Error> {
        if ids.is_empty() {
            return Ok(crate::Found::default());
        }
        let index = Indexed::new(&self.owner, self.owner.latest_index()?);
        let mut omissions = Omissions::default();
        let mut chunks = Chunks::new(index.clone());
        let asking = Asking::new(self.query, &self.options, &*index, &mut omissions)?;
        let mut hits = Vec::new();
        for id in ids {
            // One that is not there has been deleted since.
            let found =
                index.read(|snapshot| Ok(Found::with(snapshot, &row::id_key(id.as_bytes()))?))?;
            let record = match found.into_iter().next() {
                Some(Found::Document(held)) => held.record,
                Some(Found::Fault(id, fault)) => {
                    fault.add_to(&mut omissions, id);
                    continue;
                }
                _ => continue,
            };
            let is_too_old = self.options.since.is_some_and(|since| record.arrived() < Some(since));
            if is_too_old || chunks.successor(&record)?.is_some() {
                continue;
            }
            hits.extend(index.read(|snapshot| {
                let Some(held) = row::Held::with_id(snapshot, *id)? else { return Ok(Vec::new()) };
                Ok(asking.with_provenance(hits_in(snapshot, held, &asking, &|_| true)?))
            })?);
        }
        Ok(crate::Found { hits, unreadable: omissions.unreadable, damaged: omissions.damaged })
    }
}

impl Search for Following<'_> {
    fn next_batch(&mut self) -> Result<Option<crate::Found>, Error> {
        if self.waiting.is_none() {
            self.waiting = self.next_arrivals()?;
        }
        let Some(arrivals) = &self.waiting else { return Ok(None) };
        let ids: Vec<_> = arrivals.ids.iter().take(RECORDS_A_BATCH).copied().collect();
        let found = self.decide(&ids)?;
        if let Some(arrivals) = &mut self.waiting {
            arrivals.ids.drain(..ids.len());
        }
        // The cursor moves only past whole pages, so that a search which resumes misses nothing.
        if let Some(done) = self.waiting.take_if(|arrivals| arrivals.ids.is_empty()) {
            self.options.after = Some(done.end);
        }
        Ok(Some(found))
    }

    fn cursor(&self) -> Option<&Cursor> {
        self.options.after.as_ref()
    }
}

/// Whether the thread goes on after an error.
fn outwaits(options: &SearchOptions, error: &Error) -> bool {
    options.follow && error.is_temporary()
}

/// The thread. It ends when the search does, at the store's next page.
struct Listener {
    owner: Owner,
    /// With a cursor of its own, which runs ahead of the caller's.
    options: SearchOptions,
    sender: Sender<Result<Arrivals, Error>>,
    /// The search has the other reference, for as long as it lasts.
    in_use: Arc<()>,
    /// Whether the caller has been told of the outage that is under way.
    is_down: bool,
}

impl Listener {
    fn run(mut self) {
        let mut delays = retry::backoff().build();
        while let Err(error) = self.listen() {
            let goes_on = outwaits(&self.options, &error);
            let is_new = !mem::replace(&mut self.is_down, true);
            if is_new {
                delays = retry::backoff().build();
            }
            // The caller waits after each error, so it hears of an outage only once.
            let is_heard = if is_new || !goes_on {
                self.sender.send(Err(error)).is_ok()
            } else {
                Arc::strong_count(&self.in_use) > 1
            };
            if !is_heard || !goes_on {
                return;
            }
            thread::sleep(delays.next().unwrap_or_default());
        }
    }

    fn listen(&mut self) -> Result<(), Error> {
        // A search for everything tells which records are new since a cursor of the kind that
        // bookmarks hold, and wakes this thread when there are more.
        let mut search = peks_store::Search::everything(self.owner.key.inbox());
        search.after = self.options.after.clone();
        search.follow = self.options.follow;
        let listening = self.owner.separate()?;
        for page in listening.store()?.search(search)? {
            let page = page?;
            let stored = page.hits.iter().map(|hit| hit.envelope.preamble.id);
            let ids: VecDeque<_> = stored.chain(page.damaged).collect();
            if !ids.is_empty() {
                self.owner.update(Goal::Current)?;
            }
            self.is_down = false;
            self.options.after = Some(page.cursor.clone());
            if self.sender.send(Ok(Arrivals { ids, end: page.cursor })).is_err() {
                return Ok(());
            }
        }
        if self.options.follow {
            return Err(StoreError::Unavailable("the store has ended the search".into()).into());
        }
        Ok(())
    }
}
