//! Testing keyword ciphertexts where they lie, on every core.

use rayon::prelude::*;

use crate::Shared;
use crate::entry::Entry;
use crate::fault::Result;
use crate::folder::Part;
use crate::query::{Query, Test};

/// Fewer bytes than this are scanned sooner than other threads are woken.
const MIN_PARALLEL_LEN: u64 = 2 << 20;

/// Whether each candidate of a batch is a hit, or `None` where its bytes are not as they should be.
pub(crate) fn scan(
    store: &Shared,
    query: &Query,
    candidates: &[Entry],
) -> Result<Vec<Option<bool>>> {
    let mut scanned =
        candidates.iter().filter(|entry| matches!(query.test(entry.kind), Test::Scan(_)));
    let (map, len) = match (scanned.next(), scanned.next_back()) {
        (Some(first), last) => {
            let range = first.keywords.offset.into()..last.unwrap_or(first).keywords.end();
            let len = range.end.saturating_sub(range.start);
            (store.maps.get(&store.folder, first.segment, range)?, len)
        }
        (None, _) => (None, 0),
    };
    let segment = map.as_ref().map_or(&[][..], |map| &map[..]);
    let judge = |entry: &Entry| {
        let bytes = segment.get(entry.keywords.offset as usize..entry.keywords.end() as usize);
        judge(query, entry, bytes)
    };
    Ok(if len < MIN_PARALLEL_LEN {
        candidates.iter().map(judge).collect()
    } else {
        candidates.par_iter().map(judge).collect()
    })
}

/// Whether a candidate is a hit, given its keyword ciphertexts if they could be read.
pub(crate) fn judge(query: &Query, entry: &Entry, keywords: Option<&[u8]>) -> Option<bool> {
    if !entry.is_searchable() {
        return None;
    }
    let Test::Scan(scanner) = query.test(entry.kind) else { return Some(true) };
    // The checksum goes first. Its steady read keeps the processor's own prefetcher going, and the
    // scan then asks for the next records while it computes.
    let keywords =
        keywords.filter(|keywords| Part::Keywords.checksum(keywords) == entry.keywords.sum)?;
    Some(query.condition.is_met(scanner.scan(keywords).ok()?))
}
