//! Making one hit of the copies of a mail, and none of a deleted one, as candidates stream by.
//!
//! Each copy is decided by itself, so none can keep another from being found. A later hit is dropped
//! only once the body of the first has shown that it is the mail that both claim to be.

use std::collections::{HashMap, HashSet};

use peks_record::RecordId;
use peks_seal::{ContentId, Topic};
use rayon::prelude::*;

use super::batches::FETCHERS;
use crate::own::notes::is_own;
use crate::own::omissions::Omissions;
use crate::{Error, Hit, Owner};

pub(super) struct Copies {
    /// Absent in a search that goes on from a cursor, and so cannot know what came before.
    first: Option<HashMap<ContentId, First>>,
    /// The notes are read when the first mail is a hit.
    deleted: Option<HashSet<ContentId>>,
}

/// The first hit that claims to be some mail.
#[derive(Clone, Copy)]
struct First {
    id: RecordId,
    is_checked: bool,
}

impl Copies {
    pub(super) fn new(merges: bool) -> Self {
        Self { first: merges.then(HashMap::new), deleted: None }
    }

    /// Makes it read the notes again.
    pub(super) fn forget_deletions(&mut self) {
        self.deleted = None;
    }

    /// Takes the hits of some records, and drops those of the copies.
    pub(super) fn sift(
        &mut self,
        owner: &Owner,
        by_record: &mut Vec<Vec<Hit>>,
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        if by_record.iter().all(|hits| hits[0].record.claim().is_none()) {
            return Ok(());
        }
        self.drop_deleted(owner, by_record, omissions)?;
        let Some(firsts) = &mut self.first else { return Ok(()) };
        let claim_of = |hits: &[Hit]| Some((hits[0].record.claim()?, hits[0].record.id()));
        // A round ends with another first for each mail whose first has proved false.
        loop {
            let mut doubted = HashMap::new();
            for (mail, id) in by_record.iter().filter_map(|hits| claim_of(hits)) {
                let first = firsts.entry(mail).or_insert(First { id, is_checked: false });
                if first.id != id && !first.is_checked {
                    doubted.insert(mail, first.id);
                }
            }
            if doubted.is_empty() {
                break;
            }
            let check = |(mail, id)| (mail, id, owner.check_claim(id, mail));
            let checked: Vec<_> = FETCHERS.install(|| doubted.into_par_iter().map(check).collect());
            let mut unsound = HashSet::new();
            for (mail, id, outcome) in checked {
                if omissions.tolerate(owner, id, outcome)?.is_some() {
                    firsts.insert(mail, First { id, is_checked: true });
                } else {
                    firsts.remove(&mail);
                    unsound.insert(id);
                }
            }
            by_record.retain(|hits| !unsound.contains(&hits[0].record.id()));
        }
        by_record.retain(|hits| claim_of(hits).is_none_or(|(mail, id)| firsts[&mail].id == id));
        Ok(())
    }

    fn drop_deleted(
        &mut self,
        owner: &Owner,
        by_record: &mut Vec<Vec<Hit>>,
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        let deleted = match &self.deleted {
            Some(deleted) => deleted,
            None => {
                let notes =
                    owner.direct().read_notes(Topic::DeletedMail, is_own(owner), omissions)?;
                self.deleted
                    .insert(notes.iter().flat_map(|n| n.deleted_mail(owner)).copied().collect())
            }
        };
        let is_unwanted = |hits: &mut Vec<Hit>| hits[0].record.is_among(deleted);
        let unwanted = by_record.extract_if(.., is_unwanted).map(|hits| hits[0].record.id());
        // They are hidden in any case, and the next search that meets them tries again.
        let _ = owner.erase_unwanted(&Vec::from_iter(unwanted));
        Ok(())
    }
}
