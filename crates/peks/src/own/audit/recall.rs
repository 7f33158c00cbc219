//! Comparing what an audit has found with what this machine has seen before.

use std::collections::{BTreeSet, HashMap, HashSet};

use peks_record::{InboxId, RecordId};
use peks_seal::Mark;
use peks_seal::testimony::Hash;

use super::chains::Evidence;
use super::findings::{Audit, FindingKind};
use super::memory::Seen;

/// What the store has now.
#[derive(Default)]
pub(super) struct Found {
    pub(super) present: HashMap<Mark, Seen>,
    /// The chunks whose place another has taken.
    pub(super) covered: HashSet<Mark>,
    /// The [content](Seen::content) of every verified record, and of each cut within one.
    pub(super) contents: HashSet<Hash>,
    /// The records that have been reported already.
    pub(super) faulty: HashSet<Mark>,
    /// Those that do not open, and have yet to be.
    pub(super) unreadable: BTreeSet<RecordId>,
}

impl Found {
    pub(super) fn add(&mut self, record: Seen) {
        self.present.insert(record.mark, record);
    }

    /// Reports each record that is gone or is not what it was, and gives all that is to be remembered.
    pub(super) fn compare(
        mut self,
        earlier: Vec<Seen>,
        inbox: InboxId,
        forgets: bool,
        evidence: &Evidence<'_>,
        audit: &mut Audit,
    ) -> Vec<Seen> {
        for record in earlier {
            if !self.faulty.contains(&record.mark)
                && let Some(kind) = self.change_of(&record, inbox, evidence)
            {
                audit.add(&record.source, &record.name, kind);
                self.faulty.insert(record.mark);
                if !forgets {
                    self.add(record);
                }
            }
        }
        self.unreadable.into_iter().for_each(|id| audit.add("", "", FindingKind::Altered(id)));
        self.present.into_values().collect()
    }

    fn change_of(
        &mut self,
        record: &Seen,
        inbox: InboxId,
        evidence: &Evidence<'_>,
    ) -> Option<FindingKind> {
        let (id, alias) = (record.mark.id(inbox), record.mark.alias());
        if self.unreadable.remove(&id) {
            return Some(FindingKind::Altered(id));
        }
        if self.present.contains_key(&record.mark) || self.covered.contains(&record.mark) {
            let is_as_before = evidence.superseded.contains(&alias)
                || record.content.is_none_or(|content| self.contents.contains(&content));
            return (!is_as_before).then_some(FindingKind::Altered(id));
        }
        // A deletion says nothing of a record that its device has signed again since.
        let is_after = |&deleted: &i64| record.content.is_none() || record.since <= Some(deleted);
        let is_excused = evidence.deleted.get(&alias).is_some_and(is_after)
            || record.since.is_some_and(|since| evidence.may_have_expired(since));
        (!is_excused).then_some(FindingKind::Dropped(id))
    }
}
