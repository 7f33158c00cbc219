//! What notes keep true: which version of a file is current, and what stays deleted.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use peks::*;
use peks_local::LocalStore;
use peks_seal::{Gap, Mark, Metadata, Note, Statement};
use peks_store::{IfDeleted, Search};

use crate::follower::{follow_as, follow_to, options, wait_for};
use crate::spy::{killed, spy};
use crate::world::{World, generate, key, mail, stored};

fn envelopes(world: &World, search: Search) -> Vec<peks_record::Envelope> {
    let pages = LocalStore::open(world.path("store")).unwrap().search(search).unwrap();
    pages.flat_map(|page| page.unwrap().hits).map(|hit| hit.envelope).collect()
}

fn note_count(world: &World) -> usize {
    envelopes(world, Search::notes(world.owner.key().inbox())).len()
}

fn first_metadata(world: &World) -> Metadata {
    let envelopes = envelopes(world, Search::everything(key().inbox()));
    peks_seal::open(&key(), &envelopes[0]).unwrap().0
}

fn put_version(world: &World, text: &str) {
    world.write("a.txt", text);
    world.put();
}

fn put_versions(world: &World, texts: &[&str]) {
    texts.iter().for_each(|text| put_version(world, text));
}

/// Puts one world's inputs, with its state, into another's inbox.
fn put_to(from: &World, to: &World) -> Report {
    to.sender_on(from).put_paths(&[from.path("in")], &PutOptions::default(), |_| {}).unwrap()
}

fn copy_all(from: &World, to: &World) {
    from.owner.copy_deletions(&to.sender).unwrap();
    from.owner.copy(&from.files(), &to.sender, |_| {}).unwrap();
}

fn another_world(is_served: bool) -> World {
    World::new(generate(Suite::default()), is_served)
}

#[test]
fn the_last_version_listed_is_the_one_that_the_file_had_last() {
    for world in World::all() {
        for text in ["A", "B", "A", "A", "B", "C", "A", "D", "B", "D"] {
            put_version(&world, text);
            assert_eq!(world.texts().last().unwrap(), text);
        }
        assert_eq!(world.files().len(), 4);
    }
}

#[test]
fn a_sender_keeps_one_note_for_a_file_and_none_if_it_never_goes_back() {
    let world = World::local();
    put_versions(&world, &["A", "B", "B"]);
    assert_eq!(note_count(&world), 0);
    put_versions(&world, &["A", "B", "A"]);
    assert_eq!(note_count(&world), 1);
}

#[test]
fn a_return_is_noticed_without_a_state_folder_and_after_the_state_is_lost() {
    let world = World::local();
    let sender = Sender::new(&world.place, key().public_key().unwrap()).unwrap();
    for text in ["A", "B", "A"] {
        let item = Item::new("a.txt", text.as_bytes()).with_origin("row 1");
        sender.put_items([item], &PutOptions::default(), |_| {}).unwrap();
    }
    assert_eq!(world.texts(), ["B", "A"]);

    // The first release kept no versions either.
    let world = World::local();
    put_versions(&world, &["A", "B"]);
    fs::remove_dir_all(world.path("state/versions")).unwrap();
    put_version(&world, "A");
    assert_eq!(world.texts(), ["B", "A"]);
}

#[test]
fn a_put_that_breaks_off_does_not_hide_a_return() {
    // The new version is stored and not acknowledged, or the note of the return is not stored.
    for (broken_text, fatal_call) in [("B", "done put"), ("A", "put")] {
        let world = World::local();
        let is_broken = std::sync::Arc::new(AtomicBool::new(false));
        let hook_is_broken = is_broken.clone();
        let store = spy(&world.path("store"), move |call| {
            let fails = call == fatal_call && hook_is_broken.load(Ordering::Relaxed);
            if fails { Err(killed()) } else { Ok(()) }
        });
        let put = |text: &str, breaks: bool| {
            world.write("a.txt", text);
            is_broken.store(breaks, Ordering::Relaxed);
            let sender = Sender::over(store.clone(), "spy", key().public_key().unwrap());
            let sender = sender.with_state(&world.path("state")).unwrap();
            let outcome = sender.put_paths(&[world.path("in")], &PutOptions::default(), |_| {});
            assert_eq!(outcome.is_err(), breaks);
        };
        put("A", false);
        put("B", broken_text == "B");
        put("A", broken_text == "A");
        put("A", false);
        assert_eq!(world.texts(), ["B", "A"]);
    }
}

