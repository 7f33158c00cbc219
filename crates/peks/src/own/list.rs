//! Listing an inbox as files.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_text::Query;

use super::chunks::{Chunk, Chunks, as_chunk};
use super::{Batches, File, Owner, SearchOptions};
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

impl Owner {
    /// Every file of the inbox.
    pub fn files(&self) -> Result<Files, Error> {
        let mut chunks = Chunks::new(self);
        let (documents, all) = sort_out(self.records(None, None), &mut chunks)?;
        chunks.complete(&all);
        let logs = chunks.assemble(all)?;
        listing(documents, logs, chunks)
    }

    /// The files of which some part arrived at or after a moment. A log comes whole.
    pub fn files_since(&self, since: Timestamp) -> Result<Files, Error> {
        self.files_among(self.records(None, Some(since)))
    }

    /// The files in which a query has a hit. A log comes whole.
    pub fn files_matching(&self, query: &Query, options: &SearchOptions) -> Result<Files, Error> {
        let options = SearchOptions { follow: false, ..options.clone() };
        self.files_among(self.search_with(query, &options)?)
    }

    fn files_among(&self, batches: Batches<'_>) -> Result<Files, Error> {
        let mut chunks = Chunks::new(self);
        let (documents, found) = sort_out(batches, &mut chunks)?;
        let mut logs = chunks.logs(found.iter().map(|(_, link)| link.root).collect())?;
        // Of a log that was rewritten, only some versions may hold what was found.
        let found: HashSet<_> = found.iter().map(|(record, _)| record.id()).collect();
        logs.retain(|log| log.parts.iter().any(|part| found.contains(&part.id())));
        listing(documents, logs, chunks)
    }
}

/// The records in which a search has hits: those that are files by themselves, and chunks of logs.
fn sort_out(
    batches: Batches<'_>,
    chunks: &mut Chunks<'_>,
) -> Result<(Vec<File>, Vec<Chunk>), Error> {
    let mut documents = Vec::new();
    let mut of_logs = Vec::new();
    let mut previous = None;
    for found in batches {
        for record in chunks.omissions.take_from(found?) {
            // The hits of one record come in a row.
            if previous.replace(record.clone()).is_some_and(|last| Arc::ptr_eq(&last, &record)) {
                continue;
            }
            match as_chunk(&record) {
                Some(chunk) => of_logs.push(chunk),
                None => documents.push(File::whole(record)),
            }
        }
    }
    Ok((documents, of_logs))
}

fn listing(mut files: Vec<File>, logs: Vec<File>, chunks: Chunks<'_>) -> Result<Files, Error> {
    files.extend(logs);
    let Chunks { owner, mut omissions, .. } = chunks;
    owner.annotate(&mut files, &mut omissions)?;
    Ok(Files { files, unreadable: omissions.unreadable, damaged: omissions.damaged })
}
