//! One shard's stream: writing, deleting and reading records.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::{Context, stream};
use bytes::Bytes;
use jiff::Timestamp;
use peks_record::{RecordKind, RecordReader};
use peks_store::{Error, IfDeleted, Presence};

use crate::change::{Change, Name, Revision, name_in};
use crate::encode;
use crate::log::{Log, Swap, position};
use crate::retry::retry;

/// An upload that has added no piece for this long has been abandoned.
const ABANDONED: Duration = Duration::from_hours(24);

pub(crate) struct Shard {
    pub(crate) number: usize,
    pub(crate) log: Log,
    /// The position of the last notice of erasure that this node has published.
    own_notice: AtomicU64,
}

impl Shard {
    pub(crate) async fn open(
        context: &Context,
        number: usize,
        replicas: usize,
    ) -> Result<Self, Error> {
        let config = stream::Config {
            name: format!("PEKS_{number}"),
            subjects: vec![format!("peks.{number}.>")],
            num_replicas: replicas,
            discard: stream::DiscardPolicy::New,
            allow_direct: true,
            allow_rollup: true,
            ..Default::default()
        };
        let name = format!("shard {number}");
        retry(&name, || context.get_or_create_stream(&config)).await?;
        let log = Log::open(context, &config.name, name).await?;
        Ok(Self { number, log, own_notice: AtomicU64::new(0) })
    }

    /// A position after every write that has been acknowledged. It is itself a write, since a
    /// leader that has been deposed would still answer a read.
    pub(crate) async fn barrier(&self) -> Result<u64, Error> {
        self.mark(&self.barrier_subject()).await
    }

    /// The position of the last notice of erasure. It lies after every change for which an
    /// earlier one has been erased.
    pub(crate) async fn last_notice(&self) -> Result<u64, Error> {
        Ok(position(&self.log.last(&self.notice_subject()).await?))
    }

    /// The time by the clock of the stream's leader.
    pub(crate) async fn now(&self) -> Result<Timestamp, Error> {
        self.barrier().await?;
        let barrier = self.log.last(&self.barrier_subject()).await?;
        let lost = || Error::Unavailable(format!("{} is behind; try again", self.log.name));
        barrier.as_ref().map(time_of).ok_or_else(lost)
    }

    /// The next change, barrier or notice after a position.
    pub(crate) async fn next(&self, after: u64) -> Result<Option<StreamMessage>, Error> {
        self.log.next(&format!("peks.{}.log.>", self.number), after).await
    }

    /// The last change to a record.
    pub(crate) async fn last(&self, name: Name) -> Result<Option<StreamMessage>, Error> {
        self.log.last(&self.subject(name)).await
    }

    /// Adds a piece of a large record, and gives its position. `upload` tells attempts apart.
    pub(crate) async fn add_piece(
        &self,
        (inbox, id): Name,
        (upload, number): (u64, usize),
        data: Bytes,
    ) -> Result<u64, Error> {
        let subject = format!("peks.{}.piece.{upload:x}.{inbox}.{id}", self.number);
        let message =
            PublishMessage::build().payload(data).message_id(format!("{upload:x}.{id}.{number}"));
        self.log.append(&subject, message).await
    }

    /// Stores a record unless its id is taken, and gives its presence before.
    pub(crate) async fn put(
        &self,
        name: Name,
        put: Change,
        if_deleted: IfDeleted,
    ) -> Result<Presence, Error> {
        let subject = self.subject(name);
        let payload = encode(&put);
        let mut expected = 0;
        let mut before = Presence::Absent;
        while let Swap::Lost(last) = self.log.swap(&subject, expected, &payload).await? {
            expected = position(&last);
            before = presence(&last)?;
            if !before.is_stored_by_put(if_deleted) {
                if let Change::Put { content, .. } = put {
                    self.erase(&content.pieces).await?;
                }
                break;
            }
        }
        Ok(before)
    }

    /// Adds a change to a record if its last one is at `expected`, or for 0, if it has none.
    pub(crate) async fn swap(
        &self,
        name: Name,
        expected: u64,
        change: &Change,
    ) -> Result<Swap, Error> {
        self.log.swap(&self.subject(name), expected, &encode(change)).await
    }

    /// Deletes a record for its owner, and gives its presence before.
    pub(crate) async fn delete(&self, name: Name) -> Result<Presence, Error> {
        let mut last = self.last(name).await?;
        while let Some(revision) = Revision::of(&last)? {
            let deletion = Change::removal(Some(&revision), false);
            match self.swap(name, revision.position, &deletion).await? {
                Swap::Done => break,
                Swap::Lost(other) => last = other,
            }
        }
        presence(&last)
    }

