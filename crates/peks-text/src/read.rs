//! Reads a document as passages of text. Indexing and searching both go through
//! here, which is why they agree.

use std::io::{self, BufRead, BufReader, Read};

use crate::encoding::Decoded;
use crate::mail::Outline;
use crate::term::Field;
use crate::{Description, Encoding, Facts, Format, Unindexed, html, mail};

/// Where a passage stands in its document. A phrase lies within one passage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Body,
    Subject,
    From,
    To,
    /// The name of an attachment, or of a file that has no text to be found by.
    Attachment,
    FileName,
    Label,
    /// Keywords, and headers that belong to no field.
    Other,
}

impl Section {
    /// The fields that search this section.
    pub(crate) fn fields(self) -> &'static [Field] {
        match self {
            Self::Body | Self::Other => &[Field::Text],
            Self::Subject => &[Field::Text, Field::Subject],
            Self::From => &[Field::Text, Field::From],
            Self::To => &[Field::Text, Field::To],
            Self::Attachment => &[Field::Text, Field::Name],
            Self::FileName => &[Field::Name],
            Self::Label => &[Field::Label],
        }
    }
}

/// Takes passages, each in any number of pieces.
pub(crate) trait Sink {
    fn piece(&mut self, section: Section, text: &str);

    fn end(&mut self, section: Section);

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
    let is_binary = description.format == Format::Binary;
    let section = if is_binary { Section::Attachment } else { Section::FileName };
    sink.passage(section, file_name(&description.name));
    for label in &description.labels {
        sink.passage(Section::Label, label);
    }
}

/// The passages in a document that is one hit, and not a hit a line.
pub(crate) fn body(
    description: &Description,
    body: impl Read,
    sink: &mut impl Sink,
) -> io::Result<Facts> {
    let mut facts = Facts::new(description.date);
    match description.format {
        _ if description.keywords_only => {}
        Format::Binary => facts.note([Unindexed::NotText]),
        Format::Mail | Format::Mbox => mail::passages(description, body, sink, &mut facts)?,
        Format::Text | Format::Html | Format::Log => {
            let is_html = description.format == Format::Html;
            let mut out = |piece: &str| sink.piece(Section::Body, piece);
            facts.note(text(BufReader::new(body), description.encoding, is_html, &mut out)?);
            sink.end(Section::Body);
        }
    }
    Ok(facts)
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
