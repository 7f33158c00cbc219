//! The index of deterministic suites: for each tag, the records that hold it.

use borsh::{BorshDeserialize, BorshSerialize};

use super::Tx;
use super::schema::{POSTINGS, RUN_LEN, TAGS};
use crate::entry::{Ciphertext, Entry, Tag};
use crate::fault::Result;

#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct TagRow {
    /// What its postings are kept under.
    pub(crate) number: u64,
    /// Where its ciphertext was last written, so that later records of that segment can share it.
    pub(crate) segment: u64,
    pub(crate) offset: u32,
}

impl Tx<'_> {
    /// What an inbox knows of a tag, if a record holds it.
    pub(crate) fn tag(&self, inbox: u64, suite: u8, tag: Tag) -> Result<Option<TagRow>> {
        TAGS.get(self, (inbox, suite, tag))
    }

    /// The first record from `seq` on that holds the tag of this number.
    pub(crate) fn next_posting(&self, tag: u64, seq: u64) -> Result<Option<u64>> {
        let first_run = seq / RUN_LEN;
        POSTINGS.find(self, (tag, first_run)..=(tag, u64::MAX), |(_, run), mut bits| {
            if run == first_run {
                bits &= u64::MAX << (seq % RUN_LEN);
            }
            (bits != 0).then(|| run * RUN_LEN + u64::from(bits.trailing_zeros()))
        })
    }

    /// Indexes a record under the tags of its ciphertexts.
    pub(crate) fn add_tags(
        &self,
        inbox: u64,
        entry: &Entry,
        ciphertexts: &[Ciphertext],
    ) -> Result<()> {
        for ciphertext in ciphertexts {
            let Some(tag) = ciphertext.tag else { continue };
            let known = self.tag(inbox, entry.class.suite, tag)?;
            let number = match known {
                Some(row) => row.number,
                None => self.edit_totals(|totals| totals.tags += 1)?.tags,
            };
            let row = TagRow { number, segment: entry.segment, offset: ciphertext.offset };
            if known != Some(row) {
                TAGS.set(self, (inbox, entry.class.suite, tag), &row)?;
            }
            let key = (number, entry.seq / RUN_LEN);
            let bits = POSTINGS.get(self, key)?.unwrap_or(0);
            POSTINGS.set(self, key, &(bits | bit(entry)))?;
        }
        Ok(())
    }

    /// Records that compaction wrote a tag's ciphertext to a new segment.
    pub(crate) fn move_tag(&self, key: (u64, u8, Tag), segment: u64, offset: u32) -> Result<()> {
        let Some(row) = TAGS.get(self, key)? else { return Ok(()) };
        TAGS.set(self, key, &TagRow { segment, offset, ..row })
    }

    /// Takes a record out of the index, with the tags that no other record holds. Where its own
    /// tags are not known, it looks under every tag of the inbox.
    pub(crate) fn remove_tags(
        &self,
        inbox: u64,
        entry: &Entry,
        tags: Option<Vec<Tag>>,
    ) -> Result<()> {
        let suite = entry.class.suite;
        let tags = match tags {
            Some(tags) => tags,
            None => {
                let rows =
                    TAGS.all(self, (inbox, suite, [0; 32])..=(inbox, suite, [u8::MAX; 32]))?;
                rows.into_iter().map(|((.., tag), _)| tag).collect()
            }
        };
        for tag in tags {
            let Some(row) = self.tag(inbox, suite, tag)? else { continue };
            let key = (row.number, entry.seq / RUN_LEN);
            match POSTINGS.get(self, key)?.unwrap_or(0) & !bit(entry) {
                0 => POSTINGS.remove(self, key)?,
                bits => POSTINGS.set(self, key, &bits)?,
            }
            if self.next_posting(row.number, 0)?.is_none() {
                TAGS.remove(self, (inbox, suite, tag))?;
            }
        }
        Ok(())
    }
}

fn bit(entry: &Entry) -> u64 {
    1 << (entry.seq % RUN_LEN)
}
