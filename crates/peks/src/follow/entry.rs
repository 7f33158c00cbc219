//! An entry of a spool: a sealed record, and the checkpoint after its lines.
//!
//! They are one file, so they reach the disk together. Each has a checksum of its own, so damage
//! to one does not cost the other.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_record::RecordReader;
use peks_text::{Date, Description, Encoding};

use super::journal::Piece;
use crate::log::chain::{Chain, FirstChain};
use crate::log::file::{Identity, is_unset, modified, moment};
use crate::log::sighting::{Sighting, StoredPath};
use crate::{Error, checked};

/// The version of every file of a spool.
pub(super) const VERSION: u8 = 2;
const RECORD_MAGIC: &[u8] = b"\x89PEKSREC";

/// What a follower needs to go on after a restart.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct Checkpoint {
    /// The number of its entry.
    pub(super) number: u64,
    pub(super) chain: Chain,
    pub(super) encoding: Encoding,
    pub(super) generations: Generations,
    /// The journal goes back to the log's first chunk. A spool of version 1 had no journal.
    pub(super) has_whole_journal: bool,
    /// Where it stands in systemd's journal, if it follows that.
    pub(super) cursor: Option<String>,
}

/// The files that the log has been, as far as they may still give lines.
#[derive(Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Generations {
    /// Oldest first.
    pub(super) open: Vec<Generation>,
    pub(super) next_serial: u64,
    /// The files that were named like its rotations when it was last looked at. None of them can
    /// be a generation that came later.
    pub(super) earlier: Vec<Identity>,
}

#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Generation {
    /// Names it in the journal.
    pub(super) serial: u64,
    pub(super) seen: Sighting,
}

impl Checkpoint {
    pub(super) fn new(chain: Chain, encoding: Encoding, generations: Generations) -> Self {
        Self { number: 0, chain, encoding, generations, has_whole_journal: true, cursor: None }
    }

    /// Describes a chunk that is read now. Until the clock is set, the latest time known is nearer.
    pub(super) fn describe(&self, log: &Description) -> Description {
        let now = moment(SystemTime::now());
        let known = self.generations.open.iter().map(|open| open.seen.modified).max();
        let read = known.filter(|_| is_unset(now)).unwrap_or(now);
        let read = Timestamp::from_nanosecond(read.into()).unwrap_or_default();
        read_at(log, Date::at(read, 0), self.encoding)
    }
}

/// Describes a chunk that was read at a time in UTC.
pub(super) fn read_at(log: &Description, time: Date, encoding: Encoding) -> Description {
    let mut chunk = log.clone();
    chunk.date = time;
    chunk.offset = Some(0);
    chunk.encoding = encoding;
    chunk
}

/// The first line of an entry.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Head {
    pub(super) checkpoint: Checkpoint,
    /// Where in a followed file the record's lines came from.
    pub(super) piece: Option<Piece>,
    pub(super) has_record: bool,
}

/// What is intact of an entry.
pub(super) struct Entry {
    pub(super) head: Option<Head>,
    pub(super) record: Option<Vec<u8>>,
}

impl Entry {
    pub(super) fn encode(head: &Head, record: &[u8]) -> Vec<u8> {
        [checked::encode(VERSION, head).as_bytes(), record].concat()
    }

    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(Error::file(path))?;
        let head = match bytes.split_first() {
            Some((1, rest)) => head_of_version_1(rest, path),
            _ => {
                let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
                checked::decode(VERSION, line).map_err(Error::content(path))?
            }
        };
        // The line before the record may be damaged, so the record is found by its magic number.
        let start = bytes.windows(RECORD_MAGIC.len()).position(|window| window == RECORD_MAGIC);
        let record = start.map(|start| &bytes[start..]).filter(|record| is_intact(record));
        Ok(Self { head, record: record.map(Vec::from) })
    }

    /// Whether it may have held lines that it no longer gives.
    pub(super) fn has_lost_record(&self) -> bool {
        self.record.is_none() && self.head.as_ref().is_none_or(|head| head.has_record)
    }
}

fn is_intact(mut record: &[u8]) -> bool {
    RecordReader::new(&mut record).and_then(RecordReader::finish).is_ok() && record.is_empty()
}

/// Version 1 knew neither the path of a file nor its times. The entry was written just after the
/// files were read, so its own time stands in for theirs.
fn head_of_version_1(mut bytes: &[u8], path: &Path) -> Option<Head> {
    type Position = ((u64, u128), u64, [u8; 32]);
    let fields = <(u64, FirstChain, Encoding, Vec<Position>, u32)>::deserialize(&mut bytes);
    let (number, chain, encoding, positions, record_len) = fields.ok()?;
    let modified = modified(&path.metadata().ok()?);
    let generation = |(((device, number), offset, witness), serial): (Position, u64)| {
        let identity = Identity { device, number, born: None };
        let seen = Sighting { identity, path: StoredPath::default(), modified, offset, witness };
        Generation { serial, seen }
    };
    let open: Vec<_> = positions.into_iter().zip(0..).map(generation).collect();
    let generations = Generations { next_serial: open.len() as u64, open, earlier: Vec::new() };
    let checkpoint = Checkpoint {
        number,
        has_whole_journal: false,
        ..Checkpoint::new(chain.into(), encoding, generations)
    };
    (bytes.len() as u64 == u64::from(record_len)).then_some(Head {
        checkpoint,
        piece: None,
        has_record: record_len > 0,
    })
}
