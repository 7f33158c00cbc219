//! A log as a chain of chunks.
//!
//! A chunk's mark is a hash of its bytes and of the mark before it, so it stands for the whole log
//! up to its end.

use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::{Draft, Gap, Link, Mark, Marker};
use peks_text::Description;
use peks_text::log::{ends_in_hole, line_ends};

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
}

impl Chain {
    /// An empty log whose first chunk will come after this mark.
    pub(crate) fn after(origin: Mark) -> Self {
        Self { root: None, after: origin, offset: 0, line: 1, in_line: false }
    }

    /// A log that continues no other.
    pub(crate) fn random() -> Self {
        Self::after(random_mark())
    }

    /// The mark of its latest chunk.
    pub(crate) fn last(&self) -> Option<Mark> {
        self.root.map(|_| self.after)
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
        self.after = mark;
        self.offset += chunk.len() as u64;
        self.line += ends;
        self.in_line = ends == 0 && !ends_in_hole(chunk);
        Draft::new(secret, mark, description).with_link(link)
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
