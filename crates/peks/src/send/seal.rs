//! Sealing with this machine's clock and randomness.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::thread;

use jiff::Timestamp;
use peks_record::{Month, PublicKey, os_rng};
use peks_seal::{Draft, SealError};
use peks_text::Facts;

use crate::Error;

const PIPE_BUFFER_LEN: usize = 1 << 16;

/// Indexes and seals a body in one pass. A monthly key binds it to the current month.
pub(crate) fn seal(
    key: &PublicKey,
    draft: &Draft,
    mut body: impl Read,
    mut out: impl Write,
) -> Result<Facts, Error> {
    let month = key.is_monthly().then(Month::now);
    let name = &draft.description.name;
    let sealed = peks_seal::seal(key, month, draft, &mut body, &mut os_rng(), &mut out);
    sealed.map_err(|error| match error {
        SealError::Body(cause) => Error::file(name)(cause),
        SealError::Output(cause) => Error::Output(cause),
        SealError::Record(cause) => Error::content(name)(cause),
    })
}

/// Seals a body of any length while `upload`, on another thread, reads the record.
pub(crate) fn seal_and_upload<T: Send>(
    key: &PublicKey,
    draft: &Draft,
    body: impl Read,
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
