//! How a sender names what it sends, so that it can ask a store what is there already.
//!
//! A [`Mark`] is a hash of origin and content under the sender's secret. A record's id is a hash of
//! its mark and its inbox. The mark travels in the sealed header, so an owner who copies a record
//! to another inbox gives it the id that its sender will look for there.

use std::fmt;
use std::sync::{Arc, OnceLock};

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::{CryptoRng, Error, Identity, InboxId, Preamble, RecordId, StreamHasher};
use zeroize::Zeroizing;

/// The secret that a sender keeps between runs, so that it stores nothing twice.
///
/// It decrypts nothing. Whoever has it can test whether this sender stored a guessed file, and can
/// write notes in the sender's name.
#[derive(Clone)]
pub struct SenderSecret {
    bytes: Zeroizing<[u8; 32]>,
    /// It takes a key generation to derive, so that is done once, and only if it is needed.
    identity: Arc<OnceLock<(Identity, Signer)>>,
}

impl SenderSecret {
    /// A new secret, which recognises nothing that was stored before.
    pub fn generate(rng: &mut dyn CryptoRng) -> Self {
        let mut bytes = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *bytes);
        Self::from_bytes(bytes)
    }

    /// The secret that [`as_bytes`](Self::as_bytes) gave.
    pub fn from_bytes(bytes: Zeroizing<[u8; 32]>) -> Self {
        Self { bytes, identity: Arc::default() }
    }

    /// What to keep between runs.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.bytes
    }

    /// Starts a mark. The label says what kind of thing it names; its content follows.
    pub fn marker(&self, label: &str, origin: impl BorshSerialize) -> Marker {
        let mut hasher = StreamHasher::new(blake3::Hasher::new_keyed(&self.bytes));
        borsh::to_writer(&mut hasher, &(label, origin)).expect("a hash takes every write");
        Marker(hasher)
    }

    /// The key that signs this sender's notes.
    pub fn identity(&self) -> &Identity {
        &self.derived().0
    }

    /// The name of that key, to which this sender's records commit.
    pub fn signer(&self) -> Signer {
        self.derived().1
    }

    fn derived(&self) -> &(Identity, Signer) {
        self.identity.get_or_init(|| {
            let seed = Zeroizing::new(self.marker("lattice-peks 2 sender identity", ()).mark().0);
            let identity = Identity::new(&seed);
            let signer = Signer::from(identity.inbox());
            (identity, signer)
        })
    }
}

impl fmt::Debug for SenderSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SenderSecret(..)")
    }
}

/// Names the writer of a note: the hash of the key that verifies it. An owner's is their inbox id.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub struct Signer(pub(crate) [u8; 32]);

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        InboxId::from_bytes(self.0).fmt(f)
    }
}

impl From<InboxId> for Signer {
    fn from(inbox: InboxId) -> Self {
        Self(*inbox.as_bytes())
    }
}

/// A [`Mark`] under construction.
#[derive(Clone)]
pub struct Marker(StreamHasher);

impl Marker {
    /// Adds content.
    pub fn update(&mut self, content: &[u8]) -> &mut Self {
        self.0.update(content);
        self
    }

    /// The mark of the content so far.
    pub fn mark(&self) -> Mark {
        Mark(self.0.finalize().into())
    }
}

/// A name that only a sender and its recipients know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Mark(pub(crate) [u8; 32]);

impl Mark {
    /// The mark of an event, which equals no other whatever its content.
    pub fn random(rng: &mut dyn CryptoRng) -> Self {
        let mut bytes = [0; 32];
        rng.fill_bytes(&mut bytes);
        Self(bytes)
    }

    /// Enough of it to notice an accident.
    pub fn prefix(&self) -> [u8; 8] {
        std::array::from_fn(|i| self.0[i])
    }

    /// The id of the record with this mark in an inbox.
    pub fn id(&self, inbox: InboxId) -> RecordId {
        let input = [&b"lattice-peks 1 record id"[..], inbox.as_bytes()].concat();
        let hash = blake3::keyed_hash(&self.0, &input);
        RecordId::from_bytes(std::array::from_fn(|i| hash.as_bytes()[i]))
    }

    /// Refuses a record that claims this mark and has another id. Its copy or its replacement would
    /// take the place of the record that truly has the mark.
    pub(crate) fn check_id(&self, preamble: &Preamble) -> Result<(), Error> {
        if self.id(preamble.inbox) == preamble.id { Ok(()) } else { Err(Error::Altered) }
    }

    /// A keyword that stands for this mark in one role. No term of a query begins as it does.
    pub fn keyword(&self, role: Role) -> Vec<u8> {
        [&[role as u8][..], &self.0].concat()
    }
}

impl fmt::Debug for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mark(..)")
    }
}

/// What a mark in a keyword is to the chunk of a log that holds the keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The first chunk of its log.
    Root = 0xf0,
    /// What it comes after.
    After = 0xf1,
}
