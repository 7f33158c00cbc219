//! Random files and logs, and what an inbox that has them should answer.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;

use super::query::{Expr, Field, Unit, Words, day, source, words};

/// What a file's sender says of it.
#[derive(Clone, Debug)]
pub(super) struct Label {
    name: Words,
    pub(super) day: u8,
    pub(super) source: &'static str,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Text(Words),
    Mail { from: Words, subject: Words, body: Words, attachment_len: usize },
    Binary,
    Keywords(Words),
    Log(Lines),
}

/// Lines with their days. The last may be cut short.
#[derive(Clone, Debug)]
pub(super) struct Lines(Vec<(u8, Words)>, Option<Index>);

/// A file, or one version of a log.
#[derive(Clone, Debug)]
pub(super) struct File {
    pub(super) name: String,
    pub(super) label: Label,
    /// If there are any, it is searched by these alone.
    pub(super) keywords: Words,
    /// One, or for a log one for each line.
    pub(super) parts: Vec<Part>,
    /// Present for the version of a log that its sender has now.
    tail: Option<Tail>,
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    /// The step that stored it.
    pub(super) step: usize,
    pub(super) line: Option<u64>,
    pub(super) text: String,
    pub(super) day: u8,
    unit: Unit,
}

#[derive(Clone, Debug, Default)]
struct Tail {
    /// What completes the last line.
    unwritten: String,
    /// The numbers of lines after which a chunk ends.
    chunk_ends: Vec<usize>,
}

/// The files of an inbox.
#[derive(Clone, Debug, Default)]
pub(super) struct Model(pub(super) Vec<File>);

impl Model {
    /// The hits of a query among what was stored from a step on, in the order stored.
    pub(super) fn hits(&self, query: &Expr, first_step: usize) -> Vec<(&str, &Part)> {
        // The versions of a log share their beginnings.
        let mut hits = BTreeMap::new();
        for file in &self.0 {
            for part in file.hits(query, first_step) {
                hits.insert((part.step, part.line), (file.name.as_str(), part));
            }
        }
        hits.into_values().collect()
    }

    /// One of the logs that can grow.
    pub(super) fn current_log(&mut self, which: Index) -> Option<&mut File> {
        let count = self.0.iter().filter(|file| file.tail.is_some()).count();
        self.0.iter_mut().filter(|file| file.tail.is_some()).nth(which.index(count.max(1)))
    }
}

impl File {
    pub(super) fn new(step: usize, label: Label, content: Content) -> Self {
        let extension = match content {
            Content::Text(_) | Content::Keywords(_) => "txt",
            Content::Mail { .. } => "eml",
            Content::Binary => "bin",
            Content::Log(_) => "log",
        };
        let name = format!("{}-n{step}.{extension}", label.name.join("-"));
        let mut file = Self { name, label, keywords: Vec::new(), parts: Vec::new(), tail: None };
        let day = file.label.day;
        let mut unit = file.unit(day);
        let text = match content {
            Content::Text(body) => {
                unit.passages.push((Field::Text, body.join(" ")));
                body.join(", ").to_uppercase() + "."
            }
            Content::Mail { from, subject, body, attachment_len } => {
                let [from, subject, body] = [from, subject, body].map(|words| words.join(" "));
                let text = format!(
                    "Message-ID: <{step}>\n{}",
                    mail(day, &from, &subject, &body, attachment_len)
                );
                let passages =
                    [(Field::From, from), (Field::Subject, subject), (Field::Text, body)];
                unit.passages.extend(passages);
                unit.is_unindexed = attachment_len > 0;
                text
            }
            Content::Binary => {
                unit.passages.push((Field::Text, file.name.clone()));
                unit.is_unindexed = true;
                "\0\0\u{1}\u{2} heron \0\u{3}".repeat(3)
            }
            Content::Keywords(keywords) => {
                let passages = keywords.iter().map(|&word| (Field::Text, word.into())).collect();
                unit = Unit { passages, day: None, source: None, is_unindexed: false };
                file.keywords = keywords;
                "heron egret".into()
            }
            Content::Log(lines) => {
                file.tail = Some(Tail::default());
                file.grow(step, lines);
                return file;
            }
        };
        file.parts.push(Part { step, line: None, text, day, unit });
        file
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        self.parts.iter().flat_map(|part| part.text.bytes()).collect()
    }

