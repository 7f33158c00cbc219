//! Elementary functions that give the same bits on every platform, in constant time.
//!
//! They use only addition, subtraction and multiplication, never fused or reordered: no library,
//! table, or division and square-root instructions, whose time can depend on their operands.
//! Keys depend on these exact results. Outside its domain a function returns nonsense, not NaN.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2};

use crate::backend::portable::Portable;
use crate::lanes::{Int, Lanes};

/// The square root of a normal `x > 0`, or of zero, good to one unit in the last place.
#[inline]
pub fn sqrt(x: f64) -> f64 {
    Portable.sqrt(x)
}

/// 1/x for 2^-1000 < |x| < 2^1000, good to one unit in the last place.
#[inline]
pub fn recip(x: f64) -> f64 {
    Portable.recip(x)
}

/// The natural logarithm of a normal `x > 0`, with a relative error below 2^-50.
#[inline]
pub fn ln(x: f64) -> f64 {
    Portable.ln(x)
}

/// The nearest integer, ties to even, for |x| < 2^51.
#[inline]
pub const fn round(x: f64) -> f64 {
    x + ROUNDER - ROUNDER
}

/// Like [`round`], as an integer.
#[inline]
pub const fn round_to_i64(x: f64) -> i64 {
    (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed()
}

/// 1.5 * 2^52. Floats near it are exactly the integers, and their bits count them.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// 2/1, 2/3, 2/5, ...: the series of 2 atanh(s) / s in s^2.
const ATANH: [f64; 10] = {
    let mut series = [0.0; 10];
    let mut i = 0;
    while i < series.len() {
        series[i] = 2.0 / (2 * i + 1) as f64;
        i += 1;
    }
    series
};

/// The series in t^2 of cos(t), from `power` 0, or of sin(t) / t, from `power` 1. In -t^2 they give
/// cosh and sinh.
const fn trigonometric(power: usize) -> [f64; 9] {
    let mut series = [1.0; 9];
    let mut i = 1;
    while i < series.len() {
        series[i] = -series[i - 1] / ((2 * i + power) * (2 * i + power - 1)) as f64;
        i += 1;
    }
    series
}

/// The functions above, and their relatives, in every lane.
pub(crate) trait Math: Lanes {
    /// Converts signed integers below 2^51 in size.
    #[inline(always)]
    fn int_to_float(self, x: Self::U64) -> Self::F64 {
        self.to_float(x + self.u64(ROUNDER.to_bits())) - self.f64(ROUNDER)
    }

    #[inline(always)]
    fn round_to_int(self, x: Self::F64) -> Self::U64 {
        self.to_bits(x + self.f64(ROUNDER)) - self.u64(ROUNDER.to_bits())
    }

    /// Negates `x` where the low bit of `word` is set.
    #[inline(always)]
    fn negate_if_odd(self, x: Self::F64, word: Self::U64) -> Self::F64 {
        self.to_float(self.to_bits(x) ^ word.shl(63))
    }

    /// 1 plus the top 52 bits of `word` as a fraction.
    #[inline(always)]
    fn one_to_two(self, word: Self::U64) -> Self::F64 {
        self.to_float(word.shr(12) | self.u64(1f64.to_bits()))
    }

    /// The middle of one of 2^52 equal parts of (0, 1), chosen by the top bits of `word`.
    #[inline(always)]
    fn unit_interval(self, word: Self::U64) -> Self::F64 {
        self.one_to_two(word) - self.f64(1.0 - f64::EPSILON / 2.0)
    }

    #[inline(always)]
    fn recip(self, x: Self::F64) -> Self::F64 {
        // Negating the exponent field gives a guess with |e| < 0.051. The product leaves an error
        // of e^8, and Newton's step squares that.
        let one = self.f64(1.0);
        let guess = self.to_float(self.u64(0x7fde_6238_22fc_16e6) - self.to_bits(x));
        let e = one - x * guess;
        let e2 = e * e;
        let y = guess * (one + e) * (one + e2) * (one + e2 * e2);
        y + y * (one - x * y)
    }

    #[inline(always)]
    fn sqrt(self, x: Self::F64) -> Self::F64 {
        // Halving the exponent field gives 1/sqrt(x) within 3.5%, and three of Newton's steps
        // within 2^-34. The last step works on the root itself.
        let half = self.f64(0.5);
        let mut y = self.to_float(self.u64(0x5fe6_eb50_c7b5_37a9) - self.to_bits(x).shl(1).shr(2));
        for _ in 0..3 {
            y = y * (self.f64(1.5) - x * y * y * half);
        }
        let root = x * y;
        root + (x - root * root) * (y * half)
    }

    #[inline(always)]
    fn ln(self, x: Self::F64) -> Self::F64 {
        // x = 2^e m with m in [1/sqrt 2, sqrt 2), and ln m = 2 atanh((m - 1) / (m + 1)).
        let one = self.f64(1.0);
        let bits = self.to_bits(x);
        let biased = (bits + self.u64(1f64.to_bits() - FRAC_1_SQRT_2.to_bits())).shr(52);
        let exponent = biased - self.u64(1023);
        let m = self.to_float(bits - exponent.shl(52));
        let s = (m - one) * self.recip(m + one);
        self.int_to_float(exponent) * self.f64(LN_2) + s * self.polynomial(&ATANH, s * s)
    }

    /// The cosine and sine, for |t| <= pi/4.
    #[inline(always)]
    fn cos_sin(self, t: Self::F64) -> (Self::F64, Self::F64) {
        let cos = const { trigonometric(0) };
        let sin = const { trigonometric(1) };
        (self.polynomial(&cos, t * t), t * self.polynomial(&sin, t * t))
    }

    /// exp(x) and exp(-x), for |x| <= 1/2.
    #[inline(always)]
    fn exp_pair(self, x: Self::F64) -> (Self::F64, Self::F64) {
        let cos = const { trigonometric(0) };
        let sin = const { trigonometric(1) };
        let square = self.f64(0.0) - x * x;
        let cosh = self.polynomial(&cos, square);
        let sinh = x * self.polynomial(&sin, square);
        (cosh + sinh, cosh - sinh)
    }

    /// Horner's rule on the even and the odd terms apart, which halves its latency.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: &[f64; N], x: Self::F64) -> Self::F64 {
        let square = x * x;
        let mut sums = [self.f64(0.0); 2];
        for i in (0..N).rev() {
            let coefficient = self.f64(coefficients[i]);
            sums[i % 2] = if i + 2 < N { sums[i % 2] * square + coefficient } else { coefficient };
        }
        sums[0] + sums[1] * x
    }
}

impl<S: Lanes> Math for S {}
