//! `completions` and `man`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use crate::paths::about;
use crate::status::Status;
use crate::terminal::Stdout;

#[derive(Args)]
pub(crate) struct Completions {
    /// The shell that will read them
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, mut grammar: Command) -> Result<Status> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar, "peks", &mut script);
        Stdout.write_all(&script)?;
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Man {
    /// Write a page for each command into this folder, not the main page to standard output
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl Man {
    pub(crate) fn run(self, grammar: Command) -> Result<Status> {
        match &self.folder {
            None => clap_mangen::Man::new(grammar).render(&mut Stdout)?,
            Some(folder) => std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(grammar, folder))
                .map_err(about(folder))?,
        }
        Ok(Status::Success)
    }
}
