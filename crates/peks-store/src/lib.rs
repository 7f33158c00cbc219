//! What every store offers. A store keeps sealed records and tests them, and holds no key.
//!
//! A folder (`peks-local`), a server (`peks-client`) and a cluster (`peks-cluster`) each implement
//! [`Store`]. Implement it yourself to keep an inbox elsewhere, and check the result with the
//! feature `testing`.

#![forbid(unsafe_code)]

mod changes;
mod error;
mod interface;
mod search;
#[cfg(feature = "testing")]
pub mod testing;

pub use changes::{Change, ChangePage, ChangePages, Changes};
pub use error::Error;
pub use interface::{IfDeleted, Presence, Replacement, Store, Summary};
pub use search::{Condition, Cursor, Hit, Page, Pages, Search};
