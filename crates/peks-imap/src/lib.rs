//! IMAP both ways: a [`source`] that reads an account, and a [`bridge`] that serves an archive to
//! mail clients. `imap-codec` reads and writes the protocol for both. Nothing here knows of keys or
//! records.
//!
//! This crate is internal to lattice-peks. Apart from the types that `peks` re-exports, its API may
//! change in any release.

#![forbid(unsafe_code)]

pub mod bridge;
mod convert;
pub mod source;
mod wire;

/// The most bytes in a mail that comes by IMAP, from either side. It is held in memory.
pub const MAX_MAIL_LEN: u32 = 256 << 20;
