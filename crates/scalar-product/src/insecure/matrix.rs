//! The protocol of section IV, modulo q = 2^L.
//!
//! ```text
//! X   u = A x
//! Y   c1 = <t, u> + e1;  c2 = A^T t + e2 + D y
//! X   <c2, x> - c1 = D <x, y> + noise
//! ```
//!
//! The paper's entries are bits. Larger ones take a smaller D, as the end of its section IV says.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Range, RangeInclusive};

use lattice_arith::backend::vectorised;
use lattice_arith::ct::Secret;
use lattice_arith::sample::WideGaussian;
use lattice_arith::{Coins, pack};
use peks_core::{Lwe, Problem};

use super::columns::{Columns, map_parts};
use super::limbs::{Sum, limbs, top_bits};
use crate::engine::{Engine, Shape};

/// The widest error that is drawn whole has sigma 1.5 2^52.
const MAX_LOG_SIGMA: u32 = 52;
/// D/2 must be this many sigmas of the result's noise, which that passes with less than 2^-128.
const MARGIN: u128 = 14;

pub(super) struct Matrix {
    n: usize,
    m: usize,
    log_q: u32,
    /// Errors have sigma 1.5 2^k, within 6% of alpha q / sqrt(2 pi).
    k: u32,
    /// An error is a sample of `gaussian`, followed by this many uniform bits.
    low_bits: u32,
    gaussian: WideGaussian,
    blinding: usize,
}

impl Matrix {
    pub(super) const fn new(n: usize, m: usize, log_q: u32, log_alpha_q: u32) -> Self {
        let k = log_alpha_q - 2;
        let low_bits = k.saturating_sub(MAX_LOG_SIGMA);
        let gaussian = WideGaussian::new(1.5 * (1u64 << (k - low_bits)) as f64);
        Self { n, m, log_q, k, low_bits, gaussian, blinding: 0 }
    }

    /// Enough random bits after x that, by the leftover hash lemma, u is within 2^-128 of uniform.
    pub(super) const fn blinded(self) -> Self {
        Self { blinding: self.n * self.log_q as usize + 256, ..self }
    }

    /// The limbs in a vector of n integers.
    fn column_len(&self) -> usize {
        self.n * limbs(self.log_q)
    }

    fn columns(&self) -> Columns {
        Columns::new(self.n, self.log_q)
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let power = |exponent| (0..exponent).fold(1.0, |power, _| 2.0 * power);
        let lwe = Lwe::new(self.n, power(self.log_q), 1.5 * power(self.k), self.m);
        vec![Problem::Lwe("the second vector", lwe)]
    }

    /// The bits of a result, so that D = q / 2^bits. The paper's D = q/m gives the results 0 and m
    /// the same residue.
    fn result_bits(&self, shape: Shape) -> u32 {
        shape.largest_result().max(self.m as u128).ilog2() + 1
    }

    fn log_scale(&self, shape: Shape) -> u32 {
        self.log_q - self.result_bits(shape)
    }

    /// The sum of a part's columns, each times its entry of x, as the sums of the limbs' low and high
    /// halves. Those lie apart, so that no carry stops the loop from being vectorised.
    fn combination(&self, part: Range<usize>, x: &[i32]) -> [Secret<u64>; 2] {
        let mut lows = Secret::<u64>::zeroed(self.column_len());
        let mut highs = lows.clone();
        self.columns().for_each(part, |j, column| {
            // No sum overflows: `admits` keeps the entries of x, all together, below 2^32.
            let entry = u64::from(x[j] as u32);
            let lows = &mut *lows;
            let highs = &mut *highs;
            vectorised(
                #[inline(always)]
                move || {
                    for ((low, high), &limb) in lows.iter_mut().zip(highs).zip(column) {
                        *low = low.wrapping_add((limb & 0xffff_ffff).wrapping_mul(entry));
                        *high = high.wrapping_add((limb >> 32).wrapping_mul(entry));
                    }
                },
            );
        });
        [lows, highs]
    }

    /// The product of t with each of a part's columns, one integer after another.
    fn products(&self, part: Range<usize>, t: &[u64]) -> Secret<u64> {
        let len = limbs(self.log_q);
        let mut products = Secret::zeroed(part.len() * len);
        let mut sum = Sum::new(self.log_q);
        self.columns().for_each(part.clone(), |j, column| {
            sum.add_dot(column, t, self.n);
            sum.store(&mut products[(j - part.start) * len..][..len], 0);
        });
        products
    }

    /// Starts a sum with an error. Scaling a narrower sample instead would leave its low bits
    /// zero, and so give X exact equations in y.
    fn add_error(&self, sum: &mut Sum, high: i64, low: &mut [u64], coins: &mut Coins) {
        sum.add_signed(high, self.low_bits);
        coins.fill_u64(low);
        if let Some(top) = low.last_mut() {
            *top >>= 64 - top_bits(self.low_bits);
        }
        sum.add_limbs(low);
    }
}

