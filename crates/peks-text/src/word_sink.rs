//! Every word of a document in order, for an inverted index that keeps positions.

use std::collections::BTreeSet;
use std::io::{self, Read};

use crate::escapes::Unescaping;
use crate::read::{self, Section, Sink};
use crate::structure::{self, Addresses};
use crate::words::Splitter;
use crate::{Date, Description, Facts, Field, Unindexed, log, text_part};

/// Takes the words of a document, as a query sees them.
pub trait WordSink {
    /// The next word of the passage, and the fields that find it.
    fn word(&mut self, fields: &[Field], word: &str);

    /// The end of a passage. No phrase reaches past it.
    fn end_passage(&mut self, fields: &[Field]);

    /// The end of a line of a log, which is a hit of its own. Its number is that of its
    /// [`Hit`](crate::Hit).
    fn end_line(&mut self, number: u64, date: Date, is_unindexed: bool);
}

/// Gives the words of the description itself. In a log they count for every line.
pub fn words_of_description(description: &Description, sink: &mut dyn WordSink) {
    read::description(description, &mut Splitting::new(description, sink));
}

/// Gives the words that [`Query::hits`](crate::Query::hits) reads in a body, which may be left
/// partly unread.
pub fn words_of_body(
    description: &Description,
    facts: &Facts,
    body: &mut dyn Read,
    sink: &mut dyn WordSink,
) -> io::Result<()> {
    let mut splitting = Splitting::new(description, sink);
    if !description.has_lines() {
        let mut sink = Unescaping::new(description.rules, &mut splitting);
        return read::body(description, body, &mut sink).map(drop);
    }
    let overflowed = facts.unindexed.contains(&Unindexed::TooManyWords);
    log::for_each_line(description, body, |line| {
        splitting.passage(Section::Body, &line.meant.text);
        let fields = Section::Structure.fields();
        structure::words_of_fields(line.text, &mut |word| splitting.sink.word(fields, word));
        splitting.sink.end_passage(fields);
        splitting.sink.end_line(line.number, line.date, overflowed || line.fault.is_some());
    })
}

/// Gives the words that [`Query::hits_in_text`](crate::Query::hits_in_text) reads in a text part,
/// and fails as that does.
pub fn words_of_text(
    description: &Description,
    text: &mut dyn Read,
    sink: &mut dyn WordSink,
) -> io::Result<()> {
    let mut splitting = Splitting::new(description, sink);
    text_part::read(description, text, &mut Unescaping::new(description.rules, &mut splitting))
}

struct Splitting<'a> {
    splitter: Splitter,
    addresses: Addresses,
    /// The words for the addresses in the passage, which follow it.
    distinct: BTreeSet<String>,
    sink: &'a mut dyn WordSink,
}

impl<'a> Splitting<'a> {
    fn new(description: &Description, sink: &'a mut dyn WordSink) -> Self {
        Self {
            splitter: Splitter::new(description.rules),
            addresses: Addresses::default(),
            distinct: BTreeSet::new(),
            sink,
        }
    }
}

impl Sink for Splitting<'_> {
    fn piece(&mut self, section: Section, text: &str) {
        self.splitter.push(text, &mut |word, _| self.sink.word(section.fields(), word));
        self.addresses.push(section, text);
        self.distinct.extend(self.addresses.found.drain(..).map(|(word, _)| word));
    }

    fn end(&mut self, section: Section) {
        self.splitter.finish(&mut |word, _| self.sink.word(section.fields(), word));
        self.sink.end_passage(section.fields());
        self.addresses.finish();
        self.distinct.extend(self.addresses.found.drain(..).map(|(word, _)| word));
        for word in std::mem::take(&mut self.distinct) {
            self.sink.word(Section::Structure.fields(), &word);
        }
        self.sink.end_passage(Section::Structure.fields());
    }
}
