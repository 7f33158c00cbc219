//! Which parser opens what, and in which process.

mod archive;
mod calendar;
mod child;
mod cms;
mod emlx;
#[cfg_attr(not(unix), path = "no_limits.rs")]
mod limits;
mod office;
mod open_document;
mod outlook;
mod pdf;
mod rtf;

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use peks_text::extract::{Content, Extractor, Finder, Found, Kind, MAX_LEN};
use peks_text::{Encoding, Unindexed};

pub use self::archive::is_archive;
use self::archive::{Packaging, Zip};
pub use self::child::{are_enabled, enable};
use crate::Decompressed;

/// All the children for one file may take this long, and as long again for each of its MiB.
const PATIENCE: Duration = Duration::from_secs(30);

/// Opens the documents of one file, each in a child process once those are [enabled](enable).
pub struct Parsers {
    /// An archive may hold thousands of documents that each stay just within their own limit.
    time_left: Cell<Duration>,
}

impl Parsers {
    /// For a file or mail of this length.
    pub fn new(len: u64) -> Self {
        let mebibytes = u32::try_from(len >> 20).unwrap_or(u32::MAX);
        Self { time_left: Cell::new(PATIENCE.saturating_mul(mebibytes.saturating_add(1))) }
    }
}

impl Extractor for Parsers {
    fn open(
        &self,
        kind: Kind,
        content: Content<'_>,
        encoding: Encoding,
        found: &mut Finder<'_>,
    ) -> io::Result<()> {
        open(kind, content, encoding, found, &|kind, bytes, found| {
            if self.time_left.get().is_zero() {
                return Err(Unindexed::TooCostly.into());
            }
            let start = Instant::now();
            let outcome = child::run(kind, bytes);
            self.time_left.set(self.time_left.get().saturating_sub(start.elapsed()));
            outcome.into_iter().try_for_each(|item| item.give(found))
        })
    }
}

/// Runs every parser in this process, with no limit. It is for tests, on documents of their own.
pub struct InProcess;

impl Extractor for InProcess {
    fn open(
        &self,
        kind: Kind,
        content: Content<'_>,
        encoding: Encoding,
        found: &mut Finder<'_>,
    ) -> io::Result<()> {
        open(kind, content, encoding, found, &parse)
    }
}

/// The MIME form of a mail that is saved in another, if these bytes are one.
pub fn mail_in(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut mail = None;
    let mut found = |found: Found<'_>| {
        match found {
            Found::Mail(bytes) => mail = Some(bytes.to_vec()),
            Found::Wrapped(content) => mail = Some(all_of(content)?),
            _ => {}
        }
        Ok(())
    };
    let content = Content::Whole(&mut Cursor::new(bytes));
    let parsers = Parsers::new(bytes.len() as u64);
    parsers.open(Kind::of(bytes)?, content, Encoding::default(), &mut found).ok()?;
    mail
}

/// Has a document [parsed](parse), in some process.
type Delegate<'a> = dyn Fn(Kind, Vec<u8>, &mut Finder<'_>) -> io::Result<()> + 'a;

/// Opens what is safe to open in any process, and delegates the rest.
fn open(
    kind: Kind,
    mut content: Content<'_>,
    encoding: Encoding,
    found: &mut Finder<'_>,
    delegate: &Delegate<'_>,
) -> io::Result<()> {
    match (kind, &mut content) {
        _ if kind.is_compression() => {
            found(Found::Wrapped(&mut Decompressed::new(kind, &mut content as &mut dyn Read)?))
        }
        (Kind::Tar, _) => archive::tar(&mut content, found),
        (Kind::Zip, Content::Whole(whole)) => {
            let mut zip = Zip::new(*whole)?;
            match zip.packaging() {
                Packaging::Archive => zip.members(found),
                Packaging::Epub => zip.chapters(found),
                Packaging::OpenDocument | Packaging::Office(_) => {
                    whole.rewind()?;
                    delegate(kind, all_of(whole)?, found)
                }
            }
        }
        (Kind::Calendar, _) => calendar::read(&all_of(&mut content)?, encoding, found),
        (Kind::Emlx, _) => emlx::read(&all_of(&mut content)?, found),
        (Kind::Rtf, _) => rtf::read(&all_of(&mut content)?, found),
        (Kind::Pgp, _) => Err(Unindexed::Locked.into()),
        _ => delegate(kind, all_of(&mut content)?, found),
    }
}

/// Runs a parser that may panic, loop or take any amount of memory.
fn parse(kind: Kind, bytes: Vec<u8>, found: &mut Finder<'_>) -> io::Result<()> {
    match kind {
        Kind::Pdf => pdf::read(bytes, found),
        Kind::Cms => cms::read(&bytes, found),
        Kind::Tnef => outlook::read_tnef(&bytes, found),
        Kind::Compound => office::read_compound(bytes, found),
        Kind::Zip => {
            let mut content = Cursor::new(bytes);
            let mut zip = Zip::new(&mut content)?;
            match zip.packaging() {
                Packaging::Office(format) => {
                    office::read_note_pages(&mut zip, found)?;
                    office::read(content.into_inner(), format, found)
                }
                _ => open_document::read(&mut zip, found),
            }
        }
        _ => Err(Unindexed::NotText.into()),
    }
}

fn all_of(content: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if content.take(MAX_LEN + 1).read_to_end(&mut bytes)? as u64 > MAX_LEN {
        return Err(Unindexed::DocumentTooLarge.into());
    }
    Ok(bytes)
}

/// A parser's own error, whose words might quote the document, as a mark.
fn damaged<E>(_: E) -> io::Error {
    Unindexed::Damaged.into()
}
