//! The operators and patterns of other search languages, and what to write in their place.
//!
//! Punctuation only separates words, so these would be searched as something else without a sign
//! of it. Each is refused unless it is quoted. Every function here returns the advice for that.

use super::token::{MINUSES, QUOTES, quoted, split_field, unquoted};
use crate::term::Field;

const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '`'];

/// For a token that stands between two terms.
pub(super) fn operator(token: &str) -> Option<&'static str> {
    // notmuch puts a distance after a slash, as in `NEAR/3`.
    match token.split_once('/').map_or(token, |(name, _)| name) {
        "XOR" => Some("there is no XOR; write (a OR b) NOT (a b)"),
        "NEAR" | "ADJ" | "AROUND" => {
            Some("nearness cannot be searched; write \"a b\" for words in a row, or a b for both")
        }
        _ => None,
    }
}

/// For a value that opens a group, which closes in the `following` text of the query.
pub(super) fn group(value: &str, following: &str) -> Option<String> {
    braces(value, following).or_else(|| single_quotes(value, following))
}

/// For the value of a term.
pub(super) fn value(field: Field, value: &str) -> Option<String> {
    if !Field::OF_WORDS.contains(&field) && field != Field::Source {
        return None;
    }
    symbol(value)
        .map(String::from)
        .or_else(|| pattern(field, value).map(String::from))
        .or_else(|| attached_operator(value))
}

fn symbol(value: &str) -> Option<&'static str> {
    match value {
        "&" | "&&" => Some("write AND, or only a space"),
        "|" | "||" => Some("write OR"),
        "!" => Some("write NOT"),
        "*" => Some("a * can only end a word, as in budg*; `peks ls` lists everything"),
        _ if value.strip_prefix(MINUSES) == Some("") => {
            Some("a minus excludes only what follows it without a space; else leave it out")
        }
        _ => None,
    }
}

/// Gmail's `{a b}`. Braces that close within the term, as around a GUID, are punctuation.
fn braces(value: &str, following: &str) -> Option<String> {
    let first = value.strip_prefix('{').filter(|rest| !rest.contains('}'))?;
    let (others, _) = following.split_once('}')?;
    let inside = [first, others].concat();
    let mut in_quotes = false;
    let terms = inside.split(|c: char| {
        in_quotes ^= QUOTES.contains(&c);
        c.is_whitespace() && !in_quotes
    });
    let terms: Vec<_> = terms.filter(|term| !matches!(*term, "" | "OR")).collect();
    Some(format!("braces do not mean OR; write ({})", terms.join(" OR ")))
}

/// `'a b'`, or `'from:a'` from a shell that passes its quotes on. An apostrophe is punctuation, and
/// so are quotes around one word.
fn single_quotes(value: &str, following: &str) -> Option<String> {
    let first = value.strip_prefix(SINGLE_QUOTES)?;
    if let Some(inside) = first.strip_suffix(SINGLE_QUOTES) {
        return split_field(inside).map(|_| format!("single quotes do not group; write {inside}"));
    }
    if first.contains(SINGLE_QUOTES) && !first.ends_with(char::is_alphanumeric) {
        return None;
    }
    let mut quotes = following.match_indices(SINGLE_QUOTES);
    let (end, _) = quotes
        .find(|(at, quote)| !following[at + quote.len()..].starts_with(char::is_alphanumeric))?;
    let phrase = quoted(&[first, &following[..end]].concat());
    Some(format!("single quotes do not make a phrase; write {phrase}, or leave them out"))
}

fn pattern(field: Field, value: &str) -> Option<&'static str> {
    // notmuch takes `from:"/ann.*/"` for a regular expression in spite of the quotes.
    if is_regex(value) || field != Field::Text && is_regex(value.trim_matches(QUOTES)) {
        return Some("there are no regular expressions; write words, a prefix* or a OR b");
    }
    if unquoted(value.strip_suffix('*').unwrap_or(value)).any(|part| part.contains('*')) {
        return Some("a * can only end a word, as in budg*");
    }
    // In a URL, a question mark begins the parameters.
    let has_wildcard = |part: &str| part.trim_end_matches(['?', '!']).contains('?');
    if !value.contains(['/', '=']) && unquoted(value).any(has_wildcard) {
        return Some("a ? is no wildcard; write a prefix*, or join the spellings with OR");
    }
    let before_distance = value.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if before_distance.strip_suffix('~').is_some_and(|stem| !stem.is_empty()) {
        if before_distance != value {
            return Some("a ~ takes no distance; write word~ for similar words");
        }
        if field == Field::Source {
            return Some("a source is matched whole, or by a prefix*");
        }
    }
    None
}

/// Whether `value` is written as `/regex/`, and is not a path such as `/var/log/`.
fn is_regex(value: &str) -> bool {
    let inside = value.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    inside.is_some_and(|inside| !inside.contains('/') || inside.contains(['^', '$', '[', '\\']))
}

/// `!a`, `a|b` and `a&&b`. One ampersand is part of a name, as in `R&D`.
fn attached_operator(value: &str) -> Option<String> {
    if let Some(rest) = value.strip_prefix('!') {
        return Some(format!("a ! does not exclude; write -{rest} or NOT {rest}"));
    }
    let operators = [("||", " OR "), ("|", " OR "), ("&&", " AND ")];
    let is_used = |symbol| unquoted(value).any(|part| part.contains(symbol));
    let (symbol, _) = operators.into_iter().find(|&(symbol, _)| is_used(symbol))?;
    // A URL may hold any of them.
    if value.contains("://") {
        return None;
    }
    let respell = |text: String, (symbol, word): (&str, &str)| text.replace(symbol, word);
    let respelt = operators.into_iter().fold(value.replace("\\|", "|"), respell);
    Some(format!("{symbol} is no operator; write ({respelt})"))
}