impl Engine for Matrix {
    /// The noise is <e2, x> - e1, so D/2 must pass 14 sigma sqrt(|x|^2 + 1).
    fn admits(&self, shape: Shape) -> bool {
        let Some(log_room) = (self.log_q - self.k).checked_sub(self.result_bits(shape)) else {
            return false;
        };
        let weight = shape.len as u128 * u128::from(shape.x_bound).pow(2) + self.blinding as u128;
        // Both sides are divided by 2^(k - 1) and squared, to stay in integers.
        1 << (2 * log_room) >= (3 * MARGIN).pow(2) * (weight + 1)
    }

    fn range(&self, bound: u32) -> RangeInclusive<i32> {
        0..=bound as i32
    }

    fn dimension(&self) -> usize {
        self.n
    }

    fn blinding(&self) -> usize {
        self.blinding
    }

    fn offer(&self, x: &[i32], coins: &mut Coins) -> (Secret<i32>, Vec<u64>) {
        let mut random = Secret::<u8>::zeroed(self.blinding);
        coins.fill(&mut random);
        let mut blinded = Secret::zeroed(x.len() + self.blinding);
        let entries = x.iter().copied().chain(random.iter().map(|&byte| i32::from(byte & 1)));
        blinded.iter_mut().zip(entries).for_each(|(slot, entry)| *slot = entry);

        let parts = map_parts(blinded.len(), |part| self.combination(part, &blinded));
        let mut u = vec![0; self.column_len()];
        let mut sum = Sum::new(self.log_q);
        for row in 0..self.n {
            for (limb, i) in (row..u.len()).step_by(self.n).enumerate() {
                for [lows, highs] in &parts {
                    sum.add(limb, (u128::from(highs[i]) << 32).wrapping_add(lows[i].into()));
                }
            }
            sum.store(&mut u, row);
        }
        (blinded, u)
    }

    fn answer(&self, shape: Shape, u: &[u64], y: &[i32], coins: &mut Coins) -> Vec<u64> {
        let count = 1 + y.len() + self.blinding;
        let mut t = Secret::zeroed(self.column_len());
        let mut errors = Secret::zeroed(count);
        coins.fill_u64(&mut t);
        self.gaussian.fill(coins, &mut errors);

        let mut reply = vec![0; count * limbs(self.log_q)];
        let mut sum = Sum::new(self.log_q);
        let mut low = Secret::zeroed(limbs(self.low_bits));
        // c1 has the form of an entry of c2, with u for its column and no entry of y.
        self.add_error(&mut sum, errors[0], &mut low, coins);
        sum.add_dot(u, &t, self.n);
        sum.store(&mut reply, 0);

        let parts = map_parts(count - 1, |part| self.products(part, &t));
        let products = parts.iter().flat_map(|part| part.chunks_exact(limbs(self.log_q)));
        let log_scale = self.log_scale(shape);
        for (j, product) in products.enumerate() {
            self.add_error(&mut sum, errors[1 + j], &mut low, coins);
            sum.add_limbs(product);
            sum.add_signed(y.get(j).copied().unwrap_or(0).into(), log_scale);
            sum.store(&mut reply, 1 + j);
        }
        reply
    }

    fn result(&self, shape: Shape, blinded_x: &[i32], reply: &[u64]) -> i64 {
        let mut sum = Sum::new(self.log_q);
        for (limb, plane) in reply.chunks_exact(1 + blinded_x.len()).enumerate() {
            // -c1 is its complement, plus the one that is added below.
            sum.add(limb, (!plane[0]).into());
            for (&c2, &entry) in plane[1..].iter().zip(blinded_x) {
                sum.add(limb, u128::from(c2).wrapping_mul((entry as u32).into()));
            }
        }
        sum.add(0, 1);
        // Adding D/2 makes the cut below round to the nearest.
        sum.add_signed(1, self.log_scale(shape) - 1);
        sum.into_top(self.log_scale(shape))
    }

    fn pack(&self, residues: &[u64], out: &mut Vec<u8>) {
        let (full, top) = residues.split_at(residues.len() - residues.len() / limbs(self.log_q));
        pack::pack_u64(full, 64, out);
        pack::pack_u64(top, top_bits(self.log_q), out);
    }

