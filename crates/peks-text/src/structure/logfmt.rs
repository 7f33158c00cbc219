//! The fields of a line of logfmt, such as `level=error msg="disk full"`.

use super::Visit;
use super::json::unquoted;

/// A line has fields if it begins with one, and has another.
pub(super) fn fields(line: &str, visit: Visit<'_>) -> bool {
    if next_item(line).0.is_none() {
        return false;
    }
    let mut pairs = Vec::new();
    let mut rest = line;
    while !rest.is_empty() {
        let (pair, after) = next_item(rest);
        pairs.extend(pair);
        rest = after.trim_ascii_start();
    }
    pairs.len() > 1 && {
        pairs.into_iter().for_each(|(name, value)| visit(name, &unquoted(value)));
        true
    }
}

/// The name and value that `text` begins with, unless that is a bare word, and what follows it.
fn next_item(text: &str) -> (Option<(&str, &str)>, &str) {
    let until_space =
        |text: &str| text.find(|c: char| c.is_ascii_whitespace()).unwrap_or(text.len());
    let name_len = text.find(|c| !is_of_a_name(c)).unwrap_or(text.len());
    let Some(rest) = text[name_len..].strip_prefix('=').filter(|_| name_len > 0) else {
        return (None, &text[until_space(text)..]);
    };
    let (value, after) = rest.split_at(quoted_len(rest).unwrap_or_else(|| until_space(rest)));
    (Some((&text[..name_len], value)), after)
}

pub(crate) fn is_of_a_name(c: char) -> bool {
    c.is_alphanumeric() || "_.-@".contains(c)
}

/// The length of the string that `text` begins with. One that is never closed takes the line.
fn quoted_len(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('"')?.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return Some(at + 2),
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    Some(text.len())
}
