//! HTML reduced to the text that a browser shows.

use std::convert::Infallible;
use std::io::{self, Read};

use html5gum::{Emitter, IoReader, State, Tokenizer};

use crate::Encoding;
use crate::words::KEPT_LEN;

/// Longer than the name of any tag that matters here.
const KEPT_NAME_LEN: usize = 16;
const PIECE_LEN: usize = 8 << 10;

/// Passes the text of the UTF-8 `html` to `out`, in pieces.
pub(crate) fn to_text(html: &mut dyn Read, out: &mut dyn FnMut(&str)) -> io::Result<()> {
    let emitter = TextEmitter {
        out,
        text: Vec::new(),
        gap: "",
        started: false,
        tag: Vec::new(),
        is_start_tag: false,
        is_self_closing: false,
        hidden_by: None,
        preformatted: false,
    };
    Tokenizer::new_with_emitter(IoReader::new(ShortRuns { input: html, run: 0 }), emitter).finish()
}

/// The encoding that a `<meta>` tag near the start of a page declares.
pub(crate) fn declared_encoding(html: &[u8]) -> Option<Encoding> {
    let head = html[..html.len().min(1024)].to_ascii_lowercase();
    let mut metas = head.split(|&b| b == b'<').filter(|tag| tag.starts_with(b"meta"));
    let value = metas.find_map(|tag| Some(&tag[memchr::memmem::find(tag, b"charset")? + 7..]))?;
    let label = value.split(|b| b"=\"' ;/>".contains(b)).find(|label| !label.is_empty())?;
    // A declaration that was legible as ASCII is not in UTF-16, whatever it says.
    Encoding::from_label(label).filter(|encoding| !encoding.is_utf16())
}

/// What separates the text on the two sides of a tag. As in a browser, a tag that
/// is not known is inline.
fn gap_at(tag: &[u8]) -> &'static str {
    match str::from_utf8(tag).unwrap_or_default() {
        "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "blockquote" | "pre" | "table" | "hr"
        | "ul" | "ol" | "dl" | "title" => "\n\n",
        "br" | "div" | "li" | "tr" | "dt" | "dd" | "address" | "article" | "aside" | "body"
        | "caption" | "center" | "details" | "dialog" | "dir" | "fieldset" | "figcaption"
        | "figure" | "footer" | "form" | "head" | "header" | "hgroup" | "html" | "legend"
        | "main" | "menu" | "nav" | "noscript" | "option" | "section" | "summary" | "xmp" => "\n",
        "td" | "th" | "img" | "input" | "button" | "select" | "textarea" | "iframe" | "object"
        | "embed" | "video" | "audio" | "svg" | "text" | "q" | "rt" => " ",
        _ => "",
    }
}

/// Cuts each run of letters and digits where the word rules would, since the tokenizer
/// holds all of one that may be a tag's name.
struct ShortRuns<R> {
    input: R,
    run: usize,
}

impl<R: Read> Read for ShortRuns<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.input.read(buffer)?;
            let mut kept = 0;
            for at in 0..len {
                let in_run = buffer[at].is_ascii_alphanumeric();
                self.run = if in_run { self.run.saturating_add(1) } else { 0 };
                buffer[kept] = buffer[at];
                kept += usize::from(self.run <= KEPT_LEN);
            }
            // Returning 0 would mean the end, so a read that was dropped whole is repeated.
            if kept > 0 || len == 0 {
                return Ok(kept);
            }
        }
    }
}

/// Keeps only text and tag names, so that no page needs more than a piece of memory.
struct TextEmitter<'a> {
    out: &'a mut dyn FnMut(&str),
    text: Vec<u8>,
    /// White space owed before the next visible character.
    gap: &'static str,
    started: bool,
    tag: Vec<u8>,
    is_start_tag: bool,
    is_self_closing: bool,
    /// The open `script` or `style` element.
    hidden_by: Option<&'static [u8]>,
    preformatted: bool,
}

impl TextEmitter<'_> {
    fn widen_gap(&mut self, gap: &'static str) {
        // From narrow to wide, gaps are nothing, a space, a line end and a blank line.
        let is_wider = gap.len() > self.gap.len() || (gap == "\n" && self.gap == " ");
        if self.started && is_wider {
            self.gap = gap;
        }
    }

    fn flush(&mut self) {
        (self.out)(&String::from_utf8_lossy(&self.text));
        self.text.clear();
    }

    fn init_tag(&mut self, is_start_tag: bool) {
        self.tag.clear();
        self.is_start_tag = is_start_tag;
        self.is_self_closing = false;
    }
}

impl Emitter for TextEmitter<'_> {
    type Token = Infallible;

    fn emit_string(&mut self, bytes: &[u8]) {
        if self.hidden_by.is_some() {
            return;
        }
        for &byte in bytes {
            if byte.is_ascii_whitespace() && !self.preformatted {
                self.widen_gap(" ");
                continue;
            }
            // A piece must be valid UTF-8, so it never ends within a character.
            let starts_character = byte & 0xC0 != 0x80;
            if self.text.len() >= PIECE_LEN && starts_character {
                self.flush();
            }
            self.text.extend_from_slice(std::mem::take(&mut self.gap).as_bytes());
            self.text.push(byte);
            self.started = true;
        }
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.widen_gap(gap_at(&self.tag));
        let opens = self.is_start_tag && !self.is_self_closing;
        if self.tag == b"pre" {
            self.preformatted = opens;
        }
        // The tokenizer must be told that what these elements hold is not markup.
        let (hidden_by, state) = match &self.tag[..] {
            b"script" if opens => (Some(&b"script"[..]), Some(State::ScriptData)),
            b"style" if opens => (Some(&b"style"[..]), Some(State::RawText)),
            _ => (None, None),
        };
        self.hidden_by = hidden_by;
        state
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        !self.is_start_tag && self.hidden_by == Some(&self.tag)
    }

    fn init_start_tag(&mut self) {
        self.init_tag(true);
    }

    fn init_end_tag(&mut self) {
        self.init_tag(false);
    }

    fn push_tag_name(&mut self, name: &[u8]) {
        self.tag.extend(name.iter().take(KEPT_NAME_LEN - self.tag.len()));
    }

    fn set_self_closing(&mut self) {
        self.is_self_closing = true;
    }

    fn emit_eof(&mut self) {
        self.flush();
    }

    fn pop_token(&mut self) -> Option<Infallible> {
        None
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn emit_error(&mut self, _: html5gum::Error) {}
    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn init_attribute(&mut self) {}
    fn push_attribute_name(&mut self, _: &[u8]) {}
    fn push_attribute_value(&mut self, _: &[u8]) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn init_doctype(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_force_quirks(&mut self) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
