//! The fields of Gmail, notmuch and mu, and what to write in their place.
//!
//! Searching `bcc:ann` as the phrase "bcc ann" would give a wrong answer that looks right, so each of
//! these is refused. Every function here returns the advice for that refusal.

use super::dates;
use super::token::QUOTES;
use crate::date::Period;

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
pub(super) fn is_address(name: &str, value: &str) -> bool {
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
        "from" | "to" | "cc" | "subject" | "thread" => format!("write {name}:{value}"),
        "bcc" | "recip" | "deliveredto" => {
            format!("write to:{value}, which searches To, Cc and Bcc")
        }
        "contact" => format!("write (from:{value} OR to:{value})"),
        "body" | "embed" => format!("write {value} without a field, which also searches headers"),
        "filename" | "attachment" | "file" => format!("write name:{value}"),

        "in" if bare == "anywhere" => "leave it out, since every folder is searched".into(),
        "flag" | "flags" if bare.starts_with("attach") => "write has:attachment".into(),
        "flag" | "flags" => format!("write is:{value}"),
        "tag" | "tags" | "labels" => format!("write tag:{value}"),
        "category" => format!("write label:{value}"),
        "in" | "maildir" => format!("write folder:{value}"),
        "path" => format!("write folder:{value} for a maildir, or name: for a file"),

        "date" => date(&bare).unwrap_or(format!("write date:{value}")),
        "before" | "older" => before(&bare).unwrap_or("write date:..YYYY-MM-DD".into()),
        "after" | "newer" => after(&bare).unwrap_or("write date:YYYY-MM-DD..".into()),
        // Gmail's `m` is for months.
        "older_than" => format!("write date:..{}", bare.replace('m', "mo")),
        "newer_than" => format!("write date:{}..", bare.replace('m', "mo")),
        "changed" | "lastmod" => "date: goes by the date of a mail, and --since by arrival".into(),

        "mimetype" | "mime" | "mime-type" => BY_NAME.into(),
        "list" => format!("List-Id is not searched, but to:{value} finds mail to that address"),
        "id" | "msgid" | "message-id" | "rfc822msgid" => format!("write mid:{value}"),
        "ref" | "references" => "thread:ID finds the whole thread of the mail with that id".into(),
        "size" | "larger" | "smaller" | "larger_than" | "smaller_than" => {
            "sizes cannot be searched, but `peks ls` lists them".into()
        }
        "prio" | "priority" | "lang" | "language" | "header" | "property" | "query" | "sexp" => {
            "nothing takes its place".into()
        }
        _ => return None,
    })
}

/// For a value of `is:` that only other programs know, such as Gmail's `important`.
pub(super) fn state(value: &str) -> String {
    format!(
        "is: takes unread, read, flagged, answered, forwarded, draft, mail, verified and unindexed; \
         for a folder or a tag, write label:{value}"
    )
}

/// For a value of `date:` in Gmail's or mu's spelling: `2024/03/01` or `20240301`.
pub(super) fn date(value: &str) -> Option<String> {
    let ends: Vec<_> = value.split("..").map(with_hyphens).collect();
    let range = ends.join("..");
    dates::written(&range).ok().map(|_| format!("write date:{range}"))
}

/// Gmail's `before:` leaves out the day that it names.
fn before(value: &str) -> Option<String> {
    let (first, _) = dates::written(&with_hyphens(value)).ok()?;
    Some(format!("write date:..{}", Period::Day.name(first.end_of_previous_day()?)))
}

/// Gmail's `after:` includes the day that it names.
fn after(value: &str) -> Option<String> {
    let (first, _) = dates::written(&with_hyphens(value)).ok()?;
    Some(format!("write date:{}..", Period::Day.name(first)))
}

fn with_hyphens(day: &str) -> String {
    if day.len() == 8 && day.bytes().all(|byte| byte.is_ascii_digit()) {
        return format!("{}-{}-{}", &day[..4], &day[4..6], &day[6..]);
    }
    day.replace('/', "-")
}