    fn unpack(&self, bytes: &[u8], count: usize) -> Result<Vec<u64>, pack::Error> {
        if bytes.len() != pack::packed_len(count, self.log_q) {
            return Err(pack::Error::Length);
        }
        let mut residues = vec![0; count * limbs(self.log_q)];
        let (full, top) = residues.split_at_mut(count * (limbs(self.log_q) - 1));
        let (full_bytes, top_bytes) = bytes.split_at(size_of_val(full));
        pack::unpack_u64(full_bytes, 64, 1 << 64, full)?;
        pack::unpack_u64(top_bytes, top_bits(self.log_q), 1 << 64, top)?;
        Ok(residues)
    }
}

#[cfg(test)]
mod tests {
    use lattice_arith::stats::{chi_square, sigma};
    use num_bigint::BigInt;

    use super::super::limbs::tests::big;
    use super::*;

    const SHAPE: Shape = Shape { len: 0, x_bound: 1, y_bound: 1 };

    fn coins(seed: u8) -> Coins {
        Coins::new(&[seed; 32])
    }

    /// The errors of an answer to u = 0 with y = 0, found by subtraction: e1, then e2.
    fn errors(set: &Matrix, len: usize, seed: u8) -> Vec<BigInt> {
        let reply = set.answer(SHAPE, &vec![0; set.column_len()], &vec![0; len], &mut coins(seed));
        let mut t = vec![0; set.column_len()];
        coins(seed).fill_u64(&mut t);
        let half = BigInt::from(1) << (set.log_q - 1);
        let centred = |x: BigInt| ((x + &half) & (2 * &half - 1)) - &half;
        let mut errors = vec![centred(big(&reply, 1 + len, 0))];
        set.columns().for_each(0..len, |j, column| {
            let mut sum = Sum::new(set.log_q);
            let mut product = vec![0; limbs(set.log_q)];
            sum.add_dot(column, &t, set.n);
            sum.store(&mut product, 0);
            errors.push(centred(big(&reply, 1 + len, 1 + j) - big(&product, 1, 0)));
        });
        errors
    }

    #[test]
    fn errors_have_their_sigma_and_uniform_low_bits() {
        for (n, log_q, log_alpha_q) in
            [(50, 570, 538), (250, 116, 85), (500, 55, 24), (1000, 39, 7)]
        {
            let set = Matrix::new(n, 1 << 15, log_q, log_alpha_q);
            let k = log_alpha_q - 2;
            let spread = |errors: &[BigInt]| {
                let scaled = |e: &BigInt| i64::try_from((e << 20) >> k).unwrap() as f64;
                sigma(errors.iter().map(scaled)) / (1.5 * f64::from(1 << 20))
            };
            let e2 = errors(&set, 2048, 1).split_off(1);
            assert!((spread(&e2) - 1.0).abs() < 0.05);
            let e1: Vec<_> = (0..=255).flat_map(|seed| errors(&set, 0, seed)).collect();
            assert!((spread(&e1) - 1.0).abs() < 0.15);
            for shift in (0..=k - 4).step_by(4) {
                let mut counts = [0; 16];
                e2.iter().for_each(|e| {
                    counts[usize::try_from((e >> shift) & BigInt::from(15)).unwrap()] += 1
                });
                assert!(chi_square(&counts, &[128.0; 16]) < 60.0, "bit {shift} of 2^{k}");
            }
        }
    }

    #[test]
    fn t_fills_every_bit() {
        // With u a unit vector, c1 is t_0 + e1, and e1 is too small to reach the top bits.
        let set = Matrix::new(50, 1 << 15, 570, 538);
        let mut u = vec![0; set.column_len()];
        u[0] = 1;
        let mut counts = [0; 16];
        for seed in 0..=255 {
            let c1 = set.answer(SHAPE, &u, &[], &mut coins(seed));
            let mut t = vec![0; set.column_len()];
            coins(seed).fill_u64(&mut t);
            let t_0: BigInt = big(&t, 50, 0) & ((BigInt::from(1) << 570) - 1);
            assert!((big(&c1, 1, 0) - t_0).bits() < 541);
            counts[(c1[8] >> 54) as usize] += 1;
        }
        assert!(chi_square(&counts, &[16.0; 16]) < 50.0);
    }

    #[test]
    fn u_is_the_sum_of_the_chosen_columns_and_the_blinding_is_balanced() {
        let set = Matrix::new(10, 100, 270, 238).blinded();
        let (blinded, u) = set.offer(&[9, 0, 1], &mut coins(1));
        assert_eq!((blinded.len(), &blinded[..3]), (3 + 2700 + 256, &[9, 0, 1][..]));
        assert!((1380..1580).contains(&blinded.iter().sum::<i32>()));
        let mut last_row = BigInt::ZERO;
        set.columns().for_each(0..blinded.len(), |j, a| last_row += big(a, 10, 9) * blinded[j]);
        assert_eq!(big(&u, 10, 9), last_row & ((BigInt::from(1) << 270) - 1));
    }
}
