//! Answering what a query asks of folders, flags, tags and threads and enrolments, which no record can tell.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use peks_seal::ContentId;
use peks_text::{Query, State};

use super::filing::Filing;
use super::omissions::Omissions;
use super::roster::Roster;
use super::source::Source;
use super::{Hit, Record, SearchOptions};
use crate::Error;

/// A query, with all that it takes to answer its state tests.
pub(super) struct Asking<'q> {
    pub(super) query: &'q Query,
    /// Absent if it has no such test.
    pub(super) filing: Option<Arc<Filing>>,
    /// Absent unless the query or its hits need it.
    pub(super) roster: Option<Arc<Roster>>,
    /// For each test that asks for a thread, the members of that.
    threads: Vec<Option<HashSet<ContentId>>>,
}

impl<'q> Asking<'q> {
    pub(super) fn new(
        query: &'q Query,
        options: &SearchOptions,
        source: &(dyn Source + 'static),
        omissions: &mut Omissions,
    ) -> Result<Self, Error> {
        let needs_roster = query.asks_provenance() || options.provenance;
        let roster = needs_roster.then(|| source.roster(omissions)).transpose()?;
        let mut asking = Self { query, filing: None, roster, threads: Vec::new() };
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
        let roster = self.roster.as_ref().filter(|_| self.query.asks_provenance());
        if self.filing.is_none() && roster.is_none() {
            return Cow::Borrowed(self.query);
        }
        let state = self.filing.as_ref().map(|filing| filing.state_of(record));
        let mut answers = state.map(|state| self.by_state(&state)).unwrap_or_default();
        self.add_threads(record.content_id(), &mut answers);
        let provenance = roster.map(|roster| roster.provenance(record));
        Cow::Owned(self.query.given(answers, provenance.unwrap_or_default()))
    }

    /// The hits of one record, with its provenance if that is known.
    pub(super) fn with_provenance(&self, mut hits: Vec<Hit>) -> Vec<Hit> {
        let provenance = self
            .roster
            .as_ref()
            .zip(hits.first())
            .map(|(roster, hit)| roster.provenance(&hit.record));
        hits.iter_mut().for_each(|hit| hit.provenance = provenance);
        hits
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
