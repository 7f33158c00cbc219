//! A query's tokens, and the sign and field that may begin one.

use std::ops::Range;

use super::{ParseError, foreign};
use crate::term::Field;
use crate::words::fold;

/// Straight quotes, and those that word processors and other languages put in their place.
pub(super) const QUOTES: [char; 8] = ['"', '“', '”', '„', '‟', '«', '»', '＂'];

/// The ASCII minus, and its look-alikes: three hyphens, the figure dash, the en dash and the minus
/// sign. The em dash is not here, since editors make it out of `--`.
pub(super) const MINUSES: [char; 7] =
    ['-', '\u{2010}', '\u{2011}', '\u{FF0D}', '\u{2012}', '\u{2013}', '\u{2212}'];

/// Each parenthesis, and each run of other characters up to a space outside quotes.
pub(super) fn tokens(text: &str) -> Result<Vec<Range<usize>>, ParseError> {
    let mut tokens: Vec<Range<usize>> = Vec::new();
    let mut open_quote = None;
    let mut in_term = false;
    for (at, c) in text.char_indices() {
        let span = at..at + c.len_utf8();
        let is_term = open_quote.is_some() || !(c.is_whitespace() || c == '(' || c == ')');
        if QUOTES.contains(&c) {
            // Any quote closes any other, since languages pair them differently.
            open_quote = open_quote.xor(Some(span.clone()));
        }
        match tokens.last_mut() {
            Some(last) if in_term && is_term => last.end = span.end,
            _ if c.is_whitespace() => {}
            _ => tokens.push(span),
        }
        in_term = is_term;
    }
    match open_quote {
        Some(span) => Err(ParseError::new(text, span, "this quote is never closed")),
        None => Ok(tokens),
    }
}

/// One of our fields and its value, if `term` is written so.
pub(super) fn split_field(term: &str) -> Option<(Field, &str)> {
    let (name, value) = term.split_once(':')?;
    let (_, field) = Field::NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    // `thread::spawn` and `cc:1f:00:aa:bb:02` are text.
    let may_be_text = matches!(
        field,
        Field::Cc | Field::Has | Field::MessageId | Field::Folder | Field::Tag | Field::Thread
    );
    (!(may_be_text && foreign::is_address(name, value))).then_some((*field, value))
}

/// What follows a minus that excludes it. The minus of `-5`, `--verbose` or `->next` does not.
pub(super) fn strip_exclusion(term: &str) -> Option<&str> {
    let rest = term.strip_prefix(MINUSES)?;
    let is_punctuation = is_number(rest) || rest.starts_with(MINUSES) || rest.starts_with('>');
    (!is_punctuation).then_some(rest)
}

/// Whether `text` is a decimal number without a sign, such as `5`, `.5`, `1,000`, `1e-3` or `5%`.
pub(super) fn is_number(text: &str) -> bool {
    let digits = fold(text).trim_end_matches(['%', '°', '.']).replace(',', "");
    // The first test keeps out `inf` and `nan`, which Rust reads as numbers.
    digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') && digits.parse::<f64>().is_ok()
}

/// The parts of `text` that stand outside quotes.
pub(super) fn unquoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(QUOTES).step_by(2)
}

/// `text` as one quoted phrase.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace(QUOTES, " ").trim())
}
