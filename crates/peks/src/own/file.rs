//! Files as they were put: one record, or all the chunks of a log.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use peks_record::RecordId;

use super::chunks::Chunks;
use super::{Owner, Record};
use crate::Error;

/// A mail, a file or a whole log.
#[derive(Clone, Debug)]
pub struct File {
    pub(super) id: RecordId,
    /// At least one.
    pub(super) parts: Vec<Arc<Record>>,
    /// The records that deleting it removes: all but those that another version of a log shares.
    pub(super) own: Vec<RecordId>,
    pub(super) expired_len: u64,
    /// A record that could not be read, and may be a part of it.
    doubt: Option<RecordId>,
}

impl File {
    pub(super) fn new(id: RecordId, parts: Vec<Arc<Record>>, own: Vec<RecordId>) -> Self {
        Self { id, parts, own, expired_len: 0, doubt: None }
    }

    pub(super) fn whole(record: Arc<Record>) -> Self {
        let id = record.id();
        Self::new(id, vec![record], vec![id])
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

    /// How many bytes of it are stored.
    pub fn size(&self) -> u64 {
        self.parts.iter().fold(0, |size, part| size.saturating_add(part.size()))
    }

    /// How many of a log's first bytes the store says that it has removed for their age.
    pub fn expired_len(&self) -> u64 {
        self.expired_len
    }

    /// The ranges of bytes that are missing from a log before its last chunk, and have not expired.
    pub fn gaps(&self) -> Vec<Range<u64>> {
        let ends = self.parts.iter().map(|part| part.span().end);
        let ends = [self.expired_len].into_iter().chain(ends);
        let between = ends.zip(&self.parts).map(|(end, next)| end..next.span().start);
        between.filter(|gap| !gap.is_empty()).collect()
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
        let mut chunks = Chunks::new(self);
        let file = self.file_through(&mut chunks, id)?;
        Ok(File { doubt: chunks.omissions.ids.first().copied(), ..file })
    }

    fn file_through(&self, chunks: &mut Chunks<'_>, id: &str) -> Result<File, Error> {
        let record = Arc::new(self.open(&self.locate(id)?, None)?.0);
        let record = chunks.successor(&record)?.unwrap_or(record);
        let Some(link) = record.link() else { return Ok(File::whole(record)) };
        let mut versions = chunks.logs(vec![link.root])?.into_iter();
        let version = versions.find(|file| file.parts.iter().any(|part| part.id() == record.id()));
        // The store has this chunk, yet its search did not return it, so others may be missing too.
        version.ok_or(Error::Incomplete(record.id()))
    }

    /// Writes a file's original bytes. For a log, see also [`File::gaps`].
    ///
    /// Only authenticated bytes are written, but an error can follow some of them. One follows a
    /// log from [`file`](Self::file) if a record that could not be read may be a part of it.
    pub fn read(&self, file: &File, mut out: impl Write) -> Result<(), Error> {
        let mut buffer = vec![0; 1 << 16];
        for part in &file.parts {
            let mut body = self.fetch(part)?;
            while let len @ 1.. = body.read(&mut buffer).map_err(Error::body(part.id()))? {
                out.write_all(&buffer[..len]).map_err(Error::Output)?;
            }
        }
        out.flush().map_err(Error::Output)?;
        file.doubt.map_or(Ok(()), |id| Err(Error::Incomplete(id)))
    }

    /// Deletes the files with these ids or beginnings of ids, or none if an id is wrong, and
    /// returns their full ids. A record that does not open can be deleted too. If one that is left
    /// may be a part of a deleted log, [`Error::Incomplete`] names it.
    ///
    /// A local store removes their bytes from its disk at once, a server at a later compaction.
    pub fn delete(&self, ids: &[impl AsRef<str>]) -> Result<Vec<RecordId>, Error> {
        let mut chunks = Chunks::new(self);
        let mut files = Vec::new();
        let mut records = Vec::new();
        for id in ids {
            let (id, own) = match self.file_through(&mut chunks, id.as_ref()) {
                Ok(file) => {
                    let fragments = chunks.superseded_roots(&file)?;
                    records.extend(fragments.iter().map(|fragment| fragment.id()));
                    (file.id, file.own)
                }
                Err(Error::Record { id, .. } | Error::Incomplete(id)) => (id, vec![id]),
                Err(error @ Error::Store(peks_store::Error::Broken(_))) => {
                    let id = id.as_ref().parse().map_err(|_| error)?;
                    (id, vec![id])
                }
                Err(error) => return Err(error),
            };
            files.push(id);
            // The first chunk goes last, so that the same id can finish an interrupted deletion.
            records.extend(own.into_iter().rev());
        }
        for ids in records.chunks(1024) {
            self.store.delete(self.key.inbox(), ids)?;
        }
        #[cfg(feature = "local")]
        if let crate::place::Connection::Local(store) = &self.store {
            store.compact()?;
        }
        match chunks.omissions.ids.iter().find(|id| !records.contains(id)) {
            Some(&id) => Err(Error::Incomplete(id)),
            None => Ok(files),
        }
    }

    /// A record's plaintext, with errors that [`Error::file`] can unwrap.
    pub(super) fn plaintext(&self, record: &Record) -> Result<impl Read + use<>, Error> {
        struct Blamed<R>(R, RecordId);
        impl<R: Read> Read for Blamed<R> {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                self.0.read(buffer).map_err(|error| io::Error::other(Error::body(self.1)(error)))
            }
        }
        Ok(Blamed(self.fetch(record)?, record.id()))
    }
}
