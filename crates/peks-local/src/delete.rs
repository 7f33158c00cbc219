//! Deleting records, for their owner or for their age, and withdrawing ids. Their bytes stay until compaction.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;

use jiff::Timestamp;
use peks_record::{InboxId, RecordId, RecordKind};
use peks_store::{Error, Presence, Store};

use crate::catalogue::{Event, Fate, Inbox, Standing, Tx};
use crate::entry::{Entry, nanoseconds};
use crate::fault::{At, Fault, Result, if_intact};
use crate::files::Files;
use crate::ledger::{Frame, Label, Tombstone};
use crate::{LocalStore, Shared};

/// How many records one transaction deletes, so that writers never wait long.
const BATCH: usize = 1024;
/// The same on a full disk, where the transaction must fit in the reserve.
const SMALL_BATCH: usize = 4;

/// One transaction that deletes records.
pub(crate) struct Deletion<'a> {
    pub(crate) tx: &'a Tx<'a>,
    /// The most records that it should delete.
    pub(crate) limit: usize,
    files: Files<'a>,
    commit: u64,
    tombstones: Vec<u8>,
    /// By inbox. They are written together, since many share a row.
    pub(crate) events: BTreeMap<u64, Vec<Event>>,
}

impl LocalStore {
    /// Deletes for their age the records that arrived within a time, and says how many there were.
    /// Notes of the kinds [`RecordKind::State`] and [`RecordKind::Lasting`] stay.
    ///
    /// Their bytes stay until [`compact`](Self::compact) or [`compact_due`](Self::compact_due).
    pub fn expire(&self, arrived: Range<Timestamp>) -> Result<u64, Error> {
        let time = nanoseconds(arrived.start)..nanoseconds(arrived.end);
        let mut expired = 0;
        for inbox in self.0.catalogue.read(|tx| tx.inboxes())? {
            let some = |tx: &Tx<'_>, limit| tx.entries_within(inbox.number, time.clone(), limit);
            while !self.0.catalogue.read(|tx| some(tx, 1))?.is_empty() {
                expired += self.0.delete_some(|deletion| {
                    let entries = some(deletion.tx, deletion.limit)?;
                    let mut inbox = deletion.tx.inbox(inbox.id)?;
                    for entry in &entries {
                        deletion.add(&mut inbox, entry.id, entry.seq, Fate::Expired)?;
                    }
                    deletion.tx.save_inbox(inbox)?;
                    Ok(entries.len() as u64)
                })?;
            }
        }
        Ok(expired)
    }

    /// Whether the store has any record that arrived within a time, and that can expire.
    pub fn has_arrivals(&self, arrived: Range<Timestamp>) -> Result<bool, Error> {
        let time = nanoseconds(arrived.start)..nanoseconds(arrived.end);
        Ok(self.0.catalogue.read(|tx| {
            for inbox in tx.inboxes()? {
                if !tx.entries_within(inbox.number, time.clone(), 1)?.is_empty() {
                    return Ok(true);
                }
            }
            Ok(false)
        })?)
    }

