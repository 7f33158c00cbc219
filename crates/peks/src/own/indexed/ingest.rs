//! From a page of changes to the index: opening each record, and keeping what searches need of it.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use jiff::Timestamp;
use peks_index::{AddError, Content, Document, Entry, Form, Prepared, Snapshot, Writer};
use peks_record::{Header, RecordId};
use peks_store::{Change, ChangePage, Hit, Presence};
use peks_text::Format;
use peks_text::log::MAX_CHUNK_LEN;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::home::{Failure, State};
use super::row::{self, Fault, Held, Row, Slot};
use crate::own::chunks::questions_answered_by;
use crate::own::omissions::Omissions;
use crate::{Error, Owner, Record};

/// What a change counts as towards the limit on downloads, beside its record.
const CHANGE_LEN: u64 = 32;
/// Rows for expired records stand here. A store's positions begin at 1.
const NO_POSITION: u64 = 0;

/// One update's work on the index.
///
/// If a page fails, the state stays before that page, and what has been added of it is removed when
/// the page is applied again. So the index may be published after any page, applied or failed.
pub(super) struct Ingest<'a> {
    owner: &'a Owner,
    /// The index as it was before this update.
    before: Snapshot,
    writer: Writer,
    state: State,
    /// The chunks that this update has added, and no chunk after them yet.
    last_chunks: HashSet<RecordId>,
    documents: u64,
}

/// A document whose header is open.
struct Opened {
    slot: Slot,
    arrived: Timestamp,
    record: Record,
    header: Header,
}

/// What has become of a record without a call to the store.
#[derive(Default)]
struct Outcome {
    prepared: Prepared,
    /// A document whose content must still be fetched.
    unread: Option<Box<Opened>>,
    is_document: bool,
    /// For a chunk of a log, its id and that of the chunk before it, if there was one.
    chunk: Option<(RecordId, Option<RecordId>)>,
}

impl<'a> Ingest<'a> {
    pub(super) fn new(owner: &'a Owner, before: Snapshot, writer: Writer, state: State) -> Self {
        Self { owner, before, writer, state, last_chunks: HashSet::new(), documents: 0 }
    }

    /// How many documents have been added.
    pub(super) fn documents(&self) -> u64 {
        self.documents
    }

    pub(super) fn is_due(&self) -> bool {
        self.writer.is_due()
    }

    pub(super) fn publish(&mut self) -> Result<(), Failure> {
        Ok(self.writer.publish(&self.state.to_bytes())?)
    }

    /// Publishes an index that has reached the end of the inbox.
    pub(super) fn finish(mut self) -> Result<(), Failure> {
        self.state.is_kept = true;
        self.state.has_been_current = true;
        Ok(self.writer.finish(&self.state.to_bytes())?)
    }

    /// Removes records that the store no longer has, for reasons that it has not given.
    pub(super) fn remove_outdated(&mut self, positions: &[u64]) -> Result<(), Failure> {
        let mut chunks = Vec::new();
        for &position in positions {
            let record = Held::at(&self.before, position)?.map(|held| held.record);
            chunks.extend(record.filter(|record| record.link().is_some()).map(|chunk| chunk.id()));
            self.writer.remove(position);
            self.state.holds_deleted = true;
        }
        self.note_those_expired(&chunks)
    }

