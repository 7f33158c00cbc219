//! What one put has seen of folders and flags.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::ContentId;
use peks_seal::filing::SourceId;
use peks_text::{Flags, Placement};

use crate::log::sighting::StoredPath;

/// A location: one maildir, mbox or IMAP folder.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Site {
    pub(crate) id: SourceId,
    pub(crate) account: SourceId,
    pub(crate) kind: Kind,
    /// The folder of its mails, unless Gmail has labelled them.
    pub(crate) folder: String,
    /// The file or directory that is there as long as it is.
    pub(crate) path: Option<StoredPath>,
    /// How many components the path of its account has.
    pub(crate) top_depth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) enum Kind {
    Maildir,
    Mbox,
    Imap,
}

/// The mail that each UID of an IMAP folder stands for, while the folder's UIDVALIDITY is this one.
#[derive(Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Uids {
    pub(crate) validity: u32,
    pub(crate) mails: BTreeMap<u32, ContentId>,
}

#[derive(Default)]
pub(crate) struct Looks {
    pub(super) locations: BTreeMap<SourceId, Look>,
    /// The accounts that have no other locations than those.
    pub(super) whole_accounts: BTreeSet<SourceId>,
    /// Most mails are placed as many others are, and share that.
    placements: HashSet<Arc<[Placement]>>,
}

pub(crate) struct Look {
    pub(super) site: Site,
    pub(super) mails: HashMap<ContentId, Arc<[Placement]>>,
    /// Present if those are all of its mails. It differs after any change there, even one that was
    /// undone, which another device may have seen.
    pub(crate) stamp: Option<Vec<i64>>,
    pub(crate) uids: Option<Uids>,
}

impl Looks {
    pub(crate) fn at(&mut self, site: &Site) -> &mut Look {
        let new = || Look { site: site.clone(), mails: HashMap::new(), stamp: None, uids: None };
        self.locations.entry(site.id).or_insert_with(new)
    }

    /// Notes a mail. One that is there twice has the folders and flags of both.
    pub(crate) fn add(&mut self, site: &Site, mail: ContentId, placements: &[Placement]) {
        let earlier = self.at(site).mails.remove(&mail);
        let merged = earlier.map(|earlier| {
            let mut folders = BTreeMap::<&str, Flags>::new();
            for Placement { folder, flags } in earlier.iter().chain(placements) {
                folders.entry(folder).or_default().extend(flags.iter().cloned());
            }
            Vec::from_iter(
                folders.into_iter().map(|(f, flags)| Placement { folder: f.into(), flags }),
            )
        });
        let placements = merged.as_deref().unwrap_or(placements);
        let shared = self.placements.get(placements).cloned().unwrap_or_else(|| {
            let new = Arc::<[Placement]>::from(placements);
            self.placements.insert(new.clone());
            new
        });
        self.at(site).mails.insert(mail, shared);
    }

    pub(crate) fn add_whole_account(&mut self, account: SourceId) {
        self.whole_accounts.insert(account);
    }
}
