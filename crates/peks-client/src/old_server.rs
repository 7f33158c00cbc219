//! Recognising a server that takes only version 1 of the record format.
//!
//! It answers a call that it lacks with `UNIMPLEMENTED`, which needs no help. But it ignores the
//! fields that it does not know, and blames the sender for a record that it cannot read.

use peks_proto::{RECORD_VERSION_KEY, status::too_old};
use peks_store::{Error, Search};
use tonic::Status;
use tonic::metadata::MetadataMap;

/// Refuses the answer to a search that such a server would get wrong.
pub(crate) fn check_search(search: &Search, answer: &MetadataMap, url: &str) -> Result<(), Error> {
    if !is_old(answer) {
        return Ok(());
    }
    // It tests all its records, and their keywords are all of the first rules.
    if !search.notes && !search.rules.contains(&1) {
        return Err(too_old(url, "cannot return its records untested"));
    }
    Ok(())
}

/// The true cause, if such a server has refused a put for its own age. It tells that cause only
/// in words, which are those of a release and so cannot change.
pub(crate) fn explain_put(refusal: &Status, has_proof: bool, url: &str) -> Option<Error> {
    if !is_old(refusal.metadata()) {
        return None;
    }
    let words = refusal.message();
    if words.starts_with("a record was refused: it has format version") {
        return Some(too_old(url, "does not take this format of records"));
    }
    if has_proof && words.starts_with("senders need a token") {
        return Some(too_old(url, "takes no notes from an inbox's owner"));
    }
    None
}

/// The error for a server that has no feed of changes. A search can do without one.
pub(crate) fn lacks_feed(url: &str) -> Error {
    let lack = too_old(url, "cannot list an inbox's changes, which an index needs");
    Error::Denied(format!("{lack}, or search with --trapdoors"))
}

pub(crate) fn is_old(answer: &MetadataMap) -> bool {
    !answer.contains_key(RECORD_VERSION_KEY)
}
