//! A node: the whole cluster as a store, and the shards that this machine searches for it.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{fmt, fs, iter};

use futures_util::future::try_join_all;
use jiff::Timestamp;
use peks_local::Replica;
use peks_proto::field;
use peks_record::{Envelope, InboxId, Month, RecordId, RecordReader};
use peks_store::{
    ChangePages, Changes, Error, IfDeleted, Pages, Presence, Replacement, Search, Store, Summary,
};

use crate::change::Revision;
use crate::feed::Feed;
use crate::question::{self, Question, Tally};
use crate::replicator::Replicator;
use crate::search::Merge;
use crate::{Cluster, exchange};

const MAX_LOCATED: usize = 16;
/// How many deletions are under way at once.
const DELETIONS: usize = 64;

/// A cluster as a [`Store`]. Until it is dropped, it also searches some shards for other nodes.
pub struct Node {
    cluster: Cluster,
    replicators: Vec<Arc<Replicator>>,
    threads: Vec<JoinHandle<()>>,
}

impl Node {
    /// Replicates some shards, or all, into caches in a folder. It answers for each once it has
    /// caught up.
    pub fn start(cluster: Cluster, folder: &Path, shards: Option<&[u8]>) -> Result<Self, Error> {
        let count = cluster.0.shards.len();
        let identity = cluster.0.identity;
        let numbers: BTreeSet<usize> = match shards {
            Some(numbers) => numbers.iter().map(|&number| number.into()).collect(),
            None => (0..count).collect(),
        };
        if numbers.last().is_some_and(|&last| last >= count) {
            return Err(Error::Invalid(format!("the shards are numbered from 0 to {}", count - 1)));
        }
        let mut node = Self { cluster, replicators: Vec::new(), threads: Vec::new() };
        for number in numbers {
            let replicator = Arc::new(Replicator::open(&node.cluster, number, folder)?);
            node.replicators.push(replicator.clone());
            let cluster = node.cluster.clone();
            node.threads.push(thread::Builder::new().spawn(move || {
                let asked = replicator.clone();
                let subject = question::subject(replicator.shard());
                let answer = move |request: &[u8]| question::answer(&asked, identity, request);
                let serve = exchange::serve(cluster.0.client.clone(), subject, answer);
                let mut serving = None;
                replicator.run(|| serving = Some(cluster.runtime().spawn(serve)));
                serving.inspect(|task| task.abort());
            })?);
        }
        Ok(node)
    }

    /// The local stores among a node's caches.
    pub fn caches(folder: &Path) -> Result<Vec<PathBuf>, Error> {
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let unreadable = |error| Error::Broken(format!("{}: {error}", folder.display()));
        let paths = fs::read_dir(folder).map_err(unreadable)?.map(|entry| Ok(entry?.path()));
        let mut paths: Vec<_> = paths.collect::<Result<_, _>>().map_err(unreadable)?;
        paths.retain(|path| path.is_dir() && path.extension().is_none());
        Ok(paths)
    }

    /// Its caches, once they hold all that their shards had when it started.
    pub fn replicas(&self) -> Result<Vec<&Replica>, Error> {
        let caught_up = |replicator: &Arc<Replicator>| replicator.catch_up();
        self.replicators.iter().try_for_each(caught_up)?;
        Ok(self.replicators.iter().map(|replicator| &replicator.replica).collect())
    }

    /// Whether an inbox has or had any record.
    pub fn has_inbox(&self, inbox: InboxId) -> Result<bool, Error> {
        Ok(self.tallies(inbox)?.iter().any(|tally| tally.end > 0))
    }

    /// Removes for their age its shards' records that arrived in a range of time, and counts them.
    pub fn expire(&self, within: Range<Timestamp>) -> Result<u64, Error> {
        let mut expired = 0;
        for replicator in &self.replicators {
            let shard = replicator.shard();
            for inbox in replicator.replica.store().inboxes()? {
                loop {
                    let old =
                        replicator.replica.arrived_within(inbox, within.clone(), DELETIONS)?;
                    if old.is_empty() {
                        break;
                    }
                    let removals = old.iter().map(|&(at, id)| shard.expire((inbox, id), at));
                    let removed = self.cluster.wait(try_join_all(removals))?;
                    expired += removed.into_iter().map(u64::from).sum::<u64>();
                    // Otherwise the replica would name the same records again.
                    replicator.reach(self.cluster.wait(shard.barrier())?)?;
                }
            }
        }
        Ok(expired)
    }

    /// Erases deleted and replaced records from its shards' streams, and compacts its caches where that is
    /// worth the work or overdue. It counts the bytes that the caches gave back.
    pub fn compact_due(&self) -> Result<u64, Error> {
        let compact = |replicator: &Arc<Replicator>| {
            let erase = |position| self.cluster.wait(replicator.shard().erase_obsolete(position));
            let erased = replicator.erasures.drain(erase);
            let freed = replicator.replica.store().compact_due()?.freed_bytes;
            erased.map(|()| freed)
        };
        // One shard's failure must not keep the others from freeing space.
        Vec::from_iter(self.replicators.iter().map(compact)).into_iter().sum()
    }

    /// Erases from its shards what crashed uploads left over a day before `now`. It looks at each
    /// large record.
    pub fn sweep(&self, now: Timestamp) -> Result<(), Error> {
        let sweep = |replicator: &Arc<Replicator>| self.cluster.wait(replicator.shard().sweep(now));
        self.replicators.iter().try_for_each(sweep)
    }

