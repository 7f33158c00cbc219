//! What can change after a document is sealed: its folders, flags and tags.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::folder;

/// How a document stands now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct State {
    /// The path of each folder that holds it, with the flags that it has there. A mail is in at
    /// least one, and nothing else is in any.
    pub folders: BTreeMap<String, Flags>,
    /// The flags and tags that it has in any folder, or has been given.
    pub flags: Flags,
}

impl State {
    /// Whether it is a mail that has been read in none of its folders.
    pub fn is_unread(&self) -> bool {
        !self.folders.is_empty() && !self.flags.contains(&Flag::Seen)
    }

    /// Its tags, in order.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().filter_map(|flag| match flag {
            Flag::Tag(tag) => Some(tag.as_str()),
            _ => None,
        })
    }
}

/// A mail's place in one folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Placement {
    /// The folder's [path](folder::path).
    #[borsh(deserialize_with = "folder::deserialize")]
    pub folder: String,
    /// The flags that the mail has there.
    pub flags: Flags,
}

/// Some flags and tags.
pub type Flags = BTreeSet<Flag>;

/// What mail programs mark a mail with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flag {
    /// It is unfinished.
    Draft,
    /// It has a star.
    Flagged,
    /// It has been passed on.
    Forwarded,
    /// It has had a reply.
    Answered,
    /// It has been read.
    Seen,
    /// It leaves its folder when that is expunged.
    Deleted,
    /// A word of the user's choice, which IMAP calls a keyword.
    Tag(Tag),
}

/// Each flag with its letter in a maildir, its name in IMAP, and our name for it.
const SYSTEM_FLAGS: [(Flag, char, &str, &str); 6] = [
    (Flag::Draft, 'D', "\\Draft", "draft"),
    (Flag::Flagged, 'F', "\\Flagged", "flagged"),
    (Flag::Forwarded, 'P', "$Forwarded", "forwarded"),
    (Flag::Answered, 'R', "\\Answered", "answered"),
    (Flag::Seen, 'S', "\\Seen", "seen"),
    (Flag::Deleted, 'T', "\\Deleted", "deleted"),
];

impl Flag {
    /// The flag that a letter in a maildir stands for.
    pub fn from_letter(letter: char) -> Option<Self> {
        SYSTEM_FLAGS.into_iter().find(|known| known.1 == letter).map(|(flag, ..)| flag)
    }

    /// Its letter in a maildir. A tag has none of its own.
    pub fn letter(&self) -> Option<char> {
        SYSTEM_FLAGS.iter().find(|(flag, ..)| flag == self).map(|known| known.1)
    }

    /// Reads a flag or a keyword of IMAP. `\Recent` and the like are no state of a mail.
    pub fn from_imap(name: &str) -> Option<Self> {
        match SYSTEM_FLAGS.into_iter().find(|known| known.2.eq_ignore_ascii_case(name)) {
            Some((flag, ..)) => Some(flag),
            None if name.starts_with('\\') => None,
            None => Tag::new(&folder::from_utf7(name)).map(Self::Tag),
        }
    }

    /// Its name in IMAP, which is also the one in records and notes.
    pub fn to_imap(&self) -> String {
        match self {
            // A keyword is an atom. Thunderbird too writes other characters as a folder's name does.
            Self::Tag(tag) => folder::to_utf7(&tag.0, " (){%*\"\\]"),
            _ => self.names().0.to_owned(),
        }
    }

    /// Reads a name that a user gives to a query or a tag. With `false`, it stands for the flag's
    /// absence, as `unread` does.
    pub fn from_name(name: &str) -> Option<(Self, bool)> {
        let lower_case = name.to_lowercase();
        let ours = match &*lower_case {
            "unread" => return Some((Self::Seen, false)),
            "read" => "seen",
            "starred" => "flagged",
            "replied" => "answered",
            "passed" => "forwarded",
            // That flag belongs to one folder, and notmuch's users keep a tag of this name.
            "deleted" => "",
            other => other,
        };
        let flag = SYSTEM_FLAGS.into_iter().find(|known| known.3 == ours).map(|(flag, ..)| flag);
        let flag = flag.or_else(|| Self::from_imap(&Self::Tag(Tag::new(name)?).to_imap()))?;
        Some((flag, true))
    }

    fn names(&self) -> (&str, &str) {
        let known = SYSTEM_FLAGS.into_iter().find(|(flag, ..)| flag == self);
        let (.., imap, ours) = known.expect("only a tag is not listed");
        (imap, ours)
    }
}

/// As a query names it: `seen`, `flagged`, or the tag.
impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if let Self::Tag(tag) = self { tag.as_str() } else { self.names().1 })
    }
}

impl BorshSerialize for Flag {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.to_imap().serialize(writer)
    }
}

impl BorshDeserialize for Flag {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Self::from_imap(&String::deserialize_reader(reader)?)
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "no such flag"))
    }
}

/// The name of a tag. It keeps its letter case, but two that differ only in that are equal.
#[derive(Clone, Debug)]
pub struct Tag(String);

impl Tag {
    /// The most bytes in a name.
    pub const MAX_LEN: usize = 255;

    /// The tag, unless the name is blank, too long, or has a control character.
    pub fn new(name: &str) -> Option<Self> {
        let name = name.trim();
        let is_sound =
            (1..=Self::MAX_LEN).contains(&name.len()) && !name.contains(char::is_control);
        is_sound.then(|| Self(name.to_owned()))
    }

    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn lower_case(&self) -> impl Iterator<Item = char> {
        self.0.chars().flat_map(char::to_lowercase)
    }
}

impl Ord for Tag {
    fn cmp(&self, other: &Self) -> Ordering {
        self.lower_case().cmp(other.lower_case())
    }
}

impl PartialOrd for Tag {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Tag {}

impl Hash for Tag {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.lower_case().for_each(|letter| letter.hash(state));
    }
}
