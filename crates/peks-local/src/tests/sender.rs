//! Sealing what a plain [`Owner`] does not: documents with a chosen id, month and rules.

use std::io::Write;

use peks_record::{Heading, PublicKey, RecordId, os_rng};
use peks_store::testing::{self, Owner, Sample};
use peks_store::{Error, Replacement, Store};

pub(super) struct Sender(PublicKey);

impl Sender {
    pub(super) fn to(owner: &Owner) -> Self {
        Self(owner.key.public_key().unwrap())
    }

    /// A document with a text part, unless that would be empty.
    pub(super) fn seal(
        &self,
        heading: Heading,
        words: &[&str],
        body_len: usize,
        text_len: usize,
    ) -> Sample {
        let rng = &mut os_rng();
        let mut sealer = self.0.seal_as(heading, rng, Vec::new()).unwrap();
        sealer.write_all(&vec![b'.'; body_len]).unwrap();
        let bytes = match text_len {
            0 => sealer.finish(b"", words, rng),
            _ => sealer.finish_with_text(&vec![b't'; text_len], b"", words, rng),
        };
        Sample { id: heading.id, bytes: bytes.unwrap() }
    }

    /// A document with the id of another, and a short text part.
    pub(super) fn again(&self, old: &Sample, words: &[&str], body_len: usize) -> Sample {
        self.seal(heading(old.id), words, body_len, 40)
    }
}

pub(super) fn new_id() -> RecordId {
    RecordId::random(&mut os_rng())
}

/// Of a document with the first version of the rules, and no month.
pub(super) fn heading(id: RecordId) -> Heading {
    Heading { id, month: None, rules: 1 }
}

/// Replaces the first of each pair by the second, in the inbox of the first old record.
pub(super) fn replace<'a>(
    store: &dyn Store,
    pairs: impl IntoIterator<Item = (&'a Sample, &'a Sample)>,
) -> Result<Vec<Replacement>, Error> {
    let pairs = Vec::from_iter(pairs);
    let (first, _) = pairs[0];
    testing::replace(store, first.searchable().envelope.preamble.inbox, &pairs)
}
