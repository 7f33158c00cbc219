//! The feed of every shard, merged as a search is.
//!
//! A shard's feed counts in positions of its stream, and is made from messages that are never
//! erased or that stand alone. So any node can go on from any other's cursor.

use std::collections::VecDeque;

use borsh::{BorshDeserialize, BorshSerialize};
use futures_util::future::try_join_all;
use peks_local::{PositionedChanges, Progress};
use peks_proto::changes::{ChangeJoiner, cut_changes};
use peks_proto::v1;
use peks_record::InboxId;
use peks_store::{Change, ChangePage, Changes, Cursor, Error};
use prost::Message;

use crate::question::{FOUND_LEN, Question};
use crate::shard::Shard;
use crate::{Cluster, decode, encode};

/// What a change counts for besides its record's bytes, so that a page has at most 4,096.
const CHANGE_COST: usize = FOUND_LEN / 4096;

pub(crate) struct Feed {
    cluster: Cluster,
    inbox: InboxId,
    list_only: bool,
    parts: Vec<Part>,
    failed: bool,
}

/// The feed of one shard.
struct Part {
    /// What had been acknowledged when the feed began, which is where it ends.
    barrier: u64,
    /// After the changes that were given out. A feed from the start has none before its first answer.
    given: Option<Progress>,
    /// After those that are waiting too.
    fetched: Option<Progress>,
    is_complete: bool,
    waiting: VecDeque<(Place, Change)>,
}

/// A page of one shard's feed, as it travels between nodes.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct ShardPage {
    /// The changes, as `GetChangesResponse`s.
    responses: Vec<Vec<u8>>,
    /// One for each change.
    places: Vec<Place>,
    reached: Progress,
    is_last: bool,
}

/// Where a change stands in its shard's feed, and among those of other shards.
#[derive(BorshSerialize, BorshDeserialize)]
struct Place {
    progress: Progress,
    /// Of a new record. Other changes have none, and so go first.
    arrived: Option<i64>,
    cost: usize,
}

impl Feed {
    /// Starts a feed, and gets its first page, so that a feed that is refused fails here.
    pub(crate) fn start(cluster: &Cluster, changes: &Changes) -> Result<(ChangePage, Self), Error> {
        let barriers = cluster.wait(try_join_all(cluster.0.shards.iter().map(Shard::barrier)))?;
        let part = |&barrier| Part {
            barrier,
            given: None,
            fetched: None,
            is_complete: false,
            waiting: VecDeque::new(),
        };
        let mut feed = Self {
            cluster: cluster.clone(),
            inbox: changes.inbox,
            list_only: changes.list_only,
            parts: barriers.iter().map(part).collect(),
            failed: false,
        };
        if let Some(cursor) = &changes.after {
            feed.resume(cursor).ok_or(Error::StaleCursor)?;
        }
        Ok((feed.page()?, feed))
    }

    /// Moves on to a cursor, unless that is not one of this cluster's for this inbox.
    fn resume(&mut self, cursor: &Cursor) -> Option<()> {
        let (.., after): (u64, [u8; InboxId::LEN], Vec<Progress>) = decode(&cursor.0).ok()?;
        for (part, after) in self.parts.iter_mut().zip(after) {
            if ![after.position, after.revision, part.barrier].is_sorted() {
                return None;
            }
            part.given = Some(after);
            part.fetched = Some(after);
        }
        (self.cursor()? == *cursor).then_some(())
    }

    fn cursor(&self) -> Option<Cursor> {
        let given: Vec<_> = self.parts.iter().map(|part| part.given).collect::<Option<_>>()?;
        Some(Cursor(encode(&(self.cluster.0.identity, self.inbox.as_bytes(), given)).into()))
    }

    fn page(&mut self) -> Result<ChangePage, Error> {
        self.ask_shards()?;
        let mut changes = Vec::new();
        let mut cost = 0;
        // A change can go out only when no shard may still have an earlier one.
        while cost < FOUND_LEN
            && self.parts.iter().all(|part| part.is_complete || !part.waiting.is_empty())
            && let Some(part) = (self.parts.iter_mut().filter(|part| !part.waiting.is_empty()))
                .min_by_key(|part| part.waiting[0].0.arrived)
            && let Some((place, change)) = part.waiting.pop_front()
        {
            cost += place.cost;
            part.given = Some(place.progress);
            changes.push(change);
        }
        for part in self.parts.iter_mut().filter(|part| part.waiting.is_empty()) {
            part.given = part.fetched;
        }
        Ok(ChangePage::new(changes, self.cursor().expect("every shard has answered")))
    }

    /// Asks, all at once, each shard that has more to say and room to say it.
    fn ask_shards(&mut self) -> Result<(), Error> {
        let cluster = &self.cluster;
        let inbox = self.inbox;
        let list_only = self.list_only;
        let has_room = |part: &Part| {
            part.waiting.iter().map(|(place, _)| place.cost).sum::<usize>() < FOUND_LEN
        };
        let wanted = self.parts.iter_mut().zip(&cluster.0.shards);
        let asks = wanted.filter(|(part, _)| !part.is_complete && has_room(part)).map(
            async |(part, shard)| {
                let question =
                    Question::Changes { after: part.fetched, until: part.barrier, list_only };
                part.add(cluster.ask(shard, (inbox, part.barrier), &question).await?, shard)
            },
        );
        cluster.wait(try_join_all(asks)).map(drop)
    }
}

impl Iterator for Feed {
    type Item = Result<ChangePage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_drained = self.parts.iter().all(|part| part.is_complete && part.waiting.is_empty());
        if self.failed || is_drained {
            return None;
        }
        Some(self.page().inspect_err(|_| self.failed = true))
    }
}

impl Part {
    fn add(&mut self, page: ShardPage, shard: &Shard) -> Result<(), Error> {
        let mut joiner = ChangeJoiner::default();
        let mut changes = Vec::new();
        for response in &page.responses {
            let response = v1::GetChangesResponse::decode(&response[..]);
            let response = response.map_err(|error| Error::Broken(error.to_string()))?;
            changes.extend(joiner.push(response)?.into_iter().flat_map(|page| page.changes));
        }
        for change in &mut changes {
            if let Change::Stored { order, record, .. } = change {
                *order = record.arrived.as_nanosecond().max(0) as u64;
            }
            let (Change::Stored { position, .. }
            | Change::Listed { position, .. }
            | Change::Damaged { position, .. }
            | Change::Removed { position, .. }) = change;
            // Each stream counts for itself, and there are at most 255.
            *position = *position << 8 | shard.number as u64;
        }
        self.waiting.extend(page.places.into_iter().zip(changes));
        // A feed from the start has no history, so its revision is still the one that it began with.
        self.given.get_or_insert(Progress { position: 0, ..page.reached });
        self.fetched = Some(page.reached);
        self.is_complete = page.is_last;
        Ok(())
    }
}

impl From<PositionedChanges> for ShardPage {
    fn from(page: PositionedChanges) -> Self {
        let mut places = Vec::new();
        let mut changes = Vec::new();
        for one in page.changes {
            let cost = CHANGE_COST + one.len as usize;
            places.push(Place { progress: one.progress, arrived: one.arrived, cost });
            changes.push(one.change);
        }
        let responses = cut_changes(ChangePage::new(changes, Cursor(Vec::new())));
        let responses = responses.iter().map(Message::encode_to_vec).collect();
        Self { responses, places, reached: page.reached, is_last: page.is_last }
    }
}
