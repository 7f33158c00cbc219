//! A lattice-peks server, as a [`Store`](peks_store::Store).
//!
//! A [`Client`] blocks, like every store. It runs its connection on one thread of its own, so it
//! needs no runtime, and may be used and dropped inside someone else's.
//!
//! ```
//! use peks_client::{Client, Options};
//! use peks_store::Error;
//!
//! // Nothing is sent before the first call.
//! let client = Client::new("http://127.0.0.1:7357", Options::default())?;
//! assert_eq!(client.url(), "http://127.0.0.1:7357");
//!
//! // Only loopback may go without TLS.
//! let plain = Client::new("http://peks.example.org", Options::default());
//! assert!(matches!(plain, Err(Error::Invalid(_))));
//! # Ok::<(), Error>(())
//! ```

#![forbid(unsafe_code)]

mod client;
mod connect;
mod dial;
mod download;
mod file;
mod grant;
mod old_server;
mod options;
mod proxy;
mod store;
mod tls;
mod token;
mod upload;
mod watchdog;

pub use client::Client;
pub use grant::{Grant, GrantPage, GrantPages, Match, Uncovered};
pub use options::Options;