    /// Removes for its age the revision at a position, and no other. It says whether it did.
    pub(crate) async fn expire(&self, name: Name, position: u64) -> Result<bool, Error> {
        let latest = Revision::of(&self.last(name).await?)?;
        let Some(revision) = latest.filter(|latest| latest.position == position) else {
            return Ok(false);
        };
        let expiry = Change::removal(Some(&revision), true);
        Ok(matches!(self.swap(name, position, &expiry).await?, Swap::Done))
    }

    /// Retires an id that is new or is a state note's, and gives its presence before.
    pub(crate) async fn withdraw(&self, name: Name) -> Result<Presence, Error> {
        let mut last = self.last(name).await?;
        loop {
            let note = match Revision::of(&last)? {
                Some(revision) if self.is_state_note(&revision).await? => Some(revision),
                None if last.is_none() => None,
                _ => break,
            };
            let removal = Change::removal(note.as_ref(), false);
            match self.swap(name, position(&last), &removal).await? {
                Swap::Done => break,
                Swap::Lost(other) => last = other,
            }
        }
        presence(&last)
    }

    /// A record whose preamble cannot be read may be a document, and so does not count.
    async fn is_state_note(&self, revision: &Revision) -> Result<bool, Error> {
        let is_state = |start: &[u8]| {
            RecordReader::new(start).is_ok_and(|record| record.preamble().kind == RecordKind::State)
        };
        let Some(&first) = revision.content.pieces.first() else {
            return Ok(is_state(&revision.content.tail));
        };
        Ok(self.log.get(first).await?.is_some_and(|piece| is_state(&piece.payload)))
    }

    pub(crate) async fn erase(&self, positions: &[u64]) -> Result<(), Error> {
        for &position in positions {
            self.log.erase(position).await?;
        }
        Ok(())
    }

    /// Erases the message at a position if the stream itself says that it is obsolete, and says
    /// whether it is gone. The position comes from a node's disk, where it may have been damaged.
    pub(crate) async fn erase_obsolete(&self, position: u64) -> Result<bool, Error> {
        let Some(message) = self.log.get(position).await? else { return Ok(true) };
        let Some(name) = name_in(&message.subject) else { return Ok(false) };
        let subject = self.subject(name);
        let mut after = position;
        while let Some(later) = self.log.next_by_leader(&subject, after).await? {
            if Change::of(&later)?.obsolete().contains(&position) {
                // A node that never sees the message must learn that it has to read on to `later`.
                if self.own_notice.load(Ordering::Relaxed) < later.sequence {
                    let notice = self.mark(&self.notice_subject()).await?;
                    self.own_notice.fetch_max(notice, Ordering::Relaxed);
                }
                return self.log.erase(position).await.map(|()| true);
            }
            after = later.sequence;
        }
        Ok(false)
    }

    /// Erases the pieces of uploads whose node died before their end. It is at least `now`.
    pub(crate) async fn sweep(&self, now: Timestamp) -> Result<(), Error> {
        // The pieces have their times from NATS, whose clock may be behind.
        let cutoff = now.min(self.now().await?) - ABANDONED;
        for subject in self.log.subjects(&format!("peks.{}.piece.>", self.number)).await? {
            let (Some(name), Some(last)) = (name_in(&subject), self.log.last(&subject).await?)
            else {
                continue;
            };
            if time_of(&last) > cutoff {
                continue;
            }
            let latest = Revision::of(&self.last(name).await?)?;
            let in_use = latest.map_or(Vec::new(), |revision| revision.content.pieces);
            let mut after = 0;
            while !in_use.contains(&last.sequence)
                && let Some(piece) = self.log.next(&subject, after).await?
            {
                after = piece.sequence;
                if !in_use.contains(&after) {
                    self.log.erase(after).await?;
                }
            }
        }
        Ok(())
    }

    /// Adds an empty message, which takes the place of the last one on its subject.
    async fn mark(&self, subject: &str) -> Result<u64, Error> {
        self.log.append(subject, PublishMessage::build().header("Nats-Rollup", "sub")).await
    }

    fn notice_subject(&self) -> String {
        format!("peks.{}.log.erasing", self.number)
    }

    fn barrier_subject(&self) -> String {
        format!("peks.{}.log.barrier", self.number)
    }

    fn subject(&self, (inbox, id): Name) -> String {
        format!("peks.{}.log.{inbox}.{id}", self.number)
    }
}

fn presence(last: &Option<StreamMessage>) -> Result<Presence, Error> {
    last.as_ref().map_or(Ok(Presence::Absent), |last| Ok(Change::of(last)?.presence()))
}

fn time_of(message: &StreamMessage) -> Timestamp {
    Timestamp::from_second(message.time.unix_timestamp()).unwrap_or(Timestamp::MAX)
}
