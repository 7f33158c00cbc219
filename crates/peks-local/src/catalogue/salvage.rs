//! Reading what is intact of a damaged catalogue.

use peks_record::RecordId;

use super::schema::{IDS, INBOXES, RUNS, TOTALS};
use super::{Catalogue, Inbox, Standing, Totals};
use crate::entry::Entry;
use crate::folder::Folder;

/// Verified rows, of which any may be missing or out of date. Inboxes appear by number.
#[derive(Default)]
pub(crate) struct Salvage {
    pub(crate) totals: Totals,
    pub(crate) inboxes: Vec<Inbox>,
    pub(crate) runs: Vec<((u64, u64), Vec<Entry>)>,
    pub(crate) ids: Vec<((u64, RecordId), Standing)>,
}

impl Salvage {
    /// A catalogue that is missing, or cannot be opened, gives nothing.
    pub(crate) fn of(folder: &Folder) -> Self {
        let salvage = Catalogue::unchecked(folder.clone()).read(|tx| {
            Ok(Self {
                totals: TOTALS.salvage(tx).pop().map(|(_, totals)| totals).unwrap_or_default(),
                inboxes: INBOXES.salvage(tx).into_iter().map(|(_, inbox)| inbox).collect(),
                runs: RUNS.salvage(tx),
                ids: IDS.salvage(tx),
            })
        });
        salvage.unwrap_or_default()
    }
}
