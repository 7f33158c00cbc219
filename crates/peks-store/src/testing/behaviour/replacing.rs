//! Replacing documents.

use std::thread;

use peks_record::Heading;

use super::{Connect, Inbox, id};
use crate::Presence::{Absent, Deleted, Stored};
use crate::Replacement::{Conflict, Done, Missing};
use crate::testing::{Owner, Sample, ids, replace};
use crate::{Error, IfDeleted, Replacement, Search};

impl Inbox {
    fn replace(&self, pairs: &[(&Sample, &Sample)]) -> Vec<Replacement> {
        replace(&*self.store, self.owner.inbox(), pairs).unwrap()
    }

    /// Whether the inbox has every part of just this record under its id.
    fn holds(&self, record: &Sample) -> bool {
        let expected = record.searchable();
        let located = self.store.locate(self.owner.inbox(), record.id..=record.id).unwrap();
        located == [expected.envelope]
            && self.body(record.id).unwrap() == record.sealed_body()
            && self.text(record.id).unwrap() == expected.text
    }
}

pub(super) fn a_replacement_keeps_its_arrival_and_position(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let old = [9, 9, 1 << 20, 1 << 20, 9].map(|len| inbox.owner.record(&["w"], len));
    inbox.put(&old);
    let arrivals = || {
        let hits = inbox.find(inbox.owner.everything()).hits;
        Vec::from_iter(hits.iter().map(|hit| (hit.envelope.preamble.id, hit.arrived)))
    };
    let before = arrivals();
    let end = inbox.summary().end;

    let successor = |n: usize, body_len, text_len| {
        let heading = Heading { id: old[n].id, month: None, rules: 2 };
        inbox.owner.seal(heading, &["new"], body_len, text_len)
    };
    let new = [successor(3, 9, Some(9)), successor(1, 2 << 20, None), successor(2, 1 << 20, None)];
    let pairs = [(&old[3], &new[0]), (&old[1], &new[1]), (&old[2], &new[2])];
    assert_eq!(inbox.replace(&pairs), [Done; 3]);

    assert_eq!(arrivals(), before);
    assert!(new.iter().chain([&old[0], &old[4]]).all(|record| inbox.holds(record)));
    assert_eq!(inbox.find(inbox.owner.word("w")).ids(), [old[0].id, old[4].id]);
    assert_eq!(inbox.find(inbox.owner.word("new")).ids(), ids(&old[1..4]));
    assert_eq!(inbox.find(Search { rules: 1..=1, ..inbox.owner.word("x") }).ids(), ids(&old[1..4]));
    assert_eq!(inbox.find(Search { after: Some(end), ..inbox.owner.everything() }).ids(), []);
    assert_eq!(inbox.summary().records, 5);

    // A sender that puts the old ones again changes nothing.
    assert_eq!(inbox.put(&old), [Stored; 5]);
    assert!(inbox.holds(&new[0]));
}

pub(super) fn only_the_expected_record_is_replaced(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    assert_eq!(inbox.replace(&[]), []);
    let first = inbox.owner.record(&["w"], 9);
    let [second, third, rival] =
        [1 << 20, 9, 9].map(|len| inbox.owner.successor(&first, &["w"], len));
    assert_eq!(inbox.replace(&[(&first, &second)]), [Missing]);
    assert_eq!(inbox.presence(&[first.id]), [Absent]);

    inbox.put([&first]);
    assert_eq!(inbox.replace(&[(&rival, &second)]), [Conflict]);
    assert!(inbox.holds(&first));
    // The second call is that of an owner who never heard the first answer.
    for _ in 0..2 {
        assert_eq!(inbox.replace(&[(&first, &second)]), [Done]);
        assert!(inbox.holds(&second));
    }
    let pairs = [(&first, &rival), (&second, &third), (&second, &rival), (&first, &second)];
    assert_eq!(inbox.replace(&pairs), [Conflict, Done, Conflict, Conflict]);
    assert!(inbox.holds(&third));

    assert_eq!(inbox.delete(&[first.id]), [Stored]);
    assert_eq!(inbox.replace(&[(&third, &rival), (&second, &third)]), [Missing; 2]);
    assert_eq!(inbox.presence(&[first.id]), [Deleted]);
    assert_eq!(inbox.all(), []);

    assert_eq!(inbox.store.put(&mut &first.bytes[..], IfDeleted::Restore).unwrap(), [Deleted]);
    assert!(inbox.holds(&first));
}

