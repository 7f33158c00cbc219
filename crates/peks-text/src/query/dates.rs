//! Date ranges: how a query writes them, and the terms that cover them.

use std::cmp::Ordering;

use jiff::{Span, ZonedDateTime};

use crate::date::Period;
use crate::term::Field;
use crate::{Date, Term, Zone};

/// The most terms that one range may cost.
const MAX_TERMS: usize = 10;

const MALFORMED: &str = "write a date as 2001, 2001-05, 2001-05-14, 2001-05-14T18:30, 2001-05-14T18:30+02:00 \
                         or today, and a range as FIRST..LAST or 7d..";

const BACKWARDS: &str = "this range ends before it begins";

/// A range of dates, with both its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateRange {
    /// As the reader's clocks show it. A date without an offset is compared with this.
    pub local: (Date, Date),
    /// The same instants in UTC, for a date with an offset.
    pub utc: (Date, Date),
}

impl DateRange {
    pub(super) fn parse(text: &str, now: &ZonedDateTime) -> Result<Self, &'static str> {
        let is_range = text.contains("..");
        let (from, to) = text.split_once("..").unwrap_or((text, text));
        let [(from, from_offset), (to, to_offset)] = [from, to].map(split_offset);
        let text = &if is_range { format!("{from}..{to}") } else { from.into() };
        let (first, last) = ends(text, &|end| match relative(end, now, is_range) {
            Some(outcome) => outcome,
            None => moment(end),
        })?;
        let zone = now.time_zone();
        // An offset at one end holds for the other too, if that is a date and not a span.
        let offset_of = |end: &str, own: Option<i32>| {
            own.or(from_offset.or(to_offset).filter(|_| relative(end, now, true).is_none()))
        };
        // Gives the end as the reader's clocks show it, and in UTC. An open end stays open.
        let both = |date: Date, offset: Option<i32>, in_zone: i32| match date {
            Date::MIN | Date::MAX => (date, date),
            _ => (date.in_zone(offset, zone), date.shifted(-offset.unwrap_or(in_zone))),
        };
        // Of a time that the clocks show twice, the range takes in both.
        let first = both(first, offset_of(from, from_offset), first.offsets_in(zone).0);
        let last = both(last, offset_of(to, to_offset), last.offsets_in(zone).1);
        if first.1 > last.1 {
            return Err(BACKWARDS);
        }
        Ok(Self { local: (first.0, last.0), utc: (first.1, last.1) })
    }

    /// Tells whether a date with this offset, or with none, lies before, within or after it.
    pub(super) fn locator(&self, offset: Option<i32>) -> impl Fn(Date) -> Ordering {
        let (first, last) = if offset.is_some() { self.utc } else { self.local };
        move |date| {
            let date = offset.map_or(date, |offset| date.shifted(-offset));
            if date < first { Ordering::Less } else { date.cmp(&date.min(last)) }
        }
    }

    /// All that a date within it may have been written as, in any zone.
    pub(super) fn widened(&self) -> (Date, Date) {
        let (first, last) = self.utc;
        (first.shifted(-Date::MAX_OFFSET), last.shifted(Date::MAX_OFFSET))
    }
}

/// The first and last moment that `text` includes, if it is written in years, months and days.
pub(super) fn written(text: &str) -> Result<(Date, Date), &'static str> {
    ends(text, &moment)
        .and_then(|(first, last)| if first > last { Err(BACKWARDS) } else { Ok((first, last)) })
}

/// A date without the `Z` or the offset at its end, and that in seconds east of UTC.
fn split_offset(text: &str) -> (&str, Option<i32>) {
    if let Some(date) = text.strip_suffix(['Z', 'z']) {
        return (date, Some(0));
    }
    // In a day without a time, a minus begins the month or the day.
    let has_time = |before: &str| before.contains([':', 'T', 't', ' ']);
    let sign =
        text.rfind(['+', '-']).filter(|&at| text[at..].starts_with('+') || has_time(&text[..at]));
    let split = sign.and_then(|at| Some((&text[..at], Zone::parse_offset(&text[at..])?)));
    split.map_or((text, None), |(date, offset)| (date, Some(offset)))
}

type Ends = Result<(Date, Date), &'static str>;

fn ends(text: &str, moment: &dyn Fn(&str) -> Ends) -> Ends {
    let (from, to) = text.split_once("..").unwrap_or((text, text));
    if from.is_empty() && to.is_empty() {
        return Err(MALFORMED);
    }
    let first = if from.is_empty() { Date::MIN } else { moment(from)?.0 };
    let is_time = to.contains(':') || to.len() <= 2 && to.bytes().all(|b| b.is_ascii_digit());
    let last = if to.is_empty() {
        Date::MAX
    } else if let Some((day, _)) = from.split_once(['T', 't', ' '])
        && !to.contains('-')
        && is_time
    {
        // In `2026-03-03T12:00..18:00`, the end is a time on the same day.
        moment(&format!("{day}T{to}"))?.1
    } else {
        moment(to)?.1
    };
    Ok((first, last))
}

