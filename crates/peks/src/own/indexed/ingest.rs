//! Applying a store's changes to the index, and fetching the content that did not come with them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;
use std::mem;
use std::sync::Arc;

use peks_index::{AddError, Content, Error as IndexError, Form, Prepared, Snapshot, Writer};
use peks_record::RecordId;
use peks_seal::ContentId;
use peks_store::{Change, ChangePage, Error as StoreError, Hit, Presence};
use rayon::prelude::*;

use super::admit::{Admission, Doubted, unwanted_in};
use super::home::{Failure, State};
use super::overlaps::Overlaps;
use super::prepare::{
    Incoming, NO_POSITION, Opening, blame, expired, fault, fault_of, open, prepare,
};
use super::row::{self, Fault, Held, Slot};
use crate::own::audit::memory::Seen;
use crate::own::omissions::Omissions;
use crate::{Error, Owner, Record};

/// What a change counts as towards the limit on downloads, beside its record.
const CHANGE_LEN: u64 = 32;
/// How many bytes of records are opened side by side.
const BATCH_LEN: u64 = 2 << 20;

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
    admission: Admission,
    overlaps: Overlaps,
    /// The signed records that it has removed, which an audit must account for.
    gone: Vec<Seen>,
    documents: u64,
    /// As in the state, with the page under way. One that fails is counted when it comes again.
    downloaded: u64,
}

impl<'a> Ingest<'a> {
    pub(super) fn new(owner: &'a Owner, before: Snapshot, writer: Writer, state: State) -> Self {
        Self {
            owner,
            before,
            writer,
            downloaded: state.downloaded,
            state,
            last_chunks: HashSet::new(),
            admission: Admission::default(),
            overlaps: Overlaps::default(),
            gone: Vec::new(),
            documents: 0,
        }
    }

    /// How many documents have been added.
    pub(super) fn documents(&self) -> u64 {
        self.documents
    }

    pub(super) fn is_due(&self) -> bool {
        self.writer.is_due()
    }

    pub(super) fn publish(&mut self) -> Result<(), Failure> {
        self.remember_gone()?;
        Ok(self.writer.publish(&self.state.to_bytes())?)
    }

    /// Publishes an index that has reached the end of the inbox.
    pub(super) fn finish(mut self) -> Result<(), Failure> {
        self.state.is_kept = true;
        self.state.has_been_current = true;
        self.remember_gone()?;
        Ok(self.writer.finish(&self.state.to_bytes())?)
    }

    /// Notes that the store no longer has the record at a position, and gives that.
    fn note_gone(&mut self, position: u64) -> Result<Option<Arc<Record>>, Failure> {
        let record = Held::at(&self.before, position)?.map(|held| held.record);
        self.gone
            .extend(record.as_deref().filter(|record| record.signed().is_some()).map(Seen::of));
        self.overlaps.removed.insert(position);
        Ok(record)
    }

    fn remember_gone(&mut self) -> Result<(), Error> {
        let gone = mem::take(&mut self.gone);
        self.owner.memory().filter(|_| !gone.is_empty()).map_or(Ok(()), |memory| memory.add(&gone))
    }

    /// Removes records that the store no longer has, for reasons that it has not given.
    pub(super) fn remove_outdated(&mut self, positions: &[u64]) -> Result<(), Failure> {
        let mut chunks = Vec::new();
        for &position in positions {
            let record = self.note_gone(position)?;
            chunks.extend(record.filter(|record| record.link().is_some()).map(|chunk| chunk.id()));
            self.writer.remove(position);
            self.state.holds_deleted = true;
        }
        self.note_those_expired(&chunks)?;
        // A restored store may lack a note of deleted mail, which must then erase nothing.
        if positions.is_empty() { Ok(()) } else { self.look_again() }
    }

    /// Makes `before` the index as it is now. Only what is published can be looked up.
    fn look_again(&mut self) -> Result<(), Failure> {
        self.publish()?;
        self.before = self.owner.index.open()?.ok_or(IndexError::Unusable)?.snapshot;
        Ok(())
    }

