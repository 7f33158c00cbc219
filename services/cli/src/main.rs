//! The `peks` command. Each subcommand parses its arguments, calls the `peks` library and prints.
//!
//! ```text
//! peks keygen owner
//! peks put --to owner.pub ~/Maildir
//! peks search --key owner.key invoice overdue
//! ```
//!
//! # Features
//!
//! All are on by default. Without them it is the sender-only build, which works with a server.
//!
//! - `extract` finds the words in documents and archives, and links their parsers.
//! - `local` gives stores in a local folder, and links SQLite.
//! - `index` gives the private index, and links tantivy.
//! - `imap` gives `put imaps://…` and `peks imap`.
//! - `demo` gives `peks demo`, and links the server.

#![forbid(unsafe_code)]

// The modules form three layers. Each uses only its own layer and those after it, in no circle.

// The commands, none of which uses another.
mod bridge;
mod demo;
mod enroll;
mod files;
mod grant;
mod index;
mod inspect;
mod keys;
mod manual;
mod put;
mod read;
mod records;
mod remove;
mod search;
mod tag;
mod tidy;
mod upgrade;
mod verify;
mod watch;

// The flags, reading and printing that commands share.
mod account;
mod args;
mod conversations;
mod counts;
mod hits;
mod incomplete;
mod input;
mod output;
mod route;
mod selection;
mod status;
mod tally;
mod unlock;

// These use no other module.
mod delivery;
mod paths;
mod terminal;
mod time;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::status::Status;

const EPILOGUE: &str = "\
Try `peks demo`, or:
  peks keygen owner
  peks put --to owner.pub ~/Maildir
  peks search --key owner.key invoice overdue

Exit status: 0 success or a match, 1 no match, 2 an error, 75 a failure worth retrying.";

/// An encrypted inbox for mail, files and logs, which a server can search and cannot read
#[derive(Parser)]
#[command(name = "peks", after_help = EPILOGUE, max_term_width = 100)]
// Describing the flags of every command would take a fifth of the time that starting does. The flags
// are then added last, so a doc comment on a struct of them would replace the command's summary.
#[command(defer = true)]
enum Command {
    /// Make keys, start a server, put a sample or PATH into it and search; leaves nothing behind
    Demo(demo::Demo),
    /// Make a key pair, and with it a new inbox
    Keygen(keys::Keygen),
    /// Set, change or remove a secret key's passphrase
    Passphrase(keys::Passphrase),
    /// Encrypt mail, files and logs into an inbox
    Put(put::Put),
    /// Find mails, files and lines of logs
    Search(search::Search),
    /// Build or update this device's private index, which hides queries from the server
    Index(index::Index),
    /// Report each new hit as it arrives
    Watch(watch::Watch),
    /// Print a mail or a file as readable text
    Show(read::Show),
    /// Write the original bytes of a mail, a file or a log
    Get(read::Get),
    /// List an inbox, or the files in which a query has a hit
    Ls(files::List),
    /// Add and remove tags and flags, on every device
    Tag(tag::Tag),
    /// Serve an inbox's mail to mail clients on this machine
    Imap(bridge::Imap),
    /// Delete mails, files and whole logs
    Rm(remove::Remove),
    /// Write an inbox, or a query's files, into a folder
    Export(files::Export),
    /// Seal an inbox again for another key, suite or server
    Copy(files::CopyTo),
    /// Seal older records again, in place, with all the words that this release finds
    Upgrade(upgrade::Upgrade),
    /// List the sending devices, when each last wrote, and the gaps in their logs
    Sources(files::Sources),
    /// Make the file with which a device signs what it sends
    Enroll(enroll::Enroll),
    /// List the enrolled devices
    Enrolments(enroll::List),
    /// End a device's enrolment, so that nothing more of its key counts
    Unenroll(enroll::End),
    /// Take over the enrolments of the inbox that this one was copied from
    Adopt(enroll::Adopt),
    /// Sign from what age the store may remove records, so that verify excuses it
    Retention(enroll::Retention),
    /// Check that the logs of enrolled devices are whole, in an inbox or in an export
    Verify(verify::Verify),
    /// Merge the small chunks of logs into large ones, which take far less room
    Tidy(tidy::Tidy),
    /// Let a gateway that holds no key watch one query
    Grant(grant::Grant),
    /// List the grants that are in force
    Grants(grant::List),
    /// End grants
    Revoke(grant::Revoke),
    /// Make a record as a file, without storing it
    Encrypt(records::Encrypt),
    /// Make the trapdoor of one word
    Trapdoor(records::Trapdoor),
    /// Print the records that match a trapdoor; needs no key
    Test(records::Test),
    /// Open a record in a file
    Decrypt(records::Decrypt),
    /// Print the owner's credential, for ten minutes at one server, for another gRPC client
    Proof(keys::Proof),
    /// Say what a key, record, trapdoor or grant is
    Inspect(inspect::Inspect),
    /// Compare the suites that a key can use
    Suites,
    /// Print completions for a shell
    Completions(manual::Completions),
    /// Write the manual pages
    Man(manual::Man),
}

