//! The ways in which logs write a time. Which of them a line has is part of the word rules.

use jiff::Timestamp;

use super::cursor::{Cursor, MONTHS};
use super::{REACH, Stamp, latest_year};
use crate::Date;

/// The seconds since 1970 that a number must have to pass for a time: the years 2001 to 2099.
const EPOCH_SECONDS: std::ops::Range<i64> = 1_000_000_000..4_102_444_800;

/// A day, perhaps without its year.
type Day = (Option<u16>, u8, u8);

/// A time of day, with its nanoseconds.
type Time = ([u8; 3], u32);

/// The first stamp in a line that was read at `now`.
pub(super) fn find(line: &[u8], now: Date) -> Option<Stamp> {
    let start = line.strip_prefix(b"[").unwrap_or(line);
    let anywhere = |at: usize| {
        // A colour code ends in `m`.
        let starts_word = at == 0 || !line[at - 1].is_ascii_alphanumeric() || line[at - 1] == b'm';
        let text = Cursor(&line[at..]);
        match line[at] {
            _ if !starts_word => None,
            b'0'..=b'9' => year_first(text, now).or_else(|| day_first(text, now)),
            b'a' if text.0.starts_with(b"audit(") => epoch(&text.0["audit(".len()..]),
            b'A'..=b'S' => month_first(text, now),
            _ => None,
        }
    };
    // Bare numbers are a stamp only where one is to be expected.
    terse(Cursor(start), now)
        .or_else(|| (0..line.len().min(REACH)).find_map(anywhere))
        .or_else(|| epoch(start).filter(|stamp| stamp.date <= now.shifted(Date::MAX_OFFSET)))
}

/// Seconds since 1970, with a fraction or as milli-, micro- or nanoseconds.
pub(super) fn epoch(text: &[u8]) -> Option<Stamp> {
    let mut text = Cursor(text);
    let digits = text.run_of(u8::is_ascii_digit);
    let (seconds, subunits) =
        digits.split_at_checked(10).filter(|(_, rest)| rest.len() % 3 == 0)?;
    let seconds: i64 = str::from_utf8(seconds).ok()?.parse().ok()?;
    let is_plausible = EPOCH_SECONDS.contains(&seconds) && subunits.len() <= 9;
    let nanoseconds = match nanoseconds(subunits) {
        0 if subunits.is_empty() => text.fraction(b"."),
        nanoseconds => nanoseconds,
    };
    let date = Date::at(Timestamp::from_second(seconds).ok()?, 0);
    (is_plausible && text.is_at_end_of_word()).then_some(Stamp {
        date,
        nanoseconds,
        offset: Some(0),
    })
}

/// `2026-03-03T12:00:00Z` and its many relatives, `20260303T120000Z` and `20260303-12:0:0:250`.
fn year_first(mut text: Cursor<'_>, now: Date) -> Option<Stamp> {
    let year = text.number(4)?;
    let (month, day) = match text.skip(b"-/.") {
        Some(text) => (text.month_in_any_way()?, text.skip(b"-/.")?.small_number()?),
        None => (text.number(2)? as u8, text.number(2)? as u8),
    };
    text.skip(b"Tt _-:,")?.skip(b" ");
    let time = text.maybe(Cursor::time_of_day).or_else(|| text.bare_time())?;
    stamp((Some(year), month, day), time, text.offset(), now)
}

/// `03/Mar/2026:12:00:00 +0100`, `3-Mar-2026 12:00:00`, `3 Mar 12:00:00` and `03.03.2026 12:00:00`.
/// With slashes and no name, nobody can tell the day from the month.
fn day_first(mut text: Cursor<'_>, now: Date) -> Option<Stamp> {
    let day = text.small_number()?;
    let (month, year) = match text.skip(b".") {
        Some(text) => (text.small_number()?, Some(text.skip(b".")?.number(4)?)),
        None => (text.skip(b"/- ")?.month_name()?, text.maybe(|text| text.skip(b"/- ")?.number(4))),
    };
    text.skip(b": ,")?.skip(b" ");
    let time = text.time_of_day()?;
    stamp((year, month, day), time, text.offset(), now)
}

/// syslog's `Mar  3 12:00:00`, C's `Mar  3 12:00:00 UTC 2026` and Java's `Mar 03, 2026 12:00:00 PM`.
fn month_first(mut text: Cursor<'_>, now: Date) -> Option<Stamp> {
    let month = text.month_name()?;
    // A day of one digit is padded with a second space.
    text.skip(b" ")?.skip(b" ");
    let day = text.small_number()?;
    text.skip(b",");
    let year = text.maybe(|text| text.skip(b" ")?.number(4));
    text.skip(b",");
    let time = text.skip(b" ")?.time_of_day()?;
    let offset = text.offset();
    let year = year.or_else(|| text.maybe(Cursor::year_after_time));
    stamp((year, month, day), time, offset, now)
}

