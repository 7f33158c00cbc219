//! The public interface, at every parameter set.

use alwe_pke::insecure::*;
use alwe_pke::*;
use lattice_arith::Coins;
use lattice_arith::stats::{digest, on_every_backend};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

fn coins(seed: u8) -> Coins {
    Coins::new(&[seed; 32])
}

fn message(len: usize) -> Vec<u8> {
    // Ends in bytes that look like padding.
    (0..len).rev().map(|i| [0, 0x80, i as u8][i.min(2)]).collect()
}

fn round_trips_and_refuses_damage<P: ParameterSet>() {
    let key = SecretKey::<P>::generate(&mut coins(1));
    let head = P::HEAD_CAPACITY;
    let lengths = prop_oneof![0..3usize, head - 1..head + 3, 0..3 * head, 3 * head..3 * head + 4];
    let cases = (lengths, 1..50_000usize, any::<prop::sample::Index>(), 0..8u8, any::<u8>());
    let config = ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&cases, |(len, piece, place, bit, seed)| {
        let message = message(len);
        let mut ciphertext = Vec::new();
        let mut encryptor = key.public_key().encryptor(&mut coins(seed));
        message.chunks(piece).for_each(|piece| encryptor.update(piece, &mut ciphertext));
        encryptor.finish(&mut ciphertext);
        prop_assert_eq!(ciphertext.len(), P::ciphertext_len(len));

        let mut decryptor = key.decryptor();
        let mut opened = Vec::new();
        ciphertext.chunks(piece).try_for_each(|piece| decryptor.update(piece, &mut opened))?;
        decryptor.finish(&mut opened)?;
        prop_assert!(opened == message);

        let place = place.index(ciphertext.len());
        prop_assert!(key.decrypt(&ciphertext[..place]).is_err());
        ciphertext[place] ^= 1 << bit;
        prop_assert_eq!(key.decrypt(&ciphertext), Err(DecryptError::Rejected));
        Ok(())
    });
    outcome.unwrap();
}

fn keys_round_trip_and_refuse_damage<P: ParameterSet>() {
    let key = SecretKey::<P>::generate(&mut coins(1));
    let mut public = key.public_key().to_bytes();
    let mut secret = key.to_bytes();
    assert_eq!((public.len(), secret.len()), (PublicKey::<P>::LEN, SecretKey::<P>::LEN));
    let ciphertext = PublicKey::<P>::from_bytes(&public).unwrap().encrypt(b"hello", &mut coins(2));
    assert_eq!(
        *SecretKey::<P>::from_bytes(&secret).unwrap().decrypt(&ciphertext).unwrap(),
        b"hello"
    );
    let other = SecretKey::<P>::generate(&mut coins(3));
    assert_eq!(other.decrypt(&ciphertext), Err(DecryptError::Rejected));

    assert_eq!(PublicKey::<P>::from_bytes(&public[1..]).err(), Some(DecodeError::Length));
    assert_eq!(SecretKey::<P>::from_bytes(&secret[1..]).err(), Some(DecodeError::Length));
    public[32..35].fill(0xff);
    assert_eq!(PublicKey::<P>::from_bytes(&public).err(), Some(DecodeError::Range));
    for place in [0, 32, secret.len() - 2] {
        secret[place] ^= 1;
        assert_eq!(SecretKey::<P>::from_bytes(&secret).err(), Some(DecodeError::Inconsistent));
        secret[place] ^= 1;
    }
}

fn transcript<P: ParameterSet>() -> String {
    on_every_backend(|| {
        let key = SecretKey::<P>::generate(&mut coins(1));
        let message = message(P::HEAD_CAPACITY + 2000);
        let ciphertext = key.public_key().encrypt(&message, &mut coins(2));
        assert!(*key.decrypt(&ciphertext).unwrap() == message);
        digest([&key.to_bytes()[..], &ciphertext].concat())
    })
}

