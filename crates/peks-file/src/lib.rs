//! The containers that every lattice-peks file is made of.
//!
//! - [`armor`]: keys as text that survives a trip through a mail.
//! - [`stream`]: any amount of data in padded, authenticated frames.
//! - [`Output`]: a file that appears whole or not at all, and never in place of a key.
//! - [`Scratch`]: a temporary copy that puts no plaintext on the disk.
//! - [`WriteBehind`]: keeps the disk busy while a large file is made.
//! - [`versioned`]: a version byte, then a value in Borsh.
//!
//! This crate is internal to lattice-peks, and its API may change in any release.
//!
//! ```
//! use peks_file::stream::{Opener, Sealer};
//! use std::io::{Read, Write};
//!
//! let key = [7; 32]; // never used for a second stream
//! let mut sealer = Sealer::new(&key, Vec::new());
//! sealer.write_all(b"attack at dawn")?;
//! let sealed = sealer.finish()?;
//!
//! let mut text = String::new();
//! Opener::new(&key, &sealed[..]).read_to_string(&mut text)?;
//! assert_eq!(text, "attack at dawn");
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

pub mod armor;
mod behind;
mod output;
mod protected;
mod scratch;
pub mod stream;
pub mod versioned;

pub use behind::WriteBehind;
pub use output::{Access, Output};
pub use protected::spare_input;
pub use scratch::Scratch;
