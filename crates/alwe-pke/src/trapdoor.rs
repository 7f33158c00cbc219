//! The tagged trapdoor function of sections 3.4 to 3.7.
//!
//! A = (a, 2^0 t - b_0, ..., 2^22 t - b_22, a'_1, a'_2, ...), where b_i = <a, r_i> + r'_i and t is
//! the tag. Vectors of polynomials are flat slices. Everything that is stored is in the NTT domain.

use alloc::vec;
use alloc::vec::Vec;

use lattice_arith::backend::vectorised;
use lattice_arith::ct::{Secret, declassify, declassify_slice};
use lattice_arith::{Coins, Modulus, hash, pack};
use peks_core::DecodeError;

use crate::params::{LOG_Q, Params, SEED_LEN, Trapdoor};

/// Above anything that the Gaussian of a trapdoor can return, and far below a uniform residue.
const SHORT: i32 = 1 << 9;

/// The public vector A, without its tag.
#[derive(Clone)]
pub(crate) struct Matrix {
    pub(crate) params: &'static Params,
    seed: [u8; SEED_LEN],
    pub(crate) a: Vec<u32>,
    pub(crate) b: Vec<u32>,
    /// The hash of the encoding.
    pub(crate) digest: [u8; 32],
}

impl Matrix {
    /// TrapGen: returns A and the coefficients of r_0, ..., r_22.
    pub(crate) fn generate(params: &'static Params, coins: &mut Coins) -> (Self, Secret<i32>) {
        let mut seed = [0; SEED_LEN];
        coins.fill(&mut seed);
        let mut matrix = Self::from_seed(params, declassify(seed));
        let mut r = Secret::zeroed(LOG_Q * params.m() * params.n);
        let mut r_prime = Secret::zeroed(LOG_Q * params.n);
        match &params.trapdoor {
            Trapdoor::Computational { gaussian, .. } => {
                gaussian.fill(coins, &mut r);
                gaussian.fill(coins, &mut r_prime);
            }
            &Trapdoor::Statistical { bound, .. } => uniform(coins, bound, &mut r),
        }
        matrix.b.copy_from_slice(&inner_products(params, &matrix.a, &transform(params, &r)));
        params.modulus().add(&mut matrix.b, &transform(params, &r_prime));
        // Declassified: b is part of the public key.
        declassify_slice(&mut matrix.b);
        (matrix.with_digest(), r)
    }

    pub(crate) fn decode(params: &'static Params, bytes: &[u8]) -> Result<Self, DecodeError> {
        let (seed, b) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
        let mut matrix = Self::from_seed(params, *seed);
        unpack_rows(params, b, &mut matrix.b)?;
        Ok(matrix.with_digest())
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.seed);
        pack::pack_u32(&self.b, LOG_Q as u32, out);
    }

    /// The r'_i that would go with these r_i, which are in the NTT domain.
    pub(crate) fn r_prime(&self, r: &[u32]) -> Secret<i32> {
        let params = self.params;
        let modulus = self.params.modulus();
        let mut difference = inner_products(params, &self.a, r);
        modulus.neg(&mut difference);
        modulus.add(&mut difference, &self.b);
        difference.chunks_exact_mut(params.n).for_each(|row| params.ring.inverse(row));
        let mut r_prime = Secret::zeroed(difference.len());
        modulus.centre(&difference, &mut r_prime);
        r_prime
    }

    /// Whether r, given in both domains, is a trapdoor of this vector.
    pub(crate) fn has_trapdoor(&self, r: &[i32], r_transformed: &[u32]) -> bool {
        let (r_bound, r_prime_bound) = match self.params.trapdoor {
            Trapdoor::Computational { .. } => (SHORT, SHORT),
            Trapdoor::Statistical { bound, .. } => (bound as i32, 0),
        };
        declassify(within(r, r_bound) & within(&self.r_prime(r_transformed), r_prime_bound))
    }

    fn from_seed(params: &'static Params, seed: [u8; SEED_LEN]) -> Self {
        let mut a = vec![0; params.m() * params.n];
        for (nonce, row) in (0..).zip(a.chunks_exact_mut(params.n)) {
            params.modulus().uniform_vartime(&mut Coins::with_nonce(&seed, nonce), row);
        }
        Self { params, seed, a, b: vec![0; LOG_Q * params.n], digest: [0; 32] }
    }

    fn with_digest(mut self) -> Self {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        self.digest = hash::digest("alwe-pke 1 public key", &[&bytes]);
        self
    }
}

