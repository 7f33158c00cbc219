//! Opening a record.

use std::fmt;
use std::io::{self, BufRead, Read, Write};

use peks_file::stream::Opener;
use zeroize::Zeroizing;

use crate::contents::{Contents, Verified};
use crate::derive::{self, RecordKeys};
use crate::{Envelope, Error, Preamble, RecordReader, SecretKey};

/// A record's opened header: its metadata, which keywords it holds, and the keys to its other parts.
pub struct Header {
    contents: Contents,
    keys: RecordKeys,
}

impl SecretKey {
    /// Opens the header of a record.
    pub fn open(&self, envelope: &Envelope) -> Result<Header, Error> {
        Header::open(self.record_keys(&envelope.preamble)?, envelope)
    }

    /// Opens a whole record, writing its body to `out`. The input must end with the record.
    ///
    /// Only authenticated bytes are written, but an error can follow some of them.
    pub fn decrypt(&self, mut input: impl Read, mut out: impl Write) -> Result<Header, Error> {
        let mut reader = RecordReader::new(&mut input)?;
        let keys = self.record_keys(reader.preamble())?;
        // The header comes after the body, so the body is measured first and compared afterwards.
        let mut body = Opener::new(&keys.body, &mut reader);
        let mut hasher = derive::body_hasher();
        while let data @ [_, ..] = body.fill_buf()? {
            out.write_all(data)?;
            hasher.update(data);
            let len = data.len();
            body.consume(len);
        }
        let record = reader.finish()?;
        let header = Header::open(keys, &record.envelope)?;

        let mut text = &record.text[..];
        if header.text_len().is_some() {
            io::copy(&mut header.text(&mut text), &mut io::sink())?;
        }
        let intact = header.body_len() == hasher.len()
            && header.body_hash().is_none_or(|stated| hasher.finalize() == *stated)
            && header.contents.keywords_digest == derive::keywords_digest(&record.keywords)
            && text.is_empty()
            && input.read(&mut [0])? == 0;
        if intact { Ok(header) } else { Err(Error::Altered) }
    }

    fn record_keys(&self, preamble: &Preamble) -> Result<RecordKeys, Error> {
        preamble.check_key(self.suite(), self.inbox())?;
        let shared_secret = self.kem().decapsulate(&preamble.encapsulation);
        Ok(RecordKeys::new(&*shared_secret, preamble))
    }
}

impl Header {
    fn open(keys: RecordKeys, envelope: &Envelope) -> Result<Self, Error> {
        let mut sealed = &envelope.header[..];
        let mut plain = Zeroizing::new(Vec::with_capacity(sealed.len()));
        Opener::new(&keys.header, &mut sealed).read_to_end(&mut plain)?;
        match Contents::read(envelope.preamble.version, &plain) {
            Ok(contents) if sealed.is_empty() => Ok(Self { contents, keys }),
            _ => Err(Error::Altered),
        }
    }

    /// What the sender gave as metadata.
    pub fn metadata(&self) -> &[u8] {
        &self.contents.metadata
    }

    /// The length of the body, as the sender states it.
    pub fn body_len(&self) -> u64 {
        self.contents.body_len
    }

    /// The hash of the body, as the sender states it. Equal bodies have equal hashes, in any
    /// inbox. A record of version 1 has none.
    ///
    /// It is a claim until [`body`](Self::body) has been read to its end.
    pub fn body_hash(&self) -> Option<&[u8; 32]> {
        self.contents.hashes.as_ref().map(|hashes| &hashes.body)
    }

    /// The length of the text part, if the record has one.
    pub fn text_len(&self) -> Option<u64> {
        self.stated_text().map(|(len, _)| len)
    }

    /// The hash of the text part, if the record has one.
    pub fn text_hash(&self) -> Option<[u8; 32]> {
        self.stated_text().map(|(_, hash)| hash)
    }

    fn stated_text(&self) -> Option<(u64, [u8; 32])> {
        self.contents.hashes.as_ref()?.text
    }

    /// Whether the sender listed this keyword.
    ///
    /// A match by a trapdoor is not enough: a sender can craft a ciphertext that matches them all.
    /// A wrong keyword passes here with probability 2^-64 for each one that the record holds.
    pub fn holds(&self, keyword: &[u8]) -> bool {
        let wanted = derive::digest_of(self.keys.rank(keyword));
        self.contents.digests.iter().fold(false, |found, &digest| found | (digest == wanted))
    }

    /// Decrypts this record's sealed body as it is read. It fails if the body has not the length
    /// and hash that the header states. Damage converts from the [`io::Error`] to an [`Error`].
    pub fn body<R: Read>(&self, sealed: R) -> impl BufRead + use<R> {
        let opener = Opener::new(&self.keys.body, sealed);
        Verified::new(opener, self.body_len(), self.body_hash().copied(), derive::body_hasher())
    }

    /// Decrypts this record's sealed text part, as [`body`](Self::body) does its body. It fails
    /// if the record has none.
    pub fn text<R: Read>(&self, sealed: R) -> impl BufRead + use<R> {
        // No text is known to have a hash of zeros.
        let (len, hash) = self.stated_text().unwrap_or_default();
        let opener = Opener::new(&self.keys.text(), sealed);
        Verified::new(opener, len, Some(hash), derive::text_hasher())
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Header").finish_non_exhaustive()
    }
}
