//! Testing keyword ciphertexts where they lie, on every core.

use lattice_arith::scan::FletcherSums;
use rayon::prelude::*;

use crate::Shared;
use crate::batch::Batch;
use crate::entry::Entry;
use crate::fault::Result;
use crate::folder::checksum_of_sums;
use crate::query::{Query, Test};

/// Fewer bytes than this are scanned sooner than other threads are woken.
const MIN_PARALLEL_LEN: u64 = 2 << 20;

/// Whether each candidate of a batch is a hit, or `None` where its bytes are not as they should be.
pub(crate) fn scan(store: &Shared, query: &Query, batch: &Batch) -> Result<Vec<Option<bool>>> {
    let mut maps = Vec::new();
    for (segment, extent) in &batch.extents {
        let map = store.maps.get(&store.folder, *segment, extent.clone())?;
        maps.extend(map.map(|map| (*segment, map)));
    }
    let judge = |entry: &Entry| {
        let range = entry.keywords.offset as usize..entry.keywords.end() as usize;
        let map = maps.iter().find(|(segment, _)| *segment == entry.segment);
        judge(query, entry, map.and_then(|(_, map)| map.get(range)))
    };
    Ok(if batch.scan_len < MIN_PARALLEL_LEN {
        batch.candidates.iter().map(judge).collect()
    } else {
        batch.candidates.par_iter().map(judge).collect()
    })
}

/// Whether a candidate is a hit, given its keyword ciphertexts if they could be read.
pub(crate) fn judge(query: &Query, entry: &Entry, keywords: Option<&[u8]>) -> Option<bool> {
    if !entry.is_searchable() {
        return None;
    }
    let Test::Scan(scanner) = query.test(entry) else { return Some(true) };
    let mut sums = FletcherSums::default();
    let matches = scanner.scan_and_sum(keywords?, &mut sums).ok()?;
    (checksum_of_sums(&sums) == entry.keywords.sum).then(|| query.condition.is_met(matches))
}
