//! Hits counted by their device, their time or a field.

use std::collections::BTreeMap;
use std::io::{self, Write};

use console::Term;
use peks::Hit;
use serde_json::json;

use crate::hits::{json_line, source_of};
use crate::terminal::{self, Stdout};
use crate::time;

/// Stands for the hits that lack the field.
const NONE: &str = "(none)";
const MAX_BAR_LEN: u64 = 30;

pub(crate) struct Counts<'a> {
    by: &'a str,
    counts: BTreeMap<String, u64>,
}

impl<'a> Counts<'a> {
    pub(crate) fn by(by: &'a str) -> Self {
        Self { by, counts: BTreeMap::new() }
    }

    pub(crate) fn add(&mut self, hit: &Hit) {
        let value = match self.by {
            "source" => source_of(hit),
            "day" => time::minute(hit.date)[.."2026-03-03".len()].into(),
            "hour" => format!("{}:00", &time::minute(hit.date)[.."2026-03-03 12".len()]),
            // A dot before it sets a field apart from those three.
            field => hit
                .line
                .and_then(|_| peks::field_of(&hit.text, field.trim_start_matches('.')))
                .unwrap_or(NONE.into()),
        };
        *self.counts.entry(value).or_default() += 1;
    }

    pub(crate) fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Times come in order, and other values with the most frequent first.
    pub(crate) fn print(&self, limit: usize, as_json: bool) -> io::Result<()> {
        let mut rows = Vec::from_iter(&self.counts);
        if matches!(self.by, "day" | "hour") {
            rows.drain(..rows.len().saturating_sub(limit));
        } else {
            rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            rows.truncate(limit);
        }
        if as_json {
            let object = |(value, count)| json!({"value": value, "count": count});
            return rows
                .into_iter()
                .try_for_each(|row| writeln!(Stdout, "{}", json_line(&object(row))));
        }
        let most = rows.iter().map(|(_, count)| **count).max().unwrap_or(1);
        let has_bars = Term::stdout().is_term();
        let row = |(value, &count): (&String, &u64)| {
            let bar = if has_bars { bar(count, most) } else { String::new() };
            [format!("{count:>width$}", width = most.to_string().len()), value.clone(), bar]
        };
        terminal::table(&Vec::from_iter(rows.into_iter().map(row)))
    }
}

fn bar(count: u64, most: u64) -> String {
    "█".repeat((count * MAX_BAR_LEN).div_ceil(most) as usize)
}

#[test]
fn the_least_count_has_a_bar_too() {
    assert_eq!([1, 500, 1000].map(|count| bar(count, 1000).chars().count()), [1, 15, 30]);
}
