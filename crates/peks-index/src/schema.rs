//! How records lie in tantivy. Its documents are called *docs* here, to tell them from ours.
//!
//! Every doc has its record's position. A doc plays one or two of these roles:
//!
//! | Role | Has | A mail or a file | A chunk of a log |
//! |---|---|---|---|
//! | row | the row, its keys, and the description's words | one doc is both | one doc, which is shared |
//! | unit | the words and date of what can be a hit | | a doc for each line |
//! | shared | words that count for all of the record's units | a doc for each 4 MiB of a long text | |
//! | piece | some of the content | a doc for each 256 KiB; up to 16 KiB lie with the row instead | the same |

use std::sync::LazyLock;

use tantivy::schema::{
    BytesOptions, FAST, Field, IndexRecordOption, NumericOptions, STORED, Schema,
    TextFieldIndexing, TextOptions,
};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{IndexSettings, Term};

use crate::directory::SealedDirectory;
use crate::error::Result;

pub(crate) const POSITION: &str = "position";
pub(crate) const ORDER: &str = "order";
pub(crate) const LINE: &str = "line";
/// In UTC if it is an [instant](Key::Instant), and otherwise as it was written.
pub(crate) const DATE: &str = "date";
/// Only rows have these two.
pub(crate) const ARRIVAL: &str = "arrival";
pub(crate) const VERSION: &str = "version";
/// The low and the high half of a content id. Only the rows of documents have them.
pub(crate) const CONTENT_ID: [&str; 2] = ["content low", "content high"];

/// Tantivy drops a term of more than 65,530 bytes.
const MAX_SOURCE_LEN: usize = 65_000;

pub(crate) static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

pub(crate) struct Fields {
    pub(crate) schema: Schema,
    words: Vec<Field>,
    /// The [`Key`]s, and apart from them those that many docs share. Every search looks several of
    /// those up, which in a small dictionary costs next to nothing.
    pub(crate) keys: Field,
    flags: Field,
    /// A row, a piece of content, or a row and then all of a small content.
    pub(crate) bytes: Field,
    pub(crate) position: Field,
    pub(crate) order: Field,
    pub(crate) line: Field,
    pub(crate) date: Field,
    pub(crate) arrival: Field,
    pub(crate) version: Field,
    pub(crate) content_id: [Field; 2],
}

impl Fields {
    fn new() -> Self {
        let mut schema = Schema::builder();
        let words = peks_text::Field::indexed().map(|field| {
            // The words come normalised, with spaces between. Tantivy leaves a gap in the positions
            // between two values, so each passage is a value of its own.
            let indexing = TextFieldIndexing::default()
                .set_tokenizer("whitespace")
                .set_index_option(IndexRecordOption::WithFreqsAndPositions)
                .set_fieldnorms(field == peks_text::Field::Text);
            let options = TextOptions::default().set_indexing_options(indexing);
            schema.add_text_field(&format!("{field:?}"), options)
        });
        Self {
            words: words.collect(),
            keys: schema.add_bytes_field("keys", BytesOptions::default().set_indexed()),
            flags: schema.add_bytes_field("flags", BytesOptions::default().set_indexed()),
            bytes: schema.add_bytes_field("bytes", STORED),
            position: schema.add_u64_field(POSITION, NumericOptions::from(FAST).set_indexed()),
            order: schema.add_u64_field(ORDER, FAST),
            line: schema.add_u64_field(LINE, FAST),
            date: schema.add_u64_field(DATE, FAST),
            arrival: schema.add_u64_field(ARRIVAL, FAST),
            version: schema.add_u64_field(VERSION, FAST),
            content_id: CONTENT_ID.map(|name| schema.add_u64_field(name, FAST)),
            schema: schema.build(),
        }
    }

    pub(crate) fn words(&self, field: peks_text::Field) -> Field {
        let at = peks_text::Field::indexed().position(|known| known == field);
        self.words[at.expect("only these fields have words")]
    }
}

/// What docs are found by, other than words.
#[derive(Clone, Copy)]
pub(crate) enum Key<'a> {
    Unit,
    Shared,
    /// A unit that is a whole document, and so is its row too.
    Whole,
    /// A unit that `date:` does not find.
    Undated,
    Unindexed,
    /// A unit whose words follow the first rules.
    FirstRules,
    /// A unit of a [provisional](crate::Document::is_provisional) record.
    Provisional,
    /// A unit whose date has an offset.
    Instant,
    /// A unit that `is:mail` finds, and one that `has:attachment` does.
    Mail,
    Attachment,
    Source(&'a str),
    /// The row of a mail with this Message-ID, and that of one which refers to it.
    MessageId(&'a str),
    Reference(&'a str),
    /// The row at a position.
    Row(u64),
    /// A piece of the content at a position, by its number.
    Piece(u64, u64),
    /// One of a row's [own keys](crate::Entry::keys).
    Own(&'a [u8]),
}

impl Key<'_> {
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        // Numbers are big-endian, so that neighbours share a prefix in the dictionary.
        match self {
            Self::Unit => vec![0],
            Self::Shared => vec![1],
            Self::Undated => vec![2],
            Self::Unindexed => vec![3],
            Self::Provisional => vec![4],
            Self::Source(name) => {
                [&[5], &name.as_bytes()[..name.len().min(MAX_SOURCE_LEN)]].concat()
            }
            Self::Row(position) => [&[6][..], &position.to_be_bytes()].concat(),
            Self::Piece(position, number) => {
                [&[7][..], &position.to_be_bytes(), &number.to_be_bytes()].concat()
            }
            Self::Own(key) => [&[8], key].concat(),
            Self::Whole => vec![9],
            Self::FirstRules => vec![10],
            Self::Instant => vec![11],
            Self::Mail => vec![12],
            Self::Attachment => vec![13],
            Self::MessageId(id) => [&[14][..], &short_hash(id)].concat(),
            Self::Reference(id) => [&[15][..], &short_hash(id)].concat(),
        }
    }

    pub(crate) fn field(self) -> Field {
        match self {
            Self::Unit
            | Self::Shared
            | Self::Whole
            | Self::Undated
            | Self::Unindexed
            | Self::FirstRules
            | Self::Instant
            | Self::Mail
            | Self::Attachment
            | Self::Provisional => FIELDS.flags,
            Self::Own([_]) | Self::Source(_) => FIELDS.flags,
            Self::Own(_) | Self::Row(_) | Self::Piece(..) => FIELDS.keys,
            Self::MessageId(_) | Self::Reference(_) => FIELDS.keys,
        }
    }

    pub(crate) fn term(self) -> Term {
        Term::from_field_bytes(self.field(), &self.to_bytes())
    }
}

/// Takes a quarter of the room of a Message-ID. Whoever would pass for another mail's need not break
/// it, as they can write that one itself.
fn short_hash(message_id: &str) -> [u8; 10] {
    let hash = blake3::derive_key("lattice-peks 2 index message id", message_id.as_bytes());
    std::array::from_fn(|i| hash[i])
}

/// Writes an empty index into an empty directory.
pub(crate) fn create_index(directory: &SealedDirectory) -> Result<()> {
    let settings = IndexSettings {
        docstore_compression: Compressor::Zstd(ZstdCompressor { compression_level: Some(6) }),
        // Every core is busy already while an index is built.
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    };
    tantivy::Index::create(directory.clone(), FIELDS.schema.clone(), settings)?;
    Ok(())
}
