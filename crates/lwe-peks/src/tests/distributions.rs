//! Faults that these tests catch would all still find their keywords.

use alloc::{vec, vec::Vec};

use lattice_arith::sample::TableGaussian;
use lattice_arith::{Coins, WideRing, stats};

use super::{keys, keyword, on_both_forms};
use crate::gadget::{GADGET, SIGMA_G};
use crate::insecure::Study;
use crate::matrix::Matrix;
use crate::parameters::{Form, KAPPA, Q, Shape, read_residues};
use crate::ring::PSI;
use crate::trapdoor::Sampler;
use crate::{Encoding, Lwe, Parameters, Ring, Scheme};

on_both_forms!(
    secrets_trapdoors_and_noise_have_their_widths,
    each_error_has_its_width,
    ciphertexts_look_uniform
);

fn assert_sigma(what: &str, values: &[i64], expected: f64) {
    let sigma = stats::mean(values.iter().map(|&x| (x as f64).powi(2))).sqrt();
    let tolerance = 0.01 + 5.0 / (2.0 * values.len() as f64).sqrt();
    assert!((sigma / expected - 1.0).abs() < tolerance, "{what}: sigma {sigma}, not {expected}");
}

/// The width of z: that of R^T y, or the ring's own.
fn sigma_z<P: Parameters>() -> f64 {
    7.0 * if P::SHAPE.degree == 1 { (256.0 * 112.0_f64).sqrt() } else { 32768.0 }
}

#[test]
fn study_trapdoors_tell_nothing_of_the_secret() {
    assert_independent_of_t(&Study::SHAPE);
}

/// The real width would hide a faulty perturbation, so the ring's code runs narrow and small.
#[test]
fn ring_trapdoors_tell_nothing_of_the_secret() {
    static SMALL: WideRing = WideRing::new(16, Q.q(), Q.pow_vartime(PSI, 256));
    let sigma_t = 64.0 * SIGMA_G;
    assert_independent_of_t(&Shape { degree: 16, ring: Some(&SMALL), sigma_t, ..Ring::SHAPE });
}

/// With a = T* t_upper, a wrong covariance shows in |a|, and a wrong centre in <a, t_lower>.
fn assert_independent_of_t(shape: &Shape) {
    const TRAPDOORS: usize = 40_000;
    // The columns of B are drawn apart from T, so they are left out.
    let shape = &Shape { keyword_columns: 0, ..*shape };
    let mut coins = Coins::new(&[1; 32]);
    let mut t = vec![0; 2 * shape.rows * shape.gadget_len()];
    TableGaussian::new(3.5).fill(&mut coins, &mut t);
    let sampler = Sampler::new(shape, &t).unwrap();
    let adjoint = adjoint(shape, &t);
    let norm = adjoint.iter().flatten().map(|&x| (x * x) as f64).sum::<f64>().sqrt();

    // Any F will do: it only chooses the gadget sampler's target.
    let f = crate::keys::expand(shape, &[2; 32], 0, (2 + GADGET.len()) * shape.rows);
    let u = crate::keys::expand(shape, &[2; 32], 1, 1).values;
    let mut variance = 0.0;
    let mut correlation = 0.0;
    for _ in 0..TRAPDOORS {
        let trapdoor = sampler.sample_left(&f, &u, &mut coins);
        let (upper, lower) = trapdoor.split_at(shape.left_len());
        for (row, &lower) in adjoint.iter().zip(lower) {
            let a = row.iter().zip(upper).map(|(t, &x)| t * i64::from(x)).sum::<i64>() as f64;
            variance += a * a;
            correlation += a * f64::from(lower);
        }
    }
    let scale = TRAPDOORS as f64 * shape.sigma_t.powi(2) * norm;
    let variance = variance / (scale * norm);
    let correlation = correlation / scale;
    assert!((variance - 1.0).abs() < 0.01 && correlation.abs() < 0.02, "{variance} {correlation}");
}

