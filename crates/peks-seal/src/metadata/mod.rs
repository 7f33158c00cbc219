//! What a document's sealed header says of it.

mod v1;
mod v2;

use peks_record::Error;
use peks_text::{Facts, Format};

use crate::{ContentId, Draft, Fingerprint, tagged};

/// What a sender says of a document. Nothing but the header's seal vouches for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// What the sender knew beforehand.
    pub draft: Draft,
    /// What it learned by indexing the body.
    pub facts: Facts,
    /// What a mail is. Only its body can confirm that.
    pub fingerprint: Option<Fingerprint>,
}

impl Metadata {
    /// What notes call it. All chunks of a log have one.
    pub fn content_id(&self) -> ContentId {
        let mark = self.draft.link.map_or(self.draft.mark, |link| link.root);
        self.fingerprint.map_or_else(|| ContentId::of_mark(mark), |mail| mail.id)
    }

    /// Whether it is that of an older mail, and must be [completed](crate::complete) from the body.
    pub fn is_incomplete(&self) -> bool {
        let description = &self.draft.description;
        self.may_have_fingerprint() && self.fingerprint.is_none() && !description.keywords_only
    }

    pub(crate) fn may_have_fingerprint(&self) -> bool {
        self.draft.description.format == Format::Mail && self.draft.link.is_none()
    }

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
        if metadata.fingerprint.is_some() && !metadata.may_have_fingerprint() {
            return Err(Error::Altered);
        }
        Ok(metadata)
    }
}
