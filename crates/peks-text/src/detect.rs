//! Tells formats apart by a file's name and first bytes.

use crate::extract::Kind;
use crate::mail::header::{Entry, Headers};
use crate::read::file_name;
use crate::{Date, Encoding, Format, html, log, mbox, stamp, structure};

/// How many of a file's first bytes [`detect`] looks at.
pub const HEAD_LEN: usize = 16 << 10;

/// What a file appears to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detected {
    /// The format. A document whose text must be [extracted](crate::extract) is binary or text here.
    pub format: Format,
    /// The encoding, for the [`Description`](crate::Description). It holds also if
    /// the user overrides the format.
    pub encoding: Encoding,
}

/// Recognises the file at the path `name` that begins with `head`.
///
/// The encoding is the first of: a byte order mark, the user's `encoding`, an HTML
/// page's own declaration, UTF-8. It is never guessed.
///
/// A file's id depends on the answer. If that changes, the file is stored a second time.
pub fn detect(name: &str, head: &[u8], encoding: Option<Encoding>) -> Detected {
    let name = file_name(name).to_ascii_lowercase();
    let head = &head[..head.len().min(HEAD_LEN)];
    let known = Encoding::from_bom(head).or(encoding);
    let (text, _) = known.unwrap_or_default().decode(head);
    // Old Mac files end their lines with a carriage return alone.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
    let format = match format_of(&name, text.trim_start().as_bytes()) {
        _ if Kind::of(head) == Some(Kind::Gzip) => Format::Binary,
        // The splitter works on bytes. As text, every word is still found.
        Format::Mbox if known.is_some_and(Encoding::is_utf16) => Format::Text,
        format => format,
    };
    let declared = || html::declared_encoding(head).filter(|_| format == Format::Html);
    Detected { format, encoding: known.or_else(declared).unwrap_or_default() }
}

fn format_of(name: &str, text: &[u8]) -> Format {
    // The first test that fits decides. An mbox also looks like a mail, and a hole like binary
    // data.
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if extension == "eml" && Headers::new(text).take(2).any(|entry| entry.is_field()) {
        Format::Mail
    } else if mbox::starts_message(text, true) {
        Format::Mbox
    } else if is_mail(extension, text) {
        Format::Mail
    } else if is_log_with_holes(name, text) {
        Format::Log
    } else if is_binary(text) {
        Format::Binary
    } else if matches!(extension, "html" | "htm" | "xhtml") || starts_page(text) {
        Format::Html
    } else if is_log_name(name) || is_stamped(text) || is_structured(text) {
        Format::Log
    } else {
        Format::Text
    }
}

/// However little text its holes leave, a log is still a log.
fn is_log_with_holes(name: &str, text: &[u8]) -> bool {
    if memchr::memchr(0, text).is_none() {
        return false;
    }
    let rest = log::without_holes(text);
    rest.len() < text.len() && !is_binary(&rest) && (is_log_name(name) || is_stamped(&rest))
}

fn is_binary(text: &[u8]) -> bool {
    // Text may hold bells, backspaces, white space and escapes, so those are not counted.
    let is_control = |byte: &&u8| matches!(byte, 1..=6 | 14..=25 | 28..=31);
    let controls = text.iter().filter(is_control).count();
    text.starts_with(b"%PDF-") || has_telling_nuls(text) || controls > 2 + text.len() / 16
}

/// A few runs of NULs in sound text, as a power cut leaves in a log, do not make it binary.
fn has_telling_nuls(text: &[u8]) -> bool {
    let runs = text.chunk_by(|a, b| (*a == 0) == (*b == 0));
    let (nuls, others): (Vec<_>, Vec<_>) = runs.partition(|run| run[0] == 0);
    let others = others.concat();
    // The head may end within a character.
    let is_sound =
        !String::from_utf8_lossy(&others).trim_end_matches('\u{fffd}').contains('\u{fffd}');
    !nuls.is_empty() && (!is_sound || others.len() < 32 * nuls.len())
}

/// Most headers of a mail are not searched, so other text that looks like headers
/// (YAML, a memo, an HTTP response) must not pass for one.
pub(crate) fn is_mail(extension: &str, text: &[u8]) -> bool {
    const TRANSPORT: [&str; 6] =
        ["received", "return-path", "delivered-to", "message-id", "mime-version", "dkim-signature"];
    const VISIBLE: [&str; 7] = ["From", "Subject", "To", "Cc", "Bcc", "Date", "Reply-To"];

    let entries: Vec<Entry<'_>> = Headers::new(text).collect();
    let has = |name: &str| entries.iter().any(|entry| entry.name == name);
    let is_transport = |entry: &Entry<'_>| {
        entry.name.starts_with(char::is_uppercase) && TRANSPORT.iter().any(|name| entry.is(name))
    };
    let is_usual = |entry: &Entry<'_>| {
        VISIBLE.iter().any(|name| entry.is(name)) || entry.name.starts_with("Content-")
    };
    let is_document = matches!(extension, "txt" | "md" | "rst" | "yaml" | "yml" | "log");
    let is_addressed = has("From") || has("Subject") || has("To");

    let has_travelled = entries.iter().any(is_transport) && (is_addressed || !is_document);
    let has_only_usual_headers = entries.iter().all(is_usual) && is_addressed;
    let has_sender_and_subject =
        entries.iter().all(Entry::is_field) && has("From") && has("Subject") && !is_document;
    entries.first().is_some_and(Entry::is_field)
        && (has_travelled || has_only_usual_headers || has_sender_and_subject)
}

fn starts_page(text: &[u8]) -> bool {
    [&b"<!doctype html"[..], b"<html"]
        .iter()
        .any(|start| text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start)))
}

/// `app.log`, `access_log` or `syslog`, also with the number or date of a rotation.
fn is_log_name(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c));
    let endings = [".log", "_log", ".jsonl", ".ndjson", ".logfmt"];
    endings.iter().any(|ending| name.ends_with(ending)) || matches!(name, "syslog" | "maillog")
}

fn is_stamped(text: &[u8]) -> bool {
    holds_mostly(text, |line| {
        stamp::first::find(line.as_bytes(), Date::MAX).is_some() || stamp::is_in(line)
    })
}

/// One line of JSON is a document like any other, unless it has a stamp.
fn is_structured(text: &[u8]) -> bool {
    text.trim_ascii_end().contains(&b'\n') && holds_mostly(text, structure::has_fields)
}

/// Whether something holds for the first line, and for at least half of all lines.
fn holds_mostly(text: &[u8], holds: impl Fn(&str) -> bool) -> bool {
    let text = String::from_utf8_lossy(text);
    let mut lines = text.lines().filter(|line| !line.trim_ascii().is_empty());
    lines.next().is_some_and(&holds) && {
        let (count, holding) =
            lines.fold((1, 1), |(n, yes), line| (n + 1, yes + i32::from(holds(line))));
        2 * holding >= count
    }
}
