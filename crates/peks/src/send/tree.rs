//! Which folder a maildir or an mbox is, going by where it lies.
//!
//! Its path is that from the *top* of its tree. As a rule the top is the directory that was put. But
//! a part of a tree may be put by itself, and its folders must then keep their paths.

use std::path::{Component, Path, PathBuf};

use peks_seal::filing::SourceId;
use peks_text::extract::uncompressed_name;
use peks_text::folder;

use super::maildir::{self, is_maildir};
use super::register::{Kind, Site};
use crate::log::sighting::StoredPath;

/// Names that say no more than that there is mail.
const PLAIN_NAMES: [&str; 5] = ["mail", "maildir", "mbox", ".mail", ".maildir"];
/// A maildir with one of these names is no inbox, even if it stands alone.
const FOLDER_NAMES: [&str; 9] =
    ["archive", "archives", "drafts", "junk", "outbox", "sent", "sent items", "spam", "trash"];
/// How far above what was put the top is looked for.
const MAX_CLIMB: usize = 4;

pub(super) struct Tree {
    top: PathBuf,
    /// Whether an inbox shows that the top is the top of someone's mail, and not just above it.
    has_inbox: bool,
    /// Whether all of it is being put.
    is_whole: bool,
    /// Whether the top is an archive, and all paths below it are those of its members.
    is_archive: bool,
}

impl Tree {
    /// The tree of a path that is put. `is_shared` tells the directories that hold several of those.
    pub(super) fn of(canonical: &Path, is_shared: impl Fn(&Path) -> bool) -> Self {
        let named = start_of(canonical);
        let parent = named.parent().unwrap_or(named);
        let name = name_of(named).to_lowercase();
        let top = if named.is_file() {
            // Thunderbird keeps the folders within `Clients` in `Clients.sbd`.
            parent.ancestors().find(|above| !name_of(above).ends_with(".sbd")).unwrap_or(parent)
        } else if is_plain(&name) || has_inbox(named) && !is_maildir(named) {
            named
        } else if let Some(top) = highest_maildir(parent).or_else(|| nearest_with_inbox(named)) {
            top
        } else {
            let is_folder = name.starts_with('.') || FOLDER_NAMES.contains(&&*name);
            let is_part = is_folder && is_maildir(named) || name.ends_with(".sbd");
            if is_part || is_shared(parent) && !has_dotted_maildir(named) { parent } else { named }
        };
        Self {
            has_inbox: has_inbox(top),
            is_whole: top == canonical,
            is_archive: false,
            top: top.into(),
        }
    }

    pub(super) fn of_archive(canonical: &Path) -> Self {
        Self { top: canonical.into(), has_inbox: false, is_whole: false, is_archive: true }
    }

    /// Its account, if all of that is being put.
    pub(super) fn whole_account(&self) -> Option<SourceId> {
        self.is_whole.then(|| id_of(&self.top))
    }

    /// The maildir or mbox at a canonical path.
    pub(super) fn site(&self, path: &Path, kind: Kind) -> Site {
        // A link may have led out of the tree.
        let within =
            path.strip_prefix(&self.top).unwrap_or(path.file_name().map_or(path, Path::new));
        let is_name = |part: &Component<'_>| matches!(part, Component::Normal(_));
        let parts =
            within.components().filter(is_name).map(|part| part.as_os_str().to_string_lossy());
        let mut parts: Vec<String> = parts.map(String::from).collect();
        if kind == Kind::Mbox {
            // Apple Mail exports a folder as `Clients.mbox/mbox`.
            parts.pop_if(|last| last == "mbox");
            parts.last_mut().into_iter().for_each(|last| *last = uncompressed_name(last).into());
        }
        let mut names: Vec<&str> = parts.iter().map(|part| without_ending(part)).collect();
        if !self.has_inbox && names.first().is_some_and(|name| is_plain(name)) {
            names.remove(0);
        }
        Site {
            id: id_of(path),
            account: id_of(&self.top),
            kind,
            folder: folder::path(names.into_iter().flat_map(folder::names_of_maildir)),
            path: Some(StoredPath::from(if self.is_archive { &self.top } else { path })),
            top_depth: self.top.components().count() as u32,
        }
    }
}

fn id_of(path: &Path) -> SourceId {
    SourceId::of(path.as_os_str().as_encoded_bytes())
}

/// The maildir that a path is a mail or a part of, or else the path itself.
fn start_of(path: &Path) -> &Path {
    let of_part = path.parent().filter(|_| matches!(name_of(path), "cur" | "new"));
    of_part.or(maildir::above(path)).filter(|found| is_maildir(found)).unwrap_or(path)
}

/// The top of the maildirs that hold one another, from this one up. It may be the directory that
/// holds the inbox, as in `Mail/INBOX/Clients`.
fn highest_maildir(path: &Path) -> Option<&Path> {
    let highest = path.ancestors().take_while(|above| is_maildir(above)).last()?;
    Some(nearest_with_inbox(highest).unwrap_or(highest))
}

fn nearest_with_inbox(path: &Path) -> Option<&Path> {
    let is_top = |path: &Path| is_plain(name_of(path)) || has_dotted_maildir(path);
    path.ancestors()
        .skip(1)
        .take(MAX_CLIMB)
        .find(|above| has_inbox(above))
        .filter(|_| !is_top(path))
}

fn is_plain(name: &str) -> bool {
    PLAIN_NAMES.contains(&&*name.to_lowercase())
}

fn has_inbox(path: &Path) -> bool {
    is_maildir(path) || ["INBOX", "Inbox", "inbox"].iter().any(|name| is_maildir(&path.join(name)))
}

/// Whether it is the top of Maildir++.
fn has_dotted_maildir(path: &Path) -> bool {
    let mut entries = path.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| {
        entry.file_name().as_encoded_bytes().starts_with(b".") && is_maildir(&entry.path())
    })
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn without_ending(name: &str) -> &str {
    let stem = [".mbox", ".mbx", ".sbd"].iter().find_map(|ending| name.strip_suffix(ending));
    stem.filter(|stem| !stem.is_empty()).unwrap_or(name)
}
