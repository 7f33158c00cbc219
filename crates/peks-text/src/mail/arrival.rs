//! When a mail was sent, or else the best evidence of when it came.

use jiff::Timestamp;

use super::header::Entry;
use crate::read::file_name;
use crate::{Date, Description, Rules};

/// The date as it was written, with its offset if it has one. Without any, the description's counts.
pub(super) fn date(
    description: &Description,
    headers: &[Entry<'_>],
) -> Option<(Date, Option<i32>)> {
    let first = |name| headers.iter().find(|entry| entry.is(name))?.date();
    // The terms of an older record are of the description's date.
    if description.rules == Rules::V1 {
        return first("date");
    }
    // The last relay writes the first line, and its date after a semicolon.
    let received = || {
        headers.iter().filter(|entry| entry.is("received")).find_map(|entry| {
            let value = entry.value.rsplit(|&byte| byte == b';').next()?;
            Entry { value, ..*entry }.date()
        })
    };
    let delivered = || Some((Date::at(time_in_name(&description.name)?, 0), Some(0)));
    first("date")
        .or_else(received)
        .or_else(|| first("delivery-date"))
        .or_else(|| first("resent-date"))
        .or_else(delivered)
}

/// The time of delivery with which the name of a mail in a maildir begins. Unlike the file's own, it
/// outlasts copying.
pub fn time_in_name(path: &str) -> Option<Timestamp> {
    let (seconds, _) = file_name(path).split_once('.')?;
    let is_in_maildir = matches!(path.rsplit('/').nth(1), Some("cur" | "new"));
    // These are the years from 1973 to 2286, and no mere counter.
    let is_time = is_in_maildir && (9..=10).contains(&seconds.len());
    Timestamp::from_second(seconds.parse::<u32>().ok().filter(|_| is_time)?.into()).ok()
}
