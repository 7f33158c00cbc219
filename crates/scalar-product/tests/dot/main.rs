//! The public interface, at every parameter set.

use lattice_arith::Coins;
use lattice_arith::stats::{digest, on_every_backend};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use scalar_product::insecure::*;
use scalar_product::*;

fn coins(seed: u8) -> Coins {
    Coins::new(&[seed; 32])
}

/// Runs the protocol through bytes, checks the result, and returns the offer, answer and state.
fn run<P: Protocol>(terms: Terms<P>, x: &[i32], y: &[i32], seed: u8) -> [Vec<u8>; 3] {
    let rng = &mut coins(seed);
    let (state, offer) = terms.offer(x, rng).unwrap();
    let state = state.to_bytes().to_vec();
    let offer = offer.to_bytes();
    let answer = Offer::<P>::from_bytes(&offer).unwrap().answer(y, rng).unwrap().to_bytes();
    let result =
        State::<P>::from_bytes(&state).unwrap().result(&Answer::from_bytes(&answer).unwrap());
    let expected = x.iter().zip(y).map(|(&x, &y)| i64::from(x) * i64::from(y)).sum();
    assert_eq!(result, Ok(expected), "{terms:?}");
    [offer, answer, state]
}

fn products_are_exact<P: Protocol>(cases: u32, longest: usize) {
    let vectors = (1..=longest, any::<u8>()).prop_flat_map(|(len, seed)| {
        let terms = Terms::<P>::widest(len).unwrap();
        let entries = |range| proptest::collection::vec(range, len);
        (Just(terms), entries(terms.x_range()), entries(terms.y_range()), Just(seed))
    });
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 16,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&vectors, |(terms, x, y, seed)| {
        run(terms, &x, &y, seed);
        Ok(())
    });
    outcome.unwrap();
}

fn transcript<P: Protocol>(terms: Terms<P>) -> String {
    let len = terms.entries();
    let bits = |period| (0..len).map(|i| i32::from(i % period == 0)).collect::<Vec<_>>();
    digest(run(terms, &bits(2), &bits(3), 1).concat())
}

#[test]
fn ring_products_are_exact() {
    products_are_exact::<Ring>(24, 10_000);
}

#[test]
fn ring_results_reach_zero_and_both_extremes() {
    for len in [1, 4096, 4097] {
        let all = [Terms::<Ring>::new(len, 1, 1), Terms::widest(len), Terms::widest_for(len, 1)];
        for terms in all.map(Result::unwrap) {
            let x = *terms.x_range().end();
            let y = *terms.y_range().end();
            for y in [y, 0, -y] {
                run(terms, &vec![x; len], &vec![y; len], 1);
            }
        }
    }
}

#[test]
fn ring_sizes_and_digest_are_pinned() {
    let ones = vec![1; 1 << 15];
    let [offer, answer, _] = run(Terms::<Ring>::new(1 << 15, 1, 1).unwrap(), &ones, &ones, 1);
    assert_eq!((offer.len(), answer.len()), (31_744 + 44, 285_704 + 76));
    let terms = Terms::<Ring>::widest(5000).unwrap();
    assert_eq!(on_every_backend(|| transcript(terms)), "2e799fa0674caf554a33b53d34509a9f");
}

#[test]
fn bounds_are_refused_where_the_flood_would_be_too_narrow() {
    for (bound, log_len) in [(128, 21), (255, 19), (1023, 15)] {
        assert!(Terms::<Ring>::new(1 << log_len, bound, bound).is_ok());
        assert_eq!(Terms::<Ring>::new(2 << log_len, bound, bound).err(), Some(Error::Bounds));
    }
    for (x_bound, y_bound) in
        [(0, 1), (1, 0), (1, 1 << 31), (u32::MAX, u32::MAX), (1 << 30, 1 << 30)]
    {
        assert_eq!(Terms::<Ring>::new(1, x_bound, y_bound).err(), Some(Error::Bounds));
    }
    let widest = *Terms::<Ring>::widest(1000).unwrap().x_range().end() as u32;
    assert!(Terms::<Ring>::new(1000, widest + 1, widest + 1).is_err());
    for found in [0, Ring::MAX_LEN + 1] {
        let refusal = Error::UnsupportedLength { found, max: Ring::MAX_LEN };
        assert_eq!(Terms::<Ring>::widest(found).err(), Some(refusal));
    }
}

#[test]
fn wrong_vectors_and_other_runs_are_named() {
    let terms = Terms::<Ring>::new(3, 5, 7).unwrap();
    let rng = &mut coins(1);
    let outside = |index, max: i32| Some(Error::OutOfRange { index, min: -max, max });
    assert_eq!(terms.offer(&[5, -6, 9], rng).err(), outside(1, 5));
    let (state, offer) = terms.offer(&[1, 2, 3], rng).unwrap();
    assert_eq!(offer.answer(&[7, -7, i32::MIN], rng).err(), outside(2, 7));
    assert_eq!(
        offer.answer(&[1], rng).err(),
        Some(Error::UnequalLengths { expected: 3, found: 1 })
    );
    let (_, other) = terms.offer(&[1, 2, 3], rng).unwrap();
    assert_eq!(state.result(&other.answer(&[1, 2, 3], rng).unwrap()), Err(Error::OtherOffer));
    assert_eq!(format!("{state:?}"), "State(ring: 3 entries, x in -5..=5, y in -7..=7)");

    let refusal = Terms::<SetI>::new(1, 1, 1).unwrap().offer(&[-1], rng).err();
    assert_eq!(refusal, Some(Error::OutOfRange { index: 0, min: 0, max: 1 }));
}

