//! Key pairs and their files.
//!
//! A public key is a version, a suite, a monthly flag, the inbox id, an X-Wing encapsulation key
//! and the scheme's public key. A secret key is its public key, a seed and the scheme's secret key.

use std::fmt;
use std::sync::OnceLock;

use peks_core::DecodeError;
use peks_file::armor;
use rand_core::CryptoRng;
use x_wing::{DecapsulationKey, Decapsulator, EncapsulationKey, KeyExport};
use zeroize::Zeroizing;

use crate::error::check_version;
use crate::kem::ExpandedKey;
use crate::layout::take;
use crate::suite::{MakeTrapdoor, Peks};
use crate::{Error, Fingerprint, Identity, InboxId, Month, Suite, derive, passphrase};

const VERSION: u8 = 1;
const PUBLIC: &str = "PEKS PUBLIC KEY";
const SECRET: &str = "PEKS SECRET KEY";
const LOCKED: &str = "PEKS LOCKED SECRET KEY";

/// What kind of key pair to make. The default is a monthly key of the default suite.
///
/// A [`Suite`] converts to the options for a key that is not monthly, whose trapdoors take no month
/// and never expire. For a monthly key of that suite, write `KeyOptions::from(suite).monthly(true)`.
#[derive(Clone, Copy, Debug)]
pub struct KeyOptions {
    suite: Suite,
    monthly: bool,
    insecure: bool,
}

impl Default for KeyOptions {
    fn default() -> Self {
        Self::from(Suite::default()).monthly(true)
    }
}

impl From<Suite> for KeyOptions {
    fn from(suite: Suite) -> Self {
        Self { suite, monthly: false, insecure: false }
    }
}

impl KeyOptions {
    /// Binds each keyword to the month in which it is encrypted, so that trapdoors expire.
    pub fn monthly(self, monthly: bool) -> Self {
        Self { monthly, ..self }
    }

    /// Allows a suite that is known to be insecure.
    pub fn allow_insecure(self, insecure: bool) -> Self {
        Self { insecure, ..self }
    }
}

/// What senders encrypt to.
///
/// Keep it from the server: with it and a trapdoor, anyone can find the keyword by guessing.
pub struct PublicKey {
    facts: Facts,
    pub(crate) kem: EncapsulationKey,
    pub(crate) peks: Peks,
}

impl PublicKey {
    /// Reads the text of a `.pub` file.
    pub fn from_text(text: &[u8]) -> Result<Self, Error> {
        let data = armor::decode(text)?.of_kind(PUBLIC)?;
        match Facts::parse(&data)? {
            (facts, []) => Self::decode(facts),
            _ => Err(DecodeError::Length.into()),
        }
    }

    /// The text of a `.pub` file.
    pub fn to_text(&self) -> String {
        armor::encode(PUBLIC, &self.facts.note(), &self.facts.encoded).to_string()
    }

    fn decode(facts: Facts) -> Result<Self, Error> {
        let (kem, scheme_key) = facts.encoded[Facts::LEN..].split_at(KEM_LEN);
        let kem = EncapsulationKey::try_from(kem).map_err(|_| DecodeError::Range)?;
        Ok(Self { peks: facts.suite.scheme.peks(scheme_key)?, kem, facts })
    }
}

/// What the owner of an inbox searches and decrypts it with.
pub struct SecretKey {
    facts: Facts,
    seed: derive::Key,
    scheme_key: Zeroizing<Vec<u8>>,
    /// These two are expanded at their first use. That takes longer than a search through an index,
    /// which needs neither.
    kem: OnceLock<ExpandedKey>,
    make_trapdoor: OnceLock<Result<MakeTrapdoor, DecodeError>>,
}

