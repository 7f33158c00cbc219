//! Choosing, from the catalogue alone, the next records that a search must look at.

use std::collections::BTreeMap;
use std::ops::Range;

use peks_record::InboxId;

use crate::catalogue::Tx;
use crate::entry::{Class, Entry, Span};
use crate::fault::Result;
use crate::lookup::{Lookup, NEVER};
use crate::query::{Query, Test};

/// The most records that one batch considers, which bounds its memory and its transaction.
const MAX_RECORDS: usize = 8192;
/// The most segments that one batch scans, since all of them are mapped at once.
const MAX_SEGMENTS: usize = 32;

/// The records that a search has still to consider.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub(crate) inbox_id: InboxId,
    pub(crate) inbox: u64,
    pub(crate) after: u64,
    pub(crate) last: u64,
    pub(crate) since: i64,
}

/// How many bytes of keyword ciphertexts a batch should have to scan.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// With this many, it ends where a further segment would begin. It goes on before that, since
    /// an inbox of which some records were replaced may change segments at every record.
    pub(crate) enough: u64,
    pub(crate) most: u64,
}

#[derive(Default)]
pub(crate) struct Batch {
    /// In order: hits, records to scan, and records whose keywords are lost.
    pub(crate) candidates: Vec<Entry>,
    /// Each segment that has records to scan, and a range of it that takes in their keywords.
    pub(crate) extents: Vec<(u64, Range<u64>)>,
    /// The bytes to scan.
    pub(crate) scan_len: u64,
    /// The `seq` up to which every record was considered.
    pub(crate) reached: u64,
}

type Lookups = BTreeMap<Class, Lookup>;

impl Batch {
    pub(crate) fn next(tx: &Tx<'_>, query: &Query, scope: Scope, budget: Budget) -> Result<Self> {
        if query.notes {
            return Self::of_notes(tx, query, scope);
        }
        let mut lookups = Lookups::new();
        for (class, tags) in query.lookups() {
            lookups.insert(class, Lookup::new(tx, scope.inbox, class.suite, tags)?);
        }
        if !lookups.is_empty() && index_has_every_hit(tx, query, scope)? {
            Self::by_leaping(tx, query, scope, lookups)
        } else {
            Self::by_walking(tx, query, scope, lookups, budget)
        }
    }

    fn of_notes(tx: &Tx<'_>, query: &Query, scope: Scope) -> Result<Self> {
        let mut candidates = tx.notes(scope.inbox, scope.after, scope.last, MAX_RECORDS)?;
        let reached = candidates.get(MAX_RECORDS - 1).map_or(scope.last, |entry| entry.seq);
        let is_wanted =
            |entry: &Entry| entry.arrived >= scope.since && query.wants_topic(entry.rules);
        candidates.retain(|entry| entry.is_lost() || is_wanted(entry));
        Ok(Self { candidates, reached, ..Self::default() })
    }

    fn by_walking(
        tx: &Tx<'_>,
        query: &Query,
        scope: Scope,
        mut lookups: Lookups,
        budget: Budget,
    ) -> Result<Self> {
        let mut batch = Self { reached: scope.last, ..Self::default() };
        let mut considered = 0;
        tx.walk(scope.inbox, scope.after, scope.last, |entry| {
            if considered == MAX_RECORDS || batch.scan_len >= budget.most {
                batch.reached = entry.seq - 1;
                return Ok(false);
            }
            let is_candidate = match query.test(&entry) {
                _ if entry.kind.is_note() => false,
                // Nothing can rule it out, so the search names it as damaged.
                _ if !entry.is_searchable() => true,
                _ if entry.arrived < scope.since => false,
                // A record that was replaced after the search began may be of a month that the
                // search could not know of. It is a hit, untested, lest it be missed.
                Test::Constant(is_hit) => *is_hit || entry.revision > scope.last,
                Test::Lookup(_) => {
                    let lookup = lookups.get_mut(&entry.class).expect("each has its lookup");
                    lookup.leap(tx, &query.condition, entry.seq)? == entry.seq
                }
                Test::Scan(_) => {
                    if !batch.extend_scan(entry.segment, entry.keywords, budget) {
                        batch.reached = entry.seq - 1;
                        return Ok(false);
                    }
                    true
                }
            };
            if is_candidate {
                batch.candidates.push(entry);
            }
            considered += 1;
            Ok(true)
        })?;
        Ok(batch)
    }

    /// Adds a record's keywords to what is scanned, or says that they are for the next batch.
    fn extend_scan(&mut self, segment: u64, keywords: Span, budget: Budget) -> bool {
        let start = u64::from(keywords.offset);
        if let Some((_, extent)) = self.extents.iter_mut().rfind(|(number, _)| *number == segment) {
            *extent = extent.start.min(start)..extent.end.max(keywords.end());
        } else if self.scan_len < budget.enough && self.extents.len() < MAX_SEGMENTS {
            self.extents.push((segment, start..keywords.end()));
        } else {
            return false;
        }
        self.scan_len += keywords.len;
        true
    }

    /// Goes from hit to hit, in a time that does not depend on what lies between them.
    fn by_leaping(tx: &Tx<'_>, query: &Query, scope: Scope, mut lookups: Lookups) -> Result<Self> {
        let mut candidates = Vec::new();
        let mut seq = scope.after + 1;
        for _ in 0..MAX_RECORDS {
            if seq > scope.last {
                break;
            }
            let mut next = NEVER;
            let mut met = Vec::new();
            for (class, lookup) in &mut lookups {
                let leap = lookup.leap(tx, &query.condition, seq)?;
                met.extend((leap == seq).then_some(*class));
                next = next.min(leap.max(seq + 1));
            }
            // Classes of one suite share their tags' lists, so the record's own class must be
            // among those that met the condition.
            if !met.is_empty() {
                let is_hit =
                    |entry: &Entry| met.contains(&entry.class) && entry.arrived >= scope.since;
                candidates.extend(tx.entry(scope.inbox, seq)?.filter(is_hit));
            }
            seq = next;
        }
        Ok(Self { candidates, reached: scope.last.min(seq - 1), ..Self::default() })
    }
}

/// Whether no document is a candidate but those that the lookups lead to.
fn index_has_every_hit(tx: &Tx<'_>, query: &Query, scope: Scope) -> Result<bool> {
    for ((class, rules), _) in tx.tallies(scope.inbox)? {
        let is_covered = match query.test_for(class, rules) {
            _ if class == Class::UNSEARCHABLE => false,
            Test::Lookup(_) => true,
            // None of these is a hit, unless it has replaced a record since the search began.
            Test::Constant(false) => tx.inbox(scope.inbox_id)?.last_replacement <= scope.last,
            Test::Constant(true) | Test::Scan(_) => false,
        };
        if !is_covered {
            return Ok(false);
        }
    }
    Ok(true)
}
