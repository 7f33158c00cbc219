//! When the bytes of a segment's deleted and replaced records must leave the disk.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::catalogue::Fate;

const MINUTE: i64 = 60_000_000_000;
/// How long bytes may wait for others to join them. Each is half of what is promised, since a clock
/// that is set back can make the wait begin again.
pub(crate) const DELETED_WAIT: i64 = 30 * MINUTE;
pub(crate) const EXPIRED_WAIT: i64 = 12 * 60 * MINUTE;
/// So little is copied sooner than it is worth keeping an owner waiting.
const TRIFLE_LEN: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Garbage {
    /// The bytes of it that lie in the segment.
    pub(crate) len: u64,
    /// The bytes of its bodies that are files of their own.
    bodies_len: u64,
    /// When the first of its records was deleted, and when the first expired.
    deleted_at: Option<i64>,
    expired_at: Option<i64>,
}

impl Garbage {
    /// Garbage of unknown age, which is due at once.
    pub(crate) fn overdue(len: u64) -> Self {
        Self { len, deleted_at: Some(i64::MAX), ..Self::default() }
    }

    pub(crate) fn add(&mut self, len: u64, bodies_len: u64, fate: Fate, now: i64) {
        self.len += len;
        self.bodies_len += bodies_len;
        match fate {
            Fate::Deleted => self.deleted_at.get_or_insert(now),
            Fate::Expired => self.expired_at.get_or_insert(now),
        };
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether to compact a segment of this length, because that pays or because it is time.
    pub(crate) fn is_due(&self, segment_len: u64, now: i64) -> bool {
        let to_copy = segment_len.saturating_sub(self.len);
        // A moment in the future shows that a clock was wrong, and then nothing waits.
        let is_over = |began: Option<i64>, wait| {
            began.is_some_and(|began| !(0..wait).contains(&now.saturating_sub(began)))
        };
        let frees_enough = !self.is_empty() && self.len + self.bodies_len >= to_copy;
        let is_cheap = self.deleted_at.is_some() && to_copy <= TRIFLE_LEN;
        frees_enough
            || is_cheap
            || is_over(self.deleted_at, DELETED_WAIT)
            || is_over(self.expired_at, EXPIRED_WAIT)
    }
}