/// The ends of `today`, `yesterday`, `now`, or a span before now such as `7d`, if it is one of them.
fn relative(text: &str, now: &ZonedDateTime, is_in_range: bool) -> Option<Ends> {
    let before_now = |span: Span| {
        let then = now.checked_sub(span).ok().and_then(|then| Date::from_civil(then.datetime()));
        then.ok_or("there is no such date or time")
    };
    let day = |days| before_now(Span::new().days(days)).map(|date| Period::Day.around(date));
    let text = text.to_ascii_lowercase();
    let span = match &*text {
        "today" => return Some(day(0)),
        "yesterday" => return Some(day(1)),
        "now" => Span::new(),
        _ if text.ends_with(char::is_alphabetic) => text.parse::<Span>().ok()?.abs(),
        _ => return None,
    };
    Some(if text.ends_with('m') {
        Err("m is minutes to some programs and months to others; write min or mo")
    } else if !is_in_range {
        Err("this is only a moment; write 7d.. for all since then, or ..7d for all before")
    } else {
        before_now(span).map(|date| (date, date))
    })
}

/// The first and last second of a date that is written down to any unit.
fn moment(text: &str) -> Result<(Date, Date), &'static str> {
    let (day, time) = text.split_once(['T', 't', ' ']).map_or((text, None), |(d, t)| (d, Some(t)));
    let has_year = day.split('-').next().is_some_and(|year| year.len() == 4);
    let day = numbers(day, '-').filter(|_| has_year).ok_or(MALFORMED)?;
    let time = time.map_or(Some(Vec::new()), |time| numbers(time, ':')).ok_or(MALFORMED)?;
    if day.len() < 3 && !time.is_empty() {
        return Err(MALFORMED);
    }
    // A number too large for a byte becomes one that no date has, and so gets the same error.
    let unit = |parts: &[u16], index, default| {
        parts.get(index).map_or(default, |&part: &u16| u8::try_from(part).unwrap_or(u8::MAX))
    };
    // `unwritten` stands for a minute or second that is left out.
    let at = |unwritten| {
        let hour = unit(&time, 0, 0);
        let minute = unit(&time, 1, unwritten);
        let second = unit(&time, 2, unwritten);
        Date::new(day[0], unit(&day, 1, 1), unit(&day, 2, 1), hour, minute, second)
            .ok_or("there is no such date or time")
    };
    Ok(match day.len() {
        1 => Period::Year.around(at(0)?),
        2 => Period::Month.around(at(0)?),
        _ if time.is_empty() => Period::Day.around(at(0)?),
        _ => (at(0)?, at(59)?),
    })
}

/// One to three numbers between separators.
fn numbers(text: &str, separator: char) -> Option<Vec<u16>> {
    let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
    text.split(separator).map(number).collect::<Option<Vec<_>>>().filter(|parts| parts.len() <= 3)
}

/// Terms of which every date in the range has one, and whether no other date has any.
///
/// Each end is rounded outward to a day, month, year or era, as little as the limit allows.
pub(super) fn cover(first: Date, last: Date) -> (Vec<Term>, bool) {
    // Each pair of periods to round the two ends to, as positions in `Period::ALL`, finest first.
    let mut roundings: Vec<(usize, usize)> = (0..16).map(|n| (n / 4, n % 4)).collect();
    roundings.sort_by_key(|&(start, end)| (start.max(end), start + end));
    let covers = roundings.into_iter().find_map(|(start, end)| {
        let (start, _) = Period::ALL[start].around(first);
        let (_, end) = Period::ALL[end].around(last);
        let is_exact = start == first && end == last;
        Some((tile(start, end)?, is_exact))
    });
    covers.expect("there are fewer eras than a range may have terms")
}

/// The fewest periods that make up a range of whole days, unless that is too many.
fn tile(first: Date, last: Date) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    let mut next = Some(first);
    while let Some(day) = next.filter(|day| *day <= last) {
        let fits = |period: &Period| period.around(day).0 == day && period.around(day).1 <= last;
        // The longest period that starts on this day and ends within the range.
        let period = Period::ALL.into_iter().rfind(fits)?;
        if terms.len() == MAX_TERMS {
            return None;
        }
        terms.push(Term::new(Field::Date, &period.name(day)));
        next = period.around(day).1.next_day();
    }
    Some(terms)
}
