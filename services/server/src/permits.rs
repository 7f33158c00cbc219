//! A semaphore that never waits, and of whose permits no one holder can take too many.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) struct Permits<Holder> {
    total: usize,
    per_holder: usize,
    taken: Mutex<Taken<Holder>>,
}

struct Taken<Holder> {
    total: usize,
    by_holder: HashMap<Holder, usize>,
}

/// One of the permits, given back when dropped.
pub(crate) struct Permit<Holder: Eq + Hash> {
    permits: Arc<Permits<Holder>>,
    holder: Option<Holder>,
}

impl<Holder: Eq + Hash> Permits<Holder> {
    /// One holder can take `1 / divisor` of the total.
    pub(crate) fn new(total: usize, divisor: usize) -> Arc<Self> {
        let taken = Mutex::new(Taken { total: 0, by_holder: HashMap::new() });
        Arc::new(Self { total, per_holder: total.div_ceil(divisor), taken })
    }

    /// A permit, if one is free. With no holder named, only the total counts.
    pub(crate) fn take(self: &Arc<Self>, holder: Option<Holder>) -> Option<Permit<Holder>>
    where
        Holder: Clone,
    {
        let mut taken = self.lock();
        if taken.total == self.total {
            return None;
        }
        if let Some(holder) = &holder {
            let held = taken.by_holder.entry(holder.clone()).or_default();
            if *held == self.per_holder {
                return None;
            }
            *held += 1;
        }
        taken.total += 1;
        Some(Permit { permits: self.clone(), holder })
    }

    pub(crate) fn in_use(&self) -> usize {
        self.lock().total
    }

    fn lock(&self) -> MutexGuard<'_, Taken<Holder>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Holder: Eq + Hash> Drop for Permit<Holder> {
    fn drop(&mut self) {
        let mut taken = self.permits.lock();
        taken.total -= 1;
        let Some(holder) = self.holder.take() else { return };
        // A holder of nothing is forgotten, or the map would grow with every address ever seen.
        if let Some(held @ 2..) = taken.by_holder.remove(&holder) {
            taken.by_holder.insert(holder, held - 1);
        }
    }
}

#[test]
fn one_holder_leaves_room_for_others() {
    let permits = Permits::new(4, 2);
    let take = |holder| permits.take(Some(holder));
    let mut held = vec![take('a').unwrap(), take('a').unwrap()];
    assert!(take('a').is_none());
    held.extend([take('b').unwrap(), permits.take(None).unwrap()]);
    assert!(take('c').is_none());
    held.remove(0);
    assert!(take('a').is_some());
    drop(held);
    assert_eq!(permits.in_use(), 0);
    assert!(permits.lock().by_holder.is_empty());
}
