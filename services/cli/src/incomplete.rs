//! Telling the user that results may lack something.

use anyhow::Result;
use peks::{Error, File, Owner, RecordId};

use crate::status::Status;
use crate::terminal::{bytes, line, say, warn};

/// Reports the records that a search had to leave out. Any might have been a hit, so the command
/// fails.
pub(crate) fn report_omissions(unreadable: &[Error], damaged: &[RecordId]) -> Status {
    for error in unreadable {
        // Such a record is sound, so nobody should be told to remove it.
        let remedy =
            if error.needs_upgrade() { "then" } else { "`peks rm --unreadable` removes it" };
        warn(format_args!("{error}; the results may be incomplete until {remedy}"));
    }
    for id in damaged {
        warn(format_args!("record {id} is damaged in the store, so the results may be incomplete"));
    }
    if unreadable.is_empty() && damaged.is_empty() { Status::Success } else { Status::Failure }
}

/// Warns of the bytes that a log lacks. A command that was to give those bytes has failed.
pub(crate) fn report_gaps(file: &File) -> Status {
    let name = &file.first().description().name;
    if file.expired_len() > 0 {
        say(format_args!(
            "The first {} of {} have expired.",
            bytes(file.expired_len()),
            line(name)
        ));
    }
    for number in file.losses() {
        warn(format_args!("{name} may have lost lines before line {number}, says its sender"));
    }
    let gaps = file.gaps();
    for gap in &gaps {
        warn(format_args!("{name} has a gap: bytes {gap:?} are not in the store"));
    }
    if gaps.is_empty() { Status::Success } else { Status::Failure }
}

/// A wrong key or place looks like a search that found nothing, so say which it is.
pub(crate) fn warn_if_empty(owner: &Owner) -> Result<()> {
    if owner.is_empty()? {
        let inbox = owner.key().inbox();
        warn(format_args!("inbox {inbox:.12} is empty here; is this the right key and place?"));
    }
    Ok(())
}
