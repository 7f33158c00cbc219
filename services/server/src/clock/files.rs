//! The clock's files in a server's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_file::versioned;

use super::history::{History, Millis, UNSET_BELOW};
use crate::data::{at, unwritable, write_private};
use crate::{Error, checksum};

/// The file of the history.
pub(crate) const HISTORY: &str = "clock";
/// The file in which an operator's confirmation waits for the server.
pub(super) const CONFIRMATION: &str = "clock.confirmed";
const VERSION: u8 = 1;

/// Leaves word for the server that the clock is right, and gives the time that it shows.
pub(crate) fn confirm(folder: &Path) -> Result<Timestamp, Error> {
    let now = Timestamp::now();
    if now.as_millisecond() < UNSET_BELOW {
        return Err(Error::Invalid(format!("the clock shows {now:.0}; set it first")));
    }
    write(folder, CONFIRMATION, &now.as_millisecond()).map(|()| now)
}

/// The clock's files in a folder that are damaged, each with the reason.
pub(crate) fn damaged_files(folder: &Path) -> Vec<(PathBuf, Error)> {
    let history = read::<History>(folder, HISTORY).err().map(|why| (HISTORY, why));
    let confirmation = read::<Millis>(folder, CONFIRMATION).err().map(|why| (CONFIRMATION, why));
    history.into_iter().chain(confirmation).map(|(name, why)| (folder.join(name), why)).collect()
}

pub(super) fn read<T: BorshDeserialize>(folder: &Path, name: &str) -> Result<Option<T>, Error> {
    let path = folder.join(name);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(at(&path))?,
    };
    let body = checksum::verify(name, &bytes);
    let value = body.and_then(|body| versioned::decode(VERSION, body).ok());
    let advice = "it is damaged, or from a later release; run `peks-server repair`";
    value.map(Some).ok_or_else(|| at(&path)(advice))
}

pub(super) fn write(folder: &Path, name: &str, value: &impl BorshSerialize) -> Result<(), Error> {
    let path = folder.join(name);
    let body = versioned::encode(VERSION, value);
    write_private(&path, &checksum::append(name, body)).map_err(unwritable(&path))
}
