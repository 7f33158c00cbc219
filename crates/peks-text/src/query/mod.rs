//! The query language.

mod dates;
mod decide;
mod error;
mod evaluate;
mod foreign;
mod habits;
mod hits;
mod matcher;
mod notes;
mod parse;
mod plan;
mod similar;
mod snippet;
mod state;
mod structured;
mod token;
mod value;

use std::str::FromStr;

use jiff::ZonedDateTime;

pub use self::dates::DateRange;
pub use self::decide::Verdict;
pub use self::error::ParseError;
pub use self::evaluate::{Criterion, Sets, Words};
pub use self::hits::Hit;
pub use self::plan::{Inexact, Node, Plan};
use self::state::Name;
pub use self::state::{Provenance, StateTest};
use crate::term::Field;
use crate::words::korean::nouns_in;

/// A parsed query: words, `"phrases"`, `prefix*`es, `similar~` words and `field:`s, joined by `AND`,
/// `OR`, `NOT` or `-`, and parentheses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    root: Expr,
    phrases: Vec<Phrase>,
    /// What it asks that no record can tell, and for one record [the answers](Self::given).
    state_tests: Vec<StateTest>,
    answers: Vec<bool>,
    /// Whether it asks who sent a record, and for one record the answer.
    asks_provenance: bool,
    provenance: Provenance,
    notes: Vec<String>,
}

impl Query {
    /// The most bytes in a query.
    pub const MAX_LEN: usize = 16 << 10;
    /// The most bytes in the words of a phrase, with a space after each. Normalising can make a
    /// character that much longer.
    pub const MAX_PHRASE_LEN: usize = 12 * Self::MAX_LEN;
    /// How deep parentheses and negations may nest.
    pub const MAX_DEPTH: usize = 32;

    /// Parses `text`. Its dates are in this machine's time zone, and count back from now.
    ///
    /// # Errors
    ///
    /// The error says what is wrong, and where.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        parse::parse(text, &ZonedDateTime::now)
    }

    /// Like [`parse`](Self::parse), for a reader at some moment in some zone.
    pub fn parse_at(text: &str, now: &ZonedDateTime) -> Result<Self, ParseError> {
        parse::parse(text, &|| now.clone())
    }

    /// The query that every document and line satisfies.
    pub fn everything() -> Self {
        Self {
            root: Expr::All(Vec::new()),
            phrases: Vec::new(),
            state_tests: Vec::new(),
            answers: Vec::new(),
            asks_provenance: false,
            provenance: Provenance::default(),
            notes: Vec::new(),
        }
    }

    /// The query that is satisfied just where this one is not.
    #[must_use]
    pub fn negated(&self) -> Self {
        Self { root: Expr::Not(Box::new(self.root.clone())), ..self.clone() }
    }

    /// The query for some text in a field of words. Nothing in the text is an operator, and its last
    /// word may go on. There is none for a text without words, or over the limit.
    pub fn for_text(field: Field, text: &str) -> Option<Self> {
        let mut query = Self::everything();
        let text = Some(text).filter(|text| text.len() <= Self::MAX_LEN)?;
        query.root =
            value::any_reading(field, text, Ending::Prefix, true, &mut query.phrases).ok()?;
        Some(query)
    }

    /// Whole sentences to show to whoever wrote the query, on each part that may not mean what
    /// they think, such as a lower-case `or`. They quote the query, control characters included.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl FromStr for Query {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Expr {
    Test(Test),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    /// An index into [`Query::phrases`].
    Phrase(usize),
    /// The same, for a phrase that [ends in a noun](Ending::Noun). It is false of every record by
    /// the first rules, which has no term for the noun.
    Noun(usize),
    Dates(DateRange),
    Source(Name),
    Verified,
    Unindexed,
    Mail,
    Attachment,
    MessageId(String),
    /// An index into [`Query::state_tests`].
    State(usize),
}

/// One or more words in a row.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Phrase {
    field: Field,
    words: Vec<String>,
    ending: Ending,
    /// It stands under an even number of negations, so it is worth highlighting.
    is_positive: bool,
}

/// Which words of a text the last word of a phrase stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Exact,
    /// Those that begin with it.
    Prefix,
    /// Those that are [similar] to it.
    Similar,
    /// Itself, with or without a Korean particle.
    Noun,
}

impl Phrase {
    fn last(&self) -> &str {
        self.words.last().expect("a phrase has a word")
    }

    /// Whether a match may end in this word.
    #[inline]
    fn ends_with(&self, word: &str) -> bool {
        match self.ending {
            Ending::Exact => word == self.last(),
            Ending::Prefix => word.starts_with(self.last()),
            Ending::Noun => word == self.last() || nouns_in(word).any(|noun| noun == self.last()),
            Ending::Similar => similar::is_similar(self.last(), word),
        }
    }

    /// The words for which a match has terms.
    fn whole_words(&self) -> &[String] {
        let is_open = matches!(self.ending, Ending::Prefix | Ending::Similar);
        &self.words[..self.words.len() - usize::from(is_open)]
    }
}
