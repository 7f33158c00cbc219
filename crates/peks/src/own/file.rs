//! Files as they were put: one record, or all the chunks of a log.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{BufRead, Write};
use std::ops::Range;
use std::sync::Arc;

use peks_record::RecordId;
use peks_seal::Gap;
use peks_text::mail::{self, Mail};
use peks_text::{Format, Provenance, State};
use rayon::prelude::*;

use super::chunks::Chunks;
use super::notes::StoredNote;
use super::omissions::Omissions;
use super::source::Source;
use super::{Owner, Record};
use crate::Error;
use crate::send::extract::mail_in;

/// A mail, a file or a whole log.
#[derive(Clone)]
pub struct File {
    /// Where it was found, and so where its bytes are read.
    pub(super) source: Arc<dyn Source>,
    pub(super) id: RecordId,
    /// At least one.
    pub(super) parts: Vec<Arc<Record>>,
    /// The records that deleting it removes: all but those that another version of a log shares.
    pub(super) own: Vec<Arc<Record>>,
    pub(super) expired_len: u64,
    /// How long a log's sender says that it was, with the chunks that are lost.
    claimed_len: u64,
    losses: Vec<u64>,
    /// The notes that speak of it.
    pub(super) notes: Vec<Arc<StoredNote>>,
    /// A record that could not be read, and may be a part of it.
    doubt: Option<RecordId>,
}

impl File {
    pub(super) fn new(
        source: &Arc<dyn Source>,
        id: RecordId,
        parts: Vec<Arc<Record>>,
        own: Vec<Arc<Record>>,
    ) -> Self {
        Self {
            source: source.clone(),
            id,
            parts,
            own,
            expired_len: 0,
            claimed_len: 0,
            losses: Vec::new(),
            notes: Vec::new(),
            doubt: None,
        }
    }

    pub(super) fn whole(source: &Arc<dyn Source>, record: Arc<Record>) -> Self {
        Self::new(source, record.id(), vec![record.clone()], vec![record])
    }

    /// Its id. The id of any chunk names a log too.
    pub fn id(&self) -> RecordId {
        self.id
    }

    /// Its first record, which has its name and format.
    pub fn first(&self) -> &Record {
        &self.parts[0]
    }

    /// Its last record, which for a log has the latest lines.
    pub fn last(&self) -> &Record {
        &self.parts[self.parts.len() - 1]
    }

    /// Its folders, flags and tags. The first call for any file of a listing reads the notes, and
    /// [`Files::read_states`](crate::Files::read_states) tells of those that do not open.
    pub fn state(&self) -> Result<Arc<State>, Error> {
        Ok(self.source.filing(&mut Omissions::default())?.state_of(self.first()))
    }

    /// What stands behind the name of its source. A log is verified only if all of it is.
    pub fn provenance(&self) -> Result<Provenance, Error> {
        let roster = self.source.roster(&mut Omissions::default())?;
        let all: BTreeSet<_> = self.parts.par_iter().map(|part| roster.provenance(part)).collect();
        Ok(all.first().copied().filter(|_| all.len() == 1).unwrap_or(Provenance::Claimed))
    }

    /// Whether a record is a part of it, or would go with it.
    pub(super) fn has(&self, id: RecordId) -> bool {
        self.parts.iter().chain(&self.own).any(|record| record.id() == id)
    }

    /// How many bytes of it are stored.
    pub fn size(&self) -> u64 {
        self.parts.iter().fold(0, |size, part| size.saturating_add(part.size()))
    }

    /// How many of a log's first bytes the store says that it has removed for their age.
    pub fn expired_len(&self) -> u64 {
        self.expired_len
    }

    /// The ranges of bytes that are known to be missing from a log, and have not expired.
    pub fn gaps(&self) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        let mut end = self.expired_len;
        for part in &self.parts {
            gaps.push(end..part.span().start);
            end = part.span().end;
        }
        gaps.push(end..self.claimed_len);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    /// The numbers of the lines before which a log's sender may have lost some: a file of the log
    /// was truncated, removed or damaged, and whatever had not been read of it was never stored.
    pub fn losses(&self) -> &[u64] {
        &self.losses
    }

