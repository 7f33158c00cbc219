//! Deciding whether a record that the server returned is a hit.

use std::sync::Arc;

use peks_record::Header;
use peks_text::{Format, Query, Verdict};

use super::{Hit, Owner, Record};
use crate::Error;

/// What is known of a candidate once its header is open.
pub(super) enum Opened {
    Hits(Vec<Hit>),
    /// Its hits are lines. They take many times the memory of their text, so they are looked for
    /// only when there is room for them.
    Log(Box<Candidate>),
}

/// A record whose header does not rule it out.
pub(super) struct Candidate {
    pub(super) record: Arc<Record>,
    header: Header,
    verdict: Verdict,
    sealed_body: Option<Vec<u8>>,
}

impl Owner {
    /// With no query, every record is a hit. `text` asks for a snippet of each document.
    pub(super) fn open_candidate(
        &self,
        found: peks_store::Hit,
        query: Option<&Query>,
        text: bool,
    ) -> Result<Opened, Error> {
        let (record, header) = self.open(&found.envelope, Some(found.arrived))?;
        let record = Arc::new(record);
        let Some(query) = query else { return Ok(Opened::Hits(vec![whole(record)])) };

        let holds = |term: &peks_text::Term| header.holds(term.as_bytes());
        let verdict = query.decide(record.description(), record.facts(), holds);
        let format = record.description().format;
        let wants_text = text && format != Format::Binary;
        let candidate = Candidate { record, header, verdict, sealed_body: found.body };
        Ok(match verdict {
            Verdict::No => Opened::Hits(Vec::new()),
            Verdict::Yes if !wants_text => Opened::Hits(vec![whole(candidate.record)]),
            _ if format == Format::Log => Opened::Log(Box::new(candidate)),
            _ => Opened::Hits(self.hits_in(candidate, query)?),
        })
    }

    /// Runs the query on a candidate's text.
    pub(super) fn hits_in(&self, candidate: Candidate, query: &Query) -> Result<Vec<Hit>, Error> {
        let Candidate { record, header, verdict, sealed_body } = candidate;
        let body = self.body(record.id(), &header, sealed_body)?;
        let hits = query.hits(record.description(), record.facts(), body);
        let hits = hits.map_err(Error::body(record.id()))?;
        if hits.is_empty() && verdict == Verdict::Yes {
            return Ok(vec![whole(record)]);
        }
        let first_line = record.link().map_or(1, |link| link.line);
        let hits = hits.into_iter().map(|hit| Hit {
            record: record.clone(),
            date: hit.date,
            line: hit.line.map(|line| first_line + line),
            text: hit.text,
            highlights: hit.highlights,
        });
        Ok(hits.collect())
    }
}

/// A hit that is all of a record, without its text.
fn whole(record: Arc<Record>) -> Hit {
    let date = record.facts().first;
    Hit { record, date, line: None, text: String::new(), highlights: Vec::new() }
}
