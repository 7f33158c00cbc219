//! Logs: cut into chunks for storing, and into lines for searching.
//!
//! A line ends at a line feed. One that does not fit a chunk is stored across
//! several; only its first chunk is searched, and all are marked
//! [`Unindexed::LongLine`].
//!
//! A *hole* is a run of NULs, as a power cut or `copytruncate` leaves. It is no part of the line
//! that follows it, so a long one is cut off from that line.
//!
//! ```
//! use peks_text::{Encoding, log};
//!
//! let chunk = log::next_chunk(b"one\ntwo\nthr", Encoding::default(), false).unwrap();
//! assert_eq!((chunk.len, chunk.line_ends), (8, 2));
//! ```

use std::borrow::Cow;
use std::io::{self, Read};

use crate::encoding::fault_in;
use crate::escapes::Unescaped;
use crate::stamp::Timekeeper;
use crate::{Date, Description, Encoding, Unindexed};

/// The most bytes in a chunk, and so in a line that is searched whole.
pub const MAX_CHUNK_LEN: usize = 128 << 10;

/// The fewest NULs that make a hole. Text in UTF-16 has shorter runs.
pub const MIN_HOLE_LEN: usize = 16;

/// The part of a log that makes one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk {
    /// Its length in bytes; never 0.
    pub len: usize,
    /// How many lines end in it: add this to its first line's number to get the next chunk's.
    pub line_ends: u64,
    /// It is all one line that is too long for it. Describe the next chunk with
    /// [`continues_line`](Description::continues_line).
    pub cut: bool,
}

/// The chunk at the start of `buffer`: as many whole lines as fit.
///
/// With `at_end`, nothing follows the buffer, so a last line needs no line end.
/// `None` means that the buffer is empty or its first line is not yet complete.
/// Chunks are fullest when the buffer holds at least [`MAX_CHUNK_LEN`] bytes.
pub fn next_chunk(buffer: &[u8], encoding: Encoding, at_end: bool) -> Option<Chunk> {
    let window = &buffer[..buffer.len().min(MAX_CHUNK_LEN)];
    let mut count = 0;
    let mut last_end = 0;
    for end in line_ends(window, encoding) {
        count += 1;
        last_end = end;
    }
    let full = window.len() == MAX_CHUNK_LEN;
    if full && count == 0 {
        // The line does not fit. Cutting after its last hole keeps the text beyond that whole.
        let hole = memchr::memmem::rfind(window, &[0; MIN_HOLE_LEN]);
        // In UTF-16, the last NUL may be half of the next character.
        let len = hole.map_or(window.len(), |at| whole_units(at + MIN_HOLE_LEN, encoding));
        return Some(Chunk { len, line_ends: 0, cut: !ends_in_hole(&window[..len]) });
    }
    // Unless the log ends here, a last line without its end waits for the next chunk.
    let len = if at_end && !full { window.len() } else { last_end };
    (len > 0).then_some(Chunk { len, line_ends: count, cut: false })
}

/// The length of the hole at the start of some bytes, or 0. An odd NUL is left over if it may be
/// half of a character of UTF-16.
pub fn hole_len(bytes: &[u8], encoding: Encoding) -> usize {
    let len = bytes.iter().take_while(|&&byte| byte == 0).count();
    if len < MIN_HOLE_LEN { 0 } else { whole_units(len, encoding) }
}

/// `len` rounded down to whole code units, which in UTF-16 have two bytes.
fn whole_units(len: usize, encoding: Encoding) -> usize {
    len & !(line_feed(encoding).len() - 1)
}

/// Whether a chunk ends in a hole, so that what follows is searched as a line of its own.
pub fn ends_in_hole(chunk: &[u8]) -> bool {
    chunk.ends_with(&[0; MIN_HOLE_LEN])
}

/// The text that is left when its holes are taken out.
pub(crate) fn without_holes(text: &[u8]) -> Vec<u8> {
    let runs = text.chunk_by(|a, b| (*a == 0) == (*b == 0));
    runs.filter(|run| !ends_in_hole(run)).flatten().copied().collect()
}

/// The offset just past each line feed in `buffer`, which must start where a chunk does.
pub fn line_ends(buffer: &[u8], encoding: Encoding) -> impl Iterator<Item = usize> {
    let line_feed = line_feed(encoding);
    memchr::memchr_iter(b'\n', buffer).filter_map(move |at| {
        // In UTF-16 this byte may be part of another character, so check its whole code unit.
        let unit = at & !(line_feed.len() - 1);
        buffer[unit..].starts_with(line_feed).then_some(unit + line_feed.len())
    })
}

/// The bytes that end a line in `encoding`.
pub fn line_feed(encoding: Encoding) -> &'static [u8] {
    if encoding.0 == encoding_rs::UTF_16LE {
        b"\n\0"
    } else if encoding.0 == encoding_rs::UTF_16BE {
        b"\0\n"
    } else {
        b"\n"
    }
}

/// One line, as indexing and searching both see it.
pub(crate) struct Line<'a> {
    /// Counted from 0.
    pub(crate) number: u64,
    /// Without the line end.
    pub(crate) text: &'a str,
    /// What its writer meant, which has its words.
    pub(crate) meant: Unescaped<'a>,
    pub(crate) date: Date,
    pub(crate) nanoseconds: u32,
    pub(crate) fault: Option<Unindexed>,
}

