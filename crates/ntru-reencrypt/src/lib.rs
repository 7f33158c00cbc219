//! Proxy re-encryption: a proxy that holds no secret key turns a ciphertext for one key into a
//! ciphertext for another, and learns nothing of the message.
//!
//! ```
//! use ntru_reencrypt::{Rlwe, Scheme, rand_core::UnwrapErr};
//!
//! let rng = &mut UnwrapErr(getrandom::SysRng);
//! let a = Rlwe::keygen(rng);
//! let b = Rlwe::keygen(rng);
//! let for_a = Rlwe::encrypt(Rlwe::public_key(&a), &[7; 32], rng);
//!
//! let a_to_b = Rlwe::rekey(&a, Rlwe::public_key(&b), rng); // A gives this to the proxy
//! let for_b = Rlwe::reencrypt(&a_to_b, &for_a, rng)?;
//! assert_eq!(*Rlwe::decrypt(&b, &for_b), [7; 32]);
//! # Ok::<(), ntru_reencrypt::HopLimit>(())
//! ```
//!
//! [`Rlwe`] is the scheme to use. The two schemes of Nuñez, Agudo and Lopez, "NTRUReEncrypt: An
//! Efficient Proxy Re-Encryption Scheme Based on NTRU", are broken or weak, and are in [`insecure`].
//! Everything turns into bytes through [`Encoding`].
//!
//! # What no scheme here resists
//!
//! - **Crafted ciphertexts.** Sixteen of them, re-encrypted for B, give B the key of A. A proxy
//!   must take ciphertexts from trusted senders only.
//! - **Collusion.** The proxy and B together can compute A's key.
//! - **Chosen ciphertexts.** A wrong key or a changed ciphertext gives a wrong message, not an
//!   error. Use the message as the key of an authenticated cipher, and tell no sender of failures.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(test)]
extern crate std;

pub mod insecure;
pub mod rlwe;

use lattice_arith::pack;
pub use peks_core::{DecodeError, Encoding, Info};
pub use rand_core;
use rand_core::CryptoRng;
pub use rlwe::Rlwe;
use zeroize::Zeroizing;

/// What is encrypted: usually the key of a symmetric cipher.
pub type Message = [u8; 32];

/// A proxy re-encryption scheme at one parameter set.
///
/// Schemes differ in how a re-encryption key is made: see [`Rlwe::rekey`] and
/// [`insecure::SecretKey::offer`]. Neither way brings two secret keys together.
pub trait Scheme: 'static {
    /// Its name and estimated security.
    const INFO: Info;
    /// How often one ciphertext may be re-encrypted. Each hop adds noise.
    const MAX_HOPS: u16;

    /// What senders encrypt to.
    type PublicKey: Encoding + Clone + Send + Sync;
    /// What decrypts and delegates. It holds its public key.
    type SecretKey: Encoding + Send + Sync;
    /// What a proxy needs to re-encrypt from one key to another. Keep it from the recipient.
    type ReKey: Encoding + Send + Sync;
    /// An encrypted message, with its count of hops.
    type Ciphertext: Encoding + Clone + Send + Sync;

    /// Makes a key pair.
    fn keygen(rng: &mut dyn CryptoRng) -> Self::SecretKey;

    /// The key to give to senders.
    fn public_key(key: &Self::SecretKey) -> &Self::PublicKey;

    /// Encrypts a message.
    fn encrypt(
        key: &Self::PublicKey,
        message: &Message,
        rng: &mut dyn CryptoRng,
    ) -> Self::Ciphertext;

    /// Turns a ciphertext for the delegator into one for the delegate.
    fn reencrypt(
        key: &Self::ReKey,
        ciphertext: &Self::Ciphertext,
        rng: &mut dyn CryptoRng,
    ) -> Result<Self::Ciphertext, HopLimit>;

    /// Decrypts. With the wrong key, the result is a wrong message.
    fn decrypt(key: &Self::SecretKey, ciphertext: &Self::Ciphertext) -> Zeroizing<Message>;

    /// How often a ciphertext says that it has been re-encrypted.
    fn hops(ciphertext: &Self::Ciphertext) -> u16;
}

/// One more hop could make a ciphertext undecryptable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "it has reached its scheme's limit of re-encryptions ({limit}); \
     have its holder decrypt it and encrypt it afresh"
)]
#[non_exhaustive]
pub struct HopLimit {
    /// The scheme's [`MAX_HOPS`](Scheme::MAX_HOPS).
    pub limit: u16,
}

const MESSAGE_BITS: usize = 256;
const HOPS_LEN: usize = 2;

fn next_hop(hops: u16, limit: u16) -> Result<u16, HopLimit> {
    if hops < limit { Ok(hops + 1) } else { Err(HopLimit { limit }) }
}

/// Splits the count of hops from the front of an encoded ciphertext.
fn split_hops(bytes: &[u8], limit: u16) -> Result<(u16, &[u8]), DecodeError> {
    let (hops, rest) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
    let hops = u16::from_le_bytes(*hops);
    if hops <= limit { Ok((hops, rest)) } else { Err(DecodeError::Range) }
}

fn check_len<T: Encoding>(bytes: &[u8]) -> Result<(), DecodeError> {
    if bytes.len() == T::LEN { Ok(()) } else { Err(DecodeError::Length) }
}

fn decode_error(error: pack::Error) -> DecodeError {
    if error == pack::Error::Length { DecodeError::Length } else { DecodeError::Range }
}

/// The bits of a message, low bit first.
fn bits(message: &Message) -> impl Iterator<Item = u8> {
    (0..MESSAGE_BITS).map(|i| message[i / 8] >> (i % 8) & 1)
}

fn from_bits(bits: impl Iterator<Item = u8>) -> Zeroizing<Message> {
    let mut message = Zeroizing::new([0; 32]);
    for (i, bit) in bits.take(MESSAGE_BITS).enumerate() {
        message[i / 8] |= bit << (i % 8);
    }
    message
}

/// Implements a `Debug` that shows only a type's name.
macro_rules! opaque_debug {
    ($($name:ident $(<$set:ident: $bound:ident>)?),*) => {$(
        impl$(<$set: $bound>)? core::fmt::Debug for $name$(<$set>)? {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str(concat!(stringify!($name), "(..)"))
            }
        }
    )*};
}
use opaque_debug;

#[cfg(test)]
mod testing {
    use lattice_arith::{Coins, stats::sigma};

    pub(crate) fn coins(seed: u8) -> Coins {
        Coins::new(&[seed; 32])
    }

    #[track_caller]
    pub(crate) fn assert_sigma(values: &[i64], expected: f64, tolerance: f64) {
        let found = sigma(values.iter().map(|&x| x as f64));
        assert!((found / expected - 1.0).abs() < tolerance, "sigma {found}, not {expected}");
    }
}
