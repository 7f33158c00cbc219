//! Enc and Dec of section 3.5, a block at a time.
//!
//! A ciphertext is the tag's seed and then blocks: first the head, then up to 24 rows each of the
//! paper's high-data-load mode. The message is followed by 0x80 and zeros to the end of its row, or
//! of the head.

use alloc::vec;
use alloc::vec::Vec;

use lattice_arith::Coins;
use lattice_arith::ct::{Secret, declassify, wipe};

use crate::embed::Embedder;
use crate::params::{BLOCK_ROWS, MAC_LEN, Params, SEED_LEN, Trapdoor};
use crate::session::Session;
use crate::trapdoor::{self, Matrix};

const END_MARK: u8 = 0x80;

/// Why a ciphertext was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecryptError {
    /// No ciphertext has this length.
    #[error("it is cut short, or has bytes added at its end")]
    Length,
    /// A check failed. Which one is kept secret, since it would tell of the key.
    #[error("it was altered, cut short or made for another key")]
    Rejected,
}

/// Encrypts a message in pieces, in constant memory.
///
/// ```
/// # use alwe_pke::{Alwe1024, SecretKey, rand_core::UnwrapErr};
/// # let rng = &mut UnwrapErr(getrandom::SysRng);
/// # let key = SecretKey::<Alwe1024>::generate(rng);
/// let mut ciphertext = Vec::new();
/// let mut encryptor = key.public_key().encryptor(rng);
/// encryptor.update(b"attack ", &mut ciphertext);
/// encryptor.update(b"at dawn", &mut ciphertext);
/// encryptor.finish(&mut ciphertext);
/// assert_eq!(*key.decrypt(&ciphertext).unwrap(), b"attack at dawn");
/// ```
#[must_use = "a ciphertext is whole only after `finish`"]
pub struct Encryptor<'a> {
    params: &'static Params,
    seed: [u8; SEED_LEN],
    session: Session<'a>,
    embedder: Embedder,
    /// The message of the next block; `filled` bytes of it have arrived.
    block: Secret<u8>,
    filled: usize,
}

impl<'a> Encryptor<'a> {
    pub(crate) fn new(matrix: &'a Matrix, mut coins: Coins) -> Self {
        let params = matrix.params;
        let mut seed = [0; SEED_LEN];
        coins.fill(&mut seed);
        // Declassified: the seed opens the ciphertext.
        let seed = declassify(seed);
        let mut embedder = Embedder::new(params.n, coins.fork());
        let mut s = Secret::zeroed(params.n);
        match params.trapdoor {
            Trapdoor::Computational { .. } => embedder.sample(params.head.log_p(), &mut s),
            Trapdoor::Statistical { .. } => {
                trapdoor::uniform(&mut coins, params.modulus().q() / 2, &mut s);
            }
        }
        let t = trapdoor::tag(params, &seed);
        let s = trapdoor::transform(params, &s);
        let session = Session::new(matrix, &seed, &t, s);
        let block = Secret::zeroed(params.longest_block());
        Self { params, seed, session, embedder, block, filled: 0 }
    }

    /// Takes the next piece of the message, and appends to `out` the blocks that it completes.
    pub fn update(&mut self, mut message: &[u8], out: &mut Vec<u8>) {
        while !message.is_empty() {
            let rows = self.session.block_rows();
            let room = &mut self.block[self.filled..rows * self.session.message_row_len()];
            let Some((piece, rest)) = message.split_at_checked(room.len()) else {
                room[..message.len()].copy_from_slice(message);
                self.filled += message.len();
                return;
            };
            room.copy_from_slice(piece);
            self.write_block(rows, false, out);
            message = rest;
        }
    }

    /// Appends the last block to `out`.
    pub fn finish(mut self, out: &mut Vec<u8>) {
        // There is room, since `update` writes a block as soon as it is full.
        self.block[self.filled] = END_MARK;
        self.block[self.filled + 1..].fill(0);
        let needed = self.filled / self.session.message_row_len() + 1;
        let rows = if self.session.at_head() { self.params.head_rows() } else { needed };
        self.write_block(rows, true, out);
    }

