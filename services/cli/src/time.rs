//! Moments on the command line, in this machine's time zone.

use anyhow::{Context, Result};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

/// The start of a day, a time, or a span before now.
pub(crate) fn since(text: &str) -> Result<Timestamp> {
    parse(text, 0, |span| -span.abs())
}

/// The end of a day, a time, or a span after now.
pub(crate) fn until(text: &str) -> Result<Timestamp> {
    parse(text, 1, |span| span)
}

/// A bare day means the start of the day `days_later`. A span counts from now, once `directed` has
/// given it a sign.
fn parse(text: &str, days_later: i64, directed: fn(Span) -> Span) -> Result<Timestamp> {
    if let Ok(moment) = text.parse::<Timestamp>() {
        return Ok(moment);
    }
    let zoned = if let Ok(span) = text.parse::<Span>() {
        ZonedDateTime::now().checked_add(directed(span))?
    } else if text.len() <= "2026-03-03".len() {
        // The length tells a day from a time, since each parser accepts the other's text too.
        let day: Date = text.parse().ok().context(EXPECTED)?;
        day.checked_add(days_later.days())?.to_zoned_datetime(TimeZone::system())?
    } else {
        text.parse::<DateTime>().ok().context(EXPECTED)?.to_zoned_datetime(TimeZone::system())?
    };
    Ok(zoned.timestamp())
}

const EXPECTED: &str = "expected 2026-03-03, 2026-03-03T12:00, or a span such as 2h, 30d or 6mo";

/// Seconds, or a number with a unit.
pub(crate) fn delay(text: &str) -> Result<std::time::Duration> {
    let seconds = text.parse().ok().and_then(|s| std::time::Duration::try_from_secs_f64(s).ok());
    let with_unit = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    seconds.or_else(with_unit).context("expected seconds, or a time such as 500ms or 5m")
}

/// A span such as 90d. A month has 30 days and a year 365, so that it is never longer than meant.
pub(crate) fn age(text: &str) -> Result<std::time::Duration> {
    let span = text.parse::<Span>().ok().filter(|span| span.is_positive() && !text.ends_with('m'));
    let span = span.context("expected an age such as 36h, 90d, 6mo or 1y, or none")?;
    let days = 365 * i64::from(span.get_years()) + 30 * i64::from(span.get_months());
    let rest = span.years(0).months(0).to_duration(jiff::SpanRelativeTo::days_are_24_hours())?;
    Ok((rest + jiff::SignedDuration::from_hours(24 * days)).try_into()?)
}

pub(crate) fn local(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub(crate) fn second(date: peks::Date) -> String {
    format!("{}:{:02}", minute(date), date.time().2)
}

/// A document's date, to the minute.
pub(crate) fn minute(date: peks::Date) -> String {
    let (year, month, day) = date.day();
    let (hour, minute, _) = date.time();
    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_included_at_both_ends() {
        assert_eq!(local(since("2026-03-03").unwrap()), "2026-03-03 00:00:00");
        assert_eq!(local(until("2026-03-03").unwrap()), "2026-03-04 00:00:00");
        assert_eq!(local(until("2026-03-03T12:30").unwrap()), "2026-03-03 12:30:00");
        assert_eq!(since("1970-01-01T01:00+01:00").unwrap(), Timestamp::UNIX_EPOCH);
        assert!(since("2h").unwrap() < Timestamp::now() && Timestamp::now() < until("2h").unwrap());
        assert!(since("03/04/2026").is_err());
    }

    #[test]
    fn a_delay_is_in_seconds_unless_it_has_a_unit() {
        let millis = |text| delay(text).ok().map(|delay| delay.as_millis());
        assert_eq!(["1.5", "2m", "-1", "-1s"].map(millis), [Some(1500), Some(120_000), None, None]);
    }
}
