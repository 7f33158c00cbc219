//! SEARCH.
//!
//! Text is looked up in the archive's index, so it is found as words in a row, of which the last may
//! go on. It is not found within a word.

use std::collections::HashSet;

use chrono::Datelike;
use imap_codec::imap_types::core::{AString, Charset};
use imap_codec::imap_types::datetime::NaiveDate;
use imap_codec::imap_types::response::{Code, Data};
use imap_codec::imap_types::search::SearchKey as Key;
use peks_text::mail::headers;
use peks_text::{Date, Field, Flag, Query};

use super::client::Stop;
use super::selected::{Named, Selected};
use super::session::{Outcome, Session};
use super::{Id, Server, Summary};
use crate::convert::positive;

const CHARSETS: [&str; 2] = ["UTF-8", "US-ASCII"];
/// Each may take a pass through the folder.
const MAX_KEYS: usize = 1000;

/// Some of a folder's messages, in order.
type Found<'a> = Vec<&'a Named>;

struct Search<'a> {
    server: &'a Server<'a>,
    selected: &'a Selected,
}

impl Session<'_> {
    pub(super) fn search(
        &mut self,
        charset: Option<Charset<'_>>,
        keys: &[Key<'_>],
        gives_uids: bool,
    ) -> Outcome {
        if charset.is_some_and(|name| {
            !CHARSETS.iter().any(|known| known.eq_ignore_ascii_case(name.as_ref()))
        }) {
            let allowed = CHARSETS.iter().flat_map(|&name| name.try_into()).collect();
            return Err(Stop::No(Some(Code::BadCharset { allowed }), "Search in UTF-8".into()));
        }
        if keys.iter().map(size).sum::<usize>() > MAX_KEYS {
            return Err(Stop::no(&format!("Search by at most {MAX_KEYS} keys at once")));
        }
        let all = self.named(&(..).into(), false)?;
        let search = Search { server: self.server, selected: self.selected()? };
        let found = search.all_of(keys, all.iter().filter(|named| !named.is_gone).collect())?;
        let number =
            |named: &Named| positive(if gives_uids { named.message.uid } else { named.number });
        self.client.data(Data::Search(found.into_iter().map(number).collect(), None))?;
        Ok(None)
    }
}

impl Search<'_> {
    fn all_of<'n>(&self, keys: &[Key<'_>], among: Found<'n>) -> Result<Found<'n>, Stop> {
        let mut keys: Vec<_> = keys.iter().collect();
        keys.sort_by_key(|key| reads_mails(key));
        keys.into_iter().try_fold(among, |among, key| self.matching(key, among))
    }

    fn matching<'n>(&self, key: &Key<'_>, mut among: Found<'n>) -> Result<Found<'n>, Stop> {
        let received = |summary: &Summary| Date::at(summary.received, 0).day();
        match key {
            Key::All | Key::Old => {}
            // No mail is recent, which would be news to only one client.
            Key::New | Key::Recent => among.clear(),
            Key::And(keys) => return self.all_of(keys.as_ref(), among),
            Key::Not(key) => return Ok(without(&among, &self.matching(key, among.clone())?)),
            Key::Or(one, other) => {
                let mut found = self.matching(one, among.clone())?;
                found.extend(self.matching(other, without(&among, &found))?);
                found.sort_by_key(|named| named.number);
                return Ok(found);
            }
            Key::SequenceSet(set) | Key::Uid(set) => {
                let places = self.selected.places(set, matches!(key, Key::Uid(_)));
                among.retain(|named| {
                    let place = named.number as usize - 1;
                    places
                        .get(places.partition_point(|range| *range.end() < place))
                        .is_some_and(|range| range.contains(&place))
                });
            }
            Key::Text(text) => return self.by_words(Field::Text, text, among),
            Key::Body(text) => return self.by_body(text, among),
            Key::Subject(text) => return self.by_words(Field::Subject, text, among),
            Key::From(text) => return self.by_words(Field::From, text, among),
            Key::Cc(text) => return self.by_words(Field::Cc, text, among),
            // The index has all recipients in one field.
            Key::To(text) => {
                return self.by_header(b"to", text, self.by_words(Field::To, text, among)?);
            }
            Key::Bcc(text) => {
                return self.by_header(b"bcc", text, self.by_words(Field::To, text, among)?);
            }
            Key::Header(name, text) => return self.by_header(name.as_ref(), text, among),
            Key::Larger(len) => {
                return self.by_summary(among, |summary| summary.len > u64::from(*len));
            }
            Key::Smaller(len) => {
                return self.by_summary(among, |summary| summary.len < u64::from(*len));
            }
            Key::Before(date) => {
                return self.by_summary(among, |summary| received(summary) < day(date));
            }
            Key::On(date) => {
                return self.by_summary(among, |summary| received(summary) == day(date));
            }
            Key::Since(date) => {
                return self.by_summary(among, |summary| received(summary) >= day(date));
            }
            Key::SentBefore(date) => {
                return self.by_summary(among, |summary| summary.sent.day() < day(date));
            }
            Key::SentOn(date) => {
                return self.by_summary(among, |summary| summary.sent.day() == day(date));
            }
            Key::SentSince(date) => {
                return self.by_summary(among, |summary| summary.sent.day() >= day(date));
            }
            _ => {
                let (flag, is_set) =
                    flag_in(key).ok_or(Stop::Bad("Only the keys of IMAP4rev1 are known".into()))?;
                among.retain(|named| named.message.flags.contains(&flag) == is_set);
            }
        }
        Ok(among)
    }

    fn by_words<'n>(
        &self,
        field: Field,
        text: &AString<'_>,
        mut among: Found<'n>,
    ) -> Result<Found<'n>, Stop> {
        if let Some(hits) = self.hits(field, text)? {
            among.retain(|named| hits.contains(&named.message.id));
        }
        Ok(among)
    }

    /// The index has the body in one field with some headers, so a mail with the words in those is read.
    fn by_body<'n>(&self, text: &AString<'_>, among: Found<'n>) -> Result<Found<'n>, Stop> {
        let Some(query) = query_for(Field::Text, text)? else { return Ok(among) };
        let mut in_headers = HashSet::new();
        for field in [Field::Subject, Field::From, Field::To] {
            in_headers.extend(self.hits(field, text)?.into_iter().flatten());
        }
        let mut found = Vec::new();
        for named in self.by_words(Field::Text, text, among)? {
            let id = named.message.id;
            if !in_headers.contains(&id)
                || !query.highlights(&self.server.archive.text(id)?).is_empty()
            {
                found.push(named);
            }
        }
        Ok(found)
    }

    /// The mails with some text in a field. Every mail has the empty text.
    fn hits(&self, field: Field, text: &AString<'_>) -> Result<Option<HashSet<Id>>, Stop> {
        Ok(query_for(field, text)?.map(|query| self.server.archive.find(&query)).transpose()?)
    }

    fn by_header<'n>(
        &self,
        name: &[u8],
        text: &AString<'_>,
        among: Found<'n>,
    ) -> Result<Found<'n>, Stop> {
        let wanted = String::from_utf8_lossy(text.as_ref()).to_lowercase();
        self.by_summary(among, |summary| {
            headers(&summary.head)
                .any(|header| header.is(name) && header.text().to_lowercase().contains(&wanted))
        })
    }

    fn by_summary<'n>(
        &self,
        among: Found<'n>,
        test: impl Fn(&Summary) -> bool,
    ) -> Result<Found<'n>, Stop> {
        let mut found = Vec::new();
        for named in among {
            let listing = self.server.listings.get(self.server.archive, named.message.id)?;
            found.extend(listing.filter(|listing| test(&listing.summary)).map(|_| named));
        }
        Ok(found)
    }
}

