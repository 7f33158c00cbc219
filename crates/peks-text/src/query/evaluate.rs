//! Answers a query for all documents at once, from the sets that an inverted index gives.

use super::state::Name;
use super::{DateRange, Ending, Expr, Phrase, Provenance, Query, Test};
use crate::Field;

/// One thing that a query asks of a document or a line.
#[derive(Clone, Copy, Debug)]
pub enum Criterion<'q> {
    /// It has these words in a row, within one passage.
    Words(Words<'q>),
    /// Its date lies in this range.
    Dates(DateRange),
    /// Its [source](crate::Description::searched_source) is this text, or begins with it.
    Source {
        /// The text.
        folded: &'q str,
        /// Whether more may follow it.
        is_prefix: bool,
    },
    /// It has this [`Provenance`], which is not the anonymous one.
    Provenance(Provenance),
    /// Something in it is not found by its words.
    Unindexed,
    /// It is a mail.
    Mail,
    /// It is a mail with an attachment.
    Attachment,
    /// It is a mail with this Message-ID.
    MessageId(&'q str),
    /// The [state test](Query::state_tests) at this index holds for it.
    State(usize),
    /// Its words follow the [first rules](crate::Rules::V1).
    FirstRules,
}

/// Words in a row, of which the last may stand for many.
#[derive(Clone, Copy, Debug)]
pub struct Words<'q>(&'q Phrase);

impl<'q> Words<'q> {
    /// Where they are searched for.
    pub fn field(self) -> Field {
        self.0.field
    }

    /// All but the last.
    pub fn leading(self) -> &'q [String] {
        &self.0.words[..self.0.words.len() - 1]
    }

    /// The last, if it stands only for itself.
    pub fn exact_last(self) -> Option<&'q str> {
        (self.0.ending == Ending::Exact).then(|| self.0.last())
    }

    /// What every word begins with that the last stands for. It may be empty.
    pub fn start_of_last(self) -> &'q str {
        if self.0.ending == Ending::Similar { "" } else { self.0.last() }
    }

    /// Whether the last stands for this word.
    pub fn ends_with(self, word: &str) -> bool {
        self.0.ends_with(word)
    }
}

/// Sets of the documents and lines that can be hits.
pub trait Sets {
    /// One such set.
    type Set;
    /// Why a set could not be read.
    type Error;

    /// All of them.
    fn all(&self) -> Self::Set;
    /// Those that meet a criterion.
    fn meeting(&self, criterion: Criterion<'_>) -> Result<Self::Set, Self::Error>;
    /// Those in both sets.
    fn intersection(left: Self::Set, right: &Self::Set) -> Self::Set;
    /// Those in either set.
    fn union(left: Self::Set, right: &Self::Set) -> Self::Set;
    /// Those in the left set alone.
    fn difference(left: Self::Set, right: &Self::Set) -> Self::Set;
}

impl Query {
    /// The hits among some sets' members.
    pub fn evaluate<S: Sets>(&self, sets: &S) -> Result<S::Set, S::Error> {
        self.set_of(&self.root, sets)
    }

    /// The words that the query asks for, and not against. They make a hit relevant.
    pub fn wanted_words(&self) -> impl Iterator<Item = Words<'_>> {
        let is_wanted = |phrase: &&Phrase| phrase.is_positive && phrase.field != Field::Structure;
        self.phrases.iter().filter(is_wanted).map(Words)
    }

    fn set_of<S: Sets>(&self, expr: &Expr, sets: &S) -> Result<S::Set, S::Error> {
        match expr {
            Expr::Test(test @ Test::Noun(_)) => {
                let with_noun = sets.meeting(self.criterion(test))?;
                Ok(S::difference(with_noun, &sets.meeting(Criterion::FirstRules)?))
            }
            Expr::Test(test @ Test::Source(_)) => {
                let claimed = sets.meeting(Criterion::Provenance(Provenance::Claimed))?;
                Ok(S::difference(sets.meeting(self.criterion(test))?, &claimed))
            }
            Expr::Test(test) => sets.meeting(self.criterion(test)),
            Expr::Not(inner) => Ok(S::difference(sets.all(), &self.set_of(inner, sets)?)),
            Expr::All(parts) => {
                let mut set = sets.all();
                for part in parts {
                    set = S::intersection(set, &self.set_of(part, sets)?);
                }
                Ok(set)
            }
            Expr::Any(parts) => {
                let (first, others) = parts.split_first().expect("an OR has two parts or more");
                let mut set = self.set_of(first, sets)?;
                for part in others {
                    set = S::union(set, &self.set_of(part, sets)?);
                }
                Ok(set)
            }
        }
    }

    fn criterion<'q>(&'q self, test: &'q Test) -> Criterion<'q> {
        match *test {
            Test::Phrase(index) | Test::Noun(index) => {
                Criterion::Words(Words(&self.phrases[index]))
            }
            Test::Dates(range) => Criterion::Dates(range),
            Test::Source(Name { ref folded, is_prefix }) => Criterion::Source { folded, is_prefix },
            Test::Verified => Criterion::Provenance(Provenance::Verified),
            Test::Mail => Criterion::Mail,
            Test::Attachment => Criterion::Attachment,
            Test::MessageId(ref id) => Criterion::MessageId(id),
            Test::State(index) => Criterion::State(index),
            Test::Unindexed => Criterion::Unindexed,
        }
    }
}
