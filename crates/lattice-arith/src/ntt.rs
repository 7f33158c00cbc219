//! The butterflies of the negacyclic NTT, with Harvey's lazy reduction.
//!
//! Between layers, values lie in [0, 4q) going forward and in [0, 2q) going back.

use alloc::vec;

use crate::lanes::{Int, Lanes, Vector, Word};
use crate::transform::{self, Butterflies, Roots};
use crate::zq::{Constants, Factor, V, Zq};

/// The roots psi^((2j + 1) n / 2m), for block j of m, each with its Shoup quotient.
pub(crate) fn roots<W: Word>(modulus: &Constants<W>, degree: usize, psi: W) -> Roots<W> {
    let mut table = vec![[W::default(); 2]; degree];
    let mut first = psi;
    for blocks in (0..degree.ilog2()).rev().map(|layer| 1 << layer) {
        let step = modulus.mul_vartime(first, first);
        let mut root = first;
        for entry in &mut table[blocks..2 * blocks] {
            *entry = [root, modulus.quotient_vartime(root)];
            root = modulus.mul_vartime(root, step);
        }
        first = step;
    }
    Roots::new(&table)
}

/// Takes coefficients in [0, 4q) to values in [0, q).
#[inline(always)]
pub(crate) fn forward<S: Lanes, W: Word>(zq: Zq<S, W>, roots: &Roots<W>, data: &mut [W]) {
    transform::run(Ntt::<S, W, true>::new(zq, roots, None, data));
}

/// Takes values in [0, 2q) to coefficients in [0, q), multiplied by their count and by `scale`.
#[inline(always)]
pub(crate) fn inverse<S: Lanes, W: Word>(
    zq: Zq<S, W>,
    inverse_roots: &Roots<W>,
    scale: Option<Factor<V<S, W>>>,
    data: &mut [W],
) {
    transform::run(Ntt::<S, W, false>::new(zq, inverse_roots, scale, data));
}

struct Ntt<'a, S: Lanes, W: Word, const FORWARD: bool> {
    zq: Zq<S, W>,
    natural: [&'a [W]; 2],
    reversed: [&'a [W]; 2],
    scale: Option<Factor<V<S, W>>>,
    data: &'a mut [W],
}

impl<'a, S: Lanes, W: Word, const FORWARD: bool> Ntt<'a, S, W, FORWARD> {
    #[inline(always)]
    fn new(
        zq: Zq<S, W>,
        roots: &'a Roots<W>,
        scale: Option<Factor<V<S, W>>>,
        data: &'a mut [W],
    ) -> Self {
        let (natural, reversed) = roots.prefix(data.len());
        Self { zq, natural, reversed, scale, data }
    }
}

impl<S: Lanes, W: Word, const FORWARD: bool> Butterflies for Ntt<'_, S, W, FORWARD> {
    type Value = V<S, W>;
    type Root = Factor<V<S, W>>;
    const LANES: usize = V::<S, W>::LEN;
    const FORWARD: bool = FORWARD;

    #[inline(always)]
    fn len(&self) -> usize {
        self.data.len()
    }

    #[inline(always)]
    fn load(&self, at: usize) -> Self::Value {
        Vector::load(self.zq.lanes, &self.data[at..])
    }

    #[inline(always)]
    fn store(&mut self, at: usize, value: Self::Value) {
        value.store(&mut self.data[at..]);
    }

    #[inline(always)]
    fn root(&self, index: usize) -> Self::Root {
        self.zq.factor(self.reversed[0][index], self.reversed[1][index])
    }

    #[inline(always)]
    fn roots(&self, index: usize) -> Self::Root {
        Factor {
            value: Vector::load(self.zq.lanes, &self.natural[0][index..]),
            quotient: Vector::load(self.zq.lanes, &self.natural[1][index..]),
        }
    }

    #[inline(always)]
    fn butterfly(&self, a: Self::Value, b: Self::Value, root: Self::Root) -> [Self::Value; 2] {
        // Adding 2q keeps a difference from going below zero.
        let two_q = self.zq.two_q;
        if FORWARD {
            let a = a.reduce_once(two_q);
            let b = self.zq.mul_lazy(b, root);
            [a + b, a + two_q - b]
        } else {
            [(a + b).reduce_once(two_q), self.zq.mul_lazy(a + two_q - b, root)]
        }
    }

    #[inline(always)]
    fn finish(&self, value: Self::Value) -> Self::Value {
        if FORWARD {
            return self.zq.reduce_lazy(value);
        }
        match self.scale {
            Some(scale) => self.zq.mul_lazy(value, scale).reduce_once(self.zq.q),
            None => value.reduce_once(self.zq.q),
        }
    }

    #[inline(always)]
    fn exchange(a: Self::Value, b: Self::Value, run: usize) -> (Self::Value, Self::Value) {
        a.exchange(b, run)
    }
}
