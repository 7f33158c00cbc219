use alloc::{format, string::String, vec::Vec};

use lattice_arith::stats;
use peks_core::{Matches, TrapdoorError};

use super::{keys, keyword, on_both_forms};
use crate::insecure::Study;
use crate::parameters::{Form, KAPPA, Q};
use crate::*;

on_both_forms!(decoded_values_find_their_keywords_and_no_other, damaged_encodings_are_refused);

fn reread<T: Encoding>(value: &T) -> T {
    let mut bytes = value.to_bytes();
    assert_eq!(bytes.len(), T::LEN);
    bytes.push(0);
    for wrong in [0, 40, T::LEN - 8, T::LEN - 1, T::LEN + 1] {
        assert_eq!(T::from_bytes(&bytes[..wrong]).err(), Some(DecodeError::Length));
    }
    T::from_bytes(&bytes[..T::LEN]).unwrap()
}

fn decoded_values_find_their_keywords_and_no_other<P: Parameters>() {
    let (public, secret, mut coins) = keys::<P>(1);
    let public = reread(&public);
    let secret = reread(&secret);
    let trapdoors =
        [0, 1, 2, 2].map(|w| reread(&Lwe::trapdoor(&secret, &keyword(w), &mut coins).unwrap()));
    assert_ne!(trapdoors[2].to_bytes(), trapdoors[3].to_bytes());

    let mut bytes = Vec::new();
    Lwe::peks(&public, &[], &mut coins, &mut bytes);
    assert_eq!(Lwe::scan(&trapdoors, &bytes), Ok(Matches(0)));
    Lwe::peks(&public, &[keyword(2), keyword(0)], &mut coins, &mut bytes);
    assert_eq!((bytes.len(), Lwe::<P>::check(&bytes)), (Lwe::<P>::ciphertext_len(2), Ok(2)));
    assert_eq!(Lwe::scan(&trapdoors, &bytes), Ok(Matches(0b1101)));

    // All 192 bits count.
    bytes[KAPPA / 8 - 1] ^= 0x80;
    assert_eq!(Lwe::scan(&trapdoors, &bytes), Ok(Matches(0b0001)));
    assert_eq!(format!("{secret:?}"), format!("SecretKey<{}>(..)", P::INFO.name));
}

fn damaged_encodings_are_refused<P: Parameters>() {
    let (public, secret, mut coins) = keys::<P>(2);
    let with = |bytes: &[u8], at: usize, patch: &[u8]| {
        [&bytes[..at], patch, &bytes[at + patch.len()..]].concat()
    };

    let good = secret.to_bytes();
    for at in [0, 32, good.len() - 33, good.len() - 1] {
        let damaged = SecretKey::<P>::from_bytes(&with(&good, at, &[good[at] ^ 1]));
        assert_eq!(damaged.err(), Some(DecodeError::Inconsistent), "byte {at}");
    }
    let too_long = with(&good, 32, &[127; 2048]);
    assert_eq!(SecretKey::<P>::from_bytes(&too_long).err(), Some(DecodeError::Range));

    let trapdoor = Lwe::trapdoor(&secret, &keyword(0), &mut coins).unwrap();
    let mut good = Vec::new();
    Lwe::peks(&public, &[keyword(0)], &mut coins, &mut good);
    assert_eq!(Lwe::test(&trapdoor, &good[8..]), Err(DecodeError::Length));
    for word in [Q.q(), 1 << 63, u64::MAX].map(u64::to_le_bytes) {
        let damaged = PublicKey::<P>::from_bytes(&with(&public.to_bytes(), 32, &word));
        assert_eq!(damaged.err(), Some(DecodeError::Range));
        for at in [24, 24 + 8 * KAPPA, 24 + 8 * 5000, good.len() - 8] {
            let damaged = with(&good, at, &word);
            assert_eq!(Lwe::<P>::check(&damaged), Err(DecodeError::Range));
            assert_eq!(Lwe::test(&trapdoor, &damaged), Err(DecodeError::Range));
        }
    }
}

#[test]
fn sizes_are_the_documented_ones() {
    fn sizes<P: Parameters>() -> [usize; 4] {
        [PublicKey::<P>::LEN, SecretKey::<P>::LEN, Trapdoor::<P>::LEN, Lwe::<P>::ciphertext_len(1)]
    }
    assert_eq!(sizes::<Study>(), [10_272, 2624, 896, 345_624]);
    assert_eq!(sizes::<Ring>(), [163_872, 41_024, 196_608, 394_776]);
}

#[test]
fn batches_give_each_keyword_its_signed_sum() {
    let (public, _, _) = keys::<Study>(3);
    let shape = Study::SHAPE;
    let seed = public.to_bytes()[..32].try_into().unwrap();
    let seeded: Vec<_> = (2..=258).map(|i| keys::expand(&shape, &seed, i, 112).values).collect();
    let keywords: Vec<_> = (0..17).map(keyword).collect();
    let matrices: Vec<_> = public.matrices(&keywords).collect();
    for w in [0, 15, 16] {
        let signs = public.signs(&keywords[w]);
        let mut sum = seeded[0].clone();
        for (i, a) in seeded[1..].iter().enumerate() {
            if signs[i / 8] >> (i % 8) & 1 == 1 { Q.sub(&mut sum, a) } else { Q.add(&mut sum, a) }
        }
        assert!(matrices[w].rows().flat_map(|row| &row[shape.a0_len()..]).eq(sum.iter()));
    }
}

#[test]
fn a_faulty_trapdoor_is_withheld() {
    let (_, mut secret, mut coins) = keys::<Study>(4);
    secret.sampler = keys::<Study>(5).1.sampler;
    assert_eq!(Lwe::trapdoor(&secret, &keyword(0), &mut coins).err(), Some(TrapdoorError));
}

#[test]
fn outputs_are_pinned() {
    fn digest<P: Parameters>() -> String {
        stats::on_every_backend(|| {
            let (public, secret, mut coins) = keys::<P>(6);
            let trapdoor = Lwe::trapdoor(&secret, &keyword(0), &mut coins).unwrap();
            let mut bytes = Vec::new();
            Lwe::peks(&public, &[keyword(0)], &mut coins, &mut bytes);
            assert_eq!(Lwe::test(&trapdoor, &bytes), Ok(true));
            let parts = [&bytes[..], &public.to_bytes(), &secret.to_bytes(), &trapdoor.to_bytes()];
            stats::digest(parts.concat())
        })
    }
    assert_eq!(
        [digest::<Study>(), digest::<Ring>()],
        ["d31126b7fbf6462c0f792108ac93789c", "221a59a7b5bd9b4b0dc16929021282d5"]
    );
}
