//! The protocol of section IV, modulo q = 2^L.
//!
//! ```text
//! X   u = A x
//! Y   c1 = <t, u> + e1;  c2 = A^T t + e2 + D y
//! X   <c2, x> - c1 = D <x, y> + noise
//! ```
//!
//! A is over 100 MB, so each party expands it a few columns at a time and keeps none of it.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use lattice_arith::backend::vectorised;
use lattice_arith::ct::Secret;
use lattice_arith::sample::WideGaussian;
use lattice_arith::{Coins, hash, pack};

use super::limbs::{Sum, limbs, top_bits};
use crate::engine::{Engine, Shape};

/// How many columns of A are expanded at once.
const BATCH: usize = 32;
/// The widest error that is drawn whole has sigma 1.5 2^52.
const MAX_LOG_SIGMA: u32 = 52;

pub(super) struct Matrix {
    n: usize,
    log_q: u32,
    /// log2 D. The paper's D = q/m gives the results 0 and m the same residue.
    log_scale: u32,
    /// An error is a sample of `gaussian`, followed by this many uniform bits.
    low_bits: u32,
    gaussian: WideGaussian,
    blinding: usize,
}

impl Matrix {
    /// Errors get sigma 1.5 2^k, within 6% of alpha q / sqrt(2 pi).
    pub(super) const fn new(n: usize, m: usize, log_q: u32, log_alpha_q: u32) -> Self {
        let k = log_alpha_q - 2;
        let low_bits = k.saturating_sub(MAX_LOG_SIGMA);
        let gaussian = WideGaussian::new(1.5 * (1u64 << (k - low_bits)) as f64);
        Self { n, log_q, log_scale: log_q - (m.ilog2() + 1), low_bits, gaussian, blinding: 0 }
    }

    /// Enough random bits after x that, by the leftover hash lemma, u is within 2^-128 of uniform.
    pub(super) const fn blinded(self) -> Self {
        Self { blinding: self.n * self.log_q as usize + 256, ..self }
    }

    /// The limbs in a vector of n integers.
    fn column_len(&self) -> usize {
        self.n * limbs(self.log_q)
    }

    /// A comes from a fixed label, since a party that chose it could plant a trapdoor.
    fn for_each_column(&self, count: usize, mut visit: impl FnMut(usize, &[u64])) {
        let size = [(self.n as u32).to_le_bytes(), self.log_q.to_le_bytes()];
        let mut stream =
            Coins::new(&hash::digest("scalar-product 1 matrix", &[size.as_flattened()]));
        let mut batch = Secret::zeroed(BATCH * self.column_len());
        for first in (0..count).step_by(BATCH) {
            stream.fill_u64(&mut batch);
            (first..count)
                .zip(batch.chunks_exact(self.column_len()))
                .for_each(|(j, a)| visit(j, a));
        }
    }

    /// Starts a sum with an error. Scaling a narrower sample instead would leave its low bits
    /// zero, and so give X exact equations in y.
    fn add_error(&self, sum: &mut Sum, high: i64, low: &mut [u64], coins: &mut Coins) {
        sum.add_signed(high, self.low_bits);
        coins.fill_u64(low);
        if let Some(top) = low.last_mut() {
            *top >>= 64 - top_bits(self.low_bits);
        }
        low.iter().enumerate().for_each(|(limb, &word)| sum.add(limb, word.into()));
    }
}

impl Engine for Matrix {
    fn admits(&self, shape: Shape) -> bool {
        (shape.x_bound, shape.y_bound) == (1, 1)
    }

    fn range(&self, _: u32) -> RangeInclusive<i32> {
        0..=1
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

        // Halves of limbs are summed apart, so that no carry stops the loop from being vectorised.
        let mut lows = Secret::<u64>::zeroed(self.column_len());
        let mut highs = lows.clone();
        self.for_each_column(blinded.len(), |j, column| {
            let mask = mask(blinded[j]);
            let lows = &mut *lows;
            let highs = &mut *highs;
            vectorised(
                #[inline(always)]
                move || {
                    for ((low, high), &limb) in lows.iter_mut().zip(highs).zip(column) {
                        *low = low.wrapping_add(limb & mask & 0xffff_ffff);
                        *high = high.wrapping_add((limb & mask) >> 32);
                    }
                },
            );
        });
        let mut u = vec![0; self.column_len()];
        let mut sum = Sum::new(self.log_q);
        for row in 0..self.n {
            for (limb, i) in (row..u.len()).step_by(self.n).enumerate() {
                sum.add(limb, (u128::from(highs[i]) << 32).wrapping_add(lows[i].into()));
            }
            sum.store(&mut u, row);
        }
        (blinded, u)
    }

    fn answer(&self, _: Shape, u: &[u64], y: &[i32], coins: &mut Coins) -> Vec<u64> {
        let count = 1 + y.len() + self.blinding;
        let mut t = Secret::zeroed(self.column_len());
        let mut errors = Secret::zeroed(count);
        coins.fill_u64(&mut t);
        self.gaussian.fill(coins, &mut errors);

        let mut reply = vec![0; count * limbs(self.log_q)];
        let mut sum = Sum::new(self.log_q);
        let mut low = Secret::zeroed(limbs(self.low_bits));
        let mut write = |index: usize, column: &[u64], bit: i32| {
            self.add_error(&mut sum, errors[index], &mut low, coins);
            sum.add_dot(column, &t, self.n);
            sum.add_signed(bit.into(), self.log_scale);
            sum.store(&mut reply, index);
        };
        // c1 has the form of an entry of c2, with u for its column and no bit.
        write(0, u, 0);
        self.for_each_column(count - 1, |j, a| write(1 + j, a, y.get(j).copied().unwrap_or(0)));
        reply
    }

    fn result(&self, _: Shape, blinded_x: &[i32], reply: &[u64]) -> i64 {
        let mut sum = Sum::new(self.log_q);
        for (limb, plane) in reply.chunks_exact(1 + blinded_x.len()).enumerate() {
            // -c1 is its complement, plus the one that is added below.
            sum.add(limb, (!plane[0]).into());
            for (&c2, &bit) in plane[1..].iter().zip(blinded_x) {
                sum.add(limb, (c2 & mask(bit)).into());
            }
        }
        sum.add(0, 1);
        // Adding D/2 makes the cut below round to the nearest.
        sum.add_signed(1, self.log_scale - 1);
        sum.into_top(self.log_scale)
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

/// All ones for 1, and zero for 0.
fn mask(bit: i32) -> u64 {
    i64::from(bit).wrapping_neg() as u64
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
        set.for_each_column(len, |j, column| {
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
        let (blinded, u) = set.offer(&[1, 0, 1], &mut coins(1));
        assert_eq!((blinded.len(), &blinded[..3]), (3 + 2700 + 256, &[1, 0, 1][..]));
        assert!((1380..1580).contains(&blinded.iter().sum::<i32>()));
        let mut last_row = BigInt::ZERO;
        set.for_each_column(blinded.len(), |j, a| last_row += big(a, 10, 9) * blinded[j]);
        assert_eq!(big(&u, 10, 9), last_row & ((BigInt::from(1) << 270) - 1));
    }
}