/// The rows of A s, one after another and without end.
pub(crate) struct Products<'a> {
    matrix: &'a Matrix,
    s: Secret<u32>,
    /// 2^i t s, for the next row i of the gadget.
    gadget: Secret<u32>,
    /// The stream of a'_1, a'_2, ..., whose nonce follows those of a.
    further: Coins,
    row: u64,
}

impl<'a> Products<'a> {
    /// Takes the tag and s in the NTT domain.
    pub(crate) fn new(matrix: &'a Matrix, t: &[u32], s: Secret<u32>) -> Self {
        let mut gadget = s.clone();
        matrix.params.modulus().mul(&mut gadget, t);
        let further = Coins::with_nonce(&matrix.seed, matrix.params.m() as u64);
        Self { matrix, s, gadget, further, row: 0 }
    }

    /// Writes the coefficients of the next row.
    pub(crate) fn next(&mut self, out: &mut [u32]) {
        let Matrix { params, a, b, .. } = self.matrix;
        let modulus = params.modulus();
        let n = params.n;
        if self.row >= params.head_rows() as u64 {
            // After the head: a' s, for a fresh uniform a'.
            modulus.uniform_vartime(&mut self.further, out);
            modulus.mul(out, &self.s);
        } else if let Some(i) = (self.row as usize).checked_sub(params.m()) {
            // The gadget's rows: (2^i t - b_i) s.
            out.copy_from_slice(&b[i * n..][..n]);
            modulus.mul(out, &self.s);
            modulus.neg(out);
            modulus.add(out, &self.gadget);
            modulus.scale(&mut self.gadget, 2);
        } else {
            // The first rows: a s.
            out.copy_from_slice(&a[self.row as usize * n..][..n]);
            modulus.mul(out, &self.s);
        }
        params.ring.inverse(out);
        self.row += 1;
    }
}

/// Section 3.6: a unit, drawn in the NTT domain, where no entry may be zero.
pub(crate) fn tag(params: &Params, seed: &[u8; SEED_LEN]) -> Vec<u32> {
    let mut t = vec![0; params.n];
    // Uniform in [0, q - 1), and then moved up by one.
    Modulus::new(params.modulus().q() - 1).uniform_vartime(&mut Coins::new(seed), &mut t);
    t.iter_mut().for_each(|entry| *entry += 1);
    t
}

/// Finds s, in the NTT domain, from the head of c = A s + e.
pub(crate) fn invert(params: &Params, r: &[u32], t: &[u32], head: &[u32]) -> Secret<u32> {
    let mut s = decode_gadget(params, &gadget_rows(params, r, head));
    params.ring.forward(&mut s);
    let mut t_inverse = t.to_vec();
    let is_unit = params.modulus().invert(&mut t_inverse);
    debug_assert!(is_unit);
    params.modulus().mul(&mut s, &t_inverse);
    s
}

/// y_i = c_i + <c_a, r_i> = 2^i t s + noise_i. The paper subtracts, and then nothing decrypts.
pub(crate) fn gadget_rows(params: &Params, r: &[u32], head: &[u32]) -> Secret<u32> {
    let (c_a, c) = head.split_at(params.m() * params.n);
    let mut c_a = c_a.to_vec();
    c_a.chunks_exact_mut(params.n).for_each(|row| params.ring.forward(row));
    let mut y = inner_products(params, &c_a, r);
    y.chunks_exact_mut(params.n).for_each(|row| params.ring.inverse(row));
    params.modulus().add(&mut y, c);
    y
}

