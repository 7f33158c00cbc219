use alloc::{format, string::String, vec, vec::Vec};

use lattice_arith::stats;
use peks_core::Matches;

use super::{at_every_set, keys};
use crate::insecure::Toy;
use crate::parameters::Sealed;
use crate::*;

at_every_set!(
    only_the_identity_decrypts,
    encodings_round_trip_at_their_length_alone,
    damaged_encodings_are_refused,
    the_largest_products_are_exact,
);

fn only_the_identity_decrypts<P: Parameters>() {
    let (public, master, mut coins) = keys::<P>(1);
    let stranger = master.extract(b"stranger").unwrap();
    for len in 0..20 {
        let identity = vec![0; len * len];
        let mut message = [0; 32];
        coins.fill(&mut message);
        let ciphertext = public.encrypt(&identity, &message, &mut coins);
        let key = master.extract(&identity).unwrap();
        assert_eq!(*key.decrypt(&ciphertext).unwrap(), message);
        assert_eq!(*key.decrypt_unchecked(&ciphertext), message);
        assert_ne!(*stranger.decrypt_unchecked(&ciphertext), message);
        assert_eq!(stranger.decrypt(&ciphertext), Err(DecryptError));
    }
}

fn encodings_round_trip_at_their_length_alone<P: Parameters>() {
    fn reread<T: Encoding>(value: &T) -> T {
        let mut bytes = value.to_bytes();
        assert_eq!(bytes.len(), T::LEN);
        bytes.push(0);
        for wrong in [0, 40, T::LEN - 1, T::LEN + 1] {
            assert_eq!(T::from_bytes(&bytes[..wrong]).err(), Some(DecodeError::Length));
        }
        T::from_bytes(&bytes[..T::LEN]).unwrap()
    }
    let (public, master, mut coins) = keys::<P>(2);
    assert_eq!(reread(&master).public_key(), &public);
    let key = reread(&master).extract(b"id").unwrap();
    assert_eq!(key.to_bytes(), master.extract(b"id").unwrap().to_bytes());
    let ciphertext = reread(&public).encrypt(b"id", &[7; 32], &mut coins);
    assert_eq!(*reread(&key).decrypt(&reread(&ciphertext)).unwrap(), [7; 32]);
    assert_eq!(
        format!("{master:?} {key:?}"),
        format!("MasterKey<{0}>(..) UserKey<{0}>(..)", P::NAME)
    );
}

fn damaged_encodings_are_refused<P: Parameters>() {
    let (public, master, mut coins) = keys::<P>(3);
    let good = master.to_bytes();
    for bit in (0..8 * good.len()).step_by(127) {
        let mut bytes = good.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(MasterKey::<P>::from_bytes(&bytes).is_err(), "bit {bit}");
    }
    // One coefficient of -2, then a trapdoor that is ternary but too long.
    for (len, byte) in [(1, 0b10), (32, 0b0101_0101)] {
        let mut bytes = good.clone();
        bytes[32..][..len].fill(byte);
        assert_eq!(MasterKey::<P>::from_bytes(&bytes).err(), Some(DecodeError::Range));
    }

    let ciphertext = public.encrypt(b"id", &[0; 32], &mut coins).to_bytes();
    let mut padded = ciphertext.clone();
    *padded.last_mut().unwrap() |= 0x80;
    let has_padding = !(bch::LENGTH * P::SET.q.bits() as usize).is_multiple_of(8);
    assert_eq!(Ciphertext::<P>::from_bytes(&padded).is_err(), has_padding);

    if !P::SET.q.q().is_power_of_two() {
        let q = &P::SET.q.q().to_le_bytes()[..3];
        let mut public = public.to_bytes();
        let mut ciphertext = ciphertext;
        public[32..35].copy_from_slice(q);
        ciphertext[..3].copy_from_slice(q);
        assert_eq!(PublicKey::<P>::from_bytes(&public), Err(DecodeError::Range));
        assert_eq!(Ciphertext::<P>::from_bytes(&ciphertext), Err(DecodeError::Range));
    }
}

