//! Labels and tombstones: what the files themselves say of the records that came and went.
//!
//! Both are written and synced before the catalogue's commit, so they can rebuild it. They are
//! frames of one length in files of their own. Damage to one therefore spoils no other, and nothing
//! that a sender writes can pass for one.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::{InboxId, RecordId};

use crate::catalogue::{Fate, Inbox, Segment};
use crate::entry::{Entry, Span};
use crate::fault::{At, Result};
use crate::folder::{Folder, Part, if_found};

/// The commit of a frame that compaction, migration or repair wrote. No real commit has it.
pub(crate) const REWRITTEN: u64 = 0;

/// A value, padded with zeros to a fixed length, and then its CRC-32.
pub(crate) trait Frame: BorshSerialize + BorshDeserialize {
    /// With the checksum.
    const LEN: usize;

    fn encode(&self) -> Vec<u8> {
        let mut bytes = borsh::to_vec(self).expect("writing to memory cannot fail");
        let padded_len = Self::LEN - size_of::<u32>();
        assert!(bytes.len() <= padded_len, "a frame has room for its longest value");
        bytes.resize(padded_len, 0);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (value, sum) = bytes.split_last_chunk()?;
        if bytes.len() != Self::LEN || crc32fast::hash(value).to_le_bytes() != *sum {
            return None;
        }
        Self::deserialize(&mut &value[..]).ok()
    }

    /// Decodes a frame in which one bit may be flipped. At these lengths two valid frames differ in
    /// at least five bits, so the answer is unique.
    fn mend(bytes: &[u8]) -> Option<Self> {
        let with_flip = |bit: usize| {
            let mut bytes = bytes.to_vec();
            bytes[bit / 8] ^= 1 << (bit % 8);
            Self::decode(&bytes)
        };
        Self::decode(bytes).or_else(|| (0..bytes.len() * 8).find_map(with_flip))
    }
}

/// Says that a segment holds a record.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Label {
    pub(crate) commit: u64,
    pub(crate) inbox_id: InboxId,
    pub(crate) inbox: u64,
    /// On the disk its segment is 0: the file's name says which it is.
    pub(crate) entry: Entry,
}

/// Says that every record of an inbox that had an id, up to a `seq`, is gone. With the `seq`
/// 0 it retires an id that the inbox never had.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) struct Tombstone {
    pub(crate) commit: u64,
    pub(crate) inbox_id: InboxId,
    pub(crate) inbox: u64,
    pub(crate) id: RecordId,
    pub(crate) seq: u64,
    pub(crate) fate: Fate,
}

impl Frame for Label {
    const LEN: usize = 170;
}

impl Frame for Tombstone {
    const LEN: usize = 77;
}

impl Label {
    pub(crate) fn new(commit: u64, inbox: Inbox, entry: Entry) -> Self {
        Self {
            commit,
            inbox_id: inbox.id,
            inbox: inbox.number,
            entry: Entry { segment: 0, ..entry },
        }
    }

    /// Says that, up to a segment's lengths, whatever the labels before it leave out is garbage.
    pub(crate) fn filler(segment: &Segment) -> Self {
        let [keywords, envelope] =
            Part::DATA.map(|part| Span { len: segment.len(part), ..Span::default() });
        let nothing = Entry::lost(0, RecordId::from_bytes([0; RecordId::LEN]));
        Self::new(REWRITTEN, Inbox::none(), Entry { keywords, envelope, ..nothing })
    }

    pub(crate) fn is_filler(&self) -> bool {
        self.entry.seq == 0
    }

    pub(crate) fn in_segment(self, segment: u64) -> Self {
        Self { entry: Entry { segment, ..self.entry }, ..self }
    }
}

impl Tombstone {
    pub(crate) fn new(commit: u64, inbox: Inbox, id: RecordId, seq: u64, fate: Fate) -> Self {
        Self { commit, inbox_id: inbox.id, inbox: inbox.number, id, seq, fate }
    }
}

impl Folder {
    /// A segment's labels from an offset on, with `None` for each that is damaged.
    pub(crate) fn read_labels(&self, segment: u64, from: u64) -> Result<Vec<Option<Label>>> {
        let labels = read_frames(&self.segment(segment, Part::Labels), from, Label::decode)?;
        Ok(labels.into_iter().map(|label| Some(label?.in_segment(segment))).collect())
    }

    /// The labels that a segment has committed, with `None` for each that is damaged or missing.
    pub(crate) fn committed_labels(&self, segment: &Segment) -> Result<Vec<Option<Label>>> {
        let mut labels = self.read_labels(segment.number, 0)?;
        labels.resize(segment.len(Part::Labels) as usize / Label::LEN, None);
        Ok(labels)
    }

    /// The tombstones from an offset on, with `None` for each that is damaged.
    pub(crate) fn read_tombstones(&self, from: u64) -> Result<Vec<Option<Tombstone>>> {
        read_frames(&self.tombstones(), from, Tombstone::decode)
    }
}

/// The frames of a file from an offset on. A missing file has none.
pub(crate) fn read_frames<F: Frame>(
    path: &Path,
    from: u64,
    decode: fn(&[u8]) -> Option<F>,
) -> Result<Vec<Option<F>>> {
    let mut bytes = Vec::new();
    if let Some(mut file) = if_found(File::open(path)).at(path)? {
        file.seek(SeekFrom::Start(from)).and_then(|_| file.read_to_end(&mut bytes)).at(path)?;
    }
    Ok(bytes.chunks(F::LEN).map(decode).collect())
}
