//! PEKS and Test. One keyword's ciphertext is 192 random bits k, then c0 and c1 as 64-bit words.

use alloc::vec::Vec;
use core::marker::PhantomData;

use lattice_arith::Coins;
use lattice_arith::ct::{self, Secret};
use peks_core::{DecodeError, Info, Keyword, Matches, Scheme, TrapdoorError};
use rand_core::CryptoRng;

use crate::keys::{PublicKey, SecretKey};
use crate::matrix::Matrix;
use crate::parameters::{KAPPA, Parameters, Q, Shape, Word, errors, read_residues, write_residues};
use crate::trapdoor::Trapdoor;

/// The scheme in one of its forms. Its algorithms are those of [`Scheme`].
#[derive(Clone, Copy, Debug)]
pub struct Lwe<P>(PhantomData<P>);

impl<P: Parameters> Scheme for Lwe<P> {
    const INFO: Info = P::INFO;

    type PublicKey = PublicKey<P>;
    type SecretKey = SecretKey<P>;
    type Trapdoor = Trapdoor<P>;

    fn keygen(rng: &mut dyn CryptoRng) -> (PublicKey<P>, SecretKey<P>) {
        let secret = SecretKey::generate(&mut Coins::from_rng(rng));
        (secret.public_key().clone(), secret)
    }

    fn ciphertext_len(keywords: usize) -> usize {
        keywords.saturating_mul(Self::ENTRY_LEN)
    }

    fn peks(key: &PublicKey<P>, keywords: &[Keyword], rng: &mut dyn CryptoRng, out: &mut Vec<u8>) {
        let mut coins = Coins::from_rng(rng);
        out.reserve(Self::ciphertext_len(keywords.len()));
        key.matrices(keywords).for_each(|f| Self::encrypt(&f, &key.u, &mut coins, out));
    }

    fn trapdoor(
        key: &SecretKey<P>,
        keyword: &Keyword,
        rng: &mut dyn CryptoRng,
    ) -> Result<Trapdoor<P>, TrapdoorError> {
        Trapdoor::sample(key, keyword, rng)
    }

    fn check(ciphertext: &[u8]) -> Result<usize, DecodeError> {
        Self::entries(ciphertext)?.try_fold(0, |count, entry| entry.check().map(|()| count + 1))
    }

    fn scan(trapdoors: &[Trapdoor<P>], ciphertext: &[u8]) -> Result<Matches, DecodeError> {
        assert!(trapdoors.len() <= Matches::CAPACITY, "too many trapdoors for one scan");
        let mut matches = Matches::default();
        for entry in Self::entries(ciphertext)? {
            for (position, trapdoor) in trapdoors.iter().enumerate() {
                if entry.decrypts_vartime(&P::unmask(&trapdoor.transformed, entry.c1)?)? {
                    matches.insert(position);
                }
            }
        }
        Ok(matches)
    }

    fn test(trapdoor: &Trapdoor<P>, ciphertext: &[u8]) -> Result<bool, DecodeError> {
        // The scan checks all that it reads, and one pass over so many bytes is enough.
        Ok(Self::scan(core::slice::from_ref(trapdoor), ciphertext)?.contains(0))
    }
}

impl<P: Parameters> Lwe<P> {
    const ENTRY_LEN: usize = KAPPA / 8 + 8 * (KAPPA + P::SECRETS * P::SHAPE.f_len());

    pub(crate) fn encrypt(f: &Matrix, u: &Matrix, coins: &mut Coins, out: &mut Vec<u8>) {
        let mut c1 = Vec::with_capacity(P::SECRETS * P::SHAPE.f_len());
        let mask = P::mask(f, u, coins, &mut c1);
        write_entry(mask, c1, coins, out);
    }

    pub(crate) fn entries(bytes: &[u8]) -> Result<impl Iterator<Item = Entry<'_>>, DecodeError> {
        if !bytes.len().is_multiple_of(Self::ENTRY_LEN) {
            return Err(DecodeError::Length);
        }
        Ok(bytes.chunks_exact(Self::ENTRY_LEN).map(|entry| {
            let (k, words) = entry.split_at(KAPPA / 8);
            let (c0, c1) = words.as_chunks().0.split_at(KAPPA);
            Entry { k, c0, c1 }
        }))
    }
}

/// One keyword's ciphertext, where it lies.
pub(crate) struct Entry<'a> {
    k: &'a [u8],
    c0: &'a [Word],
    pub(crate) c1: &'a [Word],
}

impl Entry<'_> {
    fn check(&self) -> Result<(), DecodeError> {
        read_residues(self.c0)?;
        self.c1.chunks(1024).try_for_each(|words| read_residues(words).map(drop))
    }

    /// c0 - mask - floor(q/2) k, centred.
    pub(crate) fn noise(&self, mask: &[u64]) -> Result<[i64; KAPPA], DecodeError> {
        let mut difference = read_residues(self.c0)?;
        Q.sub(&mut difference, mask);
        Q.sub(&mut difference, &scaled_bits(self.k));
        let mut noise = [0; KAPPA];
        Q.centre(&difference, &mut noise);
        Ok(noise)
    }

    /// Whether every bit decrypts to k's. Whoever runs Test holds all that its time could show.
    fn decrypts_vartime(&self, mask: &[u64]) -> Result<bool, DecodeError> {
        Ok(self.noise(mask)?.iter().all(|x| x.unsigned_abs() < Q.q() / 4))
    }
}

/// Draws a uniform s, appends F^T s + error to `c1`, and returns the coefficients of u^T s.
pub(crate) fn lwe_samples(
    shape: &Shape,
    [f, u]: [&Matrix; 2],
    error: &[i64],
    coins: &mut Coins,
    c1: &mut Vec<u64>,
) -> Secret<u64> {
    // The time shows only how many words were skipped, which says nothing of those kept.
    let mut s = Secret::zeroed(shape.rows * shape.degree);
    Q.uniform_vartime(coins, &mut s);
    let mut samples = f.transpose_times(&s);
    Q.add(&mut samples, &shape.transform(error));
    c1.extend_from_slice(&samples);

    let mut mask = u.transpose_times(&s);
    shape.untransform(&mut mask);
    mask
}

/// Draws k and x, and writes k, c0 = mask + x + floor(q/2) k and c1.
fn write_entry(mut c0: Secret<u64>, mut c1: Vec<u64>, coins: &mut Coins, out: &mut Vec<u8>) {
    let mut k = [0; KAPPA / 8];
    coins.fill(&mut k);
    // Declassified: k is written in the clear, for Test to compare with.
    ct::declassify_slice(&mut k);
    let mut x = Secret::zeroed(KAPPA);
    Q.lift(&errors(coins, KAPPA), &mut x);
    Q.add(&mut c0, &x);
    Q.add(&mut c0, &scaled_bits(&k));

    out.extend_from_slice(&k);
    for residues in [&mut c0[..], &mut c1] {
        ct::declassify_slice(residues);
        write_residues(residues, out);
    }
}

fn scaled_bits(k: &[u8]) -> [u64; KAPPA] {
    core::array::from_fn(|i| Q.q() / 2 * u64::from(k[i / 8] >> (i % 8) & 1))
}