    fn write_block(&mut self, rows: usize, last: bool, out: &mut Vec<u8>) {
        if self.session.at_head() {
            out.extend_from_slice(&self.seed);
        }
        let start = out.len();
        let row_len = self.session.message_row_len();
        let padded = &mut self.block[..rows * row_len];
        // The pad makes the bytes uniform, which the errors need to have their distribution.
        self.session.apply_pad(padded);
        let mut e = Secret::zeroed(self.params.n);
        for row in padded.chunks_exact(row_len) {
            self.embedder.embed(self.session.errors(), row, &mut e);
            self.session.write_row(&e, out);
        }
        let mac = declassify(self.session.end_block(&out[start..], last));
        out.extend_from_slice(&mac);
        self.filled = 0;
    }
}

/// Decrypts a ciphertext in pieces, in constant memory, releasing only blocks that are genuine.
///
/// What it has released is the start of the message. Only [`finish`](Self::finish) shows that it
/// is all of it. After one error, every call fails.
#[must_use = "a message is whole only after `finish`"]
pub struct Decryptor<'a> {
    matrix: &'a Matrix,
    r: &'a [u32],
    /// Absent until the head is read.
    session: Option<Session<'a>>,
    /// The bytes of the next block, which is held until we know whether it is the last.
    block: Vec<u8>,
    failed: bool,
}

impl<'a> Decryptor<'a> {
    pub(crate) fn new(matrix: &'a Matrix, r: &'a [u32]) -> Self {
        Self { matrix, r, session: None, block: Vec::new(), failed: false }
    }

    /// Takes the next piece of the ciphertext, and appends to `out` the message of the blocks
    /// before it. Reserve room in `out`, or its growth may leave copies of the message in memory.
    pub fn update(&mut self, mut ciphertext: &[u8], out: &mut Vec<u8>) -> Result<(), DecryptError> {
        while !self.failed {
            let room = self.full_len() - self.block.len();
            let (piece, rest) = ciphertext.split_at(room.min(ciphertext.len()));
            self.block.extend_from_slice(piece);
            if rest.is_empty() {
                return Ok(());
            }
            // More bytes have come, so the block that is held is not the last.
            self.failed = self.read_block(false, out).is_err();
            ciphertext = rest;
        }
        Err(DecryptError::Rejected)
    }

    /// Checks that the ciphertext ends here, and appends the rest of the message to `out`.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<(), DecryptError> {
        if self.failed {
            return Err(DecryptError::Rejected);
        }
        let row_len = self.matrix.params.row_len();
        let whole = match self.session {
            None => self.block.len() == self.full_len(),
            Some(_) => self.block.len() > row_len && self.block.len() % row_len == MAC_LEN,
        };
        if !whole {
            return Err(DecryptError::Length);
        }
        let start = out.len();
        self.read_block(true, out)?;
        let Some(len) = unpadded_len(&out[start..]) else {
            discard(out, start);
            return Err(DecryptError::Rejected);
        };
        discard(out, start + len);
        Ok(())
    }

    fn full_len(&self) -> usize {
        let params = self.matrix.params;
        match self.session {
            None => SEED_LEN + params.head_rows() * params.row_len() + MAC_LEN,
            Some(_) => BLOCK_ROWS * params.row_len() + MAC_LEN,
        }
    }

    fn read_block(&mut self, last: bool, out: &mut Vec<u8>) -> Result<(), DecryptError> {
        let params = self.matrix.params;
        // Only the head begins with the tag's seed.
        let seed_len = if self.session.is_none() { SEED_LEN } else { 0 };
        let bytes = &self.block[seed_len..];
        let rows = &bytes[..bytes.len() - MAC_LEN];
        let mut c = vec![0; rows.len() / params.row_len() * params.n];
        trapdoor::unpack_rows(params, rows, &mut c).map_err(|_| DecryptError::Rejected)?;
        let session = self.session.get_or_insert_with(|| {
            let seed = core::array::from_fn(|i| self.block[i]);
            let t = trapdoor::tag(params, &seed);
            Session::new(self.matrix, &seed, &t, trapdoor::invert(params, self.r, &t, &c))
        });
        let start = out.len();
        if !session.read_block(&c, bytes, last, out) {
            discard(out, start);
            return Err(DecryptError::Rejected);
        }
        self.block.clear();
        Ok(())
    }
}

/// Where the end mark is. The time shows the message's length, which its holder learns anyway.
fn unpadded_len(padded: &[u8]) -> Option<usize> {
    let end = padded.iter().rposition(|&byte| declassify(byte != 0))?;
    declassify(padded[end] == END_MARK).then_some(end)
}

fn discard(out: &mut Vec<u8>, from: usize) {
    wipe(&mut out[from..]);
    out.truncate(from);
}
