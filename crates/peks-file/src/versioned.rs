//! The shape of most small formats: a version byte, then one value in Borsh.

use borsh::{BorshDeserialize, BorshSerialize};

/// Why some bytes are not the value that was expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// They begin with this other version.
    Version(u8),
    /// There are none, or what comes after the version is not exactly one such value.
    Malformed,
}

/// The version, then the value.
pub fn encode(version: u8, value: impl BorshSerialize) -> Vec<u8> {
    let whole = (version, value);
    // A vector that grew would leave copies of a secret behind.
    let mut bytes = Vec::with_capacity(borsh::object_length(&whole).unwrap_or(0));
    whole.serialize(&mut bytes).expect("a vector takes every write");
    bytes
}

/// Reads what [`encode`] wrote with the same version.
pub fn decode<T: BorshDeserialize>(version: u8, bytes: &[u8]) -> Result<T, Error> {
    let (&found, value) = bytes.split_first().ok_or(Error::Malformed)?;
    if found != version {
        return Err(Error::Version(found));
    }
    borsh::from_slice(value).or(Err(Error::Malformed))
}
