//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::WriteBehind;
use crate::protected::Protected;

/// Who may read a new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Its owner alone (mode 0600 on Unix), whatever the umask.
    Private,
    /// Whoever the umask allows.
    Ordinary,
}

/// A file under construction. It takes its name, durably, in [`commit`](Self::commit); dropped
/// before that, it leaves nothing behind.
pub struct Output {
    file: BufWriter<File>,
    behind: WriteBehind,
    /// Absent when writing straight to a device or pipe.
    staged: Option<Staged>,
}

struct Staged {
    temporary: TempPath,
    path: PathBuf,
    replaces: Replaces,
}

/// What a new file may take the place of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replaces {
    Nothing,
    Unprotected,
    Anything,
}

impl Output {
    /// Starts a file that must not exist yet.
    pub fn create(path: &Path, access: Access) -> io::Result<Self> {
        if path.symlink_metadata().is_ok() {
            let advice = "it already exists; move it away or choose another name";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, advice));
        }
        Self::stage(path, access, Replaces::Nothing)
    }

    /// Starts a file that replaces whatever is at `path`. A device or a pipe is written directly.
    ///
    /// It refuses to replace a key of any kind, even a damaged one, a certificate, a token, or a
    /// file that it cannot read. A grant gives way only to a grant, and the state of an offer only
    /// to such a state.
    pub fn replace(path: &Path, access: Access) -> io::Result<Self> {
        match fs::metadata(path) {
            Err(_) => Self::stage(path, access, Replaces::Unprotected),
            Ok(found) if !found.is_file() => {
                let file = File::options().write(true).open(path)?;
                Ok(Self {
                    file: BufWriter::new(file),
                    behind: WriteBehind::default(),
                    staged: None,
                })
            }
            Ok(_) => match protected_at(path)? {
                Some(kind) if !kind.is_renewable() => Err(kind.refusal()),
                _ => Self::stage(&fs::canonicalize(path)?, access, Replaces::Unprotected),
            },
        }
    }

    /// Starts a private file that replaces the secret key at `path` with another form of itself.
    pub fn replace_key(path: &Path) -> io::Result<Self> {
        Self::stage(&fs::canonicalize(path)?, Access::Private, Replaces::Anything)
    }

    /// Gives the file a time of last change. Call it after the last write.
    pub fn set_modified(&mut self, time: std::time::SystemTime) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().set_modified(time)
    }

    /// Puts the file on disk under its name.
    pub fn commit(self) -> io::Result<()> {
        let file = self.file.into_inner()?;
        let Some(Staged { temporary, path, replaces }) = self.staged else { return Ok(()) };
        file.sync_all()?;
        drop(file);
        // Only now is it known what the new file is, and a key may have arrived in the meantime.
        if replaces == Replaces::Unprotected
            && let Some(old) = protected_at(&path)?
            && !(old.is_renewable() && Protected::in_file(&temporary)? == Some(old))
        {
            return Err(old.refusal());
        }
        match replaces {
            Replaces::Nothing => temporary.persist_noclobber(&path)?,
            Replaces::Unprotected | Replaces::Anything => temporary.persist(&path)?,
        }
        // Only Unix can open a folder, and only there does a rename need this.
        if cfg!(unix) {
            File::open(folder_of(&path))?.sync_all()?;
        }
        Ok(())
    }

    fn stage(path: &Path, access: Access, replaces: Replaces) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create_new(true);
        if access == Access::Private {
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".peks-")
            .make_in(folder_of(path), |path| options.open(path))?
            .into_parts();
        let staged = Staged { temporary, path: path.to_owned(), replaces };
        Ok(Self {
            file: BufWriter::new(file),
            behind: WriteBehind::default(),
            staged: Some(staged),
        })
    }
}

