//! Tests of what round trips cannot see: any error congruent to the message decrypts.

use std::collections::BTreeSet;
use std::prelude::rust_2024::*;

use lattice_arith::Coins;
use lattice_arith::ct::Secret;
use lattice_arith::stats::{chi_square, sigma};

use crate::insecure::{Paper8, Paper20, Paper46, Statistical23B8, Statistical46B16};
use crate::params::{BLOCK_ROWS, LOG_Q, MAC_LEN, SEED_LEN, SIGMA, SQRT_2_PI, Sealed};
use crate::session::Session;
use crate::trapdoor::{self, Products};
use crate::{Alwe1024, Alwe1024Uniform, Alwe1024Wide, ParameterSet, SecretKey};

/// What the holder of the key can see in the head of a ciphertext.
struct Opened {
    t: Vec<u32>,
    s: Vec<i32>,
    e: Vec<i32>,
    /// y_0 - t s.
    noise: Vec<i32>,
}

fn key<P: ParameterSet>() -> SecretKey<P> {
    SecretKey::generate(&mut Coins::new(&[1; 32]))
}

/// e = c - A s, for the tag and s in the NTT domain.
fn errors<P: ParameterSet>(
    key: &SecretKey<P>,
    t: &[u32],
    s: Secret<u32>,
    mut c: Vec<u32>,
) -> Vec<i32> {
    let params = P::PARAMS;
    let mut products = Products::new(&key.public_key().matrix, t, s);
    let mut product = std::vec![0; params.n];
    for row in c.chunks_exact_mut(params.n) {
        products.next(&mut product);
        params.modulus().sub(row, &product);
    }
    let mut e = std::vec![0; c.len()];
    params.modulus().centre(&c, &mut e);
    e
}

/// Opens encryptions of zeros, the message that shows a missing pad.
fn open<P: ParameterSet>(key: &SecretKey<P>, count: u64) -> impl Iterator<Item = Opened> {
    let params = P::PARAMS;
    let modulus = P::PARAMS.modulus();
    let centred = |residues: &[u32]| {
        let mut signed = std::vec![0; residues.len()];
        modulus.centre(residues, &mut signed);
        signed
    };
    (0..count).map(move |i| {
        let zeros = std::vec![0; P::HEAD_CAPACITY];
        let coins = &mut Coins::with_nonce(&key.public_key().matrix.digest, i);
        let bytes = key.public_key().encrypt(&zeros, coins);
        let mut c = std::vec![0; params.head_rows() * params.n];
        trapdoor::unpack_rows(params, &bytes[SEED_LEN..bytes.len() - MAC_LEN], &mut c).unwrap();
        let t = trapdoor::tag(params, bytes.first_chunk().unwrap());
        let mut s = trapdoor::invert(params, &key.r_transformed, &t, &c);

        let mut noise = trapdoor::gadget_rows(params, &key.r_transformed, &c)[..params.n].to_vec();
        let mut product = s.to_vec();
        modulus.mul(&mut product, &t);
        params.ring.inverse(&mut product);
        modulus.sub(&mut noise, &product);

        let e = errors(key, &t, s.clone(), c);
        params.ring.inverse(&mut s);
        Opened { t, s: centred(&s), e, noise: centred(&noise) }
    })
}

#[track_caller]
fn assert_sigma(values: &[i32], expected: f64, tolerance: f64) {
    let found = sigma(values.iter().map(|&x| f64::from(x)));
    assert!((found / expected - 1.0).abs() < tolerance, "sigma {found}, not {expected}");
}

fn histogram(bins: usize, values: impl Iterator<Item = i32>) -> Vec<u64> {
    let mut counts = std::vec![0; bins];
    values.for_each(|bin| counts[bin as usize] += 1);
    counts
}

