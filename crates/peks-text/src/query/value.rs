//! What the value of a term tests for.

use super::token::QUOTES;
use super::{Ending, Expr, Phrase, Query, Test, dates, foreign, similar};
use crate::Rules;
use crate::escapes::Unescaped;
use crate::index::UNINDEXED;
use crate::term::Field;
use crate::words::korean::is_hangul;
use crate::words::{Splitter, fold};

/// Reads a value of `field`. The phrases that it stands for are added to `phrases`.
pub(super) fn parse(
    field: Field,
    value: &str,
    is_positive: bool,
    phrases: &mut Vec<Phrase>,
) -> Result<Expr, String> {
    let bare = value.replace(QUOTES, "");
    let is_prefix = bare.ends_with('*');
    let stem = bare.strip_suffix('*').unwrap_or(&bare);
    // A quote inside a term separates words, as it does in a text.
    let spaced = value.replace(QUOTES, " ");
    let mut words = |text, ending| any_reading(field, text, ending, is_positive, phrases);
    let test = match field {
        Field::Date => match dates::parse(&bare) {
            Ok((first, last)) => Test::Dates(first, last),
            Err(fault) => return Err(foreign::date(&bare).unwrap_or(fault.into())),
        },
        Field::Is if bare.eq_ignore_ascii_case(UNINDEXED) => Test::Unindexed,
        Field::Is => {
            return Err("only is:unindexed is known; to search for this text, quote it".into());
        }
        Field::Source if bare.trim().is_empty() => return Err("the source is empty".into()),
        Field::Source => Test::Source { folded: fold(stem), is_prefix },
        // Within quotes, a tilde is punctuation.
        _ if value.ends_with('~') => return words(value, Ending::Similar),
        _ if is_prefix => return words(spaced.trim_end_matches([' ', '*']), Ending::Prefix),
        _ => return words(&spaced, Ending::Exact),
    };
    Ok(Expr::Test(test))
}

/// Tests for the words of `text` however a record may hold them. Mostly there is one way.
fn any_reading(
    field: Field,
    text: &str,
    ending: Ending,
    is_positive: bool,
    phrases: &mut Vec<Phrase>,
) -> Result<Expr, String> {
    // Whoever pastes `spring%20menu` from a line means to find that line.
    let meant = Unescaped::of_query(text).text;
    let readings = [(text, Rules::CURRENT), (text, Rules::V1), (&meant, Rules::CURRENT)];
    let readings = readings.map(|(text, rules)| read(text, rules, ending));
    if let [Err(fault), Err(_), Err(_)] = &readings {
        return Err(fault.clone());
    }

    let first = phrases.len();
    let mut tests = Vec::new();
    let mut add = |phrase: Phrase, test: fn(usize) -> Test| {
        if !phrases[first..].contains(&phrase) {
            tests.push(Expr::Test(test(phrases.len())));
            phrases.push(phrase);
        }
    };
    for (words, ending) in readings.into_iter().flatten() {
        let phrase = Phrase { field, words, ending, is_positive };
        if ending == Ending::Exact && phrase.last().chars().all(is_hangul) {
            add(Phrase { ending: Ending::Noun, ..phrase.clone() }, Test::Noun);
        }
        add(phrase, Test::Phrase);
    }
    Ok(if tests.len() == 1 { tests.remove(0) } else { Expr::Any(tests) })
}

/// The words of `text` by some rules, and what the last of them stands for.
fn read(text: &str, rules: Rules, ending: Ending) -> Result<(Vec<String>, Ending), String> {
    let mut words = Vec::new();
    let mut end = 0;
    Splitter::new(rules).split(text, &mut |word, span| {
        words.push(word.to_owned());
        end = span.end;
    });
    if words.is_empty() {
        return Err("this has no letters or digits, and only words can be searched for".into());
    }
    if words.iter().any(|word| word.len() > Query::MAX_LEN) {
        return Err("this word is too long; search for its beginning, with a * after it".into());
    }
    match ending {
        Ending::Similar if words.len() > 1 || words[0].chars().count() > similar::MAX_LETTERS => {
            let most = similar::MAX_LETTERS;
            Err(format!("a ~ can only follow one word, of up to {most} letters"))
        }
        // In `10.0.*` the last word is complete.
        Ending::Prefix if end < text.len() as u64 => Ok((words, Ending::Exact)),
        _ => Ok((words, ending)),
    }
}
