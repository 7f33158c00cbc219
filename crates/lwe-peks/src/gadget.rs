//! The gadget g = (1, b, b^2, b^3, b^4), and Klein's sampler of short z with <g, z> = v mod q.

use lattice_arith::{Coins, ct::Secret, float, sample::NarrowGaussian};

use crate::parameters::Q;

pub(crate) const DIGITS: usize = 5;
const LOG_B: usize = 12;
pub(crate) const GADGET: [u64; DIGITS] =
    [1, 1 << LOG_B, 1 << (2 * LOG_B), 1 << (3 * LOG_B), 1 << (4 * LOG_B)];

/// The width of z.
pub(crate) const SIGMA_G: f64 = 7168.0;

/// Samples z with G z = v, for entries of `degree` coefficients in [0, q).
pub(crate) fn sample(v: &[u64], degree: usize, coins: &mut Coins) -> Secret<i64> {
    let mut points: Secret<i64> = Secret::zeroed(DIGITS * v.len());
    let points = points.as_chunks_mut::<DIGITS>().0;
    // The digits of v are one solution. Subtracting vectors of the basis keeps it one.
    points.iter_mut().zip(v).for_each(|(z, &v)| *z = digits(v));

    let basis = basis();
    let mut steps = Secret::zeroed(v.len());
    for (s, o) in basis.iter().zip(gram_schmidt(&basis)).rev() {
        // The product with this gives a point's coordinate along the Gram-Schmidt vector o.
        let dual = o.map(|x| x / dot(o, o));
        let centres: Secret<f64> = points.iter().map(|z| dot(z.map(|x| x as f64), dual)).collect();
        // Every Gram-Schmidt vector has a length very near b, and `SIGMA_G` is 1.75 b.
        NarrowGaussian::new(SIGMA_G / float::sqrt(dot(o, o))).fill(coins, &centres, &mut steps);
        for (z, step) in points.iter_mut().zip(steps.iter()) {
            z.iter_mut().zip(s).for_each(|(z, s)| *z -= step * s);
        }
    }

    // Each entry of v becomes five entries of z, one for each digit.
    let mut z = Secret::zeroed(DIGITS * v.len());
    for (index, entry) in z.chunks_exact_mut(degree).enumerate() {
        let points = &points[index / DIGITS * degree..];
        entry.iter_mut().zip(points).for_each(|(z, point)| *z = point[index % DIGITS]);
    }
    z
}

fn digits(value: u64) -> [i64; DIGITS] {
    core::array::from_fn(|i| (value >> (i * LOG_B) & ((1 << LOG_B) - 1)) as i64)
}

/// A basis of the z with <g, z> = 0 mod q: each b e_i - e_(i+1), then the digits of q.
fn basis() -> [[i64; DIGITS]; DIGITS] {
    let mut basis = [[0; DIGITS]; DIGITS];
    for (i, s) in basis[..DIGITS - 1].iter_mut().enumerate() {
        s[i] = 1 << LOG_B;
        s[i + 1] = -1;
    }
    basis[DIGITS - 1] = digits(Q.q());
    basis
}

fn gram_schmidt(basis: &[[i64; DIGITS]; DIGITS]) -> [[f64; DIGITS]; DIGITS] {
    let mut vectors = basis.map(|s| s.map(|x| x as f64));
    for i in 0..DIGITS {
        let o = vectors[i];
        for later in &mut vectors[i + 1..] {
            let share = dot(*later, o) / dot(o, o);
            later.iter_mut().zip(o).for_each(|(x, o)| *x -= share * o);
        }
    }
    vectors
}

fn dot(a: [f64; DIGITS], b: [f64; DIGITS]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use alloc::{vec, vec::Vec};

    use lattice_arith::stats;

    use super::*;

    #[test]
    fn outputs_are_spherical_solutions_for_any_target() {
        const COUNT: usize = 20_000;
        let mut coins = Coins::new(&[1; 32]);
        let mut uniform = vec![0; COUNT];
        Q.uniform_vartime(&mut coins, &mut uniform);
        for v in [uniform, vec![0; COUNT], vec![Q.q() - 1; COUNT]] {
            let z = sample(&v, COUNT, &mut coins);
            let z: Vec<&[i64]> = z.chunks(COUNT).collect();
            for (k, &v) in v.iter().enumerate() {
                let sum: i128 = z.iter().zip(GADGET).map(|(z, g)| z[k] as i128 * g as i128).sum();
                assert_eq!(sum.rem_euclid(Q.q().into()), v.into());
            }
            for (i, j) in (0..DIGITS).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let products = z[i].iter().zip(z[j]).map(|(a, b)| (a * b) as f64);
                let moment = stats::mean(products) / (SIGMA_G * SIGMA_G);
                assert!((moment - f64::from(i == j)).abs() < 0.045, "{i}, {j}: {moment}");
            }
        }
    }
}
