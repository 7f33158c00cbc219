//! `grant`, `grants` and `revoke`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use jiff::Timestamp;
use peks::{Owner, Uncovered};

use crate::args::{self, Inboxes, Where};
use crate::status::Status;
use crate::terminal::{self, line, say, warn};
use crate::unlock::OneSecretKey;
use crate::{output, time};

#[derive(Args)]
pub(crate) struct Grant {
    /// Words and fields, joined by AND and OR
    #[arg(required = true)]
    query: Vec<String>,
    /// Its last day, a time, or a span from now such as 30d
    #[arg(long, value_name = "WHEN", value_parser = time::until)]
    until: Timestamp,
    /// Let the words stand on different lines of a log, as suits an inbox that has none
    #[arg(long)]
    any_line: bool,
    /// The file for the gateway's `peks watch --grant`
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    key: OneSecretKey,
    #[command(flatten)]
    at: Where,
}

impl Grant {
    pub(crate) fn run(self) -> Result<Status> {
        let until = time::local(self.until);
        ensure!(self.until > Timestamp::now(), "{until} has passed; give --until a later time");
        // A mistake in the query is reported before the passphrase is asked for.
        args::query(&self.query)?;
        output::check_is_no_input(&self.output, &self.key.inputs())?;
        let owner = Owner::new(&self.at.place(None)?, self.key.read()?)?;
        let grant = if self.any_line { Owner::grant_on_any_line } else { Owner::grant };
        let (grant, gateway) = grant(&owner, &self.query.join(" "), self.until)?;
        // A grant whose token is lost would only leave its trapdoors with the server.
        gateway.write(&self.output).inspect_err(|_| drop(owner.revoke(&grant.id)))?;
        let file = line(self.output.display());
        say(format_args!("Grant {} is in {file}, and lasts until {until}.", grant.id));
        Ok(Status::Success)
    }
}

/// Tells a gateway's operator of a record that the grant cannot test.
pub(crate) fn warn_uncovered(record: &Uncovered) {
    let Uncovered { id, month, .. } = record;
    let arrived = time::local(record.arrived);
    warn(format_args!(
        "record {id} was sealed in {month}, which the grant does not cover, so a match may have \
         been missed; ask the owner to read it with `peks show {id:.12}`. It arrived at \
         {arrived}: unless it had waited to be sent, have its sender's clock checked"
    ));
}

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    inboxes: Inboxes,
}

impl List {
    pub(crate) fn run(self) -> Result<Status> {
        let mut rows = Vec::new();
        let mut status = Status::Success;
        for owner in self.inboxes.open()? {
            for grant in owner.grants()? {
                let query = match grant.query {
                    Some(query) if grant.is_confirmed => query,
                    Some(query) => {
                        warn(format_args!(
                            "grant {} may be for another query: unless version 0.1.0 made it, the \
                             server has altered it; revoke it, and grant again",
                            grant.id
                        ));
                        format!("(unconfirmed) {query}")
                    }
                    None => {
                        warn(format_args!("the server has altered grant {}; revoke it", grant.id));
                        status = Status::Failure;
                        "(unknown)".into()
                    }
                };
                rows.push([grant.id, format!("until {}", time::local(grant.until)), query]);
            }
        }
        terminal::table(&rows)?;
        Ok(status)
    }
}

#[derive(Args)]
pub(crate) struct Revoke {
    /// Their ids, as `peks grants` lists them
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Revoke {
    pub(crate) fn run(self) -> Result<Status> {
        let owners = self.inboxes.open()?;
        let mut status = Status::Success;
        for id in &self.ids {
            if owners.revoke(id)? {
                say(format_args!("Revoked {}.", line(id)));
            } else {
                warn(format_args!("there is no grant {id}; `peks grants` lists them"));
                status = Status::Failure;
            }
        }
        Ok(status)
    }
}
