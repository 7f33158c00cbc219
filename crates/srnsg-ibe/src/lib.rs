//! SRNSG: compact identity-based encryption from Ring-LWE.
//!
//! An authority publishes one key. With it, anyone can encrypt 32 bytes to any name, and the
//! authority gives the name's owner the key that decrypts them.
//!
//! ```
//! use srnsg_ibe::{Ciphertext, Encoding, Nist1, setup};
//!
//! let mut rng = rand_core::UnwrapErr(getrandom::SysRng);
//! let (public, master) = setup::<Nist1>(&mut rng);
//!
//! let message = [42; 32];
//! let sent = public.encrypt(b"billing@example.org", &message, &mut rng).to_bytes();
//!
//! let received = Ciphertext::from_bytes(&sent)?;
//! assert_eq!(*master.extract(b"billing@example.org")?.decrypt(&received)?, message);
//! assert!(master.extract(b"sales@example.org")?.decrypt(&received).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A ciphertext does not show its identity, so the scheme is also searchable: see [`Srnsg`].
//!
//! # Security
//!
//! The scheme resists chosen plaintexts only. Whoever can submit ciphertexts and learn which of
//! them decrypt can work out the user's key, so add a transform such as Fujisaki and Okamoto's
//! where that is possible, over [`UserKey::decrypt_unchecked`]. The integer sampler's error adds
//! up to 2^-34 to an attacker's chance for each identity that a master key serves. This code has had
//! no outside review.
//!
//! Algorithm and table numbers are those of the paper that specifies SRNSG, whose section 4 is
//! *Specification of the Optimized IBE*.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod bch;
mod encrypt;
mod extract;
mod parameters;
mod ring;
mod setup;
mod suite;
#[cfg(test)]
mod tests;

pub use encrypt::{Ciphertext, DecryptError};
pub use extract::{ExtractError, UserKey};
pub use parameters::{Nist1, Nist5, Parameters};
pub use peks_core::{DecodeError, Encoding, Info, Keyword, Scheme};
pub use setup::{MasterKey, PublicKey, setup};
pub use suite::Srnsg;

/// Parameters that can be broken, kept to reproduce the paper's tables.
pub mod insecure {
    pub use crate::parameters::Toy;
}

/// Implements a `Debug` that shows a value's parameter set and none of its contents.
macro_rules! opaque_debug {
    ($name:ident) => {
        impl<P: Parameters> core::fmt::Debug for $name<P> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "{}<{}>(..)", stringify!($name), P::NAME)
            }
        }
    };
}
use opaque_debug;
