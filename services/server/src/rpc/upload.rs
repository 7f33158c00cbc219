//! An upload on its way to the store, checked record by record against its caller's rights.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use bytesize::ByteSize;
use peks_proto::Traffic;
use peks_proto::v1::{PutRequest, ReplaceRequest};
use peks_record::{Preamble, RecordReader};
use tokio::runtime::Handle;
use tokio::time::sleep;
use tonic::Streaming;

use super::guard::Pass;
use super::stopping;
use crate::Error;
use crate::access::account::Account;
use crate::server::State;

/// How often a long upload looks whether its token still holds, and is charged.
const RECHECK: Duration = Duration::from_secs(1);
/// What any message costs of a token's rate, beside its bytes.
pub(super) const MESSAGE_COST: u64 = 1024;

/// A message of an upload.
pub(super) trait Message {
    /// Takes out its data, and says whether it is the last.
    fn take_piece(&mut self) -> (Bytes, bool);
}

impl Message for PutRequest {
    fn take_piece(&mut self) -> (Bytes, bool) {
        (mem::take(&mut self.data), self.last)
    }
}

impl Message for ReplaceRequest {
    fn take_piece(&mut self) -> (Bytes, bool) {
        (mem::take(&mut self.data), self.last)
    }
}

/// Waits until an account's rate has paid for some bytes.
pub(super) fn pace(state: &State, account: &Account, bytes: u64) -> Result<(), Error> {
    let wait = state.meters.pace(account, bytes);
    if wait.is_zero() {
        return Ok(());
    }
    let waited = async { state.stop.run_until_cancelled(sleep(wait)).await };
    Handle::current().block_on(waited).ok_or_else(stopping)
}

/// Says whether the caller may send the record that begins so.
type Allow<'a> = &'a (dyn Fn(&Preamble) -> Result<(), Error> + Sync);

/// Lets the bytes of a record through once its preamble is allowed, and its end once it is whole.
pub(super) struct Gate<'a, M> {
    allow: Allow<'a>,
    source: Shared<M>,
    record: Option<RecordReader<Shared<M>>>,
    /// The length of each record that was let through.
    lens: Vec<u64>,
    /// Once there is one, nothing more passes.
    refusal: Option<Error>,
}

impl<'a, M: Message> Gate<'a, M> {
    /// Starts to receive an upload, and gives its first message without the data.
    pub(super) fn open(
        state: &Arc<State>,
        pass: &Pass,
        stream: Streaming<M>,
        allow: Allow<'a>,
    ) -> Result<(Self, M), Error> {
        let mut source = Source {
            state: state.clone(),
            stream,
            traffic: pass.traffic().clone(),
            account: pass.account(state)?.map(|account| (account, Instant::now())),
            piece: Bytes::new(),
            last: false,
            taken: VecDeque::new(),
            record_len: 0,
            reserved: 0,
            stored: 0,
            charged: 0,
        };
        let first = source.receive()?;
        let source = Shared(Arc::new(source.into()));
        Ok((Self { allow, source, record: None, lens: Vec::new(), refusal: None }, first))
    }

    /// Charges the caller for the records that the store has written, and gives their lengths.
    /// `is_written` reads the store's answer for one record.
    pub(super) fn close<T>(
        self,
        outcome: &Result<Vec<T>, Error>,
        is_written: impl Fn(&T) -> bool,
    ) -> Vec<u64> {
        let written: Vec<u64> = match outcome {
            Ok(answers) => {
                let records = self.lens.iter().zip(answers);
                records.filter(|(_, answer)| is_written(answer)).map(|(&len, _)| len).collect()
            }
            // The records before a refusal are stored.
            Err(Error::Invalid(_)) => self.lens,
            Err(_) if self.refusal.is_some() => self.lens,
            // A failure of the store is not the caller's cost.
            Err(_) => Vec::new(),
        };
        self.source.lock().stored = written.iter().sum();
        written
    }

