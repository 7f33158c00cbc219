//! A store of an application's own, which lets a test act just before and after each call.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use peks::{InboxId, Presence, RecordId, Store, StoreError};
use peks_local::LocalStore;
use peks_record::Envelope;
use peks_store::{ChangePages, Changes, IfDeleted, Pages, Replacement, Search, Summary};

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// What a store does beside its work, or in its place.
pub(crate) trait Conduct: Send + Sync + 'static {
    /// Is given a call's name before the call, and the name with `done ` in front after it.
    fn hook(&self, name: &str) -> Result<()>;

    fn summary(&self, store: &LocalStore, inbox: InboxId) -> Result<Summary> {
        store.summary(inbox)
    }

    fn search(&self, store: &LocalStore, search: Search) -> Result<Pages> {
        store.search(search)
    }

    fn changes(&self, store: &LocalStore, changes: Changes) -> Result<ChangePages> {
        store.changes(changes)
    }
}

impl<F: Fn(&str) -> Result<()> + Send + Sync + 'static> Conduct for F {
    fn hook(&self, name: &str) -> Result<()> {
        self(name)
    }
}

pub(crate) struct Spy<C> {
    store: LocalStore,
    pub(crate) conduct: C,
}

/// An honest store with a [hook](Conduct::hook).
pub(crate) fn spy(
    folder: &Path,
    hook: impl Fn(&str) -> Result<()> + Send + Sync + 'static,
) -> Arc<dyn Store> {
    Spy::new(folder, hook)
}

/// What a client sees of a server that was killed.
pub(crate) fn killed() -> StoreError {
    StoreError::Unavailable("killed".into())
}

impl<C: Conduct> Spy<C> {
    pub(crate) fn new(folder: &Path, conduct: C) -> Arc<Self> {
        Arc::new(Self { store: LocalStore::open(folder).unwrap(), conduct })
    }

    fn call<T>(&self, name: &str, call: impl FnOnce(&LocalStore) -> Result<T>) -> Result<T> {
        self.conduct.hook(name)?;
        let answer = call(&self.store)?;
        self.conduct.hook(&format!("done {name}"))?;
        Ok(answer)
    }
}

impl<C: Conduct> Store for Spy<C> {
    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>> {
        self.call("presence", |store| store.presence(inbox, ids))
    }

    fn put(&self, records: &mut (dyn Read + Send), if_deleted: IfDeleted) -> Result<Vec<Presence>> {
        self.call("put", |store| store.put(records, if_deleted))
    }

    fn summary(&self, inbox: InboxId) -> Result<Summary> {
        self.call("summary", |store| self.conduct.summary(store, inbox))
    }

    fn search(&self, search: Search) -> Result<Pages> {
        self.call("search", |store| self.conduct.search(store, search))
    }

    fn changes(&self, changes: Changes) -> Result<ChangePages> {
        self.call("changes", |store| self.conduct.changes(store, changes))
    }

    fn locate(&self, inbox: InboxId, ids: RangeInclusive<RecordId>) -> Result<Vec<Envelope>> {
        self.call("locate", |store| store.locate(inbox, ids))
    }

    fn body(&self, inbox: InboxId, id: RecordId) -> Result<Box<dyn Read + Send>> {
        self.call("body", |store| store.body(inbox, id))
    }

    fn text(&self, inbox: InboxId, id: RecordId) -> Result<Vec<u8>> {
        self.call("text", |store| store.text(inbox, id))
    }

    fn delete(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>> {
        self.call("delete", |store| store.delete(inbox, ids))
    }

    fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        records: &mut (dyn Read + Send),
    ) -> Result<Vec<Replacement>> {
        self.call("replace", |store| store.replace(inbox, expected, records))
    }

    fn withdraw(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>> {
        self.call("withdraw", |store| store.withdraw(inbox, ids))
    }
}