impl SecretKey {
    /// Makes a key pair, and with it a new inbox.
    pub fn generate(
        options: impl Into<KeyOptions>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Self, Error> {
        let KeyOptions { suite, monthly, insecure } = options.into();
        if let Some(reason) = suite.info().insecure.filter(|_| !insecure) {
            return Err(Error::Insecure { suite, reason });
        }
        let mut seed = derive::Key::default();
        rng.fill_bytes(&mut *seed);
        let (public, secret) = suite.scheme.keygen(rng);
        let kem = DecapsulationKey::from(*derive::kem_seed(&seed));
        let inbox = Identity::new(&seed).inbox();
        let parts: [&[u8]; 6] = [
            &[VERSION, suite.number(), monthly.into()],
            inbox.as_bytes(),
            &kem.encapsulation_key().to_bytes(),
            &public,
            &*seed,
            &secret,
        ];
        Self::decode(&Zeroizing::new(parts.concat()))
    }

    /// Reads the text of a `.key` file. A locked key gives [`Error::Locked`] without a passphrase.
    pub fn from_text(text: &[u8], passphrase: Option<&str>) -> Result<Self, Error> {
        let block = armor::decode(text)?;
        Self::decode(&if block.kind == LOCKED {
            passphrase::unlock(&block.data, passphrase.ok_or(Error::Locked)?)?
        } else {
            block.of_kind(SECRET)?
        })
    }

    /// The text of a `.key` file.
    pub fn to_text(&self) -> Zeroizing<String> {
        armor::encode(SECRET, &self.facts.note(), &self.encode())
    }

    /// The text of a `.key` file that opens only with the passphrase, in any Unicode form.
    pub fn to_locked_text(&self, passphrase: &str, rng: &mut dyn CryptoRng) -> Zeroizing<String> {
        armor::encode(
            LOCKED,
            &self.facts.note(),
            &passphrase::lock(&self.encode(), passphrase, rng),
        )
    }

    /// The other half of the pair.
    pub fn public_key(&self) -> Result<PublicKey, Error> {
        PublicKey::decode(self.facts.clone())
    }

    /// The key that proves ownership of the inbox to a server.
    pub fn identity(&self) -> Identity {
        Identity::new(&self.seed)
    }

    /// The key that seals the owner's private index. It opens no record.
    pub fn index_key(&self) -> Zeroizing<[u8; 32]> {
        derive::index_key(&self.seed)
    }

    pub(crate) fn kem(&self) -> &ExpandedKey {
        self.kem.get_or_init(|| ExpandedKey::new(&derive::kem_seed(&self.seed)))
    }

    /// It fails only for a key that was made malformed, since a key's file has a checksum.
    pub(crate) fn make_trapdoor(&self) -> Result<&MakeTrapdoor, DecodeError> {
        let expand = || self.facts.suite.scheme.trapdoor(&self.scheme_key);
        self.make_trapdoor.get_or_init(expand).as_ref().map_err(|error| *error)
    }

    fn encode(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new([&self.facts.encoded[..], &*self.seed, &self.scheme_key].concat())
    }

    fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let (facts, mut rest) = Facts::parse(bytes)?;
        let seed = Zeroizing::new(take(&mut rest)?);
        if rest.len() != facts.suite.sizes().secret_key {
            return Err(DecodeError::Length.into());
        }
        Ok(Self {
            kem: OnceLock::new(),
            make_trapdoor: OnceLock::new(),
            scheme_key: Zeroizing::new(rest.to_vec()),
            facts,
            seed,
        })
    }
}

macro_rules! facts_of_both_halves {
    ($($key:ident)*) => {$(
        impl $key {
            /// The suite of the key pair.
            pub fn suite(&self) -> Suite {
                self.facts.suite
            }

            /// The inbox of the key pair.
            pub fn inbox(&self) -> InboxId {
                self.facts.inbox
            }

            /// Whether keywords are bound to the month in which they are encrypted.
            pub fn is_monthly(&self) -> bool {
                self.facts.monthly
            }

            /// The fingerprint of the key pair, the same for both halves.
            pub fn fingerprint(&self) -> Fingerprint {
                derive::fingerprint(&self.facts.encoded)
            }

            pub(crate) fn check_month(&self, month: Option<Month>) -> Result<(), Error> {
                let fits = month.is_some() == self.facts.monthly;
                if fits { Ok(()) } else { Err(Error::WrongMonth(month)) }
            }
        }

        impl fmt::Debug for $key {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({}, {})", stringify!($key), self.suite(), self.fingerprint())
            }
        }
    )*};
}

facts_of_both_halves!(PublicKey SecretKey);

const KEM_LEN: usize = x_wing::ENCAPSULATION_KEY_SIZE;

/// An encoded public key, and what its first bytes say.
#[derive(Clone)]
struct Facts {
    suite: Suite,
    monthly: bool,
    inbox: InboxId,
    encoded: Vec<u8>,
}

impl Facts {
    const LEN: usize = 3 + InboxId::LEN;

    /// Parses the public key at the start of `bytes`, and returns what follows it.
    fn parse(bytes: &[u8]) -> Result<(Self, &[u8]), Error> {
        let mut fields = bytes;
        let [version, suite, monthly] = take(&mut fields)?;
        check_version(version, VERSION)?;
        let suite = Suite::from_number(suite)?;
        if monthly > 1 {
            return Err(DecodeError::Range.into());
        }
        let inbox = InboxId::from_bytes(take(&mut fields)?);
        let len = Self::LEN + KEM_LEN + suite.sizes().public_key;
        let (encoded, rest) = bytes.split_at_checked(len).ok_or(Error::Truncated)?;
        Ok((Self { suite, monthly: monthly == 1, inbox, encoded: encoded.to_vec() }, rest))
    }

    fn note(&self) -> String {
        format!(
            "peks key, suite {}, fingerprint {}",
            self.suite,
            derive::fingerprint(&self.encoded)
        )
    }
}
