//! Searches, feeds and bodies, which the server sends no faster than the caller reads.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use peks_proto::{changes::ChangeJoiner, pieces::PageJoiner, v1};
use peks_store::{Change, ChangePage, Changes, Error, Page, Search};
use tonic::{Code, Streaming};

use crate::{Client, old_server};

/// A request that is answered in pages, and can be made again from the cursor of any of them.
pub(crate) trait Paged: Clone {
    type Response;
    type Page;

    /// It gives no stream if the answer is known to be empty.
    fn call(&self, client: &Client) -> Result<Option<Streaming<Self::Response>>, Error>;

    fn has_trapdoors(&self) -> bool {
        false
    }

    /// Reads the next page, if there is one, and moves the request on to its cursor.
    fn read_page(
        &mut self,
        client: &Client,
        stream: &mut Streaming<Self::Response>,
    ) -> Result<Option<Self::Page>, Error>;
}

/// The pages of a search or a feed.
pub(crate) struct Results<R: Paged> {
    /// Absent after the end, or an error.
    stream: Option<Streaming<R::Response>>,
    /// The request, moved on to the last page given out.
    rest: R,
    /// Whether this stream has given a page.
    advanced: bool,
    /// Whether it gave trapdoors to the user's own server, which may be why they were sent at all.
    is_for_own_server: bool,
    client: Client,
}

impl<R: Paged> Results<R> {
    pub(crate) fn start(client: Client, request: R) -> Result<Self, Error> {
        let is_for_own_server = request.has_trapdoors() && client.is_own_server();
        let stream = request.call(&client)?;
        Ok(Self { stream, rest: request, advanced: false, is_for_own_server, client })
    }

    fn page(&mut self) -> Result<Option<R::Page>, Error> {
        let Some(mut stream) = self.stream.take() else { return Ok(None) };
        let page = self.rest.read_page(&self.client, &mut stream)?;
        if page.is_some() {
            self.stream = Some(stream);
            self.advanced = true;
        } else if !self.advanced {
            return Err(self.client.garbled("the answer has no page"));
        }
        Ok(page)
    }

    fn may_resume(&self) -> bool {
        // Another program may have taken the address of a server that has stopped.
        self.advanced && (!self.is_for_own_server || self.client.is_own_server())
    }

    fn resume(&mut self) -> Result<Option<R::Page>, Error> {
        *self = Self::start(self.client.clone(), self.rest.clone())?;
        self.page()
    }
}

impl<R: Paged> Iterator for Results<R> {
    type Item = Result<R::Page, Error>;

    /// A server drops a stream that is left unread, as behind a pager. So one that has made
    /// progress and then breaks is resumed from its cursor.
    fn next(&mut self) -> Option<Self::Item> {
        let page = match self.page() {
            Err(Error::Unavailable(_)) if self.may_resume() => self.resume(),
            page => page,
        };
        page.transpose()
    }
}

impl Paged for Search {
    type Response = v1::SearchResponse;
    type Page = Page;

    fn has_trapdoors(&self) -> bool {
        !self.trapdoors.is_empty()
    }

    fn call(&self, client: &Client) -> Result<Option<Streaming<Self::Response>>, Error> {
        let request = client.as_owner(v1::SearchRequest::from(self));
        let response = client.wait(client.store().search(request))?;
        old_server::check_search(self, response.metadata(), client.url())?;
        // An old server has no notes, and would answer with its documents.
        let has_none = self.notes && old_server::is_old(response.metadata());
        Ok((!has_none).then(|| response.into_inner()))
    }

    fn read_page(
        &mut self,
        client: &Client,
        stream: &mut Streaming<Self::Response>,
    ) -> Result<Option<Page>, Error> {
        let mut joiner = PageJoiner::default();
        while let Some(response) = client.wait(stream.message())? {
            if let Some(page) = joiner.push(response).map_err(|error| client.garbled(error))? {
                if page.hits.iter().any(|hit| hit.envelope.preamble.kind.is_note() != self.notes) {
                    return Err(client.garbled("a hit is of the wrong kind"));
                }
                self.after = Some(page.cursor.clone());
                return Ok(Some(page));
            }
        }
        if joiner.is_midway() || self.follow {
            return Err(client.garbled("the search ended too soon"));
        }
        Ok(None)
    }
}

impl Paged for Changes {
    type Response = v1::GetChangesResponse;
    type Page = ChangePage;

    fn call(&self, client: &Client) -> Result<Option<Streaming<Self::Response>>, Error> {
        let request = client.as_owner(v1::GetChangesRequest::from(self));
        let response = client.wait(async {
            match client.store().get_changes(request).await {
                Err(status) if status.code() == Code::Unimplemented => Ok(None),
                response => response.map(Some),
            }
        })?;
        Ok(Some(response.ok_or_else(|| old_server::lacks_feed(client.url()))?.into_inner()))
    }

    fn read_page(
        &mut self,
        client: &Client,
        stream: &mut Streaming<Self::Response>,
    ) -> Result<Option<ChangePage>, Error> {
        let is_unasked = |change: &Change| match change {
            Change::Stored { .. } => self.list_only,
            Change::Listed { .. } => !self.list_only,
            Change::Damaged { .. } | Change::Removed { .. } => false,
        };
        let mut joiner = ChangeJoiner::default();
        while let Some(response) = client.wait(stream.message())? {
            if let Some(page) = joiner.push(response).map_err(|error| client.garbled(error))? {
                if page.changes.iter().any(is_unasked) {
                    return Err(client.garbled("a change is of the wrong kind"));
                }
                self.after = Some(page.cursor.clone());
                return Ok(Some(page));
            }
        }
        if joiner.is_midway() {
            return Err(client.garbled("the feed ended too soon"));
        }
        Ok(None)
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
