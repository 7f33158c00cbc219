//! Binary data as text: base64 between a `BEGIN` and an `END` line that name its kind.
//!
//! After the data comes an 8-byte checksum of kind and data. Reading ignores a byte order mark,
//! text around the block, white space and the `>` marks of a quoted mail.

use std::io::{self, Read};
use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use zeroize::Zeroizing;

/// The largest text file that [`read`] takes. The largest key is under 1 MiB.
pub(crate) const MAX_LEN: u64 = 16 << 20;

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
const DASHES: &str = "-----";
const CHECKSUM_LEN: usize = 8;
const BYTES_PER_LINE: usize = 48;

/// A decoded block. The kinds of secret keys end in `SECRET KEY`.
pub struct Block {
    /// What the block says it holds, such as `PEKS PUBLIC KEY`.
    pub kind: String,
    /// The data.
    pub data: Zeroizing<Vec<u8>>,
}

/// Text that holds no usable block.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no `BEGIN` line.
    #[error("it has no -----BEGIN line, so it is not a key or trapdoor file; check the path")]
    NoBlock,
    /// The text is UTF-16.
    #[error("it was saved as UTF-16; save it as UTF-8")]
    Utf16,
    /// The `END` line is missing.
    #[error("it is cut short (there is no -----END line); get a whole copy")]
    Truncated,
    /// The base64 or its checksum is wrong.
    #[error("it was altered (its checksum is wrong); get an intact copy")]
    Altered,
    /// There is more than one block.
    #[error("it holds more than one -----BEGIN block; keep each in a file of its own")]
    Several,
    /// The block holds something else.
    #[error("it holds a {}, where a {} is needed", found.to_lowercase(), wanted.to_lowercase())]
    Kind {
        /// The kind in the text.
        found: String,
        /// The kind that was asked for.
        wanted: String,
    },
}

/// Writes a block. `note` is a line for people above it, which nothing reads back.
pub fn encode(kind: &str, note: &str, data: &[u8]) -> Zeroizing<String> {
    let checked = Zeroizing::new([data, &checksum(kind, data)].concat());
    // Enough room that growing the string never leaves a copy of a secret behind.
    let room = 2 * checked.len() + 2 * kind.len() + note.len() + 64;
    let mut text = Zeroizing::new(String::with_capacity(room));
    text.push_str(&format!("{note}\n{BEGIN}{kind}{DASHES}\n"));
    for line in checked.chunks(BYTES_PER_LINE) {
        STANDARD.encode_string(line, &mut text);
        text.push('\n');
    }
    text.push_str(&format!("{END}{kind}{DASHES}\n"));
    text
}

/// Finds and decodes the one block in `text`.
///
/// Base64 goes through a table, so this takes variable time on secret keys. A key is decoded once,
/// from a file that no attacker chooses.
pub fn decode(text: &[u8]) -> Result<Block, Error> {
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(Error::Utf16);
    }
    let text = Zeroizing::new(String::from_utf8_lossy(text).into_owned());
    let (_, rest) = text.split_once(BEGIN).ok_or(Error::NoBlock)?;
    let (kind, rest) = rest.split_once(DASHES).ok_or(Error::Truncated)?;
    let (base64, rest) = rest.split_once(END).ok_or(Error::Truncated)?;
    if rest.contains(BEGIN) {
        return Err(Error::Several);
    }
    let mut digits = Zeroizing::new(String::with_capacity(base64.len()));
    digits.extend(base64.split(|c: char| c.is_whitespace() || c == '>'));
    let mut data = Zeroizing::new(Vec::with_capacity(digits.len()));
    STANDARD.decode_vec(digits.as_bytes(), &mut data).map_err(|_| Error::Altered)?;
    let len = data.len().checked_sub(CHECKSUM_LEN).ok_or(Error::Altered)?;
    let printable = kind.bytes().all(|b| b.is_ascii_graphic() || b == b' ');
    if !printable || data[len..] != checksum(kind, &data[..len]) {
        return Err(Error::Altered);
    }
    data.truncate(len);
    Ok(Block { kind: kind.to_owned(), data })
}

/// Reads a file for [`decode`], up to 16 MiB.
pub fn read(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    let file = std::fs::File::open(path)?;
    let room = file.metadata()?.len().clamp(1 << 16, MAX_LEN) as usize + 1;
    let mut text = Zeroizing::new(Vec::with_capacity(room));
    file.take(MAX_LEN).read_to_end(&mut text)?;
    Ok(text)
}

impl Block {
    /// The data, if the block is of the wanted kind.
    pub fn of_kind(self, wanted: &str) -> Result<Zeroizing<Vec<u8>>, Error> {
        if self.kind == wanted {
            Ok(self.data)
        } else {
            Err(Error::Kind { found: self.kind, wanted: wanted.to_owned() })
        }
    }
}

fn checksum(kind: &str, data: &[u8]) -> [u8; CHECKSUM_LEN] {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("lattice-peks 1 armor"));
    let mut sum = [0; CHECKSUM_LEN];
    hasher.update(kind.as_bytes()).update(b"\n").update(data).finalize_xof().fill(&mut sum);
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> (Vec<u8>, String) {
        let data: Vec<u8> = (0..=200).collect();
        let text = encode("TEST KEY", "A note.", &data).to_string();
        (data, text)
    }

    #[test]
    fn survives_editors_and_mail() {
        let (data, text) = sample();
        for resaved in [
            text.clone(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
            format!("Here it is:\n\n> {}\nRegards", text.replace('\n', "\n> ")),
            text.replace('\n', " "),
            text.replace('\n', "\u{a0}\n\n\t"),
        ] {
            assert_eq!(*decode(resaved.as_bytes()).unwrap().of_kind("TEST KEY").unwrap(), data);
        }
    }

    #[test]
    fn names_what_is_wrong() {
        let (_, text) = sample();
        let error = |text: &[u8]| decode(text).and_then(|block| block.of_kind("OTHER")).err();
        assert_eq!(error(b"hello"), Some(Error::NoBlock));
        assert_eq!(error(b"\xff\xfe-\0"), Some(Error::Utf16));
        assert_eq!(error(&text.as_bytes()[..200]), Some(Error::Truncated));
        assert_eq!(error(text.replace("AAEC", "AAED").as_bytes()), Some(Error::Altered));
        assert_eq!(error(text.replace("TEST KEY", "OTHER").as_bytes()), Some(Error::Altered));
        assert_eq!(error(text.repeat(2).as_bytes()), Some(Error::Several));
        assert!(matches!(error(text.as_bytes()), Some(Error::Kind { .. })));
    }
}
