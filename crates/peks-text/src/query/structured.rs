//! Terms that mean more than their words: `level=error`, and a range of addresses.
//!
//! Each becomes a condition on phrases of [`Field::Structure`]. Those have no terms, so the plain
//! words that a match must have stand beside them, for a server to narrow by.

use super::token::QUOTES;
use super::value::words;
use super::{Ending, Expr, Phrase, Query, Test};
use crate::escapes::Unescaped;
use crate::structure::{END_OF_VALUE, Range, is_of_a_name, word_for};
use crate::term::Field;

/// Reads a value that has no field before it.
pub(super) fn parse(value: &str, is_positive: bool, query: &mut Query) -> Result<Expr, String> {
    let as_text = words(Field::Text, value, is_positive, query)?;
    let mut terms = Terms { is_positive, query };
    if let Some(range) = Range::parse(value) {
        return Ok(Expr::Any(vec![as_text, terms.in_range(None, &range)]));
    }
    let is_name = |name: &str| name.chars().all(is_of_a_name) && !crate::words(name).is_empty();
    let pair = value.split_once('=').filter(|(name, rest)| is_name(name) && !rest.is_empty());
    let Some((name, value)) = pair else { return Ok(as_text) };
    let value = &value.replace(QUOTES, "");

    let (mut in_field, mut in_text) = (terms.in_field(name, value), as_text);
    if let Some(range) = Range::parse(value) {
        in_field = Expr::Any(vec![in_field, terms.in_range(Some(name), &range)]);
        let anywhere = vec![terms.all(crate::words(name)), terms.in_range(None, &range)];
        in_text = Expr::Any(vec![in_text, Expr::All(anywhere)]);
    }
    // A line that has the field is judged by it alone.
    let lacks_it = Expr::Not(Box::new(terms.structure(vec![word_for(name)], Ending::Exact)));
    Ok(Expr::Any(vec![in_field, Expr::All(vec![in_text, lacks_it])]))
}

struct Terms<'a> {
    is_positive: bool,
    query: &'a mut Query,
}

impl Terms<'_> {
    fn in_field(&mut self, name: &str, value: &str) -> Expr {
        let of_value = crate::words(&Unescaped::of_query(value).text);
        let mut plain = [crate::words(name), of_value.clone()].concat();
        let mut words = [vec![word_for(name)], of_value].concat();
        let ending = match value.strip_suffix('*') {
            Some(stem) if stem.ends_with(char::is_alphanumeric) => {
                plain.pop();
                Ending::Prefix
            }
            Some(_) => Ending::Exact,
            None => {
                words.push(END_OF_VALUE.into());
                Ending::Exact
            }
        };
        Expr::All(vec![self.all(plain), self.structure(words, ending)])
    }

    /// An address in a range, anywhere or as the value of a field.
    fn in_range(&mut self, field: Option<&str>, range: &Range) -> Expr {
        let with_prefix = |prefix| {
            let words = field.map(word_for).into_iter().chain([prefix]).collect();
            self.structure(words, Ending::Prefix)
        };
        let prefixes = Expr::Any(range.prefixes().into_iter().map(with_prefix).collect());
        Expr::All(vec![prefixes, self.all(range.common_words())])
    }

    fn all(&mut self, words: Vec<String>) -> Expr {
        // They are not worth highlighting wherever else they stand.
        let plain = |word| self.phrase(Field::Text, vec![word], Ending::Exact, false);
        Expr::All(words.into_iter().map(plain).collect())
    }

    fn structure(&mut self, words: Vec<String>, ending: Ending) -> Expr {
        self.phrase(Field::Structure, words, ending, self.is_positive)
    }

    fn phrase(
        &mut self,
        field: Field,
        words: Vec<String>,
        ending: Ending,
        is_positive: bool,
    ) -> Expr {
        self.query.phrases.push(Phrase { field, words, ending, is_positive });
        Expr::Test(Test::Phrase(self.query.phrases.len() - 1))
    }
}
