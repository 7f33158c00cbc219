//! The one file that says what an index consists of.
//!
//! It is replaced atomically, so a reader sees all of an update or none of it. It names every
//! other file by its salt and length, so none can be exchanged, cut or rolled back alone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::error::{Error, Result};
use crate::sealed::{Cipher, Key, Salt, Sealer};

const NAME: &str = "manifest";
const STAGED_NAME: &str = "manifest.staged";
/// Of every other file that is sealed.
pub(crate) const EXTENSION: &str = ".sealed";
const LABEL: &str = "lattice-peks 2 index manifest";

/// Raise it with any change to the schema, to the rows, or to tantivy's cargo features.
const FORMAT_VERSION: u32 = 4;

#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Manifest {
    /// The caller's, such as how far the index has come.
    pub(crate) state: Vec<u8>,
    /// By the names that tantivy knows.
    pub(crate) files: BTreeMap<String, Location>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) enum Location {
    /// A small file lies in the manifest, so that a small update is one write and one sync.
    Inline(Arc<[u8]>),
    Sealed {
        salt: Salt,
        len: u64,
    },
}

impl Location {
    pub(crate) fn len(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Sealed { len, .. } => *len,
        }
    }

    /// The name of its file on disk, if it has one.
    pub(crate) fn file_name(&self) -> Option<String> {
        match self {
            Self::Inline(_) => None,
            Self::Sealed { salt, .. } => Some(file_name(salt)),
        }
    }
}

pub(crate) fn file_name(salt: &Salt) -> String {
    format!("{}{EXTENSION}", hex::encode(&salt[..16]))
}

/// All that decides how the files are read. Tantivy promises no lasting format.
fn versions() -> String {
    format!("{FORMAT_VERSION} {} {}", peks_text::Rules::CURRENT.code(), tantivy::version_string())
}

impl Manifest {
    /// Reads a folder's manifest, if it has one.
    pub(crate) fn read(folder: &Path, key: &Key) -> Result<Option<Self>> {
        let mut sealed = match fs::read(folder.join(NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        let salt: Salt = *sealed.first_chunk().ok_or(Error::Unusable)?;
        sealed.drain(..salt.len());
        let plaintext = Cipher::new(LABEL, key, &salt).open(0, sealed)?;
        // Borsh gives every length, so a manifest that lacks its last frames does not decode.
        let mut rest = &plaintext[..];
        if !String::deserialize(&mut rest).is_ok_and(|found| found == versions()) {
            return Err(Error::Unusable);
        }
        borsh::from_slice(rest).map(Some).map_err(|_| Error::Unusable)
    }

    /// Replaces a folder's manifest. The caller holds the lock, and has a fresh salt.
    pub(crate) fn write(&self, folder: &Path, key: &Key, salt: &Salt) -> io::Result<()> {
        let staged = folder.join(STAGED_NAME);
        let mut file = File::create(&staged)?;
        file.write_all(salt)?;
        let sealer = Sealer::new(Cipher::new(LABEL, key, salt), file);
        let (file, _) = sealer.append(&borsh::to_vec(&(versions(), self))?)?.finish()?;
        file.sync_data()?;
        fs::rename(staged, folder.join(NAME))
    }
}