    pub(super) fn apply(&mut self, page: ChangePage) -> Result<(), Failure> {
        // Nothing of a page is applied unless all of it can be.
        page.changes.iter().try_for_each(check)?;
        self.count_download(page.changes.iter().map(download_len).sum())?;
        // Of several changes to one position, only the last counts.
        let changes: BTreeMap<_, _> = page.changes.into_iter().map(|c| (position(&c), c)).collect();

        let mut batch = Prepared::default();
        let mut stored = Vec::new();
        for (position, change) in changes {
            if self.state.may_have(position) {
                self.writer.remove(position);
            }
            if matches!(change, Change::Removed { .. }) {
                self.note_gone(position)?;
            }
            match change {
                Change::Stored { order, version, record, .. } => {
                    stored.push((Slot { position, order, version }, record))
                }
                Change::Damaged { id, .. } => {
                    let slot = Slot { position, ..Slot::default() };
                    batch.append(fault(slot, None, id, Fault::Damaged));
                }
                // This cannot wait for the batch: the record may have been put again and deleted.
                Change::Removed { id, has_expired: true, .. } => self.writer.add(expired(id))?,
                Change::Removed { id, .. } => {
                    self.writer.remove_rows_with(&row::expired_key(id));
                    self.state.holds_deleted = true;
                }
                Change::Listed { .. } => unreachable!("the page has been checked"),
            }
            self.state.note_position(position);
        }

        self.writer.add(batch)?;

        // A page is as long as its store likes, so its records are opened a batch at a time.
        let mut batch = Vec::new();
        let mut batch_len = 0;
        for (slot, hit) in stored {
            batch_len += hit_len(&hit);
            batch.push((slot, *hit));
            if batch_len >= BATCH_LEN {
                self.add_records(mem::take(&mut batch))?;
                batch_len = 0;
            }
        }
        self.add_records(batch)?;
        self.state.set_cursor(Some(page.cursor));
        self.state.downloaded = self.downloaded;
        Ok(())
    }

    fn add_records(&mut self, stored: Vec<(Slot, Hit)>) -> Result<(), Failure> {
        let owner = self.owner;
        let mut others = Prepared::default();
        let mut documents = Vec::new();
        for opening in on_all_cores(stored, |(slot, hit)| open(owner, slot, hit)) {
            match opening {
                Opening::Document(incoming) => documents.push(*incoming),
                Opening::Other(prepared, note) => {
                    others.append(prepared);
                    note.map_or(Ok(()), |note| self.remove_deleted(note.deleted_mail(owner)))?;
                }
            }
        }
        self.writer.add(others)?;
        self.documents += documents.len() as u64;

        // These go one at a time, since the text of each may be large.
        let is_incomplete = |incoming: &mut Incoming| incoming.record.metadata.is_incomplete();
        let older: Vec<_> = documents.extract_if(.., is_incomplete).collect();
        self.add_documents(documents)?;
        for mut incoming in older {
            match self.complete(&mut incoming) {
                Ok(()) => self.add_documents(vec![incoming])?,
                Err(error) => self.add_fault(error, &incoming)?,
            }
        }
        Ok(())
    }

    /// Fetches a large mail of the first release.
    fn complete(&mut self, incoming: &mut Incoming) -> Result<(), Error> {
        let Incoming { record, header, .. } = incoming;
        self.count_download(record.size())?;
        let text = record.complete(self.owner.body(record.id(), header, None)?)?;
        incoming.own_text = text.filter(|_| header.text_len().is_none());
        Ok(())
    }

    fn add_documents(&mut self, mut documents: Vec<Incoming>) -> Result<(), Failure> {
        let owner = self.owner;
        for covered in self.overlaps.sift(&self.before, &mut documents)? {
            self.writer.remove(covered);
        }
        let verdict = self.admission.admit(owner, &self.before, &mut documents)?;
        self.erase(&verdict.unwanted)?;

        let mut batch = Prepared::default();
        let mut unread = Vec::new();
        let mut chunks = Vec::new();
        for outcome in on_all_cores(documents, |incoming| prepare(owner, incoming)) {
            batch.append(outcome.prepared);
            unread.extend(outcome.unread);
            chunks.extend(outcome.chunk);
        }
        self.writer.add(batch)?;
        unread.into_iter().try_for_each(|incoming| self.add_unread(&incoming))?;
        verdict.doubted.into_iter().try_for_each(|doubted| self.check(doubted))?;
        self.explain_gaps(&chunks)
    }

    /// Puts a fault in the place of a record that is not the mail that it claims to be.
    fn check(&mut self, Doubted { slot, id, size, claim }: Doubted) -> Result<(), Failure> {
        self.count_download(size)?;
        let Err(error) = self.owner.check_claim(id, claim) else { return Ok(()) };
        let fault = self.fault_for(error, id)?.map(|error| fault(slot, None, id, fault_of(error)));
        self.writer.remove(slot.position);
        Ok(self.writer.add(fault.unwrap_or_default())?)
    }

