//! Public-key encryption that carries its message in the error term of a ring-LWE sample, after
//! El Bansarkhani and Buchmann, "High Performance Lattice-based CCA-secure Encryption".
//!
//! ```
//! use alwe_pke::{Alwe1024, SecretKey, rand_core::UnwrapErr};
//!
//! let rng = &mut UnwrapErr(getrandom::SysRng);
//! let key = SecretKey::<Alwe1024>::generate(rng);
//! let mut ciphertext = key.public_key().encrypt(b"attack at dawn", rng);
//! assert_eq!(*key.decrypt(&ciphertext)?, b"attack at dawn");
//!
//! ciphertext[100] ^= 1;
//! assert!(key.decrypt(&ciphertext).is_err());
//! # Ok::<(), alwe_pke::DecryptError>(())
//! ```
//!
//! A message may have any length; [`Encryptor`] and [`Decryptor`] take it in pieces. Keys turn
//! into bytes through [`Encoding`]. The paper's own parameter sets are in [`insecure`].
//!
//! The paper's scheme is malleable, so this one authenticates each block of its ciphertext. That
//! addition, and the parameters of [`Alwe1024`], have had no outside review.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod embed;
pub mod insecure;
mod key;
mod params;
mod session;
#[cfg(test)]
mod statistics;
mod stream;
mod trapdoor;

pub use key::{PublicKey, SecretKey};
pub use params::{Alwe1024, Alwe1024Uniform, Alwe1024Wide, ParameterSet};
pub use peks_core::{DecodeError, Encoding, Info};
pub use rand_core;
pub use stream::{DecryptError, Decryptor, Encryptor};
