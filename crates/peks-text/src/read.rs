//! Reads a document as passages of text. Indexing and searching both go through
//! here, which is why they agree.

use std::io::{self, BufRead, BufReader, Read};

use crate::encoding::Decoded;
use crate::extract::{Kind, Nest};
use crate::mail::Outline;
use crate::term::Field;
use crate::{Description, Encoding, Facts, Format, HEAD_LEN, Unindexed, html};

/// How much of each name a [place](Sink::place) holds.
const MAX_PLACE_NAME_LEN: usize = 255;

/// Where a passage stands in its document. A phrase lies within one passage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Body,
    Subject,
    From,
    To,
    Cc,
    /// The name of an attachment, or of a file that is not plain text.
    Attachment,
    FileName,
    Label,
    /// Keywords, and headers that belong to no field.
    Other,
    /// What [`structure`](crate::structure) makes of another passage.
    Structure,
}

impl Section {
    /// The fields that search this section.
    pub(crate) fn fields(self) -> &'static [Field] {
        match self {
            Self::Body | Self::Other => &[Field::Text],
            Self::Subject => &[Field::Text, Field::Subject],
            Self::From => &[Field::Text, Field::From],
            Self::To => &[Field::Text, Field::To],
            Self::Cc => &[Field::Text, Field::To, Field::Cc],
            Self::Attachment => &[Field::Text, Field::Name],
            Self::FileName => &[Field::Name],
            Self::Label => &[Field::Label],
            Self::Structure => &[Field::Structure],
        }
    }
}

/// Takes passages, each in any number of pieces.
pub(crate) trait Sink {
    fn piece(&mut self, section: Section, text: &str);

    fn end(&mut self, section: Section);

    /// Says which attachment or member the next passages lie in, such as `deeds.zip/lease.pdf`. It
    /// is empty for the document itself.
    fn place(&mut self, _place: &str) {}

    /// Whether it takes no more.
    fn is_full(&self) -> bool {
        false
    }

    /// Whether it takes the [outline](Self::outline) of a mail, which costs some decoding.
    fn wants_outline(&self) -> bool {
        false
    }

    /// Takes what a reader is shown of a mail, after the passages that belong to it.
    fn outline(&mut self, _item: Outline) {}

    fn passage(&mut self, section: Section, text: &str) {
        self.piece(section, text);
        self.end(section);
    }
}

/// Two sinks take the same passages. Only the second can have the outline.
impl<A: Sink, B: Sink> Sink for (&mut A, &mut B) {
    fn piece(&mut self, section: Section, text: &str) {
        self.0.piece(section, text);
        self.1.piece(section, text);
    }

    fn end(&mut self, section: Section) {
        self.0.end(section);
        self.1.end(section);
    }

    fn place(&mut self, place: &str) {
        self.0.place(place);
        self.1.place(place);
    }

    fn wants_outline(&self) -> bool {
        self.1.wants_outline()
    }

    fn outline(&mut self, item: Outline) {
        self.1.outline(item);
    }
}

/// The passages in the description itself.
pub(crate) fn description(description: &Description, sink: &mut impl Sink) {
    for keyword in &description.keywords {
        sink.passage(Section::Other, keyword);
    }
    if description.keywords_only {
        return;
    }
    let is_opaque =
        matches!(description.format, Format::Binary | Format::Document | Format::SavedMail);
    let section = if is_opaque { Section::Attachment } else { Section::FileName };
    sink.passage(section, file_name(&description.name));
    // A mail may have left the folders that it came in, so those are a matter of its state.
    for label in description.labels.iter().skip(description.folder_labels) {
        sink.passage(Section::Label, label);
    }
}

/// The passages in a document that is one hit, and not a hit a line. Nothing is extracted.
pub(crate) fn body(
    description: &Description,
    body: &mut dyn Read,
    sink: &mut dyn Sink,
) -> io::Result<Facts> {
    let mut reader = Reader::new(description, sink);
    match description.format {
        _ if description.keywords_only => {}
        Format::Mail | Format::Mbox => reader.mail_from(body, true)?,
        Format::Document | Format::SavedMail => reader.facts.note([Unindexed::NotExtracted]),
        Format::Binary | Format::Text | Format::Html | Format::Log => reader.plain_file(body)?,
    }
    Ok(reader.facts)
}

/// Gives a sink the passages of one document. [`mail`](crate::mail) and [`extract`](crate::extract) add the
/// methods for what it may hold, since each of those can hold the other.
pub(crate) struct Reader<'a> {
    pub(crate) description: &'a Description,
    pub(crate) sink: &'a mut dyn Sink,
    pub(crate) facts: Facts,
    /// Present if documents and archives are opened.
    pub(crate) nest: Option<Nest<'a>>,
    place: String,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(description: &'a Description, sink: &'a mut dyn Sink) -> Self {
        let facts = Facts { offset: description.offset, ..Facts::new(description.date) };
        Self { description, sink, facts, nest: None, place: String::new() }
    }

    /// Reads what lies in an attachment or member of this name, if it has one.
    pub(crate) fn within<T>(&mut self, name: Option<&str>, read: impl FnOnce(&mut Self) -> T) -> T {
        let Some(name) = name else { return read(self) };
        let outer_len = self.place.len();
        let gap = if outer_len == 0 { "" } else { "/" };
        self.place.extend([gap, &name[..name.floor_char_boundary(MAX_PLACE_NAME_LEN)]]);
        self.sink.place(&self.place);
        let outcome = read(self);
        self.place.truncate(outer_len);
        self.sink.place(&self.place);
        outcome
    }

    /// Gives all of `input` as one passage.
    pub(crate) fn text(
        &mut self,
        input: &mut dyn Read,
        encoding: Encoding,
        is_html: bool,
    ) -> io::Result<()> {
        let mut out = |piece: &str| self.sink.piece(Section::Body, piece);
        let fault = text(BufReader::new(input), encoding, is_html, &mut out);
        self.sink.end(Section::Body);
        self.facts.note(fault?);
        Ok(())
    }

    fn plain_file(&mut self, body: &mut dyn Read) -> io::Result<()> {
        let Description { format, encoding, is_verbatim, .. } = *self.description;
        let head = head(body)?;
        if !is_verbatim && Kind::of(&head).is_some() {
            self.facts.note([Unindexed::NotExtracted]);
        } else if format == Format::Binary {
            self.facts.note([Unindexed::NotText]);
        }
        if format == Format::Binary {
            return Ok(());
        }
        self.text(&mut head.as_slice().chain(body), encoding, format == Format::Html)
    }
}

/// The bytes that tell a format.
pub fn head(content: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_LEN);
    content.take(HEAD_LEN as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Passes the text of `input` to `out` in pieces, and returns what was wrong with it.
pub(crate) fn text(
    input: impl BufRead,
    encoding: Encoding,
    is_html: bool,
    out: &mut dyn FnMut(&str),
) -> io::Result<Option<Unindexed>> {
    let mut decoded = Decoded::new(input, encoding);
    if is_html {
        html::to_text(&mut decoded, out)?;
        return Ok(decoded.fault());
    }
    loop {
        match decoded.next_piece()? {
            "" => return Ok(decoded.fault()),
            piece => out(piece),
        }
    }
}

/// The last component of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
