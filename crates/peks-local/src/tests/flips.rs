//! Flips a bit in each kind of file of a store that was killed, and goes on using the store.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use peks_record::RecordId;
use peks_store::testing::{Owner, Sample, body, find, put};
use peks_store::{Error, Presence, Search, Store};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::sender::{Sender, replace};
use super::{LARGE, copy, files, flip, names_repair, new_store, open_on, owners};
use crate::LocalStore;
use crate::disk::RealDisk;

/// Each kind of file, by the end of its name, and how many bits to flip in it.
const KINDS: [(&str, usize); 10] = [
    ("catalogue.sqlite", 24),
    ("-wal", 20),
    ("-shm", 2),
    (".keywords", 8),
    (".payload", 6),
    (".labels", 6),
    (".body", 2),
    ("tombstones", 4),
    ("witness", 2),
    ("reserve", 1),
];

/// What an inbox should hold.
#[derive(Clone)]
struct Model<'a> {
    owner: &'a Owner,
    search: Search,
    records: Vec<Known>,
    notes: Vec<RecordId>,
    /// A record that is still to be put.
    spare: Sample,
}

#[derive(Clone)]
struct Known {
    sample: Sample,
    arrived: Timestamp,
    presence: Presence,
}

#[test]
fn after_any_flip_answers_are_right_or_errors_and_repair_recovers_all_that_is_intact() {
    let owners = Vec::from_iter(owners());
    let (folder, store) = new_store();
    let mut models = Vec::from_iter(owners.iter().map(Model::new));
    let mut old_witness = Vec::new();
    for round in 0..7 {
        for model in &mut models {
            let sample =
                model.owner.record(&["w", &round.to_string()], [9, 9, LARGE, 9, 9, 9, 9][round]);
            model.put(&store, sample).unwrap();
            if round == 1 || round == 5 {
                model.delete(&store, round - 1).unwrap();
            }
            if round == 0 || round == 4 {
                let note = model.owner.state(9);
                put(&store, [&note]).unwrap();
                model.notes.push(note.id);
            }
            if round == 1 || round == 6 {
                model.replace(&store, if round == 1 { 1 } else { 2 });
            }
        }
        // What came before is in the catalogue's own file, and what comes later in its journal.
        if round == 2 {
            store.compact().unwrap();
            old_witness = fs::read(store.0.folder.witness()).unwrap();
        }
    }
    let killed = copy(folder.path());

    let mut rng = ChaCha8Rng::seed_from_u64(13);
    let mut refusals = 0;
    for (kind, flips) in KINDS {
        for n in 0..flips {
            let folder = copy(killed.path());
            let (path, at) = choose_byte(folder.path(), kind, &mut rng);
            flip(&path, at, rng.next_u32() % 8);
            // A power cut also takes what was last written to the witness.
            if kind == "-wal" && n % 2 == 1 {
                fs::write(folder.path().join("witness"), &old_witness).unwrap();
            }
            let case = format!("byte {at} of {}", path.display());
            let mut models = models.clone();
            match open_on(folder.path(), Arc::new(RealDisk)) {
                Ok(store) => go_on(&store, &mut models, &case),
                Err(error) => {
                    assert!(names_repair(&error), "{case}: {error}");
                    refusals += 1;
                }
            }

            let check = LocalStore::repair(&folder).expect(&case).check;
            assert_eq!(check.faults, [""; 0], "{case}");
            let damaged = Vec::from_iter(check.damaged.iter().map(|damage| damage.id));
            let most_damaged = match kind {
                // A segment's records share a ciphertext, in a suite that has an index.
                ".keywords" => 3,
                ".payload" | ".body" => 1,
                _ => 0,
            };
            assert!(damaged.len() <= most_damaged, "{case}");
            let store = LocalStore::open(&folder).unwrap();
            for model in &models {
                let errors = model.verify(&store, &case);
                assert!(
                    errors.iter().all(|(id, _)| id.is_some_and(|id| damaged.contains(&id))),
                    "{case}: {errors:?}"
                );
            }
        }
    }
    assert!(refusals > 5, "the journal's commits were hardly ever lost");
}

/// A byte, in a file of some kind, that is not amid unused space.
fn choose_byte(folder: &Path, kind: &str, rng: &mut impl Rng) -> (PathBuf, usize) {
    let mut paths = files(folder);
    paths.retain(|path| {
        path.to_str().unwrap().ends_with(kind) && path.metadata().unwrap().len() > 0
    });
    let path = paths.swap_remove(rng.next_u32() as usize % paths.len());
    let bytes = fs::read(&path).unwrap();
    let mut places = std::iter::repeat_with(|| rng.next_u32() as usize % bytes.len());
    (path, places.find(|&at| bytes[at..].iter().take(3).any(|&byte| byte != 0)).unwrap())
}

