//! What a shard's stream holds. `docs/cluster.md` specifies it.

use async_nats::jetstream::message::StreamMessage;
use borsh::{BorshDeserialize, BorshSerialize};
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
        /// The positions of the messages that hold the record's beginning, if it is large.
        pieces: Vec<u64>,
        /// The rest of the record.
        tail: Vec<u8>,
    },
    /// It stays for good, so that the id is remembered.
    Delete {
        /// The positions of the put and its pieces, for any node of the shard to erase.
        erase: Vec<u64>,
    },
    /// The same, for a record that retention removed.
    Expire { erase: Vec<u64> },
}

impl Change {
    pub(crate) fn of(message: &StreamMessage) -> Result<Self, Error> {
        crate::decode(&message.payload)
    }

    /// The presence of a record whose last change this is.
    pub(crate) fn presence(&self) -> Presence {
        match self {
            Self::Put { .. } => Presence::Stored,
            Self::Delete { .. } => Presence::Deleted,
            Self::Expire { .. } => Presence::Expired,
        }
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
    let put = Change::Put { arrived, pieces: vec![7, 8], tail: b"tail".into() };
    let deletion = Change::Delete { erase: vec![7, 8, 9] };
    for (change, name) in [(put, "put"), (deletion, "deletion")] {
        let frozen = std::fs::read(format!("tests/frozen/v1/{name}")).unwrap();
        assert_eq!(crate::encode(&change), frozen);
        assert_eq!(crate::decode::<Change>(&frozen).unwrap().presence(), change.presence());
    }
}
