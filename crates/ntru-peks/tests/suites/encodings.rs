//! Sizes, round trips, and what decoding refuses.

use ntru_peks::insecure::Ntru512;
use ntru_peks::{Bundle, Ntru1024};
use peks_core::{DecodeError, Encoding, Scheme};
use rand_chacha::rand_core::Rng;

use crate::{Owner, for_every_suite};

for_every_suite!(
    values_round_trip_at_one_length,
    damage_to_any_part_of_a_secret_key_is_refused,
    values_out_of_range_are_refused,
    a_ciphertext_of_the_wrong_length_is_refused,
    noise_matches_nothing,
);

#[test]
fn sizes_are_as_documented() {
    fn sizes<S: Scheme>() -> [usize; 4] {
        [S::PublicKey::LEN, S::SecretKey::LEN, S::Trapdoor::LEN, S::ciphertext_len(1)]
    }
    assert_eq!(sizes::<Bundle>(), [7712, 16_480, 5376, 8704]);
    assert_eq!(sizes::<Ntru1024>(), [3488, 8288, 2432, 6944]);
    assert_eq!(sizes::<Ntru512>(), [1504, 4192, 1088, 2976]);
    assert_eq!([0, 160, 512, 513].map(Bundle::ciphertext_len), [0, 13_312, 24_576, 33_280]);
}

#[test]
fn a_bundle_ciphertext_has_only_the_lengths_that_encryption_gives() {
    let zeros = vec![0; Bundle::ciphertext_len(1100)];
    let valid: Vec<_> = (0..=1100).step_by(16).chain([1100]).map(Bundle::ciphertext_len).collect();
    for len in (0..=zeros.len()).step_by(32) {
        assert_eq!(Bundle::check(&zeros[..len]).is_ok(), valid.contains(&len), "{len} bytes");
    }
    assert!(valid.iter().all(|len| len % 64 == 0));
}

#[test]
fn every_entry_of_every_head_must_be_below_q() {
    const Q: u32 = 1_073_692_673;
    let mut owner = Owner::<Bundle>::new(1);
    let trapdoor = [owner.trapdoor(0)];
    let ciphertext = owner.encrypt(0..513);
    for at in [0, 4 * 1001, 8188, 24_576, 24_576 + 8188] {
        for (value, error) in [(Q - 1, None), (Q, Some(DecodeError::Range))] {
            let mut ciphertext = ciphertext.clone();
            ciphertext[at..at + 4].copy_from_slice(&value.to_le_bytes());
            assert_eq!(Bundle::check(&ciphertext).err(), error);
            assert_eq!(Bundle::scan(&trapdoor, &ciphertext).err(), error);
        }
    }
}

#[test]
fn a_secret_key_gives_its_public_key_and_debug_shows_neither() {
    let mut owner = Owner::<Ntru512>::new(2);
    assert_eq!(owner.secret.public_key().to_bytes(), owner.public.to_bytes());
    let trapdoor = owner.trapdoor(0);
    assert_eq!(
        format!("{:?} {:?} {trapdoor:?}", owner.public, owner.secret),
        "PublicKey(ntru-512, ..) SecretKey(ntru-512, ..) Trapdoor(ntru-512, ..)"
    );
}

fn values_round_trip_at_one_length<S: Scheme>() {
    fn round_trip<T: Encoding>(value: &T) -> T {
        let bytes = value.to_bytes();
        assert_eq!(bytes.len(), T::LEN);
        for wrong in [&[][..], &bytes[1..], &[&bytes[..], &[0]].concat()] {
            assert_eq!(T::from_bytes(wrong).err(), Some(DecodeError::Length));
        }
        let decoded = T::from_bytes(&bytes).unwrap();
        assert_eq!(decoded.to_bytes(), bytes);
        decoded
    }
    let mut owner = Owner::<S>::new(3);
    owner.public = round_trip(&owner.public);
    owner.secret = round_trip(&owner.secret);
    assert_eq!(S::test(&round_trip(&owner.trapdoor(0)), &owner.encrypt([0])), Ok(true));
}

fn damage_to_any_part_of_a_secret_key_is_refused<S: Scheme>() {
    let mut bytes = Owner::<S>::new(4).secret.to_bytes();
    for at in (0..bytes.len()).step_by(31) {
        bytes[at] ^= 1 << (at % 8);
        assert_eq!(S::SecretKey::from_bytes(&bytes).err(), Some(DecodeError::Inconsistent));
        bytes[at] ^= 1 << (at % 8);
    }
}

fn values_out_of_range_are_refused<S: Scheme>() {
    let mut owner = Owner::<S>::new(5);
    let mut public = owner.public.to_bytes();
    public[..4].fill(0xff);
    assert_eq!(S::PublicKey::from_bytes(&public).err(), Some(DecodeError::Range));

    let mut ciphertext = owner.encrypt([0]);
    ciphertext[..4].fill(0xff);
    assert_eq!(S::test(&owner.trapdoor(0), &ciphertext), Err(DecodeError::Range));

    let mut too_long = vec![0; S::Trapdoor::LEN];
    owner.rng.fill_bytes(&mut too_long);
    assert_eq!(S::Trapdoor::from_bytes(&too_long).err(), Some(DecodeError::Range));
}

fn a_ciphertext_of_the_wrong_length_is_refused<S: Scheme>() {
    let mut owner = Owner::<S>::new(6);
    let trapdoor = [owner.trapdoor(0)];
    let whole = owner.encrypt(0..20);
    let longer = [&whole[..], &[0; 32]].concat();
    for wrong in [&whole[..1], &whole[..whole.len() - 1], &whole[..whole.len() - 32], &longer] {
        assert_eq!(S::check(wrong), Err(DecodeError::Length));
        assert_eq!(S::scan(&trapdoor, wrong), Err(DecodeError::Length));
    }
}

/// A store may scan bytes that it never checked.
fn noise_matches_nothing<S: Scheme>() {
    let mut owner = Owner::<S>::new(7);
    let trapdoor = [owner.trapdoor(0)];
    let mut noise = vec![0xff; S::ciphertext_len(3)];
    for _ in 0..200 {
        assert!(!S::scan(&trapdoor, &noise).is_ok_and(|found| found.contains(0)));
        owner.rng.fill_bytes(&mut noise);
    }
}
