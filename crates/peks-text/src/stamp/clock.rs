//! From the stamps of a log to instants, also for the lines that have none.

use std::borrow::Cow;
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::fmt::strtime::BrokenDownTime;

use super::{REACH, Stamp, Zone, first, latest_year, plain_spaces, spellings};
use crate::{Date, Description, structure};

/// The names that loggers give the time of an event, the likeliest to mean that first.
const TIME_FIELDS: [&str; 18] = [
    "@timestamp",
    "timestamp",
    "time",
    "ts",
    "@t",
    "__realtime_timestamp",
    "t.$date",
    "t",
    "eventtime",
    "event_time",
    "timemillis",
    "instant.epochsecond",
    "time_iso8601",
    "time_local",
    "asctime",
    "datetime",
    "startutc",
    "date",
];
/// Lines may be this many seconds out of order, and still be of the same pass through a repeated hour.
const DISORDER: i32 = 600;

/// All that it takes to give each line of a chunk its instant.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Clock {
    /// That of stamps without an offset.
    pub zone: Zone,
    /// How its stamps are written, if in none of the usual ways.
    pub format: Option<TimeFormat>,
    /// The last stamp before the chunk, in UTC.
    pub carried: Option<Date>,
    /// If several chunks were merged, the number of the first line of each, from 0, and when in UTC
    /// it was read. That takes the place of the description's date.
    pub readings: Vec<(u32, Date)>,
}

/// How a stamp is written, in the notation of `strptime`, such as `%m/%d/%Y %H:%M:%S`.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct TimeFormat(String);

impl Clock {
    /// That of the first chunk of a log.
    pub fn new(zone: Zone, format: Option<TimeFormat>) -> Self {
        Self { zone, format, carried: None, readings: Vec::new() }
    }

    /// Whether a sender could have made it.
    pub fn is_sound(&self) -> bool {
        self.zone.is_sound()
            && self.format.iter().all(|format| format.0.len() <= TimeFormat::MAX_LEN)
    }

    fn stamp_of(&self, line: &str, now: Date) -> Option<Stamp> {
        let line = &*plain_spaces(line);
        let in_text = |text: &str| match &self.format {
            Some(format) => format.find(text, now),
            None => spellings::find(text.as_bytes(), now),
        };
        let mut best: Option<(usize, Stamp)> = None;
        let has_fields = structure::for_each_field(line, &mut |name, value| {
            let rank = TIME_FIELDS.iter().position(|known| known.eq_ignore_ascii_case(name));
            if let Some(rank) = rank.filter(|&rank| best.is_none_or(|(other, _)| rank < other)) {
                let stamp = in_text(value).or_else(|| spellings::epoch(value.as_bytes()));
                best = stamp.map(|stamp| (rank, stamp)).or(best);
            }
        });
        // Any other date in a line of JSON is data. auditd's stamp lies within a field of logfmt.
        let is_json = has_fields && line.trim_start().starts_with('{');
        best.map(|(_, stamp)| stamp).or_else(|| if is_json { None } else { in_text(line) })
    }
}

impl TimeFormat {
    const MAX_LEN: usize = 100;

    fn find(&self, line: &str, now: Date) -> Option<Stamp> {
        let bytes = line.as_bytes();
        let starts_word = |&at: &usize| at == 0 || !bytes[at - 1].is_ascii_alphanumeric();
        (0..bytes.len().min(REACH)).filter(starts_word).find_map(|at| self.read(&bytes[at..], now))
    }

