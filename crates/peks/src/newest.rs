//! Choosing the newest hits of a search, and the order in which a person reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::Hit;

/// The newest of the hits that it is given. It holds about twice its limit, however many those are.
///
/// Of two hits with one date, the one that is added later is the newer.
#[derive(Debug)]
pub struct NewestHits {
    limit: usize,
    /// In the order added.
    hits: Vec<Hit>,
}

impl NewestHits {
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

    /// Mails and files, newest first, and then the lines of each log in order.
    pub fn into_sorted(mut self) -> Vec<Hit> {
        self.trim();
        let (mut documents, mut lines): (Vec<_>, Vec<_>) =
            self.hits.into_iter().partition(|hit| hit.line.is_none());
        // The sort is stable, so among equal dates this puts the later one first.
        documents.reverse();
        documents.sort_by_key(|hit| Reverse(hit.date));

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

    /// Drops the oldest hits beyond the limit, and keeps the order of the rest.
    fn trim(&mut self) {
        if self.hits.len() <= self.limit {
            return;
        }
        let excess = self.hits.len() - self.limit;
        let mut ages: Vec<_> = self.hits.iter().map(|hit| hit.date).zip(0_usize..).collect();
        let newest_dropped = *ages.select_nth_unstable(excess - 1).1;
        let mut position = 0;
        self.hits.retain(|hit| {
            let is_kept = (hit.date, position) > newest_dropped;
            position += 1;
            is_kept
        });
    }
}