/// Does what a server would. Any step may fail, and then changes nothing.
fn go_on(store: &LocalStore, models: &mut [Model<'_>], case: &str) {
    let errors: usize = models.iter().map(|model| model.verify(store, case).len()).sum();
    assert!(errors == 0 || !store.check().is_ok_and(|check| check.is_clean()), "{case}");
    for model in &mut *models {
        _ = model.put(store, model.spare.clone());
        _ = model.delete(store, 5);
        let aged = &mut model.records[3];
        let time = aged.arrived..aged.arrived + jiff::SignedDuration::from_nanos(1);
        // It goes on to the other inboxes, and may fail there.
        _ = store.expire(time);
        if store.presence(model.search.inbox, &[aged.sample.id]) == Ok(vec![Presence::Expired]) {
            aged.presence = Presence::Expired;
        }
    }
    _ = store.compact_due();
    _ = store.compact();
    models.iter().for_each(|model| drop(model.verify(store, case)));
}

impl<'a> Model<'a> {
    fn new(owner: &'a Owner) -> Self {
        Self {
            owner,
            search: owner.word("w"),
            records: Vec::new(),
            notes: Vec::new(),
            spare: owner.record(&["w"], 9),
        }
    }

    fn put(&mut self, store: &LocalStore, sample: Sample) -> Result<(), Error> {
        // This lies between the record's arrival and that of the one before, until the store says more.
        let mut arrived = Timestamp::now();
        put(store, [&sample])?;
        let inbox = sample.searchable().envelope.preamble.inbox;
        let since = Search { since: Some(arrived), ..Search::everything(inbox) };
        if let Some(hit) = find(store, since).ok().and_then(|mut found| found.hits.pop()) {
            arrived = hit.arrived;
        }
        self.records.push(Known { sample, arrived, presence: Presence::Stored });
        Ok(())
    }

    fn replace(&mut self, store: &LocalStore, n: usize) {
        let old = &mut self.records[n].sample;
        let new = Sender::to(self.owner).again(old, &["w"], old.sealed_body().len());
        replace(store, [(&*old, &new)]).unwrap();
        *old = new;
    }

    fn delete(&mut self, store: &LocalStore, n: usize) -> Result<(), Error> {
        store.delete(self.search.inbox, &[self.records[n].sample.id])?;
        self.records[n].presence = Presence::Deleted;
        Ok(())
    }

    /// Panics at a wrong answer, and gives the errors, each with the record that it is about.
    fn verify(&self, store: &LocalStore, case: &str) -> Vec<(Option<RecordId>, Error)> {
        let inbox = self.search.inbox;
        let mut errors = Vec::new();
        for since in [None, Some(self.records[5].arrived)] {
            match find(store, Search { since, ..self.search.clone() }) {
                Ok(found) => {
                    let stored = self.records.iter().filter(|r| r.presence == Presence::Stored);
                    let recent = stored.filter(|record| Some(record.arrived) >= since);
                    let mut right = Vec::from_iter(recent.map(|record| record.sample.id));
                    right.retain(|id| !found.damaged.contains(id));
                    assert_eq!(found.ids(), right, "{case}");
                    let first = &self.records[1];
                    let hit =
                        found.hits.iter().find(|hit| hit.envelope.preamble.id == first.sample.id);
                    assert!(hit.is_none_or(|hit| hit.arrived == first.arrived), "{case}");
                    let named = |&id| (Some(id), Error::Broken("named as damaged".into()));
                    errors.extend(found.damaged.iter().map(named));
                }
                Err(error) => errors.push((None, error)),
            }
        }
        match find(store, Search::notes(inbox)) {
            Ok(found) => {
                let intact = self.notes.iter().copied().filter(|id| !found.damaged.contains(id));
                assert_eq!(found.ids(), Vec::from_iter(intact), "{case}");
            }
            Err(error) => errors.push((None, error)),
        }
        for Known { sample, presence, .. } in &self.records {
            let id = sample.id;
            let is_stored = *presence == Presence::Stored;
            match store.presence(inbox, &[id]) {
                Ok(said) => assert_eq!(said, [*presence], "{case}"),
                Err(error) => errors.push((None, error)),
            }
            match store.locate(inbox, id..=id) {
                Ok(found) => assert_eq!(found.len(), usize::from(is_stored), "{case}"),
                Err(error) => errors.push((Some(id), error)),
            }
            match store.text(inbox, id) {
                Ok(text) => assert!(is_stored && text == sample.searchable().text, "{case}"),
                Err(Error::NotFound(_)) => assert!(!is_stored, "{case}"),
                Err(error) => errors.push((Some(id), error)),
            }
            match body(store, inbox, id) {
                Ok(body) => assert!(is_stored && body == sample.sealed_body(), "{case}"),
                Err(Error::NotFound(_)) => assert!(!is_stored, "{case}"),
                Err(error) => errors.push((Some(id), error)),
            }
        }
        errors
    }
}
