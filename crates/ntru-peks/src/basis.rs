//! The short basis of an NTRU lattice, checked and made ready for sampling.
//!
//! The lattice is {(s, t) : s + h t = 0 mod q} with h = g / f. Its secret basis has the rows
//! (g, -f) and (G, -F), where f G - g F = q. The code writes `big_f` and `big_g` for F and G.

use lattice_arith::{Coins, ct, fft};

use crate::params::Params;
use crate::poly::{Poly, dot, dot_adjoint, rounded, squared_norm, to_fft};
use crate::tree::Tree;

/// A basis that is known to satisfy the NTRU equation and to be short enough.
pub(crate) struct Basis {
    pub(crate) params: &'static Params,
    pub(crate) f: Poly<i32>,
    pub(crate) g: Poly<i32>,
    pub(crate) big_f: Poly<i32>,
    pub(crate) h: Poly<u32>,
    /// (-F, f) mod q, the first row of q times the inverse of the basis.
    inverse_row: [Poly<u32>; 2],
    /// (g, G) and (f, F), the columns of the basis but for the sign of the second.
    columns: [[Poly<f64>; 2]; 2],
    tree: Tree,
}

impl Basis {
    /// Completes and checks a basis. Its time reveals only whether it was accepted.
    pub(crate) fn new(
        params: &'static Params,
        f: Poly<i32>,
        g: Poly<i32>,
        big_f: Poly<i32>,
    ) -> Option<Self> {
        let f_ntt = params.ntt(&f);
        let mut big_f_ntt = params.ntt(&big_f);
        let mut h = f_ntt.clone();
        // Each check is kept until the end, so that the time does not show which one failed.
        let invertible = params.modulus().invert(&mut h);
        params.modulus().mul(&mut h, &params.ntt(&g));
        // f G - g F = q makes G = h F modulo q, and G is short, so it need not be stored.
        let big_g = params.centred(params.product(&h, &big_f_ntt));
        params.modulus().neg(&mut big_f_ntt);

        let columns = [[&g, &big_g], [&f, &big_f]].map(|column| column.map(|a| to_fft(a)));
        let [[g_fft, big_g_fft], [f_fft, big_f_fft]] = &columns;
        let mut determinant = f_fft.clone();
        fft::mul(&mut determinant, big_g_fft);
        fft::mul_sub(&mut determinant, g_fft, big_f_fft);

        let first_row = [&**g_fft, &**f_fft];
        let tree = Tree::new(
            params,
            &dot_adjoint(first_row, first_row),
            dot_adjoint([big_g_fft, big_f_fft], first_row),
        )?;
        // An odd norm keeps the sampler's centres off the half-integers, where its rounding would be
        // sensitive to the last bit (Lin, Tibouchi, Yu and Zhang, ePrint 2024/1709).
        let odd = squared_norm(&f).wrapping_add(squared_norm(&g)) & 1 == 1;

        // Declassified: the caller reports whether the key is valid.
        ct::declassify(invertible & is_q(&determinant, params.q) & odd).then(|| Self {
            params,
            f,
            g,
            big_f,
            h,
            inverse_row: [big_f_ntt, f_ntt],
            columns,
            tree,
        })
    }

    /// Draws a short (s, t) with s + h t = `target`, from a Gaussian that hides the basis.
    ///
    /// The coordinates of (target, 0) in the basis are target (-F, f) / q. Only their fractional
    /// parts matter, and taking those exactly, mod q, leaves floating point small values to work on.
    pub(crate) fn sample_preimage(&self, target: &[u32], coins: &mut Coins) -> [Poly<i32>; 2] {
        let params = self.params;
        let mut offset = self.inverse_row.each_ref().map(|factor| {
            let mut coordinate = to_fft(&params.centred(params.product(target, factor)));
            fft::scale(&mut coordinate, 1.0 / f64::from(params.q));
            coordinate
        });
        let [mut z0, mut z1] = offset.clone();
        self.tree.sample(&mut z0, &mut z1, coins);
        // The preimage is the offset from the lattice point that was drawn, times the basis.
        fft::sub(&mut offset[0], &z0);
        fft::sub(&mut offset[1], &z1);

        let [s, mut t] =
            self.columns.each_ref().map(|[a, b]| dot([&offset[0], &offset[1]], [a, b]));
        // The basis has -f and -F where `columns` holds f and F.
        fft::scale(&mut t, -1.0);
        [rounded(s), rounded(t)]
    }
}