/// Finds t s from the y_i, in place of the branching search of section 3.7.
///
/// 2 y_i - y_(i+1) is 2 noise_i - noise_(i+1) over the integers. Summed with weights 2^(21-i),
/// these telescope to 2^22 noise_0 - noise_22, and rounding leaves noise_0.
fn decode_gadget(params: &Params, y: &[u32]) -> Secret<u32> {
    const SHIFT: usize = LOG_Q - 1;
    let modulus = params.modulus();
    let n = params.n;
    let mut sum = Secret::<i64>::zeroed(n);
    let mut residues = Secret::<u32>::zeroed(n);
    let mut signed = Secret::<i32>::zeroed(n);
    for (row, next) in y.chunks_exact(n).zip(y[n..].chunks_exact(n)) {
        residues.copy_from_slice(row);
        modulus.add(&mut residues, row);
        modulus.sub(&mut residues, next);
        modulus.centre(&residues, &mut signed);
        for (sum, &step) in sum.iter_mut().zip(signed.iter()) {
            *sum = (*sum << 1).wrapping_add(step.into());
        }
    }
    for (minus_noise, &sum) in signed.iter_mut().zip(sum.iter()) {
        *minus_noise = ((sum.wrapping_add(1 << (SHIFT - 1)) >> SHIFT) as i32).wrapping_neg();
    }
    // t s = y_0 - noise_0.
    modulus.lift(&signed, &mut residues);
    modulus.add(&mut residues, &y[..n]);
    residues
}

/// <x, r_i> for each i.
fn inner_products(params: &Params, x: &[u32], r: &[u32]) -> Secret<u32> {
    let n = params.n;
    let mut products = Secret::zeroed(LOG_Q * n);
    for (product, r_i) in products.chunks_exact_mut(n).zip(r.chunks_exact(x.len())) {
        for (x, r) in x.chunks_exact(n).zip(r_i.chunks_exact(n)) {
            params.modulus().mul_add(product, x, r);
        }
    }
    products
}

/// Takes signed coefficients to the NTT domain.
pub(crate) fn transform(params: &Params, signed: &[i32]) -> Secret<u32> {
    let mut rows = Secret::zeroed(signed.len());
    params.modulus().lift(signed, &mut rows);
    rows.chunks_exact_mut(params.n).for_each(|row| params.ring.forward(row));
    rows
}

/// Draws from [-bound, bound] by scaling 64-bit words, so that nothing is rejected.
pub(crate) fn uniform(coins: &mut Coins, bound: u32, out: &mut [i32]) {
    let mut words = Secret::zeroed(out.len());
    coins.fill_u64(&mut words);
    for (out, &word) in out.iter_mut().zip(words.iter()) {
        let scaled = u128::from(word).wrapping_mul((2 * bound + 1).into()) >> 64;
        *out = (scaled as i32).wrapping_sub(bound as i32);
    }
}

/// Whether every value lies in [-bound, bound]. It reads them all.
pub(crate) fn within(values: &[i32], bound: i32) -> bool {
    // One of the two terms is negative exactly if x is out of range.
    vectorised(
        #[inline(always)]
        || values.iter().fold(0, |signs, &x| signs | bound.wrapping_sub(x) | bound.wrapping_add(x)),
    ) >= 0
}

pub(crate) fn unpack_rows(
    params: &Params,
    bytes: &[u8],
    out: &mut [u32],
) -> Result<(), DecodeError> {
    if bytes.len() * 8 != out.len() * LOG_Q {
        return Err(DecodeError::Length);
    }
    pack::unpack_u32(bytes, LOG_Q as u32, params.modulus().q().into(), out)
        .map_err(|_| DecodeError::Range)
}
