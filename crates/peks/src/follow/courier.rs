//! Takes a spool's entries to the store, in order, and sees to it that the store keeps them.
//!
//! Sending a record twice is harmless, since its id is the same.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use backon::BlockingRetryable;
use peks_seal::Mark;
use peks_store::Presence;

use super::entry::Entry;
use super::options::Notice;
use super::ship::Shipment;
use super::spool::Spool;
use super::{resend, strays};
use crate::{Error, Report, Sender, retry};

/// How many entries go out in one call.
pub(super) const BATCH: usize = 8;

/// An entry that waits.
pub(super) struct Parcel {
    pub(super) path: PathBuf,
    pub(super) len: u64,
}

pub(super) struct Courier<'a> {
    shipment: &'a Shipment<'a>,
    waiting_len: &'a AtomicU64,
    /// Once this is set, it gives up at its first failure.
    is_closing: &'a AtomicBool,
    /// A store that was restored or replaced lacks the latest chunks first, so this one tells.
    last_sent: Option<Mark>,
    /// Other spools that an earlier key or run has left records in.
    strays: Vec<Spool>,
    report: Report,
}

impl<'a> Courier<'a> {
    pub(super) fn new(
        shipment: &'a Shipment<'a>,
        waiting_len: &'a AtomicU64,
        is_closing: &'a AtomicBool,
    ) -> Result<Self, Error> {
        let spool = shipment.spool;
        let last_sent = if shipment.watched.is_some() { spool.last_sent()? } else { None };
        let strays = strays::beside(spool)?;
        Ok(Self { shipment, waiting_len, is_closing, last_sent, strays, report: Report::default() })
    }

    /// Runs until the queue closes. It reports the chunks that it had to make again.
    pub(super) fn run(mut self, queue: Receiver<Parcel>) -> Result<Report, Error> {
        let mut patience = Duration::ZERO;
        loop {
            let first = queue.recv_timeout(patience);
            let has_ended = first.as_ref().is_err_and(|e| *e == RecvTimeoutError::Disconnected);
            let batch: Vec<Parcel> =
                first.into_iter().chain(queue.try_iter()).take(BATCH).collect();
            if !batch.is_empty() {
                self.deliver(&batch)?;
            } else if let Err(error) = self.verify() {
                // It is asked again at the next delivery, which will wait for the store.
                if !self.shipment.is_patient {
                    return Err(error);
                }
            }

            let is_drained = self.waiting_len.load(Ordering::Relaxed) == 0;
            // While entries wait, the store lacks chunks that need no making again.
            if is_drained && self.shipment.spool.is_unverified() {
                let resent = self.retry(|courier| resend::missing(courier.shipment))?;
                self.report = std::mem::take(&mut self.report).merge(resent.report);
                self.last_sent = self.last_sent.or(resent.latest);
            }
            if is_drained {
                let Shipment { sender, notify, .. } = *self.shipment;
                self.strays.retain(|stray| !strays::drain(sender, stray, notify));
            }
            if has_ended {
                let Shipment { notify, .. } = self.shipment;
                self.strays.iter().for_each(|stray| notify(Notice::Stranded(&stray.folder)));
                return Ok(self.report);
            }
            patience = self.shipment.follow.idle_check();
        }
    }

    fn deliver(&mut self, batch: &[Parcel]) -> Result<(), Error> {
        let Shipment { sender, spool, watched, notify, .. } = *self.shipment;
        let paths: Vec<PathBuf> = batch.iter().map(|parcel| parcel.path.clone()).collect();
        let entries = self.retry(|courier| {
            let entries = send(sender, &paths)?;
            // Asking afterwards leaves no moment at which a restore would go unnoticed.
            courier.verify()?;
            if watched.is_some() && entries.iter().any(Entry::has_lost_record) {
                spool.mark_unverified()?;
            }
            Ok(entries)
        })?;
        for (parcel, entry) in batch.iter().zip(entries) {
            if entry.has_lost_record() {
                notify(Notice::Damaged(&self.retry(|_| spool.set_aside(&parcel.path))?));
            } else {
                self.retry(|_| spool.mark_sent(&parcel.path))?;
            }
            if watched.is_some() && entry.record.is_some() {
                let last = entry.head.and_then(|head| head.checkpoint.chain.last());
                self.last_sent = last.or(self.last_sent);
            }
            self.waiting_len.fetch_sub(parcel.len, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Asks whether the store still has the last chunk that it was sent.
    fn verify(&mut self) -> Result<(), Error> {
        let Shipment { sender, spool, notify, .. } = *self.shipment;
        if sender.presence(self.last_sent.into_iter())? == [Presence::Absent] {
            spool.mark_unverified()?;
            self.last_sent = None;
            notify(Notice::Missing);
        }
        Ok(())
    }

    /// Tries until it works. Even a refusal may pass: a token is renewed, or a clock is set.
    fn retry<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let notify = self.shipment.notify;
        let is_closing = self.is_closing;
        let is_last_try = Cell::new(false);
        let try_once = || {
            // Read before the attempt, so that a whole attempt follows the request to close.
            is_last_try.set(is_closing.load(Ordering::Relaxed));
            attempt(self)
        };
        // Whether the failure that was last reported was a temporary one.
        let mut reported = None;
        let value = try_once
            .retry(retry::backoff())
            // Closing unparks this thread, which cuts the wait short.
            .sleep(thread::park_timeout)
            .when(|_| !is_last_try.get())
            .notify(|error, _| {
                // A store that comes back and then refuses is news.
                if reported != Some(error.is_temporary()) {
                    reported = Some(error.is_temporary());
                    notify(Notice::Away(error));
                }
            })
            .call()?;
        if reported.is_some() {
            notify(Notice::Back);
        }
        Ok(value)
    }
}

/// Stores the intact records of some entries, and gives the entries.
pub(super) fn send(sender: &Sender, paths: &[PathBuf]) -> Result<Vec<Entry>, Error> {
    let entries = paths.iter().map(|path| Entry::read(path)).collect::<Result<Vec<_>, _>>()?;
    let records: Vec<&[u8]> = entries.iter().filter_map(|entry| entry.record.as_deref()).collect();
    if !records.is_empty() {
        sender.introduce()?;
        sender.store.put(&mut &records.concat()[..], peks_store::IfDeleted::Skip)?;
    }
    Ok(entries)
}
