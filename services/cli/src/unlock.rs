//! The flags that name secret keys, and reading those keys with their passphrases.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use peks::SecretKey;
use zeroize::Zeroizing;

use crate::input::first_line;
use crate::terminal::{line, warn};

#[derive(Args)]
pub(crate) struct SecretKeys {
    /// The owner's secret key; may repeat
    #[arg(long, short, env = "PEKS_KEY", value_name = "NAME.key", required = true)]
    pub(crate) key: Vec<PathBuf>,
    #[command(flatten)]
    unlock: Unlock,
}

impl SecretKeys {
    /// The keys, each once.
    pub(crate) fn read(&self) -> Result<Vec<SecretKey>> {
        let mut keys = Vec::<SecretKey>::new();
        for path in &self.key {
            let key = self.unlock.read(path)?;
            if keys.iter().all(|other| other.inbox() != key.inbox()) {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    /// The files besides keys that [`Self::read`] reads.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        self.unlock.passphrase_file.iter().cloned().collect()
    }
}

#[derive(Args)]
pub(crate) struct OneSecretKey {
    /// The owner's secret key
    #[arg(long, short, env = "PEKS_KEY", value_name = "NAME.key")]
    pub(crate) key: PathBuf,
    #[command(flatten)]
    unlock: Unlock,
}

impl OneSecretKey {
    pub(crate) fn read(&self) -> Result<SecretKey> {
        self.unlock.read(&self.key)
    }

    /// The files besides keys that [`Self::read`] reads.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        self.unlock.passphrase_file.iter().cloned().collect()
    }
}

#[derive(Args)]
pub(crate) struct Unlock {
    /// Take the key's passphrase from the first line of this file, not from the terminal
    #[arg(long, env = "PEKS_PASSPHRASE_FILE", value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl Unlock {
    pub(crate) fn read(&self, path: &Path) -> Result<SecretKey> {
        let given = self.passphrase_file.as_deref().map(first_line).transpose()?;
        let ask =
            || rpassword::prompt_password(format!("Passphrase of {}: ", line(path.display())));
        let key = peks::read_secret_key(path, || given.or_else(|| ask().ok().map(Zeroizing::new)))?;
        if others_can_read(path) {
            warn(format_args!("others can read the secret key; run: chmod 600 {}", path.display()));
        }
        Ok(key)
    }
}

#[cfg(unix)]
fn others_can_read(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o044 != 0)
}

#[cfg(not(unix))]
fn others_can_read(_: &Path) -> bool {
    false
}