    /// Takes in what a log's sender has reported lost.
    pub(super) fn add_loss(&mut self, gap: &Gap) {
        if !gap.bytes.is_empty() {
            self.claimed_len = self.claimed_len.max(gap.bytes.end);
        } else if let Err(position) = self.losses.binary_search(&gap.line) {
            self.losses.insert(position, gap.line);
        }
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Record {
    /// The bytes of its file that it holds.
    pub(super) fn span(&self) -> Range<u64> {
        let start = self.link().map_or(0, |link| link.offset);
        start..start + self.size()
    }
}

impl Owner {
    /// The file with an id, or with the only id that begins with these hexadecimal digits.
    pub fn file(&self, id: &str) -> Result<File, Error> {
        let mut chunks = Chunks::new(self.source_for_ids()?);
        let mut file = chunks.file(id)?;
        file.doubt = chunks.omissions.ids.first().copied();
        // A note that does not open is no part of the log, so it casts no doubt on its bytes.
        chunks.source.annotate(std::slice::from_mut(&mut file), &mut Omissions::default())?;
        Ok(file)
    }

    /// Writes a file's original bytes. For a log, see also [`File::gaps`].
    ///
    /// Only authenticated bytes are written, but an error can follow some of them. One follows a
    /// log from [`file`](Self::file) if a record that could not be read may be a part of it.
    pub fn read(&self, file: &File, mut out: impl Write) -> Result<(), Error> {
        for part in &file.parts {
            let mut body = file.source.body(part)?;
            while let frame @ [_, ..] = body.fill_buf().map_err(Error::body(part.id()))? {
                out.write_all(frame).map_err(Error::Output)?;
                let len = frame.len();
                body.consume(len);
            }
        }
        out.flush().map_err(Error::Output)?;
        file.doubt.map_or(Ok(()), |id| Err(Error::Incomplete(id)))
    }

    /// A mail or a document, decoded for a person to read. The text of a document, alone or attached,
    /// is what its sender [extracted](Mail::is_extract). An index gives all without a request.
    pub fn mail(&self, file: &File) -> Result<Mail, Error> {
        let record = file.first();
        if let Some(text) = file.source.text(record)? {
            return Mail::from_text(record.description(), &text[..]).map_err(Error::text(file.id));
        }
        Ok(Mail::read(record.description(), &self.mail_bytes(file)?))
    }

    /// The bytes of one of a mail's [parts](Mail::parts), as its sender attached them.
    pub fn mail_part(&self, file: &File, number: usize) -> Result<Option<Vec<u8>>, Error> {
        Ok(mail::part(file.first().description(), &self.mail_bytes(file)?, number))
    }

    pub(super) fn mail_bytes(&self, file: &File) -> Result<Vec<u8>, Error> {
        let format = file.first().description().format;
        if !matches!(format, Format::Mail | Format::SavedMail) || file.size() > mail::MAX_LEN as u64
        {
            return Err(Error::NoParts);
        }
        let mut bytes = Vec::new();
        self.read(file, &mut bytes)?;
        if format == Format::Mail { Ok(bytes) } else { mail_in(&bytes).ok_or(Error::NoParts) }
    }
}

impl Chunks {
    /// The file that has a record whose id begins with these hexadecimal digits.
    pub(super) fn file(&mut self, id: &str) -> Result<File, Error> {
        let record = Arc::new(self.source.record(id)?);
        let record = self.successor(&record)?.unwrap_or(record);
        let Some(link) = record.link() else { return Ok(File::whole(&self.source, record)) };
        let mut versions = self.logs(vec![link.root])?.into_iter();
        let version = versions.find(|file| file.has(record.id()));
        // The store has this chunk, yet its search did not return it, so others may be missing too.
        version.ok_or(Error::Incomplete(record.id()))
    }
}
