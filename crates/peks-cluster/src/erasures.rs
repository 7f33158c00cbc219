//! The positions that a replicator still has to erase from its stream.
//!
//! Erasing takes a round of Raft for each, so it waits for the upkeep and holds up no search.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use peks_file::{Access, Output};
use peks_store::Error;

use crate::{decode, encode};

/// A folder with a file for each batch of changes, named by the position of its last.
pub(crate) struct Erasures(PathBuf);

impl Erasures {
    pub(crate) fn open(folder: PathBuf) -> Result<Self, Error> {
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        Ok(Self(folder))
    }

    pub(crate) fn add(&self, batch: u64, positions: &[u64]) -> Result<(), Error> {
        let path = self.0.join(batch.to_string());
        let mut file = Output::replace(&path, Access::Private).map_err(at(&path))?;
        file.write_all(&encode(&positions)).and_then(|()| file.commit()).map_err(at(&path))
    }

    /// Hands each position to `erase`, which says whether it was one to erase, and forgets each
    /// batch that is done. A damaged batch fails the call, once the others are done.
    pub(crate) fn drain(&self, erase: impl Fn(u64) -> Result<bool, Error>) -> Result<(), Error> {
        let mut batches = BTreeMap::new();
        for entry in fs::read_dir(&self.0).map_err(at(&self.0))? {
            let entry = entry.map_err(at(&self.0))?;
            // Any other file is still being written.
            if let Ok(batch) = entry.file_name().to_string_lossy().parse::<u64>() {
                batches.insert(batch, entry.path());
            }
        }
        let mut outcome = Ok(());
        // Oldest first: a replacement vouches for erasing what it replaced, and so must outlast it.
        for path in batches.into_values() {
            let positions = decode::<Vec<u64>>(&fs::read(&path).map_err(at(&path))?);
            let mut is_sound = positions.is_ok();
            for position in positions.unwrap_or_default() {
                is_sound &= erase(position)?;
            }
            if is_sound {
                fs::remove_file(&path).map_err(at(&path))?;
            } else {
                let advice = "is damaged; start this node on an empty folder";
                outcome = Err(Error::Broken(format!("{} {advice}", path.display())));
            }
        }
        outcome
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Unavailable(format!("{}: {error}", path.display()))
}
