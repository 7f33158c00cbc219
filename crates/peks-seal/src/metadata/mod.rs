//! What a document's sealed header says of it.

mod v1;
mod v2;

use peks_record::Error;
use peks_text::Facts;

use crate::{Draft, tagged};

/// What a sender says of a document. Nothing but the header's seal vouches for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// What the sender knew beforehand.
    pub draft: Draft,
    /// What it learned by indexing the body.
    pub facts: Facts,
}

impl Metadata {
    /// The encoding that a header holds.
    pub fn to_bytes(&self) -> Vec<u8> {
        v2::encode(self)
    }

    /// Reads the metadata of any version up to this release's.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let metadata = match bytes.first() {
            Some(&v1::VERSION) => v1::decode(bytes)?,
            _ => v2::decode(bytes)?,
        };
        if let Some(link) = &metadata.draft.link {
            tagged::position(link.offset)?;
            tagged::position(link.line)?;
        }
        Ok(metadata)
    }
}
