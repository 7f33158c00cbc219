//! The word rules: text in, normalised words out.
//!
//! The rules read "NFKC, case folding, NFKD, drop accents, NFC". All but the last
//! step work on one character at a time, so text can arrive in pieces and each
//! word keeps its position in the original. The finished word gets its usual
//! [`spelling`], and is composed.

pub(crate) mod korean;
mod spelling;

use std::borrow::Cow;
use std::iter::once;
use std::ops::Range;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::Rules;

/// How many bytes of a word are kept. No query word comes near it, so a cut word
/// still compares correctly, and an endless one takes no memory.
pub(crate) const KEPT_LEN: usize = 64 << 10;

const ESCAPE: char = '\x1b';

/// The normalised words of `text`, in order.
///
/// ```
/// assert_eq!(peks_text::words("Gießkanne, CAFÉ! 図書"), ["giesskanne", "cafe", "図", "書"]);
/// ```
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    Splitter::new(Rules::CURRENT).split(text, &mut |word, _| words.push(word.to_owned()));
    words
}

/// `text` without differences of case or Unicode form, for values matched whole.
pub fn fold(text: &str) -> String {
    text.trim().nfkd().default_case_fold().nfkc().collect()
}

/// Where a word lies in the text since the last [`Splitter::finish`], in bytes.
pub(crate) type Span = Range<u64>;

/// Splits a text into words. The pieces of the text may be cut at any character.
#[derive(Default)]
pub(crate) struct Splitter {
    rules: Rules,
    gives_variants: bool,
    word: String,
    span: Span,
    /// The script of the word's last letter, which decides what a mark does.
    script: Script,
    escape: Escape,
    offset: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Script {
    /// Latin, Greek and ASCII digits, which lose their accents.
    #[default]
    Unaccented,
    /// Written without spaces: each character is a word.
    Unspaced,
    Other,
}

/// Progress through a terminal's escape sequence.
#[derive(Clone, Copy, Default, PartialEq)]
enum Escape {
    #[default]
    Outside,
    Begun,
    Control,
    Charset,
}

/// What a byte is to the fast path.
#[derive(Clone, Copy)]
enum Class {
    /// A lower-case letter or a digit.
    Small,
    Capital,
    Separator,
    Other,
}

const CLASSES: [Class; 256] = {
    let mut classes = [Class::Other; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        classes[byte as usize] = match byte as char {
            'a'..='z' | '0'..='9' => Class::Small,
            'A'..='Z' => Class::Capital,
            ESCAPE => Class::Other,
            _ => Class::Separator,
        };
        byte += 1;
    }
    classes
};

impl Splitter {
    pub(crate) fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    /// One that also gives what else a word is found by: the Korean nouns that it may be, and its
    /// spelling by the first rules, for which earlier grants hold their trapdoors.
    pub(crate) fn with_variants(rules: Rules) -> Self {
        Self { gives_variants: true, ..Self::new(rules) }
    }

    /// Splits a whole text.
    pub(crate) fn split(&mut self, text: &str, emit: &mut impl FnMut(&str, Span)) {
        self.push(text, emit);
        self.finish(emit);
    }

    /// Takes the next piece. Its last word waits for the piece after it.
    pub(crate) fn push(&mut self, piece: &str, emit: &mut impl FnMut(&str, Span)) {
        let mut rest = piece;
        loop {
            if self.word.is_empty() && self.escape == Escape::Outside {
                rest = self.whole_ascii_words(rest, emit);
            }
            let Some(c) = rest.chars().next() else { return };
            let mut len = c.len_utf8();
            if self.escape != Escape::Outside && self.continues_escape(c, emit) {
                // Swallowed.
            } else if c.is_ascii_alphanumeric() {
                len = rest.bytes().position(|b| !b.is_ascii_alphanumeric()).unwrap_or(rest.len());
                self.ascii_run(&rest[..len], emit);
            } else if c == ESCAPE {
                self.escape = Escape::Begun;
            } else if c.is_ascii() {
                self.flush(emit);
            } else {
                self.unicode(c, emit);
            }
            self.offset += len as u64;
            rest = &rest[len..];
        }
    }

    /// Ends the text, ready for another.
    pub(crate) fn finish(&mut self, emit: &mut impl FnMut(&str, Span)) {
        self.flush(emit);
        self.escape = Escape::Outside;
        self.offset = 0;
    }

