//! A time zone as a table, so that a sender and an owner read a stamp alike whatever their systems
//! know of zones.

use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use crate::Date;

/// A table has the changes until the year 2100.
const END: Timestamp = Timestamp::constant(4_102_444_800, 0);
/// Further than this from a time, no change bears on it.
const MARGIN: i32 = 2 * Date::MAX_OFFSET;

/// The time zone of stamps that have no offset. It parses from a name such as `Europe/Paris`, or an
/// offset such as `+05:30`.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Zone {
    /// In seconds east of UTC, before the first change.
    first_offset: i32,
    /// Each time in UTC at which the clocks change, ascending, and their offset from then on.
    changes: Arc<[(Date, i32)]>,
}

impl Zone {
    /// This machine's.
    pub fn system() -> Self {
        static SYSTEM: LazyLock<Zone> = LazyLock::new(|| Zone::of(&TimeZone::system()));
        SYSTEM.clone()
    }

    fn of(zone: &TimeZone) -> Self {
        let changes = zone.following(Timestamp::UNIX_EPOCH).take_while(|at| at.timestamp() < END);
        Self {
            first_offset: zone.to_offset(Timestamp::UNIX_EPOCH).seconds(),
            changes: changes
                .map(|at| (Date::at(at.timestamp(), 0), at.offset().seconds()))
                .collect(),
        }
    }

    /// As much of it as bears on the times between two in UTC.
    #[must_use]
    pub fn between(&self, first: Date, last: Date) -> Self {
        let first = first.shifted(-MARGIN);
        let changes = &self.changes[self.changes_until(first)..];
        let bearing = changes.iter().take_while(|(at, _)| *at <= last.shifted(MARGIN));
        Self { first_offset: self.offset_at(first), changes: bearing.copied().collect() }
    }

    /// Whether its offsets are ones that a date may have.
    pub(super) fn is_sound(&self) -> bool {
        let mut offsets = self.changes.iter().map(|(_, offset)| offset).chain([&self.first_offset]);
        offsets.all(|offset| offset.unsigned_abs() <= Date::MAX_OFFSET.unsigned_abs())
    }

    /// The first and the last time in UTC at which its clocks show this. They differ in the hour
    /// that is repeated.
    pub(super) fn to_utc(&self, shown: Date) -> (Date, Date) {
        if self.changes.is_empty() {
            let only = shown.shifted(-self.first_offset);
            return (only, only);
        }
        let offsets =
            [-Date::MAX_OFFSET, Date::MAX_OFFSET].map(|by| self.offset_at(shown.shifted(by)));
        let [before, after] = offsets.map(|offset| {
            Some(shown.shifted(-offset)).filter(|&utc| self.offset_at(utc) == offset)
        });
        // The clocks skip it, so it was written by one that had yet to be changed.
        let first = before.or(after).unwrap_or_else(|| shown.shifted(-offsets[0]));
        (first, after.unwrap_or(first))
    }

    /// Reads `+02`, `+0200` or `+02:00` as seconds.
    pub(crate) fn parse_offset(text: &str) -> Option<i32> {
        let parsed = ["%:z", "%z", "%:::z"].iter().find_map(|form| strtime::parse(form, text).ok());
        Some(parsed?.offset()?.seconds()).filter(|seconds| seconds.abs() <= Date::MAX_OFFSET)
    }

    fn offset_at(&self, utc: Date) -> i32 {
        let latest = self.changes[..self.changes_until(utc)].last();
        latest.map_or(self.first_offset, |&(_, offset)| offset)
    }

    fn changes_until(&self, utc: Date) -> usize {
        self.changes.partition_point(|&(at, _)| at <= utc)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(first_offset) = Self::parse_offset(text) {
            return Ok(Self { first_offset, changes: Arc::default() });
        }
        let unknown = "this machine knows no such zone; give a name such as Europe/Paris or UTC, \
                       or an offset such as +05:30";
        TimeZone::get(text).map(|zone| Self::of(&zone)).map_err(|_| unknown.into())
    }
}
