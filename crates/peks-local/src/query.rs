//! A search's condition and trapdoors, checked and made ready.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use peks_record::{InboxId, Matches, Scanner, Trapdoor};
use peks_store::{Condition, Error, Search};

use crate::entry::{Class, Entry};

/// The most terms and operators in a condition, and how deep they may nest.
const MAX_TERMS: usize = 4096;
const MAX_DEPTH: usize = 256;

pub(crate) struct Query {
    pub(crate) condition: Condition,
    /// Whether it is for notes, and not for documents.
    pub(crate) notes: bool,
    rules: RangeInclusive<u8>,
    tests: BTreeMap<Class, Test>,
    /// For the classes that have no list of trapdoors.
    otherwise: Test,
}

/// How the records of one class are judged.
pub(crate) enum Test {
    /// All alike, unread.
    Constant(bool),
    Scan(Scanner),
    /// By the index, with a tag for each keyword.
    Lookup(Vec<[u8; 32]>),
}

impl Query {
    pub(crate) fn new(search: &Search) -> Result<Self, Error> {
        let keywords = keywords_named(&search.condition)?;
        let mut tests = BTreeMap::new();
        for list in &search.trapdoors {
            if list.len() < keywords {
                return Err(invalid("its condition names a keyword that has no trapdoor"));
            }
            let Some(first) = list.first() else { continue };
            let test = Test::new(search.inbox, first, list)?;
            // Conditions have no negation, so one that holds with no match holds for every record.
            let test = if search.condition.is_met(Matches::default()) {
                Test::Constant(true)
            } else {
                test
            };
            if tests.insert(Class::new(first.suite(), first.month()), test).is_some() {
                return Err(invalid("it has two lists of trapdoors for one suite and month"));
            }
        }
        Ok(Self {
            condition: search.condition.clone(),
            notes: search.notes,
            rules: search.rules.clone(),
            tests,
            otherwise: Test::Constant(search.untested),
        })
    }

    /// How a record is judged, if it is of the kind that the search is for.
    pub(crate) fn test(&self, entry: &Entry) -> &Test {
        if self.notes { &Test::Constant(true) } else { self.test_for(entry.class, entry.rules) }
    }

    /// Whether a search for notes returns those of a topic.
    pub(crate) fn wants_topic(&self, topic: u8) -> bool {
        self.rules.contains(&topic)
    }

    /// How the documents of a class are judged, given the version of their keyword rules.
    pub(crate) fn test_for(&self, class: Class, rules: u8) -> &Test {
        if !self.rules.contains(&rules) {
            return &Test::Constant(true);
        }
        self.tests.get(&class).unwrap_or(&self.otherwise)
    }

    /// The classes that are looked up, each with its tags.
    pub(crate) fn lookups(&self) -> impl Iterator<Item = (Class, &[[u8; 32]])> {
        self.tests.iter().filter_map(|(class, test)| match test {
            Test::Lookup(tags) => Some((*class, &tags[..])),
            _ => None,
        })
    }
}

impl Test {
    fn new(inbox: InboxId, first: &Trapdoor, list: &[Trapdoor]) -> Result<Self, Error> {
        if list.iter().any(|trapdoor| trapdoor.inbox() != inbox) {
            return Err(invalid("a trapdoor is for another inbox"));
        }
        if list.iter().any(|trapdoor| trapdoor.month() != first.month()) {
            return Err(invalid("a list of trapdoors mixes months"));
        }
        let scanner = Scanner::new(first.suite(), list)
            .map_err(|error| Error::Invalid(format!("a list of trapdoors was refused: {error}")))?;
        let tags: Option<_> = list.iter().map(|trapdoor| trapdoor.tag().copied()).collect();
        Ok(tags.map_or(Self::Scan(scanner), Self::Lookup))
    }
}

/// How many trapdoors a list needs. It refuses a condition too large to evaluate for every record.
fn keywords_named(condition: &Condition) -> Result<usize, Error> {
    let mut terms = 1;
    let mut keywords = 0;
    // This does not recurse, since the depth is not known to be safe until it ends.
    let mut unvisited = vec![(condition, 1)];
    while let Some((condition, depth)) = unvisited.pop() {
        match condition {
            Condition::Keyword(position) => keywords = keywords.max(usize::from(*position) + 1),
            Condition::All(conditions) | Condition::Any(conditions) => {
                terms += conditions.len();
                if terms > MAX_TERMS || depth >= MAX_DEPTH {
                    let limits = format!("{MAX_TERMS} terms or {MAX_DEPTH} levels");
                    return Err(invalid(&format!("its condition passes the limit of {limits}")));
                }
                unvisited.extend(conditions.iter().map(|condition| (condition, depth + 1)));
            }
        }
    }
    Ok(keywords)
}

fn invalid(reason: &str) -> Error {
    Error::Invalid(format!("the search was refused: {reason}"))
}