impl Write for Output {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let len = self.file.write(data)?;
        self.behind.wrote(self.file.get_ref(), len);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn protected_at(path: &Path) -> io::Result<Option<Protected>> {
    if !path.is_file() {
        return Ok(None);
    }
    Protected::in_file(path).map_err(|cause| {
        let advice = "choose another name, or remove it";
        io::Error::new(
            cause.kind(),
            format!("it cannot be read, and may be a key ({cause}); {advice}"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::armor;

    fn write(output: io::Result<Output>, data: &[u8]) -> io::Result<()> {
        let mut output = output?;
        output.write_all(data)?;
        output.commit()
    }

    #[test]
    fn an_uncommitted_file_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        Output::create(&folder.path().join("a"), Access::Ordinary)
            .unwrap()
            .write_all(b"x")
            .unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn create_never_overwrites_even_in_a_race() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let slower = Output::create(&path, Access::Ordinary);
        write(Output::create(&path, Access::Private), b"first").unwrap();
        assert!(write(slower, b"second").is_err());
        assert!(Output::create(&path, Access::Ordinary).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"first");
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }

    /// Whether a file with this content survives an attempt to put `new` in its place.
    fn survives(old: &[u8], new: &[u8]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        fs::write(&path, old).unwrap();
        let is_refused = write(Output::replace(&path, Access::Ordinary), new).is_err();
        assert!(fs::read(&path).unwrap() == if is_refused { old } else { new });
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        is_refused
    }

    fn block(kind: &str) -> String {
        armor::encode(kind, "A note.", &[7; 100]).to_string()
    }

    #[test]
    fn no_key_or_token_is_replaced_however_it_was_saved() {
        let kinds = [
            "PEKS LOCKED SECRET KEY",
            "PEKS PUBLIC KEY",
            "PEKS-LAB PROXY RE-ENCRYPTION KEY",
            "PEKS-LAB PROXY MASK",
            "PEKS GRANT",
            "PRIVATE KEY",
            "CERTIFICATE",
        ];
        let token = format!("peks-token-{}\n", "5a".repeat(32));
        for text in kinds.map(block).into_iter().chain([token]) {
            let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
            for saved in [
                text.clone().into_bytes(),
                text.replacen("KEY", "KEX", 1).into_bytes(),
                text.replace("BwcH", "!").into_bytes(),
                text.as_bytes()[..70].to_vec(),
                text.repeat(2).into_bytes(),
                [b"\xff\x00\x80", text.as_bytes()].concat(),
                utf16(u16::to_le_bytes),
                utf16(u16::to_be_bytes),
            ] {
                assert!(survives(&saved, b"new"), "{}", String::from_utf8_lossy(&saved));
            }
        }
        assert!(survives(b"peks-lab 1 rlwe proxy secret key\n\xff\x00", b"new"));
    }

    #[test]
    fn a_key_is_found_at_either_end_of_a_large_file() {
        let key = block("PEKS SECRET KEY").into_bytes();
        let filler = vec![b'\n'; armor::MAX_LEN as usize];
        assert!(survives(&[&key[..], &filler].concat(), b"new"));
        assert!(survives(&[&filler[..], &key].concat(), b"new"));
    }

    #[test]
    fn ordinary_files_are_replaced() {
        for old in [
            "",
            "A SECRET KEY and a peks-token-… are spoken of here.",
            "peks-lab 1 ring dot offer\n",
            &block("PEKS TRAPDOOR"),
            &block("PGP SIGNATURE"),
        ] {
            assert!(!survives(old.as_bytes(), b"new"), "{old}");
        }
    }

    #[test]
    fn a_grant_or_a_state_gives_way_only_to_its_own_kind() {
        let grant = block("PEKS GRANT").into_bytes();
        let state = b"peks-lab 1 ring dot state\n\xff";
        let key = block("PEKS PUBLIC KEY").into_bytes();
        assert!(!survives(&grant, &grant) && !survives(state, state));
        assert!(survives(&grant, state) && survives(state, b"new") && survives(&key, &key));
    }

    #[test]
    fn a_key_that_arrives_during_the_writing_is_spared() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let slower = Output::replace(&path, Access::Ordinary);
        fs::write(&path, block("PEKS SECRET KEY")).unwrap();
        assert!(write(slower, b"new").is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), block("PEKS SECRET KEY"));
    }
}
