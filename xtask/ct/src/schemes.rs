//! All that each scheme does with a secret after KeyGen, at every parameter set that is not marked
//! insecure, and in every suite.

use alwe_pke::{Alwe1024, Alwe1024Uniform, Alwe1024Wide, ParameterSet};
use anyhow::Result;
use lattice_arith::ct::declassify_slice;
use lwe_peks::LweRing;
use ntru_ese::insecure::{self as ese, Ese};
use ntru_peks::insecure::Ntru512;
use ntru_peks::{Bundle, Ntru1024};
use ntru_reencrypt::{Rlwe, Scheme as _, rlwe};
use peks_core::{Encoding, Scheme};
use scalar_product::{Protocol, Ring, State, Terms};
use srnsg_ibe::{MasterKey, Nist1, Nist5, Parameters, Srnsg, UserKey};

use crate::subject::Secret::{Coins, Key, Message};
use crate::subject::{Inputs, Keys, Operation, Secret, Subject, Work, work};

pub(crate) fn all() -> Vec<Subject> {
    vec![
        // 515 keywords are a full bundle and a padded one.
        ntru::<Bundle, 515>(),
        ntru::<Ntru1024, 3>(),
        ntru::<Ntru512, 3>(),
        suite::<LweRing, 1>(&[], &[Key, Message, Coins]),
        suite::<Srnsg, 2>(&[Coins], &[Key, Message]),
        ntru_ese(),
        ibe::<Nist1>(),
        ibe::<Nist5>(),
        alwe::<Alwe1024>(),
        alwe::<Alwe1024Uniform>(),
        alwe::<Alwe1024Wide>(),
        proxy(),
        dot(),
    ]
}

fn keys(public: &impl Encoding, secret: &impl Encoding) -> Keys {
    Keys { public: public.to_bytes().to_vec(), secret: secret.to_bytes().to_vec() }
}

/// Gives a value as its recipient gets it: in bytes that anyone may see.
fn sent<T: Encoding>(value: &T) -> anyhow::Result<T> {
    let mut bytes = value.to_bytes();
    declassify_slice(&mut bytes);
    Ok(T::from_bytes(&bytes)?)
}

fn ntru<S: Scheme, const KEYWORDS: u64>() -> Subject {
    Subject { hides_public_key: true, ..suite::<S, KEYWORDS>(&Secret::ALL, &[Key, Message]) }
}

/// Takes the secrets that a ciphertext and a trapdoor depend on.
fn suite<S: Scheme, const KEYWORDS: u64>(
    in_ciphertext: &'static [Secret],
    in_trapdoor: &'static [Secret],
) -> Subject {
    let peks = |inputs: &Inputs| {
        let key = S::PublicKey::from_bytes(&inputs.keys.public)?;
        let keywords: Vec<_> = (0..KEYWORDS).map(|number| inputs.keyword(number)).collect();
        let mut coins = inputs.coins();
        work(move || {
            let mut ciphertext = Vec::new();
            S::peks(&key, &keywords, &mut coins, &mut ciphertext);
            Ok(ciphertext)
        })
    };
    let trapdoor = |inputs: &Inputs| {
        let key = S::SecretKey::from_bytes(&inputs.keys.secret)?;
        std::hint::black_box(key.to_bytes());
        let keyword = inputs.keyword(0);
        let mut coins = inputs.coins();
        work(move || Ok(S::trapdoor(&key, &keyword, &mut coins)?.to_bytes().to_vec()))
    };
    Subject {
        name: S::INFO.name,
        keygen: |coins| {
            let (public, secret) = S::keygen(coins);
            keys(&public, &secret)
        },
        hides_public_key: false,
        operations: vec![
            Operation { name: "PEKS", prepare: peks, result: in_ciphertext, timed: &[Message] },
            Operation { name: "Trapdoor", prepare: trapdoor, result: in_trapdoor, timed: &[Key] },
        ],
    }
}

