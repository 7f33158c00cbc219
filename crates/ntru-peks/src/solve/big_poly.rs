//! Polynomials of Z[x]/(x^n + 1) with coefficients of any size. Nothing here is constant time.

use alloc::vec::Vec;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::poly::Poly;

/// From this degree up, one long multiplication beats n^2 short ones (measured).
const KRONECKER_DEGREE: usize = 64;

/// The n coefficients, lowest first; n is a power of two.
#[derive(ZeroizeOnDrop)]
pub(super) struct BigPoly(pub(super) Vec<IBig>);

impl<T: Into<IBig>> FromIterator<T> for BigPoly {
    fn from_iter<I: IntoIterator<Item = T>>(coefficients: I) -> Self {
        Self(coefficients.into_iter().map(Into::into).collect())
    }
}

impl BigPoly {
    pub(super) fn degree(&self) -> usize {
        self.0.len()
    }

    /// The length of the longest coefficient.
    pub(super) fn bits(&self) -> usize {
        self.0.iter().map(IBig::bit_len).max().unwrap_or(0)
    }

    /// The coefficients divided by 2^`shift`, which must leave at most 62 bits of each.
    pub(super) fn top_bits(&self, shift: usize) -> Poly<f64> {
        let mut top = Poly::zeroed(self.degree());
        for (top, c) in top.iter_mut().zip(&self.0) {
            *top = i64::try_from(c >> shift).expect("the shift leaves 62 bits") as f64;
        }
        top
    }

    /// The polynomial N(a) of half the degree with N(a)(x^2) = a(x) a(-x).
    pub(super) fn field_norm(&self) -> Self {
        let (even, odd) = self.split();
        let mut norm = even.mul(&even);
        let odd = odd.mul(&odd);
        // N(a) = even^2 - x odd^2, and x^(n/2) = -1.
        let (last, rest) = odd.0.split_last().expect("the degree is at least 2");
        norm.0[0] += last;
        norm.0[1..].iter_mut().zip(rest).for_each(|(n, o)| *n -= o);
        norm
    }

    /// `self`(x^2) `a`(-x), where `a` has twice the degree.
    pub(super) fn lift(&self, a: &Self) -> Self {
        let (even, odd) = a.split();
        let even = self.mul(&even);
        let odd = self.mul(&odd);
        // Putting -x for x negates the odd coefficients.
        even.0.iter().zip(&odd.0).flat_map(|(e, o)| [e.clone(), -o]).collect()
    }

    /// Subtracts 2^`shift` `other`.
    pub(super) fn sub_shifted(&mut self, other: &Self, shift: usize) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a -= b << shift);
    }

    pub(super) fn mul(&self, other: &Self) -> Self {
        if self.degree() < KRONECKER_DEGREE {
            self.mul_schoolbook(other)
        } else {
            self.mul_kronecker(other)
        }
    }

    fn mul_schoolbook(&self, other: &Self) -> Self {
        let n = self.degree();
        let mut product = Self(alloc::vec![IBig::ZERO; n]);
        for (i, a) in self.0.iter().enumerate() {
            for (j, b) in other.0.iter().enumerate() {
                if i + j < n {
                    product.0[i + j] += a * b;
                } else {
                    product.0[i + j - n] -= a * b;
                }
            }
        }
        product
    }

    /// Multiplies the values at x = 2^width, and reads the product off the digits of the result.
    fn mul_kronecker(&self, other: &Self) -> Self {
        let n = self.degree();
        let width = self.bits() + other.bits() + n.ilog2() as usize + 2;
        // Adding half the base to every digit makes the digits positive.
        let half = UBig::ONE << (width - 1);
        let halves = |count| UBig::from_chunks(core::iter::repeat_n(&half, count), width);
        let offset = halves(n);
        let evaluate = |poly: &Self| {
            let digits = Zeroizing::new(poly.0.iter().map(|c| positive(c + &half)).collect());
            let digits: &Vec<UBig> = &digits;
            Zeroizing::new(IBig::from(UBig::from_chunks(digits.iter(), width)) - &offset)
        };
        let product =
            Zeroizing::new(positive(&*evaluate(self) * &*evaluate(other) + halves(2 * n)));
        let digits = Zeroizing::new(product.to_chunks(width));
        // x^n = -1, and the subtraction also cancels the half that was added to each digit.
        let (low, high) = digits.split_at(n);
        low.iter().zip(high).map(|(low, high)| low.as_ibig() - high).collect()
    }

    /// The halves with a(x) = even(x^2) + x odd(x^2).
    fn split(&self) -> (Self, Self) {
        let half = |first| self.0.iter().skip(first).step_by(2).cloned().collect();
        (half(0), half(1))
    }
}

fn positive(value: IBig) -> UBig {
    value.try_into().expect("the offset exceeds the value")
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn kronecker_product_is_the_schoolbook_product() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (n, shift) in [(1, 0), (2, 700), (16, 1), (64, 130)] {
            let mut random = |shift| -> BigPoly {
                (0..n).map(|_| IBig::from(rng.next_u64() as i64) << shift).collect()
            };
            let extreme = |value: i64| -> BigPoly { (0..n).map(|_| value).collect() };
            for (a, b) in [
                (random(shift), random(0)),
                (extreme(i64::MIN), extreme(i64::MIN)),
                (extreme(i64::MAX), extreme(i64::MIN)),
                (extreme(0), extreme(-1)),
            ] {
                assert_eq!(a.mul_kronecker(&b).0, a.mul_schoolbook(&b).0, "degree {n}");
            }
        }
    }
}
