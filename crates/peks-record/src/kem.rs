//! X-Wing's decapsulation, with the key expanded once.
//!
//! The `x-wing` crate expands its seed for every ciphertext, which is nearly half of what opening a
//! header costs. This follows its `expandDecapsulationKey` and `Decapsulate` in Connolly, Schwabe
//! and Westerbaan, "X-Wing: general-purpose hybrid post-quantum KEM", and a test holds it to that
//! crate.

use ml_kem::{Decapsulate, FromSeed, MlKem768, ml_kem_768};
use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake256, Update, XofReader};
use x25519_dalek::{PublicKey, StaticSecret};
use zeroize::Zeroizing;

const LABEL: &[u8] = br"\.//^\";

pub(crate) struct ExpandedKey {
    ml_kem: ml_kem_768::DecapsulationKey,
    x25519: StaticSecret,
    x25519_public: PublicKey,
}

impl ExpandedKey {
    pub(crate) fn new(seed: &[u8; 32]) -> Self {
        let mut expanded = Shake256::default().chain(seed).finalize_xof();
        let mut ml_kem_seed = Zeroizing::new([0; 64]);
        expanded.read(&mut *ml_kem_seed);
        let mut x25519_seed = Zeroizing::new([0; 32]);
        expanded.read(&mut *x25519_seed);

        let (ml_kem, _) = MlKem768::from_seed((&*ml_kem_seed).into());
        let x25519 = StaticSecret::from(*x25519_seed);
        Self { ml_kem, x25519_public: PublicKey::from(&x25519), x25519 }
    }

    pub(crate) fn decapsulate(
        &self,
        ciphertext: &[u8; x_wing::CIPHERTEXT_SIZE],
    ) -> Zeroizing<[u8; 32]> {
        let (of_ml_kem, of_x25519) = ciphertext.split_last_chunk::<32>().expect("it is longer");
        let of_ml_kem = of_ml_kem.try_into().expect("the rest is ML-KEM's");
        let ml_kem_secret = Zeroizing::new(<[u8; 32]>::from(self.ml_kem.decapsulate(of_ml_kem)));
        let x25519_secret = self.x25519.diffie_hellman(&PublicKey::from(*of_x25519));

        let mut combiner = Sha3_256::new();
        for part in
            [&*ml_kem_secret, x25519_secret.as_bytes(), of_x25519, self.x25519_public.as_bytes()]
        {
            Digest::update(&mut combiner, part);
        }
        Zeroizing::new(combiner.chain_update(LABEL).finalize().into())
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
            // The zeros are a point of low order.
            for unsound in [random, [0; x_wing::CIPHERTEXT_SIZE]] {
                assert_eq!(
                    key.decapsulate(&unsound)[..],
                    reference.decapsulate(&unsound.into())[..]
                );
            }
        }
    }
}
