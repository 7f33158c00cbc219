//! An upload on its way to the store, checked record by record against its sender's rights.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use bytesize::ByteSize;
use peks_proto::Traffic;
use peks_proto::field;
use peks_proto::v1::{PutRequest, PutResponse};
use peks_record::RecordReader;
use peks_store::IfDeleted;
use tokio::runtime::Handle;
use tokio::time::sleep;
use tonic::Streaming;

use super::guard::{Caller, Pass};
use super::stopping;
use crate::server::State;
use crate::{Error, Token};

/// How often a long upload looks whether its token still holds, and is charged.
const RECHECK: Duration = Duration::from_secs(1);
/// What any message costs of a token's rate, beside its bytes.
pub(super) const MESSAGE_COST: u64 = 1024;

pub(super) fn put(
    state: &Arc<State>,
    pass: Pass,
    stream: Streaming<PutRequest>,
) -> Result<PutResponse, Error> {
    let token = if let Caller::Sender(token) = &pass.caller { token.clone() } else { None };
    let mut source = Source {
        state: state.clone(),
        stream,
        traffic: pass.traffic().clone(),
        token: token.map(|token| (token, Instant::now())),
        piece: Bytes::new(),
        last: false,
        taken: VecDeque::new(),
        record_len: 0,
        reserved: 0,
        stored: 0,
        charged: 0,
    };
    let first = source.receive()?;
    let if_deleted = if first.restore_deleted { IfDeleted::Restore } else { IfDeleted::Skip };
    let source = Shared(Arc::new(source.into()));
    let mut gate = Gate { pass, source, record: None, lens: Vec::new(), refusal: None };
    let outcome = state.store.put(&mut gate, if_deleted);

    let is_new = |number: &usize| match outcome.as_ref().ok().and_then(|all| all.get(*number)) {
        Some(before) => before.is_stored_by_put(if_deleted),
        // The records before a refusal are stored. A failure of the store is not the sender's cost.
        None => gate.refusal.is_some() || matches!(outcome, Err(Error::Invalid(_))),
    };
    let new: Vec<u64> = (0..gate.lens.len()).filter(is_new).map(|n| gate.lens[n]).collect();
    state.metrics.count_stored(new.len(), new.iter().sum());
    gate.source.lock().stored = new.iter().sum();
    Ok(PutResponse { before: field::from_presences(&outcome?, first.tell_expired) })
}

/// Waits until a token's rate has paid for some bytes.
pub(super) fn pace(state: &State, token: &Token, bytes: u64) -> Result<(), Error> {
    let wait = state.meters.pace(token, bytes);
    if wait.is_zero() {
        return Ok(());
    }
    let waited = async { state.stop.run_until_cancelled(sleep(wait)).await };
    Handle::current().block_on(waited).ok_or_else(stopping)
}

/// Lets the bytes of a record through once its preamble is allowed, and its end once it is whole.
struct Gate {
    pass: Pass,
    source: Shared,
    record: Option<RecordReader<Shared>>,
    /// The length of each record that was let through.
    lens: Vec<u64>,
    /// Once there is one, nothing more passes.
    refusal: Option<Error>,
}

impl Gate {
    /// Reads a little further, and says whether there was anything to read.
    fn advance(&mut self) -> Result<bool, Error> {
        match self.record.take() {
            None => {
                let Some(record) = RecordReader::next(self.source.clone())? else {
                    return Ok(false);
                };
                self.pass.allow(record.preamble().inbox)?;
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

impl Read for Gate {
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
struct Source {
    state: Arc<State>,
    stream: Streaming<PutRequest>,
    traffic: Traffic,
    /// With the moment at which it was last checked.
    token: Option<(Token, Instant)>,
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

impl Source {
    /// Waits for the next message, keeps its data, and gives the rest of it.
    fn receive(&mut self) -> Result<PutRequest, Error> {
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
        if let Some((token, _)) = &self.token {
            pace(&self.state, token, MESSAGE_COST)?;
        }
        self.piece = mem::take(&mut message.data);
        self.last = message.last;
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
        if let Some((token, checked)) = &mut self.token {
            pace(&self.state, token, len)?;
            if checked.elapsed() >= RECHECK {
                *token = self.state.tokens.in_force(&token.key)?;
                *checked = Instant::now();
                // A long upload is charged as it goes, so that a crash or another node sees it.
                let whole = self.reserved - (self.record_len - len);
                self.state.meters.charge(token, whole, whole);
                self.reserved -= whole;
                self.charged += whole;
            }
            self.state.meters.reserve(token, len)?;
            self.reserved += len;
        }
        self.taken.extend((len > 0).then(|| bytes.clone()));
        Ok(bytes)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Some((token, _)) = &self.token {
            self.state.meters.charge(
                token,
                self.reserved,
                self.stored.saturating_sub(self.charged),
            );
        }
    }
}

/// The gate needs its source while a [`RecordReader`] holds it.
#[derive(Clone)]
struct Shared(Arc<Mutex<Source>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Source> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.lock().take(buffer.len())?.reader().read(buffer)
    }
}
