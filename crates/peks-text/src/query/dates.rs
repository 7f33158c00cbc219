//! Date ranges: how a query writes them, and the terms that cover them.

use crate::date::Period;
use crate::term::Field;
use crate::{Date, Term};

/// The most terms that one range may cost.
const MAX_TERMS: usize = 10;

const MALFORMED: &str = "write a date as 2001, 2001-05, 2001-05-14 or 2001-05-14T18:30, \
                         without a time zone, and a range as FIRST..LAST";

/// The first and last moment that `text` includes.
pub(super) fn parse(text: &str) -> Result<(Date, Date), &'static str> {
    let (from, to) = text.split_once("..").unwrap_or((text, text));
    if from.is_empty() && to.is_empty() {
        return Err(MALFORMED);
    }
    let first = if from.is_empty() { Date::MIN } else { moment(from)?.0 };
    let last = if to.is_empty() {
        Date::MAX
    } else if let Some((day, _)) = from.split_once(['T', 't', ' '])
        && !to.contains('-')
        && (to.contains(':') || to.len() <= 2)
    {
        // In `2026-03-03T12:00..18:00`, the end is a time on the same day.
        moment(&format!("{day}T{to}"))?.1
    } else {
        moment(to)?.1
    };
    if first > last {
        return Err("this range ends before it begins");
    }
    Ok((first, last))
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
