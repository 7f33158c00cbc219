//! Letting the disk work on a large file while the rest of it is still being made.

use std::fs::File;

/// The disk is given this many bytes at a time.
const STEP: usize = 8 << 20;

/// Follows a file that is written from its start, and will be synced at its end.
///
/// A system keeps gigabytes in memory before it writes any, and the sync would then wait for all of
/// them. This is only a hint, and makes nothing durable.
#[derive(Debug, Default)]
pub struct WriteBehind {
    /// The bytes that the disk has not been given.
    waiting: usize,
}

impl WriteBehind {
    /// Says that `len` more bytes have been written.
    pub fn wrote(&mut self, file: &File, len: usize) {
        self.waiting += len;
        if self.waiting >= STEP {
            start_writing(file);
            self.waiting = 0;
        }
    }
}

/// On this advice Linux starts to write what is dirty, without waiting, and frees what it has
/// written before. So a large file does not push all else out of the cache either.
#[cfg(target_os = "linux")]
fn start_writing(file: &File) {
    let _refused_by_a_pipe = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start_writing(_: &File) {}
