//! Writing a new file: in memory while it is small, and sealed on disk from then on.

use std::fs::File;
use std::io::{self, Write};
use std::mem;

use tantivy::directory::{AntiCallToken, TerminatingWrite};

use super::SealedDirectory;
use crate::manifest::{Location, file_name};
use crate::sealed::{Salt, Sealer};

/// The longest file that lies in the manifest, which every search reads whole.
const MAX_INLINE_LEN: usize = 8 << 10;

pub(super) struct NewFile {
    directory: SealedDirectory,
    name: String,
    stage: Stage,
}

enum Stage {
    Small(Vec<u8>),
    OnDisk(Salt, Sealer<File>),
    /// It is finished, or a write has failed.
    Closed,
}

impl NewFile {
    pub(super) fn new(directory: &SealedDirectory, name: String) -> Self {
        Self { directory: directory.clone(), name, stage: Stage::Small(Vec::new()) }
    }

    fn append(&mut self, data: &[u8]) -> io::Result<()> {
        self.stage = match mem::replace(&mut self.stage, Stage::Closed) {
            Stage::Small(mut bytes) if bytes.len() + data.len() <= MAX_INLINE_LEN => {
                bytes.extend_from_slice(data);
                Stage::Small(bytes)
            }
            Stage::Small(bytes) => {
                let (salt, sealer) = self.create()?;
                Stage::OnDisk(salt, sealer.append(&bytes)?.append(data)?)
            }
            Stage::OnDisk(salt, sealer) => Stage::OnDisk(salt, sealer.append(data)?),
            Stage::Closed => return Err(io::ErrorKind::BrokenPipe.into()),
        };
        Ok(())
    }

    fn create(&self) -> io::Result<(Salt, Sealer<File>)> {
        let mut table = self.directory.table();
        let salt = table.next_salt()?;
        let name = file_name(&salt);
        let file = File::create_new(self.directory.0.folder.join(&name))?;
        table.unfinished.insert(name);
        Ok((salt, Sealer::new(self.directory.cipher(&salt), file)))
    }

    fn finish(&mut self) -> io::Result<()> {
        let location = match mem::replace(&mut self.stage, Stage::Closed) {
            Stage::Small(bytes) => Location::Inline(bytes.into()),
            Stage::OnDisk(salt, sealer) => {
                let (file, len) = sealer.finish()?;
                file.sync_data()?;
                Location::Sealed { salt, len }
            }
            Stage::Closed => return Err(io::ErrorKind::BrokenPipe.into()),
        };
        let mut table = self.directory.table();
        if let Some(name) = location.file_name() {
            table.unfinished.remove(&name);
            table.has_new_files = true;
        }
        table.manifest.files.insert(self.name.clone(), location);
        Ok(())
    }
}

impl Write for NewFile {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.append(data).map_err(|error| self.directory.fail(error))?;
        Ok(data.len())
    }

    /// A frame cannot be sealed before it is full, and nobody reads a file before it is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for NewFile {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        self.finish().map_err(|error| self.directory.fail(error))
    }
}
