//! Making a store, and putting a new catalogue in place.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use peks_store::Error;

use crate::fault::{At, REPAIR, Result};
use crate::folder::{CATALOGUE, Folder, JOURNAL_SUFFIXES, len_of, list};
use crate::lock::Lock;

/// A catalogue that is still being made. SQLite adds suffixes to it.
const DRAFT: &str = "catalogue.draft";

impl Folder {
    /// Makes a store here, unless there is one, and says whether it did. `fill` writes the
    /// catalogue at the path that it is given; the store exists once that file is renamed.
    pub(crate) fn create(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<bool> {
        if self.has_catalogue()? {
            return Ok(false);
        }
        self.make_root()?;
        if let Err(fault) = self.check_vacant() {
            // Another process may have made a store since the first look.
            return if self.has_catalogue()? { Ok(false) } else { Err(fault) };
        }
        let _writing = self.lock(Lock::Writing)?;
        if self.has_catalogue()? {
            return Ok(false);
        }
        Lock::ALL.into_iter().try_for_each(|lock| self.lock_file(lock).map(drop))?;
        self.create_subfolders()?;
        self.install_catalogue(&self.draft(fill)?)?;
        Ok(true)
    }

    pub(crate) fn create_subfolders(&self) -> Result<()> {
        [self.segments(), self.bodies()]
            .iter()
            .try_for_each(|path| fs::create_dir_all(path).at(path))
    }

    /// Has `fill` write a catalogue under a passing name, and makes that durable.
    pub(crate) fn draft(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        for suffix in JOURNAL_SUFFIXES.into_iter().chain([""]) {
            self.remove(&self.root.join(format!("{DRAFT}{suffix}")))?;
        }
        let draft = self.root.join(DRAFT);
        fill(&draft)?;
        let file = File::options().write(true).open(&draft);
        file.and_then(|file| file.sync_data()).at(&draft)?;
        Ok(draft)
    }

    /// Nobody may have the old catalogue open, if there is one.
    pub(crate) fn install_catalogue(&self, draft: &Path) -> Result<()> {
        // SQLite would apply an old journal to the new file.
        for suffix in JOURNAL_SUFFIXES {
            self.remove(&self.root.join(format!("{CATALOGUE}{suffix}")))?;
        }
        self.sync(&self.root)?;
        self.disk.rename(draft, &self.catalogue()).at(draft)?;
        self.sync(&self.root)
    }

    fn make_root(&self) -> Result<()> {
        let missing = self.root.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(&self.root).at(&self.root)?;
        self.root.ancestors().skip(1).take(missing).try_for_each(|parent| self.sync(parent))
    }

    /// Refuses a folder without a catalogue that holds more than an unfinished, empty store.
    pub(crate) fn check_vacant(&self) -> Result<()> {
        let root = self.root.display();
        for path in list(&self.root)? {
            if !self.is_vacant(&path)? {
                let problem = if self.lock_path(Lock::Writing).exists() || self.witness().exists() {
                    format!("the store in {root} lacks its {CATALOGUE}; {REPAIR}")
                } else {
                    format!(
                        "{root} holds other files and no store; name a store or an empty folder"
                    )
                };
                return Err(Error::Broken(problem).into());
            }
        }
        Ok(())
    }

    fn is_vacant(&self, path: &Path) -> Result<bool> {
        if path == self.segments() || path == self.bodies() {
            return Ok(list(path)?.is_empty());
        }
        if path == self.tombstones() {
            return Ok(len_of(path)? == 0);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(matches!(&*name, "lost+found" | ".DS_Store" | "Thumbs.db" | "desktop.ini")
            || name.starts_with(DRAFT)
            || Lock::ALL.map(Lock::name).contains(&&*name))
    }
}
