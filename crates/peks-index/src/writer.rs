//! Changing an index. No change is seen, or survives a crash, until it is published.

use std::io;
use std::mem;
use std::path::Path;

use tantivy::index::SegmentMeta;
use tantivy::indexer::{
    AddOperation, IndexWriterOptions, MergePolicy, NoMergePolicy, SegmentWriter, UserOperation,
};
use tantivy::{Directory, IndexWriter, TantivyDocument, Term};

use crate::directory::SealedDirectory;
use crate::entry::{Content, Entry};
use crate::error::{Error, Result};
use crate::merge::BySize;
use crate::prepare::{Prepared, split};
use crate::schema::{FIELDS, Key};

/// How many bytes of docs may wait for tantivy's threads. Its own queue counts docs, not bytes.
const MAX_UNCOMMITTED_LEN: usize = 96 << 20;
/// How many bytes of a long record's docs go to one of those threads at a time.
const BATCH_LEN: usize = 1 << 20;
/// The memory in which all of the threads together gather postings.
const BULK_MEMORY: usize = 120 << 20;
/// It only sets the first size of a table, which grows as needed.
const SMALL_MEMORY: usize = 64 << 10;
const MAX_THREADS: usize = 4;

/// How much is about to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// A few records, for which starting threads and clearing memory would take most of the time.
    Small,
    /// Any number of records.
    Bulk,
}

/// Why a record was not added.
#[derive(Debug)]
pub enum AddError {
    /// Its content could not be read, or is a malformed text part. Nothing of it is kept.
    Content(io::Error),
    /// The index failed.
    Index(Error),
}

/// Adds and removes records. After an [`Error`], it publishes nothing more.
pub struct Writer {
    directory: SealedDirectory,
    index: tantivy::Index,
    workload: Workload,
    /// Starting it takes longer than a search, so a small update that only adds does without.
    engine: Option<IndexWriter>,
    /// What has been added while there was no engine.
    held: Prepared,
    uncommitted_len: usize,
    unpublished_len: usize,
}

impl Writer {
    pub(crate) fn open(directory: SealedDirectory, workload: Workload) -> Result<Self> {
        let index =
            directory.check(tantivy::Index::open(directory.clone()).map_err(Error::from))?;
        let held = Prepared::default();
        Ok(Self {
            directory,
            index,
            workload,
            engine: None,
            held,
            uncommitted_len: 0,
            unpublished_len: 0,
        })
    }

    /// Adds records. Whatever stands at their positions must have been [removed](Self::remove).
    pub fn add(&mut self, prepared: Prepared) -> Result<()> {
        if self.uncommitted_len >= MAX_UNCOMMITTED_LEN {
            self.commit()?;
        }
        self.uncommitted_len += prepared.len;
        self.unpublished_len += prepared.len;
        let is_small = self.workload == Workload::Small && self.uncommitted_len < BATCH_LEN;
        if is_small && self.engine.is_none() {
            self.held.append(prepared);
            return Ok(());
        }
        self.with_engine(|engine| run(engine, prepared))
    }

    /// Adds a record of any size, as its content is read.
    pub fn add_streaming(
        &mut self,
        entry: &Entry<'_>,
        content: Content<'_>,
    ) -> Result<(), AddError> {
        let mut outcome = Ok(());
        let rest = split(entry, Some(content), &mut |prepared| {
            if prepared.len >= BATCH_LEN {
                let batch = mem::take(prepared);
                // After a failure the rest is only read, since a reader cannot be stopped from here.
                if outcome.is_ok() {
                    outcome = self.add(batch);
                }
            }
        });
        outcome.map_err(AddError::Index)?;
        match rest {
            Ok(rest) => self.add(rest).map_err(AddError::Index),
            Err(error) => {
                self.remove(entry.position);
                Err(AddError::Content(error))
            }
        }
    }

    /// Removes whatever has been added at a position.
    pub fn remove(&mut self, position: u64) {
        self.remove_docs_with(Term::from_field_u64(FIELDS.position, position));
    }

    /// Removes the rows that have a key. They must be of records that are no documents.
    pub fn remove_rows_with(&mut self, key: &[u8]) {
        self.remove_docs_with(Key::Own(key).term());
    }

    /// Whether so much has been added that publishing it now costs no more than going on.
    pub fn is_due(&self) -> bool {
        self.unpublished_len >= MAX_UNCOMMITTED_LEN
    }

    /// Makes the changes so far durable and visible, together with the caller's state.
    pub fn publish(&mut self, state: &[u8]) -> Result<()> {
        self.commit()?;
        self.unpublished_len = 0;
        self.directory.publish(state)
    }

