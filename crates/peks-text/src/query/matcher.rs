//! Finds a query's phrases in a stream of passages.

use std::collections::VecDeque;
use std::mem;

use super::Phrase;
use crate::Rules;
use crate::read::{Section, Sink};
use crate::structure::{self, Addresses};
use crate::term::Field;
use crate::words::{Span, Splitter};

/// Notes which phrases occur in the passages that it is given.
pub(super) struct Matcher<'q> {
    splitter: Splitter,
    /// Absent unless a phrase is of [`Field::Structure`].
    addresses: Option<Addresses>,
    pub(super) seen: Seen<'q>,
}

pub(super) struct Seen<'q> {
    phrases: &'q [Phrase],
    /// For each phrase, whether it has occurred.
    pub(super) found: Vec<bool>,
    /// Where positive phrases occurred in their passages. The caller empties it.
    pub(super) spans: Vec<Span>,
    /// The passage's latest words, newest first, each with its start, for as long as
    /// they are words of some phrase.
    recent: VecDeque<(&'q str, u64)>,
    /// The words that stand before another in a phrase, sorted.
    leading_words: Vec<&'q str>,
    longest_phrase: usize,
}

impl<'q> Matcher<'q> {
    pub(super) fn new(phrases: &'q [Phrase], rules: Rules) -> Self {
        let leading = |phrase: &'q Phrase| phrase.words.iter().rev().skip(1).map(String::as_str);
        let mut leading_words: Vec<_> = phrases.iter().flat_map(leading).collect();
        leading_words.sort_unstable();
        let seen = Seen {
            phrases,
            found: vec![false; phrases.len()],
            spans: Vec::new(),
            recent: VecDeque::new(),
            leading_words,
            longest_phrase: phrases.iter().map(|phrase| phrase.words.len()).max().unwrap_or(0),
        };
        let has_structure = phrases.iter().any(|phrase| phrase.field == Field::Structure);
        Self {
            splitter: Splitter::new(rules),
            addresses: has_structure.then(Addresses::default),
            seen,
        }
    }

    /// Takes the fields of a line of a log, if it has any.
    pub(super) fn fields_of(&mut self, line: &str) {
        if self.addresses.is_some() {
            let spans = self.seen.spans.len();
            structure::words_of_fields(line, &mut |word| {
                self.seen.word(Section::Structure, word, 0..0)
            });
            self.seen.spans.truncate(spans);
            self.seen.recent.clear();
        }
    }

    fn take_addresses(&mut self) {
        // They are no part of any row of words.
        let recent = mem::take(&mut self.seen.recent);
        for (word, span) in self.addresses.iter_mut().flat_map(|all| all.found.drain(..)) {
            self.seen.word(Section::Structure, &word, span);
        }
        self.seen.recent = recent;
    }
}

impl Sink for Matcher<'_> {
    fn piece(&mut self, section: Section, text: &str) {
        self.splitter.push(text, &mut |word, span| self.seen.word(section, word, span));
        self.addresses.iter_mut().for_each(|addresses| addresses.push(section, text));
        self.take_addresses();
    }

    fn end(&mut self, section: Section) {
        self.splitter.finish(&mut |word, span| self.seen.word(section, word, span));
        self.addresses.iter_mut().for_each(Addresses::finish);
        self.take_addresses();
        self.seen.recent.clear();
    }
}

impl Seen<'_> {
    fn word(&mut self, section: Section, word: &str, span: Span) {
        for (phrase, found) in self.phrases.iter().zip(&mut self.found) {
            // A phrase is recognised at its last word, by looking back at the words before it.
            let Some((_, before)) = phrase.words.split_last() else { continue };
            if phrase.ends_with(word)
                && section.fields().contains(&phrase.field)
                && before.len() <= self.recent.len()
                && before.iter().rev().zip(&self.recent).all(|(word, (seen, _))| word == seen)
            {
                *found = true;
                // The match starts where the phrase's first word did.
                let start = before.len().checked_sub(1).map_or(span.start, |at| self.recent[at].1);
                let is_new = self.spans.last() != Some(&(start..span.end));
                if phrase.is_positive && is_new {
                    self.spans.push(start..span.end);
                }
            }
        }
        // Remembering the query's copy of a word saves an allocation for each word of the text.
        match self.leading_words.binary_search(&word) {
            Ok(index) => {
                self.recent.truncate(self.longest_phrase);
                self.recent.push_front((self.leading_words[index], span.start));
            }
            Err(_) => self.recent.clear(),
        }
    }
}
