//! The PEKS that Abdalla and others make from any anonymous IBE.

use alloc::vec::Vec;

use peks_core::{DecodeError, Encoding, Info, Keyword, Matches, Scheme, TrapdoorError};
use rand_core::CryptoRng;

use crate::{Ciphertext, MasterKey, Nist1, Parameters, PublicKey, UserKey, bch, setup};

/// One keyword: the encryption of a random message, then that message.
const ENTRY_LEN: usize = Ciphertext::<Nist1>::LEN + 32;

/// The suite `srnsg`: a keyword is an identity at [`Nist1`], and its trapdoor is that identity's key.
///
/// A trapdoor therefore also decrypts, so do not use one key pair for both search and encryption.
///
/// ```
/// use srnsg_ibe::{Keyword, Scheme, Srnsg};
///
/// let mut rng = rand_core::UnwrapErr(getrandom::SysRng);
/// let (public, secret) = Srnsg::keygen(&mut rng);
/// let keywords = [Keyword::new([1; 32]), Keyword::new([2; 32])];
///
/// let mut ciphertext = Vec::new();
/// Srnsg::peks(&public, &keywords, &mut rng, &mut ciphertext);
/// let trapdoor = Srnsg::trapdoor(&secret, &keywords[1], &mut rng)?;
/// assert!(Srnsg::test(&trapdoor, &ciphertext)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Srnsg;

impl Scheme for Srnsg {
    const INFO: Info = Info {
        name: "srnsg",
        leakage: "which records match, repeated queries, keyword counts",
        ..Nist1::INFO
    };

    type PublicKey = PublicKey<Nist1>;
    type SecretKey = MasterKey<Nist1>;
    type Trapdoor = UserKey<Nist1>;

    fn keygen(rng: &mut dyn CryptoRng) -> (Self::PublicKey, Self::SecretKey) {
        setup(rng)
    }

    fn ciphertext_len(keywords: usize) -> usize {
        keywords.saturating_mul(ENTRY_LEN)
    }

    fn peks(
        key: &Self::PublicKey,
        keywords: &[Keyword],
        rng: &mut dyn CryptoRng,
        out: &mut Vec<u8>,
    ) {
        out.reserve(Self::ciphertext_len(keywords.len()));
        for keyword in keywords {
            let mut message = [0; 32];
            rng.fill_bytes(&mut message);
            out.extend_from_slice(&key.encrypt(keyword.as_bytes(), &message, rng).to_bytes());
            out.extend_from_slice(&message);
        }
    }

    fn trapdoor(
        key: &Self::SecretKey,
        keyword: &Keyword,
        _: &mut dyn CryptoRng,
    ) -> Result<Self::Trapdoor, TrapdoorError> {
        key.extract(keyword.as_bytes()).map_err(|_| TrapdoorError)
    }

    fn check(ciphertext: &[u8]) -> Result<usize, DecodeError> {
        entries(ciphertext).try_fold(0, |count, entry| entry.map(|_| count + 1))
    }

    fn scan(trapdoors: &[Self::Trapdoor], ciphertext: &[u8]) -> Result<Matches, DecodeError> {
        assert!(trapdoors.len() <= Matches::CAPACITY, "too many trapdoors for one scan");
        let mut matches = Matches::default();
        for entry in entries(ciphertext) {
            let (ciphertext, message) = entry?;
            // The message is known, so there is nothing to decode.
            let ciphertext = ciphertext.prepare();
            let codeword = bch::encode(message);
            for (position, trapdoor) in trapdoors.iter().enumerate() {
                if bch::is_near(&ciphertext.noisy_codeword(&trapdoor.spectrum), &codeword) {
                    matches.insert(position);
                }
            }
        }
        Ok(matches)
    }

    fn test(trapdoor: &Self::Trapdoor, ciphertext: &[u8]) -> Result<bool, DecodeError> {
        // The scan checks all that it reads.
        Ok(Self::scan(core::slice::from_ref(trapdoor), ciphertext)?.contains(0))
    }
}

type Entry<'a> = (Ciphertext<Nist1>, &'a [u8; 32]);

fn entries(bytes: &[u8]) -> impl Iterator<Item = Result<Entry<'_>, DecodeError>> {
    bytes.chunks(ENTRY_LEN).map(|entry| {
        let (ciphertext, message) = entry.split_last_chunk().ok_or(DecodeError::Length)?;
        Ok((Ciphertext::from_bytes(ciphertext)?, message))
    })
}
