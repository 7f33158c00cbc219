//! KeyGen, in the form of Stehlé and Steinfeld with narrow secrets: f = 1 + 2f' and h = 2g/f.

use alloc::vec::Vec;
use core::fmt;

use lattice_arith::ct::{self, Secret};
use lattice_arith::{Coins, hash, pack};
use peks_core::{DecodeError, Encoding};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::ring::{self, ELEMENT_LEN, ETA, N, Q};

/// The width of a stored coefficient of f' or g.
const SMALL_BITS: u32 = 4;

/// Makes a key pair.
pub fn keygen(rng: &mut dyn CryptoRng) -> (PublicKey, SecretKey) {
    let mut coins = Coins::from_rng(rng);
    loop {
        let f_prime = ring::small(&mut coins);
        let g = ring::small(&mut coins);
        if let Some(secret) = SecretKey::new(f_prime, g) {
            return (secret.public.clone(), secret);
        }
    }
}

/// What keywords are encrypted to. Its holder can also search, and test guesses.
#[derive(Clone, PartialEq, Eq)]
pub struct PublicKey {
    pub(crate) h: Vec<u32>,
    pub(crate) digest: [u8; 32],
}

impl PublicKey {
    fn new(h: &[u32]) -> Self {
        Self { h: h.to_vec(), digest: hash::digest("ese v1 public key", &[&ring::encode(h)]) }
    }
}

impl Encoding for PublicKey {
    const LEN: usize = ELEMENT_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(ring::encode(&self.h))
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let h = ring::decode(bytes)?;
        // KeyGen makes h a unit. Under h = 0 a ciphertext would show its keyword.
        if h.contains(&0) {
            return Err(DecodeError::Range);
        }
        Ok(Self::new(&h))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PublicKey").finish_non_exhaustive()
    }
}

/// What decrypts keywords. It is wiped when dropped.
#[derive(Clone)]
pub struct SecretKey {
    pub(crate) f_prime: Secret<i32>,
    pub(crate) g: Secret<i32>,
    /// 1 + 2f', in the NTT domain.
    pub(crate) f: Secret<u32>,
    public: PublicKey,
}

impl SecretKey {
    /// The other half of the pair.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// Completes a key, if f and g are both units.
    fn new(f_prime: Secret<i32>, g: Secret<i32>) -> Option<Self> {
        let mut f: Secret<i32> = f_prime.iter().map(|x| 2 * x).collect();
        f[0] += 1;
        let f = ring::transform(&f);

        let mut h = f.clone();
        // A refused candidate is thrown away, and an accepted h is published.
        if !ct::declassify(Q.invert(&mut h)) {
            return None;
        }
        Q.mul(&mut h, &ring::transform(&g));
        Q.scale(&mut h, 2);
        ct::declassify_slice(&mut h);
        (!h.contains(&0)).then(|| Self { f_prime, g, f, public: PublicKey::new(&h) })
    }
}

impl Encoding for SecretKey {
    const LEN: usize = 2 * pack::packed_len(N, SMALL_BITS) + 32;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        pack::pack_i32(&self.f_prime, SMALL_BITS, &mut bytes);
        pack::pack_i32(&self.g, SMALL_BITS, &mut bytes);
        bytes.extend_from_slice(&self.public.digest);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        if bytes.len() != Self::LEN {
            return Err(DecodeError::Length);
        }
        let (f_prime, rest) = bytes.split_at(pack::packed_len(N, SMALL_BITS));
        let (g, digest) = rest.split_last_chunk().ok_or(DecodeError::Length)?;
        // Declassified: it is the digest of the public key.
        let digest = ct::declassify(*digest);
        Self::new(decode_small(f_prime)?, decode_small(g)?)
            .filter(|key| key.public.digest == digest)
            .ok_or(DecodeError::Inconsistent)
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").finish_non_exhaustive()
    }
}

fn decode_small(bytes: &[u8]) -> Result<Secret<i32>, DecodeError> {
    let mut small = Secret::zeroed(N);
    pack::unpack_i32(bytes, SMALL_BITS, &mut small).map_err(|_| DecodeError::Length)?;
    // One of the two terms is negative exactly if x lies outside [-ETA, ETA].
    let signs = small.iter().fold(0, |signs, x| signs | (ETA - x) | (ETA + x));
    if ct::declassify(signs < 0) { Err(DecodeError::Range) } else { Ok(small) }
}
