//! From drafts to stored records: what the store lacks, in batches or as a stream, and the count of it.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::rc::Rc;

use peks_seal::{Draft, Mark};
use peks_store::Presence;
use peks_text::Description;
use peks_text::extract::Extracted;

use super::conveyor::{Conveyor, Receipt, Small, Text};
use super::extract::{Body, needs_extracting};
use super::versions::Version;
use super::{Event, Report, Sender, if_deleted};
use crate::Error;
use crate::place::{IDS_A_CALL, one_for_each};

/// A body of this length or more streams by itself.
pub(crate) const MAX_BATCHED_LEN: u64 = 1 << 20;
/// This bounds the memory that it takes to notice two versions of a file in one put.
const MAX_UNFLUSHED: usize = 1 << 16;
/// What a batch would take if every other byte began a new word. Real ones take a fifth of it.
const BATCH_BOUND: usize = 32 << 20;
/// A document's length says little of its text's, so a batch has at most this many documents.
const DOCUMENTS_A_BATCH: usize = 32;

/// The caller's function, shared by all that reports to it on this thread.
#[derive(Clone)]
pub(crate) struct Progress<'a>(Rc<RefCell<Listener<'a>>>);

type Listener<'a> = &'a mut dyn FnMut(Event<'_>);

impl Progress<'_> {
    pub(crate) fn tell(&self, event: Event<'_>) {
        self.0.borrow_mut()(event);
    }
}

/// Stores records in the order given, leaving out those that the store has.
pub(crate) struct Uploader<'a> {
    pub(crate) sender: &'a Sender,
    pub(crate) progress: Progress<'a>,
    /// For the marks of files that have been added and not yet asked about, which file each is of.
    origins: HashMap<Mark, Mark>,
    /// For the marks of such mails, those by which the first release may have stored them.
    former_marks: HashMap<Mark, Vec<Mark>>,
    /// The files of which a version has been added since the last flush.
    unflushed: HashSet<Mark>,
    again: bool,
    /// The length of all input, until the cost has been estimated from it.
    total: Option<u64>,
    batch: Vec<(Draft, Small)>,
    batch_bound: usize,
    conveyor: Conveyor,
    pub(super) report: Report,
}

