//! Reading the lines of one generation of a followed log.

use std::io;
use std::time::{Duration, Instant, SystemTime};

use peks_text::Encoding;
use peks_text::log::{MAX_CHUNK_LEN, hole_len};

use super::entry::Generation;
use super::journal::{Extent, add_line_end};
use super::source::Chunk;
use crate::log::file::{LogFile, modified, moment};
use crate::log::sighting::WITNESS_LEN;

/// How long a rotated file must be quiet before its unfinished last line is taken as it is.
pub(super) const QUIET: Duration = Duration::from_secs(5);

pub(super) struct Reader {
    pub(super) generation: Generation,
    pub(super) file: LogFile,
    /// How much there is to read. For a compressed file that is unknown until its end is reached.
    len: u64,
    /// Since when it has not grown. The file's own time would mislead once the clock is set.
    quiet_since: Instant,
}

impl Reader {
    pub(super) fn new(generation: Generation, file: LogFile) -> io::Result<Self> {
        let metadata = file.file.metadata()?;
        let age = moment(SystemTime::now()).saturating_sub(modified(&metadata));
        let age = Duration::from_nanos(age.try_into().unwrap_or(0)).min(QUIET);
        let quiet_since = Instant::now().checked_sub(age).unwrap_or_else(Instant::now);
        let len = if file.is_zipped() { u64::MAX } else { metadata.len() };
        Ok(Self { generation, file, len, quiet_since })
    }

    /// Whether the bytes that were last read are no longer there.
    pub(super) fn is_truncated(&mut self) -> io::Result<bool> {
        Ok(!self.file.is_zipped() && !self.generation.seen.holds_in(&mut self.file)?)
    }

    /// Fixes how far [`read`](Self::read) will go.
    pub(super) fn measure(&mut self) -> io::Result<()> {
        if self.file.is_zipped() {
            return Ok(());
        }
        let metadata = self.file.file.metadata()?;
        if metadata.len() != self.len {
            self.len = metadata.len();
            self.quiet_since = Instant::now();
        }
        // A file that was truncated just now no longer has this generation's time.
        if self.len > self.generation.seen.offset {
            let seen = &mut self.generation.seen;
            seen.modified = seen.modified.max(modified(&metadata));
        }
        Ok(())
    }

    /// Whether nobody seems to be writing to it.
    pub(super) fn is_quiet(&self) -> bool {
        self.file.is_zipped() || self.quiet_since.elapsed() >= QUIET
    }

    pub(super) fn is_read(&self) -> bool {
        self.len <= self.generation.seen.offset
    }

    /// Stops reading a file that is damaged.
    pub(super) fn give_up(&mut self) {
        self.len = 0;
    }

    /// Moves lines into the chunk, and says whether that must be sealed before more can follow.
    /// Nobody will finish the last line of a generation that `is_retired`.
    pub(super) fn read(&mut self, chunk: &mut Chunk, is_retired: bool) -> io::Result<bool> {
        if self.is_read() {
            return Ok(false);
        }
        let serial = self.generation.serial;
        let offset = self.generation.seen.offset;
        // One read for the witness and what follows it, so that a truncation cannot come between.
        let mut start = offset.saturating_sub(WITNESS_LEN);
        let mut bytes = self.read_to_fill(start, offset)?;
        let mut skipped = (offset - start) as usize;
        if !bytes.get(..skipped).is_some_and(|before| self.generation.seen.follows(before)) {
            return Ok(false);
        }
        // A hole holds no line, and after a truncation it is as long as the whole log was.
        while let len @ 1.. = hole_len(&bytes[skipped.min(bytes.len())..], chunk.encoding) {
            let after_hole = start + (skipped + len) as u64;
            start = after_hole.saturating_sub(WITNESS_LEN);
            skipped = (after_hole - start) as usize;
            bytes = self.read_to_fill(start, after_hole)?;
        }
        let first = start + skipped as u64;
        let unread = bytes.get(skipped..).unwrap_or_default();
        if unread.is_empty() {
            if is_retired && bytes.len() == skipped {
                self.generation.seen.advance(first, &bytes);
            }
            return Ok(false);
        }

        // A chunk is one run of bytes of one file, so that the journal can say what it was.
        let is_next =
            chunk.extent.is_none_or(|extent| extent.serial == serial && extent.end == first);
        if !is_next {
            return Ok(is_retired || Chunk::new(chunk.encoding).take_from(unread).0 > 0);
        }
        if first == 0 {
            chunk.encoding = Encoding::from_bom(unread).unwrap_or(chunk.encoding);
        }
        let (mut len, mut is_full) = chunk.take_from(unread);
        let adds_line_end = is_retired && !is_full && len < unread.len();
        if adds_line_end {
            let mut line = unread[len..].to_vec();
            add_line_end(&mut line, chunk.encoding);
            chunk.bytes.extend(line);
            len = unread.len();
            is_full = true;
        }
        if len > 0 {
            let end = first + len as u64;
            let chunk_start = chunk.extent.map_or(first, |extent| extent.start);
            chunk.extent = Some(Extent { serial, start: chunk_start, end, adds_line_end });
            self.generation.seen.advance(end, &bytes[..skipped + len]);
        }
        Ok(is_full)
    }

    /// The bytes from `start`, with as many after `offset` as a chunk can hold.
    fn read_to_fill(&mut self, start: u64, offset: u64) -> io::Result<Vec<u8>> {
        let end = self.len.min(offset + MAX_CHUNK_LEN as u64).max(start);
        let bytes = self.file.read(start, end)?;
        if self.file.is_zipped() && (bytes.len() as u64) < end - start {
            self.len = start + bytes.len() as u64;
        }
        Ok(bytes)
    }
}
