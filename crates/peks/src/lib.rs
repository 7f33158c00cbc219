//! An encrypted inbox that a server can search and cannot read.
//!
//! A [`Sender`] puts mail, files and logs into an inbox with its public key. The [`Owner`] searches
//! and reads them with the secret key. The inbox is at a [`Place`]: a local folder or a server.
//!
//! ```
#![doc = include_str!("../examples/inbox.rs")]
//! ```
//!
//! A search at a server goes through a private index on this device, which the first search builds,
//! so the server learns nothing of the query. [`Route`] has the rule, and the other ways.
//!
//! Every call blocks, so an async program makes it through `spawn_blocking`, as the example
//! `service` does. All randomness comes from the operating system.
//!
//! To keep an inbox somewhere else, implement [`Store`] and give it to [`Sender::over`] and
//! [`Owner::over`]. To bring your own keywords or generator, use the `peks-record` crate alone.
//!
//! # Features
//!
//! All are on by default. A program that only sends to a server builds much faster without them.
//!
//! - `extract` finds the words in documents and archives. For PDFs, office files and Outlook's mail,
//!   a program must also call `enable_parsers`.
//! - `local` gives `Place::folder`, and links SQLite.
//! - `index` gives the private index, and links tantivy.
//! - `imap` gives `Sender::put_imap` and the `Bridge` for mail clients, and with them `index`.

#![forbid(unsafe_code)]

mod best;
mod checked;
mod device;
mod device_key;
mod error;
mod follow;
mod gateway;
mod keyfile;
mod log;
mod own;
mod owners;
mod place;
mod retry;
mod sealed_file;
mod secret;
mod send;
mod tee;
mod watch;

pub use best::BestHits;
pub use device::Device;
pub use device_key::{DeviceKey, DeviceServer};
pub use error::Error;
pub use follow::{FollowOptions, Notice};
pub use gateway::Gateway;
pub use jiff::Timestamp;
pub use keyfile::{
    create_key_files, read_public_key, read_secret_key, read_trapdoor, rewrite_secret_key,
};
#[cfg(feature = "index")]
pub use own::IndexStatus;
pub use own::{
    Audit, AuditedLog, Batches, Best, Counted, Enrolment, Exporter, File, Files, Finding,
    FindingKind, Found, Grant, Hit, IndexEvent, Owner, OwnerOptions, Record, Route, SearchOptions,
    Thread, Threads, Tidied, Upgrade, VerifyOptions, trapdoor, verify_proof,
};
#[cfg(feature = "imap")]
pub use own::{Bridge, BridgeOptions};
pub use owners::Owners;
pub use peks_client::{GrantPage, GrantPages, Match, Options as ServerOptions, Uncovered};
#[cfg(feature = "imap")]
pub use peks_imap::source::{Credential, Error as ImapError};
pub use peks_record::{
    Error as RecordError, InboxId, KeyOptions, Month, PublicKey, RecordId, SecretKey, Suite,
    Trapdoor, os_rng,
};
pub use peks_seal::SenderSecret;
pub use peks_store::{Cursor, Error as StoreError, Presence, Store};
pub use peks_text::{
    Clock, Date, Description, Encoding, Facts, Flag, Flags, Format, Inexact, MailFacts, ParseError,
    Placement, Provenance, Query, Rules, State, Tag, TimeFormat, Unindexed, Zone, field_of, mail,
};
pub use place::Place;
pub use retry::with_retries;
pub use secret::read_or_create_secret;
#[cfg(feature = "extract")]
pub use send::extract::enable_parsers;
#[cfg(feature = "imap")]
pub use send::imap::ImapSource;
pub use send::{Event, Item, PutOptions, Report, Sender, encrypt, put_sealed};
pub use tee::tee;
pub use watch::{Bookmark, Watch, WatchNotice};
pub use zeroize::Zeroizing;
