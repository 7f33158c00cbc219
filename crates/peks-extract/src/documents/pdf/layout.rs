//! Words and lines from the places of glyphs, since a PDF need hold neither a space nor a line end.
//!
//! The glyphs are taken in the order drawn. Nearly every program draws in the order of reading, so
//! columns come out one after another.

use hayro_interpret::kurbo::{Point, Vec2};
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

// Distances are in units of the font's size.
/// A narrower gap is kerning.
const MIN_SPACE: f64 = 0.12;
/// The letters of a heading may be set this far apart.
const MAX_LETTER_SPACING: f64 = 0.22;
/// A mark that refers to a note is raised at least this far, and is no part of the word beside it.
const MIN_RAISE: f64 = 0.3;
/// A glyph that is further above or below is on another line.
const MAX_SHIFT: f64 = 0.6;

/// TeX draws an accent as a glyph of its own. Each stands here with its combining form.
#[rustfmt::skip]
const ACCENTS: [(&str, char); 13] = [
    ("`", '\u{300}'), ("´", '\u{301}'), ("ˆ", '\u{302}'), ("˜", '\u{303}'), ("¯", '\u{304}'),
    ("˘", '\u{306}'), ("˙", '\u{307}'), ("¨", '\u{308}'), ("˚", '\u{30A}'), ("˝", '\u{30B}'),
    ("ˇ", '\u{30C}'), ("¸", '\u{327}'), ("˛", '\u{328}'),
];
const SOFT_HYPHEN: char = '\u{AD}';
/// Stands in a line where only a change of height parts two words. It is a hair space.
const STEP: char = '\u{200A}';

pub(super) struct Glyph {
    pub(super) text: String,
    pub(super) origin: Point,
    /// The direction of writing, of length 1.
    pub(super) direction: Vec2,
    pub(super) width: f64,
    pub(super) size: f64,
}

impl Glyph {
    /// The text of a glyph whose font does not say what it stands for.
    pub(super) const UNKNOWN: &str = "\u{FFFD}";

    /// How far another glyph's baseline lies above this one's.
    fn rise_to(&self, other: &Self) -> f64 {
        self.direction.cross(other.origin - self.origin) / self.size.max(other.size)
    }

    fn shares_line_with(&self, next: &Self) -> bool {
        self.direction.dot(next.direction) > 0.9 && self.rise_to(next).abs() < MAX_SHIFT
    }
}

/// The text of a page, and the other readings of its doubtful words.
///
/// A word that a line's end has broken is made whole, but the hyphen may have been a compound's own.
/// Raised letters are set apart, but they may have been a part of their word, as in `21st`.
pub(super) fn text_of(glyphs: &[Glyph]) -> (String, Vec<String>) {
    let mut text = String::new();
    let mut other_readings = Vec::new();
    for line in glyphs.chunk_by(Glyph::shares_line_with).map(line_of) {
        let line = line.trim();
        match broken_word(&text, line) {
            Some((first, hyphen, second)) => {
                other_readings.extend((hyphen != SOFT_HYPHEN).then(|| format!("{first}-{second}")));
                text.pop();
            }
            None if text.is_empty() || line.is_empty() => {}
            None => text.push('\n'),
        }
        text.push_str(line);
    }
    let words = text.split(|c: char| !c.is_alphanumeric() && c != STEP);
    let stepped = words.filter(|word| word.trim_matches(STEP).contains(STEP));
    other_readings.extend(stepped.map(|word| word.replace(STEP, "")));
    (text.replace(STEP, " "), other_readings)
}

