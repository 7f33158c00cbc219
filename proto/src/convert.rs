//! Searches and summaries, to and from their messages.

use std::ops::RangeInclusive;

use peks_record::{Matches, Trapdoor};
use peks_store::{Condition, Cursor, Error, Search, Summary};

use crate::{field, v1};

/// The most keywords and groups that a condition has.
const MAX_PARTS: usize = 4096;
/// How deep groups nest. The decoder itself stops at 100 messages.
const MAX_DEPTH: usize = 64;

impl From<&Search> for v1::SearchRequest {
    fn from(search: &Search) -> Self {
        let list = |list: &Vec<Trapdoor>| v1::TrapdoorList {
            trapdoors: list.iter().map(|trapdoor| trapdoor.to_bytes().to_vec()).collect(),
        };
        Self {
            inbox: search.inbox.as_bytes().to_vec(),
            need: Some((&search.condition).into()),
            lists: search.trapdoors.iter().map(list).collect(),
            untested: search.untested,
            after: search.after.clone().map(|cursor| cursor.0),
            since: search.since.map(field::from_moment),
            bodies: search.bodies,
            follow: search.follow,
            rules: (search.rules != Search::ALL_RULES).then(|| v1::Rules {
                first: (*search.rules.start()).into(),
                last: (*search.rules.end()).into(),
            }),
            notes: search.notes,
        }
    }
}

impl TryFrom<v1::SearchRequest> for Search {
    type Error = Error;

    fn try_from(message: v1::SearchRequest) -> Result<Self, Error> {
        let lists: Vec<_> = message.lists.iter().map(trapdoors).collect::<Result<_, _>>()?;
        let condition = match message.need {
            Some(need) => {
                let mut parts_left = MAX_PARTS;
                read_condition(&need, MAX_DEPTH, &mut parts_left)?
            }
            None => {
                let keywords = lists.first().map_or(0, Vec::len);
                Condition::All((0..).take(keywords).map(Condition::Keyword).collect())
            }
        };
        let mut search = Self::new(field::inbox(&message.inbox)?, condition, lists);
        search.untested = message.untested;
        search.after = message.after.map(Cursor);
        search.since =
            message.since.map(|since| field::moment("since", Some(since))).transpose()?;
        search.bodies = message.bodies;
        search.follow = message.follow;
        search.rules = message.rules.map_or(Ok(Search::ALL_RULES), rules)?;
        search.notes = message.notes;
        Ok(search)
    }
}

fn rules(message: v1::Rules) -> Result<RangeInclusive<u8>, Error> {
    let too_large = |_| Error::Invalid("a version of the keyword rules is at most 255".into());
    let first = message.first.try_into().map_err(too_large)?;
    let last = message.last.try_into().map_err(too_large)?;
    Ok(first..=last)
}

fn trapdoors(list: &v1::TrapdoorList) -> Result<Vec<Trapdoor>, Error> {
    if list.trapdoors.len() > Matches::CAPACITY {
        let limit = Matches::CAPACITY;
        return Err(Error::Invalid(format!(
            "a list has at most {limit} trapdoors; use fewer words"
        )));
    }
    let invalid = |error| Error::Invalid(format!("cannot use a trapdoor: {error}"));
    list.trapdoors.iter().map(|bytes| Trapdoor::from_bytes(bytes).map_err(invalid)).collect()
}

impl From<&Condition> for v1::Need {
    fn from(condition: &Condition) -> Self {
        let (parts, any) = match condition {
            Condition::Keyword(_) => (std::slice::from_ref(condition), false),
            Condition::All(parts) => (&parts[..], false),
            Condition::Any(parts) => (&parts[..], true),
        };
        let mut message = Self { any, ..Self::default() };
        for part in parts {
            match part {
                Condition::Keyword(position) => message.keywords.push((*position).into()),
                group => message.needs.push(group.into()),
            }
        }
        message
    }
}

