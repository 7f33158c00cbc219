//! iCalendar (RFC 5545) and vCard (RFC 6350), which are both lines of `NAME;PARAMETER=…:value`.
//!
//! The parsers on offer decode each line before they unfold it, which splits a character that a fold
//! has cut, and know nothing of vCard 2.1's quoted-printable, which telephones still write.

use std::io;

use peks_text::extract::{Finder, Found};
use peks_text::{Encoding, Unindexed};
use quoted_printable::ParseMode;

/// Properties that only programs read.
#[rustfmt::skip]
const UNREAD: &[&str] = &[
    "BEGIN", "END", "VERSION", "PRODID", "CALSCALE", "METHOD", "DTSTAMP", "CREATED", "LAST-MODIFIED",
    "SEQUENCE", "TRANSP", "CLASS", "REV", "RRULE", "TRIGGER", "ACTION", "PRIORITY", "TZID", "TZNAME",
    "TZOFFSETFROM", "TZOFFSETTO",
];

pub(super) fn read(bytes: &[u8], encoding: Encoding, found: &mut Finder<'_>) -> io::Result<()> {
    // With a byte order mark, it may be UTF-16, whose lines show only once it is decoded.
    let decoded = Encoding::from_bom(bytes).map(|encoding| encoding.decode(bytes).0);
    let (bytes, encoding) = match &decoded {
        Some(text) => (text.as_bytes(), Encoding::default()),
        None => (bytes, encoding),
    };
    let mut lines =
        bytes.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty()).peekable();
    while let Some(first) = lines.next() {
        let mut line = first.to_vec();
        let is_quoted = Property::of(first).has("QUOTED-PRINTABLE");
        while let Some(next) = lines.peek() {
            match next {
                _ if is_quoted && line.ends_with(b"=") => line.extend([b"\r\n", *next].concat()),
                [b' ' | b'\t', rest @ ..] => line.extend(rest),
                _ => break,
            }
            lines.next();
        }
        Property::of(&line).give(encoding, found)?;
    }
    Ok(())
}

struct Property<'a> {
    /// Its name, and then its parameters.
    head: Vec<&'a [u8]>,
    value: &'a [u8],
}

impl<'a> Property<'a> {
    /// No property has more, and a line of nothing but semicolons should take no memory.
    const MAX_PARAMETERS: usize = 64;

    fn of(line: &'a [u8]) -> Self {
        let (head, value) = match unquoted(line, b':').next() {
            Some(head) if head.len() < line.len() => (head, &line[head.len() + 1..]),
            // A line that an editor has broken is all value.
            _ => (&b""[..], line),
        };
        Self { head: unquoted(head, b';').take(Self::MAX_PARAMETERS).collect(), value }
    }

    fn parameter(&self, name: &str) -> Option<&'a [u8]> {
        self.head.iter().find_map(|parameter| {
            let (key, value) = parameter.split_at_checked(name.len())?;
            value.strip_prefix(b"=").filter(|_| key.eq_ignore_ascii_case(name.as_bytes()))
        })
    }

    /// Whether its value has this encoding, which vCard 2.1 may give without the parameter's name.
    fn has(&self, encoding: &str) -> bool {
        let mut said = self.head.iter().skip(1).copied().chain(self.parameter("ENCODING"));
        said.any(|said| said.eq_ignore_ascii_case(encoding.as_bytes()))
    }

    fn give(&self, encoding: Encoding, found: &mut Finder<'_>) -> io::Result<()> {
        let is_unread =
            UNREAD.iter().any(|name| self.head[0].eq_ignore_ascii_case(name.as_bytes()));
        let is_picture = self.has("B") || self.has("BASE64") || self.value.starts_with(b"data:");
        if is_unread || is_picture {
            let is_attachment = self.head[0].eq_ignore_ascii_case(b"ATTACH");
            return if is_attachment { found(Found::Fault(Unindexed::NotText)) } else { Ok(()) };
        }
        let mut value = self.value.to_vec();
        if self.has("QUOTED-PRINTABLE") {
            value = quoted_printable::decode(value, ParseMode::Robust).map_err(super::damaged)?;
        }
        // An attendee's name is a parameter, and the value only the address.
        if let Some(name) = self.parameter("CN") {
            value = [name, b" ", &value].concat();
        }
        let charset = self.parameter("CHARSET").and_then(|l| str::from_utf8(l).ok()?.parse().ok());
        let (text, is_invalid) = charset.unwrap_or(encoding).decode(&value);
        if is_invalid {
            found(Found::Fault(Unindexed::InvalidEncoding))?;
        }
        let text = unescaped(&text);
        match self.parameter("FMTTYPE") {
            Some(b"text/html") => found(Found::Page(&mut text.as_bytes())),
            _ => found(Found::Text(&text)),
        }
    }
}

/// Splits at each separator that is not within quotes.
fn unquoted(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let mut is_quoted = false;
    text.split(move |&byte| {
        is_quoted ^= byte == b'"';
        byte == separator && !is_quoted
    })
}

fn unescaped(value: &str) -> String {
    let mut text = String::with_capacity(value.len());
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('n' | 'N') => text.push('\n'),
            Some(itself @ ('\\' | ',' | ';' | ':')) => text.push(itself),
            other => text.extend([c].into_iter().chain(other)),
        }
    }
    text
}
