//! What a sender remembers of the logs that it has put.
//!
//! The store alone says what is stored. The ledger adds what the store cannot know: which of two
//! files that read alike is which log, and where each was cut into chunks. Logs are filed by their
//! first line, which neither renaming nor compression changes.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::Mark;

use crate::log::file::Identity;
use crate::log::sighting::Sighting;
use crate::{Error, checked};

const VERSION: u8 = 1;
/// The ledger is spread over this many files, so that a put reads and writes little of it.
const PAGES: u8 = 64;

/// One log that was put.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct KnownLog {
    /// Names this line of the ledger.
    pub(super) key: Mark,
    /// A hash of its first line, and of how that is read.
    pub(super) first_line: Mark,
    pub(super) claim: Claim,
    /// What its first chunk comes after.
    pub(super) origin: Mark,
    pub(super) seen: Sighting,
    /// Another log has since been seen under its path.
    pub(super) has_left_path: bool,
    /// Its chunks, but for a last fragment.
    pub(super) cuts: Vec<Cut>,
    /// For each destination, how many of those it is known to have been given.
    pub(super) given: Vec<(Mark, u64)>,
}

/// Which origin a log has taken. No other that begins with its first chunk may take the same.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Claim {
    /// The first of the origins of its folder and stem, and which of them it has.
    pub(super) family: Mark,
    pub(super) copy: u64,
    /// The length and a hash of its first chunk.
    pub(super) head_len: u32,
    pub(super) head: Mark,
}

/// A chunk's length, and enough of its mark to notice that the file has changed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(super) struct Cut {
    pub(super) len: u32,
    pub(super) mark: [u8; 8],
}

/// The logs that have one first line, indexed so that a thousand cost a thousand times one.
#[derive(Default)]
pub(super) struct Namesakes {
    pub(super) logs: Vec<KnownLog>,
    /// The logs of earlier runs that this one has not met.
    pub(super) unmet: BTreeSet<usize>,
    by_file_number: HashMap<u128, Vec<usize>>,
    pub(super) head_lens: BTreeSet<u32>,
    /// For a family and a head, the first copy that is free.
    pub(super) free_copies: HashMap<(Mark, Mark), u64>,
    pub(super) first_cuts: HashSet<Cut>,
    changed: BTreeSet<usize>,
}

impl Namesakes {
    /// Adds a log, or replaces the one at an index.
    pub(super) fn record(&mut self, index: Option<usize>, log: KnownLog) {
        if let Some(index) = index {
            self.unmet.remove(&index);
            if self.logs[index] == log {
                return;
            }
        }
        let index = self.insert(index, log);
        self.changed.insert(index);
    }

    /// The logs that a file was when they were last put, the latest first.
    pub(super) fn with_identity(&self, identity: &Identity) -> impl Iterator<Item = usize> {
        let indices = self.by_file_number.get(&identity.number).into_iter().flatten();
        indices.rev().copied().filter(|&index| self.logs[index].seen.identity.is(identity))
    }

    pub(super) fn note_left_path(&mut self, index: usize) {
        self.logs[index].has_left_path = true;
        self.changed.insert(index);
    }

    fn insert(&mut self, index: Option<usize>, log: KnownLog) -> usize {
        let index = index.unwrap_or(self.logs.len());
        let Claim { family, copy, head_len, head } = log.claim;
        let free = self.free_copies.entry((family, head)).or_default();
        *free = (*free).max(copy + 1);
        self.head_lens.insert(head_len);
        self.first_cuts.extend(log.cuts.first());
        self.by_file_number.entry(log.seen.identity.number).or_default().push(index);
        match self.logs.get_mut(index) {
            Some(old) => *old = log,
            None => self.logs.push(log),
        }
        index
    }
}

/// The part of the ledger that one put has needed.
pub(crate) struct Ledger {
    /// Without one, nothing outlasts the put.
    folder: Option<PathBuf>,
    pages: HashMap<u8, HashMap<Mark, Namesakes>>,
}

impl Ledger {
    pub(crate) fn new(state: Option<&Path>) -> Self {
        Self { folder: state.map(|state| state.join("logs")), pages: HashMap::new() }
    }

    pub(super) fn namesakes(&mut self, first_line: Mark) -> Result<&mut Namesakes, Error> {
        let number = first_line.prefix()[0] % PAGES;
        let page = match self.pages.entry(number) {
            Entry::Occupied(page) => page.into_mut(),
            Entry::Vacant(slot) => {
                let mut page = HashMap::<Mark, Namesakes>::new();
                let saved = self.folder.as_ref().map(|folder| read(folder, number)).transpose()?;
                for log in saved.unwrap_or_default() {
                    let namesakes = page.entry(log.first_line).or_default();
                    let index = namesakes.insert(None, log);
                    namesakes.unmet.insert(index);
                }
                slot.insert(page)
            }
        };
        Ok(page.entry(first_line).or_default())
    }

    /// Writes what has changed, beside whatever other puts have written meanwhile.
    pub(super) fn save(self) -> Result<(), Error> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let mut changes = BTreeMap::<u8, Vec<&KnownLog>>::new();
        for (&number, page) in &self.pages {
            for namesakes in page.values() {
                for &index in &namesakes.changed {
                    changes.entry(number).or_default().push(&namesakes.logs[index]);
                }
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        let _lock = checked::lock(folder)?;
        for (number, changed) in changes {
            let keys: HashSet<Mark> = changed.iter().map(|log| log.key).collect();
            let saved = read(folder, number)?;
            let logs = saved.iter().filter(|log| !keys.contains(&log.key)).chain(changed);
            checked::write(
                &page_path(folder, number),
                logs.map(|l| Ok(checked::encode(VERSION, l))),
            )?;
        }
        Ok(())
    }
}

/// A damaged line is left out. Its log is then found again by asking the store.
fn read(folder: &Path, page: u8) -> Result<Vec<KnownLog>, Error> {
    checked::read(VERSION, &page_path(folder, page))?.collect()
}

fn page_path(folder: &Path, page: u8) -> PathBuf {
    folder.join(format!("{page:02}"))
}
