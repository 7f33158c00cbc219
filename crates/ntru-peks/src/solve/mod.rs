//! Solves the NTRU equation f G - g F = q.
//!
//! This is the recursion of Pornin and Prest, "More Efficient Algorithms for the NTRU Key
//! Generation using the Field Norm". Field norms halve the degree of f and g until they are
//! integers, Euclid solves the equation there, and the solution is lifted back a level at a time.
//! Only F is carried along, since it determines G.
//!
//! # What is not protected
//!
//! The solver runs in variable time: integers take as many words as their values need, and Euclid
//! and the reduction as many steps. It runs once for a key, on input that nobody else chooses, so
//! an observer gets a single trace. Named polynomials are wiped, but the big-integer library frees
//! its own temporaries and outgrown buffers as they are.

mod big_poly;

use dashu_int::ops::ExtendedGcd;
use lattice_arith::{fft, float};

use self::big_poly::BigPoly;
use crate::poly::{Poly, constant, dot_adjoint, rounded, to_fft};

/// How many top bits of a quotient one step of the reduction removes.
const STEP_BITS: i32 = 48;
/// A reduction that removes fewer bits a step than this, on average, has run out of precision.
const LEAST_PROGRESS: usize = 8;

/// Finds the short F of a solution, or nothing if the resultants of f and g share a factor or
/// floating point cannot reduce it. The caller checks the equation.
pub(crate) fn solve_vartime(f: &[i32], g: &[i32], q: u32) -> Option<Poly<i32>> {
    let big = |a: &[i32]| a.iter().copied().collect::<BigPoly>();
    let spectrum = Spectrum { values: to_fft(f), exponent: 0 };
    let big_f = solve_level(&big(f), &big(g), &spectrum, q)?;
    let mut big_f = big_f.top_bits(0);
    fft::forward(&mut big_f);
    Some(shorten(&spectrum.values, &to_fft(g), big_f, q))
}

/// Finds F, reduced against f, at one level of the recursion.
fn solve_level(f: &BigPoly, g: &BigPoly, spectrum: &Spectrum, q: u32) -> Option<BigPoly> {
    let norm_f = f.field_norm();
    let norm_g = g.field_norm();
    let below = if f.degree() == 2 {
        let (gcd, _, v) = (&norm_f.0[0]).gcd_ext(&norm_g.0[0]);
        if !gcd.is_one() {
            return None;
        }
        // u f + v g = 1, so F = -v q and G = u q solve the equation.
        BigPoly::from_iter([-v * q])
    } else {
        solve_level(&norm_f, &norm_g, &spectrum.field_norm(), q)?
    };
    // With F' from the level below, F'(x^2) g(-x) is a solution here, but a long one.
    reduce(below.lift(g), f, spectrum)
}

/// Babai's reduction: subtracts round(F / f) f from F, taking the quotient's top bits first.
fn reduce(mut big_f: BigPoly, f: &BigPoly, spectrum: &Spectrum) -> Option<BigPoly> {
    let reduced_bits = f.bits() + f.degree().ilog2() as usize;
    let inverse = spectrum.inverse();
    for _ in 0..big_f.bits() / LEAST_PROGRESS {
        let bits = big_f.bits();
        if bits <= reduced_bits {
            return Some(big_f);
        }
        let dropped = bits.saturating_sub(62);
        let mut quotient = big_f.top_bits(dropped);
        fft::forward(&mut quotient);
        fft::mul(&mut quotient, &inverse.values);
        fft::inverse(&mut quotient);

        // F / f is about quotient 2^exponent, and k 2^shift is the top of it.
        let exponent = dropped as i32 + inverse.exponent;
        let shift = (magnitude(&quotient) + exponent - STEP_BITS).max(0);
        fft::scale(&mut quotient, power_of_two(exponent - shift));
        let k: BigPoly = quotient.iter().map(|&c| float::round_to_i64(c)).collect();
        big_f.sub_shifted(&k.mul(f), shift as usize);
    }
    None
}

/// The last Babai step, in the FFT domain, which reduces the whole of (F, G) against (f, g).
fn shorten(f: &[f64], g: &[f64], mut big_f: Poly<f64>, q: u32) -> Poly<i32> {
    // G = (q + g F) / f.
    let mut big_g = constant(f.len(), q.into());
    fft::mul_add(&mut big_g, g, &big_f);
    fft::mul(&mut big_g, &reciprocal(f));

    let mut k = dot_adjoint([&big_f, &big_g], [f, g]);
    fft::div_real(&mut k, &dot_adjoint([f, g], [f, g]));
    fft::mul_sub(&mut big_f, &to_fft(&rounded(k)), f);
    rounded(big_f)
}

/// The FFT of f at one level, as `values` 2^`exponent`.
///
/// Deep in the recursion these values differ in size by tens of bits, and an FFT of the top bits of
/// f would lose the small ones. Each is instead the product of two from the level above, which
/// keeps it accurate relative to its own size.
struct Spectrum {
    values: Poly<f64>,
    exponent: i32,
}

impl Spectrum {
    /// N(f)(z^2) = f(z) f(-z), and the slots of z and -z are n/4 apart.
    fn field_norm(&self) -> Self {
        let half = self.values.len() / 2;
        let quarter = self.values.len() / 4;
        let slots_from = |first: usize| {
            let mut part = Poly::zeroed(half);
            part[..quarter].copy_from_slice(&self.values[first..][..quarter]);
            part[quarter..].copy_from_slice(&self.values[half + first..][..quarter]);
            part
        };
        let mut values = slots_from(0);
        fft::mul(&mut values, &slots_from(quarter));
        // Sizes are squared at each level, and would soon leave the range of a float.
        let magnitude = magnitude(&values);
        fft::scale(&mut values, power_of_two(-magnitude));
        Self { values, exponent: 2 * self.exponent + magnitude }
    }

    fn inverse(&self) -> Self {
        Self { values: reciprocal(&self.values), exponent: -self.exponent }
    }
}

/// 1 / a = a* / (a a*), in the FFT domain.
fn reciprocal(a: &[f64]) -> Poly<f64> {
    let mut adjoint = Poly::from(a);
    fft::adjoint(&mut adjoint);
    let mut norm = adjoint.clone();
    fft::mul(&mut norm, a);
    fft::div_real(&mut adjoint, &norm);
    adjoint
}

/// The least e such that all the values are below 2^e in size.
fn magnitude(values: &[f64]) -> i32 {
    let biased = values.iter().map(|value| value.abs().to_bits() >> 52).max().unwrap_or(0);
    biased as i32 - 1022
}

/// 2^`exponent`, saturating at the ends of the normal range.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resultants_with_a_common_factor_have_no_solution() {
        // Both sums of coefficients are even, so both resultants are.
        assert!(solve_vartime(&[3, 1, 4, 2], &[5, -9, 2, 6], 12_289).is_none());
    }

    #[test]
    fn one_even_resultant_is_accepted_on_either_side() {
        let even = [31, -14, 15, 92];
        let odd = [65, 35, -89, 78];
        for (f, g) in [(even, odd), (odd, even)] {
            let big_f = solve_vartime(&f, &g, 12_289).expect("the resultants are coprime");
            // G = (q + g F) / f must have integer coefficients.
            let mut multiple = crate::testing::schoolbook(&g, &big_f);
            multiple[0] += 12_289;
            let mut big_g = Poly::from_iter(multiple.iter().map(|&c| c as f64));
            fft::forward(&mut big_g);
            fft::mul(&mut big_g, &reciprocal(&to_fft(&f)));
            assert_eq!(crate::testing::schoolbook(&f, &rounded(big_g)), multiple);
        }
    }
}
