//! A mail as a person reads it, from its bytes or from its text part.

use std::io::{self, Read};
use std::mem;

use borsh::{BorshDeserialize, BorshSerialize};

use super::header::Headers;
use super::mime::{self, Entity, Event};
use super::{SHOWN, prepare};
use crate::read::{Section, Sink};
use crate::{Description, Encoding, text_part};

/// A mail, decoded for a person to read. Every string is the sender's, and may hold
/// control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mail {
    /// From, To, Cc, Bcc, Date and Subject, where present, in that order.
    pub headers: Vec<(&'static str, String)>,
    /// The text parts one after another, with the headers of attached mails. HTML
    /// that only repeats the plain text before it is left out.
    pub text: String,
    /// Every part, those of attached mails too.
    pub parts: Vec<Part>,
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
    /// Its text, if it is text or HTML.
    pub text: Option<String>,
}

/// What a reader is shown beside the text. Its Borsh form is part of the text part's format.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) enum Outline {
    /// The shown headers of the mail or of one that is attached, each by its place in [`SHOWN`].
    Headers { is_outermost: bool, values: Vec<(u8, String)> },
    /// A part. If it is text, that is the passage before it.
    Part { media_type: String, name: Option<String>, len: u64, is_text: bool, is_alternative: bool },
}

impl Outline {
    pub(super) fn of_headers(headers: &Headers<'_>, depth: usize, default: Encoding) -> Self {
        let mut values = Vec::new();
        for (place, (name, _)) in (0..).zip(SHOWN) {
            let entries = headers.clone().filter(|entry| entry.is(name));
            values.extend(entries.map(|entry| (place, entry.text(default).0)));
        }
        Self::Headers { is_outermost: depth == 0, values }
    }

    pub(super) fn of_part(entity: &Entity<'_>) -> Self {
        Self::Part {
            media_type: entity.media_type.clone(),
            name: entity.names.first().map(|(name, _)| name.clone()),
            len: entity.bytes().0.len() as u64,
            is_text: entity.is_text(),
            is_alternative: entity.is_alternative,
        }
    }
}

impl Mail {
    /// Decodes as much of `bytes` as makes sense.
    pub fn read(description: &Description, bytes: &[u8]) -> Self {
        let (bytes, default) = prepare(description, bytes);
        let mut view = View::default();
        mime::walk(&bytes, default, &mut |event| match event {
            Event::Headers { headers, depth } => {
                view.outline(Outline::of_headers(&headers, depth, default));
            }
            Event::Part(entity) => {
                if entity.is_text() {
                    entity.text(&mut |piece| view.piece(Section::Body, piece));
                }
                view.outline(Outline::of_part(entity));
            }
            Event::Skipped(_) => {}
        });
        view.mail
    }

    /// What [`read`](Self::read) gives, from the mail's text part. It fails as
    /// [`Query::hits_in_text`](crate::Query::hits_in_text) does.
    pub fn from_text(description: &Description, text: impl Read) -> io::Result<Self> {
        let mut view = View::default();
        text_part::read(description, text, &mut view)?;
        // Text that no outline has claimed is searched, so it must be shown.
        view.mail.add_text(&view.text);
        Ok(Self { is_extract: true, ..view.mail })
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
    /// The text of the part whose outline comes next.
    text: String,
}

impl Sink for View {
    fn piece(&mut self, section: Section, text: &str) {
        if section == Section::Body {
            self.text.push_str(text);
        }
    }

    fn end(&mut self, _: Section) {}

    fn wants_outline(&self) -> bool {
        true
    }

    fn outline(&mut self, item: Outline) {
        let mail = &mut self.mail;
        match item {
            Outline::Headers { is_outermost, values } => {
                let named = |(place, value)| Some((SHOWN.get(usize::from(place))?.0, value));
                let headers = values.into_iter().filter_map(|value: (u8, String)| named(value));
                if is_outermost {
                    mail.headers = headers.collect();
                } else {
                    let lines = headers.map(|(name, value)| format!("{name}: {value}\n"));
                    mail.add_text(&lines.collect::<String>());
                }
            }
            Outline::Part { media_type, name, len, is_text, is_alternative } => {
                let text = is_text.then(|| mem::take(&mut self.text).replace("\r\n", "\n"));
                let is_after_plain_text = mail.parts.last().is_some_and(|last| {
                    last.media_type == "text/plain"
                        && last.text.iter().any(|t| !t.trim().is_empty())
                });
                let repeats = is_alternative && is_after_plain_text;
                if let Some(text) = text.as_ref().filter(|_| !repeats) {
                    mail.add_text(text);
                }
                let number = mail.parts.len() + 1;
                mail.parts.push(Part { number, media_type, name, len: len as usize, text });
            }
        }
    }
}