#[test]
fn a_note_counts_only_from_the_records_sender_and_for_this_inbox() {
    let world = World::local();
    put_versions(&world, &["A", "B"]);
    let logs = World::local();
    logs.write("a.log", "one\n");
    logs.put();

    let send = |world: &World, statement: Statement, secret: &SenderSecret, inbox: InboxId| {
        let rng = &mut os_rng();
        let note = Note { mark: Mark::random(rng), inbox, counter: 1, statement };
        let record = note.sign(secret.identity()).seal(world.sender.key(), rng).unwrap();
        let store = LocalStore::open(world.path("store")).unwrap();
        store.put(&mut &record[..], IfDeleted::Skip).unwrap();
    };
    let current = Statement::Current { page: 0, marks: vec![first_metadata(&world).draft.mark] };
    let gap = Gap { log: first_metadata(&logs).draft.mark, bytes: 4..4, line: 2 };
    let tells = |world: &World| world.texts() == ["B", "A"] || world.files()[0].losses() == [2];
    for (world, statement) in [(&world, current), (&logs, Statement::Gap(gap))] {
        let sender = read_or_create_secret(&world.path("state/sender.key")).unwrap();
        send(world, statement.clone(), &SenderSecret::generate(&mut os_rng()), key().inbox());
        send(world, statement.clone(), &sender, InboxId::from_bytes([7; 32]));
        assert!(!tells(world));
        send(world, statement, &sender, key().inbox());
        assert!(tells(world));
    }
}

#[test]
fn a_note_that_does_not_open_is_reported_and_can_be_deleted() {
    for world in World::both_ways() {
        put_versions(&world, &["A", "B"]);
        let id = RecordId::from_bytes([9; 16]);
        let junk = world.sender.key().seal_state(id, 0, b"junk", &mut os_rng()).unwrap();
        fs::write(world.path("junk"), junk).unwrap();
        put_sealed(&world.place, &world.path("junk"), false).unwrap();
        assert_eq!(world.owner.files().unwrap().unreadable.len(), 1);
        world.owner.delete(&[id.to_string()]).unwrap();
        assert_eq!(world.owner.files().unwrap().unreadable.len(), 0);
    }
}

#[test]
fn what_was_deleted_stays_deleted_through_two_copies() {
    for first in World::all() {
        first.write("a.eml", mail("Gone", "heron"));
        first.write("b.eml", mail("Kept", "heron"));
        first.write("c.log", "heron\nheron");
        first.put();
        let files = first.files();
        first.owner.delete(&[files[0].id().to_string(), files[2].id().to_string()]).unwrap();

        let second = another_world(true);
        let third = another_world(false);
        copy_all(&first, &second);
        copy_all(&second, &third);
        for world in [&second, &third] {
            let report = put_to(&first, world);
            assert_eq!(stored(&report), 0);
            assert_eq!(report.deleted, 3);
            assert_eq!(world.find("heron"), ["b.eml"]);
        }
    }
}

#[test]
fn what_was_put_again_is_not_refused_by_a_copy() {
    for old in World::both_ways() {
        put_version(&old, "heron");
        old.owner.delete(&[old.files()[0].id().to_string()]).unwrap();
        let mut again = PutOptions::default();
        again.again = true;
        old.put_with(&again);
        let new = another_world(false);
        copy_all(&old, &new);
        assert_eq!(new.texts(), ["heron"]);
    }
}

