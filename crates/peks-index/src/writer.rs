//! Changing an index. No change is seen, or survives a crash, until it is published.

use std::io;
use std::mem;

use tantivy::indexer::{IndexWriterOptions, UserOperation};
use tantivy::{IndexWriter, Term};

use crate::directory::SealedDirectory;
use crate::entry::{Content, Entry, Prepared, split};
use crate::error::{Error, Result};
use crate::merge::BySize;
use crate::schema::{FIELDS, Key};

/// How many bytes of docs may wait for tantivy's threads. Its own queue counts docs, not bytes.
const MAX_UNCOMMITTED_LEN: usize = 96 << 20;
/// How many bytes of a long record's docs go to one of those threads at a time.
const BATCH_LEN: usize = 1 << 20;
/// The memory in which all of the threads together gather postings.
const BULK_MEMORY: usize = 120 << 20;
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
    inner: IndexWriter,
    uncommitted_len: usize,
    unpublished_len: usize,
}

impl Writer {
    pub(crate) fn open(directory: SealedDirectory, workload: Workload) -> Result<Self> {
        let options = IndexWriterOptions::builder().num_merge_threads(1);
        let options = match workload {
            Workload::Small => options.build(),
            Workload::Bulk => {
                let threads = rayon::current_num_threads().min(MAX_THREADS);
                let options = options.num_worker_threads(threads);
                options.memory_budget_per_thread(BULK_MEMORY / threads).build()
            }
        };
        let open = || Ok(tantivy::Index::open(directory.clone())?.writer_with_options(options)?);
        let inner: IndexWriter = directory.check(open())?;
        inner.set_merge_policy(Box::new(BySize(directory.clone())));
        Ok(Self { directory, inner, uncommitted_len: 0, unpublished_len: 0 })
    }

    /// Adds records. Whatever stands at their positions must have been [removed](Self::remove).
    pub fn add(&mut self, prepared: Prepared) -> Result<()> {
        if self.uncommitted_len >= MAX_UNCOMMITTED_LEN {
            self.commit()?;
        }
        let Prepared { mut pieces, mut others, len } = prepared;
        pieces.append(&mut others);
        // One thread takes them all, so they stay side by side.
        let added = self.inner.run(pieces.into_iter().map(UserOperation::Add));
        self.directory.check(added.map_err(Error::from))?;
        self.uncommitted_len += len;
        self.unpublished_len += len;
        Ok(())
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
        self.inner.delete_term(Term::from_field_u64(FIELDS.position, position));
    }

    /// Removes the rows that have a key. They must be of records that are no documents.
    pub fn remove_rows_with(&mut self, key: &[u8]) {
        self.inner.delete_term(Key::Own(key).term());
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
        let Self { directory, inner, .. } = self;
        directory.check(inner.wait_merging_threads().map_err(Error::from))?;
        directory.publish(state)
    }

    /// Rewrites each segment that holds anything of a removed record, and publishes. The writer
    /// must have changed nothing, so that no other merge is under way.
    pub fn purge(mut self, state: &[u8]) -> Result<()> {
        self.inner.set_merge_policy(Box::new(tantivy::indexer::NoMergePolicy));
        let mut rewrite = || {
            let mut segments = self.inner.index().searchable_segment_metas()?;
            segments.retain(|segment| segment.has_deletes());
            // Tantivy keeps a segment's files for as long as anyone holds its description.
            let ids: Vec<_> = segments.into_iter().map(|segment| segment.id()).collect();
            for id in ids {
                self.inner.merge(&[id]).wait()?;
                self.inner.garbage_collect_files().wait()?;
                // Each is published alone, so that the disk needs room for only one copy.
                self.directory.publish(&self.directory.state())?;
            }
            self.inner.garbage_collect_files().wait()?;
            Ok(())
        };
        let rewritten = rewrite();
        self.directory.check(rewritten)?;
        self.directory.publish(state)
    }

    fn commit(&mut self) -> Result<()> {
        let committed = self.inner.commit();
        self.directory.check(committed.map_err(Error::from))?;
        self.uncommitted_len = 0;
        Ok(())
    }
}
