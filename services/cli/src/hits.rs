//! Hits as columns for a person, or as JSON.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};
use peks::{Date, Flag, Hit, Provenance, Query, Record, RecordId, State, Timestamp};
use serde_json::{Value, json};

use crate::terminal::{ID_DIGITS, Stdout, is_active, line};
use crate::time;

const GAP: &str = "  ";
/// The id and the date, each with its gap.
const FIXED_WIDTH: usize = ID_DIGITS + "2026-03-03 12:00".len() + 2 * GAP.len();
/// With less room than this, the matching text gets a line of its own.
const MIN_TEXT_WIDTH: usize = 60;
const INDENT: &str = "    ";
/// A narrower terminal is taken to be this wide, and wraps the lines.
const MIN_SCREEN_WIDTH: usize = 60;
const MAX_SENDER_WIDTH: usize = 32;
const MAX_SUBJECT_WIDTH: usize = 50;
const ELLIPSIS: &str = "…";

pub(crate) struct Printer<'a> {
    query: &'a Query,
    json: bool,
    /// The terminal's width. Without a terminal nothing is cut.
    screen: Option<usize>,
    sender_width: usize,
    subject_width: usize,
    pub(crate) has_context: bool,
    /// With context, the lines that have been printed, and the last of them.
    printed: HashSet<Place>,
    latest: Option<Place>,
}

/// A log, and the number of a line.
type Place = (RecordId, u64);

impl<'a> Printer<'a> {
    pub(crate) fn new(query: &'a Query, json: bool) -> Self {
        let size = Term::stdout().size_checked();
        let screen = size.map(|(_, columns)| usize::from(columns).max(MIN_SCREEN_WIDTH));
        Self {
            query,
            json,
            screen,
            sender_width: 0,
            subject_width: 0,
            has_context: false,
            printed: HashSet::new(),
            latest: None,
        }
    }

    pub(crate) fn print(&mut self, hits: &[Hit]) -> io::Result<()> {
        for hit in hits.iter().filter(|hit| hit.line.is_none()) {
            self.widen_for(hit);
        }
        let all = hits.iter().filter(|_| self.has_context).map(place_of).collect();
        let mut out = Stdout::buffered();
        for hit in hits {
            if self.json {
                writeln!(out, "{}", json_line(&hit_json(hit)))?;
            } else if hit.line.is_none() {
                writeln!(out, "{}", self.document(hit))?;
            } else if self.has_context {
                self.print_with_context(hit, &all, &mut out)?;
            } else {
                writeln!(out, "{}", log_line(hit, ':'))?;
            }
        }
        out.flush()
    }

    /// No line is printed twice, and `--` stands between those that do not follow each other.
    fn print_with_context(
        &mut self,
        hit: &Hit,
        hits: &HashSet<Place>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (before, after) =
            hit.context.split_at(hit.context.partition_point(|near| near.line < hit.line));
        // A later hit has its turn, at its own time.
        let after = after.iter().take_while(|near| !hits.contains(&place_of(near)));
        let lines = before
            .iter()
            .map(|near| (near, '-'))
            .chain([(hit, ':')])
            .chain(after.map(|near| (near, '-')));
        let mut is_first = true;
        for (line, separator) in lines {
            let (log, number) = place_of(line);
            if !self.printed.insert((log, number)) && separator == '-' {
                continue;
            }
            if std::mem::take(&mut is_first)
                && self.latest.is_some_and(|latest| latest != (log, number.saturating_sub(1)))
            {
                writeln!(out, "{}", style("--").cyan())?;
            }
            self.latest = Some((log, number));
            writeln!(out, "{}", log_line(line, separator))?;
        }
        Ok(())
    }

    /// The columns keep their widths from batch to batch, so that batches line up.
    fn widen_for(&mut self, hit: &Hit) {
        let [sender, subject] = cells_of(hit).map(|cell| measure_text_width(&cell));
        let room = self.screen.map_or(usize::MAX, |screen| screen - FIXED_WIDTH - GAP.len());
        // The sender gets up to two fifths of the room, and the subject the rest.
        let sender_room = MAX_SENDER_WIDTH.min(room / 5 * 2);
        self.sender_width = self.sender_width.max(sender).min(sender_room);
        let subject_room = MAX_SUBJECT_WIDTH.min(room - self.sender_width);
        self.subject_width = self.subject_width.max(subject).min(subject_room);
    }

