//! A feed's cursors. Each names the inbox's latest change when it was made, with that change's
//! stamp. So even a copy of the store that has its identity refuses one from a past that it lacks.

use peks_record::InboxId;
use peks_store::{Cursor, Error};

use super::Progress;
use crate::catalogue::{Identity, Inbox, Stamp, Tx};
use crate::fault::Result;

/// A search's cursor begins with 1.
const KIND: u8 = 2;

/// Reads and writes the cursors of an inbox as one transaction sees it.
pub(super) struct Cursors<'a> {
    tx: &'a Tx<'a>,
    identity: Identity,
    pub(super) inbox: Inbox,
    /// The stamp of the inbox's latest change.
    stamp: Option<Stamp>,
    /// A store of version 1 keeps no history, so its cursors hold only until one of these counts
    /// changes, or it is migrated.
    outdated_counts: Option<[u64; 2]>,
}

impl<'a> Cursors<'a> {
    pub(super) fn new(tx: &'a Tx<'a>, inbox: InboxId, is_outdated: bool) -> Result<Self> {
        let totals = tx.totals()?;
        let inbox = tx.inbox(inbox)?;
        Ok(Self {
            tx,
            identity: totals.identity,
            inbox,
            stamp: tx.stamp(inbox.number, inbox.last_seq)?,
            outdated_counts: is_outdated.then_some([inbox.last_seq, totals.tombstones_len]),
        })
    }

    pub(super) fn write(&self, progress: Progress) -> Cursor {
        self.encode(progress, self.inbox.last_seq, self.stamp)
    }

    pub(super) fn read(&self, cursor: &Cursor) -> Result<Progress> {
        let (_kind, position, revision, latest, _digest): (u8, u64, u64, u64, [u8; 16]) =
            borsh::from_slice(&cursor.0).map_err(|_| Error::StaleCursor)?;
        if ![position, revision, latest, self.inbox.last_seq].is_sorted() {
            return Err(Error::StaleCursor.into());
        }
        let stamp = if latest == self.inbox.last_seq {
            self.stamp
        } else {
            self.tx.stamp(self.inbox.number, latest)?
        };
        let progress = Progress { position, revision };
        if *cursor != self.encode(progress, latest, stamp) {
            return Err(Error::StaleCursor.into());
        }
        Ok(progress)
    }

    fn encode(&self, progress: Progress, latest: u64, stamp: Option<Stamp>) -> Cursor {
        let infallible = "writing to memory cannot fail";
        let numbers = (KIND, progress.position, progress.revision, latest);
        let hashed = (numbers, self.identity, self.inbox.id, stamp, self.outdated_counts);
        let hashed = borsh::to_vec(&hashed).expect(infallible);
        let digest = blake3::derive_key("lattice-peks 2 feed cursor", &hashed);
        let mut bytes = borsh::to_vec(&numbers).expect(infallible);
        bytes.extend_from_slice(&digest[..16]);
        Cursor(bytes)
    }
}
