//! Printing. Names, subjects and text come from senders, so none is printed with control codes.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use console::{Alignment, measure_text_width, pad_str};
use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};

/// How many digits of an id are shown. Commands accept any unique beginning of one.
pub(crate) const ID_DIGITS: usize = 12;
/// A wider cell of a table juts out, so that one long name does not pad every row.
const MAX_COLUMN_WIDTH: usize = 60;

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output, which remembers whether its reader has gone, as `head` does.
pub(crate) struct Stdout;

impl Stdout {
    pub(crate) fn buffered() -> BufWriter<Self> {
        BufWriter::new(Self)
    }

    pub(crate) fn is_closed() -> bool {
        CLOSED.load(Ordering::Relaxed)
    }

    fn remember_if_closed(error: &io::Error) {
        CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
    }
}

impl Write for Stdout {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        io::stdout().write(data).inspect_err(Self::remember_if_closed)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().inspect_err(Self::remember_if_closed)
    }
}

/// Whether a character can command a terminal, end a line, or reorder the text after it.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The character, or a picture of it.
fn harmless(c: char) -> char {
    match c {
        '\t' => ' ',
        // Unicode's Control Pictures are in the order of the control codes.
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        c if is_active(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    }
}

/// Text as one harmless line.
pub(crate) fn line(text: impl Display) -> String {
    text.to_string().chars().map(harmless).collect()
}

/// Text as harmless lines, with its tabs and without carriage returns.
pub(crate) fn lines(text: &str) -> String {
    let chars = text.chars().filter(|&c| c != '\r');
    chars.map(|c| if matches!(c, '\n' | '\t') { c } else { harmless(c) }).collect()
}

/// Prints to standard error. If that is closed, there is nobody to tell.
pub(crate) fn say(message: impl Display) {
    let _ = io::stderr().write_all((lines(&message.to_string()) + "\n").as_bytes());
}

/// Prints a warning or an error, on one line.
pub(crate) fn warn(message: impl Display) {
    say(format_args!("peks: {}", line(message)));
}

/// Prints rows in aligned columns.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> io::Result<()> {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = measure_text_width(&line(cell)).clamp(*width, MAX_COLUMN_WIDTH);
        }
    }
    let mut out = Stdout::buffered();
    for row in rows {
        let mut text = String::new();
        for (cell, width) in row.iter().zip(widths) {
            text += &pad_str(&line(cell), width, Alignment::Left, None);
            text += "  ";
        }
        writeln!(out, "{}", text.trim_end())?;
    }
    out.flush()
}

/// A bar of bytes on standard error, if that is a terminal. It is erased when dropped.
pub(crate) fn progress_bar(total: u64) -> ProgressBar {
    bar(total, "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left")
}

/// Like [`progress_bar`], for a number of records that is not known yet.
pub(crate) fn record_bar() -> ProgressBar {
    bar(0, "{wide_bar} {human_pos} of {human_len} records, {eta} left")
}

/// Like [`record_bar`], for an update of the index that a search may have begun unasked.
pub(crate) fn index_bar() -> ProgressBar {
    bar(0, "Indexing {wide_bar} {human_pos} of {human_len} records, {eta} left")
}

fn bar(total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    ProgressBar::new(total).with_style(style)
}

pub(crate) fn bytes(len: u64) -> String {
    DecimalBytes(len).to_string()
}

/// `1 mail`, `2,000 mails`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
