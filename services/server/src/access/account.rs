//! Who pays for what a call adds: a sender's token, or the owner of an inbox.

use bytesize::ByteSize;
use peks_record::InboxId;

use super::{id_of, value};
use crate::{Error, Token, Tokens};

/// The keys of owners' accounts begin so. Each holds the bytes that its owner has added.
const OWNER: &str = "owner.";

/// A quota, and its use when it was read from the table.
#[derive(Clone)]
pub(crate) struct Account {
    /// Its key in the table.
    pub(super) key: String,
    pub(super) quota: u64,
    pub(super) used: u64,
    /// In bytes a second. An owner is not slowed down.
    pub(super) rate: Option<u64>,
}

impl Account {
    pub(crate) fn of_token(token: &Token) -> Self {
        Self {
            key: token.key.clone(),
            quota: token.allowance.quota,
            used: token.used,
            rate: Some(token.allowance.rate),
        }
    }

    pub(crate) fn of_owner(tokens: &Tokens, inbox: InboxId, quota: u64) -> Result<Self, Error> {
        let unread = Self { key: format!("{OWNER}{inbox}"), quota, used: 0, rate: None };
        unread.read_again(tokens)
    }

    /// The account as it is now. It fails if its token is no longer in force.
    pub(crate) fn read_again(&self, tokens: &Tokens) -> Result<Self, Error> {
        if !self.key.starts_with(OWNER) {
            return Ok(Self::of_token(&tokens.in_force(&self.key)?));
        }
        let used = tokens.0.get(&self.key)?.unwrap_or(0);
        Ok(Self { used, ..self.clone() })
    }

    /// The refusal of bytes that would pass the quota.
    pub(super) fn over_quota(&self) -> Error {
        let id = id_of(&self.key);
        let whose = if self.key.starts_with(OWNER) {
            format!("`limits.owner-quota` for inbox {id}")
        } else {
            format!("the quota of token {id}")
        };
        let quota = ByteSize(self.quota).display().si();
        // Worth a retry, so that a mail server keeps the mail until the quota is raised.
        Error::Unavailable(format!(
            "this would pass {whose}, {quota}; ask the server's operator to raise it"
        ))
    }
}

/// Adds to the use of the account that has this key.
pub(super) fn add_usage(tokens: &Tokens, key: &str, bytes: u64) -> Result<(), Error> {
    if !key.starts_with(OWNER) {
        return tokens.add_usage(key, bytes);
    }
    tokens.0.table.update(key, &|old| {
        let used: u64 = old.map_or(Ok(0), |old| value::decode(key, old))?;
        Ok(Some(value::encode(key, &used.saturating_add(bytes))))
    })
}
