//! Sealing old records again, in place, in the current format and by the current word rules.
//!
//! Each record is swapped in one atomic step of the store, and only if it is still the one that was
//! read. So an upgrade can be killed and run again, and a deletion beside it stands.

use std::io::Read;

use peks_record::{Header, Preamble, PublicKey, RecordId};
use peks_seal::{Draft, RULES};
use peks_store::{Cursor, Hit, Pages, Replacement, Search};
use peks_text::Unindexed;
use rayon::prelude::*;

use super::fetch::Blamed;
use super::omissions::Omissions;
use super::{Owner, Record};
use crate::Error;
use crate::place::one_for_each;
use crate::send::extract::{self, Body};
use crate::send::seal::{Records, Sealing};

/// A batch takes records until their bodies have this many bytes. Sealed, it is some 20 times that.
const BATCH_BODY_LEN: u64 = 1 << 20;
/// A local store erases the old records whenever it has taken this many bytes of new ones, so that
/// it never needs room for the inbox twice.
const COMPACT_AFTER_LEN: u64 = 256 << 20;

/// What an upgrade has done. Its counts are of records.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Upgrade {
    /// How many the inbox had at the start.
    pub total: u64,
    /// How many have been looked at.
    pub examined: u64,
    /// How many have been sealed again.
    pub upgraded: u64,
    /// Why some did not open, or could not be sealed again. They stay as they are.
    pub unreadable: Vec<Error>,
    /// Those that the store has lost to damage.
    pub damaged: Vec<RecordId>,
}

/// An old record, opened.
struct Outdated {
    id: RecordId,
    /// The digest of its envelope.
    digest: [u8; 32],
    draft: Draft,
    header: Header,
    sealed_body: Option<Vec<u8>>,
}

struct Upgrader<'a> {
    owner: &'a Owner,
    key: PublicKey,
    omissions: Omissions,
    upgraded: u64,
    /// The bytes that have been replaced since the last compaction.
    uncompacted_len: u64,
}

impl Owner {
    /// Seals again each record that an earlier release wrote, and tells `progress` as it goes. Once
    /// parsers are enabled, it also finds the words of documents that their senders could not open.
    ///
    /// A record keeps its id, its position and its time of arrival, so senders store nothing twice
    /// and no watch fires. With a monthly key, it moves to the current month. It is safe to stop
    /// this at any moment, to run it again, and to search, put and delete meanwhile.
    pub fn upgrade(&self, mut progress: impl FnMut(&Upgrade)) -> Result<Upgrade, Error> {
        let mut upgrader = Upgrader {
            owner: self,
            key: self.key.public_key()?,
            omissions: Omissions::default(),
            upgraded: 0,
            uncompacted_len: 0,
        };
        let total = self.store()?.summary(self.key.inbox())?.records;
        let mut report = Upgrade { total, ..Upgrade::default() };

        // Envelopes alone show how far an earlier run has got. Bodies are asked for from there on.
        let mut with_bodies = false;
        let mut cursor = None;
        let mut pages = self.documents(None, with_bodies)?;
        while let Some(page) = pages.next().transpose()? {
            if !with_bodies && page.hits.par_iter().any(|hit| self.is_outdated(hit)) {
                with_bodies = true;
                pages = self.documents(cursor.clone(), with_bodies)?;
                continue;
            }
            cursor = Some(page.cursor);
            report.examined += (page.hits.len() + page.damaged.len()) as u64;
            page.damaged.into_iter().for_each(|id| upgrader.omissions.add_damaged(id));
            if with_bodies {
                let outdated = page.hits.into_par_iter().filter(|hit| self.is_outdated(hit));
                upgrader.upgrade(outdated.collect())?;
            }
            report.upgraded = upgrader.upgraded;
            progress(&report);
        }
        // This also finishes the work of a run that was killed.
        self.store()?.compact_if_local()?;
        let Omissions { unreadable, damaged, .. } = upgrader.omissions;
        Ok(Upgrade { unreadable, damaged, ..report })
    }

    fn documents(&self, after: Option<Cursor>, bodies: bool) -> Result<Pages, Error> {
        let search = Search { after, bodies, ..Search::everything(self.key.inbox()) };
        Ok(self.store()?.search(search)?)
    }

