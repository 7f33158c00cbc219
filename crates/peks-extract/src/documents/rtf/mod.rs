//! The text of RTF, in one pass.
//!
//! The parsers on offer take every byte for Latin-1, whereas each font has a code page of its own.

mod tokens;

use std::collections::HashMap;
use std::{io, mem};

use encoding_rs::{Encoding, WINDOWS_1252};
use peks_text::Unindexed;
use peks_text::extract::{Finder, Found};

use self::tokens::{Token, Tokens};

const MAX_GROUPS: usize = 10_000;
const MAX_FONTS: usize = 10_000;

/// Groups that hold no text, although they do not say so with `\*`.
#[rustfmt::skip]
const HIDDEN: &[&str] = &[
    "colortbl", "stylesheet", "info", "pict", "fldinst", "listtable", "listoverridetable", "revtbl",
    "filetbl", "pntext", "listtext", "sn", "sv", "xe", "tc", "shprslt", "objdata",
];
/// Groups that stand apart from the text around them, even in the middle of a word.
#[rustfmt::skip]
const NOTES: &[&str] = &[
    "footnote", "annotation", "shptxt", "header", "headerl", "headerr", "headerf", "footer",
    "footerl", "footerr", "footerf",
];

pub(super) fn read(bytes: &[u8], found: &mut Finder<'_>) -> io::Result<()> {
    let (text, fault) = text_of(bytes);
    found(Found::Text(&text))?;
    fault.map_or(Ok(()), |fault| Err(fault.into()))
}

/// The text, and what was wrong with it.
pub(super) fn text_of(bytes: &[u8]) -> (String, Option<Unindexed>) {
    let mut reader = Reader::default();
    let start = bytes.iter().position(|&byte| byte == b'{').unwrap_or(0);
    for token in Tokens(&bytes[start..]) {
        reader.take(token);
        if reader.outer.is_empty() || reader.outer.len() > MAX_GROUPS {
            break;
        }
    }
    reader.flush();
    let fault = if reader.outer.is_empty() { reader.fault } else { Some(Unindexed::Damaged) };
    (reader.body + "\n" + &reader.notes, fault)
}

/// Where the text of a group goes.
#[derive(Clone, Copy, Default, PartialEq)]
enum Destination {
    #[default]
    Body,
    Notes,
    Fonts,
    Nowhere,
}

/// What a group inherits, and restores at its end.
#[derive(Clone, Copy, Default)]
struct Group {
    destination: Destination,
    font: Option<i32>,
    /// How many characters stand in for each `\u`, for readers that do not know it. By default, one.
    stand_ins: Option<i32>,
}

#[derive(Default)]
struct Reader {
    group: Group,
    outer: Vec<Group>,
    /// After `\*`, a group is hidden unless its control word is known.
    is_optional: bool,
    to_skip: i32,
    code_page: Option<&'static Encoding>,
    default_font: Option<i32>,
    fonts: HashMap<i32, &'static Encoding>,
    /// Text waits in one of these until it is whole, since a character may take several.
    bytes: Vec<u8>,
    units: Vec<u16>,
    body: String,
    notes: String,
    fault: Option<Unindexed>,
}

impl Reader {
    fn take(&mut self, token: Token<'_>) {
        if matches!(token, Token::Open | Token::Close) {
            self.to_skip = 0;
        } else if self.to_skip > 0 {
            self.to_skip -= 1;
            return;
        }
        match token {
            Token::Byte(_) if self.out().is_none() => {}
            Token::Byte(byte) => self.bytes.push(byte),
            // Some writers say this before each `\u`, and so between the halves of a pair.
            Token::Word("uc", number) => self.group.stand_ins = number,
            Token::Word("u", Some(unit)) => {
                self.flush_bytes();
                // The number is a code unit of UTF-16, written with or without a sign.
                self.units.push(unit as u16);
                self.to_skip = self.group.stand_ins.unwrap_or(1);
            }
            _ => {
                self.flush();
                self.control(token);
            }
        }
    }

