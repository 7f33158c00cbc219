//! Splits an mbox of any size into its mails.
//!
//! ```
//! use std::io::Read;
//! use peks_text::mbox::Mbox;
//!
//! let file = b"From - Tue Mar  3 12:00:00 2026\nX-Gmail-Labels: Inbox,Tax\n\n>From afar\n\n";
//! let mut mbox = Mbox::new(&file[..]);
//! while let Some(mut message) = mbox.next_message()? {
//!     assert_eq!(message.stored().folder_labels, ["Inbox", "Tax"]);
//!     let mut mail = String::new();
//!     message.read_to_string(&mut mail)?;
//!     assert!(mail.ends_with("\n\nFrom afar\n"));
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

use std::io::{self, Read};

use crate::mail::Stored;
use crate::mail::header::Headers;
use crate::{Date, HEAD_LEN, stamp};

/// Enough to hold a `From ` line and the name of the header after it.
const SEPARATOR_LEN: usize = 2 << 10;
/// How far into a mail its labels and Content-Length are looked for.
const HEADERS_LEN: usize = 256 << 10;
/// The largest Content-Length that is checked, which takes as much memory.
const MAX_CONTENT_LEN: usize = 16 << 20;

/// A stream of mails, each after a `From ` line.
///
/// Such a line starts a mail only if it is shaped like an envelope and a header
/// follows it. Where a Content-Length header leads exactly to the next mail, no
/// line before that point starts one. If lines end in a carriage return alone, the
/// mails get line feeds instead.
pub struct Mbox<R> {
    input: Lookahead<R>,
    state: State,
    /// The offset at which a Content-Length that proved right ends the mail.
    known_end: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    BetweenMails,
    LineStart,
    InLine,
}

/// One mail of an [`Mbox`]. Reading it gives the mail as it was delivered: without
/// the `From ` line and the blank line at the end, and with `>From ` unescaped.
pub struct Message<'a, R> {
    mbox: &'a mut Mbox<R>,
    offset: u64,
    date: Option<Date>,
    stored: Stored,
}

impl<R: Read> Mbox<R> {
    /// Splits `input`, which needs no buffer of its own.
    pub fn new(input: R) -> Self {
        let input = Lookahead {
            input,
            buffer: Vec::new(),
            start: 0,
            offset: 0,
            ended: false,
            has_bare_returns: None,
        };
        Self { input, state: State::BetweenMails, known_end: None }
    }

    /// The next mail, skipping whatever was not read of the last. Text before the
    /// first `From ` line counts as a mail, so nothing is lost.
    pub fn next_message(&mut self) -> io::Result<Option<Message<'_, R>>> {
        // Skip what the caller left unread of the last mail.
        while self.read_line_part(&mut [0; 1024])? > 0 {}
        if self.input.offset == 0 && self.input.peek(3)?.starts_with(b"\xEF\xBB\xBF") {
            self.input.consume(3);
        }
        while let Some(len) = blank_line(self.input.peek(2)?) {
            self.input.consume(len);
        }
        let offset = self.input.offset;
        let ahead = self.input.peek(SEPARATOR_LEN)?;
        if ahead.is_empty() {
            return Ok(None);
        }
        let envelope_len = memchr::memchr(b'\n', ahead).filter(|_| ahead.starts_with(b"From "));
        let envelope = &ahead[..envelope_len.map_or(0, |len| len + 1)];
        // `Date::MAX` gives away a stamp without a year.
        let date = stamp::first::find(envelope, Date::MAX).filter(|date| date.day().0 < 9000);
        let envelope_len = envelope.len();
        self.input.consume(envelope_len);

        let head = self.head()?;
        let stored = Stored::of(head);
        self.known_end = match declared_len(head) {
            Some(len) => self.confirmed_end(len)?,
            None => None,
        };
        self.state = State::LineStart;
        Ok(Some(Message { mbox: self, offset, date, stored }))
    }

    /// The beginning of the mail ahead, in which its headers are looked for. It stops at the next
    /// envelope, or mails without a blank line would each be read to the limit.
    fn head(&mut self) -> io::Result<&[u8]> {
        let ahead = self.input.peek(HEADERS_LEN)?;
        let mut lines = memchr::memmem::find_iter(ahead, b"\nFrom ").map(|at| at + 1);
        let next = lines.find(|&at| starts_message(&ahead[at..], false));
        Ok(&ahead[..next.unwrap_or(ahead.len())])
    }

    /// The offset at which the mail ahead ends, if a mail does end after so many bytes.
    fn confirmed_end(&mut self, end: usize) -> io::Result<Option<u64>> {
        let ahead = self.input.peek(end + SEPARATOR_LEN)?;
        let is_right = ahead.get(end..).is_some_and(|after| {
            let next = &after[blank_line(after).unwrap_or(0)..];
            let starts_line = ahead[..ahead.len() - next.len()].ends_with(b"\n");
            next.is_empty() || (starts_line && starts_message(next, true))
        });
        Ok(is_right.then_some(self.input.offset + end as u64))
    }

    /// Reads up to the end of a line. Returns 0 at the end of the mail.
    fn read_line_part(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.state == State::LineStart {
            self.start_line()?;
        }
        if self.state == State::BetweenMails {
            return Ok(0);
        }
        let ahead = self.input.peek(out.len().min(SEPARATOR_LEN))?;
        let line_end = memchr::memchr(b'\n', ahead);
        let len = line_end.map_or(ahead.len(), |at| at + 1);
        out[..len].copy_from_slice(&ahead[..len]);
        self.input.consume(len);
        if line_end.is_some() {
            self.state = State::LineStart;
        }
        Ok(len)
    }

    /// Decides whether the mail goes on with the line ahead, and unescapes it if so.
    fn start_line(&mut self) -> io::Result<()> {
        let offset = self.input.offset;
        let ahead = self.input.peek(SEPARATOR_LEN)?;
        let ends = match (self.known_end, blank_line(ahead)) {
            (Some(end), _) => offset >= end,
            (None, Some(len)) => ahead.len() == len || starts_message(&ahead[len..], true),
            (None, None) => starts_message(ahead, false),
        };
        let quotes = ahead.iter().take_while(|&&byte| byte == b'>').count();
        // An mbox escapes `From ` with one more `>`, however many stood before it (mboxrd).
        if !ends && quotes > 0 && ahead[quotes..].starts_with(b"From ") {
            self.input.consume(1);
        }
        self.state = if ends { State::BetweenMails } else { State::InLine };
        Ok(())
    }
}

