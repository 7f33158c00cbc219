//! The connection to a cluster: its shards, and its table of keys and values.

use std::fmt;
use std::sync::Arc;

use async_nats::Client;
use async_nats::jetstream::{self, kv};
use peks_record::{RecordId, os_rng, rand_core::Rng};
use peks_store::Error;
use tokio::runtime::{self, Runtime};

use crate::log::{ATTEMPT, Log, Swap, position};
use crate::retry::retry;
use crate::room::Room;
use crate::shard::Shard;
use crate::stamps::Stamps;
use crate::{Options, decode, encode};

const DEFAULT_SHARDS: u8 = 8;
/// The subjects of the bucket `peks` begin so.
const KEYS: &str = "$KV.peks.";
/// A new value of more bytes than this, as a grant is, needs room like a record.
const SMALL_VALUE_LEN: usize = 1024;

/// A connection to a cluster. Clones share it.
///
/// Every call blocks, so make none from asynchronous code.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) client: Client,
    pub(crate) shards: Vec<Shard>,
    /// What cursors and caches name, so that those of another cluster are never misread.
    pub(crate) identity: u64,
    pub(crate) table: Log,
    pub(crate) room: Room,
    pub(crate) stamps: Stamps,
    /// Only dropping takes it.
    runtime: Option<Runtime>,
}

impl Cluster {
    /// Connects, and makes the streams and the bucket if they are not there.
    pub fn connect(options: &Options) -> Result<Self, Error> {
        if options.shards == Some(0) {
            return Err(Error::Invalid("a cluster has at least one shard".into()));
        }
        let runtime = runtime::Builder::new_multi_thread()
            .thread_name("peks-cluster")
            .enable_all()
            .build()?;
        let (client, table, identity, shards, room) = runtime.block_on(async {
            let client = options.connect().await?;
            let mut context = jetstream::new(client.clone());
            context.set_timeout(ATTEMPT);
            let name = "the key-value store";
            let replicas = options.replicas.unwrap_or(3);
            let bucket =
                kv::Config { bucket: "peks".into(), num_replicas: replicas, ..Default::default() };
            retry(name, || async {
                match context.get_key_value(&bucket.bucket).await {
                    Err(_) => context.create_key_value(bucket.clone()).await,
                    Ok(existing) => Ok(existing),
                }
            })
            .await?;
            let table = Log::open(&context, "KV_peks", name.into()).await?;

            let count: u8 =
                get_or_insert(&table, "shards", options.shards.unwrap_or(DEFAULT_SHARDS)).await?;
            if options.shards.is_some_and(|wanted| wanted != count) {
                return Err(Error::Invalid(format!(
                    "the cluster has {count} shards, which cannot change"
                )));
            }
            let identity = get_or_insert(&table, "identity", os_rng().next_u64()).await?;
            let shards = (0..count.into()).map(|number| Shard::open(&context, number, replicas));
            let shards = futures_util::future::try_join_all(shards).await?;
            Ok((client, table, identity, shards, Room::new(context, replicas)))
        })?;
        let stamps = Stamps::default();
        let runtime = Some(runtime);
        Ok(Self(Arc::new(Shared { client, shards, identity, table, room, stamps, runtime })))
    }

    /// The latest value of a key: words of letters and digits, joined by dots.
    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        let last = self.wait(self.0.table.last(&format!("{KEYS}{key}")))?;
        Ok(last.map(|message| message.payload.into()).filter(|value: &Vec<u8>| !value.is_empty()))
    }

    /// The keys that begin with `prefix` and a dot.
    pub fn keys(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let subjects = self.wait(self.0.table.subjects(&format!("{KEYS}{prefix}.>")))?;
        Ok(subjects
            .iter()
            .filter_map(|subject| subject.strip_prefix(KEYS))
            .map(String::from)
            .collect())
    }

    /// Changes a key's value atomically. `None` is no value, and `change` may be called again.
    pub fn update(
        &self,
        key: &str,
        change: impl Fn(Option<&[u8]>) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<(), Error> {
        let table = &self.0.table;
        let subject = format!("{KEYS}{key}");
        let mut last = self.wait(table.last(&subject))?;
        loop {
            let old =
                last.as_ref().map(|message| &message.payload[..]).filter(|old| !old.is_empty());
            let Some(new) = change(old)? else {
                return self.wait(table.purge(&subject, position(&last)));
            };
            let is_large = old.is_none() && new.len() > SMALL_VALUE_LEN;
            let _permit = is_large.then(|| self.admit(new.len())).transpose()?;
            match self.wait(table.swap(&subject, position(&last), &new.into()))? {
                Swap::Done => return Ok(()),
                Swap::Lost(other) => last = other,
            }
        }
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        self.0.runtime.as_ref().expect("only dropping takes the runtime")
    }

    /// Blocks on a future. It is never made to yield, so what it sends goes out in order.
    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime().block_on(tokio::task::coop::unconstrained(future))
    }

    /// The shard of a record. Each has one range of ids, and ids are uniform.
    pub(crate) fn shard_of(&self, id: RecordId) -> &Shard {
        let &[high, low, ..] = id.as_bytes();
        &self.0.shards[(usize::from(u16::from_be_bytes([high, low])) * self.0.shards.len()) >> 16]
    }
}

/// The value of a key that never changes. The first node to propose one wins.
async fn get_or_insert<T>(table: &Log, key: &str, proposal: T) -> Result<T, Error>
where
    T: borsh::BorshSerialize + borsh::BorshDeserialize,
{
    let subject = format!("{KEYS}{key}");
    let mut expected = 0;
    while let Swap::Lost(last) = table.swap(&subject, expected, &encode(&proposal)).await? {
        match last {
            Some(message) if !message.payload.is_empty() => return decode(&message.payload),
            // An operator's deletion leaves an empty message.
            deleted => expected = position(&deleted),
        }
    }
    Ok(proposal)
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("shards", &self.0.shards.len()).finish_non_exhaustive()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
