//! Notes on terms that are searched as they stand, although something else may have been meant.

use super::token::{MINUSES, is_number, quoted};
use crate::term::Field;

/// What people guess our fields to be called. Logs use these words too, so they are not refused.
const GUESSES: [(&str, &str); 8] = [
    ("sender", "from"),
    ("recipient", "to"),
    ("subj", "subject"),
    ("title", "subject"),
    ("since", "date"),
    ("until", "date"),
    ("sent", "date"),
    ("received", "date"),
];

/// For `or`, `and` or `not` in a place where the operator could stand.
pub(super) fn lower_case_operator(
    token: &str,
    is_after_term: bool,
    is_before_term: bool,
) -> Option<String> {
    let operator = token.to_ascii_uppercase();
    let could_be_meant = match &*operator {
        "OR" | "AND" => is_after_term && is_before_term,
        "NOT" => is_before_term,
        _ => false,
    };
    could_be_meant.then(|| format!("`{token}` is searched as a word; the operator is {operator}."))
}

/// For a term such as `form:ann`, which has none of our fields but comes close to one.
pub(super) fn misspelt_field(term: &str) -> Option<String> {
    let (written, value) = term.split_once(':')?;
    if !written.chars().all(char::is_alphabetic) {
        return None;
    }
    let name = written.to_ascii_lowercase();
    let guessed = GUESSES.iter().find(|(guess, _)| *guess == name).map(|(_, field)| *field);
    // Too many words are one letter away from `to`, `mid` and the like.
    let is_close = |field: &&str| field.len() > 3 && strsim::osa_distance(field, &name) == 1;
    let field = guessed.or(Field::NAMED.iter().map(|(field, _)| *field).find(is_close))?;
    Some(format!(
        "`{written}:` is not a field, so {} is searched as a phrase; you may mean {field}:{value}.",
        quoted(term)
    ))
}

/// For a value whose punctuation is ignored, or that Gmail reads in a special way.
pub(super) fn value(field: Field, value: &str) -> Option<String> {
    if !Field::OF_WORDS.contains(&field) {
        return None;
    }
    if matches!(field, Field::From | Field::To | Field::Cc) && value.eq_ignore_ascii_case("me") {
        return Some("`me` is searched as a word; to find yourself, give your address.".into());
    }
    if let Some(number) = value.strip_prefix(MINUSES).filter(|rest| is_number(rest)) {
        return Some(format!(
            "`{value}` is searched as the number {number}; to exclude it, write NOT {number}."
        ));
    }
    let word = value.trim_start_matches(|c| MINUSES.contains(&c) || c == '—');
    if word != value && !word.starts_with('>') {
        return Some(format!("`{value}` is searched as `{word}`; one minus would exclude it."));
    }
    let stem = value.strip_suffix('?')?.trim_end_matches('?');
    Some(format!("`{value}` is searched as `{stem}`; for a word that begins so, write {stem}*."))
}
