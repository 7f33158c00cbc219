//! What the formats that can grow have in common: a version byte, then a protobuf message.
//!
//! A reader skips a field that it does not know. A writer whose new field must not be skipped
//! lists its tag in the message's `required` field, and an older reader then refuses the record.

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_record::Error;
use prost::Message;

pub(crate) const VERSION: u8 = 2;

/// Positions in a log are added to and compared, so none may be near overflowing.
const MAX_POSITION: u64 = (1 << 62) - 1;

pub(crate) fn encode(message: &impl Message) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1 + message.encoded_len());
    bytes.push(VERSION);
    message.encode(&mut bytes).expect("a vector takes every write");
    bytes
}

pub(crate) fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M, Error> {
    match bytes.split_first() {
        Some((&VERSION, message)) => M::decode(message).or(Err(Error::Altered)),
        Some((&version, _)) if version > VERSION => Err(Error::Version(version)),
        _ => Err(Error::Altered),
    }
}

/// Refuses a message that requires a field beyond `last_tag`, the last that this release knows.
pub(crate) fn check_required(required: &[u32], last_tag: u32) -> Result<(), Error> {
    match required.iter().find(|&&tag| tag > last_tag) {
        Some(tag) => Err(Error::Unsupported(format!("the required field {tag}"))),
        None => Ok(()),
    }
}

/// A field that holds a mark, a signer or an inbox id.
pub(crate) fn hash(field: &[u8]) -> Result<[u8; 32], Error> {
    field.try_into().or(Err(Error::Altered))
}

pub(crate) fn position(field: u64) -> Result<u64, Error> {
    if field <= MAX_POSITION { Ok(field) } else { Err(Error::Altered) }
}

/// A field of microseconds since 1970.
pub(crate) fn moment(field: i64) -> Result<Timestamp, Error> {
    Timestamp::from_microsecond(field).or(Err(Error::Altered))
}

/// A field that holds a value in Borsh.
pub(crate) fn from_borsh<T: BorshDeserialize>(field: &[u8]) -> Result<T, Error> {
    borsh::from_slice(field).or(Err(Error::Altered))
}

pub(crate) fn to_borsh(value: &impl BorshSerialize) -> Vec<u8> {
    borsh::to_vec(value).expect("a vector takes every write")
}
