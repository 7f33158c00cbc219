//! A [`Store`](peks_store::Store) on NATS JetStream, which many nodes search together.
//!
//! Records are spread by id over shards, each a replicated stream. A [`Node`] copies some shards
//! into local stores, which are caches, and answers questions about them. Any node takes any call,
//! asks every shard, and merges. The streams' replicas, leaders and failover are left to NATS.
//!
//! This crate is internal to lattice-peks, and its API may change in any release.
//!
//! ```no_run
//! use peks_cluster::{Cluster, Node, Options};
//! use peks_record::InboxId;
//! use peks_store::Store;
//!
//! let options = Options::new("nats://127.0.0.1:4222");
//! let node = Node::start(Cluster::connect(&options)?, "cache".as_ref(), Some(&[0, 1]))?;
//! println!("{} records", node.summary(InboxId::from_bytes([7; 32]))?.records);
//! # Ok::<(), peks_store::Error>(())
//! ```

#![forbid(unsafe_code)]

mod change;
mod cluster;
mod erasures;
mod exchange;
mod feed;
mod log;
mod node;
mod options;
mod question;
mod read;
mod replace;
mod replicator;
mod retry;
mod room;
mod search;
mod shard;
mod stamps;
mod upload;

pub use cluster::Cluster;
pub use node::Node;
pub use options::Options;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::versioned;
use peks_store::Error;

/// The first byte of everything that nodes write for each other, except their questions.
const VERSION: u8 = 1;

fn encode(value: &impl BorshSerialize) -> bytes::Bytes {
    versioned::encode(VERSION, value).into()
}

fn decode<T: BorshDeserialize>(bytes: &[u8]) -> Result<T, Error> {
    versioned::decode(VERSION, bytes).map_err(unreadable)
}

fn unreadable(_: versioned::Error) -> Error {
    let advice = "the cluster holds a message that this node cannot read; upgrade every node";
    Error::Broken(advice.into())
}
