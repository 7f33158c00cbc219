//! An encrypted search equals a naive search of the plaintext, for random documents and queries.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::world::{World, mail};

const WORDS: [&str; 7] = ["heron", "herring", "egret", "stork", "crane", "ibis", "42"];

type Words = Vec<&'static str>;

#[derive(Clone, Debug)]
enum Document {
    Text(Words),
    Mail {
        subject: Words,
        body: Words,
    },
    /// A log, and how many of its bytes a first put sees.
    Log(Vec<Words>, prop::sample::Index),
}

#[derive(Clone, Debug)]
enum Expr {
    Phrase { words: Words, in_subject: bool },
    Prefix(&'static str),
    Not(Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
}

impl Expr {
    fn text(&self) -> String {
        match self {
            Self::Phrase { words, in_subject: false } => format!("\"{}\"", words.join(" ")),
            Self::Phrase { words, in_subject: true } => format!("subject:{}", words.join("-")),
            Self::Prefix(start) => format!("{start}*"),
            Self::Not(inner) => format!("NOT ({})", inner.text()),
            Self::And(both) => format!("({}) ({})", both[0].text(), both[1].text()),
            Self::Or(both) => format!("({}) OR ({})", both[0].text(), both[1].text()),
        }
    }

    fn holds(&self, subject: &Words, body: &Words) -> bool {
        match self {
            Self::Phrase { words, in_subject } => {
                let has = |text: &Words| text.windows(words.len()).any(|run| run == words);
                has(subject) || !in_subject && has(body)
            }
            Self::Prefix(start) => subject.iter().chain(body).any(|word| word.starts_with(start)),
            Self::Not(inner) => !inner.holds(subject, body),
            Self::And(both) => both.iter().all(|side| side.holds(subject, body)),
            Self::Or(both) => both.iter().any(|side| side.holds(subject, body)),
        }
    }
}

fn words(count: std::ops::Range<usize>) -> impl Strategy<Value = Words> {
    prop::collection::vec(select(&WORDS[..]), count)
}

fn document() -> impl Strategy<Value = Document> {
    prop_oneof![
        words(0..7).prop_map(Document::Text),
        (words(1..3), words(0..7)).prop_map(|(subject, body)| Document::Mail { subject, body }),
        (prop::collection::vec(words(1..5), 1..6), any::<prop::sample::Index>())
            .prop_map(|(lines, cut)| Document::Log(lines, cut)),
    ]
}

fn expr() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![
        5 => (words(1..3), prop::bool::weighted(0.2))
            .prop_map(|(words, in_subject)| Expr::Phrase { words, in_subject }),
        1 => select(&["her", "heron", "st", "4"][..]).prop_map(Expr::Prefix),
    ];
    leaf.prop_recursive(3, 8, 2, |inner| {
        let pair = || [inner.clone(), inner.clone()].prop_map(Box::new);
        let not = inner.clone().prop_map(|inner| Expr::Not(Box::new(inner)));
        prop_oneof![not, pair().prop_map(Expr::And), pair().prop_map(Expr::Or)]
    })
}

/// Stores the documents, and returns each possible hit with its subject and body.
fn store(world: &World, documents: Vec<Document>) -> Vec<(String, Words, Words)> {
    let mut units = Vec::new();
    let mut logs = Vec::new();
    for (n, document) in documents.into_iter().enumerate() {
        match document {
            Document::Text(body) => {
                world.write(&format!("{n}.txt"), body.join(", ").to_uppercase());
                units.push((format!("{n}.txt"), Vec::new(), body));
            }
            Document::Mail { subject, body } => {
                world.write(&format!("{n}.eml"), mail(&subject.join(" "), &body.join("\n")));
                units.push((format!("{n}.eml"), subject, body));
            }
            Document::Log(lines, cut) => {
                let text = lines.iter().map(|line| line.join(" ")).collect::<Vec<_>>().join("\r\n");
                world.write(&format!("{n}.log"), &text[..=cut.index(text.len())]);
                logs.push((format!("{n}.log"), text));
                let numbered = lines.into_iter().zip(1..);
                units
                    .extend(numbered.map(|(line, at)| (format!("{n}.log:{at}"), Vec::new(), line)));
            }
        }
    }
    world.put();
    logs.iter().for_each(|(name, text)| world.write(name, text));
    world.put();
    units.sort();
    units
}

#[test]
fn encrypted_search_equals_plaintext_search() {
    let config =
        Config { cases: 8, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 50, ..Config::default() };
    let cases =
        (prop::collection::vec(document(), 10), prop::collection::vec(expr(), 20), any::<bool>());
    let outcome = TestRunner::new(config).run(&cases, |(documents, queries, served)| {
        let world = if served { World::served() } else { World::local() };
        let units = store(&world, documents);
        for query in queries {
            let hits = units.iter().filter(|(_, subject, body)| query.holds(subject, body));
            let mut found = world.find(&query.text());
            found.sort();
            prop_assert_eq!(
                found,
                hits.map(|hit| hit.0.clone()).collect::<Vec<_>>(),
                "{}",
                query.text()
            );
        }
        Ok(())
    });
    outcome.unwrap();
}
