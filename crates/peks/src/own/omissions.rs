//! The records that an answer had to do without.

use std::collections::BTreeSet;
use std::sync::Arc;

use peks_record::RecordId;
use peks_store::{Error as StoreError, Presence};

use super::{Found, Owner, Record};
use crate::Error;

/// Names each record once, however often a command meets it.
#[derive(Default)]
pub(super) struct Omissions {
    pub(super) unreadable: Vec<Error>,
    pub(super) damaged: Vec<RecordId>,
    /// All that were ever noted, also those that have since been taken from the lists.
    pub(super) ids: BTreeSet<RecordId>,
}

impl Omissions {
    /// Notes what a search left out, and gives the record of each hit.
    pub(super) fn take_from(&mut self, found: Found) -> impl Iterator<Item = Arc<Record>> + use<> {
        found.unreadable.into_iter().for_each(|error| self.add_unreadable(error));
        found.damaged.into_iter().for_each(|id| self.add_damaged(id));
        found.hits.into_iter().map(|hit| hit.record)
    }

    /// Notes a failure that concerns one record alone, so that the command can go on without it.
    pub(super) fn tolerate<T>(
        &mut self,
        owner: &Owner,
        id: RecordId,
        result: Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(error @ Error::Record { .. }) => self.add_unreadable(error),
            Err(Error::Store(StoreError::Broken(_))) => self.add_damaged(id),
            // The store had it a moment ago. Either it has just been deleted, or the store is wrong.
            Err(Error::Store(StoreError::NotFound(_)) | Error::UnknownId(_)) => {
                let presence = owner.store()?.presence(owner.key.inbox(), &[id])?;
                if !matches!(presence[..], [Presence::Deleted | Presence::Expired]) {
                    self.add_damaged(id);
                }
            }
            Err(error) => return Err(error),
        }
        Ok(None)
    }

    pub(super) fn add_damaged(&mut self, id: RecordId) {
        if self.ids.insert(id) {
            self.damaged.push(id);
        }
    }

    /// For work that has no list of what it left out: the first omission, as an error.
    pub(super) fn into_result(self) -> Result<(), Error> {
        let damaged = self.damaged.into_iter().map(Error::damaged);
        self.unreadable.into_iter().chain(damaged).next().map_or(Ok(()), Err)
    }

    /// For work that needs only signed notes and records. One that does not open is a stranger's, who
    /// must not be able to stop that work.
    pub(super) fn refuse_damage(&self) -> Result<(), Error> {
        self.damaged.first().map_or(Ok(()), |&id| Err(Error::damaged(id)))
    }

    pub(super) fn add_unreadable(&mut self, error: Error) {
        if !matches!(error, Error::Record { id, .. } if !self.ids.insert(id)) {
            self.unreadable.push(error);
        }
    }
}
