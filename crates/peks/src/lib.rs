//! An encrypted inbox that a server can search and cannot read.
//!
//! A [`Sender`] puts mail, files and logs into an inbox with its public key. The [`Owner`] searches
//! and reads them with the secret key. The inbox is at a [`Place`]: a local folder or a server.
//!
//! ```
#![doc = include_str!("../examples/inbox.rs")]
//! ```
//!
//! Every call blocks, so an async program makes it through `spawn_blocking`, as the example
//! `service` does. All randomness comes from the operating system.
//!
//! To keep an inbox somewhere else, implement [`Store`] and give it to [`Sender::over`] and
//! [`Owner::over`]. To bring your own keywords or generator, use the `peks-record` crate alone.
//!
//! # Features
//!
//! `local`, which is on by default, gives `Place::folder` and links SQLite. A program that only
//! talks to a server builds faster without it.

#![forbid(unsafe_code)]

mod checked;
mod device;
mod error;
mod follow;
mod gateway;
mod keyfile;
mod log;
mod newest;
mod own;
mod owners;
mod place;
mod retry;
mod secret;
mod send;
mod tee;
mod watch;

pub use device::Device;
pub use error::Error;
pub use follow::{FollowOptions, Notice};
pub use gateway::Gateway;
pub use jiff::Timestamp;
pub use keyfile::{
    create_key_files, read_public_key, read_secret_key, read_trapdoor, rewrite_secret_key,
};
pub use newest::NewestHits;
pub use own::{
    Batches, Exporter, File, Files, Found, Grant, Hit, Owner, Record, SearchOptions, Upgrade,
    trapdoor,
};
pub use owners::Owners;
pub use peks_client::{GrantPage, GrantPages, Match, Options as ServerOptions, Uncovered};
pub use peks_record::{
    Error as RecordError, InboxId, KeyOptions, Month, PublicKey, RecordId, SecretKey, Suite,
    Trapdoor, os_rng,
};
pub use peks_seal::SenderSecret;
pub use peks_store::{Cursor, Error as StoreError, Presence, Store};
pub use peks_text::{
    Date, Description, Encoding, Facts, Format, Inexact, ParseError, Query, Unindexed, mail,
};
pub use place::Place;
pub use retry::with_retries;
pub use secret::read_or_create_secret;
pub use send::{Event, Item, PutOptions, Report, Sender, encrypt, put_sealed};
pub use tee::tee;
pub use watch::{Bookmark, Watch, WatchNotice};
pub use zeroize::Zeroizing;
