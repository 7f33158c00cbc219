//! Bringing the index up to date: when to ask, to lock, to reconcile and to begin anew.

use std::time::{Duration, Instant, SystemTime};

use peks_index::{Error as IndexError, Lock, Workload};
use peks_record::os_rng;
use peks_store::Error as StoreError;

use super::feed::Feed;
use super::home::{Failure, Opened, RELEASE};
use super::ingest::Ingest;
use super::reconcile::Difference;
use super::row;
use crate::{Error, IndexEvent, Owner};

/// A long update is published at least this often, so that a slow link loses little to a break.
const PUBLISH_INTERVAL: Duration = Duration::from_secs(10);

/// What an update is to achieve. Each brings the index up to date.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// No more than that.
    Current,
    /// A first index, for which nobody has asked.
    WithinLimit,
    /// Its files hold nothing of deleted records.
    Erased,
    /// That, and the records that the store could not read have been asked for again.
    Thorough,
    /// It is built anew.
    Anew,
    /// It is built anew if it is still this build, which is damaged.
    Mended(u64),
}

impl Owner {
    /// Updates an index that is kept. With nothing new, that is one request and takes no lock.
    pub(super) fn catch_up(&self, opened: Opened) -> Result<Opened, Error> {
        let owner = self.separate()?;
        let asked = SystemTime::now();
        let feed = match Feed::start(&owner, opened.state.cursor()) {
            Ok(feed) if feed.is_empty() && opened.state.is_settled() => {
                // An index that cannot be written still answers rightly, and only seems older.
                let _ = self.index.index().note_current(asked);
                return Ok(opened);
            }
            Ok(feed) => Some(feed),
            Err(Error::Store(StoreError::StaleCursor)) => None,
            Err(error) => return Err(error),
        };
        drop(opened);
        let updated = owner.update_under_lock(Goal::Current, feed, asked);
        updated.map_err(|failure| self.index.explain(failure))
    }

    pub(super) fn update(&self, goal: Goal) -> Result<Opened, Error> {
        let owner = self.separate()?;
        let asked = SystemTime::now();
        // Asking first also keeps a store that is away from costing the index, or leaving an empty one.
        if matches!(goal, Goal::WithinLimit | Goal::Anew) || !self.index.index().folder().exists() {
            // The store may lie, so the bytes are counted as they come, too.
            let len = owner.store()?.summary(self.key.inbox())?.feed_len;
            if goal == Goal::WithinLimit && len > self.options.download_limit {
                return Err(Error::TooLargeToIndex { len });
            }
        }
        owner.update_under_lock(goal, None, asked).map_err(|failure| self.index.explain(failure))
    }

    /// This owner, with a connection that closes when the clone is dropped. One that stayed open
    /// until the command ended would show the server how long the query took.
    pub(super) fn separate(&self) -> Result<Self, Error> {
        Ok(Self { store: Some(self.store()?.separate()?), ..self.clone() })
    }

    fn update_under_lock(
        &self,
        goal: Goal,
        mut feed: Option<Feed>,
        asked: SystemTime,
    ) -> Result<Opened, Failure> {
        let index = self.index.index();
        let lock = index.lock(|| {
            // Whoever has the lock is fetching the same, and may take long.
            feed = None;
            self.tell(IndexEvent::Waiting);
        })?;
        let mut outcome =
            self.starting_point(&lock, goal).and_then(|from| self.advance(&lock, from, goal, feed));
        if matches!(outcome, Err(Failure::Index(IndexError::Unusable))) {
            self.tell(IndexEvent::Rebuilding);
            let empty = self.index.begin_anew(&lock, goal != Goal::WithinLimit);
            outcome = empty.and_then(|from| self.advance(&lock, from, goal, None));
        }
        if outcome.is_err() {
            // A full disk gets its room back. Should this fail too, the next update does it.
            let _ = lock.remove_strays();
        }
        let opened = outcome?;
        index.note_current(asked)?;
        Ok(opened)
    }

    fn starting_point(&self, lock: &Lock<'_>, goal: Goal) -> Result<Opened, Failure> {
        let existing = if goal == Goal::Anew { None } else { self.index.open()? };
        match existing {
            Some(opened) if goal == Goal::Mended(opened.state.build) => {
                Err(IndexError::Unusable.into())
            }
            Some(opened) => Ok(opened),
            None => self.index.begin_anew(lock, goal != Goal::WithinLimit),
        }
    }

