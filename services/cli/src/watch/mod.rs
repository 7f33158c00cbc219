//! `watch`, as the owner or as a gateway.

mod exec;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Result, anyhow};
use clap::Args;
use peks::{Bookmark, Error, Gateway, Owner, Query, SearchOptions, StoreError, WatchNotice};
use serde_json::json;
use zeroize::Zeroizing;

use crate::args::{self, Address};
use crate::hits::{Printer, hit_json, json_line};
use crate::paths::about;
use crate::route::Routed;
use crate::status::Status;
use crate::terminal::{Stdout, say, warn};
use crate::{incomplete, time};

#[derive(Args)]
#[command(mut_arg("key", |key| key.required(false).required_unless_present("grant")))]
#[command(mut_arg("offline", |offline| offline.hide(true)))]
pub(crate) struct Watch {
    /// What to report, as for `peks search`; without it, everything
    #[arg(conflicts_with = "grant")]
    query: Vec<String>,
    /// Watch the query of this grant, with no key; prints only ids and times
    #[arg(long, value_name = "FILE")]
    grant: Option<PathBuf>,
    /// Run this for each hit, with no shell; it gets PEKS_HIT_* variables, and JSON as its input
    #[arg(long, value_name = "PROGRAM")]
    exec: Option<PathBuf>,
    /// Print one JSON object a hit
    #[arg(long)]
    json: bool,
    /// Read every new record, if there is no index and trapdoors cannot narrow the query
    #[arg(long, conflicts_with = "grant")]
    scan: bool,
    #[command(flatten)]
    inboxes: Routed,
}

impl Watch {
    pub(crate) fn run(self) -> Result<Status> {
        self.inboxes.require_store()?;
        if let Some(grant) = &self.grant {
            return self.as_gateway(grant);
        }
        let query = args::query_or_everything(&self.query)?;
        let store = match self.inboxes.at().address()? {
            Address::Folder(path) => path.canonicalize().unwrap_or(path).display().to_string(),
            Address::Url(url) => url,
        };
        let owners = self.inboxes.open()?;
        let command = Arc::new(self);
        let query = Arc::new(query);
        let (report, outcomes) = mpsc::channel();
        for owner in owners {
            let command = command.clone();
            let query = query.clone();
            let store = store.clone();
            let report = report.clone();
            thread::spawn(move || report.send(command.as_owner(&owner, &query, &store)));
        }
        drop(report);
        // A watch ends only by failing. The first to do so ends the process, and with it the others.
        outcomes.recv()?
    }

    fn as_owner(&self, owner: &Owner, query: &Query, store: &str) -> Result<Status> {
        let inbox = owner.key().inbox();
        let words = self.query.join(" ");
        let bookmark = self.bookmark(&[store.as_bytes(), inbox.as_bytes(), words.as_bytes()])?;
        let explain = explain_stale(&bookmark);
        let mut printer = Printer::new(query, self.json);
        let mut options = SearchOptions::default();
        options.scan = self.scan;
        options.text = !self.json;
        options.attachments = true;
        options.provenance = true;
        for found in peks::Watch::inbox(owner, query, &options, bookmark).with_notices(notify) {
            let found = found.map_err(&explain)?;
            incomplete::report_omissions(&found.unreadable, &found.damaged);
            printer.print(&found.hits)?;
            if let Some(program) = &self.exec {
                found.hits.iter().try_for_each(|hit| exec::run(program, &hit_json(hit)))?;
            }
        }
        Ok(Status::Success)
    }

    fn as_gateway(&self, file: &Path) -> Result<Status> {
        let gateway = Gateway::read(file)?;
        let url = self.inboxes.at().server.as_deref().unwrap_or(gateway.url());
        let trust = self.inboxes.at().trust();
        let grant = Zeroizing::new(std::fs::read(file).map_err(about(file))?);
        let bookmark = self.bookmark(&[&grant])?;
        let explain = explain_stale(&bookmark);
        for page in peks::Watch::grant(&gateway, url, trust, bookmark).with_notices(notify) {
            let page = page.map_err(&explain)?;
            incomplete::report_omissions(&[], &page.damaged);
            page.uncovered.iter().for_each(crate::grant::warn_uncovered);
            for found in &page.matches {
                let hit = json!({"id": found.id.to_string(), "arrived": found.arrived.to_string()});
                if self.json {
                    writeln!(Stdout, "{}", json_line(&hit))?;
                } else {
                    writeln!(Stdout, "{}  {}", found.id, time::local(found.arrived))?;
                }
                if let Some(program) = &self.exec {
                    exec::run(program, &hit)?;
                }
            }
        }
        Ok(Status::Success)
    }

    /// The program is a part of a watch's identity, so that one at a terminal takes no hits from it.
    ///
    /// These values name the bookmark's file, so a change to them would lose every saved bookmark.
    fn bookmark(&self, watched: &[&[u8]]) -> Result<Bookmark> {
        let program = self.exec.as_deref().unwrap_or(Path::new(""));
        let mut identity = watched.to_vec();
        identity.push(program.as_os_str().as_encoded_bytes());
        Ok(Bookmark::open(&self.inboxes.state.path("watches")?, &identity)?)
    }
}

fn notify(notice: WatchNotice<'_>) {
    match notice {
        WatchNotice::Connected => say("Watching."),
        WatchNotice::Waiting(cause) => warn(format_args!("waiting, and missing nothing: {cause}")),
        _ => {}
    }
}

/// Says what to do if an error is that the bookmark no longer fits the store.
fn explain_stale(bookmark: &Bookmark) -> impl Fn(Error) -> anyhow::Error + use<> {
    let path = bookmark.path().to_owned();
    move |error| match error {
        Error::Store(StoreError::StaleCursor) => anyhow!(
            "the store was restored or replaced since this watch last ran; search for what it \
             missed, then remove {} and start it again",
            path.display()
        ),
        error => error.into(),
    }
}
