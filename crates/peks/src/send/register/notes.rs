//! Telling an owner what has changed, in notes whose number and size stay small.
//!
//! The notes are a snapshot, and after it those of single puts. Once these are many, one that has
//! all changes since the snapshot takes their place. Once those changes are many, a new snapshot does.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::filing::{Location, Sightings};
use peks_seal::{Mark, Note, Statement};
use peks_store::Presence;

use super::{Changes, Content, groups};
use crate::secret::random_mark;
use crate::send::seal::next_counter;
use crate::{Error, Sender};

const MAX_LOOSE_NOTES: usize = 16;
/// A snapshot is due when this many mails have changed, and an eighth of all.
const MIN_CHANGES_FOR_SNAPSHOT: usize = 4096;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Notes {
    snapshot: Vec<Mark>,
    loose: Vec<Mark>,
    /// Those that others have replaced, and that the store may still have.
    replaced: Vec<Mark>,
    pub(super) counter: u64,
    since_snapshot: Changes,
}

impl Content {
    /// The notes that tell of some changes. They are then listed as if they had been sent.
    pub(super) fn prepare_notes(
        &mut self,
        changes: Changes,
        sender: &Sender,
    ) -> Result<Vec<Note>, Error> {
        let notes = &mut self.notes;
        let current = notes.snapshot.len() + notes.loose.len();
        let all = notes.snapshot.iter().chain(&notes.loose).chain(&notes.replaced);
        // A put may have been cut short, or the store restored from a backup.
        let presences = sender.presence(all.copied())?;
        let is_any_lost = presences[..current].iter().any(|&found| found != Presence::Stored);
        let mut of_replaced = presences[current..].iter();
        notes.replaced.retain(|_| of_replaced.next() == Some(&Presence::Stored));
        if changes.is_empty() && !is_any_lost {
            return Ok(Vec::new());
        }

        let is_first = notes.snapshot.is_empty();
        notes.since_snapshot.add(&changes);
        let mails: usize = self.locations.values().map(|known| known.mails.len()).sum();
        let has_many = notes.since_snapshot.len() > MIN_CHANGES_FOR_SNAPSHOT.max(mails / 8);
        let is_snapshot = is_first || is_any_lost || has_many;
        let told = if is_snapshot {
            notes.replaced.append(&mut notes.snapshot);
            notes.replaced.append(&mut notes.loose);
            notes.since_snapshot = Changes::default();
            self.everything(&changes)
        } else if notes.loose.len() >= MAX_LOOSE_NOTES {
            notes.replaced.append(&mut notes.loose);
            notes.since_snapshot.clone()
        } else {
            changes
        };

        let mut prepared = Vec::new();
        for part in self.sightings(&told).into_parts() {
            let mark = if is_first { self.first_mark(&part, sender)? } else { random_mark() };
            let notes = &mut self.notes;
            if is_snapshot {
                notes.snapshot.push(mark)
            } else {
                notes.loose.push(mark)
            }
            notes.counter = next_counter(notes.counter);
            let statement = Statement::Sightings(part);
            prepared.push(Note {
                mark,
                inbox: sender.key.inbox(),
                counter: notes.counter,
                statement,
            });
        }
        Ok(prepared)
    }

    /// What a snapshot tells. It first forgets what is empty and gone, unless that is news.
    fn everything(&mut self, news: &Changes) -> Changes {
        self.locations.retain(|id, known| {
            known.exists || !known.mails.is_empty() || news.mails.contains_key(id)
        });
        self.accounts
            .retain(|id, account| !account.locations.is_empty() || news.accounts.contains(id));
        let mails =
            self.locations.iter().map(|(&id, known)| (id, known.mails.keys().copied().collect()));
        Changes {
            accounts: self.accounts.keys().copied().collect(),
            new: self.locations.keys().copied().collect(),
            mails: mails.collect(),
        }
    }

    fn sightings(&self, changes: &Changes) -> Sightings {
        let locations = changes.mails.iter().map(|(&id, mails)| {
            let known = &self.locations[&id];
            let groups = groups(&known.mails, mails.iter().copied());
            Location {
                id,
                account: known.site.account,
                looked: known.looked,
                is_whole: changes.new.contains(&id),
                groups,
            }
        });
        let accounts = changes.accounts.iter().map(|id| self.accounts[id].clone());
        Sightings { accounts: accounts.collect(), locations: locations.collect() }
    }

    /// A sender that keeps no register begins anew at each run. So its first notes are named by what
    /// they say, and a run that sees the same stores nothing.
    fn first_mark(&self, part: &Sightings, sender: &Sender) -> Result<Mark, Error> {
        let mut timeless = part.clone();
        timeless.accounts.iter_mut().for_each(|account| account.looked = 0);
        timeless.locations.iter_mut().for_each(|location| location.looked = 0);
        let stamps: Vec<_> =
            part.locations.iter().map(|news| &self.locations[&news.id].stamp).collect();
        let mark =
            sender.secret.marker("lattice-peks 2 first sightings", (timeless, stamps)).mark();
        let was_withdrawn = sender.presence([mark].into_iter())? == [Presence::Deleted];
        Ok(if was_withdrawn { random_mark() } else { mark })
    }
}

impl Notes {
    /// Stores new notes, and then withdraws those that they replace.
    pub(super) fn send(&self, notes: Vec<Note>, sender: &Sender) -> Result<(), Error> {
        for note in notes {
            sender.store.put_note(&note.sign(sender.secret.identity()), &sender.key)?;
        }
        sender.withdraw(&self.replaced)
    }
}

impl Changes {
    fn is_empty(&self) -> bool {
        self.accounts.is_empty() && self.mails.is_empty()
    }

    fn len(&self) -> usize {
        self.mails.values().map(|mails| mails.len()).sum()
    }

    fn add(&mut self, other: &Self) {
        self.accounts.extend(&other.accounts);
        self.new.extend(&other.new);
        for (id, mails) in &other.mails {
            self.mails.entry(*id).or_default().extend(mails);
        }
    }
}
