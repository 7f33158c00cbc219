//! A JetStream stream, with the few operations that we need. Each outlasts an election.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{
    DeleteMessageErrorKind, DirectGetErrorKind, Info, RawMessageError, RawMessageErrorKind, Stream,
};
use async_nats::jetstream::{Context, ErrorCode};
use bytes::Bytes;
use futures_util::TryStreamExt;
use peks_store::Error;

use crate::retry::retry;

/// How long one request waits for its answer.
pub(crate) const ATTEMPT: Duration = Duration::from_secs(3);

pub(crate) struct Log {
    /// Names it in errors.
    pub(crate) name: String,
    context: Context,
    stream: Stream<()>,
}

/// The outcome of a conditional write.
pub(crate) enum Swap {
    Done,
    /// The subject's last message is this one instead.
    Lost(Option<StreamMessage>),
}

impl Log {
    pub(crate) async fn open(context: &Context, stream: &str, name: String) -> Result<Self, Error> {
        let stream = retry(&name, || context.get_stream_no_info(stream)).await?;
        Ok(Self { name, context: context.clone(), stream })
    }

    /// Adds a message, and gives its position once it is committed.
    pub(crate) async fn append(
        &self,
        subject: &str,
        message: PublishMessage,
    ) -> Result<u64, Error> {
        retry(&self.name, || self.publish(subject, message.clone())).await
    }

    /// Adds a message if the subject's last one is at `expected`, or for 0, if it has none.
    ///
    /// The condition is checked where the write commits. So a write that timed out and commits
    /// late is never doubled, however long afterwards it is repeated.
    pub(crate) async fn swap(
        &self,
        subject: &str,
        expected: u64,
        payload: &Bytes,
    ) -> Result<Swap, Error> {
        let message = PublishMessage::build().payload(payload.clone());
        let message = message.expected_last_subject_sequence(expected);
        // Whether an earlier attempt may have committed, although it failed.
        let in_doubt = AtomicBool::new(false);
        let attempt = || async {
            let Err(failure) = self.publish(subject, message.clone()).await else {
                return Ok(Swap::Done);
            };
            if matches!(failure.kind(), PublishErrorKind::TimedOut | PublishErrorKind::BrokenPipe) {
                in_doubt.store(true, Ordering::Relaxed);
                return Err(failure);
            }
            match found(self.stream.get_last_raw_message_by_subject(subject).await) {
                Ok(last) if position(&last) != expected => {
                    let is_ours = in_doubt.load(Ordering::Relaxed)
                        && last.as_ref().is_some_and(|last| last.payload == payload);
                    Ok(if is_ours { Swap::Done } else { Swap::Lost(last) })
                }
                _ => Err(failure),
            }
        };
        retry(&self.name, attempt).await
    }

    /// A subject's last message, by the leader's word.
    pub(crate) async fn last(&self, subject: &str) -> Result<Option<StreamMessage>, Error> {
        let get = || async { found(self.stream.get_last_raw_message_by_subject(subject).await) };
        retry(&self.name, get).await
    }

    /// The message at a position. Only the leader can say that there is none.
    pub(crate) async fn get(&self, position: u64) -> Result<Option<StreamMessage>, Error> {
        if let Ok(message) = self.stream.direct_get(position).await {
            return Ok(Some(message));
        }
        retry(&self.name, || async { found(self.stream.get_raw_message(position).await) }).await
    }

    /// The first message after a position that a pattern matches. It may not have reached the
    /// replica that answers, but none is ever skipped.
    pub(crate) async fn next(
        &self,
        pattern: &str,
        after: u64,
    ) -> Result<Option<StreamMessage>, Error> {
        let get = || async {
            match self.stream.direct_get_next_for_subject(pattern, Some(after + 1)).await {
                Err(error) if error.kind() == DirectGetErrorKind::NotFound => Ok(None),
                other => other.map(Some),
            }
        };
        retry(&self.name, get).await
    }

    /// The first message of a subject after a position, by the leader's word.
    pub(crate) async fn next_by_leader(
        &self,
        subject: &str,
        after: u64,
    ) -> Result<Option<StreamMessage>, Error> {
        let get = || async {
            found(self.stream.get_first_raw_message_by_subject(subject, after + 1).await)
        };
        retry(&self.name, get).await
    }

    /// The stream's size, and the servers that hold it.
    pub(crate) async fn info(&self) -> Result<Info, Error> {
        retry(&self.name, || self.stream.get_info()).await
    }

    /// The subjects that a pattern matches.
    pub(crate) async fn subjects(&self, pattern: &str) -> Result<Vec<String>, Error> {
        let list = || async {
            let counts = self.stream.info_with_subjects(pattern).await?;
            counts.map_ok(|(subject, _)| subject).try_collect().await
        };
        retry(&self.name, list).await
    }

    /// Removes the message at a position, if it is still there, and overwrites its bytes.
    pub(crate) async fn erase(&self, position: u64) -> Result<(), Error> {
        let erase = || async {
            let Err(error) = self.stream.delete_message(position).await else { return Ok(()) };
            let codes = [ErrorCode::STREAM_MESSAGE_DELETE_FAILED, ErrorCode::SEQUENCE_NOT_FOUND];
            let refused = matches!(error.kind(), DeleteMessageErrorKind::JetStream(why) if codes.contains(&why.error_code()));
            let is_gone =
                refused && matches!(found(self.stream.get_raw_message(position).await), Ok(None));
            if is_gone { Ok(()) } else { Err(error) }
        };
        retry(&self.name, erase).await
    }

    /// Removes a subject's messages up to a position.
    pub(crate) async fn purge(&self, subject: &str, last: u64) -> Result<(), Error> {
        let purge = || self.stream.purge().filter(subject).sequence(last + 1).into_future();
        retry(&self.name, purge).await.map(drop)
    }

    async fn publish(
        &self,
        subject: &str,
        message: PublishMessage,
    ) -> Result<u64, async_nats::jetstream::context::PublishError> {
        Ok(self.context.send_publish(subject.to_owned(), message).await?.await?.sequence)
    }
}

/// What a write must expect in order to come after this last message.
pub(crate) fn position(last: &Option<StreamMessage>) -> u64 {
    last.as_ref().map_or(0, |message| message.sequence)
}

fn found(
    answer: Result<StreamMessage, RawMessageError>,
) -> Result<Option<StreamMessage>, RawMessageError> {
    match answer {
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        other => other.map(Some),
    }
}
