//! Failures inside the local store, and how they are put to its callers.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use peks_record::RecordId;
use peks_store::Error;
use rusqlite::ErrorCode;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// What to do about any damage to the catalogue.
pub(crate) const REPAIR: &str =
    "stop its server and run `peks-server repair`, with --data and its folder";

#[derive(Debug)]
pub(crate) enum Fault {
    /// The record's bytes are missing, or fail their checksum.
    Damaged(RecordId),
    /// A row of the catalogue is missing, or fails its checksum.
    Corrupt,
    /// The store's other files show commits that the catalogue lacks.
    Behind,
    /// There is too little room on the disk to begin.
    Full,
    File(PathBuf, io::Error),
    Catalogue(rusqlite::Error),
    Other(Error),
}

/// Names the file that an operation failed on.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Fault::File(path.to_owned(), error))
    }
}

/// Whether a read failed because its file is missing or cut short.
pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof)
}

/// Turns damage to a record into `None`.
pub(crate) fn if_intact<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Fault::Damaged(_)) => Ok(None),
        result => result.map(Some),
    }
}

impl Fault {
    pub(crate) fn is_full(&self) -> bool {
        match self {
            Self::Full => true,
            Self::File(_, error) => {
                matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            }
            Self::Catalogue(error) => error.sqlite_error_code() == Some(ErrorCode::DiskFull),
            _ => false,
        }
    }

    /// Also counts the vaguer errors that SQLite gives when it cannot grow the files of its journal.
    pub(crate) fn may_be_full(&self) -> bool {
        let Self::Catalogue(error) = self else { return self.is_full() };
        let code = error.sqlite_error_code();
        self.is_full() || matches!(code, Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen))
    }

    /// Blames the record for a read that would fail again, unlike one that lacked a resource.
    pub(crate) fn reading(id: RecordId, path: &Path, error: io::Error) -> Self {
        const EIO: i32 = 5;
        if is_absence(&error) || cfg!(unix) && error.raw_os_error() == Some(EIO) {
            Self::Damaged(id)
        } else {
            Self::File(path.to_owned(), error)
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Catalogue(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Damaged(id) => Self::Broken(format!(
                "record {id} is damaged in the store; restore a backup, or delete it and put it again"
            )),
            Fault::Corrupt => Self::Broken(format!("the store's catalogue is damaged; {REPAIR}")),
            Fault::Behind => Self::Broken(format!(
                "the store's catalogue has lost changes that its other files still hold; {REPAIR}"
            )),
            Fault::Full => disk_full(),
            Fault::File(path, error) => of_file(&path, &error),
            Fault::Catalogue(error) => of_catalogue(&error),
            Fault::Other(error) => error,
        }
    }
}

fn disk_full() -> Error {
    Error::Unavailable("the store's disk is full; free some space and try again".into())
}

fn of_file(path: &Path, error: &io::Error) -> Error {
    let cause = format!("the store cannot use {} ({error})", path.display());
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => disk_full(),
        ErrorKind::PermissionDenied
        | ErrorKind::ReadOnlyFilesystem
        | ErrorKind::NotFound
        | ErrorKind::NotADirectory
        | ErrorKind::IsADirectory
        | ErrorKind::AlreadyExists => {
            Error::Broken(format!("{cause}; check the path and its permissions"))
        }
        _ => Error::Unavailable(format!("{cause}; try again")),
    }
}

fn of_catalogue(error: &rusqlite::Error) -> Error {
    let cause = format!("the store cannot use its catalogue ({error})");
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => disk_full(),
        Some(
            ErrorCode::DatabaseBusy
            | ErrorCode::DatabaseLocked
            | ErrorCode::FileLockingProtocolFailed
            | ErrorCode::OutOfMemory,
        ) => Error::Unavailable(format!("{cause}; try again")),
        // A full disk also shows as these, when SQLite makes or grows the files of its journal.
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => Error::Unavailable(format!(
            "{cause}; check the disk's free space and the folder's permissions, and try again"
        )),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Error::Broken(format!(
            "{cause}; check the folder's permissions, and if those are right, {REPAIR}"
        )),
        _ => Error::Broken(format!("{cause}; it is damaged, so {REPAIR}")),
    }
}
