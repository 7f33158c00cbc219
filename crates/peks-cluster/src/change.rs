//! What a shard's stream holds. `docs/cluster.md` specifies it.

use async_nats::jetstream::message::StreamMessage;
use borsh::{BorshDeserialize, BorshSerialize};
use peks_local::Removal;
use peks_record::{InboxId, RecordId};
use peks_store::{Error, Presence};

/// A record's inbox and id.
pub(crate) type Name = (InboxId, RecordId);

/// A message on a record's subject. The last one says whether the record is stored.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) enum Change {
    Put {
        /// In nanoseconds since 1970, by the clock of the node that took it.
        arrived: i64,
        content: Content,
    },
    /// A removal as version 0.1.0 wrote it. The last position is that of the record's put.
    Delete { erase: Vec<u64> },
    /// A deletion, a withdrawal or an expiry. It stays for good, so that the id is remembered.
    Remove {
        /// The position of the record's put, by which a feed knows it, if there was a record.
        original: Option<u64>,
        has_expired: bool,
        /// The positions of the record's last message and its pieces, for any node of the shard to erase.
        erase: Vec<u64>,
    },
    /// It stands alone, since a new node may find all earlier messages of its record erased.
    Replace {
        /// As in the put.
        arrived: i64,
        /// The position of the put, at which searches still find the record.
        original: u64,
        /// As for a removal.
        erase: Vec<u64>,
        content: Content,
    },
}

/// The bytes of a record.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Content {
    /// The positions of the messages that hold its beginning, if it is large.
    pub(crate) pieces: Vec<u64>,
    /// The rest of it.
    pub(crate) tail: Vec<u8>,
}

/// A record as one put or replacement has left it. The stream's order is the order of revisions.
#[derive(Clone)]
pub(crate) struct Revision {
    /// The position of that message.
    pub(crate) position: u64,
    /// The position of the record's put.
    pub(crate) original: u64,
    pub(crate) arrived: i64,
    pub(crate) content: Content,
}

impl Change {
    pub(crate) fn of(message: &StreamMessage) -> Result<Self, Error> {
        crate::decode(&message.payload)
    }

    /// Retires an id, and removes the record that has it, if there is one.
    pub(crate) fn removal(record: Option<&Revision>, has_expired: bool) -> Self {
        let erase = record.map(Revision::positions).unwrap_or_default();
        Self::Remove { original: record.map(|record| record.original), has_expired, erase }
    }

    /// The presence of a record whose last change this is.
    pub(crate) fn presence(&self) -> Presence {
        match self {
            Self::Put { .. } | Self::Replace { .. } => Presence::Stored,
            Self::Remove { has_expired: true, .. } => Presence::Expired,
            Self::Delete { .. } | Self::Remove { .. } => Presence::Deleted,
        }
    }

    /// The positions of the messages that it has made obsolete.
    pub(crate) fn obsolete(&self) -> &[u64] {
        match self {
            Self::Put { .. } => &[],
            Self::Delete { erase } | Self::Remove { erase, .. } | Self::Replace { erase, .. } => {
                erase
            }
        }
    }

    /// The record that it stores, if any, given its own position.
    pub(crate) fn into_revision(self, position: u64) -> Option<Revision> {
        match self {
            Self::Put { arrived, content } => {
                Some(Revision { position, original: position, arrived, content })
            }
            Self::Replace { arrived, original, content, .. } => {
                Some(Revision { position, original, arrived, content })
            }
            Self::Delete { .. } | Self::Remove { .. } => None,
        }
    }

    /// The removal that it is, if any, given its own position.
    pub(crate) fn to_removal(&self, position: u64, (inbox, id): Name) -> Option<Removal> {
        let (original, has_expired) = match *self {
            Self::Put { .. } | Self::Replace { .. } => return None,
            Self::Delete { ref erase } => (erase.last().copied(), false),
            Self::Remove { original, has_expired, .. } => (original, has_expired),
        };
        Some(Removal { position, inbox, id, original, has_expired })
    }
}

impl Revision {
    /// The record whose subject has this last message, if it is stored.
    pub(crate) fn of(last: &Option<StreamMessage>) -> Result<Option<Self>, Error> {
        let Some(message) = last else { return Ok(None) };
        Ok(Change::of(message)?.into_revision(message.sequence))
    }

    /// The positions of all the messages that hold it.
    pub(crate) fn positions(&self) -> Vec<u64> {
        [&self.content.pieces[..], &[self.position]].concat()
    }
}

/// The record that the last two words of a subject name.
pub(crate) fn name_in(subject: &str) -> Option<Name> {
    let mut words = subject.rsplit('.');
    let id = words.next()?.parse().ok()?;
    Some((words.next()?.parse().ok()?, id))
}

pub(crate) fn moment(nanoseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(nanoseconds.into()).expect("64 bits span 584 years")
}

#[test]
fn the_messages_of_version_1_are_still_read_and_written() {
    let arrived = 1_772_539_200_000_000_000;
    let content = Content { pieces: vec![7, 8], tail: b"tail".into() };
    let put = Change::Put { arrived, content };
    let deletion = Change::Delete { erase: vec![7, 8, 9] };
    for (change, name) in [(put, "put"), (deletion, "deletion")] {
        let frozen = std::fs::read(format!("tests/frozen/v1/{name}")).unwrap();
        assert_eq!(crate::encode(&change), frozen);
        assert_eq!(crate::decode::<Change>(&frozen).unwrap().presence(), change.presence());
    }
}

#[test]
fn a_deletion_of_version_1_names_the_position_of_its_record() {
    let frozen = std::fs::read("tests/frozen/v1/deletion").unwrap();
    let name = (InboxId::from_bytes([1; 32]), RecordId::from_bytes([2; 16]));
    let removal = crate::decode::<Change>(&frozen).unwrap().to_removal(20, name).unwrap();
    assert_eq!((removal.original, removal.has_expired), (Some(9), false));
}
