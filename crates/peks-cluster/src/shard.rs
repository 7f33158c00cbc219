//! One shard's stream: writing, deleting and reading records.

use std::time::Duration;

use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::{Context, stream};
use bytes::Bytes;
use jiff::Timestamp;
use peks_store::{Error, IfDeleted, Presence};

use crate::change::{Change, Name, name_in};
use crate::encode;
use crate::log::{Log, Swap, position};
use crate::retry::retry;

/// An upload that has added no piece for this long has been abandoned.
const ABANDONED: Duration = Duration::from_hours(24);

pub(crate) struct Shard {
    pub(crate) number: usize,
    pub(crate) log: Log,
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
        Ok(Self { number, log: Log::open(context, &config.name, name).await? })
    }

    /// A position after every write that has been acknowledged. It is itself a write, since a
    /// leader that has been deposed would still answer a read.
    pub(crate) async fn barrier(&self) -> Result<u64, Error> {
        let replacing_the_last = PublishMessage::build().header("Nats-Rollup", "sub");
        self.log.append(&self.barrier_subject(), replacing_the_last).await
    }

    /// The time by the clock of the stream's leader.
    pub(crate) async fn now(&self) -> Result<Timestamp, Error> {
        self.barrier().await?;
        let barrier = self.log.last(&self.barrier_subject()).await?;
        let lost = || Error::Unavailable(format!("{} is behind; try again", self.log.name));
        barrier.as_ref().map(time_of).ok_or_else(lost)
    }

    /// The next change or barrier after a position.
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
                if let Change::Put { pieces, .. } = put {
                    self.erase(&pieces).await?;
                }
                break;
            }
        }
        Ok(before)
    }

    /// Deletes a record for its owner, and gives its presence before.
    pub(crate) async fn delete(&self, name: Name) -> Result<Presence, Error> {
        self.remove(name, None, |erase| Change::Delete { erase }).await
    }

    /// Removes for its age the copy of a record at a position, and gives its presence before.
    pub(crate) async fn expire(&self, name: Name, position: u64) -> Result<Presence, Error> {
        self.remove(name, Some(position), |erase| Change::Expire { erase }).await
    }

    /// Given a position, it removes no other copy.
    async fn remove(
        &self,
        name: Name,
        only: Option<u64>,
        removal: fn(Vec<u64>) -> Change,
    ) -> Result<Presence, Error> {
        let mut last = self.last(name).await?;
        while let Some(message) =
            last.as_ref().filter(|m| only.is_none_or(|only| only == m.sequence))
            && let Change::Put { pieces: mut erase, .. } = Change::of(message)?
        {
            erase.push(message.sequence);
            let deletion = encode(&removal(erase));
            match self.log.swap(&self.subject(name), message.sequence, &deletion).await? {
                Swap::Done => break,
                Swap::Lost(other) => last = other,
            }
        }
        presence(&last)
    }

    pub(crate) async fn erase(&self, positions: &[u64]) -> Result<(), Error> {
        for &position in positions {
            self.log.erase(position).await?;
        }
        Ok(())
    }

    /// Erases the message at a position if the stream itself says that it was removed, and says
    /// whether it is gone. The position comes from a node's disk, where it may have been damaged.
    pub(crate) async fn erase_removed(&self, position: u64) -> Result<bool, Error> {
        let Some(message) = self.log.get(position).await? else { return Ok(true) };
        let Some(name) = name_in(&message.subject) else { return Ok(false) };
        let subject = self.subject(name);
        let mut after = position;
        while let Some(later) = self.log.next_by_leader(&subject, after).await? {
            if let Change::Delete { erase } | Change::Expire { erase } = Change::of(&later)?
                && erase.contains(&position)
            {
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
            let in_use = match self.last(name).await?.as_ref().map(Change::of).transpose()? {
                Some(Change::Put { pieces, .. }) => pieces,
                _ => Vec::new(),
            };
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