pub(super) fn a_follow_sees_no_replacement(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let old = inbox.fill(4, 9);
    let after = Some(inbox.summary().end);
    let pages = inbox.store.search(Search { follow: true, after, ..inbox.owner.everything() });
    let mut hits = pages.unwrap().take(20).flat_map(|page| page.unwrap().hits);
    let new = Vec::from_iter(old.iter().map(|old| inbox.owner.successor(old, &["w"], 9)));
    assert_eq!(inbox.replace(&Vec::from_iter(old.iter().zip(&new))), [Done; 4]);
    let later = inbox.fill(1, 9).remove(0);
    assert_eq!(hits.next().unwrap().envelope.preamble.id, later.id);
}

pub(super) fn a_malformed_replacement_is_refused(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let old = inbox.fill(1, 9).remove(0);
    let note = inbox.owner.state(9);
    inbox.put([&note]);
    let new = inbox.owner.successor(&old, &["w"], 1 << 20);
    let mut altered = new.bytes.clone();
    altered[new.bytes.len() / 2] ^= 1;
    let as_note =
        inbox.owner.public.seal_state(old.id, 0, b"", &mut peks_record::os_rng()).unwrap();
    let over_note = inbox.owner.successor(&note, &["w"], 9);
    let stray = inbox.owner.record_as(id(1), None, &[], 9);

    for (expected, bytes) in [
        (vec![old.digest()], &altered[..]),
        (vec![old.digest()], &new.bytes[..new.bytes.len() - 1]),
        (vec![old.digest()], &[]),
        (vec![], &new.bytes),
        (vec![stray.digest(), old.digest()], &stray.bytes),
        (vec![old.digest()], &as_note),
        (vec![note.digest()], &over_note.bytes),
    ] {
        let refusal = inbox.store.replace(inbox.owner.inbox(), &expected, &mut &bytes[..]);
        assert!(matches!(refusal, Err(Error::Invalid(_))), "{refusal:?}");
    }
    // A server sees a breach of its owners' rights in this.
    let foreign = Owner::quick().successor(&old, &["w"], 9);
    let refusal = replace(&*inbox.store, inbox.owner.inbox(), &[(&old, &foreign)]);
    assert!(matches!(refusal, Err(Error::Invalid(_) | Error::Denied(_))), "{refusal:?}");

    assert!(inbox.holds(&old));
    assert_eq!(inbox.all(), [old.id]);
    assert_eq!(inbox.find(Search::notes(inbox.owner.inbox())).ids(), [note.id]);
}

pub(super) fn of_racing_replacements_one_wins(connect: Connect<'_>) {
    let inbox = &Inbox::quick(connect);
    let old = &inbox.fill(8, 9);
    let race = || {
        let new = Vec::from_iter(old.iter().map(|old| inbox.owner.successor(old, &["w"], 9)));
        let outcomes = inbox.replace(&Vec::from_iter(old.iter().zip(&new)));
        // No search may fall between an old record and its successor.
        assert_eq!(inbox.find(inbox.owner.word("w")).ids(), ids(old));
        assert!(!outcomes.contains(&Missing));
        let won = new.into_iter().zip(outcomes).filter(|(_, outcome)| *outcome == Done);
        Vec::from_iter(won.map(|(record, _)| record))
    };
    let winners: Vec<Sample> = thread::scope(|scope| {
        let racers = [(); 4].map(|()| scope.spawn(race));
        racers.into_iter().flat_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(winners.len(), old.len());
    assert!(winners.iter().all(|winner| inbox.holds(winner)));
}

pub(super) fn a_deletion_beside_a_replacement_holds(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    for old in inbox.fill(12, 9) {
        let new = inbox.owner.successor(&old, &["w"], 9);
        thread::scope(|scope| {
            scope.spawn(|| assert_ne!(inbox.replace(&[(&old, &new)]), [Conflict]));
            assert_eq!(inbox.delete(&[old.id]), [Stored]);
        });
        assert_eq!(inbox.presence(&[old.id]), [Deleted]);
    }
    assert_eq!(inbox.all(), []);
}
