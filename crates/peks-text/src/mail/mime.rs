//! Walks the tree of a mail's parts.
//!
//! `mail-parser` would build the whole tree before any limit could apply, so the
//! descent is here, and holds one branch at a time.

use std::borrow::Cow;

use mail_parser::ContentType;
use memchr::memmem;

use super::decode::{self, Lenient};
use super::header::Headers;
use super::{MAX_DEPTH, MAX_PARTS};
use crate::{Encoding, Unindexed, html, read};

/// How many bytes of attached mails may need decoding, each of which takes a copy.
const MAX_ENCODED_MAILS_LEN: usize = 32 << 20;

/// What a walk comes across, in the order of the mail.
pub(super) enum Event<'a> {
    /// The headers of the mail (at depth 0) or of an attached one.
    Headers { headers: Headers<'a>, depth: usize },
    /// A part other than a multipart. An attached mail's own events follow it.
    Part(&'a Entity<'a>),
    /// Something was skipped.
    Skipped(Unindexed),
}

pub(super) fn walk(mail: &[u8], default: Encoding, visit: &mut dyn FnMut(Event<'_>)) {
    let mut walk = Walk { default, visit, parts: 0, encoded_mails_len: 0 };
    walk.mail(mail, 0);
}

struct Walk<'a> {
    default: Encoding,
    visit: &'a mut dyn FnMut(Event<'_>),
    parts: usize,
    encoded_mails_len: usize,
}

impl Walk<'_> {
    fn mail(&mut self, mail: &[u8], depth: usize) {
        let mut mail = mail.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(mail).trim_ascii_start();
        let mut headers = Headers::new(mail);
        // A mail that was saved from an mbox may still have its envelope line.
        let first = headers.next().filter(|entry| !entry.is_field());
        if first.is_some_and(|line| matches!(line.value.get(..5), Some(b"From " | b">From"))) {
            mail = headers.rest();
        }
        let entity = Entity::new(mail, "text/plain", self.default);
        (self.visit)(Event::Headers { headers: entity.headers.clone(), depth });
        self.entity(entity, depth);
    }

    fn entity(&mut self, mut entity: Entity<'_>, depth: usize) {
        if depth > MAX_DEPTH {
            return (self.visit)(Event::Skipped(Unindexed::TooDeep));
        }
        if entity.media_type.starts_with("multipart/") {
            if self.multipart(&entity, depth) {
                return;
            }
            // Without its boundary it can only be read as text, in which parts stay encoded.
            entity.media_type = "text/plain".into();
            if !entity.body.trim_ascii().is_empty() {
                (self.visit)(Event::Skipped(Unindexed::Undecodable));
            }
        }
        (self.visit)(Event::Part(&entity));
        if entity.is_mail() {
            let (mail, fault) = entity.bytes();
            if let Cow::Owned(copy) = &mail {
                self.encoded_mails_len += copy.len();
                if self.encoded_mails_len > MAX_ENCODED_MAILS_LEN {
                    return (self.visit)(Event::Skipped(Unindexed::TooDeep));
                }
            }
            if let Some(fault) = fault {
                (self.visit)(Event::Skipped(fault));
            }
            self.mail(&mail, depth + 1);
        }
    }

    /// Walks the parts of `entity`, and says whether it has any.
    fn multipart(&mut self, entity: &Entity<'_>, depth: usize) -> bool {
        let Some(boundary) = entity.parameter("boundary") else { return false };
        let is_digest = entity.media_type == "multipart/digest";
        let implied_type = if is_digest { "message/rfc822" } else { "text/plain" };
        let is_choice = entity.media_type == "multipart/alternative";
        let mut any = false;
        for part in split(entity.body, boundary) {
            self.parts += 1;
            if self.parts > MAX_PARTS {
                (self.visit)(Event::Skipped(Unindexed::TooManyParts));
                return true;
            }
            let mut part = Entity::new(part, implied_type, self.default);
            // A first part stands for its parent, so it repeats whatever the parent repeats.
            part.is_alternative = if any { is_choice } else { entity.is_alternative };
            self.entity(part, depth + 1);
            any = true;
        }
        any
    }
}

/// The parts between the lines `--boundary`. The last one needs no closing line.
fn split<'a>(body: &'a [u8], boundary: &str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let delimiter = format!("--{}", boundary.trim_end());
    let finder = memmem::Finder::new(&delimiter).into_owned();
    let mut position = 0;
    // The start and end of the next boundary line, and whether it is the closing one.
    let mut next_line = move || loop {
        let start = position + finder.find(&body[position..])?;
        let after = start + delimiter.len();
        position = memchr::memchr(b'\n', &body[after..]).map_or(body.len(), |at| after + at + 1);
        let tail = body[after..position].trim_ascii();
        if (start == 0 || body[start - 1] == b'\n') && (tail.is_empty() || tail == b"--") {
            return Some((start, position, !tail.is_empty()));
        }
    };
    let mut opening = next_line();
    std::iter::from_fn(move || {
        let (_, start, _) = opening.filter(|(.., closes)| !closes)?;
        opening = next_line();
        let Some((end, ..)) = opening else { return Some(&body[start..]) };
        // The line end before a boundary belongs to the boundary (RFC 2046).
        let part = body[start..end].strip_suffix(b"\n").unwrap_or_default();
        Some(part.strip_suffix(b"\r").unwrap_or(part))
    })
}

