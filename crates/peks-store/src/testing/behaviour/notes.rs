//! Notes, and withdrawing ids.

use peks_record::RecordId;

use super::{Connect, Inbox, id};
use crate::Presence::{Absent, Deleted, Stored};
use crate::testing::ids;
use crate::{IfDeleted, Presence, Search};

impl Inbox {
    fn notes(&self) -> Vec<RecordId> {
        self.find(Search::notes(self.owner.inbox())).ids()
    }

    fn withdraw(&self, ids: &[RecordId]) -> Vec<Presence> {
        self.store.withdraw(self.owner.inbox(), ids).unwrap()
    }
}

pub(super) fn notes_and_documents_are_found_apart(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    assert_eq!(inbox.notes(), []);
    let document = inbox.fill(1, 9).remove(0);
    let before = inbox.summary();
    let notes = [inbox.owner.event(), inbox.owner.state(9), inbox.owner.state(2 << 20)];
    assert_eq!(inbox.put(&notes), [Absent; 3]);
    assert_eq!(inbox.put(&notes), [Stored; 3]);

    let found = inbox.find(Search::notes(inbox.owner.inbox()));
    assert_eq!(found.ids(), ids(&notes));
    for (note, hit) in notes.iter().zip(&found.hits) {
        assert!(hit.envelope == note.searchable().envelope);
    }
    // Neither a lack of trapdoors nor other rules make a note a hit among the documents.
    assert_eq!(inbox.all(), [document.id]);
    assert_eq!(inbox.find(Search { rules: 9..=9, ..inbox.owner.word("x") }).ids(), [document.id]);
    assert_eq!(inbox.locate(id(0), id(255)), [document.id]);
    let after = inbox.summary();
    assert_eq!((after.records, after.download_len), (before.records, before.download_len));

    let later = inbox.owner.event();
    inbox.put([&later]);
    let rest = Search { after: Some(found.end), ..Search::notes(inbox.owner.inbox()) };
    assert_eq!(inbox.find(rest).ids(), [later.id]);
    assert_eq!(inbox.delete(&ids(&notes[..2])), [Stored; 2]);
    assert_eq!(inbox.notes(), [notes[2].id, later.id]);

    let of_topic_7 = inbox.owner.public.seal_state(id(7), 7, b"", &mut peks_record::os_rng());
    inbox.store.put(&mut &of_topic_7.unwrap()[..], crate::IfDeleted::Skip).unwrap();
    let of_topics =
        |rules| inbox.find(Search { rules, ..Search::notes(inbox.owner.inbox()) }).ids();
    assert_eq!(of_topics(1..=7), [id(7)]);
    assert_eq!(of_topics(0..=6), [notes[2].id, later.id]);

    let lasting = inbox.owner.public.seal_lasting(id(8), 7, b"", &mut peks_record::os_rng());
    inbox.store.put(&mut &lasting.unwrap()[..], crate::IfDeleted::Skip).unwrap();
    inbox.store.withdraw(inbox.owner.inbox(), &[id(7), id(8)]).unwrap();
    assert_eq!(of_topics(1..=7), [id(8)]);
}

pub(super) fn a_follow_sees_only_its_own_kind(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let follow = |search| inbox.store.search(Search { follow: true, ..search }).unwrap();
    let documents = follow(inbox.owner.everything());
    let notes = follow(Search::notes(inbox.owner.inbox()));
    let first_note = inbox.owner.event();
    inbox.put([&first_note]);
    let document = inbox.fill(1, 0).remove(0);
    let second_note = inbox.owner.state(9);
    inbox.put([&second_note]);

    for (pages, expected) in
        [(documents, vec![document.id]), (notes, vec![first_note.id, second_note.id])]
    {
        let hits = pages.take(20).flat_map(|page| page.unwrap().hits).take(expected.len());
        let seen = Vec::from_iter(hits.map(|hit| hit.envelope.preamble.id));
        // While it follows, a cluster gives each shard's records as they come.
        assert!(expected.iter().all(|id| seen.contains(id)), "{seen:?}");
    }
}

pub(super) fn withdrawing_removes_only_state_notes(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let documents = [9, 1 << 20].map(|len| inbox.owner.record(&["w"], len));
    let event = inbox.owner.event();
    let states = [9, 1 << 20, 9].map(|len| inbox.owner.state(len));
    inbox.put(documents.iter().chain([&event]).chain(&states));

    let named = ids(documents.iter().chain([&event]).chain(&states[..2]));
    assert_eq!(inbox.withdraw(&named), [Stored; 5]);
    assert_eq!(inbox.presence(&named), [Stored, Stored, Stored, Deleted, Deleted]);
    assert_eq!(inbox.notes(), [event.id, states[2].id]);
    assert_eq!(inbox.withdraw(&[states[2].id; 2]), [Stored, Deleted]);
    assert_eq!(inbox.put(&states), [Deleted; 3]);
    assert_eq!(inbox.notes(), [event.id]);
    assert_eq!(inbox.all(), ids(&documents));
}

pub(super) fn a_withdrawn_id_is_skipped_by_a_put(connect: Connect<'_>) {
    let inbox = Inbox::quick(connect);
    let [a, b, c] = [(); 3].map(|()| inbox.owner.record(&["w"], 9));
    assert_eq!(inbox.withdraw(&[]), []);
    assert_eq!(inbox.withdraw(&[a.id, a.id]), [Absent, Deleted]);
    assert_eq!(inbox.withdraw(&[a.id, b.id]), [Deleted, Absent]);
    assert_eq!(inbox.presence(&[a.id, b.id, c.id]), [Deleted, Deleted, Absent]);
    assert_eq!(inbox.put([&a, &b, &c]), [Deleted, Deleted, Absent]);
    assert_eq!(inbox.all(), [c.id]);

    assert_eq!(inbox.store.put(&mut &a.bytes[..], IfDeleted::Restore).unwrap(), [Deleted]);
    assert_eq!(inbox.all(), [c.id, a.id]);
}
