//! Writing files back out, under names that their senders cannot abuse.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use peks_file::{Access, Output};
use peks_text::Format;
use peks_text::extract::uncompressed_name;

use super::{File, Owner};
use crate::Error;

/// How many of a name's last folders are kept, and how many bytes of each part.
const MAX_DEPTH: usize = 12;
const MAX_PART_LEN: usize = 200;

/// Writes files into a folder: mail into the maildir `mail`, and the rest under `files` by name.
///
/// It overwrites nothing, and writes nothing outside the folder. A name that another file has gets
/// a number. A file that is there already with the same bytes is not written again.
pub struct Exporter<'a> {
    owner: &'a Owner,
    folder: PathBuf,
    /// For each path wanted in this run, how many of its numbered forms are used up.
    used: HashMap<PathBuf, u64>,
    /// The mail that the maildir had at first, by its name without the flags that readers change.
    mail: HashMap<String, PathBuf>,
}

impl Owner {
    /// Prepares to write files into a folder, which is created if need be.
    pub fn exporter(&self, folder: &Path) -> Result<Exporter<'_>, Error> {
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let mut mail = HashMap::new();
        for part in ["mail/cur", "mail/new"] {
            // A first export finds no maildir. What cannot be listed is at worst written again.
            let Ok(entries) = fs::read_dir(folder.join(part)) else { continue };
            for entry in entries.filter_map(Result::ok) {
                let name = entry.file_name().to_string_lossy().into_owned();
                let without_flags = name.split([':', ';']).next().unwrap_or_default();
                mail.insert(without_flags.to_owned(), entry.path());
            }
        }
        Ok(Exporter { owner: self, folder: folder.to_owned(), used: HashMap::new(), mail })
    }
}

impl Exporter<'_> {
    /// Writes one file, and returns its path.
    pub fn export(&mut self, file: &File) -> Result<PathBuf, Error> {
        let description = file.first().description();
        let (mut parts, suffix) = match description.format {
            Format::Mail => {
                for unused in ["new", "tmp"] {
                    self.make_folder(&["mail", unused].map(String::from))?;
                }
                let parts = ["mail", "cur", &format!("{}.peks", file.id())].map(String::from);
                (parts.to_vec(), maildir_info(&description.name))
            }
            // A compressed log is stored, and so comes back, as its text.
            Format::Log => (safe_parts(uncompressed_name(&description.name)), String::new()),
            _ => (safe_parts(&description.name), String::new()),
        };
        let name = parts.pop().unwrap_or_default();
        let folder = self.make_folder(&parts)?;
        let mut digest = None;
        // A mail reader may have moved or flagged what an earlier export wrote.
        if let Some(path) = self.mail.get(&name).filter(|_| description.format == Format::Mail)
            && self.holds(path, file, &mut digest)?
        {
            return Ok(path.clone());
        }
        loop {
            let number = self.used.entry(folder.join(&name)).or_default();
            *number += 1;
            let path = folder.join(numbered(&name, *number) + &suffix);
            match Output::create(&path, Access::Private) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    if self.holds(&path, file, &mut digest)? {
                        return Ok(path);
                    }
                }
                output => {
                    let mut output = output.map_err(Error::file(&path))?;
                    self.owner.read(file, &mut output)?;
                    output.commit().map_err(Error::file(&path))?;
                    return Ok(path);
                }
            }
        }
    }

    /// Makes nested folders, stepping aside from files and links that are in the way.
    fn make_folder(&self, parts: &[String]) -> Result<PathBuf, Error> {
        let mut folder = self.folder.clone();
        for part in parts {
            for number in 1.. {
                let path = folder.join(numbered(part, number));
                // A link is not followed, since it could lead out of the folder.
                match path.symlink_metadata() {
                    Ok(found) if !found.is_dir() => continue,
                    Ok(_) => {}
                    Err(_) => fs::create_dir(&path).map_err(Error::file(&path))?,
                }
                folder = path;
                break;
            }
        }
        Ok(folder)
    }

    /// Whether a path has the file's bytes. `digest` keeps the file's hash between calls.
    fn holds(
        &self,
        path: &Path,
        file: &File,
        digest: &mut Option<blake3::Hash>,
    ) -> Result<bool, Error> {
        if !path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == file.size())
        {
            return Ok(false);
        }
        let hasher = || blake3::Hasher::new_derive_key("lattice-peks 1 export");
        if digest.is_none() {
            let mut stored = hasher();
            self.owner.read(file, &mut stored as &mut dyn Write)?;
            *digest = Some(stored.finalize());
        }
        let mut present = hasher();
        fs::File::open(path)
            .and_then(|f| present.update_reader(f).map(drop))
            .map_err(Error::file(path))?;
        Ok(*digest == Some(present.finalize()))
    }
}

/// `files`, then the parts of a sender's name, each made safe on every system.
fn safe_parts(name: &str) -> Vec<String> {
    let parts: Vec<_> =
        name.split(['/', '\\']).filter(|p| !p.trim_matches('.').is_empty()).collect();
    let options = sanitize_filename::Options { windows: true, truncate: false, replacement: "_" };
    let mut safe = vec!["files".to_owned()];
    safe.extend(parts[parts.len().saturating_sub(MAX_DEPTH)..].iter().map(|part| {
        let end = &part[part.ceil_char_boundary(part.len().saturating_sub(MAX_PART_LEN))..];
        sanitize_filename::sanitize_with_options(end, options.clone()).into_owned()
    }));
    if parts.is_empty() || name == "-" {
        safe.splice(1.., ["unnamed".to_owned()]);
    }
    safe
}

/// The name itself, then `name~2.ext`, `name~3.ext` and so on.
fn numbered(name: &str, number: u64) -> String {
    match name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()) {
        _ if number == 1 => name.to_owned(),
        Some((stem, extension)) => format!("{stem}~{number}.{extension}"),
        None => format!("{name}~{number}"),
    }
}

/// The end of a mail's name in a maildir, with the flags that it had in the one it came from.
/// The flag for trash is dropped, so that no mail reader expunges what was just restored.
fn maildir_info(name: &str) -> String {
    let had =
        name.rsplit([':', ';', '!']).next().and_then(|end| end.strip_prefix("2,")).unwrap_or("");
    let flags: String = "DFPRS".chars().filter(|&flag| had.contains(flag)).collect();
    format!("{}2,{flags}", if cfg!(windows) { ';' } else { ':' })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_the_folder() {
        for (name, safe) in [
            ("notes/a.txt", "files/notes/a.txt"),
            ("/etc/passwd", "files/etc/passwd"),
            ("../../x", "files/x"),
            ("C:\\..\\a\u{1b}b", "files/C_/a_b"),
            ("aux/nul.txt/a. ", "files/_/_/a_"),
            ("..", "files/unnamed"),
            ("-", "files/unnamed"),
        ] {
            assert_eq!(safe_parts(name).join("/"), safe);
        }
        assert_eq!(safe_parts(&"é".repeat(500))[1].len(), MAX_PART_LEN);
    }
}
