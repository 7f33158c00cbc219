//! The hits of a query: narrowing them, counting them, and choosing the best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use peks_text::Query;
use tantivy::DocId;
use tantivy::columnar::ColumnValues;
use tantivy::index::SegmentId;

use crate::criteria::{Answers, Units};
use crate::doc_set::DocSet;
use crate::error::Result;
use crate::schema::{DATE, Key, LINE, ORDER, POSITION};
use crate::{Listed, Snapshot, relevance};

/// Some of the documents and lines of a snapshot.
pub struct Matches<'s> {
    snapshot: &'s Snapshot,
    units: DocSet,
}

/// The hits in one record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matched {
    /// Where the record stands.
    pub position: u64,
    /// The numbers of the lines, ascending. A record that is one hit has only a 0.
    pub lines: Vec<u64>,
    /// For the [most relevant](Matches::most_relevant) hits, the score of each line.
    pub scores: Vec<f32>,
    /// Where its row is, if that is known without a lookup.
    pub(crate) row: Option<(SegmentId, DocId)>,
}

/// A hit, with its fields in the order by which hits rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked {
    /// The bits of a score, which is never negative, and so sorts as they do.
    score: u32,
    date: u64,
    hit: Hit,
}

/// Where a hit stands. Hits sort in the order stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    order: u64,
    position: u64,
    line: u64,
    row: Option<(SegmentId, DocId)>,
}

impl Snapshot {
    /// The hits of a query.
    pub fn find(&self, query: &Query, answers: &Answers) -> Result<Matches<'_>> {
        let units = self.checked(|| query.evaluate(&Units::new(self, answers)?))?;
        Ok(Matches { snapshot: self, units })
    }

    /// The whole documents, and no lines, whose rows have a flag.
    pub fn documents_with(&self, flag: &[u8]) -> Result<Matches<'_>> {
        let units =
            self.checked(|| Ok(self.docs_with(Key::Own(flag))?.and(&self.docs_with(Key::Whole)?)))?;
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

    /// The whole documents among them whose rows have a flag.
    pub fn listed(&self, flag: &[u8]) -> Result<Vec<Listed>> {
        let snapshot = self.snapshot;
        snapshot.checked(|| snapshot.list(&snapshot.docs_with(Key::Own(flag))?.and(&self.units)))
    }

    /// Whether any of them is a whole document whose row has a flag.
    pub fn has_any(&self, flag: &[u8]) -> Result<bool> {
        let snapshot = self.snapshot;
        snapshot.checked(|| Ok(!snapshot.docs_with(Key::Own(flag))?.and(&self.units).is_empty()))
    }

    /// The positions of the records that have any.
    pub fn records(&self) -> Result<BTreeSet<u64>> {
        self.snapshot.checked(|| self.snapshot.positions_of(&self.units))
    }

    /// All of them, in the order stored.
    pub fn all(&self) -> Result<Vec<Matched>> {
        let mut by_record = BTreeMap::<(u64, u64), Matched>::new();
        self.snapshot.checked(|| {
            let whole = self.snapshot.docs_with(Key::Whole)?;
            for (number, units) in
                self.units.0.iter().enumerate().filter(|(_, units)| !units.is_clear())
            {
                let columns = Columns::open(self.snapshot, number, &whole)?;
                for doc in units.ones().map(|doc| doc as DocId) {
                    let hit = columns.hit(doc);
                    let matched = by_record.entry((hit.order, hit.position));
                    matched.or_insert_with(|| hit.record()).lines.push(hit.line);
                }
            }
            Ok(())
        })?;
        by_record.values_mut().for_each(|matched| matched.lines.sort_unstable());
        Ok(by_record.into_values().collect())
    }

    /// The newest few, in the order stored. Of two with one date, the later stored is the newer.
    ///
    /// Only a reader's zone orders dates with an offset among those without, so it gives the newest
    /// few of each kind.
    pub fn newest(&self, limit: usize) -> Result<Vec<Matched>> {
        let best = self.best_of_each_kind(|units| {
            let unscored = units.0.iter().map(|units| units.ones().map(|doc| (doc as DocId, 0.0)));
            self.best(unscored, limit)
        })?;
        Ok(grouped(best).map(|matched| Matched { scores: Vec::new(), ..matched }).collect())
    }

    /// Likewise the few that fit a query best. Of two that fit alike, the newer wins.
    pub fn most_relevant(&self, query: &Query, limit: usize) -> Result<Vec<Matched>> {
        let best = self.best_of_each_kind(|units| {
            let scores = relevance::scores(self.snapshot, query, units)?;
            self.best(scores.into_iter().map(Vec::into_iter), limit)
        })?;
        Ok(grouped(best).collect())
    }

    fn best_of_each_kind(
        &self,
        best_of: impl Fn(&DocSet) -> Result<Vec<Ranked>>,
    ) -> Result<Vec<Ranked>> {
        self.snapshot.checked(|| {
            let instants = self.snapshot.docs_with(Key::Instant)?.and(&self.units);
            let others = self.units.clone().without(&instants);
            let mut best = Vec::new();
            for kind in [instants, others].iter().filter(|kind| !kind.is_empty()) {
                best.extend(best_of(kind)?);
            }
            Ok(best)
        })
    }

    /// The highest of each segment's scored units.
    fn best(
        &self,
        scored: impl Iterator<Item = impl DoubleEndedIterator<Item = (DocId, f32)>>,
        limit: usize,
    ) -> Result<Vec<Ranked>> {
        let whole = self.snapshot.docs_with(Key::Whole)?;
        let mut best = BinaryHeap::<Reverse<Ranked>>::new();
        for (number, units) in scored.enumerate() {
            // Later docs are mostly newer, so in this order few get into the heap.
            let mut units = units.rev().peekable();
            if units.peek().is_none() {
                continue;
            }
            let segment = &self.snapshot.segments()[number];
            let dates = segment.fast_fields().column_first_or_default::<u64>(DATE)?;
            let columns = Columns::open(self.snapshot, number, &whole)?;
            for (doc, score) in units {
                let score = score.to_bits();
                let date = dates.get_val(doc);
                let worst = best.peek().filter(|_| best.len() >= limit);
                if worst.is_some_and(|Reverse(worst)| (score, date) < (worst.score, worst.date)) {
                    continue;
                }
                best.push(Reverse(Ranked { score, date, hit: columns.hit(doc) }));
                if best.len() > limit {
                    best.pop();
                }
            }
        }
        Ok(best.into_iter().map(|Reverse(ranked)| ranked).collect())
    }
}

