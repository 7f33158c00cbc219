//! Public-key encryption with keyword search (PEKS) from learning with errors.
//!
//! This is the scheme in section 3.2 of Behnia, Ozmen and Yavuz, *Lattice-Based Public Key
//! Searchable Encryption from Experimental Perspectives*, built on the IBE of Agrawal, Boneh and
//! Boyen. Its argument needs neither NTRU nor a random oracle for keywords. The price is 395 kB a
//! keyword, so it suits a few chosen keywords for each document.
//!
//! ```
//! use lwe_peks::{Keyword, LweRing, Scheme};
//!
//! let mut rng = rand_core::UnwrapErr(getrandom::SysRng);
//! let (public, secret) = LweRing::keygen(&mut rng);
//!
//! // A keyword is 32 bytes, such as the hash of a word.
//! let urgent = Keyword::new([1; 32]);
//! let invoice = Keyword::new([2; 32]);
//! let mut ciphertext = Vec::new();
//! LweRing::peks(&public, &[urgent.clone()], &mut rng, &mut ciphertext);
//!
//! // The owner makes trapdoors, and a server tests them.
//! assert!(LweRing::test(&LweRing::trapdoor(&secret, &urgent, &mut rng)?, &ciphertext)?);
//! assert!(!LweRing::test(&LweRing::trapdoor(&secret, &invoice, &mut rng)?, &ciphertext)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Security
//!
//! The paper's parameters cannot decrypt. [`LweRing`] is our own ring form of its scheme, with a
//! sketch of a proof and no outside review. [`insecure::LweStudy`] keeps the printed algorithms, at
//! a size for reading and not for use. As in every PEKS, whoever holds both the public key and a
//! trapdoor can find the keyword by guessing.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod gadget;
mod keys;
mod matrix;
mod parameters;
mod ring;
mod scheme;
mod study;
#[cfg(test)]
mod tests;
mod trapdoor;

pub use keys::{PublicKey, SecretKey};
pub use parameters::Parameters;
pub use peks_core::{DecodeError, Encoding, Keyword, Scheme};
pub use ring::Ring;
pub use scheme::Lwe;
pub use trapdoor::Trapdoor;

/// The suite `lwe-ring`.
pub type LweRing = Lwe<Ring>;

/// The scheme over plain matrices, in a dimension that gives no security at all.
pub mod insecure {
    pub use crate::study::Study;

    /// The paper's PEKS and Test, as printed.
    pub type LweStudy = crate::Lwe<Study>;
}

/// Implements a `Debug` that shows a value's parameter set and none of its contents.
macro_rules! opaque_debug {
    ($name:ident) => {
        impl<P: Parameters> core::fmt::Debug for $name<P> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "{}<{}>(..)", stringify!($name), P::INFO.name)
            }
        }
    };
}
use opaque_debug;