/// Calls `each` for every line that begins in `body` and is not blank. The body may be
/// of any length.
pub(crate) fn for_each_line(
    description: &Description,
    body: impl Read,
    each: impl FnMut(Line<'_>),
) -> io::Result<()> {
    for_chosen_lines(description, body, |_| true, each)
}

/// Like [`for_each_line`], but it does not even decode a line whose number is not chosen.
pub(crate) fn for_chosen_lines(
    description: &Description,
    mut body: impl Read,
    is_chosen: impl Fn(u64) -> bool,
    mut each: impl FnMut(Line<'_>),
) -> io::Result<()> {
    let mut buffer = Vec::new();
    let mut encoding = None;
    let mut continues_line = description.continues_line;
    let mut number = 0;
    let mut timekeeper = Timekeeper::new(description);
    loop {
        let room = MAX_CHUNK_LEN - buffer.len();
        let at_end = body.by_ref().take(room as u64).read_to_end(&mut buffer)? < room;
        // In the middle of a line, bytes that look like a byte order mark are text.
        let encoding = *encoding.get_or_insert_with(|| {
            Encoding::from_bom(&buffer).filter(|_| !continues_line).unwrap_or(description.encoding)
        });
        let Some(chunk) = next_chunk(&buffer, encoding, at_end) else { return Ok(()) };
        let bytes = &buffer[..chunk.len];
        let mut start = 0;
        // Lines that are not chosen are read only if a later one takes its time from them.
        let mut skipped = Vec::new();
        // The chunk's end closes a last line that has no line feed.
        for end in line_ends(bytes, encoding).chain([chunk.len]) {
            if end == start {
                break;
            }
            let line = &bytes[start..end];
            if continues_line {
                // Of a long line only the first chunk is searched.
            } else if is_chosen(number) {
                let (whole, invalid) = decoded(line, encoding);
                let (text, fault) = searched_part(&whole, invalid, chunk);
                // A cut line counts even if it is blank, so that the fault is reported.
                if chunk.cut || !text.trim().is_empty() {
                    let earlier = skipped.drain(..).map(|(n, line)| (n, decoded(line, encoding).0));
                    let (date, nanoseconds) = timekeeper.time_of(number, text, earlier);
                    let meant = Unescaped::of_log(text, description.rules);
                    each(Line { number, text, meant, date, nanoseconds, fault });
                }
            } else {
                skipped.push((number, line));
            }
            continues_line = chunk.cut;
            // A chunk without a line end leaves the next one on the same line.
            number += u64::from(chunk.line_ends > 0);
            start = end;
        }
        if !at_end || chunk.len < buffer.len() {
            skipped.iter().for_each(|&(n, line)| timekeeper.pass(n, &decoded(line, encoding).0));
        }
        buffer.drain(..chunk.len);
    }
}

/// A line's text, and whether any of it was invalid.
fn decoded(line: &[u8], encoding: Encoding) -> (Cow<'_, str>, bool) {
    encoding.0.decode_with_bom_removal(&line[hole_len(line, encoding)..])
}

/// The time of a chunk's last stamp, or else the one that it has [carried](crate::Clock::carried).
pub fn last_stamp(description: &Description, chunk: &[u8]) -> Option<Date> {
    /// Mostly the last few lines tell.
    const TAIL_LEN: usize = 4096;
    let encoding = description.encoding;
    let ends: Vec<usize> = line_ends(chunk, encoding).chain([chunk.len()]).collect();
    let read_from = |first: usize| {
        let mut timekeeper = Timekeeper::new(description);
        for number in first..ends.len() {
            let start = number.checked_sub(1).map_or(0, |before| ends[before]);
            timekeeper.pass(number as u64, &decoded(&chunk[start..ends[number]], encoding).0);
        }
        timekeeper
    };
    let first = usize::from(description.continues_line);
    let tail = read_from(ends.partition_point(|end| end + TAIL_LEN < chunk.len()).max(first));
    if tail.is_independent() { tail.last_stamp() } else { read_from(first).last_stamp() }
}

/// The time of each line of a chunk that is not blank.
pub fn times(description: &Description, chunk: &[u8]) -> Vec<Date> {
    let mut times = Vec::new();
    for_each_line(description, chunk, |line| times.push(line.date)).expect("bytes can be read");
    times
}

/// What is searched of a line in `chunk`, and what is wrong with it.
fn searched_part(line: &str, invalid: bool, chunk: Chunk) -> (&str, Option<Unindexed>) {
    if chunk.cut {
        // Half a word must not be found as if it were a whole one.
        let end = line.rfind(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
        return (&line[..end.unwrap_or(line.len())], Some(Unindexed::LongLine));
    }
    let text = line.strip_suffix('\n').unwrap_or(line).trim_end_matches('\r');
    let text = if ends_in_hole(text.as_bytes()) { text.trim_end_matches('\0') } else { text };
    let lacks_line_feeds = chunk.line_ends == 0 && text.contains('\r');
    (text, fault_in(text, invalid).or(lacks_line_feeds.then_some(Unindexed::NoLineFeeds)))
}
