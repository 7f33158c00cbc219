//! Where an owner's answers come from, and the rule that chooses it.
//!
//! The rule asks the store nothing, so nothing that a server says can earn it a trapdoor.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use peks_record::RecordId;
use peks_seal::{ContentId, Topic};
use peks_store::Cursor;
use peks_text::Query;
use zeroize::Zeroizing;

use super::chunks::Question;
use super::direct::Direct;
use super::fetch::check_body;
use super::filing::Filing;
use super::omissions::Omissions;
use super::roster::Roster;
use super::{Counted, Found, Owner, Record, Route, SearchOptions};
use crate::Error;

/// What notes say, once a source has read them.
#[derive(Default)]
pub(super) struct Cache {
    pub(super) filing: OnceLock<Arc<Filing>>,
    pub(super) roster: OnceLock<Arc<Roster>>,
}

/// An inbox's records: those in the store itself, or those in this device's index.
///
/// Of the copies of a mail, hits and listings have only the first, and of a deleted mail none.
/// Lists of records are in the order stored. What cannot be read goes into `omissions`.
pub(super) trait Source: Send + Sync {
    fn owner(&self) -> &Owner;

    fn search<'a>(
        self: Arc<Self>,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<Box<dyn Search + 'a>, Error>;

    fn count(self: Arc<Self>, query: &Query, options: &SearchOptions) -> Result<Counted, Error>;

    /// The records in which a query has a hit.
    fn matching(
        self: Arc<Self>,
        query: &Query,
        options: &SearchOptions,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error>;

    /// All documents, or those that arrived at or after a moment.
    fn documents(
        &self,
        since: Option<Timestamp>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error>;

    /// Every chunk of a log, and at least the newest few of the other documents.
    fn newest(&self, _limit: usize, omissions: &mut Omissions) -> Result<Vec<Arc<Record>>, Error> {
        self.documents(None, omissions)
    }

    /// Every chunk of a log, and perhaps other records.
    fn chunks(&self, omissions: &mut Omissions) -> Result<Vec<Arc<Record>>, Error>;

    /// The records that claim to be these mails.
    fn copies(&self, ids: &BTreeSet<ContentId>) -> Result<Vec<Arc<Record>>, Error>;

    /// All mails in the threads of some records, and perhaps other records.
    fn relatives(
        &self,
        records: &[Arc<Record>],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error>;

    /// Whether no record here falsely claims to be a copy of another that is here.
    fn has_checked_claims(&self) -> bool;

    fn cache(&self) -> &Cache;

    /// The one record whose id begins with these hexadecimal digits.
    fn record(&self, id: &str) -> Result<Record, Error>;

    /// Whether so many questions about chunks cost less than reading all documents.
    fn can_answer(&self, questions: usize) -> bool;

    /// The chunks that answer any of some questions, and perhaps other records.
    fn answers(
        &self,
        questions: &[Question],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error>;

    /// The first bytes of a chunk, unless it is gone or cannot be read.
    fn start_of(
        &self,
        chunk: &Record,
        len: u64,
        omissions: &mut Omissions,
    ) -> Result<Option<Vec<u8>>, Error>;

    /// Gives `visit` all notes of a topic, some at a time.
    fn notes(
        &self,
        topic: Topic,
        omissions: &mut Omissions,
        visit: &mut dyn FnMut(Vec<peks_store::Hit>, &mut Omissions),
    ) -> Result<(), Error>;

    /// Whether the store has removed each of these chunks for its age.
    fn have_expired(&self, ids: &[RecordId]) -> Result<Vec<bool>, Error>;

    /// The plaintext of a record's body. Its read errors go through [`Error::body`].
    fn body<'a>(&'a self, record: &'a Record) -> Result<Box<dyn BufRead + 'a>, Error>;

    /// A record's text part, if it has what was extracted, or can be had with no request while the
    /// body cannot.
    fn text(&self, record: &Record) -> Result<Option<Zeroizing<Vec<u8>>>, Error>;

    /// Makes sure that reading bodies from now on does not show the store which are read.
    fn hide_reading(&self, _since: Option<Timestamp>) -> Result<(), Error> {
        Ok(())
    }
}

impl dyn Source {
    /// Reads a mail, and fails unless it is the one that its header claims.
    pub(super) fn check_claim(&self, record: &Record) -> Result<(), Error> {
        let Some(claimed) = record.claim() else { return Ok(()) };
        check_body(record.id(), claimed, self.body(record)?)
    }
}

/// A search in progress.
pub(super) trait Search: Send {
    /// After an error, the next call goes on from the cursor.
    fn next_batch(&mut self) -> Result<Option<Found>, Error>;

    fn cursor(&self) -> Option<&Cursor>;
}

impl Owner {
    /// The source for a search or a listing, up to date.
    pub(super) fn source(&self) -> Result<Arc<dyn Source>, Error> {
        if let Some(index) = self.kept_index()? {
            return Ok(index);
        }
        if self.may_send_trapdoors() { Ok(self.direct()) } else { self.first_index() }
    }

    /// The source for files that are named by their ids, which is not worth a first index.
    pub(super) fn source_for_ids(&self) -> Result<Arc<dyn Source>, Error> {
        Ok(self.kept_index()?.unwrap_or_else(|| self.direct()))
    }

    pub(super) fn direct(&self) -> Arc<dyn Source> {
        Arc::new(Direct::new(self))
    }

    pub(crate) fn asked_for_trapdoors(&self) -> bool {
        self.options.route == Route::Trapdoors
    }

    /// Whether the owner has asked for the store's Test, or the store is on their own side.
    pub(super) fn may_send_trapdoors(&self) -> bool {
        self.asked_for_trapdoors() || self.store.as_ref().is_some_and(|s| s.is_own())
    }
}

#[cfg(not(feature = "index"))]
impl Owner {
    fn kept_index(&self) -> Result<Option<Arc<dyn Source>>, Error> {
        if self.options.route == Route::Offline { Err(Error::BuiltWithoutIndex) } else { Ok(None) }
    }

    fn first_index(&self) -> Result<Arc<dyn Source>, Error> {
        Err(Error::BuiltWithoutIndex)
    }

    pub(super) fn indexed_records(&self) -> Result<Vec<Arc<Record>>, Error> {
        Ok(Vec::new())
    }

    pub(super) fn is_index_empty(&self) -> Result<Option<bool>, Error> {
        Ok(None)
    }

    pub(super) fn erase_from_index(&self) -> Result<(), Error> {
        Ok(())
    }
}
