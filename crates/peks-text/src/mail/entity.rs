//! One part of a mail: what its headers say of it, and its body decoded.

use std::borrow::Cow;

use mail_parser::ContentType;

use super::decode::{self, Lenient, Reading};
use super::header::Headers;
use super::links::Link;
use super::{flowed, links};
use crate::encoding::Decoded;
use crate::extract::Kind;
use crate::{Encoding, Format, HEAD_LEN, Unindexed, detect, html, read};

/// A larger picture may well be a photograph or a scan. This is 128 KiB in base64.
const MAX_LOGO_LEN: usize = 176 << 10;

/// A mail or a part: its headers, and its body still encoded.
pub(super) struct Entity<'a> {
    /// Such as `text/plain`, in lower case.
    pub(super) media_type: String,
    /// Its file names: the one to save it under, then any other.
    pub(super) names: Vec<Lenient<String>>,
    /// It is another form of the part before it.
    pub(super) is_alternative: bool,
    /// It is shown within the text, and not offered as a file.
    pub(super) is_inline: bool,
    pub(super) headers: Headers<'a>,
    pub(super) content_type: Option<ContentType<'static>>,
    transfer_encoding: String,
    reading: Reading,
    pub(super) body: &'a [u8],
}

impl<'a> Entity<'a> {
    pub(super) fn new(bytes: &'a [u8], implied_type: &str, reading: Reading) -> Self {
        let mut headers = Headers::new(bytes);
        let mut content_type = None;
        let mut transfer_encoding = None;
        let mut file_name = None;
        let mut other_name = None;
        let mut has_fields = false;
        let mut is_inline = None;
        let mut has_id = false;
        for entry in headers.by_ref() {
            has_fields |= entry.is_field();
            if entry.is("content-type") && content_type.is_none() {
                content_type = entry.content_type();
                other_name = entry.file_name("name", reading);
            } else if entry.is("content-disposition") && file_name.is_none() {
                file_name = entry.file_name("filename", reading);
                is_inline = entry.content_type().map(|t| t.ctype().eq_ignore_ascii_case("inline"));
            } else if entry.is("content-id") {
                has_id = true;
            } else if entry.is("content-transfer-encoding") && transfer_encoding.is_none() {
                transfer_encoding = Some(entry.text(reading).0.to_ascii_lowercase());
            }
        }
        // Text that starts without even the blank line is all body.
        let is_bare = !has_fields && Headers::new(bytes).next().is_some();
        let media_type = content_type
            .as_ref()
            .and_then(|t| Some(format!("{}/{}", t.ctype(), t.subtype()?).to_ascii_lowercase()));
        Self {
            media_type: media_type.unwrap_or_else(|| implied_type.into()),
            names: file_name.into_iter().chain(other_name).collect(),
            is_alternative: false,
            is_inline: is_inline.unwrap_or(has_id),
            headers: Headers::new(if is_bare { b"" } else { bytes }),
            content_type,
            transfer_encoding: transfer_encoding.unwrap_or_default(),
            reading,
            body: if is_bare { bytes } else { headers.rest() },
        }
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.content_type.as_ref()?.attribute(name)
    }

    /// In a multipart, the type of a part that declares none.
    pub(super) fn type_of_parts(&self) -> &'static str {
        if self.media_type == "multipart/digest" { "message/rfc822" } else { "text/plain" }
    }

    pub(super) fn is_mail(&self) -> bool {
        matches!(&*self.media_type, "message/rfc822" | "message/global" | "message/news")
    }

    /// The other `message` types, such as delivery reports, are lines of text.
    pub(super) fn is_text(&self) -> bool {
        self.media_type.starts_with("text/")
            || (self.media_type.starts_with("message/") && !self.is_mail())
    }

    /// The name to save it under.
    pub(super) fn name(&self) -> Option<&str> {
        self.names.first().map(|(name, _)| name.as_str())
    }

    /// The encoding that it declares, or else that of the mail's undeclared text.
    pub(super) fn encoding(&self) -> Encoding {
        let declared = self.parameter("charset").filter(|label| !decode::is_ascii(label));
        declared.and_then(|label| label.parse().ok()).unwrap_or(self.reading.default)
    }

    /// Whether it is a signature or a logo, in which nobody looks for words.
    pub(super) fn is_decoration(&self) -> bool {
        let is_logo = self.media_type.starts_with("image/") && self.body.len() <= MAX_LOGO_LEN;
        (is_logo && self.is_inline)
            || self.media_type.ends_with("pgp-signature")
            || self.media_type.ends_with("pkcs7-signature")
    }

    pub(super) fn is_attachment(&self) -> bool {
        (!self.names.is_empty() || !self.is_text()) && !self.is_decoration()
    }

    /// Whether it has words that its declared type does not give: it is a document, an archive, or
    /// text under some other type.
    pub(super) fn needs_extracting(&self) -> bool {
        let is_message = matches!(&*self.media_type, "text/plain" | "text/html");
        if (is_message && self.names.is_empty()) || self.is_mail() || self.is_decoration() {
            return false;
        }
        let start = &self.body[..self.body.len().min(HEAD_LEN)];
        let (head, _) = decode::transfer(&self.transfer_encoding, start);
        let is_hidden_text = || {
            let format = detect(self.name().unwrap_or_default(), &head, None).format;
            self.media_type.starts_with("application/") && format != Format::Binary
        };
        Kind::of(&head).is_some() || is_hidden_text()
    }

    /// The body with its transfer encoding undone.
    pub(super) fn bytes(&self) -> Lenient<Cow<'a, [u8]>> {
        decode::transfer(&self.transfer_encoding, self.body)
    }

    /// Passes the body's text to `out` in pieces, and returns what was wrong with it.
    pub(super) fn text(&self, out: &mut dyn FnMut(&str)) -> Option<Unindexed> {
        let read = |bytes: &[u8], encoding| read::text(bytes, encoding, self.is_html(), out);
        let (text_fault, fault) = self.decoded(read);
        fault.or(text_fault.unwrap_or(Some(Unindexed::Undecodable)))
    }

    /// The links in it, if it is HTML.
    pub(super) fn links(&self) -> Vec<Link> {
        let read = |bytes: &[u8], encoding| links::find(&mut Decoded::new(bytes, encoding));
        if self.is_html() { self.decoded(read).0 } else { Vec::new() }
    }

    fn is_html(&self) -> bool {
        self.media_type == "text/html"
    }

    /// Gives `read` the bytes of the body's text, and their encoding.
    fn decoded<T>(&self, read: impl FnOnce(&[u8], Encoding) -> T) -> Lenient<T> {
        let (mut bytes, transfer_fault) = self.bytes();
        let says =
            |name, value| self.parameter(name).is_some_and(|v| v.eq_ignore_ascii_case(value));
        if says("format", "flowed") && says("delsp", "yes") {
            bytes = flowed::joined(&bytes, self.reading.rules).into();
        }
        let declared = || html::declared_encoding(&bytes).filter(|_| self.is_html());
        let label = self.parameter("charset").or_else(|| declared().map(|e| e.0.name()));
        let ((bytes, encoding), charset_fault) = decode::charset(&bytes, label, self.reading);
        (read(&bytes, encoding), transfer_fault.or(charset_fault))
    }
}
