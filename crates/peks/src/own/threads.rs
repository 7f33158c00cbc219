//! Conversations. Mails are of one thread if a chain of Message-IDs joins them, as in notmuch. The
//! mail that an id stands for need not be in the inbox, and subjects do not count.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use peks_record::RecordId;
use peks_text::Query;

use super::omissions::Omissions;
use super::source::Source;
use super::{File, Owner, Record, SearchOptions};
use crate::Error;

/// A conversation in which a query has a hit. Anything but a mail is one by itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Thread {
    /// The id of the first of its mails to be stored. A query's `thread:` takes that of any.
    pub id: RecordId,
    /// All its mails, oldest first. For a log, it is the chunks that have hits.
    pub records: Vec<Arc<Record>>,
    /// Those of them that are hits, of which there is at least one.
    pub hits: Vec<Arc<Record>>,
}

/// Some threads, and what could not be read.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Threads {
    /// The one with the newest hit comes first.
    pub threads: Vec<Thread>,
    /// As for [`Found`](crate::Found): if there are any, the threads may be incomplete.
    pub unreadable: Vec<Error>,
    /// Likewise.
    pub damaged: Vec<RecordId>,
}

impl Thread {
    /// The latest of its hits.
    pub fn newest_hit(&self) -> &Record {
        &self.hits[self.hits.len() - 1]
    }
}

impl Threads {
    pub(super) fn append(&mut self, other: Self) {
        self.threads.extend(other.threads);
        self.threads.sort_by_cached_key(|thread| Reverse(thread.newest_hit().instant()));
        self.unreadable.extend(other.unreadable);
        self.damaged.extend(other.damaged);
    }
}

impl Owner {
    /// The threads in which a query has a hit. Of the options, it heeds `scan` and `since`.
    ///
    /// Without an index, this reads the header of every record.
    pub fn threads(&self, query: &Query, options: &SearchOptions) -> Result<Threads, Error> {
        threads_matching(self.source()?, query, options)
    }

    /// The mails of a file's thread, oldest first.
    pub fn thread(&self, file: &File) -> Result<crate::Files, Error> {
        let mut omissions = Omissions::default();
        let files = if file.first().facts().mail.is_some() {
            let records = file.source.thread_with(file.parts[0].clone(), &mut omissions)?;
            records.into_iter().map(|record| File::whole(&file.source, record)).collect()
        } else {
            vec![file.clone()]
        };
        Ok(crate::Files { files, unreadable: omissions.unreadable, damaged: omissions.damaged })
    }
}

pub(super) fn threads_matching(
    source: Arc<dyn Source>,
    query: &Query,
    options: &SearchOptions,
) -> Result<Threads, Error> {
    let mut omissions = Omissions::default();
    let hits = source.clone().matching(query, &options.for_whole_inbox(), &mut omissions)?;
    let mut threads = source.threads_of(hits, &mut omissions)?;
    // The sort that follows is stable, so among equals this puts the later one first.
    threads.reverse();
    let mut all = Threads::default();
    all.append(Threads { threads, unreadable: omissions.unreadable, damaged: omissions.damaged });
    Ok(all)
}

impl dyn Source {
    /// The records in the thread of the one whose id begins so.
    pub(super) fn thread_of(
        &self,
        id: &str,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        self.thread_with(Arc::new(self.record(id)?), omissions)
    }

    fn thread_with(
        &self,
        record: Arc<Record>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        Ok(self.threads_of(vec![record], omissions)?.remove(0).records)
    }

    /// The threads of some records, in the order of their first.
    fn threads_of(
        &self,
        hits: Vec<Arc<Record>>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Thread>, Error> {
        let has_links = hits.iter().any(|hit| links(hit).next().is_some());
        let mut records = if has_links { self.relatives(&hits, omissions)? } else { Vec::new() };
        records.extend(hits.iter().cloned());
        // A mail is there once, however many copies it has. The chunks of a log stay apart.
        let name = |record: &Record| (record.content_id(), record.link().map(|_| record.id()));
        let mut seen = HashSet::new();
        records.retain(|record| seen.insert(name(record)));

        let mut groups = Groups((0..records.len()).collect());
        let mut by_link = HashMap::new();
        let mut by_content = HashMap::new();
        for (number, record) in records.iter().enumerate() {
            groups.join(number, *by_content.entry(record.content_id()).or_insert(number));
            for link in links(record) {
                groups.join(number, *by_link.entry(link).or_insert(number));
            }
        }

        let mut threads = Vec::new();
        let mut thread_numbers = HashMap::new();
        for hit in &hits {
            let first = groups.first(by_content[&hit.content_id()]);
            thread_numbers.entry(first).or_insert_with(|| {
                threads.push(Thread {
                    id: records[first].id(),
                    records: Vec::new(),
                    hits: Vec::new(),
                });
                threads.len() - 1
            });
        }
        let hit_names: HashSet<_> = hits.iter().map(|hit| name(hit)).collect();
        for (number, record) in records.iter().enumerate() {
            if let Some(&thread) = thread_numbers.get(&groups.first(number)) {
                threads[thread].records.push(record.clone());
            }
        }
        for Thread { records, hits, .. } in &mut threads {
            records.sort_by_cached_key(|record| record.instant());
            hits.extend(records.iter().filter(|record| hit_names.contains(&name(record))).cloned());
        }
        Ok(threads)
    }
}

/// The Message-IDs that put a record in its thread.
pub(super) fn links(record: &Record) -> impl Iterator<Item = &str> {
    record.facts().mail.iter().flat_map(|mail| mail.links())
}

/// Disjoint sets of numbers. Each number leads to a lower one of its set, or is the lowest.
struct Groups(Vec<usize>);

impl Groups {
    fn first(&mut self, mut number: usize) -> usize {
        while self.0[number] != number {
            // Halving the path keeps all later walks short.
            self.0[number] = self.0[self.0[number]];
            number = self.0[number];
        }
        number
    }

    fn join(&mut self, one: usize, other: usize) {
        let one = self.first(one);
        let other = self.first(other);
        self.0[one.max(other)] = one.min(other);
    }
}
