//! Mail: its words, its text for a reader, and its parts.
//!
//! ```
//! use peks_text::{Date, Description, Format, mail};
//!
//! let bytes = b"Subject: =?utf-8?Q?caf=C3=A9?=\nContent-Transfer-Encoding: base64\n\nb3Blbg==\n";
//! let description = Description::new(Format::Mail, "1.eml", Date::MIN);
//! let mail = mail::Mail::read(&description, bytes);
//! assert_eq!(mail.headers, [("Subject", "café".to_owned())]);
//! assert_eq!(mail.parts[0].text.as_deref(), Some("open"));
//! assert_eq!(mail::part(&description, bytes, 1).unwrap(), b"open");
//! ```

mod decode;
mod file_name;
pub(crate) mod header;
mod mime;
mod view;
mod zone;

use std::borrow::Cow;
use std::io::{self, BufReader, Read};

use self::header::{Entry, Headers};
use self::mime::Event;
pub(crate) use self::view::Outline;
pub use self::view::{Mail, Part};
use crate::encoding::Decoded;
use crate::read::{Section, Sink};
use crate::{Description, Encoding, Facts, Unindexed};

/// How many bytes of a mail are searched.
pub const MAX_LEN: usize = 64 << 20;
/// How many of a mail's parts are read.
pub const MAX_PARTS: usize = 10_000;
/// How deep multiparts and attached mails are read.
pub const MAX_DEPTH: usize = 32;

/// How many headers are searched, those of attached mails included.
const MAX_HEADERS: usize = 100_000;

/// The headers that are shown, and where their words go.
const SHOWN: [(&str, Option<Section>); 6] = [
    ("From", Some(Section::From)),
    ("To", Some(Section::To)),
    ("Cc", Some(Section::To)),
    ("Bcc", Some(Section::To)),
    ("Date", None),
    ("Subject", Some(Section::Subject)),
];

/// The bytes of the [`Part`] with this number, as its sender attached them.
pub fn part(description: &Description, bytes: &[u8], number: usize) -> Option<Vec<u8>> {
    let (bytes, default) = prepare(description, bytes);
    let mut count = 0;
    let mut found = None;
    mime::walk(&bytes, default, &mut |event| {
        if let Event::Part(entity) = event {
            count += 1;
            if count == number {
                found = Some(entity.bytes().0.into_owned());
            }
        }
    });
    found
}

/// The labels that Gmail's export wrote into the mail that begins with `head`.
pub fn gmail_labels(head: &[u8]) -> Vec<String> {
    let Some(entry) = Headers::new(head).find(|entry| entry.is("x-gmail-labels")) else {
        return Vec::new();
    };
    let mut quoted = false;
    let (list, _) = entry.text(Encoding::default());
    // A comma within quotes belongs to its label.
    let labels = list.split(|c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    });
    let labels = labels.map(|label| label.trim().trim_matches('"').to_owned());
    labels.filter(|label| !label.is_empty()).collect()
}

/// Gives `sink` every passage that is searched, and fills in `facts`.
pub(crate) fn passages(
    description: &Description,
    mut body: impl Read,
    sink: &mut impl Sink,
    facts: &mut Facts,
) -> io::Result<()> {
    let bytes = read_limited(&mut body)?;
    // One more byte tells a mail that was cut from one of exactly that length.
    let is_cut = bytes.len() == MAX_LEN && io::copy(&mut body.take(1), &mut io::sink())? > 0;
    facts.note(is_cut.then_some(Unindexed::MailTooLarge));
    let (prepared, default) = prepare(description, bytes);
    // Text can grow on its way from UTF-16 to UTF-8.
    facts.note((prepared.len() > MAX_LEN).then_some(Unindexed::MailTooLarge));

    let mut header_count = 0;
    mime::walk(&prepared, default, &mut |event| match event {
        Event::Headers { headers, depth } => {
            if depth == 0 {
                let entry = headers.clone().take(MAX_HEADERS).find(|entry| entry.is("date"));
                if let Some((date, offset)) = entry.and_then(|entry| entry.date()) {
                    facts.first = date;
                    facts.last = date;
                    facts.offset = offset;
                }
            }
            for entry in headers.clone() {
                header_count += 1;
                if header_count > MAX_HEADERS {
                    return facts.note([Unindexed::MailTooLarge]);
                }
                header_passage(&entry, depth == 0, default, sink, facts);
            }
            if sink.wants_outline() {
                sink.outline(Outline::of_headers(&headers, depth, default));
            }
        }
        Event::Part(entity) => {
            for (name, fault) in &entity.names {
                sink.passage(Section::Attachment, name);
                facts.note(*fault);
            }
            facts.attachments += u32::from(!entity.names.is_empty());
            if entity.is_text() {
                facts.note(entity.text(&mut |piece| sink.piece(Section::Body, piece)));
                sink.end(Section::Body);
            } else if !entity.is_mail() {
                facts.note([Unindexed::NotText]);
            }
            if sink.wants_outline() {
                sink.outline(Outline::of_part(entity));
            }
        }
        Event::Skipped(reason) => facts.note([reason]),
    });
    Ok(())
}

/// The fields belong to the outermost mail. The same headers of an attached mail,
/// and stray lines that may be a body without its blank line, are plain text.
fn header_passage(
    entry: &Entry<'_>,
    is_outermost: bool,
    default: Encoding,
    sink: &mut impl Sink,
    facts: &mut Facts,
) {
    let section = match SHOWN.iter().find(|(name, _)| entry.is(name)) {
        Some((_, Some(section))) if is_outermost => *section,
        Some((_, Some(_))) => Section::Other,
        None if !entry.is_field() => Section::Other,
        _ => return,
    };
    let (mut text, fault) = entry.text(default);
    sink.passage(section, &text);
    facts.note(fault);
    text.truncate(text.ceil_char_boundary(Facts::HEADER_LEN));
    match section {
        Section::From if facts.from.is_none() => facts.from = Some(text),
        Section::Subject if facts.subject.is_none() => facts.subject = Some(text),
        _ => {}
    }
}

/// Up to [`MAX_LEN`] bytes, without reserving more.
fn read_limited(body: &mut impl Read) -> io::Result<Vec<u8>> {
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

/// Undoes what an editor may have done on saving a mail: UTF-16, or bare carriage
/// returns. Also gives the encoding of text that declares none.
fn prepare<'a>(
    description: &Description,
    bytes: impl Into<Cow<'a, [u8]>>,
) -> (Cow<'a, [u8]>, Encoding) {
    let mut bytes = bytes.into();
    let mut encoding = Encoding::from_bom(&bytes).unwrap_or(description.encoding);
    if encoding.is_utf16() {
        let mut narrow = Vec::with_capacity(bytes.len().min(MAX_LEN) + 1);
        let decoded = Decoded::new(BufReader::new(&bytes[..]), encoding);
        // Reading from memory cannot fail.
        let _ = decoded.take(MAX_LEN as u64 + 1).read_to_end(&mut narrow);
        bytes = narrow.into();
        encoding = Encoding::default();
    }
    if memchr::memchr(b'\n', &bytes).is_none() {
        bytes.to_mut().iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    (bytes, encoding)
}
