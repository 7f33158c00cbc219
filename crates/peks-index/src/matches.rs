//! The hits of a query: narrowing them, counting them, and choosing the best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use peks_text::Query;
use tantivy::DocId;

use crate::criteria::Units;
use crate::doc_set::DocSet;
use crate::error::Result;
use crate::schema::{DATE, Key, LINE, ORDER, POSITION};
use crate::{Snapshot, relevance};

/// Some of the documents and lines of a snapshot.
pub struct Matches<'s> {
    snapshot: &'s Snapshot,
    units: DocSet,
}

/// The hits in one record.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Matched {
    /// Where the record stands.
    pub position: u64,
    /// The numbers of the lines, ascending. A record that is one hit has only a 0.
    pub lines: Vec<u64>,
    /// For the [most relevant](Matches::most_relevant) hits, the score of each line.
    pub scores: Vec<f32>,
}

/// A hit, with its fields in the order by which hits rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked {
    /// The bits of a score, which is never negative, and so sorts as they do.
    score: u32,
    date: u64,
    order: u64,
    position: u64,
    line: u64,
}

impl Snapshot {
    /// The hits of a query.
    pub fn find(&self, query: &Query) -> Result<Matches<'_>> {
        let units = self.checked(|| query.evaluate(&Units::new(self)?))?;
        Ok(Matches { snapshot: self, units })
    }
}

impl Matches<'_> {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.units.len()
    }

    /// Those in the records at these positions.
    pub fn within(self, positions: &BTreeSet<u64>) -> Result<Self> {
        let units = self.snapshot.checked(|| self.snapshot.docs_at(&self.units, positions))?;
        Ok(Self { units, ..self })
    }

    /// Those in all other records.
    pub fn outside(self, positions: &BTreeSet<u64>) -> Result<Self> {
        if positions.is_empty() {
            return Ok(self);
        }
        let inside = self.snapshot.checked(|| self.snapshot.docs_at(&self.units, positions))?;
        Ok(Self { units: self.units.without(&inside), ..self })
    }

    /// The positions of the [provisional](crate::Document::is_provisional) records that have any.
    pub fn provisional(&self) -> Result<BTreeSet<u64>> {
        let snapshot = self.snapshot;
        snapshot.checked(|| {
            snapshot.positions_of(&snapshot.docs_with(Key::Provisional)?.and(&self.units))
        })
    }

    /// The positions of the records that have any.
    pub fn records(&self) -> Result<BTreeSet<u64>> {
        self.snapshot.checked(|| self.snapshot.positions_of(&self.units))
    }

    /// All of them, in the order stored.
    pub fn all(&self) -> Result<Vec<Matched>> {
        let mut by_record = BTreeMap::<(u64, u64), Vec<u64>>::new();
        self.snapshot.checked(|| {
            for (segment, units) in self.snapshot.segments().iter().zip(&self.units.0) {
                if units.is_clear() {
                    continue;
                }
                let column = |name| segment.fast_fields().column_first_or_default::<u64>(name);
                let orders = column(ORDER)?;
                let positions = column(POSITION)?;
                let lines = column(LINE)?;
                for doc in units.ones().map(|doc| doc as DocId) {
                    let record = (orders.get_val(doc), positions.get_val(doc));
                    by_record.entry(record).or_default().push(lines.get_val(doc));
                }
            }
            Ok(())
        })?;
        let matched = by_record.into_iter().map(|((_, position), mut lines)| {
            lines.sort_unstable();
            Matched { position, lines, scores: Vec::new() }
        });
        Ok(matched.collect())
    }

    /// The newest few, in the order stored. Of two with one date, the later stored is the newer.
    pub fn newest(&self, limit: usize) -> Result<Vec<Matched>> {
        let unscored = self.units.0.iter().map(|units| units.ones().map(|doc| (doc as DocId, 0.0)));
        let best = self.snapshot.checked(|| self.best(unscored, limit))?;
        Ok(grouped(best).map(|matched| Matched { scores: Vec::new(), ..matched }).collect())
    }

    /// The few that fit a query best, in the order stored. Of two that fit alike, the newer wins.
    pub fn most_relevant(&self, query: &Query, limit: usize) -> Result<Vec<Matched>> {
        let best = self.snapshot.checked(|| {
            let scores = relevance::scores(self.snapshot, query, &self.units)?;
            self.best(scores.into_iter().map(Vec::into_iter), limit)
        })?;
        Ok(grouped(best).collect())
    }

    /// The highest of each segment's scored units.
    fn best(
        &self,
        scored: impl Iterator<Item = impl DoubleEndedIterator<Item = (DocId, f32)>>,
        limit: usize,
    ) -> Result<Vec<Ranked>> {
        let mut best = BinaryHeap::<Reverse<Ranked>>::new();
        for (segment, units) in self.snapshot.segments().iter().zip(scored) {
            // Later docs are mostly newer, so in this order few get into the heap.
            let mut units = units.rev().peekable();
            if units.peek().is_none() {
                continue;
            }
            let column = |name| segment.fast_fields().column_first_or_default::<u64>(name);
            let dates = column(DATE)?;
            let orders = column(ORDER)?;
            let positions = column(POSITION)?;
            let lines = column(LINE)?;
            for (doc, score) in units {
                let score = score.to_bits();
                let date = dates.get_val(doc);
                let worst = best.peek().filter(|_| best.len() >= limit);
                if worst.is_some_and(|Reverse(worst)| (score, date) < (worst.score, worst.date)) {
                    continue;
                }
                let order = orders.get_val(doc);
                let position = positions.get_val(doc);
                best.push(Reverse(Ranked {
                    score,
                    date,
                    order,
                    position,
                    line: lines.get_val(doc),
                }));
                if best.len() > limit {
                    best.pop();
                }
            }
        }
        Ok(best.into_iter().map(|Reverse(ranked)| ranked).collect())
    }
}

fn grouped(mut hits: Vec<Ranked>) -> impl Iterator<Item = Matched> {
    hits.sort_unstable_by_key(|hit| (hit.order, hit.position, hit.line));
    let of_record = |hits: &[Ranked]| Matched {
        position: hits[0].position,
        lines: hits.iter().map(|hit| hit.line).collect(),
        scores: hits.iter().map(|hit| f32::from_bits(hit.score)).collect(),
    };
    Vec::from_iter(hits.chunk_by(|a, b| a.position == b.position).map(of_record)).into_iter()
}
