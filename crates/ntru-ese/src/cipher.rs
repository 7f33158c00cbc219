//! Encrypt and Decrypt: NTRU whose coins are a hash of the public key and the message.

use alloc::vec::Vec;
use core::fmt;

use lattice_arith::ct::{self, Secret};
use lattice_arith::{Coins, hash};
use peks_core::{DecodeError, Encoding};
use subtle::{Choice, ConstantTimeEq, ConstantTimeGreater};
use zeroize::Zeroizing;

use crate::keys::{PublicKey, SecretKey};
use crate::ring::{self, ELEMENT_LEN, N, Q};

/// The most bytes that a keyword may have.
pub const MAX_KEYWORD_LEN: usize = N / 8 - 1;

/// One bit a coefficient: a length byte, the keyword, then zeros.
pub(crate) type Block = [u8; N / 8];

impl PublicKey {
    /// Encrypts a keyword. The same key and keyword always give the same ciphertext.
    pub fn encrypt(&self, keyword: &[u8]) -> Result<Ciphertext, KeywordTooLong> {
        Ok(Ciphertext(ring::encode(&self.encrypt_block(&*pad(keyword)?))))
    }

    /// c = h r + 2e + m.
    pub(crate) fn encrypt_block(&self, block: &Block) -> Secret<u32> {
        // The coins come from the key and the message, which makes encryption deterministic.
        let seed = Zeroizing::new(hash::keyed(&self.digest, "ese v1 coins", &[block]));
        let mut coins = Coins::new(&seed);
        let r = ring::small(&mut coins);
        let mut e = ring::small(&mut coins);
        for (eight, &byte) in e.chunks_exact_mut(8).zip(block) {
            for (bit, x) in eight.iter_mut().enumerate() {
                *x = 2 * *x + (i32::from(byte) >> bit & 1);
            }
        }
        let mut c = ring::transform(&e);
        Q.mul_add(&mut c, &self.h, &ring::transform(&r));
        c
    }
}

impl SecretKey {
    /// Recovers the keyword, refusing whatever [`PublicKey::encrypt`] did not make for this key.
    ///
    /// Its time shows only whether it succeeded and, if so, the keyword's length.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Zeroizing<Vec<u8>>, DecryptError> {
        let c = ring::decode(&ciphertext.0).expect("a ciphertext is checked when it is made");

        // f c = 2 (g r + f e + f' m) + m, which is too small to wrap around q.
        let mut product = c.clone();
        Q.mul(&mut product, &self.f);
        let mut block = Zeroizing::new([0; N / 8]);
        for (byte, eight) in block.iter_mut().zip(ring::coefficients(product).chunks_exact(8)) {
            *byte = eight.iter().rev().fold(0, |byte, x| byte << 1 | (x & 1) as u8);
        }

        // Only a ciphertext that Encrypt would make passes, so a crafted one cannot probe f.
        let again = self.public_key().encrypt_block(&block);
        let difference = again.iter().zip(c.iter()).fold(0, |bits, (a, b)| bits | (a ^ b));
        if !ct::declassify(bool::from(difference.ct_eq(&0) & is_padded(&block))) {
            return Err(DecryptError);
        }
        Ok(Zeroizing::new(block[1..][..ct::declassify(block[0]).into()].to_vec()))
    }
}

pub(crate) fn pad(keyword: &[u8]) -> Result<Zeroizing<Block>, KeywordTooLong> {
    let mut block = Zeroizing::new([0; N / 8]);
    block[1..].get_mut(..keyword.len()).ok_or(KeywordTooLong)?.copy_from_slice(keyword);
    block[0] = keyword.len() as u8;
    Ok(block)
}

fn is_padded(block: &Block) -> Choice {
    let len = block[0];
    let stray = block.iter().zip(0i32..).fold(0, |stray, (&byte, position)| {
        // All ones after the keyword, whose last byte is at position `len`.
        let past_the_end = (i32::from(len) - position) >> 31;
        stray | i32::from(byte) & past_the_end
    });
    stray.ct_eq(&0) & !len.ct_gt(&(MAX_KEYWORD_LEN as u8))
}

/// An encrypted keyword.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ciphertext(pub(crate) Vec<u8>);

impl Ciphertext {
    /// The short name under which a server files it, and by which a query asks for it.
    pub fn tag(&self) -> Tag {
        Tag::of(&self.0)
    }
}

impl Encoding for Ciphertext {
    const LEN: usize = ELEMENT_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(self.0.clone())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        ring::decode(bytes).map(|_| Self(bytes.to_vec()))
    }
}

impl fmt::Debug for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ciphertext").finish_non_exhaustive()
    }
}

/// The digest of a ciphertext.
///
/// Senders can grind tags, so a hash table of them needs a secret hash key, as `HashMap` has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub(crate) [u8; 32]);

impl Tag {
    pub(crate) fn of(ciphertext: &[u8]) -> Self {
        Self(hash::digest("ese v1 tag", &[ciphertext]))
    }
}

/// With the public key, a tag in a log would confirm a guess at what was searched for.
impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tag").finish_non_exhaustive()
    }
}

impl Encoding for Tag {
    const LEN: usize = 32;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(self.0.to_vec())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        bytes.try_into().map(Self).map_err(|_| DecodeError::Length)
    }
}

/// A keyword has more than [`MAX_KEYWORD_LEN`] bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the keyword is longer than {MAX_KEYWORD_LEN} bytes: encrypt a hash of it instead")]
pub struct KeywordTooLong;

/// A ciphertext does not decrypt. It says no more, since the reason would tell of the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the ciphertext is damaged or was made for another key")]
pub struct DecryptError;
