//! Answers from the store itself: its Test narrows, and the owner decides each candidate.

mod batches;
mod copies;
mod decide;
mod overlaps;

use std::collections::BTreeSet;
use std::io::{BufRead, Read};
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_seal::{ContentId, Topic};
use peks_store::{Presence, Summary};
use peks_text::Query;
use zeroize::Zeroizing;

pub(super) use self::batches::FETCHERS;
use self::batches::Tested;
use super::chunks::Question;
use super::filter::Filter;
use super::omissions::Omissions;
use super::source::{Cache, Search, Source};
use super::{Best, Counted, Owner, Record, SearchOptions};
use crate::Error;

/// Testing a record for about this many keywords costs as much as opening its header.
const MAX_QUESTIONS: usize = 256;

pub(super) struct Direct {
    owner: Owner,
    cache: Cache,
}

impl Direct {
    pub(super) fn new(owner: &Owner) -> Self {
        Self { owner: owner.clone(), cache: Cache::default() }
    }

    /// The records that hold any of some keywords, and perhaps others, each as its header has it.
    fn holding(
        &self,
        keywords: Vec<Vec<u8>>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        let mut records = Vec::new();
        for batch in keywords.chunks(Filter::max_keywords(&self.owner.key)) {
            let mut search = Tested::of_headers(&self.owner, Some(Filter::any(batch.into())));
            records.extend(records_of(&mut search, omissions)?);
        }
        Ok(records)
    }
}

impl Source for Direct {
    fn owner(&self) -> &Owner {
        &self.owner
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
            Err(_) if query.is_narrowed_by_state() => None,
            Err(reason) => {
                let summary = self.owner.store()?.summary(self.owner.key.inbox())?;
                let Summary { records, download_len, .. } = summary;
                return Err(Error::NeedsScan { reason, records, download_len });
            }
        };
        Ok(Box::new(Tested::new(self, Some(query), filter, options.clone())))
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
        records_of(&mut Tested::new(self.owner.direct(), None, None, options), omissions)
    }

    fn chunks(&self, omissions: &mut Omissions) -> Result<Vec<Arc<Record>>, Error> {
        records_of(&mut Tested::of_headers(&self.owner, None), omissions)
    }

    /// It misses an older copy, which has no keyword for that. The next search to meet one erases it.
    fn copies(&self, ids: &BTreeSet<ContentId>) -> Result<Vec<Arc<Record>>, Error> {
        let omissions = &mut Omissions::default();
        let mut records = if ids.is_empty() || self.can_answer(ids.len()) {
            self.holding(ids.iter().map(|id| id.keyword()).collect(), omissions)?
        } else {
            self.chunks(omissions)?
        };
        records.retain(|record| record.claim().is_some_and(|id| ids.contains(&id)));
        Ok(records)
    }

    fn relatives(
        &self,
        _: &[Arc<Record>],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        self.documents(None, omissions)
    }

    fn has_checked_claims(&self) -> bool {
        false
    }

    fn cache(&self) -> &Cache {
        &self.cache
    }

    fn record(&self, id: &str) -> Result<Record, Error> {
        let (mut record, header) = self.owner.open(&self.owner.locate(id)?, None)?;
        if record.metadata.is_incomplete() {
            record.complete(self.owner.body(record.id(), &header, None)?)?;
        }
        Ok(record)
    }

    /// A question is a trapdoor, so a store that gets none is asked for every header instead.
    fn can_answer(&self, questions: usize) -> bool {
        questions <= MAX_QUESTIONS && self.owner.may_send_trapdoors()
    }

    fn answers(
        &self,
        questions: &[Question],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        self.holding(questions.iter().map(|(role, mark)| mark.keyword(*role)).collect(), omissions)
    }

    fn start_of(
        &self,
        chunk: &Record,
        len: u64,
        omissions: &mut Omissions,
    ) -> Result<Option<Vec<u8>>, Error> {
        let start = self.owner.fetch(chunk).and_then(|mut body| {
            let mut bytes = Vec::new();
            body.by_ref().take(len).read_to_end(&mut bytes).map_err(Error::body(chunk.id()))?;
            // Only the end of a body shows that it has its header's hash.
            std::io::copy(&mut body, &mut std::io::sink()).map_err(Error::body(chunk.id()))?;
            Ok(bytes)
        });
        omissions.tolerate(&self.owner, chunk.id(), start)
    }

    fn notes(
        &self,
        topic: Topic,
        omissions: &mut Omissions,
        visit: &mut dyn FnMut(Vec<peks_store::Hit>, &mut Omissions),
    ) -> Result<(), Error> {
        let mut search = peks_store::Search::notes(self.owner.key.inbox());
        search.rules = topic as u8..=topic as u8;
        for page in self.owner.store()?.search(search)? {
            let page = page?;
            page.damaged.into_iter().for_each(|id| omissions.add_damaged(id));
            visit(page.hits, omissions);
        }
        Ok(())
    }

    fn have_expired(&self, ids: &[RecordId]) -> Result<Vec<bool>, Error> {
        let presences = self.owner.store()?.presence_of_ids(self.owner.key.inbox(), ids)?;
        Ok(presences.into_iter().map(|presence| presence == Presence::Expired).collect())
    }

    fn body<'a>(&'a self, record: &'a Record) -> Result<Box<dyn BufRead + 'a>, Error> {
        Ok(Box::new(self.owner.fetch(record)?))
    }

    fn text(&self, record: &Record) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
        if !record.facts().is_extracted {
            return Ok(None);
        }
        self.owner.fetch_text_of(record).map(Some)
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
