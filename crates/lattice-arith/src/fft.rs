//! Real polynomials modulo x^n + 1, in the Fourier domain.
//!
//! The degree n is a power of two, at least 2. A polynomial's n coefficients become n/2 complex
//! *slots*, stored as all real parts and then all imaginary parts. Slot k is the value at
//! exp(i pi (4k + 1) / n); the other roots are their conjugates. At n = 2 both forms are equal.
//!
//! The order of floating-point operations is fixed, because keys depend on these exact results.
//!
//! ```
//! use lattice_arith::{fft, float};
//!
//! let mut a = [1.0, 2.0, 0.0, 0.0];
//! let mut b = [0.0, 0.0, 0.0, 3.0];
//! fft::forward(&mut a);
//! fft::forward(&mut b);
//! fft::mul(&mut a, &b);
//! fft::inverse(&mut a);
//! assert_eq!(a.map(float::round_to_i64), [-6, 0, 0, 3]);
//! ```

mod complex;

use alloc::{boxed::Box, vec};

use once_cell::race::OnceBox;

use self::complex::{Complex, Fft};
use crate::backend::dispatch;
use crate::fixed;
use crate::float::Math;
use crate::lanes::Lanes;
use crate::transform::{self, Roots, max_vector_bytes};

/// Turns coefficients into slots.
pub fn forward(a: &mut [f64]) {
    let slots = slots(a);
    dispatch!(max_vector_bytes::<f64>(slots), |lanes| {
        transform::run(Fft::<_, true>::new(lanes, roots(slots), a))
    });
}

/// Turns slots into coefficients.
pub fn inverse(a: &mut [f64]) {
    let slots = slots(a);
    dispatch!(max_vector_bytes::<f64>(slots), |lanes| {
        transform::run(Fft::<_, false>::new(lanes, roots(slots), a))
    });
}

/// Finds the halves with f(x) = f0(x^2) + x f1(x^2), all as slots. Needs n >= 4.
pub fn split(f: &[f64], f0: &mut [f64], f1: &mut [f64]) {
    let half = half_slots(f, f0, f1);
    let [cos, sin] = &roots(2 * half).natural;
    dispatch!(half * size_of::<f64>(), |lanes| {
        for k in complex::starts(lanes, half) {
            // These are f(z) and f(-z), which are f0(z^2) + z f1(z^2) and f0(z^2) - z f1(z^2).
            let a = Complex::load(lanes, f, k);
            let b = Complex::load(lanes, f, half + k);
            let root = Complex::load_parts(lanes, [cos, sin], half + k);
            (a + b).scale(lanes.f64(0.5)).store(f0, k);
            (a - b).mul_conj(root).scale(lanes.f64(0.5)).store(f1, k);
        }
    });
}

/// Undoes [`split`], writing `f`.
pub fn merge(f: &mut [f64], f0: &[f64], f1: &[f64]) {
    let half = half_slots(f, f0, f1);
    let [cos, sin] = &roots(2 * half).natural;
    dispatch!(half * size_of::<f64>(), |lanes| {
        for k in complex::starts(lanes, half) {
            let a = Complex::load(lanes, f0, k);
            let b = Complex::load(lanes, f1, k) * Complex::load_parts(lanes, [cos, sin], half + k);
            (a + b).store(f, k);
            (a - b).store(f, half + k);
        }
    });
}

/// Sets `out` to an expression in which each input names one vector of that slice's slots.
macro_rules! slotwise {
    ($out:ident = |$lanes:ident, $($input:ident),*| $value:expr) => {{
        let slots = slots($out);
        $(assert!($input.len() == $out.len(), "the degrees differ");)*
        dispatch!(slots * size_of::<f64>(), |$lanes| {
            for k in complex::starts($lanes, slots) {
                let value = {
                    $(let $input = Complex::load($lanes, $input, k);)*
                    $value
                };
                value.store($out, k);
            }
        })
    }};
}

/// `a += b`, in either form.
pub fn add(a: &mut [f64], b: &[f64]) {
    slotwise!(a = |lanes, a, b| a + b);
}

/// `a -= b`, in either form.
pub fn sub(a: &mut [f64], b: &[f64]) {
    slotwise!(a = |lanes, a, b| a - b);
}

/// `a *= c`, in either form.
pub fn scale(a: &mut [f64], c: f64) {
    slotwise!(a = |lanes, a| a.scale(lanes.f64(c)));
}

/// Replaces a(x) by its adjoint a(1/x), which conjugates each slot.
pub fn adjoint(a: &mut [f64]) {
    slotwise!(a = |lanes, a| Complex { im: lanes.f64(0.0) - a.im, ..a });
}

/// `a *= b`.
pub fn mul(a: &mut [f64], b: &[f64]) {
    slotwise!(a = |lanes, a, b| a * b);
}

/// `a *= adjoint(b)`.
pub fn mul_adjoint(a: &mut [f64], b: &[f64]) {
    slotwise!(a = |lanes, a, b| a.mul_conj(b));
}

/// `sum += a * b`.
pub fn mul_add(sum: &mut [f64], a: &[f64], b: &[f64]) {
    slotwise!(sum = |lanes, sum, a, b| sum + a * b);
}

/// `sum -= a * b`.
pub fn mul_sub(sum: &mut [f64], a: &[f64], b: &[f64]) {
    slotwise!(sum = |lanes, sum, a, b| sum - a * b);
}

/// `sum += a * adjoint(b)`.
pub fn mul_adjoint_add(sum: &mut [f64], a: &[f64], b: &[f64]) {
    slotwise!(sum = |lanes, sum, a, b| sum + a.mul_conj(b));
}

/// `a /= b`, for a self-adjoint `b` with no zero slot. Its imaginary parts are ignored.
pub fn div_real(a: &mut [f64], b: &[f64]) {
    slotwise!(a = |lanes, a, b| a.scale(lanes.recip(b.re)));
}

/// The square root of a self-adjoint `a` with no negative slot. Its imaginary parts are ignored.
pub fn sqrt_real(a: &mut [f64]) {
    slotwise!(a = |lanes, a| Complex { re: lanes.sqrt(a.re), im: lanes.f64(0.0) });
}

#[inline]
fn slots(a: &[f64]) -> usize {
    assert!(a.len() >= 2 && a.len().is_power_of_two(), "the degree must be a power of two");
    a.len() / 2
}

#[inline]
fn half_slots(f: &[f64], f0: &[f64], f1: &[f64]) -> usize {
    assert!(
        f0.len() == f1.len() && f.len() == 2 * f0.len(),
        "the halves must have half the degree"
    );
    slots(f0)
}

/// The roots exp(i pi (4j + 1) / 4m), for block j of m, correctly rounded.
#[inline]
fn roots(slots: usize) -> &'static Roots<f64> {
    static TABLES: [OnceBox<Roots<f64>>; 32] = [const { OnceBox::new() }; 32];
    TABLES[slots.trailing_zeros() as usize].get_or_init(|| build_roots(slots))
}

#[cold]
fn build_roots(slots: usize) -> Box<Roots<f64>> {
    let mut table = vec![[0.0; 2]; slots];
    for blocks in (0..slots.ilog2()).map(|layer| 1 << layer) {
        let mut root = fixed::cos_sin(fixed::PI / (4 * blocks) as i128);
        // From one j to the next, the angle grows by four times the first.
        let square = fixed::complex_mul(root, root);
        let step = fixed::complex_mul(square, square);
        for entry in &mut table[blocks..2 * blocks] {
            *entry = root.map(fixed::to_f64);
            root = fixed::complex_mul(root, step);
        }
    }
    Box::new(Roots::new(&table))
}