    fn read(&self, text: &[u8], now: Date) -> Option<Stamp> {
        let (parts, _) = BrokenDownTime::parse_prefix(&self.0, text).ok()?;
        if let Some(instant) = parts.timestamp() {
            let nanoseconds = instant.subsec_nanosecond().unsigned_abs();
            return Some(Stamp { date: Date::at(instant, 0), nanoseconds, offset: Some(0) });
        }
        let time = parts.to_time().unwrap_or_default();
        let in_year = |year: u16| {
            let day = jiff::civil::Date::new(year as i16, parts.month()?, parts.day()?).ok()?;
            Date::from_civil(day.to_datetime(time))
        };
        let date = match parts.to_date() {
            Ok(day) => Date::from_civil(day.to_datetime(time))?,
            Err(_) if parts.year().is_none() => latest_year(now, in_year)?,
            Err(_) => return None,
        };
        let offset = parts.offset().map(|offset| offset.seconds());
        Some(Stamp { date, nanoseconds: time.subsec_nanosecond() as u32, offset })
    }
}

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A format is sound if it reads back what it writes.
        let sample =
            jiff::Timestamp::constant(1_772_539_200, 0).to_zoned_datetime(jiff::tz::TimeZone::UTC);
        let written =
            jiff::fmt::strtime::format(text, &sample).map_err(|error| error.to_string())?;
        let format = Self(text.into());
        if text.len() > Self::MAX_LEN || format.read(written.as_bytes(), Date::MAX).is_none() {
            return Err(format!(
                "a format needs at least a month and a day, as in '%m/%d/%Y %H:%M:%S', and has at most {} bytes",
                Self::MAX_LEN
            ));
        }
        Ok(format)
    }
}

/// Gives the lines of a chunk their times, in order.
pub(crate) struct Timekeeper<'a> {
    description: &'a Description,
    /// The latest stamp in UTC, with its nanoseconds.
    latest: Option<(Date, u32)>,
    is_independent: bool,
}

impl<'a> Timekeeper<'a> {
    pub(crate) fn new(description: &'a Description) -> Self {
        let carried = description.clock.as_ref().and_then(|clock| clock.carried);
        Self { description, latest: carried.map(|date| (date, 0)), is_independent: false }
    }

    /// The time of a line, with its nanoseconds. `skipped` are the lines since the one that it was
    /// last given.
    pub(crate) fn time_of<'l>(
        &mut self,
        number: u64,
        line: &str,
        skipped: impl ExactSizeIterator<Item = (u64, Cow<'l, str>)>,
    ) -> (Date, u32) {
        let Description { clock, date, .. } = self.description;
        if clock.is_none() {
            return (first::find(line.as_bytes(), *date).unwrap_or(*date), 0);
        }
        let before = self.latest;
        self.is_independent = false;
        self.pass(number, line);
        if !self.is_independent && skipped.len() > 0 {
            self.latest = before;
            skipped.for_each(|(number, line)| self.pass(number, &line));
            self.pass(number, line);
        }
        self.latest.unwrap_or_else(|| (self.fallback(number), 0))
    }

    /// Takes in a line's stamp, if it has one.
    pub(crate) fn pass(&mut self, number: u64, line: &str) {
        let Some(clock) = &self.description.clock else { return };
        let Some(stamp) = clock.stamp_of(line, self.fallback(number)) else { return };
        let (first, last) = match stamp.offset {
            Some(offset) => (stamp.date.shifted(-offset), stamp.date.shifted(-offset)),
            None => clock.zone.to_utc(stamp.date),
        };
        self.is_independent |= first == last;
        // In the hour that is repeated, a log that seems to go back has come to the second pass.
        let is_second = self.latest.is_some_and(|(latest, _)| latest > first.shifted(DISORDER));
        self.latest = Some((if is_second { last } else { first }, stamp.nanoseconds));
    }

    /// Whether the latest stamp would be the same, whatever came before the lines that it was given.
    pub(crate) fn is_independent(&self) -> bool {
        self.is_independent
    }

    pub(crate) fn last_stamp(&self) -> Option<Date> {
        self.latest.map(|(date, _)| date)
    }

    /// When a line was read, or its file last changed, in UTC.
    pub(crate) fn fallback(&self, number: u64) -> Date {
        let Description { clock, date, offset, .. } = self.description;
        let readings = clock.as_ref().map_or(&[][..], |clock| &clock.readings);
        let until_it = readings.partition_point(|&(first, _)| u64::from(first) <= number);
        match (readings[..until_it].last(), offset, clock) {
            (Some(&(_, read)), ..) => read,
            (None, None, Some(clock)) => clock.zone.to_utc(*date).0,
            (None, ..) => date.shifted(-offset.unwrap_or(0)),
        }
    }
}
