//! Choosing the best hits of a search, and the order in which a person reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::{Hit, Timestamp};

/// The best of the hits that it is given. It holds about twice its limit, however many those are.
///
/// The better of two hits has the higher [score](Hit::score), or else the later date, or else was
/// added later.
#[derive(Debug)]
pub struct BestHits {
    limit: usize,
    /// In the order added.
    hits: Vec<Hit>,
}

impl BestHits {
    /// Keeps at most `limit` hits.
    pub fn new(limit: usize) -> Self {
        Self { limit, hits: Vec::new() }
    }

    /// Adds hits, which must be in the order stored.
    pub fn add(&mut self, hits: Vec<Hit>) {
        self.hits.extend(hits);
        // Trimming only when half can go keeps the cost of each hit constant.
        if self.hits.len() / 2 > self.limit {
            self.trim();
        }
    }

    /// Mails and files, best first, and then the lines of each log in order. Lines that have scores
    /// stand among the mails and files.
    pub fn into_sorted(mut self) -> Vec<Hit> {
        self.trim();
        let (mut documents, mut lines): (Vec<_>, Vec<_>) =
            self.hits.into_iter().partition(|hit| hit.line.is_none() || hit.score.is_some());
        // The sort is stable, so among equals this puts the later one first.
        documents.reverse();
        documents.sort_by_key(|hit| Reverse(merit(hit)));

        // Logs come in the order of their first hits.
        let mut ranks = HashMap::new();
        lines.sort_by_cached_key(|hit| {
            let log = hit.record.log().unwrap_or(hit.record.id());
            let next_rank = ranks.len();
            (*ranks.entry(log).or_insert(next_rank), hit.line)
        });
        documents.append(&mut lines);
        documents
    }

    /// Drops the worst hits beyond the limit, and keeps the order of the rest.
    fn trim(&mut self) {
        if self.hits.len() <= self.limit {
            return;
        }
        let excess = self.hits.len() - self.limit;
        let mut merits: Vec<_> = self.hits.iter().map(merit).zip(0_usize..).collect();
        let best_dropped = *merits.select_nth_unstable(excess - 1).1;
        let mut position = 0;
        self.hits.retain(|hit| {
            let is_kept = (merit(hit), position) > best_dropped;
            position += 1;
            is_kept
        });
    }
}

/// A score is never negative, so its bits sort as it does.
fn merit(hit: &Hit) -> (Option<u32>, Timestamp) {
    (hit.score.map(f32::to_bits), hit.instant)
}
