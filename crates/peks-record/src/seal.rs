//! Making a record.

use std::io::{self, Write};

use peks_core::Keyword;
use peks_file::stream;
use rand_core::CryptoRng;
use x_wing::Encapsulate;
use zeroize::Zeroizing;

use crate::contents::{Contents, Hashes};
use crate::derive::{self, RecordKeys};
use crate::hasher::StreamHasher;
use crate::kem::Encapsulated;
use crate::layout::Summed;
use crate::{Envelope, Error, Month, Preamble, PublicKey, RecordId, RecordKind, Searchable};

/// What a sender chooses of a document's [`Preamble`].
#[derive(Clone, Copy, Debug)]
pub struct Heading {
    /// Its name in the inbox.
    pub id: RecordId,
    /// The month to which its keywords are bound, which must be present just if the key is monthly.
    pub month: Option<Month>,
    /// The version of the rules by which its keywords are chosen.
    pub rules: u8,
}

/// A record under construction. Write the body to it, then call [`finish`](Self::finish).
pub struct Sealer<'a, W> {
    key: &'a PublicKey,
    preamble: Preamble,
    keys: RecordKeys,
    body: stream::Sealer<Summed<W>>,
    body_hasher: StreamHasher,
    /// The text part, sealed. It is empty if there is none.
    text: Vec<u8>,
    /// The length and hash of its plaintext.
    text_hash: Option<(u64, [u8; 32])>,
}

