//! What a bridge needs of the mail that it serves.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use peks_text::{Date, Flag, Flags, Query};

/// Names a mail, in all of its folders. What it names never changes.
pub type Id = u128;

/// Why something could not be done. The client is told.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Mail in folders, which go by their [paths](peks_text::folder::path). Many clients use it at once.
pub trait Archive: Sync {
    /// Takes in what others have changed.
    fn refresh(&self);

    /// Makes the changes so far known to others, if that has been put off.
    fn settle(&self);

    /// The paths of the folders to list.
    fn paths(&self) -> BTreeSet<String>;

    /// A folder as it is now. While it does not change, each call gives the same one.
    fn folder(&self, path: &str) -> Option<Arc<Folder>>;

    /// What a mail is listed by, unless it is gone.
    fn summary(&self, id: Id) -> Result<Option<Summary>, Failure>;

    /// All of a mail, with any line ends, unless it is gone.
    fn content(&self, id: Id) -> Result<Option<Vec<u8>>, Failure>;

    /// The text of a mail's body and attachments.
    fn text(&self, id: Id) -> Result<String, Failure>;

    /// The mails in which a query has a hit.
    fn find(&self, query: &Query) -> Result<HashSet<Id>, Failure>;

    /// Makes changes, in order and durably.
    fn change(&self, changes: Vec<Change>) -> Result<(), Failure>;

    /// Adds a mail to a folder.
    fn append(
        &self,
        path: &str,
        flags: Flags,
        received: Timestamp,
        mail: &[u8],
    ) -> Result<Id, Failure>;
}

/// What a client does.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields say no more than their names")]
pub enum Change {
    /// Sets or clears a flag of mails that are in a folder.
    Flag { folder: String, flag: Flag, is_set: bool, ids: Vec<Id> },
    /// Puts mails into a folder.
    Add { folder: String, ids: Vec<Id> },
    /// Takes mails out of one.
    Remove { folder: String, ids: Vec<Id> },
    /// Says whether a folder is there while it is empty.
    Folder { folder: String, exists: bool },
}

/// What a mail is listed by.
#[derive(Debug)]
pub struct Summary {
    /// Its headers and the blank line after them, with any line ends.
    pub head: Vec<u8>,
    /// Its length with a carriage return before each line feed.
    pub len: u64,
    /// When it came.
    pub received: Timestamp,
    /// Its own date, as it was written.
    pub sent: Date,
}

/// A mail in a folder.
#[derive(Clone, Debug)]
pub struct Message {
    /// Its number there, which no other mail ever has.
    pub uid: u32,
    /// The mail.
    pub id: Id,
    /// Its flags there.
    pub flags: Arc<Flags>,
}

/// A folder at one moment.
#[derive(Debug)]
pub struct Folder {
    pub(super) validity: u32,
    next_uid: u32,
    messages: Vec<Message>,
    /// These are worked out once, since a client selects a folder far more often than that changes.
    pub(super) flags_in_use: Flags,
    pub(super) unseen: u32,
    pub(super) first_unseen: Option<usize>,
}

impl Folder {
    /// A folder with its UIDVALIDITY, and its messages in the order of their UIDs.
    pub fn new(validity: u32, next_uid: u32, messages: Vec<Message>) -> Self {
        let mut folder = Self {
            validity,
            next_uid,
            messages,
            flags_in_use: Flags::new(),
            unseen: 0,
            first_unseen: None,
        };
        let mut start = 0;
        for run in folder.messages.chunk_by(|a, b| Arc::ptr_eq(&a.flags, &b.flags)) {
            let flags = &run[0].flags;
            if !flags.is_subset(&folder.flags_in_use) {
                folder.flags_in_use.extend(flags.iter().cloned());
            }
            if !flags.contains(&Flag::Seen) {
                folder.unseen += run.len() as u32;
                folder.first_unseen.get_or_insert(start);
            }
            start += run.len();
        }
        folder
    }

    /// The UID of the next mail to come.
    pub fn next_uid(&self) -> u32 {
        self.next_uid
    }

    /// Its messages, in the order of their UIDs.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn with_uid(&self, uid: u32) -> Option<&Message> {
        let found = self.messages.binary_search_by_key(&uid, |message| message.uid);
        found.ok().map(|at| &self.messages[at])
    }
}
