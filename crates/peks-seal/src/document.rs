//! From a draft and its body to a record, and from a record's envelope to its metadata.

use std::io::{self, Read, Write};
use std::sync::Arc;

use peks_record::{
    Batch, CryptoRng, Envelope, Error, Header, Heading, Month, PublicKey, SecretKey,
};
use peks_text::extract::Extracted;
use peks_text::{Description, Facts, Format, Index, Rules, Term, Unindexed};
use zeroize::Zeroizing;

use crate::testimony::{Signing, Testimony};
use crate::{Draft, Link, MailHasher, Metadata, Tap, tagged};

/// The version of the word rules by which this release chooses keywords.
pub const RULES: u8 = Rules::CURRENT.code();

/// A shorter body is fetched and parsed so quickly that a text part would only take room.
const MIN_LEN_FOR_TEXT: u64 = 64 << 10;

/// Why a record was not sealed.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    /// The body could not be read.
    #[error(transparent)]
    Body(io::Error),
    /// The record could not be written.
    #[error(transparent)]
    Output(io::Error),
    /// The record would pass a limit, or the month does not suit the key.
    #[error(transparent)]
    Record(Error),
}

impl From<Error> for SealError {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => Self::Output(error),
            error => Self::Record(error),
        }
    }
}

/// Indexes and seals a body in one pass, and returns what indexing learned.
///
/// The month must be present just if the key is monthly.
pub fn seal(
    key: &PublicKey,
    month: Option<Month>,
    draft: &Draft,
    body: &mut dyn Read,
    rng: &mut dyn CryptoRng,
    out: &mut dyn Write,
) -> Result<Facts, SealError> {
    seal_with(key, month, draft, body, Extras::default(), rng, out)
}

/// What a record may have beside its draft and its body.
#[derive(Default)]
pub struct Extras<'a> {
    /// Text that has been extracted from the body, which is indexed and sealed with it.
    pub extracted: Option<Extracted>,
    /// Who signs it.
    pub signing: Option<Signing<'a>>,
    /// The batch that it belongs to, which must be of the same key.
    pub batch: Option<&'a Batch<'a>>,
}

/// Like [`seal`], with more than the body.
pub fn seal_with(
    key: &PublicKey,
    month: Option<Month>,
    draft: &Draft,
    body: &mut dyn Read,
    Extras { extracted, signing, batch }: Extras<'_>,
    rng: &mut dyn CryptoRng,
    out: &mut dyn Write,
) -> Result<Facts, SealError> {
    // It may be the draft of an old record.
    let mut draft = draft.clone();
    draft.description.rules = Rules::CURRENT;
    let heading = Heading { id: draft.mark.id(key.inbox()), month, rules: RULES };
    let mut sealer = match batch {
        Some(batch) => {
            assert!(std::ptr::eq(batch.key(), key), "the batch is of another key");
            batch.seal_as(heading, rng, out)?
        }
        None => key.seal_as(heading, rng, out)?,
    };

    // The indexer reads the body, so a failure to write comes back as if it were the body's.
    let mut body_len = 0;
    let mut has_write_failed = false;
    let mut metadata =
        Metadata { facts: Facts::new(draft.description.date), draft, fingerprint: None };
    let mut hasher = metadata.may_have_fingerprint().then(MailHasher::default);
    let body = Tap::new(body, |bytes: &[u8]| {
        body_len += bytes.len() as u64;
        hasher.iter_mut().for_each(|hasher| hasher.update(bytes));
        sealer.write_all(bytes).inspect_err(|_| has_write_failed = true)
    });
    // Beside those of a link, there is the keyword of a signature.
    let max_terms = key.suite().max_keywords() - Link::KEYWORDS - 1;
    let (index, text) = match index(&metadata.draft.description, body, extracted, max_terms) {
        Ok(indexed) => indexed,
        Err(error) if has_write_failed => return Err(SealError::Output(error)),
        Err(error) => return Err(SealError::Body(error)),
    };

    metadata.facts = index.facts;
    metadata.fingerprint = hasher.map(MailHasher::finish);
    let Metadata { draft, facts, .. } = &mut metadata;
    if let Some(clock) = &mut draft.description.clock {
        clock.zone = clock.zone.between(facts.first, facts.last);
    }
    if let Some(Signing { identity, time }) = signing {
        // An owner's upgrade must be free to extract what the device could not.
        let is_final = facts.is_extracted && !facts.unindexed.contains(&Unindexed::NotExtracted);
        let text = text.as_ref().filter(|_| is_final).map(|text| peks_record::hash_of_text(text));
        let testimony = Testimony::new(draft, body_len, sealer.body_hash(), text, time);
        draft.signature = Some(Arc::new(testimony.sign(identity)));
    }

    // By these the owner finds the other chunks of a log, the other copies of a mail, or what is signed.
    let mut of_kin: Vec<Vec<u8>> = metadata.draft.link.iter().flat_map(Link::keywords).collect();
    if !metadata.draft.description.keywords_only {
        of_kin.extend(metadata.fingerprint.map(|mail| mail.id.keyword()));
        of_kin
            .extend(metadata.draft.signature.as_ref().map(|_| Term::of_signed().as_bytes().into()));
    }
    let keywords = index.terms.iter().chain(of_kin.iter().map(Vec::as_slice));
    let encoded = Zeroizing::new(metadata.to_bytes());
    // Text that the body gives too pays only where most of that is something else, such as pictures.
    match text.filter(|text| metadata.facts.is_extracted || text.len() as u64 <= body_len / 2) {
        Some(text) => sealer.finish_with_text(&text, &encoded, keywords, rng)?,
        None => sealer.finish(&encoded, keywords, rng)?,
    };
    Ok(metadata.facts)
}

