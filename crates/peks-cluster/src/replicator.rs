//! Copying a shard's stream into a local store, its replica.
//!
//! A replicator that is behind may find a record's put already erased, and meets the record only
//! later, in its replacement. In between, its replica lacks a record that was never deleted. So
//! wherever the stream has a gap, the replica answers nothing until it has passed the last notice
//! of erasure.

use std::mem;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::jetstream::message::StreamMessage;
use peks_local::{Prepared, Removal, Replica};
use peks_store::{Error, Presence};

use crate::Cluster;
use crate::change::{Change, Name, Revision, moment, name_in};
use crate::erasures::Erasures;
use crate::log::position;
use crate::read::is_damage;
use crate::shard::Shard;

/// How often an idle replicator looks for changes. A question makes it look at once.
const POLL: Duration = Duration::from_millis(200);
/// How long a question waits for the replicator before another node gets its turn.
const CATCH_UP: Duration = Duration::from_secs(2);
/// One commit takes at most this many messages, or about this many bytes.
const BATCH_MESSAGES: usize = 256;
const BATCH_LEN: usize = 8 << 20;
/// Each large record of a commit is an open file.
const LARGE_COST: usize = BATCH_LEN / 8;

pub(crate) struct Replicator {
    cluster: Cluster,
    number: usize,
    pub(crate) replica: Replica,
    pub(crate) erasures: Erasures,
    /// The end of the shard when the node started.
    first_goal: u64,
    progress: Mutex<Progress>,
    moved: Condvar,
}

struct Progress {
    /// Everything up to this position is in the replica.
    applied: u64,
    /// The replica may lack records until it has reached this position.
    whole_at: u64,
    /// The furthest position that someone has waited for.
    wanted: u64,
    stopped: bool,
}

/// Changes of one kind, which commit together.
#[derive(Default)]
struct Pending {
    /// What they make of their records.
    kind: Option<Presence>,
    records: Vec<Prepared>,
    removals: Vec<Removal>,
    erase: Vec<u64>,
    /// The position of the last of them.
    last: u64,
}

impl Replicator {
    pub(crate) fn open(cluster: &Cluster, number: usize, caches: &Path) -> Result<Self, Error> {
        let folder = caches.join(format!("{:016x}-{number}", cluster.0.identity));
        let replica = Replica::open(&folder)?;
        let applied = replica.position()?;
        let wanted = cluster.wait(cluster.0.shards[number].barrier())?;
        if applied >= wanted {
            return Err(Error::Broken(format!(
                "{} is ahead of shard {number}; if NATS was restored, delete the key `identity` of \
                 its bucket `peks`, and start every node again",
                folder.display()
            )));
        }
        let progress = Mutex::new(Progress { applied, whole_at: 0, wanted, stopped: false });
        let erasures = Erasures::open(folder.with_extension("erase"))?;
        Ok(Self {
            cluster: cluster.clone(),
            number,
            replica,
            erasures,
            first_goal: wanted,
            progress,
            moved: Condvar::new(),
        })
    }

    pub(crate) fn shard(&self) -> &Shard {
        &self.cluster.0.shards[self.number]
    }

    /// Runs until it is stopped. `caught_up` is called once, when it has what it lacked at first.
    pub(crate) fn run(&self, caught_up: impl FnOnce()) {
        let mut caught_up = Some(caught_up);
        while !self.lock().stopped {
            let before = self.lock().applied;
            let outcome = self.apply_some(before);
            let mut progress = self.lock();
            progress.applied = *outcome.as_ref().unwrap_or(&before);
            self.moved.notify_all();
            if let Some(caught_up) = caught_up.take_if(|_| progress.applied >= self.first_goal) {
                tracing::info!(shard = self.number, "caught up");
                caught_up();
            }
            let pause = match outcome {
                Ok(applied) if applied > before => continue,
                Ok(applied) if applied < progress.wanted.max(progress.whole_at) => {
                    Duration::from_millis(1)
                }
                Ok(_) => POLL,
                Err(error) => {
                    tracing::error!(shard = self.number, %error, "cannot replicate");
                    POLL * 5
                }
            };
            drop(self.moved.wait_timeout(progress, pause));
        }
    }