impl PublicKey {
    /// Starts a document in `out`. A monthly key binds it to the current month.
    pub fn seal<W: Write>(
        &self,
        id: RecordId,
        rng: &mut dyn CryptoRng,
        out: W,
    ) -> Result<Sealer<'_, W>, Error> {
        self.seal_in(self.is_monthly().then(Month::now), id, rng, out)
    }

    /// Starts a document bound to a month, which must be present just if the key is monthly.
    pub fn seal_in<W: Write>(
        &self,
        month: Option<Month>,
        id: RecordId,
        rng: &mut dyn CryptoRng,
        out: W,
    ) -> Result<Sealer<'_, W>, Error> {
        self.seal_as(Heading { id, month, rules: 1 }, rng, out)
    }

    /// Starts a document, for a sender whose keyword rules have more than one version.
    pub fn seal_as<W: Write>(
        &self,
        heading: Heading,
        rng: &mut dyn CryptoRng,
        out: W,
    ) -> Result<Sealer<'_, W>, Error> {
        self.check_month(heading.month)?;
        self.start(RecordKind::Document, heading, &self.encapsulate(rng), out)
    }

    /// Seals a note of the kind [`RecordKind::Event`]. What it says is its header's metadata.
    pub fn seal_event(
        &self,
        id: RecordId,
        metadata: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<u8>, Error> {
        self.seal_note(RecordKind::Event, id, 0, metadata, rng)
    }

    /// Seals a note of the kind [`RecordKind::State`]. What it says is its header's metadata.
    ///
    /// A store sees its topic, and can return the notes of some topics alone. An event's is 0.
    pub fn seal_state(
        &self,
        id: RecordId,
        topic: u8,
        metadata: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<u8>, Error> {
        self.seal_note(RecordKind::State, id, topic, metadata, rng)
    }

    /// The same for the kind [`RecordKind::Lasting`].
    pub fn seal_lasting(
        &self,
        id: RecordId,
        topic: u8,
        metadata: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<u8>, Error> {
        self.seal_note(RecordKind::Lasting, id, topic, metadata, rng)
    }

    fn seal_note(
        &self,
        kind: RecordKind,
        id: RecordId,
        topic: u8,
        metadata: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<u8>, Error> {
        let heading = Heading { id, month: None, rules: topic };
        let sealer = self.start(kind, heading, &self.encapsulate(rng), Vec::new())?;
        sealer.end(metadata, Vec::new(), Vec::new())
    }

    pub(crate) fn encapsulate(&self, rng: &mut dyn CryptoRng) -> Encapsulated {
        let (ciphertext, secret) = self.kem.encapsulate_with_rng(rng);
        Encapsulated { ciphertext: ciphertext.into(), secret: Zeroizing::new(secret.into()) }
    }

    /// No other record with this id may have the encapsulation.
    pub(crate) fn start<W: Write>(
        &self,
        kind: RecordKind,
        Heading { id, month, rules }: Heading,
        encapsulated: &Encapsulated,
        out: W,
    ) -> Result<Sealer<'_, W>, Error> {
        let preamble = Preamble {
            version: Preamble::VERSION,
            suite: self.suite(),
            month,
            inbox: self.inbox(),
            id,
            kind,
            rules,
            encapsulation: Box::new(encapsulated.ciphertext),
        };
        let keys = RecordKeys::new(&*encapsulated.secret, &preamble);
        let mut out = Summed::new(out);
        out.write_all(&preamble.to_bytes())?;
        Ok(Sealer {
            key: self,
            preamble,
            body: stream::Sealer::new(&keys.body, out),
            keys,
            body_hasher: derive::body_hasher(),
            text: Vec::new(),
            text_hash: None,
        })
    }
}

impl<W: Write> Sealer<'_, W> {
    /// The hash of the body so far, as the header will state it.
    pub fn body_hash(&self) -> [u8; 32] {
        self.body_hasher.finalize().into()
    }

    /// Ends the record with its keywords, which may repeat, and metadata for the owner alone.
    ///
    /// [`Suite::max_keywords`](crate::Suite::max_keywords) limits the distinct keywords.
    pub fn finish(
        self,
        metadata: &[u8],
        keywords: impl IntoIterator<Item: AsRef<[u8]>>,
        rng: &mut dyn CryptoRng,
    ) -> Result<W, Error> {
        let suite = self.key.suite();
        let (digests, keywords) = self.shuffle_vartime(keywords.into_iter().collect());
        if keywords.len() > suite.max_keywords() {
            return Err(Error::TooLarge { what: "keywords", limit: suite.max_keywords() });
        }
        let mut ciphertexts = Vec::with_capacity(suite.ciphertext_len(keywords.len()));
        (self.key.peks)(&keywords, rng, &mut ciphertexts);
        let digests = pad(digests, suite.scheme.padded_count(keywords.len()), rng);
        self.end(metadata, digests, ciphertexts)
    }

    /// Ends the record as [`finish`](Self::finish) does, with a text part: a stream that a store
    /// can return without the body, such as the text of a body that is large or hard to parse.
    pub fn finish_with_text(
        mut self,
        text: &[u8],
        metadata: &[u8],
        keywords: impl IntoIterator<Item: AsRef<[u8]>>,
        rng: &mut dyn CryptoRng,
    ) -> Result<W, Error> {
        // This takes the sealer, so that the text's key seals one stream only.
        let mut sealer = stream::Sealer::new(&self.keys.text(), Vec::new());
        sealer.write_all(text)?;
        self.text = sealer.finish()?;
        let mut hasher = derive::text_hasher();
        hasher.update(text);
        self.text_hash = Some((hasher.len(), hasher.finalize().into()));
        self.finish(metadata, keywords, rng)
    }

    /// Writes all that follows the body.
    fn end(self, metadata: &[u8], digests: Vec<u64>, ciphertexts: Vec<u8>) -> Result<W, Error> {
        let contents = Contents {
            body_len: self.body_hasher.len(),
            keywords_digest: derive::keywords_digest(&ciphertexts),
            digests,
            metadata: metadata.to_vec(),
            hashes: Some(Hashes { body: self.body_hasher.finalize().into(), text: self.text_hash }),
        };
        let mut header = stream::Sealer::new(&self.keys.header, Vec::new());
        contents.write(&mut header)?;
        let envelope = Envelope { preamble: self.preamble, header: header.finish()? };
        let record = Searchable { envelope, text: self.text, keywords: ciphertexts };
        self.body.finish()?.end_record(&record)
    }

    /// Drops repeated keywords and orders the rest by their secret ranks. Returns their digests
    /// for the header, and what the scheme encrypts.
    ///
    /// The sort branches on the ranks. They are pseudorandom under a key of this record alone, so
    /// its timing shows a random permutation, and which entries repeat, but not the words.
    fn shuffle_vartime(&self, words: Vec<impl AsRef<[u8]>>) -> (Vec<u64>, Vec<Keyword>) {
        let ranks = words.iter().map(|word| self.keys.rank(word.as_ref()));
        let mut ranked = Zeroizing::new(ranks.zip(0..).collect::<Vec<(u128, usize)>>());
        ranked.sort_unstable();
        ranked.dedup_by_key(|(rank, _)| *rank);
        let entries = ranked.iter().map(|&(rank, position)| {
            (
                derive::digest_of(rank),
                derive::keyword(words[position].as_ref(), self.preamble.month),
            )
        });
        entries.unzip()
    }
}

impl<W: Write> Write for Sealer<'_, W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let len = self.body.write(data)?;
        self.body_hasher.update(&data[..len]);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.body.flush()
    }
}

/// Adds random digests, so that the header's length shows no more than the ciphertexts do.
fn pad(mut digests: Vec<u64>, count: usize, rng: &mut dyn CryptoRng) -> Vec<u64> {
    let mut random = vec![[0; 8]; count - digests.len()];
    rng.fill_bytes(random.as_flattened_mut());
    digests.extend(random.into_iter().map(u64::from_le_bytes));
    digests
}
