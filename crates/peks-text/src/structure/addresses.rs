//! IP addresses in text. An address's word is its bits in hexadecimal, so a range is a few prefixes.

use std::net::{IpAddr, Ipv4Addr};

use crate::Field;
use crate::read::Section;
use crate::words::Span;

/// No address is this long, even with a label before it and a port after it.
const MAX_RUN_LEN: usize = 128;

/// Finds the addresses in passages that come in pieces.
#[derive(Default)]
pub(crate) struct Addresses {
    /// The word of each that has been found, and where it stands. The caller empties it.
    pub(crate) found: Vec<(String, Span)>,
    /// The start of the run that the last piece ended in.
    unfinished: String,
    offset: u64,
}

/// The addresses that begin with some bits, as in `10.0.0.0/8`.
pub(crate) struct Range {
    start: IpAddr,
    bits: usize,
}

impl Addresses {
    pub(crate) fn push(&mut self, section: Section, piece: &str) {
        if !section.fields().contains(&Field::Text) {
            return;
        }
        let is_of_a_run = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b':');
        let mut start = 0;
        for (end, _) in piece.bytes().enumerate().filter(|(_, byte)| !is_of_a_run(byte)) {
            if !self.unfinished.is_empty() {
                self.extend(&piece[..end]);
                self.end_unfinished(self.offset + end as u64);
            } else if end > start + 1 {
                find_in(&piece[start..end], self.offset + start as u64, &mut self.found);
            }
            start = end + 1;
        }
        self.extend(&piece[start..]);
        self.offset += piece.len() as u64;
    }

    /// Ends the passage.
    pub(crate) fn finish(&mut self) {
        self.end_unfinished(self.offset);
        self.offset = 0;
    }

    fn extend(&mut self, more: &str) {
        let room = (MAX_RUN_LEN + 1).saturating_sub(self.unfinished.len());
        self.unfinished.push_str(&more[..more.len().min(room)]);
    }

    fn end_unfinished(&mut self, end: u64) {
        find_in(&self.unfinished, end - self.unfinished.len() as u64, &mut self.found);
        self.unfinished.clear();
    }
}

/// Looks through a run of letters, digits, dots and colons.
fn find_in(run: &str, mut start: u64, found: &mut Vec<(String, Span)>) {
    let run = run.trim_end_matches('.');
    let separators = run.bytes().filter(|byte| matches!(byte, b'.' | b':')).count();
    if separators < 2 || run.len() > MAX_RUN_LEN {
        return;
    }
    let whole =
        [run, run.trim_end_matches(':')].into_iter().find_map(|run| Some((word_of(run)?, run)));
    // A lone `::` is far likelier to be a program's.
    if let Some((word, run)) = whole.filter(|_| separators < run.len()) {
        return found.push((word, start..start + run.len() as u64));
    }
    // A label may come before it, and a port after it.
    for part in run.split(':') {
        let end = start + part.len() as u64;
        found.extend(
            part.parse::<Ipv4Addr>().ok().map(|address| (word(address.into()), start..end)),
        );
        start = end + 1;
    }
}

/// The word of some text that is just an address.
pub(super) fn word_of(text: &str) -> Option<String> {
    text.parse::<IpAddr>().ok().map(|address| word(address.to_canonical()))
}

fn word(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => format!("4@{:08x}", address.to_bits()),
        IpAddr::V6(address) => format!("6@{:032x}", address.to_bits()),
    }
}

impl Range {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (start, bits) = text.split_once('/')?;
        let range = Self { start: start.parse().ok()?, bits: bits.parse().ok()? };
        (range.bits <= if range.start.is_ipv4() { 32 } else { 128 }).then_some(range)
    }

    /// The word of each address in it begins with one of these, and that of no other.
    pub(crate) fn prefixes(&self) -> Vec<String> {
        let word = word(self.start);
        let (whole, rest) = word.split_at("4@".len() + self.bits / 4);
        let Some(digit) = rest.chars().next().and_then(|digit| digit.to_digit(16)) else {
            return vec![word];
        };
        match self.bits % 4 {
            0 => vec![whole.into()],
            fixed => {
                let like_it = (0..16).filter(|other| (other ^ digit) >> (4 - fixed) == 0);
                like_it.map(|digit| format!("{whole}{digit:x}")).collect()
            }
        }
    }

    /// The words that every address in it has among its own, however it is written.
    pub(crate) fn common_words(&self) -> Vec<String> {
        match self.start {
            IpAddr::V4(start) => {
                start.octets()[..self.bits / 8].iter().map(u8::to_string).collect()
            }
            // A smaller group may be written with zeros before it, or left out.
            IpAddr::V6(start) => {
                let groups = start.segments().into_iter().take(self.bits / 16);
                groups.filter(|&group| group >= 0x1000).map(|group| format!("{group:x}")).collect()
            }
        }
    }
}
