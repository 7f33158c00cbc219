//! Between IMAP's forms of flags, times, names and mails, and ours.

use std::borrow::Cow;
use std::num::NonZeroU32;

use imap_codec::imap_types::core::{IString, NString};
use imap_codec::imap_types::datetime::DateTime;
use imap_codec::imap_types::flag::Flag as WireFlag;
use imap_codec::imap_types::mailbox::Mailbox;
use jiff::Timestamp;
use peks_text::{Flag, folder};

/// IMAP forbids NUL. This takes its place, as in Dovecot, so that lengths stay right.
const NUL_SUBSTITUTE: u8 = 0x80;

pub(crate) fn flag_from(flag: &WireFlag<'_>) -> Option<Flag> {
    Flag::from_imap(&flag.to_string())
}

pub(crate) fn flag_for(flag: &Flag) -> WireFlag<'static> {
    let keyword = || flag.to_imap().try_into().expect("a tag is encoded as an atom");
    match flag {
        Flag::Draft => WireFlag::Draft,
        Flag::Flagged => WireFlag::Flagged,
        Flag::Answered => WireFlag::Answered,
        Flag::Seen => WireFlag::Seen,
        Flag::Deleted => WireFlag::Deleted,
        Flag::Forwarded | Flag::Tag(_) => WireFlag::Keyword(keyword()),
    }
}

pub(crate) fn time_from(time: &DateTime) -> Option<Timestamp> {
    Timestamp::from_second(time.as_ref().timestamp()).ok()
}

pub(crate) fn time_for(time: Timestamp) -> DateTime {
    let convert =
        |seconds| chrono::DateTime::from_timestamp(seconds, 0)?.fixed_offset().try_into().ok();
    // IMAP has no years before 0.
    convert(time.as_second()).or_else(|| convert(0)).expect("it has 1970")
}

/// A mailbox's name as it is sent.
pub(crate) fn name_of(mailbox: &Mailbox<'_>) -> String {
    match mailbox {
        Mailbox::Inbox => folder::INBOX.into(),
        Mailbox::Other(name) => String::from_utf8_lossy(name.as_ref()).into_owned(),
    }
}

/// The path of the folder that a client means.
pub(crate) fn path_from(mailbox: &Mailbox<'_>) -> String {
    folder::path([folder::from_utf7(&name_of(mailbox))])
}

pub(crate) fn mailbox_for(path: &str) -> Mailbox<'static> {
    folder::to_utf7(path, "").try_into().expect("it is encoded as printable ASCII")
}

/// A number that IMAP counts from 1.
pub(crate) fn positive(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN)
}

pub(crate) fn string(bytes: impl Into<Vec<u8>>) -> IString<'static> {
    without_nuls(bytes.into()).try_into().expect("a literal takes all but NUL")
}

pub(crate) fn optional(bytes: Option<impl Into<Vec<u8>>>) -> NString<'static> {
    NString(bytes.map(string))
}

pub(crate) fn without_nuls(mut bytes: Vec<u8>) -> Vec<u8> {
    if memchr::memchr(0, &bytes).is_some() {
        bytes.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = NUL_SUBSTITUTE);
    }
    bytes
}

/// A mail as IMAP sends it, with a carriage return before each line feed.
pub(crate) fn with_returns(mail: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(mail.len() + mail.len() / 32);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', mail).filter(|&end| !mail[..end].ends_with(b"\r")) {
        converted.extend_from_slice(&mail[start..end]);
        converted.push(b'\r');
        start = end;
    }
    converted.extend_from_slice(&mail[start..]);
    converted
}

/// A mail as a maildir keeps it, unless [`with_returns`] would not give the same mail back.
pub(crate) fn without_returns(mail: &[u8]) -> Cow<'_, [u8]> {
    let mut converted = Vec::with_capacity(mail.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', mail) {
        match mail[start..end].strip_suffix(b"\r") {
            Some(line) if !line.ends_with(b"\r") => converted.extend_from_slice(line),
            _ => return mail.into(),
        }
        converted.push(b'\n');
        start = end + 1;
    }
    converted.extend_from_slice(&mail[start..]);
    converted.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_change_only_if_they_can_change_back() {
        assert_eq!(with_returns(b"\na\r\nb\rc\n\nd"), b"\r\na\r\nb\rc\r\n\r\nd");
        assert_eq!(*without_returns(b"a\r\n\r\nb\rc"), *b"a\n\nb\rc");
        for mixed in [&b"a\r\nb\n"[..], b"a\r\r\n"] {
            assert_eq!(*without_returns(mixed), *mixed);
        }
    }

    #[test]
    fn every_tag_is_a_keyword_and_comes_back() {
        for name in ["$label1", "to do", "Grüße", "a&b", "(\\\"]%*{"] {
            let tag = Flag::Tag(peks_text::Tag::new(name).unwrap());
            assert_eq!(flag_from(&flag_for(&tag)), Some(tag));
        }
    }
}
