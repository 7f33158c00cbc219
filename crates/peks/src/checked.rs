//! Values that a sender keeps on its own disk, each on a line of its own under a checksum.
//!
//! A line is base64 of a version byte, the value in Borsh, and a CRC-32 of both. Damage, or a write
//! that was cut short, therefore costs only the lines that it touches.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::{Access, Output, versioned};

use crate::Error;

/// The line, with its line feed.
pub(crate) fn encode(version: u8, value: impl BorshSerialize) -> String {
    let mut bytes = versioned::encode(version, value);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    BASE64_STANDARD.encode(bytes) + "\n"
}

/// `None` if the line is damaged. An intact line of another version is an error.
pub(crate) fn decode<T: BorshDeserialize>(
    version: u8,
    line: &[u8],
) -> Result<Option<T>, peks_record::Error> {
    let bytes = BASE64_STANDARD.decode(line).unwrap_or_default();
    match bytes.split_last_chunk() {
        Some((value, sum)) if !value.is_empty() && crc32fast::hash(value).to_le_bytes() == *sum => {
            Ok(Some(versioned::decode(version, value)?))
        }
        _ => Ok(None),
    }
}

/// The intact values in a file, in order. A file that does not exist has none.
pub(crate) fn read<T: BorshDeserialize>(
    version: u8,
    path: &Path,
) -> Result<impl Iterator<Item = Result<T, Error>> + use<T>, Error> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        file => Some(file.map_err(Error::file(path))?),
    };
    let path = path.to_owned();
    let lines = file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    Ok(lines.filter_map(move |line| {
        let line = line.map_err(Error::file(&path));
        line.and_then(|line| decode(version, &line).map_err(Error::content(&path))).transpose()
    }))
}

/// Waits until no other process changes the files of a folder, which is created if need be. The
/// lock lasts until it is dropped.
pub(crate) fn lock(folder: &Path) -> Result<File, Error> {
    let lock = || {
        let lock = lock_file(folder)?;
        lock.lock()?;
        Ok(lock)
    };
    lock().map_err(Error::file(folder))
}

/// The file whose lock stands for a folder. It is not yet locked.
pub(crate) fn lock_file(folder: &Path) -> io::Result<File> {
    std::fs::create_dir_all(folder)?;
    File::create(folder.join("lock"))
}

/// Replaces a file, durably and all at once, by these lines.
pub(crate) fn write(
    path: &Path,
    lines: impl IntoIterator<Item = Result<String, Error>>,
) -> Result<(), Error> {
    let failed = Error::file(path);
    let mut file = Output::replace(path, Access::Private).map_err(&failed)?;
    for line in lines {
        file.write_all(line?.as_bytes()).map_err(&failed)?;
    }
    file.commit().map_err(&failed)
}
