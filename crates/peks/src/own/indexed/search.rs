//! A search through the index. Its postings say which documents and lines are hits, and the query
//! then runs on their content, as it does after a store's Test, to give each its text.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::{io, mem};

use peks_index::{Answers, Error as IndexError, Form, Matched, Matches, Snapshot};
use peks_store::Cursor;
use rayon::prelude::*;

use super::Indexed;
use super::home::Failure;
use super::pieces::Pieces;
use super::row::{self, Held};
use super::{provenance, states};
use crate::own::asking::Asking;
use crate::own::chunks::Chunks;
use crate::own::omissions::Omissions;
use crate::own::source::Search;
use crate::{Best, Error, Found, Hit, SearchOptions};

/// A batch takes records until they have this many hits.
const HITS_A_BATCH: usize = 4096;
/// Fewer records than this are read sooner than the pool's threads start.
const MIN_PARALLEL: usize = 8;

impl Indexed {
    /// The hits of a query that the options want, by record.
    pub(super) fn select(
        self: &Arc<Self>,
        asking: &Asking<'_>,
        options: &SearchOptions,
    ) -> Result<Vec<Matched>, Error> {
        self.read(|snapshot| {
            let matches = self.matches(snapshot, asking, options)?;
            Ok(match options.best {
                Some(Best::Relevant(limit)) => matches.most_relevant(asking.query, limit)?,
                Some(Best::Newest(limit)) if matches.count() > limit as u64 => {
                    matches.newest(limit)?
                }
                _ => matches.all()?,
            })
        })
    }

    /// All the hits of a query, in the records that have arrived since the options say.
    pub(super) fn matches<'s>(
        self: &Arc<Self>,
        snapshot: &'s Snapshot,
        asking: &Asking<'_>,
        options: &SearchOptions,
    ) -> Result<Matches<'s>, Failure> {
        let mut answers =
            Answers { states: states::answers(snapshot, asking)?, ..Answers::default() };
        if let Some(roster) = asking.roster.as_ref().filter(|_| asking.query.asks_provenance()) {
            provenance::answer(snapshot, roster, self.owner.key.inbox().into(), &mut answers)?;
        }
        let mut matches = snapshot.find(asking.query, &answers)?;
        if let Some(since) = options.since {
            matches =
                matches.within(&snapshot.positions_since(row::DOCUMENTS, row::arrival(since))?)?;
        }
        let mut chunks = Chunks::new(self.clone());
        let mut superseded = BTreeSet::new();
        for position in matches.provisional()? {
            // A fragment's line is a hit of the chunk that finished it, if it is one at all.
            if let Some(fragment) = Held::at(snapshot, position)?
                && chunks.successor(&fragment.record)?.is_some()
            {
                superseded.insert(position);
            }
        }
        Ok(states::distinct(matches.outside(&superseded)?)?)
    }
}

/// Hits that are known, and are read a batch at a time.
pub(super) struct Selected<'a> {
    index: Arc<Indexed>,
    asking: Asking<'a>,
    options: SearchOptions,
    waiting: VecDeque<Matched>,
    /// These go with the first batch.
    omissions: Omissions,
}

impl<'a> Selected<'a> {
    pub(super) fn new(
        index: Arc<Indexed>,
        asking: Asking<'a>,
        options: SearchOptions,
        matched: Vec<Matched>,
        omissions: Omissions,
    ) -> Self {
        Self { index, asking, options, waiting: matched.into(), omissions }
    }

    fn hits_of(&self, snapshot: &Snapshot, matched: &Matched) -> Result<Vec<Hit>, Failure> {
        let Some(held) = Held::matched(snapshot, matched)? else {
            return Ok(Vec::new());
        };
        let wants_text = self.options.wants_text_of(&held.record);
        let mut hits = if wants_text || held.record.description().has_lines() {
            let is_chosen = |line| matched.lines.binary_search(&line).is_ok();
            hits_in(snapshot, held, &self.asking, &is_chosen)?
        } else {
            vec![Hit::whole(held.record)]
        };
        for (hit, &score) in hits.iter_mut().zip(&matched.scores) {
            hit.score = Some(score);
        }
        Ok(self.asking.with_provenance(hits))
    }
}

impl Search for Selected<'_> {
    fn next_batch(&mut self) -> Result<Option<Found>, Error> {
        let Omissions { unreadable, damaged, .. } = &self.omissions;
        if self.waiting.is_empty() && unreadable.is_empty() && damaged.is_empty() {
            return Ok(None);
        }
        let mut batch = Vec::new();
        let mut hits = 0;
        for matched in &self.waiting {
            batch.push(matched);
            hits += matched.lines.len();
            if hits >= HITS_A_BATCH {
                break;
            }
        }
        let by_record: Vec<_> = self.index.read(|snapshot| {
            let hits_of = |matched: &&Matched| self.hits_of(snapshot, matched);
            if batch.len() < MIN_PARALLEL {
                batch.iter().map(hits_of).collect()
            } else {
                batch.par_iter().map(hits_of).collect()
            }
        })?;
        self.waiting.drain(..by_record.len());
        let Omissions { unreadable, damaged, .. } = mem::take(&mut self.omissions);
        Ok(Some(Found { hits: by_record.into_iter().flatten().collect(), unreadable, damaged }))
    }

    fn cursor(&self) -> Option<&Cursor> {
        None
    }
}

/// Runs a query on a document's content, or for a log on the lines that are chosen.
pub(super) fn hits_in(
    snapshot: &Snapshot,
    held: Held,
    asking: &Asking<'_>,
    is_chosen: &dyn Fn(u64) -> bool,
) -> Result<Vec<Hit>, IndexError> {
    let query = asking.of(&held.record);
    let description = held.record.description();
    let facts = held.record.facts();
    let malformed = || IndexError::malformed("a record's content");
    let piece = |number| {
        let piece = snapshot.piece(held.position, number);
        piece.and_then(|piece| piece.ok_or_else(malformed)).map_err(io::Error::other)
    };
    // A query reads nothing of a document whose body is not searched.
    let content = &mut match held.content {
        Some(whole) => Pieces::new((whole, true), piece),
        None => Pieces::unread(piece),
    };
    let hits = match held.form {
        Some(Form::Text) => query.hits_in_text(description, facts, content),
        _ if description.has_lines() => query.hits_on_lines(description, facts, content, is_chosen),
        _ => query.hits(description, facts, content),
    };
    // The content was sound when it was indexed.
    let hits = hits.map_err(|error| error.downcast().unwrap_or_else(|_| malformed()))?;
    Ok(hits.into_iter().map(|hit| Hit::within(&held.record, hit)).collect())
}
