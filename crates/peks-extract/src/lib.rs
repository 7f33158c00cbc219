//! The text of PDFs, office files, saved mail and archives.
//!
//! Each module opens one layer of one format, and [`peks_text::extract`] descends through the layers.
//! Every file may be a stranger's. What reads in one pass and in bounded memory runs in the caller's
//! process. Every other parser runs in a child, which holds no key and is stopped at a limit.
//!
//! This crate is internal to lattice-peks, and its API may change in any release.

#![forbid(unsafe_code)]

mod compression;
#[cfg(feature = "documents")]
mod documents;
#[cfg(feature = "samples")]
pub mod samples;

pub use compression::Decompressed;
#[cfg(feature = "documents")]
pub use documents::{InProcess, Parsers, are_enabled, enable, is_archive, mail_in};
