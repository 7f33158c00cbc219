//! What an enrolled device signs. The Borsh forms are part of the record format.
//!
//! A signature covers plaintext and names, and no inbox or record id, so it outlasts a copy and can
//! be shown to an outsider. Times are in microseconds since 1970, by their writer's clock.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::{Identity, Purpose};
use peks_text::Description;

use crate::{Draft, Mark, Signer, tagged};

/// Stands for a [`Mark`] where others may see it. It tells nothing of the mark, or of any id.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub struct Alias([u8; 16]);

/// The hash of a body or a text part, as a header states it.
pub type Hash = [u8; 32];

/// Stands for all of a log up to some point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Trail {
    /// The running hash of its chunks, which for an empty log is zeros.
    pub hash: Hash,
    /// A time by which they had all been written. It tells whether retention may have taken them.
    pub written: i64,
}

/// A follower's promise to be heard from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Pulse {
    /// When it started.
    pub since: i64,
    /// The longest that it stays silent.
    pub interval: i64,
}

/// What is signed of one record.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Testimony {
    /// The name of the device.
    pub source: String,
    /// The name of the file.
    pub name: String,
    /// Only who knows the mark can make a record with it, so no outsider can replay this in another.
    pub mark: Alias,
    /// A hash of all else that decides how the record is read and found.
    pub reading: Hash,
    /// The length of the body.
    pub len: u64,
    /// Its hash.
    pub body: Hash,
    /// That of the text part, if the device has extracted all of that itself.
    pub text: Option<Hash>,
    /// Present if it is a chunk of a log.
    pub chunk: Option<Chunk>,
    /// When it was signed.
    pub time: i64,
    /// Present if a follower signed it.
    pub pulse: Option<Pulse>,
}

/// A chunk's place in its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Chunk {
    /// As the root of its [`Link`](crate::Link).
    pub log: Alias,
    /// Likewise what it comes after.
    pub after: Alias,
    /// How many bytes come before it.
    pub offset: u64,
    /// The number of its first line.
    pub line: u64,
    /// A longer chunk may supersede it.
    pub is_fragment: bool,
    /// The device has read on beyond it, so the log does not end with it.
    pub has_more: bool,
    /// All that comes before it.
    pub before: Trail,
}

/// A testimony, and whatever claims to be its signature.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Signature {
    /// What is signed.
    pub testimony: Testimony,
    verifying_key: Vec<u8>,
    signature: Vec<u8>,
}

/// How a record is to be signed.
#[derive(Clone, Copy, Debug)]
pub struct Signing<'a> {
    /// A device's, or for [`Merged`] chunks the owner's.
    pub identity: &'a Identity,
    /// The time now.
    pub time: i64,
}

/// What a chunk remembers of the small ones that its owner has merged into it. It has the mark of
/// the last of them, and the owner's signature.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Merged {
    /// The small chunks, in order.
    pub cuts: Vec<Cut>,
    /// The fragments that they had superseded.
    pub fragments: Vec<Mark>,
    /// The signature of the last, whose running hash covers the others.
    pub last: Option<Signature>,
}

/// One of the chunks within a merged one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Cut {
    /// The mark that it had.
    pub mark: Mark,
    /// Its length in bytes.
    pub len: u32,
    /// How many lines end in it.
    pub lines: u32,
}

/// A follower's word, while it has nothing to send, of how long its log is.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Heartbeat {
    /// The name of the file.
    pub name: String,
    /// Where its log ends.
    pub end: End,
    /// The time now.
    pub time: i64,
    /// Absent once its input has ended.
    pub pulse: Option<Pulse>,
    /// The follower has been told to stop.
    pub is_stopped: bool,
}

/// Where a log ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct End {
    /// Its root, or while it is empty what its first chunk will come after.
    pub log: Alias,
    /// Its last chunk.
    pub last: Alias,
    /// Its length in bytes.
    pub len: u64,
    /// All of it.
    pub trail: Trail,
}

impl Mark {
    /// What stands for it in public.
    pub fn alias(&self) -> Alias {
        let hash = blake3::keyed_hash(&self.0, b"lattice-peks 2 alias");
        Alias(std::array::from_fn(|i| hash.as_bytes()[i]))
    }
}

impl Trail {
    /// The running hash after one more chunk, whose body has this hash.
    pub fn hash_after(before: &Hash, body: &Hash) -> Hash {
        blake3::derive_key("lattice-peks 2 running hash", &[*before, *body].concat())
    }
}

impl Testimony {
    pub(crate) fn new(draft: &Draft, len: u64, body: Hash, text: Option<Hash>, time: i64) -> Self {
        let chunk = draft.link.map(|link| Chunk {
            log: link.root.alias(),
            after: link.after.alias(),
            offset: link.offset,
            line: link.line,
            is_fragment: link.fragment,
            has_more: draft.has_more,
            before: draft.trail,
        });
        Self {
            source: draft.description.source.clone(),
            name: draft.description.name.clone(),
            mark: draft.mark.alias(),
            reading: reading_of(draft),
            len,
            body,
            text,
            chunk,
            time,
            pulse: draft.pulse,
        }
    }

    /// The hash of its body, or for a chunk the running hash at its end.
    pub fn content(&self) -> Hash {
        self.chunk.map_or(self.body, |chunk| Trail::hash_after(&chunk.before.hash, &self.body))
    }

    /// A hash of all of it.
    pub fn digest(&self) -> Hash {
        blake3::derive_key("lattice-peks 2 testimony", &tagged::to_borsh(self))
    }

    pub(crate) fn sign(self, identity: &Identity) -> Signature {
        let signature = identity.sign(Purpose::Record, &tagged::to_borsh(&self));
        Signature { testimony: self, verifying_key: identity.verifying_key().into(), signature }
    }
}

/// It is keyed by the mark, so that an outsider cannot guess at the keywords. The format of a document
/// is left out, since an upgrade may find a better one.
fn reading_of(draft: &Draft) -> Hash {
    let Description { keywords, keywords_only, date, offset, .. } = &draft.description;
    let Description { format, encoding, continues_line, clock, .. } = &draft.description;
    let of_a_log = draft.link.map(|_| (format, encoding, continues_line, clock));
    let reading = (keywords, keywords_only, date, offset, of_a_log, draft.merged.as_deref());
    let mut hasher = blake3::Hasher::new_keyed(&draft.mark.0);
    hasher.update(b"lattice-peks 2 reading").update(&tagged::to_borsh(&reading)).finalize().into()
}

impl Signature {
    /// Who has signed it, if anyone has.
    pub fn signer(&self) -> Option<Signer> {
        let message = tagged::to_borsh(&self.testimony);
        Identity::verify(&self.verifying_key, Purpose::Record, &message, &self.signature)
            .map(Signer::from)
    }

    /// Who it says has signed it.
    pub fn claimed_signer(&self) -> Signer {
        Identity::name_of(&self.verifying_key).into()
    }
}

impl Merged {
    /// The marks of all the records whose place it has taken, but for its own.
    pub fn covered(&self) -> impl Iterator<Item = Mark> {
        let earlier = self.cuts.iter().rev().skip(1).map(|cut| cut.mark);
        earlier.chain(self.fragments.iter().copied())
    }
}
