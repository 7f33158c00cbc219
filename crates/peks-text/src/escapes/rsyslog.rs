//! The control characters that rsyslog writes in octal, as in `refused#012Alarm`.

use super::Escape;

/// The others hardly occur in messages, and would be mistaken for numbers more often than not.
const ESCAPES: [(&str, char); 4] =
    [("#011", '\t'), ("#012", '\n'), ("#015", '\r'), ("#033", '\x1b')];

pub(super) fn escapes(line: &str) -> Vec<Escape> {
    let starts = memchr::memchr_iter(b'#', line.as_bytes());
    let escapes = starts.filter_map(|start| {
        let (written, meant) = ESCAPES.iter().find(|(text, _)| line[start..].starts_with(text))?;
        let end = start + written.len();
        (!is_number(&line[..start], &line[end..])).then_some((start..end, *meant))
    });
    escapes.collect()
}

/// Whether it reads as in `ticket #012 closed` or `order #01234`.
fn is_number(before: &str, after: &str) -> bool {
    let stands_apart = before.is_empty() || before.ends_with([' ', '(', '=', '"']);
    stands_apart && !after.starts_with(|c: char| c.is_alphabetic() || matches!(c, '#' | '[' | '\\'))
}
