//! Letting a gateway that holds no key watch one query.

use std::io::Write;

use jiff::Timestamp;
use peks_client::Client;
use peks_record::{Month, RecordId, os_rng};
use peks_text::Query;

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
    /// The query, which the server keeps sealed. Absent if the server has altered that.
    pub query: Option<String>,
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

        // The server keeps the query's text sealed, so that `grants` can show it on any device.
        let public = self.key.public_key()?;
        let rng = &mut os_rng();
        let mut note = public.seal(RecordId::random(rng), rng, Vec::new())?;
        note.write_all(query.as_bytes()).map_err(Error::Output)?;
        let (grant, token) = client.grant(&search, until, &note.finish(&[], [""; 0], rng)?)?;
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

    fn describe(&self, grant: peks_client::Grant) -> Grant {
        let mut query = Vec::new();
        let opened = self.key.decrypt(&grant.note[..], &mut query);
        let query = opened.ok().and_then(|_| String::from_utf8(query).ok());
        Grant { id: grant.id, until: grant.expires, query }
    }

    fn client(&self) -> Result<&Client, Error> {
        self.store()?.client().ok_or(Error::NeedsServer)
    }
}
