//! Putting logs together from their chunks.
//!
//! Chunks with one root nearly always form a line. Two things branch it. A fragment has siblings,
//! which supersede it if they begin with its bytes. And a log that was rewritten after an unchanged
//! beginning forks into versions, which share that beginning.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use peks_seal::testimony::Merged;
use peks_seal::{Mark, Role};

use super::chunks::{Chunk, Chunks};
use super::{File, Record};
use crate::Error;

impl Chunks {
    /// Every version of the logs with these roots.
    pub(super) fn logs(&mut self, mut roots: Vec<Mark>) -> Result<Vec<File>, Error> {
        let mut seen = HashSet::new();
        roots.retain(|root| seen.insert(*root));
        self.ask(Role::Root, roots.iter().copied())?;
        self.assemble(roots.iter().flat_map(|root| self.get(Role::Root, *root)).cloned().collect())
    }

    /// The fragments of a log's first line that it supersedes. Each is the root of a log of its
    /// own, so [`logs`](Self::logs) does not meet them.
    pub(super) fn superseded_roots(&mut self, log: &File) -> Result<Vec<Arc<Record>>, Error> {
        let Some(link) = log.first().link().filter(|link| link.offset == 0) else {
            return Ok(Vec::new());
        };
        self.ask(Role::After, [link.after])?;
        let mut superseded = Vec::new();
        for (sibling, _) in self.get(Role::After, link.after).to_owned() {
            if self
                .successor(&sibling)?
                .is_some_and(|next| log.own.iter().any(|own| own.id() == next.id()))
            {
                superseded.push(sibling);
            }
        }
        Ok(superseded)
    }

    /// Makes files of chunks, each log's given in the order stored.
    pub(super) fn assemble(&mut self, mut chunks: Vec<Chunk>) -> Result<Vec<File>, Error> {
        // A chunk that a store repeats would otherwise fork its log.
        let mut seen = HashSet::new();
        chunks.retain(|(record, _)| seen.insert(record.id()));
        self.ask_siblings(chunks.iter().map(|(record, _)| &**record))?;
        let mut superseded = HashMap::<_, Vec<_>>::new();
        let mut logs = Vec::<Vec<Chunk>>::new();
        let mut positions = HashMap::new();
        // A tidy deletes the chunks that it has merged only afterwards.
        let mut covering = HashMap::new();
        for (record, _) in &chunks {
            let merged = record.merged_by(self.source.owner().key.inbox());
            covering.extend(
                merged.into_iter().flat_map(Merged::covered).map(|mark| (mark, record.id())),
            );
        }
        for (record, link) in chunks {
            if let Some(&merged) = covering.get(&record.metadata.draft.mark) {
                superseded.entry(merged).or_default().push(record);
                continue;
            }
            if let Some(successor) = self.successor(&record)? {
                superseded.entry(successor.id()).or_default().push(record);
                continue;
            }
            let position = *positions.entry(link.root).or_insert(logs.len());
            logs.resize_with(logs.len().max(position + 1), Vec::new);
            logs[position].push((record, link));
        }
        let mut files = Vec::new();
        for log in logs {
            let versions = into_versions(log);
            let mut users = HashMap::<_, usize>::new();
            for part in versions.iter().flat_map(|(_, parts)| parts) {
                *users.entry(part.id()).or_default() += 1;
            }
            files.extend(versions.into_iter().map(|(first_own, parts)| {
                let unshared = parts.iter().filter(|part| users[&part.id()] == 1);
                let fragments = unshared.clone().filter_map(|part| superseded.get(&part.id()));
                let own = unshared.chain(fragments.flatten()).cloned().collect();
                File::new(&self.source, parts[first_own].id(), parts, own)
            }));
        }
        self.note_expiry(&mut files)?;
        Ok(files)
    }

    /// Finds out why logs lack their beginnings. Retention removes the oldest chunks first, so
    /// if the one before the first that is left has expired, so have all before it.
    fn note_expiry(&self, logs: &mut [File]) -> Result<(), Error> {
        let inbox = self.source.owner().key.inbox();
        let headless = logs.iter_mut().filter_map(|log| {
            let link = *log.first().link().filter(|link| link.offset > 0)?;
            Some((link.after.id(inbox), (log, link.offset)))
        });
        let (predecessors, logs): (Vec<_>, Vec<_>) = headless.unzip();
        if predecessors.is_empty() {
            return Ok(());
        }
        let have_expired = self.source.have_expired(&predecessors)?;
        for ((log, start), has_expired) in logs.into_iter().zip(have_expired) {
            let has_expired_elsewhere = log.first().metadata.draft.history.after_expiry;
            if has_expired || has_expired_elsewhere {
                log.expired_len = start;
            }
        }
        Ok(())
    }
}

/// Arranges the chunks of one root. Each version comes with the position of its first chunk that
/// no earlier version has.
fn into_versions(mut chunks: Vec<Chunk>) -> Vec<(usize, Vec<Arc<Record>>)> {
    chunks.sort_by_key(|(_, link)| link.offset);
    let mut versions = Vec::<(usize, Vec<Arc<Record>>)>::new();
    // Where each chunk stands: its version, and how many parts that has up to and with it.
    let mut positions = HashMap::<Mark, (usize, usize)>::new();
    for (record, link) in chunks {
        let fork = |shared: Vec<Arc<Record>>, versions: &mut Vec<_>| {
            versions.push((shared.len(), shared));
            versions.len() - 1
        };
        let version = match positions.get(&link.after) {
            Some(&(version, len)) if versions[version].1.len() == len => version,
            // Another chunk already comes after its predecessor, so the log was rewritten here.
            Some(&(version, len)) => fork(versions[version].1[..len].to_vec(), &mut versions),
            // Its predecessor is missing, so it comes after a gap.
            None => {
                let ends_before = |(_, parts): &(usize, Vec<Arc<Record>>)| {
                    parts.last().is_some_and(|last| last.span().end <= link.offset)
                };
                let version = versions.iter().rposition(ends_before);
                version.unwrap_or_else(|| fork(Vec::new(), &mut versions))
            }
        };
        let mark = record.metadata.draft.mark;
        versions[version].1.push(record);
        positions.insert(mark, (version, versions[version].1.len()));
    }
    versions
}
