//! Writing files back out, under names that their senders cannot abuse.

mod maildir;

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use peks_file::{Access, Output};
use peks_text::extract::uncompressed_name;
use peks_text::mail::time_in_name;
use peks_text::{Flags, Format, Provenance, folder};

use self::maildir::Maildir;
use super::audit::proof;
use super::omissions::Omissions;
use super::{File, Owner};
use crate::Error;

/// How many of a name's last folders are kept, and how many bytes of each part.
const MAX_DEPTH: usize = 12;
const MAX_PART_LEN: usize = 200;

/// The folders of logs, by their [`Provenance`], and of all else that is no mail.
pub(super) const VERIFIED: &str = "verified";
const ANONYMOUS: &str = "logs";
const CLAIMED: &str = "claimed";
const FILES: &str = "files";

/// Writes files into a folder: mail into the maildir `mail` and those within it, logs under `verified`,
/// `logs` or `claimed` by device and name, and the rest under `files` by name. Each gets the time that it had.
///
/// It overwrites nothing, and writes nothing outside the folder. A name that another file has gets
/// a number. A file that is there already with the same bytes is not written again.
pub struct Exporter<'a> {
    owner: &'a Owner,
    folder: PathBuf,
    /// For each path wanted in this run, how many of its numbered forms are used up.
    used: HashMap<PathBuf, u64>,
    /// By the paths of their folders.
    maildirs: HashMap<String, Maildir>,
    lost_tags: Flags,
    /// The verified logs that it has written.
    provable: Vec<(File, PathBuf)>,
}

impl Owner {
    /// Prepares to write files into a folder, which is created if need be.
    pub fn exporter(&self, folder: &Path) -> Result<Exporter<'_>, Error> {
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        Ok(Exporter {
            owner: self,
            folder: folder.to_owned(),
            used: HashMap::new(),
            maildirs: HashMap::new(),
            lost_tags: Flags::new(),
            provable: Vec::new(),
        })
    }
}

