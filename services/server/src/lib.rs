//! The lattice-peks server: it stores and searches records that it cannot read.
//!
//! [`start`] runs one on threads of its own. [`Data`] is what an operator does to its folder, also
//! while it runs. The `peks-server` program is a thin shell around the two.
//!
//! ```
//! use peks_client::{Client, Options};
//! use peks_record::InboxId;
//! use peks_store::{Error, Store};
//!
//! let folder = tempfile::tempdir()?;
//! let server = peks_server::start_on_loopback(folder.path())?;
//!
//! // Only its owner may look into an inbox.
//! let stranger = Client::new(server.url(), Options::default())?;
//! assert!(matches!(stranger.summary(InboxId::from_bytes([7; 32])), Err(Error::Denied(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod access;
mod checksum;
mod clock;
#[cfg(feature = "cluster")]
mod cluster;
mod config;
mod data;
mod duration;
mod engine;
mod listen;
mod metrics;
mod permits;
mod rpc;
mod server;
mod tls;
mod upkeep;

pub use access::token::{Allowance, Token, Tokens};
pub use config::{Config, Limits, Tls};
pub use data::Data;
pub use duration::{parse_duration, parse_lifetime};
#[cfg(feature = "cluster")]
pub use peks_cluster::Options as ClusterOptions;
pub use peks_store::Error;
pub use server::{Handle, start, start_on_loopback};
