//! The public interface, at every parameter set.

use lattice_arith::Coins;
use lattice_arith::stats::{digest, on_every_backend};
use ntru_reencrypt::insecure::*;
use ntru_reencrypt::{DecodeError, Encoding, Message, Rlwe, Scheme};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

type Delegate<S> =
    fn(&<S as Scheme>::SecretKey, &<S as Scheme>::SecretKey, &mut Coins) -> <S as Scheme>::ReKey;

fn coins(seed: u8) -> Coins {
    Coins::new(&[seed; 32])
}

/// Sends a value as bytes, and checks on the way that wrong lengths are refused.
fn sent<T: Encoding>(value: &T) -> T {
    let bytes = value.to_bytes();
    assert_eq!(bytes.len(), T::LEN);
    for wrong in [&[][..], &bytes[1..], &[&bytes[..], &[0]].concat()] {
        assert_eq!(T::from_bytes(wrong).err(), Some(DecodeError::Length));
    }
    let received = T::from_bytes(&bytes).unwrap();
    assert_eq!(received.to_bytes(), bytes);
    received
}

fn one_way(
    a: &<Rlwe as Scheme>::SecretKey,
    b: &<Rlwe as Scheme>::SecretKey,
    rng: &mut Coins,
) -> <Rlwe as Scheme>::ReKey {
    Rlwe::rekey(a, Rlwe::public_key(b), rng)
}

fn three_party<S: NtruSet>(a: &SecretKey<S>, b: &SecretKey<S>, rng: &mut Coins) -> ReKey<S> {
    let (offer, mask) = a.offer(rng);
    sent(&mask).combine(&sent(&b.accept(&sent(&offer)))).unwrap()
}

/// Three keys, each delegating to the next and the last to the first.
fn circle<S: Scheme>(delegate: Delegate<S>) -> ([S::SecretKey; 3], [S::ReKey; 3]) {
    let keys = [1, 2, 3].map(|seed| sent(&S::keygen(&mut coins(seed))));
    let rng = &mut coins(4);
    let rekeys = [0, 1, 2].map(|i| sent(&delegate(&keys[i], &keys[(i + 1) % 3], rng)));
    (keys, rekeys)
}

fn messages_survive_hops<S: Scheme>(delegate: Delegate<S>) {
    let (keys, rekeys) = circle::<S>(delegate);
    let messages = prop_oneof![Just([0; 32]), Just([0xff; 32]), any::<Message>()];
    let cases = (messages, 0..=usize::from(S::MAX_HOPS.min(4)), any::<u8>());
    let config = ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&cases, |(message, hops, seed)| {
        let rng = &mut coins(seed);
        let mut ciphertext = S::encrypt(&sent(S::public_key(&keys[0])), &message, rng);
        for hop in 0..hops {
            ciphertext = S::reencrypt(&rekeys[hop % 3], &sent(&ciphertext), rng)?;
        }
        prop_assert_eq!(usize::from(S::hops(&ciphertext)), hops);
        prop_assert_eq!(*S::decrypt(&keys[hops % 3], &ciphertext), message);
        prop_assert_ne!(*S::decrypt(&keys[(hops + 1) % 3], &ciphertext), message);
        Ok(())
    });
    outcome.unwrap();
}

fn the_last_hop_decrypts_and_the_next_is_refused<S: Scheme>(delegate: Delegate<S>) {
    let (keys, rekeys) = circle::<S>(delegate);
    let rng = &mut coins(5);
    let mut ciphertext = S::encrypt(S::public_key(&keys[0]), &[0x5a; 32], rng);
    let limit = usize::from(S::MAX_HOPS);
    for hop in 0..limit {
        ciphertext = S::reencrypt(&rekeys[hop % 3], &ciphertext, rng).unwrap();
    }
    assert_eq!(*S::decrypt(&keys[limit % 3], &sent(&ciphertext)), [0x5a; 32]);
    let refusal = S::reencrypt(&rekeys[limit % 3], &ciphertext, rng).err();
    assert_eq!(refusal.map(|refusal| refusal.limit), Some(S::MAX_HOPS));

    let mut bytes = ciphertext.to_bytes();
    bytes[..2].copy_from_slice(&(S::MAX_HOPS + 1).to_le_bytes());
    assert_eq!(S::Ciphertext::from_bytes(&bytes).err(), Some(DecodeError::Range));
}

fn damage_is_refused<S: Scheme>() {
    let key = S::keygen(&mut coins(1)).to_bytes();
    for place in [0, 33, key.len() / 2 + 1, key.len() - 2] {
        let mut damaged = key.clone();
        damaged[place] ^= 1;
        assert!(S::SecretKey::from_bytes(&damaged).is_err(), "byte {place}");
    }
    let ones = vec![0xff; S::PublicKey::LEN];
    assert_eq!(S::PublicKey::from_bytes(&ones).err(), Some(DecodeError::Range));
}