/// Constant polynomials pile up in a few slots, which is the FFT's worst case.
fn the_largest_products_are_exact<P: Parameters>() {
    let set = P::SET;
    let n = P::SET.n as i64;
    let c = set.q.q() as i32 / 2 - 1;
    let y = (1 << (set.key_bits[0] - 1)) - 1;
    let [a, b] = [c, y].map(|x| set.transform(&vec![x; 3 * set.n]));
    for (&found, k) in set.dot(&a, &b).iter().zip(0..) {
        let exact = 3 * i64::from(c) * i64::from(y) * (2 * k + 2 - n);
        assert_eq!(i64::from(found), exact.rem_euclid(set.q.q().into()));
    }
}

#[test]
fn sizes_and_bounds_are_the_documented_ones() {
    fn facts<P: Parameters>() -> [usize; 5] {
        let bound = P::SET.trapdoor_bound() as usize;
        [PublicKey::<P>::LEN, MasterKey::<P>::LEN, UserKey::<P>::LEN, Ciphertext::<P>::LEN, bound]
    }
    assert_eq!(facts::<Toy>(), [2208, 576, 2048, 4350, 1111]);
    assert_eq!(facts::<Nist1>(), [4896, 1088, 4864, 8510, 2249]);
    assert_eq!(facts::<Nist5>(), [10272, 2112, 9728, 16638, 4497]);
}

#[test]
fn a_key_fits_exactly_when_it_packs() {
    let set = Toy::SET;
    for (part, bits) in set.key_bits.into_iter().enumerate() {
        let limit = 1 << (bits - 1);
        for (value, fits) in
            [(-limit - 1, false), (-limit, true), (limit - 1, true), (limit, false)]
        {
            let mut y = vec![0; 3 * set.n];
            y[part * set.n + 5] = value;
            assert_eq!(extract::fits(set, &y), fits, "{value} in {bits} bits");
        }
    }
}

#[test]
fn a_faulty_key_is_withheld() {
    let (_, mut master, _) = keys::<Toy>(4);
    master.trapdoor = keys::<Toy>(5).1.trapdoor;
    assert_eq!(master.extract(b"id").err(), Some(ExtractError));
}

#[test]
fn the_suite_finds_its_keywords_and_no_other() {
    let (public, secret, mut coins) = keys::<Nist1>(6);
    let keywords = [0, 1, 2, 3].map(|byte| Keyword::new([byte; 32]));
    let trapdoors = keywords.each_ref().map(|w| Srnsg::trapdoor(&secret, w, &mut coins).unwrap());
    let mut bytes = Vec::new();
    Srnsg::peks(&public, &keywords[1..3], &mut coins, &mut bytes);

    assert_eq!((bytes.len(), Srnsg::check(&bytes)), (2 * 8542, Ok(2)));
    assert_eq!(Srnsg::scan(&trapdoors, &bytes), Ok(Matches(0b0110)));
    assert_eq!(Srnsg::scan(&trapdoors, &[]), Ok(Matches(0)));
    for len in [1, 32, 8541, 8543] {
        assert_eq!(Srnsg::test(&trapdoors[1], &bytes[..len]), Err(DecodeError::Length));
    }
    *bytes.last_mut().unwrap() ^= 1;
    assert_eq!(Srnsg::scan(&trapdoors, &bytes), Ok(Matches(0b0010)));
    bytes[8542..][..3].fill(0xff);
    assert_eq!(Srnsg::test(&trapdoors[1], &bytes), Err(DecodeError::Range));
}

/// A change here gives existing identities a second key, which breaks every master key in use.
#[test]
fn outputs_are_pinned() {
    fn digest<P: Parameters>() -> String {
        stats::on_every_backend(|| {
            let (public, master, mut coins) = keys::<P>(7);
            let mut bytes = [&public.to_bytes()[..], &master.to_bytes()].concat();
            for identity in 0..8 {
                bytes.extend(master.extract(&[identity]).unwrap().to_bytes().iter());
            }
            bytes.extend(public.encrypt(b"id", &[1; 32], &mut coins).to_bytes().iter());
            stats::digest(&bytes)
        })
    }
    assert_eq!(
        [digest::<Toy>(), digest::<Nist1>(), digest::<Nist5>()],
        [
            "bbf49541427b8cd7f6738c478dbba6ac",
            "dcad1817c5e8e8cb963b067e2d131c1a",
            "553db4ed4594d24a13e14ec8cde86d89"
        ]
    );
}
