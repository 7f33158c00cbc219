//! Writing mail into a tree of maildirs, in the layout of Maildir++.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use peks_file::{Access, Output};
use peks_text::{Flag, Flags, folder};

use crate::Error;
use crate::send::maildir::{KEYWORDS_FILE, Keywords, split_name};

/// The most bytes in the name of a maildir. Most file systems take 255.
const MAX_NAME_LEN: usize = 240;

/// One folder's maildir.
pub(super) struct Maildir {
    pub(super) path: PathBuf,
    keywords: Keywords,
    /// The mail that it had at first, by its name without the flags that readers change.
    pub(super) mail: HashMap<String, PathBuf>,
}

/// The names that lead from the export's folder to the maildir of a mail folder.
pub(super) fn names_of(path: &str) -> Vec<String> {
    let mut names = vec!["mail".to_owned()];
    if path != folder::INBOX {
        let mut name = folder::to_maildir(path);
        if name.len() > MAX_NAME_LEN {
            // The hash keeps apart two folders that begin alike. The name is all ASCII.
            let hash = blake3::derive_key("lattice-peks 2 long folder", path.as_bytes());
            name.truncate(MAX_NAME_LEN - 16);
            name.extend(hash[..8].iter().map(|byte| format!("{byte:02x}")));
        }
        names.push(name);
    }
    names
}

impl Maildir {
    pub(super) fn open(path: PathBuf) -> Self {
        // What cannot be listed is at worst written again.
        let entries =
            ["cur", "new"].into_iter().filter_map(|part| fs::read_dir(path.join(part)).ok());
        let named = entries.flatten().filter_map(Result::ok).map(|entry| {
            (split_name(&entry.file_name().to_string_lossy()).0.to_owned(), entry.path())
        });
        Self { mail: named.collect(), keywords: Keywords::read(&path), path }
    }

    /// The end of the name of a mail with these flags. Tags get letters as Dovecot gives them, and
    /// those for which the alphabet has none left go into `lost`.
    pub(super) fn info(&mut self, flags: &Flags, lost: &mut Flags) -> Result<String, Error> {
        let known = self.keywords.len();
        let mut letters = Vec::new();
        for flag in flags {
            match flag.letter().or_else(|| self.keywords.letter_for(flag)) {
                Some(letter) => letters.push(letter),
                None => drop(lost.insert(Flag::clone(flag))),
            }
        }
        if self.keywords.len() > known {
            let path = self.path.join(KEYWORDS_FILE);
            write(&path, &self.keywords.to_string()).map_err(Error::file(&path))?;
        }
        letters.sort_unstable();
        Ok(format!("{}2,{}", if cfg!(windows) { ';' } else { ':' }, String::from_iter(letters)))
    }
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    // A link could lead out of the folder.
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    let mut output = Output::replace(path, Access::Private)?;
    output.write_all(text.as_bytes())?;
    output.commit()
}