    pub(super) fn apply(&mut self, page: ChangePage) -> Result<(), Failure> {
        self.count_download(page.changes.iter().map(download_len).sum())?;
        // Of several changes to one position, only the last counts.
        let changes: BTreeMap<_, _> = page.changes.into_iter().map(|c| (position(&c), c)).collect();

        let mut batch = Prepared::default();
        let mut stored = Vec::new();
        for (position, change) in changes {
            if self.state.may_have(position) {
                self.writer.remove(position);
            }
            match change {
                Change::Stored { order, version, record, .. } => {
                    stored.push((Slot { position, order, version }, record))
                }
                Change::Damaged { id, .. } => batch.append(fault(
                    Slot { position, ..Slot::default() },
                    None,
                    id,
                    Fault::Damaged,
                )),
                Change::Removed { id, has_expired: true, .. } => batch.append(expired(id)),
                Change::Removed { id, .. } => {
                    self.writer.remove_rows_with(&row::expired_key(id));
                    self.state.holds_deleted = true;
                }
                Change::Listed { .. } => {
                    let fault = "the store listed a record that it was asked to send";
                    return Err(peks_store::Error::Broken(fault.into()).into());
                }
            }
            self.state.note_position(position);
        }

        let owner = self.owner;
        let open = |(slot, hit): (Slot, Box<Hit>)| open(owner, slot, *hit);
        // One new mail should not pay for starting the pool's threads.
        let outcomes: Vec<_> = if stored.len() == 1 {
            stored.into_iter().map(open).collect()
        } else {
            stored.into_par_iter().map(open).collect()
        };
        let mut unread = Vec::new();
        let mut chunks = Vec::new();
        for outcome in outcomes {
            batch.append(outcome.prepared);
            unread.extend(outcome.unread);
            chunks.extend(outcome.chunk);
            self.documents += u64::from(outcome.is_document);
        }
        self.writer.add(batch)?;
        unread.into_iter().try_for_each(|opened| self.add_unread(&opened))?;
        self.explain_gaps(&chunks)?;
        self.state.set_cursor(Some(page.cursor));
        Ok(())
    }

    /// Fetches a document's content, and adds it as it comes.
    fn add_unread(&mut self, opened: &Opened) -> Result<(), Failure> {
        let id = opened.record.id();
        let error = match self.fetch_and_add(opened) {
            Err(Failure::Other(error)) => error,
            outcome => return outcome,
        };
        let mut omissions = Omissions::default();
        omissions.tolerate::<()>(self.owner, id, Err(error))?;
        // With no omission, it has been deleted meanwhile.
        let Err(error) = omissions.into_result() else { return Ok(()) };
        Ok(self.writer.add(opened.fault(error))?)
    }

    fn fetch_and_add(&mut self, opened: &Opened) -> Result<(), Failure> {
        let Opened { record, header, .. } = opened;
        let owner = self.owner;
        let id = record.id();
        let text = if opened.form() == Some(Form::Text) {
            self.count_download(header.text_len().unwrap_or(0))?;
            Some(owner.fetch_text(id, header)?)
        } else if record.description().format == Format::Mail && !is_chunk(record) {
            // A large mail that came without a text part, as the first release sent them, gets one
            // here. Its attachments then stay out of the index.
            self.count_download(record.size())?;
            let body = owner.body(id, header, None)?;
            peks_text::text_part_of(record.description(), body).map_err(Error::body(id))?
        } else {
            None
        };

        let (form, mut reader): (_, Box<dyn Read>) = match &text {
            Some(text) => (Form::Text, Box::new(&text[..])),
            None => {
                self.count_download(record.size())?;
                (Form::Body, Box::new(owner.body(id, header, None)?))
            }
        };
        let content = Content { form, reader: &mut reader };
        self.writer.add_streaming(&opened.entry(Some(form)), content).map_err(|error| match error {
            AddError::Content(error) => blame(id, form, error).into(),
            AddError::Index(error) => error.into(),
        })
    }

    /// Asks why new chunks come after ones that the index has never had. A listing could ask, but
    /// which logs it lists depends on its query.
    fn explain_gaps(&mut self, chunks: &[(RecordId, Option<RecordId>)]) -> Result<(), Failure> {
        self.last_chunks.extend(chunks.iter().map(|(id, _)| id));
        let mut missing = Vec::new();
        for before in chunks.iter().filter_map(|(_, before)| *before) {
            let is_known = self.last_chunks.remove(&before)
                || self.before.count_with(&row::id_key(before.as_bytes()))? > 0;
            if !is_known {
                missing.push(before);
            }
        }
        self.note_those_expired(&missing)
    }

    fn note_those_expired(&mut self, ids: &[RecordId]) -> Result<(), Failure> {
        let presences = self.owner.store()?.presence_of_ids(self.owner.key.inbox(), ids)?;
        for (&id, presence) in ids.iter().zip(presences) {
            if presence == Presence::Expired {
                self.writer.add(expired(id))?;
            }
        }
        Ok(())
    }

    /// Refuses a download that would take an index for which nobody has asked past the limit.
    fn count_download(&mut self, len: u64) -> Result<(), Error> {
        if self.state.is_kept {
            return Ok(());
        }
        let len = self.state.downloaded.saturating_add(len);
        if len > self.owner.options.download_limit {
            return Err(Error::TooLargeToIndex { len });
        }
        self.state.downloaded = len;
        Ok(())
    }
}

