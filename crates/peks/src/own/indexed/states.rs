//! The state of every document in the index at once, with hardly a row read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use peks_index::{Error as IndexError, Listed, Matches, Snapshot};
use peks_seal::ContentId;
use peks_text::State;

use super::row::{self, Held};
use crate::own::asking::Asking;
use crate::own::filing::{Filing, Sealed};

/// Each mail with its state. Of a mail's copies, each is there.
pub(super) fn of_mails(
    snapshot: &Snapshot,
    filing: &Filing,
) -> Result<Vec<(Listed, Arc<State>)>, IndexError> {
    let mut placed = None;
    let mut states = Vec::new();
    for listed in snapshot.listed(row::MAILS)? {
        let id = ContentId(listed.content_id);
        let mut held = None;
        // A sender's note follows its mails closely, so few are still to be judged by their headers.
        if !filing.has_sighting(id) {
            if placed.is_none() {
                placed = Some(snapshot.positions_since(row::PLACED, 0)?);
            }
            if placed.as_ref().is_some_and(|placed| placed.contains(&listed.position)) {
                held = Held::at(snapshot, listed.position)?;
            }
        }
        let sealed = held.as_ref().map_or(Sealed::Mail(&[]), |held| held.record.sealed());
        states.push((listed, filing.state(id, sealed)));
    }
    Ok(states)
}

/// For each of a query's state tests, the positions of the records for which it holds.
pub(super) fn answers(
    snapshot: &Snapshot,
    asking: &Asking<'_>,
) -> Result<Vec<BTreeSet<u64>>, IndexError> {
    let Some(filing) = &asking.filing else { return Ok(Vec::new()) };
    let mut states = of_mails(snapshot, filing)?;
    for listed in snapshot.listed(row::NO_MAILS)? {
        states.push((listed, filing.state(ContentId(listed.content_id), Sealed::Other)));
    }

    let mut positions = vec![Vec::new(); asking.query.state_tests().len()];
    // Most documents share their state with many, and `states` keeps each at its address.
    let mut by_state = HashMap::new();
    for (listed, state) in &states {
        let answers = by_state.entry(Arc::as_ptr(state)).or_insert_with(|| asking.by_state(state));
        asking.add_threads(ContentId(listed.content_id), answers);
        for (positions, _) in positions.iter_mut().zip(answers).filter(|(_, holds)| **holds) {
            positions.push(listed.position);
        }
    }
    Ok(positions.into_iter().map(BTreeSet::from_iter).collect())
}

/// The same hits, with only the first of each mail's copies.
pub(super) fn distinct(matches: Matches<'_>) -> Result<Matches<'_>, IndexError> {
    if !matches.has_any(row::COPIES)? {
        return Ok(matches);
    }
    let mut mails = matches.listed(row::MAILS)?;
    mails.sort_unstable_by_key(|listed| (listed.content_id, *listed));
    let copies = mails.chunk_by(|a, b| a.content_id == b.content_id).flat_map(|all| &all[1..]);
    matches.outside(&copies.map(|listed| listed.position).collect())
}
