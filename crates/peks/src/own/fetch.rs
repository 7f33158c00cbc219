//! Fetching a record's body or text part, and holding it to the header that was listed.

use std::io::{self, BufRead, BufReader, Read};

use peks_record::{Envelope, Header, RecordId};
use peks_seal::{ContentId, Fingerprint};
use zeroize::Zeroizing;

use super::record::Body;
use super::{Owner, Record};
use crate::Error;

impl Owner {
    /// The header that a record now has in the store.
    fn header(&self, id: RecordId) -> Result<Header, Error> {
        Ok(self.open(&self.locate(&id.to_string())?, None)?.1)
    }

    /// The header of a record that was listed earlier, from the envelope that the store gives now.
    pub(super) fn header_of(&self, record: &Record, envelope: &Envelope) -> Result<Header, Error> {
        let (_, header) = self.open(envelope, None)?;
        if record.body.is_in(&header) { Ok(header) } else { Err(Error::Replaced(record.id())) }
    }

    /// The plaintext of a record's body. Its read errors go through [`Error::body`].
    pub(super) fn body(
        &self,
        id: RecordId,
        header: &Header,
        at_hand: Option<Vec<u8>>,
    ) -> Result<impl BufRead + use<>, Error> {
        if let Some(sealed) = at_hand {
            return Ok(header.body(Box::new(io::Cursor::new(sealed)) as Box<dyn Read + Send>));
        }
        let fetch = |header: &Header| {
            let sealed = BufReader::new(self.store()?.body(self.key.inbox(), id)?);
            let mut body = header.body(Box::new(sealed) as Box<dyn Read + Send>);
            // The first frame shows whether this is the header's body, before any is given out.
            body.fill_buf().map_err(Error::body(id))?;
            Ok(body)
        };
        self.with_current_header(id, header, fetch, |current| Body::of(header).is_in(current))
    }

    /// The plaintext of a record's text part.
    pub(super) fn fetch_text(
        &self,
        id: RecordId,
        header: &Header,
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        self.with_text(id, header, |header, sealed| {
            let mut text = Zeroizing::new(Vec::with_capacity(sealed.len()));
            header.text(sealed).read_to_end(&mut text).map_err(Error::text(id))?;
            Ok(text)
        })
    }

    /// Fetches a record's text part, and gives it to `open` with the header that it goes with.
    pub(super) fn with_text<T>(
        &self,
        id: RecordId,
        header: &Header,
        open: impl Fn(&Header, &[u8]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let fetch = |header: &Header| open(header, &self.store()?.text(self.key.inbox(), id)?);
        self.with_current_header(id, header, fetch, |now| now.text_hash() == header.text_hash())
    }

    /// Fetches and opens a part of a record. An upgrade may have replaced the record since its
    /// header was read, so a part that does not open is tried once more, with the current header, if
    /// that has the same part.
    fn with_current_header<T>(
        &self,
        id: RecordId,
        header: &Header,
        fetch: impl Fn(&Header) -> Result<T, Error>,
        has_same_part: impl Fn(&Header) -> bool,
    ) -> Result<T, Error> {
        let error = match fetch(header) {
            Err(error @ Error::Record { .. }) => error,
            outcome => return outcome,
        };
        let current = self.header(id)?;
        if has_same_part(&current) { fetch(&current) } else { Err(error) }
    }

    /// The plaintext of a record whose header is not at hand.
    pub(super) fn fetch(&self, record: &Record) -> Result<impl BufRead + use<>, Error> {
        let header = self.header_of(record, &self.locate(&record.id().to_string())?)?;
        self.body(record.id(), &header, None)
    }

    /// The text part of a record whose header is not at hand.
    pub(super) fn fetch_text_of(&self, record: &Record) -> Result<Zeroizing<Vec<u8>>, Error> {
        let header = self.header(record.id())?;
        if header.text_hash() != record.text_hash {
            return Err(Error::Replaced(record.id()));
        }
        self.fetch_text(record.id(), &header)
    }

    /// Fetches a record, and fails unless it is the mail that it claims to be.
    pub(super) fn check_claim(&self, id: RecordId, claimed: ContentId) -> Result<(), Error> {
        check_body(id, claimed, self.body(id, &self.header(id)?, None)?)
    }
}

pub(super) fn check_body(id: RecordId, claimed: ContentId, body: impl Read) -> Result<(), Error> {
    let found = Fingerprint::of(body).map_err(Error::body(id))?;
    if found.id == claimed { Ok(()) } else { Err(Error::altered(id)) }
}

/// A record's plaintext as the input of a put. Its errors blame the record or the store, and
/// [`Error::file`] unwraps them.
pub(super) struct Blamed<R> {
    body: R,
    id: RecordId,
}

impl<R> Blamed<R> {
    pub(super) fn new(body: R, id: RecordId) -> Self {
        Self { body, id }
    }
}

impl<R: Read> Read for Blamed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|error| io::Error::other(Error::body(self.id)(error)))
    }
}