macro_rules! sets {
    ($($module:ident: $set:ty, $capacity:literal, $public:literal, $head:literal, $digest:literal;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn messages() {
                round_trips_and_refuses_damage::<$set>();
            }

            #[test]
            fn keys() {
                keys_round_trip_and_refuse_damage::<$set>();
            }

            #[test]
            fn sizes_and_digest_are_pinned() {
                assert_eq!(<$set>::HEAD_CAPACITY + 1, $capacity);
                assert_eq!((PublicKey::<$set>::LEN, <$set>::ciphertext_len(0)), ($public, $head));
                assert_eq!(<$set>::INFO.insecure.is_some(), <$set>::INFO.security_bits < 90);
                assert_eq!(transcript::<$set>(), $digest);
            }
        }
    )*};
}

sets! {
    alwe_1024: Alwe1024, 24_576, 67_744, 70_720, "0edf459924899ccff5c384a12a64550e";
    uniform: Alwe1024Uniform, 33_792, 67_744, 70_720, "d708f16c4f713480429d1f8b692988ea";
    wide: Alwe1024Wide, 24_576, 67_744, 70_720, "33289270d2b448486e2cf0b5fa2ed97d";
    paper_46: Paper46, 9216, 33_888, 35_392, "e6b43f0ce5a3114fa9b55e5675021c4e";
    paper_20: Paper20, 10_752, 33_888, 35_392, "d255caa4d72f9920d5f3c9da0b4e0ecc";
    paper_8: Paper8, 12_288, 33_888, 35_392, "e9f0ea48c8958065e62433ca0862f588";
    statistical_23_8: Statistical23B8, 11_776, 33_888, 67_776, "dcd12e341127e2337bb269fe555a89de";
    statistical_23_16: Statistical23B16, 11_776, 33_888, 67_776, "e076f75cf34116b4b44b7ece15e4378b";
    statistical_46_8: Statistical46B8, 17_664, 33_888, 101_632, "8e4405e1c6ad97465d3dd9c77f2c0bbb";
    statistical_46_16: Statistical46B16, 17_664, 33_888, 101_632, "2075490611c94b3f3fb93abaaa7502c4";
}

#[test]
fn blocks_cannot_be_dropped_swapped_or_extended() {
    let key = SecretKey::<Alwe1024>::generate(&mut coins(1));
    let message = message(4 * 24_576 - 1);
    let mut ciphertext = key.public_key().encrypt(&message, &mut coins(2));
    let block = (ciphertext.len() - 32) / 4;
    assert_eq!(key.decrypt(&ciphertext[..32 + 3 * block]), Err(DecryptError::Rejected));
    assert_eq!(key.decrypt(&ciphertext[..ciphertext.len() - 1]), Err(DecryptError::Length));
    assert!(key.decrypt(&[&ciphertext[..], &[0]].concat()).is_err());

    ciphertext[32 + block..32 + 3 * block].rotate_left(block);
    let mut decryptor = key.decryptor();
    let mut released = Vec::new();
    assert_eq!(decryptor.update(&ciphertext, &mut released), Err(DecryptError::Rejected));
    assert_eq!(decryptor.update(&[], &mut released), Err(DecryptError::Rejected));
    assert_eq!(decryptor.finish(&mut released), Err(DecryptError::Rejected));
    assert!(released == message[..24_576]);
}

#[test]
fn one_key_serves_both_embeddings_but_they_do_not_mix() {
    let gaussian = SecretKey::<Alwe1024>::generate(&mut coins(1));
    let public = PublicKey::<Alwe1024Uniform>::from(gaussian.public_key().clone());
    let ciphertext = public.encrypt(b"hello", &mut coins(2));
    assert_eq!(gaussian.decrypt(&ciphertext), Err(DecryptError::Rejected));
    assert_eq!(format!("{gaussian:?}"), "SecretKey(alwe-1024)");
    let uniform = SecretKey::<Alwe1024Uniform>::from(gaussian);
    assert_eq!(*uniform.decrypt(&ciphertext).unwrap(), b"hello");
}
