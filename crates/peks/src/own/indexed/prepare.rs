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

/// A document whose header is open.
pub(super) struct Incoming {
    slot: Slot,
    arrived: Timestamp,
    pub(super) record: Record,
    pub(super) header: Header,
}

/// What has become of a record without a call to the store.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) prepared: Prepared,
    /// A document whose content must still be fetched.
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
        return Outcome { prepared: bare(&row.entry(slot, arrived)), ..Outcome::default() };
    }
    let incoming = match owner.open(&envelope, Some(arrived)) {
        Ok((record, header)) => Incoming { slot, arrived, record, header },
        Err(error) => {
            let prepared = fault(slot, Some(arrived), id, fault_of(error));
            return Outcome { prepared, ..Outcome::default() };
        }
    };
    let before =
        |link: &peks_seal::Link| (link.offset > 0).then(|| link.after.id(owner.key.inbox()));
    let chunk = incoming.record.link().map(|link| (id, before(link)));

    let with_content = |form, reader: &mut dyn Read| {
        let prepared = Prepared::new(&incoming.entry(Some(form)), Some(Content { form, reader }));
        prepared.unwrap_or_else(|error| incoming.fault(blame(id, form, error)))
    };
    let prepared = match (incoming.form(), body, text) {
        (None, ..) => bare(&incoming.entry(None)),
        (Some(Form::Body), Some(body), _) => {
            with_content(Form::Body, &mut incoming.header.body(&body[..]))
        }
        (Some(Form::Text), _, Some(text)) => {
            with_content(Form::Text, &mut incoming.header.text(&text[..]))
        }
        _ => {
            let unread = Some(Box::new(incoming));
            return Outcome { unread, is_document: true, chunk, ..Outcome::default() };
        }
    };
    Outcome { prepared, unread: None, is_document: true, chunk }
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
        entry
            .keys
            .extend(record.link().into_iter().flat_map(questions_answered_by).map(row::answer_key));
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
    bare(&row.entry(slot, arrived.unwrap_or(Timestamp::MAX)))
}

pub(super) fn expired(id: RecordId) -> Prepared {
    bare(&Entry { position: NO_POSITION, keys: vec![row::expired_key(id)], ..Entry::default() })
}

fn bare(entry: &Entry<'_>) -> Prepared {
    Prepared::new(entry, None).expect("only content can fail to be read")
}
