//! Keeping bytes that nothing explains, for the operator to judge. A check names them while they stay.

use std::fs;
use std::path::{Path, PathBuf};

use peks_record::{os_rng, rand_core::Rng};

use crate::fault::{At, Result};
use crate::folder::{Folder, list};

impl Folder {
    pub(crate) fn aside(&self) -> PathBuf {
        self.root.join("aside")
    }

    pub(crate) fn files_aside(&self) -> Result<Vec<PathBuf>> {
        list(&self.aside())
    }

    /// Sets a whole file aside, durably.
    pub(crate) fn move_aside(&self, path: &Path) -> Result<()> {
        // A replica's log has every record, and nobody checks a replica.
        if self.is_replica() {
            return self.remove(path);
        }
        let to = self.name_aside(path, &format!("{:08x}", os_rng().next_u32()))?;
        self.disk.rename(path, &to).at(&to)?;
        self.sync(&self.aside())?;
        self.sync(path.parent().unwrap_or(&self.root))
    }

    /// Sets aside, durably, bytes that lay at an offset of a file. Doing so again adds nothing.
    pub(crate) fn copy_aside(&self, path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
        if self.is_replica() {
            return Ok(());
        }
        let to = self.name_aside(path, &format!("from-{offset}.{:08x}", crc32fast::hash(bytes)))?;
        self.write_whole(&to, bytes)?;
        self.sync(&self.aside())
    }

    fn name_aside(&self, path: &Path, suffix: &str) -> Result<PathBuf> {
        fs::create_dir_all(self.aside()).at(&self.aside())?;
        self.sync(&self.root)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(self.aside().join(format!("{name}.{suffix}")))
    }
}
