//! The plain-matrix form: each of the 192 bits has its own s, x, y and R, as the paper prints it.

use alloc::vec::Vec;

use lattice_arith::{Coins, ct::Secret};
use peks_core::{DecodeError, Info};

use crate::gadget::SIGMA_G;
use crate::matrix::Matrix;
use crate::parameters::{Form, KAPPA, Parameters, Q, Shape, Word, errors, read_residues};
use crate::scheme::lwe_samples;

/// The paper's m: the columns of A0, and of B.
const M: usize = 112;

/// Matrices of integers with 16 rows. LWE in that dimension is easy.
#[derive(Clone, Copy, Debug)]
pub struct Study;

impl Parameters for Study {}

impl Form for Study {
    const INFO: Info = Info {
        name: "lwe-study",
        assumption: "LWE in dimension 16, which is easy",
        security_bits: 0,
        claimed_bits: None,
        problems: Vec::new,
        leakage: "everything, to a server that tries",
        insecure: Some("its dimension is 16, so anyone can recover the keywords and the key"),
    };
    const SHAPE: Shape =
        Shape { degree: 1, ring: None, rows: 16, keyword_columns: M, sigma_t: 64.0 * SIGMA_G };
    const SECRETS: usize = KAPPA;

    fn mask(f: &Matrix, u: &Matrix, coins: &mut Coins, c1: &mut Vec<u64>) -> Secret<u64> {
        let mask_one_bit = |_| {
            let y = errors(coins, M);
            let z: Secret<i64> = (0..M).map(|_| random_combination(&y, coins)).collect();
            let error: Secret<i64> = [&y[..], &z].concat().into();
            lwe_samples(&Self::SHAPE, [f, u], &error, coins, c1)[0]
        };
        (0..KAPPA).map(mask_one_bit).collect()
    }

    fn unmask(t: &[u64], c1: &[Word]) -> Result<[u64; KAPPA], DecodeError> {
        let mut mask = [0; KAPPA];
        for (value, c1) in mask.iter_mut().zip(c1.chunks_exact(t.len())) {
            *value = Q.dot(t, &read_residues(c1)?);
        }
        Ok(mask)
    }
}

/// One entry of R^T y.
///
/// R is the sum of 256 matrices of random signs, each multiplied by one of the keyword's. Whatever
/// the keyword, an entry of it is therefore a sum of 256 random signs.
fn random_combination(y: &[i64], coins: &mut Coins) -> i64 {
    let mut signs = Secret::<u64>::zeroed(4 * y.len());
    coins.fill_u64(&mut signs);
    let entries = signs.chunks_exact(4).map(|words| {
        let ones: u32 = words.iter().map(|word| word.count_ones()).sum();
        2 * i64::from(ones) - 256
    });
    entries.zip(y).map(|(r, y)| r * y).sum()
}
