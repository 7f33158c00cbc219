//! The time zone in a Date header.
//!
//! `mail-parser` cannot tell a missing or unknown zone from UTC, and reads only the form of
//! RFC 5322, while mails also carry the dates of RFC 3339 and of C's `ctime`.

/// The names that RFC 5322 defines, and two more for UTC, in hours east of it.
const NAMES: [(&str, i32); 12] = [
    ("Z", 0),
    ("UT", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("CST", -6),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];

/// The offset that is written after the time of day in `date`, in seconds east of UTC.
pub(super) fn offset(date: &str) -> Option<i32> {
    let (_, after_hour) = date.split_once(':')?;
    let is_of_time = |c: char| c.is_ascii_digit() || matches!(c, ':' | '.');
    let zone = after_hour.trim_start_matches(is_of_time).trim_start();
    let after_name = zone.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let name = &zone[..zone.len() - after_name.len()];
    let named = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    if named.is_none() && !name.is_empty() {
        return None;
    }
    // In `GMT+0100`, it is the number that counts.
    match after_name.trim_start().as_bytes() {
        [b'+', digits @ ..] => seconds(digits),
        [b'-', digits @ ..] => seconds(digits).map(|west| -west),
        _ => named.map(|(_, hours)| hours * 3600),
    }
}

/// The `hhmm` or `hh:mm` that `text` starts with.
fn seconds(text: &[u8]) -> Option<i32> {
    let (hours, rest) = two_digits(text)?;
    let (minutes, rest) = two_digits(rest.strip_prefix(b":").unwrap_or(rest))?;
    let is_whole = !rest.first().is_some_and(u8::is_ascii_digit);
    (is_whole && hours < 24 && minutes < 60).then_some(hours * 3600 + minutes * 60)
}

fn two_digits(text: &[u8]) -> Option<(i32, &[u8])> {
    let [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] = text else { return None };
    Some((i32::from(tens - b'0') * 10 + i32::from(ones - b'0'), rest))
}
