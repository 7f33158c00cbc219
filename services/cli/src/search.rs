//! `search`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use peks::{Best, BestHits, Owners, Query};

use crate::args::{self, Scope};
use crate::conversations;
use crate::counts::Counts;
use crate::hits::Printer;
use crate::incomplete::{self, warn_if_empty};
use crate::route::Routed;
use crate::status::Status;
use crate::terminal::Stdout;

const SYNTAX: &str = "\
Queries:
  invoice overdue            both words; also AND, OR, NOT and parentheses
  '\"stock price\"'            a phrase, as are 192.0.2.1 and billing@example.org
  'invoice -paid'            the first without the second, as is invoice NOT paid
  'budg*'                    a prefix
  recieve~                   similar words: other endings, or a typo
  subject:invoice            also from: to: cc: label: name: source: mid:
  folder:Clients/Mill        a whole path; folder:Clients/* is all within it
  tag:tax is:unread          also is:flagged, is:mail and has:attachment
  thread:5d1c0a7e            the conversation of the mail with this id
  date:2026-03..2026-06      also date:2026, date:7d.. and date:2026-03-03T12:00..18:00
  level=error 10.0.0.0/8     a field of JSON or logfmt, and a range of addresses
  is:verified                what an enrolled device has signed
  is:unindexed               what its words may not find";

#[derive(Args)]
#[command(after_help = SYNTAX)]
pub(crate) struct Search {
    /// What to find; several arguments are joined by spaces. With -n or --count-by it may be left out
    #[arg(required_unless_present_any = ["limit", "count_by"])]
    query: Vec<String>,
    /// Print only the number of hits
    #[arg(long, short, conflicts_with = "json")]
    count: bool,
    /// Count the hits for each source, hour, day, or value of a field
    #[arg(long, value_name = "source|hour|day|FIELD", conflicts_with_all = ["count", "threads"])]
    count_by: Option<String>,
    /// Print N lines of a log after each hit
    #[arg(long = "after-context", short = 'A', value_name = "N", value_parser = context_lines())]
    after: Option<u64>,
    /// Print N lines before it
    #[arg(long = "before-context", short = 'B', value_name = "N", value_parser = context_lines())]
    before: Option<u64>,
    /// Print N lines on both sides
    #[arg(long, short = 'C', value_name = "N", value_parser = context_lines())]
    context: Option<u64>,
    /// Print one JSON object a hit
    #[arg(long)]
    json: bool,
    /// Print or count conversations, the one with the newest hit first
    #[arg(long)]
    threads: bool,
    /// Keep only the N newest hits, or the first N in another order
    #[arg(long, short = 'n', value_name = "N")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    limit: Option<usize>,
    /// The order of the hits
    #[arg(long, env = "PEKS_SORT", value_name = "ORDER", default_value = "date")]
    sort: Sort,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    inboxes: Routed,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Sort {
    /// Mails and files, newest first; then the lines of all logs, merged by time
    Date,
    /// As stored, printing each hit as it is found
    Stored,
    /// Those that fit the query best, first; needs an index
    Relevance,
}

/// Each hit holds its own, so they are few. `peks show` gives a whole log.
fn context_lines() -> clap::builder::RangedU64ValueParser {
    clap::value_parser!(u64).range(..=1000)
}

impl Search {
    pub(crate) fn run(self) -> Result<Status> {
        let query = args::query_or_everything(&self.query)?;
        self.inboxes.answer(|owners| self.search(owners, &query))
    }

    fn search(&self, owners: &Owners, query: &Query) -> Result<Status> {
        let (count, status) = if self.threads {
            self.print_threads(owners, query)?
        } else if let Some(by) = &self.count_by {
            self.count_by(by, owners, query)?
        } else if self.count {
            self.count(owners, query)?
        } else {
            self.print(owners, query)?
        };
        if count == 0 {
            owners.iter().try_for_each(warn_if_empty)?;
        }
        Ok(status.max(Status::matched(count > 0)))
    }

    fn count(&self, owners: &Owners, query: &Query) -> Result<(u64, Status)> {
        let counted = owners.count(query, &self.scope.options())?;
        let status = incomplete::report_omissions(&counted.unreadable, &counted.damaged);
        let count = self.limit.map_or(counted.hits, |limit| counted.hits.min(limit as u64));
        writeln!(Stdout, "{count}")?;
        Ok((count, status))
    }

    fn count_by(&self, by: &str, owners: &Owners, query: &Query) -> Result<(u64, Status)> {
        let mut options = self.scope.options();
        options.provenance = by == "source";
        let mut counts = Counts::by(by);
        let mut status = Status::Success;
        for found in owners.search_with(query, &options)? {
            let found = found?;
            status = status.max(incomplete::report_omissions(&found.unreadable, &found.damaged));
            found.hits.iter().for_each(|hit| counts.add(hit));
        }
        counts.print(self.limit.unwrap_or(usize::MAX), self.json)?;
        Ok((counts.total(), status))
    }

    fn print_threads(&self, owners: &Owners, query: &Query) -> Result<(u64, Status)> {
        let mut found = owners.threads(query, &self.scope.options())?;
        let status = incomplete::report_omissions(&found.unreadable, &found.damaged);
        found.threads.truncate(self.limit.unwrap_or(usize::MAX));
        if self.count {
            writeln!(Stdout, "{}", found.threads.len())?;
        } else {
            conversations::print(&found.threads, self.json)?;
        }
        Ok((found.threads.len() as u64, status))
    }

    fn print(&self, owners: &Owners, query: &Query) -> Result<(u64, Status)> {
        let limit = self.limit.unwrap_or(usize::MAX);
        let mut options = self.scope.options();
        options.text = !self.json;
        options.state = self.json;
        options.attachments = true;
        options.provenance = true;
        options.lines_before = self.before.or(self.context).unwrap_or(0);
        options.lines_after = self.after.or(self.context).unwrap_or(0);
        options.best = match self.sort {
            Sort::Date => Some(Best::Newest(limit)),
            Sort::Relevance => Some(Best::Relevant(limit)),
            Sort::Stored => None,
        };
        let mut printer = Printer::new(query, self.json);
        printer.has_context = options.lines_before + options.lines_after > 0;
        let mut best = BestHits::new(limit);

        let mut status = Status::Success;
        let mut count = 0;
        for found in owners.search_with(query, &options)? {
            let mut found = found?;
            status = status.max(incomplete::report_omissions(&found.unreadable, &found.damaged));
            // Any hit may be the best, so sorted ones are printed only when the search has ended.
            if self.sort != Sort::Stored {
                count += found.hits.len();
                best.add(found.hits);
                continue;
            }
            found.hits.truncate(limit - count);
            count += found.hits.len();
            printer.print(&found.hits)?;
            if count == limit {
                break;
            }
        }
        printer.print(&best.into_sorted())?;
        Ok((count as u64, status))
    }
}
