//! Making one hit of a line that is in a small chunk and in a merged one, as it is while a
//! [tidy](crate::Owner::tidy) is under way.

use std::collections::HashSet;

use peks_record::InboxId;
use peks_seal::Mark;

use crate::Hit;

/// The marks of the chunks whose hits have been given.
#[derive(Default)]
pub(super) struct Overlaps(HashSet<Mark>);

impl Overlaps {
    /// Takes the hits of one record, and drops those that have been given before.
    pub(super) fn sift(&mut self, inbox: InboxId, hits: &mut Vec<Hit>) {
        let record = hits[0].record.clone();
        let Some(link) = record.link() else { return };
        let Some(merged) = record.merged_by(inbox) else {
            if !self.0.insert(record.metadata.draft.mark) {
                hits.clear();
            }
            return;
        };
        let mut first = link.line;
        for cut in &merged.cuts {
            let lines = first..first + u64::from(cut.lines);
            if !self.0.insert(cut.mark) {
                hits.retain(|hit| !hit.line.is_some_and(|line| lines.contains(&line)));
            }
            first = lines.end;
        }
    }
}
