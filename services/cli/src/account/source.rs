//! An account with its password or token.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use peks::{
    Credential, Error, FollowOptions, ImapError, ImapSource, PutOptions, Report, Sender,
    ServerOptions, WatchNotice, Zeroizing,
};

use super::Login;
use crate::input::{first_line, first_line_of};
use crate::tally::Tally;
use crate::terminal::{line, say, warn};

type Secret = Zeroizing<String>;

pub(crate) struct Account {
    url: String,
    source: ImapSource,
}

impl Account {
    pub(crate) fn new(url: &str, login: &Login) -> Result<Self> {
        Ok(Self { url: url.into(), source: login.source(url)? })
    }

    pub(crate) fn put(
        &self,
        sender: &Sender,
        options: &PutOptions,
        follow: Option<&FollowOptions>,
        tally: &mut Tally<'_>,
    ) -> Result<Report, Error> {
        let is_quiet = tally.is_quiet();
        tally.count_without_total();
        let progress = |event: peks::Event<'_>| tally.on_event(event);
        let Some(FollowOptions { max_delay, stop, .. }) = follow else {
            return sender.put_imap(&self.source, options, progress);
        };
        sender.follow_imap(&self.source, options, *max_delay, stop, progress, |notice| match notice
        {
            WatchNotice::Waiting(error) => {
                warn(format_args!("waiting, and missing nothing: {error}"))
            }
            _ if is_quiet => {}
            _ => say(format_args!("Following {}.", line(&self.url))),
        })
    }
}

impl Login {
    fn source(&self, url: &str) -> Result<ImapSource> {
        // A mistake in the URL is told before anyone is asked for a password.
        ImapSource::new(url, || Err(ImapError::Credential(String::new()).into()))?;
        let secret: Box<dyn Fn() -> Result<Secret> + Send + Sync> = match self {
            Self { oauth_command: Some(command), .. } => {
                let command = command.clone();
                Box::new(move || output_of(&command))
            }
            Self { oauth_file: Some(path), .. } if path.is_file() => {
                let path = path.clone();
                Box::new(move || first_line(&path))
            }
            _ => {
                let secret = self.lasting_secret(url)?;
                Box::new(move || Ok(secret.clone()))
            }
        };
        let is_token = self.oauth_file.is_some() || self.oauth_command.is_some();
        let kind = if is_token { Credential::OAuth } else { Credential::Password };
        let credential = move || {
            Ok(kind(secret().map_err(|error| ImapError::Credential(format!("{error:#}")))?))
        };
        let trust = ServerOptions::default().trusting(self.imap_pin.clone(), self.imap_ca.clone());
        Ok(ImapSource::new(url, credential)?.trusting(trust))
    }

    /// A password, or a token from a pipe.
    fn lasting_secret(&self, url: &str) -> Result<Secret> {
        if let Some(path) = self.password_file.as_ref().or(self.oauth_file.as_ref()) {
            return first_line(path);
        }
        match &self.password_command {
            Some(command) => output_of(command),
            None if io::stdin().is_terminal() => {
                Ok(rpassword::prompt_password(format!("Password for {url}: "))?.into())
            }
            None => bail!(
                "{url} needs --password-file, --password-command, --oauth-file or --oauth-command"
            ),
        }
    }
}

/// The command is the user's own. It may ask them something, so it keeps their terminal.
fn output_of(command: &str) -> Result<Secret> {
    let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
    let mut process = Command::new(shell);
    process.args([flag, command]).stdin(Stdio::inherit()).stderr(Stdio::inherit());
    let output = process.output().context("cannot start a shell for the command")?;
    let printed = Zeroizing::new(output.stdout);
    ensure!(
        output.status.success(),
        "the command for the password or token has failed ({})",
        output.status
    );
    first_line_of(&printed).context("the output of the command for the password or token")
}
