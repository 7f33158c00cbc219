//! Finding the chunks of logs that belong with those at hand.
//!
//! A chunk has a keyword for its log and one for the chunk before it. To a store, each question is
//! a search of the whole inbox. Questions are therefore asked together, and once there have been
//! many, all headers are read instead. The cost is then the inbox's plus the logs', and not their
//! product.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use peks_seal::{Link, Mark, Role};
use peks_text::log::MAX_CHUNK_LEN;

use super::Record;
use super::omissions::Omissions;
use super::source::Source;
use crate::Error;

pub(super) type Chunk = (Arc<Record>, Link);

/// Asks for the chunks to which a mark has a role.
pub(super) type Question = (Role, Mark);

/// The answers that one command has had so far.
pub(super) struct Chunks {
    pub(super) source: Arc<dyn Source>,
    /// Each list is in the order stored.
    answers: HashMap<Question, Vec<Chunk>>,
    /// Every header has been read, so a question that is not listed has no chunks.
    is_complete: bool,
    /// What could not be read on the way. Any of it may be a chunk that was asked for.
    pub(super) omissions: Omissions,
}

impl Chunks {
    pub(super) fn new(source: Arc<dyn Source>) -> Self {
        Self {
            source,
            answers: HashMap::new(),
            is_complete: false,
            omissions: Omissions::default(),
        }
    }

    /// Answers every question from now on, given all the chunks of the inbox.
    pub(super) fn complete(&mut self, all: &[Chunk]) {
        self.answers.clear();
        for chunk in all {
            for question in questions_answered_by(&chunk.1) {
                self.answers.entry(question).or_default().push(chunk.clone());
            }
        }
        self.is_complete = true;
    }

    /// Fetches the answers for these marks, so that [`get`](Self::get) has them.
    pub(super) fn ask(
        &mut self,
        role: Role,
        marks: impl IntoIterator<Item = Mark>,
    ) -> Result<(), Error> {
        let questions = marks.into_iter().map(|mark| (role, mark));
        let open: HashSet<Question> = questions.filter(|q| !self.answers.contains_key(q)).collect();
        if self.is_complete || open.is_empty() {
            return Ok(());
        }
        if !self.source.can_answer(self.answers.len() + open.len()) {
            let all = self.source.chunks(&mut self.omissions)?;
            self.complete(&Vec::from_iter(all.iter().filter_map(as_chunk)));
            return Ok(());
        }
        let found = self.source.answers(&Vec::from_iter(open.clone()), &mut self.omissions)?;
        self.answers.extend(open.iter().map(|question| (*question, Vec::new())));
        let mut seen = HashSet::new();
        for chunk in found.iter().filter(|record| seen.insert(record.id())).filter_map(as_chunk) {
            // The header has the last word, since a server's match is unconfirmed.
            for question in questions_answered_by(&chunk.1).iter().filter(|q| open.contains(q)) {
                self.answers.entry(*question).or_default().push(chunk.clone());
            }
        }
        Ok(())
    }

    /// The answer to a question that has been asked.
    pub(super) fn get(&self, role: Role, mark: Mark) -> &[Chunk] {
        self.answers.get(&(role, mark)).map_or(&[], Vec::as_slice)
    }

    /// Asks what [`successor`](Self::successor) needs to know of these records, all at once.
    pub(super) fn ask_siblings<'r>(
        &mut self,
        records: impl Iterator<Item = &'r Record>,
    ) -> Result<(), Error> {
        let fragments = records.filter_map(Record::link).filter(|link| link.fragment);
        self.ask(Role::After, fragments.map(|link| link.after))
    }

    /// The chunk that supersedes a fragment: the longest at the same offset that begins with the
    /// fragment's bytes. Any other record has none.
    pub(super) fn successor(&mut self, record: &Record) -> Result<Option<Arc<Record>>, Error> {
        let is_fragment = |link: &&Link| link.fragment && record.size() < MAX_CHUNK_LEN as u64;
        let Some(link) = record.link().filter(is_fragment) else { return Ok(None) };
        self.ask(Role::After, [link.after])?;
        let siblings = self.get(Role::After, link.after).iter().map(|(sibling, _)| sibling);
        // No honest chunk is larger, and an index may lack the body of one that is.
        let lengths = record.size() + 1..=MAX_CHUNK_LEN as u64;
        let mut longer: Vec<_> =
            siblings.filter(|s| lengths.contains(&s.size())).cloned().collect();
        if longer.is_empty() {
            return Ok(None);
        }
        longer.sort_by_key(|sibling| std::cmp::Reverse(sibling.size()));

        let Some(bytes) = self.start_of(record, record.size())? else { return Ok(None) };
        for sibling in longer {
            if self.start_of(&sibling, record.size())?.as_ref() == Some(&bytes) {
                return Ok(Some(sibling));
            }
        }
        Ok(None)
    }

    fn start_of(&mut self, record: &Record, len: u64) -> Result<Option<Vec<u8>>, Error> {
        self.source.start_of(record, len, &mut self.omissions)
    }
}

pub(super) fn as_chunk(record: &Arc<Record>) -> Option<Chunk> {
    record.link().map(|link| (record.clone(), *link))
}

pub(super) fn questions_answered_by(link: &Link) -> [Question; 2] {
    [(Role::Root, link.root), (Role::After, link.after)]
}
