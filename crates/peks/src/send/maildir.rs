//! Maildirs: telling one, and the flags in the names of its mail.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::{fmt, fs};

use peks_text::{Flag, Flags};

use crate::log::file::modified;

/// Where Dovecot says which tag each lower-case letter stands for.
pub(crate) const KEYWORDS_FILE: &str = "dovecot-keywords";

/// The tags of one maildir, by their letters.
#[derive(Default)]
pub(crate) struct Keywords(BTreeMap<char, Flag>);

pub(super) fn is_maildir(path: &Path) -> bool {
    path.join("cur").is_dir() && path.join("new").is_dir()
}

/// What would be the maildir of a file, going by its path alone.
pub(super) fn above(file: &Path) -> Option<&Path> {
    let folder = file.parent()?;
    let holds_mail = matches!(folder.file_name().and_then(OsStr::to_str), Some("cur" | "new"));
    folder.parent().filter(|_| holds_mail)
}

/// The part of a mail's name that renames keep, and the letters of its flags.
pub(crate) fn split_name(name: &str) -> (&str, &str) {
    // File systems without colons put another character before the flags.
    let mut parts = name.split([':', ';', '!']);
    let unique = parts.next().unwrap_or(name);
    let letters = parts.next_back().and_then(|info| info.strip_prefix("2,")).unwrap_or("");
    (unique, letters.split(',').next().unwrap_or(letters))
}

/// It changes whenever a mail comes, goes or is flagged.
pub(super) fn stamp(maildir: &Path) -> Vec<i64> {
    let time = |part| fs::metadata(maildir.join(part)).map_or(0, |found| modified(&found));
    ["cur", "new"].map(time).into()
}

impl Keywords {
    /// A maildir without that file has none.
    pub(crate) fn read(maildir: &Path) -> Self {
        let text = fs::read(maildir.join(KEYWORDS_FILE)).unwrap_or_default();
        let entry = |line: &str| {
            let (number, name) =
                line.trim_start_matches('\u{feff}').trim().split_once([' ', '\t'])?;
            Some((('a'..='z').nth(number.parse().ok()?)?, Flag::from_imap(name)?))
        };
        Self(String::from_utf8_lossy(&text).lines().filter_map(entry).collect())
    }

    /// The flags of the mail with this name.
    pub(super) fn flags_of(&self, name: &str) -> Flags {
        let flag = |letter| Flag::from_letter(letter).or_else(|| self.0.get(&letter).cloned());
        split_name(name).1.chars().filter_map(flag).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The letter of a tag, which gets one if any is free.
    pub(crate) fn letter_for(&mut self, tag: &Flag) -> Option<char> {
        let own = self.0.iter().find(|(_, known)| *known == tag).map(|(&letter, _)| letter);
        let letter = own.or_else(|| ('a'..='z').find(|letter| !self.0.contains_key(letter)))?;
        self.0.entry(letter).or_insert_with(|| tag.clone());
        Some(letter)
    }
}

/// As its file has it.
impl fmt::Display for Keywords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|(&letter, tag)| writeln!(f, "{} {}", letter as u8 - b'a', tag.to_imap()))
    }
}
