//! Which version of each file is the current one.
//!
//! As a rule it is the one that was stored last. But a file that goes back to an earlier content is
//! not stored again, so the sender must notice that, and say so in a note. To notice, it keeps the
//! mark that each file had at the last put.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::{Mark, Note, Statement};
use peks_store::Presence;

use super::Sender;
use super::seal::next_counter;
use crate::secret::random_mark;
use crate::{Error, checked};

const VERSION: u8 = 1;
/// Files are spread over this many pages, so that a put reads few, and a note lists few.
const PAGES: u8 = 64;

/// What a put has found of one file.
pub(super) struct Version {
    /// Names the file, whatever its content.
    pub(super) origin: Mark,
    pub(super) mark: Mark,
    /// The store had it already.
    pub(super) was_stored: bool,
}

/// The versions that one inbox has been given.
pub(super) struct Versions {
    /// Without one, the pages last as long as the sender.
    folder: Option<PathBuf>,
    pages: BTreeMap<u8, Page>,
}

/// A page's file is a list of changes, so that a batch of a long put only appends to it.
#[derive(BorshSerialize, BorshDeserialize)]
enum Change {
    /// A file has this version. If it has gone back to it, the owner must be told.
    File { origin: Mark, mark: Mark, has_gone_back: bool },
    /// A note is about to be sent.
    Sending { note: Mark, counter: u64 },
    /// The last note is stored, and tells all of the above.
    Sent,
}

#[derive(Default)]
struct Page {
    /// By its origin, each file's version and whether it has gone back to that.
    files: HashMap<Mark, (Mark, bool)>,
    /// The notes that the store may have, oldest first.
    notes: Vec<Mark>,
    counter: u64,
    is_note_due: bool,
    changes: usize,
}

impl Versions {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, pages: BTreeMap::new() }
    }

    /// Call this before new versions are stored. If it came after, a put that was killed in
    /// between would leave a later return to the old version unnoticed.
    pub(super) fn record(&mut self, found: Vec<Version>) -> Result<(), Error> {
        let has_memory = self.folder.is_some();
        let mut changes = BTreeMap::<u8, Vec<Change>>::new();
        for Version { origin, mark, was_stored } in found {
            let number = origin.prefix()[0] % PAGES;
            let page = self.page(number)?;
            let has_gone_back = match page.files.get(&origin) {
                Some(&(last, _)) if last == mark && was_stored => continue,
                Some(_) => was_stored,
                // Nobody knows whether it is the last that was stored, so a note must say. A
                // sender that keeps nothing would say so at every run, and so does not.
                None => was_stored && has_memory,
            };
            let change = Change::File { origin, mark, has_gone_back };
            page.apply(&change);
            changes.entry(number).or_default().push(change);
        }
        if changes.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        changes.iter().try_for_each(|(&number, changes)| self.append(number, changes))
    }

    /// Sends the notes that are due for the pages that this put has touched.
    pub(super) fn publish(&mut self, sender: &Sender) -> Result<(), Error> {
        // A store that was restored from a backup may have lost a note.
        let noted: Vec<(u8, Mark)> = (self.pages.iter())
            .filter_map(|(&number, page)| Some((number, *page.notes.last()?)))
            .collect();
        let presences = sender.presence(noted.iter().map(|&(_, note)| note))?;
        let lost = noted.iter().zip(presences).filter(|(_, found)| *found != Presence::Stored);
        let lost: Vec<u8> = lost.map(|(&(number, _), _)| number).collect();

        let needs_work = |(number, page): &(&u8, &Page)| {
            page.is_note_due || page.is_bloated() || lost.contains(number)
        };
        let numbers: Vec<u8> = self.pages.iter().filter(needs_work).map(|(&n, _)| n).collect();
        // Another process may write to a page at any time, so each is read afresh when next needed.
        if self.folder.is_some() {
            self.pages.clear();
        }
        for number in numbers {
            let _lock = self.lock()?;
            if self.page(number)?.is_note_due || lost.contains(&number) {
                self.send_note(number, sender)?;
            }
            self.rewrite(number)?;
        }
        Ok(())
    }

    fn send_note(&mut self, number: u8, sender: &Sender) -> Result<(), Error> {
        let inbox = sender.key.inbox();
        let page = self.page(number)?;
        let gone_back = page.files.values().filter(|(_, has_gone_back)| *has_gone_back);
        let marks = gone_back.map(|&(mark, _)| mark).collect();
        let note = Note {
            mark: random_mark(),
            inbox,
            counter: next_counter(page.counter),
            statement: Statement::Current { page: number.into(), marks },
        };
        let earlier = page.notes.clone();

        // Its mark is kept first, so that it can be withdrawn whatever happens next.
        let sending = Change::Sending { note: note.mark, counter: note.counter };
        page.apply(&sending);
        self.append(number, &[sending])?;
        sender.store.put_note(&note.sign(sender.secret.identity()), &sender.key)?;
        sender.withdraw(&earlier)?;
        self.page(number)?.apply(&Change::Sent);
        Ok(())
    }

    fn page(&mut self, number: u8) -> Result<&mut Page, Error> {
        let path = self.path(number);
        let slot = match self.pages.entry(number) {
            Entry::Occupied(page) => return Ok(page.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let mut page = Page::default();
        if let Some(path) = path {
            // A damaged line is left out. Its file is then unknown, or seems to have gone back.
            for change in checked::read(VERSION, &path)? {
                page.apply(&change?);
            }
        }
        Ok(slot.insert(page))
    }

    /// It is not synced, as that would slow every put of a file. A power cut can thus cost the
    /// knowledge of which version is current, and never a version.
    fn append(&self, number: u8, changes: &[Change]) -> Result<(), Error> {
        let Some(path) = self.path(number) else { return Ok(()) };
        // The first line feed ends a line that an earlier write may have left unfinished.
        let mut lines = String::from("\n");
        lines.extend(changes.iter().map(|change| checked::encode(VERSION, change)));
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(Error::file(&path))
    }

    /// Replaces a page's changes by the fewest that have the same effect. No note may be due.
    fn rewrite(&mut self, number: u8) -> Result<(), Error> {
        let Some(path) = self.path(number) else { return Ok(()) };
        let Some(page) = self.pages.remove(&number) else { return Ok(()) };
        let files = page.files.into_iter().map(|(origin, (mark, has_gone_back))| Change::File {
            origin,
            mark,
            has_gone_back,
        });
        let note = page.notes.last().map(|&note| Change::Sending { note, counter: page.counter });
        let changes = files.chain(note).chain([Change::Sent]);
        checked::write(&path, changes.map(|change| Ok(checked::encode(VERSION, change))))
    }

    fn lock(&self) -> Result<Option<File>, Error> {
        self.folder.as_deref().map(checked::lock).transpose()
    }

    fn path(&self, number: u8) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{number:02}")))
    }
}

impl Page {
    fn apply(&mut self, change: &Change) {
        self.changes += 1;
        match *change {
            Change::File { origin, mark, has_gone_back } => {
                self.files.insert(origin, (mark, has_gone_back));
                // A new version needs no note, since it arrives after every earlier one.
                self.is_note_due |= has_gone_back;
            }
            Change::Sending { note, counter } => {
                self.notes.push(note);
                self.counter = counter;
                self.is_note_due = true;
            }
            Change::Sent => {
                self.notes.drain(..self.notes.len().saturating_sub(1));
                self.is_note_due = false;
            }
        }
    }

    /// Whether most of its changes have been overtaken.
    fn is_bloated(&self) -> bool {
        self.changes > 2 * self.files.len() + 64
    }
}
