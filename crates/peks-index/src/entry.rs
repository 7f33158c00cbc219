//! What the index is given of a record.

use std::io::Read;

use peks_text::{Description, Facts};

/// What the index keeps of one record.
#[derive(Debug, Default)]
pub struct Entry<'a> {
    /// Where the record stands in its inbox.
    pub position: u64,
    /// Sorted by this and then by position, records are in the order stored.
    pub order: u64,
    /// What tells this record from another at that position.
    pub version: u64,
    /// When it arrived, in nanoseconds since 1970.
    pub arrival: u64,
    /// Whatever the caller wants to know of it.
    pub row: Vec<u8>,
    /// What the row can be [found by](crate::Snapshot::rows_with). A key of one byte is a flag, which
    /// is found sooner. No longer key may begin as a flag does.
    pub keys: Vec<Vec<u8>>,
    /// Present if queries can find it.
    pub document: Option<Document<'a>>,
}

/// A record that queries can find.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    /// What its sender knew beforehand.
    pub description: &'a Description,
    /// What its sender learned from its body.
    pub facts: &'a Facts,
    /// What it has in common with its copies, or with the other chunks of its log.
    pub content_id: u128,
    /// Whether another record may hide its hits, so that the caller must
    /// [look at them](crate::Matches::provisional) before it counts.
    pub is_provisional: bool,
}

/// A document's bytes, which the index keeps and takes its words from.
pub struct Content<'a> {
    /// What they are.
    pub form: Form,
    /// It is read to its end.
    pub reader: &'a mut dyn Read,
}

/// What a document's content is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Form {
    /// Its body, as it was put.
    Body,
    /// Its text part.
    Text,
}
