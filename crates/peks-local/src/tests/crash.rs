//! Fails each step of a seeded history of puts, replacements, deletions, withdrawals and
//! compactions, and compares what is left with a model. A commit of the catalogue counts as one step.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use peks_store::testing::{Mirror, Owner, Sample, ids};
use peks_store::{Error, IfDeleted, Presence, Search, Store};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use tempfile::TempDir;

use super::faulty_disk::{Failure, FaultyDisk};
use super::sender::{Sender, replace};
use super::{LARGE, SMALL, copy, data_files, hits, lose_catalogue, scratch};
use crate::LocalStore;
use crate::folder::Folder;
use crate::ledger::{Frame, Label};

/// What is done to records, which are known by their positions in a list.
#[derive(Debug)]
enum Action {
    Put(Vec<usize>, IfDeleted),
    /// Each pair is the old record and the new one.
    Replace(Vec<(usize, usize)>),
    Delete(Vec<usize>),
    /// These are notes of state, or ids that were never put.
    Withdraw(Vec<usize>),
    Compact,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Model {
    stored: Vec<usize>,
    /// Each id is known by the first record that has it.
    deleted: BTreeSet<usize>,
}

/// The records from this position on replace those that [`REPLACED`] lists.
const FIRST_REPLACEMENT: usize = 12;
const REPLACED: [usize; 4] = [0, 6, 3, 3];

/// The first record that has the id of record `n`.
fn original(n: usize) -> usize {
    n.checked_sub(FIRST_REPLACEMENT).map_or(n, |index| REPLACED[index])
}

struct Trial {
    owner: Owner,
    search: Search,
    records: Vec<Sample>,
    history: Vec<Action>,
    rng: ChaCha8Rng,
    /// A store's folder, and the model of it, after each action.
    stages: Vec<(TempDir, Model)>,
    /// A reader of the feed who is up to date, at each stage.
    mirrors: Vec<Mirror>,
}

#[test]
fn no_failure_loses_doubles_or_tears_a_record() {
    let mut trial = Trial::new(7);
    let mut failures = 0;
    for n in 0..trial.history.len() {
        for step in 0..trial.advance(n) {
            for failure in [Failure::Full, Failure::PowerCut, Failure::PowerCutAfter] {
                trial.fail(n, step, failure);
            }
            failures += 1;
        }
    }
    assert!(failures > 100, "only {failures} steps were failed");
}

impl Trial {
    fn new(seed: u64) -> Self {
        use {Action::*, IfDeleted::*};
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let owner = Owner::quick();
        let len = |n| if n % 4 == 2 { LARGE } else { rng.next_u32() as usize % 900 };
        let mut records = Vec::from_iter((0..8).map(len).map(|len| owner.record(&["w"], len)));
        let sender = Sender::to(&owner);
        records.extend([
            owner.state(9),
            owner.event(),
            owner.record_with_text(&["w"], 9, 700),
            owner.state(9),
        ]);
        for (old, len) in REPLACED.into_iter().zip([LARGE, LARGE, 9, 9]) {
            records.push(sender.again(&records[old], &["w"], len));
        }
        let history = vec![
            Withdraw(vec![11]),
            Put(vec![0], Skip),
            Put(vec![1, 2, 0, 3, 4], Skip),
            Delete(vec![1, 2]),
            Compact,
            Put(vec![1, 5, 6, 8, 9, 10, 11], Skip),
            Replace(vec![(6, 13), (0, 12), (3, 14)]),
            Replace(vec![(14, 15)]),
            Withdraw(vec![8, 7]),
            Compact,
            Delete(vec![0, 4, 5, 6]),
            Put(vec![2, 7], Restore),
            Compact,
        ];
        let folder = scratch();
        LocalStore::open(&folder).unwrap();
        let stages = vec![(folder, Model::default())];
        let mirrors = vec![Mirror::new(owner.inbox())];
        Self { search: owner.word("w"), owner, records, history, rng, stages, mirrors }
    }

