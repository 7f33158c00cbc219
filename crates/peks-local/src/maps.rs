//! Memory maps of the segments' keyword ciphertexts.
//!
//! Mapping a cached page costs a third of what reading it does, so a server keeps its maps.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::{Mmap, MmapOptions};

use crate::fault::{At, Result};
use crate::folder::{Folder, Part, if_found};

/// A quarter of the maps that Linux allows a process.
const MAX_KEPT: usize = 16_384;

/// The maps that are kept, by segment number, or `None` if none is to be.
#[derive(Default)]
pub(crate) struct Maps(Mutex<Option<HashMap<u64, Kept>>>);

/// A map that is counted in [`KEPT_LEN`].
struct Kept(Arc<Mmap>);

/// How much of the address space the kept maps of all stores in this process take.
static KEPT_LEN: AtomicUsize = AtomicUsize::new(0);

impl Maps {
    pub(crate) fn start_keeping(&self) {
        self.lock().get_or_insert_default();
    }

    /// Lets go of every map.
    fn release(&self) {
        let _unmapped_without_the_lock = self.lock().as_mut().map(std::mem::take);
    }

    /// Windows will neither shorten nor remove a file that is mapped.
    pub(crate) fn release_on_windows(&self) {
        if cfg!(windows) {
            self.release();
        }
    }

    /// Lets go of the maps of segments that are gone, since those hold their disk space.
    pub(crate) fn release_removed(&self, folder: &Folder) {
        let kept: Vec<u64> = self.lock().iter().flat_map(|kept| kept.keys().copied()).collect();
        for segment in kept.into_iter().filter(|&n| !folder.segment(n, Part::Keywords).exists()) {
            let _unmapped_without_the_lock = self.lock().as_mut().map(|kept| kept.remove(&segment));
        }
    }

    /// Maps as much as there is of a segment up to the end of a range, and perhaps more. Where it
    /// gives `None`, the records must be read one by one.
    pub(crate) fn get(
        &self,
        folder: &Folder,
        segment: u64,
        wanted: Range<u64>,
    ) -> Result<Option<Arc<Mmap>>> {
        let path = folder.segment(segment, Part::Keywords);
        let Some(file) = if_found(File::open(&path)).at(&path)? else { return Ok(None) };
        // Touching a page past the end of a truncated file would raise SIGBUS.
        let file_len = file.metadata().at(&path)?.len() as usize;
        let len = file_len.min(wanted.end as usize);
        let kept = self.lock().as_ref().and_then(|kept| Some(kept.get(&segment)?.0.clone()));
        if let Some(map) = kept.filter(|map| (len..=file_len).contains(&map.len())) {
            return Ok(Some(map));
        }
        let Some(map) = self.with_space(|| map(&file, len)).map(Arc::new) else { return Ok(None) };
        if self.lock().is_some() && !is_readable(&map, wanted.start as usize) {
            return Ok(None);
        }
        let _replaced = match &mut *self.lock() {
            // Compaction unlinks before it releases, so a segment that is gone is never kept.
            Some(kept) if kept.len() < MAX_KEPT && path.exists() => {
                Kept::new(&map, max_kept_len()).and_then(|map| kept.insert(segment, map))
            }
            _ => None,
        };
        Ok(Some(map))
    }

    /// Makes a map. If that fails, it lets every kept map go and tries once more.
    fn with_space(&self, map: impl Fn() -> io::Result<Mmap>) -> Option<Mmap> {
        map().ok().or_else(|| {
            self.release();
            map().ok()
        })
    }

    fn lock(&self) -> MutexGuard<'_, Option<HashMap<u64, Kept>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    /// Counts a map, unless all would then pass a limit. Those kept first stay, since a search reads
    /// the segments in order, and would find none again if the newest displaced the oldest.
    fn new(map: &Arc<Mmap>, limit: usize) -> Option<Self> {
        let add = |len: usize| len.checked_add(map.len()).filter(|&len| len <= limit);
        KEPT_LEN.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).ok()?;
        Some(Self(map.clone()))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        KEPT_LEN.fetch_sub(self.0.len(), Ordering::Relaxed);
    }
}

/// An eighth of the address space that the process may use: 512 MiB with 32 bits, and at most 1 TiB.
fn max_kept_len() -> usize {
    #[cfg(target_os = "linux")]
    let limit = rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(target_os = "linux"))]
    let limit = None;
    (limit.unwrap_or(u64::MAX).min(usize::MAX as u64) / 8).min(1 << 40) as usize
}

/// Whether the rest of a map can be read in. Touching a page that cannot raises SIGBUS, and a server
/// that was started again must not die of the same bad sector.
#[cfg(target_os = "linux")]
fn is_readable(map: &Mmap, start: usize) -> bool {
    let start = start.min(map.len());
    let outcome = map.advise_range(memmap2::Advice::PopulateRead, start, map.len() - start);
    // Linux before 5.14 does not know this advice.
    !outcome.is_err_and(|error| error.kind() != io::ErrorKind::InvalidInput)
}

#[cfg(not(target_os = "linux"))]
fn is_readable(_: &Mmap, _: usize) -> bool {
    true
}

#[allow(unsafe_code)]
fn map(file: &File, len: usize) -> io::Result<Mmap> {
    // SAFETY: these bytes are committed, and no store ever truncates those or changes a live
    // record's: compaction writes a new file and unlinks this one, which leaves the mapping whole.
    // On a full disk it may zero a deleted record under a scan that began earlier. The scan only
    // computes on those bytes, takes no length or index from them, and drops a deleted record.
    let map = unsafe { MmapOptions::new().len(len).map(file)? };
    // What is not cached is then read ahead in pieces of 2 MiB. A kernel may refuse the hint.
    #[cfg(target_os = "linux")]
    let _: io::Result<()> = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_of(len: u64) -> File {
        let file = tempfile::tempfile().unwrap();
        file.set_len(len).unwrap();
        file
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_page_that_cannot_be_read_is_noticed() {
        let file = file_of(1 << 20);
        let map = map(&file, 1 << 20).unwrap();
        assert!(is_readable(&map, 100));
        file.set_len(1000).unwrap();
        assert!(!is_readable(&map, 100));
    }

    #[test]
    fn kept_maps_stay_within_their_limit() {
        // The other tests of this process keep far less than one of these.
        let map = Arc::new(map(&file_of(64 << 20), 64 << 20).unwrap());
        let keep = || Kept::new(&map, 160 << 20);
        let mut kept = vec![keep().unwrap(), keep().unwrap()];
        assert!(keep().is_none());
        kept.pop();
        assert!(keep().is_some());
    }

    #[test]
    fn kept_maps_make_way_for_one_that_fails() {
        let file = file_of(4096);
        let old = Arc::new(map(&file, 4096).unwrap());
        let maps = Maps(Mutex::new(Some([(1, Kept::new(&old, usize::MAX).unwrap())].into())));
        let unless_crowded = || match Arc::strong_count(&old) {
            1 => map(&file, 4096),
            _ => Err(io::ErrorKind::OutOfMemory.into()),
        };
        assert!(maps.with_space(unless_crowded).is_some());
    }
}
