//! X-Wing's decapsulation, with the key expanded once.
//!
//! The `x-wing` crate expands its seed for every ciphertext, and its X25519 takes twice as long as
//! AWS-LC's. This follows `expandDecapsulationKey` and `Decapsulate` in Connolly, Schwabe and
//! Westerbaan, "X-Wing: general-purpose hybrid post-quantum KEM", and a test holds it to that crate.

use std::sync::{Mutex, PoisonError};

use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey, X25519};
use ml_kem::{Decapsulate, FromSeed, MlKem768, ml_kem_768};
use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake256, Update, XofReader};
use zeroize::Zeroizing;

use crate::derive::Key;

/// The classical and the quantum core-SVP bits of ML-KEM-768, which seals every record. A record is as
/// strong as the weaker of this and its suite.
pub const KEM_BITS: [u16; 2] = [182, 165];

const LABEL: &[u8] = br"\.//^\";

pub(crate) type Ciphertext = [u8; x_wing::CIPHERTEXT_SIZE];

/// An encapsulation, and the secret that it carries.
pub(crate) struct Encapsulated {
    pub(crate) ciphertext: Ciphertext,
    pub(crate) secret: Key,
}

pub(crate) struct ExpandedKey {
    ml_kem: ml_kem_768::DecapsulationKey,
    x25519: PrivateKey,
    x25519_public: agreement::PublicKey,
    /// The latest decapsulations, by the first byte of their ciphertexts, which are public. The
    /// records of a [batch](crate::Batch) come in a row, so each finds that of the one before.
    latest: Box<[Mutex<Option<Box<Encapsulated>>>; 256]>,
}

impl ExpandedKey {
    pub(crate) fn new(seed: &[u8; 32]) -> Self {
        let mut expanded = Shake256::default().chain(seed).finalize_xof();
        let mut ml_kem_seed = Zeroizing::new([0; 64]);
        expanded.read(&mut *ml_kem_seed);
        let mut x25519_seed = Key::default();
        expanded.read(&mut *x25519_seed);

        let (ml_kem, _) = MlKem768::from_seed((&*ml_kem_seed).into());
        let x25519 = PrivateKey::from_private_key(&X25519, &*x25519_seed).expect("any 32 bytes do");
        let x25519_public = x25519.compute_public_key().expect("every key has one");
        let latest = Box::new([const { Mutex::new(None) }; 256]);
        Self { ml_kem, x25519, x25519_public, latest }
    }

    pub(crate) fn decapsulate(&self, ciphertext: &Ciphertext) -> Key {
        let slot = &self.latest[usize::from(ciphertext[0])];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = slot.as_ref().filter(|known| known.ciphertext == *ciphertext) {
            return known.secret.clone();
        }
        let secret = self.decapsulate_anew(ciphertext);
        *slot = Some(Box::new(Encapsulated { ciphertext: *ciphertext, secret: secret.clone() }));
        secret
    }

    fn decapsulate_anew(&self, ciphertext: &Ciphertext) -> Key {
        let (of_ml_kem, of_x25519) = ciphertext.split_last_chunk::<32>().expect("it is longer");
        let of_ml_kem = of_ml_kem.try_into().expect("the rest is ML-KEM's");
        let ml_kem_secret = Key::new(self.ml_kem.decapsulate(of_ml_kem).into());
        // AWS-LC refuses a point of low order. X-Wing goes on with its product, which is zero.
        let mut x25519_secret = Key::default();
        let point = UnparsedPublicKey::new(&X25519, of_x25519);
        let _is_of_low_order = agreement::agree(&self.x25519, point, (), |product| {
            x25519_secret.copy_from_slice(product);
            Ok(())
        });

        let mut combiner = Sha3_256::new();
        for part in [&ml_kem_secret[..], &*x25519_secret, of_x25519, self.x25519_public.as_ref()] {
            Digest::update(&mut combiner, part);
        }
        Key::new(combiner.chain_update(LABEL).finalize().into())
    }
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha20Rng;
    use rand_core::{Rng, SeedableRng};
    use x_wing::{DecapsulationKey, Decapsulator, Encapsulate};

    use super::*;

    #[test]
    fn it_equals_the_x_wing_crate_on_sound_and_unsound_ciphertexts() {
        let rng = &mut ChaCha20Rng::seed_from_u64(1);
        for _ in 0..16 {
            let mut seed = [0; 32];
            rng.fill_bytes(&mut seed);
            let reference = DecapsulationKey::from(seed);
            let key = ExpandedKey::new(&seed);

            let (sound, secret) = reference.encapsulation_key().encapsulate_with_rng(rng);
            assert_eq!(key.decapsulate(&sound.into())[..], secret[..]);
            let mut random = [0; x_wing::CIPHERTEXT_SIZE];
            rng.fill_bytes(&mut random);
            // The zeros are a point of low order. The last two find their slots taken by others.
            let mut altered: Ciphertext = sound.into();
            altered[x_wing::CIPHERTEXT_SIZE - 1] ^= 0x80;
            for unsound in [random, [0; x_wing::CIPHERTEXT_SIZE], altered, sound.into()] {
                assert_eq!(
                    key.decapsulate(&unsound)[..],
                    reference.decapsulate(&unsound.into())[..]
                );
            }
        }
    }
}
