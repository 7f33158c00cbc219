//! From a record to its docs, in bounded memory. [`schema`](crate::schema) names their roles.

use std::cell::RefCell;
use std::io::{self, Read};
use std::mem;

use peks_text::{Date, Description, Facts, Field, Query, Rules, WordSink};
use tantivy::TantivyDocument;

use crate::entry::{Content, Document, Entry, Form};
use crate::schema::{FIELDS, Key};
use crate::snapshot::encode_row;

/// The most bytes of content in one doc. Every chunk of a log fits.
pub(crate) const PIECE_LEN: usize = 256 << 10;
/// Content up to this length lies with its row, so that a hit is one read. A listing passes over it.
const MAX_LEN_WITH_ROW: usize = 16 << 10;
/// A doc takes no more words once it has this many bytes of them. No line of a log has as many.
const MAX_WORDS_LEN: usize = 4 << 20;
/// Roughly what a doc takes in memory beside its values.
const DOC_OVERHEAD: usize = 256;

/// The docs of some records, ready for a [`Writer`](crate::Writer).
#[derive(Default)]
pub struct Prepared {
    /// These are kept apart from the rest, so that reading rows decompresses little content.
    pieces: Vec<TantivyDocument>,
    others: Vec<TantivyDocument>,
    /// Roughly the memory that they take.
    pub(crate) len: usize,
}

impl Prepared {
    /// Prepares a record that has no content.
    pub fn new(entry: &Entry<'_>) -> Self {
        split(entry, None, &mut |_| {}).expect("only content can fail to be read")
    }

    /// Prepares a record, unless its docs would take more than `max_len` bytes. Then it must be
    /// [streamed](crate::Writer::add_streaming). It fails only if the content cannot be read, or is
    /// a malformed text part.
    pub fn within(
        entry: &Entry<'_>,
        content: Content<'_>,
        max_len: usize,
    ) -> io::Result<Option<Self>> {
        let mut fits = true;
        let prepared = split(entry, Some(content), &mut |prepared| {
            if prepared.len > max_len {
                *prepared = Self::default();
                fits = false;
            }
        })?;
        Ok(fits.then_some(prepared))
    }

    /// Adds the docs of other records.
    pub fn append(&mut self, mut other: Self) {
        self.pieces.append(&mut other.pieces);
        self.others.append(&mut other.others);
        self.len += other.len;
    }

    pub(crate) fn into_docs(mut self) -> Vec<TantivyDocument> {
        self.pieces.append(&mut self.others);
        self.pieces
    }
}

/// Makes a record's docs. It shows them to `drain` as they grow, which may take them.
pub(crate) fn split(
    entry: &Entry<'_>,
    content: Option<Content<'_>>,
    drain: &mut dyn FnMut(&mut Prepared),
) -> io::Result<Prepared> {
    let output = RefCell::new(Output { entry, prepared: Prepared::default(), drain });
    let mut words = Words { output: &output, doc: Doc::default(), passage: String::new() };
    let Some(Document { description, facts, .. }) = entry.document else {
        let row = words.take_row();
        output.borrow_mut().push(row, Date::MIN, 0);
        return Ok(output.into_inner().prepared);
    };

    peks_text::words_of_description(description, &mut words);
    if let Some(source) = description.searched_source() {
        words.doc.add_key(Key::Source(&source));
    }
    let row_of_log = description.has_lines().then(|| words.take_row());

    let mut small_content = None;
    if let Some(Content { form, reader }) = content {
        let mut kept = Kept { output: &output, reader, piece: Vec::new(), pieces: 0 };
        match form {
            Form::Body => peks_text::words_of_body(description, facts, &mut kept, &mut words)?,
            Form::Text => peks_text::words_of_text(description, &mut kept, &mut words)?,
        }
        // The words may have ended early, but all is kept, and only its end shows that it is whole.
        io::copy(&mut kept, &mut io::sink())?;
        if kept.pieces == 0 && kept.piece.len() <= MAX_LEN_WITH_ROW {
            small_content = Some(kept.piece);
        } else {
            kept.push_piece();
        }
    }

    let mut row = row_of_log.unwrap_or_else(|| words.take_row());
    small_content.iter().for_each(|content| row.add_bytes(content));
    if description.has_lines() {
        row.add_key(Key::Shared);
        output.borrow_mut().push(row, facts.first, 0);
    } else {
        row.add_key(Key::Whole);
        if description.keywords_only {
            row.add_key(Key::Undated);
        } else {
            row.add_keys_of_mail(description, facts);
        }
        let is_unindexed = !description.keywords_only && !facts.unindexed.is_empty();
        output.borrow_mut().push_unit(row, facts.first, 0, is_unindexed);
    }
    Ok(output.into_inner().prepared)
}

