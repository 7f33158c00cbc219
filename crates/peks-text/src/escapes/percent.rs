//! Percent encoding, as in `/spring%20menu.pdf`.

use percent_encoding::percent_decode_str;

use super::Escape;

const BYTE_LEN: usize = "%20".len();

/// Those in what looks like a URL: after a `/`, `?` or `=`, with no space between.
pub(super) fn escapes(text: &str) -> Vec<Escape> {
    let mut escapes = escapes_anywhere(text);
    let mut is_in_url = false;
    let mut done = 0;
    escapes.retain(|(range, _)| {
        let since = &text.as_bytes()[done..range.start];
        if let Some(byte) = since.iter().rfind(|byte| b"/?= \t\r\n".contains(byte)) {
            is_in_url = !byte.is_ascii_whitespace();
        }
        done = range.end;
        is_in_url
    });
    escapes
}

/// Bytes that are not UTF-8 stay as they are written, and so does `%02d`, which is no text.
pub(super) fn escapes_anywhere(text: &str) -> Vec<Escape> {
    let starts = memchr::memchr_iter(b'%', text.as_bytes());
    let escapes = starts.filter_map(|start| {
        let meant = character(&text[start..])?;
        Some((start..start + BYTE_LEN * meant.len_utf8(), meant))
    });
    escapes.filter(|(_, meant)| !meant.is_control() || meant.is_whitespace()).collect()
}

/// The character whose bytes `text` begins with, each of them encoded.
fn character(text: &str) -> Option<char> {
    let is_byte = |three: &&[u8]| three[0] == b'%' && three[1..].iter().all(u8::is_ascii_hexdigit);
    let count = text.as_bytes().chunks_exact(BYTE_LEN).take(4).take_while(is_byte).count();
    let bytes: Vec<u8> = percent_decode_str(&text[..BYTE_LEN * count]).collect();
    bytes.utf8_chunks().next()?.valid().chars().next()
}
