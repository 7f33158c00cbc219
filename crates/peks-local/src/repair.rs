//! Rebuilding the catalogue from the store's other files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use peks_store::Error;

use crate::catalogue::{Catalogue, Salvage, VERSION};
use crate::disk::RealDisk;
use crate::fault::{At, Result};
use crate::files::Files;
use crate::folder::Folder;
use crate::gather::Gathered;
use crate::layout::Layout;
use crate::lock::Lock;
use crate::recover::Unfinished;
use crate::witness::Witness;
use crate::{Check, Limits, LocalStore, Shared};

/// What a [repair](LocalStore::repair) did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repair {
    /// The store after the repair.
    pub check: Check,
    /// What was recovered or set aside, in words.
    pub notes: Vec<String>,
}

impl LocalStore {
    /// Rebuilds a store's catalogue, whether that is lost, damaged or sound, and checks the store.
    ///
    /// Records keep their order and arrival, and what was deleted or has expired stays so. It keeps
    /// a copy of the old catalogue, and of any bytes that it cannot explain. Afterwards the store
    /// refuses every older cursor. It fails at once if the store is open, here or in another process.
    pub fn repair(folder: impl AsRef<Path>) -> Result<Repair, Error> {
        let folder = Folder::new(folder.as_ref(), Arc::new(RealDisk))?;
        let notes = repair(&folder)?;
        Ok(Repair { check: Self::open(&folder.root)?.check()?, notes })
    }
}

pub(crate) fn repair(folder: &Folder) -> Result<Vec<String>> {
    let root = folder.root.display();
    if folder.is_replica() {
        let advice = "stop its node and remove it, and the node fills it again";
        return Err(Error::Invalid(format!("{root} is a node's cache; {advice}")).into());
    }
    if !folder.segments().is_dir() && !folder.has_catalogue()? {
        return Err(Error::Invalid(format!("there is no store in {root}; check the path")).into());
    }
    let in_use = || {
        Error::Unavailable(format!(
            "the store in {root} is in use; stop its server, then repair it"
        ))
    };
    let _alone = folder.lock_if_free(Lock::Open)?.ok_or_else(in_use)?;
    let _writing = folder.lock(Lock::Writing)?;
    folder.create_subfolders()?;
    require_present_version(folder)?;

    // Merely opening the catalogue may shorten its journal, so the copy comes first.
    let kept = keep_catalogue(folder)?;
    // What an ordinary crash left is then not taken for unexplained bytes.
    let _: Result<u64> = Shared::open(folder.clone(), Limits::default())
        .and_then(|store| store.migrate().and_then(|()| store.recover(Unfinished::Adopt)));
    let mut notes = rebuild(folder)?;
    notes.extend(kept.map(|kept| {
        format!("the old catalogue is kept in {}, which may be removed", kept.display())
    }));
    Ok(notes)
}

/// Migrates a store of version 1, which has no labels, and refuses one of a later version.
fn require_present_version(folder: &Folder) -> Result<()> {
    if Witness::read(folder)?.is_some_and(|witness| witness.version == VERSION) {
        return Ok(());
    }
    let root = folder.root.display();
    let version = Catalogue::unchecked(folder.clone()).version().unwrap_or(None);
    let problem = match version {
        Some(1) if !folder.witness().exists() => {
            return Shared::open(folder.clone(), Limits::default())?.migrate();
        }
        Some(version) if version > VERSION => {
            format!("the store in {root} has format version {version}; upgrade peks to repair it")
        }
        _ if Witness::read(folder)?.is_some() => {
            format!("the store in {root} has a later format; upgrade peks to repair it")
        }
        // A backup gets its tombstones last, so they show that its other files are whole.
        _ if version == Some(VERSION)
            || folder.witness().exists()
            || folder.tombstones().exists() =>
        {
            return Ok(());
        }
        _ => format!(
            "the store in {root} is of format version 1 or an unfinished backup, so its files \
             cannot rebuild its catalogue; restore a backup elsewhere"
        ),
    };
    Err(Error::Broken(problem).into())
}

/// Copies the catalogue and its journal, if there are any, to a new folder.
fn keep_catalogue(folder: &Folder) -> Result<Option<PathBuf>> {
    let files = Vec::from_iter(folder.catalogue_files().into_iter().filter(|path| path.exists()));
    if files.is_empty() {
        return Ok(None);
    }
    let kept =
        folder.root.join(format!("replaced/{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ")));
    fs::create_dir_all(&kept).at(&kept)?;
    for file in files {
        let copy = kept.join(file.file_name().unwrap_or_default());
        fs::copy(&file, &copy)
            .and_then(|_| fs::File::options().write(true).open(&copy)?.sync_all())
            .at(&copy)?;
    }
    kept.ancestors().take(3).try_for_each(|made| folder.sync(made))?;
    Ok(Some(kept))
}

fn rebuild(folder: &Folder) -> Result<Vec<String>> {
    let salvage = Salvage::of(folder);
    let gathered = Gathered::new(folder, &salvage)?;
    let inventory = &gathered.inventory;
    let layout =
        Layout::new(inventory, folder, |inbox, seq| gathered.dead.contains(&(inbox, seq)))?;
    let draft = folder.draft(|path| {
        Catalogue::create(folder, path, |tx| {
            let mut files = Files::new(folder);
            inventory.enter(tx, &layout.segments, |_, entry| files.ciphertexts(entry))?;
            tx.edit_totals(|totals| totals.commit = gathered.commit).map(drop)
        })
    })?;

    // From here until the end, the files agree with neither catalogue.
    Witness::REPAIRING.write_durably(folder)?;
    let aside_len = layout.set_aside(folder)?;
    layout.write_ledgers(inventory, folder)?;
    folder.install_catalogue(&draft)?;
    Witness::after(gathered.commit).write_durably(folder)?;

    let inboxes = inventory.inboxes.values();
    let records: usize = inboxes.map(|holdings| holdings.entries.len()).sum();
    let readable: usize = salvage.runs.iter().map(|(_, entries)| entries.len()).sum();
    let gone = inventory.tombstones().count();
    let mut notes = vec![format!(
        "rebuilt the catalogue: it has {records} records, where {readable} could be read in the \
         old one, and remembers {gone} that were deleted or have expired"
    )];
    if !gathered.has_all_tombstones {
        notes.push(
            "some tombstones are lost; where the old catalogue also lacked them, deleted records \
             may be back, and must be deleted again"
                .into(),
        );
    }
    if aside_len > 0 {
        let aside = folder.aside();
        notes.push(format!("set aside {aside_len} unexplained bytes in {}", aside.display()));
    }
    Ok(notes)
}
