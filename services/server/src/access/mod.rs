//! Who may do what: senders' tokens and gateways' grants, in a table of keys and values.

pub(crate) mod account;
#[cfg(feature = "cluster")]
mod bucket;
mod contents;
pub(crate) mod grant;
pub(crate) mod meter;
pub(crate) mod repair;
pub(crate) mod sqlite;
pub(crate) mod table;
pub(crate) mod token;
mod value;
pub(crate) mod witness;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_proto::bearer;

use self::table::Table;
use self::witness::Witnesses;
use crate::Error;
use crate::clock::Clock;

/// This key exists once a token has been issued.
const GUARDED: &str = "server.guarded";

/// All that a decision on access rests on.
pub(crate) struct Access {
    pub(crate) table: Box<dyn Table>,
    pub(crate) witnesses: Witnesses,
    pub(crate) clock: Clock,
}

impl Access {
    /// Gives a witness to each fact of the table that lacks one.
    pub(crate) fn witness_all(&self) -> Result<(), Error> {
        self.witnesses.add(&self.facts()?)
    }

    /// Fails if a fact of the table has no witness.
    pub(crate) fn check_witnesses(&self) -> Result<(), Error> {
        for fact in self.facts()? {
            if !self.witnesses.has(&fact)? {
                let why = format!("witnesses/{fact} is missing; run `peks-server repair`");
                return Err(Error::Broken(why));
            }
        }
        Ok(())
    }

    fn facts(&self) -> Result<Vec<String>, Error> {
        let mut facts = [self.table.keys("server")?, self.table.keys("inbox")?].concat();
        for key in self.table.keys("token")? {
            let is_revoked = self.get(&key)?.is_some_and(|token: token::Stored| token.revoked);
            facts.extend(is_revoked.then(|| token::revocation_of(&key)));
        }
        Ok(facts)
    }

    fn get<T: BorshDeserialize>(&self, key: &str) -> Result<Option<T>, Error> {
        self.table.get(key)?.map(|bytes| value::decode(key, &bytes)).transpose()
    }

    fn set(&self, key: &str, value: &impl BorshSerialize) -> Result<(), Error> {
        self.table.update(key, &|_| Ok(Some(value::encode(key, value))))
    }

    fn remove(&self, key: &str) -> Result<(), Error> {
        self.table.update(key, &|_| Ok(None))
    }
}

/// The id in a key that ends in a hash.
fn id_of(key: &str) -> String {
    key.rsplit('.').next().unwrap_or(key).chars().take(bearer::ID_LEN).collect()
}
