//! Complex numbers in the lanes of two vectors, and the butterflies of the FFT.

use core::ops::{Add, Mul, Sub};

use crate::lanes::{Lanes, Vector};
use crate::transform::{Butterflies, Roots};

#[derive(Clone, Copy)]
pub(super) struct Complex<F> {
    pub(super) re: F,
    pub(super) im: F,
}

/// Where each vector starts among that many slots, which must fill whole vectors.
#[inline(always)]
pub(super) fn starts<S: Lanes>(_: S, slots: usize) -> impl Iterator<Item = usize> {
    (0..slots / S::F64::LEN).map(|i| i * S::F64::LEN)
}

impl<F: Vector<Element = f64>> Complex<F> {
    /// Loads a polynomial's slots, from slot `k` on.
    #[inline(always)]
    pub(super) fn load<S: Lanes<F64 = F>>(lanes: S, from: &[f64], k: usize) -> Self
    where
        F: Vector<Lanes = S>,
    {
        Self::load_parts(lanes, from.split_at(from.len() / 2).into(), k)
    }

    #[inline(always)]
    pub(super) fn load_parts<S: Lanes<F64 = F>>(lanes: S, [re, im]: [&[f64]; 2], k: usize) -> Self
    where
        F: Vector<Lanes = S>,
    {
        Self { re: F::load(lanes, &re[k..]), im: F::load(lanes, &im[k..]) }
    }

    #[inline(always)]
    pub(super) fn store(self, to: &mut [f64], k: usize) {
        let (re, im) = to.split_at_mut(to.len() / 2);
        self.re.store(&mut re[k..]);
        self.im.store(&mut im[k..]);
    }

    #[inline(always)]
    pub(super) fn scale(self, c: F) -> Self {
        Self { re: self.re * c, im: self.im * c }
    }

    #[inline(always)]
    pub(super) fn mul_conj(self, b: Self) -> Self {
        Self { re: self.re * b.re + self.im * b.im, im: self.im * b.re - self.re * b.im }
    }
}

impl<F: Vector> Add for Complex<F> {
    type Output = Self;

    #[inline(always)]
    fn add(self, b: Self) -> Self {
        Self { re: self.re + b.re, im: self.im + b.im }
    }
}

impl<F: Vector> Sub for Complex<F> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, b: Self) -> Self {
        Self { re: self.re - b.re, im: self.im - b.im }
    }
}

impl<F: Vector> Mul for Complex<F> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, b: Self) -> Self {
        Self { re: self.re * b.re - self.im * b.im, im: self.re * b.im + self.im * b.re }
    }
}

/// Modulo x^(n/2) - i, a real polynomial's upper coefficients become the imaginary parts of its
/// lower ones. So the n reals already are the n/2 complex inputs of this transform.
pub(super) struct Fft<'a, S: Lanes, const FORWARD: bool> {
    lanes: S,
    natural: [&'a [f64]; 2],
    reversed: [&'a [f64]; 2],
    scale: S::F64,
    data: &'a mut [f64],
}

impl<'a, S: Lanes, const FORWARD: bool> Fft<'a, S, FORWARD> {
    #[inline(always)]
    pub(super) fn new(lanes: S, roots: &'a Roots<f64>, data: &'a mut [f64]) -> Self {
        let (natural, reversed) = roots.prefix(data.len() / 2);
        Self { lanes, natural, reversed, scale: lanes.f64(2.0 / data.len() as f64), data }
    }
}

impl<S: Lanes, const FORWARD: bool> Butterflies for Fft<'_, S, FORWARD> {
    type Value = Complex<S::F64>;
    type Root = Complex<S::F64>;
    const LANES: usize = S::F64::LEN;
    const FORWARD: bool = FORWARD;

    #[inline(always)]
    fn len(&self) -> usize {
        self.data.len() / 2
    }

    #[inline(always)]
    fn load(&self, at: usize) -> Self::Value {
        Complex::load(self.lanes, self.data, at)
    }

    #[inline(always)]
    fn store(&mut self, at: usize, value: Self::Value) {
        value.store(self.data, at);
    }

    #[inline(always)]
    fn root(&self, index: usize) -> Self::Root {
        let [cos, sin] = self.reversed;
        Complex { re: self.lanes.f64(cos[index]), im: self.lanes.f64(sin[index]) }
    }

    #[inline(always)]
    fn roots(&self, index: usize) -> Self::Root {
        Complex::load_parts(self.lanes, self.natural, index)
    }

    #[inline(always)]
    fn butterfly(&self, a: Self::Value, b: Self::Value, root: Self::Root) -> [Self::Value; 2] {
        if FORWARD {
            let b = b * root;
            [a + b, a - b]
        } else {
            [a + b, (a - b).mul_conj(root)]
        }
    }

    #[inline(always)]
    fn finish(&self, value: Self::Value) -> Self::Value {
        if FORWARD { value } else { value.scale(self.scale) }
    }

    #[inline(always)]
    fn exchange(a: Self::Value, b: Self::Value, run: usize) -> (Self::Value, Self::Value) {
        let re = a.re.exchange(b.re, run);
        let im = a.im.exchange(b.im, run);
        (Complex { re: re.0, im: im.0 }, Complex { re: re.1, im: im.1 })
    }
}
