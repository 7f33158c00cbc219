//! The scheme behind the interface that stores and servers use.

use alloc::vec;
use alloc::vec::Vec;

use lattice_arith::float;
use peks_core::{DecodeError, Index, Info, Keyword, Lwe, Matches, Problem, Scheme, TrapdoorError};
use rand_core::CryptoRng;

use crate::cipher::{Ciphertext, Tag};
use crate::keys::{self, PublicKey, SecretKey};
use crate::ring::{self, ELEMENT_LEN, ETA, N, Q};

/// The suite `ese`: one [`Ciphertext`] a keyword, whose [`Tag`] is the keyword's trapdoor.
#[derive(Clone, Copy, Debug)]
pub struct Ese;

impl Scheme for Ese {
    const INFO: Info = Info {
        name: "ese",
        assumption: "NTRU, Ring-LWE and unguessable keywords, in the random-oracle model",
        security_bits: 237,
        claimed_bits: None,
        problems: || {
            let sigma = float::sqrt(f64::from(ETA) / 2.0);
            vec![Problem::Lwe("the key, or a ciphertext", Lwe::new(N, Q.q().into(), sigma, N))]
        },
        leakage: "which records share each keyword, before any query",
        insecure: Some(
            "it is deterministic: the server sees how often each word occurs and in which \
             records, and anyone with the public key can test a guess at a word",
        ),
    };

    const INDEX: Option<Index> = Some(Index {
        entry_len: ELEMENT_LEN,
        tag: |entry| ring::decode(entry).map(|_| Tag::of(entry).0),
    });

    type PublicKey = PublicKey;
    type SecretKey = SecretKey;
    type Trapdoor = Tag;

    fn keygen(rng: &mut dyn CryptoRng) -> (PublicKey, SecretKey) {
        keys::keygen(rng)
    }

    fn ciphertext_len(keywords: usize) -> usize {
        keywords.saturating_mul(ELEMENT_LEN)
    }

    fn peks(key: &PublicKey, keywords: &[Keyword], _: &mut dyn CryptoRng, out: &mut Vec<u8>) {
        out.reserve(Self::ciphertext_len(keywords.len()));
        for keyword in keywords {
            out.extend_from_slice(&encrypt(key, keyword).0);
        }
    }

    fn trapdoor(
        key: &SecretKey,
        keyword: &Keyword,
        _: &mut dyn CryptoRng,
    ) -> Result<Tag, TrapdoorError> {
        Ok(encrypt(key.public_key(), keyword).tag())
    }

    fn check(ciphertext: &[u8]) -> Result<usize, DecodeError> {
        let entries = entries(ciphertext)?;
        entries.iter().try_for_each(|entry| ring::decode(entry).map(drop))?;
        Ok(entries.len())
    }

    fn scan(trapdoors: &[Tag], ciphertext: &[u8]) -> Result<Matches, DecodeError> {
        assert!(trapdoors.len() <= Matches::CAPACITY, "too many trapdoors for one scan");
        let mut matches = Matches::default();
        for entry in entries(ciphertext)? {
            let tag = Tag::of(entry);
            for (position, trapdoor) in trapdoors.iter().enumerate() {
                if *trapdoor == tag {
                    matches.insert(position);
                }
            }
        }
        Ok(matches)
    }
}

fn encrypt(key: &PublicKey, keyword: &Keyword) -> Ciphertext {
    key.encrypt(keyword.as_bytes()).expect("32 bytes are not too long")
}

fn entries(ciphertext: &[u8]) -> Result<&[[u8; ELEMENT_LEN]], DecodeError> {
    match ciphertext.as_chunks() {
        (entries, []) => Ok(entries),
        _ => Err(DecodeError::Length),
    }
}
