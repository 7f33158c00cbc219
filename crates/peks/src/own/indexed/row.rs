//! What the index keeps for each record, and the keys that find it.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_index::{Entry, Error as IndexError, Form, Matched, Snapshot};
use peks_record::{Envelope, RecordId};
use peks_seal::Metadata;

use crate::own::chunks::Question;
use crate::own::omissions::Omissions;
use crate::own::record::Body;
use crate::{Error, Record};

// Keys of one byte are flags. A lookup finds every key that begins as its own does, so each kind
// has a first byte of its own.
/// Every row that stands for a record of the store.
pub(super) const RECORDS: &[u8] = b"R";
pub(super) const DOCUMENTS: &[u8] = b"D";
/// The documents that are chunks of logs, and those that are files by themselves.
pub(super) const CHUNKS: &[u8] = b"C";
pub(super) const SINGLES: &[u8] = b"S";
/// The documents that have folders, and the others.
pub(super) const MAILS: &[u8] = b"M";
pub(super) const NO_MAILS: &[u8] = b"O";
/// The mails whose headers have placements, and those that came when a copy was there already.
pub(super) const PLACED: &[u8] = b"P";
pub(super) const COPIES: &[u8] = b"T";
/// The chunks that the owner has merged.
pub(super) const MERGED: &[u8] = b"G";
/// The records that could not be read, and those of them that the store could not.
pub(super) const FAULTS: &[u8] = b"F";
pub(super) const DAMAGED: &[u8] = b"B";

/// The version of a record that is worth fetching again. No record in a store has it.
const NO_VERSION: u64 = 0;

/// The notes of a topic. Those of a later release's topics share a flag.
pub(super) fn notes_key(topic: u8) -> [u8; 1] {
    [b'0' + topic.min(9)]
}

/// A document or a fault, by its id or the beginning of that.
pub(super) fn id_key(id: &[u8]) -> Vec<u8> {
    [b"id", id].concat()
}

/// The chunks that answer a question.
pub(super) fn answer_key((role, mark): Question) -> Vec<u8> {
    [b"q", &mark.keyword(role)[..]].concat()
}

/// The merged chunk that covers this one.
pub(super) fn cover_key(id: RecordId) -> Vec<u8> {
    [b"c", &id.as_bytes()[..]].concat()
}

/// A row that says no more than that this record has expired.
pub(super) fn expired_key(id: RecordId) -> Vec<u8> {
    [b"x", &id.as_bytes()[..]].concat()
}

type Id = [u8; RecordId::LEN];

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) enum Row {
    Document {
        id: Id,
        body: Body,
        /// In nanoseconds, as the store gave it.
        arrived: i128,
        metadata: Vec<u8>,
        /// What the index has of its content.
        form: Option<Form>,
    },
    /// It stays sealed, since most commands read no notes.
    Note {
        topic: u8,
        arrived: i128,
        envelope: Vec<u8>,
    },
    Fault {
        id: Id,
        fault: Fault,
    },
}

/// Why a record could not be read.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) enum Fault {
    Damaged,
    Altered,
    LaterVersion(u8),
    Unsupported(String),
}

/// What a store's feed says of a record, as in [`Stored`](peks_store::Change::Stored).
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub(super) position: u64,
    pub(super) order: u64,
    pub(super) version: u64,
}

/// A document in the index.
pub(super) struct Held {
    order: u64,
    pub(super) position: u64,
    pub(super) record: Arc<Record>,
    pub(super) form: Option<Form>,
    /// All of its content, if that is at hand.
    pub(super) content: Option<Vec<u8>>,
}

/// A row, decoded.
pub(super) enum Found {
    Document(Held),
    Note(peks_store::Hit),
    Fault(RecordId, Fault),
}

impl Row {
    /// The entry of a row, with the keys that every row of its kind has.
    pub(super) fn entry<'a>(&self, slot: Slot, arrived: Timestamp) -> Entry<'a> {
        let mut keys = vec![RECORDS.to_vec()];
        let Slot { position, order, mut version } = slot;
        match self {
            Self::Document { id, .. } => keys.extend([DOCUMENTS.to_vec(), id_key(id)]),
            Self::Note { topic, .. } => keys.push(notes_key(*topic).to_vec()),
            Self::Fault { id, fault } => {
                keys.extend([FAULTS.to_vec(), id_key(id)]);
                if matches!(fault, Fault::Damaged) {
                    keys.push(DAMAGED.to_vec());
                }
                // A mended store, or a later release, may yet give this one.
                if !matches!(fault, Fault::Altered) {
                    version = NO_VERSION;
                }
            }
        }
        let row = borsh::to_vec(self).expect("writing to memory does not fail");
        Entry { position, order, version, arrival: arrival(arrived), row, keys, document: None }
    }
}

