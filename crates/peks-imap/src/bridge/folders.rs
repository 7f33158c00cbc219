//! The commands on whole folders.

use std::collections::BTreeSet;
use std::sync::Arc;

use imap_codec::imap_types::core::{Atom, QuotedChar};
use imap_codec::imap_types::flag::FlagNameAttribute;
use imap_codec::imap_types::mailbox::{ListMailbox, Mailbox};
use imap_codec::imap_types::response::Data;
use imap_codec::imap_types::status::{StatusDataItem, StatusDataItemName};
use peks_text::folder;

use super::client::Stop;
use super::session::{Outcome, Session};
use super::{Change, Folder, Id};
use crate::convert::{mailbox_for, name_of, path_from, positive};

impl Session<'_> {
    pub(super) fn existing(&self, path: &str) -> Result<Arc<Folder>, Stop> {
        self.server.archive.folder(path).ok_or_else(|| Stop::no("There is no such folder"))
    }

    pub(super) fn list(
        &mut self,
        reference: &Mailbox<'_>,
        pattern: &ListMailbox<'_>,
        is_lsub: bool,
    ) -> Outcome {
        let pattern = match pattern {
            ListMailbox::Token(token) => token.as_ref(),
            ListMailbox::String(string) => string.as_ref(),
        };
        let delimiter = Some(QuotedChar::unvalidated('/'));
        let mut tell = |items, mailbox| {
            self.client.data(if is_lsub {
                Data::Lsub { items, delimiter, mailbox }
            } else {
                Data::List { items, delimiter, mailbox }
            })
        };
        // This asks only what stands between the names in a path.
        if pattern.is_empty() {
            tell(vec![FlagNameAttribute::Noselect], mailbox_for(""))?;
            return Ok(None);
        }
        let mut pattern =
            name_of(reference) + &folder::from_utf7(&String::from_utf8_lossy(pattern));
        if pattern
            .get(..folder::INBOX.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(folder::INBOX))
            && matches!(
                pattern.as_bytes().get(folder::INBOX.len()),
                None | Some(b'/' | b'*' | b'%')
            )
        {
            pattern.replace_range(..folder::INBOX.len(), folder::INBOX);
        }
        if pattern.len() > 2 * folder::MAX_LEN {
            return Err(Stop::Bad("This pattern is longer than any folder's name".into()));
        }

        self.server.archive.refresh();
        let paths = self.server.archive.paths();
        let parents: BTreeSet<&str> = paths
            .iter()
            .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]))
            .collect();
        let all: BTreeSet<&str> =
            paths.iter().map(String::as_str).chain(parents.iter().copied()).collect();
        for path in all.into_iter().filter(|path| fits(pattern.as_bytes(), path.as_bytes())) {
            let children = if parents.contains(path) { "HasChildren" } else { "HasNoChildren" };
            let mut items = vec![Atom::unvalidated(children).into()];
            items.extend((!paths.contains(path)).then_some(FlagNameAttribute::Noselect));
            tell(items, mailbox_for(path))?;
        }
        Ok(None)
    }

    pub(super) fn status(&mut self, mailbox: Mailbox<'_>, names: &[StatusDataItemName]) -> Outcome {
        self.server.archive.refresh();
        let folder = self.existing(&path_from(&mailbox))?;
        let item = |name: &StatusDataItemName| match name {
            StatusDataItemName::Messages => {
                Ok(StatusDataItem::Messages(folder.messages().len() as u32))
            }
            StatusDataItemName::Recent => Ok(StatusDataItem::Recent(0)),
            StatusDataItemName::UidNext => Ok(StatusDataItem::UidNext(positive(folder.next_uid()))),
            StatusDataItemName::UidValidity => {
                Ok(StatusDataItem::UidValidity(positive(folder.validity)))
            }
            StatusDataItemName::Unseen => Ok(StatusDataItem::Unseen(folder.unseen)),
            _ => Err(Stop::Bad("Only the items of IMAP4rev1 are known".into())),
        };
        let items = names.iter().map(item).collect::<Result<_, _>>()?;
        self.client.data(Data::Status { mailbox, items })?;
        Ok(None)
    }

    pub(super) fn create(&mut self, folder: String) -> Outcome {
        if self.server.archive.paths().contains(&folder) {
            return Err(Stop::no("This folder is there already"));
        }
        self.change(vec![Change::Folder { folder, exists: true }])
    }

    /// Its mails stay in the archive.
    pub(super) fn delete(&mut self, folder: String) -> Outcome {
        if [folder::INBOX, folder::ARCHIVE].contains(&&*folder) {
            return Err(Stop::no("This folder is always there"));
        }
        let ids = ids_in(&*self.existing(&folder)?);
        self.change(vec![
            Change::Remove { folder: folder.clone(), ids },
            Change::Folder { folder, exists: false },
        ])
    }

    pub(super) fn rename(&mut self, from: &str, to: &str) -> Outcome {
        let paths = self.server.archive.paths();
        let mut changes = Vec::new();
        for path in &paths {
            // The folders within go along, but for those within the inbox (RFC 3501, 6.3.5).
            let rest = path
                .strip_prefix(from)
                .filter(|rest| rest.is_empty() || (rest.starts_with('/') && from != folder::INBOX));
            let Some(new) = rest.map(|rest| folder::path([to, rest])) else { continue };
            if paths.contains(&new) {
                return Err(Stop::no("A folder with the new name is there already"));
            }
            let ids = ids_in(&*self.existing(path)?);
            changes.extend([
                Change::Folder { folder: new.clone(), exists: true },
                Change::Add { folder: new, ids: ids.clone() },
                Change::Remove { folder: path.clone(), ids },
                Change::Folder { folder: path.clone(), exists: false },
            ]);
        }
        if changes.is_empty() {
            Err(Stop::no("There is no such folder"))
        } else {
            self.change(changes)
        }
    }

    pub(super) fn change(&self, changes: Vec<Change>) -> Outcome {
        self.server.archive.change(changes)?;
        Ok(None)
    }
}

fn ids_in(folder: &Folder) -> Vec<Id> {
    folder.messages().iter().map(|message| message.id).collect()
}

/// Whether a path fits a pattern, in which `*` stands for anything and `%` for anything but a `/`.
fn fits(pattern: &[u8], path: &[u8]) -> bool {
    // For each length, whether that much of the path fits the pattern so far.
    let mut fitting = vec![false; path.len() + 1];
    fitting[0] = true;
    for &symbol in pattern {
        if matches!(symbol, b'*' | b'%') {
            for (at, &byte) in path.iter().enumerate() {
                fitting[at + 1] |= fitting[at] && (symbol == b'*' || byte != b'/');
            }
        } else {
            for (at, &byte) in path.iter().enumerate().rev() {
                fitting[at + 1] = fitting[at] && byte == symbol;
            }
            fitting[0] = false;
        }
    }
    fitting[path.len()]
}

#[test]
fn wildcards_reach_as_far_as_imap_says() {
    let fitting = |pattern: &str| {
        ["a", "a/b", "a/b/c", "ab"].map(|path| fits(pattern.as_bytes(), path.as_bytes()))
    };
    assert_eq!(fitting("*"), [true; 4]);
    assert_eq!(fitting("%"), [true, false, false, true]);
    assert_eq!(fitting("a/%"), [false, true, false, false]);
    assert_eq!(fitting("*b"), [false, true, false, true]);
    assert_eq!(fitting("a"), [true, false, false, false]);
}
