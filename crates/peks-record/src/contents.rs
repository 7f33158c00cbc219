//! The plaintext of a header, and the streams that it describes.

use std::io::{self, BufRead, Read};

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::stream::{Damage, Opener};
use zeroize::ZeroizeOnDrop;

use crate::hasher::StreamHasher;

/// The plaintext of a header. In version 1 it ends before `hashes`.
#[derive(BorshSerialize, ZeroizeOnDrop)]
pub(crate) struct Contents {
    pub(crate) body_len: u64,
    pub(crate) keywords_digest: [u8; 32],
    pub(crate) digests: Vec<u64>,
    pub(crate) metadata: Vec<u8>,
    /// Written after the rest, without the byte that Borsh gives an option.
    #[borsh(skip)]
    pub(crate) hashes: Option<Hashes>,
}

/// What commits a header to its record's sealed streams. Their keys do not, as the sender knows
/// the keys, and could seal a second body under them.
#[derive(BorshSerialize, BorshDeserialize, zeroize::Zeroize)]
pub(crate) struct Hashes {
    pub(crate) body: [u8; 32],
    /// The length and hash of the text part, if there is one.
    pub(crate) text: Option<(u64, [u8; 32])>,
}

impl Contents {
    pub(crate) fn write(&self, mut out: impl io::Write) -> io::Result<()> {
        self.serialize(&mut out)?;
        self.hashes.iter().try_for_each(|hashes| hashes.serialize(&mut out))
    }

    /// Reads the whole of `plain`, the header of a record of that format version.
    pub(crate) fn read(version: u8, mut plain: &[u8]) -> io::Result<Self> {
        let plain = &mut plain;
        let contents = Self {
            body_len: BorshDeserialize::deserialize(plain)?,
            keywords_digest: BorshDeserialize::deserialize(plain)?,
            digests: BorshDeserialize::deserialize(plain)?,
            metadata: BorshDeserialize::deserialize(plain)?,
            hashes: (version > 1).then(|| Hashes::deserialize(plain)).transpose()?,
        };
        if plain.is_empty() { Ok(contents) } else { Err(Damage::Altered.into()) }
    }
}

/// An opened stream that fails, in place of ending, unless it is the one that its header states.
pub(crate) struct Verified<R> {
    opener: Opener<R>,
    /// The bytes that are still to come from frames that have not been opened.
    len_left: u64,
    /// The stated hash, and the hash so far. Version 1 states none.
    hash: Option<(blake3::Hash, StreamHasher)>,
    /// The bytes of the current frame that are counted and hashed, but not yet consumed.
    pending: usize,
}

impl<R: Read> Verified<R> {
    pub(crate) fn new(
        opener: Opener<R>,
        len: u64,
        hash: Option<[u8; 32]>,
        hasher: StreamHasher,
    ) -> Self {
        let hash = hash.map(|hash| (hash.into(), hasher));
        Self { opener, len_left: len, hash, pending: 0 }
    }
}

impl<R: Read> BufRead for Verified<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let data = self.opener.fill_buf()?;
        if self.pending > 0 {
            return Ok(data);
        }
        self.len_left = self.len_left.checked_sub(data.len() as u64).ok_or(Damage::Altered)?;
        if data.is_empty() && self.len_left > 0 {
            return Err(Damage::Altered.into());
        }
        if let Some((stated, hasher)) = &mut self.hash {
            hasher.update(data);
            // The last frame is checked before it is released, so a reader that stops at the
            // stated length is covered too. `Hash` compares in constant time.
            if self.len_left == 0 && hasher.finalize() != *stated {
                return Err(Damage::Altered.into());
            }
        }
        self.pending = data.len();
        Ok(data)
    }

    fn consume(&mut self, amount: usize) {
        self.pending -= amount;
        self.opener.consume(amount);
    }
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}
