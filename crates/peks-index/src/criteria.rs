//! The units that meet each criterion of a query. `peks-text` combines them.

use peks_text::{Criterion, Sets};

use crate::doc_set::DocSet;
use crate::error::{Error, Result};
use crate::schema::{DATE, Key};
use crate::{Snapshot, phrase};

pub(crate) struct Units<'s> {
    snapshot: &'s Snapshot,
    units: DocSet,
    shared: DocSet,
}

impl<'s> Units<'s> {
    pub(crate) fn new(snapshot: &'s Snapshot) -> Result<Self> {
        let units = snapshot.docs_with(Key::Unit)?;
        Ok(Self { snapshot, units, shared: snapshot.docs_with(Key::Shared)? })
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
            Criterion::Dates(first, last) => {
                let dated = self.all().without(&snapshot.docs_with(Key::Undated)?);
                let range = first.seconds()..=last.seconds();
                snapshot.filter(&dated, DATE, |date| range.contains(&date))?
            }
            Criterion::Source { folded, is_prefix: true } => {
                snapshot.docs_with_start(Key::Source(folded))?
            }
            Criterion::Source { folded, .. } => snapshot.docs_with(Key::Source(folded))?,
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
