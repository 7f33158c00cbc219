//! `verify`, as the owner or as an outsider.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use peks::{Audit, InboxId, VerifyOptions};
use serde_json::json;

use crate::args::{Inboxes, State};
use crate::hits::json_line;
use crate::status::Status;
use crate::terminal::{self, Stdout, bytes, counted, say};
use crate::{route, time};

#[derive(Args)]
#[command(mut_arg("key", |key| key.required(false).required_unless_present("folder")))]
#[command(after_help = "Exit status: 0 all is whole, 1 a fault was found, 2 an error.")]
pub(crate) struct Verify {
    /// Check what `peks export --proof` has written here, with no key and no server
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The id of the inbox that DIR must be from
    #[arg(long, value_name = "ID", requires = "folder")]
    inbox: Option<InboxId>,
    /// Also extract every document again, and compare that with the text that is searched
    #[arg(long, conflicts_with = "folder")]
    text: bool,
    /// Report the records that the store has dropped for the last time
    #[arg(long, conflicts_with = "folder")]
    forget_dropped: bool,
    /// Print one JSON object a log, and one a finding
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Verify {
    pub(crate) fn run(self) -> Result<Status> {
        if let Some(folder) = &self.folder {
            return self.as_outsider(folder);
        }
        let mut options = VerifyOptions::default();
        options.text = self.text;
        options.forget_dropped = self.forget_dropped;
        let mut status = Status::Success;
        for owner in self.inboxes.open_with(&route::owner_options(&self.state))? {
            status = status.max(self.print(&owner.verify(&options)?)?);
        }
        Ok(status)
    }

    fn as_outsider(&self, folder: &Path) -> Result<Status> {
        let (inbox, audit) = peks::verify_proof(folder)?;
        ensure!(
            self.inbox.is_none_or(|id| id == inbox),
            "this proof is of another inbox, {inbox}, and shows nothing of yours"
        );
        let status = self.print(&audit)?;
        if self.inbox.is_none() {
            say(format_args!(
                "Anyone can make a proof, so this counts only if you know inbox {inbox}. --inbox checks that."
            ));
        }
        Ok(status)
    }

    fn print(&self, audit: &Audit) -> Result<Status> {
        if self.json {
            print_json(audit)?
        } else {
            print_tables(audit)?
        }
        let faults = audit.faults().count() as u64;
        let verdict = if faults == 0 { "No fault".into() } else { counted(faults, "fault") };
        let mut checked = counted(audit.logs.len() as u64, "signed log");
        if audit.signed_files > 0 {
            checked += &format!(" and {}", counted(audit.signed_files, "signed file"));
        }
        say(format_args!("{verdict} in {checked}."));
        if audit.unsigned > 0 {
            say(format_args!("No device vouches for {}.", counted(audit.unsigned, "other record")));
        }
        Ok(Status::matched(faults == 0))
    }
}

fn print_tables(audit: &Audit) -> Result<()> {
    let mut logs = vec![["DEVICE", "LOG", "SIZE", "WHOLE UNTIL"].map(String::from)];
    logs.extend(audit.logs.iter().map(|log| {
        let until = log.whole_until.map_or("-".into(), time::local);
        [log.device.clone(), log.name.clone(), bytes(log.len), until]
    }));
    if !audit.logs.is_empty() {
        terminal::table(&logs)?;
    }
    for finding in &audit.findings {
        let names = [&finding.device, &finding.name].into_iter().filter(|name| !name.is_empty());
        let names: String = names.map(|name| format!("{}: ", terminal::line(name))).collect();
        let weight = if finding.is_fault() { "FAULT" } else { "note" };
        writeln!(Stdout, "{weight} {names}{}: {}", finding.kind.label(), finding.kind)?;
    }
    Ok(())
}

fn print_json(audit: &Audit) -> Result<()> {
    let logs = audit.logs.iter().map(|log| {
        let until = log.whole_until.map(|time| time.to_string());
        json!({"source": log.device, "name": log.name, "size": log.len, "whole_until": until})
    });
    let findings = audit.findings.iter().map(|finding| {
        json!({
            "source": finding.device,
            "name": finding.name,
            "finding": finding.kind.label(),
            "fault": finding.is_fault(),
            "text": finding.kind.to_string(),
        })
    });
    Ok(logs.chain(findings).try_for_each(|object| writeln!(Stdout, "{}", json_line(&object)))?)
}
