//! The owner's private index of an inbox: an inverted index on the owner's device, sealed on disk.
//!
//! It holds a *row* for each record, which is whatever its caller wants to know of it, and for a
//! document also its words and its content. It talks to no store: the `peks` crate fills it, and
//! finds records in it by their positions. `docs/index.md` describes its files.
//!
//! | Task | Its modules, in the order in which it passes through them |
//! |---|---|
//! | adding a record | `entry`, `prepare`, `writer`, `merge` |
//! | a search | `snapshot`, `criteria`, `phrase`, `matches`, `relevance`, `listing` |
//! | every read and write | `directory`, `manifest`, `sealed` |
//!
//! This crate is internal to lattice-peks, and its API may change in any release.

#![forbid(unsafe_code)]

mod criteria;
mod directory;
mod doc_set;
mod entry;
mod error;
mod folder;
mod listing;
mod manifest;
mod matches;
mod merge;
mod phrase;
mod prepare;
mod relevance;
mod schema;
mod sealed;
mod snapshot;
mod writer;

pub use criteria::Answers;
pub use entry::{Content, Document, Entry, Form};
pub use error::Error;
pub use folder::{Index, Lock};
pub use listing::Listed;
pub use matches::{Matched, Matches};
pub use prepare::Prepared;
pub use snapshot::{Row, Snapshot};
pub use writer::{AddError, Workload, Writer};