    /// Removes some ids, several at once, and gives each one's presence before.
    fn remove_each<F: Future<Output = Result<Presence, Error>>>(
        &self,
        ids: &[RecordId],
        remove: impl Fn(RecordId) -> F,
    ) -> Result<Vec<Presence>, Error> {
        let mut before = Vec::with_capacity(ids.len());
        while before.len() < ids.len() {
            // An id that repeats waits for its first removal.
            let mut seen = BTreeSet::new();
            let some = ids[before.len()..].iter().take(DELETIONS).take_while(|&id| seen.insert(id));
            before.extend(self.cluster.wait(try_join_all(some.copied().map(&remove)))?);
        }
        Ok(before)
    }

    /// What each shard has of an inbox.
    fn tallies(&self, inbox: InboxId) -> Result<Vec<Tally>, Error> {
        let cluster = &self.cluster;
        let asks =
            cluster.0.shards.iter().map(|shard| cluster.ask_now(shard, inbox, &Question::Summary));
        cluster.wait(try_join_all(asks))
    }
}

impl Store for Node {
    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        let cluster = &self.cluster;
        let mut groups = vec![Vec::new(); cluster.0.shards.len()];
        for &id in ids {
            groups[cluster.shard_of(id).number].push(*id.as_bytes());
        }
        let asks = cluster.0.shards.iter().zip(groups).map(async |(shard, ids)| {
            let mut numbers = Vec::new();
            if !ids.is_empty() {
                numbers = cluster.ask_now(shard, inbox, &Question::Presence(ids)).await?;
            }
            field::presences(&numbers).map(Vec::into_iter)
        });
        let mut answers = cluster.wait(try_join_all(asks))?;
        let presences: Option<_> =
            ids.iter().map(|&id| answers[cluster.shard_of(id).number].next()).collect();
        presences.ok_or_else(|| Error::Broken("a node answered for too few ids".into()))
    }

    fn put(
        &self,
        records: &mut (dyn Read + Send),
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>, Error> {
        self.cluster.put(records, if_deleted)
    }

    fn summary(&self, inbox: InboxId) -> Result<Summary, Error> {
        let tallies = self.tallies(inbox)?;
        let months: BTreeSet<_> = tallies.iter().flat_map(|tally| &tally.months).collect();
        Ok(Summary::new(
            tallies.iter().map(|tally| tally.records).sum(),
            tallies.iter().map(|tally| tally.download_len).sum(),
            tallies.iter().map(|tally| tally.feed_len).sum(),
            months.into_iter().filter_map(|&number| Month::from_number(number)).collect(),
            self.cluster.cursor(inbox, &Vec::from_iter(tallies.iter().map(|tally| tally.end))),
        ))
    }

    fn search(&self, search: Search) -> Result<Pages, Error> {
        let (first, rest) = Merge::start(&self.cluster, &search)?;
        Ok(Box::new(iter::once(Ok(first)).chain(rest)))
    }

    fn changes(&self, changes: Changes) -> Result<ChangePages, Error> {
        let (first, rest) = Feed::start(&self.cluster, &changes)?;
        Ok(Box::new(iter::once(Ok(first)).chain(rest)))
    }

    fn locate(
        &self,
        inbox: InboxId,
        ids: RangeInclusive<RecordId>,
    ) -> Result<Vec<Envelope>, Error> {
        let cluster = &self.cluster;
        let mut envelopes = Vec::new();
        let question = Question::Locate(*ids.start().as_bytes(), *ids.end().as_bytes());
        for number in cluster.shard_of(*ids.start()).number..=cluster.shard_of(*ids.end()).number {
            let found: Vec<Vec<u8>> =
                cluster.wait(cluster.ask_now(&cluster.0.shards[number], inbox, &question))?;
            for bytes in found.iter().take(MAX_LOCATED - envelopes.len()) {
                envelopes.push(Envelope::from_bytes(bytes)?);
            }
        }
        Ok(envelopes)
    }

    fn body(&self, inbox: InboxId, id: RecordId) -> Result<Box<dyn Read + Send>, Error> {
        let last = self.cluster.wait(self.cluster.shard_of(id).last((inbox, id)))?;
        let revision = Revision::of(&last)?.ok_or(Error::NotFound(id))?;
        Ok(Box::new(RecordReader::new(self.cluster.read((inbox, id), revision))?))
    }

    fn text(&self, inbox: InboxId, id: RecordId) -> Result<Vec<u8>, Error> {
        let latest = self.cluster.wait(self.cluster.latest((inbox, id)))?;
        latest.map(|(_, record)| record.text).ok_or(Error::NotFound(id))
    }

    fn delete(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.remove_each(ids, |id| self.cluster.shard_of(id).delete((inbox, id)))
    }

    fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        records: &mut (dyn Read + Send),
    ) -> Result<Vec<Replacement>, Error> {
        self.cluster.replace(inbox, expected, records)
    }

    fn withdraw(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.remove_each(ids, |id| self.cluster.shard_of(id).withdraw((inbox, id)))
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("shards", &self.replicators.len()).finish_non_exhaustive()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.replicators.iter().for_each(|replicator| replicator.stop());
        // A panic there has already been printed.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