    fn is_outdated(&self, hit: &Hit) -> bool {
        let preamble = &hit.envelope.preamble;
        let has_unopened =
            |(record, _): (Record, _)| record.facts().unindexed.contains(&Unindexed::NotExtracted);
        preamble.version() < Preamble::VERSION
            || preamble.rules < RULES
            || (extract::are_enabled() && self.open(&hit.envelope, None).is_ok_and(has_unopened))
    }
}

/// A record that would pass a limit when sealed again must not keep the others from being upgraded.
fn blame(id: RecordId) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Content { cause, .. } => Error::Record { id, cause },
        error => error,
    }
}

impl Upgrader<'_> {
    fn upgrade(&mut self, hits: Vec<Hit>) -> Result<(), Error> {
        let opened: Vec<_> =
            hits.into_par_iter().map(|hit| (hit.envelope.preamble.id, self.open(hit))).collect();
        let mut batch = Vec::new();
        let mut body_len = 0;
        for (id, record) in opened {
            let Some(record) = self.omissions.tolerate(self.owner, id, record)? else { continue };
            if record.sealed_body.is_none() {
                self.replace_large(record)?;
                continue;
            }
            body_len += record.header.body_len();
            batch.push(record);
            if body_len >= BATCH_BODY_LEN {
                self.replace_batch(std::mem::take(&mut batch))?;
                body_len = 0;
            }
        }
        self.replace_batch(batch)?;
        if self.uncompacted_len >= COMPACT_AFTER_LEN {
            self.owner.store()?.compact_if_local()?;
            self.uncompacted_len = 0;
        }
        Ok(())
    }

    fn open(&self, hit: Hit) -> Result<Outdated, Error> {
        let (record, header) = self.owner.open(&hit.envelope, None)?;
        let id = record.id();
        let draft = record.metadata.draft;
        Ok(Outdated { id, digest: hit.envelope.digest(), draft, header, sealed_body: hit.body })
    }

    /// Seals records whose bodies are at hand on all cores, and replaces them in one call.
    fn replace_batch(&mut self, batch: Vec<Outdated>) -> Result<(), Error> {
        let seal_again = |sealing: Sealing<'_>, mut old: Outdated| {
            let body = self.body(&mut old);
            let sealed = body.and_then(|body| sealing.seal_to_hold(&old.draft, body));
            (old.id, old.digest, sealed.map(|(_, record)| record).map_err(blame(old.id)))
        };
        let sealed = Sealing::to(&self.key).seal_together(batch, seal_again);

        let mut expected = Vec::new();
        let mut records = Records::default();
        for (id, digest, record) in sealed {
            if let Some(record) = self.omissions.tolerate(self.owner, id, record)? {
                expected.push(digest);
                records.push(record).map_err(Error::Output)?;
            }
        }
        if expected.is_empty() {
            return Ok(());
        }
        let outcomes = self.owner.store()?.replace(self.key.inbox(), &expected, &mut records)?;
        self.count(one_for_each(expected.len(), outcomes)?, records.len());
        Ok(())
    }

    /// Streams one record out of the store and back.
    fn replace_large(&mut self, mut old: Outdated) -> Result<(), Error> {
        let store = self.owner.store()?;
        let inbox = self.key.inbox();
        let expected = [old.digest];
        let replaced = self.body(&mut old).and_then(|body| {
            let replace = |record: &mut (dyn Read + Send)| store.replace(inbox, &expected, record);
            Sealing::to(&self.key).seal_and_upload(&old.draft, body, replace)
        });
        if let Some((_, outcomes)) =
            self.omissions.tolerate(self.owner, old.id, replaced.map_err(blame(old.id)))?
        {
            self.count(one_for_each(1, outcomes)?, old.header.body_len());
        }
        Ok(())
    }

    /// Its plaintext, with whatever can be extracted from it. That may change its draft's format.
    fn body(&self, old: &mut Outdated) -> Result<Body<'static>, Error> {
        let body = self.owner.body(old.id, &old.header, old.sealed_body.take())?;
        let description = &mut old.draft.description;
        Body::of_stream(description, Blamed::new(body, old.id))
            .map_err(Error::file(&description.name))
    }

    /// A record that was not replaced has been deleted, or upgraded by another run. Neither is a
    /// failure.
    fn count(&mut self, outcomes: Vec<Replacement>, len: u64) {
        let done = outcomes.into_iter().filter(|&outcome| outcome == Replacement::Done);
        self.upgraded += done.count() as u64;
        self.uncompacted_len += len;
    }
}