fn query_for(field: Field, text: &AString<'_>) -> Result<Option<Query>, Stop> {
    match &*String::from_utf8_lossy(text.as_ref()) {
        "" => Ok(None),
        text => Query::for_text(field, text)
            .map(Some)
            .ok_or(Stop::no("Only words can be searched for, and up to 16 KiB of them")),
    }
}

/// The flag that a key asks about, and whether it wants that set.
fn flag_in(key: &Key<'_>) -> Option<(Flag, bool)> {
    Some(match key {
        Key::Answered | Key::Unanswered => (Flag::Answered, *key == Key::Answered),
        Key::Deleted | Key::Undeleted => (Flag::Deleted, *key == Key::Deleted),
        Key::Draft | Key::Undraft => (Flag::Draft, *key == Key::Draft),
        Key::Flagged | Key::Unflagged => (Flag::Flagged, *key == Key::Flagged),
        Key::Seen | Key::Unseen => (Flag::Seen, *key == Key::Seen),
        Key::Keyword(name) => (Flag::from_imap(name.as_ref())?, true),
        Key::Unkeyword(name) => (Flag::from_imap(name.as_ref())?, false),
        _ => return None,
    })
}

/// Whether it may take each mail's row, and so should come after the keys that narrow for nothing.
fn reads_mails(key: &Key<'_>) -> bool {
    let is_indexed = matches!(key, Key::Text(_) | Key::Subject(_) | Key::From(_) | Key::Cc(_));
    !(is_indexed || flag_in(key).is_some() || matches!(key, Key::SequenceSet(_) | Key::Uid(_)))
}

fn size(key: &Key<'_>) -> usize {
    match key {
        Key::And(keys) => keys.as_ref().iter().map(size).sum(),
        Key::Not(key) => size(key),
        Key::Or(one, other) => size(one) + size(other),
        _ => 1,
    }
}

fn without<'n>(all: &Found<'n>, some: &Found<'n>) -> Found<'n> {
    let is_among =
        |named: &Named| some.binary_search_by_key(&named.number, |other| other.number).is_ok();
    all.iter().copied().filter(|named| !is_among(named)).collect()
}

fn day(date: &NaiveDate) -> (u16, u8, u8) {
    let date = date.as_ref();
    (date.year() as u16, date.month() as u8, date.day() as u8)
}
