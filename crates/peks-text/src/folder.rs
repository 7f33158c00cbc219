//! The names of mail folders.
//!
//! A folder goes by its *path*: its name after those of the folders above it, with a `/` between.
//! IMAP and maildirs write names in the modified UTF-7 of RFC 3501, section 5.1.3.

use std::io;

use base64::Engine;
use base64::alphabet::IMAP_MUTF7;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::NO_PAD;
use borsh::BorshDeserialize;
use unicode_normalization::UnicodeNormalization;

/// The folder of new mail, and of mail that has never had another.
pub const INBOX: &str = "INBOX";
/// The folder of mail that has been taken out of all others.
pub const ARCHIVE: &str = "Archive";
/// The most bytes in a path.
pub const MAX_LEN: usize = 1024;

const BASE64: GeneralPurpose = GeneralPurpose::new(&IMAP_MUTF7, NO_PAD);

/// The path of the folder with these names, outermost first. With none, it is the inbox.
///
/// Each folder has one path: a Mac's decomposed letters are composed, and the inbox is in capitals.
pub fn path(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut path = String::new();
    for name in names {
        for name in name.as_ref().split('/').filter(|name| !name.is_empty()) {
            if path.is_empty() && name.eq_ignore_ascii_case(INBOX) {
                path.push_str(INBOX);
                continue;
            }
            path.extend((!path.is_empty()).then_some('/'));
            path.extend(name.nfc().map(|c| if c.is_control() { '_' } else { c }));
        }
    }
    path.truncate(path[..path.floor_char_boundary(MAX_LEN)].trim_end_matches('/').len());
    if path.is_empty() { INBOX.to_owned() } else { path }
}

/// Reads a path from Borsh. It may be a stranger's, so it is made into one.
pub fn deserialize(reader: &mut impl io::Read) -> io::Result<String> {
    Ok(path([String::deserialize_reader(reader)?]))
}

/// The names in the name of a maildir. In Maildir++ that is `.Clients.Mill` for `Clients/Mill`.
pub fn names_of_maildir(name: &str) -> Vec<String> {
    match name.strip_prefix('.') {
        Some(dotted) => dotted.split('.').map(from_utf7).collect(),
        None => vec![from_utf7(name)],
    }
}

/// The name of a folder's maildir in Maildir++. What would part two names, or what some file system
/// forbids, is encoded like a letter outside ASCII, as Courier does.
pub fn to_maildir(path: &str) -> String {
    path.split('/').flat_map(|name| [".".to_owned(), to_utf7(name, ".\\:*?\"<>|")]).collect()
}

/// Encodes a name in modified UTF-7, and with it some characters of ASCII.
pub fn to_utf7(name: &str, also: &str) -> String {
    let is_plain = |c: char| matches!(c, ' '..='~') && !also.contains(c);
    let mut encoded = String::new();
    let mut rest = name;
    while !rest.is_empty() {
        let (plain, after) = rest.split_at(rest.find(|c| !is_plain(c)).unwrap_or(rest.len()));
        let (shifted, after) = after.split_at(after.find(is_plain).unwrap_or(after.len()));
        encoded.push_str(&plain.replace('&', "&-"));
        if !shifted.is_empty() {
            let utf16: Vec<u8> = shifted.encode_utf16().flat_map(u16::to_be_bytes).collect();
            encoded.extend(["&", &BASE64.encode(utf16), "-"]);
        }
        rest = after;
    }
    encoded
}

/// Decodes a name from modified UTF-7. One that is not valid in it, such as `R&D`, is as it stands.
pub fn from_utf7(name: &str) -> String {
    let decode = || {
        let mut pieces = name.split('&');
        let mut decoded = pieces.next()?.to_owned();
        for piece in pieces {
            let (shifted, plain) = piece.split_once('-')?;
            let utf16 = BASE64.decode(shifted).ok()?;
            let (units, []) = utf16.as_chunks() else { return None };
            let units: Vec<u16> = units.iter().copied().map(u16::from_be_bytes).collect();
            let text =
                if units.is_empty() { "&".into() } else { String::from_utf16(&units).ok()? };
            decoded.extend([&text, plain]);
        }
        Some(decoded)
    };
    decode().unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_written_as_imap_does() {
        for (name, encoded) in [
            ("~peter/mail/台北/日本語", "~peter/mail/&U,BTFw-/&ZeVnLIqe-"),
            ("Verträge", "Vertr&AOQ-ge"),
            ("R&D 🐟", "R&-D &2D3cHw-"),
        ] {
            assert_eq!(to_utf7(name, ""), encoded);
            assert_eq!(from_utf7(encoded), name);
        }
        for plain in ["R&D", "Q&A-list", "Verträge", "&"] {
            assert_eq!(from_utf7(plain), plain);
        }
    }

    #[test]
    fn a_folder_has_one_path_and_a_maildir_that_gives_it_back() {
        assert_eq!(path(["", "Inbox/", "/Vertra\u{308}ge", "inbox"]), "INBOX/Verträge/inbox");
        assert_eq!(path([""; 0]), INBOX);
        assert_eq!(to_maildir("Clients/Mill"), ".Clients.Mill");
        for folder in ["example.org/..", "a\\b: c?", "cur/Verträge & Co."] {
            assert_eq!(path(names_of_maildir(&to_maildir(folder))), folder);
        }
    }
}
