//! The names that rotation gives a log. A name only makes a file worth looking at: its identity or
//! its content decides which log it is.

use std::cmp::Reverse;

use peks_text::extract::uncompressed_name;

/// How a file's name differs from that of the live log.
#[derive(Debug, PartialEq)]
pub(crate) struct Rotation<'a> {
    /// The tag stands before the extension, as in `app.1.log`.
    pub(crate) is_inside: bool,
    pub(crate) tag: Tag<'a>,
}

/// Of two numbers or two dates, the greater is the later generation's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tag<'a> {
    /// Only `.old` or the ending of a compression was added.
    None,
    Number(Reverse<u32>),
    /// It begins with the year and the month.
    Date(&'a str),
    /// A date in any other spelling, which says nothing of the order.
    OtherDate(&'a str),
}

impl<'a> Rotation<'a> {
    /// Reads `name` as a rotated form of `live`.
    pub(crate) fn of(live: &str, name: &'a str) -> Option<Self> {
        let bare = without_endings(name);
        if bare == live && name != live || is_compressed(name) && uncompressed_name(name) == live {
            return Some(Self { is_inside: false, tag: Tag::None });
        }
        if let Some(tag) = bare.strip_prefix(live).and_then(Tag::parse) {
            return Some(Self { is_inside: false, tag });
        }
        let (start, extension) = live.split_at(live.rfind('.')?);
        let tag = Tag::parse(bare.strip_prefix(start)?.strip_suffix(extension)?)?;
        Some(Self { is_inside: true, tag })
    }

    /// Whether one scheme of rotation could have made both names.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let kinds = [self, other].map(|rotation| std::mem::discriminant(&rotation.tag));
        self.is_inside == other.is_inside && kinds[0] == kinds[1]
    }
}

impl<'a> Tag<'a> {
    /// A dot and a count, or any separator and a date. The `-1` of `worker-1` is neither.
    fn parse(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix(['.', '-', '_'])?;
        let digits = rest.bytes().filter(u8::is_ascii_digit).count();
        let is_digit = |at| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let has_year = (0..4).all(is_digit) || !is_digit(2) && (6..10).all(is_digit);
        let is_date = digits >= 6
            && has_year
            && rest.bytes().all(|byte| byte.is_ascii_digit() || b"-_.:T".contains(&byte));
        if is_date {
            return Some(if is_year_first(rest) {
                Self::Date(rest)
            } else {
                Self::OtherDate(rest)
            });
        }
        let count = rest.parse().ok().filter(|_| text.starts_with('.') && digits == rest.len());
        count.map(|count| Self::Number(Reverse(count)))
    }
}

fn is_year_first(date: &str) -> bool {
    let digits: String = date.chars().filter(char::is_ascii_digit).collect();
    let is_month = ("01"..="12").contains(&&digits[4..6]);
    digits.len() >= 8 && digits.starts_with("20") && is_month && date.starts_with(&digits[..4])
}

/// What no rotation changes of a name: all before its first dot.
pub(crate) fn lasting_start(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

/// Whether two names are those of one log's generations, and the second has the higher count.
pub(crate) fn has_counted_up(before: &str, after: &str) -> bool {
    let parts: Vec<&str> = without_endings(before).split('.').collect();
    (parts.len().saturating_sub(2).max(1)..parts.len()).any(|at| {
        // The last number of an address counts nothing, unless compression says that it does.
        let is_address = parts[at - 1].parse::<u8>().is_ok() && !is_compressed(after);
        let live = [&parts[..at], &parts[at + 1..]].concat().join(".");
        match [before, after].map(|name| Rotation::of(&live, name).map(|rotation| rotation.tag)) {
            [Some(Tag::Number(was)), Some(Tag::Number(is))] => is.0 > was.0 && !is_address,
            _ => false,
        }
    })
}

/// A name without a compression's ending, `.old` and the numbers at its end. It is a part of the
/// marks of logs, so it can never change, although it is the same for `worker-1` and `worker-2`.
pub(crate) fn stem(name: &str) -> &str {
    let mut name = without_endings(name);
    while let Some((stem, number)) = name.rsplit_once(['.', '-', '_'])
        && !stem.is_empty()
        && !number.is_empty()
        && number.bytes().all(|byte| byte.is_ascii_digit())
    {
        name = stem;
    }
    name
}

/// Whether a name has the ending of a compression.
pub(crate) fn is_compressed(name: &str) -> bool {
    uncompressed_name(name) != name
}

fn without_endings(name: &str) -> &str {
    let name = uncompressed_name(name);
    name.strip_suffix(".old").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_drops_the_numbers_at_its_end() {
        for name in ["a.log", "a.log.1", "a.log.12.gz", "a.log-20260303", "a.log.2026-03-03.gz"] {
            assert_eq!(stem(name), "a.log");
        }
        for name in ["a1.log", "2026", ".1", "a.log."] {
            assert_eq!(stem(name), name);
        }
    }

    fn may_become(before: &str, after: &str) -> bool {
        Rotation::of(before, after).is_some() || has_counted_up(before, after)
    }

    #[test]
    fn only_a_date_that_begins_with_its_year_gives_an_order() {
        for tag in ["-20261229", ".2026-12-29_14", "-2026122914"] {
            assert_eq!(Tag::parse(tag), Some(Tag::Date(&tag[1..])));
        }
        for tag in ["-29-12-2026", ".12.29.2026", "-20122026", "-20-12-2026", "-1798539553"] {
            assert_eq!(Tag::parse(tag), Some(Tag::OtherDate(&tag[1..])));
        }
    }

    #[test]
    fn a_neighbour_is_no_rotation() {
        for (before, after) in [
            ("a.log", "a.log.1"),
            ("a.log", "a.log.gz"),
            ("a.log", "a.log-20260303.gz"),
            ("a.log", "a.2.log.gz"),
            ("a.log", "a-2026-03-03T12-00-00.000.log"),
            ("a.log.1", "a.log.2.gz"),
            ("a.1.log", "a.3.log.gz"),
            ("a.log.old", "a.log.old.gz"),
            ("a.log-20260303", "a.log-20260303.gz"),
            ("10.0.0.1", "10.0.0.1.1"),
            ("10.0.0.1.1", "10.0.0.1.2.gz"),
        ] {
            assert!(may_become(before, after), "{before} {after}");
        }
        for (before, after) in [
            ("a.log", "a.log"),
            ("worker", "worker-1"),
            ("worker-1", "worker-10"),
            ("worker-1", "worker-2"),
            ("worker.log", "worker-2.log"),
            ("10.0.0.1", "10.0.0.12"),
            ("a.log.2", "a.log.1"),
            ("a.log-20260303", "a.log-20260304"),
        ] {
            assert!(!may_become(before, after), "{before} {after}");
        }
    }
}
