//! Residues modulo q in the lanes of a vector.
//!
//! With w the width of a word, q is below 2^(w-2), so values may grow to 4q between reductions.
//! Arguments and results lie in [0, q) unless a range is given.

use crate::lanes::{Int, Lanes, Vector, Word};

/// A modulus, with the reciprocals that replace division by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Constants<W> {
    pub(crate) q: W,
    /// The length k of q in bits.
    pub(crate) length: u32,
    /// floor(2^w / q).
    pub(crate) reciprocal: W,
    /// floor((2^(w+k-1) - 1) / q).
    pub(crate) barrett: W,
}

impl<W: Word> Constants<W> {
    /// floor(2^w c / q), which lets Shoup's method multiply by a public c.
    pub(crate) fn quotient_vartime(&self, c: W) -> W {
        W::truncate((u128::from(c.into()) << W::BITS) / u128::from(self.q.into()))
    }

    pub(crate) fn mul_vartime(&self, a: W, b: W) -> W {
        W::truncate(u128::from(a.into()) * u128::from(b.into()) % u128::from(self.q.into()))
    }
}

pub(crate) type V<S, W> = <W as Word>::Vector<S>;

/// A multiplier c, and floor(2^w c / q).
#[derive(Clone, Copy)]
pub(crate) struct Factor<T> {
    pub(crate) value: T,
    pub(crate) quotient: T,
}

#[derive(Clone, Copy)]
pub(crate) struct Zq<S: Lanes, W: Word> {
    pub(crate) lanes: S,
    pub(crate) q: V<S, W>,
    pub(crate) two_q: V<S, W>,
    constants: Constants<W>,
}

impl<S: Lanes, W: Word> Zq<S, W> {
    #[inline(always)]
    pub(crate) fn new(lanes: S, constants: &Constants<W>) -> Self {
        let q = V::<S, W>::splat(lanes, constants.q);
        Self { lanes, q, two_q: q + q, constants: *constants }
    }

    /// Where each vector starts in a slice of that length.
    #[inline(always)]
    pub(crate) fn starts(self, len: usize) -> impl DoubleEndedIterator<Item = usize> {
        (0..len.div_ceil(V::<S, W>::LEN)).map(|i| i * V::<S, W>::LEN)
    }

    #[inline(always)]
    pub(crate) fn splat(self, x: W) -> V<S, W> {
        Vector::splat(self.lanes, x)
    }

    #[inline(always)]
    pub(crate) fn load(self, from: &[W]) -> V<S, W> {
        Vector::load_padded(self.lanes, from)
    }

    #[inline(always)]
    pub(crate) fn factor(self, value: W, quotient: W) -> Factor<V<S, W>> {
        Factor { value: self.splat(value), quotient: self.splat(quotient) }
    }

    #[inline(always)]
    pub(crate) fn add(self, a: V<S, W>, b: V<S, W>) -> V<S, W> {
        (a + b).reduce_once(self.q)
    }

    #[inline(always)]
    pub(crate) fn sub(self, a: V<S, W>, b: V<S, W>) -> V<S, W> {
        (a - b + self.q).reduce_once(self.q)
    }

    /// Barrett's method. The estimated quotient falls short by at most 2.
    #[inline(always)]
    pub(crate) fn mul(self, a: V<S, W>, b: V<S, W>) -> V<S, W> {
        let dropped = self.constants.length - 1;
        let low = a * b;
        // The product without its k - 1 lowest bits, which fits one word.
        let top = a.mul_high(b).shl(W::BITS - dropped) | low.shr(dropped);
        self.reduce_lazy(low - top.mul_high(self.splat(self.constants.barrett)) * self.q)
    }

    /// Shoup's method: any word in, [0, 2q) out.
    #[inline(always)]
    pub(crate) fn mul_lazy(self, a: V<S, W>, c: Factor<V<S, W>>) -> V<S, W> {
        a * c.value - a.mul_high(c.quotient) * self.q
    }

    /// Reduces from [0, 4q).
    #[inline(always)]
    pub(crate) fn reduce_lazy(self, a: V<S, W>) -> V<S, W> {
        a.reduce_once(self.two_q).reduce_once(self.q)
    }

    /// Reduces any word.
    #[inline(always)]
    pub(crate) fn reduce(self, a: V<S, W>) -> V<S, W> {
        (a - a.mul_high(self.splat(self.constants.reciprocal)) * self.q).reduce_once(self.q)
    }

    /// floor(a c / q), exactly.
    #[inline(always)]
    pub(crate) fn mul_div(self, a: V<S, W>, c: Factor<V<S, W>>) -> V<S, W> {
        let estimate = a.mul_high(c.quotient);
        let remainder = a * c.value - estimate * self.q;
        // The estimate is one short exactly if the remainder is q or more.
        estimate + self.splat(1.into()) - (remainder - self.q).shr(W::BITS - 1)
    }

    /// 1 where `a` is zero, else 0.
    #[inline(always)]
    fn is_zero(self, a: V<S, W>) -> V<S, W> {
        (a - self.splat(1.into())).shr(W::BITS - 1)
    }

    /// Inverts the nonzero entries by Montgomery's trick, with one power for each lane, and says
    /// whether all were nonzero. `prefixes` is scratch space of the same length.
    #[inline(always)]
    pub(crate) fn invert(self, a: &mut [W], prefixes: &mut [W]) -> bool {
        let one = self.splat(1.into());
        let mut product = one;
        for i in self.starts(a.len()) {
            product.store_clipped(&mut prefixes[i..]);
            let x = self.load(&a[i..]);
            // A zero counts as one here, so that it does not spoil its lane's product.
            product = self.mul(product, x + self.is_zero(x));
        }

        // By Fermat, the inverse is the power q - 2. That is public, so it may steer a branch.
        let exponent = self.constants.q.into() - 2;
        let mut inverse = one;
        for bit in (0..self.constants.length).rev() {
            inverse = self.mul(inverse, inverse);
            if exponent >> bit & 1 == 1 {
                inverse = self.mul(inverse, product);
            }
        }

        for i in self.starts(a.len()).rev() {
            let x = self.load(&a[i..]);
            let zero = self.is_zero(x);
            let x_inverse = self.mul(inverse, self.load(&prefixes[i..]));
            (x_inverse * (one - zero)).store_clipped(&mut a[i..]);
            inverse = self.mul(inverse, x + zero);
        }
        // Only a zero borrows into the top bit.
        a.iter().fold(0, |zeros, &x| zeros | x.into().wrapping_sub(1)) >> 63 == 0
    }
}
