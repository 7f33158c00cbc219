//! The lines around a hit in a log, also those in other chunks.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use peks_seal::Mark;
use peks_text::Query;

use super::chunks::Chunks;
use super::source::Source;
use super::{File, Hit, Record};
use crate::Error;

pub(super) struct Context {
    before: u64,
    after: u64,
    pub(super) chunks: Chunks,
    /// The versions of the logs whose other chunks have been needed, by their roots.
    logs: HashMap<Mark, Vec<File>>,
}

impl Context {
    pub(super) fn new(source: Arc<dyn Source>, before: u64, after: u64) -> Self {
        Self { before, after, chunks: Chunks::new(source), logs: HashMap::new() }
    }

    /// Gives each line among some hits its context.
    pub(super) fn add_to(&mut self, hits: &mut [Hit]) -> Result<(), Error> {
        for hits in hits.chunk_by_mut(|one, next| Arc::ptr_eq(&one.record, &next.record)) {
            let Some((first, last)) = hits[0].line.zip(hits[hits.len() - 1].line) else { continue };
            let wanted = self.around(first).start..self.around(last).end;
            let lines = self.lines(&hits[0].record, wanted)?;
            for hit in hits {
                let Range { start, end } = self.around(hit.line.unwrap_or(0));
                let near = &lines[lines.partition_point(|line| line.line < Some(start))..];
                let near = near
                    .iter()
                    .take_while(|line| line.line < Some(end))
                    .filter(|line| line.line != hit.line);
                hit.context = near.cloned().collect();
            }
        }
        Ok(())
    }

    fn around(&self, line: u64) -> Range<u64> {
        line.saturating_sub(self.before).max(1)..line.saturating_add(self.after).saturating_add(1)
    }

    /// The lines of a chunk, and those of its log that have the wanted numbers.
    fn lines(&mut self, chunk: &Arc<Record>, wanted: Range<u64>) -> Result<Vec<Hit>, Error> {
        let own = self.read(chunk)?;
        let has = |number| {
            own.first().is_some_and(|first| first.line <= Some(number))
                && own[own.len() - 1].line >= Some(number)
        };
        let Some(link) = chunk.link().filter(|_| !has(wanted.start) || !has(wanted.end - 1)) else {
            return Ok(own);
        };

        let versions = match self.logs.entry(link.root) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.chunks.logs(vec![link.root])?),
        };
        let Some(log) = versions.iter().find(|log| log.has(chunk.id())) else { return Ok(own) };
        let first_line = |part: &Arc<Record>| part.link().map_or(1, |link| link.line);
        let start =
            log.parts.partition_point(|part| first_line(part) < wanted.start).saturating_sub(1);
        let near = log.parts[start..].iter().take_while(|part| first_line(part) < wanted.end);
        let mut lines = Vec::new();
        for part in Vec::from_iter(near.cloned()) {
            lines.extend(if part.id() == chunk.id() { own.clone() } else { self.read(&part)? });
        }
        Ok(lines)
    }

    fn read(&mut self, chunk: &Arc<Record>) -> Result<Vec<Hit>, Error> {
        let Chunks { source, omissions, .. } = &mut self.chunks;
        let all = source.body(chunk).and_then(|body| {
            Query::everything()
                .hits(chunk.description(), chunk.facts(), body)
                .map_err(Error::body(chunk.id()))
        });
        let all = omissions.tolerate(source.owner(), chunk.id(), all)?.unwrap_or_default();
        let provenance = Some(source.roster(omissions)?.provenance(chunk));
        Ok(all.into_iter().map(|line| Hit { provenance, ..Hit::within(chunk, line) }).collect())
    }
}