impl<'a> Uploader<'a> {
    pub(crate) fn new(
        sender: &'a Sender,
        again: bool,
        total: Option<u64>,
        progress: &'a mut dyn FnMut(Event<'_>),
    ) -> Self {
        Self {
            sender,
            progress: Progress(Rc::new(RefCell::new(progress))),
            origins: HashMap::new(),
            former_marks: HashMap::new(),
            unflushed: HashSet::new(),
            again,
            total,
            batch: Vec::new(),
            batch_bound: 0,
            conveyor: Conveyor::default(),
            report: Report::default(),
        }
    }

    pub(crate) fn add(&mut self, draft: Draft, bytes: Vec<u8>) -> Result<(), Error> {
        self.add_extracted(draft, bytes, None)
    }

    /// Like [`add`](Self::add), with its text if that has been extracted before.
    pub(crate) fn add_extracted(
        &mut self,
        draft: Draft,
        bytes: Vec<u8>,
        extracted: Option<Extracted>,
    ) -> Result<(), Error> {
        let description = &draft.description;
        let len = bytes.len() + extracted.as_ref().map_or(0, |extracted| extracted.text.len());
        let text_len = if description.keywords_only { 0 } else { len + description.name.len() };
        // A word takes at least one byte, and another to part it from the next.
        let words = (text_len + description.keywords.concat().len()) / 2 + 1;
        let suite = self.sender.key.suite();
        let text = match extracted {
            Some(extracted) => Text::Extracted(extracted),
            None if needs_extracting(description, &bytes) => Text::ToExtract,
            None => Text::InBody,
        };
        self.batch_bound += match text {
            Text::ToExtract => BATCH_BOUND / DOCUMENTS_A_BATCH,
            _ => len + suite.ciphertext_len(words.min(suite.max_keywords())),
        };
        self.batch.push((draft, Small { bytes, text }));
        if self.batch_bound >= BATCH_BOUND { self.send_batch() } else { Ok(()) }
    }

    /// Says which file the record that is added next is a version of.
    pub(super) fn set_origin(&mut self, mark: Mark, origin: Mark) -> Result<(), Error> {
        // The store must have a file's earlier version before it is asked about the next, or a
        // return to that version would pass for a new one.
        if self.unflushed.contains(&origin) || self.unflushed.len() >= MAX_UNFLUSHED {
            self.flush()?;
        }
        self.unflushed.insert(origin);
        self.origins.insert(mark, origin);
        Ok(())
    }

    /// Says that the mail which is added next may be in the store under another mark.
    pub(super) fn set_former_mark(&mut self, mark: Mark, former: Mark) {
        self.former_marks.entry(mark).or_default().push(former);
    }

    /// Streams one record, after all that came before it. Its body is prepared only if it is needed.
    pub(crate) fn add_large<'b>(
        &mut self,
        mut draft: Draft,
        prepare: impl FnOnce(&mut Description) -> io::Result<Body<'b>>,
    ) -> Result<(), Error> {
        if !self.lacks(&draft)? {
            return Ok(());
        }
        let body = prepare(&mut draft.description).map_err(Error::file(&draft.description.name))?;
        self.stream(draft, body)
    }

    /// Whether a record needs storing, once all before it is stored. If not, it is counted.
    pub(super) fn lacks(&mut self, draft: &Draft) -> Result<bool, Error> {
        self.flush()?;
        Ok(!self.missing(vec![(draft.clone(), ())])?.is_empty())
    }

    /// Streams a record that the store [lacks](Self::lacks).
    pub(super) fn stream(&mut self, draft: Draft, body: Body<'_>) -> Result<(), Error> {
        self.flush()?;
        // A body this large outweighs its keywords, so its record is about as long as it is.
        self.estimate_cost(1, 1);
        let store = &self.sender.store;
        let if_deleted = if_deleted(self.again);
        let (facts, before) = self
            .sender
            .sealing()
            .seal_and_upload(&draft, body, |record| store.put(record, if_deleted))?;
        self.count(vec![Receipt { draft, facts, lines: 0 }], before)
    }

    /// Those of the drafts that need storing. The others are counted.
    pub(crate) fn missing<T>(&mut self, drafts: Vec<(Draft, T)>) -> Result<Vec<(Draft, T)>, Error> {
        self.sender.introduce()?;
        let presences = self.presences(drafts.iter().map(|(draft, _)| draft.mark).collect())?;
        let mut missing = Vec::new();
        let mut seen = HashSet::new();
        let mut versions = Vec::new();
        for ((draft, content), presence) in drafts.into_iter().zip(presences) {
            // One mail may lie in several folders.
            let is_repeat =
                !seen.insert(draft.mark) && (self.again || presence == Presence::Absent);
            let is_missing =
                self.needs(&draft, if is_repeat { Presence::Stored } else { presence });
            let was_stored = presence == Presence::Stored;
            // A version that stays deleted changes nothing among those that can be exported.
            if let Some(origin) = self.origins.remove(&draft.mark)
                && (is_missing || was_stored)
            {
                versions.push(Version { origin, mark: draft.mark, was_stored });
            }
            if is_missing {
                missing.push((draft, content));
            }
        }
        let recorded = self.sender.versions().record(versions);
        if let Err(error) = recorded {
            self.progress.tell(Event::Unremembered(&error));
        }
        Ok(missing)
    }

    /// What the store has under each mark, or else under the former marks of that mail.
    fn presences(&mut self, marks: Vec<Mark>) -> Result<Vec<Presence>, Error> {
        let mut presences = self.sender.presence(marks.iter().copied())?;
        let mut formers = Vec::new();
        for (&mark, &presence) in marks.iter().zip(&presences) {
            let of_mail = self.former_marks.remove(&mark).filter(|_| presence == Presence::Absent);
            formers.extend(of_mail.into_iter().flatten().map(|former| (mark, former)));
        }
        let found = self.sender.presence(formers.iter().map(|&(_, former)| former))?;
        let mut by_mark = HashMap::new();
        for ((mark, _), presence) in formers.into_iter().zip(found) {
            if presence == Presence::Stored
                || presence != Presence::Absent && !by_mark.contains_key(&mark)
            {
                by_mark.insert(mark, presence);
            }
        }
        for (mark, presence) in marks.iter().zip(&mut presences) {
            *presence = by_mark.get(mark).copied().unwrap_or(*presence);
        }

        // Such a mail must stay deleted when it moves, and so has another former mark.
        by_mark.retain(|_, presence| *presence == Presence::Deleted && !self.again);
        self.sender.withdraw(&Vec::from_iter(by_mark.into_keys()))?;
        Ok(presences)
    }

    /// Notes the failure of one input, so that the put can go on. A store's failure ends it.
    pub(super) fn tolerate(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        match outcome {
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => self.fail(error),
            Ok(()) => {}
        }
        Ok(())
    }

    pub(crate) fn fail(&mut self, error: Error) {
        self.progress.tell(Event::Failed(&error));
        self.report.failures.push(error);
    }

    /// Counts work that was done for this put by other means.
    pub(crate) fn count_also(&mut self, report: Report) {
        report.failures.iter().for_each(|error| self.progress.tell(Event::Failed(error)));
        self.report = std::mem::take(&mut self.report).merge(report);
    }

    /// Waits until everything is stored.
    pub(crate) fn finish(mut self) -> Result<Report, Error> {
        self.flush()?;
        let published = self.sender.versions().publish(self.sender);
        match published {
            Err(error @ Error::File { .. }) => self.progress.tell(Event::Unremembered(&error)),
            other => other?,
        }
        Ok(std::mem::take(&mut self.report))
    }

    /// Waits until all that has been added is stored.
    pub(super) fn flush(&mut self) -> Result<(), Error> {
        self.unflushed.clear();
        self.send_batch()?;
        while self.await_batch()? {}
        Ok(())
    }

    fn send_batch(&mut self) -> Result<(), Error> {
        self.batch_bound = 0;
        let batch = std::mem::take(&mut self.batch);
        let batch = self.missing(batch)?;
        if !batch.is_empty() {
            if self.conveyor.is_full() {
                self.await_batch()?;
            }
            self.conveyor.start(self.sender, if_deleted(self.again), batch);
        }
        Ok(())
    }

    /// Counts the oldest batch once it is stored, and says whether there was one.
    fn await_batch(&mut self) -> Result<bool, Error> {
        let Some(landed) = self.conveyor.next()? else { return Ok(false) };
        landed.failures.into_iter().for_each(|error| self.fail(error));
        if !landed.receipts.is_empty() {
            self.estimate_cost(landed.body_len, landed.sealed_len as usize);
        }
        self.count(landed.receipts, landed.before).map(|()| true)
    }

    fn estimate_cost(&mut self, body_len: usize, sealed_len: usize) {
        if let Some(total) = self.total.take() {
            let expansion = sealed_len as f64 / body_len.max(1) as f64;
            self.progress.tell(Event::Cost((total as f64 * expansion) as u64));
        }
    }

    /// Whether a record of this presence is to be stored. If not, it is counted.
    fn needs(&mut self, draft: &Draft, presence: Presence) -> bool {
        match presence {
            Presence::Stored => self.report.unchanged += 1,
            Presence::Deleted if !self.again => {
                self.report.deleted += 1;
                let id = draft.mark.id(self.sender.key.inbox());
                self.progress.tell(Event::Deleted(id, &draft.description));
            }
            Presence::Expired if !self.again => self.report.expired += 1,
            Presence::Deleted | Presence::Expired | Presence::Absent => return true,
        }
        false
    }

    fn count(&mut self, receipts: Vec<Receipt>, before: Vec<Presence>) -> Result<(), Error> {
        let before = one_for_each(receipts.len(), before)?;
        for (Receipt { draft, facts, lines }, before) in receipts.into_iter().zip(before) {
            // Another put may have stored it, or the owner deleted it, since the store was asked.
            if !self.needs(&draft, before) {
                continue;
            }
            self.report.count(&draft, &facts, lines);
            let id = draft.mark.id(self.sender.key.inbox());
            self.progress.tell(Event::Stored(id, &draft.description, &facts));
        }
        Ok(())
    }
}

impl Sender {
    /// Asks the store about the records with these marks.
    pub(crate) fn presence(
        &self,
        marks: impl Iterator<Item = Mark>,
    ) -> Result<Vec<Presence>, Error> {
        self.store.presence_of(self.key.inbox(), marks)
    }

    /// Retires any number of marks at the store. For none, it makes no call.
    pub(crate) fn withdraw(&self, marks: &[Mark]) -> Result<(), Error> {
        let inbox = self.key.inbox();
        for marks in marks.chunks(IDS_A_CALL) {
            let ids: Vec<_> = marks.iter().map(|mark| mark.id(inbox)).collect();
            self.store.withdraw(inbox, &ids)?;
        }
        Ok(())
    }
}
