use std::io::{self, Cursor};

use peks_extract::{InProcess, samples};
use peks_text::extract::{Content, Extractor, Finder, Kind, extract, is_needed};
use peks_text::mail::Mail;
use peks_text::{Date, Description, Encoding, MAX_TERMS, Unindexed, detect, index_extracted};

/// A byte that chooses a wrapping, and what it wraps: archives, compressions, RTF, calendars, saved and
/// signed mail, OpenDocument, and the layout of a PDF's page.
///
/// A fuzzer cannot get past a container's checksums and offsets, so those are made for it.
pub fn documents(input: &[u8]) {
    let Some((&wrapping, content)) = input.split_first() else { return };
    let (first, second) = content.split_at(content.len() / 2);
    let (bytes, is_ours) = match wrapping % 7 {
        0 => (samples::pdf(&[&String::from_utf8_lossy(content)], &[]), true),
        1 => {
            let kind = b"application/vnd.oasis.opendocument.text";
            (samples::zip(&[("mimetype", kind), ("content.xml", content)]), true)
        }
        2 => {
            let headers = ("__substg1.0_007D001E", first);
            (samples::msg(&[headers, ("__substg1.0_10090102", second)]), true)
        }
        3 => (samples::tar(&[("a", first), ("b.eml", second)]), false),
        4 => (samples::mail_with("a", "application/octet-stream", content), false),
        _ => (content.to_vec(), false),
    };
    let mut description = Description::new(detect("", &bytes, None).format, "sample", Date::MIN);
    if !is_needed(&description, &bytes) {
        return;
    }
    let extractor: &dyn Extractor = if is_ours { &InProcess } else { &OwnParsers };
    let extracted = extract(&mut description, &mut Cursor::new(bytes), extractor, None).unwrap();
    // Whatever the document was, its sender and its owner can read what came of it.
    if let Some(extracted) = extracted {
        index_extracted(&description, &extracted, MAX_TERMS).unwrap();
        Mail::from_text(&description, &extracted.text[..]).unwrap();
    }
}

/// Leaves out the containers that other people's parsers read. Those may panic or loop, which is why
/// the product runs them in a child.
struct OwnParsers;

impl Extractor for OwnParsers {
    fn open(
        &self,
        kind: Kind,
        content: Content<'_>,
        encoding: Encoding,
        found: &mut Finder<'_>,
    ) -> io::Result<()> {
        match kind {
            Kind::Pdf | Kind::Compound => Err(Unindexed::NotText.into()),
            _ => InProcess.open(kind, content, encoding, found),
        }
    }
}
