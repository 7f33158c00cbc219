//! An index as it was at one moment, and the rows and content in it.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use borsh::BorshDeserialize;
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::store::StoreReader;
use tantivy::{DocAddress, DocSet as _, Segment, SegmentReader, TERMINATED, TantivyDocument};

use crate::Matched;
use crate::directory::SealedDirectory;
use crate::doc_set::DocSet;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::prepare::PIECE_LEN;
use crate::schema::{ARRIVAL, FIELDS, Key, POSITION, VERSION};

/// How many decompressed blocks of rows and content each segment keeps.
const CACHED_BLOCKS: usize = 8;

/// An index as it was when this was opened. After any error, it gives only that error.
pub struct Snapshot {
    directory: SealedDirectory,
    listed: Vec<Segment>,
    /// They are opened at the first read. An update mostly needs only the state.
    segments: OnceLock<Vec<SegmentReader>>,
    /// Each segment's rows and content, which a count never opens.
    stores: Vec<OnceLock<StoreReader>>,
    /// The segment that had the latest record. The next one is mostly there too.
    latest_segment: AtomicUsize,
}

/// What an index keeps for a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Its [order](Entry::order).
    pub order: u64,
    /// Where the record stands.
    pub position: u64,
    /// What was given as [`Entry::row`](crate::Entry::row).
    pub bytes: Vec<u8>,
    /// All of the record's content, if that is small. It is also its only [piece](Snapshot::piece).
    pub content: Option<Vec<u8>>,
}

impl Snapshot {
    pub(crate) fn open(directory: SealedDirectory) -> Result<Self> {
        let list = || Ok(tantivy::Index::open(directory.clone())?.searchable_segments()?);
        let listed = directory.check(list())?;
        Ok(Self {
            stores: listed.iter().map(|_| OnceLock::new()).collect(),
            directory,
            listed,
            segments: OnceLock::new(),
            latest_segment: AtomicUsize::new(0),
        })
    }

    /// The state that it was published with.
    pub fn state(&self) -> Vec<u8> {
        self.directory.state()
    }

    /// Whether its files still hold anything of a record that was removed.
    pub fn has_remains(&self) -> bool {
        self.listed.iter().any(|segment| segment.meta().has_deletes())
    }

    /// The row at a position.
    pub fn row(&self, position: u64) -> Result<Option<Row>> {
        self.checked(|| self.address_of(Key::Row(position))?.map(|at| self.row_at(at)).transpose())
    }

    /// The row of a record that has hits, in this snapshot or in an earlier one.
    pub fn row_of(&self, matched: &Matched) -> Result<Option<Row>> {
        let address = |(id, doc)| {
            let number = self.listed.iter().position(|segment| segment.id() == id)?;
            let is_alive = !self.segments()[number].is_deleted(doc);
            is_alive.then(|| DocAddress::new(number as u32, doc))
        };
        self.checked(|| match matched.row.and_then(address) {
            Some(address) => self.row_at(address).map(Some),
            None => self.row(matched.position),
        })
    }

    /// Visits the rows that have a key which begins with these bytes, in no particular order.
    pub fn rows_with(&self, key_start: &[u8], mut visit: impl FnMut(Row)) -> Result<()> {
        self.checked(|| {
            for address in self.docs_with_start(Key::Own(key_start))?.addresses() {
                visit(self.row_at(address)?);
            }
            Ok(())
        })
    }

    /// How many rows have a key which begins with these bytes.
    pub fn count_with(&self, key_start: &[u8]) -> Result<u64> {
        self.checked(|| Ok(self.docs_with_start(Key::Own(key_start))?.len()))
    }

    /// The positions of the rows that have a key which begins with these bytes, and whose records
    /// arrived at this moment or later.
    pub fn positions_since(&self, key_start: &[u8], arrival: u64) -> Result<BTreeSet<u64>> {
        self.checked(|| {
            let rows = self.docs_with_start(Key::Own(key_start))?;
            let first = arrival;
            self.positions_of(&self.filter(&rows, ARRIVAL, |arrival| arrival >= first)?)
        })
    }

