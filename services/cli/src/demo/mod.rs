//! `demo`. A build without that feature still knows the command, so that it can say what it lacks.

#[cfg(feature = "demo")]
mod observed;
#[cfg(feature = "demo")]
mod tour;

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct Demo {
    /// Your own mail, files or logs [default: a small sample]
    path: Option<PathBuf>,
    /// What to search them for
    query: Vec<String>,
}

#[cfg(not(feature = "demo"))]
impl Demo {
    pub(crate) fn run(self, _backend: &str) -> anyhow::Result<crate::status::Status> {
        anyhow::bail!("this build has no demo; build peks with the feature `demo`")
    }
}