fn main() -> ExitCode {
    #[cfg(feature = "extract")]
    peks::enable_parsers();
    let mut is_mail = false;
    let mut status = run(&mut is_mail).unwrap_or_else(status::report);
    // A mail server keeps a mail only on this status: see `delivery`.
    if status == Status::Failure && puts_stdin() && (is_mail || delivery::is_mail()) {
        status = Status::Retry;
    }
    (status as u8).into()
}

/// Looks at the arguments unparsed, since a mistake in them must not lose a mail either.
fn puts_stdin() -> bool {
    let has = |word| std::env::args_os().any(|argument| argument == word);
    has("put") && has("-")
}

/// Sets `is_mail` if the input is declared to be mail.
fn run(is_mail: &mut bool) -> Result<Status> {
    let backend = peks_record::backend_from_env()?;
    let version = format!("{} ({backend} back end)", env!("CARGO_PKG_VERSION"));
    let parser = Command::command().version(&*version.leak());
    let matches = match parser.try_get_matches_from(tag::shielded(std::env::args_os())) {
        Ok(matches) => matches,
        Err(usage) => return Ok(status::report_usage(&usage)),
    };
    match Command::from_arg_matches(&matches)? {
        Command::Demo(command) => command.run(backend),
        Command::Keygen(command) => command.run(),
        Command::Passphrase(command) => command.run(),
        Command::Put(command) => {
            *is_mail = command.indexing.is_mail();
            command.run()
        }
        Command::Search(command) => command.run(),
        Command::Index(command) => command.run(),
        Command::Watch(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Get(command) => command.run(),
        Command::Ls(command) => command.run(),
        Command::Tag(command) => command.run(),
        Command::Imap(command) => command.run(),
        Command::Rm(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Copy(command) => command.run(),
        Command::Upgrade(command) => command.run(),
        Command::Sources(command) => command.run(),
        Command::Enroll(command) => command.run(),
        Command::Enrolments(command) => command.run(),
        Command::Unenroll(command) => command.run(),
        Command::Adopt(command) => command.run(),
        Command::Retention(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Tidy(command) => command.run(),
        Command::Grant(command) => command.run(),
        Command::Grants(command) => command.run(),
        Command::Revoke(command) => command.run(),
        Command::Encrypt(command) => command.run(),
        Command::Trapdoor(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Decrypt(command) => command.run(),
        Command::Proof(command) => command.run(),
        Command::Inspect(command) => command.run(),
        Command::Suites => inspect::suites(),
        Command::Completions(command) => command.run(grammar()),
        Command::Man(command) => command.run(grammar()),
    }
}

/// The commands and their flags, for completions and manual pages.
fn grammar() -> clap::Command {
    Command::command().version(env!("CARGO_PKG_VERSION"))
}

#[test]
fn the_grammar_is_consistent() {
    grammar().debug_assert();
}

#[test]
fn no_struct_of_flags_replaces_a_summary() {
    let mut built = grammar();
    built.build();
    for command in grammar().get_subcommands() {
        let built = built.find_subcommand(command.get_name()).unwrap();
        assert_eq!(built.get_about(), command.get_about());
        assert_eq!(built.get_long_about(), command.get_long_about());
    }
}
