//! Taking records in. A large one goes out in pieces as it is read; small ones go out in batches.

use std::io::{self, BufReader, Read, Write};
use std::mem;

use futures_util::future::try_join_all;
use peks_local::LocalStore;
use peks_record::{Envelope, Preamble, RecordReader, os_rng, rand_core::Rng};
use peks_store::{Error, IfDeleted, Presence};

use crate::Cluster;
use crate::change::{Change, Content, Name};

/// Half the engine's limit on a message.
const PIECE_LEN: usize = 512 << 10;
/// A shard answers nothing new while its replicators copy a record, so that must take only seconds.
const MAX_PIECES: usize = 2047;
/// A batch goes out when it has this many records, or this many bytes.
pub(crate) const BATCH_RECORDS: usize = 64;
pub(crate) const BATCH_LEN: usize = 4 << 20;

impl Cluster {
    /// Adds the records of a single server's store, with their times of arrival and the ids of the
    /// deleted and the expired. It can be repeated, and says how many were new. `damaged` hears of
    /// those left out.
    pub fn import(
        &self,
        store: &LocalStore,
        mut damaged: impl FnMut(Error),
    ) -> Result<usize, Error> {
        let mut batch = Batch::new(self, IfDeleted::Skip);
        for inbox in store.inboxes()? {
            for id in store.deleted(inbox)? {
                batch.add((inbox, id), Change::removal(None, false))?;
            }
            for id in store.expired(inbox)? {
                batch.add((inbox, id), Change::removal(None, true))?;
            }
        }
        batch.send()?;
        batch.before.clear();
        for inbox in store.inboxes()? {
            // A server gives all records of a commit one arrival, and a cluster orders by it.
            let mut arrived = i64::MIN;
            for record in store.export(inbox)? {
                let outcome = record.and_then(|record| {
                    let name = (inbox, record.id());
                    arrived = (record.arrived().as_nanosecond() as i64).max(arrived + 1);
                    let ((), content) = self.spill(name, |out| record.write_to(out))?;
                    Ok((name, Change::Put { arrived, content }))
                });
                match outcome {
                    Ok((name, put)) => batch.add(name, put)?,
                    Err(error @ (Error::Broken(_) | Error::Invalid(_))) => damaged(error),
                    Err(error) => return Err(error),
                }
            }
        }
        batch.send()?;
        Ok(batch.before.iter().filter(|&&before| before == Presence::Absent).count())
    }

    pub(crate) fn put(
        &self,
        input: &mut dyn Read,
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>, Error> {
        let mut input = buffered(input);
        let mut batch = Batch::new(self, if_deleted);
        loop {
            match self.take_record(&mut input, |record| self.arrival(record.preamble.id)) {
                Ok(Some((name, arrived, content))) => {
                    batch.add(name, Change::Put { arrived, content })?;
                }
                // The records before a refused one are stored too.
                end => return batch.send().and(end).map(|_| batch.before),
            }
        }
    }

    /// Reads the next record, if there is one, and publishes its pieces. `accept` sees it once it
    /// is whole, and may still refuse it.
    pub(crate) fn take_record<T>(
        &self,
        input: &mut impl Read,
        accept: impl FnOnce(&Envelope) -> Result<T, Error>,
    ) -> Result<Option<(Name, T, Content)>, Error> {
        // The pieces' subject needs the name, so the preamble is read ahead, and then again.
        let mut start = Vec::new();
        input.take(Preamble::MAX_LEN as u64).read_to_end(&mut start)?;
        let Some(record) = RecordReader::next(&start[..])? else { return Ok(None) };
        let name = (record.preamble().inbox, record.preamble().id);
        let (accepted, content) = self.spill(name, |out| {
            let record = RecordReader::new(Tee(start.as_slice().chain(input), out))?.finish()?;
            accept(&record.envelope)
        })?;
        Ok(Some((name, accepted, content)))
    }

    /// Lets `write` give a record's bytes. If it fails, the pieces are erased again.
    fn spill<T>(
        &self,
        name: Name,
        write: impl FnOnce(&mut Spill<'_>) -> Result<T, Error>,
    ) -> Result<(T, Content), Error> {
        let upload = os_rng().next_u64();
        let mut spill = Spill { cluster: self, name, upload, pieces: Vec::new(), tail: Vec::new() };
        let written = write(&mut spill).inspect_err(|_| self.abandon(name, &spill.pieces))?;
        Ok((written, Content { pieces: spill.pieces, tail: spill.tail }))
    }

    /// Erases the pieces of a record that will not be put. What cannot be erased now is swept later.
    pub(crate) fn abandon(&self, (_, id): Name, pieces: &[u64]) {
        let _: Result<(), Error> = self.wait(self.shard_of(id).erase(pieces));
    }
}

/// A record is parsed in small reads.
pub(crate) fn buffered(input: &mut dyn Read) -> BufReader<&mut dyn Read> {
    BufReader::with_capacity(64 << 10, input)
}

/// Records that are published together, in order, so that they share the engine's flushes.
struct Batch<'a> {
    cluster: &'a Cluster,
    if_deleted: IfDeleted,
    waiting: Vec<(Name, Change)>,
    len: usize,
    before: Vec<Presence>,
}

impl<'a> Batch<'a> {
    fn new(cluster: &'a Cluster, if_deleted: IfDeleted) -> Self {
        Self { cluster, if_deleted, waiting: Vec::new(), len: 0, before: Vec::new() }
    }

    fn add(&mut self, name: Name, change: Change) -> Result<(), Error> {
        self.len += borsh::object_length(&change)?;
        self.waiting.push((name, change));
        if self.waiting.len() < BATCH_RECORDS && self.len < BATCH_LEN {
            Ok(())
        } else {
            self.send()
        }
    }

    fn send(&mut self) -> Result<(), Error> {
        let Self { cluster, if_deleted, .. } = *self;
        let len = mem::take(&mut self.len);
        // A refused batch must not be sent by a later call.
        let waiting = mem::take(&mut self.waiting);
        let _permit = cluster.admit(len).inspect_err(|_| {
            for (name, change) in &waiting {
                if let Change::Put { content, .. } = change {
                    cluster.abandon(*name, &content.pieces);
                }
            }
        })?;
        let puts = waiting
            .into_iter()
            .map(|(name, put)| cluster.shard_of(name.1).put(name, put, if_deleted));
        self.before.extend(cluster.wait(try_join_all(puts))?);
        Ok(())
    }
}

/// Keeps the end of a record, and publishes all before that as pieces.
struct Spill<'a> {
    cluster: &'a Cluster,
    name: Name,
    upload: u64,
    pieces: Vec<u64>,
    tail: Vec<u8>,
}

impl Write for Spill<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if self.tail.len() == PIECE_LEN && !data.is_empty() {
            if self.pieces.len() == MAX_PIECES {
                let id = self.name.1;
                let limit =
                    format!("record {id} passes a cluster's limit of 1 GiB; split the file");
                return Err(Error::Invalid(limit).into());
            }
            let _permit = self.cluster.admit(PIECE_LEN)?;
            let piece = mem::take(&mut self.tail).into();
            let label = (self.upload, self.pieces.len());
            let added = self.cluster.shard_of(self.name.1).add_piece(self.name, label, piece);
            self.pieces.push(self.cluster.wait(added)?);
        }
        self.tail.write(&data[..data.len().min(PIECE_LEN - self.tail.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Copies all that is read.
struct Tee<R, W>(R, W);

impl<R: Read, W: Write> Read for Tee<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.write_all(&buffer[..len]).map(|()| len)
    }
}
