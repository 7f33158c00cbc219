//! The files of a log: which one is which, and reading one whether or not it is compressed.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use borsh::{BorshDeserialize, BorshSerialize};
use file_id::FileId;
use peks_extract::Decompressed;
use peks_text::extract::Kind;

/// Nanoseconds since 1970.
pub(crate) type Moment = i64;

/// What a file keeps when it is renamed.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Identity {
    pub(crate) device: u64,
    pub(crate) number: u128,
    /// File systems give a removed file's number to the next new one, so this tells them apart.
    pub(crate) born: Option<Moment>,
}

impl Identity {
    pub(crate) fn is(&self, other: &Self) -> bool {
        let births_differ = self.born.zip(other.born).is_some_and(|(one, other)| one != other);
        self.device == other.device && self.number == other.number && !births_differ
    }
}

/// A regular file, as it was when it was looked at.
#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) path: PathBuf,
    pub(crate) identity: Identity,
    pub(crate) modified: Moment,
    pub(crate) len: u64,
}

impl Found {
    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let (device, number) = match file_id::get_file_id(path)? {
            FileId::Inode { device_id, inode_number } => (device_id, inode_number.into()),
            FileId::LowRes { volume_serial_number, file_index } => {
                (volume_serial_number.into(), file_index.into())
            }
            FileId::HighRes { volume_serial_number, file_id } => (volume_serial_number, file_id),
        };
        let identity = Identity { device, number, born: metadata.created().ok().map(moment) };
        let modified = modified(&metadata);
        Ok(Self { path: path.to_owned(), identity, modified, len: metadata.len() })
    }

    /// The regular files in a folder, by name. One that cannot be read has none.
    pub(crate) fn all_in(folder: &Path) -> io::Result<Vec<Self>> {
        let Some(entries) = if_readable(fs::read_dir(folder))? else { return Ok(Vec::new()) };
        let mut files = Vec::new();
        for entry in entries {
            files.extend(Self::at(&entry?.path()).ok());
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    pub(crate) fn name(&self) -> Cow<'_, str> {
        name_of(&self.path)
    }
}

/// An open file of a log. Offsets count its text, also if it is compressed.
pub(crate) struct LogFile {
    pub(crate) file: File,
    unzipped: Option<Unzipped>,
}

/// A compressed stream, with the text that was last asked for, since readers step back a little.
struct Unzipped {
    kind: Kind,
    stream: Decompressed<File>,
    window: Vec<u8>,
    window_start: u64,
}

impl LogFile {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Self::new(File::open(path)?)
    }

    pub(crate) fn new(file: File) -> io::Result<Self> {
        let mut log = Self { file, unzipped: None };
        if let Some(kind) = Kind::of(&log.read(0, 8)?).filter(|kind| kind.is_compression()) {
            log.unzipped = Some(Unzipped::start(kind, &log.file)?);
        }
        Ok(log)
    }

    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        Self::new(self.file.try_clone()?)
    }

    pub(crate) fn is_zipped(&self) -> bool {
        self.unzipped.is_some()
    }

    /// As much as there is of a range of the text.
    pub(crate) fn read(&mut self, start: u64, end: u64) -> io::Result<Vec<u8>> {
        let Some(unzipped) = &mut self.unzipped else {
            let mut bytes = Vec::with_capacity((end - start) as usize);
            self.file.seek(SeekFrom::Start(start))?;
            (&self.file).take(end - start).read_to_end(&mut bytes)?;
            return Ok(bytes);
        };
        if start < unzipped.window_start {
            *unzipped = Unzipped::start(unzipped.kind, &self.file)?;
        }
        unzipped.read(start, end)
    }

    /// The length of its text, if another file's text begins with all of it.
    pub(crate) fn len_as_start_of(&mut self, other: &mut Self) -> io::Result<Option<u64>> {
        const BLOCK: u64 = 1 << 16;
        let mut len = 0;
        loop {
            let block = self.read(len, len + BLOCK)?;
            if block.is_empty() {
                return Ok(Some(len));
            }
            if !other.read(len, len + BLOCK)?.starts_with(&block) {
                return Ok(None);
            }
            len += block.len() as u64;
        }
    }
}

impl Unzipped {
    fn start(kind: Kind, file: &File) -> io::Result<Self> {
        let mut file = file.try_clone()?;
        file.rewind()?;
        Ok(Self {
            kind,
            stream: Decompressed::new(kind, file)?,
            window: Vec::new(),
            window_start: 0,
        })
    }

    fn read(&mut self, start: u64, end: u64) -> io::Result<Vec<u8>> {
        let unwanted = start - self.window_start;
        let in_window = unwanted.min(self.window.len() as u64);
        self.window.drain(..in_window as usize);
        self.window_start = start;
        io::copy(&mut self.stream.by_ref().take(unwanted - in_window), &mut io::sink())?;

        let missing = (end - start).saturating_sub(self.window.len() as u64);
        self.stream.by_ref().take(missing).read_to_end(&mut self.window)?;
        Ok(self.window[..self.window.len().min((end - start) as usize)].to_vec())
    }
}

/// Turns a failure that is the file's own, and would come again, into `None`.
pub(crate) fn if_readable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{
        InvalidData, InvalidInput, NotADirectory, NotFound, PermissionDenied, UnexpectedEof,
    };
    let lasting =
        [NotFound, NotADirectory, PermissionDenied, InvalidData, InvalidInput, UnexpectedEof];
    match result {
        Err(error) if lasting.contains(&error.kind()) => Ok(None),
        result => result.map(Some),
    }
}

pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(crate) fn modified(metadata: &Metadata) -> Moment {
    metadata.modified().map_or(0, moment)
}

pub(crate) fn moment(time: SystemTime) -> Moment {
    let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since_1970.as_nanos().try_into().unwrap_or(Moment::MAX)
}

/// Whether a moment comes from a clock that nobody has set yet, as after a small device boots.
pub(crate) fn is_unset(moment: Moment) -> bool {
    const YEAR_2020: Moment = 1_577_836_800_000_000_000;
    moment < YEAR_2020
}
