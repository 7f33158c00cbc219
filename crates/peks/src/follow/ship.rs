//! From a source's lines to the spool, while a courier empties it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use backon::BlockingRetryable;
use peks_record::os_rng;
use peks_seal::testimony::{End, Pulse};
use peks_text::Description;

use super::courier::{Courier, Parcel};
use super::entry::{Checkpoint, Generations, Head};
use super::gap;
use super::heart::{Beat, Heart};
use super::journal::Piece;
use super::options::{FollowOptions, Notice, Notify};
use super::rotations::Watched;
use super::source::{Chunk, Flow, Source};
use super::spool::Spool;
use crate::log::chain::lines_in;
use crate::send::extract::Body;
use crate::send::seal::now;
use crate::{Error, Report, Sender, retry};

/// All that stays the same while one log is shipped.
pub(super) struct Shipment<'a> {
    pub(super) sender: &'a Sender,
    pub(super) spool: &'a Spool,
    /// The followed file. A pipe has none.
    pub(super) watched: Option<&'a Watched>,
    pub(super) description: &'a Description,
    pub(super) follow: &'a FollowOptions,
    pub(super) notify: Notify<'a>,
    /// Whether to outwait failures. If not, the first one ends the shipment.
    pub(super) is_patient: bool,
    /// Whether to store again what the owner has deleted.
    pub(super) again: bool,
}

/// The thread that reads and seals.
struct Packer<'a> {
    shipment: &'a Shipment<'a>,
    checkpoint: Checkpoint,
    next_number: u64,
    queue: mpsc::Sender<Parcel>,
    /// The bytes of the entries that wait.
    waiting_len: &'a AtomicU64,
    report: Report,
    /// Present if it is an enrolled follower.
    heart: Option<(Pulse, mpsc::SyncSender<Beat>)>,
    /// When it last signed anything.
    last_word: Option<Instant>,
}

impl Shipment<'_> {
    /// Ships until the source ends. Then it sends what is left, and gives up at the first failure.
    pub(super) fn run(&self, source: impl Source, from: Checkpoint) -> Result<Report, Error> {
        let (queue, parcels) = mpsc::channel();
        let waiting_len = &AtomicU64::new(0);
        let next_number = self.spool.next_number()?;
        let interval = self
            .follow
            .heartbeat
            .max(self.follow.max_delay)
            .as_micros()
            .try_into()
            .unwrap_or(i64::MAX);
        let pulse = Pulse { since: now(), interval };
        let has_heart = self.is_patient && self.sender.device_name().is_some();
        let (pace, beats) = mpsc::sync_channel(1);
        let mut packer = Packer {
            shipment: self,
            checkpoint: from,
            next_number,
            queue,
            waiting_len,
            report: Report::default(),
            heart: has_heart.then_some((pulse, pace)),
            last_word: None,
        };
        for path in self.spool.waiting()? {
            let len = path.metadata().map_err(Error::file(&path))?.len();
            packer.enqueue(Parcel { path, len });
        }

        let is_closing = &AtomicBool::new(!self.is_patient);
        let courier = Courier::new(self, waiting_len, is_closing)?;
        thread::scope(|scope| {
            let sending = scope.spawn(move || courier.run(parcels));
            let heart = Heart::new(self.sender, &self.description.name, pulse);
            let beating = has_heart.then(|| scope.spawn(move || heart.run(beats)));
            let packed = packer.run(source, || sending.is_finished());
            // The packer has dropped the queue, so the courier ends once it has tried the rest.
            is_closing.store(true, Ordering::Relaxed);
            sending.thread().unpark();
            let sent = sending.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let (report, end) = packed?;
            let report = report.merge(sent?);
            if let Some(heart) = beating.and_then(|beating| beating.join().ok()) {
                // Every line is stored, and a missing heartbeat only shows as silence a little sooner.
                let _ = heart.stop(end, self.follow.is_stopping());
            }
            Ok(report)
        })
    }

    /// Tries until it works, or the follower is stopped. Its lines are safe meanwhile.
    fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        if !self.is_patient {
            return attempt();
        }
        retry_until_stopped(self.follow, self.notify, |_| true, attempt)
    }
}

/// Tries again for as long as the failure `may_pass`, and the follower is not stopped.
pub(super) fn retry_until_stopped<T>(
    follow: &FollowOptions,
    notify: Notify<'_>,
    may_pass: impl Fn(&Error) -> bool,
    attempt: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    // Nothing wakes this thread, so its waits stay short enough to notice a stop soon.
    let backoff = retry::backoff().with_max_delay(2 * follow.interval());
    let mut has_waited = false;
    let value = attempt
        .retry(backoff)
        .when(|error| may_pass(error) && !follow.is_stopping())
        .notify(|error, _| {
            if !has_waited {
                notify(Notice::Waiting(error));
            }
            has_waited = true;
        })
        .call()?;
    if has_waited {
        notify(Notice::Resumed);
    }
    Ok(value)
}

