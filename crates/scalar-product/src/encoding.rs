//! The bytes of messages and of the state: terms, a body and a checksum.
//!
//! A changed residue would give a wrong result and no error, hence the checksum. It also covers
//! the kind of message and the protocol's name. It is not keyed, so it stops only accidents.

use alloc::vec::Vec;

use lattice_arith::ct::{Secret, declassify};
use lattice_arith::{hash, pack};
use peks_core::DecodeError;
use zeroize::Zeroizing;

use crate::{Answer, Offer, OfferId, Protocol, State, Terms};

const OFFER: &str = "scalar-product 1 offer";
const ANSWER: &str = "scalar-product 1 answer";
const STATE: &str = "scalar-product 1 state";
const TERMS_LEN: usize = 12;

type Checksum = [u8; 32];

impl<P: Protocol> Offer<P> {
    /// Encodes the offer.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Self::without_checksum(self.terms, &self.u);
        bytes.extend_from_slice(&self.id);
        bytes
    }

    /// Decodes an offer, refusing damage and terms that would not protect y.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (terms, body, id) = verify::<P>(OFFER, bytes)?;
        Ok(Self {
            terms,
            id,
            u: P::ENGINE.unpack(body, P::ENGINE.dimension()).map_err(decode_error)?,
        })
    }

    /// An offer's checksum is also its id.
    pub(crate) fn new(terms: Terms<P>, u: Vec<u64>) -> Self {
        Self { terms, id: checksum::<P>(OFFER, &Self::without_checksum(terms, &u)), u }
    }

    fn without_checksum(terms: Terms<P>, u: &[u64]) -> Vec<u8> {
        let mut bytes = start(terms, size_of_val(u));
        P::ENGINE.pack(u, &mut bytes);
        bytes
    }
}

impl<P: Protocol> Answer<P> {
    /// Encodes the answer.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = start(self.terms, size_of_val(&*self.reply));
        bytes.extend_from_slice(&self.id);
        P::ENGINE.pack(&self.reply, &mut bytes);
        with_checksum::<P>(ANSWER, bytes)
    }

    /// Decodes an answer, refusing damage.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (terms, body, _) = verify::<P>(ANSWER, bytes)?;
        let (&id, packed) = body.split_first_chunk().ok_or(DecodeError::Length)?;
        let count = 1 + terms.entries() + P::ENGINE.blinding();
        Ok(Self { terms, id, reply: P::ENGINE.unpack(packed, count).map_err(decode_error)? })
    }
}

impl<P: Protocol> State<P> {
    /// Encodes the state. The bytes are as secret as x.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = start(self.terms, size_of_val(&*self.blinded_x));
        bytes.extend_from_slice(&self.id);
        pack::pack_i32(&self.blinded_x, 32, &mut bytes);
        Zeroizing::new(with_checksum::<P>(STATE, bytes))
    }

    /// Decodes a state, refusing damage.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (terms, body, _) = verify::<P>(STATE, bytes)?;
        let (&id, packed) = body.split_first_chunk().ok_or(DecodeError::Length)?;
        if packed.len() != 4 * (terms.entries() + P::ENGINE.blinding()) {
            return Err(DecodeError::Length);
        }
        let mut blinded_x = Secret::zeroed(packed.len() / 4);
        pack::unpack_i32(packed, 32, &mut blinded_x).map_err(decode_error)?;
        Ok(Self { terms, id, blinded_x })
    }
}

/// Writes the terms, and reserves all the room needed, so that growth leaves no copy behind.
fn start<P>(Terms { shape, .. }: Terms<P>, body_len: usize) -> Vec<u8> {
    let extras = TERMS_LEN + size_of::<OfferId>() + size_of::<Checksum>();
    let mut bytes = Vec::with_capacity(body_len + extras);
    pack::pack_u32(&[shape.len as u32, shape.x_bound, shape.y_bound], 32, &mut bytes);
    bytes
}

fn with_checksum<P: Protocol>(kind: &str, mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend_from_slice(&checksum::<P>(kind, &bytes));
    bytes
}

fn verify<'a, P: Protocol>(
    kind: &str,
    bytes: &'a [u8],
) -> Result<(Terms<P>, &'a [u8], Checksum), DecodeError> {
    let (checked, sum) = bytes.split_last_chunk().ok_or(DecodeError::Length)?;
    let (terms, body) = checked.split_at_checked(TERMS_LEN).ok_or(DecodeError::Length)?;
    // Declassified: the caller reports whether the bytes are damaged.
    if declassify(checksum::<P>(kind, checked)) != declassify(*sum) {
        return Err(DecodeError::Inconsistent);
    }
    let mut words = [0; 3];
    pack::unpack_u32(terms, 32, 1 << 32, &mut words).map_err(decode_error)?;
    // Declassified: the terms are public, even in a state.
    let [len, x_bound, y_bound] = declassify(words);
    let terms = Terms::new(len as usize, x_bound, y_bound).map_err(|_| DecodeError::Range)?;
    Ok((terms, body, *sum))
}

fn checksum<P: Protocol>(kind: &str, bytes: &[u8]) -> Checksum {
    // The zero ends the name, which varies in length as the bytes do.
    hash::digest(kind, &[P::INFO.name.as_bytes(), &[0], bytes])
}

fn decode_error(error: pack::Error) -> DecodeError {
    if error == pack::Error::Length { DecodeError::Length } else { DecodeError::Range }
}

#[cfg(test)]
mod tests {
    use lattice_arith::Coins;

    use super::*;
    use crate::{Error, Ring};

    /// Changes an encoding as a dishonest peer would, with a checksum to match.
    fn forged(kind: &str, mut bytes: Vec<u8>, change: impl Fn(&mut Vec<u8>)) -> Vec<u8> {
        bytes.truncate(bytes.len() - 32);
        change(&mut bytes);
        with_checksum::<Ring>(kind, bytes)
    }

    #[test]
    fn a_right_checksum_does_not_excuse_wrong_contents() {
        let rng = &mut Coins::new(&[1; 32]);
        let (state, offer) = Terms::<Ring>::new(1, 1, 1).unwrap().offer(&[1], rng).unwrap();
        let refusal = |change: fn(&mut Vec<u8>)| {
            Offer::<Ring>::from_bytes(&forged(OFFER, offer.to_bytes(), change)).err()
        };
        assert_eq!(refusal(|_| ()), None);
        assert_eq!(refusal(|bytes| bytes[12..20].fill(0xff)), Some(DecodeError::Range));
        assert_eq!(refusal(|bytes| bytes[0] = 0), Some(DecodeError::Range));
        assert_eq!(refusal(|bytes| bytes[7] = 0x7f), Some(DecodeError::Range));
        assert_eq!(refusal(|bytes| bytes.push(0)), Some(DecodeError::Length));

        let mut answer = offer.answer(&[1], rng).unwrap();
        let longer = forged(ANSWER, answer.to_bytes(), |bytes| bytes[2] = 0xff);
        assert_eq!(Answer::<Ring>::from_bytes(&longer).err(), Some(DecodeError::Length));
        // D is 2^60 here, so this turns the result 1 into 2 or -2.
        lattice_arith::rlwe::RING.modulus().sub(&mut answer.reply[..1], &[1 << 60]);
        assert_eq!(state.result(&answer), Err(Error::Impossible));
    }
}
