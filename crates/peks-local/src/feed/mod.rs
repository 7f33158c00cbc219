//! The feed of an inbox's changes, one page at a time.
//!
//! A feed ends at the inbox's last number when it began. It first gives the history up to there,
//! and then the records that its reader has not met, each as it now is. So it can leave out the
//! replacements of those records, and an id that was put again is removed before it is back.

mod cursor;
mod plan;

use std::iter;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_record::InboxId;
use peks_store::{Change, ChangePage, ChangePages, Changes, Cursor, Error};

use self::plan::{Action, Plan, Step};
use crate::LocalStore;
use crate::entry::Entry;
use crate::fault::{Fault, Result};
use crate::read::Reader;

/// How far a reader of a feed has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Progress {
    /// It has been given the records up to this position.
    pub position: u64,
    /// It knows what became of them up to this revision, which is never below the position.
    pub revision: u64,
}

/// A [`ChangePage`] that gives the reader's progress in place of a cursor.
#[derive(Debug)]
#[non_exhaustive]
pub struct PositionedChanges {
    /// The changes in order.
    pub changes: Vec<PositionedChange>,
    /// The progress that the whole page makes.
    pub reached: Progress,
    /// Whether the feed ends with this page.
    pub is_last: bool,
}

/// A change, and what it takes to merge it with those of other feeds.
#[derive(Debug)]
#[non_exhaustive]
pub struct PositionedChange {
    /// The change.
    pub change: Change,
    /// How far its reader has then come.
    pub progress: Progress,
    /// If the reader has not met its record: when that arrived, in nanoseconds since 1970.
    pub arrived: Option<i64>,
    /// The bytes of the record that it carries.
    pub len: u64,
}

/// A running feed. It holds nothing of the store's between pages.
struct Feed {
    store: LocalStore,
    inbox: InboxId,
    list_only: bool,
    after: Option<Cursor>,
    /// The number at which it ends, once its first page has found that.
    end: Option<u64>,
    is_over: bool,
}

impl LocalStore {
    pub(crate) fn feed(&self, changes: Changes) -> Result<ChangePages> {
        let Changes { inbox, after, list_only, .. } = changes;
        let mut feed =
            Feed { store: self.clone(), inbox, list_only, after, end: None, is_over: false };
        // The first page is made now, so that a stale cursor fails the call.
        let first = feed.page()?;
        Ok(Box::new(iter::once(Ok(first)).chain(feed)))
    }

    /// One page of a feed that goes no further than a number.
    pub(crate) fn feed_page(
        &self,
        inbox: InboxId,
        after: Option<Progress>,
        until: u64,
        list_only: bool,
    ) -> Result<PositionedChanges> {
        self.carry_out(self.0.catalogue.read(|tx| {
            let inbox = tx.inbox(inbox)?;
            Plan::new(tx, inbox.number, after, until.min(inbox.last_seq), list_only)
        })?)
    }

    /// Reads the records that a plan names.
    fn carry_out(&self, plan: Plan) -> Result<PositionedChanges> {
        let mut reader = Reader::new(self, plan.inbox);
        let mut changes = Vec::with_capacity(plan.steps.len());
        for Step { action, progress, arrived } in plan.steps {
            let (change, len) = match action {
                Action::Tell(change) => (Some(change), 0),
                Action::Read(entry) => (read(&mut reader, entry)?, entry.feed_len()),
            };
            changes.extend(change.map(|change| PositionedChange {
                change,
                progress,
                arrived,
                len,
            }));
        }
        Ok(PositionedChanges { changes, reached: plan.reached, is_last: plan.is_last })
    }
}

impl Feed {
    fn page(&mut self) -> Result<ChangePage> {
        let catalogue = &self.store.0.catalogue;
        let is_outdated = catalogue.is_outdated()?;
        let (plan, cursor) = catalogue.read(|tx| {
            let cursors = cursor::Cursors::new(tx, self.inbox, is_outdated)?;
            let after = self.after.as_ref().map(|after| cursors.read(after)).transpose()?;
            let end = *self.end.get_or_insert(cursors.inbox.last_seq);
            let plan = Plan::new(tx, cursors.inbox.number, after, end, self.list_only)?;
            let cursor = cursors.write(plan.reached);
            Ok((plan, cursor))
        })?;
        let page = self.store.carry_out(plan)?;
        self.after = Some(cursor.clone());
        self.is_over = page.is_last;
        Ok(ChangePage::new(page.changes.into_iter().map(|one| one.change).collect(), cursor))
    }
}

impl Iterator for Feed {
    type Item = Result<ChangePage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_over {
            return None;
        }
        Some(self.page().inspect_err(|_| self.is_over = true).map_err(Error::from))
    }
}

/// Gives nothing for a record that has since been removed. The next feed tells of that.
fn read(reader: &mut Reader<'_>, entry: Entry) -> Result<Option<Change>> {
    let position = entry.seq;
    let stored = reader.current(entry, |reader, entry| {
        let record = Box::new(reader.hit(entry, !entry.kind.is_note())?);
        Ok(Change::Stored { position, order: 0, version: entry.version(), record })
    });
    match stored {
        Err(Fault::Damaged(id)) => Ok(Some(Change::Damaged { position, id })),
        stored => stored,
    }
}
