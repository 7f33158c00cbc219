//! The names of a store's files, and the ways in which they are made and removed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lattice_arith::scan::FletcherSums;
use peks_record::{os_rng, rand_core::Rng};

use crate::disk::{Disk, Output};
use crate::entry::Entry;
use crate::fault::{At, Result};
use crate::lock::{is_taken, wait};

pub(crate) const CATALOGUE: &str = "catalogue.sqlite";
/// What SQLite adds to a database's name for the files of its journal.
pub(crate) const JOURNAL_SUFFIXES: [&str; 3] = ["-journal", "-wal", "-shm"];
const STAGED: &str = "staged";

#[derive(Clone)]
pub(crate) struct Folder {
    pub(crate) root: PathBuf,
    pub(crate) disk: Arc<dyn Disk>,
}

/// One of the files of a segment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    /// The keyword ciphertexts, which a search scans.
    Keywords,
    /// The envelopes, small bodies and text parts, which it reads only for hits.
    Payload,
    /// A label for each record, from which the catalogue can be rebuilt.
    Labels,
}

/// What a file of the store holds.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    Segment(u64, Part),
    Body(BodyName),
    Staged,
}

/// Whose body a file holds. A replacement's has a name of its own, since the old one must outlast
/// the commit.
#[derive(Clone, Copy)]
pub(crate) struct BodyName {
    pub(crate) inbox: u64,
    pub(crate) seq: u64,
    pub(crate) revision: u64,
}

impl BodyName {
    pub(crate) fn of(inbox: u64, entry: &Entry) -> Self {
        Self { inbox, seq: entry.seq, revision: entry.revision }
    }

    fn parse(stem: &str) -> Option<Self> {
        let numbers: Vec<u64> = stem.split('-').map(str::parse).collect::<Result<_, _>>().ok()?;
        match numbers[..] {
            [inbox, seq] => Some(Self { inbox, seq, revision: seq }),
            [inbox, seq, revision] => Some(Self { inbox, seq, revision }),
            _ => None,
        }
    }
}

impl Part {
    pub(crate) const ALL: [Self; 3] = [Self::Keywords, Self::Payload, Self::Labels];
    /// Those that hold the bytes of records.
    pub(crate) const DATA: [Self; 2] = [Self::Keywords, Self::Payload];

    /// A CRC-32. Over all keyword ciphertexts it would take as long as testing them, so there it
    /// covers their Fletcher sums.
    pub(crate) fn checksum(self, bytes: &[u8]) -> u32 {
        match self {
            Self::Keywords => checksum_of_sums(&FletcherSums::of(bytes)),
            Self::Payload | Self::Labels => crc32fast::hash(bytes),
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Keywords => "keywords",
            Self::Payload => "payload",
            Self::Labels => "labels",
        }
    }
}

/// The checksum of the keyword ciphertexts that have these sums.
pub(crate) fn checksum_of_sums(sums: &FletcherSums) -> u32 {
    crc32fast::hash(sums.as_bytes())
}

impl Name {
    fn parse(path: &Path) -> Option<Self> {
        match path.file_name()?.to_str()?.split_once('.')? {
            (_, STAGED) => Some(Self::Staged),
            (stem, "body") => BodyName::parse(stem).map(Self::Body),
            (stem, extension) => {
                let part = Part::ALL.into_iter().find(|part| part.extension() == extension)?;
                Some(Self::Segment(stem.parse().ok()?, part))
            }
        }
    }
}

