//! The text part: a document's passages, written down as they were indexed.
//!
//! It is a version byte and then entries. An entry is a byte for its kind, a length of four
//! bytes (little-endian), and that many bytes of content. `docs/formats.md` lists the kinds.
//!
//! A passage keeps the pieces in which it was read, because a snippet depends on where they end.

use std::io::{self, ErrorKind, Read};

use zeroize::Zeroizing;

use crate::Description;
use crate::mail::Outline;
use crate::read::{Section, Sink};

/// The most bytes in a text part.
pub const MAX_TEXT_LEN: usize = 48 << 20;

const VERSION: u8 = 1;

/// The last entry, which is empty. Without it, a text that was cut short would look whole.
const END: u8 = 0;
/// Begins a passage, and holds the code of its section.
const PASSAGE: u8 = 1;
/// Continues the passage, and holds UTF-8.
const PIECE: u8 = 2;
/// From this kind on, an entry changes no hit, so a reader that does not know it skips it.
const FIRST_OPTIONAL: u8 = 0x80;
/// Holds an item of a mail's [`Outline`].
const OUTLINE: u8 = FIRST_OPTIONAL;
/// Holds the [place](Sink::place) of the passages after it, in UTF-8.
const PLACE: u8 = FIRST_OPTIONAL + 1;

const ENTRY_HEADER_LEN: usize = 5;
/// Bounds a reader's memory.
const MAX_CONTENT_LEN: usize = 4 << 20;
/// Bounds a reader's time, as even an empty entry costs some. A mail has under a third as many.
const MAX_ENTRIES: usize = 1 << 20;

/// The sections of a body. A section's code is its position here.
const SECTIONS: [Section; 7] = [
    Section::Body,
    Section::Subject,
    Section::From,
    Section::To,
    Section::Attachment,
    Section::Other,
    Section::Cc,
];

/// Encodes the passages that it is given, until it [is full](Sink::is_full).
pub(crate) struct Writer {
    bytes: Zeroizing<Vec<u8>>,
    entries: usize,
    in_passage: bool,
    is_full: bool,
}

impl Writer {
    pub(crate) fn new() -> Self {
        Self { bytes: Zeroizing::new(vec![VERSION]), entries: 0, in_passage: false, is_full: false }
    }

    pub(crate) fn finish(mut self) -> Zeroizing<Vec<u8>> {
        self.push(END, &[]);
        self.bytes
    }

    fn begin_passage(&mut self, section: Section) {
        if !self.in_passage {
            let code = SECTIONS.iter().position(|known| *known == section);
            let code = code.expect("labels and file names are in the description, not the body");
            self.entry(PASSAGE, &[code as u8]);
            self.in_passage = true;
        }
    }

    fn entry(&mut self, kind: u8, content: &[u8]) {
        // The last entry needs its room too.
        let offset = self.bytes.len() + ENTRY_HEADER_LEN;
        self.is_full |= !is_within_limits(self.entries + 2, offset, content.len());
        if !self.is_full {
            self.push(kind, content);
        }
    }

    fn push(&mut self, kind: u8, content: &[u8]) {
        self.entries += 1;
        self.bytes.push(kind);
        self.bytes.extend_from_slice(&(content.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(content);
    }
}

impl Sink for Writer {
    fn piece(&mut self, section: Section, text: &str) {
        self.begin_passage(section);
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, more) = rest.split_at(rest.floor_char_boundary(MAX_CONTENT_LEN));
            self.entry(PIECE, piece.as_bytes());
            rest = more;
        }
    }

    fn end(&mut self, section: Section) {
        // A passage may have had no piece.
        self.begin_passage(section);
        self.in_passage = false;
    }

    fn place(&mut self, place: &str) {
        self.entry(PLACE, place.as_bytes());
    }

    fn is_full(&self) -> bool {
        self.is_full
    }

    fn wants_outline(&self) -> bool {
        true
    }

    fn outline(&mut self, item: Outline) {
        self.entry(OUTLINE, &borsh::to_vec(&item).expect("writing to memory does not fail"));
    }
}

/// Gives `sink` what the [`Writer`] of `text` was given. It reads `text` to its end.
pub(crate) fn read(
    description: &Description,
    mut text: impl Read,
    sink: &mut impl Sink,
) -> io::Result<()> {
    if description.has_lines() || !description.has_searched_body() {
        return Err(malformed("a record of this kind cannot have one"));
    }
    let mut buffer = Zeroizing::new(Vec::new());
    match take(&mut text, 1, &mut buffer)?[0] {
        0 => return Err(malformed("it has no version")),
        VERSION => {}
        newer => return Err(unsupported(&format!("version {newer}"))),
    }
    let mut offset = 1;
    let mut open_passage = None;
    for count in 1.. {
        let header = take(&mut text, ENTRY_HEADER_LEN, &mut buffer)?;
        let kind = header[0];
        let len = u32::from_le_bytes([header[1], header[2], header[3], header[4]]) as usize;
        if !is_within_limits(count, offset, len) {
            return Err(malformed("it is larger than the format allows"));
        }
        offset += ENTRY_HEADER_LEN + len;
        let content = take(&mut text, len, &mut buffer)?;

        if matches!(kind, PASSAGE | PLACE | END)
            && let Some(section) = open_passage.take()
        {
            sink.end(section);
        }
        match (kind, content) {
            (END, []) => break,
            (PASSAGE, &[code]) => {
                let section = SECTIONS.get(usize::from(code));
                let unknown = || unsupported(&format!("a passage in section {code}"));
                open_passage = Some(*section.ok_or_else(unknown)?);
            }
            (END | PASSAGE, _) => return Err(malformed("an entry has the wrong length")),
            (PIECE, _) => {
                let section = open_passage.ok_or_else(|| malformed("text precedes its passage"))?;
                sink.piece(section, utf8(content)?);
            }
            (PLACE, _) => sink.place(utf8(content)?),
            (OUTLINE, _) if sink.wants_outline() => {
                sink.outline(
                    borsh::from_slice(content)
                        .map_err(|_| malformed("an outline does not decode"))?,
                );
            }
            (FIRST_OPTIONAL.., _) => {}
            _ => return Err(unsupported(&format!("an entry of kind {kind}"))),
        }
    }
    if io::copy(&mut text.take(1), &mut io::sink())? > 0 {
        return Err(malformed("bytes follow its end"));
    }
    Ok(())
}

/// Whether the `count`th entry may start at `offset` and hold `len` bytes.
fn is_within_limits(count: usize, offset: usize, len: usize) -> bool {
    count <= MAX_ENTRIES
        && len <= MAX_CONTENT_LEN
        && offset + ENTRY_HEADER_LEN + len <= MAX_TEXT_LEN
}

/// The next `len` bytes. Unlike `read_exact`, it keeps a short text apart from a failing reader.
fn take<'a>(text: &mut impl Read, len: usize, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    buffer.clear();
    if text.take(len as u64).read_to_end(buffer)? < len {
        return Err(malformed("it ends early"));
    }
    Ok(buffer)
}

fn utf8(content: &[u8]) -> io::Result<&str> {
    str::from_utf8(content).map_err(|_| malformed("it is not UTF-8"))
}

fn malformed(why: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the record's text part is malformed: {why}"))
}

fn unsupported(what: &str) -> io::Error {
    let message = format!("the record's text part has {what}, which is too new; upgrade peks");
    io::Error::new(ErrorKind::Unsupported, message)
}
