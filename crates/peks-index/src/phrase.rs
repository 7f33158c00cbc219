//! The docs of a segment that have some words in a row.
//!
//! Tantivy's own phrase with a prefix gives up after 50 words that begin so, or else opens them
//! all at once. This is exact, in bounded memory, however many there are.

use fixedbitset::FixedBitSet;
use peks_text::Words;
use tantivy::postings::{Postings, TermInfo};
use tantivy::query::{EnableScoring, PhraseQuery, Query};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, SegmentReader, TERMINATED, Term};

use crate::doc_set::{for_terms_from, mark_postings};
use crate::error::Result;
use crate::schema::FIELDS;

/// How many places of a last word are gathered before the words in front of them are looked at.
const MAX_PLACES: usize = 1 << 20;

const WITH_POSITIONS: IndexRecordOption = IndexRecordOption::WithFreqsAndPositions;

/// A doc, and a position among its words.
type Place = (DocId, u32);

pub(crate) fn mark(
    segment: &SegmentReader,
    words: Words<'_>,
    docs: &mut FixedBitSet,
) -> Result<()> {
    let field = segment.inverted_index(FIELDS.words(words.field()))?;
    match (words.leading(), words.exact_last()) {
        ([], _) => for_last_words(&field, words, |last| mark_postings(&field, last, docs)),
        (_, Some(last)) => mark_exact(segment, words, last, docs),
        (_, None) => mark_open_ended(&field, words, docs),
    }
}

/// Visits each word of a field that the last of some words stands for.
pub(crate) fn for_last_words(
    field: &InvertedIndexReader,
    words: Words<'_>,
    mut visit: impl FnMut(&TermInfo) -> Result<()>,
) -> Result<()> {
    if let Some(last) = words.exact_last() {
        return field.terms().get(last)?.map_or(Ok(()), |last| visit(&last));
    }
    for_terms_from(field, words.start_of_last().as_bytes(), |word, info| {
        let is_meant = str::from_utf8(word).is_ok_and(|word| words.ends_with(word));
        if is_meant { visit(info) } else { Ok(()) }
    })
}

fn mark_exact(
    segment: &SegmentReader,
    words: Words<'_>,
    last: &str,
    docs: &mut FixedBitSet,
) -> Result<()> {
    let all = words.leading().iter().map(String::as_str).chain([last]);
    let terms = all.map(|word| Term::from_field_text(FIELDS.words(words.field()), word));
    let unscored = EnableScoring::disabled_from_schema(&FIELDS.schema);
    let mut found = PhraseQuery::new(terms.collect()).weight(unscored)?.scorer(segment, 1.0)?;
    while found.doc() != TERMINATED {
        docs.insert(found.doc() as usize);
        found.advance();
    }
    Ok(())
}

fn mark_open_ended(
    field: &InvertedIndexReader,
    words: Words<'_>,
    docs: &mut FixedBitSet,
) -> Result<()> {
    // Only the docs that have every leading word need their positions read.
    let mut candidates = FixedBitSet::with_capacity(docs.len());
    candidates.insert_range(..);
    let mut leading = Vec::new();
    for word in words.leading() {
        let Some(word) = field.terms().get(word)? else { return Ok(()) };
        let mut with_word = FixedBitSet::with_capacity(docs.len());
        mark_postings(field, &word, &mut with_word)?;
        candidates.intersect_with(&with_word);
        leading.push(word);
    }

    let mut places = Vec::new();
    let mut positions = Vec::new();
    for_last_words(field, words, |last| {
        let mut postings = field.read_postings_from_terminfo(last, WITH_POSITIONS)?;
        while postings.doc() != TERMINATED {
            let doc = postings.doc();
            if candidates.contains(doc as usize) && !docs.contains(doc as usize) {
                postings.positions(&mut positions);
                places.extend(positions.iter().map(|&position| (doc, position)));
            }
            if places.len() >= MAX_PLACES {
                mark_preceded(field, &leading, &mut places, docs)?;
            }
            postings.advance();
        }
        Ok(())
    })?;
    mark_preceded(field, &leading, &mut places, docs)
}

/// Marks the docs of those places that come right after the leading words, and forgets the places.
fn mark_preceded(
    field: &InvertedIndexReader,
    leading: &[TermInfo],
    places: &mut Vec<Place>,
    docs: &mut FixedBitSet,
) -> Result<()> {
    places.sort_unstable();
    for (distance, word) in (1..).zip(leading.iter().rev()) {
        if places.is_empty() {
            break;
        }
        let mut postings = field.read_postings_from_terminfo(word, WITH_POSITIONS)?;
        let mut positions = Vec::new();
        let mut current = None;
        places.retain(|&(doc, position)| {
            // Each of these docs has the word, so the seek lands on it.
            if current.replace(doc) != Some(doc) {
                postings.seek(doc);
                postings.positions(&mut positions);
            }
            let wanted = position.checked_sub(distance);
            wanted.is_some_and(|wanted| positions.binary_search(&wanted).is_ok())
        });
    }
    docs.extend(places.drain(..).map(|(doc, _)| doc as usize));
    Ok(())
}
