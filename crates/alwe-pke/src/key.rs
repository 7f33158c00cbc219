//! Keys and their encodings.

use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use lattice_arith::ct::Secret;
use lattice_arith::{Coins, pack};
use peks_core::{DecodeError, Encoding};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::params::{Alwe1024, Alwe1024Uniform, LOG_Q, ParameterSet, SEED_LEN};
use crate::stream::{DecryptError, Decryptor, Encryptor};
use crate::trapdoor::{Matrix, transform};

const TRAPDOOR_BITS: u32 = 16;

/// What senders encrypt to.
#[derive(Clone)]
pub struct PublicKey<P = Alwe1024> {
    pub(crate) matrix: Matrix,
    set: PhantomData<P>,
}

/// What decrypts. It holds its public key, and is wiped when dropped.
#[derive(Clone)]
pub struct SecretKey<P = Alwe1024> {
    public: PublicKey<P>,
    pub(crate) r: Secret<i32>,
    pub(crate) r_transformed: Secret<u32>,
}

impl<P: ParameterSet> PublicKey<P> {
    /// Encrypts a message of any length.
    pub fn encrypt(&self, message: &[u8], rng: &mut dyn CryptoRng) -> Vec<u8> {
        let mut ciphertext = Vec::with_capacity(P::ciphertext_len(message.len()));
        let mut encryptor = self.encryptor(rng);
        encryptor.update(message, &mut ciphertext);
        encryptor.finish(&mut ciphertext);
        ciphertext
    }

    /// Starts encrypting a message that arrives in pieces.
    pub fn encryptor(&self, rng: &mut dyn CryptoRng) -> Encryptor<'_> {
        Encryptor::new(&self.matrix, Coins::from_rng(rng))
    }

    fn new(mut matrix: Matrix) -> Self {
        // A key that is converted with `From` still carries the other set's parameters.
        matrix.params = P::PARAMS;
        Self { matrix, set: PhantomData }
    }
}

impl<P: ParameterSet> SecretKey<P> {
    /// Makes a key pair.
    pub fn generate(rng: &mut dyn CryptoRng) -> Self {
        let (matrix, r) = Matrix::generate(P::PARAMS, &mut Coins::from_rng(rng));
        Self::new(matrix, r)
    }

    /// The key to give to senders.
    pub fn public_key(&self) -> &PublicKey<P> {
        &self.public
    }

    /// Decrypts a whole ciphertext, unless any of it was changed.
    pub fn decrypt(&self, ciphertext: &[u8]) -> Result<Zeroizing<Vec<u8>>, DecryptError> {
        // Reserved whole, since growth would leave copies of the message behind.
        let rows = ciphertext.len() / P::PARAMS.row_len();
        let longest = rows * P::PARAMS.message_row_len(P::PARAMS.extra);
        let mut message = Zeroizing::new(Vec::with_capacity(longest));
        let mut decryptor = self.decryptor();
        decryptor.update(ciphertext, &mut message)?;
        decryptor.finish(&mut message)?;
        Ok(message)
    }

    /// Starts decrypting a ciphertext that arrives in pieces.
    pub fn decryptor(&self) -> Decryptor<'_> {
        Decryptor::new(&self.public.matrix, &self.r_transformed)
    }

    fn new(matrix: Matrix, r: Secret<i32>) -> Self {
        Self { public: PublicKey::new(matrix), r_transformed: transform(P::PARAMS, &r), r }
    }
}

impl<P: ParameterSet> Encoding for PublicKey<P> {
    const LEN: usize = SEED_LEN + LOG_Q * P::PARAMS.row_len();

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        self.matrix.encode(&mut bytes);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        Matrix::decode(P::PARAMS, bytes).map(Self::new)
    }
}

impl<P: ParameterSet> Encoding for SecretKey<P> {
    const LEN: usize = PublicKey::<P>::LEN + 2 * LOG_Q * P::PARAMS.m() * P::PARAMS.n;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        self.public.matrix.encode(&mut bytes);
        pack::pack_i32(&self.r, TRAPDOOR_BITS, &mut bytes);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        if bytes.len() != Self::LEN {
            return Err(DecodeError::Length);
        }
        let (public, packed) = bytes.split_at(PublicKey::<P>::LEN);
        let mut r = Secret::zeroed(packed.len() / 2);
        pack::unpack_i32(packed, TRAPDOOR_BITS, &mut r).map_err(|_| DecodeError::Range)?;
        let key = Self::new(Matrix::decode(P::PARAMS, public)?, r);
        if !key.public.matrix.has_trapdoor(&key.r, &key.r_transformed) {
            return Err(DecodeError::Inconsistent);
        }
        Ok(key)
    }
}

impl From<PublicKey<Alwe1024>> for PublicKey<Alwe1024Uniform> {
    fn from(key: PublicKey<Alwe1024>) -> Self {
        Self::new(key.matrix)
    }
}

impl From<SecretKey<Alwe1024>> for SecretKey<Alwe1024Uniform> {
    fn from(key: SecretKey<Alwe1024>) -> Self {
        Self { public: key.public.into(), r: key.r, r_transformed: key.r_transformed }
    }
}

impl<P: ParameterSet> fmt::Debug for PublicKey<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({})", P::INFO.name)
    }
}

impl<P: ParameterSet> fmt::Debug for SecretKey<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretKey({})", P::INFO.name)
    }
}
