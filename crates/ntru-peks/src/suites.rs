//! The public types. They tie keys and trapdoors to their suite, and leave the work to code that is
//! compiled once for all three.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use lattice_arith::Coins;
use lattice_arith::scan::FletcherSums;
use peks_core::rand_core::CryptoRng;
use peks_core::{DecodeError, Encoding, Info, Keyword, Matches, Scheme, TrapdoorError};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::bundle;
use crate::keygen::keygen_vartime;
use crate::keys::{Public, Secret};
use crate::paper::{PAPER_512, PAPER_1024};
use crate::params::{BUNDLE, NTRU_512, NTRU_1024, Params};
use crate::trapdoor::Preimage;

/// The default suite: N = 2048, with an estimated 224 bits of security.
///
/// A document costs 8,192 bytes for every 512 keywords, and 32 bytes for each. Its count of
/// keywords is padded to a multiple of 16, and its length is a multiple of 64 bytes.
///
/// The construction is this project's own, and has had no outside review.
#[derive(Clone, Copy, Debug)]
pub struct Bundle;

/// The scheme of Behnia, Ozmen and Yavuz at N = 1024: an estimated 91 bits of security, where the
/// paper claims 192. A keyword costs 6,944 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Ntru1024;

/// The scheme of Behnia, Ozmen and Yavuz at N = 512: an estimated **41 bits** of security, where the
/// paper claims 80. A keyword costs 2,976 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Ntru512;

/// One of this crate's three suites. No other type can implement it.
#[expect(private_bounds, reason = "seals the trait")]
pub trait Suite: Sealed {}

trait Sealed {
    const PARAMS: &'static Params;
}

/// What senders encrypt to. Keep it from the server: with it, a trapdoor's keyword can be guessed.
#[derive(Clone)]
pub struct PublicKey<S: Suite>(Public, PhantomData<S>);

/// What the owner makes trapdoors with. It is good for 2^32 different keywords.
pub struct SecretKey<S: Suite>(Secret, PhantomData<S>);

/// What lets a server recognise one keyword. A key gives a keyword the same one every time.
#[derive(Clone)]
pub struct Trapdoor<S: Suite>(Preimage, PhantomData<S>);

impl<S: Suite> SecretKey<S> {
    /// The other half of the key pair.
    pub fn public_key(&self) -> PublicKey<S> {
        PublicKey(self.0.public(), PhantomData)
    }
}

macro_rules! encoding {
    ($($outer:ident($inner:ident)),*) => {$(
        impl<S: Suite> Encoding for $outer<S> {
            const LEN: usize = $inner::encoded_len(S::PARAMS);

            fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
                let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
                self.0.encode(&mut bytes);
                bytes
            }

            fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
                if bytes.len() != Self::LEN {
                    return Err(DecodeError::Length);
                }
                Ok(Self($inner::decode(S::PARAMS, bytes)?, PhantomData))
            }
        }

        impl<S: Suite> fmt::Debug for $outer<S> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({}, ..)", stringify!($outer), S::PARAMS.name)
            }
        }

        impl<S: Suite> ZeroizeOnDrop for $outer<S> {}
    )*};
}

encoding!(PublicKey(Public), SecretKey(Secret), Trapdoor(Preimage));

macro_rules! suite {
    ($($suite:ident = $params:ident),*) => {$(
        impl Suite for $suite {}

        impl Sealed for $suite {
            const PARAMS: &'static Params = &$params;
        }
    )*};
}

suite!(Bundle = BUNDLE, Ntru1024 = NTRU_1024, Ntru512 = NTRU_512);

