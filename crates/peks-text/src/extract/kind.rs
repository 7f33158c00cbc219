//! Tells documents and archives apart by their first bytes alone.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::detect::is_mail;
use crate::{Encoding, HEAD_LEN};

/// A format whose words must be extracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Kind {
    /// Compressed with gzip.
    Gzip,
    /// Compressed with Zstandard.
    Zstd,
    /// Compressed with xz.
    Xz,
    /// Compressed with bzip2.
    Bzip2,
    /// A tar archive.
    Tar,
    /// A zip archive, or a document that is one: Office's, OpenDocument or EPUB.
    Zip,
    /// Microsoft's compound file: `.doc`, `.xls`, `.ppt` or Outlook's `.msg`.
    Compound,
    /// PDF.
    Pdf,
    /// Rich Text Format.
    Rtf,
    /// iCalendar or vCard.
    Calendar,
    /// A mail as Apple Mail keeps it.
    Emlx,
    /// Outlook's `winmail.dat`.
    Tnef,
    /// The Cryptographic Message Syntax, in which S/MIME signs and encrypts.
    Cms,
    /// A message that OpenPGP has encrypted, in its armour.
    Pgp,
}

/// 1.2.840.113549.1, under which PKCS #7 and S/MIME have their content types.
const PKCS: &[u8] = b"\x2A\x86\x48\x86\xF7\x0D\x01";
/// Readers look this far for the header of a PDF. No other test of text needs more.
const REACH: usize = 1024;

impl Kind {
    /// What begins with these bytes, of which up to [`HEAD_LEN`] count.
    pub fn of(head: &[u8]) -> Option<Self> {
        let head = &head[..head.len().min(HEAD_LEN)];
        Some(match head {
            [0x1F, 0x8B, ..] => Self::Gzip,
            // A parallel compressor begins with a frame to be skipped.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Self::Bzip2,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0xD0, 0xCF, 0x11, 0xE0, 0xA1, 0xB1, 0x1A, 0xE1, ..] => Self::Compound,
            [0x78, 0x9F, 0x3E, 0x22, ..] => Self::Tnef,
            _ if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => Self::Tar,
            _ if is_cms(head) => Self::Cms,
            _ if is_emlx(head) => Self::Emlx,
            _ => return Self::of_text(&head[..head.len().min(REACH)]),
        })
    }

    fn of_text(head: &[u8]) -> Option<Self> {
        let (text, _) = Encoding::default().decode(head);
        let begins = |start: &str| {
            text.trim_start().get(..start.len()).is_some_and(|s| s.eq_ignore_ascii_case(start))
        };
        // A download may have left lines before the header. Text that merely quotes that has no binary
        // data after it, although its last character may have been cut.
        let hides_pdf = || {
            let after_header = text.trim_end_matches('\u{FFFD}').split_once("\n%PDF-");
            after_header
                .is_some_and(|(_, rest)| rest.lines().take(2).any(|l| l.contains('\u{FFFD}')))
        };
        if begins("%PDF-") || (hides_pdf() && !is_mail("", head)) {
            Some(Self::Pdf)
        } else if begins(r"{\rtf") {
            Some(Self::Rtf)
        } else if begins("BEGIN:VCALENDAR") || begins("BEGIN:VCARD") {
            Some(Self::Calendar)
        } else {
            begins("-----BEGIN PGP MESSAGE-----").then_some(Self::Pgp)
        }
    }

    /// The usual ending of a file's name, if this is a compression of one file.
    pub fn suffix(self) -> Option<&'static str> {
        match self {
            Self::Gzip => Some(".gz"),
            Self::Zstd => Some(".zst"),
            Self::Xz => Some(".xz"),
            Self::Bzip2 => Some(".bz2"),
            _ => None,
        }
    }

    /// Whether this is a compression of one file.
    pub fn is_compression(self) -> bool {
        self.suffix().is_some()
    }

    /// Whether it is read once from beginning to end, and so may be of any length.
    pub(super) fn streams(self) -> bool {
        self.is_compression() || self == Self::Tar
    }
}

/// A file's name without the ending of a compression.
pub fn uncompressed_name(name: &str) -> &str {
    let compressions = [Kind::Gzip, Kind::Zstd, Kind::Xz, Kind::Bzip2];
    compressions.into_iter().find_map(|kind| name.strip_suffix(kind.suffix()?)).unwrap_or(name)
}

/// A sequence, whose length takes up to five bytes, that opens with the name of a content type.
fn is_cms(head: &[u8]) -> bool {
    let is_type =
        |at: usize| matches!(head.get(at..), Some([6, _, rest @ ..]) if rest.starts_with(PKCS));
    head.starts_with(&[0x30]) && (2..=6).any(is_type)
}

/// A line with the mail's length, and then the mail.
fn is_emlx(head: &[u8]) -> bool {
    let digits = head.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let padding = head[digits..].iter().take_while(|byte| b" \r".contains(byte)).count();
    let mail = head[digits + padding..].strip_prefix(b"\n");
    digits > 0 && mail.is_some_and(|mail| is_mail("", mail))
}
