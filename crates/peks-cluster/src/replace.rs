//! Replacing documents.
//!
//! A replacement is one message, which commits only if the revision that was compared is still its
//! subject's last. So a deletion or another replacement comes wholly before it or wholly after it.

use std::io::{BufRead, Read};
use std::mem;

use futures_util::future::try_join_all;
use peks_record::{Envelope, InboxId, RecordId};
use peks_store::{Error, Replacement};

use crate::Cluster;
use crate::change::{Change, Content, Name};
use crate::log::Swap;
use crate::upload::{BATCH_LEN, BATCH_RECORDS, buffered};

/// A new record whose pieces are in the stream.
struct Successor {
    name: Name,
    /// The digest of the record that it is to replace, and its own.
    expected: [u8; 32],
    digest: [u8; 32],
    content: Content,
}

impl Cluster {
    pub(crate) fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        input: &mut dyn Read,
    ) -> Result<Vec<Replacement>, Error> {
        let mut waiting = Vec::new();
        let outcomes = self.replace_in_batches(inbox, expected, buffered(input), &mut waiting);
        // These were never sent, so no message names their pieces.
        for successor in waiting {
            self.abandon(successor.name, &successor.content.pieces);
        }
        outcomes
    }

    fn replace_in_batches(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        mut input: impl BufRead,
        waiting: &mut Vec<Successor>,
    ) -> Result<Vec<Replacement>, Error> {
        let mut outcomes = Vec::with_capacity(expected.len());
        for &expected in expected {
            let record = self.take_record(&mut input, |new| digest_of_new(inbox, new))?;
            let (name, digest, content) = record.ok_or_else(miscounted)?;
            // An id that repeats waits for its first replacement.
            let must_wait = waiting.iter().any(|earlier| earlier.name == name);
            let mut sent = Ok(Vec::new());
            if must_wait || waiting.len() == BATCH_RECORDS || len_of(waiting) >= BATCH_LEN {
                sent = self.send_successors(waiting);
            }
            waiting.push(Successor { name, expected, digest, content });
            outcomes.extend(sent?);
        }
        if !input.fill_buf()?.is_empty() {
            return Err(miscounted());
        }
        outcomes.extend(self.send_successors(waiting)?);
        Ok(outcomes)
    }

    /// Once NATS has room for them, they are no longer waiting, whatever else fails.
    fn send_successors(&self, waiting: &mut Vec<Successor>) -> Result<Vec<Replacement>, Error> {
        let _permit = self.admit(len_of(waiting))?;
        let replacements = mem::take(waiting).into_iter().map(|new| self.replace_one(new));
        self.wait(try_join_all(replacements))
    }

    /// After a failure the message may still commit, so the pieces are then left to the sweep.
    async fn replace_one(&self, new: Successor) -> Result<Replacement, Error> {
        let (_, id) = new.name;
        let shard = self.shard_of(id);
        let outcome = loop {
            let Some((old, record)) = self.latest(new.name).await? else {
                break Ok(Replacement::Missing);
            };
            if record.envelope.preamble.kind.is_note() {
                break Err(refused(id, "the stored record is a note"));
            }
            let stored = record.envelope.digest();
            if stored == new.digest {
                if old.content.pieces == new.content.pieces {
                    // This very call wrote it, and the acknowledgement was lost.
                    return Ok(Replacement::Done);
                }
                break Ok(Replacement::Done);
            }
            if stored != new.expected {
                break Ok(Replacement::Conflict);
            }
            let change = Change::Replace {
                arrived: old.arrived,
                original: old.original,
                erase: old.positions(),
                content: new.content.clone(),
            };
            if let Swap::Done = shard.swap(new.name, old.position, &change).await? {
                return Ok(Replacement::Done);
            }
        };
        shard.erase(&new.content.pieces).await?;
        outcome
    }
}

fn digest_of_new(inbox: InboxId, new: &Envelope) -> Result<[u8; 32], Error> {
    if new.preamble.inbox != inbox {
        return Err(refused(new.preamble.id, "the new record is for another inbox"));
    }
    if new.preamble.kind.is_note() {
        return Err(refused(new.preamble.id, "the new record is a note"));
    }
    Ok(new.digest())
}

fn len_of(successors: &[Successor]) -> usize {
    successors.iter().map(|successor| successor.content.tail.len()).sum()
}

fn miscounted() -> Error {
    Error::Invalid("a replacement needs exactly one record for each expected digest".into())
}

fn refused(id: RecordId, reason: &str) -> Error {
    let rule = "only a document can replace a document, and in its own inbox";
    Error::Invalid(format!("record {id} was not replaced, since {reason}; {rule}"))
}
