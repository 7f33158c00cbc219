//! A store that notes what its server is asked, so that the demo can show it.

use std::io::Read;
use std::mem;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use peks_client::Client;
use peks_record::{Envelope, InboxId, RecordId};
use peks_store::{
    ChangePages, Changes, Error, IfDeleted, Page, Pages, Presence, Replacement, Search, Store,
    Summary,
};

use crate::terminal::counted;

pub(super) struct Observed {
    client: Client,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    feeds: u64,
    trapdoors: u64,
    /// The records that searches have returned.
    candidates: u64,
    /// The requests that name a record.
    fetches: u64,
}

impl Observed {
    pub(super) fn new(client: Client) -> Self {
        Self { client, seen: Arc::default() }
    }

    /// What the server has seen since this was last called.
    pub(super) fn take_account(&self) -> String {
        let Seen { feeds, trapdoors, candidates, fetches } = mem::take(&mut *seen(&self.seen));
        let mut account = Vec::new();
        if feeds > 0 {
            account.push(format!("{} for what is new", counted(feeds, "request")));
        }
        if trapdoors > 0 {
            let matched = counted(candidates, "record");
            account.push(format!(
                "{}, and the {matched} that matched",
                counted(trapdoors, "trapdoor")
            ));
        } else if candidates > 0 {
            account.push(format!("a download of {}", counted(candidates, "record")));
        }
        if fetches > 0 {
            account.push(format!("{} for one record", counted(fetches, "request")));
        }
        account.join("; ")
    }

    fn fetching(&self) -> &Client {
        seen(&self.seen).fetches += 1;
        &self.client
    }
}

fn seen(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store for Observed {
    fn search(&self, search: Search) -> Result<Pages, Error> {
        seen(&self.seen).trapdoors += search.trapdoors.iter().flatten().count() as u64;
        let shared = self.seen.clone();
        let count = move |page: &Result<Page, Error>| {
            seen(&shared).candidates += page.as_ref().map_or(0, |page| page.hits.len() as u64);
        };
        Ok(Box::new(self.client.search(search)?.inspect(count)))
    }

    fn changes(&self, changes: Changes) -> Result<ChangePages, Error> {
        seen(&self.seen).feeds += 1;
        self.client.changes(changes)
    }

    fn locate(
        &self,
        inbox: InboxId,
        ids: RangeInclusive<RecordId>,
    ) -> Result<Vec<Envelope>, Error> {
        self.fetching().locate(inbox, ids)
    }

    fn body(&self, inbox: InboxId, id: RecordId) -> Result<Box<dyn Read + Send>, Error> {
        self.fetching().body(inbox, id)
    }

    fn text(&self, inbox: InboxId, id: RecordId) -> Result<Vec<u8>, Error> {
        self.fetching().text(inbox, id)
    }

    fn presence(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.fetching().presence(inbox, ids)
    }

    fn summary(&self, inbox: InboxId) -> Result<Summary, Error> {
        self.client.summary(inbox)
    }

    fn put(
        &self,
        records: &mut (dyn Read + Send),
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>, Error> {
        self.client.put(records, if_deleted)
    }

    fn delete(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.client.delete(inbox, ids)
    }

    fn replace(
        &self,
        inbox: InboxId,
        expected: &[[u8; 32]],
        records: &mut (dyn Read + Send),
    ) -> Result<Vec<Replacement>, Error> {
        self.client.replace(inbox, expected, records)
    }

    fn withdraw(&self, inbox: InboxId, ids: &[RecordId]) -> Result<Vec<Presence>, Error> {
        self.client.withdraw(inbox, ids)
    }
}
