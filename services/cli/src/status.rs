//! How a command ends: its exit status, the message for its error, and signals.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use peks::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::terminal::{self, Stdout, bytes, counted, warn};

const QUERY_COMMANDS: [&str; 7] = ["search", "ls", "rm", "export", "copy", "watch", "demo"];

/// An exit status. Of several outcomes, the greatest stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Success = 0,
    NoMatch = 1,
    Failure = 2,
    /// `EX_TEMPFAIL`, on which a mail server keeps a mail and tries again.
    Retry = 75,
}

impl Status {
    pub(crate) fn matched(any: bool) -> Self {
        if any { Self::Success } else { Self::NoMatch }
    }

    pub(crate) fn of(error: &Error) -> Self {
        if error.is_temporary() { Self::Retry } else { Self::Failure }
    }
}

/// Prints an error with the flag that may help, and returns its status.
pub(crate) fn report(error: impl Into<anyhow::Error>) -> Status {
    let error = error.into();
    // A reader that has seen enough, as `head` has, is no failure.
    if Stdout::is_closed() {
        return Status::Success;
    }
    let ours = error.downcast_ref::<Error>();
    match ours {
        // This has several lines, and quotes only what the user typed.
        Some(Error::Query(mistake)) => terminal::say(format_args!("peks: {mistake}")),
        _ => warn(format_args!("{error:#}{}", ours.and_then(advice).unwrap_or_default())),
    }
    if let Some(error) = ours {
        return Status::of(error);
    }
    // The library knows which failures to write are worth retrying.
    match error.downcast_ref::<io::Error>() {
        Some(cause) => Status::of(&Error::Output(cause.kind().into())),
        None => Status::Failure,
    }
}

/// Prints the help that was asked for, or a mistake in the arguments.
pub(crate) fn report_usage(usage: &clap::Error) -> Status {
    // Unquoted, a word with a minus is taken for flags, of which `-house` even asks for help.
    let mut arguments = std::env::args_os().skip(1).map(|a| a.to_string_lossy().into_owned());
    let takes_query = |name: String| QUERY_COMMANDS.contains(&&*name);
    let is_word = |text: &str| text.len() > 2 && text.chars().all(char::is_alphabetic);
    if arguments.next().is_some_and(takes_query)
        && let Some(term) = arguments.find(|term| term.strip_prefix('-').is_some_and(is_word))
    {
        let word = &term[1..];
        warn(format_args!("{term} is no flag; to exclude it write NOT {word}, or quote the query"));
        return Status::Failure;
    }
    // If the output is closed, there is nobody to tell.
    let _ = usage.print();
    if usage.use_stderr() { Status::Failure } else { Status::Success }
}

fn advice(error: &Error) -> Option<String> {
    Some(match error {
        Error::NeedsScan { records, download_len, .. } => format!(
            ". Build an index with `peks index`, add a word or a date, or use --scan to read all \
             {} ({})",
            counted(*records, "record"),
            bytes(*download_len)
        ),
        Error::Key(peks_record::Error::Insecure { .. }) => {
            ". Add --insecure to use it anyway".into()
        }
        Error::Content { cause: peks_record::Error::Locked, .. } => {
            "; run this at a terminal, or give --passphrase-file".into()
        }
        _ => return None,
    })
}

/// From now on, SIGINT and SIGTERM set the flag. A second signal ends the process at once.
pub(crate) fn stop_on_signal(stop: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        // This comes first, so that it sees the flag as it was before the signal.
        flag::register_conditional_default(signal, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(())
}
