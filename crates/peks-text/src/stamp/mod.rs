//! The time of each line of a log.

mod clock;
mod cursor;
pub(crate) mod first;
mod spellings;
mod zone;

use std::borrow::Cow;

pub(crate) use self::clock::Timekeeper;
pub use self::clock::{Clock, TimeFormat};
pub use self::zone::Zone;
use crate::Date;

/// A stamp starts within this many bytes; a later one is part of the message.
const REACH: usize = 100;

/// A time as a line has it.
#[derive(Clone, Copy)]
struct Stamp {
    date: Date,
    nanoseconds: u32,
    /// In seconds east of UTC.
    offset: Option<i32>,
}

/// Whether a line has a stamp in a spelling that needs no format.
pub(crate) fn is_in(line: &str) -> bool {
    spellings::find(line.as_bytes(), Date::MAX).is_some()
}

/// A date without a year, in the latest year that does not put it more than a day (for time zones)
/// after `now`.
fn latest_year(now: Date, in_year: impl Fn(u16) -> Option<Date>) -> Option<Date> {
    let latest = now.next_day().unwrap_or(now).day();
    // Leap days lie up to eight years apart.
    (0..=latest.0).rev().take(9).filter_map(in_year).find(|date| date.day() <= latest)
}

/// Text with a plain space for each no-break or thin one, as locales put into dates.
pub(crate) fn plain_spaces(text: &str) -> Cow<'_, str> {
    let is_unusual_space = |c: char| c.is_whitespace() && !c.is_ascii();
    if text.is_ascii() { text.into() } else { text.replace(is_unusual_space, " ").into() }
}
