//! KeyGen, and the matrix F of a keyword.
//!
//! A0 = [I | A' | G - [I | A'] T] hides the gadget G behind the secret T. All other public
//! matrices expand from a seed.

use alloc::vec::Vec;
use core::marker::PhantomData;

use lattice_arith::ct::{self, Secret};
use lattice_arith::sample::TableGaussian;
use lattice_arith::{Coins, hash};
use peks_core::{DecodeError, Encoding, Keyword};
use zeroize::Zeroizing;

use crate::gadget::GADGET;
use crate::matrix::{Matrix, combine_rows};
use crate::opaque_debug;
use crate::parameters::{Parameters, Q, SIGMA_KEY, Shape, read_residues, widen, write_residues};
use crate::trapdoor::Sampler;

/// The numbers of the seeded matrices. A_i is `B + i`, for i from 1 to 256.
const A_PRIME: u64 = 0;
const U: u64 = 1;
const B: u64 = 2;
/// A seeded matrix expands in pieces of this many residues, each small enough to stay in cache.
const PIECE: usize = 4096;

/// What senders encrypt keywords to.
#[derive(Clone)]
pub struct PublicKey<P> {
    seed: [u8; 32],
    a0: Matrix,
    pub(crate) u: Matrix,
    form: PhantomData<P>,
}

impl<P: Parameters> PublicKey<P> {
    fn new(seed: [u8; 32], left: &Matrix, last: &Matrix) -> Self {
        Self { seed, a0: left.beside(last), u: expand(&P::SHAPE, &seed, U, 1), form: PhantomData }
    }

    /// The keyword as 256 signs: a set bit i stands for b_(i+1) = -1.
    pub(crate) fn signs(&self, keyword: &Keyword) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(hash::keyed(&self.seed, "lwe v1 keyword", &[keyword.as_bytes()]))
    }

    /// F = [A0 | B + sum of b_i A_i] for each keyword.
    pub(crate) fn matrices(&self, keywords: &[Keyword]) -> impl Iterator<Item = Matrix> {
        // The A_i are 42 MB in the ring, so they are never held. A batch shares one pass over them.
        keywords.chunks(16).flat_map(|batch| {
            let signs: Vec<_> = batch.iter().map(|keyword| self.signs(keyword)).collect();
            signed_sums(&P::SHAPE, &self.seed, &signs).into_iter().map(|sum| self.a0.beside(&sum))
        })
    }

    fn digest(&self) -> [u8; 32] {
        hash::digest("lwe v1 public key", &[&self.to_bytes()])
    }
}

impl<P: Parameters> Encoding for PublicKey<P> {
    const LEN: usize = 32 + 8 * P::SHAPE.rows * P::SHAPE.gadget_len();

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Vec::with_capacity(Self::LEN);
        bytes.extend_from_slice(&self.seed);
        self.a0.rows().for_each(|row| write_residues(&row[P::SHAPE.left_len()..], &mut bytes));
        Zeroizing::new(bytes)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (seed, last) = bytes
            .split_first_chunk()
            .filter(|_| bytes.len() == Self::LEN)
            .ok_or(DecodeError::Length)?;
        let last = Matrix::new(&P::SHAPE, read_residues(last.as_chunks().0)?.into());
        Ok(Self::new(*seed, &left_block(&P::SHAPE, seed), &last))
    }
}

opaque_debug!(PublicKey);

/// What the owner makes trapdoors with. It is wiped when dropped.
#[derive(Clone)]
pub struct SecretKey<P> {
    /// The key of the trapdoors' coins, from which the public seed derives too.
    pub(crate) secret: Zeroizing<[u8; 32]>,
    pub(crate) t: Secret<i32>,
    pub(crate) sampler: Sampler,
    public: PublicKey<P>,
}

impl<P: Parameters> SecretKey<P> {
    /// The other half of the pair.
    pub fn public_key(&self) -> &PublicKey<P> {
        &self.public
    }

    const T_LEN: usize = 2 * P::SHAPE.rows * P::SHAPE.gadget_len();

