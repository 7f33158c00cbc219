//! The number of the catalogue's latest commit, kept outside the catalogue.
//!
//! When SQLite finds a damaged frame in its journal, it drops that commit and all later ones without
//! a word. The witness shows that. It is written after each commit and not synced, so it may be
//! behind the catalogue, and is ahead only if the catalogue has lost something.

use std::fs::{self, File};
use std::io::Write;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::catalogue::VERSION;
use crate::fault::{At, Result};
use crate::folder::{Folder, if_found};
use crate::ledger::Frame;

#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Witness {
    pub(crate) version: i32,
    pub(crate) commit: u64,
    /// Whether a writer has begun the next commit. If it died, the next writer must clear up.
    is_writing: bool,
}

impl Frame for Witness {
    const LEN: usize = 17;
}

impl Witness {
    /// Is ahead of every catalogue, so that a store whose repair was cut short stays shut.
    pub(crate) const REPAIRING: Self = Self::after(u64::MAX);

    pub(crate) const fn after(commit: u64) -> Self {
        Self { version: VERSION, commit, is_writing: false }
    }

    pub(crate) fn writing_after(commit: u64) -> Self {
        Self { is_writing: true, ..Self::after(commit) }
    }

    /// Gives `None` if it is missing or damaged. The labels and tombstones then testify alone.
    pub(crate) fn read(folder: &Folder) -> Result<Option<Self>> {
        let path = folder.witness();
        let bytes = if_found(fs::read(&path)).at(&path)?.unwrap_or_default();
        Ok(bytes.get(..Self::LEN).and_then(Self::decode))
    }

    /// Overwrites it in place, which takes no new space.
    pub(crate) fn write(self, folder: &Folder) -> Result<File> {
        let path = folder.witness();
        let mut file =
            File::options().write(true).create(true).truncate(false).open(&path).at(&path)?;
        file.write_all(&self.encode()).at(&path)?;
        Ok(file)
    }

    pub(crate) fn write_durably(self, folder: &Folder) -> Result<()> {
        self.write(folder)?.sync_data().at(&folder.witness())?;
        folder.sync(&folder.root)
    }
}
