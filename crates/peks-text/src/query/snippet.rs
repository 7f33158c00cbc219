//! The few words of a document that are shown with its hit.

use super::matcher::Matcher;
use crate::read::{Section, Sink};

/// How many bytes a snippet shows before its match, and from there on.
const BEFORE: usize = 40;
const AFTER: usize = 200;
/// How much text is kept from earlier pieces, for a match that began there.
const LOOK_BACK: usize = 1024;

/// How good a snippet is. The sender and the subject are shown beside it anyway.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Nothing,
    StartOfBody,
    MatchInHeader,
    MatchInBody,
}

/// A matcher that also keeps the best snippet.
pub(super) struct SnippetReader<'q> {
    pub(super) matcher: Matcher<'q>,
    /// The latest text of the passage, and how much went before it.
    window: String,
    window_start: u64,
    /// Where the snippet's match starts, while the text after it is awaited.
    pending: Option<u64>,
    rank: Rank,
    pub(super) snippet: String,
    place: String,
    pub(super) place_of_snippet: String,
}

impl<'q> SnippetReader<'q> {
    pub(super) fn new(matcher: Matcher<'q>) -> Self {
        Self {
            matcher,
            window: String::new(),
            window_start: 0,
            pending: None,
            rank: Rank::Nothing,
            snippet: String::new(),
            place: String::new(),
            place_of_snippet: String::new(),
        }
    }

    fn update(&mut self, section: Section, at_end: bool) {
        let blank = || self.window.len() - self.window.trim_start().len();
        let (rank, at) = match (self.matcher.seen.spans.first(), section) {
            (Some(span), Section::Body) => (Rank::MatchInBody, span.start),
            (None, Section::Body) if self.rank == Rank::Nothing && blank() < self.window.len() => {
                (Rank::StartOfBody, self.window_start + blank() as u64)
            }
            (None, _) | (_, Section::Subject | Section::From) => (Rank::Nothing, 0),
            (Some(span), _) => (Rank::MatchInHeader, span.start),
        };
        self.matcher.seen.spans.clear();
        // Of matches that rank equally, the first stays.
        if rank > self.rank {
            self.rank = rank;
            self.pending = Some(at);
            self.place_of_snippet.clone_from(&self.place);
        }
        // The snippet is cut once enough text has come after its match, or no more will.
        if let Some(at) = self.pending.map(|at| at.saturating_sub(self.window_start) as usize)
            && (at_end || at + AFTER < self.window.len())
        {
            self.snippet = snippet(&self.window, at);
            self.pending = None;
        }
    }
}

impl Sink for SnippetReader<'_> {
    fn piece(&mut self, section: Section, text: &str) {
        let old = self.window.floor_char_boundary(self.window.len().saturating_sub(LOOK_BACK));
        self.window.drain(..old);
        self.window_start += old as u64;
        self.window.push_str(text);
        self.matcher.piece(section, text);
        self.update(section, false);
    }

    fn end(&mut self, section: Section) {
        self.matcher.end(section);
        self.update(section, true);
        self.window.clear();
        self.window_start = 0;
    }

    fn place(&mut self, place: &str) {
        place.clone_into(&mut self.place);
    }
}

/// The text around `at` on one line, cut at spaces where there are any.
fn snippet(text: &str, at: usize) -> String {
    let start = text.floor_char_boundary(at.saturating_sub(BEFORE));
    let end = text.floor_char_boundary(at + AFTER);
    let mut before = &text[start..at];
    let mut after = &text[at..end];
    if start > 0 {
        before = before.split_once(char::is_whitespace).map_or(before, |(_, rest)| rest);
    }
    if end < text.len() {
        after = after.rsplit_once(char::is_whitespace).map_or(after, |(rest, _)| rest);
    }
    [before, after].concat().split_whitespace().collect::<Vec<_>>().join(" ")
}