/// At the start of a line: Android's `03-03 12:00:00.250`, `03.03 12:00:00`, glog's
/// `I0303 12:00:00.250` and Hadoop's `260303 120000`.
fn terse(text: Cursor<'_>, now: Date) -> Option<Stamp> {
    let android = |mut text: Cursor<'_>| {
        let day = (None, text.number(2)? as u8, text.skip(b"-./")?.number(2)? as u8);
        Some((day, text.skip(b" ")?.time_of_day()?))
    };
    let glog = |mut text: Cursor<'_>| {
        let day = (None, text.skip(b"IWEF")?.number(2)? as u8, text.number(2)? as u8);
        Some((day, text.skip(b" ")?.time_of_day()?))
    };
    let hadoop = |mut text: Cursor<'_>| {
        let day = (Some(2000 + text.number(2)?), text.number(2)? as u8, text.number(2)? as u8);
        text.skip(b" ")?.skip(b" ");
        Some((day, text.maybe(Cursor::time_of_day).or_else(|| text.bare_time())?))
    };
    let (day, time) = android(text).or_else(|| glog(text)).or_else(|| hadoop(text))?;
    stamp(day, time, None, now)
}

fn stamp((year, month, day): Day, time: Time, offset: Option<i32>, now: Date) -> Option<Stamp> {
    let ([hour, minute, second], nanoseconds) = time;
    let in_year = |year| Date::new(year, month, day, hour, minute, second);
    let date = year.map_or_else(|| latest_year(now, in_year), in_year)?;
    Some(Stamp { date, nanoseconds, offset })
}

/// The value of the digits after a decimal point.
fn nanoseconds(digits: &[u8]) -> u32 {
    let nine = digits.iter().chain([&b'0'; 9]).take(9);
    nine.fold(0, |number, digit| 10 * number + u32::from(digit - b'0'))
}

impl Cursor<'_> {
    /// `Mar`, `MAR` or `March`.
    fn month_name(&mut self) -> Option<u8> {
        let name = self.run_of(u8::is_ascii_alphabetic).get(..3)?;
        MONTHS
            .iter()
            .position(|month| month.eq_ignore_ascii_case(name))
            .map(|index| index as u8 + 1)
    }

    fn month_in_any_way(&mut self) -> Option<u8> {
        self.small_number().or_else(|| self.month_name())
    }

    /// `12:00`, `12:00:00,250`, `12:0:0:250` or `1:00:00 PM`.
    fn time_of_day(&mut self) -> Option<Time> {
        let mut hour = self.small_number()?;
        let minute = self.skip(b":")?.small_number()?;
        let second = self.maybe(|text| text.skip(b":")?.small_number());
        let milliseconds = |text: &mut Self| {
            let digits = str::from_utf8(text.skip(b":")?.run_of(u8::is_ascii_digit)).ok()?;
            let number: u32 = digits.parse().ok().filter(|&number| number < 1000)?;
            text.is_at_end_of_word().then_some(number * 1_000_000)
        };
        let nanoseconds = self.maybe(milliseconds).unwrap_or_else(|| self.fraction(b".,"));
        for (half, start) in [(" AM", 0), (" PM", 12)] {
            if self.take_word(half) && (1..=12).contains(&hour) {
                hour = start + hour % 12;
            }
        }
        Some(([hour, minute, second.unwrap_or(0)], nanoseconds))
    }

    /// `120000`.
    fn bare_time(&mut self) -> Option<Time> {
        let time = [self.number(2)?, self.number(2)?, self.number(2)?].map(|part| part as u8);
        self.number(1).is_none().then(|| (time, self.fraction(b".,")))
    }

    fn fraction(&mut self, points: &[u8]) -> u32 {
        let digits = |text: &mut Self| {
            let digits = text.skip(points)?.run_of(u8::is_ascii_digit);
            (!digits.is_empty()).then(|| nanoseconds(digits))
        };
        self.maybe(digits).unwrap_or(0)
    }

    /// `Z`, `UTC`, `+01`, `+01:00` or ` -0500`. Other names of zones are ambiguous.
    fn offset(&mut self) -> Option<i32> {
        let is_utc = ["Z", "z", " Z", " UTC", " GMT"].iter().any(|name| self.take_word(name));
        let numeric = self.maybe(|text| {
            let is_apart = text.take(" ");
            let sign = if text.take("-") { -1 } else { text.take("+").then_some(1)? };
            let hours = text.number(2).filter(|&hours| hours <= 14)?;
            let minutes = text.maybe(|text| {
                text.skip(b":");
                text.number(2).filter(|minutes| minutes % 15 == 0 && *minutes < 60)
            });
            // A ` -12` is likelier to begin the message.
            let minutes = minutes.or((!is_apart).then_some(0))?;
            text.is_at_end_of_word().then_some(sign * 60 * i32::from(60 * hours + minutes))
        });
        numeric.or(is_utc.then_some(0))
    }

    /// The year with which C's `ctime` ends, perhaps after the name of a zone.
    fn year_after_time(&mut self) -> Option<u16> {
        if (3..=5).contains(&self.skip(b" ")?.run_of(u8::is_ascii_uppercase).len()) {
            self.skip(b" ")?;
        }
        let year = self.number(4).filter(|year| (1970..2100).contains(year))?;
        matches!(self.0, [] | [b' ' | b']' | b':' | b'\r' | b'\n', ..]).then_some(year)
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.maybe(|text| (text.take(word) && text.is_at_end_of_word()).then_some(())).is_some()
    }
}
