//! The stream of random bytes that samplers draw from.

use alloc::vec::Vec;
use core::fmt;

use bytemuck::cast_slice_mut;
use chacha20::ChaCha20LegacyCore;
use chacha20::cipher::{KeyIvInit, StreamCipherCore, array::Array};
use rand_core::{CryptoRng, Infallible, TryCryptoRng, TryRng};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::ct::Secret;

const SMALLEST_BUFFER: usize = 256;
const LARGEST_BUFFER: usize = 4096;

/// The ChaCha20 key stream of a seed, wiped when dropped.
///
/// It is one stream of bytes, however it is cut into requests, and equals that of
/// `rand_chacha::ChaCha20Rng`. Words are little-endian.
pub struct Coins {
    cipher: ChaCha20LegacyCore,
    buffer: Secret<u8>,
    used: usize,
}

impl Coins {
    /// The stream of a seed, with nonce 0.
    pub fn new(seed: &[u8; 32]) -> Self {
        Self::with_nonce(seed, 0)
    }

    /// One of a seed's independent streams.
    pub fn with_nonce(seed: &[u8; 32], nonce: u64) -> Self {
        let cipher = ChaCha20LegacyCore::new(seed.into(), &nonce.to_le_bytes().into());
        Self { cipher, buffer: Vec::new().into(), used: 0 }
    }

    /// The stream of a seed with nonce 0, from that one of its 64-byte blocks on.
    pub fn from_block(seed: &[u8; 32], block: u64) -> Self {
        let mut coins = Self::new(seed);
        coins.cipher.set_block_pos(block);
        coins
    }

    /// A stream seeded with 32 bytes from `rng`.
    pub fn from_rng(rng: &mut dyn CryptoRng) -> Self {
        let mut seed = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *seed);
        Self::new(&seed)
    }

    /// An independent stream, seeded with the next 32 bytes of this one.
    pub fn fork(&mut self) -> Self {
        Self::from_rng(self)
    }

    /// Takes the next bytes.
    pub fn fill(&mut self, out: &mut [u8]) {
        let (buffered, fresh) = out.split_at_mut(out.len().min(self.buffer.len() - self.used));
        buffered.copy_from_slice(&self.buffer[self.used..][..buffered.len()]);
        self.used += buffered.len();

        // Long runs go straight to the caller, which saves a copy.
        let (direct, tail) = fresh.split_at_mut(fresh.len() - fresh.len() % LARGEST_BUFFER);
        if !direct.is_empty() {
            self.cipher.write_keystream_blocks(Array::slice_as_chunks_mut(direct).0);
        }
        if !tail.is_empty() {
            self.refill(tail.len());
            tail.copy_from_slice(&self.buffer[..tail.len()]);
            self.used = tail.len();
        }
    }

    /// The cipher is fastest on long requests, so the buffer grows as long as it is drained.
    fn refill(&mut self, needed: usize) {
        if self.buffer.len() < LARGEST_BUFFER {
            let len = needed.next_power_of_two().max(2 * self.buffer.len()).max(SMALLEST_BUFFER);
            self.buffer = Secret::zeroed(len);
        }
        self.cipher.write_keystream_blocks(Array::slice_as_chunks_mut(&mut self.buffer).0);
    }

    /// Takes the next 32-bit words.
    pub fn fill_u32(&mut self, out: &mut [u32]) {
        self.fill(cast_slice_mut(out));
    }

    /// Takes the next 64-bit words.
    pub fn fill_u64(&mut self, out: &mut [u64]) {
        self.fill(cast_slice_mut(out));
    }
}

impl TryRng for Coins {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let mut word = [0];
        self.fill_u32(&mut word);
        Ok(word[0])
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let mut word = [0];
        self.fill_u64(&mut word);
        Ok(word[0])
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        self.fill(out);
        Ok(())
    }
}

impl TryCryptoRng for Coins {}

impl ZeroizeOnDrop for Coins {}

impl fmt::Debug for Coins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Coins(..)")
    }
}
