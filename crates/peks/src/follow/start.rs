//! Where a follower starts: at its spool's checkpoint, after what `put` or an earlier key has
//! stored of the file, or at the file's beginning.

use std::fs::File;
use std::io;

use peks_store::Presence;
use peks_text::{Description, Format};

use super::entry::{Checkpoint, Generation, Generations, Head};
use super::journal::{Extent, Piece};
use super::options::{Notice, Notify};
use super::rotations::Watched;
use super::spool::Spool;
use crate::log::chain::Chain;
use crate::log::file::{Found, LogFile, folder_of};
use crate::log::sighting::Sighting;
use crate::send::item::Input;
use crate::send::log::replay;
use crate::{Error, PutOptions, Sender};

/// How many pieces of a long log are held in memory on their way to the journal.
const PIECES_AT_ONCE: usize = 256;

/// A followed file, its locked spool, and its sender.
pub(super) struct Start<'a> {
    pub(super) sender: &'a Sender,
    pub(super) spool: &'a Spool,
    pub(super) watched: &'a Watched,
    pub(super) input: &'a Input,
    pub(super) options: &'a PutOptions,
}

impl Start<'_> {
    pub(super) fn checkpoint(&self, notify: Notify<'_>) -> Result<Checkpoint, Error> {
        match self.spool.checkpoint()? {
            Some(checkpoint) if checkpoint.has_whole_journal => return Ok(checkpoint),
            // With no journal, a store that has nothing of the log can only be given it anew.
            Some(checkpoint) => {
                let is_absent = is_stored(self.sender, &checkpoint.chain).is_ok_and(|is| !is);
                let is_drained = self.spool.waiting()?.is_empty();
                if checkpoint.chain.root.is_none() || !is_absent || !is_drained {
                    return Ok(checkpoint);
                }
                notify(Notice::Missing);
            }
            None => {}
        }
        self.spool.journal().clear()?;
        let mut checkpoint = match self.inherit()? {
            Some(checkpoint) => checkpoint,
            None => self.begin()?,
        };
        if checkpoint.chain.root.is_some() {
            self.spool.mark_unverified()?;
        }
        checkpoint.number = self.spool.next_number()?;
        let head = Head { checkpoint, piece: None, has_record: false };
        self.spool.push(&head, &[])?;
        Ok(head.checkpoint)
    }

    /// Goes on from the follower that shipped this file under another key, if one has stopped.
    fn inherit(&self) -> Result<Option<Checkpoint>, Error> {
        let mut stopped = Vec::new();
        for other in Spool::all(folder_of(&self.spool.folder))? {
            if other.is_sibling_of(self.spool)
                && other.is_of(self.sender)
                && other.try_lock()?.is_some()
            {
                stopped.extend(other.checkpoint()?.map(|checkpoint| (other, checkpoint)));
            }
        }
        let latest = |checkpoint: &Checkpoint| {
            checkpoint.generations.open.last().map(|open| (open.seen.modified, open.seen.offset))
        };
        let Some((other, mut checkpoint)) = stopped.into_iter().max_by_key(|(_, c)| latest(c))
        else {
            return Ok(None);
        };

        // `peks copy` gives chunks the ids that this key would, so the log itself can go on.
        if is_stored(self.sender, &checkpoint.chain)? {
            self.spool.journal().copy_from(&other.journal())?;
            // Without a journal, what was still waiting there has to be read again.
            if !checkpoint.has_whole_journal && other.journal().serials()?.is_empty() {
                checkpoint = other.sent()?.unwrap_or(checkpoint);
            }
            return Ok(Some(checkpoint));
        }

        // Otherwise this is a new log. It gets the present file, and what that follower left unread.
        let failed = Error::file(&self.watched.live);
        let open = &checkpoint.generations.open;
        let around = self.watched.rotations(open.iter().map(|g| &g.seen)).map_err(&failed)?;
        let Some(newest) = open.last() else { return Ok(None) };
        let located = around
            .besides(&checkpoint.generations.earlier)
            .locate(&newest.seen)
            .map_err(&failed)?;
        if located.is_none_or(|(found, _)| found.path == self.watched.live) {
            return Ok(None);
        }
        Ok(Some(Checkpoint::new(Chain::random(), checkpoint.encoding, checkpoint.generations)))
    }

    /// Starts on a file that has never been followed, after the lines that plain puts have stored.
    fn begin(&self) -> Result<Checkpoint, Error> {
        let path = &self.watched.live;
        let failed = Error::file(path);
        let found = Found::at(path).map_err(&failed)?;
        let file = File::open(path).map_err(&failed)?;
        let (described, content) = self.input.describe(&file, self.options)?;
        let description = described.description;
        if description.format != Format::Log {
            let cause = io::Error::other("a compressed file cannot be followed; put it instead");
            return Err(failed(cause));
        }
        let chain = self.journal_puts(&found, &description, content)?.unwrap_or_else(Chain::random);

        let mut seen = Sighting::of(&found);
        let mut log = LogFile::new(file).map_err(&failed)?;
        seen.seek(chain.offset, &mut log).map_err(&failed)?;
        let open = vec![Generation { serial: 0, seen }];
        let earlier = self.watched.rotations([]).map_err(&failed)?.identities();
        let generations = Generations { open, next_serial: 1, earlier };
        Ok(Checkpoint::new(chain, description.encoding, generations))
    }

    /// Enters the chunks of earlier puts in the journal, and gives the chain after them.
    fn journal_puts(
        &self,
        found: &Found,
        description: &Description,
        content: impl io::Read,
    ) -> Result<Option<Chain>, Error> {
        // `put` knows a file by its canonical path, and a followed one may be a link.
        let path = found.path.canonicalize().map_err(Error::file(&found.path))?;
        let found = Found { path, ..found.clone() };
        let journal = self.spool.journal();
        let mut pieces = Vec::new();
        let chain = replay(self.sender, &found, description, content, |before, draft, bytes| {
            let start = before.offset;
            let end = start + bytes.len() as u64;
            let extent = Extent { serial: 0, start, end, adds_line_end: false };
            pieces.push(Piece::new(extent, before.clone(), draft, bytes));
            if pieces.len() == PIECES_AT_ONCE {
                journal.append(&std::mem::take(&mut pieces))?;
            }
            Ok(())
        })?;
        journal.append(&pieces)?;
        Ok(chain)
    }
}

/// Whether a sender's inbox has the first or the last chunk of a log.
pub(super) fn is_stored(sender: &Sender, chain: &Chain) -> Result<bool, Error> {
    let presences = sender.presence(chain.root.into_iter().chain(chain.last()))?;
    Ok(presences.iter().any(|&presence| presence != Presence::Absent))
}
