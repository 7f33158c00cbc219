//! What this machine has seen of an inbox. A store that drops the last of something leaves no gap, so
//! only this can tell.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::{RecordId, os_rng};
use peks_seal::Mark;
use peks_seal::testimony::{Hash, Testimony};
use zeroize::Zeroizing;

use crate::own::notes::StoredNote;
use crate::sealed_file::SealedFile;
use crate::{Error, Owner, Record};

/// A folder of sealed lists. Several processes may add to it at once, so each writes a file of its own.
pub(in crate::own) struct Memory {
    folder: PathBuf,
    key: Zeroizing<[u8; 32]>,
}

/// A record that the store once had.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(in crate::own) struct Seen {
    pub(super) mark: Mark,
    pub(super) source: String,
    pub(super) name: String,
    /// From when its retention counts, in microseconds since 1970. That is its device's word, or failing
    /// that the store's. A note that never expires has none.
    pub(super) since: Option<i64>,
    /// If it is signed, the hash of its body, or for a chunk the running hash at its end.
    pub(super) content: Option<Hash>,
}

impl Seen {
    pub(in crate::own) fn of(record: &Record) -> Self {
        let signed = record.signed().map(|signed| &signed.of_device.testimony);
        let stored = record.stored.map(|stored| stored.as_microsecond());
        Self {
            mark: record.metadata.draft.mark,
            source: record.description().source.clone(),
            name: record.description().name.clone(),
            since: signed.map(|signed| signed.time).or(stored),
            content: signed.map(Testimony::content),
        }
    }

    pub(super) fn of_note(note: &StoredNote, since: Option<i64>) -> Self {
        let mark = note.signed.note().mark;
        Self { mark, source: String::new(), name: "(a note)".into(), since, content: None }
    }
}

impl Owner {
    /// There is one for each inbox and place, unless the owner keeps no state.
    pub(in crate::own) fn memory(&self) -> Option<Memory> {
        let (state, place) = self.state.as_deref()?;
        let mut key = blake3::Hasher::new_derive_key("lattice-peks 2 memory of a store");
        let key =
            Zeroizing::new(key.update(&*self.key.index_key()).update(place).finalize().into());
        let name: &[u8; 32] = &key;
        let name = blake3::Hash::from(blake3::derive_key("lattice-peks 2 memory folder", name));
        Some(Memory { folder: state.join("seen").join(&name.to_hex()[..32]), key })
    }
}

impl Memory {
    pub(in crate::own) fn add(&self, seen: &[Seen]) -> Result<(), Error> {
        fs::create_dir_all(&self.folder).map_err(Error::file(&self.folder))?;
        self.file(&self.folder.join(RecordId::random(&mut os_rng()).to_string())).replace(&seen)
    }

    /// All that it has, and the files that this is from.
    pub(super) fn read(&self) -> Result<(Vec<Seen>, Vec<PathBuf>), Error> {
        let mut files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
        }
        .map_err(Error::file(&self.folder))?;
        files.retain(|path: &PathBuf| crate::log::file::name_of(path).parse::<RecordId>().is_ok());
        let mut seen = Vec::new();
        for path in &files {
            for list in self.file(path).read::<Vec<Seen>>()? {
                let damaged =
                    "it is damaged; remove it, and what it remembered is no longer missed";
                seen.extend(list.ok_or_else(|| Error::file(path)(io::Error::other(damaged)))?);
            }
        }
        Ok((seen, files))
    }

    /// Puts one list in the place of the files that were read.
    pub(super) fn replace(&self, files: &[PathBuf], seen: &[Seen]) -> Result<(), Error> {
        self.add(seen)?;
        // Another audit may have removed one, and one that stays is only read again.
        files.iter().for_each(|path| drop(fs::remove_file(path)));
        Ok(())
    }

    fn file(&self, path: &Path) -> SealedFile {
        SealedFile::new(path.into(), &self.key)
    }
}