/// A doc under construction.
struct Doc {
    values: TantivyDocument,
    len: usize,
}

impl Default for Doc {
    fn default() -> Self {
        // Tantivy's default would take ten times the size of a line.
        Self { values: TantivyDocument::with_capacity(DOC_OVERHEAD), len: 0 }
    }
}

impl Doc {
    fn add_key(&mut self, key: Key<'_>) {
        self.values.add_bytes(key.field(), &key.to_bytes());
    }

    fn add_keys_of_mail(&mut self, description: &Description, facts: &Facts) {
        if description.is_mail() {
            self.add_key(Key::Mail);
        }
        if facts.has_attachment() {
            self.add_key(Key::Attachment);
        }
        if let Some(id) = facts.message_id() {
            self.add_key(Key::MessageId(id));
        }
        for id in facts.mail.iter().flat_map(|mail| &mail.references) {
            self.add_key(Key::Reference(id));
        }
    }

    fn add_bytes(&mut self, bytes: &[u8]) {
        self.values.add_bytes(FIELDS.bytes, bytes);
        self.len += bytes.len();
    }

    fn add_passage(&mut self, fields: &[Field], words: &str) {
        for &field in fields {
            self.values.add_text(FIELDS.words(field), words);
            self.len += words.len();
        }
    }
}

/// Where a record's docs go.
struct Output<'a> {
    entry: &'a Entry<'a>,
    prepared: Prepared,
    drain: &'a mut dyn FnMut(&mut Prepared),
}

impl Output<'_> {
    /// Every doc gets these columns, since tantivy reads a column without holes fastest.
    fn complete(&mut self, mut doc: Doc, date: Date, line: u64) -> TantivyDocument {
        doc.values.add_u64(FIELDS.position, self.entry.position);
        doc.values.add_u64(FIELDS.order, self.entry.order);
        doc.values.add_u64(FIELDS.date, date.seconds());
        doc.values.add_u64(FIELDS.line, line);
        self.prepared.len += doc.len + 2 * DOC_OVERHEAD;
        doc.values
    }

    fn push(&mut self, doc: Doc, date: Date, line: u64) {
        let doc = self.complete(doc, date, line);
        self.prepared.others.push(doc);
        (self.drain)(&mut self.prepared);
    }

    fn push_unit(&mut self, mut doc: Doc, date: Date, line: u64, is_unindexed: bool) {
        doc.add_key(Key::Unit);
        if is_unindexed {
            doc.add_key(Key::Unindexed);
        }
        if self.entry.document.is_some_and(|document| document.description.rules == Rules::V1) {
            doc.add_key(Key::FirstRules);
        }
        if self.entry.document.is_some_and(|document| document.is_provisional) {
            doc.add_key(Key::Provisional);
        }
        match self.entry.document.and_then(|document| document.facts.offset) {
            Some(offset) => {
                doc.add_key(Key::Instant);
                self.push(doc, date.shifted(-offset), line);
            }
            None => self.push(doc, date, line),
        }
    }

    fn push_piece(&mut self, number: u64, bytes: &[u8]) {
        let mut doc = Doc::default();
        doc.add_key(Key::Piece(self.entry.position, number));
        doc.add_bytes(bytes);
        let doc = self.complete(doc, self.date(), 0);
        self.prepared.pieces.push(doc);
        (self.drain)(&mut self.prepared);
    }

    /// A date near those of the record's units, which keeps the column small.
    fn date(&self) -> Date {
        self.entry.document.map_or(Date::MIN, |document| document.facts.first)
    }
}