#[test]
fn errors_are_gaussian_in_every_coset() {
    const DRAWS: usize = 1 << 20;
    let e: Vec<i32> = open(&key::<Alwe1024>(), 43).flat_map(|c| c.e).take(DRAWS).collect();
    let sigma_e = 256.0 * SIGMA;
    assert_sigma(&e, 480.0, 2.0 / 480.0);

    let bin = |x: i32| (x.div_euclid(32) + 48).clamp(0, 95);
    let mut expected = [0.0; 96];
    for x in -8192..=8192 {
        let density = (-0.5 * (f64::from(x) / sigma_e).powi(2)).exp() / (sigma_e * SQRT_2_PI);
        expected[bin(x) as usize] += density * DRAWS as f64;
    }
    assert!(chi_square(&histogram(96, e.iter().map(|&x| bin(x))), &expected) < 202.0);

    let counts = histogram(256, e.iter().map(|x| x & 255));
    assert!(chi_square(&counts, &[DRAWS as f64 / 256.0; 256]) < 415.0, "the pad is missing");

    let mut sums = [0.0; 256];
    e.iter().for_each(|&x| sums[(x & 255) as usize] += f64::from(x) / sigma_e);
    let off_centre: f64 = sums.iter().zip(counts).map(|(sum, n)| sum * sum / n as f64).sum();
    assert!(off_centre < 416.0, "the cosets are not centred: {off_centre}");
}

#[test]
fn wide_errors_are_on_the_extra_rows_alone() {
    let key = key::<Alwe1024Wide>();
    let params = Alwe1024Wide::PARAMS;
    let block_len = BLOCK_ROWS * params.row_len() + MAC_LEN;
    let bytes = key.public_key().encrypt(&[0; 1 << 20], &mut Coins::new(&[2; 32]));
    // The head has as many rows as any other full block.
    let blocks = bytes[SEED_LEN..].chunks_exact(block_len);
    let rows: Vec<u8> = blocks.flat_map(|block| &block[..block_len - MAC_LEN]).copied().collect();
    let mut c = std::vec![0; rows.len() * 8 / LOG_Q];
    trapdoor::unpack_rows(params, &rows, &mut c).unwrap();

    let head_len = params.head_rows() * params.n;
    let t = trapdoor::tag(params, bytes.first_chunk().unwrap());
    let s = trapdoor::invert(params, &key.r_transformed, &t, &c[..head_len]);
    let e = errors(&key, &t, s, c);
    let (head, extra) = e.split_at(head_len);
    assert_sigma(head, 256.0 * SIGMA, 0.02);
    assert_sigma(extra, 65_536.0 * SIGMA, 0.004);
    for shift in [0, 8] {
        let counts = histogram(256, extra.iter().map(|e| e >> shift & 255));
        assert!(chi_square(&counts, &[extra.len() as f64 / 256.0; 256]) < 415.0);
    }
}

#[test]
fn uniform_errors_fill_their_range() {
    let opened: Vec<_> = open(&key::<Alwe1024Uniform>(), 8).collect();
    let counts = histogram(2048, opened.iter().flat_map(|c| &c.e).map(|e| e + 1024));
    // The mean of this statistic is 2047, and its sigma 64.
    assert!(chi_square(&counts, &[96.0; 2048]) < 2400.0);
    assert_sigma(&opened.iter().flat_map(|c| c.s.clone()).collect::<Vec<_>>(), 480.0, 0.03);
}

#[test]
fn keys_secrets_and_noise_have_their_predicted_spread() {
    fn check<P: ParameterSet>(r_sec: f64, noise_sigma: f64) {
        let key = key::<P>();
        let r_prime = key.public_key().matrix.r_prime(&key.r_transformed);
        assert_sigma(&key.r, r_sec / SQRT_2_PI, 0.025);
        assert_sigma(&r_prime, r_sec / SQRT_2_PI, 0.025);
        assert_ne!(key.r[..], r_prime[..]);

        // One r_0 can be several percent from its expected norm, so take many keys.
        let mut s = Vec::new();
        let mut noise = Vec::new();
        let mut seen = BTreeSet::new();
        let mut tags = BTreeSet::new();
        for opened in open(&key, 8) {
            assert!(seen.insert(opened.s.clone()) && tags.insert(opened.t));
            s.extend(opened.s);
        }
        for seed in 0..40 {
            let key = SecretKey::<P>::generate(&mut Coins::new(&[seed; 32]));
            noise.extend(open(&key, 5).flat_map(|c| c.noise));
        }
        assert_sigma(&s, SIGMA * f64::from(1 << P::PARAMS.head.log_p()), 0.04);
        assert_sigma(&noise, noise_sigma, 0.02);
    }
    check::<Alwe1024>(8.0, 69_300.0);
    check::<Paper46>(46.0, 70_500.0);
    check::<Paper20>(20.0, 61_300.0);
    check::<Paper8>(8.0, 49_000.0);
}

