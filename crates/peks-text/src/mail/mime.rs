//! Walks the tree of a mail's parts.
//!
//! `mail-parser` would build the whole tree before any limit could apply, so the
//! descent is here, and holds one branch at a time.

use std::borrow::Cow;

use memchr::memmem;

use super::decode::Reading;
use super::entity::Entity;
use super::header::Headers;
use super::{MAX_DEPTH, MAX_PARTS};
use crate::Unindexed;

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

pub(super) fn walk(mail: &[u8], reading: Reading, visit: &mut dyn FnMut(Event<'_>)) {
    let mut walk = Walk { reading, visit, parts: 0, encoded_mails_len: 0 };
    walk.mail(mail, 0);
}

struct Walk<'a> {
    reading: Reading,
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
        let entity = Entity::new(mail, "text/plain", self.reading);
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
        let is_choice = entity.media_type == "multipart/alternative";
        let mut any = false;
        for part in split(entity.body, boundary) {
            self.parts += 1;
            if self.parts > MAX_PARTS {
                (self.visit)(Event::Skipped(Unindexed::TooManyParts));
                return true;
            }
            let mut part = Entity::new(part, entity.type_of_parts(), self.reading);
            // A first part stands for its parent, so it repeats whatever the parent repeats.
            part.is_alternative = if any { is_choice } else { entity.is_alternative };
            part.is_inline |= entity.media_type == "multipart/related";
            self.entity(part, depth + 1);
            any = true;
        }
        any
    }
}

/// The parts between the lines `--boundary`. The last one needs no closing line.
pub(super) fn split<'a>(
    body: &'a [u8],
    boundary: &str,
) -> impl Iterator<Item = &'a [u8]> + use<'a> {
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
