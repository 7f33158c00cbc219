//! Sealing the records of the first release again.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use peks::*;
use peks_local::LocalStore;
use peks_store::Search;

use crate::spy::{killed, spy};
use crate::world::{copy_tree, keeping_state, owner_without_index, serve, tree};

const QUERIES: [&str; 6] = [
    "urgent",
    "from:billing invoice NOT paid",
    "\"cold room\" date:2026-03",
    "source:desk 192.0.2.7 refused",
    "subject:CAFE",
    "is:unindexed name:zeros",
];

/// The monthly key of the frozen store. Unlocking it takes a while, so that is done once.
fn key() -> SecretKey {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        let path = Path::new("tests/frozen/v1/monthly.key");
        read_secret_key(path, || Some("heron".to_owned().into())).unwrap().to_text().to_string()
    });
    SecretKey::from_text(TEXT.as_bytes(), None).unwrap()
}

fn old_store(folder: &Path) {
    copy_tree(&tree(Path::new("tests/frozen/v1/store")), folder);
}

/// Every hit of the queries, then every file with its arrival and its bytes.
fn answers(owner: &Owner) -> Vec<String> {
    let mut answers = Vec::new();
    for query in QUERIES {
        let found = owner.search(query).unwrap();
        assert!(found.unreadable.is_empty() && found.damaged.is_empty());
        let show = |hit: &Hit| format!("{query} {} {:?} {}", hit.record.id(), hit.line, hit.text);
        answers.extend(found.hits.iter().map(show));
    }
    for file in owner.files().unwrap().files {
        let mut hasher = blake3::Hasher::new();
        owner.read(&file, &mut hasher).unwrap();
        let arrived = file.last().arrived().unwrap();
        answers.push(format!("{} {arrived} {}", file.id(), hasher.finalize()));
    }
    answers
}

fn format_versions(folder: &Path) -> Vec<u8> {
    let pages = LocalStore::open(folder).unwrap().search(Search::everything(key().inbox()));
    let hits = pages.unwrap().flat_map(|page| page.unwrap().hits);
    hits.map(|hit| hit.envelope.preamble.version()).collect()
}

#[test]
fn an_inbox_that_mixes_both_formats_answers_the_same_afterwards() {
    let routes = [Route::Trapdoors, Route::Private];
    for (is_served, route) in [false, true].into_iter().flat_map(|is| routes.map(|to| (is, to))) {
        let data = tempfile::tempdir().unwrap();
        let folder = data.path().join("store");
        old_store(&folder);
        let old_records = format_versions(&folder).len();
        let server = is_served.then(|| serve(data.path(), "127.0.0.1:0").unwrap());
        let place = server.as_ref().map_or(Place::folder(&folder), |s| Place::server(s.url()));
        let sender = Sender::new(&place, key().public_key().unwrap()).unwrap();
        sender.put("new.txt", &b"Also urgent."[..]).unwrap();

        let state = tempfile::tempdir().unwrap();
        let owner = Owner::with_options(&place, key(), keeping_state(state.path(), route)).unwrap();
        owner.update_index().unwrap();
        let before = answers(&owner);
        assert_eq!(answers(&owner.with_route(Route::Trapdoors)), before);
        let end = owner.end().unwrap();
        let report = owner.upgrade(|_| {}).unwrap();
        assert_eq!(report.upgraded, old_records as u64);
        assert_eq!(report.examined, report.total);
        assert_eq!(answers(&owner), before);
        assert_eq!(owner.upgrade(|_| {}).unwrap().upgraded, 0);

        // A watch that had seen everything is told of nothing.
        let mut options = SearchOptions::default();
        options.after = Some(end);
        let query = Query::parse("urgent").unwrap();
        assert!(owner.search_with(&query, &options).unwrap().all().unwrap().hits.is_empty());
        drop((owner, sender, server));
        assert_eq!(format_versions(&folder), vec![2; old_records + 1]);
        assert!(LocalStore::open(&folder).unwrap().check().unwrap().is_clean());
    }
}

#[test]
fn a_failure_at_any_call_loses_nothing_and_the_next_run_finishes() {
    for fatal_call in 0.. {
        let folder = tempfile::tempdir().unwrap();
        old_store(folder.path());
        let owner = owner_without_index(&Place::folder(folder.path()), key());
        let before = answers(&owner);

        let calls = AtomicUsize::new(0);
        let store = spy(folder.path(), move |_| {
            if calls.fetch_add(1, Ordering::Relaxed) < fatal_call { Ok(()) } else { Err(killed()) }
        });
        let outcome = Owner::over(store, key(), peks::Route::Trapdoors).upgrade(|_| {});
        assert_eq!(answers(&owner), before);
        owner.upgrade(|_| {}).unwrap();
        assert!(format_versions(folder.path()).iter().all(|&version| version == 2));
        if outcome.is_ok() {
            assert!(fatal_call > 8, "it must have failed around each kind of call");
            break;
        }
    }
}

#[test]
fn what_is_deleted_between_reading_and_replacing_stays_deleted() {
    let folder = tempfile::tempdir().unwrap();
    old_store(folder.path());
    let owner = Arc::new(owner_without_index(&Place::folder(folder.path()), key()));
    let mut kept: Vec<RecordId> = owner.files().unwrap().files.iter().map(File::id).collect();
    // A mail, the file that streams, and the log.
    let doomed = [6, 5, 0].map(|position| kept.remove(position).to_string());

    let deleter = Mutex::new(Some(owner.clone()));
    let store = spy(folder.path(), move |call| {
        if let Some(owner) = deleter.lock().unwrap().take_if(|_| call == "replace") {
            owner.delete(&doomed).unwrap();
        }
        Ok(())
    });
    let report = Owner::over(store, key(), peks::Route::Trapdoors).upgrade(|_| {}).unwrap();
    assert!(report.unreadable.is_empty() && report.damaged.is_empty());
    assert_eq!(report.upgraded, kept.len() as u64);
    assert_eq!(Vec::from_iter(owner.files().unwrap().files.iter().map(File::id)), kept);
}

#[test]
fn a_reader_whose_record_is_replaced_before_it_has_the_body_goes_on() {
    let read_large_file = |owner: &Owner| {
        let files = owner.files().unwrap().files;
        let mut bytes = Vec::new();
        owner.read(&files[5], &mut bytes).unwrap();
        assert_eq!(bytes.len(), 170_000);
    };
    // Without `text`, no hit brings its body.
    let search_for_phrase = |owner: &Owner| {
        let query = Query::parse(QUERIES[2]).unwrap();
        let found = owner.search_with(&query, &SearchOptions::default()).unwrap().all().unwrap();
        assert!(found.unreadable.is_empty());
        assert_eq!(found.hits.len(), 3);
    };
    for reader in [read_large_file, search_for_phrase] {
        let folder = tempfile::tempdir().unwrap();
        old_store(folder.path());
        let upgrader = Mutex::new(Some(owner_without_index(&Place::folder(folder.path()), key())));
        let store = spy(folder.path(), move |call| {
            let upgrader = upgrader.lock().unwrap().take_if(|_| call == "body");
            if let Some(owner) = upgrader {
                owner.upgrade(|_| {}).unwrap();
            }
            Ok(())
        });
        reader(&Owner::over(store, key(), peks::Route::Trapdoors));
        assert!(!format_versions(folder.path()).contains(&1));
    }
}
