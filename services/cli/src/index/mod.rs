//! `index`. A build without that feature still knows the command, so that it can say what it lacks.

#[cfg(feature = "index")]
mod work;

use clap::Args;

use crate::args::{Inboxes, State};

#[derive(Args)]
pub(crate) struct Index {
    /// Go on keeping the index up to date, until stopped
    #[arg(long, short)]
    follow: bool,
    /// Throw the index away, and build it from nothing
    #[arg(long)]
    rebuild: bool,
    /// Print the index's folder, size and age, and change nothing
    #[arg(long, conflicts_with_all = ["follow", "rebuild"])]
    status: bool,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    inboxes: Inboxes,
}

#[cfg(not(feature = "index"))]
impl Index {
    pub(crate) fn run(self) -> anyhow::Result<crate::status::Status> {
        Err(peks::Error::BuiltWithoutIndex.into())
    }
}
