//! Every operation that changes the disk, behind a trait so that tests can break it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Connection, Transaction};

pub(crate) trait Disk: Send + Sync {
    /// Makes an empty file where there is none.
    fn create(&self, path: &Path) -> io::Result<File>;
    /// Writes at the position of `file`, which is open on `path`.
    fn write(&self, path: &Path, file: &File, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, path: &Path, len: u64) -> io::Result<()>;
    /// Turns a range of a file into zeros, and gives its space back where the file system can.
    fn erase(&self, path: &Path, range: Range<u64>) -> io::Result<()>;
    /// How many more bytes the disk of a folder can take.
    fn free_len(&self, folder: &Path) -> io::Result<u64>;
    /// Makes a file's bytes and length durable, but not its name.
    fn sync(&self, path: &Path, file: &File) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Makes the names in a folder durable.
    fn sync_folder(&self, path: &Path) -> io::Result<()>;
    /// Sets how a new connection to the catalogue flushes.
    fn configure(&self, connection: &Connection) -> rusqlite::Result<()>;
    /// Commits in one atomic, durable step.
    fn commit(&self, transaction: Transaction<'_>) -> rusqlite::Result<()>;
}

/// The operating system's file system.
pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn create(&self, path: &Path) -> io::Result<File> {
        File::create_new(path)
    }

    fn write(&self, _: &Path, mut file: &File, bytes: &[u8]) -> io::Result<()> {
        file.write_all(bytes)
    }

    fn truncate(&self, path: &Path, len: u64) -> io::Result<()> {
        File::options().write(true).open(path)?.set_len(len)
    }

    fn erase(&self, path: &Path, range: Range<u64>) -> io::Result<()> {
        let mut file = File::options().write(true).open(path)?;
        let len = range.end.min(file.metadata()?.len()).saturating_sub(range.start);
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            if fallocate(&file, hole, range.start, len).is_ok() {
                return Ok(());
            }
        }
        file.seek(SeekFrom::Start(range.start))?;
        io::copy(&mut io::repeat(0).take(len), &mut file).map(drop)
    }

    #[cfg(unix)]
    fn free_len(&self, folder: &Path) -> io::Result<u64> {
        let disk = rustix::fs::statvfs(folder)?;
        // A file system with no fixed size says that it has no blocks.
        Ok(if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
    }

    /// Here only the reserve, and erasing in place, keep deletion working on a full disk.
    #[cfg(not(unix))]
    fn free_len(&self, _: &Path) -> io::Result<u64> {
        Ok(u64::MAX)
    }

    fn sync(&self, _: &Path, file: &File) -> io::Result<()> {
        file.sync_data()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        // Windows cannot open a folder as a file; NTFS journals names in order.
        if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
    }

    fn configure(&self, connection: &Connection) -> rusqlite::Result<()> {
        connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
    }

    fn commit(&self, transaction: Transaction<'_>) -> rusqlite::Result<()> {
        transaction.commit()
    }
}

/// A file that is being written through a [`Disk`].
pub(crate) struct Output {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) path: PathBuf,
    pub(crate) file: File,
}

impl Output {
    pub(crate) fn sync(&self) -> io::Result<()> {
        self.disk.sync(&self.path, &self.file)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.disk.write(&self.path, &self.file, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_real_disk_syncs_every_commit() {
        let connection = Connection::open_in_memory().unwrap();
        RealDisk.configure(&connection).unwrap();
        let level = connection.pragma_query_value(None, "synchronous", |row| row.get::<_, u8>(0));
        assert_eq!(level.unwrap(), 3);
    }
}