fn transcript<S: Scheme>(delegate: Delegate<S>) -> String {
    on_every_backend(|| {
        let rng = &mut coins(1);
        let a = S::keygen(rng);
        let b = S::keygen(rng);
        let rekey = delegate(&a, &b, rng);
        let fresh = S::encrypt(S::public_key(&a), &[7; 32], rng);
        let hopped = S::reencrypt(&rekey, &fresh, rng).unwrap();
        assert_eq!(*S::decrypt(&b, &hopped), [7; 32]);
        let parts = [a.to_bytes(), rekey.to_bytes(), fresh.to_bytes(), hopped.to_bytes()];
        digest(parts.map(|part| part.to_vec()).concat())
    })
}

macro_rules! sets {
    ($($module:ident: $set:ty, $delegate:ident, $public:literal, $ciphertext:literal, $digest:literal;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn hops() {
                messages_survive_hops::<$set>($delegate);
            }

            #[test]
            fn hop_limit() {
                the_last_hop_decrypts_and_the_next_is_refused::<$set>($delegate);
            }

            #[test]
            fn damage() {
                damage_is_refused::<$set>();
            }

            #[test]
            fn sizes_and_digest_are_pinned() {
                assert_eq!(<$set as Scheme>::PublicKey::LEN, $public);
                assert_eq!(<$set as Scheme>::Ciphertext::LEN, $ciphertext);
                assert_eq!(<$set>::INFO.insecure.is_some(), <$set>::INFO.security_bits < 90);
                assert_eq!(transcript::<$set>($delegate), $digest);
            }
        }
    )*};
}

sets! {
    rlwe: Rlwe, one_way, 31_776, 33_730, "89e657c9f35ed3ed7d948d4a6cefdf1e";
    ntru_439: Ntru439, three_party, 604, 606, "b624950fbd8e20d781e3fdecad03b341";
    ntru_439_product: Ntru439Product, three_party, 604, 606, "ff8c68080e5a568c1cdc28b2d6fb3758";
    ntru_1087: Ntru1087, three_party, 1495, 1497, "c6c125dff0f11fe80529783d41c7c04f";
    ntru_1087_product: Ntru1087Product, three_party, 1495, 1497, "832da2569f1c924a7caa367270e428a1";
    ntru_1171: Ntru1171, three_party, 1611, 1613, "5229be1d0ebde40c20125d7a66296992";
    ntru_1171_product: Ntru1171Product, three_party, 1611, 1613, "1c6eb80c347a315c973802ecffabfe8c";
    ntru_1499: Ntru1499, three_party, 2062, 2064, "21cec50029360d37c6867fa243a2948e";
    ntru_1499_product: Ntru1499Product, three_party, 2062, 2064, "be9ead5cdf6343ef08362107c408e357";
    ps_32: Ps32, three_party, 92, 738, "9393572b548ac4865a443c2e720a72fb";
    ps_64: Ps64, three_party, 224, 898, "d2aeb51e9ecdb8f3acab7f2228db8587";
    ps_128: Ps128, three_party, 512, 1026, "2644711fc4c7497f972c756438e1486d";
    ps_256: Ps256, three_party, 1184, 1186, "f7eb835a9b461b6ee872fec90ba66bf8";
    ps_512: Ps512, three_party, 2624, 2626, "e0cd1b007672099f4594111a23afc188";
    ps_1024: Ps1024, three_party, 5888, 5890, "1d96d7de5a27f610d439cc9d3b100cbe";
}

#[test]
fn an_ntru_key_works_backwards_and_an_rlwe_key_does_not() {
    let rng = &mut coins(5);
    let ([a, b, _], [a_to_b, ..]) = circle::<Ntru1171>(three_party);
    let for_b = Ntru1171::encrypt(Ntru1171::public_key(&b), &[7; 32], rng);
    let for_a = Ntru1171::reencrypt(&a_to_b.reversed(), &for_b, rng).unwrap();
    assert_eq!(*Ntru1171::decrypt(&a, &for_a), [7; 32]);

    let ([a, b, _], [a_to_b, ..]) = circle::<Rlwe>(one_way);
    let for_b = Rlwe::encrypt(Rlwe::public_key(&b), &[7; 32], rng);
    assert_ne!(*Rlwe::decrypt(&a, &Rlwe::reencrypt(&a_to_b, &for_b, rng).unwrap()), [7; 32]);
    assert_eq!(format!("{a:?} {a_to_b:?}"), "SecretKey(..) ReKey(..)");
}

#[test]
fn shares_of_different_runs_or_without_an_inverse_are_refused() {
    let rng = &mut coins(1);
    let a = Ps256::keygen(rng);
    let b = Ps256::keygen(rng);
    let (offer, _) = a.offer(rng);
    let (_, other_mask) = a.offer(rng);
    assert!(other_mask.combine(&b.accept(&offer)).is_err());
    let zeros = vec![0; Mask::<Ps256>::LEN];
    assert_eq!(Mask::<Ps256>::from_bytes(&zeros).err(), Some(DecodeError::Inconsistent));
}
