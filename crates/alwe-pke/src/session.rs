//! What s determines in one ciphertext: the rows of A s, the pad and the MACs.

use alloc::vec::Vec;

use lattice_arith::ct::{Secret, declassify, declassify_slice};
use lattice_arith::{Coins, hash, pack};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::embed::{GROUP, extract};
use crate::params::{BLOCK_ROWS, Errors, LOG_Q, MAC_LEN, Params, SEED_LEN, Trapdoor};
use crate::trapdoor::{Matrix, Products, within};

pub(crate) struct Session<'a> {
    params: &'static Params,
    products: Products<'a>,
    pad: Coins,
    mac_key: Zeroizing<[u8; 32]>,
    /// The squared norm of s, if that is short, and of the rows of e_a that were read.
    norm: Zeroizing<i64>,
    blocks: u64,
    row: Secret<u32>,
    scratch: Secret<u32>,
}

impl<'a> Session<'a> {
    /// Takes the tag's seed, and the tag and s in the NTT domain.
    pub(crate) fn new(
        matrix: &'a Matrix,
        seed: &[u8; SEED_LEN],
        t: &[u32],
        s: Secret<u32>,
    ) -> Self {
        let params = matrix.params;
        let mut row = s.clone();
        params.ring.inverse(&mut row);
        let mut packed = Zeroizing::new(Vec::with_capacity(params.row_len()));
        pack::pack_u32(&row, LOG_Q as u32, &mut packed);
        // One hash of s gives both the pad's seed and the MACs' key.
        let keys =
            Zeroizing::new(hash::digest::<64>(params.label, &[&matrix.digest, seed, &packed]));
        let key = |start: usize| Zeroizing::new(core::array::from_fn(|i| keys[start + i]));

        let mut short = Secret::zeroed(params.n);
        // Only here is s short. A uniform s adds nothing to the norm.
        if let Trapdoor::Computational { .. } = params.trapdoor {
            params.modulus().centre(&row, &mut short);
        }
        Self {
            params,
            products: Products::new(matrix, t, s),
            pad: Coins::new(&key(0)),
            mac_key: key(32),
            norm: Zeroizing::new(squared_norm(&short)),
            blocks: 0,
            row,
            scratch: Secret::zeroed(params.n),
        }
    }

    pub(crate) fn at_head(&self) -> bool {
        self.blocks == 0
    }

    /// The most rows that the next block holds.
    pub(crate) fn block_rows(&self) -> usize {
        if self.at_head() { self.params.head_rows() } else { BLOCK_ROWS }
    }

    /// The errors of the next block.
    pub(crate) fn errors(&self) -> Errors {
        if self.at_head() { self.params.head } else { self.params.extra }
    }

    /// The bytes of message in a row of the next block.
    pub(crate) fn message_row_len(&self) -> usize {
        self.params.message_row_len(self.errors())
    }

    /// XORs the next rows of message with H(s).
    pub(crate) fn apply_pad(&mut self, rows: &mut [u8]) {
        let mut pad = Secret::zeroed(rows.len());
        self.pad.fill(&mut pad);
        rows.iter_mut().zip(pad.iter()).for_each(|(byte, pad)| *byte ^= pad);
    }

    /// Appends the next row of c = A s + e.
    pub(crate) fn write_row(&mut self, e: &[i32], out: &mut Vec<u8>) {
        self.products.next(&mut self.row);
        self.params.modulus().lift(e, &mut self.scratch);
        self.params.modulus().add(&mut self.row, &self.scratch);
        // Declassified: this is the ciphertext.
        declassify_slice(&mut self.row);
        pack::pack_u32(&self.row, LOG_Q as u32, out);
    }

    /// Ends a block, and returns the MAC of its packed rows.
    ///
    /// BLAKE3 hashes long inputs in vectors, so the rows come first, where they are aligned.
    pub(crate) fn end_block(&mut self, rows: &[u8], last: bool) -> [u8; MAC_LEN] {
        let index = self.blocks.to_le_bytes();
        self.blocks += 1;
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.mac_key));
        // The index and `last` keep blocks from being reordered or cut off.
        hasher.update(rows).update(&index).update(&[last.into()]).finalize().into()
    }

    /// Appends the message in a block, given both unpacked (`c`) and as its bytes with their MAC,
    /// and says whether the block is genuine. If not, the caller must discard the message.
    ///
    /// The paper checks no norm, which lets chosen ciphertexts probe the trapdoor. For the same
    /// reason nothing here stops early: which check failed must stay secret.
    pub(crate) fn read_block(
        &mut self,
        c: &[u32],
        bytes: &[u8],
        last: bool,
        message: &mut Vec<u8>,
    ) -> bool {
        let params = self.params;
        let modulus = self.params.modulus();
        let start = message.len();
        let mut e = Secret::zeroed(params.n);
        let mut words = Secret::zeroed(params.n / GROUP);
        let mut short = true;
        for (i, c) in c.chunks_exact(params.n).enumerate() {
            // e = c - A s.
            self.products.next(&mut self.scratch);
            self.row.copy_from_slice(c);
            modulus.sub(&mut self.row, &self.scratch);
            modulus.centre(&self.row, &mut e);
            short &= within(&e, self.errors().bound());
            if self.at_head() && i < params.m() {
                *self.norm = self.norm.wrapping_add(squared_norm(&e));
            }
            extract(self.errors(), &e, &mut words, message);
        }
        short &= *self.norm <= params.norm_bound();
        self.apply_pad(&mut message[start..]);
        let (rows, mac) = bytes.split_at(bytes.len() - MAC_LEN);
        let authentic = self.end_block(rows, last).ct_eq(mac);
        declassify((authentic & u8::from(short).into()).unwrap_u8()) == 1
    }
}

/// At most 2^54 for a row of centred residues, so that 46 rows cannot overflow.
fn squared_norm(row: &[i32]) -> i64 {
    row.iter().fold(0, |sum, &x| sum.wrapping_add(i64::from(x).wrapping_mul(x.into())))
}
