//! Files that are sealed in frames, so that any part can be read and authenticated alone.
//!
//! A frame is [`FRAME_LEN`] bytes of ChaCha20-Poly1305 and their tag, and the last may be shorter.
//! Its nonce is its number. Each file has a key of its own, from a random salt. Nothing here marks
//! a file's end, so whoever reads one must know its length from an authenticated place.

use std::io::{self, Write};
use std::ops::Range;

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

use crate::error::{Error, Result};

/// A search reads a few bytes in many places, and must open a whole frame for each.
const FRAME_LEN: usize = 4096;
const TAG_LEN: usize = 16;
const SEALED_FRAME_LEN: usize = FRAME_LEN + TAG_LEN;
/// How many sealed bytes are gathered for one write.
const WRITE_LEN: usize = 64 * SEALED_FRAME_LEN;

pub(crate) type Key = Zeroizing<[u8; 32]>;
pub(crate) type Salt = [u8; 32];

/// Hashes parts of which all but the last have a fixed length.
pub(crate) fn derive(label: &str, parts: &[&[u8]]) -> Key {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(label));
    for part in parts {
        hasher.update(part);
    }
    Zeroizing::new(hasher.finalize().into())
}

/// The cipher of one file.
pub(crate) struct Cipher(LessSafeKey);

impl Cipher {
    /// A salt must seal only one file.
    pub(crate) fn new(label: &str, key: &Key, salt: &Salt) -> Self {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &*derive(label, &[&**key, salt]));
        Self(LessSafeKey::new(key.expect("the key has 32 bytes")))
    }

    /// Opens whole frames, of which the first begins at this offset of the plaintext.
    pub(crate) fn open(&self, offset: u64, mut sealed: Vec<u8>) -> Result<Vec<u8>> {
        let mut len = 0;
        for (number, start) in (offset / FRAME_LEN as u64..).zip(frame_starts(sealed.len())) {
            let end = sealed.len().min(start + SEALED_FRAME_LEN);
            let opened = self.0.open_in_place(nonce(number), Aad::empty(), &mut sealed[start..end]);
            opened.map_err(|_| Error::Unusable)?;
            // The plaintext moves down over the tags before it.
            sealed.copy_within(start..end - TAG_LEN, len);
            len += end - TAG_LEN - start;
        }
        sealed.truncate(len);
        Ok(sealed)
    }
}

fn frame_starts(sealed_len: usize) -> impl Iterator<Item = usize> {
    (0..sealed_len).step_by(SEALED_FRAME_LEN)
}

fn nonce(number: u64) -> Nonce {
    let mut nonce = [0; NONCE_LEN];
    nonce[..8].copy_from_slice(&number.to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

/// The smallest range of whole frames around a range, in a plaintext of `len` bytes.
pub(crate) fn whole_frames(range: Range<u64>, len: u64) -> Range<u64> {
    let frame_len = FRAME_LEN as u64;
    range.start / frame_len * frame_len..len.min(range.end.next_multiple_of(frame_len))
}

/// How many bytes this many take when sealed. That is also where a frame begins.
pub(crate) fn sealed_len(len: u64) -> u64 {
    len + len.div_ceil(FRAME_LEN as u64) * TAG_LEN as u64
}

/// Seals what it is given. No byte reaches the writer before it is sealed.
pub(crate) struct Sealer<W> {
    cipher: Cipher,
    out: W,
    /// Sealed frames, and then the plaintext of the frame under construction.
    buffer: Vec<u8>,
    /// How many bytes it has been given.
    len: u64,
}

impl<W: Write> Sealer<W> {
    pub(crate) fn new(cipher: Cipher, out: W) -> Self {
        Self { cipher, out, buffer: Vec::new(), len: 0 }
    }

    /// It takes `self`, so that nothing can be sealed after a failed write.
    pub(crate) fn append(mut self, mut data: &[u8]) -> io::Result<Self> {
        while !data.is_empty() {
            let room = FRAME_LEN - self.unsealed_len();
            let (now, later) = data.split_at(room.min(data.len()));
            self.buffer.extend_from_slice(now);
            self.len += now.len() as u64;
            if now.len() == room {
                self.seal_frame(FRAME_LEN);
            }
            if self.buffer.len() == WRITE_LEN {
                self.out.write_all(&self.buffer)?;
                self.buffer.clear();
            }
            data = later;
        }
        Ok(self)
    }

    /// Writes the rest, and gives the writer and the length of the plaintext.
    pub(crate) fn finish(mut self) -> io::Result<(W, u64)> {
        if self.unsealed_len() > 0 {
            self.seal_frame(self.unsealed_len());
        }
        self.out.write_all(&self.buffer)?;
        Ok((self.out, self.len))
    }

    fn unsealed_len(&self) -> usize {
        (self.len % FRAME_LEN as u64) as usize
    }

    /// Seals the last `len` bytes of the buffer.
    fn seal_frame(&mut self, len: usize) {
        let nonce = nonce((self.len - 1) / FRAME_LEN as u64);
        let start = self.buffer.len() - len;
        let data = &mut self.buffer[start..];
        let tag = self.cipher.0.seal_in_place_separate_tag(nonce, Aad::empty(), data);
        self.buffer.extend_from_slice(tag.expect("a frame is short").as_ref());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cipher(salt: u8) -> Cipher {
        Cipher::new("test", &Key::new([1; 32]), &[salt; 32])
    }

    fn seal(data: &[u8], step: usize) -> Vec<u8> {
        let append = |sealer: Sealer<_>, part| sealer.append(part).unwrap();
        let sealer = data.chunks(step).fold(Sealer::new(cipher(0), Vec::new()), append);
        let (sealed, len) = sealer.finish().unwrap();
        assert_eq!(len, data.len() as u64);
        sealed
    }

    #[test]
    fn any_range_opens_from_its_frames_alone() {
        for len in [1, FRAME_LEN - 1, FRAME_LEN, FRAME_LEN + 1, 64 * FRAME_LEN, 65 * FRAME_LEN + 7]
        {
            let data: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
            let sealed = seal(&data, 1000);
            assert_eq!(sealed, seal(&data, len));
            assert_eq!(sealed.len() as u64, sealed_len(len as u64));
            for range in [0..1, 0..len, len / 2..len / 2 + 1, len - 1..len] {
                let frames = whole_frames(range.start as u64..range.end as u64, len as u64);
                let part =
                    &sealed[sealed_len(frames.start) as usize..sealed_len(frames.end) as usize];
                let opened = cipher(0).open(frames.start, part.to_vec()).unwrap();
                let start = range.start - frames.start as usize;
                assert_eq!(opened[start..][..range.len()], data[range]);
            }
        }
    }

    #[test]
    fn a_frame_opens_only_unchanged_in_its_place_in_its_file() {
        let sealed = seal(&[0; 2 * FRAME_LEN], 999);
        let (first, second) = sealed.split_at(SEALED_FRAME_LEN);
        assert_ne!(first[..FRAME_LEN], second[..FRAME_LEN]);
        assert!(cipher(0).open(0, first.to_vec()).is_ok());
        assert!(cipher(0).open(0, second.to_vec()).is_err());
        assert!(cipher(1).open(0, first.to_vec()).is_err());
        for at in [0, FRAME_LEN - 1, FRAME_LEN, SEALED_FRAME_LEN - 1] {
            let mut flipped = first.to_vec();
            flipped[at] ^= 1;
            assert!(cipher(0).open(0, flipped).is_err());
            assert!(cipher(0).open(0, first[..at.max(1)].to_vec()).is_err());
        }
    }
}
