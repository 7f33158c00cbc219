//! What the value of a term tests for.

use super::token::QUOTES;
use super::{Ending, Phrase, Query, Test, dates, foreign, similar};
use crate::index::UNINDEXED;
use crate::term::Field;
use crate::words::{Splitter, fold};

/// Reads a value of `field`. If it is a phrase, that is added to `phrases`.
pub(super) fn parse(
    field: Field,
    value: &str,
    is_positive: bool,
    phrases: &mut Vec<Phrase>,
) -> Result<Test, String> {
    let bare = value.replace(QUOTES, "");
    let is_prefix = bare.ends_with('*');
    let stem = bare.strip_suffix('*').unwrap_or(&bare);
    match field {
        Field::Date => match dates::parse(&bare) {
            Ok((first, last)) => Ok(Test::Dates(first, last)),
            Err(fault) => Err(foreign::date(&bare).unwrap_or(fault.into())),
        },
        Field::Is if bare.eq_ignore_ascii_case(UNINDEXED) => Ok(Test::Unindexed),
        Field::Is => Err("only is:unindexed is known; to search for this text, quote it".into()),
        Field::Source if bare.trim().is_empty() => Err("the source is empty".into()),
        Field::Source => Ok(Test::Source { folded: fold(stem), is_prefix }),
        // Within quotes, a tilde is punctuation.
        _ if value.ends_with('~') => {
            let phrase = phrase(field, value, false, is_positive)?;
            if phrase.words.len() > 1 || phrase.last().chars().count() > similar::MAX_LETTERS {
                let most = similar::MAX_LETTERS;
                return Err(format!("a ~ can only follow one word, of up to {most} letters"));
            }
            phrases.push(Phrase { ending: Ending::Similar, ..phrase });
            Ok(Test::Phrase(phrases.len() - 1))
        }
        _ => {
            // A quote inside a term separates words, as it does in a text.
            let spaced = value.replace(QUOTES, " ");
            let stem = if is_prefix { spaced.trim_end_matches([' ', '*']) } else { &spaced };
            phrases.push(phrase(field, stem, is_prefix, is_positive)?);
            Ok(Test::Phrase(phrases.len() - 1))
        }
    }
}

fn phrase(
    field: Field,
    text: &str,
    starred: bool,
    is_positive: bool,
) -> Result<Phrase, &'static str> {
    let mut words = Vec::new();
    let mut end = 0;
    Splitter::default().split(text, &mut |word, span| {
        words.push(word.to_owned());
        end = span.end;
    });
    if words.is_empty() {
        return Err("this has no letters or digits, and only words can be searched for");
    }
    if words.iter().any(|word| word.len() > Query::MAX_LEN) {
        return Err("this word is too long; search for its beginning, with a * after it");
    }
    // In `10.0.*` the last word is complete.
    let ending = if starred && end == text.len() as u64 { Ending::Prefix } else { Ending::Exact };
    Ok(Phrase { field, words, ending, is_positive })
}
