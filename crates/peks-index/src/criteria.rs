//! The units that meet each criterion of a query. `peks-text` combines them.

use std::collections::BTreeSet;

use peks_text::{Criterion, Date, Provenance, Sets};

use crate::doc_set::DocSet;
use crate::error::{Error, Result};
use crate::schema::{DATE, Key};
use crate::{Snapshot, phrase};

/// What only an owner can tell of records, each by their positions.
#[derive(Default)]
pub struct Answers {
    /// For each of a query's [state tests](peks_text::Query::state_tests), those for which it holds.
    pub states: Vec<BTreeSet<u64>>,
    /// Those that are [verified](Provenance::Verified).
    pub verified: BTreeSet<u64>,
    /// Those that only [claim](Provenance::Claimed) their source.
    pub claimed: BTreeSet<u64>,
}

impl Snapshot {
    /// The positions of the records that name a [source](peks_text::Description::searched_source).
    pub fn positions_from(&self, source: &str) -> Result<BTreeSet<u64>> {
        self.checked(|| self.positions_of(&self.docs_with(Key::Source(source))?))
    }
}

pub(crate) struct Units<'s> {
    snapshot: &'s Snapshot,
    units: DocSet,
    shared: DocSet,
    answers: &'s Answers,
}

impl<'s> Units<'s> {
    pub(crate) fn new(snapshot: &'s Snapshot, answers: &'s Answers) -> Result<Self> {
        let units = snapshot.docs_with(Key::Unit)?;
        Ok(Self { snapshot, units, shared: snapshot.docs_with(Key::Shared)?, answers })
    }

    fn dated_within(&self, docs: &DocSet, (first, last): (Date, Date)) -> Result<DocSet> {
        let range = first.seconds()..=last.seconds();
        self.snapshot.filter(docs, DATE, |date| range.contains(&date))
    }

    /// The units among some docs, and those that the shared ones among them count for.
    fn units_for(&self, docs: DocSet) -> Result<DocSet> {
        let shared = self.shared.clone().and(&docs);
        let own = docs.and(&self.units);
        if shared.is_empty() {
            return Ok(own);
        }
        let positions = self.snapshot.positions_of(&shared)?;
        Ok(own.or(&self.snapshot.docs_at(&self.units, &positions)?))
    }
}

impl Sets for Units<'_> {
    type Set = DocSet;
    type Error = Error;

    fn all(&self) -> DocSet {
        self.units.clone()
    }

    fn meeting(&self, criterion: Criterion<'_>) -> Result<DocSet> {
        let snapshot = self.snapshot;
        self.units_for(match criterion {
            Criterion::Words(words) => {
                snapshot.docs(|_, segment, docs| phrase::mark(segment, words, docs))?
            }
            Criterion::Dates(range) => {
                let dated = self.all().without(&snapshot.docs_with(Key::Undated)?);
                let instants = snapshot.docs_with(Key::Instant)?.and(&dated);
                let as_written = self.dated_within(&dated.without(&instants), range.local)?;
                as_written.or(&self.dated_within(&instants, range.utc)?)
            }
            Criterion::Mail => snapshot.docs_with(Key::Mail)?,
            Criterion::Attachment => snapshot.docs_with(Key::Attachment)?,
            Criterion::MessageId(id) => snapshot.docs_with(Key::MessageId(id))?,
            Criterion::State(index) => snapshot
                .docs_at(&self.units, self.answers.states.get(index).unwrap_or(&BTreeSet::new()))?,
            Criterion::Source { folded, is_prefix: true } => {
                snapshot.docs_with_start(Key::Source(folded))?
            }
            Criterion::Source { folded, .. } => snapshot.docs_with(Key::Source(folded))?,
            Criterion::Provenance(Provenance::Verified) => {
                snapshot.docs_at(&self.units, &self.answers.verified)?
            }
            Criterion::Provenance(_) => snapshot.docs_at(&self.units, &self.answers.claimed)?,
            Criterion::FirstRules => snapshot.docs_with(Key::FirstRules)?,
            Criterion::Unindexed => snapshot.docs_with(Key::Unindexed)?,
        })
    }

    fn intersection(left: DocSet, right: &DocSet) -> DocSet {
        left.and(right)
    }

    fn union(left: DocSet, right: &DocSet) -> DocSet {
        left.or(right)
    }

    fn difference(left: DocSet, right: &DocSet) -> DocSet {
        left.without(right)
    }
}
