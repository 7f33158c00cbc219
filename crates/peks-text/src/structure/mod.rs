//! What text has beside its words: the fields of a line of JSON or logfmt, and IP addresses.
//!
//! Both become words of [`Field::Structure`](crate::Field::Structure), which no text can spell. So a
//! matcher and an index find them as they find any phrase.

mod addresses;
mod json;
mod logfmt;

pub(crate) use self::addresses::{Addresses, Range};
pub(crate) use self::logfmt::is_of_a_name;
use crate::Rules;
use crate::escapes::Unescaped;
use crate::words::{Splitter, fold};

/// Follows the words of a value.
pub(crate) const END_OF_VALUE: &str = ".";

type Visit<'a> = &'a mut dyn FnMut(&str, &str);

/// Visits the name and value of each field of a line, and says whether it is made of fields. Those
/// of an inner object have names such as `http.status`, and a list's has a value for each item.
pub(crate) fn for_each_field(line: &str, visit: Visit<'_>) -> bool {
    let line = line.trim_ascii();
    if line.starts_with('{') { json::fields(line, visit) } else { logfmt::fields(line, visit) }
}

pub(crate) fn has_fields(line: &str) -> bool {
    for_each_field(line, &mut |_, _| {})
}

/// The first value of a field in a line of JSON or logfmt. Its name may be in any case.
pub fn field_of(line: &str, name: &str) -> Option<String> {
    let wanted = word_for(name);
    let mut found = None;
    for_each_field(line, &mut |name, value| {
        if found.is_none() && word_for(name) == wanted {
            found = Some(value.to_owned());
        }
    });
    found
}

/// The word that stands for a field's name.
pub(crate) fn word_for(name: &str) -> String {
    fold(name).replace(char::is_whitespace, "_") + "="
}

/// For each field, the word for its name, the words of its value, and their end. If the value is
/// an address, the name comes again, with the word for that.
pub(crate) fn words_of_fields(line: &str, emit: &mut dyn FnMut(&str)) {
    let mut splitter = Splitter::new(Rules::CURRENT);
    for_each_field(line, &mut |name, value| {
        let name = word_for(name);
        emit(&name);
        splitter.split(&Unescaped::of_query(value).text, &mut |word, _| emit(word));
        emit(END_OF_VALUE);
        if let Some(address) = addresses::word_of(value) {
            emit(&name);
            emit(&address);
        }
    });
}
