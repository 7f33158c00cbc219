//! The stamps that the first release knew, as written and with no offset.
//!
//! Its records have the terms of these dates, so this never changes. Envelope lines of mboxes are read
//! by it too.

use super::cursor::Cursor;
use super::{REACH, latest_year};
use crate::Date;

/// How far a stamp may lie in a line of JSON, whose fields come in any order.
const JSON_REACH: usize = 4096;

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
    latest_year(now, in_year)
}

impl Cursor<'_> {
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
