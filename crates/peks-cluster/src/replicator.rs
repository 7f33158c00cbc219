//! Copying a shard's stream into a local store, its replica.

use std::mem;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::jetstream::message::StreamMessage;
use peks_local::{Prepared, Replica};
use peks_record::{InboxId, RecordId};
use peks_store::{Error, Presence};

use crate::Cluster;
use crate::change::{Change, moment, name_in};
use crate::erasures::Erasures;
use crate::log::position;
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
    removals: Vec<(u64, InboxId, RecordId)>,
    erase: Vec<u64>,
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
        let progress = Mutex::new(Progress { applied, wanted, stopped: false });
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
                Ok(applied) if applied < progress.wanted => Duration::from_millis(1),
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
        self.reach(self.first_goal)
    }

    /// Waits a while for the replica to hold everything up to a position.
    pub(crate) fn reach(&self, position: u64) -> Result<(), Error> {
        let mut progress = self.lock();
        if progress.wanted < position {
            progress.wanted = position;
            self.moved.notify_all();
        }
        let waited =
            self.moved.wait_timeout_while(progress, CATCH_UP, |now| now.applied < position);
        if waited.unwrap_or_else(PoisonError::into_inner).1.timed_out() {
            return Err(Error::Unavailable("its node is behind".into()));
        }
        Ok(())
    }

    /// Applies a batch of what comes after a position, and gives the position reached.
    fn apply_some(&self, after: u64) -> Result<u64, Error> {
        // A batch that failed may have committed its beginning.
        let mut after = after.max(self.replica.position()?);
        let mut pending = Pending::default();
        let mut len = 0;
        for _ in 0..BATCH_MESSAGES {
            let Some(message) = self.cluster.wait(self.shard().next(after))? else { break };
            after = message.sequence;
            len += self.take(&message, &mut pending)?;
            if len >= BATCH_LEN {
                break;
            }
        }
        self.commit(&mut pending).map(|()| after)
    }

    /// Adds a message to what is pending, and gives its cost.
    fn take(&self, message: &StreamMessage, pending: &mut Pending) -> Result<usize, Error> {
        let Some((inbox, id)) = name_in(&message.subject) else { return Ok(0) };
        let change = Change::of(message)?;
        if pending.kind != Some(change.presence()) {
            self.commit(pending)?;
            pending.kind = Some(change.presence());
        }
        match change {
            Change::Delete { erase } | Change::Expire { erase } => {
                pending.erase.extend(erase);
                pending.removals.push((message.sequence, inbox, id));
                Ok(0)
            }
            Change::Put { arrived, pieces, tail } => {
                let cost = if pieces.is_empty() { tail.len() } else { LARGE_COST };
                let at = message.sequence;
                let arrived = moment(arrived);
                match self.replica.prepare(at, arrived, self.cluster.read(id, pieces, tail)) {
                    Ok(record) => pending.records.push(record),
                    // Unless another node has just erased it, the stream has lost some of it.
                    Err(Error::NotFound(_) | Error::Invalid(_)) => {
                        if position(&self.cluster.wait(self.shard().last((inbox, id)))?) == at {
                            self.commit(pending)?;
                            self.replica.add_damaged(at, arrived, inbox, id)?;
                        }
                    }
                    Err(error) => return Err(error),
                }
                Ok(cost)
            }
        }
    }

    fn commit(&self, pending: &mut Pending) -> Result<(), Error> {
        let records = mem::take(&mut pending.records);
        if !records.is_empty() {
            self.replica.add(records)?;
        }
        let removals = mem::take(&mut pending.removals);
        if let Some(&(last, ..)) = removals.last() {
            self.erasures.add(last, &mem::take(&mut pending.erase))?;
            match pending.kind {
                Some(Presence::Expired) => self.replica.expire(&removals)?,
                _ => self.replica.delete(&removals)?,
            }
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