    /// Reads a little further, and says whether there was anything to read.
    fn advance(&mut self) -> Result<bool, Error> {
        match self.record.take() {
            None => {
                let Some(record) = RecordReader::next(Shared(self.source.0.clone()))? else {
                    return Ok(false);
                };
                (self.allow)(record.preamble())?;
                self.record = Some(record);
            }
            Some(mut record) => {
                let read = io::copy(&mut (&mut record).take(64 << 10), &mut io::sink());
                if read.map_err(peks_record::Error::from)? > 0 {
                    self.record = Some(record);
                } else {
                    record.finish()?;
                    self.lens.push(mem::take(&mut self.source.lock().record_len));
                }
            }
        }
        Ok(true)
    }
}

impl<M: Message> Read for Gate<'_, M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.refusal.is_none() && self.source.lock().taken.is_empty() {
            match self.advance() {
                Ok(true) => {}
                Ok(false) => return Ok(0),
                Err(refusal) => self.refusal = Some(refusal),
            }
        }
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone().into());
        }
        let taken = &mut self.source.lock().taken;
        let len = (&mut taken[0]).reader().read(buffer)?;
        taken.pop_front_if(|piece| piece.is_empty());
        Ok(len)
    }
}

/// The client's messages, as bytes.
struct Source<M> {
    state: Arc<State>,
    stream: Streaming<M>,
    traffic: Traffic,
    /// With the moment at which it was last checked.
    account: Option<(Account, Instant)>,
    piece: Bytes,
    last: bool,
    /// What the gate has read and not yet let through.
    taken: VecDeque<Bytes>,
    record_len: u64,
    /// What the upload has set aside of the quota, and what it turned out to need.
    reserved: u64,
    stored: u64,
    /// What it has been charged already.
    charged: u64,
}

impl<M: Message> Source<M> {
    /// Waits for the next message, keeps its data, and gives the rest of it.
    fn receive(&mut self) -> Result<M, Error> {
        let State { stop, limits, .. } = &*self.state;
        let message = self.traffic.unless_stalled(limits.idle, self.stream.message());
        let message = Handle::current().block_on(stop.run_until_cancelled(message));
        let broke_off = |why: &str| Error::Unavailable(format!("the upload {why}; send it again"));
        let mut message = (message.ok_or_else(stopping)?)
            .ok_or_else(|| broke_off("stalled"))?
            .map_err(|status| broke_off(&format!("failed ({})", status.message())))?
            .ok_or_else(|| {
                Error::Invalid("the upload ended before a message marked `last`".into())
            })?;
        if let Some((account, _)) = &self.account {
            pace(&self.state, account, MESSAGE_COST)?;
        }
        (self.piece, self.last) = message.take_piece();
        Ok(message)
    }

    fn take(&mut self, most: usize) -> Result<Bytes, Error> {
        while self.piece.is_empty() && !self.last {
            self.receive()?;
        }
        let bytes = self.piece.split_to(most.min(self.piece.len()));
        let len = bytes.len() as u64;
        let limit = self.state.limits.record;
        self.record_len += len;
        if self.record_len > limit {
            let limit = ByteSize(limit);
            return Err(Error::Invalid(format!(
                "this server takes records of at most {limit}; split the file, or ask its operator"
            )));
        }
        if let Some((account, checked)) = &mut self.account {
            pace(&self.state, account, len)?;
            if checked.elapsed() >= RECHECK {
                *account = account.read_again(&self.state.tokens)?;
                *checked = Instant::now();
                // A long upload is charged as it goes, so that a crash or another node sees it.
                let whole = self.reserved - (self.record_len - len);
                self.state.meters.charge(account, whole, whole);
                self.reserved -= whole;
                self.charged += whole;
            }
            self.state.meters.reserve(account, len)?;
            self.reserved += len;
        }
        self.taken.extend((len > 0).then(|| bytes.clone()));
        Ok(bytes)
    }
}

impl<M> Drop for Source<M> {
    fn drop(&mut self) {
        if let Some((account, _)) = &self.account {
            let unpaid = self.stored.saturating_sub(self.charged);
            self.state.meters.charge(account, self.reserved, unpaid);
        }
    }
}

/// The gate needs its source while a [`RecordReader`] holds it.
struct Shared<M>(Arc<Mutex<Source<M>>>);

impl<M> Shared<M> {
    fn lock(&self) -> MutexGuard<'_, Source<M>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<M: Message> Read for Shared<M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.lock().take(buffer.len())?.reader().read(buffer)
    }
}
