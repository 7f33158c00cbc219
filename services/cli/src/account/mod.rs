//! The IMAP accounts that `put` reads. A build without that feature still knows their URLs and
//! flags, so that it can say what it lacks.

#[cfg(feature = "imap")]
mod source;

use std::path::{Path, PathBuf};

use clap::Args;

#[cfg(feature = "imap")]
pub(crate) use self::source::Account;

#[derive(Args)]
#[command(next_help_heading = "IMAP")]
pub(crate) struct Login {
    /// A file whose first line is the account's password; without any of these four, it is asked for
    #[arg(long, value_name = "FILE", group = "credential")]
    password_file: Option<PathBuf>,
    /// A shell command that prints it
    #[arg(long, value_name = "COMMAND", group = "credential")]
    password_command: Option<String>,
    /// A file whose first line is an OAuth access token; it is read at each login
    #[arg(long, value_name = "FILE", group = "credential")]
    oauth_file: Option<PathBuf>,
    /// A shell command that prints one; it is run at each login
    #[arg(long, value_name = "COMMAND", group = "credential")]
    oauth_command: Option<String>,
    /// As --pin, for the IMAP server
    #[arg(long, env = "PEKS_IMAP_PIN", value_name = "FINGERPRINT")]
    imap_pin: Option<String>,
    /// As --ca, for the IMAP server
    #[arg(long, env = "PEKS_IMAP_CA", value_name = "FILE")]
    imap_ca: Option<PathBuf>,
}

/// An argument of `put` as the URL of an account, if it is one.
pub(crate) fn url(argument: &Path) -> Option<&str> {
    let text = argument.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    ["imap", "imaps"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then_some(text)
}

#[cfg(not(feature = "imap"))]
pub(crate) enum Account {}

#[cfg(not(feature = "imap"))]
impl Account {
    pub(crate) fn new(_: &str, _: &Login) -> anyhow::Result<Self> {
        Err(built_without_imap())
    }

    pub(crate) fn put(
        &self,
        _: &peks::Sender,
        _: &peks::PutOptions,
        _: Option<&peks::FollowOptions>,
        _: &mut crate::tally::Tally<'_>,
    ) -> Result<peks::Report, peks::Error> {
        match *self {}
    }
}

#[cfg(not(feature = "imap"))]
pub(crate) fn built_without_imap() -> anyhow::Error {
    anyhow::anyhow!("this build of peks speaks no IMAP; build it with the feature `imap`")
}
