//! Notes, withdrawn ids, and documents of other keyword rules.

use jiff::Timestamp;
use peks_record::Heading;
use peks_store::Presence::{Absent, Deleted, Stored};
use peks_store::testing::{Owner, ids, put};
use peks_store::{IfDeleted, Search, Store};
use rusqlite::Connection;

use super::erasure::has_trace;
use super::sender::{Sender, heading, new_id};
use super::{fill, hits, lose_catalogue, new_store, owners};
use crate::LocalStore;
use crate::entry::nanoseconds;
use crate::garbage::DELETED_WAIT;

#[test]
fn notes_are_found_apart_from_documents_and_only_events_expire() {
    for owner in owners() {
        let (folder, store) = new_store();
        let inbox = owner.inbox();
        let document = owner.record(&["w"], 9);
        let event = owner.event();
        let state = owner.state(9);
        let before = Timestamp::now();
        put(&store, [&state, &document, &event]).unwrap();
        drop(store);
        lose_catalogue(folder.path());
        assert!(LocalStore::repair(&folder).unwrap().check.is_clean());

        let store = LocalStore::open(&folder).unwrap();
        assert_eq!(hits(&store, Search::notes(inbox)), [state.id, event.id]);
        assert_eq!(hits(&store, owner.everything()), [document.id]);
        assert_eq!(
            hits(&store, Search { untested: true, rules: 1..=1, ..owner.word("w") }),
            [document.id]
        );
        assert_eq!(store.locate(inbox, state.id..=state.id), Ok(vec![]));
        assert_eq!(store.summary(inbox).unwrap().records, 1);

        assert_eq!(store.expire(Timestamp::MIN..Timestamp::MAX), Ok(2));
        assert_eq!(store.has_arrivals(Timestamp::MIN..Timestamp::MAX), Ok(false));
        store.compact().unwrap();
        let since = |moment| hits(&store, Search { since: Some(moment), ..Search::notes(inbox) });
        assert_eq!(since(before), [state.id]);
        assert_eq!(since(Timestamp::now()), []);
        assert!(store.check().unwrap().is_clean());
    }
}

#[test]
fn a_search_for_notes_reads_no_run_that_has_none() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let notes = [owner.event(), owner.state(9)];
    put(&store, [&notes[0]]).unwrap();
    let after_first = store.summary(owner.inbox()).unwrap().end;
    fill(&store, &owner, &[0; 130]);
    put(&store, [&notes[1]]).unwrap();
    let spoil = "UPDATE v2_runs SET sum = sum + 1 WHERE key = x'00000000000000010000000000000001'";
    assert_eq!(Connection::open(store.0.folder.catalogue()).unwrap().execute(spoil, []), Ok(1));

    let search = Search::notes(owner.inbox());
    assert_eq!(hits(&store, search.clone()), ids(&notes));
    assert_eq!(hits(&store, Search { after: Some(after_first), ..search }), [notes[1].id]);
}

#[test]
fn a_document_of_other_rules_is_a_hit_untested() {
    for owner in owners() {
        let (_folder, store) = new_store();
        let sender = Sender::to(&owner);
        let record =
            |(rules, word)| sender.seal(Heading { rules, ..heading(new_id()) }, &[word], 0, 0);
        let records = [(1, "x"), (2, "x"), (2, "w"), (3, "x"), (1, "w")].map(record);
        put(&store, &records).unwrap();
        let found = |rules| hits(&store, Search { rules, ..owner.word("w") });
        assert_eq!(found(1..=3), ids([2, 4].map(|n| &records[n])));
        assert_eq!(found(1..=2), ids([2, 3, 4].map(|n| &records[n])));
        assert_eq!(found(2..=2), ids([0, 2, 3, 4].map(|n| &records[n])));
    }
}

#[test]
fn withdrawing_retires_unused_ids_and_erases_states_and_spares_all_else() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let inbox = owner.inbox();
    let [first, unused, deleted, document] = [(); 4].map(|()| owner.record(&["w"], 9));
    let event = owner.event();
    let state = owner.state(9);
    assert_eq!(store.withdraw(inbox, &[first.id; 2]), Ok(vec![Absent, Deleted]));
    put(&store, [&deleted, &document, &event, &state]).unwrap();
    store.delete(inbox, &[deleted.id]).unwrap();
    store.compact().unwrap();

    let all = [&first, &unused, &deleted, &document, &event, &state];
    let before = store.withdraw(inbox, &ids(all)).unwrap();
    assert_eq!(before, [Deleted, Absent, Deleted, Stored, Stored, Stored]);
    store.0.compact_due(nanoseconds(Timestamp::now()) + DELETED_WAIT).unwrap();
    assert!(!has_trace(folder.path(), &state));
    store.put(&mut &first.bytes[..], IfDeleted::Restore).unwrap();
    drop(store);

    lose_catalogue(folder.path());
    assert!(LocalStore::repair(&folder).unwrap().check.is_clean());
    let store = LocalStore::open(&folder).unwrap();
    assert_eq!(put(&store, all).unwrap(), [Stored, Deleted, Deleted, Stored, Stored, Deleted]);
    assert_eq!(hits(&store, Search::notes(inbox)), [event.id]);
}
