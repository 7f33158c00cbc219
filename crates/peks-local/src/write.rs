//! The steps around every change to a store.

use std::sync::atomic::Ordering;

use crate::Shared;
use crate::catalogue::Tx;
use crate::fault::{Fault, Result};
use crate::lock::Lock;
use crate::recover::Unfinished;
use crate::witness::Witness;

impl Shared {
    /// Runs `change` alone among all threads and processes, and commits if it succeeds.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<T> {
        let _writing = self.folder.lock(Lock::Writing)?;
        self.write_locked(change)
    }

    /// The same, for a caller who holds the writing lock.
    pub(crate) fn write_locked<T>(&self, change: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<T> {
        let latest = self.prepare()?;
        // If this process dies now, a writer in another one learns from this that it must recover.
        Witness::writing_after(latest).write(&self.folder)?;
        match self.catalogue.commit(change) {
            Ok((value, commit)) => {
                // The commit stands. A witness that is behind only makes the next writer survey
                // the files.
                let _: Result<_> = Witness::after(commit).write(&self.folder);
                Ok(value)
            }
            // It was refused before it began, so there is nothing to clear away.
            Err(Fault::Full) => {
                let _: Result<_> = Witness::after(latest).write(&self.folder);
                Err(Fault::Full)
            }
            Err(fault) => {
                // The caller hears of the first failure. If this fails too, the next writer
                // recovers.
                let _: Result<u64> = self.recover(Unfinished::Discard);
                Err(fault)
            }
        }
    }

    /// Makes sure that the files hold just what the catalogue says, and gives its latest commit.
    fn prepare(&self) -> Result<u64> {
        self.migrate()?;
        let latest = || self.catalogue.read(|tx| Ok(tx.totals()?.commit));
        let commit = latest()?;
        if self.is_recovered.load(Ordering::Relaxed)
            && Witness::read(&self.folder)? == Some(Witness::after(commit))
        {
            return Ok(commit);
        }
        self.recover(Unfinished::Adopt)?;
        latest()
    }
}
