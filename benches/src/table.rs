//! Results beside their peers and targets, shown as Markdown that also reads well in a terminal.

use std::fmt;

use crate::Figure;
use crate::figure::Number;

/// The results of one group of benchmarks.
#[derive(Debug, Default)]
pub struct Section {
    title: String,
    rows: Vec<Row>,
    notes: Vec<String>,
    attachments: Vec<(&'static str, String)>,
}

impl Section {
    /// An empty section.
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    /// Adds a row for our figure.
    pub fn add(&mut self, what: impl Into<String>, ours: Figure) -> &mut Row {
        self.push(what.into(), Ok(ours))
    }

    /// Adds a row for what could not be measured. It counts as missed.
    pub fn fail(&mut self, what: impl Into<String>, error: &anyhow::Error) {
        let words = format!("{error:#}").replace('|', "\\|");
        self.push(what.into(), Err(words.split_whitespace().collect::<Vec<_>>().join(" ")));
    }

    /// Adds a sentence under the table, on its inputs or the source of a figure.
    pub fn note(&mut self, sentence: impl Into<String>) {
        self.notes.push(sentence.into());
    }

    /// Adds a file, such as a chart, to be written beside the tables.
    pub fn attach(&mut self, name: &'static str, contents: String) {
        self.attachments.push((name, contents));
    }

    /// The name and contents of each attached file.
    pub fn attachments(&self) -> &[(&'static str, String)] {
        &self.attachments
    }

    /// The names of the rows that miss their targets.
    pub fn missed(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().filter(|row| row.is_met() == Some(false)).map(|row| &row.what[..])
    }

    fn push(&mut self, what: String, ours: Result<Figure, String>) -> &mut Row {
        self.rows.push(Row { what, ours, peer: None, target: None });
        self.rows.last_mut().expect("a row was just added")
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heads = ["what", "ours", "against", "peer", "ratio", "target", "result"];
        let mut lines = vec![heads.map(String::from)];
        lines.extend(self.rows.iter().map(Row::cells));
        let widths: [usize; 7] = std::array::from_fn(|column| {
            lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0)
        });
        lines.insert(1, widths.map(|width| "-".repeat(width)));

        writeln!(f, "### {}\n", self.title)?;
        for cells in &lines {
            for (cell, width) in cells.iter().zip(widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        if !self.notes.is_empty() {
            writeln!(f, "\n{}", self.notes.join("\n"))?;
        }
        Ok(())
    }
}

/// One of our figures, perhaps with a peer's and a target.
#[derive(Debug)]
pub struct Row {
    what: String,
    ours: Result<Figure, String>,
    peer: Option<(String, Figure)>,
    target: Option<Target>,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Faster(f64),
    AtMost(f64),
    Rate(f64),
    Limit(Figure),
}

impl Row {
    /// Sets a peer's figure beside ours. It must be of the same kind.
    pub fn against(&mut self, name: impl Into<String>, peer: Figure) -> &mut Self {
        self.peer = Some((name.into(), peer));
        self
    }

    /// Requires ours to be at least this many times faster than the peer.
    pub fn faster(&mut self, times: f64) {
        self.target = Some(Target::Faster(times));
    }

    /// Requires ours to be at most this multiple of the peer's figure.
    pub fn at_most(&mut self, times: f64) {
        self.target = Some(Target::AtMost(times));
    }

    /// Requires at least this fraction of the peer's rate, given both times for the same work.
    pub fn rate(&mut self, fraction: f64) {
        self.target = Some(Target::Rate(fraction));
    }

    /// Requires ours to stay within a fixed limit.
    pub fn limit(&mut self, limit: Figure) {
        self.target = Some(Target::Limit(limit));
    }

    /// Ours over the peer's.
    fn ratio(&self) -> Option<f64> {
        Some(self.ours.as_ref().ok()?.over(self.peer.as_ref()?.1))
    }

    /// `None` for a figure that is only reported.
    fn is_met(&self) -> Option<bool> {
        let Ok(ours) = self.ours else { return Some(false) };
        let within = |most: f64| self.ratio().is_some_and(|ratio| ratio <= most);
        Some(match self.target? {
            Target::Faster(least) | Target::Rate(least) => within(1.0 / least),
            Target::AtMost(most) => within(most),
            Target::Limit(limit) => ours.over(limit) <= 1.0,
        })
    }

    fn cells(&self) -> [String; 7] {
        let kind = self.ours.as_ref().map_or("time", |ours| ours.kind());
        let ratio = self.ratio().map(|ratio| match self.target {
            Some(Target::Rate(_)) => format!("{}% of its rate", Number(100.0 / ratio)),
            Some(Target::Faster(_)) | None if ratio < 1.0 && kind == "time" => {
                format!("{}× faster", Number(1.0 / ratio))
            }
            _ => format!("{}× its {kind}", Number(ratio)),
        });
        let target = self.target.map(|target| match target {
            Target::Faster(times) => format!("≥ {}× faster", Number(times)),
            Target::AtMost(times) => format!("≤ {}×", Number(times)),
            Target::Rate(fraction) => format!("≥ {}%", Number(100.0 * fraction)),
            Target::Limit(limit) => format!("≤ {limit}"),
        });
        let result = match &self.ours {
            Err(why) => Some(format!("**missed**: {why}")),
            Ok(_) => self.is_met().map(|met| if met { "met" } else { "**missed**" }.to_owned()),
        };
        let ours = self.ours.as_ref().ok().map(Figure::to_string);
        let (name, peer) = self.peer.clone().map(|(name, peer)| (name, peer.to_string())).unzip();
        [Some(self.what.clone()), ours, name, peer, ratio, target, result]
            .map(Option::unwrap_or_default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_target_is_met_on_one_side_and_missed_on_the_other() {
        let peer = Figure::seconds(8.0);
        let mut section = Section::new("Targets");
        for (side, factor) in [("under", 0.99), ("over", 1.01)] {
            let near = |seconds: f64| Figure::seconds(seconds * factor);
            section.add(side, near(2.0)).against("peer", peer).faster(4.0);
            section.add(side, near(20.0)).against("peer", peer).at_most(2.5);
            section.add(side, near(10.0)).against("peer", peer).rate(0.8);
            section.add(side, near(8.0)).limit(peer);
            section.add("only reported", near(100.0)).against("peer", peer);
        }
        assert_eq!(section.missed().collect::<Vec<_>>(), ["over"; 4]);
    }

    #[test]
    fn what_was_not_measured_is_missed_and_says_why_on_one_line() {
        let mut section = Section::new("Gaps");
        section.fail("put", &anyhow::anyhow!("no such\nprogram"));
        section.add("no peer", Figure::seconds(1.0)).faster(2.0);
        assert_eq!(section.missed().collect::<Vec<_>>(), ["put", "no peer"]);
        assert!(section.to_string().contains("**missed**: no such program |"));
    }
}
