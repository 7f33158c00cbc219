//! The fields of a line of JSON, with numbers as they are written.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Visit;

/// What lies deeper has no name, and is found by its words alone.
const MAX_DEPTH: usize = 8;
const MAX_NAME_LEN: usize = 256;

pub(super) fn fields(line: &str, visit: Visit<'_>) -> bool {
    members(line).map(|members| object(members, &mut String::new(), 0, visit)).is_some()
}

type Members<'a> = Vec<(&'a RawValue, &'a RawValue)>;

fn object(members: Members<'_>, name: &mut String, depth: usize, visit: Visit<'_>) {
    let outer_len = name.len();
    for (key, member) in members {
        name.extend([if depth == 0 { "" } else { "." }, &unquoted(key.get())]);
        value(member.get(), name, depth + 1, visit);
        name.truncate(outer_len);
    }
}

fn value(text: &str, name: &mut String, depth: usize, visit: Visit<'_>) {
    match text.as_bytes()[0] {
        _ if depth > MAX_DEPTH || name.len() > MAX_NAME_LEN => {}
        b'{' => object(members(text).unwrap_or_default(), name, depth, visit),
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
            items.iter().for_each(|item| value(item.get(), name, depth + 1, visit));
        }
        _ => visit(name, &unquoted(text)),
    }
}

/// The text of a string, or anything else as it stands.
pub(super) fn unquoted(text: &str) -> Cow<'_, str> {
    let Some(inside) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return text.into();
    };
    let unescaped = inside.contains('\\').then(|| serde_json::from_str::<String>(text).ok());
    unescaped.flatten().map_or(inside.into(), Cow::Owned)
}

/// A map would drop all but one of the members with one name.
fn members(text: &str) -> Option<Members<'_>> {
    struct InOrder;

    impl<'a> Visitor<'a> for InOrder {
        type Value = Members<'a>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_map(InOrder).ok().filter(|_| parser.end().is_ok())
}
