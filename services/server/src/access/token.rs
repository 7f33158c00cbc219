//! Senders' tokens.

use std::fmt;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_proto::bearer;
use peks_record::InboxId;
use zeroize::Zeroizing;

use super::{Access, GUARDED, id_of, value};
use crate::Error;

/// The slowest rate at which a client does not take its server for dead.
const MIN_RATE: u64 = 16_000;

/// A server's tokens. Changes take effect at once, also on uploads that are under way.
#[derive(Clone)]
pub struct Tokens(pub(crate) Arc<Access>);

/// How much a token may add.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Allowance {
    /// Bytes of records, over its whole life.
    pub quota: u64,
    /// Bytes a second. Faster uploads are slowed down.
    pub rate: u64,
}

/// What the server knows of a token.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Token {
    /// Names it to the operator. It is no secret.
    pub id: String,
    /// The operator's note on who holds it.
    pub label: String,
    /// Where it may add records.
    pub inboxes: Vec<InboxId>,
    /// How much it may add.
    pub allowance: Allowance,
    /// The bytes that it has added.
    pub used: u64,
    /// When it ends by itself.
    pub expires: Option<Timestamp>,
    /// Whether it has reached that end, also if the clock has since been set back.
    pub expired: bool,
    /// Whether it was revoked.
    pub revoked: bool,
    pub(crate) key: String,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Stored {
    pub(super) label: String,
    pub(super) inboxes: Vec<[u8; InboxId::LEN]>,
    pub(super) allowance: Allowance,
    pub(super) used: u64,
    pub(super) expires: Option<i64>,
    pub(super) revoked: bool,
}

impl Allowance {
    /// A quota in bytes, and a rate in bytes a second.
    pub fn new(quota: u64, rate: u64) -> Result<Self, Error> {
        if rate < MIN_RATE {
            return Err(Error::Invalid("a rate is at least 16 kB a second; raise it".into()));
        }
        Ok(Self { quota, rate })
    }
}

impl Default for Allowance {
    /// 100 GB, at 50 MB a second.
    fn default() -> Self {
        Self { quota: 100_000_000_000, rate: 50_000_000 }
    }
}

impl Tokens {
    /// Makes a token, and gives its id and its secret, which cannot be had again.
    ///
    /// From the first one on, every sender needs a token, on loopback too.
    pub fn issue(
        &self,
        label: &str,
        inboxes: &[InboxId],
        allowance: Allowance,
        expires: Option<Timestamp>,
    ) -> Result<(String, Zeroizing<String>), Error> {
        let secret = bearer::new("peks-token-");
        let key = key_of(&secret);
        let stored = Stored {
            label: label.to_owned(),
            inboxes: inboxes.iter().map(|inbox| *inbox.as_bytes()).collect(),
            allowance,
            used: 0,
            expires: expires.map(Timestamp::as_second),
            revoked: false,
        };
        let marks = inboxes.iter().map(|inbox| format!("inbox.{inbox}"));
        let marks = Vec::from_iter(marks.chain([GUARDED.into()]));
        self.0.witnesses.add(&marks)?;
        marks.iter().try_for_each(|mark| self.0.set(mark, &()))?;
        self.0.set(&key, &stored)?;
        Ok((id_of(&key), secret))
    }

    /// Every token that was ever issued, by label.
    pub fn list(&self) -> Result<Vec<Token>, Error> {
        let keys = self.0.table.keys("token")?;
        let tokens = keys.iter().filter_map(|key| self.read(key).transpose());
        let mut tokens = tokens.collect::<Result<Vec<_>, _>>()?;
        tokens.sort_by(|a, b| (&a.label, &a.id).cmp(&(&b.label, &b.id)));
        Ok(tokens)
    }

    /// The token with this id.
    pub fn get(&self, id: &str) -> Result<Token, Error> {
        let found = self.list()?.into_iter().find(|token| token.id.eq_ignore_ascii_case(id));
        let unknown = "no token has that id; `peks-server token list` shows them";
        found.ok_or_else(|| Error::Invalid(unknown.into()))
    }

    /// Ends a token for good.
    pub fn revoke(&self, id: &str) -> Result<(), Error> {
        let key = self.get(id)?.key;
        // Either ends the token, so neither waits for the other's success.
        let witnessed = self.0.witnesses.add(&[revocation_of(&key)]);
        self.change(&key, |stored| stored.revoked = true).and(witnessed)
    }

    /// Gives a token another quota and rate.
    pub fn allow(&self, id: &str, allowance: Allowance) -> Result<(), Error> {
        self.change(&self.get(id)?.key, |stored| stored.allowance = allowance)
    }

    /// Whether any token was ever issued.
    pub(crate) fn any(&self) -> Result<bool, Error> {
        if self.0.witnesses.has(GUARDED)? {
            return Ok(true);
        }
        let is_guarded = self.0.get::<()>(GUARDED)?.is_some();
        if is_guarded {
            // Another node issued it. If no witness can be written now, the next call tries again.
            let _: Result<(), Error> = self.0.witnesses.add(&[GUARDED.into()]);
        }
        Ok(is_guarded)
    }

    /// Whether any token ever named this inbox.
    pub(crate) fn name(&self, inbox: InboxId) -> Result<bool, Error> {
        Ok(self.0.get::<()>(&format!("inbox.{inbox}"))?.is_some())
    }

    /// The token of a secret, if it is in force.
    pub(crate) fn verify(&self, secret: &str) -> Result<Token, Error> {
        self.in_force(&key_of(secret))
    }

    pub(super) fn in_force(&self, key: &str) -> Result<Token, Error> {
        let why = match self.read(key)? {
            None => "is not a sender's token of this server",
            Some(token) if token.revoked => "was revoked",
            Some(token) if token.expired => "has expired",
            Some(token) => return Ok(token),
        };
        Err(Error::Denied(format!("the token {why}; ask the server's operator for another")))
    }

    pub(super) fn add_usage(&self, key: &str, bytes: u64) -> Result<(), Error> {
        self.change(key, |stored| stored.used = stored.used.saturating_add(bytes))
    }

    fn read(&self, key: &str) -> Result<Option<Token>, Error> {
        let Some(stored) = self.0.get::<Stored>(key)? else { return Ok(None) };
        let moment = |end| Timestamp::from_second(end).unwrap_or(Timestamp::MIN);
        let expires = stored.expires.map(moment);
        Ok(Some(Token {
            id: id_of(key),
            label: stored.label,
            inboxes: stored.inboxes.into_iter().map(InboxId::from_bytes).collect(),
            allowance: stored.allowance,
            used: stored.used,
            expires,
            expired: expires.is_some_and(|end| self.0.clock.has_ended(end)),
            revoked: stored.revoked || self.0.witnesses.has(&revocation_of(key))?,
            key: key.to_owned(),
        }))
    }

    fn change(&self, key: &str, change: impl Fn(&mut Stored)) -> Result<(), Error> {
        self.0.table.update(key, &|bytes| {
            let Some(bytes) = bytes else { return Ok(None) };
            let mut stored = value::decode(key, bytes)?;
            change(&mut stored);
            Ok(Some(value::encode(key, &stored)))
        })
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

/// The fact that the token with this key is revoked.
pub(super) fn revocation_of(key: &str) -> String {
    format!("revoked.{key}")
}

fn key_of(secret: &str) -> String {
    format!("token.{}", bearer::hash(secret))
}