/// A moment as the index compares it.
pub(super) fn arrival(moment: Timestamp) -> u64 {
    moment.as_nanosecond().clamp(0, u64::MAX.into()) as u64
}

impl Found {
    fn decode(row: &peks_index::Row) -> Option<Self> {
        let moment = |nanoseconds| Timestamp::from_nanosecond(nanoseconds).ok();
        Some(match borsh::from_slice(&row.bytes).ok()? {
            Row::Document { id, body, arrived, metadata, form } => {
                let metadata = Metadata::from_bytes(&metadata).ok()?;
                let record = Record::new(RecordId::from_bytes(id), body, moment(arrived), metadata);
                Self::Document(Held {
                    order: row.order,
                    position: row.position,
                    record: Arc::new(record),
                    form,
                    content: None,
                })
            }
            Row::Note { arrived, envelope, .. } => {
                let envelope = Envelope::from_bytes(&envelope).ok()?;
                Self::Note(peks_store::Hit::new(envelope, moment(arrived)?, None))
            }
            Row::Fault { id, fault } => Self::Fault(RecordId::from_bytes(id), fault),
        })
    }

    /// The rows that have a key which begins with these bytes, in the order stored.
    pub(super) fn with(snapshot: &Snapshot, key_start: &[u8]) -> Result<Vec<Self>, IndexError> {
        let mut rows = Vec::new();
        snapshot.rows_with(key_start, |row| {
            rows.push(((row.order, row.position), Self::decode(&row)))
        })?;
        rows.sort_by_key(|(place, _)| *place);
        rows.into_iter().map(|(_, found)| found.ok_or_else(malformed)).collect()
    }

    /// The row at a position.
    pub(super) fn at(snapshot: &Snapshot, position: u64) -> Result<Option<Self>, IndexError> {
        let row = snapshot.row(position)?;
        row.map(|row| Self::decode(&row).ok_or_else(malformed)).transpose()
    }

    pub(super) fn into_note(self) -> Option<peks_store::Hit> {
        match self {
            Self::Note(note) => Some(note),
            _ => None,
        }
    }

    pub(super) fn into_document(self) -> Option<Held> {
        match self {
            Self::Document(held) => Some(held),
            _ => None,
        }
    }
}

impl Held {
    /// Sorted by this, records are in the order stored.
    pub(super) fn place(&self) -> (u64, u64) {
        (self.order, self.position)
    }

    pub(super) fn at(snapshot: &Snapshot, position: u64) -> Result<Option<Self>, IndexError> {
        Ok(Found::at(snapshot, position)?.and_then(Found::into_document))
    }

    /// A record that has hits, with its content if that came with its row.
    pub(super) fn matched(
        snapshot: &Snapshot,
        matched: &Matched,
    ) -> Result<Option<Self>, IndexError> {
        let Some(row) = snapshot.row_of(matched)? else { return Ok(None) };
        let found = Found::decode(&row).ok_or_else(malformed)?;
        Ok(found.into_document().map(|held| Self { content: row.content, ..held }))
    }

    pub(super) fn with_id(snapshot: &Snapshot, id: RecordId) -> Result<Option<Self>, IndexError> {
        let found = Found::with(snapshot, &id_key(id.as_bytes()))?;
        Ok(found.into_iter().find_map(Found::into_document))
    }
}

impl Fault {
    pub(super) fn of(cause: peks_record::Error) -> Self {
        match cause {
            peks_record::Error::Version(version) => Self::LaterVersion(version),
            peks_record::Error::Unsupported(what) => Self::Unsupported(what),
            _ => Self::Altered,
        }
    }

    /// The error that reading the record from the store would give.
    pub(super) fn into_error(self, id: RecordId) -> Error {
        let cause = match self {
            Self::Damaged => return Error::damaged(id),
            Self::Altered => peks_record::Error::Altered,
            Self::LaterVersion(version) => peks_record::Error::Version(version),
            Self::Unsupported(what) => peks_record::Error::Unsupported(what),
        };
        Error::Record { id, cause }
    }

    pub(super) fn add_to(self, omissions: &mut Omissions, id: RecordId) {
        match self {
            Self::Damaged => omissions.add_damaged(id),
            unreadable => omissions.add_unreadable(unreadable.into_error(id)),
        }
    }
}

fn malformed() -> IndexError {
    IndexError::malformed("a row")
}
