//! Answering what a query asks of folders, flags, tags and threads, which no record can tell.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use peks_seal::ContentId;
use peks_text::{Query, State};

use super::Record;
use super::filing::Filing;
use super::omissions::Omissions;
use super::source::Source;
use crate::Error;

/// A query, with all that it takes to answer its state tests.
pub(super) struct Asking<'q> {
    pub(super) query: &'q Query,
    /// Absent if it has no such test.
    pub(super) filing: Option<Arc<Filing>>,
    /// For each test that asks for a thread, the members of that.
    threads: Vec<Option<HashSet<ContentId>>>,
}

impl<'q> Asking<'q> {
    pub(super) fn new(
        query: &'q Query,
        source: &(dyn Source + 'static),
        omissions: &mut Omissions,
    ) -> Result<Self, Error> {
        let mut asking = Self { query, filing: None, threads: Vec::new() };
        for test in query.state_tests() {
            asking.filing = Some(source.filing(omissions)?);
            let members = test.thread().map(|id| match source.thread_of(id, omissions) {
                // The id may be of another of the user's inboxes.
                Err(Error::UnknownId(_)) => Ok(HashSet::new()),
                thread => thread.map(|all| all.iter().map(|record| record.content_id()).collect()),
            });
            asking.threads.push(members.transpose()?);
        }
        Ok(asking)
    }

    /// The query as it stands for one record.
    pub(super) fn of(&self, record: &Record) -> Cow<'q, Query> {
        let Some(filing) = &self.filing else { return Cow::Borrowed(self.query) };
        let state = filing.state_of(record);
        let mut answers = self.by_state(&state);
        self.add_threads(record.content_id(), &mut answers);
        Cow::Owned(self.query.given(answers))
    }

    /// The answers that a state gives, which are all but those on threads.
    pub(super) fn by_state(&self, state: &State) -> Vec<bool> {
        self.query.state_tests().iter().map(|test| test.holds(state)).collect()
    }

    /// Puts in the others.
    pub(super) fn add_threads(&self, id: ContentId, answers: &mut [bool]) {
        for (members, answer) in self.threads.iter().zip(answers) {
            if let Some(members) = members {
                *answer = members.contains(&id);
            }
        }
    }
}
