//! What an owner says of the devices that write to an inbox. The Borsh forms are part of the record
//! format, and the time of each entry is its note's counter.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Signer;
use crate::testimony::{End, Hash};

/// One entry of an inbox's roster.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Entry {
    /// This key speaks for the device of this name.
    Enrolled {
        /// The device's name.
        name: String,
        /// Its key.
        key: Signer,
    },
    /// This key has signed these logs and files, and nothing else of it will count.
    Ended {
        /// The key.
        key: Signer,
        /// Where each log ends.
        logs: Vec<End>,
        /// The [digest](crate::testimony::Testimony::digest) of each other file.
        files: Vec<Hash>,
    },
    /// The store may remove what is older than this many microseconds. Without any, it may remove
    /// nothing.
    Retention(Option<i64>),
    /// This inbox is a copy of another.
    Adopted {
        /// That one's owner. The chunks that they have merged count, if they are here by now.
        owner: Signer,
        /// The [digests](crate::SignedNote::digest) of the notes that count as this owner's.
        notes: Vec<Hash>,
    },
}