    /// Does action `n` with no failure but a power cut just after it, and counts its steps.
    fn advance(&mut self, n: usize) -> usize {
        let folder = copy(self.stages[n].0.path());
        let (store, disk) = open(&folder, None);
        self.act(&store, n).unwrap();
        drop(store);
        disk.lose_power(None);
        let model = self.stages[n].1.after(&self.history[n]);
        let store = open(&folder, None).0;
        assert_eq!(self.observe(&store), model, "{:?}", self.history[n]);
        if matches!(self.history[n], Action::Compact) {
            assert_eq!(store.compact().unwrap().freed_bytes, 0, "deleted bytes came back");
        }
        // The labels and tombstones alone say the same.
        let rebuilt = copy(folder.path());
        lose_catalogue(rebuilt.path());
        assert!(LocalStore::repair(&rebuilt).unwrap().check.is_clean());
        assert_eq!(self.observe(&open(&rebuilt, None).0), model, "{:?}", self.history[n]);
        self.mirrors.push(self.caught_up(&self.mirrors[n], &store, &model));
        self.stages.push((folder, model));
        disk.steps()
    }

    fn fail(&mut self, n: usize, step: usize, failure: Failure) {
        let case = format!("{failure:?} at step {step} of {:?}", self.history[n]);
        let [before, after] = [n, n + 1].map(|n| self.stages[n].1.clone());
        let folder = copy(self.stages[n].0.path());
        let old_witness = fs::read(folder.path().join("witness")).unwrap_or_default();
        let (store, disk) = open(&folder, Some((step, failure)));
        let mut outcome = self.act(&store, n);
        assert!(matches!(outcome, Ok(()) | Err(Error::Unavailable(_))), "{case}: {outcome:?}");
        if failure == Failure::Full {
            // The same process must recover, and what it then acknowledges must be durable.
            outcome = outcome.or_else(|_| self.act(&store, n));
            assert_eq!(outcome, Ok(()), "{case}");
        }
        drop(store);
        disk.lose_power((failure != Failure::PowerCutAfter).then_some(&mut self.rng));
        // The witness is never synced.
        if self.rng.next_u32() & 1 == 1 {
            fs::write(folder.path().join("witness"), old_witness).unwrap();
        }

        let store = open(&folder, None).0;
        let left = self.observe(&store);
        let mut beginnings = self.history[n].beginnings().into_iter().map(|a| before.after(&a));
        let is_begun = outcome.is_err() && beginnings.any(|model| model == left);
        assert!(left == after || is_begun, "{case}: {left:?}");
        let mirror = self.caught_up(&self.mirrors[n], &store, &left);
        assert!(store.0.folder.files_aside().unwrap().is_empty(), "{case}");
        if failure == Failure::PowerCut {
            assert!(store.check().unwrap().is_clean(), "{case}");
        }
        self.act(&store, n).unwrap();
        store.compact().unwrap();
        assert_eq!(self.observe(&store), after, "{case}, then again");
        self.caught_up(&mirror, &store, &after);
        let mut files = data_files(&folder);
        files.retain(|path| path.parent() != Some(folder.path()));
        let on_disk: u64 = files.iter().map(|f| f.metadata().unwrap().len()).sum();
        let live: usize =
            after.stored.iter().map(|&n| self.records[n].bytes.len() + 64 + Label::LEN).sum();
        assert!(on_disk <= live as u64, "{case}: compaction left something behind");
    }

    fn act(&self, store: &LocalStore, n: usize) -> Result<(), Error> {
        let chosen =
            |positions: &[usize]| Vec::from_iter(positions.iter().map(|&n| &self.records[n]));
        match &self.history[n] {
            Action::Put(positions, if_deleted) => {
                let bytes =
                    Vec::from_iter(chosen(positions).iter().map(|record| &record.bytes[..]));
                store.put(&mut &bytes.concat()[..], *if_deleted).map(drop)
            }
            Action::Delete(positions) => {
                store.delete(self.owner.inbox(), &ids(chosen(positions))).map(drop)
            }
            Action::Replace(pairs) => {
                let pairs =
                    pairs.iter().map(|&(old, new)| (&self.records[old], &self.records[new]));
                replace(store, pairs).map(drop)
            }
            Action::Withdraw(positions) => {
                store.withdraw(self.owner.inbox(), &ids(chosen(positions))).map(drop)
            }
            Action::Compact => store.compact().map(drop),
        }
    }

