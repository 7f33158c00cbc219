//! Many threads and processes on one store.

use std::collections::BTreeSet;
use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use peks_record::{RecordId, SecretKey};
use peks_store::Store;
use peks_store::testing::{Owner, put};

use super::{LARGE, fill, hits, new_store, open_on};
use crate::LocalStore;
use crate::disk::RealDisk;
use crate::folder::Part;
use crate::lock::Lock;

/// Names the folder that holds the store and the key of a [`worker`].
const FOLDER: &str = "PEKS_TEST_FOLDER";
const ROUNDS: usize = 6;

/// Puts records, deleting and compacting beside them, and prints each id once it is acknowledged.
#[test]
#[ignore = "other tests run it as a process"]
fn worker() {
    let Some(folder) = env::var_os(FOLDER) else { return };
    let key = std::fs::read(Path::new(&folder).join("key")).unwrap();
    let owner = Owner::from(SecretKey::from_text(&key, None).unwrap());
    let store = open_on(&Path::new(&folder).join("store"), Arc::new(RealDisk)).unwrap();
    for round in 0..ROUNDS {
        let kept = owner.record(&["w"], if round == 1 { LARGE } else { 100 });
        let doomed = owner.record(&["x"], 100);
        put(&store, [&doomed, &kept]).unwrap();
        println!("\nstored {}", kept.id);
        store.delete(owner.inbox(), &[doomed.id]).unwrap();
        if round % 3 == 0 {
            store.compact().unwrap();
        }
        assert!(hits(&store, owner.word("w")).contains(&kept.id));
    }
}

#[test]
fn a_reader_does_not_wait_for_a_writer_in_mid_commit() {
    let (folder, store) = new_store();
    let owner = Owner::quick();
    let records = fill(&store, &owner, &[1]);
    let _writing = store.0.folder.lock(Lock::Writing).unwrap();
    let payload = store.0.folder.segment(1, Part::Payload);
    File::options().append(true).open(payload).unwrap().write_all(b"uncommitted").unwrap();
    let reader = LocalStore::open_existing(&folder).unwrap();
    assert_eq!(hits(&reader, owner.word("w")), [records[0].id]);
}

fn spawn(folder: &Path) -> (Child, impl Iterator<Item = RecordId> + use<>) {
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["sharing::worker", "--ignored", "--nocapture"])
        .env(FOLDER, folder)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines.filter_map(|line| line.unwrap().strip_prefix("stored ")?.parse().ok()))
}

#[test]
fn eight_processes_make_and_share_a_store_while_others_are_killed() {
    let folder = tempfile::tempdir().unwrap();
    let owner = Owner::quick();
    std::fs::write(folder.path().join("key"), owner.key.to_text()).unwrap();
    let workers = [(); 8].map(|()| spawn(folder.path()));
    let mut acknowledged = BTreeSet::new();
    for progress in 1..=4 {
        let (mut victim, mut ids) = spawn(folder.path());
        acknowledged.extend(ids.by_ref().take(progress));
        victim.kill().unwrap();
        victim.wait().unwrap();
        acknowledged.extend(ids);
    }
    for (mut worker, ids) in workers {
        acknowledged.extend(ids);
        assert!(worker.wait().unwrap().success());
    }
    assert!(acknowledged.len() >= 8 * ROUNDS + 10);

    let store = LocalStore::open(folder.path().join("store")).unwrap();
    let found = hits(&store, owner.word("w"));
    let distinct = BTreeSet::from_iter(found.iter().copied());
    assert!(distinct.len() == found.len() && distinct.is_superset(&acknowledged));
    assert!(store.check().unwrap().is_clean());
}
