//! `search`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use peks::NewestHits;

use crate::args::{self, Inboxes, Scope};
use crate::hits::Printer;
use crate::incomplete::{self, warn_if_empty};
use crate::status::Status;
use crate::terminal::Stdout;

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
    scope: Scope,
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

impl Search {
    pub(crate) fn run(self) -> Result<Status> {
        let query = args::query(&self.query)?;
        let owners = self.inboxes.open()?;
        let mut options = self.scope.options();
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
            status = status.max(incomplete::report_omissions(&found.unreadable, &found.damaged));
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
