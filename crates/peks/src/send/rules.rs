//! Keywords that a sender adds wherever a query has a hit.
//!
//! A server tests a whole chunk of a log at once, so only who has the plaintext can tell whether two
//! words stand on one line.

use std::io::{self, Cursor, Read};

use peks_text::extract::Seekable;
use peks_text::{Description, Query};

use super::extract::{Body, set_aside};
use super::upload::MAX_BATCHED_LEN;

/// A keyword, and the query that earns it.
pub(crate) type Rule = (String, Query);

/// Adds the keyword of each rule that holds, and gives the body back unread.
pub(super) fn apply<'a>(
    rules: &[Rule],
    description: &mut Description,
    Body { mut bytes, extracted }: Body<'a>,
) -> io::Result<Body<'a>> {
    let mut start = Vec::new();
    let is_small =
        (bytes.by_ref().take(MAX_BATCHED_LEN).read_to_end(&mut start)? as u64) < MAX_BATCHED_LEN;
    let mut held: Box<dyn Seekable> = if is_small {
        Box::new(Cursor::new(start))
    } else {
        Box::new(set_aside(&mut start.as_slice().chain(bytes))?)
    };

    // A rule sees all the text, even if only keywords are indexed.
    let mut whole = description.clone();
    whole.keywords_only = false;
    let facts = match &extracted {
        Some(extracted) => extracted.facts.clone(),
        None => peks_text::index(&whole, &mut held)?.facts,
    };
    for (keyword, query) in rules {
        held.rewind()?;
        let hits = match &extracted {
            Some(extracted) => query.hits_in_text(&whole, &facts, &extracted.text[..])?,
            None => query.hits(&whole, &facts, &mut held)?,
        };
        if !hits.is_empty() && !description.keywords.contains(keyword) {
            description.keywords.push(keyword.clone());
        }
    }
    held.rewind()?;
    Ok(Body { bytes: Box::new(held), extracted })
}
