//! The commands on whole files: `ls`, `rm`, `export`, `copy` and `sources`.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use peks::{Device, File, Owners, Place, PutOptions, Sender, ServerOptions};
use serde_json::{Value, json};

use crate::args::{self, Inboxes, Scope, Token};
use crate::hits::{json_line, record_json, sender_and_subject};
use crate::incomplete::{self, report_gaps, warn_if_empty};
use crate::status::{self, Status};
use crate::tally::Tally;
use crate::terminal::{self, ID_DIGITS, Stdout, bytes, counted, line, say};
use crate::time;

/// All files, or those in which a query has a hit.
#[derive(Args)]
struct Selection {
    /// Only the files in which this has a hit; a log comes whole
    query: Vec<String>,
    #[command(flatten)]
    scope: Scope,
}

impl Selection {
    fn is_everything(&self) -> bool {
        self.query.is_empty() && self.scope.since.is_none()
    }

    /// The files of each owner.
    fn files(&self, owners: &Owners) -> Result<(Vec<Vec<File>>, Status)> {
        let query = (!self.query.is_empty()).then(|| args::query(&self.query)).transpose()?;
        let mut lists = Vec::new();
        let mut status = Status::Success;
        for owner in owners {
            let listing = match (&query, self.scope.since) {
                (Some(query), _) => owner.files_matching(query, &self.scope.options())?,
                (None, Some(since)) => owner.files_since(since)?,
                (None, None) => owner.files()?,
            };
            if listing.files.is_empty() {
                warn_if_empty(owner)?;
            }
            status =
                status.max(incomplete::report_omissions(&listing.unreadable, &listing.damaged));
            lists.push(listing.files);
        }
        let matched = query.is_none() || lists.iter().any(|files| !files.is_empty());
        Ok((lists, status.max(Status::matched(matched))))
    }
}

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    selection: Selection,
    /// Print one JSON object a file
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl List {
    pub(crate) fn run(self) -> Result<Status> {
        let (lists, status) = self.selection.files(&self.inboxes.open()?)?;
        let mut out = Stdout::buffered();
        let mut rows = Vec::new();
        for file in lists.iter().flatten() {
            let record = file.first();
            let date = file.last().facts().last;
            if self.json {
                let mut object = record_json(file.id(), date, record);
                object["size"] = json!(file.size());
                writeln!(out, "{}", json_line(&object))?;
            } else {
                let description = record.description();
                let has_subject = record.facts().subject.is_some();
                let mail = has_subject.then(|| sender_and_subject(record).join(": "));
                rows.push([
                    format!("{:.ID_DIGITS$}", file.id()),
                    time::minute(date),
                    description.format.to_string(),
                    format!("{:>9}", bytes(file.size())),
                    description.name.clone(),
                    mail.unwrap_or_default(),
                ]);
            }
            report_gaps(file);
        }
        out.flush()?;
        terminal::table(&rows)?;
        Ok(status)
    }
}

