//! A seeded history of changes, among which readers start, break off and resume their feeds.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::{Mirror, Owner, Sample, listing, put, replace};
use crate::{ChangePages, IfDeleted, Store};

const STEPS: usize = 90;
/// Eight bodies of this length fill a page.
const LARGE: usize = 136 << 10;

struct Model<'a> {
    store: &'a dyn Store,
    owner: &'a Owner,
    rng: ChaCha8Rng,
    /// What the inbox should have, in order.
    stored: Vec<Sample>,
    removed: Vec<Sample>,
}

/// Checks that a feed gives the store's state from any page's cursor, whatever has happened
/// since. The owner's inbox must be new. `upkeep` is called now and then, and may compact.
pub fn check_feed(store: &dyn Store, owner: &Owner, seed: u64, upkeep: &dyn Fn()) {
    let rng = ChaCha8Rng::seed_from_u64(seed);
    let mut model = Model { store, owner, rng, stored: Vec::new(), removed: Vec::new() };
    (0..6).for_each(|_| model.add());
    // A reader as it was after each page that any reader has had.
    let mut saved = vec![Mirror::new(owner.inbox())];
    let mut running: Option<(Mirror, ChangePages)> = None;
    for _ in 0..STEPS {
        match model.below(12) {
            0 => model.add(),
            1..=3 => model.replace(),
            4 => model.remove(),
            5 => model.put_again(),
            6 => upkeep(),
            7 => running = None,
            _ => {
                let (mut mirror, mut pages) = running.take().unwrap_or_else(|| {
                    let mirror = saved[model.below(saved.len())].clone();
                    let pages = store.changes(mirror.request()).unwrap();
                    (mirror, pages)
                });
                if let Some(page) = pages.next() {
                    mirror.apply(&page.unwrap());
                    saved.push(mirror.clone());
                    running = Some((mirror, pages));
                }
            }
        }
    }
    drop(running);
    let versions = listing(store, owner.inbox()).unwrap();
    for (n, mut mirror) in saved.into_iter().enumerate() {
        mirror.catch_up(store).unwrap();
        assert!(mirror.has(&model.stored), "seed {seed}, from page {n}");
        assert_eq!(mirror.versions(), versions, "seed {seed}, from page {n}");
    }
}

impl Model<'_> {
    fn add(&mut self) {
        let mut records = vec![self.owner.record(&[], LARGE), self.owner.record(&[], LARGE)];
        records.push(match self.below(3) {
            0 => self.owner.event(),
            1 => self.owner.state(9),
            _ => self.owner.record_with_text(&[], 9, 9),
        });
        put(self.store, &records).unwrap();
        self.stored.extend(records);
    }

    fn replace(&mut self) {
        for _ in 0..3 {
            let n = self.below(self.stored.len());
            let old = &self.stored[n];
            if !old.searchable().envelope.preamble.kind.is_note() {
                let new = self.owner.successor(old, &[], LARGE);
                replace(self.store, self.owner.inbox(), &[(old, &new)]).unwrap();
                self.stored[n] = new;
            }
        }
    }

    fn remove(&mut self) {
        let n = self.below(self.stored.len());
        let record = self.stored.remove(n);
        // Withdrawing removes a note of state, and leaves any other record to the deletion.
        self.store.withdraw(self.owner.inbox(), &[record.id]).unwrap();
        self.store.delete(self.owner.inbox(), &[record.id]).unwrap();
        self.removed.push(record);
    }

    fn put_again(&mut self) {
        if let Some(record) = self.removed.pop() {
            self.store.put(&mut &record.bytes[..], IfDeleted::Restore).unwrap();
            self.stored.push(record);
        }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }
}