    /// The fast path: takes words for as long as they are ASCII and plainly complete,
    /// and returns the rest. Words in lower case are not even copied.
    fn whole_ascii_words<'a>(
        &mut self,
        text: &'a str,
        emit: &mut impl FnMut(&str, Span),
    ) -> &'a str {
        let mut start = 0;
        let mut has_capital = false;
        for (at, byte) in text.bytes().enumerate() {
            match CLASSES[usize::from(byte)] {
                Class::Small => {}
                Class::Capital => has_capital = true,
                Class::Separator if at - start <= KEPT_LEN => {
                    let span = self.offset + start as u64..self.offset + at as u64;
                    if has_capital {
                        self.word.push_str(&text[start..at]);
                        self.word.make_ascii_lowercase();
                        emit(&self.word, span);
                        self.word.clear();
                    } else if start < at {
                        emit(&text[start..at], span);
                    }
                    start = at + 1;
                    has_capital = false;
                }
                Class::Separator | Class::Other => break,
            }
        }
        self.offset += start as u64;
        &text[start..]
    }

    fn ascii_run(&mut self, run: &str, emit: &mut impl FnMut(&str, Span)) {
        self.begin_letter(Script::Unaccented, emit);
        let old = self.word.len();
        self.word.push_str(&run[..run.len().min(KEPT_LEN.saturating_sub(old))]);
        self.word[old..].make_ascii_lowercase();
        self.span.end = self.offset + run.len() as u64;
    }

    fn unicode(&mut self, original: char, emit: &mut impl FnMut(&str, Span)) {
        // These signs decompose to letters, which would fuse with the name before them.
        if matches!(original, '™' | '℠') {
            self.flush(emit);
        }
        // Folding can give characters that decompose again, hence the second NFKD.
        for c in once(original).nfkd().default_case_fold().nfkd() {
            match c.general_category_group() {
                _ if is_invisible(c) => continue,
                GeneralCategoryGroup::Letter | GeneralCategoryGroup::Number => {
                    let joins_number = self.rules >= Rules::V2 && spelling::is_digit(c);
                    let script = match script_of(c) {
                        Script::Unspaced if joins_number => Script::Other,
                        script => script,
                    };
                    self.begin_letter(script, emit);
                    // Folding takes the Turkish capital I to i, so its dotless small form must go
                    // there too.
                    self.append(if c == 'ı' { 'i' } else { c });
                }
                GeneralCategoryGroup::Mark if self.word.is_empty() => continue,
                GeneralCategoryGroup::Mark if self.script == Script::Unaccented => {}
                GeneralCategoryGroup::Mark => self.append(c),
                _ if c.general_category() == GeneralCategory::Format => continue,
                _ => self.flush(emit),
            }
            self.span.end = self.offset + original.len_utf8() as u64;
        }
    }

    fn begin_letter(&mut self, script: Script, emit: &mut impl FnMut(&str, Span)) {
        if script == Script::Unspaced || self.script == Script::Unspaced {
            self.flush(emit);
        }
        if self.word.is_empty() {
            self.span.start = self.offset;
        }
        self.script = script;
    }

    fn append(&mut self, c: char) {
        if self.word.len() < KEPT_LEN {
            self.word.push(c);
        }
    }

    #[inline]
    fn flush(&mut self, emit: &mut impl FnMut(&str, Span)) {
        if self.word.is_empty() {
            return;
        }
        if self.word.is_ascii() {
            emit(&self.word, self.span.clone());
        } else if self.script == Script::Unspaced {
            // Composition may leave several characters, and here each is a word.
            for c in self.word.nfc() {
                emit(c.encode_utf8(&mut [0; 4]), self.span.clone());
            }
        } else {
            self.emit_spellings(&mut |word| emit(word, self.span.clone()));
        }
        self.word.clear();
    }

    fn emit_spellings(&self, emit: &mut dyn FnMut(&str)) {
        if self.rules == Rules::V1 {
            return emit(&composed(&self.word));
        }
        let usual = spelling::usual(&self.word);
        for word in usual.split_whitespace().map(composed) {
            emit(&word);
            if self.gives_variants {
                korean::nouns_in(&word).for_each(&mut *emit);
            }
        }
        if self.gives_variants && usual != self.word && !usual.trim().is_empty() {
            emit(&composed(&self.word));
        }
    }

    /// Whether `c` belongs to the escape sequence under way. Colours, and the codes
    /// that programs send along with them, vanish; other sequences end the word.
    fn continues_escape(&mut self, c: char, emit: &mut impl FnMut(&str, Span)) -> bool {
        self.escape = match (self.escape, c) {
            (Escape::Begun, '[') | (Escape::Control, '0'..='?') => Escape::Control,
            (Escape::Begun, '(') => Escape::Charset,
            (Escape::Control, 'm' | 'K') | (Escape::Charset, 'B') => Escape::Outside,
            (state, _) => {
                self.flush(emit);
                self.escape = Escape::Outside;
                return state == Escape::Control && matches!(c, '@'..='~');
            }
        };
        true
    }
}

fn composed(word: &str) -> Cow<'_, str> {
    if unicode_normalization::is_nfc(word) { word.into() } else { word.nfc().collect() }
}

/// Variation selectors and fillers: invisible, but not in the format category.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0x34F | 0x115F | 0x1160 | 0x180B..=0x180F | 0xFE00..=0xFE0F | 0xE0100..=0xE01EF
    )
}

fn script_of(letter: char) -> Script {
    match u32::from(letter) {
        0..=0x3FF | 0x1D00..=0x1FFF | 0x2C60..=0x2C7F | 0xA720..=0xA7FF | 0xAB30..=0xAB6F => {
            Script::Unaccented
        }
        0xE00..=0xEFF // Thai, Lao
        | 0x1000..=0x109F // Myanmar
        | 0x1780..=0x17FF // Khmer
        | 0x1950..=0x19DF | 0x1A20..=0x1AAF | 0xAA60..=0xAADF // the Tai scripts
        | 0x1B00..=0x1B7F | 0xA980..=0xA9FF // Balinese, Javanese
        | 0x3005..=0x312F | 0x31A0..=0x31FF // iteration marks, kana, Bopomofo
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF // Han
        | 0xA000..=0xA48F => Script::Unspaced, // Yi
        _ => Script::Other,
    }
}
