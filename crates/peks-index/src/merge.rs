//! Which segments to merge. A search opens every segment, so they should be few. A merge holds some
//! of its segments' files in memory, so they must not be huge.

use tantivy::index::SegmentMeta;
use tantivy::indexer::{MergeCandidate, MergePolicy};

use crate::directory::SealedDirectory;

/// The fewest segments that are merged for their number.
const MIN_SEGMENTS: usize = 4;
/// Small ones cost a search little, while any merge takes as long as several searches.
const MIN_SMALL_SEGMENTS: usize = 7;
/// Segments below this size count as equal, since rewriting one costs next to nothing.
const SMALL_LEN: u64 = 64 << 10;
/// A larger segment is merged with no other.
const MAX_INPUT_LEN: u64 = 64 << 20;
/// What one merge may make.
const MAX_OUTPUT_LEN: u64 = 256 << 20;
const MAX_OUTPUT_DOCS: u64 = 4_000_000;

#[derive(Debug)]
pub(crate) struct BySize(pub(crate) SealedDirectory);

impl MergePolicy for BySize {
    fn compute_merge_candidates(&self, segments: &[SegmentMeta]) -> Vec<MergeCandidate> {
        let is_wasteful = |segment: &&SegmentMeta| segment.num_deleted_docs() > segment.num_docs();
        if let Some(wasteful) = segments.iter().find(is_wasteful) {
            return vec![MergeCandidate(vec![wasteful.id()])];
        }
        let len = |segment: &SegmentMeta| self.0.len_of(&segment.id().uuid_string());
        let mut by_len: Vec<_> = segments.iter().map(|segment| (len(segment), segment)).collect();
        by_len.sort_by_key(|(len, _)| *len);
        let sizes: Vec<_> = by_len.iter().map(|(len, of)| (*len, of.num_docs().into())).collect();
        let Some(chosen) = choose(&sizes) else { return Vec::new() };
        vec![MergeCandidate(by_len[chosen].iter().map(|(_, segment)| segment.id()).collect())]
    }
}

/// Given each segment's bytes and docs, smallest first, the first run that is worth a merge.
fn choose(sizes: &[(u64, u64)]) -> Option<std::ops::Range<usize>> {
    (0..sizes.len()).find_map(|start| {
        let mut total_len = 0;
        let mut total_docs = 0;
        let mut end = None;
        for (at, &(len, docs)) in sizes.iter().enumerate().skip(start) {
            let len = len.max(SMALL_LEN);
            let fits = len <= MAX_INPUT_LEN
                && total_len + len <= MAX_OUTPUT_LEN
                && total_docs + docs <= MAX_OUTPUT_DOCS;
            if !fits {
                break;
            }
            let fewest = if len == SMALL_LEN { MIN_SMALL_SEGMENTS } else { MIN_SEGMENTS };
            // Even the largest at least doubles, so no byte is rewritten more than a few times.
            if at + 1 - start >= fewest && len <= total_len {
                end = Some(at + 1);
            }
            total_len += len;
            total_docs += docs;
        }
        end.map(|end| start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_updates_leave_few_segments_and_rewrite_little() {
        const UPDATES: u64 = 30_000;
        const UPDATE_LEN: u64 = 2_000;
        let mut sizes = Vec::new();
        let mut rewritten = 0;
        for _ in 0..UPDATES {
            sizes.insert(0, (UPDATE_LEN, 2));
            while let Some(chosen) = choose(&sizes) {
                let add = |sum: (u64, u64), (len, docs)| (sum.0 + len, sum.1 + docs);
                let merged = sizes.drain(chosen).fold((0, 0), add);
                rewritten += merged.0;
                sizes.push(merged);
                sizes.sort_unstable();
            }
            assert!(sizes.len() <= 15, "{sizes:?}");
        }
        assert!(rewritten < 30 * UPDATES * UPDATE_LEN, "{rewritten}");
    }

    #[test]
    fn no_merge_passes_the_limits() {
        assert_eq!(choose(&[(MAX_INPUT_LEN + 1, 1); 8]), None);
        assert_eq!(choose(&[(MAX_INPUT_LEN, 1); 8]), Some(0..4));
        assert_eq!(choose(&[(2 * SMALL_LEN, MAX_OUTPUT_DOCS / 5); 8]), Some(0..5));
    }
}