/// Whether f G - g F, given in the FFT domain, is exactly q.
///
/// G was made so that q divides it, and no coefficient of a polynomial exceeds its largest value at
/// a root. So it is enough that every value is near q, with a margin far above the rounding error.
fn is_q(determinant: &[f64], q: u32) -> bool {
    let q = f64::from(q);
    let (real, imaginary) = determinant.split_at(determinant.len() / 2);
    let errors = real.iter().zip(imaginary).map(|(re, im)| (re - q).abs() + im.abs());
    errors.sum::<f64>() < q / 4.0
}

#[cfg(test)]
mod tests {
    use lattice_arith::stats;

    use super::*;
    use crate::testing::{all_keys, assert_near, coins, keys, schoolbook};

    fn big_g(basis: &Basis) -> Poly<i32> {
        rounded(basis.columns[0][1].clone())
    }

    #[test]
    fn keys_satisfy_the_ntru_equation_over_the_integers() {
        for (_, secret) in all_keys() {
            let basis = &secret.basis;
            let f_g = schoolbook(&basis.f, &big_g(basis));
            let g_f = schoolbook(&basis.g, &basis.big_f);
            let determinant: Vec<i64> = f_g.iter().zip(g_f).map(|(a, b)| a - b).collect();
            assert_eq!(determinant[0], i64::from(basis.params.q));
            assert!(determinant[1..].iter().all(|&c| c == 0));
        }
    }

    #[test]
    fn keys_have_the_stated_spread_and_a_reduced_second_row() {
        for (_, secret) in all_keys() {
            let Basis { params, f, g, big_f, .. } = &secret.basis;
            let sigma = stats::sigma(f.iter().chain(g.iter()).map(|&c| f64::from(c)));
            assert_near(sigma, params.key_sigma(), 0.08);
            // Rounding leaves N rotations of f, each with a factor of variance 1/12.
            let sigma = stats::sigma(big_f.iter().map(|&c| f64::from(c)));
            assert_near(sigma, params.key_sigma() * (params.n as f64 / 12.0).sqrt(), 0.25);
        }
    }

    #[test]
    fn a_basis_of_a_sublattice_or_a_long_basis_is_refused() {
        let Basis { params, f, g, big_f, .. } = &keys(&crate::params::NTRU_512).1.basis;
        assert!(Basis::new(params, f.clone(), g.clone(), big_f.clone()).is_some());
        let doubled = Poly::from_iter(big_f.iter().map(|&c| 2 * c));
        assert!(Basis::new(params, f.clone(), g.clone(), doubled).is_none());
        assert!(Basis::new(params, Poly::zeroed(params.n), g.clone(), big_f.clone()).is_none());

        // (f + 2 g, g, F + 2 G) solves the equation and has an odd norm, but is too long.
        let basis = &keys(params).1.basis;
        let plus_twice = |a: &Poly<i32>, b: &[i32]| {
            let mut sum = a.clone();
            sum.iter_mut().zip(b).for_each(|(a, b)| *a += 2 * b);
            sum
        };
        let long =
            Basis::new(params, plus_twice(f, g), g.clone(), plus_twice(big_f, &big_g(basis)));
        assert!(long.is_none());
    }

    /// A sampler that leaks the basis is wider or narrower along it than across it, or at the roots
    /// where the basis is weak than at those where it is strong.
    #[test]
    fn preimages_are_spherical() {
        for (_, secret) in all_keys() {
            let basis = &secret.basis;
            let params = basis.params;
            let half = basis.params.n / 2;
            let [[g, _], [f, _]] = &basis.columns;
            let mut minus_f = f.clone();
            fft::scale(&mut minus_f, -1.0);
            let gram = dot_adjoint([f, g], [f, g]);

            let mut coins = coins(2);
            let mut groups: [Vec<f64>; 4] = Default::default();
            for _ in 0..200_000 / params.n {
                let mut target = Poly::zeroed(params.n);
                params.modulus().uniform_vartime(&mut coins, &mut target);
                let [s, t] = basis.sample_preimage(&target, &mut coins).map(|a| to_fft(&a));
                let along = dot_adjoint([&s, &t], [g, &minus_f]);
                let across = dot([&s, &t], [f, g]);
                for i in 0..params.n {
                    let gram = gram[i % half];
                    let weak = usize::from(gram < f64::from(params.q));
                    groups[weak].push(along[i] / (gram * half as f64).sqrt());
                    groups[2 + weak].push(across[i] / (gram * half as f64).sqrt());
                }
            }
            for group in groups {
                let sigma = params.trapdoor_sigma();
                assert!(stats::mean(group.iter().copied()).abs() < 0.02 * sigma);
                assert_near(stats::sigma(group), sigma, 0.012);
            }
        }
    }
}
