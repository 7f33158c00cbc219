//! From a path to the files under it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use peks_file::armor;
use walkdir::{DirEntry, WalkDir};

use super::maildir::is_maildir;
use crate::Error;

/// What mail servers and readers keep beside a maildir's mail. A `*` stands for any ending.
const BOOKKEEPING: &[&str] = &[
    "courierimapacl",
    "courierimaphieracl",
    "courierimapkeywords",
    "courierimapsubscribed",
    "courierimapuiddb",
    "courierpop3dsizelist",
    "dovecot-acl",
    "dovecot-acl-list",
    "dovecot-attributes",
    "dovecot-keywords",
    "dovecot-shared",
    "dovecot-uidlist",
    "dovecot-uidlist.lock",
    "dovecot-uidvalidity*",
    "dovecot.index*",
    "dovecot.list.index*",
    "dovecot.mailbox.log*",
    "maildirfolder",
    "maildirsize",
    "subscriptions",
    ".isyncuidmap.db",
    ".mbsyncstate*",
    ".notmuch",
    ".uidvalidity",
];
/// Those of them that are folders. Any other folder may hold mail, whatever its name.
const BOOKKEEPING_FOLDERS: &[&str] = &["courierimaphieracl", "courierimapkeywords", ".notmuch"];

pub(super) enum Step {
    File(PathBuf, fs::Metadata),
    /// A maildir, all of whose mail follows.
    Maildir(PathBuf),
    /// A pipe or a device that the user named.
    Stream(PathBuf),
    /// What the user may expect to be stored, and is not.
    Skip(PathBuf, &'static str),
    /// What nobody would miss.
    Ignore(PathBuf, &'static str),
}

impl Step {
    /// How many bytes there are to read, as far as is known.
    pub(super) fn len(&self) -> u64 {
        match self {
            Self::File(_, metadata) => metadata.len(),
            Self::Maildir(_) | Self::Stream(_) | Self::Skip(..) | Self::Ignore(..) => 0,
        }
    }
}

/// Everything under `root`, in order of name. `own` are the canonical paths of folders to avoid.
pub(super) fn walk(root: &Path, own: &[PathBuf]) -> impl Iterator<Item = Result<Step, Error>> {
    let mut entries = WalkDir::new(root).sort_by_file_name().into_iter();
    std::iter::from_fn(move || {
        loop {
            let entry = match entries.next()? {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                    return Some(Err(Error::File { path, cause }));
                }
            };
            if let Some(step) = left_out(&entry, own) {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
                return Some(Ok(step));
            }
            if let Some(step) = step(entry).transpose() {
                return Some(step);
            }
        }
    })
}

fn step(entry: DirEntry) -> Result<Option<Step>, Error> {
    let metadata = fs::metadata(entry.path()).map_err(Error::file(entry.path()))?;
    let is_named = entry.depth() == 0;
    let is_link = entry.path_is_symlink();
    let path = entry.into_path();
    if metadata.is_file() {
        return Ok(Some(Step::File(path, metadata)));
    }
    if metadata.is_dir() {
        // The walk enters a folder by itself, but no link to one, which might lead in a circle.
        if is_link && !is_named {
            return Ok(Some(Step::Skip(path, "a link to a folder")));
        }
        return Ok(is_maildir(&path).then_some(Step::Maildir(path)));
    }
    // Reading a pipe or a device may never end, so only one that the user named is read.
    Ok(Some(if is_named { Step::Stream(path) } else { Step::Skip(path, "not a regular file") }))
}

fn left_out(entry: &DirEntry, own: &[PathBuf]) -> Option<Step> {
    let path = entry.path();
    let name = entry.file_name().to_string_lossy();
    let ignore = |reason| Some(Step::Ignore(path.to_owned(), reason));
    let in_maildir = || entry.depth() > 0 && path.parent().is_some_and(is_maildir);
    let is_own = || !own.is_empty() && path.canonicalize().is_ok_and(|path| own.contains(&path));
    let has_files = || path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    if entry.file_type().is_dir() && is_own() {
        ignore("the store itself, or the sender's own state")
    } else if is_bookkeeping(&name, path) && in_maildir() {
        ignore("a maildir's bookkeeping")
    } else if entry.depth() > 0 && name.ends_with(".msf") && is_mork(path) {
        ignore("Thunderbird's summary of a folder")
    } else if name == "tmp" && in_maildir() && !is_maildir(path) && has_files() {
        ignore("mail that is still being delivered")
    } else if entry.depth() > 0 && name.ends_with(".key") && is_secret_key(path) {
        Some(Step::Skip(path.to_owned(), "a secret key, which is stored only if it is named"))
    } else {
        None
    }
}

fn is_bookkeeping(name: &str, path: &Path) -> bool {
    let fits = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == *pattern,
    };
    BOOKKEEPING.iter().any(fits)
        && (!path.is_dir() || BOOKKEEPING_FOLDERS.contains(&name) && !is_maildir(path))
}

fn is_mork(path: &Path) -> bool {
    let head = path.is_file().then(|| peks_text::head(&mut fs::File::open(path).ok()?).ok());
    head.flatten().is_some_and(|head| head.starts_with(b"// <!-- <mdb:mork"))
}

fn is_secret_key(path: &Path) -> bool {
    let text = path.is_file().then(|| armor::read(path).ok()).flatten();
    text.is_some_and(|text| {
        armor::decode(&text).is_ok_and(|block| block.kind.ends_with("SECRET KEY"))
    })
}