    pub(crate) fn generate(coins: &mut Coins) -> Self {
        static ENTRY: TableGaussian = TableGaussian::new(SIGMA_KEY);
        loop {
            let mut secret = Zeroizing::new([0; 32]);
            let mut t = Secret::zeroed(Self::T_LEN);
            coins.fill(&mut *secret);
            ENTRY.fill(coins, &mut t);
            if let Some(key) = Self::new(secret, t) {
                return key;
            }
        }
    }

    /// Completes a key, if T is short enough.
    fn new(secret: Zeroizing<[u8; 32]>, t: Secret<i32>) -> Option<Self> {
        let sampler = Sampler::new(&P::SHAPE, &t)?;
        // Declassified: the seed is part of the public key.
        let seed = ct::declassify(hash::keyed(&*secret, "lwe v1 public seed", &[]));
        let left = left_block(&P::SHAPE, &seed);
        let public = PublicKey::new(seed, &left, &hide_gadget(&P::SHAPE, &left, &t));
        Some(Self { secret, t, sampler, public })
    }
}

impl<P: Parameters> Encoding for SecretKey<P> {
    const LEN: usize = 32 + Self::T_LEN + 32;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        bytes.extend_from_slice(&*self.secret);
        bytes.extend(self.t.iter().map(|&x| x as u8));
        bytes.extend_from_slice(&self.public.digest());
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (secret, rest) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
        let (t, digest) = rest
            .split_last_chunk()
            .filter(|_| bytes.len() == Self::LEN)
            .ok_or(DecodeError::Length)?;
        let t = t.iter().map(|&x| i32::from(x as i8)).collect();
        let key = Self::new(Zeroizing::new(*secret), t).ok_or(DecodeError::Range)?;
        // Declassified: it is the digest of the public key.
        if key.public.digest() == ct::declassify(*digest) {
            Ok(key)
        } else {
            Err(DecodeError::Inconsistent)
        }
    }
}

opaque_debug!(SecretKey);

/// [I | A'].
fn left_block(shape: &Shape, seed: &[u8; 32]) -> Matrix {
    Matrix::diagonal(shape, &[1]).beside(&expand(shape, seed, A_PRIME, shape.rows))
}

/// G - [I | A'] T.
fn hide_gadget(shape: &Shape, left: &Matrix, t: &[i32]) -> Matrix {
    let t = shape.transform(&widen(t));
    let mut last = Matrix::diagonal(shape, &GADGET);
    for (row, weights) in last.values.chunks_exact_mut(shape.gadget_len()).zip(left.rows()) {
        Q.sub(row, &combine_rows(&t, weights, shape.degree));
    }
    // Declassified: this block is part of the public key.
    ct::declassify_slice(&mut last.values);
    last
}

/// B + sum of b_i A_i for each list of signs.
fn signed_sums(shape: &Shape, seed: &[u8; 32], signs: &[Zeroizing<[u8; 32]>]) -> Vec<Matrix> {
    let b = expand(shape, seed, B, shape.keyword_columns);
    let mut sums = alloc::vec![b.clone(); signs.len()];
    for (piece, b) in b.values.chunks(PIECE).enumerate() {
        // Only a buffer of this piece's length, which each A_i overwrites.
        let mut a = b.to_vec();
        for i in 0..256 {
            expand_piece(seed, B + 1 + i as u64, piece, &mut a);
            for (sum, signs) in sums.iter_mut().zip(signs) {
                // The signs are the keyword, so `add_signed` applies them without a branch.
                let negate = signs[i / 8] >> (i % 8) & 1 == 1;
                Q.add_signed(&mut sum.values[piece * PIECE..][..a.len()], &a, negate);
            }
        }
    }
    sums
}

pub(crate) fn expand(shape: &Shape, seed: &[u8; 32], number: u64, columns: usize) -> Matrix {
    let mut matrix = Matrix::zero(shape, columns);
    for (piece, values) in matrix.values.chunks_mut(PIECE).enumerate() {
        expand_piece(seed, number, piece, values);
    }
    matrix
}

fn expand_piece(seed: &[u8; 32], number: u64, piece: usize, values: &mut [u64]) {
    Q.uniform_vartime(&mut Coins::with_nonce(seed, number << 32 | piece as u64), values);
}
