//! Terms: what a record is found by.
//!
//! A term's bytes are one byte for its field and then its value in UTF-8. A value
//! over [`WHOLE_LEN`] bytes is cut there and followed by `0xFF`, which UTF-8 never
//! holds, so it cannot be taken for a shorter word.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};

use crate::Rules;
use crate::index::{MAIL, VERIFIED};

/// The longest value that a term holds whole.
pub(crate) const WHOLE_LEN: usize = 128;

/// What a query can search. The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Field {
    /// What a word without a field searches.
    Text = b'w',
    /// `subject:`
    Subject = b's',
    /// `from:`
    From = b'f',
    /// `to:`
    To = b't',
    /// `cc:`
    Cc = b'c',
    /// `label:`
    Label = b'l',
    /// `name:`
    Name = b'n',
    /// `source:`
    Source = b'o',
    /// `date:`
    Date = b'd',
    /// `is:`
    Is = b'i',
    /// `has:`
    Has = b'h',
    /// `mid:`
    MessageId = b'm',
    /// `folder:`, which like the next two has no terms, since it can change.
    Folder = b'r',
    /// `tag:`
    Tag = b'g',
    /// `thread:`
    Thread = b'e',
    /// The words that stand for a line's fields, and for IP addresses. They have no terms.
    Structure = b'u',
}

impl Field {
    /// The fields whose values are words.
    pub const OF_WORDS: [Self; 7] =
        [Self::Text, Self::Subject, Self::From, Self::To, Self::Cc, Self::Label, Self::Name];

    /// The fields that a [`WordSink`](crate::WordSink) is given.
    pub fn indexed() -> impl Iterator<Item = Self> {
        Self::OF_WORDS.into_iter().chain([Self::Structure])
    }

    /// The fields as a query spells them.
    pub(crate) const NAMED: [(&str, Field); 14] = [
        ("subject", Field::Subject),
        ("from", Field::From),
        ("to", Field::To),
        ("cc", Field::Cc),
        ("label", Field::Label),
        ("name", Field::Name),
        ("source", Field::Source),
        ("date", Field::Date),
        ("is", Field::Is),
        ("has", Field::Has),
        ("mid", Field::MessageId),
        ("folder", Field::Folder),
        ("tag", Field::Tag),
        ("thread", Field::Thread),
    ];
}

/// A field and a value in it: the unit that a server can test for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(Vec<u8>);

impl Term {
    pub(crate) fn new(field: Field, value: &str) -> Self {
        Self([&[field as u8], &*stored(value)].concat())
    }

    /// The term that a sender adds to what it signs.
    pub fn of_signed() -> Self {
        Self::new(Field::Is, VERIFIED)
    }

    /// The bytes to hash into a keyword, fixed by the [`Rules`](crate::Rules).
    ///
    /// The first is always a lower-case ASCII letter, so no query can spell a keyword
    /// that starts with any other byte.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// In a log, whether it is of one line and not of all. Only a mail has the other terms.
    pub(crate) fn is_of_a_line(&self) -> Option<bool> {
        let is_of = |fields: &[Field]| fields.iter().any(|&field| self.0[0] == field as u8);
        if is_of(&[Field::Source, Field::Name, Field::Label]) {
            return Some(false);
        }
        (is_of(&[Field::Text, Field::Date, Field::Is]) && *self != Self::new(Field::Is, MAIL))
            .then_some(true)
    }

    /// The first rules that give a document this term.
    pub(crate) fn first_rules(&self) -> Rules {
        let is_of = |field: Field| self.0[0] == field as u8;
        let is_of_later_field = [Field::Cc, Field::Has, Field::MessageId].into_iter().any(is_of);
        let is_later = is_of_later_field || *self == Self::new(Field::Is, MAIL);
        if is_later { Rules::V2 } else { Rules::V1 }
    }
}

/// Much as a query would spell it: `lantern`, `subject:lantern`.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = Field::NAMED.iter().find(|(_, field)| *field as u8 == self.0[0]) {
            write!(f, "{name}:")?;
        }
        f.write_str(&String::from_utf8_lossy(&self.0[1..]))
    }
}

impl fmt::Debug for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Term").field(&self.to_string()).finish()
    }
}

/// A value as a term holds it.
fn stored(value: &str) -> Cow<'_, [u8]> {
    match value.as_bytes() {
        whole if whole.len() <= WHOLE_LEN => whole.into(),
        long => [&long[..WHOLE_LEN], &[0xFF]].concat().into(),
    }
}

/// The distinct terms of one document.
#[derive(Clone)]
pub struct Terms {
    /// Every term back to back, each after a byte that gives its length.
    arena: Vec<u8>,
    starts: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Terms {
    pub(crate) fn new() -> Self {
        Self {
            arena: Vec::with_capacity(4096),
            starts: HashTable::with_capacity(512),
            hasher: DefaultHashBuilder::default(),
        }
    }

    /// How many terms there are.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Whether `term` is among them.
    pub fn contains(&self, term: &Term) -> bool {
        let hash = hash(&self.hasher, term.0[0], &term.0[1..]);
        self.starts.find(hash, |&start| term_at(&self.arena, start) == term.0).is_some()
    }

    /// The [bytes](Term::as_bytes) of each term, in order of first appearance.
    /// That order tells something of the text, so hide it from a server.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut start = 0;
        (0..self.len()).map(move |_| {
            let term = term_at(&self.arena, start);
            start += 1 + term.len() as u32;
            term
        })
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.arena.len()
    }

    pub(crate) fn insert(&mut self, field: Field, value: &str) {
        let field = field as u8;
        let value = &*stored(value);
        // The table holds only offsets, so a term that is already known is never copied.
        let parts = |&start: &u32| {
            let term = term_at(&self.arena, start);
            (term[0], &term[1..])
        };
        let entry = self.starts.entry(
            hash(&self.hasher, field, value),
            |other| parts(other) == (field, value),
            |other| hash(&self.hasher, parts(other).0, parts(other).1),
        );
        if let Entry::Vacant(entry) = entry {
            entry.insert(self.arena.len() as u32);
            self.arena.extend_from_slice(&[1 + value.len() as u8, field]);
            self.arena.extend_from_slice(value);
        }
    }
}

impl fmt::Debug for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terms").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[inline]
fn hash(hasher: &DefaultHashBuilder, field: u8, value: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(value);
    hasher.write_u8(field);
    hasher.finish()
}

fn term_at(arena: &[u8], start: u32) -> &[u8] {
    let start = start as usize;
    &arena[start + 1..][..usize::from(arena[start])]
}