impl Owner {
    /// The plaintext of a record's text part.
    fn fetch_text(&self, id: RecordId, header: &Header) -> Result<Zeroizing<Vec<u8>>, Error> {
        self.with_current_header(id, header, |header| {
            let sealed = self.store()?.text(self.key.inbox(), id)?;
            let mut text = Zeroizing::new(Vec::with_capacity(sealed.len()));
            header.text(&sealed[..]).read_to_end(&mut text).map_err(Error::text(id))?;
            Ok(text)
        })
    }
}

/// Does all that can be done for a record without a call to the store.
fn open(owner: &Owner, slot: Slot, hit: Hit) -> Outcome {
    let Hit { envelope, arrived, body, text, .. } = hit;
    let id = envelope.preamble.id;
    if envelope.preamble.kind.is_note() {
        let row = Row::Note { arrived: arrived.as_nanosecond(), envelope: envelope.to_bytes() };
        return Outcome { prepared: bare(&row.entry(slot, arrived)), ..Outcome::default() };
    }
    let opened = match owner.open(&envelope, Some(arrived)) {
        Ok((record, header)) => Opened { slot, arrived, record, header },
        Err(error) => {
            let prepared = fault(slot, Some(arrived), id, fault_of(error));
            return Outcome { prepared, ..Outcome::default() };
        }
    };
    let before =
        |link: &peks_seal::Link| (link.offset > 0).then(|| link.after.id(owner.key.inbox()));
    let chunk = opened.record.link().map(|link| (id, before(link)));

    let prepare = |form, reader: &mut dyn Read| {
        let prepared = Prepared::new(&opened.entry(Some(form)), Some(Content { form, reader }));
        prepared.unwrap_or_else(|error| opened.fault(blame(id, form, error)))
    };
    let prepared = match (opened.form(), body, text) {
        (None, ..) => bare(&opened.entry(None)),
        (Some(Form::Body), Some(body), _) => {
            prepare(Form::Body, &mut opened.header.body(&body[..]))
        }
        (Some(Form::Text), _, Some(text)) => {
            prepare(Form::Text, &mut opened.header.text(&text[..]))
        }
        _ => {
            let unread = Some(Box::new(opened));
            return Outcome { unread, is_document: true, chunk, ..Outcome::default() };
        }
    };
    Outcome { prepared, unread: None, is_document: true, chunk }
}

impl Opened {
    /// What the index needs of its content.
    fn form(&self) -> Option<Form> {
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

    fn entry(&self, form: Option<Form>) -> Entry<'_> {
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

    fn fault(&self, error: Error) -> Prepared {
        fault(self.slot, Some(self.arrived), self.record.id(), fault_of(error))
    }
}

/// Whether a search may compare a record's bytes with a fragment's. It could not fetch them then,
/// so the index keeps them, whatever the record's sender says that they are.
fn is_chunk(record: &Record) -> bool {
    record.link().is_some() && record.size() <= MAX_CHUNK_LEN as u64
}

fn blame(id: RecordId, form: Form, error: std::io::Error) -> Error {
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
fn fault(slot: Slot, arrived: Option<Timestamp>, id: RecordId, fault: Fault) -> Prepared {
    let row = Row::Fault { id: *id.as_bytes(), fault };
    bare(&row.entry(slot, arrived.unwrap_or(Timestamp::MAX)))
}

fn expired(id: RecordId) -> Prepared {
    bare(&Entry { position: NO_POSITION, keys: vec![row::expired_key(id)], ..Entry::default() })
}

fn bare(entry: &Entry<'_>) -> Prepared {
    Prepared::new(entry, None).expect("only content can fail to be read")
}

fn position(change: &Change) -> u64 {
    match *change {
        Change::Stored { position, .. }
        | Change::Listed { position, .. }
        | Change::Damaged { position, .. }
        | Change::Removed { position, .. } => position,
    }
}

fn download_len(change: &Change) -> u64 {
    let Change::Stored { record, .. } = change else { return CHANGE_LEN };
    let parts = [&record.body, &record.text].into_iter().flatten().map(Vec::len);
    (record.envelope.encoded_len() + parts.sum::<usize>()) as u64
}
