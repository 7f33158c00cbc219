//! A store's changes, of which the first are looked at before any work is begun.

use std::collections::VecDeque;

use peks_index::Workload;
use peks_store::{ChangePage, ChangePages, Changes, Cursor};

use crate::{Error, Owner};

/// The most changes that make a small update.
const FEW: usize = 32;

pub(super) struct Feed {
    /// Where it starts.
    pub(super) after: Option<Cursor>,
    first: VecDeque<ChangePage>,
    /// Absent if the first pages are all.
    rest: Option<ChangePages>,
}

impl Feed {
    pub(super) fn start(owner: &Owner, after: Option<Cursor>) -> Result<Self, Error> {
        let mut pages = owner.store()?.changes(Changes::new(owner.key.inbox(), after.clone()))?;
        // Only asking for a second page shows whether the first is the last.
        let first: VecDeque<_> = pages.by_ref().take(2).collect::<Result<_, _>>()?;
        let rest = (first.len() == 2).then_some(pages);
        Ok(Self { after, first, rest })
    }

    /// Whether nothing has changed.
    pub(super) fn is_empty(&self) -> bool {
        let stays = |page: &ChangePage| {
            page.changes.is_empty() && self.after.as_ref() == Some(&page.cursor)
        };
        self.rest.is_none() && self.first.iter().all(stays)
    }

    pub(super) fn workload(&self) -> Workload {
        let is_small =
            self.rest.is_none() && self.first.iter().all(|page| page.changes.len() <= FEW);
        if is_small { Workload::Small } else { Workload::Bulk }
    }
}

impl Iterator for Feed {
    type Item = Result<ChangePage, peks_store::Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.first.pop_front().map(Ok).or_else(|| self.rest.as_mut()?.next())
    }
}
