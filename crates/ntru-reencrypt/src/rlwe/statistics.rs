//! Tests of the noise, since a scheme with none still decrypts.

use std::prelude::rust_2024::*;

use lattice_arith::stats::chi_square;

use super::encoding::coefficients;
use super::*;
use crate::testing::{assert_sigma, coins};

fn keys() -> (SecretKey, SecretKey, ReKey) {
    let a = Rlwe::keygen(&mut coins(1));
    let b = Rlwe::keygen(&mut coins(2));
    let rekey = Rlwe::rekey(&a, &b.public, &mut coins(3));
    (a, b, rekey)
}

#[test]
fn noise_has_its_predicted_spread_at_each_stage() {
    let (a, b, rekey) = keys();
    let mut fresh = Vec::new();
    let mut switched = Vec::new();
    let mut flooded = Vec::new();
    let rng = &mut coins(4);
    for _ in 0..32 {
        let ciphertext = Rlwe::encrypt(&a.public, &[0; 32], rng);
        fresh.extend_from_slice(&phase(&a, &ciphertext.c0, &ciphertext.c1));
        let [c0, c1] = switch_key(&rekey, &ciphertext, rng);
        switched.extend_from_slice(&phase(&b, &c0[..MESSAGE_BITS], &c1));
        let hopped = Rlwe::reencrypt(&rekey, &ciphertext, rng).unwrap();
        flooded.extend_from_slice(&phase(&b, &hopped.c0, &hopped.c1));
    }
    assert_sigma(&fresh, 927.0, 0.04);
    assert_sigma(&switched, 26.1f64.exp2(), 0.06);
    assert_sigma(&flooded, 52.585f64.exp2(), 0.04);
}

#[test]
fn the_flood_has_uniform_low_bits() {
    let (a, _, rekey) = keys();
    let ciphertext = Rlwe::encrypt(&a.public, &[0; 32], &mut coins(4));
    let mut counts = [[0; 16]; 12];
    for seed in 0..16 {
        let [bare, _] = switch_key(&rekey, &ciphertext, &mut coins(seed).fork());
        let mut flood = Rlwe::reencrypt(&rekey, &ciphertext, &mut coins(seed)).unwrap().c0;
        RING.modulus().sub(&mut flood, &bare[..MESSAGE_BITS]);
        for x in rlwe::centre(&flood).iter() {
            (0..12).for_each(|nibble| counts[nibble][(x >> (4 * nibble) & 15) as usize] += 1);
        }
    }
    assert!(counts.iter().all(|counts| chi_square(counts, &[256.0; 16]) < 60.0));
}

#[test]
fn two_reencryptions_share_no_coefficient_of_c1() {
    let (a, _, rekey) = keys();
    let ciphertext = Rlwe::encrypt(&a.public, &[0; 32], &mut coins(4));
    let [mut first, second] =
        [5, 6].map(|seed| Rlwe::reencrypt(&rekey, &ciphertext, &mut coins(seed)).unwrap().c1);
    RING.modulus().sub(&mut first, &second);
    assert_sigma(&rlwe::centre(&first), Q as f64 / 12f64.sqrt(), 0.04);
}

#[test]
fn every_secret_and_error_is_there() {
    let (a, b, rekey) = keys();
    assert_sigma(&coefficients(a.s.clone()), 3.2, 0.04);
    assert_sigma(&a.error(), 3.2, 0.04);
    assert_ne!(coefficients(a.s.clone())[..], a.error()[..]);

    let ciphertext = Rlwe::encrypt(&a.public, &[0; 32], &mut coins(4));
    let u = transformed_noise(&mut coins(4).fork());
    assert_sigma(&coefficients(u.clone()), 3.2, 0.04);
    let parts = [(ciphertext.c0, &a.public.b, 0.16), (ciphertext.c1, &a.public.a, 0.04)];
    for (mut e, factor, tolerance) in parts {
        let mut product = u.clone();
        RING.modulus().mul(&mut product, factor);
        RING.inverse(&mut product);
        let len = e.len();
        RING.modulus().sub(&mut e, &product[..len]);
        assert_sigma(&rlwe::centre(&e), 3.2, tolerance);
    }

    // Every coefficient of a K_j has its errors, and no two K_j share theirs.
    let replay = &mut coins(3).fork();
    for (j, [k0, k1]) in rekey.digits.iter().enumerate() {
        let u = transformed_noise(replay);
        let mut hidden = [a.s.clone(), Secret::zeroed(DEGREE)];
        RING.modulus().scale(&mut hidden[0], 1 << (18 + 11 * j));
        for ((mut known, k), factor) in
            hidden.into_iter().zip([k0, k1]).zip([&b.public.b, &b.public.a])
        {
            RING.modulus().mul_add(&mut known, factor, &u);
            RING.modulus().sub(&mut known, k);
            assert_sigma(&coefficients(known), 3.2, 0.04);
            rlwe::noise(replay, DEGREE);
        }
    }
}
