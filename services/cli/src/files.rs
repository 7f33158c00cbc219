//! The commands on whole files: `ls`, `export`, `copy` and `sources`.

use std::cmp::Reverse;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use peks::{Device, File, Owners, Place, PutOptions, Sender, ServerOptions};
use serde_json::{Value, json};

use crate::args::{self, Token};
use crate::hits::{add_provenance, add_state, json_line, record_json, shown_source};
use crate::incomplete::{self, report_gaps};
use crate::route::Routed;
use crate::selection::{Purpose, Selection, print_table};
use crate::status::{self, Status};
use crate::tally::Tally;
use crate::terminal::{self, Stdout, bytes, counted, line, say, warn};
use crate::time;

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    selection: Selection,
    /// List only the N newest, newest first
    #[arg(long, short = 'n', value_name = "N")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    limit: Option<usize>,
    /// Print one JSON object a file
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    inboxes: Routed,
}

impl List {
    pub(crate) fn run(self) -> Result<Status> {
        self.inboxes.answer(|owners| self.list(owners))
    }

    fn list(&self, owners: &Owners) -> Result<Status> {
        let purpose = match self.limit {
            Some(limit) => Purpose::Newest { limit, with_states: self.json },
            None if self.json => Purpose::States,
            None => Purpose::List,
        };
        let (lists, status) = self.selection.files(owners, purpose)?;
        let mut files: Vec<_> = lists.iter().flatten().collect();
        if let Some(limit) = self.limit {
            // The sort is stable, so among equal dates this puts the later one first.
            files.reverse();
            files.sort_by_cached_key(|file| Reverse(file.last().instant()));
            files.truncate(limit);
        }
        if self.json {
            print_json(&files)?
        } else {
            print_table(&files)?
        }
        Ok(status)
    }
}

fn print_json(files: &[&File]) -> Result<()> {
    let mut out = Stdout::buffered();
    for file in files {
        let mut object =
            record_json(file.id(), file.last().date(), file.last().instant(), file.first());
        add_state(&mut object, &*file.state()?);
        add_provenance(&mut object, file.provenance()?);
        object["size"] = json!(file.size());
        writeln!(out, "{}", json_line(&object))?;
        report_gaps(file);
    }
    Ok(out.flush()?)
}

#[derive(Args)]
pub(crate) struct Export {
    /// Mail goes into DIR/mail, logs by device into DIR/verified, DIR/logs or DIR/claimed, and the rest
    /// into DIR/files; nothing is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Add what anyone needs to check the verified logs with `peks verify DIR`
    #[arg(long)]
    proof: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    inboxes: Routed,
}

impl Export {
    pub(crate) fn run(self) -> Result<Status> {
        let owners = self.inboxes.open()?;
        if self.proof {
            let is_empty =
                self.folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
            ensure!(is_empty, "a proof must cover all the logs in its folder; name an empty one");
            ensure!(owners.iter().len() == 1, "a proof is of one inbox; give one --key");
        }
        let (lists, mut status) = self.selection.files(&owners, Purpose::Read)?;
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
            if self.selection.is_everything() {
                exporter.add_empty_folders(files)?;
            }
            if self.proof {
                let logs = counted(exporter.write_proof()? as u64, "log");
                let inbox = owner.key().inbox();
                bar.suspend(|| say(format_args!("The proof covers {logs} of inbox {inbox}.")));
            }
            for tag in exporter.lost_tags() {
                bar.suspend(|| {
                    warn(format_args!(
                        "some mail lacks the tag {tag}, since a maildir can have only 26"
                    ))
                });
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
    inboxes: Routed,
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
            (None, None) => self.inboxes.at().place(Some(&self.token))?,
        };
        let key = peks::read_public_key(&self.to)?;
        let owners = self.inboxes.open()?;
        let (lists, mut status) = self.selection.files(&owners, Purpose::Read)?;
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
            let inbox = owner.key().inbox();
            if inbox != sender.key().inbox() && files.iter().any(|file| file.last().is_signed()) {
                say(format_args!(
                    "For signatures to count there, its owner runs `peks adopt {inbox}`."
                ));
            }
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
    inboxes: Routed,
}

impl Sources {
    pub(crate) fn run(self) -> Result<Status> {
        self.inboxes.answer(|owners| self.list(owners))
    }

    fn list(&self, owners: &Owners) -> Result<Status> {
        let mut status = Status::Success;
        let mut files = Vec::new();
        for owner in owners {
            let listing = owner.files()?;
            status =
                status.max(incomplete::report_omissions(&listing.unreadable, &listing.damaged));
            files.extend(listing.files);
        }
        let devices = Device::group_by_provenance(files)?;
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
        "claimed": device.is_claimed,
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
        shown_source(&device.name, device.is_claimed),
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
