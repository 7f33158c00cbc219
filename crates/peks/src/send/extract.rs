//! Extracting the text of a body, before it is sealed.

use std::io::{self, Cursor, Read};

use peks_file::Scratch;
use peks_record::rand_core::Rng;
use peks_text::extract::{Extracted, MailTaker, Seekable, is_needed};
use peks_text::{Description, Format, HEAD_LEN, Rules, mail};
use zeroize::Zeroizing;

use self::parsers::extract;
pub(crate) use self::parsers::{are_enabled, is_archive, mail_in};

/// Longer content is read again from a temporary file, not from memory.
const MAX_HELD_LEN: u64 = mail::MAX_LEN as u64;

/// Lets this program read PDFs, office files, Outlook's mail and signed mail. **Call it first in
/// `main`.**
///
/// Each such document is parsed in a child process that holds no key, and is stopped at a limit of
/// time and memory. That child is this same program, started again, and there this call does the work
/// and exits. Without it, these documents are stored whole and marked
/// [`NotExtracted`](crate::Unindexed::NotExtracted), until an [upgrade](crate::Owner::upgrade) by a
/// program that has made the call.
#[cfg(feature = "extract")]
pub fn enable_parsers() {
    peks_extract::enable();
}

/// A body that is ready to be sealed.
pub(crate) struct Body<'a> {
    pub(crate) bytes: Box<dyn Read + 'a>,
    pub(crate) extracted: Option<Extracted>,
}

impl<'a> Body<'a> {
    /// One that is indexed as it is.
    pub(crate) fn plain(bytes: impl Read + 'a) -> Self {
        Self { bytes: Box::new(bytes), extracted: None }
    }

    /// Extracts whatever needs it from content that can be read only once, and is then kept.
    pub(crate) fn of_stream(
        description: &mut Description,
        mut content: impl Read + 'a,
    ) -> io::Result<Self> {
        let mut start = start_of(description, &mut content)?;
        if !needs_extracting(description, &start) {
            return Ok(Self::plain(Cursor::new(start).chain(content)));
        }
        content.by_ref().take(MAX_HELD_LEN - start.len() as u64).read_to_end(&mut start)?;
        if (start.len() as u64) < MAX_HELD_LEN {
            return Self::extracted(description, Cursor::new(start), None);
        }
        Self::extracted(description, set_aside(&mut Cursor::new(start).chain(content))?, None)
    }

    /// The same for content that can be read again.
    pub(crate) fn of_file(
        description: &mut Description,
        mut content: impl Seekable + 'a,
    ) -> io::Result<Self> {
        let is_needed = needs_extracting(description, &start_of(description, &mut content)?);
        content.rewind()?;
        if is_needed {
            Self::extracted(description, content, None)
        } else {
            Ok(Self::plain(content))
        }
    }

    /// Extracts from content that needs it. If it is an archive, `mails` may take the mails in it.
    pub(super) fn extracted(
        description: &mut Description,
        mut content: impl Seekable + 'a,
        mails: Option<&mut MailTaker<'_>>,
    ) -> io::Result<Self> {
        // It may be the description of an old record.
        description.rules = Rules::CURRENT;
        // The mails of an archive that is sealed again have long been records of their own.
        let mut pass_over = |_: &str, _: &mut dyn Read| Ok(());
        let extracted = match mails {
            None if description.has_mails_apart => {
                extract(description, &mut content, Some(&mut pass_over))
            }
            mails => extract(description, &mut content, mails),
        }?;
        content.rewind()?;
        Ok(Self { bytes: Box::new(content), extracted })
    }
}

/// As much as tells whether there is anything to extract.
fn start_of(description: &Description, content: &mut dyn Read) -> io::Result<Vec<u8>> {
    let is_mail = cfg!(feature = "extract") && description.format == Format::Mail;
    let mut start = Vec::new();
    content.take(if is_mail { MAX_HELD_LEN } else { HEAD_LEN as u64 }).read_to_end(&mut start)?;
    Ok(start)
}

pub(super) fn needs_extracting(description: &Description, start: &[u8]) -> bool {
    cfg!(feature = "extract") && is_needed(description, start)
}

/// Copies content to a temporary file under a throwaway key.
pub(super) fn set_aside(content: &mut dyn Read) -> io::Result<Scratch> {
    let mut key = Zeroizing::new([0; 32]);
    peks_record::os_rng().fill_bytes(&mut *key);
    Scratch::new(&key, content)
}

#[cfg(feature = "extract")]
mod parsers {
    pub(crate) use peks_extract::{are_enabled, is_archive, mail_in};

    use super::{Description, Extracted, MailTaker, Seekable, io};

    pub(super) fn extract(
        description: &mut Description,
        content: &mut dyn Seekable,
        mails: Option<&mut MailTaker<'_>>,
    ) -> io::Result<Option<Extracted>> {
        let parsers = peks_extract::Parsers::new(content.seek(io::SeekFrom::End(0))?);
        peks_text::extract::extract(description, content, &parsers, mails)
    }
}

/// What a build without parsers can do.
#[cfg(not(feature = "extract"))]
mod parsers {
    use super::{Description, Extracted, MailTaker, Seekable, io};

    pub(crate) fn are_enabled() -> bool {
        false
    }

    pub(crate) fn is_archive(_: peks_text::extract::Kind, _: &mut dyn Seekable) -> bool {
        false
    }

    pub(crate) fn mail_in(_: &[u8]) -> Option<Vec<u8>> {
        None
    }

    pub(super) fn extract(
        _: &mut Description,
        _: &mut dyn Seekable,
        _: Option<&mut MailTaker<'_>>,
    ) -> io::Result<Option<Extracted>> {
        Ok(None)
    }
}
