//! Reading the parts of records from their files, and verifying what is read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use peks_record::{Envelope, RecordId};
use peks_store::Error;

use crate::append::{Contents, Keywords};
use crate::entry::{Ciphertext, Entry, Span};
use crate::fault::{At, Fault, Result, if_intact, is_absence};
use crate::folder::{BodyName, Folder, Part};

/// Reads the files of segments, keeping the latest open.
pub(crate) struct Files<'a> {
    folder: &'a Folder,
    open: [Option<(u64, File)>; 2],
}

/// A body in a file of its own. Its last bytes are withheld if the whole fails its checksum.
struct BodyFile {
    id: RecordId,
    path: PathBuf,
    file: File,
    left: u64,
    expected: u32,
    sum: crc32fast::Hasher,
}

impl<'a> Files<'a> {
    pub(crate) fn new(folder: &'a Folder) -> Self {
        Self { folder, open: [None, None] }
    }

    pub(crate) fn envelope(&mut self, entry: &Entry) -> Result<Envelope> {
        let bytes = self.verified(entry, Part::Payload, entry.envelope)?;
        Envelope::from_bytes(&bytes).map_err(|_| Fault::Damaged(entry.id))
    }

    pub(crate) fn keywords(&mut self, entry: &Entry) -> Result<Vec<u8>> {
        if !entry.is_searchable() {
            return Err(Fault::Damaged(entry.id));
        }
        if entry.class.index().is_some() {
            return Ok(Ciphertext::concat(&self.ciphertexts(entry)?));
        }
        self.verified(entry, Part::Keywords, entry.keywords)
    }

    /// The ciphertexts of a record whose suite has an index, if all are intact.
    pub(crate) fn ciphertexts(&mut self, entry: &Entry) -> Result<Vec<Ciphertext>> {
        let ciphertexts = self.listed_ciphertexts(entry)?;
        let are_intact = ciphertexts.iter().all(|ciphertext| ciphertext.tag.is_some());
        if are_intact { Ok(ciphertexts) } else { Err(Fault::Damaged(entry.id)) }
    }

    /// The body, unless it is a file of its own.
    pub(crate) fn inline_body(&mut self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        (!entry.has_body_file())
            .then(|| self.verified(entry, Part::Payload, entry.body))
            .transpose()
    }

    /// It is empty if the record has none.
    pub(crate) fn text(&mut self, entry: &Entry) -> Result<Vec<u8>> {
        self.verified(entry, Part::Payload, entry.text)
    }

    pub(crate) fn body(&mut self, inbox: u64, entry: &Entry) -> Result<Box<dyn Read + Send>> {
        Ok(match self.inline_body(entry)? {
            Some(body) => Box::new(io::Cursor::new(body)),
            None => Box::new(self.body_file(inbox, entry)?),
        })
    }

    /// Whether every part of a record passes its checksum.
    pub(crate) fn is_intact(&mut self, inbox: u64, entry: &Entry) -> Result<bool> {
        let mut read = || {
            self.envelope(entry)?;
            self.keywords(entry)?;
            self.text(entry)?;
            if self.inline_body(entry)?.is_none() {
                let mut body = self.body_file(inbox, entry)?;
                let mut buffer = vec![0; 64 << 10];
                while body.next(&mut buffer)? > 0 {}
            }
            Ok(())
        };
        Ok(if_intact(read())?.is_some())
    }

    /// What a segment holds of a record, intact or not, for copying. Its checksums travel with it
    /// unchanged, so that what was damaged still shows as damaged.
    pub(crate) fn contents(&mut self, entry: &Entry) -> Result<Contents> {
        let keywords = match if_intact(self.listed_ciphertexts(entry))? {
            Some(ciphertexts) => Keywords::Shared(ciphertexts),
            None => {
                Keywords::Whole(self.or_zeros(entry.segment, Part::Keywords, entry.keywords)?)
            }
        };
        let envelope = self.or_zeros(entry.segment, Part::Payload, entry.envelope)?;
        let body = self.or_zeros(entry.segment, Part::Payload, entry.inline_span())?;
        let text = self.or_zeros(entry.segment, Part::Payload, entry.text)?;
        Ok(Contents { keywords, envelope, body, text })
    }

