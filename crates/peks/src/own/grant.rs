//! Letting a gateway that holds no key watch one query.

use std::io::Write;

use jiff::Timestamp;
use peks_client::Client;
use peks_record::{Month, RecordId, os_rng};
use peks_text::Query;
use zeroize::Zeroizing;

use super::Owner;
use super::filter::Filter;
use crate::{Error, Gateway};

/// A query that the server keeps for a gateway.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Grant {
    /// Names it for [`Owner::revoke`].
    pub id: String,
    /// When the server ends it.
    pub until: Timestamp,
    /// The query, which the server keeps sealed. Absent if the server has altered that, or has put it
    /// beside another id or end than its own.
    pub query: Option<String>,
    /// Whether the query is proved to go with this id and this end. It is not in a grant that version
    /// 0.1.0 made, nor in one that a server passes off as such.
    pub is_confirmed: bool,
}

impl Owner {
    /// Leaves a query's trapdoors with the server, for records that arrive from now on.
    ///
    /// For a monthly key, this makes the trapdoors of every month up to `until`. The server
    /// enforces the end, and one that does not can use them until that month is over.
    ///
    /// A query is refused if its words could stand on different lines of a log.
    pub fn grant(&self, query: &str, until: Timestamp) -> Result<(Grant, Gateway), Error> {
        let plan = Query::parse(query)?.plan_as_sealed();
        if plan.is_ok_and(|plan| plan.inexact.is_none() && plan.joins_lines()) {
            return Err(Error::JoinsLines);
        }
        self.grant_on_any_line(query, until)
    }

    /// Like [`grant`](Self::grant), but a chunk of a log matches whichever of its lines have the words.
    pub fn grant_on_any_line(
        &self,
        query: &str,
        until: Timestamp,
    ) -> Result<(Grant, Gateway), Error> {
        let filter = Filter::exactly(&Query::parse(query)?)?;
        let client = self.client()?;
        let now = Month::now().number();
        // The number 0 stands for no month.
        let months =
            if self.key.is_monthly() { now..=Month::of(until).number().max(now) } else { 0..=0 };
        if months.len() > filter.max_months(&self.key) {
            return Err(Error::GrantTooLong(filter.max_months(&self.key)));
        }
        let mut search =
            filter.search(&self.key, &months.map(Month::from_number).collect::<Vec<_>>())?;
        search.after = Some(self.end()?);

        let (grant, token) =
            client.grant_with(&search, until, |id| self.seal_grant(id, until, query))?;
        Ok((self.describe(grant), Gateway::new(client.url(), token)))
    }

    /// The grants that are in force, oldest first.
    pub fn grants(&self) -> Result<Vec<Grant>, Error> {
        let grants = self.client()?.grants(self.key.inbox())?;
        Ok(grants.into_iter().map(|grant| self.describe(grant)).collect())
    }

    /// Ends a grant at once, and says whether there was one with that id.
    pub fn revoke(&self, id: &str) -> Result<bool, Error> {
        Ok(self.client()?.revoke_grant(self.key.inbox(), id)?)
    }

    /// The note that the server keeps with a grant, so that any device can show its query. It is a
    /// record, whose body is the query and whose metadata is the [tag](Self::grant_tag).
    fn seal_grant(&self, id: &str, until: Timestamp, query: &str) -> Result<Vec<u8>, Error> {
        let public = self.key.public_key()?;
        let rng = &mut os_rng();
        let mut note = public.seal(RecordId::random(rng), rng, Vec::new())?;
        note.write_all(query.as_bytes()).map_err(Error::Output)?;
        Ok(note.finish(self.grant_tag(id, until, query).as_bytes(), [""; 0], rng)?)
    }

    /// Anyone can seal a record to the owner, so only a key of the owner's can bind these together.
    fn grant_tag(&self, id: &str, until: Timestamp, query: &str) -> blake3::Hash {
        let key =
            Zeroizing::new(blake3::derive_key("lattice-peks 2 grant", &*self.key.index_key()));
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&key));
        borsh::to_writer(&mut *hasher, &(id, until.as_second(), query)).expect("a hash takes all");
        hasher.finalize()
    }

    fn describe(&self, grant: peks_client::Grant) -> Grant {
        let peks_client::Grant { id, expires: until, note, .. } = grant;
        let mut query = Vec::new();
        let opened =
            self.key.decrypt(&note[..], &mut query).ok().zip(String::from_utf8(query).ok());
        let (query, is_confirmed) = match opened {
            Some((header, query)) if header.metadata().is_empty() => (Some(query), false),
            // A `Hash` compares in constant time.
            Some((header, query)) if self.grant_tag(&id, until, &query) == *header.metadata() => {
                (Some(query), true)
            }
            _ => (None, false),
        };
        Grant { id, until, query, is_confirmed }
    }

    fn client(&self) -> Result<&Client, Error> {
        self.store()?.client().ok_or(Error::NeedsServer)
    }
}
