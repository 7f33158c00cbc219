//! The bytes of keys and ciphertexts.

use alloc::vec::Vec;

use lattice_arith::ct::{Secret, declassify};
use lattice_arith::pack::{self, packed_len};
use lattice_arith::rlwe::{self, BITS, DEGREE, RING};
use peks_core::{DecodeError, Encoding};
use zeroize::Zeroizing;

use super::{Ciphertext, DIGITS, PublicKey, ReKey, Rlwe, SecretKey, zero_pair};
use crate::{HOPS_LEN, MESSAGE_BITS, Scheme, check_len, decode_error, split_hops};

const POLYNOMIAL_LEN: usize = packed_len(DEGREE, BITS);
/// Twenty sigmas: above all that the sampler returns.
const SHORT: i64 = 64;

impl Encoding for PublicKey {
    const LEN: usize = 32 + POLYNOMIAL_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(self.seed.to_vec());
        pack::pack_u64(&self.b, BITS, &mut bytes);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (&seed, b) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
        Ok(Self { seed, b: unpack(b, DEGREE)?, a: rlwe::expand(&seed, 0) })
    }
}

impl Encoding for SecretKey {
    const LEN: usize = PublicKey::LEN + DEGREE;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        bytes.extend_from_slice(&self.public.to_bytes());
        bytes.extend(coefficients(self.s.clone()).iter().map(|&x| x as u8));
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        check_len::<Self>(bytes)?;
        let (public, packed) = bytes.split_at(PublicKey::LEN);
        let mut small = Secret::zeroed(DEGREE);
        pack::unpack_i32(packed, 8, &mut small).map_err(decode_error)?;
        let mut s = rlwe::lift(&small, DEGREE);
        RING.forward(&mut s);
        let key = Self { public: PublicKey::from_bytes(public)?, s };
        // s belongs to this public key only if the error that it leaves is short.
        let signs = |signs, x: &i64| signs | SHORT.wrapping_sub(*x) | SHORT.wrapping_add(*x);
        let short = declassify(key.error().iter().fold(0, signs) >= 0);
        if short { Ok(key) } else { Err(DecodeError::Inconsistent) }
    }
}

impl SecretKey {
    /// e = b + a s.
    pub(super) fn error(&self) -> Secret<i64> {
        let mut e = Secret::from(&self.public.b[..]);
        RING.modulus().mul_add(&mut e, &self.public.a, &self.s);
        coefficients(e)
    }
}

impl Encoding for ReKey {
    const LEN: usize = PublicKey::LEN + 2 * DIGITS * POLYNOMIAL_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        bytes.extend_from_slice(&self.to.to_bytes());
        self.digits.as_flattened().iter().for_each(|part| pack::pack_u64(part, BITS, &mut bytes));
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        check_len::<Self>(bytes)?;
        let (to, packed) = bytes.split_at(PublicKey::LEN);
        let mut digits = core::array::from_fn(|_| zero_pair());
        for (part, packed) in
            digits.as_flattened_mut().iter_mut().zip(packed.chunks(POLYNOMIAL_LEN))
        {
            *part = unpack(packed, DEGREE)?.into();
        }
        Ok(Self { digits, to: PublicKey::from_bytes(to)? })
    }
}

impl Encoding for Ciphertext {
    const LEN: usize = HOPS_LEN + packed_len(MESSAGE_BITS, BITS) + POLYNOMIAL_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(self.hops.to_le_bytes().to_vec());
        pack::pack_u64(&self.c0, BITS, &mut bytes);
        pack::pack_u64(&self.c1, BITS, &mut bytes);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        check_len::<Self>(bytes)?;
        let (hops, packed) = split_hops(bytes, Rlwe::MAX_HOPS)?;
        let (c0, c1) = packed.split_at(packed_len(MESSAGE_BITS, BITS));
        Ok(Self { hops, c0: unpack(c0, MESSAGE_BITS)?, c1: unpack(c1, DEGREE)? })
    }
}

pub(super) fn coefficients(mut transformed: Secret<u64>) -> Secret<i64> {
    RING.inverse(&mut transformed);
    rlwe::centre(&transformed)
}

fn unpack(bytes: &[u8], len: usize) -> Result<Vec<u64>, DecodeError> {
    rlwe::unpack(bytes, len).map_err(decode_error)
}
