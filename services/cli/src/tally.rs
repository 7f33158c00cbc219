//! What `put` and `copy` print: a bar while they work, and a summary at the end.

use std::collections::HashMap;
use std::fmt::Display;

use indicatif::ProgressBar;
use peks::{Error, Event, Format, PutOptions, Report, Sender, Suite, Unindexed};

use crate::status::{self, Status};
use crate::terminal::{self, bytes, counted, line, say, warn};

/// From this many bytes on, the cost is stated before anything is written.
const COSTLY: u64 = 100_000_000;
/// How many inputs are named for each kind of remark. Failures are all named.
const MAX_NAMED: u32 = 10;
const NOT_INDEXED: &str = "Not all indexed";
const EXPUNGED: &str = "left out, as expunged in Thunderbird";

pub(crate) struct Tally<'a> {
    suite: Suite,
    /// Begins the summary, to tell several inboxes apart.
    label: &'a str,
    options: &'a PutOptions,
    quiet: bool,
    bar: ProgressBar,
    remarks: HashMap<&'static str, u32>,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(to: &Sender, label: &'a str, options: &'a PutOptions, quiet: bool) -> Self {
        // The bar appears once the total is known.
        let bar = ProgressBar::hidden();
        Self { suite: to.key().suite(), label, options, quiet, bar, remarks: HashMap::new() }
    }

    #[cfg(feature = "imap")]
    pub(crate) fn is_quiet(&self) -> bool {
        self.quiet
    }

    /// Shows the bytes read, for a source that does not say how many it has.
    #[cfg(feature = "imap")]
    pub(crate) fn count_without_total(&mut self) {
        if !self.quiet {
            let style = indicatif::ProgressStyle::with_template("{decimal_bytes} fetched");
            self.bar = ProgressBar::no_length().with_style(style.expect("the template is sound"));
        }
    }

    pub(crate) fn on_event(&mut self, event: Event<'_>) {
        match event {
            Event::Failed(error) => self.bar.suspend(|| warn(error)),
            Event::Unremembered(error) => self.bar.suspend(|| {
                warn(format_args!(
                    "{error}; to tell logs, versions and moves apart, put needs a --state that it can write"
                ));
            }),
            Event::Stored(_, description, facts) => {
                if let Some(&reason) = facts.unindexed.first() {
                    let reason = explained(reason);
                    self.remark(NOT_INDEXED, format_args!("{}: {reason}", description.name));
                }
            }
            Event::Skipped(path, reason) => {
                self.remark("Skipped", format_args!("{}: {reason}", path.display()));
            }
            // The events above are warnings, and the rest are not.
            _ if self.quiet => {}
            Event::Total(total) => self.bar = terminal::progress_bar(total),
            Event::Read(len) => self.bar.inc(len),
            Event::Cost(cost) if cost >= COSTLY => self.state_cost(cost),
            Event::Deleted(_, description) => self.remark("Deleted before", &description.name),
            Event::Unstamped(log) => {
                let advice = "its lines have the time of the file; see --time-format";
                self.remark("No time stamps", format_args!("{}: {advice}", log.name));
            }
            Event::Ignored(path, reason) => {
                self.remark("Ignored", format_args!("{}: {reason}", path.display()));
            }
            _ => {}
        }
    }

    fn state_cost(&self, cost: u64) {
        // The suites are compared at the 200 words of a typical mail.
        let is_large = self.suite.ciphertext_len(200) > 4 * Suite::default().ciphertext_len(200);
        let advice = if is_large && !self.options.only_keywords {
            format!("; {} suits a few words, so consider --only-keywords", self.suite)
        } else {
            String::new()
        };
        self.bar
            .suspend(|| say(format_args!("This may take {} in the store{advice}.", bytes(cost))));
    }

    fn remark(&mut self, kind: &'static str, what: impl Display) {
        let count = self.remarks.entry(kind).or_default();
        *count += 1;
        if *count <= MAX_NAMED {
            self.bar.suspend(|| say(format_args!("{kind}: {}", line(what))));
        } else if *count == MAX_NAMED + 1 {
            self.bar.suspend(|| say(format_args!("{kind}: more, which are not named")));
        }
    }

    pub(crate) fn finish(self, result: Result<Report, Error>) -> Status {
        self.bar.finish_and_clear();
        match result {
            Err(error) if self.label.is_empty() => status::report(error),
            Err(error) => {
                warn(format_args!("{}{error}", self.label));
                Status::of(&error)
            }
            Ok(report) => {
                if !self.quiet {
                    say(format_args!("{}{}", line(self.label), self.summary(&report).join("\n  ")));
                } else {
                    self.warn_of_omissions(&report);
                }
                report.failures.iter().map(Status::of).fold(Status::Success, Status::max)
            }
        }
    }

    /// What even a quiet put says, since it has not been named record by record.
    fn warn_of_omissions(&self, report: &Report) {
        if !self.remarks.contains_key(NOT_INDEXED) {
            for &reason in report.unindexed.keys() {
                say(format_args!("{NOT_INDEXED}: {}", explained(reason)));
            }
        }
        if report.expunged > 0 {
            say(format_args!("{} {EXPUNGED}", counted(report.expunged, "mail")));
        }
    }

    fn summary(&self, report: &Report) -> Vec<String> {
        let kinds = report.stored.iter().map(|(format, &count)| match format {
            Format::Mail => counted(count, "mail"),
            Format::SavedMail => counted(count, "saved mail"),
            Format::Document => counted(count, "document"),
            Format::Log => format!("{} ({})", counted(count, "log"), counted(report.lines, "line")),
            other => counted(count, &format!("{other} file")),
        });
        let kinds: Vec<_> = kinds.collect();
        let stored = if kinds.is_empty() { "nothing new".to_owned() } else { kinds.join(", ") };
        let mut lines = vec![format!("Stored {stored}.")];
        let mut add = |count, noun, what: &str| {
            if count > 0 {
                lines.push(format!("{} {what}", counted(count, noun)));
            }
        };
        for (reason, &count) in &report.unindexed {
            add(count, "record", &format!("with {reason}; is:unindexed finds such records"));
        }
        let unchanged = if self.options.keywords.is_empty() {
            "there already"
        } else {
            "there already; --keyword is not added to what is stored"
        };
        add(report.unchanged, "record", unchanged);
        add(report.refiled, "mail", "with other folders or flags now");
        add(report.expunged, "mail", EXPUNGED);
        add(report.deleted, "record", "left out, as the owner deleted them; put --again overrides");
        add(report.expired, "record", "left out, as expired in the store; put --again overrides");
        add(report.failures.len() as u64, "input", "not stored, or not whole: see above");
        lines
    }
}

/// A reason for unindexed text, with the next step where there is one.
fn explained(reason: Unindexed) -> String {
    match reason {
        Unindexed::InvalidEncoding => format!("{reason}; name the encoding with --encoding"),
        Unindexed::NotExtracted => format!("{reason}; its owner's `peks upgrade` finds its words"),
        _ => reason.to_string(),
    }
}
