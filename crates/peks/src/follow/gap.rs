//! Telling the inbox of lines that are lost, so that its owner need not rely on a device's own log.

use peks_record::os_rng;
use peks_seal::{Gap, Note, Statement};

use crate::send::seal::next_counter;
use crate::{Error, Sender};

/// The record of a note of a gap. Its id depends on the gap alone, so a follower that finds the
/// same loss again after a restart doubles nothing.
pub(super) fn seal(sender: &Sender, gap: Gap) -> Result<Vec<u8>, Error> {
    let position = (gap.log, gap.bytes.start, gap.bytes.end);
    let note = Note {
        mark: sender.secret.marker("lattice-peks 2 gap", position).mark(),
        inbox: sender.key.inbox(),
        counter: next_counter(0),
        statement: Statement::Gap(gap),
    };
    Ok(note.sign(sender.secret.identity()).seal(&sender.key, &mut os_rng())?)
}
