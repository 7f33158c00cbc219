//! A cluster, as a server's engine and as its table.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use peks_cluster::{Cluster, Node, Options};
use peks_record::InboxId;

use crate::Error;
use crate::access::table::{Change, Table};
use crate::engine::{Engine, Storage};

pub(crate) fn join(options: &Options, caches: &Path) -> Result<Storage, Error> {
    let node =
        Arc::new(Node::start(Cluster::connect(options)?, caches, options.follow.as_deref())?);
    Ok((node.clone(), node))
}

impl Engine for Node {
    fn has_inbox(&self, inbox: InboxId) -> Result<bool, Error> {
        self.has_inbox(inbox)
    }

    fn has_arrivals(&self, within: Range<Timestamp>) -> Result<bool, Error> {
        for replica in self.replicas()? {
            if replica.store().has_arrivals(within.clone())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn expire(&self, within: Range<Timestamp>) -> Result<u64, Error> {
        self.expire(within)
    }

    fn compact_due(&self) -> Result<u64, Error> {
        self.compact_due()
    }

    fn sweep(&self, now: Timestamp) -> Result<(), Error> {
        self.sweep(now)
    }
}

impl Table for Cluster {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.get(key)
    }

    fn keys(&self, prefix: &str) -> Result<Vec<String>, Error> {
        self.keys(prefix)
    }

    fn update(&self, key: &str, change: Change<'_>) -> Result<(), Error> {
        self.update(key, change)
    }
}
