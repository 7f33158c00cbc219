//! Listing an inbox as files.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_text::Query;

use super::chunks::{Chunk, Chunks, as_chunk};
use super::omissions::Omissions;
use super::source::Source;
use super::{File, Owner, Record, SearchOptions};
use crate::Error;

/// A list of files, and what could not be listed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Files {
    /// Mails and files in the order stored, then logs in the order begun. Of the files that have
    /// one name, the last is the version that its sender had last.
    pub files: Vec<File>,
    /// Why some records did not open. If there are any, the list may be incomplete.
    pub unreadable: Vec<Error>,
    /// Records that the store has lost to damage. If there are any, the list may be incomplete.
    pub damaged: Vec<RecordId>,
}

impl Files {
    /// Reads the notes that give the files their [states](File::state), and lists those of them that
    /// do not open or are damaged.
    pub fn read_states(&mut self) -> Result<(), Error> {
        let mut omissions = Omissions::default();
        self.files.first().map(|file| file.source.filing(&mut omissions)).transpose()?;
        self.unreadable.append(&mut omissions.unreadable);
        omissions.damaged.retain(|id| !self.damaged.contains(id));
        self.damaged.append(&mut omissions.damaged);
        Ok(())
    }
}

impl Owner {
    /// Every file of the inbox.
    pub fn files(&self) -> Result<Files, Error> {
        let mut chunks = Chunks::new(self.source()?);
        let records = chunks.source.documents(None, &mut chunks.omissions)?;
        files_with_all_logs(records, chunks)
    }

    /// Every log, and at least the newest few of the other files. An index gives no more of those,
    /// however many there are.
    pub fn newest_files(&self, limit: usize) -> Result<Files, Error> {
        let mut chunks = Chunks::new(self.source()?);
        let records = chunks.source.newest(limit, &mut chunks.omissions)?;
        files_with_all_logs(records, chunks)
    }

    /// The files of which some part arrived at or after a moment. A log comes whole.
    pub fn files_since(&self, since: Timestamp) -> Result<Files, Error> {
        let mut chunks = Chunks::new(self.source()?);
        let records = chunks.source.documents(Some(since), &mut chunks.omissions)?;
        files_among(records, chunks)
    }

    /// The files in which a query has a hit. A log comes whole. Of the options, it heeds `scan` and
    /// `since`.
    ///
    /// Reading one may show the store which it is. To read them all, use
    /// [`files_to_export`](Self::files_to_export).
    pub fn files_matching(&self, query: &Query, options: &SearchOptions) -> Result<Files, Error> {
        files_matching(self.source()?, query, options)
    }

    /// Like [`files_matching`](Self::files_matching), for files that will be read.
    ///
    /// Fetching just their bodies would give the query away. So a search through the index first
    /// fetches every body that the index lacks, within the
    /// [limit](crate::OwnerOptions::download_limit), and reading them then calls no server.
    pub fn files_to_export(&self, query: &Query, options: &SearchOptions) -> Result<Files, Error> {
        let source = self.source()?;
        source.hide_reading(options.since)?;
        files_matching(source, query, options)
    }
}

pub(super) fn files_matching(
    source: Arc<dyn Source>,
    query: &Query,
    options: &SearchOptions,
) -> Result<Files, Error> {
    let mut chunks = Chunks::new(source.clone());
    let records = source.matching(query, &options.for_whole_inbox(), &mut chunks.omissions)?;
    files_among(records, chunks)
}

/// The files of some records, among which is every chunk of the inbox.
fn files_with_all_logs(records: Vec<Arc<Record>>, mut chunks: Chunks) -> Result<Files, Error> {
    let (documents, all) = sort_out(records, &chunks);
    chunks.complete(&all);
    let logs = chunks.assemble(all)?;
    listing(documents, logs, chunks)
}

fn files_among(records: Vec<Arc<Record>>, mut chunks: Chunks) -> Result<Files, Error> {
    let (documents, found) = sort_out(records, &chunks);
    let mut logs = chunks.logs(found.iter().map(|(_, link)| link.root).collect())?;
    // Of a log that was rewritten, only some versions may hold what was found.
    let found: HashSet<_> = found.iter().map(|(record, _)| record.id()).collect();
    logs.retain(|log| log.parts.iter().chain(&log.own).any(|part| found.contains(&part.id())));
    listing(documents, logs, chunks)
}

/// The records that are files by themselves, and the chunks of logs.
fn sort_out(records: Vec<Arc<Record>>, chunks: &Chunks) -> (Vec<File>, Vec<Chunk>) {
    let mut documents = Vec::new();
    let mut of_logs = Vec::new();
    for record in records {
        match as_chunk(&record) {
            Some(chunk) => of_logs.push(chunk),
            None => documents.push(File::whole(&chunks.source, record)),
        }
    }
    (documents, of_logs)
}

fn listing(mut files: Vec<File>, logs: Vec<File>, chunks: Chunks) -> Result<Files, Error> {
    files.extend(logs);
    let Chunks { source, mut omissions, .. } = chunks;
    source.annotate(&mut files, &mut omissions)?;
    Ok(Files { files, unreadable: omissions.unreadable, damaged: omissions.damaged })
}
