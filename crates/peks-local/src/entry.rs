//! What the store knows of a record: where its parts are, and their checksums.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::LazyLock;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_record::{Index, Month, RecordId, RecordKind, Suite};

use crate::folder::Part;

/// A sealed body of more bytes than this is a file of its own.
pub(crate) const MAX_INLINE_BODY: u64 = 160 << 10;

/// The length of the fields that an entry of format version 1 has too. They come first.
pub(crate) const BASE_LEN: usize = 91;
/// The flags that say which optional fields end an encoded entry.
const HAS_REVISION: u8 = 1;
const HAS_TEXT: u8 = 2;

/// A record's position in its inbox, and where its parts lie on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// Its position in the inbox, from 1. A number is never used again.
    pub(crate) seq: u64,
    /// When these bytes were written, counted as `seq` is. It equals `seq` unless the record is a
    /// replacement, which keeps the old one's `seq` and takes the inbox's next number for this.
    pub(crate) revision: u64,
    pub(crate) id: RecordId,
    /// In nanoseconds since 1970.
    pub(crate) arrived: i64,
    pub(crate) kind: RecordKind,
    pub(crate) class: Class,
    /// The version of the rules by which its keywords were chosen.
    pub(crate) rules: u8,
    /// The number of its segment, from 1.
    pub(crate) segment: u64,
    /// If its suite has an index, this is the [list](Ciphertext::list) of its ciphertexts.
    pub(crate) keywords: Span,
    pub(crate) envelope: Span,
    pub(crate) body: Span,
    /// It is empty, and at the offset 0, if the record has no text part.
    pub(crate) text: Span,
}

/// What decides which trapdoors can test a record: the numbers of its suite and month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(crate) struct Class {
    pub(crate) suite: u8,
    pub(crate) month: u16,
}

/// Bytes of a file, and their [checksum](Part::checksum).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Span {
    pub(crate) offset: u32,
    pub(crate) len: u64,
    pub(crate) sum: u32,
}

/// What an index finds a ciphertext by.
pub(crate) type Tag = [u8; 32];

/// One keyword's ciphertext in a suite with an index. Equal keywords have equal ones.
pub(crate) struct Ciphertext {
    /// `None` if the bytes are damaged.
    pub(crate) tag: Option<Tag>,
    pub(crate) bytes: Vec<u8>,
    /// Where it lies in its segment, once it is written.
    pub(crate) offset: u32,
    /// The CRC-32 that the bytes should have.
    pub(crate) sum: u32,
}

impl Entry {
    /// Stands for a record whose bytes cannot be found, so that it can be named and deleted.
    pub(crate) fn lost(seq: u64, id: RecordId) -> Self {
        Self {
            seq,
            revision: seq,
            id,
            arrived: 0,
            kind: RecordKind::Document,
            class: Class::UNSEARCHABLE,
            rules: 0,
            segment: 0,
            keywords: Span::default(),
            envelope: Span::default(),
            body: Span::default(),
            text: Span::default(),
        }
    }

    /// Reads the fields that version 1 has, and gives the others the values of that version.
    #[inline]
    pub(crate) fn from_base(bytes: &[u8; BASE_LEN]) -> Self {
        fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
            let field = bytes.split_off(..N).and_then(|field| field.try_into().ok());
            field.expect("an entry is as long as its fields")
        }
        let bytes = &mut &bytes[..];
        let seq = u64::from_le_bytes(take(bytes));
        let id = RecordId::from_bytes(take(bytes));
        let arrived = i64::from_le_bytes(take(bytes));
        let suite = u8::from_le_bytes(take(bytes));
        let month = u16::from_le_bytes(take(bytes));
        let segment = u64::from_le_bytes(take(bytes));
        let [keywords, envelope, body] = std::array::from_fn(|_| Span {
            offset: u32::from_le_bytes(take(bytes)),
            len: u64::from_le_bytes(take(bytes)),
            sum: u32::from_le_bytes(take(bytes)),
        });
        let class = Class { suite, month };
        Self { arrived, class, rules: 1, segment, keywords, envelope, body, ..Self::lost(seq, id) }
    }

    pub(crate) fn is_replacement(&self) -> bool {
        self.revision != self.seq
    }

    /// Whether a search for notes must look at it. Nothing says what a lost record was.
    pub(crate) fn may_be_note(&self) -> bool {
        self.kind.is_note() || self.is_lost()
    }

    /// Whether retention removes it once it is old.
    pub(crate) fn expires(&self) -> bool {
        matches!(self.kind, RecordKind::Document | RecordKind::Event)
    }

    pub(crate) fn has_text(&self) -> bool {
        self.text.len > 0
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.segment == 0
    }

    pub(crate) fn has_body_file(&self) -> bool {
        self.body.len > MAX_INLINE_BODY
    }

    /// Whether the body file of some revision at its `seq` is, or may be, its own.
    pub(crate) fn may_own_body_file(&self, revision: u64) -> bool {
        self.revision == revision && (self.is_lost() || self.has_body_file())
    }

    pub(crate) fn is_searchable(&self) -> bool {
        self.class != Class::UNSEARCHABLE
    }

    /// What its segment holds of its body.
    pub(crate) fn inline_span(&self) -> Span {
        if self.has_body_file() { Span::default() } else { self.body }
    }

    /// Its spans within its segment.
    pub(crate) fn spans(&self) -> [(Part, Span); 4] {
        [
            (Part::Keywords, self.keywords),
            (Part::Payload, self.envelope),
            (Part::Payload, self.inline_span()),
            (Part::Payload, self.text),
        ]
    }

    /// The length of what its owner reads to decide a hit: its text part, or else its body.
    pub(crate) fn content_len(&self) -> u64 {
        if self.has_text() { self.text.len } else { self.body.len }
    }

    pub(crate) fn download_len(&self) -> u64 {
        self.envelope.len + self.content_len()
    }

    /// Whether its text part, or else its body, is small enough for a hit to carry.
    pub(crate) fn has_small_content(&self) -> bool {
        self.content_len() <= MAX_INLINE_BODY
    }

    /// What a feed carries of a document, as does a search that asks for bodies.
    pub(crate) fn feed_len(&self) -> u64 {
        if self.has_small_content() { self.download_len() } else { self.envelope.len }
    }

    /// Tells it from other records that have had its position, and does not depend on where it
    /// lies. It is never 0.
    pub(crate) fn version(&self) -> u64 {
        static HASHER: LazyLock<blake3::Hasher> =
            LazyLock::new(|| blake3::Hasher::new_derive_key("lattice-peks 2 record version"));
        let mut hasher = HASHER.clone();
        hasher.update(self.id.as_bytes());
        hasher.update(&self.arrived.to_le_bytes());
        hasher.update(&self.envelope.sum.to_le_bytes());
        hasher.update(&self.body.sum.to_le_bytes());
        let mut bytes = [0; 8];
        hasher.finalize_xof().fill(&mut bytes);
        u64::from_le_bytes(bytes).max(1)
    }

    pub(crate) fn arrival(&self) -> Timestamp {
        moment(self.arrived)
    }
}

