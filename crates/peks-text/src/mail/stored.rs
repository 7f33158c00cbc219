//! What mail programs write into the mails that they keep: their labels and flags.

use super::decode::Reading;
use super::header::Headers;
use crate::{Flag, Flags, Placement, Tag, folder};

/// The bits of Thunderbird's `X-Mozilla-Status`.
const MOZILLA_FLAGS: [(u32, Flag); 4] =
    [(0x1, Flag::Seen), (0x2, Flag::Answered), (0x4, Flag::Flagged), (0x1000, Flag::Forwarded)];
const MOZILLA_EXPUNGED: u32 = 0x8;

/// The letters of `Status` and `X-Status`.
const STATUS_FLAGS: [(char, Flag); 5] = [
    ('R', Flag::Seen),
    ('A', Flag::Answered),
    ('F', Flag::Flagged),
    ('T', Flag::Draft),
    ('D', Flag::Deleted),
];

/// What the program that kept a mail has noted in its headers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// Its flags and tags.
    pub flags: Flags,
    /// Those of Gmail's labels that are folders.
    pub folder_labels: Vec<String>,
    /// Gmail's other labels, such as `Unread`.
    pub other_labels: Vec<String>,
    /// Thunderbird has deleted or moved it, and not yet rewritten its mbox.
    pub is_expunged: bool,
}

impl Stored {
    /// Reads the mail that begins with `head`.
    pub fn of(head: &[u8]) -> Self {
        let mut stored = Self::default();
        let mut is_senders = false;
        for entry in Headers::new(head) {
            let text = || entry.text(Reading::default()).0;
            // Thunderbird writes above all else. Below a relay's line, it is the sender who would
            // have the mail left out.
            is_senders |= entry.is("received");
            if entry.is("status") || entry.is("x-status") {
                stored.add_letters(&text());
            } else if entry.is("x-mozilla-status") && !is_senders {
                let bits = u32::from_str_radix(&text(), 16).unwrap_or(0);
                let flags = MOZILLA_FLAGS.into_iter().filter(|(bit, _)| bits & bit != 0);
                stored.flags.extend(flags.map(|(_, flag)| flag));
                stored.is_expunged = bits & MOZILLA_EXPUNGED != 0;
                is_senders = true;
            } else if entry.is("x-keywords") || entry.is("x-mozilla-keys") {
                stored.flags.extend(text().split([' ', ',']).filter_map(Flag::from_imap));
            }
        }
        stored.add_labels(gmail_labels(head));
        stored
    }

    /// Where the mail lies: in Gmail's folders, or else in the one given.
    pub fn placements(&self, otherwise: Option<&str>) -> Vec<Placement> {
        let mut folders: Vec<_> = self.folder_labels.iter().map(|l| folder::path([l])).collect();
        if folders.is_empty() {
            // Gmail has no label for what it has archived.
            let archive = (!self.other_labels.is_empty()).then_some(folder::ARCHIVE);
            folders.extend(archive.or(otherwise).map(String::from));
        }
        folders.into_iter().map(|folder| Placement { folder, flags: self.flags.clone() }).collect()
    }

    fn add_letters(&mut self, letters: &str) {
        // A report's `Status: FAILED` is no list of flags. The `O` is for mail that is not new.
        if letters.chars().all(|letter| "ROAFTDNU ".contains(letter)) {
            let flags = STATUS_FLAGS.into_iter().filter(|(letter, _)| letters.contains(*letter));
            self.flags.extend(flags.map(|(_, flag)| flag));
        }
    }

    fn add_labels(&mut self, labels: Vec<String>) {
        if !labels.is_empty() && !labels.iter().any(|label| label == "Unread") {
            self.flags.insert(Flag::Seen);
        }
        for label in labels {
            let is_tag = label == "Important" || label.starts_with("Category ");
            let flag = match (&*label, label.strip_prefix("IMAP_")) {
                ("Unread" | "Opened" | "Archived", _) => None,
                ("Starred", _) => Some(Flag::Flagged),
                (_, Some(keyword)) => Flag::from_imap(keyword),
                _ if is_tag => Tag::new(&label).map(Flag::Tag),
                (folder, _) => {
                    self.flags.extend(matches!(folder, "Draft" | "Drafts").then_some(Flag::Draft));
                    self.folder_labels.push(label);
                    continue;
                }
            };
            self.flags.extend(flag);
            self.other_labels.push(label);
        }
    }
}

/// The labels that Gmail's export wrote into the mail that begins with `head`.
pub fn gmail_labels(head: &[u8]) -> Vec<String> {
    let Some(entry) = Headers::new(head).find(|entry| entry.is("x-gmail-labels")) else {
        return Vec::new();
    };
    let mut quoted = false;
    let (list, _) = entry.text(Reading::default());
    // A comma within quotes belongs to its label.
    let labels = list.split(|c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    });
    let labels = labels.map(|label| label.trim().trim_matches('"').to_owned());
    labels.filter(|label| !label.is_empty()).collect()
}