    /// Removes the copies of mails that the owner has deleted on a device that did not know them.
    fn remove_deleted(&mut self, ids: &[ContentId]) -> Result<(), Failure> {
        if self.admission.add_deletions(self.owner, &self.before, ids)? {
            self.look_again()?;
        }
        let unwanted = unwanted_in(&self.before, ids)?;
        self.erase(&Vec::from_iter(unwanted.iter().map(|(_, record)| record.id())))?;
        for (position, _) in &unwanted {
            self.writer.remove(*position);
            self.state.holds_deleted = true;
        }
        Ok(())
    }

    /// The index will not meet these again, so a failure that may pass fails the page. A store that
    /// cannot be changed at all can still be searched.
    fn erase(&self, unwanted: &[RecordId]) -> Result<(), Failure> {
        match self.owner.erase_unwanted(unwanted) {
            Err(error) if error.is_temporary() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Adds a document as its content is read, which may have to be fetched.
    fn add_unread(&mut self, incoming: &Incoming) -> Result<(), Failure> {
        match self.fetch_and_add(incoming) {
            Err(Failure::Other(error)) => self.add_fault(error, incoming),
            outcome => outcome,
        }
    }

    fn add_fault(&mut self, error: Error, incoming: &Incoming) -> Result<(), Failure> {
        let fault = self.fault_for(error, incoming.record.id())?.map(|error| incoming.fault(error));
        Ok(self.writer.add(fault.unwrap_or_default())?)
    }

    /// What is wrong with a record that could not be read, or nothing if it has just been deleted.
    /// It fails if the record is not to blame.
    fn fault_for(&self, error: Error, id: RecordId) -> Result<Option<Error>, Error> {
        let mut omissions = Omissions::default();
        omissions.tolerate::<()>(self.owner, id, Err(error))?;
        Ok(omissions.into_result().err())
    }

    fn fetch_and_add(&mut self, incoming: &Incoming) -> Result<(), Failure> {
        let Incoming { record, header, .. } = incoming;
        let id = record.id();
        if let Some(text) = &incoming.own_text {
            return self.stream(incoming, Form::Text, &mut &text[..]);
        }
        if let Some((form, sealed)) = incoming.form().zip(incoming.sealed.as_ref()) {
            return self.stream(incoming, form, &mut incoming.open(form, sealed));
        }
        if incoming.form() == Some(Form::Text) {
            self.count_download(header.text_len().unwrap_or(0))?;
            return self.stream(incoming, Form::Text, &mut &self.owner.fetch_text(id, header)?[..]);
        }
        self.count_download(record.size())?;
        self.stream(incoming, Form::Body, &mut self.owner.body(id, header, None)?)
    }

    fn stream(
        &mut self,
        incoming: &Incoming,
        form: Form,
        reader: &mut dyn Read,
    ) -> Result<(), Failure> {
        let reader = &mut incoming.checked(form, reader);
        let added =
            self.writer.add_streaming(&incoming.entry(Some(form)), Content { form, reader });
        added.map_err(|error| match error {
            AddError::Content(error) => blame(incoming.record.id(), form, error).into(),
            AddError::Index(error) => error.into(),
        })
    }

    /// Asks why new chunks come after ones that the index has never had. A listing could ask, but
    /// which logs it lists depends on its query.
    fn explain_gaps(&mut self, chunks: &[(RecordId, Option<RecordId>)]) -> Result<(), Failure> {
        self.last_chunks.extend(chunks.iter().map(|(id, _)| id));
        let mut missing = Vec::new();
        // A fragment and the chunk that finishes it come after the same one.
        for before in BTreeSet::from_iter(chunks.iter().filter_map(|(_, before)| *before)) {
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
        let len = self.downloaded.saturating_add(len);
        if len > self.owner.options.download_limit {
            return Err(Error::TooLargeToIndex { len });
        }
        self.downloaded = len;
        Ok(())
    }
}

/// One new mail should not pay for starting the pool's threads.
fn on_all_cores<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    // With it may come the note of its folder.
    if items.len() <= 2 {
        items.into_iter().map(work).collect()
    } else {
        items.into_par_iter().map(work).collect()
    }
}

/// Refuses a change that no honest feed has.
fn check(change: &Change) -> Result<(), StoreError> {
    let fault = match change {
        Change::Listed { .. } => "listed a record that it was asked to send",
        // Its row could not be told from those of expired records.
        _ if position(change) == NO_POSITION => "gave a record no position",
        _ => return Ok(()),
    };
    Err(StoreError::Broken(format!("the store {fault}; tell its operator")))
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
    hit_len(record)
}

fn hit_len(record: &Hit) -> u64 {
    let parts = [&record.body, &record.text].into_iter().flatten().map(Vec::len);
    (record.envelope.encoded_len() + parts.sum::<usize>()) as u64
}
