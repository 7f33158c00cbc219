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
mod token;
mod value;

use std::str::FromStr;

pub use self::decide::Verdict;
pub use self::error::ParseError;
pub use self::evaluate::{Criterion, Sets, Words};
pub use self::hits::Hit;
pub use self::plan::{Inexact, Node, Plan};
use crate::Date;
use crate::term::Field;
use crate::words::korean::nouns_in;

/// A parsed query: words, `"phrases"`, `prefix*`es, `similar~` words and `field:`s, joined by `AND`,
/// `OR`, `NOT` or `-`, and parentheses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    root: Expr,
    phrases: Vec<Phrase>,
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

    /// Parses `text`.
    ///
    /// # Errors
    ///
    /// The error says what is wrong, and where.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        parse::parse(text)
    }

    /// The query that every document and line satisfies.
    pub fn everything() -> Self {
        Self { root: Expr::All(Vec::new()), phrases: Vec::new(), notes: Vec::new() }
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
    /// Both ends are included.
    Dates(Date, Date),
    Source {
        folded: String,
        is_prefix: bool,
    },
    Unindexed,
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
