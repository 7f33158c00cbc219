//! Deciding which log a file is: one that was put before, under whatever name, or a new one.

use std::io;
use std::path::Path;

use peks_seal::{Mark, Marker};
use peks_text::Description;
use peks_text::log::line_ends;

use super::ledger::{Claim, KnownLog, Ledger, Namesakes};
use super::whereabouts::{Whereabouts, may_hold};
use crate::log::chain::origin;
use crate::log::file::{Found, LogFile};
use crate::log::name::is_compressed;
use crate::log::sighting::Sighting;
use crate::secret::random_mark;
use crate::{Error, SenderSecret};

/// The ledger, and what one put has found out about the disk.
pub(crate) struct Recogniser<'a> {
    secret: &'a SenderSecret,
    pub(super) ledger: Ledger,
    whereabouts: Whereabouts,
}

/// A log's line in the ledger, which a new log does not have yet.
pub(super) struct Recognised {
    pub(super) index: Option<usize>,
    pub(super) log: KnownLog,
}

impl<'a> Recogniser<'a> {
    pub(crate) fn new(secret: &'a SenderSecret, state: Option<&Path>) -> Self {
        Self { secret, ledger: Ledger::new(state), whereabouts: Whereabouts::default() }
    }

    /// `head` is the beginning of the file's text, as much as a chunk can hold.
    pub(super) fn recognise(
        &mut self,
        file: &Found,
        description: &Description,
        head: &[u8],
    ) -> Result<Recognised, Error> {
        let line_len = line_ends(head, description.encoding).next().unwrap_or(head.len());
        let reading = (description.encoding, description.keywords_only);
        let mut marker = self.secret.marker("lattice-peks 1 first line", reading);
        let first_line = marker.update(&head[..line_len]).mark();
        let namesakes = self.ledger.namesakes(first_line)?;
        let heads = heads(head_marker(self.secret), namesakes, head);

        let known = find(namesakes, &mut self.whereabouts, file, &heads);
        if let Some(index) = known.map_err(Error::file(&file.path))? {
            let log = namesakes.logs[index].clone();
            return Ok(Recognised { index: Some(index), log });
        }
        let family = origin(self.secret, &file.path, description, 0);
        let taken = heads.iter().filter_map(|head| namesakes.free_copies.get(&(family, *head)));
        let copy = taken.copied().max().unwrap_or(0);
        let log = KnownLog {
            key: random_mark(),
            first_line,
            // The head is filled in once the first chunk is cut.
            claim: Claim { family, copy, head_len: 0, head: family },
            origin: origin(self.secret, &file.path, description, copy),
            seen: Sighting::of(file),
            has_left_path: false,
            cuts: Vec::new(),
            given: Vec::new(),
        };
        Ok(Recognised { index: None, log })
    }
}

/// Starts the hash by which a [`Claim`] names a first chunk.
pub(super) fn head_marker(secret: &SenderSecret) -> Marker {
    secret.marker("lattice-peks 1 head of a log", ())
}

/// The hashes that a text would have if its first chunk were as long as any namesake's.
fn heads(mut marker: Marker, namesakes: &Namesakes, text: &[u8]) -> Vec<Mark> {
    let mut heads = Vec::new();
    let mut hashed = 0;
    for &len in namesakes.head_lens.range(..=text.len() as u32) {
        heads.push(marker.update(&text[hashed..len as usize]).mark());
        hashed = len as usize;
    }
    heads
}

/// The known log that a file is.
fn find(
    namesakes: &mut Namesakes,
    whereabouts: &mut Whereabouts,
    file: &Found,
    heads: &[Mark],
) -> io::Result<Option<usize>> {
    let begins_alike = |log: &KnownLog| heads.contains(&log.claim.head);
    for index in namesakes.with_identity(&file.identity) {
        let log = &namesakes.logs[index];
        // Checking a compressed file that has not changed would take a pass through all of it.
        let is_unchanged = log.seen.modified == file.modified && is_compressed(&file.name());
        if begins_alike(log)
            && (is_unchanged || log.seen.holds_in(&mut LogFile::open(&file.path)?)?)
        {
            return Ok(Some(index));
        }
    }

    // It may be a copy of one whose file is gone. The latest is the likeliest.
    let mut unmet: Vec<usize> = namesakes.unmet.iter().copied().collect();
    unmet.retain(|&index| may_hold(file, &namesakes.logs[index]));
    unmet.sort_by_key(|&index| std::cmp::Reverse(namesakes.logs[index].seen.modified));
    for index in unmet {
        let log = &namesakes.logs[index];
        let has_its_path = log.seen.path.to_path() == file.path;
        match whereabouts.locate(log, namesakes, file)? {
            Some(found) if found.path == file.path => return Ok(Some(index)),
            // It was rewritten after an unchanged beginning, and becomes a version of that log.
            None if has_its_path && begins_alike(log) => return Ok(Some(index)),
            // Its own file is still there, so no other is it.
            Some(found) if found.identity.is(&log.seen.identity) => {
                namesakes.unmet.remove(&index);
            }
            _ => {}
        }
        if has_its_path {
            namesakes.note_left_path(index);
        }
    }
    Ok(None)
}
