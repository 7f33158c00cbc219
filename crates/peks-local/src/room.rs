//! Keeping room on the disk, so that records can be deleted when no more can be put.
//!
//! Puts stop while there is still room to compact. Other programs can take that room, so the store
//! also keeps a file in reserve, which it gives up to commit a deletion.

use std::io::Write;

use peks_record::{os_rng, rand_core::Rng};

use crate::Shared;
use crate::catalogue::Tx;
use crate::fault::{At, Fault, Result};
use crate::folder::len_of;
use crate::lock::Lock;

/// What puts leave free for the catalogue and its journal.
const MARGIN: u64 = 1 << 20;

impl Shared {
    /// Refuses to take in bytes that would leave too little room to compact the largest segment.
    pub(crate) fn require_headroom(&self, tx: &Tx<'_>, incoming: u64) -> Result<()> {
        // The new bytes count twice, since they may make that segment larger.
        let needed = tx.totals()?.largest_segment + 2 * incoming + self.limits.reserve_len + MARGIN;
        if self.free_len()? < needed {
            return Err(Fault::Full);
        }
        Ok(())
    }

    /// Makes the reserve again if it was given up, and there is room. The caller holds the writing
    /// lock.
    pub(crate) fn restore_reserve(&self) -> Result<()> {
        let path = self.folder.reserve();
        let len = self.limits.reserve_len;
        if len_of(&path)? >= len || self.free_len()? < 2 * len {
            return Ok(());
        }
        // Zeros would take no space on a file system that compresses.
        let mut bytes = vec![0; len as usize];
        os_rng().fill_bytes(&mut bytes);
        self.folder.remove(&path)?;
        self.folder.create_file(path.clone())?.write_all(&bytes).at(&path)
    }

    /// Does work that frees space. If the disk is too full for it, gives up the reserve and retries.
    pub(crate) fn with_room<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        match work() {
            Err(fault) if fault.may_be_full() => {
                let writing = self.folder.lock(Lock::Writing)?;
                // This frees the journal if it can. It goes first, or it could use up the reserve.
                let _: Result<()> = self.catalogue.empty_journal();
                self.folder.remove(&self.folder.reserve())?;
                drop(writing);
                work()
            }
            outcome => outcome,
        }
    }

    pub(crate) fn free_len(&self) -> Result<u64> {
        self.folder.disk.free_len(&self.folder.root).at(&self.folder.root)
    }
}