/// T* as a matrix of integers.
fn adjoint(shape: &Shape, t: &[i32]) -> Vec<Vec<i64>> {
    let n = shape.degree;
    let at = |row: usize, column: usize| {
        let entry = &t[row / n * shape.gadget_len() + column / n * n..][..n];
        let i = row % n;
        let j = column % n;
        i64::from(if i >= j { entry[i - j] } else { -entry[n + i - j] })
    };
    (0..shape.gadget_len()).map(|j| (0..shape.left_len()).map(|i| at(i, j)).collect()).collect()
}

fn secrets_trapdoors_and_noise_have_their_widths<P: Parameters>() {
    let shape = P::SHAPE;
    let (public, secret, mut coins) = keys::<P>(3);
    assert_sigma("T", &secret.t.iter().map(|&x| x.into()).collect::<Vec<_>>(), 3.5);

    let mut bytes = Vec::new();
    Lwe::peks(&public, &[keyword(0)], &mut coins, &mut bytes);
    let entry = Lwe::<P>::entries(&bytes).unwrap().next().unwrap();
    let mut parts = vec![vec![]; 3];
    let mut noise = vec![];
    let mut low_bits = [0; 16];
    for _ in 0..if shape.degree == 1 { 16 } else { 3 } {
        let trapdoor = Lwe::trapdoor(&secret, &keyword(0), &mut coins).unwrap();
        noise.extend(entry.noise(&P::unmask(&trapdoor.transformed, entry.c1).unwrap()).unwrap());
        for (i, word) in trapdoor.to_bytes().as_chunks().0.iter().enumerate() {
            let part = usize::from(i >= shape.left_len()) + usize::from(i >= shape.a0_len());
            parts[part].push(i32::from_le_bytes(*word).into());
            low_bits[usize::from(word[0] % 16)] += 1;
        }
    }
    parts.iter().for_each(|part| assert_sigma("t", part, shape.sigma_t));
    let expected = [low_bits.iter().sum::<u64>() as f64 / 16.0; 16];
    assert!(stats::chi_square(&low_bits, &expected) < 50.0, "{low_bits:?}");

    let z_len = (shape.f_len() - shape.a0_len()) as f64;
    assert_sigma("noise", &noise, shape.sigma_t * sigma_z::<P>() * z_len.sqrt());
}

/// In Test z drowns x and y. With F and u zero, a ciphertext holds each error bare.
fn each_error_has_its_width<P: Parameters>() {
    let shape = P::SHAPE;
    let [f, u] = [shape.f_len() / shape.degree, 1].map(|columns| Matrix::zero(&shape, columns));
    let mut coins = Coins::new(&[4; 32]);
    let mut bytes = Vec::new();
    (0..2).for_each(|_| Lwe::<P>::encrypt(&f, &u, &mut coins, &mut bytes));

    let mut x = vec![];
    let mut y = vec![];
    let mut z = vec![];
    for entry in Lwe::<P>::entries(&bytes).unwrap() {
        x.extend(entry.noise(&[0; KAPPA]).unwrap());
        let mut c1 = read_residues(entry.c1).unwrap();
        shape.untransform(&mut c1);
        let mut errors = vec![0; c1.len()];
        Q.centre(&c1, &mut errors);
        for error in errors.chunks(shape.f_len()) {
            y.extend_from_slice(&error[..shape.a0_len()]);
            z.extend_from_slice(&error[shape.a0_len()..]);
        }
    }
    assert_sigma("x", &x, 7.0);
    assert_sigma("y", &y, 7.0);
    assert_sigma("z", &z, sigma_z::<P>());
}

/// The first block of c1 is s + y, so a small or missing s would show in it.
fn ciphertexts_look_uniform<P: Parameters>() {
    let (public, _, mut coins) = keys::<P>(5);
    let mut bytes = Vec::new();
    Lwe::peks(&public, &[keyword(0)], &mut coins, &mut bytes);
    let mut residues = read_residues(bytes[KAPPA / 8..].as_chunks().0).unwrap();
    P::SHAPE.untransform(&mut residues[KAPPA..]);
    for part in [&residues[..KAPPA], &residues[KAPPA..]] {
        let mut observed = [0; 8];
        part.iter().for_each(|x| observed[(x >> 57) as usize] += 1);
        assert!(stats::chi_square(&observed, &[part.len() as f64 / 8.0; 8]) < 35.0, "{observed:?}");
    }
}
