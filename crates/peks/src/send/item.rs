//! What a sender is given to store, and what that is, by its name and its first bytes.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use peks_extract::Decompressed;
use peks_text::extract::{Kind, uncompressed_name};
use peks_text::{Date, Description, Encoding, Format, HEAD_LEN, mail};

use super::{PutOptions, walk};
use crate::Error;

/// How much of a path in an archive goes into the name of a record.
const MAX_MEMBER_LEN: usize = 1024;

/// A mail, a document or a log from any source, for [`Sender::put_items`](crate::Sender::put_items).
pub struct Item<R> {
    pub(super) input: Input,
    pub(super) content: R,
}

impl<R: Read> Item<R> {
    /// An item that is stored each time that it is put. Its name helps to tell its format.
    pub fn new(name: &str, content: R) -> Self {
        Self { input: Input::event(name), content }
    }

    /// Says where it comes from, such as a URL or a row's key. A sender that keeps its secret then
    /// stores the same content from the same origin only once, and of a log only the new lines.
    pub fn with_origin(mut self, origin: impl Into<String>) -> Self {
        self.input.origin = Some(Origin::Named(origin.into()));
        self
    }

    /// Adds labels, which `label:` finds. Those of the put that first stores it are kept.
    pub fn with_labels(mut self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        self.input.labels.extend(labels.into_iter().map(Into::into));
        self
    }

    /// Gives the date that counts if its content has none. The default is now.
    pub fn with_date(mut self, date: SystemTime) -> Self {
        self.input.modified = date;
        self
    }
}

/// What is known of an item before it is read.
pub(crate) struct Input {
    name: String,
    /// An event has no origin.
    pub(super) origin: Option<Origin>,
    modified: SystemTime,
    pub(super) labels: Vec<String>,
    /// It lies in a maildir, so it is a mail whatever it looks like.
    pub(super) is_in_maildir: bool,
}

/// What stays the same about an item from one run to the next.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// A canonical path; for a mail in a maildir, without the parts that readers rename.
    File(PathBuf),
    Named(String),
}

impl Input {
    pub(crate) fn event(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            origin: None,
            modified: SystemTime::now(),
            labels: Vec::new(),
            is_in_maildir: false,
        }
    }

    /// Takes the date of the file with its name, if there is one.
    pub(super) fn dated_as_its_file(self) -> Self {
        let modified = std::fs::metadata(&self.name).and_then(|file| file.modified());
        Self { modified: modified.unwrap_or(self.modified), ..self }
    }

    pub(super) fn file(path: &Path, modified: SystemTime) -> io::Result<Self> {
        let canonical = path.canonicalize()?;
        let mut input = Self { modified, ..Self::event(&path.to_string_lossy()) };
        let origin = match walk::maildir_of(&canonical) {
            None => canonical,
            Some((maildir, unique)) => {
                let folder = maildir.file_name().unwrap_or_default().to_string_lossy();
                input.labels.push(folder.trim_start_matches('.').to_owned());
                input.is_in_maildir = true;
                maildir.join(unique)
            }
        };
        Ok(Self { origin: Some(Origin::File(origin)), ..input })
    }

    /// The input that lies at a path within this one, which is an archive.
    pub(super) fn member(&self, path: &str) -> Self {
        // The path is a stranger's. It is never opened, and here it must not replace the archive's.
        let origin = self.origin.as_ref().map(|origin| match origin {
            Origin::File(archive) => {
                let mut within = archive.clone().into_os_string();
                within.extend(["/", path].map(OsStr::new));
                Origin::File(within.into())
            }
            Origin::Named(archive) => Origin::Named(format!("{archive}/{path}")),
        });
        let name = format!("{}/{}", self.name, &path[..path.floor_char_boundary(MAX_MEMBER_LEN)]);
        Self { name, origin, labels: self.labels.clone(), is_in_maildir: false, ..*self }
    }

    /// Describes the input by its first bytes, and returns the whole content again.
    pub(crate) fn describe<R: Read>(
        &self,
        mut content: R,
        options: &PutOptions,
    ) -> Result<(Described, impl Read + use<R>), Error> {
        let (hole_len, mut head) = read_head(&mut content).map_err(Error::file(&self.name))?;
        let mut description = self.description(&self.name, &head, options);
        let kind = Kind::of(&head);

        let mut packed = None;
        if let Some(kind) = kind.filter(|kind| kind.is_compression()) {
            let inner_head = unpacked_head(kind, &mut head, &mut content);
            let inner_head = inner_head.map_err(Error::file(&self.name))?;
            let name = self.name.to_ascii_lowercase();
            let mut inner = self.description(uncompressed_name(&name), &inner_head, options);
            inner.name.clone_from(&self.name);
            // It is a part of the mark, by which the first release may have stored this file.
            if kind == Kind::Gzip {
                description.encoding = inner.encoding;
            }
            if matches!(inner.format, Format::Log | Format::Mail | Format::Mbox)
                && Kind::of(&inner_head).is_none()
            {
                packed = Some(inner);
            }
            if description.format == Format::Log {
                description.format = Format::Binary;
            }
        }
        let content = io::repeat(0).take(hole_len).chain(io::Cursor::new(head)).chain(content);
        Ok((Described { description, kind, packed }, content))
    }

    fn description(&self, name: &str, head: &[u8], options: &PutOptions) -> Description {
        let detected = peks_text::detect(name, head, options.encoding);
        let found_format = if self.is_in_maildir { Format::Mail } else { detected.format };
        // These two are what extraction finds, and cannot be ordered.
        let chosen = options.format.filter(|f| !matches!(f, Format::Document | Format::SavedMail));
        let format = chosen.unwrap_or(found_format);

        let mut description = Description::new(format, name, local_date(self.modified));
        description.encoding = detected.encoding;
        description.source = options.source.clone();
        description.keywords = options.keywords.clone();
        description.keywords_only = options.only_keywords;
        description.is_verbatim =
            matches!(chosen, Some(Format::Text | Format::Html | Format::Binary));
        if format == Format::Mail {
            description.labels = mail::gmail_labels(head);
        }
        // A maildir's name is no label of a file that is read as something other than mail.
        if format == Format::Mail || !self.is_in_maildir {
            description.labels.extend(self.labels.iter().cloned());
        }
        description
    }
}

