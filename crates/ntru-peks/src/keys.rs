//! The two keys, their encodings, and the hash H from keywords to the ring.

use alloc::vec::Vec;

use lattice_arith::{Coins, ct, hash, pack};
use peks_core::{DecodeError, Keyword};
use zeroize::Zeroizing;

use crate::basis::Basis;
use crate::params::{Params, SEED_LEN};
use crate::poly::{Poly, equal};

pub(crate) type Seed = Zeroizing<[u8; SEED_LEN]>;

/// H(w), held as the seed that it expands from.
pub(crate) struct Target(pub(crate) Seed);

impl Target {
    pub(crate) fn new(params: &Params, salt: &Seed, keyword: &Keyword) -> Self {
        let parts = [params.name.as_bytes(), keyword.as_bytes()];
        Self(hash::keyed(&**salt, "ntru-peks v1 keyword", &parts).into())
    }

    /// H(w) in the NTT domain. Words are reduced, not rejected: a loop would time the keyword.
    pub(crate) fn expand(&self, params: &Params) -> Poly<u32> {
        let mut values = Poly::zeroed(params.n);
        self.write_words(&mut values);
        params.modulus().reduce(&mut values);
        values
    }

    /// Like [`Self::expand`], before the reduction mod q.
    pub(crate) fn write_words(&self, words: &mut [u32]) {
        Coins::new(&self.0).fill_u32(words);
    }
}

/// A public key: h, then the salt of H.
#[derive(Clone)]
pub(crate) struct Public {
    pub(crate) params: &'static Params,
    pub(crate) h: Poly<u32>,
    pub(crate) salt: Seed,
}

impl Public {
    pub(crate) const fn encoded_len(params: &Params) -> usize {
        params.packed_len(params.q_bits()) + SEED_LEN
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        pack::pack_u32(&self.h, self.params.q_bits(), out);
        out.extend_from_slice(&*self.salt);
    }

    pub(crate) fn decode(params: &'static Params, bytes: &[u8]) -> Result<Self, DecodeError> {
        let (packed, salt) = bytes.split_last_chunk().ok_or(DecodeError::Length)?;
        let mut h = Poly::zeroed(params.n);
        pack::unpack_u32(packed, params.q_bits(), params.q.into(), &mut h).map_err(decode_error)?;
        Ok(Self { params, h, salt: (*salt).into() })
    }

    pub(crate) fn target(&self, keyword: &Keyword) -> Target {
        Target::new(self.params, &self.salt, keyword)
    }
}

/// A secret key: f, g and F, the salt, the seed of the trapdoors' coins, and a digest of them all.
///
/// The equation would catch damage to the basis, but only the digest guards the seed. A changed
/// seed would give keywords a second trapdoor, and the difference of two is a short lattice vector.
pub(crate) struct Secret {
    pub(crate) basis: Basis,
    pub(crate) salt: Seed,
    pub(crate) seed: Seed,
}

/// The widths of the coefficients of f, g and F.
const BASIS_BITS: [u32; 3] = [16, 16, 32];

impl Secret {
    pub(crate) const fn encoded_len(params: &Params) -> usize {
        params.packed_len(BASIS_BITS[0] + BASIS_BITS[1] + BASIS_BITS[2]) + 3 * SEED_LEN
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let Basis { params, f, g, big_f, .. } = &self.basis;
        let start = out.len();
        for (a, bits) in [f, g, big_f].into_iter().zip(BASIS_BITS) {
            pack::pack_i32(a, bits, out);
        }
        out.extend_from_slice(&*self.salt);
        out.extend_from_slice(&*self.seed);
        out.extend(key_digest(params, &out[start..]));
    }

    pub(crate) fn decode(params: &'static Params, bytes: &[u8]) -> Result<Self, DecodeError> {
        let (body, digest) = bytes.split_last_chunk::<SEED_LEN>().ok_or(DecodeError::Length)?;
        let (rest, seed) = body.split_last_chunk().ok_or(DecodeError::Length)?;
        let (mut rest, salt) = rest.split_last_chunk().ok_or(DecodeError::Length)?;
        // Declassified: the caller reports whether the key is damaged.
        if !ct::declassify(equal(digest, &key_digest(params, body))) {
            return Err(DecodeError::Inconsistent);
        }
        let [f, g, big_f] = BASIS_BITS.map(|bits| {
            let packed = rest.split_off(..params.packed_len(bits)).ok_or(DecodeError::Length)?;
            let mut a = Poly::zeroed(params.n);
            pack::unpack_i32(packed, bits, &mut a).map_err(decode_error)?;
            Ok(a)
        });
        let basis = Basis::new(params, f?, g?, big_f?).ok_or(DecodeError::Inconsistent)?;
        Ok(Self { basis, salt: (*salt).into(), seed: (*seed).into() })
    }

    pub(crate) fn public(&self) -> Public {
        Public { params: self.basis.params, h: self.basis.h.clone(), salt: self.salt.clone() }
    }
}

fn key_digest(params: &Params, body: &[u8]) -> [u8; SEED_LEN] {
    hash::digest("ntru-peks v1 secret key", &[params.name.as_bytes(), body])
}

pub(crate) fn decode_error(error: pack::Error) -> DecodeError {
    if error == pack::Error::Length { DecodeError::Length } else { DecodeError::Range }
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha20Rng;
    use rand_chacha::rand_core::{Rng, SeedableRng};

    use super::*;
    use crate::testing::{all_keys, keyword};

    #[test]
    fn a_target_is_the_chacha20_stream_mod_q() {
        for (public, _) in all_keys() {
            let target = public.target(&keyword(1));
            let mut stream = ChaCha20Rng::from_seed(*target.0);
            for &value in target.expand(public.params).iter() {
                assert_eq!(value, stream.next_u32() % public.params.q);
            }
        }
    }

    #[test]
    fn a_target_depends_on_suite_salt_and_keyword() {
        use crate::params::{BUNDLE, NTRU_1024};
        let seed = |params, salt, word| *Target::new(params, &[salt; 32].into(), &keyword(word)).0;
        for other in [seed(&NTRU_1024, 0, 0), seed(&BUNDLE, 1, 0), seed(&BUNDLE, 0, 1)] {
            assert_ne!(seed(&BUNDLE, 0, 0), other);
        }
    }

    #[test]
    fn a_wrong_basis_under_a_right_digest_is_refused() {
        for (public, secret) in all_keys() {
            let params = public.params;
            let mut bytes = Vec::new();
            secret.encode(&mut bytes);
            let body = &bytes[..bytes.len() - SEED_LEN];
            let flipped = [0, 2 * params.n, 4 * params.n, 8 * params.n - 1].map(|at| {
                let mut body = body.to_vec();
                body[at] ^= 2;
                body
            });
            let constant = [0, 0x7f, 0x80, 0xff].map(|byte| vec![byte; body.len()]);
            for mut body in flipped.into_iter().chain(constant) {
                body.extend(key_digest(params, &body));
                assert_eq!(Secret::decode(params, &body).err(), Some(DecodeError::Inconsistent));
            }
        }
    }
}
