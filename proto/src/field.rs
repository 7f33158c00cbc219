//! Fields that many messages have. Whatever is malformed is [`Error::Invalid`].

use jiff::Timestamp;
use peks_record::{InboxId, RecordId};
use peks_store::{Error, Presence, Replacement};

use crate::{MAX_IDS, v1};

/// Reads the id of an inbox.
pub fn inbox(bytes: &[u8]) -> Result<InboxId, Error> {
    exactly("an inbox id", bytes).map(InboxId::from_bytes)
}

/// Reads the id of a record.
pub fn id(bytes: &[u8]) -> Result<RecordId, Error> {
    exactly("a record id", bytes).map(RecordId::from_bytes)
}

/// Reads the ids of records.
pub fn ids(ids: &[Vec<u8>]) -> Result<Vec<RecordId>, Error> {
    ids.iter().map(|bytes| id(bytes)).collect()
}

/// Writes the ids of records.
pub fn from_ids(ids: &[RecordId]) -> Vec<Vec<u8>> {
    ids.iter().map(|id| id.as_bytes().to_vec()).collect()
}

/// Reads a list of presences.
pub fn presences(numbers: &[i32]) -> Result<Vec<Presence>, Error> {
    let read = |&number| match v1::Presence::try_from(number) {
        Ok(v1::Presence::Absent) => Ok(Presence::Absent),
        Ok(v1::Presence::Stored) => Ok(Presence::Stored),
        Ok(v1::Presence::Deleted) => Ok(Presence::Deleted),
        Ok(v1::Presence::Expired) => Ok(Presence::Expired),
        _ => Err(Error::Invalid(format!("{number} is not a presence"))),
    };
    numbers.iter().map(read).collect()
}

/// Writes a list of presences. Unless the reader has asked to be told, expired counts as deleted.
pub fn from_presences(presences: &[Presence], tell_expired: bool) -> Vec<i32> {
    let write = |presence: &Presence| match presence {
        Presence::Absent => v1::Presence::Absent,
        Presence::Stored => v1::Presence::Stored,
        Presence::Expired if tell_expired => v1::Presence::Expired,
        Presence::Deleted | Presence::Expired => v1::Presence::Deleted,
    };
    presences.iter().map(write).map(i32::from).collect()
}

/// Reads the digests of envelopes.
pub fn digests(digests: &[Vec<u8>]) -> Result<Vec<[u8; 32]>, Error> {
    check_count(digests.len())?;
    digests.iter().map(|bytes| exactly("a digest", bytes)).collect()
}

/// Refuses a call about more than [`MAX_IDS`] records.
pub fn check_count(records: usize) -> Result<(), Error> {
    if records > MAX_IDS {
        let why = format!("a call names at most {MAX_IDS} records; make several");
        return Err(Error::Invalid(why));
    }
    Ok(())
}

/// Reads the outcomes of replacing records.
pub fn replacements(numbers: &[i32]) -> Result<Vec<Replacement>, Error> {
    let read = |&number| match v1::Replacement::try_from(number) {
        Ok(v1::Replacement::Done) => Ok(Replacement::Done),
        Ok(v1::Replacement::Conflict) => Ok(Replacement::Conflict),
        Ok(v1::Replacement::Missing) => Ok(Replacement::Missing),
        _ => Err(Error::Invalid(format!("{number} is not the outcome of a replacement"))),
    };
    numbers.iter().map(read).collect()
}

/// Writes the outcomes of replacing records.
pub fn from_replacements(outcomes: &[Replacement]) -> Vec<i32> {
    let write = |outcome: &Replacement| match outcome {
        Replacement::Done => v1::Replacement::Done,
        Replacement::Conflict => v1::Replacement::Conflict,
        Replacement::Missing => v1::Replacement::Missing,
    };
    outcomes.iter().map(write).map(i32::from).collect()
}

/// Reads a moment that must be present.
pub fn moment(name: &str, moment: Option<prost_types::Timestamp>) -> Result<Timestamp, Error> {
    let moment = required(name, moment)?;
    Timestamp::new(moment.seconds, moment.nanos)
        .map_err(|_| Error::Invalid(format!("`{name}` lies outside the years -9999 to 9999")))
}

/// Writes a moment.
pub fn from_moment(moment: Timestamp) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: moment.as_second(), nanos: moment.subsec_nanosecond() }
        .normalized()
}

/// Reads a field that must be present.
pub fn required<T>(name: &str, field: Option<T>) -> Result<T, Error> {
    field.ok_or_else(|| Error::Invalid(format!("`{name}` is missing")))
}

fn exactly<const N: usize>(what: &str, bytes: &[u8]) -> Result<[u8; N], Error> {
    let wrong = |_| Error::Invalid(format!("{what} has {N} raw bytes, not {}", bytes.len()));
    bytes.try_into().map_err(wrong)
}
