//! Files in a state folder that would show folders, or let a thief confirm a guessed mail.
//!
//! Such a file is a list of entries. Each is a length of four bytes and its complement, and then as
//! many bytes: a salt, and a sealed stream of a version byte and a value in Borsh.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::stream::{Opener, Sealer};
use peks_file::{Access, Output, versioned};
use peks_record::os_rng;
use peks_record::rand_core::Rng;
use zeroize::Zeroizing;

use crate::Error;

const VERSION: u8 = 1;

pub(crate) struct SealedFile {
    path: PathBuf,
    key: Zeroizing<[u8; 32]>,
}

impl SealedFile {
    pub(crate) fn new(path: PathBuf, secret: &[u8; 32]) -> Self {
        Self { path, key: Zeroizing::new(blake3::derive_key("lattice-peks 2 sealed file", secret)) }
    }

    /// Each entry, or `None` for one that is damaged. A last one that was never finished is left
    /// out. A file that does not exist has none.
    pub(crate) fn read<T: BorshDeserialize>(&self) -> Result<Vec<Option<T>>, Error> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes.map_err(Error::file(&self.path))?,
        };
        let mut entries = Vec::new();
        let mut rest = &bytes[..];
        while let Some((len, after)) = rest.split_first_chunk::<8>() {
            // Without the complement, a damaged length would pass for an entry that was cut short.
            let len = u64::from_le_bytes(*len);
            if (len >> 32) as u32 != !(len as u32) {
                entries.push(None);
                break;
            }
            let Some((entry, after)) = after.split_at_checked(len as u32 as usize) else { break };
            rest = after;
            let value = self.open(entry).map(|plaintext| versioned::decode(VERSION, &plaintext));
            entries
                .push(value.transpose().map_err(|error| Error::content(&self.path)(error.into()))?);
        }
        Ok(entries)
    }

    /// Replaces the file, durably and all at once, by one entry.
    pub(crate) fn replace(&self, value: &impl BorshSerialize) -> Result<(), Error> {
        let replace = || {
            let mut file = Output::replace(&self.path, Access::Private)?;
            file.write_all(&self.seal(value)?)?;
            file.commit()
        };
        replace().map_err(Error::file(&self.path))
    }

    /// Adds an entry, durably. This process must have [replaced](Self::replace) the file before.
    #[cfg(feature = "imap")]
    pub(crate) fn append(&self, value: &impl BorshSerialize) -> Result<(), Error> {
        let append = || {
            let mut file = fs::File::options().append(true).open(&self.path)?;
            let len = file.metadata()?.len();
            let written = file.write_all(&self.seal(value)?).and_then(|()| file.sync_data());
            // Half an entry would hide all that come after it.
            written.or_else(|error| file.set_len(len).and(Err(error)))
        };
        append().map_err(Error::file(&self.path))
    }

    fn seal(&self, value: &impl BorshSerialize) -> io::Result<Vec<u8>> {
        let mut salt = [0; 32];
        os_rng().fill_bytes(&mut salt);
        let mut sealer = Sealer::new(&self.key_for(&salt), [&[0; 8][..], &salt].concat());
        sealer.write_all(&Zeroizing::new(versioned::encode(VERSION, value)))?;
        let mut entry = sealer.finish()?;
        let len = u32::try_from(entry.len() - 8).map_err(|_| io::ErrorKind::FileTooLarge)?;
        entry[..4].copy_from_slice(&len.to_le_bytes());
        entry[4..8].copy_from_slice(&(!len).to_le_bytes());
        Ok(entry)
    }

    fn open(&self, entry: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (salt, sealed) = entry.split_first_chunk()?;
        let mut plaintext = Zeroizing::new(Vec::with_capacity(sealed.len()));
        Opener::new(&self.key_for(salt), sealed).read_to_end(&mut plaintext).ok()?;
        Some(plaintext)
    }

    fn key_for(&self, salt: &[u8; 32]) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(blake3::keyed_hash(&self.key, salt).into())
    }
}
