//! Sets of docs, with a bit for each doc of each segment.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocAddress, DocId, InvertedIndexReader, SegmentReader};

use crate::Snapshot;
use crate::error::Result;
use crate::schema::{FIELDS, Key, POSITION};

#[derive(Clone)]
pub(crate) struct DocSet(pub(crate) Vec<FixedBitSet>);

impl DocSet {
    pub(crate) fn len(&self) -> u64 {
        self.0.iter().map(|docs| docs.count_ones(..) as u64).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(FixedBitSet::is_clear)
    }

    pub(crate) fn and(self, other: &Self) -> Self {
        self.combine(other, FixedBitSet::intersect_with)
    }

    pub(crate) fn or(self, other: &Self) -> Self {
        self.combine(other, FixedBitSet::union_with)
    }

    pub(crate) fn without(self, other: &Self) -> Self {
        self.combine(other, FixedBitSet::difference_with)
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = DocAddress> {
        (0..).zip(&self.0).flat_map(|(segment, docs)| {
            docs.ones().map(move |doc| DocAddress::new(segment, doc as DocId))
        })
    }

    fn combine(mut self, other: &Self, operation: fn(&mut FixedBitSet, &FixedBitSet)) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| operation(own, other));
        self
    }
}

impl Snapshot {
    /// The docs that `select` marks in each segment, without those that were removed.
    pub(crate) fn docs(
        &self,
        mut select: impl FnMut(usize, &SegmentReader, &mut FixedBitSet) -> Result<()>,
    ) -> Result<DocSet> {
        let mut sets = Vec::new();
        for (number, segment) in self.segments().iter().enumerate() {
            let mut docs = FixedBitSet::with_capacity(segment.max_doc() as usize);
            select(number, segment, &mut docs)?;
            if segment.has_deletes() {
                let alive = docs.ones().filter(|&doc| !segment.is_deleted(doc as DocId));
                let mut kept = FixedBitSet::with_capacity(docs.len());
                kept.extend(alive);
                docs = kept;
            }
            sets.push(docs);
        }
        Ok(DocSet(sets))
    }

    pub(crate) fn docs_with(&self, key: Key<'_>) -> Result<DocSet> {
        let term = key.term();
        self.docs(|_, segment, docs| {
            let keys = segment.inverted_index(key.field())?;
            keys.get_term_info(&term)?.map_or(Ok(()), |found| mark_postings(&keys, &found, docs))
        })
    }

    /// The docs that have any of some keys, none of which is a flag.
    pub(crate) fn docs_with_any(&self, keys: Vec<Key<'_>>) -> Result<DocSet> {
        // A lookup decrypts a block of the dictionary, which holds some hundred keys.
        const KEYS_A_LOOKUP: usize = 100;
        let wanted: BTreeSet<Vec<u8>> = keys.into_iter().map(Key::to_bytes).collect();
        let kinds: BTreeSet<u8> = wanted.iter().map(|key| key[0]).collect();
        self.docs(|_, segment, docs| {
            let keys = segment.inverted_index(FIELDS.keys)?;
            if wanted.len() * KEYS_A_LOOKUP < segment.max_doc() as usize {
                for key in &wanted {
                    keys.terms()
                        .get(key)?
                        .map_or(Ok(()), |found| mark_postings(&keys, &found, docs))?;
                }
                return Ok(());
            }
            kinds.iter().try_for_each(|&kind| {
                for_terms_from(&keys, &[kind], |key, found| {
                    if wanted.contains(key) { mark_postings(&keys, found, docs) } else { Ok(()) }
                })
            })
        })
    }

    /// The docs that have a key which begins as this one does.
    pub(crate) fn docs_with_start(&self, key: Key<'_>) -> Result<DocSet> {
        let start = key.to_bytes();
        self.docs(|_, segment, docs| {
            let keys = segment.inverted_index(key.field())?;
            for_terms_from(&keys, &start, |_, found| mark_postings(&keys, found, docs))
        })
    }

    /// Those of some docs whose value in a column passes a test.
    pub(crate) fn filter(
        &self,
        among: &DocSet,
        column: &str,
        mut test: impl FnMut(u64) -> bool,
    ) -> Result<DocSet> {
        self.docs(|number, segment, docs| {
            let among = &among.0[number];
            // A column is decrypted whole, so one that is not needed is not opened.
            if !among.is_clear() {
                let values = segment.fast_fields().column_first_or_default::<u64>(column)?;
                docs.extend(among.ones().filter(|&doc| test(values.get_val(doc as DocId))));
            }
            Ok(())
        })
    }

    /// The positions of the records that some docs belong to.
    pub(crate) fn positions_of(&self, docs: &DocSet) -> Result<BTreeSet<u64>> {
        let mut positions = BTreeSet::new();
        self.filter(docs, POSITION, |position| positions.insert(position))?;
        Ok(positions)
    }

    /// Those of some docs that belong to the records at these positions.
    pub(crate) fn docs_at(&self, among: &DocSet, positions: &BTreeSet<u64>) -> Result<DocSet> {
        // The lines of a chunk come in a row, and so share one lookup.
        let mut latest = None;
        self.filter(among, POSITION, |position| match latest {
            Some((known, is_among)) if known == position => is_among,
            _ => latest.insert((position, positions.contains(&position))).1,
        })
    }
}

/// Marks the docs that hold a term.
pub(crate) fn mark_postings(
    field: &InvertedIndexReader,
    term: &TermInfo,
    docs: &mut FixedBitSet,
) -> Result<()> {
    let mut blocks = field.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
    while !blocks.docs().is_empty() {
        blocks.docs().iter().for_each(|&doc| docs.insert(doc as usize));
        blocks.advance();
    }
    Ok(())
}

/// Visits every term of a field that begins with these bytes, however many there are.
pub(crate) fn for_terms_from(
    field: &InvertedIndexReader,
    start: &[u8],
    mut visit: impl FnMut(&[u8], &TermInfo) -> Result<()>,
) -> Result<()> {
    let mut range = field.terms().range().ge(start);
    // Only the blocks of the dictionary up to the end of the range are read.
    if let Some(last) = start.iter().rposition(|&byte| byte < u8::MAX) {
        range = range.lt([&start[..last], &[start[last] + 1]].concat());
    }
    let mut terms = range.into_stream()?;
    while let Some((term, info)) = terms.next() {
        visit(term, info)?;
    }
    Ok(())
}
