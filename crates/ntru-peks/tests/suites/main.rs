//! The three suites, through the public interface alone.

mod encodings;
mod pinned;
mod search;

use peks_core::{Keyword, Scheme};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;

/// Runs each generic function as a test of each suite.
macro_rules! for_every_suite {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn bundle() {
                super::$test::<ntru_peks::Bundle>();
            }

            #[test]
            fn ntru_1024() {
                super::$test::<ntru_peks::Ntru1024>();
            }

            #[test]
            fn ntru_512() {
                super::$test::<ntru_peks::insecure::Ntru512>();
            }
        }
    )*};
}
use for_every_suite;

fn keyword(number: usize) -> Keyword {
    let mut digest = [0; 32];
    digest[..8].copy_from_slice(&(number as u64).to_le_bytes());
    Keyword::new(digest)
}

/// A seeded key pair, with numbers for keywords.
struct Owner<S: Scheme> {
    public: S::PublicKey,
    secret: S::SecretKey,
    rng: ChaCha20Rng,
}

impl<S: Scheme> Owner<S> {
    fn new(seed: u64) -> Self {
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        let (public, secret) = S::keygen(&mut rng);
        Self { public, secret, rng }
    }

    fn encrypt(&mut self, words: impl IntoIterator<Item = usize>) -> Vec<u8> {
        let words = Vec::from_iter(words.into_iter().map(keyword));
        let mut ciphertext = Vec::new();
        S::peks(&self.public, &words, &mut self.rng, &mut ciphertext);
        ciphertext
    }

    fn trapdoor(&mut self, word: usize) -> S::Trapdoor {
        S::trapdoor(&self.secret, &keyword(word), &mut self.rng).unwrap()
    }
}
