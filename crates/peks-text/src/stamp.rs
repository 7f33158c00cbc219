//! Finds the time stamp in a line of a log.

use std::borrow::Cow;

use crate::Date;

/// A stamp starts within this many bytes; a later one is part of the message.
const REACH: usize = 100;
/// The same for a line of JSON, whose fields come in any order.
const JSON_REACH: usize = 4096;

const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// The first stamp in `line`. One without a year gets the latest year that does
/// not put it more than a day (for time zones) after `now`.
pub(crate) fn find(line: &[u8], now: Date) -> Option<Date> {
    let reach = if line.starts_with(b"{") { JSON_REACH } else { REACH };
    (0..line.len().min(reach)).find_map(|at| {
        // A colour code ends in `m`.
        let starts_word = at == 0 || !line[at - 1].is_ascii_alphanumeric() || line[at - 1] == b'm';
        let rest = Cursor(&line[at..]);
        match line[at] {
            b'0'..=b'9' if starts_word => rfc3339(rest).or_else(|| common_log(rest)),
            b'A'..=b'S' if starts_word => syslog(rest, now),
            _ => None,
        }
    })
}

/// Text with a plain space for each no-break or thin one, as locales put into dates.
pub(crate) fn plain_spaces(text: &str) -> Cow<'_, str> {
    let is_unusual_space = |c: char| c.is_whitespace() && !c.is_ascii();
    if text.is_ascii() { text.into() } else { text.replace(is_unusual_space, " ").into() }
}

/// `2026-03-03T12:00:00`, also with a space for the `T` or slashes for the hyphens.
fn rfc3339(mut text: Cursor<'_>) -> Option<Date> {
    let year = text.number(4)?;
    let month = text.skip(b"-/")?.number(2)?;
    let day = text.skip(b"-/")?.number(2)?;
    let [hour, minute, second] = text.skip(b"Tt ")?.time()?;
    Date::new(year, month as u8, day as u8, hour, minute, second)
}

/// `03/Mar/2026:12:00:00`, as web servers write.
fn common_log(mut text: Cursor<'_>) -> Option<Date> {
    let day = text.number(2)?;
    let month = text.skip(b"/")?.month()?;
    let year = text.skip(b"/")?.number(4)?;
    let [hour, minute, second] = text.skip(b":")?.time()?;
    Date::new(year, month, day as u8, hour, minute, second)
}

/// `Mar  3 12:00:00`, with the year after it if C's `ctime` wrote it.
fn syslog(mut text: Cursor<'_>, now: Date) -> Option<Date> {
    let month = text.month()?;
    // A day of one digit is padded with a second space.
    text.skip(b" ")?.skip(b" ");
    let day = text.number(2).or_else(|| text.number(1))?;
    let [hour, minute, second] = text.skip(b" ")?.time()?;
    let in_year = |year| Date::new(year, month, day as u8, hour, minute, second);
    if let Some(year) = text.trailing_year() {
        return in_year(year);
    }
    let latest = now.next_day().unwrap_or(now).day();
    // Leap days lie up to eight years apart.
    (0..=latest.0).rev().take(9).filter_map(in_year).find(|date| date.day() <= latest)
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn skip(&mut self, any_of: &[u8]) -> Option<&mut Self> {
        self.0 = self.0.split_first().filter(|(byte, _)| any_of.contains(byte))?.1;
        Some(self)
    }

    fn number(&mut self, len: usize) -> Option<u16> {
        let (digits, rest) = self.0.split_at_checked(len)?;
        let number = digits.iter().try_fold(0, |number, digit| {
            digit.is_ascii_digit().then(|| number * 10 + u16::from(digit - b'0'))
        })?;
        self.0 = rest;
        Some(number)
    }

    fn month(&mut self) -> Option<u8> {
        let (name, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        MONTHS.iter().position(|month| *month == name).map(|index| index as u8 + 1)
    }

    fn time(&mut self) -> Option<[u8; 3]> {
        let hour = self.number(2)?;
        let minute = self.skip(b":")?.number(2)?;
        let second = self.skip(b":")?.number(2)?;
        Some([hour as u8, minute as u8, second as u8])
    }

    /// A year after the time, past any fraction of a second and time zone.
    fn trailing_year(mut self) -> Option<u16> {
        if self.skip(b".").is_some() {
            while self.number(1).is_some() {}
        }
        self.skip(b" ")?;
        if self.skip(b"+-").is_some() {
            self.number(4)?;
            self.skip(b" ")?;
        }
        let year = self.number(4).filter(|year| (1970..2100).contains(year))?;
        matches!(self.0, [] | [b' ' | b']' | b':' | b'\r' | b'\n', ..]).then_some(year)
    }
}