    /// Publishes, having waited for the merges that are due.
    pub fn finish(mut self, state: &[u8]) -> Result<()> {
        // A merge may take long, or fail, and should not take much work with it.
        if self.unpublished_len >= BATCH_LEN {
            self.publish(state)?;
        } else {
            self.commit()?;
        }
        let segments = self.directory.check(self.segments())?;
        if self.engine.is_none() && !self.policy().compute_merge_candidates(&segments).is_empty() {
            // An engine looks for merges at each commit.
            self.with_engine(|engine| Ok(engine.commit().map(drop)?))?;
        }
        // Tantivy keeps a segment's files for as long as anyone holds its description.
        drop(segments);
        if let Some(engine) = self.engine.take() {
            self.directory.check(engine.wait_merging_threads().map_err(Error::from))?;
        }
        self.directory.publish(state)
    }

    /// Rewrites each segment that holds anything of a removed record, and publishes. The writer
    /// must have changed nothing, so that no other merge is under way.
    pub fn purge(mut self, state: &[u8]) -> Result<()> {
        let directory = self.directory.clone();
        let segments = directory.check(self.segments())?.into_iter();
        let ids: Vec<_> = segments.filter(SegmentMeta::has_deletes).map(|of| of.id()).collect();
        self.with_engine(|engine| {
            engine.set_merge_policy(Box::new(NoMergePolicy));
            for id in ids {
                engine.merge(&[id]).wait()?;
                engine.garbage_collect_files().wait()?;
                // Each is published alone, so that the disk needs room for only one copy.
                directory.publish(&directory.state())?;
            }
            engine.garbage_collect_files().wait()?;
            Ok(())
        })?;
        directory.publish(state)
    }

    fn remove_docs_with(&mut self, term: Term) {
        // Only starting the engine can fail, and publishing then fails in its turn.
        let _ = self.with_engine(|engine| {
            engine.delete_term(term);
            Ok(())
        });
    }

    fn commit(&mut self) -> Result<()> {
        self.uncommitted_len = 0;
        if self.engine.is_some() {
            return self.with_engine(|engine| Ok(engine.commit().map(drop)?));
        }
        let docs = mem::take(&mut self.held).into_docs();
        if docs.is_empty() {
            return Ok(());
        }
        self.directory.poison(self.add_segment(docs))
    }

    /// Writes a segment on this thread.
    fn add_segment(&self, docs: Vec<TantivyDocument>) -> Result<()> {
        let segment = self.index.new_segment();
        let mut writer = SegmentWriter::for_segment(SMALL_MEMORY, segment.clone())?;
        for (opstamp, document) in (0..).zip(docs) {
            writer.add_document(AddOperation { opstamp, document })?;
        }
        let written = self.index.new_segment_meta(segment.id(), writer.max_doc());
        writer.finalize()?;

        let mut contents = self.index.load_metas()?;
        contents.segments.push(written);
        let listed = serde_json::to_vec(&contents).expect("tantivy writes it so itself");
        Ok(self.index.directory().atomic_write(Path::new("meta.json"), &listed)?)
    }

    fn with_engine(&mut self, work: impl FnOnce(&mut IndexWriter) -> Result<()>) -> Result<()> {
        let outcome = self.engine().and_then(work);
        self.directory.poison(outcome)
    }

    fn engine(&mut self) -> Result<&mut IndexWriter> {
        if let Some(running) = self.engine.take() {
            return Ok(self.engine.insert(running));
        }
        let options = IndexWriterOptions::builder().num_merge_threads(1);
        let options = match self.workload {
            Workload::Small => options.build(),
            Workload::Bulk => {
                let threads = rayon::current_num_threads().min(MAX_THREADS);
                let options = options.num_worker_threads(threads);
                options.memory_budget_per_thread(BULK_MEMORY / threads).build()
            }
        };
        let mut engine = self.index.writer_with_options(options)?;
        engine.set_merge_policy(Box::new(self.policy()));
        run(&mut engine, mem::take(&mut self.held))?;
        Ok(self.engine.insert(engine))
    }

    fn policy(&self) -> BySize {
        BySize(self.directory.clone())
    }

    fn segments(&self) -> Result<Vec<SegmentMeta>> {
        Ok(self.index.searchable_segment_metas()?)
    }
}

/// Gives docs to one of the engine's threads, so that they stay side by side.
fn run(engine: &mut IndexWriter, prepared: Prepared) -> Result<()> {
    engine.run(prepared.into_docs().into_iter().map(UserOperation::Add))?;
    Ok(())
}
