//! The locks that exclude other threads and processes.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use backon::{BlockingRetryable, ConstantBuilder};

use crate::fault::{At, Result};
use crate::folder::Folder;

/// How often, and how far apart, a lock that is not worth a long wait is tried.
const RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(5)).with_max_times(100);

/// They are taken in this order.
#[derive(Clone, Copy)]
pub(crate) enum Lock {
    /// Shared by all who have the store open. A repair holds it alone.
    Open,
    /// Held to remove committed files, or to keep them from being removed.
    Maintenance,
    /// Held to change the catalogue, or any file that it may come to name.
    Writing,
}

impl Lock {
    pub(crate) const ALL: [Self; 3] = [Self::Open, Self::Maintenance, Self::Writing];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Open => "open.lock",
            Self::Maintenance => "maintenance.lock",
            Self::Writing => "writing.lock",
        }
    }
}

impl Folder {
    /// Waits for a lock, which lasts until the file is dropped.
    pub(crate) fn lock(&self, lock: Lock) -> Result<File> {
        let file = self.lock_file(lock)?;
        wait(|| file.lock()).at(&self.root)?;
        Ok(file)
    }

    pub(crate) fn lock_shared(&self, lock: Lock) -> Result<File> {
        let file = self.lock_file(lock)?;
        wait(|| file.lock_shared()).at(&self.root)?;
        Ok(file)
    }

    /// Takes a lock, unless another holds it for more than a moment. Even one that was just dropped
    /// may be held that long, by a child process that has yet to start its program.
    pub(crate) fn lock_if_free(&self, lock: Lock) -> Result<Option<File>> {
        let file = self.lock_file(lock)?;
        let outcome = (|| file.try_lock())
            .retry(RETRIES)
            .when(|error| matches!(error, TryLockError::WouldBlock))
            .call();
        Ok(is_taken(outcome).at(&self.root)?.then_some(file))
    }

    pub(crate) fn lock_file(&self, lock: Lock) -> Result<File> {
        let path = self.lock_path(lock);
        // Opening comes first, since it also works in a folder that cannot be written.
        File::open(&path).or_else(|_| File::create(&path)).at(&path)
    }

    pub(crate) fn lock_path(&self, lock: Lock) -> PathBuf {
        self.root.join(lock.name())
    }
}

/// Takes a lock, although signals interrupt the wait.
pub(crate) fn wait(lock: impl Fn() -> io::Result<()>) -> io::Result<()> {
    loop {
        match lock() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Whether an attempt to take a lock succeeded. That another holds it is no error.
pub(crate) fn is_taken(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
