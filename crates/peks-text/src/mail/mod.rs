//! Mail: its words, its text for a reader, and its parts.
//!
//! ```
//! use peks_text::{Date, Description, Format, mail};
//!
//! let bytes = b"Subject: =?utf-8?Q?caf=C3=A9?=\nContent-Transfer-Encoding: base64\n\nb3Blbg==\n";
//! let description = Description::new(Format::Mail, "1.eml", Date::MIN);
//! let mail = mail::Mail::read(&description, bytes);
//! assert_eq!(mail.headers, [("Subject", "café".to_owned())]);
//! assert_eq!(mail.parts[0].text.as_deref(), Some("open"));
//! assert_eq!(mail::part(&description, bytes, 1).unwrap(), b"open");
//! ```

mod arrival;
mod decode;
mod entity;
mod file_name;
mod flowed;
pub(crate) mod header;
mod ids;
mod links;
mod mime;
mod passages;
mod stored;
mod tree;
mod view;
mod zone;

use std::borrow::Cow;
use std::io::{BufReader, Read};

pub use self::arrival::time_in_name;
use self::decode::Reading;
pub use self::links::Link;
use self::mime::Event;
pub use self::stored::{Stored, gmail_labels};
pub use self::tree::{Header, Node, headers};
pub(crate) use self::view::Outline;
pub use self::view::{Mail, Part};
use crate::encoding::Decoded;
use crate::read::Section;
use crate::{Description, Encoding};

/// How many bytes of a mail are searched.
pub const MAX_LEN: usize = 64 << 20;
/// How many of a mail's parts are read.
pub const MAX_PARTS: usize = 10_000;
/// How deep multiparts and attached mails are read.
pub const MAX_DEPTH: usize = 32;

/// The headers that are shown, and where their words go.
const SHOWN: [(&str, Option<Section>); 7] = [
    ("From", Some(Section::From)),
    ("To", Some(Section::To)),
    ("Cc", Some(Section::Cc)),
    ("Bcc", Some(Section::To)),
    ("Date", None),
    ("Subject", Some(Section::Subject)),
    ("Reply-To", None),
];

/// The bytes of the [`Part`] with this number, as its sender attached them.
pub fn part(description: &Description, bytes: &[u8], number: usize) -> Option<Vec<u8>> {
    let (bytes, reading) = prepare(description, bytes);
    let mut count = 0;
    let mut found = None;
    mime::walk(&bytes, reading, &mut |event| {
        if let Event::Part(entity) = event {
            count += 1;
            if count == number {
                found = Some(entity.bytes().0.into_owned());
            }
        }
    });
    found
}

/// Whether any part of a mail has words that must be [extracted](crate::extract).
pub(crate) fn needs_extracting(description: &Description, bytes: &[u8]) -> bool {
    let (bytes, reading) = prepare(description, bytes);
    let mut any = false;
    mime::walk(&bytes, reading, &mut |event| {
        any = any || matches!(event, Event::Part(entity) if entity.needs_extracting());
    });
    any
}

/// Undoes what an editor may have done on saving a mail: UTF-16, or bare carriage
/// returns. Also gives what to read the result with.
fn prepare<'a>(description: &Description, bytes: &'a [u8]) -> (Cow<'a, [u8]>, Reading) {
    let mut bytes = Cow::from(bytes);
    let mut encoding = Encoding::from_bom(&bytes).unwrap_or(description.encoding);
    if encoding.is_utf16() {
        let mut narrow = Vec::with_capacity(bytes.len().min(MAX_LEN) + 1);
        let decoded = Decoded::new(BufReader::new(&bytes[..]), encoding);
        // Reading from memory cannot fail.
        let _ = decoded.take(MAX_LEN as u64 + 1).read_to_end(&mut narrow);
        bytes = narrow.into();
        encoding = Encoding::default();
    }
    if memchr::memchr(b'\n', &bytes).is_none() {
        bytes.to_mut().iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    (bytes, Reading { default: encoding, rules: description.rules })
}
