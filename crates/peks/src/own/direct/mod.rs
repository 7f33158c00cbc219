//! Answers from the store itself: its Test narrows, and the owner decides each candidate.

mod batches;
mod decide;

use std::io::{BufRead, Read};
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_store::{Presence, Summary};
use peks_text::Query;
use zeroize::Zeroizing;

use self::batches::Tested;
use super::chunks::Question;
use super::filter::Filter;
use super::omissions::Omissions;
use super::source::{Search, Source};
use super::{Best, Counted, Owner, Record, SearchOptions};
use crate::Error;

/// Testing a record for about this many keywords costs as much as opening its header.
const MAX_QUESTIONS: usize = 256;

pub(super) struct Direct(pub(super) Owner);

impl Source for Direct {
    fn owner(&self) -> &Owner {
        &self.0
    }

    fn search<'a>(
        self: Arc<Self>,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<Box<dyn Search + 'a>, Error> {
        if matches!(options.best, Some(Best::Relevant(_))) {
            return Err(Error::NeedsIndex("ranking by relevance"));
        }
        let filter = match query.plan() {
            Ok(plan) => Some(plan.into()),
            Err(_) if options.scan || *query == Query::everything() => None,
            Err(reason) => {
                let summary = self.0.store()?.summary(self.0.key.inbox())?;
                let Summary { records, download_len, .. } = summary;
                return Err(Error::NeedsScan { reason, records, download_len });
            }
        };
        Ok(Box::new(Tested::new(&self.0, Some(query), filter, options.clone())))
    }

    fn count(self: Arc<Self>, query: &Query, options: &SearchOptions) -> Result<Counted, Error> {
        let mut search = self.search(query, options)?;
        let mut counted = Counted::default();
        while let Some(found) = search.next_batch()? {
            counted.hits += found.hits.len() as u64;
            counted.unreadable.extend(found.unreadable);
            counted.damaged.extend(found.damaged);
        }
        Ok(counted)
    }

    fn matching(
        self: Arc<Self>,
        query: &Query,
        options: &SearchOptions,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        records_of(&mut *self.search(query, options)?, omissions)
    }

    fn documents(
        &self,
        since: Option<Timestamp>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        let options = SearchOptions { since, ..SearchOptions::default() };
        records_of(&mut Tested::new(&self.0, None, None, options), omissions)
    }

    fn record(&self, id: &str) -> Result<Record, Error> {
        Ok(self.0.open(&self.0.locate(id)?, None)?.0)
    }

    /// A question is a trapdoor, so a store that gets none is asked for every header instead.
    fn can_answer(&self, questions: usize) -> bool {
        questions <= MAX_QUESTIONS && self.0.may_send_trapdoors()
    }

    fn answers(
        &self,
        questions: &[Question],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        let mut records = Vec::new();
        for batch in questions.chunks(Filter::max_keywords(&self.0.key)) {
            let filter =
                Filter::any(batch.iter().map(|(role, mark)| mark.keyword(*role)).collect());
            let mut search = Tested::new(&self.0, None, Some(filter), SearchOptions::default());
            records.extend(records_of(&mut search, omissions)?);
        }
        Ok(records)
    }

    fn start_of(
        &self,
        chunk: &Record,
        len: u64,
        omissions: &mut Omissions,
    ) -> Result<Option<Vec<u8>>, Error> {
        let start = self.0.fetch(chunk).and_then(|body| {
            let mut bytes = Vec::new();
            body.take(len).read_to_end(&mut bytes).map_err(Error::body(chunk.id()))?;
            Ok(bytes)
        });
        omissions.tolerate(&self.0, chunk.id(), start)
    }

    fn notes(
        &self,
        omissions: &mut Omissions,
        visit: &mut dyn FnMut(Vec<peks_store::Hit>, &mut Omissions),
    ) -> Result<(), Error> {
        for page in self.0.store()?.search(peks_store::Search::notes(self.0.key.inbox()))? {
            let page = page?;
            page.damaged.into_iter().for_each(|id| omissions.add_damaged(id));
            visit(page.hits, omissions);
        }
        Ok(())
    }

    fn have_expired(&self, ids: &[RecordId]) -> Result<Vec<bool>, Error> {
        let presences = self.0.store()?.presence_of_ids(self.0.key.inbox(), ids)?;
        Ok(presences.into_iter().map(|presence| presence == Presence::Expired).collect())
    }

    fn body<'a>(&'a self, record: &'a Record) -> Result<Box<dyn BufRead + 'a>, Error> {
        Ok(Box::new(self.0.fetch(record)?))
    }

    fn text(&self, record: &Record) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
        if !record.facts().is_extracted {
            return Ok(None);
        }
        self.0.fetch_text(record.id(), &self.0.header(record.id())?).map(Some)
    }
}

/// The records in which a search has hits.
fn records_of(
    search: &mut dyn Search,
    omissions: &mut Omissions,
) -> Result<Vec<Arc<Record>>, Error> {
    let mut records = Vec::<Arc<Record>>::new();
    while let Some(found) = search.next_batch()? {
        for record in omissions.take_from(found) {
            // The hits of one record come in a row.
            if !records.last().is_some_and(|last| Arc::ptr_eq(last, &record)) {
                records.push(record);
            }
        }
    }
    Ok(records)
}
