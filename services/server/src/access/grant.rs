//! Grants: searches that the server keeps, for gateways that hold no key.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_proto::{MAX_GRANT_LEN, bearer, field, v1};
use peks_record::InboxId;
use peks_store::Search;
use prost::Message;
use zeroize::Zeroizing;

use super::{Access, id_of};
use crate::Error;

const MAX_GRANTS: usize = 256;
const MAX_NOTE_LEN: usize = 16 << 10;

#[derive(Clone)]
pub(crate) struct Grants(pub(crate) Arc<Access>);

/// Where a grant is kept.
#[derive(Clone)]
pub(crate) struct GrantKey {
    pub(crate) inbox: InboxId,
    pub(crate) key: String,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Stored {
    /// In microseconds since 1970.
    created: i64,
    expires: i64,
    note: Vec<u8>,
    /// A `SearchRequest`.
    search: Vec<u8>,
}

impl Grants {
    pub(crate) fn create(
        &self,
        search: &Search,
        expires: Timestamp,
        note: Vec<u8>,
        chosen: Zeroizing<String>,
    ) -> Result<(v1::Grant, Zeroizing<String>), Error> {
        let now = Timestamp::now();
        let inbox = search.inbox;
        let search = v1::SearchRequest::from(search).encode_to_vec();
        let refuse = |why: String| Err(Error::Invalid(why));
        if expires <= now {
            return refuse(format!("a grant must end after the server's time, {now:.0}"));
        } else if self.0.clock.has_ended(expires) {
            return refuse(format!(
                "the server's clock was set back from a time after {expires:.0}; choose a later \
                 end, or ask its operator to run `peks-server confirm-clock`"
            ));
        } else if search.len() > MAX_GRANT_LEN {
            return refuse(
                "a grant's trapdoors take at most 900 KiB; use fewer words or months".into(),
            );
        } else if note.len() > MAX_NOTE_LEN {
            return refuse("a grant's note takes at most 16 KiB; use a shorter query".into());
        } else if self.keys(inbox)?.len() >= MAX_GRANTS {
            return refuse(format!("an inbox has at most {MAX_GRANTS} grants; revoke some"));
        }
        let secret = if chosen.is_empty() { bearer::new_for_grant(inbox) } else { chosen };
        let key = key_of(inbox, &secret);
        if bearer::inbox_of_grant(&secret) != Some(inbox) {
            return refuse("that token is not one for a grant in this inbox; leave it out".into());
        } else if self.read(&key)?.is_some() {
            return refuse("a grant has that token already; choose a new one".into());
        }
        let created = now.as_microsecond();
        let expires = expires.as_microsecond();
        let stored = Stored { created, expires, note, search };
        self.0.set(&key, &stored)?;
        Ok((stored.describe(&key), secret))
    }

    /// Those in force, oldest first.
    pub(crate) fn list(&self, inbox: InboxId) -> Result<Vec<v1::Grant>, Error> {
        let mut grants = Vec::new();
        for key in self.keys(inbox)? {
            grants.extend(self.read(&key)?.map(|stored| (stored.created, stored.describe(&key))));
        }
        grants.sort_by_key(|(created, _)| *created);
        Ok(grants.into_iter().map(|(_, grant)| grant).collect())
    }

    pub(crate) fn revoke(&self, inbox: InboxId, id: &str) -> Result<bool, Error> {
        let key = self.keys(inbox)?.into_iter().find(|key| id_of(key).eq_ignore_ascii_case(id));
        key.map_or(Ok(false), |key| self.0.remove(&key).map(|()| true))
    }

    /// Erases the trapdoors of the grants that have surely ended. A damaged one is left, and fails
    /// the call once the others are done.
    pub(crate) fn erase_expired(&self) -> Result<(), Error> {
        let mut outcome = Ok(());
        for key in self.0.table.keys("grant")? {
            match self.0.get::<Stored>(&key) {
                Ok(Some(stored)) if self.0.clock.has_surely_passed(moment(stored.expires)) => {
                    self.0.remove(&key)?;
                }
                Ok(_) => {}
                Err(damage @ Error::Broken(_)) => outcome = Err(damage),
                Err(error) => return Err(error),
            }
        }
        outcome
    }

    /// The grant of a secret, if it is in force.
    pub(crate) fn verify(&self, secret: &str) -> Result<GrantKey, Error> {
        let inbox = bearer::inbox_of_grant(secret).ok_or_else(ended)?;
        let grant = GrantKey { inbox, key: key_of(inbox, secret) };
        self.check(&grant).map(|()| grant)
    }

    /// Refuses a grant that is no longer in force.
    pub(crate) fn check(&self, grant: &GrantKey) -> Result<(), Error> {
        self.read(&grant.key)?.map(drop).ok_or_else(ended)
    }

    /// The granted search. Whatever cursor its holder makes up, it sees nothing of the time before.
    pub(crate) fn search(&self, grant: &GrantKey) -> Result<Search, Error> {
        let stored = self.read(&grant.key)?.ok_or_else(ended)?;
        let message = v1::SearchRequest::decode(&stored.search[..]);
        let damaged = |_| Error::Broken("the grant is damaged; have it made again".into());
        let mut search = Search::try_from(message.map_err(damaged)?)?;
        search.since.get_or_insert(moment(stored.created));
        search.bodies = false;
        search.follow = true;
        Ok(search)
    }

    fn keys(&self, inbox: InboxId) -> Result<Vec<String>, Error> {
        self.0.table.keys(&format!("grant.{inbox}"))
    }

    /// `None` also if it has expired.
    fn read(&self, key: &str) -> Result<Option<Stored>, Error> {
        let stored: Option<Stored> = self.0.get(key)?;
        Ok(stored.filter(|stored| !self.0.clock.has_ended(moment(stored.expires))))
    }
}

impl Stored {
    fn describe(self, key: &str) -> v1::Grant {
        let [created, expires] =
            [self.created, self.expires].map(|time| Some(field::from_moment(moment(time))));
        v1::Grant { id: id_of(key), created, expires, note: self.note }
    }
}

fn key_of(inbox: InboxId, secret: &str) -> String {
    format!("grant.{inbox}.{}", bearer::hash(secret))
}

fn moment(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or(Timestamp::MIN)
}

fn ended() -> Error {
    let why = "the grant has expired, was revoked, or is not from this server; ask for another";
    Error::Denied(why.into())
}
