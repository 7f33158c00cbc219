//! Where a sender has seen each mail, and with which flags.
//!
//! A mail is stored once, so all that happens to it later is told in notes. A put gathers its
//! [`looks`], [`compare`] finds what is new in them, and [`notes`] tells that to the owner.

mod compare;
mod looks;
mod notes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::ContentId;
use peks_seal::filing::{Account, Group, SourceId, Standing};
use peks_text::Placement;

pub(crate) use self::looks::{Kind, Looks, Site, Uids};
use self::notes::Notes;
use super::Sender;
use crate::sealed_file::SealedFile;
use crate::{Error, Event, checked};

/// What one inbox has been told.
pub(super) struct Register {
    /// Its folder and its file. Without them, it lasts as long as the sender.
    kept: Option<(PathBuf, SealedFile)>,
    /// It is read when a put first meets a location.
    content: Option<Content>,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Content {
    locations: BTreeMap<SourceId, Known>,
    accounts: BTreeMap<SourceId, Account>,
    notes: Notes,
}

/// One location.
#[derive(BorshSerialize, BorshDeserialize)]
struct Known {
    site: Site,
    exists: bool,
    looked: u64,
    stamp: Vec<i64>,
    uids: Uids,
    #[borsh(serialize_with = "serialize_mails", deserialize_with = "deserialize_mails")]
    mails: Mails,
}

/// Those that are there, and those that have vanished.
type Mails = HashMap<ContentId, (Standing, Arc<[Placement]>)>;

/// What has changed in the register.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
struct Changes {
    accounts: BTreeSet<SourceId>,
    /// The locations that are new to it.
    new: BTreeSet<SourceId>,
    mails: BTreeMap<SourceId, BTreeSet<ContentId>>,
}

impl Register {
    pub(super) fn in_memory() -> Self {
        Self { kept: None, content: None }
    }

    pub(super) fn in_folder(folder: PathBuf, name: &str, secret: &[u8; 32]) -> Self {
        let file = SealedFile::new(folder.join(name), secret);
        Self { kept: Some((folder, file)), content: None }
    }

    /// The site that a location has had, if that was from higher up in its tree than this one is.
    pub(super) fn settled_site(&mut self, site: Site) -> Site {
        let known = self.content().locations.get(&site.id);
        known
            .map(|known| &known.site)
            .filter(|known| known.top_depth < site.top_depth)
            .cloned()
            .unwrap_or(site)
    }

    /// What is known of an IMAP folder.
    #[cfg(feature = "imap")]
    pub(super) fn uids(&mut self, id: SourceId) -> Uids {
        let known = self.content().locations.get(&id);
        known.map(|known| known.uids.clone()).unwrap_or_default()
    }

    /// Takes in what a put has seen, and tells the owner what is new. Call it once the mails are
    /// stored. Returns how many mails that were known have other folders or flags now.
    pub(super) fn update(
        &mut self,
        looks: Looks,
        sender: &Sender,
        progress: &mut dyn FnMut(Event<'_>),
    ) -> Result<u64, Error> {
        let has_file = self.kept.as_ref().is_some_and(|(folder, _)| folder.exists());
        let may_have_lost_all =
            !looks.whole_accounts.is_empty() && (has_file || self.content.is_some());
        if looks.locations.is_empty() && !may_have_lost_all {
            return Ok(0);
        }
        // The owner is told all the same. The next put then only tells more than it need.
        let mut unremembered = |error: Error| progress(Event::Unremembered(&error));
        let lock = self.kept.as_ref().map(|(folder, _)| checked::lock(folder)).transpose();
        let lock = lock.map_err(&mut unremembered).ok().flatten();
        let mut content = match &self.kept {
            // Another process may have written it since it was read.
            Some(_) => self.read().map_err(&mut unremembered).unwrap_or_default(),
            None => self.content.take().unwrap_or_default(),
        };
        self.content = None;

        let has_new_uids = looks.locations.values().any(|look| content.has_other_uids(look));
        let (changes, refiled) = content.take_in(looks);
        let outcome = content.prepare_notes(changes, sender).and_then(|notes| {
            // It is saved first, so that whatever happens next, each note can be withdrawn, and
            // the next put finds that one is missing.
            if let Some((_, file)) = self.kept.as_ref().filter(|_| lock.is_some())
                && (has_new_uids || !notes.is_empty())
            {
                file.replace(&content).unwrap_or_else(unremembered);
            }
            content.notes.send(notes, sender)
        });
        if self.kept.is_none() {
            self.content = Some(content);
        }
        outcome.map(|()| refiled)
    }

    /// If it cannot be read, that is reported when the put ends.
    fn content(&mut self) -> &Content {
        if self.content.is_none() {
            self.content = Some(self.read().unwrap_or_default());
        }
        self.content.get_or_insert_default()
    }

    /// A damaged file counts as none, and all is then told anew.
    fn read(&self) -> Result<Content, Error> {
        let entries = self.kept.as_ref().map(|(_, file)| file.read()).transpose()?;
        Ok(entries.into_iter().flatten().next().flatten().unwrap_or_default())
    }
}

/// Some of a location's mails as a note has them. One that it no longer knows has moved.
fn groups(mails: &Mails, ids: impl Iterator<Item = ContentId>) -> Vec<Group> {
    let mut groups = BTreeMap::<(Standing, &[Placement]), Vec<ContentId>>::new();
    for id in ids {
        let known = mails.get(&id).map(|(standing, placements)| (*standing, &placements[..]));
        groups.entry(known.unwrap_or((Standing::Moved, &[]))).or_default().push(id);
    }
    let group = |((standing, placements), mut mails): ((_, &[Placement]), Vec<_>)| {
        mails.sort_unstable();
        Group { standing, placements: placements.into(), mails }
    };
    groups.into_iter().map(group).collect()
}

fn serialize_mails(mails: &Mails, writer: &mut impl io::Write) -> io::Result<()> {
    groups(mails, mails.keys().copied()).serialize(writer)
}

fn deserialize_mails(reader: &mut impl io::Read) -> io::Result<Mails> {
    let mut all = Mails::new();
    for Group { standing, placements, mails } in Vec::<Group>::deserialize_reader(reader)? {
        let placements = Arc::<[Placement]>::from(placements);
        all.extend(mails.into_iter().map(|id| (id, (standing, placements.clone()))));
    }
    Ok(all)
}
