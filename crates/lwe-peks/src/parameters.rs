//! What the two forms of the scheme share, and the few things in which they differ.
//!
//! Every width is a standard deviation.

use alloc::vec::Vec;

use lattice_arith::sample::TableGaussian;
use lattice_arith::{Coins, WideModulus, WideRing, ct::Secret};
use peks_core::{DecodeError, Info};

use crate::gadget::DIGITS;
use crate::matrix::Matrix;

/// The prime 2^60 - 2^14 + 1.
pub(crate) const Q: WideModulus = WideModulus::new((1 << 60) - (1 << 14) + 1);
/// The bits that a ciphertext encrypts, all of which must decrypt for a match.
pub(crate) const KAPPA: usize = 192;
/// The width of the entries of the secret key T.
pub(crate) const SIGMA_KEY: f64 = 3.5;
/// The width of the errors x and y.
pub(crate) const SIGMA_ERROR: f64 = 7.0;

/// A stored residue.
pub(crate) type Word = [u8; 8];

/// A form of the scheme. Keys and trapdoors of different forms are different types.
pub trait Parameters: Form + Copy + Send + Sync + 'static {}

/// The private side of [`Parameters`].
pub trait Form {
    const INFO: Info;
    const SHAPE: Shape;
    /// How many secrets s a ciphertext has, each with its own c1.
    const SECRETS: usize;

    /// Appends c1 = F^T s + (y, z) to `c1`, and returns the values of u^T s that mask the bits.
    fn mask(f: &Matrix, u: &Matrix, coins: &mut Coins, c1: &mut Vec<u64>) -> Secret<u64>;

    /// The same values of t^T c1, which are close to the mask if F t = u.
    fn unmask(t: &[u64], c1: &[Word]) -> Result<[u64; KAPPA], DecodeError>;
}

/// The dimensions of a form. An entry of a matrix is a polynomial, or an integer at degree 1.
#[derive(Clone, Copy)]
pub struct Shape {
    pub(crate) degree: usize,
    /// The NTT of an entry. An integer needs none.
    pub(crate) ring: Option<&'static WideRing>,
    /// The paper's n.
    pub(crate) rows: usize,
    /// The columns of B and of each A_i.
    pub(crate) keyword_columns: usize,
    /// The width of a trapdoor.
    pub(crate) sigma_t: f64,
}

impl Shape {
    /// The coefficients in a row of [I | A'].
    pub(crate) const fn left_len(&self) -> usize {
        2 * self.rows * self.degree
    }

    /// The coefficients in a row of G.
    pub(crate) const fn gadget_len(&self) -> usize {
        DIGITS * self.rows * self.degree
    }

    /// The coefficients in a row of A0.
    pub(crate) const fn a0_len(&self) -> usize {
        self.left_len() + self.gadget_len()
    }

    /// The coefficients in a row of F, and so in a trapdoor.
    pub(crate) const fn f_len(&self) -> usize {
        self.a0_len() + self.keyword_columns * self.degree
    }

    /// Takes a vector of integer coefficients to the NTT domain.
    pub(crate) fn transform(&self, coefficients: &[i64]) -> Secret<u64> {
        let mut vector = Secret::zeroed(coefficients.len());
        Q.lift(coefficients, &mut vector);
        if let Some(ring) = self.ring {
            vector.chunks_exact_mut(self.degree).for_each(|entry| ring.forward(entry));
        }
        vector
    }

    /// Takes a vector back to coefficients in [0, q).
    pub(crate) fn untransform(&self, vector: &mut [u64]) {
        if let Some(ring) = self.ring {
            vector.chunks_exact_mut(self.degree).for_each(|entry| ring.inverse(entry));
        }
    }
}

/// Draws errors of the width of x and y.
pub(crate) fn errors(coins: &mut Coins, len: usize) -> Secret<i64> {
    static ERROR: TableGaussian = TableGaussian::new(SIGMA_ERROR);
    let mut errors = Secret::zeroed(len);
    ERROR.fill(coins, &mut errors);
    widen(&errors)
}

pub(crate) fn widen(values: &[i32]) -> Secret<i64> {
    values.iter().map(|&x| x.into()).collect()
}

pub(crate) fn write_residues(residues: &[u64], out: &mut Vec<u8>) {
    out.extend(residues.iter().flat_map(|x| x.to_le_bytes()));
}

pub(crate) fn read_residues(words: &[Word]) -> Result<Vec<u64>, DecodeError> {
    let residues: Vec<u64> = words.iter().map(|&word| u64::from_le_bytes(word)).collect();
    if Q.contains(&residues) { Ok(residues) } else { Err(DecodeError::Range) }
}
