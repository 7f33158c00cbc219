//! Damage costs only what it touches, and is never silent.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_store::testing::{Owner, body, find, ids, put};
use peks_store::{Error, IfDeleted, Search, Store};

use super::{LARGE, fill, hits, new_store, owners};
use crate::LocalStore;
use crate::folder::Part;

/// Runs `look` while one bit of a file is flipped.
fn with_flip<T>(path: &Path, at: usize, look: impl FnOnce() -> T) -> T {
    let intact = fs::read(path).unwrap();
    let mut bytes = intact.clone();
    bytes[at] ^= 1 << (at % 8);
    fs::write(path, bytes).unwrap();
    let seen = look();
    fs::write(path, intact).unwrap();
    seen
}

fn named_by_check(store: &LocalStore) -> Vec<RecordId> {
    store.check().unwrap().damaged.iter().map(|damage| damage.id).collect()
}

#[test]
fn a_flipped_bit_in_a_segment_is_blamed_on_its_record() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let records = BTreeSet::from_iter(ids(&fill(&store, &owner, &[100; 2])));
    let search = Search { bodies: true, ..owner.word("w") };
    for part in Part::DATA {
        let path = store.0.folder.segment(1, part);
        let mut blamed = BTreeSet::new();
        for at in (0..path.metadata().unwrap().len() as usize).step_by(97) {
            with_flip(&path, at, || {
                let found = find(&store, search.clone()).unwrap();
                assert!(found.damaged.len() <= 1);
                assert_eq!(
                    BTreeSet::from_iter([found.ids(), found.damaged.clone()].concat()),
                    records
                );
                assert_eq!(named_by_check(&store), found.damaged);
                blamed.extend(found.damaged);
            });
        }
        assert_eq!(blamed, records);
    }
}

#[test]
fn a_damaged_large_body_never_reads_to_its_end() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let id = fill(&store, &owner, &[LARGE])[0].id;
    with_flip(&store.0.folder.bodies().join("1-1.body"), 1000, || {
        let error = body(&store, owner.inbox(), id).unwrap_err();
        assert!(matches!(&error, Error::Broken(message) if message.contains(&id.to_string())));
        assert_eq!(named_by_check(&store), [id]);
    });
    assert_eq!(named_by_check(&store), []);
}

#[test]
fn lost_files_cost_only_their_records_which_can_be_put_again() {
    let (_folder, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[0, 20 << 10, 0, 20 << 10, 0]);
    fs::remove_file(store.0.folder.segment(1, Part::Keywords)).unwrap();
    let last = File::options().write(true).open(store.0.folder.segment(3, Part::Keywords));
    last.unwrap().set_len(10).unwrap();
    let lost = [0, 1, 4].map(|n| &records[n]);
    let later = fill(&store, &owner, &[0]);

    let found = find(&store, owner.word("w")).unwrap();
    assert_eq!(found.ids(), ids([&records[2], &records[3], &later[0]]));
    assert_eq!((found.damaged, named_by_check(&store)), (ids(lost), ids(lost)));
    store.delete(owner.inbox(), &[lost[0].id]).unwrap();
    store.compact().unwrap();
    assert_eq!(named_by_check(&store), ids([lost[1], lost[2]]));

    store.delete(owner.inbox(), &ids(lost)).unwrap();
    for record in lost {
        store.put(&mut &record.bytes[..], IfDeleted::Restore).unwrap();
    }
    assert_eq!(hits(&store, owner.word("w")).len(), 6);
    assert!(store.check().unwrap().is_clean());
}

#[test]
fn no_flipped_bit_in_the_catalogue_changes_an_answer() {
    let (folder, store) = new_store();
    let owners = Vec::from_iter(owners());
    let mut questions = Vec::new();
    for owner in &owners {
        let records = [&["w"], &["x"], &["w"]].map(|words| owner.record(words, 0));
        put(&store, &records).unwrap();
        store.delete(owner.inbox(), &[records[0].id]).unwrap();
        let search = Search { since: Some(Timestamp::UNIX_EPOCH), ..owner.word("w") };
        questions.push((search, ids(&records)));
    }
    // Each answer is judged alone, so that an error in one hides no mistake in another.
    let ask = |store: LocalStore| {
        let mut answers = vec![
            store
                .has_arrivals(jiff::Timestamp::MIN..jiff::Timestamp::MAX)
                .map(|has| has.to_string()),
        ];
        for (search, ids) in &questions {
            let inbox = search.inbox;
            answers.extend([
                find(&store, search.clone()).map(|f| format!("{:?}", (f.ids(), f.damaged, f.end))),
                store.presence(inbox, ids).map(|presences| format!("{presences:?}")),
                store.locate(inbox, ids[2]..=ids[2]).map(|found| found.len().to_string()),
                store.summary(inbox).map(|summary| format!("{summary:?}")),
            ]);
        }
        answers
    };
    let path = store.0.folder.catalogue();
    let right = ask(store);
    let bytes = fs::read(&path).unwrap();
    // Most of a page is unused.
    let in_use = |at: &usize| bytes[at.saturating_sub(1)..bytes.len().min(at + 2)] != [0; 3];
    let mut noticed = 0;
    for at in (0..bytes.len()).filter(in_use).step_by(5) {
        let answers = with_flip(&path, at, || LocalStore::open_existing(&folder).map(ask));
        for (answer, right) in answers.iter().flatten().zip(&right) {
            assert!(answer.is_err() || answer == right, "byte {at}: {answer:?}, not {right:?}");
            noticed += usize::from(answer.is_err());
        }
    }
    assert!(noticed > 100);
}