/// Gathers words into docs.
struct Words<'o, 'a> {
    output: &'o RefCell<Output<'a>>,
    doc: Doc,
    /// The words of the passage so far, each with a space after it.
    passage: String,
}

impl Words<'_, '_> {
    /// The words so far, as the record's row.
    fn take_row(&mut self) -> Doc {
        let entry = self.output.borrow().entry;
        let mut doc = mem::take(&mut self.doc);
        doc.add_bytes(&encode_row(entry));
        doc.add_key(Key::Row(entry.position));
        entry.keys.iter().for_each(|key| doc.add_key(Key::Own(key)));
        doc.values.add_u64(FIELDS.arrival, entry.arrival);
        doc.values.add_u64(FIELDS.version, entry.version);
        if let Some(Document { content_id, .. }) = entry.document {
            let [low, high] = FIELDS.content_id;
            doc.values.add_u64(low, content_id as u64);
            doc.values.add_u64(high, (content_id >> 64) as u64);
        }
        doc
    }

    /// Passes the words so far on, in a doc of their own.
    #[cold]
    fn share(&mut self, fields: &[Field]) {
        let mut doc = mem::take(&mut self.doc);
        doc.add_passage(fields, &self.passage);
        doc.add_key(Key::Shared);
        let mut output = self.output.borrow_mut();
        let date = output.date();
        output.push(doc, date, 0);

        // The next doc repeats the last words, so that every phrase lies whole in one of the two.
        let older = self.passage.len().saturating_sub(Query::MAX_PHRASE_LEN + 1);
        let space = self.passage.as_bytes()[..older].iter().rposition(|&byte| byte == b' ');
        self.passage.drain(..space.map_or(0, |at| at + 1));
    }
}

impl WordSink for Words<'_, '_> {
    fn word(&mut self, fields: &[Field], word: &str) {
        // Tantivy drops a very long word. Cut after more than any query has, it compares alike.
        self.passage.push_str(&word[..word.ceil_char_boundary(Query::MAX_LEN + 1)]);
        self.passage.push(' ');
        if self.doc.len + self.passage.len() > MAX_WORDS_LEN {
            self.share(fields);
        }
    }

    fn end_passage(&mut self, fields: &[Field]) {
        if !self.passage.is_empty() {
            self.doc.add_passage(fields, &self.passage);
            self.passage.clear();
        }
    }

    fn end_line(&mut self, number: u64, date: Date, is_unindexed: bool) {
        let doc = mem::take(&mut self.doc);
        self.output.borrow_mut().push_unit(doc, date, number, is_unindexed);
    }
}

/// Keeps what is read through it, in pieces. The last is shorter than the others, and may be empty.
struct Kept<'o, 'a, 'r> {
    output: &'o RefCell<Output<'a>>,
    reader: &'r mut dyn Read,
    piece: Vec<u8>,
    pieces: u64,
}

impl Kept<'_, '_, '_> {
    fn push_piece(&mut self) {
        self.output.borrow_mut().push_piece(self.pieces, &self.piece);
        self.piece.clear();
        self.pieces += 1;
    }
}

impl Read for Kept<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len().min(PIECE_LEN - self.piece.len());
        let len = self.reader.read(&mut buffer[..room])?;
        self.piece.extend_from_slice(&buffer[..len]);
        if self.piece.len() == PIECE_LEN {
            self.push_piece();
        }
        Ok(len)
    }
}
