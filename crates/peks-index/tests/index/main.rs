//! The index against the obvious search: running each query on each document.

mod exact;
mod files;

use std::collections::BTreeSet;

use peks_index::{Content, Document, Entry, Form, Index, Snapshot, Workload, Writer};
use peks_text::{Date, Description, Facts, Format, Query};
use rand_chacha::ChaCha20Rng;
use rand_core::SeedableRng;
use tempfile::TempDir;

/// A record, as the obvious search sees it.
struct Record {
    position: u64,
    description: Description,
    facts: Facts,
    body: Vec<u8>,
}

/// The position of a hit's record, and its line.
type Hit = (u64, u64);

impl Record {
    fn new(position: u64, format: Format, body: impl Into<Vec<u8>>) -> Self {
        let date = Date::new(2026, 3, 10, 9, 0, 0).unwrap();
        Self::described(position, Description::new(format, "sample", date), body)
    }

    fn described(position: u64, description: Description, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        let facts = peks_text::index(&description, &body[..]).unwrap().facts;
        Self { position, description, facts, body }
    }

    fn add_to(&self, writer: &mut Writer) {
        let document = Document {
            description: &self.description,
            facts: &self.facts,
            content_id: self.position.into(),
            is_provisional: false,
        };
        let row = self.position.to_string().into_bytes();
        let entry =
            Entry { position: self.position, row, document: Some(document), ..Entry::default() };
        let content = Content { form: Form::Body, reader: &mut &self.body[..] };
        writer.add_streaming(&entry, content).unwrap();
    }

    fn hits(&self, query: &Query) -> impl Iterator<Item = Hit> + use<'_> {
        let hits = query.hits(&self.description, &self.facts, &self.body[..]).unwrap();
        hits.into_iter().map(|hit| (self.position, hit.line.unwrap_or(0)))
    }
}

/// An index in a temporary folder.
struct Desk {
    index: Index,
    rng: ChaCha20Rng,
    folder: TempDir,
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let index = Index::new(folder.path(), &[7; 32], b"store");
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        index.lock(|| {}).unwrap().clear(b"", &mut rng).unwrap();
        Self { index, rng, folder }
    }

    fn with(records: &[Record]) -> Self {
        let mut desk = Self::new();
        desk.update(|writer| records.iter().for_each(|record| record.add_to(writer)));
        desk
    }

    fn update(&mut self, change: impl FnOnce(&mut Writer)) {
        let lock = self.index.lock(|| {}).unwrap();
        let mut writer = lock.writer(Workload::Small, &mut self.rng).unwrap();
        change(&mut writer);
        writer.finish(b"").unwrap();
    }

    fn purge(&mut self) {
        let lock = self.index.lock(|| {}).unwrap();
        lock.writer(Workload::Small, &mut self.rng).unwrap().purge(b"").unwrap();
    }

    fn snapshot(&self) -> Snapshot {
        self.index.snapshot().unwrap().unwrap()
    }
}

fn hits(snapshot: &Snapshot, query: &Query) -> Result<BTreeSet<Hit>, peks_index::Error> {
    let mut hits = BTreeSet::new();
    for matched in snapshot.find(query, &Default::default())?.all()? {
        let row = snapshot.row_of(&matched)?.unwrap();
        assert_eq!(row.bytes, matched.position.to_string().into_bytes());
        hits.extend(matched.lines.iter().map(|&line| (matched.position, line)));
    }
    Ok(hits)
}

fn content(snapshot: &Snapshot, position: u64) -> Result<Vec<u8>, peks_index::Error> {
    let mut content = Vec::new();
    for number in 0.. {
        let (piece, is_last) = snapshot.piece(position, number)?.unwrap();
        content.extend(piece);
        if is_last {
            break;
        }
    }
    Ok(content)
}

/// Checks a query against the obvious search, and gives the number of its hits.
#[track_caller]
fn check(snapshot: &Snapshot, records: &[Record], text: &str) -> usize {
    let query = Query::parse(text).unwrap();
    let expected: BTreeSet<_> = records.iter().flat_map(|record| record.hits(&query)).collect();
    assert_eq!(hits(snapshot, &query).unwrap(), expected, "{text:.100}");
    expected.len()
}
