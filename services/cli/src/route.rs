//! The flags that say which way a search goes, and what is shown of the index meanwhile.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::{Arg, Args, Command};
use indicatif::ProgressBar;
use peks::{IndexEvent, OwnerOptions, Owners, Route};

use crate::args::{Inboxes, State, Where};
use crate::terminal::{self, say, warn};

/// Inboxes, and which way they are searched.
#[derive(Args)]
pub(crate) struct Routed {
    #[command(flatten)]
    pub(crate) inboxes: Inboxes,
    /// Have the server run the query, with no index; it can then learn the words
    #[arg(long, env = "PEKS_TRAPDOORS", value_parser = Switch, help_heading = "Which way")]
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
        #[cfg(feature = "index")]
        if self.offline {
            for owner in &owners {
                // If there is none, the command itself says so.
                if let Some(moment) = owner.index_status()?.and_then(|status| status.as_of) {
                    say(format_args!(
                        "Offline: this is the inbox as of {}.",
                        crate::time::local(moment)
                    ));
                }
            }
        }
        Ok(owners)
    }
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
#[derive(Clone)]
struct Switch;

impl TypedValueParser for Switch {
    type Value = bool;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<bool, clap::Error> {
        if value.is_empty() {
            Ok(false)
        } else {
            BoolishValueParser::new().parse_ref(command, flag, value)
        }
    }
}
