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
mod mirror;
mod model;

use std::io::{Read, Write};

use peks_record::{
    Heading, InboxId, KeyOptions, Month, PublicKey, RecordId, RecordReader, SecretKey, Suite,
    os_rng,
};

pub use self::behaviour::{Connect, check_behaviour};
pub use self::mirror::{Mirror, listing};
pub use self::model::check_feed;
use crate::{Condition, Cursor, Error, Hit, IfDeleted, Presence, Replacement, Search, Store};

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

    /// A record with a random id, these keywords, and a body and a text part of these lengths.
    pub fn record_with_text(&self, keywords: &[&str], body_len: usize, text_len: usize) -> Sample {
        let id = RecordId::random(&mut os_rng());
        self.seal(Heading { id, month: None, rules: 1 }, keywords, body_len, Some(text_len))
    }

    /// Another record with the id of `old`, to replace it.
    pub fn successor(&self, old: &Sample, keywords: &[&str], body_len: usize) -> Sample {
        self.record_as(old.id, None, keywords, body_len)
    }

    /// A note of the kind [`Event`](peks_record::RecordKind::Event), with a random id.
    pub fn event(&self) -> Sample {
        let id = RecordId::random(&mut os_rng());
        Sample { id, bytes: self.public.seal_event(id, b"an event", &mut os_rng()).unwrap() }
    }

    /// A note of the kind [`State`](peks_record::RecordKind::State), with a random id and this
    /// many bytes to say.
    pub fn state(&self, len: usize) -> Sample {
        let id = RecordId::random(&mut os_rng());
        Sample {
            id,
            bytes: self.public.seal_state(id, 0, &vec![b'.'; len], &mut os_rng()).unwrap(),
        }
    }

    /// A record with a chosen id and month.
    fn record_as(
        &self,
        id: RecordId,
        month: Option<Month>,
        keywords: &[&str],
        body_len: usize,
    ) -> Sample {
        self.seal(Heading { id, month, rules: 1 }, keywords, body_len, None)
    }

    fn seal(
        &self,
        heading: Heading,
        keywords: &[&str],
        body_len: usize,
        text_len: Option<usize>,
    ) -> Sample {
        let rng = &mut os_rng();
        let mut sealer = self.public.seal_as(heading, rng, Vec::new()).unwrap();
        sealer.write_all(&vec![b'.'; body_len]).unwrap();
        let bytes = match text_len {
            Some(len) => sealer.finish_with_text(&vec![b'.'; len], b"", keywords, rng),
            None => sealer.finish(b"", keywords, rng),
        };
        Sample { id: heading.id, bytes: bytes.unwrap() }
    }

    /// A search for a condition, whose positions count these keywords.
    pub fn search(&self, condition: Condition, keywords: &[&str]) -> Search {
        let trapdoor = |word: &&str| self.key.trapdoor(word.as_bytes(), None, &mut os_rng());
        let trapdoors = keywords.iter().map(trapdoor).collect::<Result<_, _>>().unwrap();
        Search::new(self.inbox(), condition, vec![trapdoors])
    }

    /// A search for one keyword.
    pub fn word(&self, keyword: &str) -> Search {
        self.search(Condition::Keyword(0), &[keyword])
    }

    /// A search for every document.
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

    /// What [`Store::replace`] must expect in order to replace it.
    pub fn digest(&self) -> [u8; 32] {
        self.searchable().envelope.digest()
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

/// Replaces, in one call, the first record of each pair with the second.
pub fn replace(
    store: &dyn Store,
    inbox: InboxId,
    pairs: &[(&Sample, &Sample)],
) -> Result<Vec<Replacement>, Error> {
    let expected: Vec<_> = pairs.iter().map(|(old, _)| old.digest()).collect();
    let bytes: Vec<&[u8]> = pairs.iter().map(|(_, new)| &new.bytes[..]).collect();
    store.replace(inbox, &expected, &mut &bytes.concat()[..])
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
