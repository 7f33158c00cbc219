//! A mail as the tree of its parts, with their bytes as they stand. IMAP addresses it so.

use mail_parser::ContentType;

use super::decode::Reading;
use super::entity::Entity;
use super::header::{Entry, Headers};
use super::{MAX_DEPTH, MAX_PARTS, mime};

/// A mail or one of its parts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Node<'a> {
    /// Its headers, with the blank line after them.
    pub head: &'a [u8],
    /// All that follows, still encoded.
    pub body: &'a [u8],
    /// Such as `text/plain`, in lower case.
    pub media_type: String,
    /// The parameters of that, decoded.
    pub parameters: Vec<(String, String)>,
    /// Such as `attachment`, with its parameters.
    pub disposition: Option<(String, Vec<(String, String)>)>,
    /// The parts of a multipart, or the mail within a `message/rfc822`. Neither is ever empty.
    pub children: Vec<Node<'a>>,
}

/// One header.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    entry: Entry<'a>,
    /// Its lines as they stand.
    pub lines: &'a [u8],
}

/// The headers of the mail or part that begins with `head`.
pub fn headers(head: &[u8]) -> impl Iterator<Item = Header<'_>> + Clone {
    let mut headers = Headers::new(head);
    std::iter::from_fn(move || {
        let before = headers.rest();
        let entry = headers.next()?;
        Some(Header { entry, lines: &before[..before.len() - headers.rest().len()] })
    })
}

impl Header<'_> {
    /// Whether it has this name, in any case.
    pub fn is(&self, name: &[u8]) -> bool {
        self.entry.name.as_bytes().eq_ignore_ascii_case(name)
    }

    /// Its value on one line.
    pub fn value(&self) -> Vec<u8> {
        self.entry.unfolded(usize::MAX)
    }

    /// The same, decoded.
    pub fn text(&self) -> String {
        self.entry.text(Reading::default()).0
    }
}

impl<'a> Node<'a> {
    /// The tree of a mail, within the limits on its parts and their depth.
    pub fn of(mail: &'a [u8]) -> Self {
        Self::new(mail, "text/plain", 0, &mut 0)
    }

    /// The headers of the mail that begins with these bytes, with the blank line after them.
    pub fn head_of(mail: &[u8]) -> &[u8] {
        Headers::new(mail).block()
    }

    fn new(bytes: &'a [u8], implied_type: &str, depth: usize, parts: &mut usize) -> Self {
        let entity = Entity::new(bytes, implied_type, Reading::default());
        let (head, body) = bytes.split_at(Self::head_of(bytes).len());
        let is_multipart = entity.media_type.starts_with("multipart/");
        let is_mail = entity.media_type == "message/rfc822";
        let inner: Vec<&[u8]> = match entity.parameter("boundary") {
            _ if depth >= MAX_DEPTH => Vec::new(),
            Some(boundary) if is_multipart => {
                mime::split(body, boundary).take(MAX_PARTS.saturating_sub(*parts)).collect()
            }
            _ => Vec::from_iter(is_mail.then_some(body)),
        };
        *parts += inner.len();
        let child = |bytes| Self::new(bytes, entity.type_of_parts(), depth + 1, parts);
        let children: Vec<Self> = inner.into_iter().map(child).collect();

        let disposition = Headers::new(head).find(|entry| entry.is("content-disposition"));
        let disposition = disposition.and_then(|entry| entry.content_type());
        let is_unopened = (is_multipart || is_mail) && children.is_empty();
        Self {
            head,
            body,
            parameters: entity.content_type.as_ref().map(parameters).unwrap_or_default(),
            disposition: disposition.map(|kind| (kind.ctype().to_owned(), parameters(&kind))),
            media_type: if is_unopened { "text/plain".into() } else { entity.media_type },
            children,
        }
    }
}

fn parameters(header: &ContentType<'_>) -> Vec<(String, String)> {
    let parameters = header.attributes().unwrap_or_default().iter();
    parameters.map(|parameter| (parameter.name.to_string(), parameter.value.to_string())).collect()
}