/// What an input is, going by its first bytes.
pub(crate) struct Described {
    /// That of the bytes as they are.
    pub(crate) description: Description,
    pub(super) kind: Option<Kind>,
    /// If they are a compressed log, mail or mbox, the description of that.
    pub(crate) packed: Option<Description>,
}

/// The first bytes that compressed content holds. All that this reads of `rest` is added to `head`.
fn unpacked_head(kind: Kind, head: &mut Vec<u8>, rest: &mut dyn Read) -> io::Result<Vec<u8>> {
    // All but gzip give nothing before they have a whole block.
    let block_len = if kind == Kind::Gzip { 0 } else { 1 << 20 };
    rest.take(block_len).read_to_end(head)?;
    let mut inner = Vec::new();
    // The head ends in mid-stream, so an error is expected. What came before it is kept.
    let _ = Decompressed::new(kind, &head[..])?.take(HEAD_LEN as u64).read_to_end(&mut inner);
    Ok(inner)
}

/// The bytes that tell a format, and how many NULs stand before them. After `copytruncate` a log
/// begins with a hole as long as it once was.
fn read_head(content: &mut impl Read) -> io::Result<(u64, Vec<u8>)> {
    /// So many stay in the head, which must still show that there is a hole.
    const KEPT: usize = HEAD_LEN / 8;
    let mut skipped = 0;
    let mut head = Vec::with_capacity(HEAD_LEN);
    loop {
        content.take((HEAD_LEN - head.len()) as u64).read_to_end(&mut head)?;
        let surplus = peks_text::log::hole_len(&head, Encoding::default()).saturating_sub(KEPT);
        if surplus == 0 || head.len() < HEAD_LEN {
            return Ok((skipped, head));
        }
        head.drain(..surplus);
        skipped += surplus as u64;
    }
}

/// A moment as this machine's clocks show it.
pub(crate) fn local_date(moment: SystemTime) -> Date {
    let zoned = jiff::ZonedDateTime::try_from(moment).ok();
    zoned.and_then(|zoned| Date::from_civil(zoned.datetime())).unwrap_or(Date::MIN)
}
