//! The files that a command is for, and a table of them.

use anyhow::Result;
use clap::Args;
use peks::{File, Owners};

use crate::args::{self, Scope};
use crate::hits::sender_and_subject;
use crate::incomplete::{self, report_gaps, warn_if_empty};
use crate::status::Status;
use crate::terminal::{self, ID_DIGITS, bytes};
use crate::time;

// All files, or those in which a query has a hit.
#[derive(Args)]
pub(crate) struct Selection {
    /// Only the files in which this has a hit; a log comes whole
    pub(crate) query: Vec<String>,
    #[command(flatten)]
    pub(crate) scope: Scope,
}

/// What is to be done with the files.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    List,
    /// Listing only the newest few, so that others may be left out.
    Newest {
        limit: usize,
        with_states: bool,
    },
    /// Listing with folders, flags and tags, which reading takes too.
    States,
    Read,
}

impl Selection {
    pub(crate) fn is_everything(&self) -> bool {
        self.query.is_empty() && self.scope.since.is_none()
    }

    /// The files of each owner.
    pub(crate) fn files(
        &self,
        owners: &Owners,
        purpose: Purpose,
    ) -> Result<(Vec<Vec<File>>, Status)> {
        let query = (!self.query.is_empty()).then(|| args::query(&self.query)).transpose()?;
        let options = self.scope.options();
        let listings = match (&query, purpose) {
            (Some(query), Purpose::List | Purpose::States | Purpose::Newest { .. }) => {
                owners.files_matching(query, &options)?
            }
            (Some(query), Purpose::Read) => owners.files_to_export(query, &options)?,
            (None, _) => {
                let all = owners.iter().map(|owner| match (options.since, purpose) {
                    (Some(since), _) => owner.files_since(since),
                    (None, Purpose::Newest { limit, .. }) => owner.newest_files(limit),
                    (None, _) => owner.files(),
                });
                all.collect::<Result<_, _>>()?
            }
        };
        let mut lists = Vec::new();
        let mut status = Status::Success;
        for (owner, mut listing) in owners.iter().zip(listings) {
            if !matches!(purpose, Purpose::List | Purpose::Newest { with_states: false, .. }) {
                listing.read_states()?;
            }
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

/// Prints a row for each file, and warns of the gaps in logs.
pub(crate) fn print_table(files: &[&File]) -> Result<()> {
    let mut rows = Vec::new();
    for file in files {
        let record = file.first();
        let description = record.description();
        let has_subject = record.facts().subject.is_some();
        let mail = has_subject.then(|| sender_and_subject(record).join(": "));
        rows.push([
            format!("{:.ID_DIGITS$}", file.id()),
            time::minute(file.last().date()),
            description.format.to_string(),
            format!("{:>9}", bytes(file.size())),
            description.name.clone(),
            mail.unwrap_or_default(),
        ]);
        report_gaps(file);
    }
    Ok(terminal::table(&rows)?)
}
