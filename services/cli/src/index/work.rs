//! Building, following and describing the index.

use std::io::Write;
use std::time::Duration;
use std::{mem, thread};

use anyhow::Result;
use indicatif::HumanDuration;
use peks::{Error, IndexStatus, Owner, Owners, Route, Timestamp};

use super::Index;
use crate::incomplete::warn_if_empty;
use crate::status::Status;
use crate::terminal::{self, Stdout, bytes, counted, say, warn};
use crate::{route, time};

/// How often `--follow` asks for changes.
const POLL: Duration = Duration::from_secs(2);

impl Index {
    pub(crate) fn run(self) -> Result<Status> {
        let mut options = route::owner_options(&self.state);
        if self.status {
            options.route = Route::Offline;
            return print_statuses(&self.inboxes.open_with(&options)?);
        }
        let owners = self.inboxes.open_with(&options)?;
        for owner in &owners {
            let update = if self.rebuild { Owner::rebuild_index } else { Owner::update_index };
            if self.follow {
                outwait(|| update(owner))?
            } else {
                update(owner)?
            }
            if let Some(IndexStatus { records, size, .. }) = owner.index_status()? {
                let records = counted(records, "record");
                say(format_args!("The index is up to date: {records} in {}.", bytes(size)));
            }
            warn_if_empty(owner)?;
        }
        if !self.follow {
            return Ok(Status::Success);
        }
        say("Following.");
        loop {
            thread::sleep(POLL);
            outwait(|| owners.iter().try_for_each(Owner::refresh_index))?;
        }
    }
}

/// Tries an update until no temporary failure stops it, and tells of the first.
fn outwait(update: impl FnMut() -> Result<(), Error>) -> Result<(), Error> {
    let mut has_told = false;
    peks::with_retries(update, |error| {
        if error.is_temporary() && !mem::replace(&mut has_told, true) {
            warn(format_args!("waiting, and missing nothing: {error}"));
        }
        error.is_temporary()
    })
}

fn print_statuses(owners: &Owners) -> Result<Status> {
    let mut status = Status::Success;
    for owner in owners {
        let inbox = owner.key().inbox();
        let Some(index) = owner.index_status()? else {
            writeln!(Stdout, "This device has no index of inbox {inbox:.12} at this place.")?;
            status = Status::NoMatch;
            continue;
        };
        let as_of = index.as_of.map_or("never; `peks index` finishes it".into(), |moment| {
            let age = Timestamp::now().duration_since(moment).try_into().unwrap_or_default();
            format!("{} ({} ago)", time::local(moment), HumanDuration(age))
        });
        terminal::table(&[
            ["Inbox".into(), format!("{inbox:.12}")],
            ["Folder".into(), index.folder.display().to_string()],
            [
                "Size".into(),
                format!("{} for {}", bytes(index.size), counted(index.records, "record")),
            ],
            ["Up to date".into(), as_of],
        ])?;
    }
    Ok(status)
}