fn ntru_ese() -> Subject {
    let decrypt = |inputs: &Inputs| {
        let key = ese::SecretKey::from_bytes(&inputs.keys.secret)?;
        let ciphertext = sent(&key.public_key().encrypt(&inputs.message)?)?;
        work(move || Ok(key.decrypt(&ciphertext)?.to_vec()))
    };
    let mut subject = suite::<Ese, 2>(&[Message], &[Message]);
    let timed = &[Key, Message];
    subject.operations.push(Operation { name: "Decrypt", prepare: decrypt, result: &[Key], timed });
    subject
}

/// Extract is the suite's Trapdoor, and Enc its PEKS, but here at either set.
fn ibe<P: Parameters>() -> Subject {
    let extract = |inputs: &Inputs| {
        let key = MasterKey::<P>::from_bytes(&inputs.keys.secret)?;
        let identity = inputs.message;
        work(move || Ok(key.extract(&identity)?.to_bytes().to_vec()))
    };
    let encrypt = |inputs: &Inputs| {
        let key = srnsg_ibe::PublicKey::<P>::from_bytes(&inputs.keys.public)?;
        let message = inputs.message;
        let mut coins = inputs.coins();
        work(move || Ok(key.encrypt(&message, &message, &mut coins).to_bytes().to_vec()))
    };
    let decrypt = |inputs: &Inputs| {
        let master = MasterKey::<P>::from_bytes(&inputs.keys.secret)?;
        let key = UserKey::<P>::from_bytes(&master.extract(b"desk")?.to_bytes())?;
        let ciphertext = master.public_key().encrypt(b"desk", &inputs.message, &mut inputs.coins());
        work(move || Ok(key.decrypt(&ciphertext)?.to_vec()))
    };
    Subject {
        name: P::NAME,
        keygen: |coins| {
            let (public, master) = srnsg_ibe::setup::<P>(coins);
            keys(&public, &master)
        },
        hides_public_key: false,
        operations: vec![
            Operation { name: "Extract", prepare: extract, result: &[Key, Message], timed: &[Key] },
            Operation { name: "Enc", prepare: encrypt, result: &[], timed: &[Message] },
            Operation { name: "Dec", prepare: decrypt, result: &[Key], timed: &[Key, Message] },
        ],
    }
}

fn alwe<P: ParameterSet>() -> Subject {
    // This reaches the extra rows.
    fn message<P: ParameterSet>(inputs: &Inputs) -> Vec<u8> {
        inputs.repeated(P::HEAD_CAPACITY + 4096)
    }
    let encrypt = |inputs: &Inputs| {
        let key = alwe_pke::PublicKey::<P>::from_bytes(&inputs.keys.public)?;
        let message = message::<P>(inputs);
        let mut coins = inputs.coins();
        work(move || Ok(key.encrypt(&message, &mut coins)))
    };
    fn decrypt<P: ParameterSet>(inputs: &Inputs, message: &[u8]) -> Result<Work> {
        let key = alwe_pke::SecretKey::<P>::from_bytes(&inputs.keys.secret)?;
        let ciphertext = key.public_key().encrypt(message, &mut inputs.coins());
        work(move || Ok(key.decrypt(&ciphertext)?.to_vec()))
    }
    let head = |inputs: &Inputs| decrypt::<P>(inputs, &inputs.message);
    let rows = |inputs: &Inputs| decrypt::<P>(inputs, &message::<P>(inputs));
    Subject {
        name: P::INFO.name,
        keygen: |coins| {
            let key = alwe_pke::SecretKey::<P>::generate(coins);
            keys(key.public_key(), &key)
        },
        hides_public_key: false,
        operations: vec![
            Operation { name: "Enc", prepare: encrypt, result: &[], timed: &[Message] },
            Operation { name: "Dec", prepare: head, result: &[Key], timed: &[Key] },
            // The extra rows use no trapdoor. They do expand the public key's seed, by rejection,
            // so their time differs from key to key.
            Operation { name: "Dec of more", prepare: rows, result: &[Key], timed: &[Message] },
        ],
    }
}

