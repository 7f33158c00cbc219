//! Keeping NATS from filling up.
//!
//! A NATS server at its `max_file_store` refuses every write, and searches, deletions and
//! revocations are writes too. So records stop while a tenth is still free.
//!
//! NATS tells its limit only to its system account. But it refuses a stream whose `max_bytes` is
//! beyond the limit, so an empty stream serves as a gauge.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::{Context, ErrorCode, stream};
use futures_util::future::try_join_all;
use peks_store::Error;

use crate::Cluster;
use crate::retry::retry;

const GAUGE: &str = "PEKS_GAUGE";
const MIN_HEADROOM: u64 = 4 << 20;
/// A node measures again once it has admitted this fraction of the headroom. So many nodes can
/// write at once, each unseen by the others.
const STRIDES: u64 = 32;
/// How long a measurement is relied on, and how long what the gauge has shown.
const ALLOWANCE_LASTS: Duration = Duration::from_secs(10);
const CAPACITY_LASTS: Duration = Duration::from_mins(10);

pub(crate) struct Room {
    context: Context,
    replicas: usize,
    /// The bytes that may still be admitted without a measurement.
    allowance: Mutex<Lease>,
    /// The bytes that the servers are known to be able to hold.
    capacity: Mutex<Lease>,
    /// The bytes that are admitted, and may not be in a stream yet.
    in_flight: AtomicU64,
}

/// A number of bytes that holds for a while.
#[derive(Default)]
struct Lease {
    bytes: u64,
    until: Option<Instant>,
}

/// Leave to write some bytes. Drop it once they are written.
pub(crate) struct Permit<'a> {
    room: &'a Room,
    len: u64,
}

impl Cluster {
    /// Refuses bytes that would eat into the headroom.
    pub(crate) fn admit(&self, len: usize) -> Result<Permit<'_>, Error> {
        let room = &self.0.room;
        let len = len as u64;
        // Read before the streams, so that a write that lands meanwhile is counted twice, not never.
        let in_flight = room.in_flight.fetch_add(len, Ordering::SeqCst) + len;
        let permit = Permit { room, len };
        if lock(&room.allowance).take(len) {
            return Ok(permit);
        }
        let stored = self.wait(self.fullest_server())?;
        let wanted = stored + in_flight;
        // A ninth of what is used is a tenth of the whole.
        let headroom = (wanted / 9).max(MIN_HEADROOM);
        if !self.wait(room.can_hold(wanted + headroom))? {
            return Err(Error::Unavailable(format!(
                "NATS is nearly full, with {} MB on a server; delete records, or have the operator \
                 raise its max_file_store",
                stored / 1_000_000
            )));
        }
        *lock(&room.allowance) = Lease::new(headroom / STRIDES, ALLOWANCE_LASTS);
        Ok(permit)
    }

    /// The most bytes that the cluster's streams take on any one server.
    async fn fullest_server(&self) -> Result<u64, Error> {
        let logs = self.0.shards.iter().map(|shard| &shard.log).chain([&self.0.table]);
        let mut stored = HashMap::<Option<String>, u64>::new();
        for info in try_join_all(logs.map(|log| log.info())).await? {
            let group = info.cluster.unwrap_or_default();
            let others = group.replicas.into_iter().map(|replica| Some(replica.name));
            for server in others.chain([group.leader]) {
                *stored.entry(server).or_default() += info.state.bytes;
            }
        }
        Ok(stored.into_values().max().unwrap_or(0))
    }
}

impl Room {
    pub(crate) fn new(context: Context, replicas: usize) -> Self {
        Self {
            context,
            replicas,
            allowance: Mutex::default(),
            capacity: Mutex::default(),
            in_flight: AtomicU64::new(0),
        }
    }

    async fn can_hold(&self, bytes: u64) -> Result<bool, Error> {
        if lock(&self.capacity).covers(bytes) {
            return Ok(true);
        }
        // Asking for more than is needed saves asking again soon.
        for ample in [bytes * 8, bytes + bytes / 4, bytes] {
            if retry("NATS", || self.gauge(ample)).await? {
                *lock(&self.capacity) = Lease::new(ample, CAPACITY_LASTS);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether NATS lets a stream reserve this many bytes. It gives them back at once.
    async fn gauge(&self, bytes: u64) -> Result<bool, CreateStreamError> {
        let config = |max_bytes| stream::Config {
            name: GAUGE.into(),
            subjects: vec!["peks-gauge".into()],
            num_replicas: self.replicas,
            max_bytes,
            ..Default::default()
        };
        let reserve = async {
            self.context.get_or_create_stream(config(-1)).await?;
            self.context.update_stream(config(bytes as i64)).await?;
            self.context.update_stream(config(-1)).await
        };
        let Err(error) = reserve.await else { return Ok(true) };
        let CreateStreamErrorKind::JetStream(refusal) = error.kind() else { return Err(error) };
        match refusal.error_code() {
            ErrorCode::STORAGE_RESOURCES_EXCEEDED => Ok(false),
            // An account that allows no such stream must still take records.
            ErrorCode::MAXIMUM_STREAMS_LIMIT | ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED => {
                tracing::warn!(%error, "cannot tell how full NATS is, and so keeps no headroom");
                Ok(true)
            }
            _ => Err(error),
        }
    }
}

impl Lease {
    fn new(bytes: u64, lasts: Duration) -> Self {
        Self { bytes, until: Some(Instant::now() + lasts) }
    }

    fn covers(&self, bytes: u64) -> bool {
        bytes == 0 || (bytes <= self.bytes && self.until.is_some_and(|end| Instant::now() < end))
    }

    /// Uses up some of the bytes, if it has them.
    fn take(&mut self, bytes: u64) -> bool {
        let is_covered = self.covers(bytes);
        self.bytes = self.bytes.saturating_sub(bytes);
        is_covered
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.room.in_flight.fetch_sub(self.len, Ordering::SeqCst);
    }
}

fn lock(lease: &Mutex<Lease>) -> MutexGuard<'_, Lease> {
    lease.lock().unwrap_or_else(PoisonError::into_inner)
}
