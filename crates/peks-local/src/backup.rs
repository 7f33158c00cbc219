//! Copying a store. A backup is itself a store, and a restore is a backup of that.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use peks_store::Error;

use crate::catalogue::{Tx, new_identity};
use crate::fault::{At, Result};
use crate::folder::{BodyName, Folder, Name, Part, if_found};
use crate::lock::Lock;
use crate::{Check, LocalStore};

impl LocalStore {
    /// Copies the store, as it is at one moment, to a new or empty folder, and checks the copy.
    ///
    /// Puts and searches go on meanwhile. The copy refuses this store's cursors. It holds no
    /// bytes of a deleted or replaced record, unless the store has yet to be migrated.
    pub fn backup(&self, to: impl AsRef<Path>) -> Result<Check, Error> {
        let from = &self.0.folder;
        let to = Folder::new(to.as_ref(), from.disk.clone())?;
        // This keeps compaction from removing the files that the copied catalogue names.
        let maintenance = from.lock(Lock::Maintenance)?;
        if !to.create(|draft| self.0.catalogue.copy(draft, |tx| copy_files(tx, from, &to)))? {
            let root = to.root.display();
            return Err(Error::Invalid(format!("{root} already holds a store; name a new folder")));
        }
        drop(maintenance);
        let copy = Self::open_unmigrated(&to.root)?;
        // Compacting would migrate it, and a backup from before an upgrade is the way back.
        if !copy.0.catalogue.is_outdated()? {
            copy.compact()?;
        }
        copy.check()
    }

    /// Makes a store in a new or empty folder from a backup, and checks it.
    ///
    /// It refuses every cursor that was given out before, since records may since have been lost.
    pub fn restore(backup: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<Check, Error> {
        let check = Self::open_unmigrated(backup)?.backup(&to)?;
        Self::open(to)?;
        Ok(check)
    }
}

/// Gives the copy of a catalogue an identity of its own, and the files that it names.
fn copy_files(copy: &Tx<'_>, from: &Folder, to: &Folder) -> Result<()> {
    if copy.version()? == 1 {
        copy.v1_draw_identity()?;
        copy_every_file(from, to)?;
    } else {
        copy.edit_totals(|totals| totals.identity = new_identity())?;
        copy_committed(copy, from, to)?;
    }
    to.sync(&to.segments())?;
    to.sync(&to.bodies())
}

fn copy_committed(tx: &Tx<'_>, from: &Folder, to: &Folder) -> Result<()> {
    for segment in tx.segments()? {
        for part in Part::ALL {
            let source = from.segment(segment.number, part);
            copy_file(&source, segment.len(part), to, to.segment(segment.number, part))?;
        }
        for entry in tx.entries_of(&segment)?.iter().filter(|entry| entry.has_body_file()) {
            let name = BodyName::of(segment.inbox, entry);
            copy_file(&from.body(name), entry.body.len, to, to.body(name))?;
        }
    }
    // The tombstones go last, so that a repair can tell a finished backup by them.
    to.remove(&to.tombstones())?;
    copy_file(&from.tombstones(), tx.totals()?.tombstones_len, to, to.tombstones())
}

/// The lengths in a catalogue of version 1 have no checksum. Migrating the copy sorts it out.
fn copy_every_file(from: &Folder, to: &Folder) -> Result<()> {
    for subfolder in [from.segments(), from.bodies()] {
        for (source, name) in Folder::files_in(&subfolder)? {
            let target = match name {
                Name::Segment(number, part) => to.segment(number, part),
                Name::Body(name) => to.body(name),
                Name::Staged => continue,
            };
            copy_file(&source, u64::MAX, to, target)?;
        }
    }
    Ok(())
}

/// What is missing is left out, for the check of the copy to name.
fn copy_file(source: &Path, len: u64, to: &Folder, target: PathBuf) -> Result<()> {
    let Some(file) = if_found(File::open(source)).at(source)? else { return Ok(()) };
    let mut output = to.create_file(target)?;
    io::copy(&mut file.take(len), &mut output.file).and_then(|_| output.sync()).at(&output.path)
}
