//! What makes two mails the same: their content, apart from what keeping them has changed.
//!
//! This is part of the record format. A record whose body does not give the id that it claims counts
//! as altered, so nothing here may ever change.

use std::io::{self, Read, Write};
use std::{fmt, mem};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Mark;

/// The headers that mail programs add to a mail in their care.
const STORE_HEADERS: [&str; 21] = [
    "Content-Length",
    "Lines",
    "Status",
    "X-Account-Key",
    "X-Evolution",
    "X-Evolution-Source",
    "X-GM-MSGID",
    "X-GM-THRID",
    "X-Gmail-Labels",
    "X-IMAP",
    "X-IMAPbase",
    "X-Keywords",
    "X-Label",
    "X-Mozilla-Keys",
    "X-Mozilla-Status",
    "X-Mozilla-Status2",
    "X-OfflineIMAP",
    "X-Status",
    "X-TUID",
    "X-UID",
    "X-UIDL",
];

/// How much of a line's start decides what becomes of the line.
const LINE_START_LEN: usize = 128;
/// BLAKE3 is fastest on this many bytes at once.
const BLOCK_LEN: usize = 16 << 10;

/// Names a document in notes, whatever inbox it is in and whoever sent it.
///
/// For a mail it is a hash of the content, so only those who have the mail can speak of it. Any other
/// document's derives from its mark, which only its sender and its recipients know.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct ContentId(pub u128);

/// What a mail is, however it was kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// The same for all copies.
    pub id: ContentId,
    /// The length of this copy with a carriage return before each line feed, as IMAP counts it.
    pub crlf_len: u64,
}

/// Takes a mail in pieces of any size, and gives its [`Fingerprint`].
///
/// What it hashes has a line feed for each line end. It lacks the headers of stores, an envelope
/// line, the `>` that an mbox puts before `From `, and the line ends at the start and at the end.
pub struct MailHasher {
    hasher: blake3::Hasher,
    unhashed: Vec<u8>,
    crlf_len: u64,
    /// Carriage returns that end lines by themselves, unless a line feed comes next.
    returns: u64,
    /// Line feeds that count only if more text comes.
    line_feeds: u64,
    section: Section,
    line: Line,
    /// The header that a line which begins with a space would continue is left out.
    is_in_store_header: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Start,
    Headers,
    Body,
}

enum Line {
    /// Its first bytes, until there are enough.
    Undecided(Vec<u8>),
    Kept,
    Dropped,
}

impl ContentId {
    pub(crate) fn of_mark(mark: Mark) -> Self {
        Self::of_hash(blake3::keyed_hash(&mark.0, b"lattice-peks 2 content id"))
    }

    /// A keyword that every copy of this mail has. No term of a query begins as it does.
    pub fn keyword(self) -> Vec<u8> {
        [&[0xf2][..], &self.0.to_le_bytes()].concat()
    }

    fn of_hash(hash: blake3::Hash) -> Self {
        Self(u128::from_le_bytes(std::array::from_fn(|i| hash.as_bytes()[i])))
    }
}

impl fmt::Debug for ContentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ContentId(..)")
    }
}

impl Fingerprint {
    /// Reads a mail to its end.
    pub fn of(mut mail: impl Read) -> io::Result<Self> {
        let mut hasher = MailHasher::default();
        io::copy(&mut mail, &mut hasher)?;
        Ok(hasher.finish())
    }
}

impl Default for MailHasher {
    fn default() -> Self {
        Self {
            hasher: blake3::Hasher::new_derive_key("lattice-peks 2 mail content"),
            unhashed: Vec::new(),
            crlf_len: 0,
            returns: 0,
            line_feeds: 0,
            section: Section::Start,
            line: Line::Undecided(Vec::new()),
            is_in_store_header: false,
        }
    }
}