    /// A reader after the feed has led it to what the store should hold.
    fn caught_up(&self, mirror: &Mirror, store: &LocalStore, model: &Model) -> Mirror {
        let mut mirror = mirror.clone();
        mirror.catch_up(store).unwrap();
        assert!(mirror.has(model.stored.iter().map(|&n| &self.records[n])), "{model:?}");
        mirror
    }

    /// What a store holds, having made sure that all its ways of saying so agree.
    fn observe(&self, store: &LocalStore) -> Model {
        let mut model = Model::default();
        for record in store.export(self.owner.inbox()).unwrap() {
            let mut bytes = Vec::new();
            record.unwrap().write_to(&mut bytes).unwrap();
            model.stored.push(self.records.iter().position(|known| known.bytes == bytes).unwrap());
        }
        let all = model.stored.iter().map(|&n| &self.records[n]);
        let (notes, documents): (Vec<_>, Vec<_>) =
            all.partition(|record| record.searchable().envelope.preamble.kind.is_note());
        let stored = ids(documents);
        assert_eq!(hits(store, self.search.clone()), stored);
        assert_eq!(hits(store, Search::notes(self.owner.inbox())), ids(notes));
        assert_eq!(store.summary(self.owner.inbox()).unwrap().records, stored.len() as u64);
        let presences =
            store.presence(self.owner.inbox(), &ids(&self.records[..FIRST_REPLACEMENT])).unwrap();
        for (n, presence) in presences.into_iter().enumerate() {
            assert_eq!(
                presence == Presence::Stored,
                model.stored.iter().any(|&other| original(other) == n)
            );
            model.deleted.extend((presence == Presence::Deleted).then_some(n));
        }
        model
    }
}

impl Action {
    /// What may take effect of an action that failed: its first few records, or none.
    fn beginnings(&self) -> Vec<Self> {
        match self {
            Self::Put(all, if_deleted) => {
                (0..all.len()).map(|len| Self::Put(all[..len].to_vec(), *if_deleted)).collect()
            }
            Self::Delete(all) => {
                (0..all.len()).map(|len| Self::Delete(all[..len].to_vec())).collect()
            }
            Self::Replace(all) => {
                (0..all.len()).map(|len| Self::Replace(all[..len].to_vec())).collect()
            }
            Self::Withdraw(all) => {
                (0..all.len()).map(|len| Self::Withdraw(all[..len].to_vec())).collect()
            }
            Self::Compact => Vec::new(),
        }
    }
}

impl Model {
    fn after(&self, action: &Action) -> Self {
        let Self { mut stored, mut deleted } = self.clone();
        match action {
            Action::Put(positions, if_deleted) => {
                for n in positions {
                    if *if_deleted == IfDeleted::Restore {
                        deleted.remove(n);
                    }
                    if !stored.contains(n) && !deleted.contains(n) {
                        stored.push(*n);
                    }
                }
            }
            Action::Delete(positions) => {
                let gone = stored.extract_if(.., |n| positions.contains(&original(*n)));
                deleted.extend(gone.map(original));
            }
            Action::Replace(pairs) => {
                for &(old, new) in pairs {
                    *stored.iter_mut().find(|n| **n == old).unwrap() = new;
                }
            }
            Action::Withdraw(positions) => {
                stored.retain(|n| !positions.contains(n));
                deleted.extend(positions);
            }
            Action::Compact => {}
        }
        Self { stored, deleted }
    }
}

fn open(folder: &TempDir, plan: Option<(usize, Failure)>) -> (LocalStore, Arc<FaultyDisk>) {
    let disk = Arc::new(FaultyDisk::new(data_files(folder), plan));
    let folder = Folder::new(folder.path(), disk.clone()).unwrap();
    (LocalStore::open_in(folder, SMALL).unwrap(), disk)
}
