//! The ring protocol. Vectors are cut into blocks x_1, x_2, ... and y_1, y_2, ... of 4096
//! coefficients; a* is a(1/z), the transpose of multiplication by a.
//!
//! ```text
//! X   x_0 = r;  u = sum a_i x_i + e'
//! Y   y_0 = 0;  c_i = a_i* t + e_i + D y_i;  w = <t, u> + flood
//! X   sum <c_i, x_i> - w = D <x, y> + noise
//! ```

use alloc::vec;
use alloc::vec::Vec;
use core::f64::consts::SQRT_2;
use core::ops::RangeInclusive;

use lattice_arith::ct::Secret;
use lattice_arith::rlwe::{self, BITS, DEGREE, Q, RING};
use lattice_arith::sample::WideGaussian;
use lattice_arith::{Coins, hash, pack};
use peks_core::{Info, Lwe, Problem};

use crate::Protocol;
use crate::engine::{Engine, Sealed, Shape};

/// The default protocol: signed entries, ring-LWE, an estimated 213 bits.
///
/// Equal bounds of 128 allow 2^21 entries, 255 allow 2^19, and 1023 allow 2^15. A result is wrong
/// with probability below 2^-128. The protocol is this project's own, and has had no outside review.
#[derive(Clone, Copy, Debug)]
pub enum Ring {}

impl Protocol for Ring {
    const INFO: Info = Info {
        name: "ring",
        assumption: "ring-LWE",
        security_bits: 213,
        claimed_bits: None,
        problems: || {
            // The flood is as wide as the noise that it hides, so the hint at most halves a variance.
            let lwe = Lwe::new(DEGREE, Q as f64, rlwe::SIGMA / SQRT_2, 2 * DEGREE);
            vec![Problem::Lwe("either vector, after the hint", lwe)]
        },
        leakage: "the length and the bounds; to X, the result",
        insecure: None,
    };
    const MAX_LEN: usize = 1 << 24;
}

impl Sealed for Ring {
    const ENGINE: &'static dyn Engine = &RingEngine;
}

struct RingEngine;

impl Engine for RingEngine {
    /// The flood must be as wide as the noise that it hides: 1.5 2^k >= 3.2 sqrt(m Bx^2 + 24 n).
    fn admits(&self, shape: Shape) -> bool {
        let weight = shape.len as u128 * u128::from(shape.x_bound).pow(2) + 24 * DEGREE as u128;
        // Both sides are squared and multiplied by 100, to stay in integers.
        shape.largest_result() < 1 << 54 && 225 << (2 * log_flood(shape)) >= 1024 * weight
    }

    fn range(&self, bound: u32) -> RangeInclusive<i32> {
        -(bound as i32)..=bound as i32
    }

    fn dimension(&self) -> usize {
        DEGREE
    }

    fn blinding(&self) -> usize {
        DEGREE
    }

    fn offer(&self, x: &[i32], coins: &mut Coins) -> (Secret<i32>, Vec<u64>) {
        let mut blinded = Secret::zeroed(DEGREE + x.len());
        let r = rlwe::centre(&rlwe::noise(coins, DEGREE));
        blinded.iter_mut().zip(r.iter()).for_each(|(x, &r)| *x = r as i32);
        blinded[DEGREE..].copy_from_slice(x);
        let mut u = image(&blinded);
        RING.modulus().add(&mut u, &rlwe::noise(coins, DEGREE));
        (blinded, u)
    }

    fn answer(&self, shape: Shape, u: &[u64], y: &[i32], coins: &mut Coins) -> Vec<u64> {
        let modulus = RING.modulus();
        let mut t = rlwe::noise(coins, DEGREE);
        let mut reply = vec![0; 1 + DEGREE + y.len()];
        let (w, c) = reply.split_at_mut(1);
        w[0] = modulus.dot(&t, u);
        let flood = WideGaussian::new(1.5 * (1u64 << log_flood(shape)) as f64);
        modulus.add(w, &rlwe::flood(coins, &flood, 1));

        RING.forward(&mut t);
        // y_0, which meets X's blinding r, is zero.
        let y_blocks = core::iter::once(&[][..]).chain(y.chunks(DEGREE));
        for ((c_i, y_i), a_i) in c.chunks_mut(DEGREE).zip(y_blocks).zip(public_polynomials()) {
            c_i.copy_from_slice(&transposed_product(&a_i, &t)[..c_i.len()]);
            modulus.add(c_i, &rlwe::noise(coins, c_i.len()));
            let mut scaled = rlwe::lift(y_i, c_i.len());
            modulus.scale(&mut scaled, 1 << log_scale(shape));
            modulus.add(c_i, &scaled);
        }
        reply
    }

    fn result(&self, shape: Shape, blinded_x: &[i32], reply: &[u64]) -> i64 {
        let modulus = RING.modulus();
        let (w, c) = reply.split_at(1);
        let mut v = Secret::zeroed(1);
        modulus.sub(&mut v, w);
        for (c_i, x_i) in c.chunks(DEGREE).zip(blinded_x.chunks(DEGREE)) {
            modulus.add(&mut v, &[modulus.dot(c_i, &rlwe::lift(x_i, x_i.len()))]);
        }
        let d = log_scale(shape);
        // Dividing by D, to the nearest, drops the noise.
        rlwe::centre(&v)[0].wrapping_add(1 << (d - 1)) >> d
    }

    fn pack(&self, residues: &[u64], out: &mut Vec<u8>) {
        pack::pack_u64(residues, BITS, out);
    }

