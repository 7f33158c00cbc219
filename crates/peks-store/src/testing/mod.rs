//! The behaviour that every [`Store`] must show, and records to try it with.
//!
//! Everything here panics where a store misbehaves.
//!
//! ```
//! # use std::sync::Arc;
//! fn check(store: Arc<dyn peks_store::Store>) {
//!     peks_store::testing::check_behaviour(&|_owner| store.clone());
//! }
//! ```

mod behaviour;

use std::io::{Read, Write};

use peks_record::{
    InboxId, KeyOptions, Month, PublicKey, RecordId, RecordReader, SecretKey, Suite, os_rng,
};

pub use self::behaviour::{Connect, check_behaviour};
use crate::{Condition, Cursor, Error, Hit, IfDeleted, Presence, Search, Store};

/// A new inbox, and both its keys.
#[derive(Debug)]
pub struct Owner {
    /// The secret key.
    pub key: SecretKey,
    public: PublicKey,
}

/// A sealed record.
#[derive(Clone)]
pub struct Sample {
    /// Its name in its inbox.
    pub id: RecordId,
    /// All of it.
    pub bytes: Vec<u8>,
}

/// All the pages of a search.
#[derive(Debug)]
pub struct Found {
    /// The hits, in order.
    pub hits: Vec<Hit>,
    /// The records that could not be judged.
    pub damaged: Vec<RecordId>,
    /// The cursor of the last page.
    pub end: Cursor,
}

impl Owner {
    /// An owner in the suite whose keys are quickest to make.
    pub fn quick() -> Self {
        Self::new(quick_suite())
    }

    /// An owner with a key of this kind, secure or not.
    pub fn new(options: impl Into<KeyOptions>) -> Self {
        let options = options.into().allow_insecure(true);
        SecretKey::generate(options, &mut os_rng()).unwrap().into()
    }

    /// The owner's inbox.
    pub fn inbox(&self) -> InboxId {
        self.key.inbox()
    }

    /// A record with a random id, these keywords and a body of this many bytes.
    pub fn record(&self, keywords: &[&str], body_len: usize) -> Sample {
        self.record_as(RecordId::random(&mut os_rng()), None, keywords, body_len)
    }

    /// A record with a chosen id and month.
    fn record_as(
        &self,
        id: RecordId,
        month: Option<Month>,
        keywords: &[&str],
        body_len: usize,
    ) -> Sample {
        let rng = &mut os_rng();
        let mut sealer = self.public.seal_in(month, id, rng, Vec::new()).unwrap();
        sealer.write_all(&vec![b'.'; body_len]).unwrap();
        Sample { id, bytes: sealer.finish(b"", keywords, rng).unwrap() }
    }

    /// A search for a need, whose positions count these keywords.
    pub fn search(&self, condition: Condition, keywords: &[&str]) -> Search {
        let trapdoor = |word: &&str| self.key.trapdoor(word.as_bytes(), None, &mut os_rng());
        let trapdoors = keywords.iter().map(trapdoor).collect::<Result<_, _>>().unwrap();
        Search::new(self.inbox(), condition, vec![trapdoors])
    }

    /// A search for one keyword.
    pub fn word(&self, keyword: &str) -> Search {
        self.search(Condition::Keyword(0), &[keyword])
    }

    /// A search for every record.
    pub fn everything(&self) -> Search {
        Search::everything(self.inbox())
    }
}

impl From<SecretKey> for Owner {
    fn from(key: SecretKey) -> Self {
        Self { public: key.public_key().unwrap(), key }
    }
}

impl Sample {
    /// What [`Store::body`] should give.
    pub fn sealed_body(&self) -> Vec<u8> {
        let mut body = Vec::new();
        RecordReader::new(&self.bytes[..]).unwrap().read_to_end(&mut body).unwrap();
        body
    }

    /// What a search should see of it.
    pub fn searchable(&self) -> peks_record::Searchable {
        RecordReader::new(&self.bytes[..]).unwrap().finish().unwrap()
    }
}

impl Found {
    /// The ids of the hits, in order.
    pub fn ids(&self) -> Vec<RecordId> {
        self.hits.iter().map(|hit| hit.envelope.preamble.id).collect()
    }
}

/// Puts records in one call, leaving the deleted ones deleted.
pub fn put<'a>(
    store: &dyn Store,
    records: impl IntoIterator<Item = &'a Sample>,
) -> Result<Vec<Presence>, Error> {
    let bytes: Vec<&[u8]> = records.into_iter().map(|record| &record.bytes[..]).collect();
    store.put(&mut &bytes.concat()[..], IfDeleted::Skip)
}

/// Runs a search to its end.
pub fn find(store: &dyn Store, search: Search) -> Result<Found, Error> {
    let mut hits = Vec::new();
    let mut damaged = Vec::new();
    let mut end = None;
    for page in store.search(search)? {
        let page = page?;
        hits.extend(page.hits);
        damaged.extend(page.damaged);
        end = Some(page.cursor);
    }
    Ok(Found { hits, damaged, end: end.expect("a search has at least one page") })
}

/// Reads a sealed body to its end.
pub fn body(store: &dyn Store, inbox: InboxId, id: RecordId) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    store.body(inbox, id)?.read_to_end(&mut body)?;
    Ok(body)
}

/// The ids of records, in order.
pub fn ids<'a>(records: impl IntoIterator<Item = &'a Sample>) -> Vec<RecordId> {
    records.into_iter().map(|record| record.id).collect()
}

fn quick_suite() -> Suite {
    "ntru-512".parse().unwrap()
}
