//! The bytes of the NTRU schemes' keys, shares and ciphertexts: a prefix, then ring elements.

use alloc::vec::Vec;

use peks_core::{DecodeError, Encoding};
use zeroize::Zeroizing;

use super::{
    Algebra, Ciphertext, Mask, NtruSet, Offer, Poly, PublicKey, ReKey, Reply, Run, SecretKey, Share,
};
use crate::{HOPS_LEN, check_len, split_hops};

fn encode<S: NtruSet>(len: usize, prefix: &[u8], parts: &[&Poly<S>]) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(len));
    bytes.extend_from_slice(prefix);
    parts.iter().for_each(|part| S::ALGEBRA.pack(part, &mut bytes));
    bytes
}

fn decode_unit<S: NtruSet>(bytes: &[u8]) -> Result<Poly<S>, DecodeError> {
    let unit = S::ALGEBRA.unpack(bytes, 1)?;
    S::ALGEBRA.invert(&unit).map(|_| unit).ok_or(DecodeError::Inconsistent)
}

impl<S: NtruSet> Encoding for PublicKey<S> {
    const LEN: usize = S::ELEMENT_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        encode::<S>(Self::LEN, &[], &[&self.h])
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(Self { h: S::ALGEBRA.unpack(bytes, 1)? })
    }
}

impl<S: NtruSet> Encoding for SecretKey<S> {
    const LEN: usize = 2 * S::ELEMENT_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        encode::<S>(Self::LEN, &[], &[&self.public.h, &self.f])
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        check_len::<Self>(bytes)?;
        let (h, f) = bytes.split_at(S::ELEMENT_LEN);
        let public = PublicKey::<S>::from_bytes(h)?;
        let f = decode_unit::<S>(f)?;
        if !S::ALGEBRA.is_key(&f, &S::ALGEBRA.mul(&public.h, &f)) {
            return Err(DecodeError::Inconsistent);
        }
        Ok(Self { public, f })
    }
}

impl<S: NtruSet> Encoding for ReKey<S> {
    const LEN: usize = S::ELEMENT_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        encode::<S>(Self::LEN, &[], &[&self.rk])
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(Self { rk: decode_unit::<S>(bytes)? })
    }
}

impl<S: NtruSet> Encoding for Ciphertext<S> {
    const LEN: usize = HOPS_LEN + S::ELEMENTS * S::ELEMENT_LEN;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        encode::<S>(Self::LEN, &self.hops.to_le_bytes(), &[&self.c])
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        check_len::<Self>(bytes)?;
        let (hops, packed) = split_hops(bytes, S::HOP_LIMIT)?;
        Ok(Self { hops, c: S::ALGEBRA.unpack(packed, S::ELEMENTS)? })
    }
}

macro_rules! share_encoding {
    ($($share:ident),*) => {$(
        impl<S: NtruSet> Encoding for $share<S> {
            const LEN: usize = size_of::<Run>() + S::ELEMENT_LEN;

            fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
                encode::<S>(Self::LEN, &self.0.run, &[&self.0.unit])
            }

            fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
                let (&run, unit) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
                Ok(Self(Share { run, unit: decode_unit::<S>(unit)? }))
            }
        }
    )*};
}
share_encoding!(Offer, Mask, Reply);
