//! Every hash of this crate, each BLAKE3 under its own label.

use std::sync::LazyLock;

use peks_core::Keyword;
use zeroize::Zeroizing;

use crate::hasher::StreamHasher;
use crate::{Fingerprint, InboxId, Month, Preamble};

pub(crate) type Key = Zeroizing<[u8; 32]>;

/// Hashes parts of which all but the last have a fixed length.
fn hash(label: &str, parts: &[&[u8]]) -> Key {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(label));
    for part in parts {
        hasher.update(part);
    }
    Zeroizing::new(hasher.finalize().into())
}

/// The X-Wing decapsulation key of a secret key.
pub(crate) fn kem_seed(seed: &[u8; 32]) -> Key {
    hash("lattice-peks 1 kem seed", &[seed])
}

/// The ML-DSA seed of a secret key.
pub(crate) fn signing_seed(seed: &[u8; 32]) -> Key {
    hash("lattice-peks 1 signing seed", &[seed])
}

/// The key of the owner's private index.
pub(crate) fn index_key(seed: &[u8; 32]) -> Key {
    hash("lattice-peks 2 index key", &[seed])
}

pub(crate) fn inbox(verifying_key: &[u8]) -> InboxId {
    InboxId::from_bytes(*hash("lattice-peks 1 inbox", &[verifying_key]))
}

pub(crate) fn fingerprint(public_key: &[u8]) -> Fingerprint {
    let digest = hash("lattice-peks 1 fingerprint", &[public_key]);
    Fingerprint::from_bytes(std::array::from_fn(|i| digest[i]))
}

/// What a scheme encrypts for a keyword. It is hashed again if it is bound to a month.
pub(crate) fn keyword(word: &[u8], month: Option<Month>) -> Keyword {
    static LABEL: LazyLock<Key> = LazyLock::new(|| hash("lattice-peks 1 keyword", &[]));
    let digest = Zeroizing::new(blake3::keyed_hash(&LABEL, word));
    Keyword::new(match month {
        None => *digest.as_bytes(),
        Some(_) => {
            *hash("lattice-peks 1 monthly keyword", &[&Month::encode(month), digest.as_bytes()])
        }
    })
}

/// What ties a record's keyword ciphertexts to its header.
pub(crate) fn keywords_digest(ciphertext: &[u8]) -> [u8; 32] {
    *hash("lattice-peks 1 keyword ciphertexts", &[ciphertext])
}

/// Starts the hash of a body. It has no key, so that equal bodies are known as one.
pub(crate) fn body_hasher() -> StreamHasher {
    static LABELLED: LazyLock<blake3::Hasher> =
        LazyLock::new(|| blake3::Hasher::new_derive_key("lattice-peks 2 body"));
    StreamHasher::new(LABELLED.clone())
}

/// The hash that a header states of this body.
pub fn hash_of_body(body: &[u8]) -> [u8; 32] {
    let mut hasher = body_hasher();
    hasher.update(body);
    hasher.finalize().into()
}

/// The hash that a header states of this text part.
pub fn hash_of_text(text: &[u8]) -> [u8; 32] {
    let mut hasher = text_hasher();
    hasher.update(text);
    hasher.finalize().into()
}

/// Starts the hash of a text part.
pub(crate) fn text_hasher() -> StreamHasher {
    StreamHasher::new(blake3::Hasher::new_derive_key("lattice-peks 2 text"))
}

/// The preamble's version byte fixes its length.
pub(crate) fn envelope_digest(preamble: &Preamble, header: &[u8]) -> [u8; 32] {
    *hash("lattice-peks 2 envelope", &[&preamble.to_bytes(), header])
}

/// The keys of one record. They depend on its whole preamble, which binds the parts together.
pub(crate) struct RecordKeys {
    pub(crate) body: Key,
    pub(crate) header: Key,
    digests: Key,
    root: Key,
}

impl RecordKeys {
    pub(crate) fn new(shared_secret: &[u8], preamble: &Preamble) -> Self {
        let root = hash("lattice-peks 1 record", &[shared_secret, &preamble.to_bytes()]);
        Self {
            body: hash("lattice-peks 1 body key", &[&*root]),
            header: hash("lattice-peks 1 header key", &[&*root]),
            digests: hash("lattice-peks 1 digest key", &[&*root]),
            root,
        }
    }

    /// The key of the text part. Most records have none, so it is derived when it is asked for.
    pub(crate) fn text(&self) -> Key {
        hash("lattice-peks 2 text key", &[&*self.root])
    }

    /// A keyword's secret rank within this record. Its top half is the digest in the header.
    pub(crate) fn rank(&self, word: &[u8]) -> u128 {
        let digest = blake3::keyed_hash(&self.digests, word);
        u128::from_be_bytes(std::array::from_fn(|i| digest.as_bytes()[i]))
    }
}

/// The digest by which a header lists the keyword of that rank.
pub(crate) fn digest_of(rank: u128) -> u64 {
    (rank >> 64) as u64
}
