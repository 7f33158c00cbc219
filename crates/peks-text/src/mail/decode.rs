//! Transfer encodings, charsets and encoded words.
//!
//! The decoders are those of `mail-parser`, `encoding_rs` and `charset`. They are called
//! piece by piece, because a whole-part call gives up at the first bad byte, or hides it.

use std::borrow::Cow;

use mail_parser::decoders::base64::base64_decode_stream;
use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::decoders::quoted_printable::quoted_printable_decode_char;

use crate::{Encoding, Rules, Unindexed};

/// Something decoded as far as it can be, and what was wrong with it.
pub(super) type Lenient<T> = (T, Option<Unindexed>);

/// What a mail is read with, beside its own bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    /// The encoding of text that declares none.
    pub(super) default: Encoding,
    pub(super) rules: Rules,
}

/// The most bytes given to a decoder that cannot stream.
const MAX_RARE_CHARSET_LEN: usize = 8 << 20;

/// Undoes the Content-Transfer-Encoding `name`, given in lower case.
pub(super) fn transfer<'a>(name: &str, body: &'a [u8]) -> Lenient<Cow<'a, [u8]>> {
    if name.contains("base64") {
        let (bytes, fault) = base64(body);
        (bytes.into(), fault)
    } else if name.contains("quoted") {
        (quoted_printable(body).into(), None)
    } else {
        (body.into(), name.contains("uue").then_some(Unindexed::Undecodable))
    }
}

fn base64(text: &[u8]) -> Lenient<Vec<u8>> {
    let is_valid = |b: &&u8| b.is_ascii_alphanumeric() || b"+/= \t\r\n".contains(b);
    // The extra `=` completes a last group that lacks its padding.
    let valid = text.iter().filter(is_valid).chain(b"=");
    let bytes = base64_decode_stream(valid, text.len(), u8::MAX).unwrap_or_default();
    (bytes, (!text.iter().all(|b| is_valid(&b))).then_some(Unindexed::Undecodable))
}

/// An `=` that starts no escape stands for itself, as RFC 2045 advises.
fn quoted_printable(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(b'=', text) {
        bytes.extend_from_slice(&text[..at]);
        text = &text[at + 1..];
        // An `=` at the end of a line joins it to the next, even with spaces after it.
        let padding = text.iter().take_while(|b| b" \t\r".contains(b)).count();
        if let [b'\n', rest @ ..] | rest @ [] = &text[padding..] {
            text = rest;
        } else if let [high, low, rest @ ..] = text
            && let Some(byte) = quoted_printable_decode_char(*high, *low)
        {
            bytes.push(byte);
            text = rest;
        } else {
            bytes.push(b'=');
        }
    }
    bytes.extend_from_slice(text);
    bytes
}

/// Bytes that are labelled `charset`, and the encoding to read them in.
///
/// Text without a label that is not UTF-8 is read as mail readers show it, in
/// Windows-1252, and reported, since that is a guess.
pub(super) fn charset<'a>(
    bytes: &'a [u8],
    charset: Option<&str>,
    reading: Reading,
) -> Lenient<(Cow<'a, [u8]>, Encoding)> {
    let label = charset.filter(|label| !label.is_empty() && !is_ascii(label)).map(str::as_bytes);
    if let Some(encoding) = label.and_then(Encoding::from_label) {
        // RFC 2781 and the web's standard, which is followed here, assume opposite byte orders.
        let lacks_order = charset.is_some_and(|label| label.eq_ignore_ascii_case("utf-16"))
            && Encoding::from_bom(bytes).is_none();
        return ((bytes.into(), encoding), lacks_order.then_some(Unindexed::Undecodable));
    }
    if let Some(decode) = label.and_then(|label| rare_decoder(label, reading.rules)) {
        let text = decode(&bytes[..bytes.len().min(MAX_RARE_CHARSET_LEN)]);
        let lost = bytes.len() > MAX_RARE_CHARSET_LEN || text.contains('\u{FFFD}');
        let fault = lost.then_some(Unindexed::Undecodable);
        return ((text.into_bytes().into(), Encoding::default()), fault);
    }
    let unknown = label.is_some() && (!bytes.is_ascii() || is_stateful_legacy(label));
    let fault = unknown.then_some(Unindexed::Undecodable);
    if reading.default == Encoding::default() && str::from_utf8(bytes).is_err() {
        let guess = Encoding(encoding_rs::WINDOWS_1252);
        return ((bytes.into(), guess), fault.or(Some(Unindexed::InvalidEncoding)));
    }
    ((bytes.into(), reading.default), fault)
}

