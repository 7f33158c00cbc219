//! The one file that an enrolled device needs.

use std::fmt;
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::{Access, Output, armor, versioned};
use peks_record::{PublicKey, SecretKey, os_rng};
use peks_seal::{Note, SenderSecret, SignedNote, Statement, roster};
use zeroize::{Zeroize, Zeroizing};

use crate::secret::random_mark;
use crate::send::seal::next_counter;
use crate::{Error, keyfile};

const KIND: &str = "PEKS DEVICE SECRET KEY";
const VERSION: u8 = 1;
pub(crate) const MAX_NAME_LEN: usize = 64;

/// An inbox's public key, and a signing key that its owner has certified for one device's name.
pub struct DeviceKey {
    pub(crate) key: PublicKey,
    pub(crate) secret: SenderSecret,
    pub(crate) certificate: Certificate,
    /// How the device reaches its server, if the owner has said.
    pub server: Option<DeviceServer>,
}

/// A server, and what it takes to put there.
#[derive(Clone)]
pub struct DeviceServer {
    /// Its URL.
    pub url: String,
    /// The fingerprint of its certificate.
    pub pin: Option<String>,
    /// The device's token.
    pub token: Option<Zeroizing<String>>,
}

/// The owner's note that enrols a device.
pub(crate) struct Certificate {
    pub(crate) name: String,
    pub(crate) note: SignedNote,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Fields {
    public_key: String,
    secret: [u8; 32],
    certificate: Vec<u8>,
    /// The URL, the pin and the token.
    server: Option<(String, Option<String>, Option<String>)>,
}

impl DeviceKey {
    /// Makes a key for a device. The inbox learns of it from [`Owner::enroll`](crate::Owner::enroll),
    /// or else with the device's first record.
    pub fn new(owner: &SecretKey, name: &str) -> Result<Self, Error> {
        // It must read the same in a query, a path and a terminal.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
        let is_word = |c: char| c.is_ascii_alphanumeric();
        let has_plain_ends = name.starts_with(is_word) && name.ends_with(is_word);
        if !has_plain_ends || !name.chars().all(is_plain) || name.len() > MAX_NAME_LEN {
            return Err(Error::BadDeviceName(name.into()));
        }
        let secret = SenderSecret::generate(&mut os_rng());
        let entry = roster::Entry::Enrolled { name: name.into(), key: secret.signer() };
        let note = Note {
            mark: random_mark(),
            inbox: owner.inbox(),
            counter: next_counter(0),
            statement: Statement::Roster(entry),
        };
        let certificate = Certificate { name: name.into(), note: note.sign(&owner.identity()) };
        Ok(Self { key: owner.public_key()?, secret, certificate, server: None })
    }

    /// Reads a device's file. A file with anything else in it, such as a public key, gives `None`.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let text = armor::read(path).map_err(Error::file(path))?;
        let Ok(data) = armor::decode(&text).and_then(|block| block.of_kind(KIND)) else {
            return Ok(None);
        };
        Self::from_bytes(&data).map(Some).map_err(Error::content(path))
    }

    fn from_bytes(data: &[u8]) -> Result<Self, peks_record::Error> {
        let fields: Fields = versioned::decode(VERSION, data)?;
        let key = PublicKey::from_text(fields.public_key.as_bytes())?;
        let secret = SenderSecret::from_bytes(Zeroizing::new(fields.secret));
        let note = SignedNote::from_bytes(&fields.certificate)?;
        let name = match &note.note().statement {
            Statement::Roster(roster::Entry::Enrolled { name, key: signer })
                if *signer == secret.signer() && note.writer() == key.inbox().into() =>
            {
                name.clone()
            }
            _ => return Err(peks_record::Error::Altered),
        };
        let server = fields.server.clone();
        let server = server.map(|(url, pin, token)| DeviceServer {
            url,
            pin,
            token: token.map(Zeroizing::new),
        });
        Ok(Self { key, secret, certificate: Certificate { name, note }, server })
    }

    /// Writes a new file, which only its owner can read.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let server = self.server.clone();
        let fields = Fields {
            public_key: self.key.to_text().to_string(),
            secret: *self.secret.as_bytes(),
            certificate: self.certificate.note.to_bytes().to_vec(),
            server: server.map(|at| (at.url, at.pin, at.token.map(|token| token.to_string()))),
        };
        let data = Zeroizing::new(versioned::encode(VERSION, &fields));
        let advice = format!("For peks put --to, on {} and no other device.", self.name());
        let file = Output::create(path, Access::Private).map_err(Error::file(path))?;
        keyfile::write(file, path, &armor::encode(KIND, &advice, &data))
    }

    /// The name of the device.
    pub fn name(&self) -> &str {
        &self.certificate.name
    }

    /// The key of its inbox.
    pub fn public_key(&self) -> &PublicKey {
        &self.key
    }
}

impl Drop for Fields {
    fn drop(&mut self) {
        self.secret.zeroize();
        self.server.iter_mut().for_each(|(_, _, token)| token.zeroize());
    }
}

impl fmt::Debug for DeviceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceKey").field("name", &self.name()).finish_non_exhaustive()
    }
}
