//! The index as a source of records.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufRead, Read};
use std::sync::Arc;

use jiff::Timestamp;
use peks_index::Form;
use peks_record::RecordId;
use peks_seal::{ContentId, Topic};
use peks_store::Error as StoreError;
use peks_text::Query;
use zeroize::Zeroizing;

use super::Indexed;
use super::follow::Following;
use super::pieces::Pieces;
use super::row::{self, Found, Held};
use super::search::Selected;
use super::stash::Stash;
use super::states::distinct;
use crate::own::asking::Asking;
use crate::own::chunks::Question;
use crate::own::omissions::Omissions;
use crate::own::record::{ids_beginning, only_one};
use crate::own::source::{Cache, Search, Source};
use crate::own::threads::links;
use crate::{Counted, Error, Owner, Record, SearchOptions};

impl Source for Indexed {
    fn owner(&self) -> &Owner {
        &self.owner
    }

    fn search<'a>(
        self: Arc<Self>,
        query: &'a Query,
        options: &SearchOptions,
    ) -> Result<Box<dyn Search + 'a>, Error> {
        if options.follow || options.after.is_some() {
            return Ok(Box::new(Following::new(&self.owner, query, options)));
        }
        let mut omissions = Omissions::default();
        self.add_faults(options.since, &mut omissions)?;
        let asking = Asking::new(query, options, &*self, &mut omissions)?;
        let matched = self.select(&asking, options)?;
        Ok(Box::new(Selected::new(self, asking, options.clone(), matched, omissions)))
    }

    fn count(self: Arc<Self>, query: &Query, options: &SearchOptions) -> Result<Counted, Error> {
        let mut omissions = Omissions::default();
        self.add_faults(options.since, &mut omissions)?;
        let asking = Asking::new(query, options, &*self, &mut omissions)?;
        let hits = self.read(|snapshot| Ok(self.matches(snapshot, &asking, options)?.count()))?;
        Ok(Counted { hits, unreadable: omissions.unreadable, damaged: omissions.damaged })
    }

    fn matching(
        self: Arc<Self>,
        query: &Query,
        options: &SearchOptions,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        self.add_faults(options.since, omissions)?;
        let asking = Asking::new(query, options, &*self, omissions)?;
        let positions =
            self.read(|snapshot| Ok(self.matches(snapshot, &asking, options)?.records()?))?;
        Ok(records(self.held_at(&positions)?))
    }

    fn documents(
        &self,
        since: Option<Timestamp>,
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        self.add_faults(since, omissions)?;
        let mut records = records(self.held_since(since)?);
        let mut mails = HashSet::new();
        records.retain(|record| record.claim().is_none_or(|mail| mails.insert(mail)));
        Ok(records)
    }

    fn newest(&self, limit: usize, omissions: &mut Omissions) -> Result<Vec<Arc<Record>>, Error> {
        self.add_faults(None, omissions)?;
        let held = self.read(|snapshot| {
            let chunks = Found::with(snapshot, row::CHUNKS)?.into_iter();
            let mut held: Vec<_> = chunks.filter_map(Found::into_document).collect();
            for single in distinct(snapshot.documents_with(row::SINGLES)?)?.newest(limit)? {
                held.extend(Held::matched(snapshot, &single)?);
            }
            Ok(held)
        })?;
        Ok(records(held))
    }

    fn chunks(&self, omissions: &mut Omissions) -> Result<Vec<Arc<Record>>, Error> {
        self.newest(0, omissions)
    }

    fn copies(&self, ids: &BTreeSet<ContentId>) -> Result<Vec<Arc<Record>>, Error> {
        let ids = ids.iter().map(|id| id.0).collect();
        let listed = self.read(|snapshot| Ok(snapshot.listed_with_ids(row::MAILS, &ids)?))?;
        Ok(records(self.held_at(&listed.iter().map(|listed| listed.position).collect())?))
    }

    fn relatives(
        &self,
        of: &[Arc<Record>],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        self.add_faults(None, omissions)?;
        let mut found = Vec::new();
        let mut positions = BTreeSet::new();
        let mut asked = HashSet::new();
        let mut unasked: BTreeSet<String> =
            of.iter().flat_map(|r| links(r)).map(String::from).collect();
        while !unasked.is_empty() {
            let mut linked = self.read(|snapshot| Ok(snapshot.positions_linked_to(&unasked)?))?;
            linked.retain(|&position| positions.insert(position));
            let held = self.held_at(&linked)?;
            asked.extend(unasked);
            let further = held.iter().flat_map(|held| links(&held.record));
            unasked = further.filter(|&link| !asked.contains(link)).map(String::from).collect();
            found.extend(held);
        }
        Ok(records(found))
    }

    fn has_checked_claims(&self) -> bool {
        true
    }

    fn cache(&self) -> &Cache {
        &self.cache
    }

    fn record(&self, id: &str) -> Result<Record, Error> {
        let ids = ids_beginning(id)?;
        // An odd digit is half a byte, which the range then checks.
        let key = row::id_key(&ids.start().as_bytes()[..id.len() / 2]);
        let mut found = Vec::new();
        for row in self.read(|snapshot| Ok(Found::with(snapshot, &key)?))? {
            match row {
                Found::Document(held) if ids.contains(&held.record.id()) => {
                    found.push(Ok(Arc::unwrap_or_clone(held.record)));
                }
                Found::Fault(id, fault) if ids.contains(&id) => {
                    found.push(Err(fault.into_error(id)))
                }
                _ => {}
            }
        }
        only_one(found, id)?
    }

    fn can_answer(&self, _questions: usize) -> bool {
        true
    }

    fn answers(
        &self,
        questions: &[Question],
        omissions: &mut Omissions,
    ) -> Result<Vec<Arc<Record>>, Error> {
        // Nobody can say of a record that does not open whether it is an answer.
        self.add_faults(None, omissions)?;
        let held = self.read(|snapshot| {
            let mut held = Vec::new();
            for &question in questions {
                let found = Found::with(snapshot, &row::answer_key(question))?;
                held.extend(found.into_iter().filter_map(Found::into_document));
            }
            Ok(held)
        })?;
        Ok(records(held))
    }

    fn start_of(
        &self,
        chunk: &Record,
        len: u64,
        _: &mut Omissions,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.read(|snapshot| {
            let Some(held) = Held::with_id(snapshot, chunk.id())? else { return Ok(None) };
            // A chunk is one piece.
            let piece = snapshot.piece(held.position, 0)?;
            Ok(piece.map(|(bytes, _)| bytes[..bytes.len().min(len as usize)].to_vec()))
        })
    }

    fn notes(
        &self,
        topic: Topic,
        omissions: &mut Omissions,
        visit: &mut dyn FnMut(Vec<peks_store::Hit>, &mut Omissions),
    ) -> Result<(), Error> {
        const NOTES_A_BATCH: usize = 256;
        let key = row::notes_key(topic as u8);
        let all = self.read(|snapshot| Ok(snapshot.positions_since(&key, 0)?))?;
        for positions in Vec::from_iter(all).chunks(NOTES_A_BATCH) {
            let notes = self.read(|snapshot| {
                let mut notes = Vec::new();
                for &position in positions {
                    notes.extend(Found::at(snapshot, position)?.and_then(Found::into_note));
                }
                Ok(notes)
            })?;
            visit(notes, omissions);
        }
        Ok(())
    }

    fn have_expired(&self, ids: &[RecordId]) -> Result<Vec<bool>, Error> {
        self.read(|snapshot| {
            ids.iter().map(|&id| Ok(snapshot.count_with(&row::expired_key(id))? > 0)).collect()
        })
    }

    fn body<'a>(&'a self, record: &'a Record) -> Result<Box<dyn BufRead + 'a>, Error> {
        if let Some(body) = self.content(record, Form::Body)? {
            return Ok(Box::new(body));
        }
        match self.stash.get() {
            Some(stash) => Ok(Box::new(stash.body(&self.owner, record)?)),
            None if self.owner.store.is_none() => Err(Error::NotInIndex(record.id())),
            None => Ok(Box::new(self.owner.fetch(record)?)),
        }
    }

    fn text(&self, record: &Record) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
        let Some(mut content) = self.content(record, Form::Text)? else { return Ok(None) };
        let mut text = Zeroizing::new(Vec::new());
        content.read_to_end(&mut text).map_err(Error::body(record.id()))?;
        Ok(Some(text))
    }

    fn hide_reading(&self, since: Option<Timestamp>) -> Result<(), Error> {
        // There is nothing to hide from the user's own store, and offline no body is fetched.
        if self.owner.store.as_ref().is_none_or(|store| store.is_own()) {
            return Ok(());
        }
        let mut lacking = self.held_since(since)?;
        lacking.retain(|held| held.form != Some(Form::Body));
        let stash = Stash::fetch(&self.owner.separate()?, &records(lacking))?;
        self.stash.get_or_init(|| stash);
        Ok(())
    }
}

