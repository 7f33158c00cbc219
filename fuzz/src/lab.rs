use std::sync::LazyLock;

use alwe_pke::Alwe1024;
use ntru_reencrypt::{Rlwe, Scheme, insecure::Ntru439Product};
use peks_core::Encoding;
use scalar_product::{Answer, Offer, Ring, State, Terms};
use srnsg_ibe::Nist1;

use crate::{edited, header, rng, vector::Vector};

type Parser = Box<dyn Fn(&[u8]) + Send + Sync>;

static PARSERS: LazyLock<Vec<Parser>> = LazyLock::new(|| {
    let rng = &mut rng();
    let mut parsers: Vec<Parser> = vec![
        Box::new(|input| drop(Vector::read("", input).and_then(|vector| vector.scaled(1000)))),
        Box::new(|input| drop(header::read(input))),
    ];

    let (public, master) = srnsg_ibe::setup::<Nist1>(rng);
    let (user, sealed) = (master.extract(b"a").unwrap(), public.encrypt(b"a", &[7; 32], rng));
    parsers.extend([encoding(&public), encoding(&master), encoding(&user), encoding(&sealed)]);
    parsers.extend(proxy::<Rlwe>().into_iter().chain(proxy::<Ntru439Product>()));
    let a = Rlwe::keygen(rng);
    let b = Rlwe::keygen(rng);
    parsers.push(encoding(&Rlwe::rekey(&a, Rlwe::public_key(&b), rng)));

    let key = alwe_pke::SecretKey::<Alwe1024>::generate(rng);
    let sealed = key.public_key().encrypt(&[7; 9000], rng);
    parsers.extend([encoding(&key), encoding(key.public_key())]);
    parsers.push(Box::new(move |edit| {
        let changed = edited(&sealed, edit);
        assert_eq!(key.decrypt(&changed).is_ok(), changed == sealed);
    }));

    let (state, offer) = Terms::<Ring>::new(3, 9, 9).unwrap().offer(&[1, 2, 3], rng).unwrap();
    let answer = offer.answer(&[4, 5, 6], rng).unwrap();
    let offer = offer.to_bytes();
    let answer_bytes = answer.to_bytes();
    let state_bytes = state.to_bytes();
    parsers.push(Box::new(move |edit| drop(Offer::<Ring>::from_bytes(&edited(&offer, edit)))));
    parsers.push(Box::new(move |edit| {
        let _ =
            Answer::from_bytes(&edited(&answer_bytes, edit)).map(|answer| state.result(&answer));
    }));
    parsers.push(Box::new(move |edit| {
        let _ = State::from_bytes(&edited(&state_bytes, edit)).map(|state| state.result(&answer));
    }));
    parsers
});

/// A byte that chooses a parser, and its input: `peks-lab`'s vectors and headers, and the keys and
/// messages of the schemes that are not search.
pub fn lab(input: &[u8]) {
    if let Some((&parser, input)) = input.split_first() {
        PARSERS[usize::from(parser) % PARSERS.len()](input);
    }
}

fn proxy<S: Scheme>() -> [Parser; 3] {
    let key = S::keygen(&mut rng());
    let sealed = S::encrypt(S::public_key(&key), &[7; 32], &mut rng());
    [encoding(&key), encoding(S::public_key(&key)), encoding(&sealed)]
}

fn encoding<T: Encoding>(value: &T) -> Parser {
    let (valid, again): (_, fn(&[u8]) -> _) =
        (value.to_bytes(), |bytes| T::from_bytes(bytes).map(|value| value.to_bytes()));
    Box::new(move |edit| {
        let bytes = edited(&valid, edit);
        assert!(again(&bytes).map_or(true, |again| *again == bytes), "a value has one encoding");
    })
}
