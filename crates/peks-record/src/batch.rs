//! One encapsulation for the records that go to a store in one call.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use rand_core::CryptoRng;

use crate::kem::Encapsulated;
use crate::{Error, Heading, PublicKey, RecordId, RecordKind, Sealer};

/// Seals documents that share an X-Wing encapsulation, so that their owner opens all of them for
/// the price of one. Each is an ordinary record, with keys of its own.
///
/// **Whoever sees two of them can tell that they were sealed together.** So use a batch only for
/// records that a store gets in one call, which tells it as much.
pub struct Batch<'a> {
    key: &'a PublicKey,
    shared: Encapsulated,
    /// A record's keys depend on the secret and its preamble, so no id may have the secret twice.
    ids: Mutex<HashSet<RecordId>>,
}

impl<'a> Batch<'a> {
    /// Starts a batch for this key.
    pub fn new(key: &'a PublicKey, rng: &mut dyn CryptoRng) -> Self {
        Self { key, shared: key.encapsulate(rng), ids: Mutex::default() }
    }

    /// The key that it seals to.
    pub fn key(&self) -> &'a PublicKey {
        self.key
    }

    /// Starts a document, as [`PublicKey::seal_as`] does. One whose id the batch has had gets an
    /// encapsulation of its own.
    pub fn seal_as<W: Write>(
        &self,
        heading: Heading,
        rng: &mut dyn CryptoRng,
        out: W,
    ) -> Result<Sealer<'a, W>, Error> {
        if !self.ids.lock().unwrap_or_else(PoisonError::into_inner).insert(heading.id) {
            return self.key.seal_as(heading, rng, out);
        }
        self.key.check_month(heading.month)?;
        self.key.start(RecordKind::Document, heading, &self.shared, out)
    }
}
