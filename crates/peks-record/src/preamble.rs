//! The start of a record, which says what it is and whose.

use std::io::Read;

use crate::layout::take;
use crate::{Error, InboxId, Month, RecordId, Suite};

const MAGIC: [u8; 8] = *b"\x89PEKSREC";

/// What a record shows to everyone. Its keys depend on all of it, so none of it can be changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preamble {
    pub(crate) version: u8,
    /// The suite of its key, and of its keyword ciphertexts.
    pub suite: Suite,
    /// The month to which its keywords are bound, if it has any and its key is monthly.
    pub month: Option<Month>,
    /// The inbox that it is for.
    pub inbox: InboxId,
    /// Its name in that inbox.
    pub id: RecordId,
    /// Whether it is a document or a note.
    pub kind: RecordKind,
    /// The version of the rules by which its sender chose its keywords. A search that knows no
    /// keywords by those rules can ask a store for the record untested. In a note, it is the topic.
    pub rules: u8,
    pub(crate) encapsulation: Box<[u8; x_wing::CIPHERTEXT_SIZE]>,
}

/// What a record is, as far as a store needs to know.
///
/// A note says something of other records. It has no keyword ciphertexts and no text part, and a
/// store returns it without a trapdoor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum RecordKind {
    /// A mail, a file, a chunk of a log, or whatever else is found by its keywords.
    Document = 0,
    /// A note of something that happened. It expires as the documents of its time do.
    Event = 1,
    /// A note of how things stand. It never expires, and its writer may withdraw it.
    State = 2,
    /// A note that never expires, and that only the owner can remove.
    Lasting = 3,
}

impl RecordKind {
    /// The kind that `kind as u8` stands for.
    pub fn from_number(number: u8) -> Option<Self> {
        let kinds = [Self::Document, Self::Event, Self::State, Self::Lasting];
        kinds.into_iter().find(|&kind| kind as u8 == number)
    }

    /// Whether it is any kind of note.
    pub fn is_note(self) -> bool {
        self != Self::Document
    }
}

impl Preamble {
    /// The format version of the records that this release seals.
    pub const VERSION: u8 = 2;

    /// The length of the longest encoded preamble.
    pub const MAX_LEN: usize = Self::VERSION_1_LEN + 2;

    /// Version 1 has no kind and no rules.
    const VERSION_1_LEN: usize =
        MAGIC.len() + 4 + InboxId::LEN + RecordId::LEN + x_wing::CIPHERTEXT_SIZE;

    /// The record's format version.
    pub fn version(&self) -> u8 {
        self.version
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::MAX_LEN);
        bytes.extend(MAGIC);
        bytes.extend([self.version, self.suite.number()]);
        bytes.extend(Month::encode(self.month));
        bytes.extend(self.inbox.as_bytes());
        bytes.extend(self.id.as_bytes());
        bytes.extend(&*self.encapsulation);
        if self.version > 1 {
            bytes.extend([self.kind as u8, self.rules]);
        }
        bytes
    }

    /// Reads a preamble and nothing past it, or `None` at the end of the input.
    pub(crate) fn read(input: &mut impl Read) -> Result<Option<Self>, Error> {
        let mut bytes = Vec::with_capacity(Self::MAX_LEN);
        if input.take(Self::VERSION_1_LEN as u64).read_to_end(&mut bytes)? == 0 {
            return Ok(None);
        }
        if bytes.get(MAGIC.len()) == Some(&Self::VERSION) {
            input.take((Self::MAX_LEN - Self::VERSION_1_LEN) as u64).read_to_end(&mut bytes)?;
        }
        Self::take(&mut &bytes[..]).map(Some)
    }

    /// Takes a preamble off the front of `bytes`.
    pub(crate) fn take(bytes: &mut &[u8]) -> Result<Self, Error> {
        // A record that is cut within its magic number is still told from another kind of file.
        if bytes.is_empty() || bytes.iter().zip(&MAGIC).any(|(found, magic)| found != magic) {
            return Err(Error::NotARecord);
        }
        let [.., version, suite] = take::<{ MAGIC.len() + 2 }>(bytes)?;
        if !(1..=Self::VERSION).contains(&version) {
            return Err(Error::Version(version));
        }
        let suite = Suite::from_number(suite)?;
        let month = Month::from_number(u16::from_le_bytes(take(bytes)?));
        let inbox = InboxId::from_bytes(take(bytes)?);
        let id = RecordId::from_bytes(take(bytes)?);
        let encapsulation = Box::new(take(bytes)?);
        let [kind, rules] = match version {
            1 => [RecordKind::Document as u8, 1],
            _ => take(bytes)?,
        };
        let kind = RecordKind::from_number(kind).ok_or(Error::Altered)?;
        if kind.is_note() && month.is_some() {
            return Err(Error::Altered);
        }
        Ok(Self { version, suite, month, inbox, id, kind, rules, encapsulation })
    }

    /// Refuses a record that was made for another key.
    pub(crate) fn check_key(&self, suite: Suite, inbox: InboxId) -> Result<(), Error> {
        if self.suite != suite {
            Err(Error::WrongSuite { expected: suite, found: self.suite })
        } else if self.inbox != inbox {
            Err(Error::WrongKey { expected: inbox, found: self.inbox })
        } else {
            Ok(())
        }
    }
}