/// The key delegates to itself, which runs the same code as any other delegation.
fn proxy() -> Subject {
    let encrypt = |inputs: &Inputs| {
        let key = rlwe::PublicKey::from_bytes(&inputs.keys.public)?;
        let message = inputs.message;
        let mut coins = inputs.coins();
        work(move || Ok(Rlwe::encrypt(&key, &message, &mut coins).to_bytes().to_vec()))
    };
    let rekey = |inputs: &Inputs| {
        let key = rlwe::SecretKey::from_bytes(&inputs.keys.secret)?;
        let mut coins = inputs.coins();
        work(move || Ok(Rlwe::rekey(&key, Rlwe::public_key(&key), &mut coins).to_bytes().to_vec()))
    };
    let reencrypt = |inputs: &Inputs| {
        let key = rlwe::SecretKey::from_bytes(&inputs.keys.secret)?;
        let mut coins = inputs.coins();
        let rekey = Rlwe::rekey(&key, Rlwe::public_key(&key), &mut coins);
        let rekey = rlwe::ReKey::from_bytes(&rekey.to_bytes())?;
        let ciphertext = Rlwe::encrypt(Rlwe::public_key(&key), &inputs.message, &mut coins);
        work(move || Ok(Rlwe::reencrypt(&rekey, &ciphertext, &mut coins)?.to_bytes().to_vec()))
    };
    let decrypt = |inputs: &Inputs| {
        let key = rlwe::SecretKey::from_bytes(&inputs.keys.secret)?;
        let ciphertext =
            Rlwe::encrypt(Rlwe::public_key(&key), &inputs.message, &mut inputs.coins());
        work(move || Ok(Rlwe::decrypt(&key, &ciphertext).to_vec()))
    };
    Subject {
        name: Rlwe::INFO.name,
        keygen: |coins| {
            let key = Rlwe::keygen(coins);
            keys(Rlwe::public_key(&key), &key)
        },
        hides_public_key: false,
        operations: vec![
            Operation { name: "Enc", prepare: encrypt, result: &[], timed: &[Message] },
            Operation { name: "ReKeyGen", prepare: rekey, result: &[Key, Coins], timed: &[Key] },
            Operation { name: "ReEnc", prepare: reencrypt, result: &[], timed: &[Key] },
            Operation { name: "Dec", prepare: decrypt, result: &[Key], timed: &[Key, Message] },
        ],
    }
}

/// Both vectors are the message.
fn dot() -> Subject {
    fn start(inputs: &Inputs) -> anyhow::Result<(Terms, Vec<i32>, lattice_arith::Coins)> {
        let vector: Vec<_> =
            inputs.repeated(5000).iter().map(|&x| x.cast_signed().into()).collect();
        Ok((Terms::new(vector.len(), 128, 128)?, vector, inputs.coins()))
    }
    let offer = |inputs: &Inputs| {
        let (terms, x, mut coins) = start(inputs)?;
        work(move || Ok(terms.offer(&x, &mut coins)?.0.to_bytes().to_vec()))
    };
    let answer = |inputs: &Inputs| {
        let (terms, y, mut coins) = start(inputs)?;
        let (_, offer) = terms.offer(&y, &mut coins)?;
        work(move || Ok(offer.answer(&y, &mut coins)?.to_bytes()))
    };
    let result = |inputs: &Inputs| {
        let (terms, vector, mut coins) = start(inputs)?;
        let (state, offer) = terms.offer(&vector, &mut coins)?;
        let state = State::<Ring>::from_bytes(&state.to_bytes())?;
        let answer = offer.answer(&vector, &mut coins)?;
        work(move || Ok(state.result(&answer)?.to_le_bytes().to_vec()))
    };
    let timed = &[Message];
    Subject {
        name: Ring::INFO.name,
        keygen: |_| Keys::default(),
        hides_public_key: false,
        operations: vec![
            Operation { name: "offer", prepare: offer, result: &[Message, Coins], timed },
            Operation { name: "answer", prepare: answer, result: &[], timed },
            Operation { name: "result", prepare: result, result: &[Message, Coins], timed },
        ],
    }
}
