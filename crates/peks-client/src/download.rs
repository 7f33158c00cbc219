//! Searches and bodies, which the server sends no faster than the caller reads.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use peks_proto::{pieces::PageJoiner, v1};
use peks_store::{Error, Page, Search};
use tonic::Streaming;

use crate::{Client, old_server};

/// The pages of a search.
pub(crate) struct Results {
    /// Absent after the end, or an error.
    stream: Option<Streaming<v1::SearchResponse>>,
    /// The search, moved on to the last page given out.
    rest: Search,
    /// Whether this stream has given a page.
    advanced: bool,
    client: Client,
}

impl Results {
    pub(crate) fn start(client: Client, search: Search) -> Result<Self, Error> {
        let request = client.as_owner(v1::SearchRequest::from(&search));
        let response = client.wait(client.store().search(request))?;
        old_server::check_search(&search, response.metadata(), client.url())?;
        let stream = response.into_inner();
        Ok(Self { stream: Some(stream), rest: search, advanced: false, client })
    }

    fn page(&mut self) -> Result<Option<Page>, Error> {
        let Some(mut stream) = self.stream.take() else { return Ok(None) };
        let mut joiner = PageJoiner::default();
        while let Some(response) = self.client.wait(stream.message())? {
            if let Some(page) = joiner.push(response).map_err(|error| self.client.garbled(error))? {
                if page
                    .hits
                    .iter()
                    .any(|hit| hit.envelope.preamble.kind.is_note() != self.rest.notes)
                {
                    return Err(self.client.garbled("a hit is of the wrong kind"));
                }
                self.rest.after = Some(page.cursor.clone());
                self.stream = Some(stream);
                self.advanced = true;
                return Ok(Some(page));
            }
        }
        if joiner.is_midway() || self.rest.follow {
            return Err(self.client.garbled("the search ended too soon"));
        }
        Ok(None)
    }

    fn resume(&mut self) -> Result<Option<Page>, Error> {
        *self = Self::start(self.client.clone(), self.rest.clone())?;
        self.page()
    }
}

impl Iterator for Results {
    type Item = Result<Page, Error>;

    /// A server drops a search that is left unread, as behind a pager. So a stream that has made
    /// progress and then breaks is resumed from its cursor.
    fn next(&mut self) -> Option<Self::Item> {
        let page = match self.page() {
            Err(Error::Unavailable(_)) if self.advanced => self.resume(),
            page => page,
        };
        page.transpose()
    }
}

/// A sealed body.
pub(crate) struct Body {
    /// Once it fails, it fails at every read: an error must never look like the end.
    stream: Result<Streaming<v1::GetBodyResponse>, Error>,
    piece: Bytes,
    client: Client,
}

impl Body {
    pub(crate) fn new(client: Client, stream: Streaming<v1::GetBodyResponse>) -> Self {
        Self { stream: Ok(stream), piece: Bytes::new(), client }
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let stream = self.stream.as_mut().map_err(|error| io::Error::other(error.clone()))?;
            match self.client.wait(stream.message()) {
                Ok(Some(response)) => self.piece = response.data,
                Ok(None) => break,
                Err(error) => self.stream = Err(error),
            }
        }
        (&mut self.piece).reader().read(buffer)
    }
}
