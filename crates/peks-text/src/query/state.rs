//! What a query asks of the things that can change after sealing: folders, flags, tags, threads and
//! enrolments.
//!
//! No term stands for those. The owner answers each such test for a record, and the query is then
//! decided as any other.

use super::matcher::Matcher;
use super::{Phrase, Query};
use crate::read::{Section, Sink};
use crate::words::fold;
use crate::{Flag, Rules, State};

/// What stands behind the name of a record's source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Provenance {
    /// Only its sender's word. No device is enrolled under that name.
    #[default]
    Anonymous,
    /// The signature of the device that is enrolled under that name.
    Verified,
    /// A device is enrolled under that name, and has not signed the record.
    Claimed,
}

/// One such question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateTest(pub(super) Asked);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Asked {
    Folder(Name),
    Tag(Name),
    Flag(Flag),
    Unread,
    /// One of these is in the path of a folder, or in a tag.
    Label(Vec<Phrase>),
    /// The beginning of the id of any mail in it.
    Thread(String),
}

/// A whole name, in any case, or with `is_prefix` the beginning of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Name {
    pub(super) folded: String,
    pub(super) is_prefix: bool,
}

impl Name {
    pub(super) fn fits(&self, name: &str) -> bool {
        let name = fold(name);
        name == self.folded || (self.is_prefix && name.starts_with(&self.folded))
    }
}

impl StateTest {
    /// If it asks for a thread, the beginning of the id of a mail in that.
    pub fn thread(&self) -> Option<&str> {
        if let Asked::Thread(id) = &self.0 { Some(id) } else { None }
    }

    /// The answer for a document in this state. No state tells a [`thread`](Self::thread).
    pub fn holds(&self, state: &State) -> bool {
        let mut folders = state.folders.keys().map(String::as_str);
        match &self.0 {
            Asked::Folder(name) => folders.any(|folder| name.fits(folder)),
            Asked::Tag(name) => state.tags().any(|tag| name.fits(tag)),
            Asked::Flag(flag) => state.flags.contains(flag),
            Asked::Unread => state.is_unread(),
            Asked::Label(phrases) => {
                let mut matcher = Matcher::new(phrases, Rules::CURRENT);
                folders.chain(state.tags()).for_each(|name| matcher.passage(Section::Label, name));
                matcher.seen.found.contains(&true)
            }
            Asked::Thread(_) => false,
        }
    }
}

impl Query {
    /// What it asks that no record can tell. Each counts as false until it is [`given`](Self::given).
    pub fn state_tests(&self) -> &[StateTest] {
        &self.state_tests
    }

    /// Whether it asks what no sender can know. `label:` has a meaning without the owner, too.
    pub fn needs_owner(&self) -> bool {
        self.state_tests.iter().any(|test| !matches!(test.0, Asked::Label(_)))
    }

    /// Whether its hits depend on the [`Provenance`] of records.
    pub fn asks_provenance(&self) -> bool {
        self.asks_provenance
    }

    /// The query for one record, given the answer to each of its state tests, and its provenance.
    #[must_use]
    pub fn given(&self, answers: Vec<bool>, provenance: Provenance) -> Self {
        Self { answers, provenance, ..self.clone() }
    }
}
