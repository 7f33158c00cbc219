//! Threads as a table for a person, or as JSON.

use std::collections::HashSet;
use std::io::{self, Write};

use peks::{Record, Thread};
use serde_json::{Value, json};

use crate::hits::{json_line, sender_and_subject};
use crate::terminal::{self, ID_DIGITS, Stdout};
use crate::time;

/// A line names so many of a thread's authors.
const MAX_AUTHORS: usize = 3;

pub(crate) fn print(threads: &[Thread], json: bool) -> io::Result<()> {
    if !json {
        return terminal::table(&Vec::from_iter(threads.iter().map(row)));
    }
    let mut out = Stdout::buffered();
    for thread in threads {
        writeln!(out, "{}", json_line(&object(thread)))?;
    }
    out.flush()
}

fn row(thread: &Thread) -> [String; 5] {
    let authors = authors(thread);
    let mut names: Vec<&str> =
        authors.iter().take(MAX_AUTHORS).map(|author| name_in(author)).collect();
    names.extend((authors.len() > MAX_AUTHORS).then_some("…"));
    [
        format!("{:.ID_DIGITS$}", thread.id),
        time::minute(thread.newest_hit().date()),
        format!("[{}/{}]", thread.hits.len(), thread.records.len()),
        names.join(", "),
        subject(thread).into(),
    ]
}

fn object(thread: &Thread) -> Value {
    let ids = |records: &[std::sync::Arc<Record>]| {
        Vec::from_iter(records.iter().map(|record| record.id().to_string()))
    };
    json!({
        "thread": thread.id.to_string(),
        "date": thread.newest_hit().date().to_string(),
        "instant": thread.newest_hit().instant().to_string(),
        "authors": authors(thread),
        "subject": subject(thread),
        "hits": ids(&thread.hits),
        "mails": ids(&thread.records),
    })
}

/// In the order in which they first wrote.
fn authors(thread: &Thread) -> Vec<&str> {
    let mut seen = HashSet::new();
    let all = thread.records.iter().map(|record| sender_and_subject(record)[0]);
    all.filter(|author| seen.insert(*author)).collect()
}

fn subject(thread: &Thread) -> &str {
    sender_and_subject(&thread.records[0])[1]
}

/// What stands before an address, or else all of it.
fn name_in(author: &str) -> &str {
    let name = author.split('<').next().unwrap_or_default().trim().trim_matches('"');
    if name.is_empty() { author } else { name }
}
