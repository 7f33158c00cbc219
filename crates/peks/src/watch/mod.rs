//! Reporting new hits for ever, through outages and restarts.

mod bookmark;

use std::{iter, mem};

use backon::BlockingRetryable;
use peks_store::Cursor;

pub use self::bookmark::Bookmark;
use crate::{Error, Found, Gateway, GrantPage, Owner, Query, SearchOptions, ServerOptions, retry};

/// An endless iterator over batches of new hits. A batch may be empty.
///
/// It outwaits every [temporary](Error::is_temporary) failure, and yields only the others. Its
/// [`Bookmark`] moves past a batch when the next one is asked for. So a caller that handles each
/// batch in turn misses no hit, and one that is killed midway gets that batch again.
///
/// ```no_run
/// use peks::{Bookmark, Owner, Query, SearchOptions, Watch};
///
/// # fn run(owner: &Owner) -> Result<(), peks::Error> {
/// let query = Query::parse("urgent")?;
/// let bookmark = Bookmark::open("watches".as_ref(), &[b"urgent mail"])?;
/// for found in Watch::inbox(owner, &query, &SearchOptions::default(), bookmark) {
///     for hit in found?.hits {
///         println!("{}", hit.record.id());
///     }
/// }
/// # Ok(())
/// # }
/// ```
pub struct Watch<'a, T> {
    feed: Feed<'a, T>,
    /// The end of the batch that the caller is handling.
    unsaved: Option<BatchEnd>,
    notify: Box<dyn FnMut(WatchNotice<'_>) + 'a>,
    state: State,
}

/// Something that the operator of a watch should know.
#[derive(Debug)]
#[non_exhaustive]
pub enum WatchNotice<'a> {
    /// The store has answered, for the first time or after an outage.
    Connected,
    /// An outage has begun. The watch waits for its end, and misses nothing.
    Waiting(&'a Error),
    /// A record cannot be read, so a bridge's clients may lack a mail. A watch has that in its batch.
    Unreadable(&'a Error),
}

/// What the operator was last told.
#[derive(PartialEq)]
enum State {
    Starting,
    Connected,
    Waiting,
}

/// A search that goes on from the bookmark after each interruption.
struct Feed<'a, T> {
    bookmark: Bookmark,
    start: Start<'a, T>,
    stream: Option<Stream<'a, T>>,
    /// Whether a stream goes on by itself after an error.
    stream_resumes: bool,
}

type Start<'a, T> = Box<dyn FnMut(&mut Bookmark) -> Result<Stream<'a, T>, Error> + 'a>;
type Stream<'a, T> = Box<dyn Iterator<Item = Result<(T, Option<BatchEnd>), Error>> + 'a>;

struct BatchEnd {
    cursor: Cursor,
    /// Whether the bookmark must reach the disk now. Otherwise it does so now and then.
    must_save: bool,
}

impl<'a> Watch<'a, Found> {
    /// Watches an inbox as its owner. With a new bookmark, it starts at the inbox's end.
    ///
    /// The watch sets `after` and `follow` in the options itself.
    pub fn inbox(
        owner: &'a Owner,
        query: &'a Query,
        options: &SearchOptions,
        bookmark: Bookmark,
    ) -> Self {
        let mut options = SearchOptions { follow: true, ..options.clone() };
        let mut watch = Self::new(bookmark, move |bookmark| {
            if bookmark.cursor().is_none() {
                // Saved at once, or a restart would skip what arrives before the first hit.
                bookmark.save(owner.end()?)?;
            }
            options.after = bookmark.cursor();
            let mut batches = owner.search_with(query, &options)?;
            Ok(Box::new(iter::from_fn(move || {
                let batch = batches.next()?.map(|found| {
                    // The next run sends the bookmark to the server, which must not learn from it
                    // where the last hit was, unless it knows the hits anyway.
                    let must_save = !found.hits.is_empty() || !owner.asked_for_trapdoors();
                    let end =
                        batches.cursor().cloned().map(|cursor| BatchEnd { cursor, must_save });
                    (found, end)
                });
                Some(batch)
            })))
        });
        watch.feed.stream_resumes = true;
        watch
    }
}

impl<'a> Watch<'a, GrantPage> {
    /// Watches a grant's query with no key. With a new bookmark, it starts where the grant was made.
    ///
    /// The options say whom to trust at `url`.
    pub fn grant(
        gateway: &'a Gateway,
        url: &'a str,
        options: ServerOptions,
        bookmark: Bookmark,
    ) -> Self {
        Self::new(bookmark, move |bookmark| {
            let pages = gateway.watch(url, options.clone(), bookmark.cursor())?;
            Ok(Box::new(pages.map(|page| {
                let page = page?;
                let must_save = !page.matches.is_empty() || !page.uncovered.is_empty();
                let end = BatchEnd { cursor: page.cursor.clone(), must_save };
                Ok((page, Some(end)))
            })))
        })
    }
}

impl<'a, T> Watch<'a, T> {
    /// Calls a function when the watch connects, and when an outage begins.
    #[must_use]
    pub fn with_notices(self, notify: impl FnMut(WatchNotice<'_>) + 'a) -> Self {
        Self { notify: Box::new(notify), ..self }
    }

    fn new(
        bookmark: Bookmark,
        start: impl FnMut(&mut Bookmark) -> Result<Stream<'a, T>, Error> + 'a,
    ) -> Self {
        let feed = Feed { bookmark, start: Box::new(start), stream: None, stream_resumes: false };
        Self { feed, unsaved: None, notify: Box::new(|_| {}), state: State::Starting }
    }

    fn next_batch(&mut self) -> Result<T, Error> {
        match self.unsaved.take() {
            Some(end) if end.must_save => self.feed.bookmark.save(end.cursor)?,
            Some(end) => self.feed.bookmark.skip_to(end.cursor)?,
            None => {}
        }
        let attempt = || self.feed.next_batch();
        let (batch, end) = attempt
            .retry(retry::backoff())
            .when(Error::is_temporary)
            .notify(|error, _| {
                if mem::replace(&mut self.state, State::Waiting) != State::Waiting {
                    (self.notify)(WatchNotice::Waiting(error));
                }
            })
            .call()?;
        if mem::replace(&mut self.state, State::Connected) != State::Connected {
            (self.notify)(WatchNotice::Connected);
        }
        self.unsaved = end;
        Ok(batch)
    }
}

impl<T> Iterator for Watch<'_, T> {
    type Item = Result<T, Error>;

    /// Blocks until the store answers. After an error, it starts again from the bookmark.
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_batch())
    }
}

impl<T> Feed<'_, T> {
    fn next_batch(&mut self) -> Result<(T, Option<BatchEnd>), Error> {
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => (self.start)(&mut self.bookmark)?,
        };
        // The search has no end of its own, so an end is an outage like any other.
        let ended = || peks_store::Error::Unavailable("the store has ended the search".into());
        let batch = stream.next().ok_or_else(ended)?;
        if batch.is_ok() || self.stream_resumes {
            self.stream = Some(stream);
        }
        batch
    }
}
