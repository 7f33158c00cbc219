//! What a server can do of a query: test for terms, joined by AND and OR.
//!
//! A plan may admit too much, never too little. So a condition that cannot be put
//! in terms is dropped from an AND, and takes the whole of an OR with it.

use std::cmp::Reverse;

use super::state::{Asked, Name};
use super::{Ending, Expr, Phrase, Query, StateTest, Test, dates};
use crate::index::{ATTACHMENT, MAIL, UNINDEXED, VERIFIED};
use crate::term::{Field, WHOLE_LEN};
use crate::{Rules, Term};

/// How many of a phrase's words are tested for. The longest are likely the rarest.
const PHRASE_TERMS: usize = 4;

/// A condition on terms that every record with a hit satisfies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The distinct terms: at least one, and at most [`Plan::MAX_TERMS`].
    pub terms: Vec<Term>,
    /// The condition. It has at most [`Plan::MAX_TERMS`] leaves, and each other node
    /// has two children or more.
    pub root: Node,
    /// Why a record may satisfy the plan and yet not the query. Even without a reason,
    /// the terms of a log's chunk may stand on different lines.
    pub inexact: Option<Inexact>,
    /// A record by earlier rules than these lacks some of the terms, and must go untested.
    pub first_rules: Rules,
}

/// A condition in a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    /// The record has the term at this index of [`Plan::terms`].
    Term(usize),
    /// All of these hold.
    All(Vec<Node>),
    /// At least one of these holds.
    Any(Vec<Node>),
}

/// What a server cannot do of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Inexact {
    /// The query has a `NOT`.
    #[error("a server cannot test that a word is absent")]
    Negation,
    /// It has several words in a row.
    #[error("a server cannot test the order of words, as a phrase or an address needs")]
    Phrase,
    /// It has a `prefix*`.
    #[error("a server cannot test the beginning of a word")]
    Prefix,
    /// It has a `similar~` word.
    #[error("a server cannot test which words are similar")]
    Similar,
    /// It [asks for nothing](Query::everything).
    #[error("it has no word to test for")]
    Empty,
    /// It has a time of day, or a range that takes too many terms.
    #[error("a server can test a date only against a few whole days, months or years")]
    DateRange,
    /// It has a word of which a term holds only the beginning.
    #[error("a server sees only the first {WHOLE_LEN} bytes of a word")]
    LongWord,
    /// It asks for something that can change after sealing.
    #[error("a server cannot test folders, flags, tags or threads")]
    State,
    /// It asks whether a record is signed.
    #[error("a server cannot check a signature")]
    Signature,
    /// It has more terms than a plan holds.
    #[error("a server tests at most {} words at once", Plan::MAX_TERMS)]
    TooManyTerms,
}

impl Query {
    /// The part of the query that a server can answer.
    ///
    /// # Errors
    ///
    /// If the query cannot be narrowed at all, the reason. Only a scan of every record
    /// answers it.
    pub fn plan(&self) -> Result<Plan, Inexact> {
        self.plan_for(Purpose::Search)
    }

    /// The plan for one who holds no key, and so knows a record only as it was sealed: by the
    /// folders that it came in, and by its date as that was written.
    pub fn plan_as_sealed(&self) -> Result<Plan, Inexact> {
        self.plan_for(Purpose::AsSealed)
    }

    /// Whether it would have a plan if folders, flags, tags and threads had terms. Headers and notes
    /// then narrow it, so that few bodies are read although every record is a candidate.
    pub fn is_narrowed_by_state(&self) -> bool {
        self.plan_for(Purpose::Narrowing).is_ok()
    }

    fn plan_for(&self, purpose: Purpose) -> Result<Plan, Inexact> {
        let mut planner = Planner { query: self, purpose, terms: Vec::new(), inexact: None };
        let mut root = planner.expr(&self.root, true)?;
        if root.leaves() > Plan::MAX_TERMS {
            root = root.within(Plan::MAX_TERMS).ok_or(Inexact::TooManyTerms)?;
            planner.note(Inexact::TooManyTerms);
        }
        // Keep only the terms that are still in the condition, since each costs a trapdoor.
        let mut terms = Vec::new();
        root.renumber(&mut |old| position_or_push(&mut terms, planner.terms[old].clone()));
        let first_rules = terms.iter().map(Term::first_rules).max().unwrap_or_default();
        Ok(Plan { terms, root, inexact: planner.inexact, first_rules })
    }
}