    /// Every range of its segment that a record uses.
    pub(crate) fn ranges(&mut self, entry: &Entry) -> Result<Vec<(Part, Range<u64>)>> {
        let shared = if_intact(self.listed_spans(entry))?.unwrap_or_default();
        let spans = shared.into_iter().map(|span| (Part::Keywords, span)).chain(entry.spans());
        Ok(spans.map(|(part, span)| (part, span.offset.into()..span.end())).collect())
    }

    /// Reads bytes without verifying them. Where their file is missing or cut short, gives zeros.
    pub(crate) fn or_zeros(&mut self, segment: u64, part: Part, span: Span) -> Result<Vec<u8>> {
        match self.read(segment, part, span) {
            Err(error) if is_absence(&error) => Ok(vec![0; span.len as usize]),
            bytes => bytes.at(&self.folder.segment(segment, part)),
        }
    }

    /// Fails as damage does if the record's suite has no index, and so the record no list.
    fn listed_spans(&mut self, entry: &Entry) -> Result<Vec<Span>> {
        let index = entry.class.index().ok_or(Fault::Damaged(entry.id))?;
        let list = self.verified(entry, Part::Keywords, entry.keywords)?;
        Ok(Ciphertext::spans_in(&list, index))
    }

    /// Those that are damaged have no tag.
    fn listed_ciphertexts(&mut self, entry: &Entry) -> Result<Vec<Ciphertext>> {
        let index = entry.class.index().ok_or(Fault::Damaged(entry.id))?;
        let mut ciphertexts = Vec::new();
        for span in self.listed_spans(entry)? {
            let bytes = self.or_zeros(entry.segment, Part::Keywords, span)?;
            let tag = (index.tag)(&bytes).ok().filter(|_| crc32fast::hash(&bytes) == span.sum);
            ciphertexts.push(Ciphertext { tag, bytes, offset: span.offset, sum: span.sum });
        }
        Ok(ciphertexts)
    }

    fn body_file(&self, inbox: u64, entry: &Entry) -> Result<BodyFile> {
        let id = entry.id;
        let path = self.folder.body(BodyName::of(inbox, entry));
        let file = File::open(&path).map_err(|error| Fault::reading(id, &path, error))?;
        let Span { len: left, sum: expected, .. } = entry.body;
        Ok(BodyFile { id, path, file, left, expected, sum: crc32fast::Hasher::new() })
    }

    fn verified(&mut self, entry: &Entry, part: Part, span: Span) -> Result<Vec<u8>> {
        let bytes = self.read(entry.segment, part, span).map_err(|error| {
            Fault::reading(entry.id, &self.folder.segment(entry.segment, part), error)
        })?;
        if part.checksum(&bytes) == span.sum { Ok(bytes) } else { Err(Fault::Damaged(entry.id)) }
    }

    fn read(&mut self, segment: u64, part: Part, span: Span) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; span.len as usize];
        if !bytes.is_empty() {
            let open = &mut self.open[part as usize];
            let (_, file) = match open.take().filter(|(number, _)| *number == segment) {
                Some(kept) => open.insert(kept),
                None => open.insert((segment, File::open(self.folder.segment(segment, part))?)),
            };
            file.seek(SeekFrom::Start(span.offset.into()))?;
            file.read_exact(&mut bytes)?;
        }
        Ok(bytes)
    }
}

impl BodyFile {
    fn next(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = self.left.min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..len];
        self.file.read_exact(buffer).map_err(|error| Fault::reading(self.id, &self.path, error))?;
        self.sum.update(buffer);
        self.left -= len as u64;
        if self.left == 0 && self.sum.clone().finalize() != self.expected {
            return Err(Fault::Damaged(self.id));
        }
        Ok(len)
    }
}

impl Read for BodyFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.next(buffer).map_err(|fault| Error::from(fault).into())
    }
}
