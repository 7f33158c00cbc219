//! From one record to what the index keeps of it, as far as that takes no call to the store.

use std::io::Read;

use jiff::Timestamp;
use peks_index::{Content, Document, Entry, Form, Prepared};
use peks_record::{Header, RecordId};
use peks_store::Hit;
use peks_text::log::MAX_CHUNK_LEN;

use super::row::{self, Fault, Row, Slot};
use crate::own::chunks::questions_answered_by;
use crate::{Error, Owner, Record};

/// Rows for expired records stand here. A store's positions begin at 1.
pub(super) const NO_POSITION: u64 = 0;

/// A record's docs may take this many times its bytes. A log of tiny lines would take hundreds of
/// times, and is streamed instead.
const MAX_GROWTH: usize = 16;

/// A document whose header is open.
pub(super) struct Incoming {
    slot: Slot,
    arrived: Timestamp,
    pub(super) record: Record,
    pub(super) header: Header,
    /// Its content, if that came with it and is still to be added.
    pub(super) sealed: Option<Vec<u8>>,
}

/// What has become of a record without a call to the store.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) prepared: Prepared,
    /// A document whose content must be streamed, and perhaps fetched first.
    pub(super) unread: Option<Box<Incoming>>,
    pub(super) is_document: bool,
    /// For a chunk of a log, its id and that of the chunk before it, if there was one.
    pub(super) chunk: Option<(RecordId, Option<RecordId>)>,
}

/// Does all that can be done for a record without a call to the store.
pub(super) fn prepare(owner: &Owner, slot: Slot, hit: Hit) -> Outcome {
    let Hit { envelope, arrived, body, text, .. } = hit;
    let id = envelope.preamble.id;
    if envelope.preamble.kind.is_note() {
        let row = Row::Note { arrived: arrived.as_nanosecond(), envelope: envelope.to_bytes() };
        return Outcome {
            prepared: Prepared::new(&row.entry(slot, arrived)),
            ..Outcome::default()
        };
    }
    let incoming = match owner.open(&envelope, Some(arrived)) {
        Ok((record, header)) => Incoming { slot, arrived, record, header, sealed: None },
        Err(error) => {
            let prepared = fault(slot, Some(arrived), id, fault_of(error));
            return Outcome { prepared, ..Outcome::default() };
        }
    };
    let before =
        |link: &peks_seal::Link| (link.offset > 0).then(|| link.after.id(owner.key.inbox()));
    let chunk = incoming.record.link().map(|link| (id, before(link)));

    let mut outcome = Outcome { is_document: true, chunk, ..Outcome::default() };
    let Some(form) = incoming.form() else {
        return Outcome { prepared: Prepared::new(&incoming.entry(None)), ..outcome };
    };
    let sealed = if form == Form::Body { body } else { text };
    let prepared =
        sealed.as_ref().filter(|sealed| sealed.len() <= Hit::MAX_BODY_LEN).map(|sealed| {
            let content = Content { form, reader: &mut incoming.open(form, sealed) };
            let max_len = MAX_GROWTH * (envelope.encoded_len() + sealed.len());
            Prepared::within(&incoming.entry(Some(form)), content, max_len)
        });
    match prepared {
        Some(Ok(Some(prepared))) => outcome.prepared = prepared,
        Some(Err(error)) => outcome.prepared = incoming.fault(blame(id, form, error)),
        Some(Ok(None)) | None => outcome.unread = Some(Box::new(Incoming { sealed, ..incoming })),
    }
    outcome
}

impl Incoming {
    /// What the index needs of its content.
    pub(super) fn form(&self) -> Option<Form> {
        if is_chunk(&self.record) {
            Some(Form::Body)
        } else if !self.record.description().has_searched_body() {
            None
        } else if self.header.text_len().is_some() {
            Some(Form::Text)
        } else {
            Some(Form::Body)
        }
    }

    /// The plaintext of its content.
    pub(super) fn open<'a>(&self, form: Form, sealed: &'a [u8]) -> Box<dyn Read + 'a> {
        match form {
            Form::Body => Box::new(self.header.body(sealed)),
            Form::Text => Box::new(self.header.text(sealed)),
        }
    }

    pub(super) fn entry(&self, form: Option<Form>) -> Entry<'_> {
        let record = &self.record;
        let row = Row::Document {
            id: *record.id().as_bytes(),
            size: record.size(),
            arrived: self.arrived.as_nanosecond(),
            metadata: self.header.metadata().to_vec(),
            form,
        };
        let mut entry = row.entry(self.slot, record.arrived().unwrap_or(self.arrived));
        match record.link() {
            Some(link) => {
                entry.keys.push(row::CHUNKS.to_vec());
                entry.keys.extend(questions_answered_by(link).map(row::answer_key));
            }
            None => entry.keys.push(row::SINGLES.to_vec()),
        }
        entry.document = Some(Document {
            description: record.description(),
            facts: record.facts(),
            is_provisional: record.link().is_some_and(|link| link.fragment),
        });
        entry
    }

    pub(super) fn fault(&self, error: Error) -> Prepared {
        fault(self.slot, Some(self.arrived), self.record.id(), fault_of(error))
    }
}

/// Whether a search may compare a record's bytes with a fragment's. It could not fetch them then,
/// so the index keeps them, whatever the record's sender says that they are.
pub(super) fn is_chunk(record: &Record) -> bool {
    record.link().is_some() && record.size() <= MAX_CHUNK_LEN as u64
}

pub(super) fn blame(id: RecordId, form: Form, error: std::io::Error) -> Error {
    match form {
        Form::Body => Error::body(id)(error),
        Form::Text => Error::text(id)(error),
    }
}

fn fault_of(error: Error) -> Fault {
    match error {
        Error::Record { cause, .. } => Fault::of(cause),
        _ => Fault::Damaged,
    }
}

/// A record that may have arrived at any time casts doubt on every search.
pub(super) fn fault(
    slot: Slot,
    arrived: Option<Timestamp>,
    id: RecordId,
    fault: Fault,
) -> Prepared {
    let row = Row::Fault { id: *id.as_bytes(), fault };
    Prepared::new(&row.entry(slot, arrived.unwrap_or(Timestamp::MAX)))
}

pub(super) fn expired(id: RecordId) -> Prepared {
    Prepared::new(&Entry {
        position: NO_POSITION,
        keys: vec![row::expired_key(id)],
        ..Entry::default()
    })
}