fn grouped(mut ranked: Vec<Ranked>) -> impl Iterator<Item = Matched> {
    ranked.sort_unstable_by_key(|ranked| ranked.hit);
    let of_record = |ranked: &[Ranked]| Matched {
        lines: ranked.iter().map(|ranked| ranked.hit.line).collect(),
        scores: ranked.iter().map(|ranked| f32::from_bits(ranked.score)).collect(),
        ..ranked[0].hit.record()
    };
    let by_record = ranked.chunk_by(|a, b| a.hit.position == b.hit.position);
    Vec::from_iter(by_record.map(of_record)).into_iter()
}

impl Hit {
    fn record(self) -> Matched {
        Matched { position: self.position, row: self.row, ..Matched::default() }
    }
}

/// What says of a segment's units where they stand.
struct Columns<'a> {
    segment: SegmentId,
    /// The units that are rows too.
    whole: &'a FixedBitSet,
    orders: Arc<dyn ColumnValues>,
    positions: Arc<dyn ColumnValues>,
    lines: Arc<dyn ColumnValues>,
}

impl<'a> Columns<'a> {
    fn open(snapshot: &Snapshot, number: usize, whole: &'a DocSet) -> Result<Self> {
        let segment = &snapshot.segments()[number];
        let column = |name| segment.fast_fields().column_first_or_default(name);
        Ok(Self {
            segment: segment.segment_id(),
            whole: &whole.0[number],
            orders: column(ORDER)?,
            positions: column(POSITION)?,
            lines: column(LINE)?,
        })
    }

    fn hit(&self, doc: DocId) -> Hit {
        Hit {
            order: self.orders.get_val(doc),
            position: self.positions.get_val(doc),
            line: self.lines.get_val(doc),
            row: self.whole.contains(doc as usize).then_some((self.segment, doc)),
        }
    }
}