impl Plan {
    /// The most terms in a plan.
    pub const MAX_TERMS: usize = 64;

    /// Whether a chunk of a log can satisfy it by terms that stand on different lines.
    pub fn joins_lines(&self) -> bool {
        self.root.lines_needed(&self.terms).is_some_and(|lines| lines > 1)
    }

    /// Whether a record with the terms for which `has` holds satisfies the plan.
    pub fn admits(&self, mut has: impl FnMut(&Term) -> bool) -> bool {
        self.root.holds(&mut |index| has(&self.terms[index]))
    }
}

#[derive(Clone, Copy)]
enum Operator {
    And,
    Or,
}

impl Node {
    fn holds(&self, has: &mut impl FnMut(usize) -> bool) -> bool {
        match self {
            Self::Term(index) => has(*index),
            Self::All(nodes) => nodes.iter().all(|node| node.holds(has)),
            Self::Any(nodes) => nodes.iter().any(|node| node.holds(has)),
        }
    }

    /// Over how many lines of a log its terms may be spread, unless no log can have them.
    fn lines_needed(&self, terms: &[Term]) -> Option<usize> {
        match self {
            Self::Term(index) => terms[*index].is_of_a_line().map(usize::from),
            Self::All(nodes) => nodes.iter().map(|node| node.lines_needed(terms)).sum(),
            Self::Any(nodes) => nodes.iter().filter_map(|node| node.lines_needed(terms)).max(),
        }
    }

    /// The AND or the OR of at least one node, flattened and without repeats.
    fn join(operator: Operator, nodes: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for node in nodes {
            let children = match (node, operator) {
                (Self::All(children), Operator::And) | (Self::Any(children), Operator::Or) => {
                    children
                }
                (node, _) => vec![node],
            };
            for child in children {
                position_or_push(&mut flat, child);
            }
        }
        if flat.len() == 1 {
            return flat.remove(0);
        }
        match operator {
            Operator::And => Self::All(flat),
            Operator::Or => Self::Any(flat),
        }
    }

    fn leaves(&self) -> usize {
        match self {
            Self::Term(_) => 1,
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().map(Self::leaves).sum(),
        }
    }

    /// The fewest leaves of any weaker condition that still narrows.
    fn fewest_leaves(&self) -> usize {
        match self {
            Self::Term(_) => 1,
            Self::All(nodes) => nodes.iter().map(Self::fewest_leaves).min().unwrap_or(0),
            Self::Any(nodes) => nodes.iter().map(Self::fewest_leaves).sum(),
        }
    }

    /// A condition of at most `budget` leaves that this one implies.
    fn within(self, budget: usize) -> Option<Self> {
        let mut spare = budget.checked_sub(self.fewest_leaves())?;
        Some(match self {
            Self::Term(_) => self,
            Self::All(mut nodes) => {
                // An AND may lose parts. Taking the smallest first keeps the most of them.
                nodes.sort_by_key(Self::leaves);
                let mut left = budget;
                let fitted = |node: Self| node.within(left).inspect(|node| left -= node.leaves());
                Self::join(Operator::And, nodes.into_iter().filter_map(fitted))
            }
            Self::Any(nodes) => {
                // An OR must keep every part, so each gets its minimum and what is still spare.
                let fitted = |node: Self| {
                    let share = node.fewest_leaves() + spare;
                    node.within(share).inspect(|node| spare = share - node.leaves())
                };
                Self::join(Operator::Or, nodes.into_iter().map(fitted).collect::<Option<Vec<_>>>()?)
            }
        })
    }