    fn control(&mut self, token: Token<'_>) {
        let is_optional = mem::take(&mut self.is_optional);
        match token {
            Token::Open => self.outer.push(self.group),
            Token::Close => self.group = self.outer.pop().unwrap_or_default(),
            Token::Symbol(b'*') => self.is_optional = true,
            Token::Symbol(b'\r' | b'\n') => self.push("\n"),
            Token::Symbol(b'~') => self.push(" "),
            Token::Symbol(b'_') => self.push("-"),
            Token::Word(name, _) if NOTES.contains(&name) => {
                self.go_to(Destination::Notes);
                self.push("\n");
            }
            // A shape's text lies within its instructions.
            Token::Word("shpinst", _) => {}
            Token::Word(name, _) if is_optional || HIDDEN.contains(&name) => {
                self.go_to(Destination::Nowhere);
            }
            Token::Word(name, number) => self.word(name, number),
            Token::Symbol(_) | Token::Byte(_) => {}
        }
    }

    fn word(&mut self, name: &str, number: Option<i32>) {
        let code_page = |number: Option<i32>| codepage::to_encoding(number?.try_into().ok()?);
        match name {
            "par" | "line" | "row" | "nestrow" | "sect" | "page" | "column" => self.push("\n"),
            "tab" | "cell" | "nestcell" | "emspace" | "enspace" | "qmspace" => self.push(" "),
            "emdash" => self.push("—"),
            "endash" => self.push("–"),
            "bullet" => self.push("•"),
            "lquote" => self.push("‘"),
            "rquote" => self.push("’"),
            "ldblquote" => self.push("“"),
            "rdblquote" => self.push("”"),
            "fonttbl" => self.go_to(Destination::Fonts),
            "f" => self.group.font = number,
            "plain" => self.group.font = None,
            "deff" => self.default_font = number,
            "ansicpg" => self.code_page = code_page(number),
            "mac" => self.code_page = Some(encoding_rs::MACINTOSH),
            "fcharset" => self.define_font(code_page(number.and_then(code_page_of_charset))),
            "cpg" => self.define_font(code_page(number)),
            _ => {}
        }
    }

    fn go_to(&mut self, destination: Destination) {
        if self.group.destination != Destination::Nowhere {
            self.group.destination = destination;
        }
    }

    fn define_font(&mut self, encoding: Option<&'static Encoding>) {
        if self.group.destination == Destination::Fonts && self.fonts.len() < MAX_FONTS {
            self.fonts.extend(self.group.font.zip(encoding));
        }
    }

    fn out(&mut self) -> Option<&mut String> {
        match self.group.destination {
            Destination::Body => Some(&mut self.body),
            Destination::Notes => Some(&mut self.notes),
            Destination::Fonts | Destination::Nowhere => None,
        }
    }

    fn push(&mut self, text: &str) {
        if let Some(out) = self.out() {
            out.push_str(text);
        }
    }

    /// Writes the units and then the bytes that wait, which is the order in which they came.
    fn flush(&mut self) {
        let units = mem::take(&mut self.units);
        self.push(&String::from_utf16_lossy(&units));
        if self.bytes.is_empty() {
            return;
        }
        let of_font = self.group.font.or(self.default_font).and_then(|font| self.fonts.get(&font));
        let encoding = of_font.copied().or(self.code_page).unwrap_or(WINDOWS_1252);
        let bytes = mem::take(&mut self.bytes);
        let (text, is_invalid) = encoding.decode_without_bom_handling(&bytes);
        self.fault = self.fault.or(is_invalid.then_some(Unindexed::Damaged));
        self.push(&text);
    }

    /// Leaves units waiting if no byte has come after them, since the last may be half a pair.
    fn flush_bytes(&mut self) {
        if !self.bytes.is_empty() {
            self.flush();
        }
    }
}

/// The code page of one of Windows' character sets. The others mean the document's own.
fn code_page_of_charset(charset: i32) -> Option<i32> {
    Some(match charset {
        77 => 10000,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}
