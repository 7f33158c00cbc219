//! Notes: small signed records that say something of other records.
//!
//! Anyone with the public key can seal a note, so it counts only by its signature. An owner's key
//! is the one that their inbox id names. A sender's is the one that its records commit to.

mod fields;
pub mod filing;
pub mod roster;

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;
use peks_record::{CryptoRng, Envelope, Error, Identity, InboxId, PublicKey, Purpose, SecretKey};
use zeroize::Zeroizing;

use self::filing::{Edit, Sightings};
use crate::testimony::Heartbeat;
use crate::{ContentId, Draft, Mark, Signer};

/// What a note says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What its id derives from.
    pub mark: Mark,
    /// The inbox that it was written for. Signing this keeps one recipient from passing a sender's
    /// note on to another.
    pub inbox: InboxId,
    /// It is greater than that of each earlier note by its writer on the same subject.
    pub counter: u64,
    /// Its content.
    pub statement: Statement,
}

/// The content of a note.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statement {
    /// The owner has deleted the records with these marks.
    Deleted(Vec<Mark>),
    /// A sender's files have gone back to these versions, which it had stored before.
    ///
    /// The sender divides its files among pages. A note lists all such files of one page, and so
    /// replaces the sender's earlier notes of that page.
    Current {
        /// The number of the page.
        page: u32,
        /// The marks of the versions.
        marks: Vec<Mark>,
    },
    /// A sender has lost lines of a log.
    Gap(Gap),
    /// The owner has deleted these mails, and so whatever copies of them there are or will be.
    DeletedMail(Vec<ContentId>),
    /// A sender has seen mails in folders.
    Sightings(Sightings),
    /// An owner has moved, flagged or tagged documents.
    Edits(Vec<Edit>),
    /// An owner has enrolled a device, or the like.
    Roster(roster::Entry),
    /// A follower is alive, and has nothing to send.
    Heartbeat(Heartbeat),
}

/// The only thing that a store knows of what a note says. Each is read without the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Topic {
    /// Deleted records, versions of files and gaps in logs.
    Records = 0,
    /// Deleted mails, which every search must know.
    DeletedMail = 1,
    /// Where senders have seen mails.
    Sightings = 2,
    /// What owners have moved, flagged and tagged.
    Edits = 3,
    /// Which devices are enrolled.
    Roster = 4,
    /// The latest heartbeat of each run of a follower.
    Heartbeats = 5,
}

impl Statement {
    /// What it is about.
    pub fn topic(&self) -> Topic {
        match self {
            Self::Deleted(_) | Self::Current { .. } | Self::Gap(_) => Topic::Records,
            Self::DeletedMail(_) => Topic::DeletedMail,
            Self::Sightings(_) => Topic::Sightings,
            Self::Edits(_) => Topic::Edits,
            Self::Roster(_) => Topic::Roster,
            Self::Heartbeat(_) => Topic::Heartbeats,
        }
    }
}

/// Lines of a log that will never be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The log's root, or if it had no chunk yet, what its first chunk comes after.
    pub log: Mark,
    /// The bytes of the log that are lost. If the lines were lost unread, they have no position in
    /// the log, and this is the empty range at which they would have stood.
    pub bytes: Range<u64>,
    /// The number that the first lost line has, or would have had.
    pub line: u64,
}

/// A note with its writer's signature, which has been verified.
#[derive(Clone)]
pub struct SignedNote {
    note: Note,
    writer: Signer,
    /// If it is a copy, when the original arrived. The copier says so, and not the writer.
    first_arrival: Option<Timestamp>,
    /// The note as it was signed, with any fields that this release skips.
    message: Zeroizing<Vec<u8>>,
    verifying_key: Vec<u8>,
    signature: Vec<u8>,
}

impl Note {
    /// The most marks that one note lists. They take 32 bytes each, in a header of at most 9 MiB.
    pub const MAX_MARKS: usize = 250_000;

    /// Signs it, as an owner or as a sender.
    pub fn sign(self, writer: &Identity) -> SignedNote {
        let message = fields::encode_note(&self);
        SignedNote {
            note: self,
            writer: writer.inbox().into(),
            first_arrival: None,
            signature: writer.sign(Purpose::Note, &message),
            verifying_key: writer.verifying_key().to_vec(),
            message,
        }
    }
}

impl SignedNote {
    /// Opens a note's record, and verifies the signature. It remains to ask whose that is.
    pub fn open(key: &SecretKey, envelope: &Envelope) -> Result<Self, Error> {
        let header = key.open(envelope)?;
        if !envelope.preamble.kind.is_note() {
            return Err(Error::Altered);
        }
        let signed = fields::decode_signed(header.metadata())?;
        signed.note.mark.check_id(&envelope.preamble)?;
        Ok(signed)
    }

    /// Makes its record, for the inbox that it names or for one to which that is being copied.
    pub fn seal(&self, key: &PublicKey, rng: &mut dyn CryptoRng) -> Result<Vec<u8>, Error> {
        let id = self.note.mark.id(key.inbox());
        let metadata = fields::encode_signed(self);
        match &self.note.statement {
            Statement::Gap(_) => key.seal_event(id, &metadata, rng),
            // A device knows the mark of its enrolment, and must not be able to withdraw that.
            Statement::Roster(_) => key.seal_lasting(id, Topic::Roster as u8, &metadata, rng),
            statement => key.seal_state(id, statement.topic() as u8, &metadata, rng),
        }
    }

    /// The note with its signature, as plaintext.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        fields::encode_signed(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave, and verifies the signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        fields::decode_signed(bytes)
    }

    /// A hash of what it says and of who has signed it, which a copy keeps.
    pub fn digest(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new_derive_key("lattice-peks 2 note digest");
        hasher.update(&self.writer.0).update(&self.message).finalize().into()
    }

    /// What it says.
    pub fn note(&self) -> &Note {
        &self.note
    }

    /// Who signed it.
    pub fn writer(&self) -> Signer {
        self.writer
    }

    /// Whether the owner of the inbox that it names wrote it.
    pub fn is_by_owner(&self) -> bool {
        self.writer == self.note.inbox.into()
    }

    /// If it is a copy, when the original arrived.
    pub fn first_arrival(&self) -> Option<Timestamp> {
        self.first_arrival
    }

    /// The same note, as a copy of one that first arrived then.
    pub fn with_first_arrival(self, first_arrival: Timestamp) -> Self {
        Self { first_arrival: Some(first_arrival), ..self }
    }
}

/// Whose notes count for a file: its sender's, if they were written for an inbox that it has been in.
#[derive(Debug)]
pub struct Authority {
    sender: Option<Signer>,
    inboxes: HashSet<InboxId>,
}

impl Authority {
    /// That of a file which lies in `inbox`, given its records in order.
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Draft>, inbox: InboxId) -> Self {
        let mut authority = Self { sender: None, inboxes: HashSet::from([inbox]) };
        for record in records {
            // A log that began in format 1 names its sender only in its later chunks. The first
            // to be named stays, so that nobody silences it by adding a chunk.
            authority.sender = authority.sender.or(record.sender);
            authority.inboxes.extend(&record.history.inboxes);
        }
        authority
    }

    /// Whether a note counts. A file that names no sender takes the word of whoever knows its mark.
    pub fn accepts(&self, note: &SignedNote) -> bool {
        self.sender.is_none_or(|sender| sender == note.writer)
            && self.inboxes.contains(&note.note.inbox)
    }
}
