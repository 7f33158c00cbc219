//! Escapes, read as the characters that they stand for, from version 2 of the rules on.
//!
//! No escape reaches past the end of a line, so text may be taken a line or many lines at a time.

mod json;
mod percent;
mod rsyslog;

use std::borrow::Cow;
use std::ops::Range;

use crate::Rules;
use crate::read::{Section, Sink};

/// A longer line of a document is read in stretches. An escape that is cut by that stays as it is.
const MAX_STRETCH_LEN: usize = 64 << 10;

/// Some bytes of a text, and the character that they stand for.
type Escape = (Range<usize>, char);

/// Text with its escapes undone, which remembers where they were.
pub(crate) struct Unescaped<'a> {
    pub(crate) text: Cow<'a, str>,
    /// For each pass, where each of its escapes ends: in what it wrote, and in what it read.
    passes: Vec<Vec<(usize, usize)>>,
}

impl<'a> Unescaped<'a> {
    pub(crate) fn of_log(line: &'a str, rules: Rules) -> Self {
        let mut unescaped = Self::as_written(line);
        if rules >= Rules::V2 {
            unescaped.undo(rsyslog::escapes);
            unescaped.undo_json_and_urls();
        }
        unescaped
    }

    pub(crate) fn of_text(text: &'a str) -> Self {
        let mut unescaped = Self::as_written(text);
        unescaped.undo_json_and_urls();
        unescaped
    }

    /// A query may be a few characters out of any line, so there every escape counts.
    pub(crate) fn of_query(text: &'a str) -> Self {
        let mut unescaped = Self::as_written(text);
        unescaped.undo(rsyslog::escapes);
        unescaped.undo(|text| json::escapes_in(text, 0..text.len()).unwrap_or_default());
        unescaped.undo(percent::escapes_anywhere);
        unescaped
    }

    fn as_written(text: &'a str) -> Self {
        Self { text: text.into(), passes: Vec::new() }
    }

    fn undo_json_and_urls(&mut self) {
        // Each may be there twice: Docker wraps a line of JSON in another, and a redirect a URL.
        for escapes in [json::escapes, percent::escapes] {
            if self.undo(escapes) {
                self.undo(escapes);
            }
        }
    }

    /// Makes one pass, and says whether it found anything.
    fn undo(&mut self, find: fn(&str) -> Vec<Escape>) -> bool {
        let escapes = find(&self.text);
        if escapes.is_empty() {
            return false;
        }
        let mut text = String::with_capacity(self.text.len());
        let mut ends = Vec::with_capacity(escapes.len());
        let mut done = 0;
        for (range, meant) in escapes {
            text.push_str(&self.text[done..range.start]);
            text.push(meant);
            done = range.end;
            ends.push((text.len(), done));
        }
        text.push_str(&self.text[done..]);
        self.text = text.into();
        self.passes.push(ends);
        true
    }

    /// Where a position between two characters was in the text as written.
    pub(crate) fn origin(&self, mut at: usize) -> usize {
        for ends in self.passes.iter().rev() {
            let before = &ends[..ends.partition_point(|&(written, _)| written <= at)];
            if let Some((written, read)) = before.last() {
                at += read - written;
            }
        }
        at
    }
}

/// Undoes the escapes in the body of a document, on its way to a sink that finds words.
pub(crate) struct Unescaping<'a, S> {
    sink: &'a mut S,
    rules: Rules,
    /// The beginning of a line, whose end is awaited.
    held: String,
}

impl<'a, S: Sink> Unescaping<'a, S> {
    pub(crate) fn new(rules: Rules, sink: &'a mut S) -> Self {
        Self { sink, rules, held: String::new() }
    }
}

impl<S: Sink> Sink for Unescaping<'_, S> {
    fn piece(&mut self, section: Section, text: &str) {
        if section != Section::Body || self.rules == Rules::V1 {
            return self.sink.piece(section, text);
        }
        self.held.push_str(text);
        if !text.contains('\n') && self.held.len() <= MAX_STRETCH_LEN {
            return;
        }
        let mut rest = &self.held[..];
        while let Some(len) = stretch_len(rest) {
            self.sink.piece(section, &Unescaped::of_text(&rest[..len]).text);
            rest = &rest[len..];
        }
        self.held.drain(..self.held.len() - rest.len());
    }

    fn end(&mut self, section: Section) {
        if !self.held.is_empty() {
            self.sink.piece(section, &Unescaped::of_text(&self.held).text);
            self.held.clear();
        }
        self.sink.end(section);
    }

    fn place(&mut self, place: &str) {
        self.sink.place(place);
    }
}

/// How much of a text can be read without knowing what follows. A line is cut at the same place
/// whatever pieces it came in, or sender and owner might find different words.
fn stretch_len(text: &str) -> Option<usize> {
    let window = &text[..text.floor_char_boundary(MAX_STRETCH_LEN)];
    match window.rfind('\n') {
        Some(at) => Some(at + 1),
        None if text.len() <= MAX_STRETCH_LEN => None,
        None => Some(window.rfind([' ', ',']).map_or(window.len(), |at| at + 1)),
    }
}