#[test]
fn damaged_and_misplaced_messages_are_refused() {
    fn check<P: Protocol>() {
        let decoders: [fn(&[u8]) -> bool; 3] = [
            |bytes| Offer::<P>::from_bytes(bytes).is_ok(),
            |bytes| Answer::<P>::from_bytes(bytes).is_ok(),
            |bytes| State::<P>::from_bytes(bytes).is_ok(),
        ];
        let encodings = run(Terms::<P>::widest(2).unwrap(), &[1, 0], &[1, 1], 1);
        for (i, bytes) in encodings.into_iter().enumerate() {
            assert_eq!(decoders.map(|decodes| decodes(&bytes)), [i == 0, i == 1, i == 2]);
            assert!(Offer::<Literal<SetII>>::from_bytes(&bytes).is_err());
            for place in [0, 5, 13, 45, bytes.len() / 2, bytes.len() - 1] {
                let mut damaged = bytes.clone();
                damaged[place] ^= 1;
                assert!(!decoders[i](&damaged) && !decoders[i](&bytes[..place]));
            }
        }
    }
    check::<Ring>();
    check::<Literal<SetI>>();
}

#[test]
fn equal_inputs_give_different_messages_except_in_the_literal_offer() {
    fn same_offer<P: Protocol>() -> bool {
        let terms = Terms::<P>::widest(2).unwrap();
        let rng = &mut coins(1);
        let [first, second] = [(); 2].map(|()| terms.offer(&[1, 0], rng).unwrap().1);
        let [one, two] = [(); 2].map(|()| first.answer(&[1, 1], rng).unwrap().to_bytes());
        assert_ne!(one, two);
        first.to_bytes() == second.to_bytes()
    }
    assert!(!same_offer::<Ring>());
    assert!(!same_offer::<SetIV>());
    assert!(same_offer::<Literal<SetIV>>());
}

/// With the paper's D, the result m would read as 0.
#[test]
fn a_full_vector_of_ones_gives_m() {
    let ones = vec![1; SetII::MAX_LEN];
    let [_, answer, _] =
        run(Terms::<Literal<SetII>>::new(ones.len(), 1, 1).unwrap(), &ones, &ones, 1);
    assert_eq!(answer.len(), ((ones.len() + 1) * 270).div_ceil(8) + 76);
}

/// The noise is greatest when every entry of x is at its bound.
#[test]
fn the_papers_protocol_takes_integers_as_far_as_its_noise_allows() {
    type Set = Literal<SetII>;
    for len in [1, 384, 3000] {
        let all = [Terms::<Set>::widest(len), Terms::widest_for(len, 1)];
        for terms in all.map(Result::unwrap) {
            let x = vec![*terms.x_range().end(); len];
            run(terms, &x, &vec![*terms.y_range().end(); len], 1);
            run(terms, &x, &vec![0; len], 2);
        }
    }
    let widest = |len| *Terms::<SetI>::widest(len).unwrap().x_range().end();
    assert_eq!([384, SetI::MAX_LEN].map(widest), [36, 3]);
    assert_eq!(Terms::<SetI>::new(1, 1 << 30, 1 << 30).err(), Some(Error::Bounds));
}

macro_rules! sets {
    ($($module:ident: $set:ty, $literal:literal, $(#[$large:meta])? $blinded:literal;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn literal() {
                products_are_exact::<Literal<$set>>(6, 300);
                let bits = Terms::<Literal<$set>>::new(100, 1, 1).unwrap();
                assert_eq!(on_every_backend(|| transcript(bits)), $literal);
            }

            /// The blinding makes even one entry as costly as a full vector, so this runs once.
            /// It adds no vector code to that of the literal form.
            #[test]
            $(#[cfg_attr(target_arch = "aarch64", $large)])?
            fn blinded() {
                assert_eq!(transcript(Terms::<$set>::new(100, 1, 1).unwrap()), $blinded);
                assert!(<$set>::INFO.insecure.is_some());
            }
        }
    )*};
}

// The largest matrices take minutes under an emulator; `--include-ignored` runs them there.
sets! {
    set_1: SetI, "61630f4d137057d2cff1729caed701ca", "f5b8401f7e141c140c8c9db12c599fef";
    set_2: SetII, "b0e47416f2560d4d3d9434c37f2380f8", "b942f24933b371bb45b7b637aeb21210";
    set_3: SetIII, "3bffebd8c45bff4b84b347e95d5dcff7", "e67862c57ee0a28f3fa377fc54337688";
    set_4: SetIV, "d37093f130c8a3b18e8fe8abe29c581b", "09f1043f2785616038af46b500a335f8";
    set_5: SetV, "70cab407a8f2fc2201667c8c2ad3d178", #[ignore] "fb08e5fa282266fac6fc59981adf2963";
    set_6: SetVI, "e4aaa8cbdf4a3ccf437961e1622b33b6", #[ignore] "f7e5719a4f85526e28ce7dcd65b6de87";
    level_80: Level80, "7677119dd9320b8d387f6cf5ae3810ca", #[ignore] "3cfb2f74dfb9f22574356165c50d13a6";
    level_112: Level112, "c77c19902968ec9d2a3c607f86dac26e", #[ignore] "ad2918537a6483374a9b24af51e43fdf";
    level_128: Level128, "96d8f3ff4b7a8589018a928c76937439", #[ignore] "e71ecd5461dc82f4cb704204ea6a3022";
    level_192: Level192, "0c6268f54e4bb4726f4367c1d4c83e52", #[ignore] "04bb5f1f5c1f9f72ba2007fc78e40728";
    level_256: Level256, "dd43e97c8f256ef593230893ceb76bb3", #[ignore] "7d070885b4241eb4a63ce84e0a179296";
}
