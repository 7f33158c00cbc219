//! Pages and envelopes, cut into messages that any gRPC client accepts, and joined again.

use std::mem;

use peks_record::{Envelope, MAX_HEADER_LEN, Preamble};
use peks_store::{Cursor, Error, Hit, Page};
use prost::Message;

use crate::{MAX_IDS, field, v1};

/// The most of an envelope that one message holds, and the size at which a response is full.
pub(crate) const CUT_LEN: usize = 1 << 20;
/// A server that sends a page larger than this is at fault. It bounds a client's memory.
pub(crate) const MAX_PAGE_LEN: usize = 256 << 20;

/// Cuts an envelope into one or more messages.
pub fn cut_envelope(envelope: &Envelope) -> Vec<v1::Envelope> {
    let bytes = envelope.to_bytes();
    let count = bytes.len().div_ceil(CUT_LEN);
    let piece = |(data, number): (&[u8], usize)| v1::Envelope {
        id: envelope.preamble.id.as_bytes().to_vec(),
        data: data.to_vec(),
        continued: number < count,
    };
    bytes.chunks(CUT_LEN).zip(1..).map(piece).collect()
}

/// Cuts a hit into one or more messages. The last has all but the envelope.
pub(crate) fn cut_hit(mut hit: Hit) -> Vec<v1::Hit> {
    let pieces = cut_envelope(&hit.envelope);
    let message = |piece: v1::Envelope| v1::Hit {
        arrived: (!piece.continued).then(|| field::from_moment(hit.arrived)),
        body: hit.body.take_if(|_| !piece.continued),
        text: hit.text.take_if(|_| !piece.continued),
        envelope: Some(piece),
    };
    pieces.into_iter().map(message).collect()
}

/// Cuts a page into one or more responses. The last has the cursor.
pub fn cut_page(page: Page) -> Vec<v1::SearchResponse> {
    let mut responses: Vec<_> = (page.damaged.chunks(MAX_IDS))
        .map(|ids| v1::SearchResponse { damaged: field::from_ids(ids), ..Default::default() })
        .collect();
    let mut hits = Vec::new();
    let mut len = 0;
    for message in page.hits.into_iter().flat_map(cut_hit) {
        if len >= CUT_LEN {
            responses.push(v1::SearchResponse { hits: mem::take(&mut hits), ..Default::default() });
            len = 0;
        }
        len += message.encoded_len();
        hits.push(message);
    }
    responses.push(v1::SearchResponse { hits, damaged: Vec::new(), cursor: Some(page.cursor.0) });
    responses
}

/// Undoes [`cut_envelope`].
#[derive(Debug, Default)]
pub struct EnvelopeJoiner(Vec<u8>);

impl EnvelopeJoiner {
    /// Takes the next message, and gives the envelope that it completes, if any.
    pub fn push(&mut self, piece: Option<v1::Envelope>) -> Result<Option<Envelope>, Error> {
        let piece = field::required("envelope", piece)?;
        self.0.extend(piece.data);
        if self.0.len() > Preamble::MAX_LEN + MAX_HEADER_LEN {
            return Err(Error::Invalid("an envelope is too long".into()));
        }
        let invalid = |error| Error::Invalid(format!("cannot read an envelope: {error}"));
        let whole = (!piece.continued).then(|| Envelope::from_bytes(&mem::take(&mut self.0)));
        whole.transpose().map_err(invalid)
    }

    /// Undoes [`cut_hit`].
    pub(crate) fn push_hit(&mut self, piece: v1::Hit) -> Result<Option<Hit>, Error> {
        let Some(envelope) = self.push(piece.envelope)? else { return Ok(None) };
        let mut hit = Hit::new(envelope, field::moment("arrived", piece.arrived)?, piece.body);
        hit.text = piece.text;
        Ok(Some(hit))
    }

    pub(crate) fn is_midway(&self) -> bool {
        !self.0.is_empty()
    }
}

/// Undoes [`cut_page`].
#[derive(Debug, Default)]
pub struct PageJoiner {
    envelope: EnvelopeJoiner,
    hits: Vec<Hit>,
    damaged: Vec<peks_record::RecordId>,
    len: usize,
}

impl PageJoiner {
    /// Takes the next response, and gives the page that it completes, if any.
    pub fn push(&mut self, response: v1::SearchResponse) -> Result<Option<Page>, Error> {
        self.len += response.encoded_len();
        if self.len > MAX_PAGE_LEN {
            return Err(Error::Invalid("a page is too long".into()));
        }
        self.damaged.extend(field::ids(&response.damaged)?);
        for hit in response.hits {
            self.hits.extend(self.envelope.push_hit(hit)?);
        }
        Ok(response.cursor.map(|cursor| {
            let Self { hits, damaged, .. } = mem::take(self);
            Page::new(hits, damaged, Cursor(cursor))
        }))
    }

    /// Whether a page is begun and not complete.
    pub fn is_midway(&self) -> bool {
        self.len > 0
    }
}
