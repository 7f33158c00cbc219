//! A note as [tagged](crate::tagged) fields. A tag is never used again.

use peks_record::{Error, Identity, InboxId, Purpose};
use prost::{Message, Oneof};
use zeroize::Zeroizing;

use super::{Gap, Note, SignedNote, Statement};
use crate::{Mark, tagged};

const LAST_TAG: u32 = 12;

/// The metadata of a note's record.
#[derive(Message)]
#[prost(skip_debug)]
struct SignedFields {
    /// An encoded [`NoteFields`].
    #[prost(bytes, tag = "1")]
    message: Vec<u8>,
    #[prost(bytes, tag = "2")]
    verifying_key: Vec<u8>,
    #[prost(bytes, tag = "3")]
    signature: Vec<u8>,
    #[prost(int64, optional, tag = "4")]
    first_arrival: Option<i64>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct NoteFields {
    #[prost(uint32, repeated, tag = "1")]
    required: Vec<u32>,
    #[prost(bytes, tag = "2")]
    mark: Vec<u8>,
    #[prost(bytes, tag = "3")]
    inbox: Vec<u8>,
    #[prost(uint64, tag = "4")]
    counter: u64,
    #[prost(oneof = "StatementFields", tags = "5, 6, 7, 8, 9, 10, 11, 12")]
    statement: Option<StatementFields>,
}

/// Marks stand back to back in one field.
#[derive(Oneof)]
#[prost(skip_debug)]
enum StatementFields {
    #[prost(bytes, tag = "5")]
    Deleted(Vec<u8>),
    #[prost(message, tag = "6")]
    Current(CurrentFields),
    #[prost(message, tag = "7")]
    Gap(GapFields),
    /// This and all below are in Borsh.
    #[prost(bytes, tag = "8")]
    DeletedMail(Vec<u8>),
    #[prost(bytes, tag = "9")]
    Sightings(Vec<u8>),
    #[prost(bytes, tag = "10")]
    Edits(Vec<u8>),
    #[prost(bytes, tag = "11")]
    Roster(Vec<u8>),
    #[prost(bytes, tag = "12")]
    Heartbeat(Vec<u8>),
}

#[derive(Message)]
#[prost(skip_debug)]
struct CurrentFields {
    #[prost(uint32, tag = "1")]
    page: u32,
    #[prost(bytes, tag = "2")]
    marks: Vec<u8>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct GapFields {
    #[prost(bytes, tag = "1")]
    log: Vec<u8>,
    #[prost(uint64, tag = "2")]
    start: u64,
    #[prost(uint64, tag = "3")]
    end: u64,
    #[prost(uint64, tag = "4")]
    line: u64,
}

pub(super) fn encode_signed(signed: &SignedNote) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(tagged::encode(&SignedFields {
        message: signed.message.to_vec(),
        verifying_key: signed.verifying_key.clone(),
        signature: signed.signature.clone(),
        first_arrival: signed.first_arrival.map(|arrival| arrival.as_microsecond()),
    }))
}

pub(super) fn decode_signed(bytes: &[u8]) -> Result<SignedNote, Error> {
    let SignedFields { message, verifying_key, signature, first_arrival } = tagged::decode(bytes)?;
    let writer = Identity::verify(&verifying_key, Purpose::Note, &message, &signature);
    Ok(SignedNote {
        writer: writer.ok_or(Error::Altered)?.into(),
        note: decode_note(&message)?,
        first_arrival: first_arrival.map(tagged::moment).transpose()?,
        message: Zeroizing::new(message),
        verifying_key,
        signature,
    })
}

pub(super) fn encode_note(note: &Note) -> Zeroizing<Vec<u8>> {
    let join = |marks: &[Mark]| marks.iter().flat_map(|mark| mark.0).collect();
    let statement = match &note.statement {
        Statement::Deleted(marks) => StatementFields::Deleted(join(marks)),
        Statement::Current { page, marks } => {
            StatementFields::Current(CurrentFields { page: *page, marks: join(marks) })
        }
        Statement::Gap(Gap { log, bytes, line }) => StatementFields::Gap(GapFields {
            log: log.0.to_vec(),
            start: bytes.start,
            end: bytes.end,
            line: *line,
        }),
        Statement::DeletedMail(ids) => StatementFields::DeletedMail(tagged::to_borsh(ids)),
        Statement::Sightings(seen) => StatementFields::Sightings(tagged::to_borsh(seen)),
        Statement::Edits(edits) => StatementFields::Edits(tagged::to_borsh(edits)),
        Statement::Roster(entry) => StatementFields::Roster(tagged::to_borsh(entry)),
        Statement::Heartbeat(beat) => StatementFields::Heartbeat(tagged::to_borsh(beat)),
    };
    Zeroizing::new(tagged::encode(&NoteFields {
        required: Vec::new(),
        mark: note.mark.0.to_vec(),
        inbox: note.inbox.as_bytes().to_vec(),
        counter: note.counter,
        statement: Some(statement),
    }))
}

fn decode_note(message: &[u8]) -> Result<Note, Error> {
    let fields: NoteFields = tagged::decode(message)?;
    tagged::check_required(&fields.required, LAST_TAG)?;
    let statement = match fields.statement {
        Some(StatementFields::Deleted(marks)) => Statement::Deleted(split(&marks)?),
        Some(StatementFields::Current(CurrentFields { page, marks })) => {
            Statement::Current { page, marks: split(&marks)? }
        }
        Some(StatementFields::Gap(GapFields { log, start, end, line })) => Statement::Gap(Gap {
            log: Mark(tagged::hash(&log)?),
            bytes: tagged::position(start)?..tagged::position(end)?,
            line: tagged::position(line)?,
        }),
        Some(StatementFields::DeletedMail(ids)) => {
            Statement::DeletedMail(tagged::from_borsh(&ids)?)
        }
        Some(StatementFields::Sightings(seen)) => Statement::Sightings(tagged::from_borsh(&seen)?),
        Some(StatementFields::Edits(edits)) => Statement::Edits(tagged::from_borsh(&edits)?),
        Some(StatementFields::Roster(entry)) => Statement::Roster(tagged::from_borsh(&entry)?),
        Some(StatementFields::Heartbeat(beat)) => Statement::Heartbeat(tagged::from_borsh(&beat)?),
        // Every note has a statement, so this one's was skipped.
        None => return Err(Error::Unsupported("a kind of note".into())),
    };
    Ok(Note {
        mark: Mark(tagged::hash(&fields.mark)?),
        inbox: InboxId::from_bytes(tagged::hash(&fields.inbox)?),
        counter: fields.counter,
        statement,
    })
}

fn split(marks: &[u8]) -> Result<Vec<Mark>, Error> {
    match marks.as_chunks() {
        (marks, []) => Ok(marks.iter().copied().map(Mark).collect()),
        _ => Err(Error::Altered),
    }
}
