//! A mail as a person reads it, from its bytes or from its text part.

use std::io::{self, Read};
use std::mem;

use borsh::{BorshDeserialize, BorshSerialize};

use super::decode::Reading;
use super::entity::Entity;
use super::header::Headers;
use super::{Link, SHOWN};
use crate::read::{Reader, Section, Sink};
use crate::{Description, text_part};

/// A mail, decoded for a person to read; or a document, which has only text. Every string is the
/// sender's, and may hold control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mail {
    /// From, To, Cc, Bcc, Date, Subject and Reply-To, where present, in that order.
    pub headers: Vec<(&'static str, String)>,
    /// The text parts one after another, with the headers of attached mails and the name of each
    /// attachment. HTML that only repeats the plain text before it is left out.
    pub text: String,
    /// Every part, those of attached mails too.
    pub parts: Vec<Part>,
    /// The links in its HTML.
    pub links: Vec<Link>,
    /// All of its own headers as they stand, unless they take more than 256 KiB.
    pub head: Option<Vec<u8>>,
    /// Whether all this is its sender's extract, and was not decoded from the mail itself.
    pub is_extract: bool,
}

/// One part of a [`Mail`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// Its number for [`part`](super::part), from 1.
    pub number: usize,
    /// Such as `text/plain`.
    pub media_type: String,
    /// The file name that the sender gave it. It is not safe to use as a path.
    pub name: Option<String>,
    /// Its length in bytes, decoded.
    pub len: usize,
    /// Its text, if it is text or HTML, or if its sender has extracted any.
    pub text: Option<String>,
}

/// What a reader is shown beside the text. Its Borsh form is part of the text part's format.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) enum Outline {
    /// The shown headers of the mail or of one that is attached, each by its place in [`SHOWN`].
    Headers { is_outermost: bool, values: Vec<(u8, String)> },
    /// A part. Its text is that of the passages since the part before it.
    Part { media_type: String, name: Option<String>, len: u64, is_text: bool, is_alternative: bool },
    /// The links in the part before.
    Links(Vec<Link>),
    /// The outermost mail's headers as they stand, by which a mail client lists it.
    Head(Vec<u8>),
}

impl Outline {
    pub(super) fn of_headers(headers: &Headers<'_>, is_outermost: bool, reading: Reading) -> Self {
        let mut values = Vec::new();
        for (place, (name, _)) in (0..).zip(SHOWN) {
            let entries = headers.clone().filter(|entry| entry.is(name));
            values.extend(entries.map(|entry| (place, entry.text(reading).0)));
        }
        Self::Headers { is_outermost, values }
    }

    pub(super) fn of_part(entity: &Entity<'_>) -> Self {
        Self::Part {
            media_type: entity.media_type.clone(),
            name: entity.name().map(str::to_owned),
            len: entity.bytes().0.len() as u64,
            is_text: entity.is_text(),
            is_alternative: entity.is_alternative,
        }
    }
}

impl Mail {
    /// Decodes as much of `bytes` as makes sense.
    pub fn read(description: &Description, bytes: &[u8]) -> Self {
        let mut view = View::default();
        Reader::new(description, &mut view).mail(bytes, true);
        view.finish()
    }

    /// What [`read`](Self::read) gives, and all that was extracted, from a text part. It fails as
    /// [`Query::hits_in_text`](crate::Query::hits_in_text) does.
    pub fn from_text(description: &Description, text: impl Read) -> io::Result<Self> {
        let mut view = View::default();
        text_part::read(description, text, &mut view)?;
        Ok(Self { is_extract: true, ..view.finish() })
    }

    fn add_text(&mut self, text: &str) {
        if !text.trim().is_empty() {
            let gap = if self.text.is_empty() { "" } else { "\n" };
            self.text.extend([gap, text.trim_end(), "\n"]);
        }
    }
}

/// Puts a [`Mail`] together.
#[derive(Default)]
struct View {
    mail: Mail,
    /// The text of the part whose outline comes next, and the heading above it.
    text: String,
    heading: String,
    /// The place of the passages that come next, until it has had its heading.
    place: String,
    is_after_passage: bool,
}

impl View {
    fn finish(mut self) -> Mail {
        // Text that no outline has claimed is searched, so it must be shown.
        self.take_text(true);
        self.mail
    }

    fn take_text(&mut self, is_shown: bool) -> String {
        let text = mem::take(&mut self.text).replace("\r\n", "\n");
        let heading = mem::take(&mut self.heading);
        if is_shown && !text.trim().is_empty() {
            self.mail.add_text(&(heading + &text));
        }
        text
    }

    fn add_headers(&mut self, is_outermost: bool, values: Vec<(u8, String)>) {
        let named = |(place, value): (u8, _)| Some((SHOWN.get(usize::from(place))?.0, value));
        let headers = values.into_iter().filter_map(named);
        if is_outermost {
            self.mail.headers = headers.collect();
            return;
        }
        let lines: String = headers.map(|(name, value)| format!("{name}: {value}\n")).collect();
        if self.text.is_empty() && self.place.is_empty() {
            self.mail.add_text(&lines);
        } else if !lines.is_empty() {
            // This mail lies in an archive, so it is a part of that attachment's text.
            self.passage(Section::Body, &lines);
        }
    }
}

impl Sink for View {
    fn piece(&mut self, section: Section, text: &str) {
        if section != Section::Body || text.is_empty() {
            return;
        }
        if mem::take(&mut self.is_after_passage) && !self.text.is_empty() {
            self.text.truncate(self.text.trim_end().len());
            self.text.push_str("\n\n");
        }
        if !self.place.is_empty() {
            let above = if self.text.is_empty() { &mut self.heading } else { &mut self.text };
            above.extend(["[", &mem::take(&mut self.place), "]\n"]);
        }
        self.text.push_str(text);
    }

    fn end(&mut self, _: Section) {
        self.is_after_passage = true;
    }

    fn place(&mut self, place: &str) {
        place.clone_into(&mut self.place);
    }

    fn wants_outline(&self) -> bool {
        true
    }

    fn outline(&mut self, item: Outline) {
        match item {
            Outline::Headers { is_outermost, values } => self.add_headers(is_outermost, values),
            Outline::Links(links) => self.mail.links.extend(links),
            Outline::Head(head) => self.mail.head = Some(head),
            Outline::Part { media_type, name, len, is_text, is_alternative } => {
                let is_after_plain_text = self.mail.parts.last().is_some_and(|last| {
                    last.media_type == "text/plain"
                        && last.text.iter().any(|t| !t.trim().is_empty())
                });
                let text = self.take_text(!(is_alternative && is_after_plain_text));
                let text = Some(text).filter(|text| is_text || !text.is_empty());
                let number = self.mail.parts.len() + 1;
                self.mail.parts.push(Part { number, media_type, name, len: len as usize, text });
            }
        }
    }
}
