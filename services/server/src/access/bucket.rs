//! What an operator does to the table of a cluster, which is a bucket of NATS.

use super::{Access, token, value};
use crate::Error;

const KINDS: [&str; 5] = ["server", "inbox", "token", "grant", "owner"];

impl Access {
    /// Copies every token and grant once. One that was copied before may since have been revoked.
    pub(crate) fn import(&self, from: &Self) -> Result<(), Error> {
        for key in from.all_keys()? {
            let mark = format!("imported.{key}");
            if self.table.get(&mark)?.is_some() {
                continue;
            }
            let mut bytes = from.table.get(&key)?;
            // The witness stays behind, so the value must say what it says.
            if key.starts_with("token.") && from.witnesses.has(&token::revocation_of(&key))? {
                let revoke = |stored| token::Stored { revoked: true, ..stored };
                bytes = from.get(&key)?.map(|stored| value::encode(&key, &revoke(stored)));
            }
            self.table.update(&key, &|old| Ok(old.map(Vec::from).or(bytes.clone())))?;
            self.set(&mark, &())?;
        }
        Ok(())
    }

    /// What is wrong with each value that cannot be verified.
    pub(crate) fn faults(&self) -> Result<Vec<String>, Error> {
        let fault = |key: &String| format!("{} is damaged in the bucket", value::describe(key));
        Ok(self.damaged_keys()?.iter().map(fault).collect())
    }

    /// Removes the tokens and grants that cannot be verified, and writes the other facts anew.
    pub(crate) fn mend(&self) -> Result<Vec<String>, Error> {
        let mut notes = Vec::new();
        let mut facts = self.witnesses.list()?;
        for key in self.damaged_keys()? {
            if is_mark(&key) {
                facts.push(key);
            } else {
                self.remove(&key)?;
                let next =
                    if key.starts_with("owner.") { "starts at 0" } else { "must be made anew" };
                notes.push(format!("{} is removed, and {next}", value::describe(&key)));
            }
        }
        facts.iter().filter(|fact| is_mark(fact)).try_for_each(|key| self.set(key, &()))?;
        Ok(notes)
    }

    fn damaged_keys(&self) -> Result<Vec<String>, Error> {
        let mut damaged = Vec::new();
        for key in self.all_keys()? {
            let Some(bytes) = self.table.get(&key)? else { continue };
            if value::fields(&key, &bytes).is_none() && value::upgrade(&key, &bytes).is_none() {
                damaged.push(key);
            }
        }
        Ok(damaged)
    }

    fn all_keys(&self) -> Result<Vec<String>, Error> {
        let keys: Result<Vec<_>, _> = KINDS.iter().map(|kind| self.table.keys(kind)).collect();
        Ok(keys?.concat())
    }
}

/// Whether a key says all by being there.
fn is_mark(key: &str) -> bool {
    key.starts_with("server.") || key.starts_with("inbox.")
}
