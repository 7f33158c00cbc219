//! The `peks-server` command.

#![forbid(unsafe_code)]

mod settings;
mod token;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use bytesize::ByteSize;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use peks_local::Check;
use peks_proto::AddressLock;
use peks_server::{Config, Data, Error};

use crate::settings::{Logging, Settings};

/// Stores and searches records that it cannot read. With no command, it serves
#[derive(Parser)]
#[command(name = "peks-server", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    logging: Logging,
}

#[derive(Subcommand)]
enum Command {
    /// Issue, list, change and revoke senders' tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Print the fingerprint of the certificate, for clients' --pin
    Pin,
    /// Verify every file of a server or a local store, and name all damage; exits with 1 if there is any
    Check,
    /// Rebuild the catalogue, and mend tokens and grants as far as is safe; stop the server first
    Repair,
    /// Vouch for the clock after a long absence, so that retention counts that time
    ConfirmClock,
    /// Remove the bytes of deleted records now
    Compact,
    /// Copy everything to a new folder, also while the server runs
    Backup {
        /// The new folder
        to: PathBuf,
    },
    /// Fill a new --data folder from a backup
    Restore {
        /// The backup
        from: PathBuf,
    },
    /// Copy a single server's records, tokens and grants into the cluster
    #[cfg(feature = "cluster")]
    Import {
        /// That server's folder
        from: PathBuf,
    },
    /// Print completions for a shell
    Completions {
        /// The shell that will read them
        shell: clap_complete::Shell,
    },
    /// Write the manual pages
    Man {
        /// The folder that will hold them
        folder: PathBuf,
    },
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("peks-server: {error}");
        ExitCode::from(if matches!(error, Error::Unavailable(_)) { 75 } else { 2 })
    })
}

fn run() -> Result<ExitCode, Error> {
    let backend = peks_record::backend_from_env().map_err(|e| Error::Invalid(e.to_string()))?;
    let version = format!("{} ({backend} back end)", env!("CARGO_PKG_VERSION"));
    let matches = Arguments::command().version(&*version.leak()).get_matches();
    let Arguments { command, settings, logging } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let config = settings.config()?;
    let data = || Data::of(&config);
    let may_create =
        matches!(command, Some(Command::Token(_) | Command::Pin)) && !config.data.exists();
    match command {
        None => {
            logging.start();
            serve(&config, backend)?;
        }
        Some(Command::Token(command)) => command.run(&data()?.tokens()?)?,
        Some(Command::Pin) => print(data()?.pin()?)?,
        Some(Command::Check) => return report(&data()?.check()?),
        Some(Command::Repair) => return report(&data()?.repair(|note| eprintln!("{note}"))?),
        Some(Command::ConfirmClock) => {
            let now = data()?.confirm_clock()?;
            eprintln!(
                "Confirmed that it is {now:.0}. The server goes by that from its next upkeep."
            );
        }
        Some(Command::Compact) => eprintln!("Freed {}.", ByteSize(data()?.compact()?.freed_bytes)),
        Some(Command::Backup { to }) => return report(&data()?.backup(&to)?),
        Some(Command::Restore { from }) => return report(&data()?.restore(&from)?),
        #[cfg(feature = "cluster")]
        Some(Command::Import { from }) => {
            let mut damaged = Vec::new();
            let new = data()?.import(&from, |error| damaged.push(error))?;
            damaged.iter().try_for_each(print)?;
            eprintln!("Records imported: {new}. Damaged: {}.", damaged.len());
            return Ok(ExitCode::from(u8::from(!damaged.is_empty())));
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "peks-server", &mut script);
            print(String::from_utf8_lossy(&script))?;
        }
        Some(Command::Man { folder }) => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &folder))
            .map_err(|error| Error::Invalid(format!("{}: {error}", folder.display())))?,
    }
    if may_create && config.data.exists() {
        eprintln!("Made a new server's folder, {}.", config.data.display());
    }
    Ok(ExitCode::SUCCESS)
}

/// Serves until SIGTERM or Ctrl-C.
fn serve(config: &Config, backend: &str) -> Result<(), Error> {
    let (signalled, signal) = std::sync::mpsc::channel();
    ctrlc::set_handler(move || signalled.send(()).unwrap_or_default())
        .map_err(|error| Error::Broken(format!("cannot handle signals: {error}")))?;
    let server = peks_server::start(config)?;
    // The server needs no lock, and a service's user often has no folder for one.
    let lock = server.plain_address().and_then(|address| {
        let failed = |error: &_| tracing::debug!(%error, "the address is not locked");
        AddressLock::take(address).inspect_err(failed).ok()
    });
    let metrics = server.metrics().map(|address| format!("http://{address}/metrics"));
    tracing::info!(url = server.url(), metrics, backend, "listening");
    signal.recv().unwrap_or_default();
    tracing::info!("stopping");
    // The lock goes first, since any program can take the address while the last calls end.
    drop(lock);
    drop(server);
    tracing::info!("stopped");
    Ok(())
}

fn report(check: &Check) -> Result<ExitCode, Error> {
    for damage in &check.damaged {
        print(format_args!("damaged: record {} of inbox {}", damage.id, damage.inbox))?;
    }
    check.faults.iter().try_for_each(|fault| print(format_args!("fault: {fault}")))?;
    let faults = match check.faults.len() {
        0 => String::new(),
        count => format!(" Other faults: {count}."),
    };
    eprintln!("Records checked: {}. Damaged: {}.{faults}", check.records, check.damaged.len());
    Ok(ExitCode::from(u8::from(!check.is_clean())))
}

/// Prints a line of the result. A reader that has had enough is no error.
fn print(line: impl std::fmt::Display) -> Result<(), Error> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Broken(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

#[test]
fn the_grammar_is_consistent() {
    Arguments::command().debug_assert();
}