    /// The position and version of each row that has a key which begins with these bytes, ascending.
    pub fn versions(&self, key_start: &[u8]) -> Result<Vec<(u64, u64)>> {
        let values = |rows: &DocSet, column| {
            let mut values = Vec::new();
            let keep = |value| {
                values.push(value);
                true
            };
            self.filter(rows, column, keep).map(|_| values)
        };
        let mut versions: Vec<_> = self.checked(|| {
            let rows = self.docs_with_start(Key::Own(key_start))?;
            Ok(values(&rows, POSITION)?.into_iter().zip(values(&rows, VERSION)?).collect())
        })?;
        versions.sort_unstable();
        Ok(versions)
    }

    /// A piece of the content at a position, by its number from 0, and whether it is the last.
    pub fn piece(&self, position: u64, number: u64) -> Result<Option<(Vec<u8>, bool)>> {
        if number == 0
            && let Some(content) = self.row(position)?.and_then(|row| row.content)
        {
            return Ok(Some((content, true)));
        }
        self.checked(|| {
            let Some(address) = self.address_of(Key::Piece(position, number))? else {
                return Ok(None);
            };
            let bytes =
                self.stored_at(address)?.pop().ok_or_else(|| Error::malformed("a piece"))?;
            let is_last = bytes.len() < PIECE_LEN;
            Ok(Some((bytes, is_last)))
        })
    }

    /// Only for a [checked](Self::checked) read.
    pub(crate) fn segments(&self) -> &[SegmentReader] {
        self.segments.get().expect("a checked read opens them")
    }

    /// Runs a read, whose result counts only if no file has failed.
    pub(crate) fn checked<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let open_and_read = || {
            if self.segments.get().is_none() {
                let opened =
                    self.listed.iter().map(SegmentReader::open).collect::<Result<_, _>>()?;
                self.segments.get_or_init(|| opened);
            }
            read()
        };
        self.directory.check(open_and_read())
    }

    /// The one doc that has a key.
    fn address_of(&self, key: Key<'_>) -> Result<Option<DocAddress>> {
        let term = key.term();
        let first = self.latest_segment.load(Ordering::Relaxed);
        for number in (first..self.listed.len()).chain(0..first) {
            let segment = &self.segments()[number];
            let keys = segment.inverted_index(key.field())?;
            let Some(mut docs) = keys.read_postings(&term, IndexRecordOption::Basic)? else {
                continue;
            };
            while docs.doc() != TERMINATED && segment.is_deleted(docs.doc()) {
                docs.advance();
            }
            if docs.doc() != TERMINATED {
                self.latest_segment.store(number, Ordering::Relaxed);
                return Ok(Some(DocAddress::new(number as u32, docs.doc())));
            }
        }
        Ok(None)
    }

    fn stored_at(&self, address: DocAddress) -> Result<Vec<Vec<u8>>> {
        let number = address.segment_ord as usize;
        let store = match self.stores[number].get() {
            Some(store) => store,
            None => {
                let opened = self.segments()[number].get_store_reader(CACHED_BLOCKS)?;
                self.stores[number].get_or_init(|| opened)
            }
        };
        let doc: TantivyDocument = store.get(address.doc_id)?;
        Ok(doc.get_all(FIELDS.bytes).filter_map(|value| Some(value.as_bytes()?.to_vec())).collect())
    }

    fn row_at(&self, address: DocAddress) -> Result<Row> {
        let mut stored = self.stored_at(address)?.into_iter();
        let row = stored.next().unwrap_or_default();
        let mut bytes = &row[..];
        let (order, position) =
            BorshDeserialize::deserialize(&mut bytes).map_err(|_| Error::malformed("a row"))?;
        Ok(Row { order, position, bytes: bytes.to_vec(), content: stored.next() })
    }
}

/// A stored row begins with its order and position, which saves opening those columns.
pub(crate) fn encode_row(entry: &Entry<'_>) -> Vec<u8> {
    [&entry.order.to_le_bytes()[..], &entry.position.to_le_bytes(), &entry.row].concat()
}
