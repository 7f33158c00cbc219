//! Random queries, and the obvious way to run one on plaintext.

use std::ops::{Range, RangeInclusive};

use proptest::prelude::*;
use proptest::sample::select;

const WORDS: [&str; 9] =
    ["heron", "herring", "egret", "egrets", "stork", "stock", "crane", "ibis", "42"];
const SOURCES: [&str; 3] = ["pi", "pi-2", "desk"];
/// What `word~` stands for among the words and their beginnings, since a fragment may cut one.
const SIMILAR: [(&str, &[&str]); 2] =
    [("egret", &["egre", "egret", "egrets"]), ("stork", &["stor", "stork", "stock"])];

pub(super) type Words = Vec<&'static str>;

/// Where words stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    Text,
    Subject,
    From,
    Name,
}

/// What can be a hit: a file, a mail or a line.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    /// No phrase runs from one of these into the next.
    pub(super) passages: Vec<(Field, String)>,
    /// A day of March 2026. What is searched by its keywords alone has no day and no source.
    pub(super) day: Option<u8>,
    pub(super) source: Option<&'static str>,
    pub(super) is_unindexed: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Expr {
    Phrase(Field, Words),
    /// Words, and the beginning of one more.
    Prefix(Field, Words, &'static str),
    Similar(&'static str, &'static [&'static str]),
    Days(RangeInclusive<u8>),
    Source(&'static str),
    SourcePrefix(&'static str),
    Unindexed,
    Not(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
}

impl Field {
    fn label(self) -> &'static str {
        match self {
            Self::Text => "",
            Self::Subject => "subject:",
            Self::From => "from:",
            Self::Name => "name:",
        }
    }

    fn includes(self, other: Self) -> bool {
        self == other || self == Self::Text && other != Self::Name
    }
}

impl Unit {
    /// Whether any run of so many words in a field passes a test.
    fn has_run(&self, field: Field, len: usize, test: impl Fn(&[&str]) -> bool) -> bool {
        self.passages.iter().filter(|(within, _)| field.includes(*within)).any(|(_, text)| {
            let text = text.to_lowercase();
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            Vec::from_iter(words).windows(len).any(&test)
        })
    }
}

impl Expr {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Phrase(Field::Text, words) => format!("\"{}\"", words.join(" ")),
            Self::Phrase(field, words) => format!("{}{}", field.label(), words.join("-")),
            Self::Prefix(field, words, start) => {
                format!("{}\"{}*\"", field.label(), [&words[..], &[start]].concat().join(" "))
            }
            Self::Similar(word, _) => format!("{word}~"),
            Self::Days(days) => format!("date:2026-03-0{}..2026-03-0{}", days.start(), days.end()),
            Self::Source(name) => format!("source:{}", name.to_uppercase()),
            Self::SourcePrefix(start) => format!("source:{start}*"),
            Self::Unindexed => "is:unindexed".into(),
            Self::Not(inner) => format!("NOT ({})", inner.text()),
            Self::And(both) => format!("({}) ({})", both[0].text(), both[1].text()),
            Self::Or(both) => format!("({}) OR ({})", both[0].text(), both[1].text()),
        }
    }

    pub(super) fn holds(&self, unit: &Unit) -> bool {
        match self {
            Self::Phrase(field, words) => unit.has_run(*field, words.len(), |run| run == words),
            Self::Prefix(field, words, start) => unit.has_run(*field, words.len() + 1, |run| {
                run.starts_with(words) && run[words.len()].starts_with(start)
            }),
            Self::Similar(_, forms) => unit.has_run(Field::Text, 1, |run| forms.contains(&run[0])),
            Self::Days(days) => unit.day.is_some_and(|day| days.contains(&day)),
            Self::Source(name) => unit.source == Some(name),
            Self::SourcePrefix(start) => unit.source.is_some_and(|name| name.starts_with(start)),
            Self::Unindexed => unit.is_unindexed,
            Self::Not(inner) => !inner.holds(unit),
            Self::And(both) => both.iter().all(|side| side.holds(unit)),
            Self::Or(both) => both.iter().any(|side| side.holds(unit)),
        }
    }
}

pub(super) fn words(count: Range<usize>) -> impl Strategy<Value = Words> {
    prop::collection::vec(select(&WORDS[..]), count)
}

pub(super) fn day() -> impl Strategy<Value = u8> {
    1..=6_u8
}

pub(super) fn source() -> impl Strategy<Value = &'static str> {
    select(&SOURCES[..])
}

pub(super) fn expr() -> impl Strategy<Value = Expr> {
    let field = || {
        let named = select(&[Field::Subject, Field::From, Field::Name][..]);
        prop_oneof![3 => Just(Field::Text), 1 => named]
    };
    let start = select(&["her", "heron", "st", "egret", "4"][..]);
    let leaf = prop_oneof![
        8 => (field(), words(1..3)).prop_map(|(field, words)| Expr::Phrase(field, words)),
        3 => (field(), words(0..2), start)
            .prop_map(|(field, words, start)| Expr::Prefix(field, words, start)),
        1 => select(&SIMILAR[..]).prop_map(|(word, forms)| Expr::Similar(word, forms)),
        2 => (day(), 0..3_u8).prop_map(|(first, more)| Expr::Days(first..=first + more)),
        1 => source().prop_map(Expr::Source),
        1 => source().prop_map(Expr::SourcePrefix),
        1 => Just(Expr::Unindexed),
    ];
    leaf.prop_recursive(3, 8, 2, |inner| {
        let pair = || [inner.clone(), inner.clone()].prop_map(Box::new);
        let not = inner.clone().prop_map(|inner| Expr::Not(Box::new(inner)));
        prop_oneof![not, pair().prop_map(Expr::And), pair().prop_map(Expr::Or)]
    })
}
