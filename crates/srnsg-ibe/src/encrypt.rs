//! Enc and Dec (Algorithms 11 and 12): dual Regev encryption of a BCH codeword.

use alloc::vec::Vec;
use core::marker::PhantomData;

use lattice_arith::Coins;
use lattice_arith::ct::{self, Secret};
use peks_core::{DecodeError, Encoding};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::bch::{self, Word};
use crate::extract::UserKey;
use crate::opaque_debug;
use crate::parameters::{Parameters, Set};
use crate::ring::{Spectrum, chi};
use crate::setup::PublicKey;

impl<P: Parameters> PublicKey<P> {
    /// Encrypts a message, such as the key of a cipher, to an identity.
    ///
    /// The same bytes from `rng` give the same ciphertext on every machine, so a transform that
    /// encrypts again can be built on this.
    pub fn encrypt(
        &self,
        identity: &[u8],
        message: &[u8; 32],
        rng: &mut dyn CryptoRng,
    ) -> Ciphertext<P> {
        let u = P::SET.uniform(&self.identity_seed(identity));
        let c = encrypt(P::SET, &self.row, &u, &bch::encode(message), &mut Coins::from_rng(rng));
        Ciphertext { c, set: PhantomData }
    }
}

impl<P: Parameters> UserKey<P> {
    /// Recovers a message, in a time that shows only whether it could.
    ///
    /// Success does not show that the ciphertext is unaltered.
    pub fn decrypt(&self, ciphertext: &Ciphertext<P>) -> Result<Zeroizing<[u8; 32]>, DecryptError> {
        bch::decode(&ciphertext.prepare().noisy_codeword(&self.spectrum)).ok_or(DecryptError)
    }

    /// Like [`decrypt`](Self::decrypt), but a failure gives a wrong message, and takes no branch.
    ///
    /// It is for a transform that encrypts again and compares: whoever can tell a failure to decode
    /// from a failure of that comparison can work out the key.
    pub fn decrypt_unchecked(&self, ciphertext: &Ciphertext<P>) -> Zeroizing<[u8; 32]> {
        bch::correct(&ciphertext.prepare().noisy_codeword(&self.spectrum))
    }
}

/// A message encrypted to an identity. It shows neither.
#[derive(Clone, PartialEq, Eq)]
pub struct Ciphertext<P> {
    /// (c1, c2, c3), then the 511 coefficients of c'.
    pub(crate) c: Vec<u32>,
    set: PhantomData<P>,
}

impl<P: Parameters> Ciphertext<P> {
    const RESIDUES: usize = 3 * P::SET.n + bch::LENGTH;

    pub(crate) fn prepare(&self) -> Prepared<'_> {
        let set = P::SET;
        let (c, masked) = self.c.split_at(3 * set.n);
        Prepared { set, c: set.transform(&set.centre(c)), masked }
    }
}

impl<P: Parameters> Encoding for Ciphertext<P> {
    const LEN: usize = P::SET.packed_len(Self::RESIDUES);

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Vec::with_capacity(Self::LEN);
        P::SET.pack(&self.c, &mut bytes);
        Zeroizing::new(bytes)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(Self { c: P::SET.unpack(bytes, Self::RESIDUES)?, set: PhantomData })
    }
}

opaque_debug!(Ciphertext);

/// A ciphertext decrypts to no codeword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the ciphertext is damaged, or was made for another identity or authority")]
pub struct DecryptError;

/// s (a, b0, b1, u) + errors, with (Q/2) codeword added to the last, and that cut short.
fn encrypt(set: &Set, row: &[f64], u: &[u32], codeword: &Word, coins: &mut Coins) -> Vec<u32> {
    let n = set.n;
    let s = set.transform(&chi(coins, n));
    let mut addend = chi(coins, 3 * n + bch::LENGTH);
    let half = (set.q.q() / 2) as i32;
    for (position, x) in addend[3 * n..].iter_mut().enumerate() {
        *x += half * i32::from(bch::bit(codeword, position));
    }

    let mut c = set.lift(&addend);
    let u = set.transform(&set.centre(u));
    for (c, factor) in c.chunks_mut(n).zip(row.chunks_exact(n).chain([&u[..]])) {
        set.q.add(c, &set.dot(&s, factor)[..c.len()]);
    }
    // Declassified: this is the ciphertext.
    ct::declassify_slice(&mut c);
    c.to_vec()
}

/// A ciphertext after the work that does not depend on the key.
pub(crate) struct Prepared<'a> {
    set: &'a Set,
    /// (c1, c2, c3).
    c: Spectrum,
    /// c'.
    masked: &'a [u32],
}

impl Prepared<'_> {
    /// c' - c1 y1 - c2 y2 - c3 y3, which is (Q/2) codeword plus noise.
    pub(crate) fn phase(&self, y: &[f64]) -> Secret<u32> {
        let mut phase = Secret::from(self.masked);
        self.set.q.sub(&mut phase, &self.set.dot(&self.c, y)[..bch::LENGTH]);
        phase
    }

    /// A bit is 1 where the phase lies in the two middle quarters of [0, Q).
    pub(crate) fn noisy_codeword(&self, y: &[f64]) -> Zeroizing<Word> {
        let mut quarters = self.phase(y);
        self.set.q.quantize(&mut quarters, 2);
        let mut word = Zeroizing::new([0; _]);
        for (byte, eight) in word.iter_mut().zip(quarters.chunks(8)) {
            // The quarters 1 and 2 are those whose two bits differ.
            *byte = eight.iter().rev().fold(0, |byte, x| byte << 1 | ((x ^ x >> 1) & 1) as u8);
        }
        word
    }
}
