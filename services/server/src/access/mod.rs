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
use peks_record::{os_rng, rand_core::Rng};
use zeroize::Zeroizing;

use self::table::Table;
use self::witness::Witnesses;
use crate::Error;
use crate::clock::Clock;

/// This key exists once a token has been issued.
const GUARDED: &str = "server.guarded";
/// How many digits of its hash name a token or a grant.
const ID_LEN: usize = 12;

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

/// A new bearer secret: the prefix, and 256 random bits.
fn new_secret(prefix: &str) -> Zeroizing<String> {
    let mut bytes = Zeroizing::new([0; 32]);
    os_rng().fill_bytes(&mut *bytes);
    [prefix, &Zeroizing::new(hex::encode(&bytes))].concat().into()
}

/// All that is kept of a secret. Looking this up tells nothing of the secret by its timing.
fn hash(secret: &str) -> String {
    hex::encode(blake3::derive_key("lattice-peks 1 bearer token", secret.as_bytes()))
}

/// The id in a key that ends in a hash.
fn id_of(key: &str) -> String {
    key.rsplit('.').next().unwrap_or(key).chars().take(ID_LEN).collect()
}