/// Reads a body to its end. Returns its index, with what was extracted or the text of a large mail.
fn index(
    description: &Description,
    mut body: impl Read,
    extracted: Option<Extracted>,
    max_terms: usize,
) -> io::Result<(Index, Option<Zeroizing<Vec<u8>>>)> {
    if let Some(extracted) = extracted {
        io::copy(&mut body, &mut io::sink())?;
        let index = peks_text::index_extracted(description, &extracted, max_terms)?;
        return Ok((index, Some(extracted.text)));
    }
    let mut start = Vec::new();
    if description.format == Format::Mail {
        body.by_ref().take(MIN_LEN_FOR_TEXT).read_to_end(&mut start)?;
    }
    let body = start.as_slice().chain(body);
    if start.len() as u64 == MIN_LEN_FOR_TEXT {
        peks_text::index_with_text(description, body, max_terms)
    } else {
        Ok((peks_text::index_within(description, body, max_terms)?, None))
    }
}

/// Opens a document's header, and reads its metadata.
///
/// If the error [needs an upgrade](Error::needs_upgrade), the record may well be sound, and nobody
/// can say with this release whether it is a hit.
pub fn open(key: &SecretKey, envelope: &Envelope) -> Result<(Metadata, Header), Error> {
    // Opening comes first, since it authenticates the preamble.
    let header = key.open(envelope)?;
    let preamble = &envelope.preamble;
    if preamble.kind.is_note() {
        return Err(Error::Altered);
    }
    if preamble.rules > RULES {
        return Err(Error::Unsupported(format!("version {} of the word rules", preamble.rules)));
    }
    tagged::position(header.body_len())?;
    let mut metadata = Metadata::from_bytes(header.metadata())?;
    metadata.draft.mark.check_id(preamble)?;
    if !is_as_signed(&metadata.draft, &header) {
        // It is then no more than its sender's word.
        metadata.draft.signature = None;
    }
    Ok((metadata, header))
}

/// Whether a record is the one that its signature speaks of.
fn is_as_signed(draft: &Draft, header: &Header) -> bool {
    let Some((signature, &body)) = draft.signature.as_ref().zip(header.body_hash()) else {
        return false;
    };
    let signed = &signature.testimony;
    let text = header.text_hash().filter(|_| signed.text.is_some());
    let mut found = Testimony::new(draft, header.body_len(), body, text, signed.time);
    found.pulse = signed.pulse;
    if let Some((found, signed)) = found.chunk.as_mut().zip(signed.chunk) {
        found.before = signed.before;
        found.has_more = signed.has_more;
    }
    found == *signed
}

/// Reads the body of an [older mail](Metadata::is_incomplete), and adds what its sender did not yet
/// say: its fingerprint, its date's offset, its recipients and its thread.
///
/// Returns the text part that it would have had.
pub fn complete(
    metadata: &mut Metadata,
    body: &mut dyn Read,
) -> io::Result<Option<Zeroizing<Vec<u8>>>> {
    let mut hasher = MailHasher::default();
    let body = Tap::new(body, |bytes: &[u8]| hasher.write_all(bytes));
    let (index, text) = peks_text::index_with_text(&metadata.draft.description, body, 0)?;
    // Its terms are of the date that its sender found, so that stays.
    if index.facts.first == metadata.facts.first {
        metadata.facts.offset = index.facts.offset;
    }
    metadata.facts.mail = index.facts.mail;
    metadata.fingerprint = Some(hasher.finish());
    Ok(text)
}