/// ASCII is what mailers write when they do not know, so it counts as no label.
pub(super) fn is_ascii(label: &str) -> bool {
    label.to_ascii_lowercase().ends_with("ascii")
}

/// The decoder for UTF-7, a DOS code page or a misspelt label, which the web's standard leaves out.
fn rare_decoder(label: &[u8], rules: Rules) -> Option<fn(&[u8]) -> String> {
    // Exchange writes `unicode-1-1-utf-7`. The other decoder drops the space after an escape.
    if rules >= Rules::V2 && label.to_ascii_lowercase().ends_with(b"utf-7") {
        return Some(|bytes| charset::UTF_7.decode_without_bom_handling(bytes).0.into_owned());
    }
    charset_decoder(label).filter(|_| !is_stateful_legacy(Some(label)))
}

/// ISO-2022-KR and its kin, which look like ASCII and which no decoder here reads.
fn is_stateful_legacy(label: Option<&[u8]>) -> bool {
    label.and_then(encoding_rs::Encoding::for_label) == Some(encoding_rs::REPLACEMENT)
}

/// Like [`charset`], for a short text.
pub(super) fn string<'a>(
    bytes: &'a [u8],
    label: Option<&str>,
    reading: Reading,
) -> Lenient<Cow<'a, str>> {
    if let (None, Ok(text)) = (label, str::from_utf8(bytes)) {
        return (text.into(), None);
    }
    let ((bytes, encoding), fault) = charset(bytes, label, reading);
    let (text, invalid) = encoding.decode(&bytes);
    (text.into_owned().into(), fault.or(invalid.then_some(Unindexed::InvalidEncoding)))
}

/// Decodes an unfolded header. Neighbouring encoded words are joined as bytes,
/// because mailers cut them in the middle of a character.
pub(super) fn header(value: &[u8], reading: Reading) -> Lenient<String> {
    if memchr::memchr(b'?', value).is_none() {
        let (text, fault) = string(value, None, reading);
        return (text.into_owned(), fault);
    }
    let mut runs: Vec<(Option<&str>, Vec<u8>)> = Vec::new();
    let mut done = 0;
    for at in memchr::memmem::find_iter(value, b"=?") {
        // An `=?` before `done` lies within a word that is already decoded.
        let Some((label, bytes, len)) = encoded_word(&value[at..]).filter(|_| at >= done) else {
            continue;
        };
        let between = &value[done..at];
        // White space between two encoded words is no part of the text (RFC 2047).
        if !between.trim_ascii().is_empty() {
            runs.push((None, between.to_vec()));
        }
        match runs.last_mut() {
            Some((Some(last), run)) if last.eq_ignore_ascii_case(label) && joins(label) => {
                run.extend(bytes);
            }
            _ => runs.push((Some(label), bytes)),
        }
        done = at + len;
    }
    runs.push((None, value[done..].to_vec()));

    let mut text = String::new();
    let mut first_fault = None;
    for (label, bytes) in &runs {
        let (piece, fault) = string(bytes, *label, reading);
        text.push_str(&piece);
        first_fault = first_fault.or(fault);
    }
    (text, first_fault)
}

/// Charsets with shift states start afresh in every word.
fn joins(label: &str) -> bool {
    !label.contains("2022") && !label.ends_with("-7")
}

/// The charset, bytes and length of the `=?charset?Q?text?=` that `text` starts with.
fn encoded_word(text: &[u8]) -> Option<(&str, Vec<u8>, usize)> {
    let mut fields = text[2..].splitn(4, |&b| b == b'?');
    let label = fields.next()?;
    let kind = fields.next()?;
    let payload = fields.next()?;
    let rest = fields.next()?.strip_prefix(b"=")?;
    let bytes = match kind {
        b"B" | b"b" => base64(payload).0,
        b"Q" | b"q" => {
            // In a header, an underscore stands for a space.
            let spaced: Vec<_> =
                payload.iter().map(|&b| if b == b'_' { b' ' } else { b }).collect();
            quoted_printable(&spaced)
        }
        _ => return None,
    };
    // A language may follow the charset, after a star.
    let label = str::from_utf8(label).ok()?.split('*').next()?;
    Some((label, bytes, text.len() - rest.len()))
}
