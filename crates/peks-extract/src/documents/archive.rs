//! Zip and tar, and the documents that are packed in a zip.

use std::cell::Cell;
use std::io::{self, Read};

use office_oxide::DocumentFormat;
use peks_text::Unindexed;
use peks_text::extract::{Finder, Found, Kind, Seekable};
use zip::ZipArchive;
use zip::result::ZipError;

use crate::Decompressed;

/// How long the headers of one entry of a tar may be, with its names and attributes.
const MAX_HEADERS_LEN: u64 = 1 << 20;

/// Whether this is a zip or a tar of any files, and not one document. It leaves `content` anywhere.
pub fn is_archive(kind: Kind, content: &mut dyn Seekable) -> bool {
    let holds_tar = |content: &mut dyn Read| {
        let head = peks_text::head(&mut Decompressed::new(kind, content)?)?;
        io::Result::Ok(Kind::of(&head) == Some(Kind::Tar))
    };
    match kind {
        Kind::Tar => true,
        Kind::Zip => Zip::new(content).is_ok_and(|mut zip| zip.packaging() == Packaging::Archive),
        _ => kind.is_compression() && holds_tar(content).unwrap_or(false),
    }
}

pub(super) fn tar(content: &mut dyn Read, found: &mut Finder<'_>) -> io::Result<()> {
    // The library holds all of an entry's headers in memory, however long they claim to be.
    let ration = Cell::new(MAX_HEADERS_LEN);
    for entry in tar::Archive::new(Rationed { content, ration: &ration }).entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = path.trim_start_matches("./");
        let kind = entry.header().entry_type();
        if kind.is_gnu_sparse() {
            // Its holes could be read without end.
            found(Found::Member(path, &mut Unreadable(Unindexed::NotText)))?;
        } else {
            ration.set(u64::MAX);
            if (kind.is_file() || kind.is_contiguous()) && !is_resource_fork(path) {
                found(Found::Member(path, &mut entry))?;
            }
            io::copy(&mut entry, &mut io::sink())?;
        }
        ration.set(MAX_HEADERS_LEN);
    }
    // A compression around it has its checksum at the very end.
    io::copy(content, &mut io::sink()).map(drop)
}

/// Fails once it has given its ration.
struct Rationed<'a> {
    content: &'a mut dyn Read,
    ration: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.content.read(buffer)?;
        self.ration.set(self.ration.get().checked_sub(len as u64).ok_or(Unindexed::Damaged)?);
        Ok(len)
    }
}

/// What macOS adds to an archive for each file. It holds no words, but is not text either.
fn is_resource_fork(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("._") || name == ".DS_Store")
}

/// What a zip is.
#[derive(PartialEq)]
pub(super) enum Packaging {
    Archive,
    Epub,
    OpenDocument,
    Office(DocumentFormat),
}

pub(super) struct Zip<'a>(ZipArchive<&'a mut dyn Seekable>);

impl<'a> Zip<'a> {
    pub(super) fn new(content: &'a mut dyn Seekable) -> io::Result<Self> {
        Ok(Self(ZipArchive::new(content)?))
    }

    pub(super) fn packaging(&mut self) -> Packaging {
        let mut media_type = Vec::new();
        // One that cannot be read says nothing, and is met again as a member.
        let _ = self.file("mimetype").and_then(|file| file.take(100).read_to_end(&mut media_type));
        if media_type.starts_with(b"application/epub+zip") {
            return Packaging::Epub;
        }
        if media_type.starts_with(b"application/vnd.oasis.opendocument") {
            return Packaging::OpenDocument;
        }
        let has_folder = |folder: &[u8]| self.0.file_names_raw().any(|n| n.starts_with(folder));
        match () {
            () if !self.has("[Content_Types].xml") => Packaging::Archive,
            () if has_folder(b"word/") => Packaging::Office(DocumentFormat::Docx),
            () if has_folder(b"xl/") => Packaging::Office(DocumentFormat::Xlsx),
            () if has_folder(b"ppt/") => Packaging::Office(DocumentFormat::Pptx),
            () => Packaging::Archive,
        }
    }

    pub(super) fn names_beginning(&self, start: &str) -> Vec<String> {
        let names = self.0.file_names_raw().filter(|name| name.starts_with(start.as_bytes()));
        names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub(super) fn file(&mut self, name: &str) -> io::Result<impl Read> {
        Ok(self.0.by_name(name)?)
    }

    pub(super) fn members(&mut self, found: &mut Finder<'_>) -> io::Result<()> {
        self.for_each_file(found, |path, content, found| found(Found::Member(path, content)))
    }

    /// The pages of an EPUB, in the order of the zip, which is as a rule that of the book.
    pub(super) fn chapters(&mut self, found: &mut Finder<'_>) -> io::Result<()> {
        // A shop's protection encrypts each page.
        if self.has("META-INF/rights.xml") && self.has("META-INF/encryption.xml") {
            return Err(Unindexed::Locked.into());
        }
        self.for_each_file(found, |path, content, found| {
            let is_page = [".xhtml", ".html", ".htm"].iter().any(|ending| path.ends_with(ending));
            let is_other_page = path.ends_with(".xml") && !path.starts_with("META-INF/");
            if is_page || is_other_page { found(Found::Page(content)) } else { Ok(()) }
        })
    }

    fn for_each_file(
        &mut self,
        found: &mut Finder<'_>,
        visit: impl Fn(&str, &mut dyn Read, &mut Finder<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.0.has_duplicate_names() {
            // Only the last file of each name can be had.
            found(Found::Fault(Unindexed::Damaged))?;
        }
        // Files that overlap could have the same bytes read without end.
        let mut unclaimed = self.0.central_directory_start();
        for index in 0..self.0.len() {
            let Some(Ok(path)) = self.0.name_for_index(index) else {
                found(Found::Fault(Unindexed::Damaged))?;
                continue;
            };
            let path = path.into_owned();
            if path.ends_with('/') || is_resource_fork(&path) {
                continue;
            }
            match self.0.by_index(index) {
                Ok(mut file) => {
                    let rest = unclaimed.checked_sub(file.compressed_size());
                    unclaimed = rest.ok_or(Unindexed::Damaged)?;
                    visit(&path, &mut file, found)?;
                }
                // It can still be found by its name.
                Err(error) => visit(&path, &mut Unreadable(reason_for(&error)), found)?,
            }
        }
        Ok(())
    }
}

fn reason_for(error: &ZipError) -> Unindexed {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Unindexed::Locked,
        ZipError::CompressionMethodNotSupported(_) => Unindexed::NotText,
        _ => Unindexed::Damaged,
    }
}

struct Unreadable(Unindexed);

impl Read for Unreadable {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.into())
    }
}
