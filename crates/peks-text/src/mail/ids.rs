//! The message ids in a mail's headers, read as notmuch reads them, so that threads are the same.

use super::header::Entry;
use crate::MailFacts;

/// No line of a mail is longer (RFC 5322, 2.1.1).
const MAX_ID_LEN: usize = 998;

/// Notes a mail's own id, and those of the mails before it in its thread.
pub(super) fn read(headers: &[Entry<'_>], facts: &mut MailFacts) {
    let value = |name| {
        let entry = headers.iter().find(|entry| entry.is(name));
        entry.map_or_else(String::new, |entry| entry.raw_text())
    };
    let own = value("message-id");
    // Some mailers leave out the brackets.
    let bare = || Some(own.trim().to_owned()).filter(|id| is_sound(id));
    facts.message_id = bracketed(&own).next().or_else(bare);

    let mut references: Vec<String> = bracketed(&value("references")).collect();
    let parents: Vec<String> = bracketed(&value("in-reply-to")).collect();
    references.extend(parents.into_iter().take(MailFacts::MAX_REFERENCES / 2));
    references.dedup();
    if references.len() > MailFacts::MAX_REFERENCES {
        references.drain(1..=references.len() - MailFacts::MAX_REFERENCES);
    }
    facts.references = references;
}

/// What stands in angle brackets, outside comments, without the spaces that folding has put there.
fn bracketed(value: &str) -> impl Iterator<Item = String> {
    let mut letters = value.chars();
    let mut depth = 0_usize;
    let next = move || loop {
        match letters.next()? {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '<' if depth == 0 => {
                let id = letters.by_ref().take_while(|&letter| letter != '>');
                return Some(id.filter(|letter| !letter.is_whitespace()).collect::<String>());
            }
            _ => {}
        }
    };
    std::iter::from_fn(next).filter(|id| is_sound(id))
}

fn is_sound(id: &str) -> bool {
    (1..=MAX_ID_LEN).contains(&id.len()) && id != "<>"
}