    fn advance(
        &self,
        lock: &Lock<'_>,
        mut from: Opened,
        goal: Goal,
        feed: Option<Feed>,
    ) -> Result<Opened, Failure> {
        let (feed, mut difference) = self.changes_for(&from, goal, feed)?;
        // A feed from the start tells of no earlier removal, so nothing from before it can be kept.
        if feed.after.is_none() && from.snapshot.count_with(row::RECORDS)? > 0 {
            from = self.index.begin_anew(lock, from.state.is_kept)?;
            difference = None;
        }
        let mut opened = if feed.is_empty() && difference.is_none() && from.state.is_settled() {
            from
        } else {
            let workload = feed.workload();
            let applied = self.apply(lock, from, goal, feed, difference);
            if workload == Workload::Bulk {
                self.tell(IndexEvent::Ended);
            }
            applied?;
            self.index.open()?.ok_or(IndexError::Unusable)?
        };

        let erases = match goal {
            Goal::Erased => opened.state.holds_deleted,
            Goal::Thorough => opened.state.holds_deleted || opened.snapshot.has_remains(),
            _ => false,
        };
        if erases {
            opened.state.holds_deleted = false;
            lock.writer(Workload::Small, &mut os_rng())?.purge(&opened.state.to_bytes())?;
            opened = self.index.open()?.ok_or(IndexError::Unusable)?;
        }
        Ok(opened)
    }

    /// The changes that an index lacks, and what must first go from it if its cursor is of no use.
    fn changes_for(
        &self,
        from: &Opened,
        goal: Goal,
        started: Option<Feed>,
    ) -> Result<(Feed, Option<Difference>), Failure> {
        let has_any = |key| from.snapshot.count_with(key).map(|count| count > 0);
        let tries_faults_again = from.state.release != RELEASE && has_any(row::FAULTS)?
            || goal == Goal::Thorough && has_any(row::DAMAGED)?;
        if !tries_faults_again {
            let cursor = from.state.cursor();
            let started = started.filter(|feed| feed.after == cursor);
            match started.map_or_else(|| Feed::start(self, cursor), Ok) {
                Err(Error::Store(StoreError::StaleCursor)) => {}
                feed => return Ok((feed?, None)),
            }
        }
        let difference = Difference::find(self, &from.snapshot)?;
        Ok((Feed::start(self, difference.cursor.clone())?, Some(difference)))
    }

    fn apply(
        &self,
        lock: &Lock<'_>,
        from: Opened,
        goal: Goal,
        feed: Feed,
        difference: Option<Difference>,
    ) -> Result<(), Failure> {
        let Opened { snapshot, mut state } = from;
        state.is_kept |= goal != Goal::WithinLimit;
        state.release = RELEASE.into();
        state.set_cursor(feed.after.clone());
        let progress = match feed.workload() {
            Workload::Small => None,
            Workload::Bulk => {
                let total = self.store()?.summary(self.key.inbox())?.records;
                Some((snapshot.count_with(row::DOCUMENTS)?, total))
            }
        };

        let writer = lock.writer(feed.workload(), &mut os_rng())?;
        let mut ingest = Ingest::new(self, snapshot, writer, state);
        let difference = difference.unwrap_or_default();
        ingest.remove_outdated(&difference.outdated)?;
        let mut published = Instant::now();
        for page in feed {
            let applied = page.map_err(Failure::from).and_then(|mut page| {
                page.changes.retain(|change| !difference.is_known(change));
                ingest.apply(page)
            });
            // What came before a store's failure is kept, so that the next update goes on from there.
            if matches!(applied, Err(Failure::Other(_))) {
                ingest.publish()?;
            }
            applied?;
            if ingest.is_due() || published.elapsed() >= PUBLISH_INTERVAL {
                ingest.publish()?;
                published = Instant::now();
            }
            if let Some((before, total)) = progress {
                self.tell(IndexEvent::Progress { records: before + ingest.documents(), total });
            }
        }
        ingest.finish()
    }

    fn tell(&self, event: IndexEvent) {
        (self.options.progress)(event);
    }
}
