//! Reading whole records out again, in the order stored.

use std::fmt;
use std::io::{Read, Write};

use jiff::Timestamp;
use peks_record::{InboxId, RecordId, Searchable, write_record};
use peks_store::Error;

use crate::LocalStore;
use crate::catalogue::{Fate, Inbox};
use crate::entry::Entry;
use crate::fault::Result;
use crate::read::Reader;

/// A whole record, from [`LocalStore::export`].
pub struct StoredRecord {
    searchable: Searchable,
    body: Box<dyn Read + Send>,
    arrived: Timestamp,
}

impl StoredRecord {
    pub(crate) fn read(reader: &mut Reader<'_>, entry: &Entry) -> Result<Self> {
        let searchable = Searchable {
            envelope: reader.envelope(entry)?,
            text: reader.text(entry)?,
            keywords: reader.keywords(entry)?,
        };
        Ok(Self { searchable, body: reader.body(entry)?, arrived: entry.arrival() })
    }

    /// Its name in its inbox.
    pub fn id(&self) -> RecordId {
        self.searchable.envelope.preamble.id
    }

    /// When it was stored.
    pub fn arrived(&self) -> Timestamp {
        self.arrived
    }

    /// Writes the bytes that were put. A large body is verified as it streams, so that an error
    /// can come after part of the record.
    pub fn write_to(self, out: impl Write) -> Result<(), Error> {
        write_record(&self.searchable, self.body, out).map_err(|error| match error {
            peks_record::Error::Io(error) => error.into(),
            error => Error::Broken(format!("a stored record cannot be written: {error}")),
        })
    }
}

impl fmt::Debug for StoredRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredRecord").field("id", &self.id()).finish_non_exhaustive()
    }
}

impl LocalStore {
    /// Every inbox that has or had a record.
    pub fn inboxes(&self) -> Result<Vec<InboxId>, Error> {
        Ok(self.0.catalogue.read(|tx| tx.inboxes())?.iter().map(|inbox| inbox.id).collect())
    }

    /// The ids of an inbox's deleted records, ascending.
    pub fn deleted(&self, inbox: InboxId) -> Result<Vec<RecordId>, Error> {
        Ok(self.0.catalogue.read(|tx| tx.gone(tx.inbox(inbox)?.number, Fate::Deleted))?)
    }

    /// The ids of an inbox's expired records, ascending.
    pub fn expired(&self, inbox: InboxId) -> Result<Vec<RecordId>, Error> {
        Ok(self.0.catalogue.read(|tx| tx.gone(tx.inbox(inbox)?.number, Fate::Expired))?)
    }

    /// The documents and notes that an inbox has now, in the order stored.
    ///
    /// A damaged record gives an error that names it, and the others still come.
    pub fn export(
        &self,
        inbox: InboxId,
    ) -> Result<impl Iterator<Item = Result<StoredRecord, Error>> + Send + use<>, Error> {
        let inbox = self.0.catalogue.read(|tx| tx.inbox(inbox))?;
        let store = self.clone();
        Ok(self.entries(inbox).filter_map(move |entry| {
            let read = |entry| Reader::new(&store, inbox.number).current(entry, StoredRecord::read);
            entry.and_then(read).map_err(Error::from).transpose()
        }))
    }

    /// An inbox's entries in order, read a few at a time. A failure ends them.
    pub(crate) fn entries(
        &self,
        inbox: Inbox,
    ) -> impl Iterator<Item = Result<Entry>> + Send + use<> {
        let store = self.clone();
        // It is `None` after a failure, or after the last entry.
        let mut after = Some(0);
        let runs = std::iter::from_fn(move || {
            let from = after.take().filter(|&after| after < inbox.last_seq)?;
            Some(match store.0.catalogue.read(|tx| tx.entries_after(inbox.number, from)) {
                Ok(entries) => {
                    after = entries.last().map(|entry| entry.seq);
                    entries
                        .into_iter()
                        .filter(|entry| entry.seq <= inbox.last_seq)
                        .map(Ok)
                        .collect()
                }
                Err(fault) => vec![Err(fault)],
            })
        });
        runs.flatten()
    }
}