impl Exporter<'_> {
    /// Writes one file, and returns its path. A mail is written to each of its folders, and the
    /// path is that in the first.
    pub fn export(&mut self, file: &File) -> Result<PathBuf, Error> {
        let description = file.first().description();
        let mut parts = match description.format {
            Format::Mail if file.first().is_filed() => {
                let state = file.state()?;
                let paths =
                    state.folders.iter().map(|(path, flags)| self.export_mail(file, path, flags));
                return Ok(paths.collect::<Result<Vec<_>, _>>()?.swap_remove(0));
            }
            Format::Log => {
                let top = match file.provenance()? {
                    Provenance::Verified => VERIFIED,
                    Provenance::Anonymous => ANONYMOUS,
                    Provenance::Claimed => CLAIMED,
                };
                parts_of_log(top, &description.source, &description.name)
            }
            _ => safe_parts(FILES, &description.name),
        };
        let name = parts.pop().unwrap_or_default();
        let folder = self.make_folder(&parts)?;
        let path = self.write(file, &folder, &name, "")?;
        if parts[0] == VERIFIED && file.first().link().is_some() {
            self.provable.push((file.clone(), path.clone()));
        }
        Ok(path)
    }

    /// Adds what an outsider needs to [check](crate::verify_proof) the verified logs that it has
    /// written, and says how many those are.
    pub fn write_proof(&self) -> Result<usize, Error> {
        proof::write(&self.folder, &self.provable).map(|()| self.provable.len())
    }

    /// Makes a maildir for each folder of the accounts that these mails came from, even if it is empty.
    pub fn add_empty_folders(&mut self, files: &[File]) -> Result<(), Error> {
        let Some(first) = files.first() else { return Ok(()) };
        let filing = first.source.filing(&mut Omissions::default())?;
        let folders = filing.folders(files.iter().map(|file| file.first().content_id()));
        folders.iter().try_for_each(|path| self.open_maildir(path))
    }

    /// The tags that some mail has been written without, since a maildir has letters for only 26.
    pub fn lost_tags(&self) -> &Flags {
        &self.lost_tags
    }

    fn export_mail(&mut self, file: &File, folder: &str, flags: &Flags) -> Result<PathBuf, Error> {
        self.open_maildir(folder)?;
        let name = match time_in_name(&file.first().description().name) {
            // It may be all that dates the mail.
            Some(delivered) => format!("{}.{}.peks", delivered.as_second(), file.id()),
            None => format!("{}.peks", file.id()),
        };
        // A mail reader may have moved or flagged what an earlier export wrote.
        if let Some(path) = self.maildirs[folder].mail.get(&name)
            && self.holds(path, file, &mut None)?
        {
            return Ok(path.clone());
        }
        let maildir = self.maildirs.get_mut(folder).expect("it has just been opened");
        let info = maildir.info(flags, &mut self.lost_tags)?;
        let cur = make_folder(&maildir.path, "cur")?;
        self.write(file, &cur, &name, &info)
    }

    fn open_maildir(&mut self, path: &str) -> Result<(), Error> {
        // The others lie within that of the inbox.
        for path in [folder::INBOX, path] {
            if !self.maildirs.contains_key(path) {
                let maildir = self.make_folder(&maildir::names_of(path))?;
                ["cur", "new", "tmp"]
                    .iter()
                    .try_for_each(|part| make_folder(&maildir, part).map(drop))?;
                self.maildirs.insert(path.to_owned(), Maildir::open(maildir));
            }
        }
        Ok(())
    }

    /// Writes a file under the first numbered form of a name that is free, or that has it already.
    fn write(
        &mut self,
        file: &File,
        folder: &Path,
        name: &str,
        suffix: &str,
    ) -> Result<PathBuf, Error> {
        let mut digest = None;
        loop {
            let number = self.used.entry(folder.join(name)).or_default();
            *number += 1;
            let path = folder.join(numbered(name, *number) + suffix);
            match Output::create(&path, Access::Private) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    if self.holds(&path, file, &mut digest)? {
                        return Ok(path);
                    }
                }
                output => {
                    let mut output = output.map_err(Error::file(&path))?;
                    self.owner.read(file, &mut output)?;
                    // It is the sender's claim, and may be a time that this system has not.
                    if let Ok(time) = file.last().modified().try_into() {
                        output.set_modified(time).map_err(Error::file(&path))?;
                    }
                    output.commit().map_err(Error::file(&path))?;
                    return Ok(path);
                }
            }
        }
    }

    fn make_folder(&self, parts: &[String]) -> Result<PathBuf, Error> {
        parts.iter().try_fold(self.folder.clone(), |folder, part| make_folder(&folder, part))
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

/// Makes a folder within another, stepping aside from files and links that are in the way.
fn make_folder(parent: &Path, name: &str) -> Result<PathBuf, Error> {
    // The name of a maildir has no ending, whatever dots it has.
    let numbered = |number| match name.strip_prefix('.') {
        Some(_) if number > 1 => format!("{name}~{number}"),
        _ => numbered(name, number),
    };
    let mut paths = (1..).map(|number| parent.join(numbered(number)));
    // A link is not followed, since it could lead out of the folder.
    let path = paths.find(|path| !path.symlink_metadata().is_ok_and(|found| !found.is_dir()));
    let path = path.expect("the numbers have no end");
    if !path.is_dir() {
        fs::create_dir(&path).map_err(Error::file(&path))?;
    }
    Ok(path)
}

/// The names that lead to a log: its device comes before its own.
fn parts_of_log(top: &str, source: &str, name: &str) -> Vec<String> {
    // A compressed log is stored, and so comes back, as its text.
    let mut parts = safe_parts(top, uncompressed_name(name));
    parts.insert(1, safe_parts(top, &source.replace(['/', '\\'], "_")).swap_remove(1));
    parts
}

/// Whether these names are where a device's verified log may have been written.
pub(super) fn is_exported_as(source: &str, name: &str, path: &[String]) -> bool {
    let expected = parts_of_log(VERIFIED, source, name);
    let is_form_of = |found: &String, name: &String| {
        let number =
            found.rsplit_once('~').and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
        found == name || number.is_some_and(|number| *found == numbered(name, number))
    };
    path.len() == expected.len()
        && path.iter().zip(&expected).all(|(found, name)| is_form_of(found, name))
}

/// `top`, then the parts of a sender's name, each made safe on every system.
fn safe_parts(top: &str, name: &str) -> Vec<String> {
    let parts: Vec<_> =
        name.split(['/', '\\']).filter(|p| !p.trim_matches('.').is_empty()).collect();
    let options = sanitize_filename::Options { windows: true, truncate: false, replacement: "_" };
    let mut safe = vec![top.to_owned()];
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
            assert_eq!(safe_parts(FILES, name).join("/"), safe);
        }
        assert_eq!(safe_parts(FILES, &"é".repeat(500))[1].len(), MAX_PART_LEN);
    }
}
