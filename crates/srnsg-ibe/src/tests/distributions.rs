//! Faults that these tests catch would all still decrypt.

use alloc::{vec, vec::Vec};

use lattice_arith::{Coins, fft, stats};

use super::{at_every_set, keys};
use crate::parameters::R_BAR;
use crate::{Parameters, bch, extract, ring};

at_every_set!(
    keys_tell_nothing_of_the_trapdoor,
    gadget_outputs_are_gaussian_and_errors_centred,
    noise_has_its_predicted_spread,
    every_error_follows_chi,
);

fn assert_sigma<T: Copy + Into<i64>>(values: &[T], expected: f64, tolerance: f64) {
    let squares = values.iter().map(|&x| x.into().pow(2) as f64);
    let sigma = stats::mean(squares).sqrt();
    assert!((sigma / expected - 1.0).abs() < tolerance, "sigma {sigma}, not {expected}");
}

fn assert_zero_mean(what: &str, values: &[f64]) {
    let error = stats::sigma(values.iter().copied()) / (values.len() as f64).sqrt();
    let score = stats::mean(values.iter().copied()) / error;
    assert!(score.abs() < 5.0, "{what} is {score} standard errors from 0");
}

fn inner(a: &[f64], b: impl IntoIterator<Item = f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// With Y = (y0, y1), a wrong centre shows in <R* Y, (y2, y3)>, and a wrong covariance in |R* Y|.
fn keys_tell_nothing_of_the_trapdoor<P: Parameters>() {
    let set = P::SET;
    let n = P::SET.n;
    let (public, master, mut coins) = keys::<P>(1);
    let r = set.transform(&master.r);
    let weight = master.r.iter().filter(|&&x| x != 0).count();

    let mut cross = vec![];
    let mut spread = vec![];
    let mut parts = vec![vec![]; 4];
    for identity in 0..200 {
        let u = set.uniform(&[identity; 32]);
        let y = extract::preimage(set, &master.trapdoor, &public.row, &u, &mut coins).unwrap();
        parts.iter_mut().zip(y.chunks(n)).for_each(|(part, y)| part.extend_from_slice(y));

        let upper = set.transform(&y[..2 * n]);
        let mut projected = vec![0.0; 2 * n];
        for (j, sum) in projected.chunks_mut(n).enumerate() {
            fft::mul_adjoint_add(sum, &upper[..n], &r[j * n..][..n]);
            fft::mul_adjoint_add(sum, &upper[n..], &r[(2 + j) * n..][..n]);
            fft::inverse(sum);
        }
        cross.push(inner(&projected, y[2 * n..].iter().map(|&y| y.into())));
        let expected = (n * weight) as f64 * set.sigma1.powi(2);
        spread.push(inner(&projected, projected.iter().copied()) - expected);
    }
    assert_zero_mean("the correlation", &cross);
    assert_zero_mean("the excess variance", &spread);
    for (part, sigma) in parts.iter().zip([set.sigma1, set.sigma1, set.sigma2, set.sigma2]) {
        assert_sigma::<i32>(part, sigma, 0.01);
    }
}

fn gadget_outputs_are_gaussian_and_errors_centred<P: Parameters>() {
    let set = P::SET;
    let q = set.q.q();
    let p = set.p() as i32;
    let g = i64::from(set.g());
    let v: Vec<u32> = (0..q).step_by(q as usize / 50_000).chain([q - 1]).collect();
    let (z, e) = extract::gadget(set, &v, &mut Coins::new(&[2; 32]));
    let (z0, z1) = z.split_at(v.len());
    let e = set.centre(&e);
    for i in 0..v.len() {
        assert!((-p / 2..p / 2).contains(&e[i]), "{}", e[i]);
        let sum = i64::from(p) * (z0[i] + g * z1[i]) + i64::from(e[i]);
        assert_eq!(sum.rem_euclid(q.into()), v[i].into());
    }
    assert_sigma(z0, set.widths().gadget, 0.015);
    assert_sigma(z1, set.widths().gadget, 0.015);
    assert_zero_mean("z0 z1", &z0.iter().zip(z1).map(|(a, b)| (a * b) as f64).collect::<Vec<_>>());
}

fn noise_has_its_predicted_spread<P: Parameters>() {
    let set = P::SET;
    let (public, master, mut coins) = keys::<P>(3);
    let mut noise = Vec::new();
    for identity in 0..100 {
        let key = master.extract(&[identity]).unwrap();
        // The zero message has the zero codeword.
        let ciphertext = public.encrypt(&[identity], &[0; 32], &mut coins);
        noise.extend_from_slice(&set.centre(&ciphertext.prepare().phase(&key.spectrum)));
    }
    // s (y0 + e) - e1 y1 - e2 y2 - e3 y3, where chi has variance 1/4 and e is uniform modulo p.
    let key = 2.0 * (set.sigma1.powi(2) + set.sigma2.powi(2)) + f64::from(set.p()).powi(2) / 12.0;
    assert_sigma::<i32>(&noise, (set.n as f64 * key / 4.0).sqrt(), 0.02);
}

/// The noise hardly shows e2, e3 or e', so each is recovered from a known s.
fn every_error_follows_chi<P: Parameters>() {
    let set = P::SET;
    let n = P::SET.n;
    let (public, _, _) = keys::<P>(4);
    let u = set.transform(&set.centre(&set.uniform(&public.identity_seed(b"id"))));
    let factors = [&public.row[..], &u].concat();

    let mut counts = [[0; 3]; 5];
    for seed in 0..20 {
        let s = ring::chi(&mut Coins::from_rng(&mut Coins::new(&[seed; 32])), n);
        let mut c = public.encrypt(b"id", &[0; 32], &mut Coins::new(&[seed; 32])).c;
        for (c, factor) in c.chunks_mut(n).zip(factors.chunks(n)) {
            set.q.sub(c, &set.dot(&set.transform(&s), factor)[..c.len()]);
        }
        for (i, x) in s.iter().chain(set.centre(&c).iter()).enumerate() {
            counts[i / n][usize::try_from(x + 1).unwrap()] += 1;
        }
    }
    for (observed, len) in counts.iter().zip([n, n, n, n, bch::LENGTH]) {
        let expected = [0.125, 0.75, 0.125].map(|share| share * 20.0 * len as f64);
        assert!(stats::chi_square(observed, &expected) < 25.0, "{observed:?}");
    }
}

#[test]
fn sample_z_is_gaussian_at_every_centre() {
    const DRAWS: usize = 40_000;
    let mut coins = Coins::new(&[5; 32]);
    for centre in [0.0, 0.5, -0.0625, 0.25, -1234.75, 7000.999_f64] {
        let mut samples = vec![0; DRAWS];
        extract::sample_z(&mut coins, &vec![centre; DRAWS], &mut samples);

        let nearest = centre.round() as i64;
        let cell = |z: i64| ((z - nearest).clamp(-3, 3) + 3) as usize;
        let mut observed = [0; 7];
        let mut weights = [0.0; 7];
        samples.iter().for_each(|&z| observed[cell(z)] += 1);
        for z in nearest - 12..=nearest + 12 {
            weights[cell(z)] += (-0.5 * ((z as f64 - centre) / R_BAR).powi(2)).exp();
        }
        let expected = weights.map(|weight| weight * DRAWS as f64 / weights.iter().sum::<f64>());
        assert!(stats::chi_square(&observed, &expected) < 33.0, "at {centre}: {observed:?}");
    }
}