    pub(super) fn hits(&self, query: &Expr, first_step: usize) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(move |part| part.step >= first_step && query.holds(&part.unit))
    }

    /// Completes a log's last line, and adds others.
    pub(super) fn grow(&mut self, step: usize, Lines(lines, cut): Lines) {
        let mut tail = self.tail.take().expect("only a current log grows");
        if !tail.unwritten.is_empty() {
            let fragment = self.parts.pop().expect("a line is unfinished");
            let text = fragment.text + &std::mem::take(&mut tail.unwritten);
            self.push_line(step, fragment.day, text);
        }
        let last = lines.len() - 1;
        for (number, (day, words)) in lines.into_iter().enumerate() {
            // No line begins as another does, so a fragment is superseded only by its own.
            let start = format!("2026-03-0{day}T12:00:00 n{step}x{number} ");
            let mut text = format!("{start}{}\r\n", words.join(" "));
            if let Some(cut) = cut.filter(|_| number == last) {
                let words_len = text.trim_end().len() - start.len();
                tail.unwritten = text.split_off(start.len() + 1 + cut.index(words_len));
            }
            self.push_line(step, day, text);
        }
        tail.chunk_ends.push(self.parts.len() - usize::from(!tail.unwritten.is_empty()));
        self.tail = Some(tail);
    }

    /// The next version of a log, which shares some of its chunks, and not all its lines.
    pub(super) fn rewritten(&mut self, step: usize, kept: Index, lines: Lines) -> Self {
        let mut chunk_ends = self.tail.take().expect("only a current log changes").chunk_ends;
        chunk_ends.retain(|&end| end < self.parts.len());
        chunk_ends.truncate(kept.index(chunk_ends.len() + 1));
        let mut version = self.clone();
        version.parts.truncate(chunk_ends.last().copied().unwrap_or(0));
        version.tail = Some(Tail { unwritten: String::new(), chunk_ends });
        version.grow(step, lines);
        version
    }

    /// The same file, as it is when it has been deleted and put again.
    pub(super) fn again(mut self, step: usize) -> Self {
        self.parts.iter_mut().for_each(|part| part.step = step);
        self.tail = None;
        self
    }

    fn push_line(&mut self, step: usize, day: u8, text: String) {
        let mut unit = self.unit(day);
        unit.passages.push((Field::Text, text.clone()));
        self.parts.push(Part { step, line: Some(self.parts.len() as u64 + 1), text, day, unit });
    }

    fn unit(&self, day: u8) -> Unit {
        let passages = vec![(Field::Name, self.name.clone())];
        Unit { passages, day: Some(day), source: Some(self.label.source), is_unindexed: false }
    }
}

fn mail(day: u8, from: &str, subject: &str, body: &str, attachment_len: usize) -> String {
    let head = format!("From: {from} <a@b.org>\nSubject: {subject}\nDate: {day} Mar 2026 12:00");
    if attachment_len == 0 {
        return format!("{head}\n\n{}\n", body.replace(' ', "\n"));
    }
    format!(
        "{head}\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n{body}\n--b\n\
         Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n{}\n--b--\n",
        "AP8D".repeat(attachment_len / 3)
    )
}

pub(super) fn label() -> impl Strategy<Value = Label> {
    (words(1..3), day(), source()).prop_map(|(name, day, source)| Label { name, day, source })
}

pub(super) fn lines() -> impl Strategy<Value = Lines> {
    let lines = prop::collection::vec((day(), words(1..5)), 1..4);
    (lines, any::<Option<Index>>()).prop_map(|(lines, cut)| Lines(lines, cut))
}

pub(super) fn content() -> impl Strategy<Value = Content> {
    // The longest attachment earns its mail a text part.
    let attachment_len = prop::sample::select(&[0, 0, 30, 150_000][..]);
    let mail = (words(1..3), words(1..3), words(0..7), attachment_len).prop_map(
        |(from, subject, body, attachment_len)| Content::Mail {
            from,
            subject,
            body,
            attachment_len,
        },
    );
    prop_oneof![
        2 => words(0..7).prop_map(Content::Text),
        3 => mail,
        1 => Just(Content::Binary),
        1 => words(1..3).prop_map(Content::Keywords),
        3 => lines().prop_map(Content::Log),
    ]
}
