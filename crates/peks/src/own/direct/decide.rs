//! Deciding whether a record that the server returned is a hit.

use std::sync::Arc;

use jiff::Timestamp;
use peks_record::Header;
use peks_text::{Format, Verdict};

use crate::own::asking::Asking;
use crate::{Error, Hit, Owner, Record, SearchOptions};

/// What is known of a candidate once its header is open.
pub(super) enum Opened {
    Hits(Vec<Hit>),
    /// Its content must still be read. A log waits until there is room for its lines, which take
    /// many times the memory of their text. Content that is not at hand waits to be fetched.
    Unread(Box<Candidate>),
}

/// A record whose header does not rule it out.
pub(super) struct Candidate {
    pub(super) record: Arc<Record>,
    header: Header,
    verdict: Verdict,
    /// Its text part if it has one, and otherwise its body, if the store sent that with the hit.
    sealed_content: Option<Vec<u8>>,
}

impl Candidate {
    /// Whether reading it takes a call to the store.
    pub(super) fn needs_fetch(&self) -> bool {
        self.sealed_content.is_none()
    }
}

/// Decides candidates. With no query, every record is a hit.
pub(super) struct Judge<'a> {
    pub(super) owner: &'a Owner,
    pub(super) asking: Option<&'a Asking<'a>>,
    pub(super) options: &'a SearchOptions,
    /// Whether older mails are completed from their bodies.
    pub(super) completes: bool,
}

impl Judge<'_> {
    /// Decides what can be decided without a call to the store.
    pub(super) fn open(&self, found: peks_store::Hit) -> Result<Opened, Error> {
        let (record, header) = self.owner.open(&found.envelope, Some(found.arrived))?;
        if is_copy_from_before(&record, self.options.since) {
            return Ok(Opened::Hits(Vec::new()));
        }
        let sealed_content = if header.text_len().is_some() { found.text } else { found.body };
        let record = Arc::new(record);
        let candidate = Candidate { record, header, verdict: Verdict::NeedsBody, sealed_content };
        if self.needs_completing(&candidate) {
            return Ok(Opened::Unread(Box::new(candidate)));
        }
        self.by_header(candidate)
    }

    /// Decides the rest.
    pub(super) fn hits(&self, opened: Opened) -> Result<Vec<Hit>, Error> {
        match opened {
            Opened::Hits(hits) => Ok(hits),
            Opened::Unread(mut candidate) if self.needs_completing(&candidate) => {
                let Candidate { record, header, sealed_content, .. } = &mut *candidate;
                let at_hand = sealed_content.clone().filter(|_| header.text_len().is_none());
                let body = self.owner.body(record.id(), header, at_hand)?;
                Arc::make_mut(record).complete(body)?;
                self.hits(self.by_header(*candidate)?)
            }
            Opened::Unread(candidate) => self.by_content(*candidate),
        }
    }

    pub(super) fn with_provenance(&self, hits: Vec<Hit>) -> Vec<Hit> {
        match self.asking {
            Some(asking) => asking.with_provenance(hits),
            None => hits,
        }
    }

    fn needs_completing(&self, candidate: &Candidate) -> bool {
        self.completes && candidate.record.metadata.is_incomplete()
    }

    fn by_header(&self, mut candidate: Candidate) -> Result<Opened, Error> {
        let Candidate { record, header, .. } = &candidate;
        let Some(asking) = self.asking else {
            return Ok(Opened::Hits(vec![Hit::whole(candidate.record)]));
        };
        let holds = |term: &peks_text::Term| header.holds(term.as_bytes());
        let verdict = asking.of(record).decide(record.description(), record.facts(), holds);
        let format = record.description().format;
        let wants_text = self.options.wants_text_of(record);
        candidate.verdict = verdict;
        Ok(match verdict {
            Verdict::No => Opened::Hits(Vec::new()),
            Verdict::Yes if !wants_text => Opened::Hits(vec![Hit::whole(candidate.record)]),
            _ if format == Format::Log || candidate.needs_fetch() => {
                Opened::Unread(Box::new(candidate))
            }
            _ => Opened::Hits(self.by_content(candidate)?),
        })
    }

    /// Runs the query on a candidate's text part, or else on its body.
    fn by_content(&self, candidate: Candidate) -> Result<Vec<Hit>, Error> {
        let Candidate { record, header, verdict, sealed_content } = candidate;
        let owner = self.owner;
        let query = self.asking.expect("only a query reads content").of(&record);
        let id = record.id();
        let hits = if header.text_len().is_some() {
            let search = |header: &Header, sealed: &[u8]| {
                let text = header.text(sealed);
                let hits = query.hits_in_text(record.description(), record.facts(), text);
                hits.map_err(Error::text(id))
            };
            match sealed_content {
                Some(sealed) => search(&header, &sealed)?,
                None => owner.with_text(id, &header, search)?,
            }
        } else {
            let body = owner.body(id, &header, sealed_content)?;
            query.hits(record.description(), record.facts(), body).map_err(Error::body(id))?
        };
        // What the header alone has decided, such as a date, leaves nothing to point at in the text.
        if hits.is_empty() && verdict == Verdict::Yes {
            return Ok(vec![Hit::whole(record)]);
        }
        Ok(hits.into_iter().map(|hit| Hit::within(&record, hit)).collect())
    }
}

/// The store has left out what arrived before `since`, but it does not know a copy's first arrival.
fn is_copy_from_before(record: &Record, since: Option<Timestamp>) -> bool {
    let first_arrival = record.metadata.draft.history.first_arrival;
    first_arrival.zip(since).is_some_and(|(first, since)| first < since)
}
