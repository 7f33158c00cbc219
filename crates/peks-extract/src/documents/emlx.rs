//! Apple Mail's `.emlx`: a line with a length, a mail of that length, and a list of its flags.

use std::io;

use peks_text::extract::{Finder, Found};

pub(super) fn read(bytes: &[u8], found: &mut Finder<'_>) -> io::Result<()> {
    let first_line = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let rest = &bytes[first_line.len()..];
    // The flags mark the end more surely than the length, which a change of line ends makes wrong.
    let begins_flags = |at: &usize| rest[*at..].starts_with(b"<?xml");
    let flags = (0..rest.len())
        .rfind(begins_flags)
        .filter(|_| rest.trim_ascii_end().ends_with(b"</plist>"));
    found(Found::Mail(&rest[..flags.unwrap_or(rest.len())]))
}
