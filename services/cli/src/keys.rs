//! `keygen`, `passphrase` and `proof`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use peks::{Error, KeyOptions, SecretKey, Suite, os_rng};
use peks_client::{Client, Options};
use zeroize::Zeroizing;

use crate::input::first_line;
use crate::status::Status;
use crate::terminal::{Stdout, line, say, warn};
use crate::unlock::OneSecretKey;

#[derive(Args)]
pub(crate) struct Keygen {
    /// Writes NAME.key, the secret, and NAME.pub, for senders; never overwrites
    name: PathBuf,
    /// The scheme and its parameters; `peks suites` compares them
    #[arg(long, env = "PEKS_SUITE", default_value_t)]
    suite: Suite,
    /// Allow a suite that is known to be insecure
    #[arg(long)]
    insecure: bool,
    /// Bind keywords to their month, so that a trapdoor is useless on later months (the default)
    #[arg(long)]
    monthly: bool,
    /// Make a key whose trapdoors match the records of every month, and so never expire
    #[arg(long, conflicts_with = "monthly")]
    no_monthly: bool,
    /// Lock the secret key with a passphrase, asked for at the terminal
    #[arg(long)]
    passphrase: bool,
    /// Lock it with the first line of this file
    #[arg(long, env = "PEKS_PASSPHRASE_FILE", value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl Keygen {
    pub(crate) fn run(self) -> Result<Status> {
        let options = KeyOptions::from(self.suite).monthly(!self.no_monthly);
        let key = SecretKey::generate(options.allow_insecure(self.insecure), &mut os_rng())
            .map_err(Error::Key)?;
        if let Some(reason) = self.suite.info().insecure {
            warn(format_args!("the suite {} is insecure: {reason}", self.suite));
        }
        let passphrase = (self.passphrase || self.passphrase_file.is_some())
            .then(|| new_passphrase(self.passphrase_file.as_deref(), "--passphrase-file"))
            .transpose()?;
        let [secret, public] =
            peks::create_key_files(&self.name, &key, passphrase.as_deref().map(String::as_str))?;
        say(format_args!(
            "Secret key   {} (back it up: nothing else opens this inbox)\n\
             Public key   {} (give it to senders, and keep it off the server)\n\
             Fingerprint  {}\n\
             Inbox        {}",
            line(secret.display()),
            line(public.display()),
            key.fingerprint(),
            key.inbox()
        ));
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Passphrase {
    #[command(flatten)]
    key: OneSecretKey,
    /// Take the new passphrase from the first line of this file, not from the terminal
    #[arg(long, value_name = "FILE")]
    new_passphrase_file: Option<PathBuf>,
    /// Leave the key without a passphrase
    #[arg(long, conflicts_with = "new_passphrase_file")]
    remove: bool,
}

impl Passphrase {
    pub(crate) fn run(self) -> Result<Status> {
        let key = self.key.read()?;
        let new = (!self.remove)
            .then(|| new_passphrase(self.new_passphrase_file.as_deref(), "--new-passphrase-file"))
            .transpose()?;
        peks::rewrite_secret_key(&self.key.key, &key, new.as_deref().map(String::as_str))?;
        let has = if self.remove { "no passphrase" } else { "the new passphrase" };
        say(format_args!(
            "{} now has {has}; its copies are unchanged",
            line(self.key.key.display())
        ));
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Proof {
    #[command(flatten)]
    key: OneSecretKey,
    /// The server, as the other client will name it
    #[arg(long, env = "PEKS_SERVER", value_name = "URL")]
    server: String,
}

impl Proof {
    pub(crate) fn run(self) -> Result<Status> {
        let options = Options::default().with_owner(Some(&self.key.read()?));
        let proof =
            Client::new(&self.server, options)?.owner_proof().context("there is no owner")?;
        writeln!(Stdout, "{}", *proof)?;
        Ok(Status::Success)
    }
}

fn new_passphrase(file: Option<&Path>, flag: &str) -> Result<Zeroizing<String>> {
    if let Some(file) = file {
        return first_line(file);
    }
    let ask = |prompt| {
        let answer = rpassword::prompt_password(prompt).ok().map(Zeroizing::new);
        answer
            .with_context(|| format!("cannot ask for a passphrase without a terminal; give {flag}"))
    };
    let passphrase = ask("New passphrase: ")?;
    ensure!(!passphrase.is_empty(), "the passphrase is empty; nothing was written");
    ensure!(passphrase == ask("The same again: ")?, "the passphrases differ; nothing was written");
    Ok(passphrase)
}
