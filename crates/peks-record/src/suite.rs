//! The list of suites, and the one place where a scheme's types are erased.

use std::{fmt, marker::PhantomData, str::FromStr};

use lattice_arith::scan::FletcherSums;
use peks_core::{DecodeError, Encoding, Index, Info, Keyword, Matches, Scheme, TrapdoorError};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::{Error, MAX_KEYWORDS_LEN};

/// Every suite, the default first. Files hold the numbers, so a number is never used again.
const SUITES: &[Suite] = &[
    Suite::new::<ntru_peks::Bundle>(1),
    Suite::new::<ntru_peks::Ntru1024>(2),
    Suite::new::<ntru_peks::insecure::Ntru512>(3),
    Suite::new::<lwe_peks::LweRing>(4),
    Suite::new::<ntru_ese::insecure::Ese>(5),
    Suite::new::<srnsg_ibe::Srnsg>(6),
];

/// A searchable scheme at one parameter set.
#[derive(Clone, Copy)]
pub struct Suite {
    number: u8,
    pub(crate) scheme: &'static dyn AnyScheme,
}

/// The lengths in bytes of a scheme's own values, without the files around them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sizes {
    /// A public key.
    pub public_key: usize,
    /// A secret key.
    pub secret_key: usize,
    /// A trapdoor.
    pub trapdoor: usize,
}

impl Suite {
    const fn new<S: Scheme>(number: u8) -> Self {
        Self { number, scheme: &Erased::<S>(PhantomData) }
    }

    /// Every suite, the default first.
    pub fn all() -> &'static [Self] {
        SUITES
    }

    /// The suite that files and messages name by this number.
    pub fn from_number(number: u8) -> Result<Self, Error> {
        SUITES.iter().copied().find(|s| s.number == number).ok_or(Error::UnknownSuite(number))
    }

    /// The number that names this suite in files and messages.
    pub fn number(self) -> u8 {
        self.number
    }

    /// Its name, assumption, estimated security and leakage.
    pub fn info(self) -> Info {
        self.scheme.info()
    }

    /// How to look its keywords up, if it is deterministic.
    pub fn index(self) -> Option<Index> {
        self.scheme.index()
    }

    /// The lengths of its keys and trapdoors.
    pub fn sizes(self) -> Sizes {
        self.scheme.sizes()
    }

    /// The bytes that the ciphertexts of that many keywords take in one record.
    pub fn ciphertext_len(self, keywords: usize) -> usize {
        self.scheme.ciphertext_len(keywords)
    }

    /// The most keywords that one record holds.
    pub fn max_keywords(self) -> usize {
        // Bit by bit from the top, stopping early so that no length overflows.
        let fits = |count: usize| self.ciphertext_len(count) <= MAX_KEYWORDS_LEN;
        let bits = (0..20).take_while(|&bit| fits(1 << bit)).count();
        (0..bits).rev().fold(0, |most, bit| most | usize::from(fits(most | 1 << bit)) << bit)
    }
}

impl Default for Suite {
    fn default() -> Self {
        *SUITES.first().expect("the list is not empty")
    }
}

impl PartialEq for Suite {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Suite {}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.info().name)
    }
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Suite {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = SUITES.iter().find(|suite| suite.info().name.eq_ignore_ascii_case(name));
        found.copied().ok_or(Error::Syntax("the name of a suite; `peks suites` lists them"))
    }
}

type Bytes = Zeroizing<Vec<u8>>;

/// PEKS under one public key.
pub(crate) type Peks = Box<dyn Fn(&[Keyword], &mut dyn CryptoRng, &mut Vec<u8>) + Send + Sync>;
/// Trapdoor under one secret key.
pub(crate) type MakeTrapdoor =
    Box<dyn Fn(&Keyword, &mut dyn CryptoRng) -> Result<Bytes, TrapdoorError> + Send + Sync>;
/// Test with one list of trapdoors, which adds what it reads to the sums if there are any.
pub(crate) type Scan =
    Box<dyn Fn(&[u8], Option<&mut FletcherSums>) -> Result<Matches, DecodeError> + Send + Sync>;

/// A [`Scheme`] whose keys and trapdoors are bytes, or closures over their decoded forms.
pub(crate) trait AnyScheme: Sync {
    fn info(&self) -> Info;
    fn index(&self) -> Option<Index>;
    fn sizes(&self) -> Sizes;
    fn padded_count(&self, keywords: usize) -> usize;
    fn ciphertext_len(&self, keywords: usize) -> usize;
    fn check(&self, ciphertext: &[u8]) -> Result<usize, DecodeError>;
    /// The public key and the secret key.
    fn keygen(&self, rng: &mut dyn CryptoRng) -> (Bytes, Bytes);
    fn peks(&self, public_key: &[u8]) -> Result<Peks, DecodeError>;
    fn trapdoor(&self, secret_key: &[u8]) -> Result<MakeTrapdoor, DecodeError>;
    fn scan(&self, trapdoors: &[&[u8]]) -> Result<Scan, DecodeError>;
}

struct Erased<S>(PhantomData<fn() -> S>);

impl<S: Scheme> AnyScheme for Erased<S> {
    fn info(&self) -> Info {
        S::INFO
    }

    fn index(&self) -> Option<Index> {
        S::INDEX
    }

    fn sizes(&self) -> Sizes {
        Sizes {
            public_key: S::PublicKey::LEN,
            secret_key: S::SecretKey::LEN,
            trapdoor: S::Trapdoor::LEN,
        }
    }

    fn padded_count(&self, keywords: usize) -> usize {
        S::padded_count(keywords)
    }

    fn ciphertext_len(&self, keywords: usize) -> usize {
        S::ciphertext_len(keywords)
    }

    fn check(&self, ciphertext: &[u8]) -> Result<usize, DecodeError> {
        S::check(ciphertext)
    }

    fn keygen(&self, rng: &mut dyn CryptoRng) -> (Bytes, Bytes) {
        let (public, secret) = S::keygen(rng);
        (public.to_bytes(), secret.to_bytes())
    }

    fn peks(&self, public_key: &[u8]) -> Result<Peks, DecodeError> {
        let key = S::PublicKey::from_bytes(public_key)?;
        Ok(Box::new(move |keywords, rng, out| S::peks(&key, keywords, rng, out)))
    }

    fn trapdoor(&self, secret_key: &[u8]) -> Result<MakeTrapdoor, DecodeError> {
        let key = S::SecretKey::from_bytes(secret_key)?;
        Ok(Box::new(move |keyword, rng| Ok(S::trapdoor(&key, keyword, rng)?.to_bytes())))
    }

    fn scan(&self, trapdoors: &[&[u8]]) -> Result<Scan, DecodeError> {
        let decoded = trapdoors.iter().map(|bytes| S::Trapdoor::from_bytes(bytes));
        let trapdoors = decoded.collect::<Result<Vec<_>, _>>()?;
        Ok(Box::new(move |ciphertext, sums| match sums {
            Some(sums) => S::scan_and_sum(&trapdoors, ciphertext, sums),
            None => S::scan(&trapdoors, ciphertext),
        }))
    }
}
