//! What a sender tells its caller.

use std::collections::BTreeMap;
use std::path::Path;

use peks_record::RecordId;
use peks_seal::{Draft, Link};
use peks_text::{Description, Facts, Format, Unindexed};

use crate::Error;

/// Something that happened during a put.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// There are this many bytes to read.
    Total(u64),
    /// This many more have been read.
    Read(u64),
    /// Storing everything may take about this many bytes, going by the first records. It comes
    /// once, before anything is written.
    Cost(u64),
    /// A record is safely stored.
    Stored(RecordId, &'a Description, &'a Facts),
    /// A record was left out, because the owner has deleted it.
    Deleted(RecordId, &'a Description),
    /// A path is not stored, for the reason given, although its user may expect it to be.
    Skipped(&'a Path, &'static str),
    /// No line of this log has a stamp that could be read, so all have the time of its file.
    Unstamped(&'a Description),
    /// A path needs no storing, for the reason given.
    Ignored(&'a Path, &'static str),
    /// What the put has learnt of its logs, files or folders could not be kept for the next.
    Unremembered(&'a Error),
    /// An input could not be read.
    Failed(&'a Error),
}

/// What a put did. Its counts are of records: one for a mail or a file, several for a long log.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many documents of each format were stored. A log that gained lines counts once.
    pub stored: BTreeMap<Format, u64>,
    /// How many lines of logs were stored.
    pub lines: u64,
    /// How many stored records cannot be found by all their words, for each reason.
    pub unindexed: BTreeMap<Unindexed, u64>,
    /// How many records were there already.
    pub unchanged: u64,
    /// How many were left out, because the owner has deleted them.
    pub deleted: u64,
    /// How many were left out, because the store has removed them for their age.
    pub expired: u64,
    /// How many mails that were there already have other folders or flags now.
    pub refiled: u64,
    /// How many mails were left out, because Thunderbird has expunged them from their mbox.
    pub expunged: u64,
    /// The inputs that could not be read.
    pub failures: Vec<Error>,
    last_log: Option<RecordId>,
}

impl Report {
    /// Adds the counts of more work on the same input.
    pub(crate) fn merge(mut self, other: Self) -> Self {
        let is_same_log = self.last_log.is_some() && self.last_log == other.last_log;
        for (format, count) in other.stored {
            // A log that both have added to counts once.
            let counted = u64::from(is_same_log && format == Format::Log);
            *self.stored.entry(format).or_default() += count - counted;
        }
        for (reason, count) in other.unindexed {
            *self.unindexed.entry(reason).or_default() += count;
        }
        self.lines += other.lines;
        self.unchanged += other.unchanged;
        self.deleted += other.deleted;
        self.expired += other.expired;
        self.refiled += other.refiled;
        self.expunged += other.expunged;
        self.failures.extend(other.failures);
        self.last_log = other.last_log.or(self.last_log);
        self
    }

    /// Counts a record as stored.
    pub(crate) fn count(&mut self, draft: &Draft, facts: &Facts, lines: u64) {
        let log = draft.link.as_ref().map(Link::log);
        if log.is_none() || std::mem::replace(&mut self.last_log, log) != log {
            *self.stored.entry(draft.description.format).or_default() += 1;
        }
        self.lines += lines;
        for &reason in &facts.unindexed {
            *self.unindexed.entry(reason).or_default() += 1;
        }
    }
}
