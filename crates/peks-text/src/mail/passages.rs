//! The passages of a mail, and the facts of the outermost one.

use std::io::{self, Cursor, Read};

use super::decode::Reading;
use super::entity::Entity;
use super::header::{Entry, Headers};
use super::mime::{self, Event};
use super::{MAX_LEN, Outline, SHOWN, arrival, ids, prepare};
use crate::extract::Content;
use crate::read::{Reader, Section};
use crate::{Facts, MailFacts, Unindexed};

/// How many headers are searched, those of attached mails included.
const MAX_HEADERS: usize = 100_000;
/// Longer headers are not kept in a text part as they stand.
const MAX_KEPT_HEAD_LEN: usize = 256 << 10;

impl Reader<'_> {
    /// Like [`mail`](Self::mail), for as much of a stream as is searched.
    pub(crate) fn mail_from(&mut self, body: &mut dyn Read, is_outermost: bool) -> io::Result<()> {
        let bytes = read_limited(body)?;
        // One more byte tells a mail that was cut from one of exactly that length.
        let is_cut = bytes.len() == MAX_LEN && io::copy(&mut body.take(1), &mut io::sink())? > 0;
        self.facts.note(is_cut.then_some(Unindexed::MailTooLarge));
        self.mail(&bytes, is_outermost);
        Ok(())
    }

    /// Gives every passage that is searched. The outermost mail is the document itself, and not one
    /// that lies in an archive.
    pub(crate) fn mail(&mut self, bytes: &[u8], is_outermost: bool) {
        let (prepared, reading) = prepare(self.description, bytes);
        // Text can grow on its way from UTF-16 to UTF-8.
        self.facts.note((prepared.len() > MAX_LEN).then_some(Unindexed::MailTooLarge));

        let mut header_count = 0;
        mime::walk(&prepared, reading, &mut |event| match event {
            Event::Headers { headers, depth } => {
                self.headers(headers, is_outermost && depth == 0, reading, &mut header_count);
            }
            Event::Part(entity) => {
                self.within(entity.name(), |reader| reader.part(entity));
                if let Some(mail) = self.facts.mail.as_mut().filter(|_| is_outermost) {
                    mail.has_attachment |= entity.is_attachment();
                }
                // Parts are numbered as the outermost mail's own bytes have them.
                if is_outermost && self.sink.wants_outline() {
                    self.sink.outline(Outline::of_part(entity));
                    let links = entity.links();
                    if !links.is_empty() {
                        self.sink.outline(Outline::Links(links));
                    }
                }
            }
            Event::Skipped(reason) => self.facts.note([reason]),
        });
    }

    fn headers(
        &mut self,
        headers: Headers<'_>,
        is_outermost: bool,
        reading: Reading,
        count: &mut usize,
    ) {
        if is_outermost {
            let entries: Vec<_> = headers.clone().take(MAX_HEADERS).collect();
            if let Some((date, offset)) = arrival::date(self.description, &entries) {
                self.facts.first = date;
                self.facts.last = date;
                self.facts.offset = offset;
            }
            ids::read(&entries, self.facts.mail.insert(Box::default()));
        }
        for entry in headers.clone() {
            *count += 1;
            if *count > MAX_HEADERS {
                return self.facts.note([Unindexed::MailTooLarge]);
            }
            self.header(&entry, is_outermost, reading);
        }
        if self.sink.wants_outline() {
            self.sink.outline(Outline::of_headers(&headers, is_outermost, reading));
            let head = headers.block();
            if is_outermost && head.len() <= MAX_KEPT_HEAD_LEN {
                self.sink.outline(Outline::Head(head.to_vec()));
            }
        }
    }

    /// The fields belong to the outermost mail. The same headers of an attached mail,
    /// and stray lines that may be a body without its blank line, are plain text.
    fn header(&mut self, entry: &Entry<'_>, is_outermost: bool, reading: Reading) {
        let section = match SHOWN.iter().find(|(name, _)| entry.is(name)) {
            Some((_, Some(section))) if is_outermost => *section,
            Some((_, Some(_))) => Section::Other,
            None if !entry.is_field() => Section::Other,
            _ => return,
        };
        let (mut text, fault) = entry.text(reading);
        self.sink.passage(section, &text);
        let facts = &mut self.facts;
        facts.note(fault);
        if let Some(mail) =
            facts.mail.as_mut().filter(|_| matches!(section, Section::To | Section::Cc))
        {
            return add_recipients(mail, entry, &text);
        }
        text.truncate(text.ceil_char_boundary(Facts::HEADER_LEN));
        match section {
            Section::From if facts.from.is_none() => facts.from = Some(text),
            Section::Subject if facts.subject.is_none() => facts.subject = Some(text),
            _ => {}
        }
    }

    fn part(&mut self, entity: &Entity<'_>) {
        for (name, fault) in &entity.names {
            self.sink.passage(Section::Attachment, name);
            self.facts.note(*fault);
        }
        self.facts.attachments += u32::from(!entity.names.is_empty());

        let needs_extracting = entity.needs_extracting();
        if needs_extracting && self.nest.is_some() {
            let (bytes, fault) = entity.bytes();
            self.facts.note(fault);
            let name = entity.name().unwrap_or_default();
            return self.attached(name, entity.encoding(), Content::Whole(&mut Cursor::new(bytes)));
        }
        if entity.is_text() {
            self.facts.note(entity.text(&mut |piece| self.sink.piece(Section::Body, piece)));
            self.sink.end(Section::Body);
        }
        if needs_extracting {
            self.facts.note([Unindexed::NotExtracted]);
        } else if !(entity.is_text() || entity.is_mail() || entity.is_decoration()) {
            self.facts.note([Unindexed::NotText]);
        }
    }
}

fn add_recipients(mail: &mut MailFacts, header: &Entry<'_>, text: &str) {
    let list = match header {
        _ if header.is("to") => &mut mail.to,
        _ if header.is("cc") => &mut mail.cc,
        _ => &mut mail.bcc,
    };
    list.extend([if list.is_empty() { "" } else { ", " }, text]);
    list.truncate(list.floor_char_boundary(MailFacts::MAX_RECIPIENTS_LEN));
}

/// Up to [`MAX_LEN`] bytes, without reserving more.
fn read_limited(body: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        // Doubling by hand, since a `Vec` that grew by itself could pass the limit.
        let room = bytes.len().max(16 << 10).min(MAX_LEN - bytes.len());
        bytes.reserve_exact(room);
        if room == 0 || body.take(room as u64).read_to_end(&mut bytes)? < room {
            return Ok(bytes);
        }
    }
}
