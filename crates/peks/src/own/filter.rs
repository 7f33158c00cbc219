//! From a query to what a server is given: trapdoors, and a condition on them.

use jiff::Timestamp;
use peks_record::{Matches, Month, SecretKey, Trapdoor, os_rng};
use peks_store::{Condition, Search};
use peks_text::{Node, Plan, Query, Rules};
use rayon::prelude::*;

use super::Owner;
use crate::Error;

/// The most bytes of trapdoors in one search. A monthly inbox that would need more is searched
/// with those of its latest months, and the owner decides the older records from their headers.
const MAX_TRAPDOOR_BYTES: usize = 16 << 20;
const MAX_MONTHS: usize = 120;

/// Keywords, and which of them a record must hold.
pub(super) struct Filter {
    pub(super) keywords: Vec<Vec<u8>>,
    pub(super) condition: Condition,
    /// Records by earlier word rules than these lack some of the keywords.
    first_rules: Rules,
}

impl From<Plan> for Filter {
    fn from(plan: Plan) -> Self {
        fn condition(node: &Node) -> Condition {
            match node {
                Node::Term(index) => Condition::Keyword(*index as u8),
                Node::All(nodes) => Condition::All(nodes.iter().map(condition).collect()),
                Node::Any(nodes) => Condition::Any(nodes.iter().map(condition).collect()),
            }
        }
        let keywords = plan.terms.iter().map(|term| term.as_bytes().to_vec()).collect();
        Self { keywords, condition: condition(&plan.root), first_rules: plan.first_rules }
    }
}

impl Filter {
    /// Any one of the keywords, of which there are at most [`max_keywords`](Self::max_keywords).
    pub(super) fn any(keywords: Vec<Vec<u8>>) -> Self {
        let condition =
            Condition::Any((0..).take(keywords.len()).map(Condition::Keyword).collect());
        Self { keywords, condition, first_rules: Rules::V1 }
    }

    /// How many keywords one search may hold.
    pub(super) fn max_keywords(key: &SecretKey) -> usize {
        (MAX_TRAPDOOR_BYTES / key.suite().sizes().trapdoor).clamp(1, Matches::CAPACITY)
    }

    /// All that a query needs, if a server can answer it alone.
    pub(super) fn exactly(query: &Query) -> Result<Self, Error> {
        let plan = query.plan_as_sealed().map_err(Error::NeedsPlaintext)?;
        match plan.inexact {
            Some(reason) => Err(Error::NeedsPlaintext(reason)),
            None => Ok(plan.into()),
        }
    }

    /// How many months' trapdoors one search may hold.
    pub(super) fn max_months(&self, key: &SecretKey) -> usize {
        let per_month = self.keywords.len() * key.suite().sizes().trapdoor;
        (MAX_TRAPDOOR_BYTES / per_month).clamp(1, MAX_MONTHS)
    }

    /// The search, with a trapdoor for each keyword in each month.
    pub(super) fn search(
        &self,
        key: &SecretKey,
        months: &[Option<Month>],
    ) -> Result<Search, Error> {
        let of_month = |&month: &Option<Month>| -> Result<Vec<Trapdoor>, peks_record::Error> {
            self.keywords.iter().map(|word| key.trapdoor(word, month, &mut os_rng())).collect()
        };
        let trapdoors = match months {
            [month] => vec![of_month(month)?],
            _ => months.par_iter().map(of_month).collect::<Result<_, _>>()?,
        };
        Ok(Search::new(key.inbox(), self.condition.clone(), trapdoors))
    }
}

impl Owner {
    /// A search that returns every record that passes the filter, and perhaps others.
    ///
    /// No trapdoor is made for a month that has not begun by this machine's clock, whatever months
    /// the server claims to hold. The server returns such records untested.
    pub(super) fn request(
        &self,
        filter: &Filter,
        since: Option<Timestamp>,
    ) -> Result<Search, Error> {
        // A long search asks again and again, and another program may have taken the address since.
        if !self.may_send_trapdoors() {
            let stopped = "your own server has stopped; start it again".into();
            return Err(peks_store::Error::Unavailable(stopped).into());
        }
        let mut search = filter.search(&self.key, &self.months_for(filter, since)?)?;
        search.untested = self.key.is_monthly();
        // A record by later rules may hold other keywords for the same words. It must come back,
        // so that the search can say that it cannot decide it. So must one that is too old to have them.
        search.rules = filter.first_rules.code()..=peks_seal::RULES;
        Ok(search)
    }

    /// The months to make trapdoors for, latest first.
    fn months_for(
        &self,
        filter: &Filter,
        since: Option<Timestamp>,
    ) -> Result<Vec<Option<Month>>, Error> {
        if !self.key.is_monthly() {
            return Ok(vec![None]);
        }
        let now = Month::now();
        let mut months = self.store()?.summary(self.key.inbox())?.months;
        months.retain(|&month| month < now && since.is_none_or(|since| month >= Month::of(since)));
        months.push(now);
        months.sort_unstable();
        months.dedup();
        Ok(months.into_iter().rev().take(filter.max_months(&self.key)).map(Some).collect())
    }
}

/// Makes the trapdoor of one word, or of one `field:word`, for testing records without a key.
///
/// For a monthly key, the month is the current one unless an earlier one is given.
pub fn trapdoor(key: &SecretKey, word: &str, month: Option<Month>) -> Result<Trapdoor, Error> {
    let query = Query::parse(word)?;
    if let Ok(plan) = query.plan_as_sealed()
        && plan.terms.len() > 1
    {
        return Err(Error::NotOneWord(plan.terms.len()));
    }
    let filter = Filter::exactly(&query)?;
    match month.or(key.is_monthly().then(Month::now)) {
        Some(month) if key.is_monthly() && month > Month::now() => Err(Error::FutureMonth(month)),
        month => Ok(key.trapdoor(&filter.keywords[0], month, &mut os_rng())?),
    }
}