impl MailHasher {
    /// Adds the next bytes.
    pub fn update(&mut self, bytes: &[u8]) {
        self.crlf_len += bytes.len() as u64;
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            let text = &bytes[start..end];
            start = end + 1;
            if bytes[end] == b'\r' {
                self.add_text(text, false);
                self.returns += 1;
                continue;
            }
            self.add_text(text, true);
            self.crlf_len += u64::from(mem::take(&mut self.returns) == 0);
            self.end_line();
        }
        self.add_text(&bytes[start..], false);
    }

    /// The fingerprint of all that was added.
    pub fn finish(mut self) -> Fingerprint {
        self.end_line();
        let id = ContentId::of_hash(self.hasher.update(&self.unhashed).finalize());
        Fingerprint { id, crlf_len: self.crlf_len }
    }

    /// Adds text that has no line end in it.
    fn add_text(&mut self, text: &[u8], ends_line: bool) {
        if text.is_empty() {
            return;
        }
        for _ in 0..mem::take(&mut self.returns) {
            self.end_line();
        }
        match &mut self.line {
            // Most lines come whole, and need not be held.
            Line::Undecided(start) if start.is_empty() && ends_line => self.decide(text),
            Line::Undecided(start) => {
                start.extend_from_slice(text);
                if start.len() >= LINE_START_LEN {
                    let start = mem::take(start);
                    self.decide(&start);
                }
            }
            Line::Kept => self.keep(text),
            Line::Dropped => {}
        }
    }

    fn end_line(&mut self) {
        if let Line::Undecided(start) = &mut self.line {
            let start = mem::take(start);
            self.decide(&start);
        }
        self.line_feeds += u64::from(matches!(self.line, Line::Kept));
        self.line = Line::Undecided(Vec::new());
    }

    /// Keeps or drops a line, of which this is all or at least the start.
    fn decide(&mut self, mut text: &[u8]) {
        let mut start = &text[..text.len().min(LINE_START_LEN)];
        if self.section == Section::Start
            && let Some(rest) = start.strip_prefix(b"\xEF\xBB\xBF")
        {
            text = &text[start.len() - rest.len()..];
            start = rest;
        }
        let quotes = start.iter().take_while(|&&byte| byte == b'>').count();
        let is_from_line = start[quotes..].starts_with(b"From ");
        let is_dropped = match self.section {
            Section::Body => false,
            // `From : ann` is a header, in a form that is obsolete.
            Section::Start
                if is_from_line && quotes <= 1 && !is_header(&start[quotes..], "From") =>
            {
                // A reader takes whatever follows an envelope line for the mail, so that counts.
                self.section = Section::Headers;
                true
            }
            Section::Start if start.is_empty() => true,
            _ if start.is_empty() => {
                self.section = Section::Body;
                false
            }
            _ => {
                self.section = Section::Headers;
                if !matches!(start[0], b' ' | b'\t') {
                    self.is_in_store_header =
                        STORE_HEADERS.iter().any(|name| is_header(start, name));
                }
                self.is_in_store_header
            }
        };
        self.line = if is_dropped { Line::Dropped } else { Line::Kept };
        if !is_dropped && !text.is_empty() {
            self.keep(if is_from_line { &text[quotes..] } else { text });
        }
    }

    fn keep(&mut self, text: &[u8]) {
        for _ in 0..mem::take(&mut self.line_feeds) {
            self.hash(b"\n");
        }
        self.hash(text);
    }

    fn hash(&mut self, bytes: &[u8]) {
        self.unhashed.extend_from_slice(bytes);
        if self.unhashed.len() >= BLOCK_LEN {
            let whole_blocks = self.unhashed.len() / BLOCK_LEN * BLOCK_LEN;
            self.hasher.update(self.unhashed.drain(..whole_blocks).as_slice());
        }
    }
}

impl Write for MailHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_header(line: &[u8], name: &str) -> bool {
    line.split_at_checked(name.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(name.as_bytes()) && rest.trim_ascii_start().starts_with(b":")
    })
}
