//! The gRPC protocol of lattice-peks, and all that its client and server must agree on.
//!
//! [`v1`] is generated from `proto/peks/v1`. Its messages convert to and from the types of
//! `peks-store`: `From` to send one, and `TryFrom`, which checks it, to receive one.
//!
//! This crate is internal to lattice-peks, and its API may change in any release. Only the
//! protocol itself is stable.
//!
//! ```
//! use peks_proto::v1::SearchRequest;
//! use peks_record::InboxId;
//! use peks_store::Search;
//!
//! let inbox = InboxId::from_bytes([7; 32]);
//! let message = SearchRequest::from(&Search::everything(inbox));
//! assert_eq!(Search::try_from(message)?.inbox, inbox);
//! # Ok::<(), peks_store::Error>(())
//! ```

#![forbid(unsafe_code)]

mod address_lock;
pub mod bearer;
pub mod changes;
mod convert;
pub mod field;
mod name;
pub mod pieces;
pub mod proof;
mod socket;
pub mod status;
mod traffic;

use std::time::Duration;

pub use address_lock::AddressLock;
pub use name::{Pin, ServerName};
pub use socket::Socket;
pub use traffic::{FLOOR, Traffic};

/// The generated messages and clients, and with the feature `server` the services.
#[allow(missing_docs, unreachable_pub)]
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/peks.v1.rs"));
}

/// The encoded descriptors of [`v1`], for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The metadata in which every answer names the newest format of records that its server takes.
/// A server that takes only version 1 sends none.
pub const RECORD_VERSION_KEY: &str = "peks-record-version";
/// The most ids that one request names, and the most records that one call replaces.
pub const MAX_IDS: usize = 10_000;
/// The most bytes that a grant's search may take, nearly all of them trapdoors.
pub const MAX_GRANT_LEN: usize = 900 << 10;
/// The size of the pieces in which uploads and bodies travel.
pub const PIECE_LEN: usize = 256 << 10;
/// A ping waits behind the data, so it must not time out. It only makes a quiet peer say something.
pub const NO_PING_TIMEOUT: Duration = Duration::from_hours(365 * 24);

macro_rules! debug_without_contents {
    ($($message:ident)*) => {$(
        impl std::fmt::Debug for v1::$message {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($message)).finish_non_exhaustive()
            }
        }
    )*};
}

debug_without_contents!(CreateGrantRequest CreateGrantResponse OwnerProof TrapdoorList);
