//! The file name in a Content-Type or Content-Disposition.
//!
//! Mailers cut a long name into segments (RFC 2231) or encoded words, often inside a
//! character. `mail-parser` decodes each on its own, so here they are joined first.

use percent_encoding::percent_decode;

use super::decode::{self, Lenient, Reading};

/// The parameter `key` of an unfolded header value.
pub(super) fn find(header: &[u8], key: &str, reading: Reading) -> Option<Lenient<String>> {
    let mut plain = None;
    let mut segments = Vec::new();
    for (name, value) in parameters(header) {
        match name.strip_prefix(key) {
            Some("") => plain = plain.or(Some(value)),
            Some(suffix) if suffix.starts_with('*') => {
                // The suffix is `*`, `*N` or `*N*`. A last star says that the value is escaped.
                let number: u32 = suffix.trim_matches('*').parse().unwrap_or(0);
                segments.push((number, suffix.ends_with('*'), value));
            }
            _ => {}
        }
    }
    if segments.is_empty() {
        return plain.map(|value| decode::header(&value, reading));
    }
    segments.sort_by_key(|(number, ..)| *number);
    let mut charset = None;
    let mut bytes = Vec::new();
    for (index, (_, is_escaped, value)) in segments.iter().enumerate() {
        // Only the first segment may begin with `charset'language'`.
        let mut fields = value.splitn(3, |&byte| byte == b'\'');
        if !is_escaped {
            bytes.extend(value);
        } else if index == 0
            && let Some(label) = fields.next()
            && let Some(text) = fields.nth(1)
        {
            charset = str::from_utf8(label).ok();
            bytes.extend(percent_decode(text));
        } else {
            bytes.extend(percent_decode(value));
        }
    }
    if charset.is_none() {
        return Some(decode::header(&bytes, reading));
    }
    let (name, fault) = decode::string(&bytes, charset, reading);
    Some((name.into_owned(), fault))
}

/// Each `name=value`, the name in lower case and the value unquoted.
fn parameters(header: &[u8]) -> impl Iterator<Item = (String, Vec<u8>)> {
    let mut quoted = false;
    let mut escaped = false;
    // A semicolon within quotes belongs to the value.
    let pieces = header.split(move |&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = quoted && byte == b'\\' && !escaped;
        byte == b';' && !quoted
    });
    pieces.filter_map(|piece| {
        let (name, value) = piece.split_at(memchr::memchr(b'=', piece)?);
        // The last word, in case the semicolon before it is missing.
        let name = str::from_utf8(name).ok()?.split_whitespace().next_back()?;
        Some((name.to_ascii_lowercase(), unquote(value[1..].trim_ascii())))
    })
}

/// A backslash before an ordinary character stays: it is part of a Windows path.
fn unquote(value: &[u8]) -> Vec<u8> {
    let Some(mut rest) = value.strip_prefix(b"\"") else { return value.to_vec() };
    let mut bytes = Vec::new();
    loop {
        match rest {
            [] | [b'"'] => return bytes,
            [b'\\', byte @ (b'"' | b'\\'), tail @ ..] | [byte, tail @ ..] => {
                bytes.push(*byte);
                rest = tail;
            }
        }
    }
}