impl Packer<'_> {
    fn run(
        mut self,
        mut source: impl Source,
        is_alone: impl Fn() -> bool,
    ) -> Result<(Report, End), Error> {
        let Shipment { sender, follow, notify, watched, .. } = *self.shipment;
        let mut chunk = Chunk::new(self.checkpoint.encoding);
        // A line may be one interval old when it is read, and wait another between two checks.
        let patience = follow.max_delay.saturating_sub(2 * follow.interval());
        let mut oldest = None;
        let mut is_paused = false;
        let mut flow = Flow::Open;
        while flow != Flow::Ended && !is_alone() {
            let is_spool_full = self.waiting_len.load(Ordering::Relaxed) >= follow.max_spool_len;
            let is_stopping = follow.is_stopping();
            // A follower that stops reads once more even if the spool is full, to lose nothing.
            if is_stopping {
                source.stop();
            } else if is_paused != is_spool_full {
                is_paused = is_spool_full;
                notify(if is_paused { Notice::SpoolFull } else { Notice::Resumed });
            }
            let mut read = || source.read(&mut chunk, follow.interval());
            flow = if is_paused && !is_stopping {
                thread::sleep(follow.interval());
                Flow::Open
            } else if watched.is_some() {
                self.shipment.retry(read)?
            } else {
                read()?
            };

            // This entry has the old checkpoint, so after a crash the loss is found again.
            if source.take_loss() {
                let note = gap::note(sender, self.checkpoint.chain.gap(0));
                self.push(None, &note.seal(&sender.key, &mut os_rng())?)?;
            }
            if chunk.bytes.is_empty() {
                self.note_rotation(&source)?;
                self.beat_if_due();
            } else if flow != Flow::Open
                || oldest.get_or_insert_with(Instant::now).elapsed() >= patience
            {
                self.pack(&source, &chunk, flow)?;
                chunk = Chunk::new(chunk.encoding);
                oldest = None;
            }
        }
        Ok((self.report, self.checkpoint.chain.end()))
    }

    /// A heartbeat says that the store has all that has been read, so none goes while entries wait.
    fn beat_if_due(&mut self) {
        let Some((_, pace)) = &self.heart else { return };
        let is_due =
            self.last_word.is_none_or(|last| last.elapsed() >= self.shipment.follow.heartbeat);
        if is_due
            && self.waiting_len.load(Ordering::Relaxed) == 0
            && pace.try_send((self.checkpoint.chain.end(), now())).is_ok()
        {
            self.last_word = Some(Instant::now());
        }
    }

    /// Saves a change of files that came with no lines.
    fn note_rotation(&mut self, source: &impl Source) -> Result<(), Error> {
        let generations = source.generations();
        let files = |all: &Generations| {
            Vec::from_iter(all.open.iter().map(|g| (g.serial, g.seen.identity)))
        };
        if files(&generations) == files(&self.checkpoint.generations) {
            return Ok(());
        }
        self.checkpoint.generations = generations;
        self.push(None, &[])
    }

    fn pack(&mut self, source: &impl Source, chunk: &Chunk, flow: Flow) -> Result<(), Error> {
        let Shipment { sender, description, notify, .. } = *self.shipment;
        self.checkpoint.generations = source.generations();
        self.checkpoint.encoding = chunk.encoding;
        self.checkpoint.cursor = source.cursor();
        let description = self.checkpoint.describe(description);

        let before = self.checkpoint.chain.clone();
        let chain = &mut self.checkpoint.chain;
        let mut draft = if chunk.is_fragment {
            chain.end_with(&sender.secret, &description, &chunk.bytes)
        } else {
            chain.extend(&sender.secret, &description, &chunk.bytes)
        };
        if self.report.lines == 0 && chain.lacks_stamps(&description) {
            notify(Notice::Unstamped);
        }
        draft.has_more = flow == Flow::Full;
        draft.pulse = self.heart.as_ref().map(|(pulse, _)| *pulse);
        self.last_word = Some(Instant::now());
        let mut record = Vec::new();
        let facts = sender.sealing().seal(&draft, Body::plain(&chunk.bytes[..]), &mut record)?;
        chunk.extent.inspect(|extent| source.sync(extent.serial));
        let piece = chunk.extent.map(|extent| Piece::new(extent, before, &draft, &chunk.bytes));
        self.push(piece, &record)?;
        self.report.count(&draft, &facts, lines_in(&draft, &chunk.bytes));
        Ok(())
    }

    fn push(&mut self, piece: Option<Piece>, record: &[u8]) -> Result<(), Error> {
        self.checkpoint.number = self.next_number;
        self.next_number += 1;
        let has_record = !record.is_empty();
        let head = Head { checkpoint: self.checkpoint.clone(), piece, has_record };
        let Shipment { sender, spool, watched, .. } = *self.shipment;
        let pushed = self.shipment.retry(|| match spool.push(&head, record) {
            // A pipe's lines are nowhere else, and it has no place to keep.
            Err(error) if watched.is_none() && head.checkpoint.cursor.is_none() => {
                sender.store.put(&mut &*record, peks_store::IfDeleted::Skip).map_err(|_| error)?;
                Ok(None)
            }
            pushed => pushed.map(Some),
        })?;
        pushed.into_iter().for_each(|(path, len)| self.enqueue(Parcel { path, len }));
        Ok(())
    }

    fn enqueue(&mut self, parcel: Parcel) {
        self.waiting_len.fetch_add(parcel.len, Ordering::Relaxed);
        // If the courier has given up, the entry stays on disk for the next run.
        let _ = self.queue.send(parcel);
    }
}
