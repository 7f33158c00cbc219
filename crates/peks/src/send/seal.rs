//! Sealing with this machine's clock and randomness.

use std::collections::VecDeque;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::thread;

use jiff::Timestamp;
use peks_record::{Month, PublicKey, os_rng};
use peks_seal::{Draft, SealError, seal_extracted};
use peks_text::Facts;
use tempfile::SpooledTempFile;

use super::extract::Body;
use crate::Error;

const PIPE_BUFFER_LEN: usize = 1 << 16;
/// A longer record of a document waits in a temporary file.
const MAX_HELD_LEN: usize = 2 << 20;

/// Indexes and seals a body in one pass. A monthly key binds it to the current month.
pub(crate) fn seal(
    key: &PublicKey,
    draft: &Draft,
    mut body: Body<'_>,
    mut out: impl Write,
) -> Result<Facts, Error> {
    let month = key.is_monthly().then(Month::now);
    let name = &draft.description.name;
    let rng = &mut os_rng();
    let sealed = seal_extracted(key, month, draft, &mut body.bytes, body.extracted, rng, &mut out);
    sealed.map_err(|error| match error {
        SealError::Body(cause) => Error::file(name)(cause),
        SealError::Output(cause) => Error::Output(cause),
        SealError::Record(cause) => Error::content(name)(cause),
    })
}

/// Seals a small body for a batch. A small archive can still have a huge text, so that a batch of
/// them might not fit in memory.
pub(crate) fn seal_to_hold(
    key: &PublicKey,
    draft: &Draft,
    body: Body<'_>,
) -> Result<(Facts, SpooledTempFile), Error> {
    let max_held_len = if body.extracted.is_some() { MAX_HELD_LEN } else { usize::MAX };
    let mut record = SpooledTempFile::new(max_held_len);
    Ok((seal(key, draft, body, &mut record)?, record))
}

/// The records of a batch, to be read end to end.
#[derive(Default)]
pub(crate) struct Records {
    unread: VecDeque<SpooledTempFile>,
    len: u64,
}

impl Records {
    pub(crate) fn push(&mut self, mut record: SpooledTempFile) -> io::Result<()> {
        self.len += record.stream_position()?;
        record.rewind()?;
        self.unread.push_back(record);
        Ok(())
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }
}

impl Read for Records {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(record) = self.unread.front_mut() {
            match record.read(buffer)? {
                0 if !buffer.is_empty() => drop(self.unread.pop_front()),
                len => return Ok(len),
            }
        }
        Ok(0)
    }
}

/// Seals a body of any length while `upload`, on another thread, reads the record.
pub(crate) fn seal_and_upload<T: Send>(
    key: &PublicKey,
    draft: &Draft,
    body: Body<'_>,
    upload: impl FnOnce(&mut (dyn Read + Send)) -> Result<T, peks_store::Error> + Send,
) -> Result<(Facts, T), Error> {
    let (reader, writer) = io::pipe().map_err(Error::Output)?;
    thread::scope(|scope| {
        let uploading =
            scope.spawn(|| upload(&mut BufReader::with_capacity(PIPE_BUFFER_LEN, reader)));
        let mut writer = BufWriter::with_capacity(PIPE_BUFFER_LEN, writer);
        let sealed = seal(key, draft, body, &mut writer)
            .and_then(|facts| writer.flush().map(|()| facts).map_err(Error::Output));
        // A record that ends here unfinished has no checksum, so the store refuses it.
        drop(writer);
        let uploaded = uploading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        match (sealed, uploaded) {
            (Ok(facts), Ok(answer)) => Ok((facts, answer)),
            // A store that refuses closes the pipe, so its reason is the cause.
            (Ok(_) | Err(Error::Output(_)), Err(refusal)) => Err(refusal.into()),
            (Err(error), _) => Err(error),
        }
    })
}

/// The counter of a writer's next note on a subject.
///
/// It is the time in microseconds, so that it still grows if the writer has lost the last one.
pub(crate) fn next_counter(last: u64) -> u64 {
    let now = Timestamp::now().as_microsecond().try_into().unwrap_or(0);
    last.saturating_add(1).max(now)
}
