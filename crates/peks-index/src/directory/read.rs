//! Reading any range of a sealed file. Tantivy gets no byte that has not been authenticated.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tantivy::HasLen;
use tantivy::directory::{FileHandle, OwnedBytes};

use super::{SealedDirectory, locked};
use crate::error::{Error, Result};
use crate::manifest::{Manifest, file_name};
use crate::sealed::{Cipher, Salt, sealed_len, whole_frames};

/// A large index has more files than a process may hold open, which on macOS is 256.
const MAX_OPEN_FILES: usize = 96;
/// The most bytes that a file keeps of its latest read.
const MAX_KEPT_LEN: usize = 16 << 10;

pub(super) struct SealedFile {
    directory: SealedDirectory,
    salt: Salt,
    cipher: Cipher,
    len: u64,
    /// The frames of the latest small read, and where they begin. Tantivy takes a file's footers
    /// in several reads of a few bytes.
    kept: Mutex<(u64, OwnedBytes)>,
}

impl SealedFile {
    pub(super) fn new(directory: &SealedDirectory, salt: Salt, len: u64) -> Self {
        let kept = Mutex::new((0, OwnedBytes::empty()));
        Self { directory: directory.clone(), cipher: directory.cipher(&salt), salt, len, kept }
    }

    fn read_frames(&self, frames: Range<u64>) -> Result<OwnedBytes> {
        let start = sealed_len(frames.start);
        let len = sealed_len(frames.end) - start;
        let mut sealed = Vec::with_capacity(len as usize);
        {
            let file = self.file()?;
            let mut file = locked(&file);
            file.seek(SeekFrom::Start(start))?;
            file.by_ref().take(len).read_to_end(&mut sealed)?;
        }
        if sealed.len() as u64 != len {
            return Err(Error::Unusable);
        }
        Ok(OwnedBytes::new(self.cipher.open(frames.start, sealed)?))
    }

    fn file(&self) -> Result<Arc<Mutex<File>>> {
        let shared = &*self.directory.0;
        let mut open_files = locked(&shared.open_files);
        if let Some(file) = open_files.get(&self.salt) {
            return Ok(file.clone());
        }
        let file = match File::open(shared.folder.join(file_name(&self.salt))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(self.why_missing()),
            opened => Arc::new(Mutex::new(opened?)),
        };
        if open_files.len() == MAX_OPEN_FILES {
            open_files.clear();
        }
        open_files.insert(self.salt, file.clone());
        Ok(file)
    }

    /// A file is rightly gone only if the folder's manifest no longer names it.
    fn why_missing(&self) -> Error {
        let shared = &*self.directory.0;
        let name = Some(file_name(&self.salt));
        match Manifest::read(&shared.folder, &shared.key) {
            Ok(Some(now)) if now.files.values().all(|file| file.file_name() != name) => {
                Error::Superseded
            }
            Ok(_) => Error::Unusable,
            Err(error) => error,
        }
    }
}

impl FileHandle for SealedFile {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        if range.is_empty() {
            return Ok(OwnedBytes::empty());
        }
        let wanted = range.start as u64..range.end as u64;
        let cut = |start: u64, frames: &OwnedBytes| {
            let skipped = (wanted.start - start) as usize;
            frames.slice(skipped..skipped + range.len())
        };
        let (start, kept) = locked(&self.kept).clone();
        if start <= wanted.start && wanted.end <= start + kept.len() as u64 {
            return Ok(cut(start, &kept));
        }
        let frames = whole_frames(wanted.clone(), self.len);
        let bytes = self.read_frames(frames.clone()).map_err(|error| self.directory.fail(error))?;
        if bytes.len() <= MAX_KEPT_LEN {
            *locked(&self.kept) = (frames.start, bytes.clone());
        }
        Ok(cut(frames.start, &bytes))
    }
}

impl HasLen for SealedFile {
    fn len(&self) -> usize {
        self.len as usize
    }
}

impl fmt::Debug for SealedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SealedFile").field(&file_name(&self.salt)).finish()
    }
}