#[test]
fn many_deletions_leave_few_notes_and_forget_none() {
    let old = World::local();
    (0..40).for_each(|number| old.write(&format!("{number}.txt"), "heron"));
    old.put();
    for file in old.files() {
        old.owner.delete(&[file.id().to_string()]).unwrap();
        assert!(note_count(&old) <= 16);
    }
    let new = another_world(false);
    copy_all(&old, &new);
    assert_eq!(put_to(&old, &new).deleted, 40);
}

#[test]
fn a_store_that_takes_no_note_still_deletes_and_the_owner_is_told() {
    let world = World::local();
    put_version(&world, "heron");
    let full = spy(&world.path("store"), |call| if call == "put" { Err(killed()) } else { Ok(()) });
    let outcome = Owner::over(full, key(), peks::Route::Trapdoors)
        .delete(&[world.files()[0].id().to_string()]);
    assert!(matches!(outcome, Err(Error::Unnoted(_))));
    assert!(world.files().is_empty());
}

#[test]
fn a_copy_keeps_arrivals_and_current_versions() {
    for old in World::both_ways() {
        put_version(&old, "heron A");
        let between = Timestamp::now();
        put_version(&old, "heron B");
        let new = another_world(true);
        let new = if old.owner.index_status().unwrap().is_some() { new.indexed() } else { new };
        copy_all(&old, &new);

        let mut options = SearchOptions::default();
        options.since = Some(between);
        let query = Query::parse("heron").unwrap();
        assert_eq!(new.owner.search_with(&query, &options).unwrap().all().unwrap().hits.len(), 1);
        assert_eq!(new.owner.files_since(between).unwrap().files.len(), 1);

        // Both versions are there already, so only the note can tell.
        put_version(&old, "heron A");
        copy_all(&old, &new);
        assert_eq!(new.texts(), ["heron B", "heron A"]);
        old.write("a.txt", "heron C");
        put_to(&old, &new);
        assert_eq!(new.texts(), ["heron B", "heron A", "heron C"]);
    }
}

#[test]
fn a_version_that_is_copied_late_does_not_pass_for_the_latest() {
    let old = World::local();
    put_versions(&old, &["A", "B"]);
    let new = another_world(false);
    put_to(&old, &new);
    copy_all(&old, &new);
    assert_eq!(new.texts(), ["A", "B"]);
}

#[test]
fn a_return_within_one_put_is_noticed() {
    let world = World::local();
    let items = ["A", "B", "A"].map(|text| Item::new("a.txt", text.as_bytes()).with_origin("row"));
    world.sender.put_items(items, &PutOptions::default(), |_| {}).unwrap();
    assert_eq!(world.texts(), ["B", "A"]);
}

#[test]
fn a_loss_stays_known_when_a_copied_log_grows() {
    for old in World::both_ways() {
        old.write("a.log", "1\n");
        follow_to(&old, "1\n");
        fs::remove_file(old.input("a.log")).unwrap();
        old.write("a.log", "3\n");
        follow_to(&old, "1\n3\n");
        let new = another_world(false);
        copy_all(&old, &new);

        old.append("a.log", "4\n");
        let grown = |_: &_| wait_for(&new, "1\n3\n4\n");
        follow_as(&new.sender_on(&old), &old.input("a.log"), options(&old), grown).0.unwrap();
        assert_eq!(new.files()[0].losses(), [2]);
    }
}

#[test]
fn a_record_that_claims_anothers_mark_cannot_take_its_place_in_a_copy() {
    for old in World::both_ways() {
        old.write("a.log", "genuine\n");
        old.put();
        let rng = &mut os_rng();
        let mut metadata = first_metadata(&old);
        metadata.draft.link = None;
        let file = fs::File::create(old.path("forged")).unwrap();
        let sealer = old.sender.key().seal(RecordId::random(rng), rng, file).unwrap();
        sealer.finish(&metadata.to_bytes(), ["x"], rng).unwrap();
        put_sealed(&old.place, &old.path("forged"), false).unwrap();

        assert_eq!(old.owner.files().unwrap().unreadable.len(), 1);
        let new = another_world(false);
        copy_all(&old, &new);
        assert_eq!(new.texts(), ["genuine\n"]);
    }
}