impl Folder {
    pub(crate) fn new(root: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root).at(root)?, disk })
    }

    pub(crate) fn catalogue(&self) -> PathBuf {
        self.root.join(CATALOGUE)
    }

    pub(crate) fn segments(&self) -> PathBuf {
        self.root.join("segments")
    }

    pub(crate) fn bodies(&self) -> PathBuf {
        self.root.join("bodies")
    }

    pub(crate) fn segment(&self, number: u64, part: Part) -> PathBuf {
        self.segments().join(format!("{number:08}.{}", part.extension()))
    }

    pub(crate) fn body(&self, BodyName { inbox, seq, revision }: BodyName) -> PathBuf {
        if revision == seq {
            self.bodies().join(format!("{inbox}-{seq}.body"))
        } else {
            self.bodies().join(format!("{inbox}-{seq}-{revision}.body"))
        }
    }

    /// The catalogue and its journal.
    pub(crate) fn catalogue_files(&self) -> Vec<PathBuf> {
        let suffixes = [""].into_iter().chain(JOURNAL_SUFFIXES);
        suffixes.map(|suffix| self.root.join(format!("{CATALOGUE}{suffix}"))).collect()
    }

    pub(crate) fn tombstones(&self) -> PathBuf {
        self.root.join("tombstones")
    }

    pub(crate) fn witness(&self) -> PathBuf {
        self.root.join("witness")
    }

    pub(crate) fn reserve(&self) -> PathBuf {
        self.root.join("reserve")
    }

    /// An empty file that shows that the store is a replica of a log.
    pub(crate) fn replica_mark(&self) -> PathBuf {
        self.root.join("replica")
    }

    pub(crate) fn is_replica(&self) -> bool {
        self.replica_mark().exists()
    }

    /// A store that has been in use has one, and a backup has none.
    pub(crate) fn has_journal(&self) -> bool {
        self.root.join(format!("{CATALOGUE}-wal")).exists()
    }

    pub(crate) fn has_catalogue(&self) -> Result<bool> {
        self.catalogue().try_exists().at(&self.root)
    }

    /// The segments, bodies and staged files of a folder.
    pub(crate) fn files_in(folder: &Path) -> Result<Vec<(PathBuf, Name)>> {
        let paths = list(folder)?.into_iter();
        Ok(paths.filter_map(|path| Name::parse(&path).map(|name| (path, name))).collect())
    }

    /// The segments that have a file.
    pub(crate) fn segment_numbers(&self) -> Result<BTreeSet<u64>> {
        let number = |(_, name)| match name {
            Name::Segment(number, _) => Some(number),
            _ => None,
        };
        Ok(Self::files_in(&self.segments())?.into_iter().filter_map(number).collect())
    }

    /// Makes an empty file, and fails if the name is taken.
    pub(crate) fn create_file(&self, path: PathBuf) -> Result<Output> {
        let file = self.disk.create(&path).at(&path)?;
        Ok(Output { disk: self.disk.clone(), path, file })
    }

    /// Opens a file to write from an offset on.
    pub(crate) fn open_at(&self, path: PathBuf, offset: u64) -> Result<Output> {
        let mut file = File::options().write(true).open(&path).at(&path)?;
        file.seek(SeekFrom::Start(offset)).at(&path)?;
        Ok(Output { disk: self.disk.clone(), path, file })
    }

    /// Makes or replaces a file in one step. Its folder is still to be synced.
    pub(crate) fn write_whole(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut staged = self.stage(&self.segments())?;
        let written = staged.write_all(bytes).and_then(|()| staged.sync());
        let outcome = written.and_then(|()| self.disk.rename(&staged.path, path)).at(path);
        if outcome.is_err() {
            self.remove(&staged.path)?;
        }
        outcome
    }

    /// Makes a file under a passing name. It is locked while open, which shows that it is in use.
    pub(crate) fn stage(&self, folder: &Path) -> Result<Output> {
        loop {
            let path = folder.join(format!("{:016x}.{STAGED}", os_rng().next_u64()));
            let file = self.disk.create(&path).at(&path)?;
            wait(|| file.lock()).at(&path)?;
            // Until it was locked, a sweep could take it for a leftover.
            if path.try_exists().at(&path)? {
                return Ok(Output { disk: self.disk.clone(), path, file });
            }
        }
    }

    /// Removes a staged file that nobody has open, and says whether it did.
    pub(crate) fn remove_if_abandoned(&self, path: &Path) -> Result<bool> {
        let Some(file) = if_found(File::open(path)).at(path)? else { return Ok(false) };
        if !is_taken(file.try_lock()).at(path)? {
            return Ok(false);
        }
        self.remove(path).map(|()| true)
    }

    /// Removes a segment durably, and gives its size. No crash may leave it without its labels.
    pub(crate) fn remove_segment(&self, number: u64) -> Result<u64> {
        let mut len = 0;
        for parts in [&Part::DATA[..], &[Part::Labels]] {
            for path in parts.iter().map(|&part| self.segment(number, part)) {
                len += len_of(&path)?;
                self.remove(&path)?;
            }
            self.sync(&self.segments())?;
        }
        Ok(len)
    }

    pub(crate) fn remove(&self, path: &Path) -> Result<()> {
        if_found(self.disk.remove(path)).map(drop).at(path)
    }

    pub(crate) fn sync_file(&self, path: &Path) -> Result<()> {
        self.open_at(path.to_owned(), 0)?.sync().at(path)
    }

    pub(crate) fn sync(&self, folder: &Path) -> Result<()> {
        self.disk.sync_folder(folder).at(folder)
    }
}

/// Turns a missing file into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The paths in a folder. A missing folder has none.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let Some(entries) = if_found(fs::read_dir(folder)).at(folder)? else { return Ok(Vec::new()) };
    entries.map(|entry| entry.map(|entry| entry.path()).at(folder)).collect()
}

/// The length of a file, or 0 if it is missing.
pub(crate) fn len_of(path: &Path) -> Result<u64> {
    Ok(if_found(fs::metadata(path)).at(path)?.map_or(0, |metadata| metadata.len()))
}
