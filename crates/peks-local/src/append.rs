//! Writing to the end of a segment.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use crate::catalogue::{Inbox, Segment};
use crate::disk::Output;
use crate::entry::{Ciphertext, Entry, Span, Tag};
use crate::fault::{At, Result};
use crate::folder::{Folder, Part, len_of};
use crate::ledger::{Frame, Label};

/// Each record's keyword ciphertexts begin on a cache line.
pub(crate) const ALIGNMENT: u64 = 64;
/// Linux caches a file in pieces as large as the writes that made it, and large pieces are several
/// times cheaper to map.
const BUFFER_LEN: usize = 4 << 20;

/// What a segment holds of one record. The body is empty if it is a file of its own.
pub(crate) struct Contents {
    pub(crate) keywords: Keywords,
    pub(crate) envelope: Vec<u8>,
    pub(crate) body: Vec<u8>,
    pub(crate) text: Vec<u8>,
}

pub(crate) enum Keywords {
    Whole(Vec<u8>),
    /// Of a suite with an index. A segment holds each ciphertext once, and a list for each record.
    Shared(Vec<Ciphertext>),
}

pub(crate) struct Appender {
    /// As it will be once all that was appended is committed.
    pub(crate) segment: Segment,
    /// Where the segment is known to hold the ciphertext of a suite and tag.
    pub(crate) shared: HashMap<(u8, Tag), u32>,
    inbox: Inbox,
    commit: u64,
    files: [BufWriter<Output>; 3],
}

impl Contents {
    pub(crate) fn len(&self) -> usize {
        let keywords = match &self.keywords {
            Keywords::Whole(bytes) => bytes.len(),
            Keywords::Shared(ciphertexts) => ciphertexts.iter().map(|one| one.bytes.len()).sum(),
        };
        keywords + self.envelope.len() + self.body.len() + self.text.len()
    }
}

impl Appender {
    /// Makes the files of an empty segment. Their folder is still to be synced.
    pub(crate) fn create(
        folder: &Folder,
        segment: Segment,
        inbox: Inbox,
        commit: u64,
    ) -> Result<Self> {
        let create = |part| folder.create_file(folder.segment(segment.number, part));
        // No crash may leave a segment without its file of labels.
        let labels = create(Part::Labels)?;
        folder.sync(&folder.segments())?;
        let files = [create(Part::Keywords)?, create(Part::Payload)?, labels];
        Ok(Self::new(segment, inbox, commit, files))
    }

    /// Makes the files of a segment that has no number yet.
    pub(crate) fn stage(folder: &Folder, inbox: Inbox, commit: u64) -> Result<Self> {
        let stage = || folder.stage(&folder.segments());
        Ok(Self::new(Segment::new(0, inbox), inbox, commit, [stage()?, stage()?, stage()?]))
    }

    /// Continues a segment, if each file ends just where the catalogue says. So nothing is overwritten.
    pub(crate) fn resume(
        folder: &Folder,
        segment: Segment,
        inbox: Inbox,
        commit: u64,
    ) -> Result<Option<Self>> {
        let path = |part| folder.segment(segment.number, part);
        for part in Part::ALL {
            if !path(part).exists() || len_of(&path(part))? != segment.len(part) {
                return Ok(None);
            }
        }
        let [keywords, payload, labels] =
            Part::ALL.map(|part| folder.open_at(path(part), segment.len(part)));
        Ok(Some(Self::new(segment, inbox, commit, [keywords?, payload?, labels?])))
    }

    fn new(segment: Segment, inbox: Inbox, commit: u64, files: [Output; 3]) -> Self {
        let files = files.map(|file| BufWriter::with_capacity(BUFFER_LEN, file));
        Self { segment, shared: HashMap::new(), inbox, commit, files }
    }

    /// Appends a record and its label. It fills in the offsets of the entry and of shared ciphertexts.
    pub(crate) fn append(&mut self, entry: &mut Entry, contents: &mut Contents) -> Result<()> {
        let len = self.segment.len(Part::Keywords);
        let padding = (len.next_multiple_of(ALIGNMENT) - len) as usize;
        self.write(Part::Keywords, &[0; ALIGNMENT as usize][..padding])?;
        entry.keywords = match &mut contents.keywords {
            Keywords::Whole(bytes) => {
                Span { offset: self.write(Part::Keywords, bytes)?, ..entry.keywords }
            }
            Keywords::Shared(ciphertexts) => self.write_shared(entry.class.suite, ciphertexts)?,
        };
        entry.envelope.offset = self.write(Part::Payload, &contents.envelope)?;
        if !entry.has_body_file() {
            entry.body.offset = self.write(Part::Payload, &contents.body)?;
        }
        if entry.has_text() {
            entry.text.offset = self.write(Part::Payload, &contents.text)?;
        }
        entry.segment = self.segment.number;

        let labels = &mut self.files[Part::Labels as usize];
        let label = Label::new(self.commit, self.inbox, *entry);
        labels.write_all(&label.encode()).at(&labels.get_ref().path)?;
        self.segment.cover(entry);
        Ok(())
    }

    /// Writes out what was appended so far, and gives the files that must then be synced.
    pub(crate) fn flush(&mut self) -> Result<[&Output; 3]> {
        for file in &mut self.files {
            file.flush().at(&file.get_ref().path)?;
        }
        Ok(self.files.each_ref().map(BufWriter::get_ref))
    }

    /// Makes what was appended so far durable.
    pub(crate) fn sync(&mut self) -> Result<()> {
        self.flush()?.iter().try_for_each(|file| file.sync().at(&file.path))
    }

    /// Gives staged files the names of the segment, durably, and the labels first.
    pub(crate) fn publish(self, folder: &Folder) -> Result<()> {
        let rename = |part: Part| {
            let to = folder.segment(self.segment.number, part);
            if to.exists() {
                return Err(io::ErrorKind::AlreadyExists.into()).at(&to);
            }
            folder.disk.rename(&self.files[part as usize].get_ref().path, &to).at(&to)
        };
        rename(Part::Labels)?;
        folder.sync(&folder.segments())?;
        Part::DATA.into_iter().try_for_each(rename)?;
        folder.sync(&folder.segments())
    }

    /// Writes the ciphertexts that the segment lacks, then their list, and gives the list's span.
    fn write_shared(&mut self, suite: u8, ciphertexts: &mut [Ciphertext]) -> Result<Span> {
        for ciphertext in &mut *ciphertexts {
            let key = ciphertext.tag.map(|tag| (suite, tag));
            ciphertext.offset = match key.and_then(|key| self.shared.get(&key)) {
                Some(&offset) => offset,
                None => self.write(Part::Keywords, &ciphertext.bytes)?,
            };
            self.shared.extend(key.map(|key| (key, ciphertext.offset)));
        }
        let list = Ciphertext::list(ciphertexts);
        Ok(Span { offset: self.write(Part::Keywords, &list)?, ..Span::of(Part::Keywords, &list) })
    }

    /// Gives the offset at which the bytes went.
    fn write(&mut self, part: Part, bytes: &[u8]) -> Result<u32> {
        let file = &mut self.files[part as usize];
        let len = &mut self.segment.lens[part as usize];
        let offset = u32::try_from(*len).map_err(|_| io::ErrorKind::FileTooLarge.into());
        let offset = offset.at(&file.get_ref().path)?;
        file.write_all(bytes).at(&file.get_ref().path)?;
        *len += bytes.len() as u64;
        Ok(offset)
    }
}