    fn renumber(&mut self, new: &mut impl FnMut(usize) -> usize) {
        match self {
            Self::Term(index) => *index = new(*index),
            Self::All(nodes) | Self::Any(nodes) => nodes.iter_mut().for_each(|n| n.renumber(new)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Search,
    AsSealed,
    Narrowing,
}

struct Planner<'a> {
    query: &'a Query,
    purpose: Purpose,
    terms: Vec<Term>,
    inexact: Option<Inexact>,
}

impl Planner<'_> {
    /// A condition that holds whenever `expr` does, or unless `is_positive` whenever it does
    /// not. The error says why there is none.
    fn expr(&mut self, expr: &Expr, is_positive: bool) -> Result<Node, Inexact> {
        match expr {
            Expr::Test(test) if is_positive => self.test(test),
            Expr::Test(_) => Err(Inexact::Negation),
            Expr::Not(inner) => self.expr(inner, !is_positive),
            // A label is either sealed or a matter of state.
            Expr::Any(parts) if self.purpose == Purpose::AsSealed && self.is_label(parts) => {
                self.expr(&parts[0], is_positive)
            }
            Expr::All(parts) if is_positive => self.all(parts, is_positive),
            Expr::Any(parts) if is_positive => self.any(parts, is_positive),
            // By De Morgan's laws, a negation swaps AND and OR.
            Expr::All(parts) => self.any(parts, is_positive),
            Expr::Any(parts) => self.all(parts, is_positive),
        }
    }

    fn is_label(&self, parts: &[Expr]) -> bool {
        let [_, Expr::Test(Test::State(index))] = parts else { return false };
        matches!(self.query.state_tests[*index], StateTest(Asked::Label(_)))
    }

    /// An AND narrows as long as one of its parts does.
    fn all(&mut self, parts: &[Expr], is_positive: bool) -> Result<Node, Inexact> {
        let mut nodes = Vec::new();
        let mut dropped = None;
        for part in parts {
            match self.expr(part, is_positive) {
                Ok(node) => nodes.push(node),
                Err(reason) => dropped = dropped.or(Some(reason)),
            }
        }
        self.inexact = self.inexact.or(dropped);
        if nodes.is_empty() {
            return Err(dropped.unwrap_or(Inexact::Empty));
        }
        Ok(Node::join(Operator::And, nodes))
    }

    /// An OR narrows only if all of its parts do.
    fn any(&mut self, parts: &[Expr], is_positive: bool) -> Result<Node, Inexact> {
        let nodes = parts.iter().map(|part| self.expr(part, is_positive));
        Ok(Node::join(Operator::Or, nodes.collect::<Result<Vec<_>, _>>()?))
    }

    fn test(&mut self, test: &Test) -> Result<Node, Inexact> {
        match test {
            Test::Phrase(index) | Test::Noun(index) => self.phrase(&self.query.phrases[*index]),
            Test::Source(Name { is_prefix: true, .. }) => Err(Inexact::Prefix),
            Test::Source(Name { folded, .. }) => Ok(self.word(Field::Source, folded)),
            Test::Verified => {
                self.note(Inexact::Signature);
                Ok(self.word(Field::Is, VERIFIED))
            }
            Test::Unindexed => Ok(self.word(Field::Is, UNINDEXED)),
            Test::Mail => Ok(self.word(Field::Is, MAIL)),
            Test::Attachment => Ok(self.word(Field::Has, ATTACHMENT)),
            Test::MessageId(id) => Ok(self.word(Field::MessageId, id)),
            Test::State(_) if self.purpose == Purpose::Narrowing => Ok(self.word(Field::Tag, "")),
            Test::State(_) => Err(Inexact::State),
            Test::Dates(range) => {
                // A record's terms are of its date as it was written, in its writer's zone.
                let is_as_sealed = self.purpose == Purpose::AsSealed;
                let (first, last) = if is_as_sealed { range.local } else { range.widened() };
                let (terms, is_exact) = dates::cover(first, last);
                if !is_exact {
                    self.note(Inexact::DateRange);
                }
                Ok(Node::join(Operator::Or, terms.into_iter().map(|term| self.leaf(term))))
            }
        }
    }

    fn phrase(&mut self, phrase: &Phrase) -> Result<Node, Inexact> {
        if phrase.field == Field::Structure {
            return Err(Inexact::Phrase);
        }
        let mut words: Vec<&String> = phrase.whole_words().iter().collect();
        if words.is_empty() {
            let is_similar = phrase.ending == Ending::Similar;
            return Err(if is_similar { Inexact::Similar } else { Inexact::Prefix });
        }
        if phrase.words.len() > 1 {
            self.note(Inexact::Phrase);
        }
        words.sort_by_key(|word| (Reverse(word.len()), *word));
        words.dedup();
        Ok(Node::join(
            Operator::And,
            words.iter().take(PHRASE_TERMS).map(|w| self.word(phrase.field, w)),
        ))
    }

    fn word(&mut self, field: Field, word: &str) -> Node {
        if word.len() > WHOLE_LEN {
            self.note(Inexact::LongWord);
        }
        self.leaf(Term::new(field, word))
    }

    fn leaf(&mut self, term: Term) -> Node {
        Node::Term(position_or_push(&mut self.terms, term))
    }

    fn note(&mut self, reason: Inexact) {
        self.inexact.get_or_insert(reason);
    }
}

fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
