//! The escapes in the strings of JSON, which may stand anywhere in a line.
//!
//! A backslash elsewhere, as in `C:\new` or `CORP\nancy`, is no escape.

use std::ops::Range;

use super::Escape;

pub(super) fn escapes(text: &str) -> Vec<Escape> {
    let mut escapes = Vec::new();
    if memchr::memchr(b'\\', text.as_bytes()).is_none() {
        return escapes;
    }
    let mut done = 0;
    // Where the last string ended, with its quote, if it had one.
    let mut last_end = None;
    for quote in memchr::memchr_iter(b'"', text.as_bytes()) {
        if quote >= done && opens_string(&text[..quote], last_end) {
            let end = end_of_string(text.as_bytes(), quote + 1);
            escapes.extend(escapes_in(text, quote + 1..end).unwrap_or_default());
            done = end + 1;
            last_end = text[end..].starts_with('"').then_some(done);
        }
    }
    escapes
}

/// Whether a quote after this text stands where JSON has a string.
fn opens_string(before: &str, last_end: Option<usize>) -> bool {
    let before = before.trim_end_matches(' ');
    match before.as_bytes() {
        [.., b'{' | b'['] | [.., b'"', b':'] | [.., b'"', b' ', b':'] => true,
        // CSV has commas between quotes too, but never opens its first string as JSON does.
        [.., b','] => last_end == Some(before.len() - 1),
        _ => false,
    }
}

/// Where the closing quote is. A logger may have cut the line before it.
fn end_of_string(text: &[u8], mut at: usize) -> usize {
    loop {
        match text[at..] {
            [] | [b'"' | b'\n', ..] => return at,
            [b'\\', b'\\' | b'"', ..] => at += 2,
            _ => at += 1,
        }
    }
}

/// The escapes in the content of a string, unless it has one that JSON does not.
pub(super) fn escapes_in(text: &str, content: Range<usize>) -> Option<Vec<Escape>> {
    let holds_json = text[content.clone()].contains(r#"\":"#);
    let mut escapes = Vec::new();
    let mut at = content.start;
    while let Some(gap) = text[at..content.end].find('\\') {
        let start = at + gap;
        let (len, meant) = escape(&text[start..content.end])?;
        at = start + len;
        // A backslash parts words whether it is single or double. Left double, it cannot begin an
        // escape in the second pass, which is meant only for JSON within JSON.
        if meant != '\\' || holds_json {
            escapes.push((start..at, meant));
        }
    }
    Some(escapes)
}

/// The length and meaning of the escape that begins `text`.
fn escape(text: &str) -> Option<(usize, char)> {
    let meant = match text.as_bytes().get(1)? {
        b'u' => return code_point(text),
        b'b' => '\u{8}',
        b'f' => '\u{C}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        &itself @ (b'"' | b'/' | b'\\') => itself.into(),
        _ => return None,
    };
    Some((2, meant))
}

/// `\u` and a code unit of UTF-16, or two of those for a pair of surrogates.
fn code_point(text: &str) -> Option<(usize, char)> {
    const UNIT_LEN: usize = r"\u0000".len();
    let unit = |at| {
        let digits = text.get(at..at + UNIT_LEN)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let units = [unit(0)?].into_iter().chain(unit(UNIT_LEN));
    let meant = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((UNIT_LEN * meant.len_utf16(), meant))
}
