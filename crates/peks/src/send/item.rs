//! What a sender is given to store, and what that is, by its name and its first bytes.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use peks_extract::Decompressed;
use peks_text::extract::{Kind, uncompressed_name};
use peks_text::{Date, Description, Encoding, Flags, Format, HEAD_LEN, Placement, folder, mail};

use super::register::Site;
use super::{PutOptions, maildir};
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
    /// stores the same content from the same origin only once, and of a log only the new lines. A
    /// mail is stored once, whatever its origins.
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
#[derive(Clone)]
pub(crate) struct Input {
    name: String,
    /// An event has no origin.
    pub(super) origin: Option<Origin>,
    modified: SystemTime,
    pub(super) labels: Vec<String>,
    /// The maildir that it lies in. It is then a mail, whatever it looks like.
    pub(super) maildir: Option<PathBuf>,
    /// The archive that it is a member of.
    pub(super) archive: Option<PathBuf>,
    /// Where a mail lies, and the location that has it there.
    pub(super) placement: Option<Placement>,
    pub(super) site: Option<Arc<Site>>,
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
            maildir: None,
            archive: None,
            placement: None,
            site: None,
        }
    }

    /// A mail from IMAP, or for it.
    #[cfg(feature = "imap")]
    pub(crate) fn mail(
        name: &str,
        received: Option<jiff::Timestamp>,
        placement: Placement,
    ) -> Self {
        let modified =
            received.and_then(|time| time.try_into().ok()).unwrap_or_else(SystemTime::now);
        let origin = Some(Origin::Named(name.into()));
        Self { origin, modified, placement: Some(placement), ..Self::event(name) }
    }

    /// Says that it is a mail with these flags, in this location's folder.
    pub(super) fn place(&mut self, site: Arc<Site>, flags: Flags) {
        self.placement = Some(Placement { folder: site.folder.clone(), flags });
        self.site = Some(site);
    }

    /// The last part of its name.
    pub(super) fn file_name(&self) -> &str {
        self.name.rsplit(std::path::is_separator).next().unwrap_or_default()
    }

    /// Takes the date of the file with its name, if there is one.
    pub(super) fn dated_as_its_file(self) -> Self {
        let modified = std::fs::metadata(&self.name).and_then(|file| file.modified());
        Self { modified: modified.unwrap_or(self.modified), ..self }
    }

    pub(super) fn file(path: &Path, modified: SystemTime) -> io::Result<Self> {
        let canonical = path.canonicalize()?;
        let mut input = Self { modified, ..Self::event(&path.to_string_lossy()) };
        let found = maildir::above(&canonical).filter(|found| maildir::is_maildir(found));
        let origin = match found.zip(canonical.file_name().and_then(OsStr::to_str)) {
            None => canonical.clone(),
            Some((found, name)) => {
                input.maildir.insert(found.into()).join(maildir::split_name(name).0)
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
        let archive = match &self.origin {
            Some(Origin::File(archive)) => Some(archive.clone()),
            _ => None,
        };
        Self {
            origin,
            archive,
            labels: self.labels.clone(),
            modified: self.modified,
            ..Self::event(&name)
        }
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
                description.clock = None;
            }
        }
        let content = io::repeat(0).take(hole_len).chain(io::Cursor::new(head)).chain(content);
        Ok((Described { description, kind, packed }, content))
    }

    fn description(&self, name: &str, head: &[u8], options: &PutOptions) -> Description {
        let detected = peks_text::detect(name, head, options.encoding);
        let found_format = if self.maildir.is_some() { Format::Mail } else { detected.format };
        // These two are what extraction finds, and cannot be ordered.
        let chosen = options.format.filter(|f| !matches!(f, Format::Document | Format::SavedMail));
        let format = chosen.unwrap_or(found_format);

        let mut description = Description::new(format, name, local_date(self.modified));
        description.offset =
            jiff::ZonedDateTime::try_from(self.modified).ok().map(|at| at.offset().seconds());
        description.encoding = detected.encoding;
        description.source = options.source.clone();
        description.keywords = options.keywords.clone();
        description.keywords_only = options.only_keywords;
        description.is_verbatim =
            matches!(chosen, Some(Format::Text | Format::Html | Format::Binary));
        description.labels = self.labels.clone();
        description.clock = (format == Format::Log).then(|| options.clock());
        if format == Format::Mail {
            self.add_filing(&mut description, head);
        }
        description
    }

    /// Gives a mail its folders and labels.
    fn add_filing(&self, description: &mut Description, head: &[u8]) {
        let Some(placement) = &self.placement else {
            // What a mail on its way in says of its own folders and flags is a stranger's word.
            if self.origin.is_none() {
                return add_labels(description, Vec::new(), mail::gmail_labels(head));
            }
            return file_as_stored(description, mail::Stored::of(head), None);
        };
        description.placements = vec![placement.clone()];
        let mut others = mail::gmail_labels(head);
        // The maildir of an inbox has some other name, which stands for all of its tree.
        if let Some(name) = self.maildir.as_ref().and_then(|maildir| maildir.file_name())
            && placement.folder == folder::INBOX
            && !name.eq_ignore_ascii_case(folder::INBOX)
        {
            others.push(name.to_string_lossy().trim_start_matches('.').into());
        }
        add_labels(description, vec![placement.folder.clone()], others);
    }
}

/// Gives a mail the folders, flags and labels that its headers have, or else the folder of its mbox.
pub(super) fn file_as_stored(
    description: &mut Description,
    stored: mail::Stored,
    mbox_folder: Option<&str>,
) {
    // Flags are kept with a folder, so a mail that has any needs one.
    let for_flags = (!stored.flags.is_empty()).then_some(folder::INBOX);
    description.placements = stored.placements(mbox_folder.or(for_flags));
    add_labels(description, stored.folder_labels, stored.other_labels);
}

/// Puts labels before those that a mail has: first those that name its folders.
fn add_labels(description: &mut Description, of_folders: Vec<String>, others: Vec<String>) {
    description.folder_labels = of_folders.len();
    description.labels.splice(..0, of_folders.into_iter().chain(others));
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
fn local_date(moment: SystemTime) -> Date {
    let zoned = jiff::ZonedDateTime::try_from(moment).ok();
    zoned.and_then(|zoned| Date::from_civil(zoned.datetime())).unwrap_or(Date::MIN)
}
