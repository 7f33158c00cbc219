//! The times of arrival that a node gives to records.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use peks_record::RecordId;
use peks_store::Error;

use crate::Cluster;

/// Clocks that are further apart than this are not taken for the same.
const SKEW: Duration = Duration::from_mins(1);
/// How long a reading of NATS's clock is used.
const FRESH: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct Stamps {
    /// The time by NATS, and when it was read.
    reading: Mutex<Option<(Timestamp, Instant)>>,
    last: Mutex<Timestamp>,
}

impl Cluster {
    /// The arrival of a record, in nanoseconds since 1970.
    pub(crate) fn arrival(&self, id: RecordId) -> Result<i64, Error> {
        let Stamps { reading, last } = &self.0.stamps;
        let known = *reading.lock().unwrap_or_else(PoisonError::into_inner);
        let (time, read) = match known.filter(|(_, read)| read.elapsed() < FRESH) {
            Some(fresh) => fresh,
            None => (self.wait(self.shard_of(id).now())?, Instant::now()),
        };
        *reading.lock().unwrap_or_else(PoisonError::into_inner) = Some((time, read));
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        *last = next(*last, Timestamp::now(), time + read.elapsed());
        Ok(last.as_nanosecond() as i64)
    }
}

/// The stamp that comes after `last`, given this node's clock and that of NATS.
fn next(last: Timestamp, own: Timestamp, by_nats: Timestamp) -> Timestamp {
    // A stamp that is too early would have other nodes expire the record before its time.
    let now = if own + SKEW < by_nats { by_nats } else { own };
    // Searches merge the shards by stamp, so none repeats, unless a clock was set far back.
    if (now..now + SKEW).contains(&last) { last + Duration::from_nanos(1) } else { now }
}

#[test]
fn stamps_rise_and_outlast_a_wrong_clock() {
    let now = Timestamp::from_second(1_800_000_000).unwrap();
    let second = Duration::from_secs(1);
    assert_eq!(next(now - second, now, now + second), now);
    assert!(next(now, now, now) > now);
    assert!(next(now, now - second, now) > now);
    assert_eq!(next(now - second, Timestamp::UNIX_EPOCH, now), now);
    assert_eq!(next(now + Duration::from_hours(500 * 24), now, now), now);
}