    pub(crate) fn delete_ids(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>> {
        self.remove_each(inbox, ids, |deletion, inbox, id| {
            match deletion.tx.standing(inbox.number, id)? {
                Some(Standing::Stored(seq)) => deletion.add(inbox, id, seq, Fate::Deleted),
                _ => Ok(()),
            }
        })
    }

    pub(crate) fn withdraw_ids(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>> {
        // Retiring an unused id frees nothing, so it must not take the room kept for deletions.
        if self.presence(inbox, ids)?.contains(&Presence::Absent) {
            let len = (ids.len() * Tombstone::LEN) as u64;
            self.0.catalogue.read(|tx| self.0.require_headroom(tx, len))?;
        }
        self.remove_each(inbox, ids, |deletion, inbox, id| {
            let tx = deletion.tx;
            if tx.standing(inbox.number, id)?.is_none() {
                // Reading it again would lose the numbers that this commit's removals have taken.
                if inbox.number == 0 {
                    *inbox = tx.inbox_or_create(inbox.id)?;
                }
                return deletion.add(inbox, id, 0, Fate::Deleted);
            }
            match tx.entry_of(inbox.number, id)? {
                Some(entry) if entry.kind == RecordKind::State => {
                    deletion.add(inbox, id, entry.seq, Fate::Deleted)
                }
                _ => Ok(()),
            }
        })
    }

    /// Hands each id to `remove`, many in a commit, and gives its presence before that.
    fn remove_each(
        &self,
        inbox: InboxId,
        ids: &[RecordId],
        remove: impl Fn(&mut Deletion<'_>, &mut Inbox, RecordId) -> Result<()>,
    ) -> Result<Vec<Presence>> {
        let mut presences = Vec::with_capacity(ids.len());
        while presences.len() < ids.len() {
            let left = &ids[presences.len()..];
            presences.extend(self.0.delete_some(|deletion| {
                let mut inbox = deletion.tx.inbox(inbox)?;
                let last_seq = inbox.last_seq;
                let mut presences = Vec::new();
                for &id in left.iter().take(deletion.limit) {
                    presences.push(deletion.tx.presence(inbox.number, id)?);
                    remove(deletion, &mut inbox, id)?;
                }
                if inbox.last_seq > last_seq {
                    deletion.tx.save_inbox(inbox)?;
                }
                Ok(presences)
            })?);
        }
        Ok(presences)
    }
}

impl Shared {
    /// Commits the deletions that `choose` adds. On a full disk it asks again, for fewer.
    pub(crate) fn delete_some<T>(
        &self,
        choose: impl Fn(&mut Deletion<'_>) -> Result<T>,
    ) -> Result<T> {
        let attempt = |limit| {
            self.write(|tx| {
                let mut deletion = Deletion {
                    tx,
                    limit,
                    files: Files::new(&self.folder),
                    commit: tx.next_commit()?,
                    tombstones: Vec::new(),
                    events: BTreeMap::new(),
                };
                let value = choose(&mut deletion)?;
                for (&inbox, events) in &deletion.events {
                    tx.add_events(inbox, events)?;
                }
                self.append_tombstones(tx, &deletion.tombstones)?;
                Ok(value)
            })
        };
        match attempt(BATCH) {
            Err(fault) if fault.may_be_full() => self.with_room(|| attempt(SMALL_BATCH)),
            outcome => outcome,
        }
    }

    fn append_tombstones(&self, tx: &Tx<'_>, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let path = self.folder.tombstones();
        // Losing this file must not stop deletions. A check reports the tombstones that are missing.
        if !path.exists() {
            self.folder.create_file(path.clone())?;
            self.folder.sync(&self.folder.root)?;
        }
        let mut file = self.folder.open_at(path.clone(), tx.totals()?.tombstones_len)?;
        file.write_all(bytes).and_then(|()| file.sync()).at(&path)?;
        tx.edit_totals(|totals| totals.tombstones_len += bytes.len() as u64).map(drop)
    }
}

impl Deletion<'_> {
    /// Deletes the record that has an id, if there is one, and remembers the id up to a `seq`.
    /// Removing a record takes the inbox's next number, so the caller must then save the inbox.
    fn add(&mut self, inbox: &mut Inbox, id: RecordId, seq: u64, fate: Fate) -> Result<()> {
        if let Some(entry) = self.bury(*inbox, id, seq, fate)? {
            inbox.last_seq += 1;
            let event = Event::removal(inbox.last_seq, &entry, fate);
            self.events.entry(inbox.number).or_default().push(event);
        }
        Ok(())
    }

    /// The same, but it leaves the history to the caller, and gives the record that it removed.
    pub(crate) fn bury(
        &mut self,
        inbox: Inbox,
        id: RecordId,
        seq: u64,
        fate: Fate,
    ) -> Result<Option<Entry>> {
        let tombstone = Tombstone::new(self.commit, inbox, id, seq, fate);
        self.tombstones.extend(tombstone.encode());
        bury(self.tx, &mut self.files, &tombstone)
    }
}

/// Makes the catalogue say what a tombstone says, and gives the record that this removed.
pub(crate) fn bury(
    tx: &Tx<'_>,
    files: &mut Files<'_>,
    tombstone: &Tombstone,
) -> Result<Option<Entry>> {
    let Tombstone { inbox, id, seq, fate, .. } = *tombstone;
    let removed = tx.entry_of(inbox, id)?;
    if let Some(entry) = removed {
        // A note of state never expires, so whatever its id counts as, someone took it away.
        let urgency = if entry.expires() { fate } else { Fate::Deleted };
        discard(tx, files, inbox, &entry, urgency)?;
    }
    tx.set_standing(inbox, id, Standing::Gone(seq, fate))?;
    Ok(removed)
}

/// Takes a record out of every table but that of ids. Its bytes become garbage, which leaves the
/// disk as soon as that of a record with this fate must.
pub(crate) fn discard(
    tx: &Tx<'_>,
    files: &mut Files<'_>,
    inbox: u64,
    entry: &Entry,
    fate: Fate,
) -> Result<()> {
    if entry.class.index().is_some() {
        let ciphertexts = if_intact(files.ciphertexts(entry))?;
        let tags = ciphertexts.map(|all| all.iter().filter_map(|one| one.tag).collect());
        tx.remove_tags(inbox, entry, tags)?;
    }
    tx.remove_entry(inbox, entry)?;
    if entry.is_lost() { Ok(()) } else { add_garbage(tx, entry, fate) }
}

fn add_garbage(tx: &Tx<'_>, entry: &Entry, fate: Fate) -> Result<()> {
    let mut segment = tx.segment(entry.segment)?.ok_or(Fault::Corrupt)?;
    let len = entry.spans().iter().map(|(_, span)| span.len).sum::<u64>() + Label::LEN as u64;
    let bodies_len = entry.body.len - entry.inline_span().len;
    segment.garbage.add(len, bodies_len, fate, nanoseconds(Timestamp::now()));
    tx.save_segment(&segment)
}
