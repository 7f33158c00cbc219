//! Putting documents in the place of those that have their ids.
//!
//! A replacement is appended like any record, with the old one's `seq` and a new revision. The
//! commit that names it makes garbage of the old one, so the catalogue always names one of the two.

use std::io::{BufRead, Read};

use peks_record::{Envelope, InboxId, RecordId};
use peks_store::{Error, Replacement};

use crate::LocalStore;
use crate::catalogue::Fate;
use crate::commit::len_of;
use crate::delete::discard;
use crate::entry::Entry;
use crate::fault::{Fault, Result};
use crate::files::Files;
use crate::upload::{Upload, buffered, distinct_len};

impl LocalStore {
    pub(crate) fn replace_records(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        input: &mut dyn Read,
    ) -> Result<Vec<Replacement>> {
        let mut input = buffered(input);
        let mut outcomes = Vec::with_capacity(expected.len());
        loop {
            let mut batch = Vec::new();
            let has_more = self.read_batch(&mut input, &mut batch)?
                && !input.fill_buf().map_err(Error::from)?.is_empty();
            let read = outcomes.len() + batch.len();
            let is_count_right =
                if has_more { read < expected.len() } else { read == expected.len() };
            if !is_count_right {
                let problem = "a replacement needs exactly one record for each expected digest";
                return Err(Error::Invalid(problem.into()).into());
            }
            batch.iter().try_for_each(|upload| check_new(inbox, upload))?;

            let mut left = &mut batch[..];
            while !left.is_empty() {
                let (uploads, rest) = left.split_at_mut(distinct_len(left));
                outcomes.extend(self.replace_some(inbox, &expected[outcomes.len()..], uploads)?);
                left = rest;
            }
            if !has_more {
                return Ok(outcomes);
            }
        }
    }

    /// Replaces records of distinct ids in one commit.
    fn replace_some(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        uploads: &mut [Upload],
    ) -> Result<Vec<Replacement>> {
        // The writing lock is held from each comparison to the commit. So no deletion comes
        // between them, and no compaction moves the old record.
        self.0.add_records(Some(len_of(uploads)), |commit| {
            let tx = commit.tx;
            let mut inbox = tx.inbox(inbox)?;
            let mut files = Files::new(&self.0.folder);
            let mut outcomes = Vec::new();
            let mut accepted = Vec::new();
            for (upload, expected) in uploads.iter_mut().zip(expected) {
                let Some(old) = tx.entry_of(inbox.number, upload.entry.id)? else {
                    outcomes.push(Replacement::Missing);
                    continue;
                };
                if old.kind.is_note() {
                    return Err(refused(old.id, "the stored record is a note"));
                }
                let stored = files.envelope(&old)?.digest();
                if stored == digest_of(upload)? {
                    // An earlier call did this, and its answer was lost.
                    outcomes.push(Replacement::Done);
                } else if stored == *expected {
                    // The owner may go on to delete the record, so the old bytes wait no longer
                    // than deleted ones.
                    discard(tx, &mut files, inbox.number, &old, Fate::Deleted)?;
                    inbox.last_seq += 1;
                    let revision = inbox.last_seq;
                    upload.entry =
                        Entry { seq: old.seq, revision, arrived: old.arrived, ..upload.entry };
                    accepted.push(upload);
                    outcomes.push(Replacement::Done);
                } else {
                    outcomes.push(Replacement::Conflict);
                }
            }
            commit.append_all(&mut inbox, accepted)?;
            Ok(outcomes)
        })
    }
}

fn check_new(inbox: InboxId, upload: &Upload) -> Result<()> {
    if upload.inbox != inbox {
        return Err(refused(upload.entry.id, "the new record is for another inbox"));
    }
    if upload.entry.kind.is_note() {
        return Err(refused(upload.entry.id, "the new record is a note"));
    }
    Ok(())
}

fn digest_of(upload: &Upload) -> Result<[u8; 32]> {
    Ok(Envelope::from_bytes(&upload.contents.envelope).map_err(Error::from)?.digest())
}

fn refused(id: RecordId, reason: &str) -> Fault {
    let rule = "only a document can replace a document, and in its own inbox";
    Error::Invalid(format!("record {id} was not replaced, since {reason}; {rule}")).into()
}
