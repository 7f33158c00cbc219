//! One stored record, opened.

use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use peks_record::{Envelope, Header, RecordId};
use peks_seal::{ContentId, Link, Metadata, Signer};
use peks_text::{Date, Description, Facts};
use zeroize::Zeroizing;

use super::Owner;
use crate::Error;

/// What its sender says about a mail, a file or a chunk of a log. The sender may lie, and any of
/// its text may hold control characters.
#[derive(Clone)]
pub struct Record {
    id: RecordId,
    pub(super) body: Body,
    /// The hash of its text part, if it has one and was listed from its header.
    pub(super) text_hash: Option<[u8; 32]>,
    arrived: Option<Timestamp>,
    /// When it came to this store, which no sender can claim.
    pub(super) stored: Option<Timestamp>,
    pub(super) metadata: Metadata,
    /// Who has made its signature, once that has been checked.
    signer: OnceLock<Option<Signer>>,
}

/// What a header says of its body. One id may have had several bodies, and a store can keep them all.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Body {
    len: u64,
    /// A record of format 1 has none.
    hash: Option<[u8; 32]>,
}

impl Body {
    pub(super) fn of(header: &Header) -> Self {
        Self { len: header.body_len(), hash: header.body_hash().copied() }
    }

    /// An upgrade gives a body its hash, and changes nothing else of it.
    pub(super) fn is_in(&self, header: &Header) -> bool {
        self.len == header.body_len()
            && self.hash.is_none_or(|hash| header.body_hash() == Some(&hash))
    }
}

impl Record {
    /// `arrived` is the store's word.
    pub(super) fn new(
        id: RecordId,
        body: Body,
        arrived: Option<Timestamp>,
        metadata: Metadata,
    ) -> Self {
        // Whoever sealed it can make it seem older by this claim, but never newer.
        let first_arrival = metadata.draft.history.first_arrival;
        let stored = arrived;
        let arrived = stored.map(|here| first_arrival.map_or(here, |first| first.min(here)));
        Self { id, body, text_hash: None, arrived, stored, metadata, signer: OnceLock::new() }
    }

    /// Its id.
    pub fn id(&self) -> RecordId {
        self.id
    }

    /// The length of its body in bytes.
    pub fn size(&self) -> u64 {
        self.body.len
    }

    /// When the store says that it arrived, or for a copy, when its original did. This may be unknown
    /// for a record looked up by its id.
    pub fn arrived(&self) -> Option<Timestamp> {
        self.arrived
    }

    /// Its name, format, source, labels and keywords.
    pub fn description(&self) -> &Description {
        &self.metadata.draft.description
    }

    /// Its date, a mail's sender and subject, and why any of it is not indexed.
    pub fn facts(&self) -> &Facts {
        &self.metadata.facts
    }

    /// Its date in this machine's time zone. For a chunk of a log, it is that of the latest line.
    pub fn date(&self) -> Date {
        self.facts().last.in_zone(self.facts().offset, &TimeZone::system())
    }

    /// The same as an instant. A date that was written without an offset counts as local.
    pub fn instant(&self) -> Timestamp {
        self.facts().last.instant(self.facts().offset, &TimeZone::system())
    }

    /// When its file was last changed, or when its mail came, as its sender saw that.
    pub fn modified(&self) -> Timestamp {
        self.description().date.instant(self.description().offset, &TimeZone::system())
    }

    /// For a chunk of a log, a value that all chunks of that log share.
    pub fn log(&self) -> Option<RecordId> {
        self.link().map(Link::log)
    }

    /// Whether it bears a signature. Its [provenance](crate::File::provenance) says whether that counts.
    pub fn is_signed(&self) -> bool {
        self.signed().is_some()
    }

    /// Who has signed it, if anyone has.
    pub(super) fn signer(&self) -> Option<Signer> {
        *self.signer.get_or_init(|| self.metadata.draft.signature.as_ref()?.signer())
    }

    pub(super) fn content_id(&self) -> ContentId {
        self.metadata.content_id()
    }

    /// The mail that it claims to be a copy of.
    pub(super) fn claim(&self) -> Option<ContentId> {
        self.metadata.fingerprint.map(|mail| mail.id)
    }

    /// Whether it is a copy of one of some deleted mails, and its sender has not insisted on it.
    pub(super) fn is_among(&self, deleted: &HashSet<ContentId>) -> bool {
        self.claim().is_some_and(|id| deleted.contains(&id)) && !self.metadata.draft.is_revived
    }

    /// Adds what only the body of an [older mail](Metadata::is_incomplete) tells, and gives its text.
    pub(super) fn complete(
        &mut self,
        mut body: impl Read,
    ) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
        peks_seal::complete(&mut self.metadata, &mut body).map_err(Error::body(self.id))
    }

    pub(super) fn link(&self) -> Option<&Link> {
        self.metadata.draft.link.as_ref()
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Owner {
    pub(super) fn open(
        &self,
        envelope: &Envelope,
        arrived: Option<Timestamp>,
    ) -> Result<(Record, Header), Error> {
        let id = envelope.preamble.id;
        let opened = peks_seal::open(&self.key, envelope);
        let (metadata, header) = opened.map_err(|cause| Error::Record { id, cause })?;
        let record = Record::new(id, Body::of(&header), arrived, metadata);
        Ok((Record { text_hash: header.text_hash(), ..record }, header))
    }

    /// The envelope of the one record whose id begins with these hexadecimal digits.
    pub(super) fn locate(&self, prefix: &str) -> Result<Envelope, Error> {
        let ids = ids_beginning(prefix)?;
        let mut found = self.store()?.locate(self.key.inbox(), ids.clone())?;
        // The store is not trusted to have kept to the range.
        found.retain(|envelope| ids.contains(&envelope.preamble.id));
        only_one(found, prefix)
    }
}

/// The ids that begin with these hexadecimal digits.
pub(super) fn ids_beginning(prefix: &str) -> Result<RangeInclusive<RecordId>, Error> {
    let padded = |digit: &str| {
        let missing = (2 * RecordId::LEN).saturating_sub(prefix.len());
        let id = format!("{prefix}{}", digit.repeat(missing)).parse::<RecordId>();
        id.ok().filter(|_| !prefix.is_empty()).ok_or_else(|| Error::BadId(prefix.to_owned()))
    };
    Ok(padded("0")?..=padded("f")?)
}

/// What the beginning of an id has found, if that is one thing.
pub(super) fn only_one<T>(mut found: Vec<T>, prefix: &str) -> Result<T, Error> {
    match found.pop() {
        None => Err(Error::UnknownId(prefix.to_owned())),
        Some(_) if !found.is_empty() => Err(Error::AmbiguousId(prefix.to_owned())),
        Some(one) => Ok(one),
    }
}