    pub(crate) fn stop(&self) {
        self.lock().stopped = true;
        self.moved.notify_all();
    }

    /// Waits a while for the replica to hold all that the shard had when the node started.
    pub(crate) fn catch_up(&self) -> Result<(), Error> {
        self.reach(self.first_goal).map(drop)
    }

    /// Waits a while for the replica to hold everything up to a position. It gives the position,
    /// that one or a later one, up to which no record is lacking.
    pub(crate) fn reach(&self, position: u64) -> Result<u64, Error> {
        let mut progress = self.lock();
        if progress.wanted < position {
            progress.wanted = position;
            self.moved.notify_all();
        }
        let is_behind = |now: &mut Progress| now.applied < position.max(now.whole_at);
        let waited = self.moved.wait_timeout_while(progress, CATCH_UP, is_behind);
        let (progress, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(Error::Unavailable("its node is behind".into()));
        }
        Ok(progress.applied)
    }

    /// Applies a batch of what comes after a position, and gives the position reached.
    fn apply_some(&self, applied: u64) -> Result<u64, Error> {
        // A batch that failed may have committed its beginning, and with it passed a gap.
        let mut after = applied.max(self.replica.position()?);
        let mut has_gap = after > applied;
        let mut pending = Pending::default();
        let mut len = 0;
        for _ in 0..BATCH_MESSAGES {
            let Some(message) = self.cluster.wait(self.shard().next(after))? else { break };
            has_gap |= message.sequence > after + 1;
            after = message.sequence;
            len += self.take(&message, &mut pending)?;
            if len >= BATCH_LEN {
                break;
            }
        }
        self.commit(&mut pending)?;
        if has_gap {
            self.hold_answers_until(self.cluster.wait(self.shard().last_notice())?);
        }
        Ok(after)
    }

    /// Adds a message to what is pending, and gives its cost.
    fn take(&self, message: &StreamMessage, pending: &mut Pending) -> Result<usize, Error> {
        let Some(name) = name_in(&message.subject) else { return Ok(0) };
        let change = Change::of(message)?;
        if pending.kind != Some(change.presence()) {
            self.commit(pending)?;
            pending.kind = Some(change.presence());
        }
        pending.erase.extend(change.obsolete());
        pending.last = message.sequence;
        pending.removals.extend(change.to_removal(message.sequence, name));
        let Some(revision) = change.into_revision(message.sequence) else { return Ok(0) };
        let content = &revision.content;
        let cost = if content.pieces.is_empty() { content.tail.len() } else { LARGE_COST };
        self.take_revision(name, revision, pending)?;
        Ok(cost)
    }

    fn take_revision(
        &self,
        name: Name,
        revision: Revision,
        pending: &mut Pending,
    ) -> Result<(), Error> {
        let Revision { position: at, original, .. } = revision;
        let arrived = moment(revision.arrived);
        let error = match self.replica.prepare(at, arrived, self.cluster.read(name, revision)) {
            Ok(record) => {
                pending.records.push(record.in_place_of(original));
                return Ok(());
            }
            Err(error) => error,
        };
        let last = position(&self.cluster.wait(self.shard().last(name))?);
        if last != at {
            // Another node has erased its pieces for a later change.
            self.hold_answers_until(last);
            return Ok(());
        }
        if !is_damage(&error) {
            return Err(error);
        }
        let (inbox, id) = name;
        self.commit(pending)?;
        self.replica.add_damaged_replacement(at, original, arrived, inbox, id)
    }

    fn commit(&self, pending: &mut Pending) -> Result<(), Error> {
        // This comes first, since a restart goes on from the replica's position.
        let erase = mem::take(&mut pending.erase);
        if !erase.is_empty() {
            self.erasures.add(pending.last, &erase)?;
        }
        let records = mem::take(&mut pending.records);
        if !records.is_empty() {
            self.replica.add(records)?;
        }
        self.replica.remove(&mem::take(&mut pending.removals))
    }

    fn hold_answers_until(&self, position: u64) {
        let mut progress = self.lock();
        progress.whole_at = progress.whole_at.max(position);
    }

    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
