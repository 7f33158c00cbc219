//! notmuch, the peer that indexes the same mail in plaintext.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use peks_benches::{Figure, files, size};

pub(crate) struct Notmuch {
    config: PathBuf,
    database: PathBuf,
}

impl Notmuch {
    /// Prepares to index mail where it lies, into a new database in `folder`.
    pub(crate) fn new(folder: &Path, mail: &Path) -> Result<Self> {
        let config = folder.join("config");
        let database = folder.join("database");
        fs::create_dir(&database)?;
        let mail = fs::canonicalize(mail)?;
        let text =
            format!("[database]\npath={}\nmail_root={}\n", database.display(), mail.display());
        fs::write(&config, text)?;
        Ok(Self { config, database })
    }

    pub(crate) fn index(&self) -> Command {
        self.command(&["new", "--quiet", "--no-hooks"])
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut notmuch = Command::new("notmuch");
        notmuch.env_remove("NOTMUCH_DATABASE").env("NOTMUCH_CONFIG", &self.config).args(arguments);
        notmuch
    }

    pub(crate) fn size(&self) -> Result<Figure> {
        size(&files(&self.database)?)
    }
}