impl BorshSerialize for Entry {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        (self.seq, self.id, self.arrived, self.class, self.segment).serialize(writer)?;
        [self.keywords, self.envelope, self.body].serialize(writer)?;
        (self.kind as u8, self.rules).serialize(writer)?;
        // Few records need these, and a scan reads the entry of every record.
        let revision_flag = if self.is_replacement() { HAS_REVISION } else { 0 };
        let text_flag = if self.has_text() { HAS_TEXT } else { 0 };
        (revision_flag | text_flag).serialize(writer)?;
        if self.is_replacement() {
            self.revision.serialize(writer)?;
        }
        if self.has_text() {
            self.text.serialize(writer)?;
        }
        Ok(())
    }
}

/// A scan decodes an entry for every record, so its bytes are taken at once and not field by field.
impl BorshDeserialize for Entry {
    #[inline]
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let mut bytes = [0; BASE_LEN + 3];
        reader.read_exact(&mut bytes)?;
        let [base @ .., kind, rules, flags] = &bytes;
        let kind = RecordKind::from_number(*kind).ok_or(ErrorKind::InvalidData)?;
        let mut entry = Self { kind, rules: *rules, ..Self::from_base(base) };
        if flags & HAS_REVISION != 0 {
            entry.revision = u64::deserialize_reader(reader)?;
        }
        if flags & HAS_TEXT != 0 {
            entry.text = Span::deserialize_reader(reader)?;
        }
        Ok(entry)
    }
}

impl Class {
    /// Of a record whose keywords are lost. No suite has the number 0.
    pub(crate) const UNSEARCHABLE: Self = Self { suite: 0, month: 0 };

    pub(crate) fn new(suite: Suite, month: Option<Month>) -> Self {
        Self { suite: suite.number(), month: month.map_or(0, Month::number) }
    }

    pub(crate) fn index(self) -> Option<Index> {
        Suite::from_number(self.suite).ok()?.index()
    }
}

impl Ciphertext {
    pub(crate) fn new(index: Index, bytes: Vec<u8>) -> Result<Self, peks_record::Error> {
        let tag = Some((index.tag)(&bytes)?);
        Ok(Self { tag, sum: crc32fast::hash(&bytes), bytes, offset: 0 })
    }

    /// A record's keyword ciphertexts, as they were put.
    pub(crate) fn concat(ciphertexts: &[Self]) -> Vec<u8> {
        Vec::from_iter(ciphertexts.iter().map(|ciphertext| &ciphertext.bytes[..])).concat()
    }

    /// The offset and checksum of each.
    pub(crate) fn list(ciphertexts: &[Self]) -> Vec<u8> {
        let words = ciphertexts.iter().flat_map(|ciphertext| [ciphertext.offset, ciphertext.sum]);
        words.flat_map(u32::to_le_bytes).collect()
    }

    /// Reads a [list](Self::list).
    pub(crate) fn spans_in(list: &[u8], index: Index) -> Vec<Span> {
        let span = |&[offset, sum]: &[[u8; 4]; 2]| Span {
            offset: u32::from_le_bytes(offset),
            len: index.entry_len as u64,
            sum: u32::from_le_bytes(sum),
        };
        let (words, _) = list.as_chunks::<4>();
        let (pairs, _) = words.as_chunks::<2>();
        pairs.iter().map(span).collect()
    }
}

impl Span {
    /// Describes bytes that have no offset yet.
    pub(crate) fn of(part: Part, bytes: &[u8]) -> Self {
        Self { offset: 0, len: bytes.len() as u64, sum: part.checksum(bytes) }
    }

    pub(crate) fn end(self) -> u64 {
        u64::from(self.offset) + self.len
    }
}

/// A moment as the catalogue keeps it.
pub(crate) fn nanoseconds(moment: Timestamp) -> i64 {
    moment.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub(crate) fn moment(nanoseconds: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanoseconds.into()).expect("any i64 is in range")
}