/// A mail or a part: its headers, and its body still encoded.
pub(super) struct Entity<'a> {
    /// Such as `text/plain`, in lower case.
    pub(super) media_type: String,
    /// Its file names: the one to save it under, then any other.
    pub(super) names: Vec<Lenient<String>>,
    /// It is another form of the part before it.
    pub(super) is_alternative: bool,
    headers: Headers<'a>,
    content_type: Option<ContentType<'static>>,
    transfer_encoding: String,
    default: Encoding,
    body: &'a [u8],
}

impl<'a> Entity<'a> {
    fn new(bytes: &'a [u8], implied_type: &str, default: Encoding) -> Self {
        let mut headers = Headers::new(bytes);
        let mut content_type = None;
        let mut transfer_encoding = None;
        let mut file_name = None;
        let mut other_name = None;
        let mut has_fields = false;
        for entry in headers.by_ref() {
            has_fields |= entry.is_field();
            if entry.is("content-type") && content_type.is_none() {
                content_type = entry.content_type();
                other_name = entry.file_name("name", default);
            } else if entry.is("content-disposition") && file_name.is_none() {
                file_name = entry.file_name("filename", default);
            } else if entry.is("content-transfer-encoding") && transfer_encoding.is_none() {
                transfer_encoding = Some(entry.text(default).0.to_ascii_lowercase());
            }
        }
        // Text that starts without even the blank line is all body.
        let is_bare = !has_fields && Headers::new(bytes).next().is_some();
        let media_type = content_type
            .as_ref()
            .and_then(|t| Some(format!("{}/{}", t.ctype(), t.subtype()?).to_ascii_lowercase()));
        Self {
            media_type: media_type.unwrap_or_else(|| implied_type.into()),
            names: file_name.into_iter().chain(other_name).collect(),
            is_alternative: false,
            headers: Headers::new(if is_bare { b"" } else { bytes }),
            content_type,
            transfer_encoding: transfer_encoding.unwrap_or_default(),
            default,
            body: if is_bare { bytes } else { headers.rest() },
        }
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.content_type.as_ref()?.attribute(name)
    }

    pub(super) fn is_mail(&self) -> bool {
        matches!(&*self.media_type, "message/rfc822" | "message/global" | "message/news")
    }

    /// The other `message` types, such as delivery reports, are lines of text.
    pub(super) fn is_text(&self) -> bool {
        self.media_type.starts_with("text/")
            || (self.media_type.starts_with("message/") && !self.is_mail())
    }

    /// The body with its transfer encoding undone.
    pub(super) fn bytes(&self) -> Lenient<Cow<'a, [u8]>> {
        decode::transfer(&self.transfer_encoding, self.body)
    }

    /// Passes the body's text to `out` in pieces, and returns what was wrong with it.
    pub(super) fn text(&self, out: &mut dyn FnMut(&str)) -> Option<Unindexed> {
        let (mut bytes, transfer_fault) = self.bytes();
        let says =
            |name, value| self.parameter(name).is_some_and(|v| v.eq_ignore_ascii_case(value));
        if says("format", "flowed") && says("delsp", "yes") {
            join_flowed_lines(bytes.to_mut());
        }
        let is_html = self.media_type == "text/html";
        let declared = || html::declared_encoding(&bytes).filter(|_| is_html).map(|e| e.0.name());
        let label = self.parameter("charset").or_else(declared);
        let ((bytes, encoding), charset_fault) = decode::charset(&bytes, label, self.default);
        let text_fault = read::text(&bytes[..], encoding, is_html, out);
        transfer_fault.or(charset_fault).or(text_fault.unwrap_or(Some(Unindexed::Undecodable)))
    }
}

/// With `delsp=yes` (RFC 3676), a space before a line end was put there to wrap the
/// line, perhaps inside a word.
fn join_flowed_lines(text: &mut Vec<u8>) {
    let mut from = 0;
    let mut to = 0;
    while from < text.len() {
        // The space in the signature's mark `-- ` wraps nothing.
        let is_signature_mark = matches!(text[..to], [.., b'\n', b'-', b'-']);
        match text[from..] {
            [b' ', b'\n', ..] if !is_signature_mark => from += 2,
            [b' ', b'\r', b'\n', ..] if !is_signature_mark => from += 3,
            _ => {
                text[to] = text[from];
                from += 1;
                to += 1;
            }
        }
    }
    text.truncate(to);
}
