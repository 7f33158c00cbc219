//! `search`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use peks::{NewestHits, Owner, SearchOptions};

use crate::args::{self, Inboxes};
use crate::hits::Printer;
use crate::status::{self, Status};
use crate::terminal::{Stdout, warn};
use crate::time;

const SYNTAX: &str = "\
Queries:
  invoice overdue            both words; also AND, OR, NOT and parentheses
  '\"stock price\"'            a phrase, as are 192.0.2.1 and billing@example.org
  'invoice -paid'            the first without the second, as is invoice NOT paid
  'budg*'                    a prefix
  subject:invoice            also from: to: label: name: source:
  date:2026-03..2026-06      also date:2026 and date:2026-03-03T12:00..18:00
  is:unindexed               what its words may not find";

#[derive(Args)]
#[command(after_help = SYNTAX)]
pub(crate) struct Search {
    /// What to find; several arguments are joined by spaces
    #[arg(required = true)]
    query: Vec<String>,
    /// Print only the number of hits
    #[arg(long, short, conflicts_with = "json")]
    count: bool,
    /// Print one JSON object a hit
    #[arg(long)]
    json: bool,
    /// Keep only the N newest hits, or with --sort stored stop after N
    #[arg(long, short = 'n', value_name = "N")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    limit: Option<usize>,
    /// The order of the hits
    #[arg(long, env = "PEKS_SORT", value_name = "ORDER", default_value = "date")]
    sort: Sort,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    inboxes: Inboxes,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Sort {
    /// Mails and files, newest first; then each log's lines, in order
    Date,
    /// As stored, printing each hit as it is found
    Stored,
}

/// How much of an inbox a query reads.
#[derive(Args)]
pub(crate) struct Reach {
    /// Download the whole inbox, if the server cannot narrow the query
    #[arg(long)]
    scan: bool,
    /// Skip what arrived before a day or time, or more than a span such as 2h or 7d ago
    #[arg(long, value_name = "WHEN", value_parser = time::since)]
    pub(crate) since: Option<Timestamp>,
}

impl Reach {
    pub(crate) fn options(&self) -> SearchOptions {
        let mut options = SearchOptions::default();
        (options.scan, options.since) = (self.scan, self.since);
        options
    }
}

impl Search {
    pub(crate) fn run(self) -> Result<Status> {
        let query = args::query(&self.query)?;
        let owners = self.inboxes.open()?;
        let mut options = self.reach.options();
        options.text = !self.count && !self.json;
        let limit = self.limit.unwrap_or(usize::MAX);
        let mut printer = Printer::new(&query, self.json);
        // Any hit may be the newest, so sorted ones are printed only when the search has ended.
        let is_sorted = self.sort == Sort::Date && !self.count;
        let mut newest = NewestHits::new(limit);

        let mut status = Status::Success;
        let mut count = 0;
        for found in owners.search_with(&query, &options) {
            let mut found = found?;
            status = status.max(status::omissions(&found.unreadable, &found.damaged));
            if is_sorted {
                count += found.hits.len();
                newest.add(found.hits);
                continue;
            }
            found.hits.truncate(limit - count);
            count += found.hits.len();
            if !self.count {
                printer.print(&found.hits)?;
            }
            if count == limit {
                break;
            }
        }
        if self.count {
            writeln!(Stdout, "{count}")?;
        } else {
            printer.print(&newest.into_sorted())?;
        }
        if count == 0 {
            owners.iter().try_for_each(warn_if_empty)?;
        }
        Ok(status.max(Status::matched(count > 0)))
    }
}

/// A wrong key or place looks like a search that found nothing, so say which it is.
pub(crate) fn warn_if_empty(owner: &Owner) -> Result<()> {
    if owner.is_empty()? {
        let inbox = owner.key().inbox();
        warn(format_args!("inbox {inbox:.12} is empty here; is this the right key and place?"));
    }
    Ok(())
}