    fn document(&self, hit: &Hit) -> String {
        let id = style(format!("{:.ID_DIGITS$}", hit.record.id())).yellow();
        let date = style(time::minute(hit.date)).green();
        let [sender, mut subject] = cells_of(hit);
        if self.screen.is_some() && hit.record.facts().subject.is_none() {
            subject = end_of(&subject, self.subject_width);
        }
        let sender = self.cell(&sender, self.sender_width);
        let subject = self.cell(&subject, self.subject_width);
        let columns = format!("{id}{GAP}{date}{GAP}{sender}{GAP}{subject}");

        let mut text = highlighted(&hit.text, &hit.highlights);
        if let Some(attachment) = &hit.attachment {
            text = format!("{} {text}", style(format!("[{}]", line(attachment))).magenta());
        }
        let used = FIXED_WIDTH + self.sender_width + self.subject_width + 2 * GAP.len();
        let row = match self.screen {
            None => format!("{columns}{GAP}{text}"),
            Some(screen) if screen >= used + MIN_TEXT_WIDTH => {
                format!("{columns}{GAP}{}", truncate_str(&text, screen - used, ELLIPSIS))
            }
            Some(screen) => {
                let text = truncate_str(&text, screen - INDENT.len(), ELLIPSIS);
                format!("{}\n{INDENT}{text}", columns.trim_end())
            }
        };
        row.trim_end().to_owned()
    }

    fn cell(&self, text: &str, width: usize) -> String {
        let mut cell = highlighted(text, &self.query.highlights(text));
        // Cutting comes first, since a cut before a wide character leaves a column to pad.
        if self.screen.is_some() {
            cell = truncate_str(&cell, width, ELLIPSIS).into_owned();
        }
        pad_str(&cell, width, Alignment::Left, None).into_owned()
    }
}

fn cells_of(hit: &Hit) -> [String; 2] {
    let [sender, subject] = sender_and_subject(&hit.record).map(line);
    let is_claim = hit.provenance == Some(Provenance::Claimed) && hit.record.facts().from.is_none();
    [if is_claim { line(source_of(hit)) } else { sender }, subject]
}

/// For what is not mail, the device and the name.
pub(crate) fn sender_and_subject(record: &Record) -> [&str; 2] {
    let description = record.description();
    let facts = record.facts();
    [
        facts.from.as_deref().unwrap_or(&description.source),
        facts.subject.as_deref().unwrap_or(&description.name),
    ]
}

fn place_of(hit: &Hit) -> Place {
    (hit.record.log().unwrap_or(hit.record.id()), hit.line.unwrap_or(0))
}

/// The device of a hit, or the one that it only claims.
pub(crate) fn source_of(hit: &Hit) -> String {
    shown_source(&hit.record.description().source, hit.provenance == Some(Provenance::Claimed))
}

/// No enrolled name has a space, and here no other has one, so none can pass for such a name with
/// some of what follows it.
pub(crate) fn shown_source(source: &str, is_claimed: bool) -> String {
    let is_plain = !source.is_empty() && source.chars().all(|c| c.is_ascii_graphic());
    let name = if is_plain { source.into() } else { format!("{source:?}") };
    if is_claimed { format!("(claims {name})") } else { name }
}

/// The time in the reader's zone, the device, and the line as grep would give it.
fn log_line(hit: &Hit, separator: char) -> String {
    let time = style(time::second(hit.date)).green();
    let source = style(line(source_of(hit)));
    let source =
        if hit.provenance == Some(Provenance::Claimed) { source.red() } else { source.cyan() };
    let name = style(line(&hit.record.description().name)).magenta();
    let number = style(hit.line.unwrap_or(0)).green();
    let text = highlighted(&hit.text, &hit.highlights);
    format!("{time}{GAP}{source}{GAP}{name}{separator}{number}{separator} {text}")
}