/// The part of [`Scheme`] that all three suites share.
macro_rules! keys_and_trapdoors {
    () => {
        type PublicKey = PublicKey<Self>;
        type SecretKey = SecretKey<Self>;
        type Trapdoor = Trapdoor<Self>;

        fn keygen(rng: &mut dyn CryptoRng) -> (PublicKey<Self>, SecretKey<Self>) {
            let (public, secret) = keygen_vartime(Self::PARAMS, &mut Coins::from_rng(rng));
            (PublicKey(public, PhantomData), SecretKey(secret, PhantomData))
        }

        fn trapdoor(
            key: &SecretKey<Self>,
            keyword: &Keyword,
            _: &mut dyn CryptoRng,
        ) -> Result<Trapdoor<Self>, TrapdoorError> {
            Ok(Trapdoor(Preimage::sample(&key.0, keyword)?, PhantomData))
        }
    };
}

impl Scheme for Bundle {
    const INFO: Info = Info {
        name: BUNDLE.name,
        assumption: "NTRU and Ring-LWE with hints, in the random-oracle model; unreviewed",
        security_bits: 224,
        claimed_bits: None,
        problems: bundle::problems,
        leakage: "which records match, repeated queries, padded keyword counts",
        insecure: None,
    };

    keys_and_trapdoors!();

    fn padded_count(keywords: usize) -> usize {
        bundle::padded_count(keywords)
    }

    fn ciphertext_len(keywords: usize) -> usize {
        bundle::ciphertext_len(keywords)
    }

    fn peks(key: &PublicKey<Self>, words: &[Keyword], rng: &mut dyn CryptoRng, out: &mut Vec<u8>) {
        bundle::encrypt(&key.0, words, &mut Coins::from_rng(rng), out);
    }

    fn check(ciphertext: &[u8]) -> Result<usize, DecodeError> {
        bundle::check(ciphertext)
    }

    fn scan(trapdoors: &[Trapdoor<Self>], ciphertext: &[u8]) -> Result<Matches, DecodeError> {
        bundle::scan_vartime(preimages(trapdoors), ciphertext, None)
    }

    fn scan_and_sum(
        trapdoors: &[Trapdoor<Self>],
        ciphertext: &[u8],
        sums: &mut FletcherSums,
    ) -> Result<Matches, DecodeError> {
        bundle::scan_vartime(preimages(trapdoors), ciphertext, Some(sums))
    }
}

macro_rules! paper_scheme {
    ($suite:ident = $paper:ident, bits: $bits:literal, claimed: $claim:literal, $insecure:expr) => {
        impl Scheme for $suite {
            const INFO: Info = Info {
                name: Self::PARAMS.name,
                assumption: "NTRU and Ring-LWE, in the random-oracle model",
                security_bits: $bits,
                claimed_bits: Some($claim),
                problems: || vec![Self::PARAMS.ternary_problem(), Self::PARAMS.key_problem()],
                leakage: "which records match, repeated queries, keyword counts",
                insecure: $insecure,
            };

            keys_and_trapdoors!();

            fn ciphertext_len(keywords: usize) -> usize {
                keywords * $paper.entry_len()
            }

            fn peks(
                key: &PublicKey<Self>,
                keywords: &[Keyword],
                rng: &mut dyn CryptoRng,
                out: &mut Vec<u8>,
            ) {
                $paper.encrypt(&key.0, keywords, &mut Coins::from_rng(rng), out);
            }

            fn check(ciphertext: &[u8]) -> Result<usize, DecodeError> {
                $paper.check(ciphertext)
            }

            fn scan(trapdoors: &[Trapdoor<Self>], bytes: &[u8]) -> Result<Matches, DecodeError> {
                $paper.scan_vartime(preimages(trapdoors), bytes)
            }
        }
    };
}

paper_scheme!(Ntru1024 = PAPER_1024, bits: 91, claimed: 192, None);
paper_scheme!(Ntru512 = PAPER_512, bits: 41, claimed: 80, Some("it has about 41 bits of security"));

fn preimages<S: Suite>(
    trapdoors: &[Trapdoor<S>],
) -> impl ExactSizeIterator<Item = &Preimage> + Clone {
    assert!(trapdoors.len() <= Matches::CAPACITY, "too many trapdoors for one scan");
    trapdoors.iter().map(|trapdoor| &trapdoor.0)
}
