//! Reading an inbox's records without a lock, while compaction may move them.

use std::io::Read;

use peks_record::{Envelope, InboxId, RecordId};
use peks_store::{Error, Hit};

use crate::LocalStore;
use crate::entry::{Ciphertext, Entry};
use crate::fault::{Fault, Result};
use crate::files::Files;

pub(crate) struct Reader<'a> {
    store: &'a LocalStore,
    inbox: u64,
    pub(crate) files: Files<'a>,
}

impl LocalStore {
    /// Reads something of the record that has an id.
    pub(crate) fn read_by_id<T>(
        &self,
        inbox: InboxId,
        id: RecordId,
        read: impl FnMut(&mut Reader<'_>, &Entry) -> Result<T>,
    ) -> Result<T> {
        let (inbox, entry) = self.0.catalogue.read(|tx| {
            let inbox = tx.inbox(inbox)?.number;
            Ok((inbox, tx.entry_of(inbox, id)?.ok_or(Error::NotFound(id))?))
        })?;
        Ok(Reader::new(self, inbox).current(entry, read)?.ok_or(Error::NotFound(id))?)
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn new(store: &'a LocalStore, inbox: u64) -> Self {
        Self { store, inbox, files: Files::new(&store.0.folder) }
    }

    /// Reads a record wherever it now is, or gives `None` if it has since been deleted. If it
    /// has been replaced, this reads the old one or the new one, and never parts of both.
    ///
    /// An entry goes stale when compaction removes its file. That looks like damage, so the
    /// catalogue is asked again before any is reported.
    pub(crate) fn current<T>(
        &mut self,
        mut entry: Entry,
        mut read: impl FnMut(&mut Self, &Entry) -> Result<T>,
    ) -> Result<Option<T>> {
        loop {
            let result =
                if entry.is_lost() { Err(Fault::Damaged(entry.id)) } else { read(self, &entry) };
            let Err(Fault::Damaged(id)) = result else { return result.map(Some) };
            match self.store.0.catalogue.read(|tx| tx.entry(self.inbox, entry.seq))? {
                Some(moved) if moved != entry && moved.id == id => entry = moved,
                None if !entry.is_lost() => return Ok(None),
                _ => return Err(Fault::Damaged(id)),
            }
        }
    }

    /// With `content`, the hit carries the record's text part, or else its body, if that is small.
    pub(crate) fn hit(&mut self, entry: &Entry, content: bool) -> Result<Hit> {
        let mut hit = Hit::new(self.envelope(entry)?, entry.arrival(), None);
        if content && entry.has_small_content() {
            if entry.has_text() {
                hit.text = Some(self.text(entry)?);
            } else {
                hit.body = self.files.inline_body(entry)?;
            }
        }
        Ok(hit)
    }

    pub(crate) fn envelope(&mut self, entry: &Entry) -> Result<Envelope> {
        self.files.envelope(entry)
    }

    pub(crate) fn keywords(&mut self, entry: &Entry) -> Result<Vec<u8>> {
        // In format version 1, the ciphertexts of a suite with an index are in the catalogue.
        if entry.class.index().is_some() && entry.keywords.len == 0 {
            return self.store.0.catalogue.read_file(|tx| {
                if tx.version()? == 1 {
                    return Ok(Ciphertext::concat(&tx.v1_ciphertexts(self.inbox, entry)?));
                }
                // Either the record has no keyword, or a migration has made its entry stale.
                let is_current = tx.entry(self.inbox, entry.seq)? == Some(*entry);
                if is_current { Ok(Vec::new()) } else { Err(Fault::Damaged(entry.id)) }
            });
        }
        self.files.keywords(entry)
    }

    pub(crate) fn text(&mut self, entry: &Entry) -> Result<Vec<u8>> {
        self.files.text(entry)
    }

    pub(crate) fn body(&mut self, entry: &Entry) -> Result<Box<dyn Read + Send>> {
        self.files.body(self.inbox, entry)
    }
}
