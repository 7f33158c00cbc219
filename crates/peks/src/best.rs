//! Choosing the best hits of a search, and the order in which a person reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::Hit;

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

    /// Mails and files, best first, and then the lines of all logs, merged by time. Lines that have scores
    /// stand among the mails and files.
    pub fn into_sorted(mut self) -> Vec<Hit> {
        self.trim();
        let (mut documents, mut lines): (Vec<_>, Vec<_>) =
            self.hits.into_iter().partition(|hit| hit.line.is_none() || hit.score.is_some());
        // The sort is stable, so among equals this puts the later one first.
        documents.reverse();
        documents.sort_by_key(|hit| Reverse(merit(hit)));

        // At one time, logs come in the order of their first hits.
        let mut ranks = HashMap::new();
        lines.sort_by_cached_key(|hit| {
            let log = hit.record.log().unwrap_or(hit.record.id());
            let next_rank = ranks.len();
            (*ranks.entry(log).or_insert(next_rank), hit.line)
        });
        // A line whose stamp goes back stays after the one above it.
        let mut timed = Vec::with_capacity(lines.len());
        let mut latest = None;
        for hit in lines {
            let log = hit.record.log().unwrap_or(hit.record.id());
            let time = latest
                .filter(|&(of, _)| of == log)
                .map_or(hit.instant, |(_, time)| hit.instant.max(time));
            latest = Some((log, time));
            timed.push((time, hit));
        }
        timed.sort_by_key(|(time, _)| *time);
        documents.extend(timed.into_iter().map(|(_, hit)| hit));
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

/// A score is never negative, so its bits sort as it does. An index knows no fractions of a second.
fn merit(hit: &Hit) -> (Option<u32>, i64) {
    (hit.score.map(f32::to_bits), hit.instant.as_second())
}
