//! Files that a release wrote, which every later one must open with the same answers.

use std::fs;
use std::path::{Path, PathBuf};

use peks::*;
use peks_record::RecordReader;
use tempfile::TempDir;

use crate::world::{copy_tree, owner_without_index, tree};

fn frozen(name: &str) -> PathBuf {
    Path::new("tests/frozen/v1").join(name)
}

/// A copy of the store, which has an inbox for each key.
fn store() -> (TempDir, Place) {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&tree(&frozen("store")), folder.path());
    let place = Place::folder(folder.path());
    (folder, place)
}

fn body(owner: &Owner, file: &File) -> Vec<u8> {
    let mut bytes = Vec::new();
    owner.read(file, &mut bytes).unwrap();
    bytes
}

#[test]
fn each_suites_keys_record_trapdoor_and_inbox_still_work() {
    let (_folder, place) = store();
    for suite in Suite::all() {
        let file = |extension| frozen(&format!("{suite}.{extension}"));
        let key = read_secret_key(&file("key"), || None).unwrap();
        let public = read_public_key(&file("pub")).unwrap();
        let old = read_trapdoor(&file("trapdoor")).unwrap();
        assert_eq!((key.suite(), key.fingerprint()), (*suite, public.fingerprint()));
        // Except in the one suite that draws them afresh, a second trapdoor of a word leaks the key.
        let is_the_same = trapdoor(&key, "heron", None).unwrap().to_bytes() == old.to_bytes();
        assert_eq!(is_the_same, suite.info().name != "lwe-ring", "{suite}");

        let record = fs::read(file("record")).unwrap();
        let mut text = Vec::new();
        key.decrypt(&record[..], &mut text).unwrap();
        assert_eq!(text, b"The heron is back.\n");
        assert!(old.test(&RecordReader::new(&record[..]).unwrap().finish().unwrap()).unwrap());

        let mut options = PutOptions::default();
        options.only_keywords = true;
        options.keywords = vec!["heron".into()];
        Sender::new(&place, public)
            .unwrap()
            .put_with("new", &b"New."[..], &options, |_| {})
            .unwrap();
        let owner = owner_without_index(&place, key);
        assert_eq!(owner.search("heron").unwrap().hits.len(), 2, "{suite}");
        assert_eq!(owner.search("stork").unwrap().hits.len(), 0, "{suite}");
        assert_eq!(body(&owner, &owner.files().unwrap().files[0]), text);
    }
}

#[test]
fn a_locked_monthly_key_still_finds_its_mail_log_and_file() {
    let (folder, place) = store();
    let key = read_secret_key(&frozen("monthly.key"), || Some("heron".to_owned().into())).unwrap();
    let owner = owner_without_index(&place, key);
    for (query, hits) in [
        ("urgent", 2),
        ("from:billing invoice NOT paid", 1),
        ("\"cold room\" date:2026-03", 3),
        ("source:desk 192.0.2.7 refused", 2),
        ("subject:CAFE", 1),
        ("is:unindexed name:zeros", 1),
        ("stork", 0),
    ] {
        assert_eq!(owner.search(query).unwrap().hits.len(), hits, "{query}");
    }
    let sizes: Vec<_> =
        owner.files().unwrap().files.iter().map(|file| body(&owner, file).len()).collect();
    assert_eq!(sizes, [183, 180, 182, 258, 207, 170_000, 351]);
    assert!(peks_local::LocalStore::open(&folder).unwrap().check().unwrap().is_clean());
}
