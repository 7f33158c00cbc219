//! A log as a chain of chunks.
//!
//! A chunk's mark is a hash of its bytes and of the mark before it, so it stands for the whole log
//! up to its end.

use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::tz::TimeZone;
use peks_record::hash_of_body;
use peks_seal::testimony::{End, Trail};
use peks_seal::{Draft, Gap, Link, Mark, Marker};
use peks_text::log::{ends_in_hole, last_stamp, line_ends};
use peks_text::{Date, Description};

use super::name::stem;
use crate::SenderSecret;
use crate::secret::random_mark;

/// Where a log's next chunk will stand.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Chain {
    /// The mark of its first chunk.
    pub(crate) root: Option<Mark>,
    after: Mark,
    pub(crate) offset: u64,
    line: u64,
    in_line: bool,
    pub(crate) trail: Trail,
    /// Its last stamp in UTC, which is the time of the lines after that too.
    stamp: Option<Date>,
}

/// The fields that a spool of version 1 had.
pub(crate) type FirstChain = (Option<Mark>, Mark, u64, u64, bool);

impl From<FirstChain> for Chain {
    fn from((root, after, offset, line, in_line): FirstChain) -> Self {
        Self { root, after, offset, line, in_line, trail: Trail::default(), stamp: None }
    }
}

impl Chain {
    /// An empty log whose first chunk will come after this mark.
    pub(crate) fn after(origin: Mark) -> Self {
        Self::from((None, origin, 0, 1, false))
    }

    /// A log that continues no other.
    pub(crate) fn random() -> Self {
        Self::after(random_mark())
    }

    /// The mark of its latest chunk.
    pub(crate) fn last(&self) -> Option<Mark> {
        self.root.map(|_| self.after)
    }

    pub(crate) fn end(&self) -> End {
        let log = self.root.unwrap_or(self.after).alias();
        End { log, last: self.after.alias(), len: self.offset, trail: self.trail }
    }

    /// Whether its lines are searched by their times, and none has a stamp.
    pub(crate) fn lacks_stamps(&self, log: &Description) -> bool {
        log.has_lines() && self.stamp.is_none()
    }

    /// Starts the mark of its next chunk.
    pub(crate) fn marker(&self, secret: &SenderSecret) -> Marker {
        secret.marker("lattice-peks 1 chunk", self.after)
    }

    /// Appends whole lines, or a piece of a line that no chunk could hold.
    pub(crate) fn extend(
        &mut self,
        secret: &SenderSecret,
        log: &Description,
        chunk: &[u8],
    ) -> Draft {
        let mark = self.marker(secret).update(chunk).mark();
        let ends = line_ends(chunk, log.encoding).count() as u64;
        let link = Link {
            root: *self.root.get_or_insert(mark),
            after: self.after,
            offset: self.offset,
            line: self.line,
            fragment: false,
        };
        let mut description = log.clone();
        description.continues_line = self.in_line;
        description.clock.iter_mut().for_each(|clock| clock.carried = self.stamp);
        self.stamp = last_stamp(&description, chunk);
        let trail = self.trail;
        self.trail = Trail {
            hash: Trail::hash_after(&trail.hash, &hash_of_body(chunk)),
            written: log.date.instant(log.offset, &TimeZone::UTC).as_microsecond(),
        };
        self.after = mark;
        self.offset += chunk.len() as u64;
        self.line += ends;
        self.in_line = ends == 0 && !ends_in_hole(chunk);
        let mut draft = Draft::new(secret, mark, description).with_link(link);
        draft.trail = trail;
        draft
    }

    /// Appends a last line that has no end yet. Nothing may come after it.
    pub(crate) fn end_with(
        &mut self,
        secret: &SenderSecret,
        log: &Description,
        line: &[u8],
    ) -> Draft {
        let mut draft = self.extend(secret, log, line);
        draft.link = draft.link.map(|link| Link { fragment: true, ..link });
        draft
    }

    /// Says that `len` bytes are lost here, or with 0 that lines were lost unread.
    pub(crate) fn gap(&self, len: u64) -> Gap {
        let log = self.root.unwrap_or(self.after);
        Gap { log, bytes: self.offset..self.offset + len, line: self.line }
    }
}

/// What the first chunk of the log at a canonical path comes after.
///
/// Files of one folder and [`stem`] share their origins, so that a sender with nothing but its
/// secret still knows a rotated log. Those that also begin alike need a `copy` each.
pub(crate) fn origin(secret: &SenderSecret, path: &Path, log: &Description, copy: u64) -> Mark {
    let folder = path.parent().unwrap_or(path).as_os_str().as_encoded_bytes();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let reading = (log.encoding, log.keywords_only);
    secret.marker("lattice-peks 1 log", (folder, stem(&name), reading, copy)).mark()
}

/// How many lines end in a record, or will.
pub(crate) fn lines_in(draft: &Draft, body: &[u8]) -> u64 {
    let ends = || line_ends(body, draft.description.encoding).count() as u64;
    draft.link.map_or(0, |link| ends() + u64::from(link.fragment))
}