/// The halves of a word that ends one line with a hyphen and goes on in the next.
fn broken_word<'a>(before: &'a str, line: &'a str) -> Option<(&'a str, char, &'a str)> {
    let hyphen = before.chars().next_back().filter(|c| matches!(*c, '-' | '‐' | SOFT_HYPHEN))?;
    let is_gap = |c: char| !c.is_alphabetic();
    let first = before.strip_suffix(hyphen)?.rsplit(is_gap).next()?;
    let second = line.split(is_gap).next()?;
    // `Anglo-Saxon` is two words wherever it is broken.
    let begins_name = first.ends_with(char::is_lowercase) && second.starts_with(char::is_uppercase);
    (!first.is_empty() && !second.is_empty() && !begins_name).then_some((first, hyphen, second))
}

/// A letter on a line, with its accents.
struct Letter<'a> {
    glyph: &'a Glyph,
    start: f64,
    accents: String,
}

impl Letter<'_> {
    fn end(&self) -> f64 {
        self.start + self.glyph.width
    }

    fn gap_to(&self, next: &Self) -> f64 {
        (next.start - self.end()) / self.glyph.size.max(next.glyph.size)
    }

    /// The combining form of this glyph, if it is an accent that lies over or under another.
    fn accent_on(&self, other: &Self) -> Option<char> {
        let middle = f64::midpoint(self.start, self.end());
        let is_on_other = (other.start..other.end()).contains(&middle);
        let accent = || ACCENTS.iter().find(|(spacing, _)| self.glyph.text == *spacing);
        is_on_other.then(accent)?.map(|(_, combining)| *combining)
    }
}

fn line_of(glyphs: &[Glyph]) -> String {
    let mut letters = letters_of(glyphs);
    let has_right_to_left = glyphs.iter().any(|glyph| is_right_to_left(&glyph.text));
    if has_right_to_left {
        // Programs draw such text in either direction.
        letters.sort_by(|a, b| a.start.total_cmp(&b.start));
    }
    let gaps = letters.windows(2).map(|pair| pair[0].gap_to(&pair[1]));
    let spacing = gaps.reduce(f64::min).filter(|gap| (0.0..MAX_LETTER_SPACING).contains(gap));
    let min_space = MIN_SPACE + spacing.filter(|_| letters.len() > 3).unwrap_or(0.0);

    let mut line = String::new();
    // A mark has no width, so the gap after it is measured from its letter.
    let mut last: Option<&Letter<'_>> = None;
    for letter in &letters {
        let text = &letter.glyph.text;
        if letter.glyph.width > 0.0
            && let Some(last) = last.replace(letter)
            && !line.ends_with(' ')
            && text != " "
        {
            if !(-1.0..min_space).contains(&last.gap_to(letter)) {
                line.push(' ');
            } else if last.glyph.rise_to(letter.glyph).abs() > MIN_RAISE {
                line.push(STEP);
            }
        }
        // A ligature's letters are in the order of reading, and will be turned with the line.
        if is_right_to_left(text) {
            line.extend(text.chars().rev());
        } else {
            line.push_str(text);
        }
        line.push_str(&letter.accents);
    }
    if has_right_to_left { in_reading_order(&line) } else { line }
}

fn letters_of(glyphs: &[Glyph]) -> Vec<Letter<'_>> {
    let mut letters: Vec<Letter<'_>> = Vec::with_capacity(glyphs.len());
    for glyph in glyphs {
        let start = glyphs[0].direction.dot(glyph.origin - glyphs[0].origin);
        let mut letter = Letter { glyph, start, accents: String::new() };
        if let Some(last) = letters.last_mut() {
            if let Some(accent) = letter.accent_on(last) {
                last.accents.push(accent);
                continue;
            }
            if let Some(accent) = last.accent_on(&letter) {
                letter.accents.push(accent);
                letters.pop();
            }
        }
        letters.push(letter);
    }
    letters
}

fn is_right_to_left(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|c| matches!(bidi_class(c), BidiClass::R | BidiClass::AL))
}

/// For a line without nested directions, the reordering for display is its own inverse.
fn in_reading_order(shown: &str) -> String {
    ParagraphBidiInfo::new(shown, Some(Level::rtl())).reorder_line(0..shown.len()).into_owned()
}
