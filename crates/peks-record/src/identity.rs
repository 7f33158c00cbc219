//! Signatures: an owner's proof to a server that an inbox is theirs, and those of notes and records.

use std::fmt;

use ml_dsa::{ExpandedSigningKey, MlDsa65, Signature, VerifyingKey};

use crate::{InboxId, derive};

/// What a signature is for. One that was made for one purpose is not valid for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// An owner's proof to a server.
    Proof,
    /// A note, by an owner or a sender.
    Note,
    /// What a device says of a record.
    Record,
}

impl Purpose {
    /// The context string of ML-DSA.
    fn context(self) -> &'static [u8] {
        match self {
            Self::Proof => b"lattice-peks 1 owner",
            Self::Note => b"lattice-peks 2 note",
            Self::Record => b"lattice-peks 2 record",
        }
    }
}

/// An ML-DSA-65 key. It can sign, and cannot decrypt or search.
///
/// The hash of its verifying key names it. An owner's derives from their secret key, and its name
/// is the id of their inbox.
pub struct Identity {
    signing_key: Box<ExpandedSigningKey<MlDsa65>>,
    verifying_key: Vec<u8>,
}

impl Identity {
    /// The identity that derives from a secret, uniform seed.
    pub fn new(seed: &[u8; 32]) -> Self {
        let signing_key = ExpandedSigningKey::from_seed((&*derive::signing_seed(seed)).into());
        let verifying_key = signing_key.verifying_key().encode().to_vec();
        Self { signing_key: Box::new(signing_key), verifying_key }
    }

    /// Its name, which for an owner is the inbox that it owns.
    pub fn inbox(&self) -> InboxId {
        derive::inbox(&self.verifying_key)
    }

    /// The name of the identity that has this verifying key.
    pub fn name_of(verifying_key: &[u8]) -> InboxId {
        derive::inbox(verifying_key)
    }

    /// The encoded key that verifies its signatures. It is no part of the public key.
    pub fn verifying_key(&self) -> &[u8] {
        &self.verifying_key
    }

    /// Signs a message.
    pub fn sign(&self, purpose: Purpose, message: &[u8]) -> Vec<u8> {
        let signature = self.signing_key.sign_deterministic(message, purpose.context());
        signature.expect("the context is short").encode().to_vec()
    }

    /// The name of the identity that signed `message`, or `None` if the signature is not valid.
    pub fn verify(
        verifying_key: &[u8],
        purpose: Purpose,
        message: &[u8],
        signature: &[u8],
    ) -> Option<InboxId> {
        let key = VerifyingKey::<MlDsa65>::decode(verifying_key.try_into().ok()?);
        let signature = Signature::try_from(signature).ok()?;
        let is_valid = key.verify_with_context(message, purpose.context(), &signature);
        is_valid.then(|| derive::inbox(verifying_key))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").field("inbox", &self.inbox()).finish_non_exhaustive()
    }
}