impl<R> Message<'_, R> {
    /// Where its `From ` line starts in the mbox.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The date of delivery in its `From ` line, for a mail without a Date header.
    pub fn date(&self) -> Option<Date> {
        self.date
    }

    /// Its flags, and its labels if the mbox comes from Gmail.
    pub fn stored(&self) -> &Stored {
        &self.stored
    }
}

impl<R: Read> Read for Message<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < out.len() {
            match self.mbox.read_line_part(&mut out[filled..])? {
                0 => break,
                len => filled += len,
            }
        }
        Ok(filled)
    }
}

/// The length of the mail that begins with `head`, headers included, going by its Content-Length.
fn declared_len(head: &[u8]) -> Option<usize> {
    let mut headers = Headers::new(head);
    // `last` also reads every header, so that `headers.rest()` is the body.
    let declared = headers.by_ref().filter(|entry| entry.is("content-length")).last()?;
    let len: usize = str::from_utf8(declared.value).ok()?.trim().parse().ok()?;
    (len <= MAX_CONTENT_LEN).then(|| head.len() - headers.rest().len() + len)
}

/// Whether `text` starts with an envelope line and a header. An envelope has a date
/// as C's `ctime` writes it, or just `-`; after a blank line, an address is enough.
pub(crate) fn starts_message(text: &[u8], after_blank_line: bool) -> bool {
    const WEEKDAYS: [&[u8]; 7] = [b"Mon", b"Tue", b"Wed", b"Thu", b"Fri", b"Sat", b"Sun"];

    let Some(text) = text.strip_prefix(b"From ") else { return false };
    let Some(end) = memchr::memchr(b'\n', text) else { return false };
    let line = &text[..end];
    let next = &text[end + 1..];
    let words: Vec<_> = line.split(|b| b" \t\r,".contains(b)).filter(|w| !w.is_empty()).collect();
    let is_time = |word: &&[u8]| matches!(word, [b'0'..=b'2', _, b':', _, _, ..]);
    let has_date = words.iter().any(|word| WEEKDAYS.contains(word))
        && words.iter().any(is_time)
        && words.iter().any(|word| word.len() == 4 && word.iter().all(u8::is_ascii_digit));
    let is_sender = match words[..] {
        [] | [b"MAILER-DAEMON"] => true,
        [sender, ..] => sender.contains(&b'@') && (words.len() == 1 || words.iter().any(is_time)),
    };
    let header_follows =
        next.starts_with(b">From ") || Headers::new(next).next().is_some_and(|e| e.is_field());
    (has_date || words == [b"-"] || (is_sender && after_blank_line)) && header_follows
}

/// The length of the empty line that `text` starts with.
fn blank_line(text: &[u8]) -> Option<usize> {
    match text {
        [b'\n', ..] => Some(1),
        [b'\r', b'\n', ..] => Some(2),
        _ => None,
    }
}

/// A buffer that can look any distance ahead.
struct Lookahead<R> {
    input: R,
    buffer: Vec<u8>,
    start: usize,
    /// The position of `buffer[start]` in the input.
    offset: u64,
    ended: bool,
    /// Whether lines end in a carriage return alone, as on old Macs. The first bytes decide.
    has_bare_returns: Option<bool>,
}

impl<R: Read> Lookahead<R> {
    /// The next `len` bytes, or all that are left.
    fn peek(&mut self, len: usize) -> io::Result<&[u8]> {
        let held = self.buffer.len() - self.start;
        if held < len && !self.ended {
            // Moving no more than was consumed keeps the whole linear.
            if self.start >= held {
                self.buffer.drain(..self.start);
                self.start = 0;
            }
            let request = (len - held).max(HEADERS_LEN);
            let old_len = self.buffer.len();
            let mut more = self.input.by_ref().take(request as u64);
            self.ended = more.read_to_end(&mut self.buffer)? < request;

            let new = &mut self.buffer[old_len..];
            // These are the bytes by which `detect` takes such a file for an mbox.
            let head = &new[..new.len().min(HEAD_LEN)];
            let is_bare = || head.contains(&b'\r') && !head.contains(&b'\n');
            if *self.has_bare_returns.get_or_insert_with(is_bare) {
                new.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
        }
        let ahead = &self.buffer[self.start..];
        Ok(&ahead[..ahead.len().min(len)])
    }

    fn consume(&mut self, len: usize) {
        self.start += len;
        self.offset += len as u64;
    }
}
