//! Fixed-point numbers with 120 fractional bits, for building public tables.
//!
//! Integer arithmetic makes the tables the same on every platform, and exact to their last bit.

pub(crate) const ONE: i128 = 1 << 120;
pub(crate) const PI: i128 = 0x324_3f6a_8885_a308_d313_198a_2e03_7073;

pub(crate) const fn from_f64(x: f64) -> i128 {
    (x * ONE as f64) as i128
}

pub(crate) const fn to_f64(x: i128) -> f64 {
    x as f64 / ONE as f64
}

/// The product, good to three units in the last place. Both factors must be below 8 in size.
pub(crate) const fn mul(a: i128, b: i128) -> i128 {
    const LOW: i128 = (1 << 60) - 1;
    let a_high = a >> 60;
    let a_low = a & LOW;
    let b_high = b >> 60;
    let b_low = b & LOW;
    // The product of the low parts lies below the last place, and is left out.
    a_high * b_high + ((a_high * b_low + a_low * b_high) >> 60)
}

/// floor(2^63 a / b), for 0 <= a < b < 64.
pub(crate) const fn ratio(mut a: i128, b: i128) -> u64 {
    // Long division, since 2^63 a does not fit an `i128`.
    let mut quotient = 0;
    let mut bit = 1 << 62;
    while bit > 0 {
        a *= 2;
        if a >= b {
            a -= b;
            quotient |= bit;
        }
        bit >>= 1;
    }
    quotient
}

/// The Taylor series of exp(x), for 0 <= x <= 1, summed by the terms' index modulo 4.
const fn taylor(x: i128) -> [i128; 4] {
    let mut sums = [0; 4];
    let mut term = ONE;
    let mut index = 0;
    while term > 0 {
        sums[index % 4] += term;
        index += 1;
        term = mul(term, x) / index as i128;
    }
    sums
}

/// exp(-x), for 0 <= x <= 1.
pub(crate) const fn exp_neg(x: i128) -> i128 {
    let [a, b, c, d] = taylor(x);
    a - b + c - d
}

/// The cosine and sine, for 0 <= x <= 1.
pub(crate) const fn cos_sin(x: i128) -> [i128; 2] {
    let [a, b, c, d] = taylor(x);
    [a - c, b - d]
}

pub(crate) const fn complex_mul([a, b]: [i128; 2], [c, d]: [i128; 2]) -> [i128; 2] {
    [mul(a, c) - mul(b, d), mul(a, d) + mul(b, c)]
}
