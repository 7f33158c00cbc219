//! Comparing the files with the catalogue, to find what lies past its latest commit.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::catalogue::{Standing, Tx};
use crate::fault::{Fault, Result};
use crate::files::Files;
use crate::folder::{Folder, Name, Part, len_of};
use crate::ledger::{Label, Tombstone};

/// What the catalogue does not name.
#[derive(Default)]
pub(crate) struct Survey {
    /// Files that go on past their committed length, each with that length.
    pub(crate) tails: Vec<(PathBuf, u64)>,
    /// Whole segments, each with a file of labels.
    pub(crate) segments: BTreeSet<u64>,
    /// Files of segments that have no file of labels. No crash leaves those.
    pub(crate) unexplained: Vec<PathBuf>,
    /// The intact frames of the commit after the catalogue's latest.
    pub(crate) labels: Vec<Label>,
    pub(crate) tombstones: Vec<Tombstone>,
}

impl Survey {
    /// Fails if the files show more than the one unfinished commit that a crash can leave.
    pub(crate) fn new(tx: &Tx<'_>, folder: &Folder) -> Result<Self> {
        let mut survey = Self::default();
        let known: HashMap<_, _> = tx.segments()?.into_iter().map(|s| (s.number, s)).collect();
        let mut labels = Vec::new();
        for (path, name) in Folder::files_in(&folder.segments())? {
            let Name::Segment(number, part) = name else { continue };
            let committed = match known.get(&number) {
                Some(segment) if len_of(&path)? <= segment.len(part) => continue,
                Some(segment) => {
                    survey.tails.push((path, segment.len(part)));
                    segment.len(part)
                }
                None if folder.segment(number, Part::Labels).exists() => {
                    survey.segments.insert(number);
                    0
                }
                None => {
                    survey.unexplained.push(path);
                    continue;
                }
            };
            if part == Part::Labels {
                labels.extend(folder.read_labels(number, committed)?.into_iter().flatten());
            }
        }

        let totals = tx.totals()?;
        let next_commit = totals.commit + 1;
        let mut files = Files::new(folder);
        for label in labels {
            if label.commit == next_commit {
                survey.labels.push(label);
            } else if !is_superseded(tx, &mut files, &label)? {
                return Err(Fault::Behind);
            }
        }
        if len_of(&folder.tombstones())? > totals.tombstones_len {
            survey.tails.push((folder.tombstones(), totals.tombstones_len));
            let tombstones = folder.read_tombstones(totals.tombstones_len)?;
            if tombstones.iter().flatten().any(|tombstone| tombstone.commit != next_commit) {
                return Err(Fault::Behind);
            }
            survey.tombstones.extend(tombstones.into_iter().map_while(|tombstone| tombstone));
        }
        Ok(survey)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tails.is_empty() && self.segments.is_empty() && self.unexplained.is_empty()
    }
}

/// Whether nothing is lost with the bytes that a label describes: the record is known to be gone
/// or replaced, or the catalogue names another copy that is no worse.
pub(crate) fn is_superseded(tx: &Tx<'_>, files: &mut Files<'_>, label: &Label) -> Result<bool> {
    if label.is_filler() {
        return Ok(true);
    }
    let Label { inbox, entry, .. } = label;
    Ok(match tx.standing(*inbox, entry.id)? {
        None => false,
        Some(Standing::Gone(seq, _)) => seq >= entry.seq,
        Some(Standing::Stored(seq)) if seq != entry.seq => seq > entry.seq,
        Some(Standing::Stored(seq)) => {
            let current = tx.entry(*inbox, seq)?.ok_or(Fault::Corrupt)?;
            if current.revision != entry.revision {
                return Ok(current.revision > entry.revision);
            }
            current.segment != entry.segment
                && (files.is_intact(*inbox, &current)? || !files.is_intact(*inbox, entry)?)
        }
    })
}
