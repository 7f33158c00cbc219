//! `rm`.

use std::collections::BTreeSet;
use std::io;

use anyhow::{Result, bail};
use clap::Args;
use peks::{File, Format, Owners, Query, RecordId};

use crate::args::Scope;
use crate::route::Routed;
use crate::selection::{Purpose, Selection, print_table};
use crate::status::Status;
use crate::terminal::{counted, say, warn};

#[derive(Args)]
#[command(mut_arg("scan", |scan| scan.conflicts_with("ids")))]
#[command(mut_arg("since", |since| since.conflicts_with("ids")))]
#[command(mut_arg("offline", |offline| offline.hide(true)))]
pub(crate) struct Remove {
    /// Their ids, or unique beginnings of those; if one is wrong, nothing is deleted
    #[arg(required_unless_present_any = ["query", "unreadable"])]
    #[arg(conflicts_with = "query", value_name = "ID")]
    ids: Vec<String>,
    /// Delete the files in which this has a hit, after listing them and asking; a log goes whole
    #[arg(long, value_name = "QUERY", num_args = 1..)]
    query: Vec<String>,
    /// Delete just these records, whose full ids a warning gave, and nothing that belongs with them
    #[arg(long, value_name = "ID", num_args = 1..)]
    #[arg(conflicts_with_all = ["ids", "query", "scan", "since"])]
    unreadable: Vec<RecordId>,
    /// Delete what --query finds without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    inboxes: Routed,
}

impl Remove {
    pub(crate) fn run(self) -> Result<Status> {
        self.inboxes.require_store()?;
        let owners = self.inboxes.open()?;
        if !self.query.is_empty() {
            return self.by_query(&owners);
        }
        if !self.unreadable.is_empty() {
            return unreadable(&owners, &self.unreadable);
        }
        report(owners.delete(&self.ids)?.len());
        Ok(Status::Success)
    }

    fn by_query(self, owners: &Owners) -> Result<Status> {
        let selection = Selection { query: self.query, scope: self.scope };
        let (mut lists, mut status) = selection.files(owners, Purpose::List)?;
        let query = Query::parse(&selection.query.join(" "))?;
        for (owner, files) in owners.iter().zip(&mut lists) {
            for mail in owner.take_partial_hits(files, &query, &selection.scope.options())? {
                let id = mail.id();
                warn(format_args!(
                    "mail {id:.12} is kept, since it has another copy that is no hit; \
                     `peks rm {id:.12}` deletes them all"
                ));
                status = Status::Failure;
            }
        }
        let files: Vec<_> = lists.iter().flatten().collect();
        if files.is_empty() {
            say(if status == Status::Failure {
                "Nothing is deleted."
            } else {
                "The query has no hit, so nothing is deleted."
            });
            return Ok(status);
        }
        print_table(&files)?;
        if !self.yes && !is_confirmed(&files)? {
            bail!("nothing is deleted; answer yes, or give --yes");
        }
        let mut deleted = 0;
        for (owner, files) in owners.iter().zip(&lists).filter(|(_, files)| !files.is_empty()) {
            let ids: Vec<_> = files.iter().map(|file| file.id().to_string()).collect();
            deleted += owner.delete(&ids)?.len();
        }
        report(deleted);
        Ok(status)
    }
}

fn unreadable(owners: &Owners, ids: &[RecordId]) -> Result<Status> {
    let mut deleted = BTreeSet::new();
    for owner in owners {
        deleted.extend(owner.delete_unreadable(ids)?);
    }
    say(format_args!("Deleted {}.", counted(deleted.len() as u64, "record")));
    let mut status = Status::Success;
    for id in ids.iter().filter(|id| !deleted.contains(id)) {
        warn(format_args!("there is no record {id}; check the id, the key and the place"));
        status = Status::Failure;
    }
    Ok(status)
}

fn is_confirmed(files: &[&File]) -> Result<bool> {
    let has_log = files.iter().any(|file| file.first().description().format == Format::Log);
    let logs = if has_log { ", each log with all its lines" } else { "" };
    say(format_args!("Delete {} for good{logs}? [y/N]", counted(files.len() as u64, "file")));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

fn report(deleted: usize) {
    say(format_args!("Deleted {}.", counted(deleted as u64, "file")));
}
