//! The text of documents and archives, which the sender extracts once and seals.
//!
//! An [`Extractor`] opens one layer of one format. This module decides what is opened, and holds all
//! that lies within a file, however it nests, to one set of limits. The result is a text part. The
//! record's terms are taken [from that](crate::index_extracted), and the owner searches the same
//! text, so results stay exact when a parser changes.

mod kind;
mod nest;

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};

use zeroize::Zeroizing;

pub use self::kind::{Kind, uncompressed_name};
pub(crate) use self::nest::Nest;
use crate::read::{Reader, Sink};
use crate::{Description, Encoding, Facts, Format, Unindexed, mail, text_part};

/// The longest document that is opened. A zip or tar that is a file of its own may be of any length.
pub const MAX_LEN: u64 = 128 << 20;
/// How many archives, compressions and documents may lie one within another.
pub const MAX_DEPTH: usize = 8;

/// How many bytes may come out of so many, over all layers together. Logs shrink 10 to 50 times, and
/// a bomb a thousand times.
pub fn max_expanded_len(len: u64) -> u64 {
    len.saturating_mul(250).saturating_add(32 << 20)
}

/// Opens documents and archives.
pub trait Extractor {
    /// Gives `found` all that lies directly in some content, and stops if that fails. The encoding is
    /// that of text which names none.
    ///
    /// # Errors
    ///
    /// They cost only the words of this content, and [become its mark](Unindexed::of).
    fn open(
        &self,
        kind: Kind,
        content: Content<'_>,
        encoding: Encoding,
        found: &mut Finder<'_>,
    ) -> io::Result<()>;
}

/// Takes what an [`Extractor`] finds.
pub type Finder<'a> = dyn FnMut(Found<'_>) -> io::Result<()> + 'a;

/// Takes a mail or an mbox out of an archive, with its path there. If that cannot be read, the error
/// holds an [`Unindexed`].
pub type MailTaker<'a> = dyn FnMut(&str, &mut dyn Read) -> io::Result<()> + 'a;

/// What lies directly in a document or an archive.
pub enum Found<'a> {
    /// A passage.
    Text(&'a str),
    /// Words that are searched and not shown, such as another reading of the text.
    Aside(&'a str),
    /// A passage in HTML.
    Page(&'a mut dyn Read),
    /// A file with its path.
    Member(&'a str, &'a mut dyn Read),
    /// The one file that it is a wrapping of.
    Wrapped(&'a mut dyn Read),
    /// The mail that it is, in MIME.
    Mail(&'a [u8]),
    /// Some of it cannot be read.
    Fault(Unindexed),
}

/// A reader that can go back.
pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

/// The bytes of a document or an archive.
pub enum Content<'a> {
    /// They can be read once. Only a tar or a compression comes to an [`Extractor`] like this.
    Stream(&'a mut dyn Read),
    /// They can be read in any order.
    Whole(&'a mut dyn Seekable),
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Stream(content) => content.read(buffer),
            Self::Whole(content) => content.read(buffer),
        }
    }
}

/// What a sender has extracted from a file or a mail.
#[derive(Clone)]
pub struct Extracted {
    /// Its text part.
    pub text: Zeroizing<Vec<u8>>,
    /// What reading it has shown.
    pub facts: Facts,
}

/// Whether a document has words that must be extracted. Of a mail this takes all that is searched,
/// and of anything else the [head](crate::HEAD_LEN).
pub fn is_needed(description: &Description, bytes: &[u8]) -> bool {
    if description.keywords_only || description.is_verbatim || description.has_lines() {
        return false;
    }
    Kind::of(bytes).is_some()
        || (description.format == Format::Mail && mail::needs_extracting(description, bytes))
}

/// Extracts the text of a document that [needs it](is_needed), and sets its format to what it proves
/// to be. `None` means that the extractor has no means to open it.
///
/// If the document is an archive, `mails` may take the mails in it, which are then left out.
///
/// # Errors
///
/// Only those of `content`. Whatever else goes wrong is noted in [`Facts::unindexed`].
pub fn extract(
    description: &mut Description,
    content: &mut dyn Seekable,
    extractor: &dyn Extractor,
    mails: Option<&mut MailTaker<'_>>,
) -> io::Result<Option<Extracted>> {
    let allowance = Cell::new(max_expanded_len(content.seek(SeekFrom::End(0))?));
    content.rewind()?;
    let mut content = Watched { content, failure: None };
    let mut writer = text_part::Writer::new();
    let mut reader = Reader::new(description, &mut writer);
    let mails = mails.map(|mails| mails as &mut MailTaker<'_>);
    reader.nest = Some(Nest::new(extractor, &allowance, mails));
    let outcome = reader.outermost(&mut content);
    if let Some(failure) = content.failure {
        return Err(failure);
    }
    let format = outcome?;

    let Reader { mut facts, nest, .. } = reader;
    let has_mails_apart = nest.is_some_and(|nest| nest.has_given_mails);
    let Some(format) = format else { return Ok(None) };
    description.format = format;
    description.has_mails_apart = has_mails_apart;
    facts.is_extracted = true;
    facts.note(writer.is_full().then_some(Unindexed::DocumentTooLarge));
    Ok(Some(Extracted { text: writer.finish(), facts }))
}

/// Keeps a failure to read the file apart from a parser's, which could not be told once wrapped.
struct Watched<'a> {
    content: &'a mut dyn Seekable,
    failure: Option<io::Error>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => self.failure.insert(error).kind().into(),
        })
    }
}

/// A seek fails because a damaged archive has asked for it.
impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.content.seek(to)
    }
}
