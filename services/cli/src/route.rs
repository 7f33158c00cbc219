//! The flags that say which way a search goes, and what is shown of the index meanwhile.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use peks::{Error, IndexEvent, Owner, OwnerOptions, Owners, Route, StoreError, Timestamp};

use crate::args::{Inboxes, State, Where};
use crate::status::{self, Status};
use crate::terminal::{self, say, warn};
use crate::time;

// Inboxes, and which way they are searched.
#[derive(Args)]
pub(crate) struct Routed {
    #[command(flatten)]
    pub(crate) inboxes: Inboxes,
    /// Have the server run the query, with no index; it can then learn the words
    #[arg(long, env = "PEKS_TRAPDOORS", value_parser = yes_or_no, help_heading = "Which way")]
    trapdoors: bool,
    /// Answer from the index as it is, without the server
    #[arg(long, help_heading = "Which way")]
    offline: bool,
    #[command(flatten, next_help_heading = "Which way")]
    pub(crate) state: State,
}

impl Routed {
    pub(crate) fn at(&self) -> &Where {
        &self.inboxes.at
    }

    pub(crate) fn open(&self) -> Result<Owners> {
        let mut options = owner_options(&self.state);
        if self.offline {
            options.route = Route::Offline;
        } else if self.trapdoors {
            options.route = Route::Trapdoors;
        }
        let owners = self.inboxes.open_with(&options)?;
        if self.offline {
            for owner in &owners {
                // Without an index, the command itself says so.
                let Some(moment) = indexed_as_of(owner).map(time::local) else { continue };
                let inbox = owner.key().inbox();
                say(format_args!("Offline: this is inbox {inbox:.12} as of {moment}."));
            }
        }
        Ok(owners)
    }

    /// Refuses `--offline` at once, for a command that would need the store in the end.
    pub(crate) fn require_store(&self) -> Result<(), Error> {
        if self.offline { Err(Error::Offline) } else { Ok(()) }
    }

    /// Runs a command that an index can answer alone. If it fails, and another way would not, that
    /// way is named after the error.
    pub(crate) fn answer(&self, command: impl FnOnce(&Owners) -> Result<Status>) -> Result<Status> {
        let owners = self.open()?;
        command(&owners).or_else(|error| {
            let other_way = error.downcast_ref().and_then(|error| self.other_way(error, &owners));
            let status = status::report(error);
            other_way.into_iter().for_each(say);
            Ok(status)
        })
    }

    fn other_way(&self, error: &Error, owners: &Owners) -> Option<String> {
        match error {
            Error::NeedsScan { .. } | Error::NeedsIndex(_) if self.trapdoors && !self.offline => {
                Some(
                    "No index is used while --trapdoors is given, or PEKS_TRAPDOORS is set.".into(),
                )
            }
            Error::Store(StoreError::Unavailable(_)) => {
                // An inbox without an index gives `None`, which is less than any moment.
                let oldest = time::local(owners.iter().map(indexed_as_of).min()??);
                Some(format!("With --offline, this device's index answers as of {oldest}."))
            }
            _ => None,
        }
    }
}

/// When an owner's index last had all of the inbox, if it ever did and can be read.
#[cfg(feature = "index")]
fn indexed_as_of(owner: &Owner) -> Option<Timestamp> {
    owner.index_status().ok()??.as_of
}

#[cfg(not(feature = "index"))]
fn indexed_as_of(_: &Owner) -> Option<Timestamp> {
    None
}

/// Options that keep indexes where the flag says, and show their updates on standard error.
pub(crate) fn owner_options(state: &State) -> OwnerOptions {
    let bar = Mutex::<Option<ProgressBar>>::default();
    let mut options = OwnerOptions::default();
    options.state = state.state.clone();
    options.progress = Arc::new(move |event| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            IndexEvent::Progress { records, total } => {
                let bar = bar.get_or_insert_with(terminal::index_bar);
                bar.set_length(total.max(records));
                bar.set_position(records);
            }
            IndexEvent::Ended => bar.take().iter().for_each(ProgressBar::finish_and_clear),
            IndexEvent::Rebuilding => {
                warn("the index is damaged, or another version made it; building it anew");
            }
            IndexEvent::Waiting if io::stderr().is_terminal() => {
                say("Waiting for another peks, which is updating the index.");
            }
            _ => {}
        }
    });
    options
}

/// Reads a variable as yes or no. An empty one is no, and a word that is neither is refused: taking
/// it for yes would send trapdoors.
fn yes_or_no(value: &str) -> Result<bool, &'static str> {
    match &*value.to_lowercase() {
        "1" | "yes" | "true" | "on" => Ok(true),
        "" | "0" | "no" | "false" | "off" => Ok(false),
        _ => Err("set PEKS_TRAPDOORS to 1 or 0"),
    }
}
