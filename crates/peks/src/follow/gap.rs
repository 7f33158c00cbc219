//! Telling the inbox of lines that are lost, so that its owner need not rely on a device's own log.

use peks_seal::{Gap, Note, SignedNote, Statement};

use crate::Sender;
use crate::send::seal::next_counter;

/// The note of a gap. Its id depends on the gap alone, so a follower that finds the
/// same loss again after a restart doubles nothing.
pub(super) fn note(sender: &Sender, gap: Gap) -> SignedNote {
    let position = (gap.log, gap.bytes.start, gap.bytes.end);
    let note = Note {
        mark: sender.secret.marker("lattice-peks 2 gap", position).mark(),
        inbox: sender.key.inbox(),
        counter: next_counter(0),
        statement: Statement::Gap(gap),
    };
    note.sign(sender.secret.identity())
}