#[derive(Args)]
pub(crate) struct Remove {
    /// Their ids, or unique beginnings of those; if one is wrong, nothing is deleted
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Remove {
    pub(crate) fn run(self) -> Result<Status> {
        let deleted = self.inboxes.open()?.delete(&self.ids)?;
        say(format_args!("Deleted {}.", counted(deleted.len() as u64, "file")));
        Ok(Status::Success)
    }
}

#[derive(Args)]
pub(crate) struct Export {
    /// Mail goes into the maildir DIR/mail, and the rest under DIR/files; nothing is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Export {
    pub(crate) fn run(self) -> Result<Status> {
        let owners = self.inboxes.open()?;
        let (lists, mut status) = self.selection.files(&owners)?;
        let bar = terminal::progress_bar(total_size(lists.iter().flatten()));
        let mut written = 0;
        for (owner, files) in owners.iter().zip(&lists).filter(|(_, files)| !files.is_empty()) {
            let mut exporter = owner.exporter(&self.folder)?;
            // Of the versions of a file, the latest gets the name.
            for file in files.iter().rev() {
                match exporter.export(file) {
                    Ok(_) => written += 1,
                    Err(error) if error.is_temporary() => return Err(error.into()),
                    Err(error) => status = status.max(bar.suspend(|| status::report(error))),
                }
                bar.inc(file.size());
            }
        }
        bar.finish_and_clear();
        say(format_args!(
            "Exported {} to {}.",
            counted(written, "file"),
            line(self.folder.display())
        ));
        Ok(lists.iter().flatten().map(report_gaps).fold(status, Status::max))
    }
}

#[derive(Args)]
pub(crate) struct CopyTo {
    #[command(flatten)]
    selection: Selection,
    /// The public key to seal for
    #[arg(long, short, value_name = "NEW.pub")]
    to: PathBuf,
    /// Copy into this local store [default: where the old inbox is]
    #[arg(long, value_name = "DIR", conflicts_with = "to_server")]
    to_store: Option<PathBuf>,
    /// Copy to this server
    #[arg(long, value_name = "URL")]
    to_server: Option<String>,
    /// As --pin, for that server
    #[arg(long, value_name = "FINGERPRINT", requires = "to_server")]
    to_pin: Option<String>,
    /// As --ca, for that server
    #[arg(long, value_name = "FILE", requires = "to_server")]
    to_ca: Option<PathBuf>,
    #[command(flatten)]
    inboxes: Inboxes,
    #[command(flatten)]
    token: Token,
}

impl CopyTo {
    pub(crate) fn run(self) -> Result<Status> {
        let place = match (self.to_store, self.to_server) {
            (Some(folder), _) => args::local_store(&folder)?,
            (_, Some(url)) => {
                let options = ServerOptions::default().trusting(self.to_pin, self.to_ca);
                Place::Server(url, self.token.add_to(options))
            }
            (None, None) => self.inboxes.at.place(Some(&self.token))?,
        };
        let key = peks::read_public_key(&self.to)?;
        let owners = self.inboxes.open()?;
        let (lists, mut status) = self.selection.files(&owners)?;
        let sender = Sender::new(&place, key)?;
        let options = PutOptions::default();
        for (owner, files) in owners.iter().zip(&lists) {
            let mut tally = Tally::new(&sender, "", &options, false);
            // Deletions go first, so that a copy which is interrupted revives nothing either.
            if self.selection.is_everything() {
                match owner.copy_deletions(&sender) {
                    Err(error @ peks::Error::Record { .. }) => {
                        status = status.max(incomplete::report_omissions(&[error], &[]));
                    }
                    other => other?,
                }
            }
            let result = owner.copy(files, &sender, |event| tally.on_event(event));
            status = status.max(tally.finish(result));
        }
        Ok(lists.iter().flatten().map(report_gaps).fold(status, Status::max))
    }
}

#[derive(Args)]
pub(crate) struct Sources {
    /// Print one JSON object a device
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Sources {
    pub(crate) fn run(self) -> Result<Status> {
        let mut status = Status::Success;
        let mut files = Vec::new();
        for owner in self.inboxes.open()? {
            let listing = owner.files()?;
            status =
                status.max(incomplete::report_omissions(&listing.unreadable, &listing.damaged));
            files.extend(listing.files);
        }
        let devices = Device::group(files);
        if self.json {
            for device in &devices {
                writeln!(Stdout, "{}", json_line(&device_json(device)))?;
            }
        } else {
            let heads = ["SOURCE", "LAST WROTE", "LOGS", "OTHER", "SIZE", "GAPS"];
            let mut rows = vec![heads.map(String::from)];
            rows.extend(devices.iter().map(device_row));
            terminal::table(&rows)?;
        }
        Ok(status)
    }
}

fn device_json(device: &Device) -> Value {
    let gap_json =
        |(name, gap): (&str, Range<u64>)| json!({"name": name, "start": gap.start, "end": gap.end});
    let loss_json = |(name, line): (&str, u64)| json!({"name": name, "before_line": line});
    json!({
        "source": device.name,
        "last": device.last_arrival().map(|moment| moment.to_string()),
        "logs": device.log_count(),
        "other": device.files.len() - device.log_count(),
        "size": total_size(&device.files),
        "gaps": device.gaps().map(gap_json).collect::<Vec<_>>(),
        "losses": device.losses().map(loss_json).collect::<Vec<_>>(),
    })
}

fn device_row(device: &Device) -> [String; 6] {
    let gaps = device.gaps().map(|(name, gap)| format!("{name} bytes {gap:?}"));
    let losses = device.losses().map(|(name, line)| format!("{name} before line {line}"));
    let gaps: Vec<_> = gaps.chain(losses).collect();
    [
        device.name.clone(),
        device.last_arrival().map(time::local).unwrap_or_default(),
        device.log_count().to_string(),
        (device.files.len() - device.log_count()).to_string(),
        bytes(total_size(&device.files)),
        if gaps.is_empty() { "none".to_owned() } else { gaps.join(", ") },
    ]
}

/// Sizes are the senders' claims, so their sum may be anything.
fn total_size<'a>(files: impl IntoIterator<Item = &'a File>) -> u64 {
    files.into_iter().map(File::size).fold(0, u64::saturating_add)
}