/// Harmless text, with these ranges of it in colour.
fn highlighted(text: &str, highlights: &[Range<usize>]) -> String {
    let mut shown = String::new();
    let mut done = 0;
    for range in highlights {
        shown += &line(&text[done..range.start]);
        shown += &style(line(&text[range.clone()])).red().bold().to_string();
        done = range.end;
    }
    shown + &line(&text[done..])
}

/// Cuts a path to a width. Its end says more than its beginning, so it is cut while reversed.
fn end_of(path: &str, width: usize) -> String {
    let reversed: String = path.chars().rev().collect();
    truncate_str(&reversed, width, ELLIPSIS).chars().rev().collect()
}

pub(crate) fn record_json(id: RecordId, date: Date, instant: Timestamp, record: &Record) -> Value {
    let description = record.description();
    let facts = record.facts();
    let mut object = json!({
        "id": id.to_string(),
        "name": description.name,
        "date": date.to_string(),
        "instant": instant.to_string(),
        "format": description.format.to_string(),
        "source": description.source,
    });
    for (field, value) in [("from", &facts.from), ("subject", &facts.subject)] {
        if let Some(value) = value {
            object[field] = json!(value);
        }
    }
    if let Some(mail) = &facts.mail {
        let id = mail.message_id.clone().unwrap_or_default();
        for (field, value) in
            [("to", &mail.to), ("cc", &mail.cc), ("bcc", &mail.bcc), ("message_id", &id)]
        {
            if !value.is_empty() {
                object[field] = json!(value);
            }
        }
    }
    object
}

/// A mail has folders and flags, and anything may have tags.
pub(crate) fn add_state(object: &mut Value, state: &State) {
    let flags = state.flags.iter().filter(|flag| !matches!(flag, Flag::Tag(_)));
    let flags: Vec<_> = flags.map(Flag::to_string).collect();
    let tags: Vec<_> = state.tags().collect();
    if !state.folders.is_empty() {
        object["folders"] = json!(Vec::from_iter(state.folders.keys()));
    }
    for (field, names) in [("flags", json!(flags)), ("tags", json!(tags))] {
        if !state.folders.is_empty() || names != json!([]) {
            object[field] = names;
        }
    }
}

pub(crate) fn add_provenance(object: &mut Value, provenance: Provenance) {
    object["provenance"] = json!(match provenance {
        Provenance::Anonymous => "anonymous",
        Provenance::Verified => "verified",
        Provenance::Claimed => "claimed",
    });
}

pub(crate) fn hit_json(hit: &Hit) -> Value {
    let mut object = record_json(hit.record.id(), hit.date, hit.instant, &hit.record);
    if let Some(state) = &hit.state {
        add_state(&mut object, state);
    }
    if let Some(number) = hit.line {
        object["line"] = json!(number);
        object["text"] = json!(hit.text);
    }
    if !hit.context.is_empty() {
        let near = |near: &Hit| json!({"line": near.line, "instant": near.instant.to_string(), "text": near.text});
        object["context"] = hit.context.iter().map(near).collect();
    }
    if let Some(provenance) = hit.provenance {
        add_provenance(&mut object, provenance);
    }
    if let Some(attachment) = &hit.attachment {
        object["attachment"] = json!(attachment);
    }
    if let Some(score) = hit.score {
        object["score"] = json!(score);
    }
    object
}

/// JSON need not escape every character that a terminal obeys, so this escapes the rest.
pub(crate) fn json_line(value: &Value) -> String {
    let mut escaped = String::new();
    for c in value.to_string().chars() {
        if is_active(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_counts_columns() {
        let query = Query::parse("図").unwrap();
        let printer = Printer { screen: Some(80), ..Printer::new(&query, false) };
        let cell = |width| console::strip_ansi_codes(&printer.cell("図書館", width)).into_owned();
        assert_eq!([7, 6, 5, 4].map(cell), ["図書館 ", "図書館", "図書…", "図… "]);
        assert_eq!(end_of("a/図書館", 6), "…書館");
    }
}
