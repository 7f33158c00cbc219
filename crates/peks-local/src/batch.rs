//! Choosing, from the catalogue alone, the next records that a search must look at.

use std::collections::BTreeMap;

use crate::catalogue::Tx;
use crate::entry::{Entry, Kind};
use crate::fault::Result;
use crate::lookup::{Lookup, NEVER};
use crate::query::{Query, Test};

/// The most records that one batch considers, which bounds its memory and its transaction.
const MAX_RECORDS: usize = 8192;

/// The records that a search has still to consider.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub(crate) inbox: u64,
    pub(crate) after: u64,
    pub(crate) last: u64,
    pub(crate) since: i64,
}

pub(crate) struct Batch {
    /// In order: hits, records to scan (all in one segment), and records whose keywords are lost.
    pub(crate) candidates: Vec<Entry>,
    /// The `seq` up to which every record was considered.
    pub(crate) reached: u64,
}

type Lookups = BTreeMap<Kind, Lookup>;

impl Batch {
    /// Stops once it has `scan_len` bytes to scan.
    pub(crate) fn next(tx: &Tx<'_>, query: &Query, scope: Scope, scan_len: u64) -> Result<Self> {
        let mut lookups = Lookups::new();
        for (kind, tags) in query.lookups() {
            lookups.insert(kind, Lookup::new(tx, scope.inbox, kind.suite, tags)?);
        }
        let in_index = |kind| {
            kind != Kind::UNSEARCHABLE
                && matches!(query.test(kind), Test::Lookup(_) | Test::Constant(false))
        };
        if !lookups.is_empty() && tx.kinds(scope.inbox)?.into_iter().all(|(kind, _)| in_index(kind))
        {
            Self::by_leaping(tx, query, scope, lookups)
        } else {
            Self::by_walking(tx, query, scope, lookups, scan_len)
        }
    }

    fn by_walking(
        tx: &Tx<'_>,
        query: &Query,
        scope: Scope,
        mut lookups: Lookups,
        scan_len: u64,
    ) -> Result<Self> {
        let mut candidates = Vec::new();
        let (mut segment, mut len) = (None, 0);
        for (considered, entry) in tx.walk(scope.inbox, scope.after, scope.last).enumerate() {
            let entry = entry?;
            let test = query.test(entry.kind);
            let elsewhere = segment.is_some_and(|segment| segment != entry.segment);
            if considered == MAX_RECORDS || len >= scan_len || elsewhere {
                return Ok(Self { candidates, reached: entry.seq - 1 });
            }
            let is_candidate = match (test, lookups.get_mut(&entry.kind)) {
                _ if !entry.is_searchable() => true,
                _ if entry.arrived < scope.since => false,
                (_, Some(lookup)) => lookup.leap(tx, &query.condition, entry.seq)? == entry.seq,
                (Test::Constant(is_hit), None) => *is_hit,
                (_, None) => {
                    segment = Some(entry.segment);
                    len += entry.keywords.len;
                    true
                }
            };
            if is_candidate {
                candidates.push(entry);
            }
        }
        Ok(Self { candidates, reached: scope.last })
    }

    /// Goes from hit to hit, in a time that does not depend on what lies between them.
    fn by_leaping(tx: &Tx<'_>, query: &Query, scope: Scope, mut lookups: Lookups) -> Result<Self> {
        let mut candidates = Vec::new();
        let mut seq = scope.after + 1;
        for _ in 0..MAX_RECORDS {
            if seq > scope.last {
                break;
            }
            let (mut next, mut met) = (NEVER, Vec::new());
            for (kind, lookup) in &mut lookups {
                let leap = lookup.leap(tx, &query.condition, seq)?;
                met.extend((leap == seq).then_some(*kind));
                next = next.min(leap.max(seq + 1));
            }
            if !met.is_empty() {
                let is_hit =
                    |entry: &Entry| met.contains(&entry.kind) && entry.arrived >= scope.since;
                candidates.extend(tx.entry(scope.inbox, seq)?.filter(is_hit));
            }
            seq = next;
        }
        Ok(Self { candidates, reached: scope.last.min(seq - 1) })
    }
}
