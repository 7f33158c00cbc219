//! How far a watch has come, kept in a file: a version byte, then the store's cursor.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use peks_file::{Access, Output};
use peks_store::Cursor;

use crate::Error;

const VERSION: u8 = 1;
/// How many hexadecimal digits of a hash name the file.
const NAME_LEN: usize = 32;
/// How often it is saved while there are no hits. A stale bookmark costs only a longer scan.
const IDLE_SAVE: Duration = Duration::from_secs(60);

/// A file that says how far a [`Watch`](super::Watch) has come, so that a later run resumes there.
#[derive(Debug)]
pub struct Bookmark {
    path: PathBuf,
    cursor: Option<Cursor>,
    on_disk: Option<Cursor>,
    saved: Instant,
}

impl Bookmark {
    /// Opens a watch's bookmark in a folder, which is created if need be.
    ///
    /// `identity` tells this watch from the others that use the folder: it may be the server, the
    /// inbox and the query, say. The same values open the same bookmark.
    pub fn open(folder: &Path, identity: &[&[u8]]) -> Result<Self, Error> {
        let mut name = blake3::Hasher::new_derive_key("lattice-peks 1 watch");
        for value in identity {
            name.update(&(value.len() as u64).to_le_bytes()).update(value);
        }
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let path = folder.join(&name.finalize().to_hex()[..NAME_LEN]);
        let cursor = read(&path).map_err(Error::file(&path))?;
        Ok(Self { path, on_disk: cursor.clone(), cursor, saved: Instant::now() })
    }

    /// Its file. Without that, the watch starts anew.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn cursor(&self) -> Option<Cursor> {
        self.cursor.clone()
    }

    /// Moves it, and writes it to disk at once.
    pub(super) fn save(&mut self, cursor: Cursor) -> Result<(), Error> {
        if self.on_disk.as_ref() == Some(&cursor) {
            return self.skip_to(cursor);
        }
        // This hides the error's kind, so that a full disk does not count as temporary. It must end
        // the watch, whose every restart would otherwise report the same hits.
        let failed = |cause| Error::file(&self.path)(io::Error::other(cause));
        write(&self.path, &cursor).map_err(failed)?;
        self.on_disk = Some(cursor.clone());
        self.cursor = Some(cursor);
        self.saved = Instant::now();
        Ok(())
    }

    /// Moves it past records that had no hit, and writes it to disk now and then.
    pub(super) fn skip_to(&mut self, cursor: Cursor) -> Result<(), Error> {
        let has_moved = self.on_disk.as_ref() != Some(&cursor);
        if has_moved && self.saved.elapsed() >= IDLE_SAVE {
            return self.save(cursor);
        }
        self.cursor = Some(cursor);
        Ok(())
    }
}

fn read(path: &Path) -> io::Result<Option<Cursor>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let [VERSION, cursor @ ..] = &bytes[..] else {
        let message = "it is not a watch's bookmark; remove it to start anew";
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    };
    Ok(Some(Cursor(cursor.to_vec())))
}

fn write(path: &Path, cursor: &Cursor) -> io::Result<()> {
    let mut file = Output::replace(path, Access::Private)?;
    file.write_all(&[VERSION])?;
    file.write_all(&cursor.0)?;
    file.commit()
}
