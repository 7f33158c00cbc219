//! Queries on several inboxes.
//!
//! Each brings all its indexes up to date before it looks at the query. Otherwise the time between
//! two updates would show a server how much the first inbox had to say.

use std::iter;
use std::sync::Arc;

use peks_text::Query;

use super::list::files_matching;
use super::source::Source;
use super::threads::threads_matching;
use super::{Batches, Counted, Files, Found, Owner, SearchOptions, Threads};
use crate::{Error, Owners};

impl Owners {
    /// Searches one inbox after another. The batches stream, and end with the first error.
    ///
    /// A cursor belongs to one store, and following one inbox would starve the next. So `after` and
    /// `follow` in the options are ignored.
    pub fn search_with<'a>(
        &self,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<impl Iterator<Item = Result<Found, Error>> + use<'a>, Error> {
        let options = SearchOptions { after: None, follow: false, ..options.clone() };
        let start = |source| Batches::new(source, query, &options);
        let searches: Vec<_> = self.sources()?.into_iter().map(start).collect::<Result<_, _>>()?;
        // One owner's search starts again after an error, which may go on for ever.
        let mut batches = Some(searches.into_iter().flatten());
        Ok(iter::from_fn(move || {
            let batch = batches.as_mut()?.next()?;
            if batch.is_err() {
                batches = None;
            }
            Some(batch)
        }))
    }

    /// Like [`Owner::count`], for all the inboxes together.
    pub fn count(&self, query: &Query, options: &SearchOptions) -> Result<Counted, Error> {
        let mut all = Counted::default();
        for source in self.sources()? {
            let counted = source.count(query, &options.for_whole_inbox())?;
            all.hits += counted.hits;
            all.unreadable.extend(counted.unreadable);
            all.damaged.extend(counted.damaged);
        }
        Ok(all)
    }

    /// Like [`Owner::threads`], for all the inboxes together. No thread reaches into two of them.
    pub fn threads(&self, query: &Query, options: &SearchOptions) -> Result<Threads, Error> {
        let mut all = Threads::default();
        for source in self.sources()? {
            all.append(threads_matching(source, query, options)?);
        }
        Ok(all)
    }

    /// [`Owner::files_matching`] for each owner.
    pub fn files_matching(
        &self,
        query: &Query,
        options: &SearchOptions,
    ) -> Result<Vec<Files>, Error> {
        self.sources()?.into_iter().map(|source| files_matching(source, query, options)).collect()
    }

    /// [`Owner::files_to_export`] for each owner.
    pub fn files_to_export(
        &self,
        query: &Query,
        options: &SearchOptions,
    ) -> Result<Vec<Files>, Error> {
        let sources = self.sources()?;
        sources.iter().try_for_each(|source| source.hide_reading(options.since))?;
        sources.into_iter().map(|source| files_matching(source, query, options)).collect()
    }

    fn sources(&self) -> Result<Vec<Arc<dyn Source>>, Error> {
        self.iter().map(Owner::source).collect()
    }
}
