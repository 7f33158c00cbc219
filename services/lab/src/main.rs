//! `peks-lab`: the lattice schemes that are not search, on files.
//!
//! ```text
//! peks-lab alwe keygen owner
//! peks-lab alwe encrypt --to owner.pub -o report.enc report.pdf
//! peks-lab alwe decrypt --key owner.key -o report.pdf report.enc
//! ```

#![forbid(unsafe_code)]

mod alwe;
mod dot;
mod header;
mod ibe;
mod input;
mod inspect;
mod key;
mod listing;
mod output;
mod proxy;
mod sealed;
mod sets;
mod vector;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::output::Destination;

/// The lattice schemes that are not search, on files.
///
/// Results go to standard output unless -o names a file. The exit status is 0 for success, 2 for an
/// error and 75 for a full disk. PEKS_BACKEND forces portable, neon, avx2 or avx512 arithmetic.
#[derive(Parser)]
#[command(name = "peks-lab")]
enum Command {
    /// Encrypt to a name: an authority gives its holder the key
    #[command(subcommand)]
    Ibe(ibe::Command),
    /// Encrypt with the message in the error term of ring-LWE
    #[command(subcommand)]
    Alwe(alwe::Command),
    /// Let a proxy pass encrypted files on to another key, unread
    #[command(subcommand)]
    Proxy(proxy::Command),
    /// Compute the scalar product of two parties' private vectors
    #[command(subcommand)]
    Dot(dot::Command),
    /// Say what a key or file is, without showing any secret
    Inspect {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// List the parameter sets, with their estimated security
    Sets,
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    Man {
        /// The folder to write them to
        dir: PathBuf,
    },
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
    // A reader such as `head` has left on purpose, which needs no message.
    if cause != Some(ErrorKind::BrokenPipe) {
        remark(&format!("error: {error:#}"));
    }
    let is_disk_full = matches!(cause, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded));
    ExitCode::from(if is_disk_full { 75 } else { 2 })
}

fn run() -> Result<()> {
    let backend = peks_record::backend_from_env()?;
    // Only --version names the back end. The man pages must not depend on this machine.
    let mut parser = Command::command().version(env!("CARGO_PKG_VERSION"));
    let version = format!("{} ({backend})", env!("CARGO_PKG_VERSION"));
    match Command::from_arg_matches(&parser.clone().version(version).get_matches())? {
        Command::Ibe(command) => command.run(),
        Command::Alwe(command) => command.run(),
        Command::Proxy(command) => command.run(),
        Command::Dot(command) => command.run(),
        Command::Inspect { file } => {
            Destination::default().save(inspect::report(&file)?.as_bytes())
        }
        Command::Sets => Destination::default().save(listing::table().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut parser, "peks-lab", &mut script);
            Destination::default().save(&script)
        }
        Command::Man { dir } => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(parser, &dir))
            .with_context(|| dir.display().to_string()),
    }
}

/// Says something on standard error.
fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escaped(text));
}

/// Spells out the control codes in text that may quote a file.
fn escaped(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

fn os_rng() -> impl rand_core::CryptoRng {
    rand_core::UnwrapErr(getrandom::SysRng)
}
