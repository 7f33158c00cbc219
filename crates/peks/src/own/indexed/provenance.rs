//! The provenance of every document in the index at once.
//!
//! A signature is checked as its record is indexed, and the row gets a key for who has signed it.
//! Whether that key is enrolled can change, so it is asked at each search.

use std::collections::BTreeSet;

use peks_index::{Answers, Error as IndexError, Snapshot};
use peks_seal::Signer;
use peks_text::Provenance;

use super::row::Held;
use crate::Record;
use crate::own::roster::Roster;

/// The key of a row whose record has a sound signature.
pub(super) fn key_of(record: &Record) -> Option<Vec<u8>> {
    let signed = record.signed().filter(|_| !record.description().keywords_only)?;
    let merged_by = Some(record.signer()?).filter(|_| signed.is_merged);
    Some(key(signed.of_device.claimed_signer(), &record.description().source, merged_by))
}

fn key(device: Signer, name: &str, merged_by: Option<Signer>) -> Vec<u8> {
    let rest = borsh::to_vec(&(name, merged_by)).expect("writing to memory does not fail");
    [start_of_keys(device), blake3::derive_key("lattice-peks 2 index signer", &rest).into()]
        .concat()
}

fn start_of_keys(device: Signer) -> Vec<u8> {
    borsh::to_vec(&(b'v', device)).expect("writing to memory does not fail")
}

pub(super) fn answer(
    snapshot: &Snapshot,
    roster: &Roster,
    owner: Signer,
    answers: &mut Answers,
) -> Result<(), IndexError> {
    for enrolment in roster.enrolments.values() {
        let mut certain = BTreeSet::new();
        for merged_by in [None, Some(owner)].into_iter().filter(|_| enrolment.ending.is_none()) {
            certain.extend(
                snapshot.positions_since(&key(enrolment.key, &enrolment.name, merged_by), 0)?,
            );
        }
        // For the others, it depends on what they are and when they came.
        for &position in
            snapshot.positions_since(&start_of_keys(enrolment.key), 0)?.difference(&certain)
        {
            let held = Held::at(snapshot, position)?;
            answers.verified.extend(
                held.filter(|held| roster.provenance(&held.record) == Provenance::Verified)
                    .map(|_| position),
            );
        }
        answers.verified.extend(certain);
    }
    for name in roster.names.keys() {
        answers.claimed.extend(snapshot.positions_from(name)?.difference(&answers.verified));
    }
    Ok(())
}
