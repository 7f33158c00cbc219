//! The fields of Gmail, notmuch and mu, and what to write in their place.
//!
//! Searching `cc:ann` as the phrase "cc ann" would give a wrong answer that looks right, so each of
//! these is refused. Every function here returns the advice for that refusal.

use super::dates;
use super::token::QUOTES;
use crate::date::Period;
use crate::index::UNINDEXED;

/// mu's one-letter fields, and the names that they stand for.
const SHORTCUTS: [(&str, &str); 22] = [
    ("a", "language"),
    ("b", "body"),
    ("c", "cc"),
    ("d", "date"),
    ("e", "embed"),
    ("f", "from"),
    ("g", "flag"),
    ("h", "bcc"),
    ("i", "msgid"),
    ("j", "file"),
    ("k", "changed"),
    ("l", "path"),
    ("m", "maildir"),
    ("p", "priority"),
    ("r", "references"),
    ("s", "subject"),
    ("t", "to"),
    ("v", "list"),
    ("w", "thread"),
    ("x", "tag"),
    ("y", "mime"),
    ("z", "size"),
];

const BY_NAME: &str = "name: finds an attachment by its name or ending, as in name:pdf";

/// For a term that begins with another program's field.
pub(super) fn field(term: &str) -> Option<String> {
    let (written, value) = term.split_once(':')?;
    if is_address(written, value) {
        return None;
    }
    let lower_case = written.to_ascii_lowercase();
    let shortcut = SHORTCUTS.iter().find(|(letter, _)| *letter == written && !value.is_empty());
    let name = shortcut.map_or(&*lower_case, |(_, name)| name);
    Some(format!("there is no field {written}: here; {}", replacement(name, value)?))
}

/// Whether the colon belongs to a URL, a path in code or on a Windows drive, or a MAC address.
fn is_address(name: &str, value: &str) -> bool {
    // mu's `m:/inbox` and `l:/home/mail` are folders too, but not on a drive.
    let is_drive = name.len() == 1
        && (value.starts_with('\\') || value.starts_with('/') && !matches!(name, "m" | "l"));
    let is_hex = |text: &str| text.chars().all(|c| c.is_ascii_hexdigit() || c == ':');
    let is_hardware = is_hex(name) && is_hex(value) && value.contains(':');
    value.starts_with("//") || value.starts_with(':') || is_drive || is_hardware
}

fn replacement(name: &str, value: &str) -> Option<String> {
    let bare = value.replace(QUOTES, "").to_lowercase();
    Some(match name {
        "from" | "to" | "subject" => format!("write {name}:{value}"),
        "cc" | "bcc" | "recip" | "deliveredto" => {
            format!("write to:{value}, which searches To, Cc and Bcc")
        }
        "contact" => format!("write (from:{value} OR to:{value})"),
        "body" | "embed" => format!("write {value} without a field, which also searches headers"),
        "filename" | "attachment" | "file" => format!("write name:{value}"),

        "in" if bare == "anywhere" => "leave it out, since every folder is searched".into(),
        "has" | "flag" | "flags" | "tag" if bare.starts_with("attach") => BY_NAME.into(),
        "in" | "tag" | "tags" | "labels" | "category" => format!("write label:{value}"),
        "folder" | "maildir" | "path" => {
            format!("write label:{} for a maildir, or name: for a file", last_folder(value))
        }
        "flag" | "flags" => gmail_state(&bare),

        "date" => date(&bare).unwrap_or(format!("write date:{value}")),
        "before" | "older" => before(&bare).unwrap_or("write date:..YYYY-MM-DD".into()),
        "after" | "newer" => after(&bare).unwrap_or("write date:YYYY-MM-DD..".into()),
        "older_than" => "write date:..YYYY-MM-DD, with the last day that you want".into(),
        "newer_than" => "write date:YYYY-MM-DD.., with the first day that you want".into(),
        "changed" | "lastmod" => "date: goes by the date of a mail, and --since by arrival".into(),

        "has" | "mimetype" | "mime" | "mime-type" => BY_NAME.into(),
        "list" => format!("List-Id is not searched, but to:{value} finds mail to that address"),
        "id" | "mid" | "msgid" | "message-id" | "rfc822msgid" | "thread" | "ref" | "references" => {
            "message ids and threads cannot be searched, but subject: can".into()
        }
        "size" | "larger" | "smaller" | "larger_than" | "smaller_than" => {
            "sizes cannot be searched, but `peks ls` lists them".into()
        }
        "prio" | "priority" | "lang" | "language" | "header" | "property" | "query" | "sexp" => {
            "nothing takes its place".into()
        }
        _ => return None,
    })
}

/// For a value of `is:` that only other programs know, such as `unread`.
pub(super) fn state(value: &str) -> Option<String> {
    let bare = value.replace(QUOTES, "").to_lowercase();
    let is_foreign = bare.starts_with(char::is_alphabetic) && bare != UNINDEXED;
    is_foreign.then(|| format!("only is:unindexed is known; {}", gmail_state(&bare)))
}

/// Gmail exports the states of a mail as labels. A maildir's flags are not stored.
fn gmail_state(state: &str) -> String {
    let term = match state {
        "read" | "seen" => "-label:unread".into(),
        "flagged" => "label:starred".into(),
        _ => format!("label:{state}"),
    };
    format!("for mail exported from Gmail, write {term}")
}

/// A maildir's label leaves out the folders above it.
fn last_folder(path: &str) -> String {
    let path = path.replace(QUOTES, "");
    let folder = path.rsplit('/').find(|part| part.contains(char::is_alphanumeric));
    match folder.unwrap_or_default() {
        spaced if spaced.contains(' ') => format!("\"{spaced}\""),
        folder => folder.into(),
    }
}

/// For a value of `date:` in Gmail's or mu's spelling: `2024/03/01` or `20240301`.
pub(super) fn date(value: &str) -> Option<String> {
    let ends: Vec<_> = value.split("..").map(with_hyphens).collect();
    let range = ends.join("..");
    dates::parse(&range).ok().map(|_| format!("write date:{range}"))
}

/// Gmail's `before:` leaves out the day that it names.
fn before(value: &str) -> Option<String> {
    let (first, _) = dates::parse(&with_hyphens(value)).ok()?;
    Some(format!("write date:..{}", Period::Day.name(first.end_of_previous_day()?)))
}

/// Gmail's `after:` includes the day that it names.
fn after(value: &str) -> Option<String> {
    let (first, _) = dates::parse(&with_hyphens(value)).ok()?;
    Some(format!("write date:{}..", Period::Day.name(first)))
}

fn with_hyphens(day: &str) -> String {
    if day.len() == 8 && day.bytes().all(|byte| byte.is_ascii_digit()) {
        return format!("{}-{}-{}", &day[..4], &day[4..6], &day[6..]);
    }
    day.replace('/', "-")
}
