//! What a node asks about a shard, and how a node with a replica of it answers.
//!
//! No question leaves any state behind, so any node can take over a search at any point.

use std::time::{Duration, Instant};

use borsh::{BorshDeserialize, BorshSerialize};
use bytes::Bytes;
use peks_file::versioned;
use peks_local::{Progress, Replica};
use peks_proto::{field, v1};
use peks_record::{InboxId, RecordId};
use peks_store::{Error, Search, Store};
use prost::Message;

use crate::feed::ShardPage;
use crate::replicator::Replicator;
use crate::retry::retry;
use crate::shard::Shard;
use crate::{Cluster, decode, encode, exchange, unreadable};

/// A node of version 1 would take a search for notes to be one for documents, and so must not be
/// able to read a question. It can still say that it has failed.
const QUESTION_VERSION: u8 = 2;
/// A node answers with what it has found once it has this many bytes, or has taken this long.
pub(crate) const FOUND_LEN: usize = 1 << 20;
const FOUND_TIME: Duration = Duration::from_millis(500);

type Id = [u8; RecordId::LEN];

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) enum Question {
    /// Answered by the protocol's numbers for presences.
    Presence(Vec<Id>),
    /// Answered by a [`Tally`].
    Summary,
    /// Answered by the bytes of envelopes.
    Locate(Id, Id),
    /// Answered by a [`Found`]. The search is a `SearchRequest`.
    Search { search: Vec<u8>, after: u64, until: u64 },
    /// Answered by a [`ShardPage`].
    Changes { after: Option<Progress>, until: u64, list_only: bool },
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Tally {
    pub(crate) records: u64,
    pub(crate) download_len: u64,
    pub(crate) feed_len: u64,
    pub(crate) months: Vec<u16>,
    /// The position of the inbox's last change.
    pub(crate) end: u64,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Found {
    pub(crate) hits: Vec<Candidate>,
    pub(crate) damaged: Vec<Id>,
    /// The position up to which every record was considered.
    pub(crate) reached: u64,
    pub(crate) is_complete: bool,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Candidate {
    pub(crate) position: u64,
    pub(crate) arrived: i64,
    pub(crate) envelope: Vec<u8>,
    pub(crate) body: Option<Vec<u8>>,
    pub(crate) text: Option<Vec<u8>>,
}

#[derive(BorshSerialize, BorshDeserialize)]
enum Answer {
    Given(Vec<u8>),
    Invalid(String),
    /// This node cannot say. Another may, or this one later.
    Failed(String),
}

impl Candidate {
    pub(crate) fn len(&self) -> usize {
        let carried: usize = self.body.iter().chain(&self.text).map(Vec::len).sum();
        self.envelope.len() + carried
    }
}

pub(crate) fn subject(shard: &Shard) -> String {
    format!("peks-ask.{}", shard.number)
}

impl Cluster {
    /// Asks about an inbox, of a node whose replica of the shard has reached `barrier`.
    pub(crate) async fn ask<T: BorshDeserialize>(
        &self,
        shard: &Shard,
        (inbox, barrier): (InboxId, u64),
        question: &Question,
    ) -> Result<T, Error> {
        let request = (self.0.identity, inbox.as_bytes(), barrier, question);
        let request = versioned::encode(QUESTION_VERSION, request);
        let subject = subject(shard);
        // The outer error is worth another attempt, perhaps at another node. The inner one is not.
        let attempt = || async {
            let answer = exchange::request(&self.0.client, &subject, &request).await?;
            match decode(&answer) {
                Ok(Answer::Given(bytes)) => Ok(decode(&bytes)),
                Ok(Answer::Invalid(why)) => Ok(Err(Error::Invalid(why))),
                Ok(Answer::Failed(why)) => Err(async_nats::Error::from(why)),
                Err(error) => Ok(Err(error)),
            }
        };
        retry(&shard.log.name, attempt).await?
    }

    /// Asks about all that has been acknowledged.
    pub(crate) async fn ask_now<T: BorshDeserialize>(
        &self,
        shard: &Shard,
        inbox: InboxId,
        question: &Question,
    ) -> Result<T, Error> {
        self.ask(shard, (inbox, shard.barrier().await?), question).await
    }
}

pub(crate) fn answer(replicator: &Replicator, identity: u64, request: &[u8]) -> Bytes {
    let answer = || {
        let (asker, inbox, barrier, question): (u64, _, _, _) =
            versioned::decode(QUESTION_VERSION, request).map_err(unreadable)?;
        if asker != identity {
            return Err(Error::Unavailable("a node has run since before a restore".into()));
        }
        let whole_to = replicator.reach(barrier)?;
        consult(&replicator.replica, whole_to, InboxId::from_bytes(inbox), question)
    };
    encode(&match answer() {
        Ok(bytes) => Answer::Given(bytes.into()),
        Err(Error::Invalid(why)) => Answer::Invalid(why),
        Err(error) => Answer::Failed(error.to_string()),
    })
}

/// The replica lacks no record up to the position `whole_to`.
fn consult(
    replica: &Replica,
    whole_to: u64,
    inbox: InboxId,
    question: Question,
) -> Result<Bytes, Error> {
    let store = replica.store();
    Ok(match question {
        Question::Presence(ids) => {
            let ids: Vec<_> = ids.into_iter().map(RecordId::from_bytes).collect();
            encode(&field::from_presences(&store.presence(inbox, &ids)?, true))
        }
        Question::Summary => {
            let end = replica.position_of(inbox)?;
            let summary = store.summary(inbox)?;
            let months = summary.months.iter().map(|month| month.number()).collect();
            encode(&Tally {
                records: summary.records,
                download_len: summary.download_len,
                feed_len: summary.feed_len,
                months,
                end,
            })
        }
        Question::Locate(first, last) => {
            let found =
                store.locate(inbox, RecordId::from_bytes(first)..=RecordId::from_bytes(last))?;
            encode(&Vec::from_iter(found.iter().map(|envelope| envelope.to_bytes())))
        }
        Question::Search { search, after, until } => {
            let search = v1::SearchRequest::decode(&search[..]);
            let search = search.map_err(|error| Error::Broken(error.to_string()))?.try_into()?;
            // A search that follows must not move its cursor past a record that is yet to come.
            encode(&search_some(replica, &search, after, until.min(whole_to))?)
        }
        Question::Changes { after, until, list_only } => {
            encode(&ShardPage::from(replica.changes(inbox, after, until, list_only)?))
        }
    })
}

fn search_some(replica: &Replica, search: &Search, after: u64, until: u64) -> Result<Found, Error> {
    let start = Instant::now();
    let end = until.min(replica.position_of(search.inbox)?);
    let mut found = Found::default();
    let mut len = 0;
    for page in replica.search(search, after + 1..=end)? {
        let page = page?;
        for (position, hit) in page.hits {
            let arrived = hit.arrived.as_nanosecond() as i64;
            let envelope = hit.envelope.to_bytes();
            let candidate =
                Candidate { position, arrived, envelope, body: hit.body, text: hit.text };
            len += candidate.len();
            found.hits.push(candidate);
        }
        found.damaged.extend(page.damaged.iter().map(|id| *id.as_bytes()));
        if page.reached < end && (len >= FOUND_LEN || start.elapsed() >= FOUND_TIME) {
            return Ok(Found { reached: page.reached.max(after), ..found });
        }
    }
    Ok(Found { reached: end.max(after), is_complete: true, ..found })
}
