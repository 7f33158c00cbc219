//! The interface of public-key encryption with keyword search (PEKS).
//!
//! A [`Scheme`] has the four algorithms of Boneh, Di Crescenzo, Ostrovsky and Persiano: KeyGen,
//! PEKS, Trapdoor and Test. Here PEKS takes all of a document's keywords at once, and Test (as
//! [`Scheme::scan`]) all of a query's trapdoors, so that a scheme can share work between them.
//!
//! This crate is internal to lattice-peks. Apart from the items that the scheme crates re-export,
//! its API may change in any release.
//!
//! ```
//! use peks_core::{Keyword, Scheme, rand_core::CryptoRng};
//!
//! fn finds_its_keyword<S: Scheme>(rng: &mut dyn CryptoRng) -> bool {
//!     let (public, secret) = S::keygen(rng);
//!     let keyword = Keyword::new([7; 32]);
//!     let mut ciphertext = Vec::new();
//!     S::peks(&public, &[keyword.clone()], rng, &mut ciphertext);
//!     S::trapdoor(&secret, &keyword, rng)
//!         .is_ok_and(|trapdoor| S::test(&trapdoor, &ciphertext) == Ok(true))
//! }
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod info;

use alloc::vec::Vec;
use core::fmt;

use lattice_arith::scan::FletcherSums;
pub use rand_core;
use rand_core::CryptoRng;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

pub use crate::info::{Info, Lwe, Preimage, Problem};

/// A searchable encryption scheme at one parameter set.
///
/// A ciphertext is plain bytes, because a store scans it where it lies. It holds all the keywords
/// of one document.
pub trait Scheme: 'static {
    /// What a user needs to know to choose this scheme.
    const INFO: Info;

    /// Present if the scheme is deterministic, so that a store can look keywords up.
    const INDEX: Option<Index> = None;

    /// What senders encrypt to.
    type PublicKey: Encoding + Send + Sync;
    /// What the owner makes trapdoors with.
    type SecretKey: Encoding + Send + Sync;
    /// What lets its holder recognise one keyword.
    type Trapdoor: Encoding + Send + Sync;

    /// Makes a key pair.
    fn keygen(rng: &mut dyn CryptoRng) -> (Self::PublicKey, Self::SecretKey);

    /// How many keywords a ciphertext appears to hold when it really holds `keywords`.
    fn padded_count(keywords: usize) -> usize {
        keywords
    }

    /// The length in bytes of the ciphertext of that many keywords.
    fn ciphertext_len(keywords: usize) -> usize;

    /// Appends one document's ciphertext to `out`.
    ///
    /// The keywords must be distinct, and in an order that is secret or says nothing. No keywords
    /// give an empty ciphertext.
    fn peks(
        key: &Self::PublicKey,
        keywords: &[Keyword],
        rng: &mut dyn CryptoRng,
        out: &mut Vec<u8>,
    );

    /// Makes the trapdoor of a keyword. A scheme with one trapdoor a keyword ignores `rng`.
    fn trapdoor(
        key: &Self::SecretKey,
        keyword: &Keyword,
        rng: &mut dyn CryptoRng,
    ) -> Result<Self::Trapdoor, TrapdoorError>;

    /// Checks every length and range in a ciphertext, and returns its padded count of keywords.
    fn check(ciphertext: &[u8]) -> Result<usize, DecodeError>;

    /// Finds which of the trapdoors match a keyword of the ciphertext, in one pass over it.
    ///
    /// A store calls this on ciphertexts that lie back to back, so it may prefetch what follows.
    /// Bytes that [`check`](Self::check) refuses give an error or a meaningless answer, never a
    /// panic.
    ///
    /// # Panics
    ///
    /// If there are more than [`Matches::CAPACITY`] trapdoors.
    fn scan(trapdoors: &[Self::Trapdoor], ciphertext: &[u8]) -> Result<Matches, DecodeError>;

    /// Like [`scan`](Self::scan), and adds the ciphertext to a store's checksum. A scheme whose Test
    /// keeps up with memory does both while it waits for the next ciphertext.
    fn scan_and_sum(
        trapdoors: &[Self::Trapdoor],
        ciphertext: &[u8],
        sums: &mut FletcherSums,
    ) -> Result<Matches, DecodeError> {
        sums.add(ciphertext);
        Self::scan(trapdoors, ciphertext)
    }

    /// Says whether a ciphertext of unknown origin holds the trapdoor's keyword.
    fn test(trapdoor: &Self::Trapdoor, ciphertext: &[u8]) -> Result<bool, DecodeError> {
        Self::check(ciphertext)?;
        Ok(Self::scan(core::slice::from_ref(trapdoor), ciphertext)?.contains(0))
    }
}

/// A value with exactly one encoding, of a fixed length.
pub trait Encoding: Sized {
    /// The length of the encoding in bytes.
    const LEN: usize;

    /// Encodes the value.
    fn to_bytes(&self) -> Zeroizing<Vec<u8>>;

    /// Decodes a value, refusing whatever `to_bytes` cannot have written.
    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError>;
}

/// How to look up the ciphertexts of a deterministic scheme.
///
/// Its ciphertext is one entry a keyword, and a trapdoor's encoding is the tag of that entry.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    /// The length of an entry in bytes.
    pub entry_len: usize,
    /// Checks an entry and computes its tag.
    pub tag: fn(&[u8]) -> Result<[u8; 32], DecodeError>,
}

/// A keyword as schemes see it: the digest of what a user searches for. It is secret.
#[derive(Clone, Zeroize, ZeroizeOnDrop)]
pub struct Keyword([u8; 32]);

impl Keyword {
    /// Wraps a digest.
    pub const fn new(digest: [u8; 32]) -> Self {
        Self(digest)
    }

    /// The digest.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Debug for Keyword {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keyword(..)")
    }
}

/// The positions of the trapdoors that matched: bit `i` stands for trapdoor `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matches(pub u64);

impl Matches {
    /// The most trapdoors that one scan takes.
    pub const CAPACITY: usize = 64;

    /// Records a match of the trapdoor at `position`, which must be below [`Self::CAPACITY`].
    #[inline]
    pub fn insert(&mut self, position: usize) {
        assert!(position < Self::CAPACITY, "too many trapdoors for one scan");
        self.0 |= 1 << position;
    }

    /// Whether the trapdoor at `position` matched.
    #[inline]
    pub fn contains(self, position: usize) -> bool {
        position < Self::CAPACITY && self.0 >> position & 1 == 1
    }
}

/// Bytes that encode no key, trapdoor or ciphertext of the scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// There are too few or too many bytes.
    #[error("its length is wrong")]
    Length,
    /// A value lies outside its range.
    #[error("it holds a value out of range")]
    Range,
    /// The values are in range, but do not belong together.
    #[error("its parts do not belong together")]
    Inconsistent,
}

/// A trapdoor failed its own check and was withheld, since a wrong one can reveal the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the trapdoor failed its self-check: the secret key is damaged or this machine is faulty")]
pub struct TrapdoorError;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_hold_the_first_and_last_position() {
        let mut matches = Matches::default();
        matches.insert(0);
        matches.insert(63);
        assert_eq!((0..200).filter(|&i| matches.contains(i)).collect::<Vec<_>>(), [0, 63]);
    }

    #[test]
    fn debug_hides_a_keyword() {
        assert_eq!(alloc::format!("{:?}", Keyword::new([7; 32])), "Keyword(..)");
    }
}