impl Indexed {
    /// Notes the records that could not be read, since any of them may be what is looked for.
    pub(super) fn add_faults(
        &self,
        since: Option<Timestamp>,
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        let faults = self.read(|snapshot| {
            let positions = snapshot.positions_since(row::FAULTS, since.map_or(0, row::arrival))?;
            let faults = positions.into_iter().map(|position| Ok(Found::at(snapshot, position)?));
            faults.collect::<Result<Vec<_>, _>>()
        })?;
        for found in faults {
            if let Some(Found::Fault(id, fault)) = found {
                fault.add_to(omissions, id);
            }
        }
        Ok(())
    }

    fn held_since(&self, since: Option<Timestamp>) -> Result<Vec<Held>, Error> {
        let Some(since) = since else {
            let all = self.read(|snapshot| Ok(Found::with(snapshot, row::DOCUMENTS)?))?;
            return Ok(all.into_iter().filter_map(Found::into_document).collect());
        };
        let first = row::arrival(since);
        self.held_at(&self.read(|snapshot| Ok(snapshot.positions_since(row::DOCUMENTS, first)?))?)
    }

    fn held_at(&self, positions: &BTreeSet<u64>) -> Result<Vec<Held>, Error> {
        self.read(|snapshot| {
            let held = positions.iter().map(|&position| Held::at(snapshot, position).transpose());
            Ok(held.flatten().collect::<Result<_, _>>()?)
        })
    }

    /// A record's content, if the index has it in this form.
    fn content<'a>(
        &'a self,
        record: &Record,
        form: Form,
    ) -> Result<Option<impl BufRead + use<'a>>, Error> {
        let id = record.id();
        // Each piece finds the record again, so that none comes from another, even after a rebuild.
        let piece = move |number| {
            self.read(|snapshot| {
                let held = Held::with_id(snapshot, id)?.filter(|held| held.form == Some(form));
                let Some(held) = held else { return Ok(None) };
                Ok(snapshot.piece(held.position, number)?)
            })
        };
        let Some(first) = piece(0)? else { return Ok(None) };
        let later = move |number| {
            let piece = piece(number).and_then(|piece| Ok(piece.ok_or(StoreError::NotFound(id))?));
            piece.map_err(io::Error::other)
        };
        Ok(Some(Pieces::new(first, later)))
    }
}

/// The records in the order stored.
fn records(mut held: Vec<Held>) -> Vec<Arc<Record>> {
    held.sort_by_key(Held::place);
    held.into_iter().map(|held| held.record).collect()
}