    fn unpack(&self, bytes: &[u8], count: usize) -> Result<Vec<u64>, pack::Error> {
        if bytes.len() != pack::packed_len(count, BITS) {
            return Err(pack::Error::Length);
        }
        rlwe::unpack(bytes, count)
    }
}

/// log2 D, for the largest power of two D that leaves every result a residue of its own.
fn log_scale(shape: Shape) -> u32 {
    (u128::from(Q) / (2 * shape.largest_result() + 1)).ilog2()
}

/// The flood has sigma 1.5 2^k. With the noise that it hides, that keeps D/2 above 15 sigmas.
fn log_flood(shape: Shape) -> u32 {
    (log_scale(shape) - 6).min(52)
}

/// a_0, a_1, ..., in the NTT domain. They come from a fixed label, since a party that chose them
/// could plant a trapdoor.
fn public_polynomials() -> impl Iterator<Item = Vec<u64>> {
    let seed = hash::digest("scalar-product 1 ring", &[]);
    (0..).map(move |i| rlwe::expand(&seed, i))
}

/// The coefficients of sum a_i x_i.
fn image(blinded_x: &[i32]) -> Vec<u64> {
    let mut sum = vec![0; DEGREE];
    for (x_i, a_i) in blinded_x.chunks(DEGREE).zip(public_polynomials()) {
        let mut x_i = rlwe::lift(x_i, DEGREE);
        RING.forward(&mut x_i);
        RING.modulus().mul_add(&mut sum, &a_i, &x_i);
    }
    RING.inverse(&mut sum);
    sum
}

/// The coefficients of a* t. In the NTT domain, a* is a reversed.
fn transposed_product(a: &[u64], t: &[u64]) -> Secret<u64> {
    let mut product = Secret::from(a);
    product.reverse();
    RING.modulus().mul(&mut product, t);
    RING.inverse(&mut product);
    product
}

#[cfg(test)]
mod tests {
    use lattice_arith::stats::{chi_square, sigma};

    use super::*;

    fn coins(seed: u8) -> Coins {
        Coins::new(&[seed; 32])
    }

    #[track_caller]
    fn assert_sigma(residues: &[u64], expected: f64, tolerance: f64) {
        let found = sigma(rlwe::centre(residues).iter().map(|&x| x as f64));
        assert!((found / expected - 1.0).abs() < tolerance, "sigma {found}, not {expected}");
    }

    #[test]
    fn the_transposed_product_is_that_of_the_transposed_matrix() {
        let a = rlwe::expand(&[1; 32], 0);
        let t = rlwe::expand(&[1; 32], 1);
        let mut a_ntt = a.clone();
        let mut t_ntt = t.clone();
        RING.forward(&mut a_ntt);
        RING.forward(&mut t_ntt);
        let found = transposed_product(&a_ntt, &t_ntt);
        for j in (0..DEGREE).step_by(63) {
            // Column j of the matrix of a is a z^j.
            let column = |i: usize| if i >= j { a[i - j] } else { Q - a[DEGREE + i - j] };
            let term = |i: usize| u128::from(column(i)) * u128::from(t[i]) % u128::from(Q);
            assert_eq!(u128::from(found[j]), (0..DEGREE).map(term).sum::<u128>() % u128::from(Q));
        }
    }

    #[test]
    fn the_offer_has_its_blinding_and_its_error() {
        let (blinded, mut e) = RingEngine.offer(&[1; 5000], &mut coins(1));
        let r = rlwe::lift(&blinded[..DEGREE], DEGREE);
        assert_sigma(&r, 3.2, 0.04);
        RING.modulus().sub(&mut e, &image(&blinded));
        assert_sigma(&e, 3.2, 0.04);
        assert_ne!(e[..], r[..]);
    }

    #[test]
    fn every_block_of_the_answer_has_its_own_error() {
        let shape = Shape { len: 2 * DEGREE, x_bound: 1, y_bound: 1 };
        let mut reply = RingEngine.answer(shape, &[0; DEGREE], &[0; 2 * DEGREE], &mut coins(1));
        let mut t = rlwe::noise(&mut coins(1), DEGREE);
        assert_sigma(&t, 3.2, 0.04);
        let mut seen = vec![t.to_vec()];
        RING.forward(&mut t);
        for (e_i, a_i) in reply[1..].chunks_mut(DEGREE).zip(public_polynomials()) {
            RING.modulus().sub(e_i, &transposed_product(&a_i, &t));
            assert_sigma(e_i, 3.2, 0.04);
            assert!(!seen.contains(&e_i.to_vec()));
            seen.push(e_i.to_vec());
        }
        assert_eq!(seen.len(), 4);
    }

    #[test]
    fn w_is_flooded_down_to_its_lowest_bits() {
        for (bound, k) in [(1, 52), (1023, 35)] {
            let shape = Shape { len: 1, x_bound: bound, y_bound: bound };
            let rng = &mut coins(1);
            // With u = 0, w is the flood alone.
            let mut draw = || RingEngine.answer(shape, &[0; DEGREE], &[0], rng)[0];
            let floods: Vec<u64> = (0..320).map(|_| draw()).collect();
            assert_sigma(&floods, 1.5 * 2f64.powi(k), 0.14);
            let mut counts = [0; 16];
            rlwe::centre(&floods).iter().for_each(|x| counts[(x & 15) as usize] += 1);
            assert!(chi_square(&counts, &[20.0; 16]) < 50.0);
        }
    }
}