/// Reads a condition that may still take this `depth`, and this many `parts`.
fn read_condition(message: &v1::Need, depth: usize, parts: &mut usize) -> Result<Condition, Error> {
    let left = parts.checked_sub(message.keywords.len() + message.needs.len());
    *parts = left.filter(|_| depth > 0).ok_or_else(|| {
        Error::Invalid(format!(
            "a condition has at most {MAX_PARTS} parts, {MAX_DEPTH} deep; use a simpler query"
        ))
    })?;
    let keywords = message.keywords.iter().map(|&position| {
        let beyond = |_| Error::Invalid(format!("no list has a trapdoor at position {position}"));
        position.try_into().map(Condition::Keyword).map_err(beyond)
    });
    let groups = message.needs.iter().map(|group| read_condition(group, depth - 1, parts));
    let all = keywords.chain(groups).collect::<Result<_, _>>()?;
    Ok(if message.any { Condition::Any(all) } else { Condition::All(all) })
}

impl From<Summary> for v1::GetSummaryResponse {
    fn from(Summary { records, download_len, feed_len, months, end, .. }: Summary) -> Self {
        let months = months.iter().map(ToString::to_string).collect();
        Self { records, download_len, feed_len, months, end: end.0 }
    }
}

impl TryFrom<v1::GetSummaryResponse> for Summary {
    type Error = Error;

    fn try_from(message: v1::GetSummaryResponse) -> Result<Self, Error> {
        let months: Result<_, peks_record::Error> =
            message.months.iter().map(|month| month.parse()).collect();
        let months = months.map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self::new(
            message.records,
            message.download_len,
            message.feed_len,
            months,
            Cursor(message.end),
        ))
    }
}

#[cfg(test)]
mod tests {
    use peks_record::InboxId;
    use prost::Message;

    use super::*;

    fn through_the_wire(condition: Condition) -> Result<Condition, Error> {
        let search = Search::new(InboxId::from_bytes([7; 32]), condition, Vec::new());
        let request =
            v1::CreateGrantRequest { search: Some((&search).into()), ..Default::default() };
        let request = v1::CreateGrantRequest::decode(&request.encode_to_vec()[..]).unwrap();
        Ok(Search::try_from(request.search.unwrap())?.condition)
    }

    fn nested(depth: u8) -> Condition {
        (0..depth).fold(Condition::Keyword(0), |inner, level| {
            let parts = vec![Condition::Keyword(level), inner];
            if level % 2 == 0 { Condition::All(parts) } else { Condition::Any(parts) }
        })
    }

    #[test]
    fn absent_rules_test_every_record_and_no_version_wraps_around() {
        let everything = Search::everything(InboxId::from_bytes([7; 32]));
        let plain = v1::SearchRequest::from(&everything);
        assert_eq!(plain.rules, None);
        assert_eq!(Search::try_from(plain.clone()).unwrap().rules, 0..=255);
        for rules in [0..=0, 2..=3, 1..=255] {
            let search = Search { rules: rules.clone(), ..everything.clone() };
            assert_eq!(Search::try_from(v1::SearchRequest::from(&search)).unwrap().rules, rules);
        }
        let beyond = v1::SearchRequest { rules: Some(v1::Rules { first: 1, last: 257 }), ..plain };
        assert!(matches!(Search::try_from(beyond), Err(Error::Invalid(_))));
    }

    #[test]
    fn the_deepest_and_widest_conditions_travel_and_no_others() {
        let wide = |parts| Condition::Any(vec![Condition::Keyword(1); parts]);
        for condition in [nested(64), wide(MAX_PARTS), wide(0), Condition::All(Vec::new())] {
            assert_eq!(through_the_wire(condition.clone()), Ok(condition));
        }
        for condition in [nested(65), wide(MAX_PARTS + 1)] {
            assert!(matches!(through_the_wire(condition), Err(Error::Invalid(_))));
        }
    }
}
