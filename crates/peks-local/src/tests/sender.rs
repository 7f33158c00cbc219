//! Sealing the records that a plain [`Owner`] does not: notes, text parts and replacements.

use std::io::Write;

use peks_record::{Heading, PublicKey, RecordId, os_rng};
use peks_store::testing::{Owner, Sample};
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

    /// A new document that holds the keyword `w`.
    pub(super) fn with_text(&self, body_len: usize, text_len: usize) -> Sample {
        self.seal(heading(new_id()), &["w"], body_len, text_len)
    }

    /// A document with the id of another, and a short text part.
    pub(super) fn again(&self, old: &Sample, words: &[&str], body_len: usize) -> Sample {
        self.seal(heading(old.id), words, body_len, 40)
    }

    pub(super) fn event(&self) -> Sample {
        let id = new_id();
        Sample { id, bytes: self.0.seal_event(id, b"event", &mut os_rng()).unwrap() }
    }

    pub(super) fn state(&self) -> Sample {
        let id = new_id();
        Sample { id, bytes: self.0.seal_state(id, b"state", &mut os_rng()).unwrap() }
    }
}

pub(super) fn new_id() -> RecordId {
    RecordId::random(&mut os_rng())
}

/// Of a document with the first version of the rules, and no month.
pub(super) fn heading(id: RecordId) -> Heading {
    Heading { id, month: None, rules: 1 }
}

/// Replaces the first of each pair by the second, in one call.
pub(super) fn replace<'a>(
    store: &dyn Store,
    pairs: impl IntoIterator<Item = (&'a Sample, &'a Sample)>,
) -> Result<Vec<Replacement>, Error> {
    let (old, new): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let inbox = old[0].searchable().envelope.preamble.inbox;
    let expected = Vec::from_iter(old.iter().map(|old| old.searchable().envelope.digest()));
    let bytes = Vec::from_iter(new.iter().map(|new| &new.bytes[..])).concat();
    store.replace(inbox, &expected, &mut &bytes[..])
}
