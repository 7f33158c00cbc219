//! How a sender names what it sends, so that it can ask a store what is there already.
//!
//! A [`Mark`] is a hash of origin and content under the sender's secret. A record's id is a hash of
//! its mark and its inbox. The mark travels in the sealed header, so an owner who copies a record
//! to another inbox gives it the id that its sender will look for there.

use std::fmt;
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::{Access, Output, armor, versioned};
use peks_record::rand_core::Rng;
use peks_record::{InboxId, RecordId, os_rng};
use zeroize::Zeroizing;

use crate::{Error, keyfile};

const KIND: &str = "PEKS SENDER SECRET KEY";
const VERSION: u8 = 1;

/// The secret that a sender keeps between runs, so that it stores nothing twice.
///
/// It decrypts nothing. Whoever has it can test whether this sender stored a guessed file.
#[derive(Clone)]
pub struct SenderSecret(Zeroizing<[u8; 32]>);

impl SenderSecret {
    /// A new secret, which recognises nothing that was stored before.
    pub fn random() -> Self {
        let mut secret = Zeroizing::new([0; 32]);
        os_rng().fill_bytes(&mut *secret);
        Self(secret)
    }

    /// Reads the secret in a file, creating the file and its folder first if need be.
    pub fn load_or_create(path: &Path) -> Result<Self, Error> {
        // Another process may create it at the same moment; then its secret is the one.
        if !path.exists()
            && let Err(error) = Self::random().create(path)
            && !path.exists()
        {
            return Err(error);
        }
        Ok(Self(Zeroizing::new(keyfile::read_versioned(path, KIND, VERSION)?)))
    }

    fn create(&self, path: &Path) -> Result<(), Error> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
        }
        let data = Zeroizing::new(versioned::encode(VERSION, *self.0));
        let text = armor::encode(KIND, "Keep this, or peks put stores everything anew.", &data);
        let file = Output::create(path, Access::Private).map_err(Error::file(path))?;
        keyfile::write(file, path, &text)
    }

    /// Starts a mark. The label says what kind of thing it names; its content follows.
    pub(crate) fn marker(&self, label: &str, origin: impl BorshSerialize) -> Marker {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.0));
        borsh::to_writer(&mut *hasher, &(label, origin)).expect("a hash takes every write");
        Marker(hasher)
    }
}

impl fmt::Debug for SenderSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SenderSecret(..)")
    }
}

/// A [`Mark`] under construction.
#[derive(Clone)]
pub(crate) struct Marker(Zeroizing<blake3::Hasher>);

impl Marker {
    pub(crate) fn update(&mut self, content: &[u8]) -> &mut Self {
        self.0.update(content);
        self
    }

    /// The mark of the content so far.
    pub(crate) fn mark(&self) -> Mark {
        Mark(self.0.finalize().into())
    }
}

/// A name that only a sender and its recipients know.
#[derive(Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) struct Mark([u8; 32]);

impl Mark {
    /// The mark of an event, which equals no other whatever its content.
    pub(crate) fn random() -> Self {
        Self(*SenderSecret::random().0)
    }

    /// Enough of it to notice an accident.
    pub(crate) fn prefix(&self) -> [u8; 8] {
        std::array::from_fn(|i| self.0[i])
    }

    pub(crate) fn id(&self, inbox: InboxId) -> RecordId {
        let input = [&b"lattice-peks 1 record id"[..], inbox.as_bytes()].concat();
        let hash = blake3::keyed_hash(&self.0, &input);
        RecordId::from_bytes(std::array::from_fn(|i| hash.as_bytes()[i]))
    }

    /// A keyword that stands for this mark in one role. No term of a query begins as it does.
    pub(crate) fn keyword(&self, role: Role) -> Vec<u8> {
        [&[role as u8][..], &self.0].concat()
    }
}

/// What a mark in a keyword is to the chunk of a log that holds the keyword.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// The first chunk of its log.
    Root = 0xf0,
    /// What it comes after.
    After = 0xf1,
}
