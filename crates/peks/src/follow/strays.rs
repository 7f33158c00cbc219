//! Records that wait in a spool which no run will open again: that of an earlier key, or of a pipe
//! that has ended. They are sealed already, so they go to the inbox that they were sealed for.

use std::path::Path;

use peks_record::RecordReader;
use peks_store::Presence;

use super::courier::{BATCH, send};
use super::entry::Entry;
use super::options::{Notice, Notify};
use super::spool::Spool;
use crate::log::file::folder_of;
use crate::{Error, Sender};

/// The other spools of the same file, or of pipes, in which entries wait.
pub(super) fn beside(spool: &Spool) -> Result<Vec<Spool>, Error> {
    let mut strays = Vec::new();
    for other in Spool::all(folder_of(&spool.folder))? {
        if other.is_sibling_of(spool) && !other.waiting()?.is_empty() {
            strays.push(other);
        }
    }
    Ok(strays)
}

/// Delivers what pipes have left, for a run that needs no spool of its own.
pub(super) fn drain_pipes(sender: &Sender, root: &Path, notify: Notify<'_>) {
    // No pipe has this number, so every spool of a pipe is its sibling.
    let unused = Spool::of_pipe(root, sender.key.inbox(), u32::MAX);
    for stray in beside(&unused).unwrap_or_default() {
        if !drain(sender, &stray, notify) {
            notify(Notice::Stranded(&stray.folder));
        }
    }
}

/// Delivers a stray's records, or reports that they cannot be. Returns false if that is worth
/// trying again later.
pub(super) fn drain(sender: &Sender, stray: &Spool, notify: Notify<'_>) -> bool {
    match deliver(sender, stray, notify) {
        Ok(true) => {}
        Err(error) if error.is_temporary() => return false,
        Ok(false) | Err(_) => notify(Notice::Stranded(&stray.folder)),
    }
    true
}

/// Returns false if the records are meant for another store.
fn deliver(sender: &Sender, stray: &Spool, notify: Notify<'_>) -> Result<bool, Error> {
    // The lock is held only for moments, so that the spool's own follower can start meanwhile.
    if stray.try_lock()?.is_none() {
        return Ok(true);
    }
    if !is_for_this_store(sender, stray)? {
        return Ok(false);
    }
    for paths in stray.waiting()?.chunks(BATCH) {
        let entries = send(sender, paths);
        let Some(_lock) = stray.try_lock()? else { break };
        for (path, entry) in paths.iter().zip(entries?) {
            if entry.has_lost_record() {
                // Its own follower can make the chunk again, should that ever run.
                stray.mark_unverified()?;
                notify(Notice::Damaged(&stray.set_aside(path)?));
            } else {
                stray.mark_sent(path)?;
            }
        }
    }
    Ok(true)
}

fn is_for_this_store(sender: &Sender, stray: &Spool) -> Result<bool, Error> {
    if stray.label()?.is_some_and(|label| label.place == sender.place) {
        return Ok(true);
    }
    // The store may have another name by now, and a spool of version 1 has no label.
    let mut record = None;
    for path in stray.waiting()? {
        record = Entry::read(&path)?.record;
        if record.is_some() {
            break;
        }
    }
    let Some(record) = record else { return Ok(true) };
    let inbox = RecordReader::new(&record[..])?.preamble().inbox;
    match stray.last_sent()? {
        Some(last) => Ok(sender.store.presence(inbox, &[last.id(inbox)])? != [Presence::Absent]),
        None => Ok(inbox == sender.key.inbox() && stray.label()?.is_none()),
    }
}
