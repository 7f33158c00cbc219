//! How well each hit fits a query: BM25 (Robertson and Zaragoza, "The Probabilistic Relevance
//! Framework: BM25 and Beyond"), summed over the words that the query asks for.

use fixedbitset::FixedBitSet;
use peks_text::{Field, Query, Words};
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::{Postings, TermInfo};
use tantivy::query::Bm25Weight;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet as _, InvertedIndexReader, SegmentReader, TERMINATED};

use crate::Snapshot;
use crate::doc_set::DocSet;
use crate::error::Result;
use crate::phrase::for_last_words;
use crate::schema::{FIELDS, Key};

/// For each segment, its hits in order, each with a score.
pub(crate) type Scores = Vec<Vec<(DocId, f32)>>;

/// One word of a query, or all that a last word stands for, which then count as one.
#[derive(Clone, Copy)]
enum Wanted<'q> {
    Leading(&'q str),
    Last(Words<'q>),
}

pub(crate) fn scores(snapshot: &Snapshot, query: &Query, hits: &DocSet) -> Result<Scores> {
    let unscored = |docs: &FixedBitSet| docs.ones().map(|doc| (doc as DocId, 0.0)).collect();
    let mut scores: Scores = hits.0.iter().map(unscored).collect();
    let units = snapshot.docs_with(Key::Unit)?.len();
    let mut text_len = 0;
    for segment in snapshot.segments() {
        text_len += segment.inverted_index(FIELDS.words(Field::Text))?.total_num_tokens();
    }
    let mean_len = text_len.max(1) as f32 / units.max(1) as f32;

    for words in query.wanted_words() {
        // A word of the subject is a word of the text too, and so counts twice.
        let subject = (words.field() == Field::Text).then_some(Field::Subject);
        let leading = words.leading().iter().map(|word| Wanted::Leading(word));
        for wanted in leading.chain([Wanted::Last(words)]) {
            for field in [words.field()].into_iter().chain(subject) {
                add_word(snapshot, field, wanted, units, mean_len, &mut scores)?;
            }
        }
    }
    Ok(scores)
}

fn add_word(
    snapshot: &Snapshot,
    field: Field,
    wanted: Wanted<'_>,
    units: u64,
    mean_len: f32,
    scores: &mut Scores,
) -> Result<()> {
    let mut holders = 0;
    let mut counts = Vec::new();
    for (segment, hits) in snapshot.segments().iter().zip(&*scores) {
        let words = segment.inverted_index(FIELDS.words(field))?;
        let mut in_hits = vec![0; hits.len()];
        let mut count = |word: &TermInfo| {
            holders += u64::from(word.doc_freq);
            count_in_hits(&words, word, hits, &mut in_hits)
        };
        match wanted {
            Wanted::Leading(word) => words.terms().get(word)?.as_ref().map_or(Ok(()), count)?,
            Wanted::Last(last) => for_last_words(&words, last, &mut count)?,
        }
        counts.push(in_hits);
    }

    // The holders include removed docs, and a doc once for each word that a prefix stands for.
    let weight = Bm25Weight::for_one_term_without_explain(holders.min(units), units, mean_len);
    for ((segment, hits), counts) in snapshot.segments().iter().zip(scores).zip(counts) {
        let lengths = lengths(segment, field, mean_len)?;
        for ((doc, score), count) in hits.iter_mut().zip(counts) {
            *score += weight.score(lengths.fieldnorm_id(*doc), count);
        }
    }
    Ok(())
}

/// Adds how often each hit has a word.
fn count_in_hits(
    field: &InvertedIndexReader,
    word: &TermInfo,
    hits: &[(DocId, f32)],
    counts: &mut [u32],
) -> Result<()> {
    let mut postings = field.read_postings_from_terminfo(word, IndexRecordOption::WithFreqs)?;
    while postings.doc() != TERMINATED {
        if let Ok(at) = hits.binary_search_by_key(&postings.doc(), |&(doc, _)| doc) {
            counts[at] += postings.term_freq();
        }
        postings.advance();
    }
    Ok(())
}

/// Only the text's length is kept. A header or a name is short, and counts as of the mean length.
fn lengths(segment: &SegmentReader, field: Field, mean_len: f32) -> Result<FieldNormReader> {
    if field == Field::Text {
        return Ok(segment.get_fieldnorms_reader(FIELDS.words(field))?);
    }
    Ok(FieldNormReader::constant(segment.max_doc(), mean_len as u32))
}
