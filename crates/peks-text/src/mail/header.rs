//! The headers of a mail or of a MIME part.

use mail_parser::parsers::MessageStream;
use mail_parser::{ContentType, DateTime, HeaderValue};

use super::decode::{self, Lenient, Reading};
use super::{file_name, zone};
use crate::{Date, Unindexed, stamp};

/// How much of one header is read: room for some 30,000 recipients.
const MAX_VALUE_LEN: usize = 1 << 20;
/// How much of a Content-Type or Content-Disposition is read.
const MAX_PARAMETERS_LEN: usize = 16 << 10;

/// The entries before the first blank line. Nothing is copied or collected, so a
/// mail may have any number.
#[derive(Clone)]
pub(crate) struct Headers<'a> {
    rest: &'a [u8],
    ended: bool,
}

/// A header with its continuation lines, or a stray line among the headers.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    /// Empty for a stray line.
    pub(crate) name: &'a str,
    pub(crate) value: &'a [u8],
}

impl<'a> Headers<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { rest: text, ended: false }
    }

    /// All of the headers that have not been read, with the blank line after them.
    pub(super) fn block(&self) -> &'a [u8] {
        let mut headers = self.clone();
        headers.by_ref().for_each(drop);
        &self.rest[..self.rest.len() - headers.rest.len()]
    }

    /// What has not been read: after the last entry, the body.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        if self.ended || self.rest.is_empty() {
            return None;
        }
        if let [b'\n', body @ ..] | [b'\r', b'\n', body @ ..] = self.rest {
            self.rest = body;
            self.ended = true;
            return None;
        }
        // A line that starts with a space or a tab continues the header.
        let end = memchr::memchr_iter(b'\n', self.rest)
            .map(|at| at + 1)
            .find(|&next| !matches!(self.rest.get(next), Some(b' ' | b'\t')));
        let (entry, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;

        let name_len = entry.iter().take_while(|&&b| b.is_ascii_graphic() && b != b':').count();
        let (name, after) = entry.split_at(name_len);
        Some(match (str::from_utf8(name), after.trim_ascii_start()) {
            (Ok(name), [b':', value @ ..]) if !name.is_empty() => Entry { name, value },
            _ => Entry { name: "", value: entry },
        })
    }
}

impl Entry<'_> {
    pub(crate) fn is_field(&self) -> bool {
        !self.name.is_empty()
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// The value on one line, with its encoded words decoded, and what was wrong with it.
    pub(super) fn text(&self, reading: Reading) -> Lenient<String> {
        let (text, fault) = decode::header(&self.unfolded(MAX_VALUE_LEN), reading);
        (text, (self.value.len() > MAX_VALUE_LEN).then_some(Unindexed::MailTooLarge).or(fault))
    }

    /// The value on one line, not decoded.
    pub(super) fn raw_text(&self) -> String {
        String::from_utf8_lossy(&self.unfolded(MAX_VALUE_LEN)).into_owned()
    }

    /// The value as a date, in the sender's time zone, and that zone's offset if it is given.
    pub(super) fn date(&self) -> Option<(Date, Option<i32>)> {
        let value = String::from_utf8_lossy(&self.value[..self.value.len().min(256)]);
        let value = stamp::plain_spaces(&value);
        // A stamp without a year comes back near `Date::MAX`.
        let other_form =
            stamp::first::find(value.as_bytes(), Date::MAX).filter(|d| d.day().0 < 9000);
        let date = other_form.or_else(|| {
            // The parser insists on a time zone, which some mailers leave out.
            let date = DateTime::parse_rfc822(&format!("{} +0000\n", value.trim()))?;
            // Mailers that counted the years from 1900 wrote 101 for 2001 (RFC 5322, 4.3).
            let year = if date.year < 1000 { date.year + 1900 } else { date.year };
            Date::new(year, date.month, date.day, date.hour, date.minute, date.second)
        })?;
        Some((date, zone::offset(&value)))
    }

    /// The value as a Content-Type.
    pub(super) fn content_type(&self) -> Option<ContentType<'static>> {
        let mut value = self.unfolded(MAX_PARAMETERS_LEN);
        // The parser expects a header with its line end.
        value.push(b'\n');
        match MessageStream::new(&value).parse_content_type().into_owned() {
            HeaderValue::ContentType(parsed) => Some(parsed),
            _ => None,
        }
    }

    /// The file name in the parameter `key`.
    pub(super) fn file_name(&self, key: &str, reading: Reading) -> Option<Lenient<String>> {
        file_name::find(&self.unfolded(MAX_PARAMETERS_LEN), key, reading)
    }

    pub(super) fn unfolded(&self, max_len: usize) -> Vec<u8> {
        let mut value = self.value[..self.value.len().min(max_len)].trim_ascii().to_vec();
        value.retain(|byte| !matches!(byte, b'\r' | b'\n'));
        value
    }
}