#[test]
fn the_statistical_trapdoor_and_its_secret_are_uniform() {
    fn check<P: ParameterSet>(bound: i32) {
        let key = key::<P>();
        let bins = 2 * bound as usize + 1;
        let counts = histogram(bins, key.r.iter().map(|r| r + bound));
        let expected = std::vec![key.r.len() as f64 / bins as f64; bins];
        assert!(chi_square(&counts, &expected) < 3.0 * bins as f64);
        assert!(key.public_key().matrix.r_prime(&key.r_transformed).iter().all(|&x| x == 0));

        let opened: Vec<_> = open(&key, 8).collect();
        let all = |part: fn(&Opened) -> &Vec<i32>| -> Vec<i32> {
            opened.iter().flat_map(part).copied().collect()
        };
        assert_sigma(&all(|c| &c.s), 8_383_489.0 / 12f64.sqrt(), 0.03);
        assert_sigma(&all(|c| &c.e), 30.0, 0.01);
        let terms = (P::PARAMS.m() * 512) as f64 * f64::from(bound * (bound + 1)) / 3.0;
        assert_sigma(&all(|c| &c.noise), 30.0 * terms.sqrt(), 0.04);
    }
    check::<Statistical23B8>(8);
    check::<Statistical46B16>(16);
}

/// Whether a head with this s and e, and a valid MAC, is accepted.
fn accepts<P: ParameterSet>(key: &SecretKey<P>, s: &[i32], e: &[i32]) -> bool {
    let params = P::PARAMS;
    let seed = [3; SEED_LEN];
    let t = trapdoor::tag(params, &seed);
    let s = trapdoor::transform(params, s);
    let mut session = Session::new(&key.public_key().matrix, &seed, &t, s);
    let mut bytes = seed.to_vec();
    e.chunks(params.n).for_each(|row| session.write_row(row, &mut bytes));
    let mac = session.end_block(&bytes[SEED_LEN..], false);
    bytes.extend(mac.into_iter().chain([0]));
    key.decryptor().update(&bytes, &mut Vec::new()).is_ok()
}

#[test]
fn each_check_rejects_one_step_past_its_bound() {
    fn check<P: ParameterSet>(squares_of_p: usize, s_counts: bool) {
        let key = key::<P>();
        let params = P::PARAMS;
        let n = params.n;
        let p = 1 << params.head.log_p();
        let zeros = || (std::vec![0; n], std::vec![0; (params.m() + LOG_Q) * n]);
        for (value, accepted) in [(32 * p, true), (32 * p + 1, false)] {
            for sign in [1, -1] {
                let (s, mut e) = zeros();
                *e.last_mut().unwrap() = sign * value;
                assert_eq!(accepts(&key, &s, &e), accepted);
            }
        }

        let (mut s, mut e) = zeros();
        e[..squares_of_p / 16].fill(4 * p);
        assert!(accepts(&key, &s, &e));
        s[0] = 1;
        assert_eq!(accepts(&key, &s, &e), !s_counts);
        s[0] = 0;
        e[params.m() * n - 1] = 1;
        assert!(!accepts(&key, &s, &e));
    }
    check::<Alwe1024>(12 * 1024, true);
    check::<Alwe1024Uniform>(12 * 1024, true);
    check::<Paper46>(12 * 512, true);
    check::<Statistical23B8>(6 * 23 * 512, false);
}
