//! The values of the table: a version, Borsh, and a checksum of both and of the key.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_file::versioned;

use super::{GUARDED, grant, id_of, token};
use crate::{Error, checksum};

pub(super) const VERSION: u8 = 2;
/// The version that had no checksum.
const UNCHECKED: u8 = 1;

pub(super) fn encode(key: &str, value: &impl BorshSerialize) -> Vec<u8> {
    checksum::append(key, versioned::encode(VERSION, value))
}

/// Reads a value of either version. One whose version is damaged cannot pass for the older,
/// since its checksum would be left over.
pub(super) fn decode<T: BorshDeserialize>(key: &str, bytes: &[u8]) -> Result<T, Error> {
    let value = match checksum::verify(key, bytes) {
        Some(body) => versioned::decode(VERSION, body),
        None => versioned::decode(UNCHECKED, bytes),
    };
    value.map_err(|_| {
        Error::Broken(format!(
            "{} is damaged, or from a later release; the operator must run `peks-server repair`",
            describe(key)
        ))
    })
}

/// The Borsh of a value of this version, if its checksum is right.
pub(super) fn fields<'a>(key: &str, bytes: &'a [u8]) -> Option<&'a [u8]> {
    checksum::verify(key, bytes)?.strip_prefix(&[VERSION])
}

/// A value of version 1 in this version, if it and its key are well formed.
pub(super) fn upgrade(key: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let fields = bytes.strip_prefix(&[UNCHECKED])?;
    let (kind, names) = key.split_once('.')?;
    let is_hash = |name: &str| name.len() == 64 && name.bytes().all(|c| c.is_ascii_hexdigit());
    let is_well_formed = match kind {
        "server" => key == GUARDED && fields.is_empty(),
        _ if !names.split('.').all(is_hash) => false,
        "inbox" => fields.is_empty(),
        "token" => borsh::from_slice::<token::Stored>(fields).is_ok(),
        "grant" => borsh::from_slice::<grant::Stored>(fields).is_ok(),
        _ => false,
    };
    is_well_formed.then(|| checksum::append(key, [&[VERSION], fields].concat()))
}

/// Names a key to an operator.
pub(super) fn describe(key: &str) -> String {
    match key.split_once('.') {
        Some((kind @ ("token" | "grant" | "inbox"), _)) => format!("{kind} {}", id_of(key)),
        Some(("owner", _)) => format!("the count of what the owner of inbox {} added", id_of(key)),
        _ => "an entry of the server's table".into(),
    }
}

#[test]
fn no_other_byte_and_no_other_key_is_accepted() {
    let value = encode("token.a", &(7_u64, true));
    assert_eq!(decode("token.a", &value), Ok((7_u64, true)));
    assert!(decode::<(u64, bool)>("token.b", &value).is_err());
    for at in 0..value.len() {
        for change in 1..=u8::MAX {
            let mut damaged = value.clone();
            damaged[at] ^= change;
            assert!(decode::<(u64, bool)>("token.a", &damaged).is_err());
        }
    }
    assert_eq!(decode("token.a", &[UNCHECKED, 1]), Ok(true));
}
