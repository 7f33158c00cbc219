//! From one record to what the index keeps of it, as far as that takes no call to the store.

use std::io::{Read, Write};

use jiff::Timestamp;
use peks_index::{Content, Document, Entry, Form, Prepared};
use peks_record::{Header, RecordId};
use peks_seal::{MailHasher, Tap, Topic};
use peks_store::Hit;
use peks_text::log::MAX_CHUNK_LEN;
use zeroize::Zeroizing;

use super::row::{self, Fault, Row, Slot};
use crate::own::chunks::questions_answered_by;
use crate::own::notes::StoredNote;
use crate::{Error, Owner, Record};

/// Rows for expired records stand here. A store's positions begin at 1.
pub(super) const NO_POSITION: u64 = 0;

/// A record's docs may take this many times its bytes. A log of tiny lines would take hundreds of
/// times, and is streamed instead.
const MAX_GROWTH: usize = 16;

/// A document whose header is open.
pub(super) struct Incoming {
    pub(super) slot: Slot,
    arrived: Timestamp,
    envelope_len: usize,
    pub(super) record: Record,
    pub(super) header: Header,
    /// Its content, if that came with it and is still to be added.
    pub(super) sealed: Option<Vec<u8>>,
    /// The text of a large mail that came without a text part. Its attachments then stay out of the
    /// index.
    pub(super) own_text: Option<Zeroizing<Vec<u8>>>,
    /// It is a mail of which the index has a copy already.
    pub(super) is_copy: bool,
    /// If it is a merged chunk, those whose place it has taken.
    pub(super) covered: Vec<RecordId>,
}

/// A record whose header has been opened.
pub(super) enum Opening {
    Document(Box<Incoming>),
    /// A note or a fault. With it comes the note, if that is of deleted mail.
    Other(Prepared, Option<Box<StoredNote>>),
}

/// What has become of a record without a call to the store.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) prepared: Prepared,
    /// A document whose content must be streamed, and perhaps fetched first.
    pub(super) unread: Option<Incoming>,
    /// For a chunk of a log, its id and that of the chunk before it, if there was one.
    pub(super) chunk: Option<(RecordId, Option<RecordId>)>,
}

pub(super) fn open(owner: &Owner, slot: Slot, hit: Hit) -> Opening {
    let preamble = &hit.envelope.preamble;
    let arrived = hit.arrived;
    if preamble.kind.is_note() {
        let topic = preamble.rules;
        let row = Row::Note {
            topic,
            arrived: arrived.as_nanosecond(),
            envelope: hit.envelope.to_bytes(),
        };
        let note =
            (topic == Topic::DeletedMail as u8).then(|| owner.open_note(&hit).ok()).flatten();
        return Opening::Other(Prepared::new(&row.entry(slot, arrived)), note.map(Box::new));
    }
    let id = preamble.id;
    let opened = owner.open(&hit.envelope, Some(arrived)).and_then(|(record, header)| {
        let envelope_len = hit.envelope.encoded_len();
        let inbox = owner.key.inbox();
        let covered = record.merged_by(inbox).into_iter().flat_map(|merged| merged.covered());
        let mut incoming = Incoming {
            covered: covered.map(|mark| mark.id(inbox)).collect(),
            slot,
            arrived,
            envelope_len,
            record,
            header,
            sealed: None,
            own_text: None,
            is_copy: false,
        };
        let sealed = if incoming.form() == Some(Form::Text) { hit.text } else { hit.body };
        incoming.sealed = sealed.filter(|_| incoming.form().is_some());
        if let Some(sealed) =
            incoming.sealed.as_ref().filter(|_| incoming.form() == Some(Form::Body))
            && incoming.record.metadata.is_incomplete()
        {
            incoming.record.complete(incoming.header.body(&sealed[..]))?;
        }
        Ok(incoming)
    });
    match opened {
        Ok(incoming) => Opening::Document(Box::new(incoming)),
        Err(error) => Opening::Other(fault(slot, Some(arrived), id, fault_of(error)), None),
    }
}

/// Does all that can be done for a document without a call to the store.
pub(super) fn prepare(owner: &Owner, incoming: Incoming) -> Outcome {
    let id = incoming.record.id();
    let before =
        |link: &peks_seal::Link| (link.offset > 0).then(|| link.after.id(owner.key.inbox()));
    let chunk = incoming.record.link().map(|link| (id, before(link)));

    let mut outcome = Outcome { chunk, ..Outcome::default() };
    let Some(form) = incoming.form() else {
        return Outcome { prepared: Prepared::new(&incoming.entry(None)), ..outcome };
    };
    let sealed = incoming.sealed.as_ref().filter(|sealed| sealed.len() <= Hit::MAX_BODY_LEN);
    let prepared = sealed.map(|sealed| {
        let content =
            Content { form, reader: &mut incoming.checked(form, incoming.open(form, sealed)) };
        let max_len = MAX_GROWTH * (incoming.envelope_len + sealed.len());
        Prepared::within(&incoming.entry(Some(form)), content, max_len)
    });
    match prepared {
        Some(Ok(Some(prepared))) => outcome.prepared = prepared,
        Some(Err(error)) => outcome.prepared = incoming.fault(blame(id, form, error)),
        Some(Ok(None)) | None => outcome.unread = Some(incoming),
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
        } else if self.header.text_len().is_some() || self.own_text.is_some() {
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

    /// The same content. If it is a mail's body, it fails at its end unless it is the mail that the
    /// header claims.
    pub(super) fn checked<R: Read>(&self, form: Form, content: R) -> impl Read + use<R> {
        let id = self.record.id();
        let claim = self.record.claim().filter(|_| form == Form::Body);
        let mut hasher = claim.map(|_| MailHasher::default());
        Tap::new(content, move |bytes: &[u8]| match hasher.take_if(|_| bytes.is_empty()) {
            Some(whole) => {
                let is_true = Some(whole.finish().id) == claim;
                if is_true { Ok(()) } else { Err(std::io::Error::other(Error::altered(id))) }
            }
            None => hasher.as_mut().map_or(Ok(()), |hasher| hasher.write_all(bytes)),
        })
    }

    pub(super) fn entry(&self, form: Option<Form>) -> Entry<'_> {
        let record = &self.record;
        let row = Row::Document {
            id: *record.id().as_bytes(),
            body: record.body,
            arrived: self.arrived.as_nanosecond(),
            metadata: record.metadata.to_bytes(),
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
        let flags = [
            (row::MAILS, record.is_filed()),
            (row::NO_MAILS, !record.is_filed()),
            (row::PLACED, record.is_filed() && !record.description().placements.is_empty()),
            (row::COPIES, self.is_copy),
            (row::MERGED, !self.covered.is_empty()),
        ];
        entry.keys.extend(self.covered.iter().map(|&id| row::cover_key(id)));
        entry.keys.extend(super::provenance::key_of(record));
        entry.keys.extend(flags.iter().filter(|(_, has)| *has).map(|(flag, _)| flag.to_vec()));
        entry.document = Some(Document {
            description: record.description(),
            facts: record.facts(),
            content_id: record.content_id().0,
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

pub(super) fn fault_of(error: Error) -> Fault {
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
