//! A store of an application's own, which lets a test act just before and after each call.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use peks::{InboxId, Presence, RecordId, Store, StoreError};
use peks_local::LocalStore;
use peks_record::Envelope;
use peks_store::{ChangePages, Changes, IfDeleted, Pages, Replacement, Search, Summary};

type Result<T> = std::result::Result<T, StoreError>;

/// The hook is given a call's name before the call, and the name with `done ` in front after it.
pub(crate) struct Spy<F> {
    store: LocalStore,
    hook: F,
}

pub(crate) fn spy(
    folder: &Path,
    hook: impl Fn(&str) -> Result<()> + Send + Sync + 'static,
) -> Arc<dyn Store> {
    Arc::new(Spy { store: LocalStore::open(folder).unwrap(), hook })
}

/// What a client sees of a server that was killed.
pub(crate) fn killed() -> StoreError {
    StoreError::Unavailable("killed".into())
}

impl<F: Fn(&str) -> Result<()>> Spy<F> {
    fn call<T>(&self, name: &str, call: impl FnOnce(&LocalStore) -> Result<T>) -> Result<T> {
        (self.hook)(name)?;
        let answer = call(&self.store)?;
        (self.hook)(&format!("done {name}"))?;
        Ok(answer)
    }
}

impl<F: Fn(&str) -> Result<()> + Send + Sync> Store for Spy<F> {
    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>> {
        self.call("presence", |store| store.presence(inbox, ids))
    }

    fn put(&self, records: &mut (dyn Read + Send), if_deleted: IfDeleted) -> Result<Vec<Presence>> {
        self.call("put", |store| store.put(records, if_deleted))
    }

    fn summary(&self, inbox: InboxId) -> Result<Summary> {
        self.call("summary", |store| store.summary(inbox))
    }

    fn search(&self, search: Search) -> Result<Pages> {
        self.call("search", |store| store.search(search))
    }

    fn changes(&self, changes: Changes) -> Result<ChangePages> {
        self.call("changes", |store| store.changes(changes))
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
