//! A search and its results.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use peks_record::{Envelope, InboxId, Matches, RecordId, Trapdoor};

use crate::Error;

/// What to look for in an inbox.
#[derive(Clone, Debug)]
pub struct Search {
    /// The inbox.
    pub inbox: InboxId,
    /// Which keywords a record must hold.
    pub condition: Condition,
    /// One trapdoor for each keyword, in order; for a monthly key, such a list for each month.
    /// A record is tested with the list of its own suite and month.
    pub trapdoors: Vec<Vec<Trapdoor>>,
    /// Whether records for which there is no list are hits, for the owner to decide.
    pub untested: bool,
    /// The versions of the keyword [rules](peks_record::Preamble::rules) for which the trapdoors
    /// were chosen. A record of another version is a hit, untested. For `notes`, these are the
    /// topics that are wanted.
    pub rules: RangeInclusive<u8>,
    /// Whether to return the inbox's notes, and no documents. Otherwise no note is returned.
    pub notes: bool,
    /// Skips the records up to this cursor.
    pub after: Option<Cursor>,
    /// Skips, without scanning them, the records that arrived before this moment.
    pub since: Option<Timestamp>,
    /// Whether a hit carries what decides it, where that is at most [`Hit::MAX_BODY_LEN`] bytes:
    /// its text part if it has one, and otherwise its body.
    pub bodies: bool,
    /// Whether to go on for ever with new records. A page, perhaps empty, then comes at least
    /// every few seconds.
    pub follow: bool,
}

impl Search {
    /// The [`rules`](Self::rules) of a search that tests every record.
    pub const ALL_RULES: RangeInclusive<u8> = 0..=u8::MAX;

    /// A search that finds every document of an inbox.
    pub fn everything(inbox: InboxId) -> Self {
        Self {
            inbox,
            condition: Condition::All(Vec::new()),
            trapdoors: Vec::new(),
            untested: true,
            rules: Self::ALL_RULES,
            notes: false,
            after: None,
            since: None,
            bodies: false,
            follow: false,
        }
    }

    /// A search that finds every note of an inbox.
    pub fn notes(inbox: InboxId) -> Self {
        Self { notes: true, ..Self::everything(inbox) }
    }

    /// A search for the documents whose keywords meet a condition.
    pub fn new(inbox: InboxId, condition: Condition, trapdoors: Vec<Vec<Trapdoor>>) -> Self {
        Self { condition, trapdoors, untested: false, ..Self::everything(inbox) }
    }
}

/// A condition on which trapdoors match a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The trapdoor at this position in its list matches.
    Keyword(u8),
    /// All of these hold.
    All(Vec<Condition>),
    /// At least one of these holds.
    Any(Vec<Condition>),
}

impl Condition {
    /// Whether these matches meet the condition.
    pub fn is_met(&self, matches: Matches) -> bool {
        match self {
            Self::Keyword(position) => matches.contains((*position).into()),
            Self::All(conditions) => conditions.iter().all(|condition| condition.is_met(matches)),
            Self::Any(conditions) => conditions.iter().any(|condition| condition.is_met(matches)),
        }
    }
}

/// The results of a search. Each page is a bounded amount of work, done when it is asked for;
/// between pages the search holds no lock and no thread. Dropping it stops the search.
pub type Pages = Box<dyn Iterator<Item = Result<Page, Error>> + Send>;

/// The hits among some of an inbox's records.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The hits, in the order stored. There may be none.
    pub hits: Vec<Hit>,
    /// Records that are damaged, so that the search cannot say whether they are hits.
    pub damaged: Vec<RecordId>,
    /// The position after this page.
    pub cursor: Cursor,
}

impl Page {
    /// For implementations of [`Store`](crate::Store).
    pub fn new(hits: Vec<Hit>, damaged: Vec<RecordId>, cursor: Cursor) -> Self {
        Self { hits, damaged, cursor }
    }
}

/// A record that met a search's condition. Only its owner can confirm that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// Its preamble and sealed header.
    pub envelope: Envelope,
    /// When it was stored, by the store's clock.
    pub arrived: Timestamp,
    /// Its sealed body, if that was asked for and is small.
    pub body: Option<Vec<u8>>,
    /// Its sealed text part, if it has one, and that was asked for and is small.
    pub text: Option<Vec<u8>>,
}

impl Hit {
    /// The largest sealed body or text part that a hit carries. Every chunk of a log is smaller.
    pub const MAX_BODY_LEN: usize = 160 << 10;

    /// For implementations of [`Store`](crate::Store).
    pub fn new(envelope: Envelope, arrived: Timestamp, body: Option<Vec<u8>>) -> Self {
        Self { envelope, arrived, body, text: None }
    }
}

/// A position in an inbox, which only the store that gave it out can interpret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(pub Vec<u8>);
