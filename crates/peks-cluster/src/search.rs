//! A search of every shard, merged into one order by time of arrival.

use std::collections::VecDeque;
use std::thread;
use std::time::Duration;

use futures_util::future::try_join_all;
use peks_proto::v1;
use peks_record::{Envelope, InboxId, RecordId};
use peks_store::{Cursor, Error, Hit, Page, Search};
use prost::Message;

use crate::change::moment;
use crate::question::{Candidate, FOUND_LEN, Found, Question};
use crate::shard::Shard;
use crate::{Cluster, decode, encode};

/// How often a search that follows asks for new records.
const POLL: Duration = Duration::from_millis(250);

pub(crate) struct Merge {
    cluster: Cluster,
    inbox: InboxId,
    search: Vec<u8>,
    follow: bool,
    parts: Vec<Part>,
    failed: bool,
}

/// The search of one shard.
struct Part {
    /// What had been acknowledged when the search began.
    barrier: u64,
    /// Where it ends.
    until: u64,
    reached: u64,
    is_complete: bool,
    /// Found, and not yet in a page.
    hits: VecDeque<Candidate>,
}

impl Cluster {
    /// The cursor after one position in each shard.
    pub(crate) fn cursor(&self, inbox: InboxId, positions: &[u64]) -> Cursor {
        Cursor(encode(&(self.0.identity, inbox.as_bytes(), positions)).into())
    }
}

impl Merge {
    /// Starts a search, and gets its first page, so that a search that is refused fails here.
    pub(crate) fn start(cluster: &Cluster, search: &Search) -> Result<(Page, Self), Error> {
        let barriers = cluster.wait(try_join_all(cluster.0.shards.iter().map(Shard::barrier)))?;
        let after = match &search.after {
            None => vec![0; barriers.len()],
            Some(cursor) => {
                let decoded = decode::<(u64, [u8; InboxId::LEN], Vec<u64>)>(&cursor.0);
                let is_ours = |after: &Vec<u64>| {
                    *cursor == cluster.cursor(search.inbox, after)
                        && after.len() == barriers.len()
                        && after.iter().zip(&barriers).all(|(after, barrier)| after <= barrier)
                };
                decoded.ok().map(|(.., after)| after).filter(is_ours).ok_or(Error::StaleCursor)?
            }
        };
        let part = |(barrier, reached)| Part {
            barrier,
            until: barrier,
            reached,
            is_complete: false,
            hits: VecDeque::new(),
        };
        let mut merge = Self {
            cluster: cluster.clone(),
            inbox: search.inbox,
            search: v1::SearchRequest::from(search).encode_to_vec(),
            follow: search.follow,
            parts: barriers.into_iter().zip(after).map(part).collect(),
            failed: false,
        };
        Ok((merge.page()?, merge))
    }

    fn page(&mut self) -> Result<Page, Error> {
        let damaged = self.ask_shards()?;
        let mut hits = Vec::new();
        let mut len = 0;
        // A hit can go out only when no shard may still find an earlier one.
        while len < FOUND_LEN
            && self.parts.iter().all(|part| part.is_complete || !part.hits.is_empty())
            && let Some(part) = (self.parts.iter_mut().filter(|part| !part.hits.is_empty()))
                .min_by_key(|part| part.hits[0].arrived)
            && let Some(hit) = part.hits.pop_front()
        {
            len += hit.len();
            let envelope = Envelope::from_bytes(&hit.envelope)?;
            let mut whole = Hit::new(envelope, moment(hit.arrived), hit.body);
            whole.text = hit.text;
            hits.push(whole);
        }
        let given = |part: &Part| part.hits.front().map_or(part.reached, |hit| hit.position - 1);
        let cursor = self.cluster.cursor(self.inbox, &Vec::from_iter(self.parts.iter().map(given)));
        Ok(Page::new(hits, damaged, cursor))
    }

    /// Asks, all at once, each shard that has more to say and room to say it.
    fn ask_shards(&mut self) -> Result<Vec<RecordId>, Error> {
        let cluster = &self.cluster;
        let inbox = self.inbox;
        let search = &self.search;
        let has_room =
            |part: &Part| part.hits.iter().map(Candidate::len).sum::<usize>() < FOUND_LEN;
        let wanted = self.parts.iter_mut().zip(&cluster.0.shards);
        let asks = wanted.filter(|(part, _)| !part.is_complete && has_room(part)).map(
            async |(part, shard)| {
                let question = Question::Search {
                    search: search.clone(),
                    after: part.reached,
                    until: part.until,
                };
                let found: Found = cluster.ask(shard, (inbox, part.barrier), &question).await?;
                part.reached = found.reached;
                part.is_complete = found.is_complete;
                part.hits.extend(found.hits);
                Ok::<_, Error>(found.damaged)
            },
        );
        let damaged = cluster.wait(try_join_all(asks))?.concat();
        Ok(damaged.into_iter().map(RecordId::from_bytes).collect())
    }
}

impl Iterator for Merge {
    type Item = Result<Page, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_drained = self.parts.iter().all(|part| part.is_complete && part.hits.is_empty());
        if self.failed || is_drained && !self.follow {
            return None;
        }
        if is_drained {
            thread::sleep(POLL);
            for part in &mut self.parts {
                part.until = u64::MAX;
                part.is_complete = false;
            }
        }
        Some(self.page().inspect_err(|_| self.failed = true))
    }
}
