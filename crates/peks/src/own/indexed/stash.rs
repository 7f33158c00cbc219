//! Every body that the index lacks, fetched at once so that the server cannot tell which are wanted.
//!
//! They wait in a temporary file, sealed as they came.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use peks_record::{Envelope, RecordId};
use peks_store::Error as StoreError;

use crate::{Error, Owner, Record};

pub(super) struct Stash {
    file: Mutex<File>,
    /// Each record that the store gave, and where its body lies.
    records: HashMap<RecordId, (Envelope, Range<u64>)>,
}

impl Stash {
    pub(super) fn fetch(owner: &Owner, records: &[Arc<Record>]) -> Result<Self, Error> {
        let len = records.iter().fold(0, |len: u64, record| len.saturating_add(record.size()));
        if len > owner.options.download_limit {
            return Err(Error::TooLargeToHide { len });
        }
        let folder = owner.index.index().folder();
        let mut file = tempfile::tempfile_in(folder).map_err(Error::file(folder))?;
        let mut fetched = HashMap::new();
        for record in records {
            let start = file.stream_position().map_err(Error::file(folder))?;
            match fetch_one(owner, record, &mut file) {
                Ok((envelope, len)) => {
                    fetched.insert(record.id(), (envelope, start..start + len));
                }
                // It matters only if it is wanted, and then it is reported.
                Err(
                    Error::UnknownId(_)
                    | Error::Store(StoreError::NotFound(_) | StoreError::Broken(_)),
                ) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self { file: Mutex::new(file), records: fetched })
    }

    /// The plaintext of a body. Its read errors go through [`Error::body`].
    pub(super) fn body(
        &self,
        owner: &Owner,
        record: &Record,
    ) -> Result<impl BufRead + use<'_>, Error> {
        let id = record.id();
        let (envelope, range) = self.records.get(&id).ok_or_else(|| Error::damaged(id))?;
        let header = owner.header_of(record, envelope)?;
        Ok(header.body(BufReader::new(Part { file: &self.file, range: range.clone() })))
    }
}

/// Appends a record's sealed body to a file, and gives its envelope and that body's length.
fn fetch_one(owner: &Owner, record: &Record, file: &mut File) -> Result<(Envelope, u64), Error> {
    let id = record.id();
    let envelope = owner.locate(&id.to_string())?;
    // Padding and frames add less than this. Whatever a server sends beyond it could not open.
    let most = record.size().saturating_add(record.size() / 4 + 1024);
    let mut sealed = owner.store()?.body(owner.key.inbox(), id)?.take(most);
    let len =
        io::copy(&mut sealed, file).map_err(|error| match error.downcast::<StoreError>() {
            Ok(error) => error.into(),
            Err(error) => Error::file(owner.index.index().folder())(error),
        })?;
    Ok((envelope, len))
}

/// What is still to be read of a range of the file.
struct Part<'a> {
    file: &'a Mutex<File>,
    range: Range<u64>,
}

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.range.start))?;
        let len = file.by_ref().take(self.range.end - self.range.start).read(buffer)?;
        self.range.start += len as u64;
        Ok(len)
    }
}
