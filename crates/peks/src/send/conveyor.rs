//! Batches on their way to a store. While one is read, the one before is sealed on all cores, and the
//! one before that is written.

use std::collections::VecDeque;
use std::io::Cursor;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use peks_seal::Draft;
use peks_store::{IfDeleted, Presence};
use peks_text::Facts;
use peks_text::extract::Extracted;
use tempfile::SpooledTempFile;

use super::Sender;
use super::extract::Body;
use super::seal::{Records, Sealing};
use crate::Error;
use crate::log::chain::lines_in;

/// One being sealed, and one being written. This bounds the memory.
const MAX_BATCHES: usize = 2;

/// A body in a batch.
pub(super) struct Small {
    pub(super) bytes: Vec<u8>,
    pub(super) text: Text,
}

/// Where the words of a body come from.
pub(super) enum Text {
    InBody,
    ToExtract,
    Extracted(Extracted),
}

/// What to report once a record is stored.
pub(super) struct Receipt {
    pub(super) draft: Draft,
    pub(super) facts: Facts,
    pub(super) lines: u64,
}

/// A batch that the store has taken.
#[derive(Default)]
pub(super) struct Landed {
    pub(super) receipts: Vec<Receipt>,
    /// What the store had under each of their ids.
    pub(super) before: Vec<Presence>,
    /// Why the others could not be sealed.
    pub(super) failures: Vec<Error>,
    pub(super) body_len: usize,
    pub(super) sealed_len: u64,
}

/// Stores batches in their order, and none after one that has failed.
#[derive(Default)]
pub(super) struct Conveyor {
    /// Oldest first. A thread gives `None` if its turn never came.
    batches: VecDeque<JoinHandle<Result<Option<Landed>, Error>>>,
    /// Is told when the newest is stored, and hung up on if it is not.
    turn: Option<Receiver<()>>,
}

impl Conveyor {
    pub(super) fn is_full(&self) -> bool {
        self.batches.len() >= MAX_BATCHES
    }

    pub(super) fn start(
        &mut self,
        sender: &Sender,
        if_deleted: IfDeleted,
        batch: Vec<(Draft, Small)>,
    ) {
        let kit = sender.kit();
        let mut seal: Box<dyn FnOnce() -> _ + Send> = Box::new(move || seal(kit.sealing(), batch));
        // A worker of a pool must not wait for another thread that needs the pool.
        if rayon::current_thread_index().is_some() {
            let sealed = seal();
            seal = Box::new(move || sealed);
        }
        let store = sender.store.clone();
        let (stored, next_turn) = mpsc::channel();
        let turn = self.turn.replace(next_turn);
        self.batches.push_back(thread::spawn(move || {
            let (mut landed, mut records) = seal()?;
            if turn.is_some_and(|turn| turn.recv().is_err()) {
                return Ok(None);
            }
            if !landed.receipts.is_empty() {
                landed.before = store.put(&mut records, if_deleted)?;
            }
            let _nothing_follows = stored.send(());
            Ok(Some(landed))
        }));
    }

    /// Waits for the oldest batch, if there is any. If that has failed, the others are dropped.
    pub(super) fn next(&mut self) -> Result<Option<Landed>, Error> {
        let Some(oldest) = self.batches.pop_front() else { return Ok(None) };
        let outcome = oldest.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome.inspect_err(|_| *self = Self::default())
    }
}

impl Drop for Conveyor {
    /// Nothing goes on writing after a put has returned its error.
    fn drop(&mut self) {
        for batch in self.batches.drain(..) {
            let _ = batch.join();
        }
    }
}

fn seal(sealing: Sealing<'_>, batch: Vec<(Draft, Small)>) -> Result<(Landed, Records), Error> {
    let body_len = batch.iter().map(|(_, body)| body.bytes.len()).sum();
    let mut landed = Landed { body_len, ..Landed::default() };
    let mut records = Records::default();
    for outcome in sealing.seal_together(batch, seal_small) {
        match outcome {
            Ok((receipt, record)) => {
                landed.receipts.push(receipt);
                records.push(record).map_err(Error::Output)?;
            }
            Err(error) => landed.failures.push(error),
        }
    }
    landed.sealed_len = records.len();
    Ok((landed, records))
}

fn seal_small(
    sealing: Sealing<'_>,
    (mut draft, Small { bytes, text }): (Draft, Small),
) -> Result<(Receipt, SpooledTempFile), Error> {
    let description = &mut draft.description;
    let body = match text {
        Text::InBody => Body::plain(&bytes[..]),
        Text::ToExtract => Body::extracted(description, Cursor::new(&bytes[..]), None)
            .map_err(Error::file(&description.name))?,
        Text::Extracted(text) => Body { extracted: Some(text), ..Body::plain(&bytes[..]) },
    };
    let (facts, record) = sealing.seal_to_hold(&draft, body)?;
    Ok((Receipt { lines: lines_in(&draft, &bytes), draft, facts }, record))
}
